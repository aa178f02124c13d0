// Subscripts that the engine can find or apply without storing their operands: masks, extremes, and a cell of each row.
#pragma once

#include "frontend/deferred.h"

// which(mask) as a deferred integer vector, after one pass that counts. NIL where the mask has an NA or no TRUE.
Value deferred_true_positions(Runtime *rt, Value mask);

// The place, from 0, of the first largest or smallest cell of a deferred x, or its length where all are missing.
int64_t deferred_place_of_extreme(Runtime *rt, ReduceOp op, Value x);

// Whether the index is still a pending which() of a mask of `length` cells, and that mask or else NIL.
bool is_pending_which(Value index, int64_t length);
Value deferred_mask_of(Runtime *rt, Value index, int64_t length);

// x[cbind(1:nrow(x), columns)], and x with `value` assigned there, which has x's dim. Each takes any arguments, and
// gives UNBOUND unless x is deferred and the index is still known to be such a cbind(), within bounds.
Value deferred_row_cells(Runtime *rt, Value x, Value index);
Value deferred_assign_row_cells(Runtime *rt, Value x, Value index, Value value);
