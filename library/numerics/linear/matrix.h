// Matrix arguments and results as LAPACK wants them: doubles, packed, with 32-bit extents.
#pragma once

#include "backends/linear/lu.h"
#include "frontend/builtin.h"
#include "runtime/block.h"

typedef struct Matrix {
    Value value;   // with its dimnames
    double *cells; // writable only in one from matrix_result() or matrix_copy()
    int32_t rows, cols;
} Matrix;

// A numeric argument, where a vector is one column and a data frame goes through as.matrix().
Matrix matrix_argument(const Call *call, int index, const char *name);
// Uninitialized.
Matrix matrix_result(Runtime *rt, int64_t rows, int64_t cols);
// The leading rows and columns, without dimnames.
Matrix matrix_copy(Runtime *rt, Matrix from, int32_t rows, int32_t cols);
bool matrix_is_finite(Runtime *rt, Matrix matrix);
void matrix_clear_below_diagonal(Matrix matrix);
// Until the current scope closes, LAPACK gets the script's threads where factoring `matrix` is worth them, else one.
void choose_lapack_threads(Runtime *rt, Matrix matrix);
// Raises an error where LAPACK's 32 bits could not count a workspace of so many cells.
void require_lapack_workspace(Runtime *rt, double cells);
// Raises the failure that a driver's `info` tells.
void check_lapack(Runtime *rt, int32_t info, const char *routine);
// Room for an LU factorization, in the current scope.
Lu lu_in_scope(Runtime *rt, int32_t order);

static inline Block matrix_block(Matrix matrix) {
    return block_of_matrix(NULL, matrix.cells, matrix.rows, matrix.cols, CELL_REAL);
}
static inline double *matrix_column(Matrix matrix, int64_t col) { return matrix.cells + col * matrix.rows; }
// LAPACK refuses a leading dimension of 0.
static inline int32_t matrix_stride(Matrix matrix) { return matrix.rows > 0 ? matrix.rows : 1; }
