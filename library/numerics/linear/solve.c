// solve(): linear systems and inverses.
#include <float.h>

#include "frontend/engine/algebra.h"
#include "frontend/vm.h"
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

static Node *large_factors(Runtime *rt, Matrix a, double tolerance) {
    Node *factors = deferred_factors(rt, a.value, false);
    return factors && factors_can_solve(rt, factors, tolerance) ? factors : NULL;
}

static Matrix square_argument(const Call *call) {
    Matrix a = matrix_argument(call, 0, "a");
    if (a.rows == 0) raise_error(call->rt, "'a' is 0-diml");
    if (a.rows != a.cols) raise_error(call->rt, "'a' (%d x %d) must be square", a.rows, a.cols);
    if (a.rows > LU_TINY_ORDER) choose_lapack_threads(call->rt, a);
    return a;
}

// ---- Inverses

// The factors of a matrix serve its transpose, whose condition number is at most the order's square times its own.
static Value inverse_of_transpose(const Call *call) {
    Runtime *rt = call->rt;
    Value x = deferred_untransposed(rt, call->args[0]);
    if (is_null(x)) return NIL;
    Matrix a = {x, (double *)reals(rt, x), (int32_t)rows_of(x), (int32_t)cols_of(x)};
    choose_lapack_threads(rt, a);
    Node *factors = large_factors(rt, a, fmax(tolerance_of(call), DBL_EPSILON) * a.rows * a.rows);
    return factors ? deferred_transpose(rt, deferred_inverse(rt, factors)) : NIL;
}

static Value inverse_of(const Call *call, Matrix a) {
    Runtime *rt = call->rt;
    Node *factors = large_factors(rt, a, tolerance_of(call));
    if (factors) return deferred_inverse(rt, factors);
    TinyLu tiny;
    Lu lu = factor(call, a, &tiny);
    Matrix inverse = matrix_result(rt, a.rows, a.rows);
    lu_invert(&lu, inverse.cells);
    return inverse.value;
}

static Value invert(const Call *call) {
    Runtime *rt = call->rt;
    Value x = call->args[0], inverse = NIL;
    if (should_defer(rt, x) && is_matrix(x)) {
        inverse = deferred_diagonal_inverse(rt, x, tolerance_of(call));
        if (is_null(inverse)) inverse = inverse_of_transpose(call);
    }
    if (is_null(inverse)) {
        Matrix a = square_argument(call);
        inverse = inverse_of(call, a);
        x = a.value;
    }
    if (!is_bare(x)) set_dimnames(rt, inverse, axis_names(rt, x, 1), axis_names(rt, x, 0));
    return inverse;
}

// ---- Systems

static Value divided_by_diagonal(Runtime *rt, Matrix a, Matrix b) {
    Matrix diagonal = matrix_result(rt, a.rows, 1);
    for (int32_t i = 0; i < a.rows; i++) diagonal.cells[i] = matrix_column(a, i)[i];
    Value x = deferred_binary(rt, BINARY_DIVIDE, b.value, diagonal.value);
    set_matrix_shape(rt, x, b.rows, b.cols);
    return x;
}

// These two give NIL where LU must decide.
static Value solve_by_substitution(const Call *call, Matrix a, unsigned triangles, Matrix b) {
    double *work = SCRATCH(call->rt, double, (int64_t)a.rows *FACTORED_WORK_PER_ROW);
    if (!is_well_conditioned(triangle_norms(matrix_block(a), triangles, work), tolerance_of(call))) return NIL;
    if (triangles == TRAIT_DIAGONAL) return divided_by_diagonal(call->rt, a, b);
    Matrix x = matrix_copy(call->rt, b, b.rows, b.cols);
    triangle_solve(matrix_block(a), triangles, x.cells, x.cols);
    return x.value;
}

static Value solve_by_factors(const Call *call, Matrix a, Matrix b) {
    Runtime *rt = call->rt;
    Node *factors = large_factors(rt, a, tolerance_of(call));
    if (!factors) return NIL;
    Value pending = b.cols > 1 && should_defer(rt, b.value) ? deferred_solution(rt, factors, b.value) : NIL;
    if (!is_null(pending)) return pending;
    Matrix x = matrix_copy(rt, b, b.rows, b.cols);
    factored_solve(factors->block.data, a.rows, SOLVE_PLAIN, x.cells, x.cols);
    return x.value;
}

// Skipping the zeros of a structure would not spread what is not finite as R does.
static Value solution(const Call *call, Matrix a, Matrix b) {
    Runtime *rt = call->rt;
    if (a.rows >= FACTORED_LEAST_ORDER && !rt->options.no_optimize && matrix_is_finite(rt, b)) {
        unsigned triangles = block_triangles(matrix_block(a), rt->options.threads);
        Value x = triangles ? solve_by_substitution(call, a, triangles, b) : solve_by_factors(call, a, b);
        if (!is_null(x)) return x;
    }
    TinyLu tiny;
    Lu lu = factor(call, a, &tiny);
    Matrix x = matrix_copy(rt, b, b.rows, b.cols);
    lu_solve(&lu, x.cells, x.cols);
    return x.value;
}

// A symbolic diagonal matrix may be far too large to store.
static Value solve_symbolic(const Call *call) {
    Runtime *rt = call->rt;
    Value a = call->args[0], b = call->args[1];
    if (!should_defer(rt, a) || !is_matrix(a) || !is_number(b) || rows_of(b) != rows_of(a) || length_of(b) == 0)
        return NIL;
    Value inverse = deferred_diagonal_inverse(rt, a, tolerance_of(call));
    return is_null(inverse) ? NIL : deferred_product(rt, inverse, b, rows_of(b), rows_of(b), cols_of(b));
}

// The rows of b in the order of the pivots, which are columns of a pass.
static Value pivoted(Runtime *rt, const Lu *lu, Value b) {
    Value numbers = vector_new(rt, T_INTEGER, lu->order);
    int32_t *rows = ints_mut(rt, numbers);
    for (int32_t i = 0; i < lu->order; i++) rows[i] = i + 1;
    for (int32_t i = 0; i < lu->order; i++) {
        int32_t displaced = rows[i];
        rows[i] = rows[lu->pivots[i] - 1];
        rows[lu->pivots[i] - 1] = displaced;
    }
    Selection all = selection_run(0, cols_of(b)), order = {0, lu->order, numbers};
    return deferred_transpose(rt, deferred_submatrix(rt, deferred_transpose(rt, b), all, order));
}

static Value solve_in_pass(const Call *call, Matrix a) {
    Runtime *rt = call->rt;
    TinyLu tiny;
    Lu lu = factor(call, a, &tiny);
    Matrix factors = {NIL, lu.factors, a.rows, a.rows};
    Matrix lower = matrix_copy(rt, factors, a.rows, a.rows), upper = matrix_copy(rt, factors, a.rows, a.rows);
    for (int32_t i = 0; i < a.rows; i++) matrix_column(lower, i)[i] = 1;
    Value halfway = deferred_substitution(rt, lower.value, false, false, pivoted(rt, &lu, call->args[1]));
    return deferred_substitution(rt, upper.value, true, false, halfway);
}

static Value solve_at_once(const Call *call, Matrix a, Value *right) {
    Runtime *rt = call->rt;
    Matrix b = matrix_argument(call, 1, "b");
    if (b.cols == 0) raise_error(rt, "no right-hand side in 'b'");
    if (b.rows != a.rows)
        raise_error(rt, "'b' (%d x %d) must be compatible with 'a' (%d x %d)", b.rows, b.cols, a.rows, a.cols);
    *right = b.value;
    return solution(call, a, b);
}

static Value solve_system(const Call *call) {
    Runtime *rt = call->rt;
    Value left = call->args[0], right = call->args[1], x = solve_symbolic(call);
    if (is_null(x)) {
        Matrix a = square_argument(call);
        bool in_pass = a.rows < FACTORED_LEAST_ORDER && has_many_sides(rt, right, a.rows);
        x = in_pass ? solve_in_pass(call, a) : solve_at_once(call, a, &right);
        left = a.value;
    }
    if (is_number(call->args[1]) && !is_matrix(call->args[1])) {
        attr_set(rt, x, SYM(rt, dim), NIL);
        attr_set(rt, x, SYM(rt, names), axis_names(rt, left, 1));
    } else if (!is_bare(left) || !is_bare(right)) {
        set_dimnames(rt, x, axis_names(rt, left, 1), axis_names(rt, right, 1));
    }
    return x;
}

static Value solve(Call *call) {
    Value a = call->args[0], b = is_missing(call->args[1]) ? NIL : call->args[1];
    if (type_of(a) == T_COMPLEX || type_of(b) == T_COMPLEX) return CALL_BASE(call->rt, ".solveComplex", a, b);
    return is_missing(call->args[1]) ? invert(call) : solve_system(call);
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
