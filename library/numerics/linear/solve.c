// solve(): linear systems and inverses.
#include <float.h>

#include "backends/linear/factored.h"
#include "frontend/deferred_algebra.h"
#include "library/numerics/linear/matrix.h"

// Room for a tiny factorization on the stack.
typedef struct TinyLu {
    double factors[LU_TINY_ORDER * LU_TINY_ORDER], work[LU_WORK_PER_ROW * LU_TINY_ORDER];
    int32_t pivots[LU_TINY_ORDER];
} TinyLu;

static double tolerance_of(const Call *call) {
    return is_missing(call->args[2]) ? DBL_EPSILON : real_argument(call, 2);
}

// As R does it, whatever the structure. This alone decides that a matrix is singular.
static Lu factor(const Call *call, Matrix a, TinyLu *tiny) {
    Runtime *rt = call->rt;
    Lu lu = a.rows <= LU_TINY_ORDER ? (Lu){a.rows, tiny->factors, tiny->pivots, tiny->work} : lu_in_scope(rt, a.rows);
    Status status;
    status.failed = false;
    if (!lu_factor_checked(&lu, a.cells, tolerance_of(call), &status)) raise_if_failed(rt, &status);
    return lu;
}

static Node *large_factors(const Call *call, Matrix a) {
    if (a.rows < FACTORED_LEAST_ORDER) return NULL;
    return deferred_factors(call->rt, a.value, a.cells, tolerance_of(call));
}

static Value inverse_of(const Call *call, Matrix a) {
    Runtime *rt = call->rt;
    Node *factors = large_factors(call, a);
    if (factors) return deferred_inverse(rt, factors);
    TinyLu tiny;
    Lu lu = factor(call, a, &tiny);
    Matrix inverse = matrix_result(rt, a.rows, a.rows);
    lu_invert(&lu, inverse.cells);
    return inverse.value;
}

static Value named_as_inverse(Runtime *rt, Value inverse, Value a) {
    if (!is_bare(a)) set_dimnames(rt, inverse, axis_names(rt, a, 1), axis_names(rt, a, 0));
    return inverse;
}

// Skipping the zeros of a structure would not spread what is not finite as R does.
static void solve_in_place(const Call *call, Matrix a, Matrix x) {
    Node *factors = a.rows >= FACTORED_LEAST_ORDER && matrix_is_finite(x) ? large_factors(call, a) : NULL;
    if (factors) {
        factored_solve(factors->block.data, a.rows, false, x.cells, x.cols);
        return;
    }
    TinyLu tiny;
    Lu lu = factor(call, a, &tiny);
    lu_solve(&lu, x.cells, x.cols);
}

static Value solve_system(const Call *call, Matrix a) {
    Runtime *rt = call->rt;
    Matrix b = matrix_argument(call, 1, "b");
    if (b.cols == 0) raise_error(rt, "no right-hand side in 'b'");
    if (b.rows != a.rows)
        raise_error(rt, "'b' (%d x %d) must be compatible with 'a' (%d x %d)", b.rows, b.cols, a.rows, a.cols);
    Matrix x = matrix_copy(rt, b, b.rows, b.cols);
    solve_in_place(call, a, x);
    if (is_number(call->args[1]) && !is_matrix(call->args[1])) {
        attr_set(rt, x.value, SYM(rt, dim), NIL);
        attr_set(rt, x.value, SYM(rt, names), axis_names(rt, a.value, 1));
    } else if (!is_bare(a.value) || !is_bare(b.value)) {
        set_dimnames(rt, x.value, axis_names(rt, a.value, 1), axis_names(rt, b.value, 1));
    }
    return x.value;
}

static Value solve(Call *call) {
    Value x = call->args[0];
    if (is_missing(call->args[1]) && should_defer(call->rt, x) && is_matrix(x)) {
        Value inverse = deferred_diagonal_inverse(call->rt, x, tolerance_of(call));
        if (!is_null(inverse)) return named_as_inverse(call->rt, inverse, x);
    }
    Matrix a = matrix_argument(call, 0, "a");
    if (a.rows == 0) raise_error(call->rt, "'a' is 0-diml");
    if (a.rows != a.cols) raise_error(call->rt, "'a' (%d x %d) must be square", a.rows, a.cols);
    if (a.rows > LU_TINY_ORDER) choose_lapack_threads(call->rt, a);
    return is_missing(call->args[1]) ? named_as_inverse(call->rt, inverse_of(call, a), a.value) : solve_system(call, a);
}

static Value tiny_solve(const TinyCall *call, Room *room) {
    Value a = call->args[0], b = call->args[1];
    double space[TINY_CELLS];
    const double *cells = tiny_doubles(a, space), *sides = is_missing(b) ? cells : tiny_doubles(b, room->reals);
    if (!cells || !sides || !is_matrix(a) || rows_of(a) != cols_of(a) || !is_missing(call->args[2])) return UNBOUND;
    if (!is_missing(b) && (rows_of(b) != rows_of(a) || cols_of(b) > LU_TINY_ORDER)) return UNBOUND;
    TinyLu tiny;
    Lu lu = {(int32_t)rows_of(a), tiny.factors, tiny.pivots, tiny.work};
    Status status;
    status.failed = false;
    if (!lu_factor_checked(&lu, cells, DBL_EPSILON, &status)) return UNBOUND;
    if (is_missing(b)) {
        lu_invert(&lu, room->reals);
        return tiny_like(room, T_REAL, a);
    }
    for (int64_t i = 0; i < length_of(b); i++) room->reals[i] = sides[i];
    lu_solve(&lu, room->reals, (int32_t)cols_of(b));
    return tiny_like(room, T_REAL, b);
}

BUILTINS(solve) = {
    {"solve", "a, b = .optional, tol = .Machine$double.eps, ...", solve, GENERIC,
     "Solves a %*% x = b, or inverts a where b is left out. It is an error where the reciprocal condition number of a "
     "is below `tol`.",
     "solve(matrix(c(1, 4, 3, 2), 2), c(11, 14))", .tiny = tiny_solve},
    {0},
};
