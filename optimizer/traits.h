// The structure of square nodes, inferred from their recipes or found by a look at stored cells. What is inferred
// holds where the operands are finite.
#pragma once

#include "optimizer/factors.h"
#include "optimizer/structure.h"

// TRAIT_UPPER, TRAIT_LOWER, both or neither. The answers of these two are kept.
unsigned node_triangles(Graph *graph, Node *node);
bool node_is_symmetric(Graph *graph, Node *node);
// Records what the maker of a node knows, which is taken to be all.
void node_set_traits(Node *node, unsigned traits);
// Whether it is symbolic and diagonal, or stored and seen to be.
bool node_is_diagonal(Graph *graph, Node *node);
