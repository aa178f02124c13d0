// What the builtins for sparse matrices share.
#pragma once

#include "backends/kernels/kernels.h"
#include "frontend/builtin.h"
#include "runtime/sparse/value.h"
#include "runtime/sparse/work.h"

// As work_finish(), after a kernel that has made `block` unless it failed.
Value work_result(Runtime *rt, Workspace *work, const SparseBlock *block, SparseKind kind);

Value sparse_argument(const Call *call, int index);
// Raises an error unless the sparse matrix has this shape.
void require_sparse_shape(Runtime *rt, Value x, int64_t rows, int64_t cols);
// A result that was just made, sparse or dense, placed as sparse_partitions() tells it.
Value partitioned(Runtime *rt, Value fresh, int32_t partitions);
// Gives a result that was just made the dimnames and the placement of `from`.
Value named_like(Runtime *rt, Value to, Value from);
Value transposed_sparse(Runtime *rt, Value x);
// `titles` are the names of the dimnames, or NULL.
void set_titled_dimnames(Runtime *rt, Value fresh, Value rows, Value columns, Value titles);
// The forms of forms.sam. A general matrix has none, nor has a dense one, and both give "gC".
bool has_form(Runtime *rt, Value x);
Value form_of(Runtime *rt, Value x);
Value in_form(Runtime *rt, Value x, Value form);
// The stored values as a vector of doubles, which shares their buffer.
Value stored_reals(Runtime *rt, Value x);
// Doubles from x, as logicals where x holds those.
Value typed_like(Runtime *rt, Value cells, Value x);
// The row or the column of each entry, from 1.
Value entry_numbers(Runtime *rt, const SparseBlock *block, bool of_rows);

// Whether a dense matrix of doubles would fit in the memory that is free.
bool dense_fits(Runtime *rt, int64_t rows, int64_t cols);
// Raises an error that gives the size where it would not.
void require_dense_room(Runtime *rt, int64_t rows, int64_t cols);
