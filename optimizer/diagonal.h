// The diagonal of a pending matrix, without its other cells.
#pragma once

#include "optimizer/rules.h"

// diag(x) of a square node that has more than one row, as a column. It is rowSums(ifelse(diag(TRUE), x, 0)).
Node *node_main_diagonal(Graph *graph, Node *x);
// Where the root is such a node, an equal one that takes the diagonals of x's operands; else NULL.
Node *push_diagonal_down(const Match *match);
