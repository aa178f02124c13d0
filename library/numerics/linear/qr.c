// The numerical steps behind qr() and its helpers, which qr.sam dresses in R's structures.
#include <lapacke.h>

#include "backends/linear/tall.h"
#include "library/numerics/linear/matrix.h"
#include "optimizer/node.h"

static Matrix finite_matrix(const Call *call) {
    Matrix a = matrix_argument(call, 0, "x");
    if (!matrix_is_finite(call->rt, a)) raise_error(call->rt, "NA/NaN/Inf in foreign function call (arg 1)");
    return a;
}

static Value qr_list(Runtime *rt, Matrix factors, int32_t rank, Value leads, Value pivots) {
    return LIST_OF(rt, {"qr", factors.value}, {"rank", integer_value(rank)}, {"qraux", leads}, {"pivot", pivots});
}

static Value factor(Call *call) {
    Runtime *rt = call->rt;
    Matrix a = finite_matrix(call), factors = matrix_result(rt, a.rows, a.cols);
    Value leads = vector_new(rt, T_REAL, a.cols), pivots = vector_new(rt, T_INTEGER, a.cols);
    Householder qr = {factors.cells, a.rows, a.cols, reals_mut(rt, leads)};
    choose_lapack_threads(rt, a);
    householder_factor(&qr, a.cells, real_argument(call, 1), ints_mut(rt, pivots), rt->options.threads,
                       SCRATCH(rt, double, householder_factor_work(a.cols)));
    copy_attributes(rt, factors.value, a.value);
    return qr_list(rt, factors, qr.rank, leads, pivots);
}

// Room for LAPACK's blocked code. Where a 32-bit count cuts it short, LAPACK takes narrower panels.
static int32_t blocked_room(int64_t cols) {
    enum { PANEL = 64 };
    return (int32_t)smaller((PANEL + 2) * (cols + PANEL + 1), INT32_MAX);
}

static Value factor_pivoted(Call *call) {
    Runtime *rt = call->rt;
    Matrix a = finite_matrix(call), factors = matrix_copy(rt, a, a.rows, a.cols);
    int32_t rank = smaller(a.rows, a.cols), room = blocked_room(a.cols);
    require_lapack_workspace(rt, 3.0 * a.cols + 1);
    Value taus = vector_zeros(rt, T_REAL, rank), pivots = vector_zeros(rt, T_INTEGER, a.cols);
    choose_lapack_threads(rt, a);
    LAPACKE_dgeqp3_work(LAPACK_COL_MAJOR, a.rows, a.cols, factors.cells, matrix_stride(a), ints_mut(rt, pivots),
                        reals_mut(rt, taus), SCRATCH(rt, double, room), room);
    copy_shape_attributes(rt, factors.value, a.value);
    return qr_list(rt, factors, rank, taus, pivots);
}

static Value apply(Call *call) {
    Runtime *rt = call->rt;
    Matrix factors = matrix_argument(call, 0, "qr"), y = matrix_argument(call, 3, "y");
    Householder qr = {factors.cells, factors.rows, factors.cols, (double *)reals(rt, call->args[1]),
                      integer_argument(call, 2)};
    if (qr.rank < 0 || qr.rank > qr.rows || qr.rank > qr.cols || qr.rank > length_of(call->args[1]))
        raise_error(rt, "argument is not a QR decomposition");
    if (y.rows != qr.rows) raise_error(rt, "'qr' and 'y' must have the same number of rows");
    if (!matrix_is_finite(rt, y)) raise_error(rt, "NA/NaN/Inf in 'y'");
    bool transposed = flag_argument(call, 4);
    Matrix result = matrix_copy(rt, y, y.rows, y.cols);
    choose_lapack_threads(rt, y);
    if (flag_argument(call, 5)) {
        // dormqr writes to the factors while it works.
        Matrix own = matrix_copy(rt, factors, factors.rows, qr.rank);
        int32_t room = blocked_room(y.cols);
        LAPACKE_dormqr_work(LAPACK_COL_MAJOR, 'L', transposed ? 'T' : 'N', y.rows, y.cols, qr.rank, own.cells,
                            matrix_stride(own), qr.leads, result.cells, matrix_stride(y), SCRATCH(rt, double, room),
                            room);
    } else {
        householder_apply(&qr, transposed, result.cells, y.cols,
                          SCRATCH(rt, double, householder_apply_work(&qr, y.cols)));
    }
    return result.value;
}

static Value triangle(Call *call) {
    Runtime *rt = call->rt;
    Matrix a = matrix_argument(call, 0, "x"), root = matrix_result(rt, a.cols, a.cols);
    if (a.cols == 0) return root.value;
    choose_lapack_threads(rt, root);
    int threads = rt->options.threads;
    tall_triangle(root.cells, a.cells, a.rows, a.cols, threads,
                  SCRATCH(rt, double, tall_triangle_work(a.rows, a.cols, threads)));
    if (!matrix_is_finite(rt, root)) raise_error(rt, "NA/NaN/Inf in 'x'");
    return root.value;
}

// Whether a DRM is so small that collecting it costs less than the passes of a distributed decomposition.
static Value is_best_collected(Call *call) {
    return logical_value(length_of(call->args[0]) < 16L * LARGE_CELLS && !call->rt->options.defer_all);
}

BUILTINS(qr) = {
    {".qrFactor", "x, tol", factor},
    {".qrFactorPivoted", "x", factor_pivoted},
    {".qrApply", "qr, qraux, rank, y, transposed, lapack", apply},
    {".qrTriangle", "x", triangle},
    {".isBestCollected", "x", is_best_collected},
    {0},
};
