// Where an assignment to large or pending numbers is left to the engine. Each gives x's new value, or else UNBOUND.
#pragma once

#include "library/vectors/indexing/subscript.h"

// x[mask] <- value, and x[cbind(1:nrow(x), columns)] <- value
Value lazy_masked_assignment(Runtime *rt, Value x, Value index, Value value);
// x[mask, ] <- value
Value lazy_row_assignment(Runtime *rt, Value x, Value index, Value value);
// To subscripts that lie in bounds: two of a matrix, or one.
Value lazy_part_assignment(Runtime *rt, Value x, const Subscript *axes, int rank, Value value);
// diag(x) <- value
Value lazy_diagonal_assignment(Runtime *rt, Value x, Value value);
