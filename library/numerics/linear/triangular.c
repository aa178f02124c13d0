// Cholesky factors and triangular systems.
#include <cblas.h>
#include <lapacke.h>

#include "backends/kernels/kernels.h"
#include "frontend/engine/algebra.h"
#include "library/numerics/linear/matrix.h"
#include "runtime/loops.h"

static Value pivoted_cholesky(const Call *call, Matrix a, Matrix root) {
    Runtime *rt = call->rt;
    int32_t n = root.rows, rank = 0;
    Value pivot = vector_zeros(rt, T_INTEGER, n);
    int32_t info = LAPACKE_dpstrf_work(LAPACK_COL_MAJOR, 'U', n, root.cells, n, ints_mut(rt, pivot), &rank,
                                       real_argument(call, 3), SCRATCH(rt, double, 2 * (int64_t)n));
    for (int32_t j = rank; j < n; j++)
        for (int32_t i = rank; i <= j; i++) matrix_column(root, j)[i] = 0;
    attr_set(rt, root.value, intern(rt, "pivot"), pivot);
    attr_set(rt, root.value, intern(rt, "rank"), integer_value(rank));
    Value names = axis_names(rt, a.value, 1);
    if (!is_null(names)) {
        Value moved = vector_new(rt, T_STRING, n);
        for (int32_t j = 0; j < n; j++) string_set(rt, moved, j, string_at(names, integers(rt, pivot)[j] - 1));
        set_dimnames(rt, root.value, axis_names(rt, a.value, 0), moved);
    }
    if (info > 0) raise_warning(rt, "the matrix is either rank-deficient or indefinite");
    return root.value;
}

// The factor that solve() and determinant() use too, or NIL.
static Value shared_cholesky(Runtime *rt, Matrix a) {
    Node *factors = deferred_factors(rt, a.value, true);
    return factors ? deferred_root(rt, factors) : NIL;
}

static Value own_cholesky(const Call *call, Matrix a) {
    Runtime *rt = call->rt;
    Matrix root = matrix_copy(rt, a, a.rows, a.cols);
    copy_attributes(rt, root.value, a.value);
    matrix_clear_below_diagonal(root);
    if (flag_argument(call, 1)) return pivoted_cholesky(call, a, root);
    int32_t minor = LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'U', root.rows, root.cells, root.rows);
    if (minor > 0) raise_error(rt, "the leading minor of order %d is not positive definite", minor);
    return root.value;
}

static Value chol(Call *call) {
    Runtime *rt = call->rt;
    Matrix a = matrix_argument(call, 0, "a");
    if (a.rows != a.cols) raise_error(rt, "'a' must be a square matrix");
    if (a.rows == 0) raise_error(rt, "'a' must have dims > 0");
    choose_lapack_threads(rt, a);
    Value root = flag_argument(call, 1) ? NIL : shared_cholesky(rt, a);
    if (is_null(root)) return own_cholesky(call, a);
    copy_attributes(rt, root, a.value);
    return root;
}

// The place from 1 of the first zero on the diagonal, or 0.
static int32_t first_zero_on_diagonal(Matrix triangle, int32_t order) {
    for (int32_t j = 0; j < order; j++)
        if (matrix_column(triangle, j)[j] == 0) return j + 1;
    return 0;
}

static Value chol2inv(Call *call) {
    Runtime *rt = call->rt;
    Node *factors = is_missing(call->args[1]) ? factors_of_root(call->args[0]) : NULL;
    if (factors && factors_can_solve(rt, factors, 0)) return deferred_inverse(rt, factors);
    Matrix root = matrix_argument(call, 0, "a");
    int32_t size = is_missing(call->args[1]) ? root.cols : integer_argument(call, 1);
    if (size < 1) raise_error(rt, "'size' argument must be a positive integer");
    if (size > root.cols) raise_error(rt, "'size' cannot exceed ncol(x) = %d", root.cols);
    if (size > root.rows) raise_error(rt, "'size' cannot exceed nrow(x) = %d", root.rows);
    int32_t zero = first_zero_on_diagonal(root, size);
    if (zero) raise_error(rt, "element (%d, %d) is zero, so the inverse cannot be computed", zero, zero);
    Matrix inverse = matrix_copy(rt, root, size, size);
    choose_lapack_threads(rt, inverse);
    LAPACKE_dpotri_work(LAPACK_COL_MAJOR, 'U', size, inverse.cells, size);
    tile_mirror_upper(tile_of_matrix(inverse.cells, size, size));
    return inverse.value;
}

enum { PANEL = 128, STRIP = 512 };

// The open unknowns lose their products with those just solved for, in an even number of strips.
static void eliminate(Runtime *rt, Matrix triangle, bool transposed, LoopRange solved, LoopRange open, double *x) {
    int32_t width = (int32_t)solved.count;
    int64_t strips = run_count(open.count, STRIP);
    strips += strips % 2;
    EACH_RANGE(rt, strip, open.count, (int)strips, {
        int64_t first = open.start + strip.start;
        int32_t height = (int32_t)strip.count;
        const double *cells =
            transposed ? matrix_column(triangle, first) + solved.start : matrix_column(triangle, solved.start) + first;
        cblas_dgemv(CblasColMajor, transposed ? CblasTrans : CblasNoTrans, transposed ? width : height,
                    transposed ? height : width, -1, cells, triangle.rows, x + solved.start, 1, 1, x + first, 1);
    });
}

// One right-hand side needs the triangle read only once, where dtrsm would also copy it.
static void substitute_by_panels(Runtime *rt, Matrix triangle, bool upper, bool transposed, Matrix x) {
    choose_lapack_threads(rt, x);
    for (int64_t done = 0, n = x.rows; done < n; done += PANEL) {
        int64_t width = smaller(n - done, PANEL), rest = n - done - width;
        bool backward = upper != transposed;
        LoopRange panel = {.start = backward ? rest : done, .count = width};
        cblas_dtrsv(CblasColMajor, upper ? CblasUpper : CblasLower, transposed ? CblasTrans : CblasNoTrans,
                    CblasNonUnit, (int32_t)width, matrix_column(triangle, panel.start) + panel.start, triangle.rows,
                    x.cells + panel.start, 1);
        eliminate(rt, triangle, transposed, panel, (LoopRange){.start = backward ? 0 : n - rest, .count = rest},
                  x.cells);
    }
}

static void substitute(Runtime *rt, Matrix triangle, bool upper, bool transposed, Matrix x) {
    choose_lapack_threads(rt, (Matrix){.rows = x.rows, .cols = larger(x.rows, x.cols)});
    cblas_dtrsm(CblasColMajor, CblasLeft, upper ? CblasUpper : CblasLower, transposed ? CblasTrans : CblasNoTrans,
                CblasNonUnit, x.rows, x.cols, 1, triangle.cells, triangle.rows, x.cells, x.rows);
}

static Value solve_triangular(Call *call) {
    Runtime *rt = call->rt;
    Matrix triangle = matrix_argument(call, 0, "r");
    Value sides = call->args[1];
    int32_t order = is_missing(call->args[2]) ? triangle.cols : integer_argument(call, 2);
    bool in_pass = order > 0 && has_many_sides(rt, sides, order);
    Matrix b = in_pass ? (Matrix){.rows = order} : matrix_argument(call, 1, "x");
    if (order <= 0 || order > triangle.rows || order > triangle.cols || order > b.rows)
        raise_error(rt, "invalid 'k' argument");
    int32_t zero = first_zero_on_diagonal(triangle, order);
    if (zero) raise_error(rt, "singular matrix in 'backsolve'. First zero in diagonal [%d]", zero);
    bool upper = flag_argument(call, 3), transposed = flag_argument(call, 4);
    if (in_pass)
        return deferred_substitution(rt, matrix_copy(rt, triangle, order, order).value, upper, transposed, sides);
    Matrix x = matrix_copy(rt, b, order, b.cols);
    (x.cols == 1 && order >= STRIP ? substitute_by_panels : substitute)(rt, triangle, upper, transposed, x);
    if (!is_matrix(call->args[1]) && x.cols == 1) attr_set(rt, x.value, SYM(rt, dim), NIL);
    return x.value;
}

BUILTINS(triangular) = {
    {"chol", "x, pivot = FALSE, LINPACK = FALSE, tol = -1, ...", chol, GENERIC,
     "The upper triangular R with t(R) %*% R equal to a positive definite x. With `pivot`, x may be semidefinite.",
     "chol(matrix(c(4, 2, 2, 3), 2))"},
    {"chol2inv", "x, size = NCOL(x)", chol2inv, GENERIC, "The inverse of t(x) %*% x, from its Cholesky factor x.",
     "chol2inv(chol(matrix(c(4, 2, 2, 3), 2)))"},
    {"backsolve", "r, x, k = ncol(r), upper.tri = TRUE, transpose = FALSE", solve_triangular, 0,
     "Solves an upper triangular system, or its transpose.", "backsolve(matrix(c(2, 0, 1, 4), 2), c(4, 8))"},
    {"forwardsolve", "l, x, k = ncol(l), upper.tri = FALSE, transpose = FALSE", solve_triangular, 0,
     "Solves a lower triangular system, or its transpose.", "forwardsolve(matrix(c(2, 1, 0, 4), 2), c(4, 10))"},
    {0},
};
