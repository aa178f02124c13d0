// solve(): linear systems and inverses.
#include <float.h>

#include "library/numerics/linear/matrix.h"

// Room for a tiny factorization on the stack.
typedef struct TinyLu {
    double factors[LU_TINY_ORDER * LU_TINY_ORDER], work[LU_WORK_PER_ROW * LU_TINY_ORDER];
    int32_t pivots[LU_TINY_ORDER];
} TinyLu;

static Lu factor(const Call *call, Matrix a, TinyLu *tiny) {
    Runtime *rt = call->rt;
    Lu lu = a.rows <= LU_TINY_ORDER ? (Lu){a.rows, tiny->factors, tiny->pivots, tiny->work} : lu_in_scope(rt, a.rows);
    Status status;
    status.failed = false;
    double tolerance = is_missing(call->args[2]) ? DBL_EPSILON : real_argument(call, 2);
    if (!lu_factor_checked(&lu, a.cells, tolerance, &status)) raise_if_failed(rt, &status);
    return lu;
}

static Value invert(const Call *call, Matrix a) {
    Runtime *rt = call->rt;
    TinyLu tiny;
    Lu lu = factor(call, a, &tiny);
    Matrix inverse = matrix_result(rt, a.rows, a.rows);
    lu_invert(&lu, inverse.cells);
    if (!is_bare(a.value)) set_dimnames(rt, inverse.value, axis_names(rt, a.value, 1), axis_names(rt, a.value, 0));
    return inverse.value;
}

static Value solve_system(const Call *call, Matrix a) {
    Runtime *rt = call->rt;
    Matrix b = matrix_argument(call, 1, "b");
    if (b.cols == 0) raise_error(rt, "no right-hand side in 'b'");
    if (b.rows != a.rows)
        raise_error(rt, "'b' (%d x %d) must be compatible with 'a' (%d x %d)", b.rows, b.cols, a.rows, a.cols);
    TinyLu tiny;
    Lu lu = factor(call, a, &tiny);
    Matrix x = matrix_copy(rt, b, b.rows, b.cols);
    lu_solve(&lu, x.cells, x.cols);
    if (is_number(call->args[1]) && !is_matrix(call->args[1])) {
        attr_set(rt, x.value, SYM(rt, dim), NIL);
        attr_set(rt, x.value, SYM(rt, names), axis_names(rt, a.value, 1));
    } else if (!is_bare(a.value) || !is_bare(b.value)) {
        set_dimnames(rt, x.value, axis_names(rt, a.value, 1), axis_names(rt, b.value, 1));
    }
    return x.value;
}

static Value solve(Call *call) {
    Matrix a = matrix_argument(call, 0, "a");
    if (a.rows == 0) raise_error(call->rt, "'a' is 0-diml");
    if (a.rows != a.cols) raise_error(call->rt, "'a' (%d x %d) must be square", a.rows, a.cols);
    return is_missing(call->args[1]) ? invert(call, a) : solve_system(call, a);
}

BUILTINS(solve) = {
    {"solve", "a, b = .optional, tol = .Machine$double.eps, ...", solve, GENERIC,
     "Solves a %*% x = b, or inverts a where b is left out. It is an error where the reciprocal condition number of a "
     "is below `tol`.",
     "solve(matrix(c(1, 4, 3, 2), 2), c(11, 14))"},
    {0},
};
