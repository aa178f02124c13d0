// Sums over the rows that a filter keeps, without finding or gathering those rows.
#pragma once

#include "optimizer/rules.h"

// Where the node reduces filtered rows, an equal one that goes through all rows and masks the others; else NULL.
Node *mask_instead_of_filter(const Match *match);

// The pending NODE_WHICH that picks the rows of a short recipe, or NULL.
Node *filter_of(Node *node);
// x with its cells at `positions` replaced by `value` or, where that has several columns, its rows. NULL unless the
// value is a recipe of other cells or rows at those positions, and computing it for all of them pays.
Node *assigned_through_filter(Graph *graph, Node *x, Node *positions, Node *value);
