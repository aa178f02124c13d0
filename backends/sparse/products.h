// Products with a sparse operand. A cell that is not stored contributes nothing, even against NaN or Inf.
// Each cell of a result is summed in ascending order of the inner index, so its bits depend neither on the
// orientation nor on the number of threads.
#pragma once

#include "backends/kernels/kernels.h"
#include "runtime/sparse/work.h"

// Cell (i, j) is data[i * row_step + j * col_step].
typedef struct Target {
    double *data;
    int64_t row_step, col_step;
} Target;

// out = a %*% b, where b has `width` columns. It is faster where a is by row.
bool sparse_times_dense(Workspace *work, const SparseBlock *a, Operand b, int64_t width, Target out);
// The operands may have any orientations. Cells that cancel to zero are kept.
bool sparse_times_sparse(Workspace *work, const SparseBlock *a, const SparseBlock *b, SparseBlock *product);
