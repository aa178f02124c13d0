// What a DAG wants of each of its nodes, which the rules' guards and the chains' costs go by.
#pragma once

#include "optimizer/node.h"

// Sets the `usage` of the nodes under the roots. Returns whether there is a product, an inverse or a diagonal matrix.
bool mark_usage(Graph *graph, Node *const *roots, int root_count);
// Whether the node is a slice or gather of a small share of its input.
bool takes_small_part(const Node *node);
// Whether nothing but its one user has a use for it.
static inline bool node_is_private(const Node *node) { return node->usage.users <= 1 && node->handles == 0; }
