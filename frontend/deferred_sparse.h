// Deferred dense matrices that stand on sparse ones.
#pragma once

#include "frontend/deferred.h"

// The cells of a sparse matrix that is not empty, as a deferred matrix of doubles.
Value deferred_of_sparse(Runtime *rt, Value x);
// For the operands of deferred_product(). Where one is a sparse matrix whose columns have been centred or scaled, or
// the transpose of one, this computes the product from the sparse matrix. Otherwise it gives NULL.
Value centred_product(Runtime *rt, Value x, Value y, int64_t rows, int64_t inner, int64_t cols);
