// Kernels that place entries by their diagonal. A result has the orientation of its operands, which must agree.
#pragma once

#include "runtime/sparse/work.h"

// Keeps the entries whose column less their row lies in the range.
bool sparse_band(Workspace *work, const SparseBlock *block, Range offsets, SparseBlock *result);
// Replaces the main diagonal, where a zero leaves no entry.
bool sparse_with_diagonal(Workspace *work, const SparseBlock *block, const double *diagonal, SparseBlock *result);
// The symmetric matrix with the upper triangle of a square block.
bool sparse_mirror_upper(Workspace *work, const SparseBlock *block, SparseBlock *result);
// Whether every cell above the main diagonal, or else below it, is zero.
bool sparse_is_zero_beside(const SparseBlock *block, bool above);
// Whether the block is square, and stores its main diagonal and nothing else.
bool sparse_is_full_diagonal(const SparseBlock *block);
bool sparse_kronecker(Workspace *work, const SparseBlock *a, const SparseBlock *b, SparseBlock *result);
