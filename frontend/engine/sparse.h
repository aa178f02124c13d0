// Where deferred dense matrices meet sparse work.
#pragma once

#include "frontend/deferred.h"
#include "runtime/sparse/sparse.h"

// The cells of a numeric matrix or vector as doubles, where they lie.
Operand dense_operand(Runtime *rt, Value x);
// The cells of a sparse matrix that is not empty, as a deferred matrix of doubles.
Value deferred_of_sparse(Runtime *rt, Value x);
// Whether another order of a chain could gain much on a sparse matrix's product with this one, which gives it `width`.
bool is_worth_chaining(Runtime *rt, Value dense, int64_t width);
// sparse %*% dense, or the reverse, as a part of the chains that it joins; or NIL.
Value deferred_sparse_product(Runtime *rt, SparseBlock block, Value dense, bool dense_transposed, bool sparse_first);
// Computes such a pending node, whose second input has these cells.
void store_sparse_product(Runtime *rt, Node *product, Block right);
// For the operands of deferred_product(). Where one is a sparse matrix whose columns have been centred or scaled, or
// the transpose of one, this computes the product from the sparse matrix. Otherwise it gives NULL.
Value centred_product(Runtime *rt, Value x, Value y, int64_t rows, int64_t inner, int64_t cols);

// rowSums(u[i, ] * v[j, ]), for `count` row numbers from 1.
Value row_dots(Runtime *rt, Value u, const int32_t *i, Value v, const int32_t *j, int64_t count);
// rowSums(x) where the recipe of x has that form, and picks more rows than u and v have. Otherwise NULL.
Value sums_of_picked_rows(Runtime *rt, Value x);

// As sparse_value(), for a block whose entries may lie on other ranks until something reads them here.
Value spread_value(Runtime *rt, SparseBlock block, SparseKind kind);
// The same for a sparse value that was just made.
Value fetching(Value fresh);
