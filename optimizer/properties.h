// What is known of a node's cells, from its recipe or from a look at stored data.
#pragma once

#include "optimizer/node.h"

// A number that no cell exceeds in size, or INFINITY where one is NA, NaN or Inf.
double block_bound(Block block, int threads);
bool block_is_finite(Block block, int threads);
// The same, or INFINITY where the recipe does not tell. Stored cells are scanned once, and the answer is kept.
double node_bound(Graph *graph, Node *node);
bool node_is_finite(Graph *graph, Node *node);
// Whether dividing the columns of x by a row makes NaN and Inf only where dividing their products later would: the
// row is stored and far from 0 and Inf, or it is the columns' own root mean squares.
bool is_safe_divisor(const Node *row, const Node *x);
