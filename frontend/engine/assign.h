// Assignments that stay pending: each gives a new value, whose recipe takes some cells from x and the rest from
// `value`. Operands are numbers. Those that may decline give UNBOUND.
#pragma once

#include "frontend/deferred.h"

// x with one number assigned where the mask is TRUE. It has a cell for each of x's, or for each row.
Value deferred_assign_where(Runtime *rt, Value x, Value mask, Value value);
// The same for a value that is pending arithmetic on what that mask picked, as in x[mask] <- sqrt(y[mask]) and
// X[mask, ] <- Y[mask, ].
Value deferred_assign_filtered(Runtime *rt, Value x, Value mask, Value value);

// A block of a matrix or, where `cols` is 0, a run of cells.
typedef struct Area {
    int64_t row, rows, col, cols;
} Area;

// `value` is one number, or as long as the area. It declines where writing in place would cost less.
Value deferred_assign_area(Runtime *rt, Value x, Area area, Value value);
// `value` is one number, or one for each row.
Value deferred_assign_diagonal(Runtime *rt, Value x, Value value);
