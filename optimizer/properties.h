// How large a node's cells may be, from its recipe or from a look at stored data.
#pragma once

#include "optimizer/node.h"
#include "optimizer/structure.h"

// A number that no cell exceeds in size, or INFINITY where one may be NA, NaN or Inf. Stored cells are scanned once,
// and the answer is kept.
double node_bound(Graph *graph, Node *node);
bool node_is_finite(Graph *graph, Node *node);
// The product of the sizes below 1 among the factors of a finite node, which tells whether some order could underflow.
double node_smallness(Graph *graph, Node *node);
// Whether dividing the columns of x by a row makes NaN and Inf only where dividing their products later would: the
// row is stored and far from 0 and Inf, or it is the columns' own root mean squares.
bool is_safe_divisor(const Node *row, const Node *x);
