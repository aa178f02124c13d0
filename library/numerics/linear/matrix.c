// Checks and copies of the matrices that go to LAPACK.
#include "library/numerics/linear/matrix.h"

#include <lapacke.h>
#include <omp.h>
#include <string.h>

#include "frontend/vm.h"
#include "optimizer/structure.h"

Matrix matrix_argument(const Call *call, int index, const char *name) {
    Runtime *rt = call->rt;
    Value v = call->args[index];
    if (!is_matrix(v) && !is_bare(v)) v = CALL_BASE(rt, "as.matrix", v);
    if (type_of(v) == T_COMPLEX) raise_unsupported(rt, "complex linear algebra");
    if (!is_number(v)) raise_error(rt, "'%s' must be a numeric matrix", name);
    if (rows_of(v) > INT32_MAX) raise_error(rt, "'%s' has too many rows for LAPACK", name);
    return (Matrix){v, (double *)reals(rt, v), (int32_t)rows_of(v), (int32_t)cols_of(v)};
}

Matrix matrix_result(Runtime *rt, int64_t rows, int64_t cols) {
    Value v = matrix_new(rt, T_REAL, rows, cols);
    return (Matrix){v, reals_mut(rt, v), (int32_t)rows, (int32_t)cols};
}

Matrix matrix_copy(Runtime *rt, Matrix from, int32_t rows, int32_t cols) {
    Matrix to = matrix_result(rt, rows, cols);
    for (int32_t j = 0; j < cols && rows > 0; j++)
        memcpy(matrix_column(to, j), matrix_column(from, j), (size_t)rows * sizeof(double));
    return to;
}

bool matrix_is_finite(Runtime *rt, Matrix matrix) { return block_is_finite(matrix_block(matrix), rt->options.threads); }

void matrix_clear_below_diagonal(Matrix matrix) {
    for (int32_t j = 0; j < matrix.cols; j++)
        for (int32_t i = j + 1; i < matrix.rows; i++) matrix_column(matrix, j)[i] = 0;
}

static void restore_threads(void *count) { omp_set_num_threads((int)(intptr_t)count); }

// OpenBLAS follows OpenMP's count for the calling thread, which may be a host's, so it is put back.
void choose_lapack_threads(Runtime *rt, Matrix matrix) {
    enum { THREADED_FROM_STEPS = 256 * 256 * 256 };
    double steps = (double)matrix.rows * matrix.cols * (double)smaller(matrix.rows, matrix.cols);
    int before = omp_get_max_threads(), wanted = steps < THREADED_FROM_STEPS ? 1 : rt->options.threads;
    if (wanted == before) return;
    external_new(rt, (void *)(intptr_t)before, restore_threads); // NOLINT(performance-no-int-to-ptr)
    omp_set_num_threads(wanted);
}

void require_lapack_workspace(Runtime *rt, double cells) {
    if (!(cells >= 1 && cells <= INT32_MAX)) raise_error(rt, "the matrix is too large for LAPACK's workspace");
}

void check_lapack(Runtime *rt, int32_t info, const char *routine) {
    if (info == LAPACK_WORK_MEMORY_ERROR) raise_out_of_memory(rt);
    if (info != 0) raise_error(rt, "error code %d from Lapack routine '%s'", info, routine);
}

Lu lu_in_scope(Runtime *rt, int32_t order) {
    int64_t cells = (int64_t)order * order, work = (int64_t)order * LU_WORK_PER_ROW;
    return (Lu){order, SCRATCH(rt, double, cells), SCRATCH(rt, int32_t, order), SCRATCH(rt, double, work)};
}
