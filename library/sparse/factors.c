// Sparse factorizations as values. Their methods are in solve.sam.
#include <string.h>

#include "backends/sparse/factorization.h"
#include "backends/sparse/substitution.h"
#include "library/numerics/linear/matrix.h"
#include "library/sparse/sparse.h"

static SparseBlock square_argument(Call *call) {
    Value a = sparse_argument(call, 0);
    if (sparse_rows(a) != sparse_cols(a))
        raise_error(call->rt, "'a' (%lld x %lld) must be square", (long long)sparse_rows(a), (long long)sparse_cols(a));
    SparseBlock block = sparse_block_by(call->rt, a, false);
    choose_lapack_threads(call->rt, (Matrix){.rows = (int32_t)block.rows, .cols = (int32_t)block.cols});
    return block;
}

// NULL where the matrix is not definite. It keeps its arguments, from which another interpreter can make it again.
static Value cholesky(Call *call) {
    Runtime *rt = call->rt;
    CholeskyOptions options = {flag_argument(call, 1), flag_argument(call, 2), real_argument(call, 3)};
    SparseBlock a = square_argument(call);
    Workspace work = WORK_OF(rt);
    Cholesky *factor = sparse_cholesky_new(&work, &a, options);
    work_finish(rt, &work);
    if (!factor) return NIL;
    Value result = external_new(rt, factor, sparse_cholesky_free);
    set_class(rt, result, "CHMfactor");
    attr_set(
        rt, result, intern(rt, "arguments"),
        LIST_OF(rt, {"a", call->args[0]}, {"perm", call->args[1]}, {"LDL", call->args[2]}, {"shift", call->args[3]}));
    return result;
}

static Value is_narrow(Call *call) {
    SparseBlock a = square_argument(call);
    return logical_value(sparse_is_narrow(&a));
}

static Value lu(Call *call) {
    SparseBlock a = square_argument(call);
    Workspace work = WORK_OF(call->rt);
    SparseLu *factor = sparse_lu_new(&work, &a);
    work_finish(call->rt, &work);
    return external_new(call->rt, factor, sparse_lu_free);
}

// One of the two is NULL.
typedef struct Factorization {
    Cholesky *cholesky;
    SparseLu *lu;
    int64_t order;
} Factorization;

// A factorization, or a matrix that keeps its own.
static Factorization factor_argument(const Call *call) {
    if (!is_object_of(call->args[0], T_EXTERNAL)) raise_invalid_argument(call, 0);
    const External *given = as_external(call->args[0]);
    const KeptFactor *factor =
        is_sparse(call->args[0]) ? sparse_kept_factor(call->args[0]) : &(KeptFactor){given->pointer, given->finalize};
    if (factor->finalize == sparse_cholesky_free)
        return (Factorization){factor->pointer, NULL, sparse_cholesky_order(factor->pointer)};
    if (factor->finalize != sparse_lu_free) raise_invalid_argument(call, 0);
    return (Factorization){NULL, factor->pointer, sparse_lu_order(factor->pointer)};
}

static Value has_factor(Call *call) {
    return logical_value(sparse_kept_factor(sparse_argument(call, 0))->pointer != NULL);
}

// Gives the factorization, or else the matrix, which has then taken it over.
static Value offer_factor(Call *call) {
    if (is_sparse(call->args[0])) raise_invalid_argument(call, 0);
    factor_argument(call);
    KeptFactor *kept = sparse_kept_factor(sparse_argument(call, 1));
    if (!kept->was_offered || kept->pointer) {
        kept->was_offered = true;
        return call->args[0];
    }
    External *factor = as_external(call->args[0]);
    *kept = (KeptFactor){factor->pointer, factor->finalize, true};
    factor->finalize = NULL;
    return call->args[1];
}

static Value order(Call *call) { return count_value(factor_argument(call).order); }

static void require_right_sides(Runtime *rt, Value b, int64_t order) {
    if (!is_number(b)) raise_error(rt, "'b' must be a numeric matrix");
    if (rows_of(b) != order) {
        raise_error(rt, "'b' (%lld x %lld) must be compatible with 'a' (%lld x %lld)", (long long)rows_of(b),
                    (long long)cols_of(b), (long long)order, (long long)order);
    }
}

static Value substitute(Call *call) {
    Runtime *rt = call->rt;
    SparseBlock triangle = sparse_block(rt, sparse_argument(call, 0));
    bool is_upper = flag_argument(call, 2);
    Value b = call->args[1];
    if (triangle.rows != triangle.cols) raise_invalid_argument(call, 0);
    require_right_sides(rt, b, triangle.rows);
    Value x = matrix_new(rt, T_REAL, rows_of(b), cols_of(b));
    Tile solution = tile_of_matrix(reals_mut(rt, x), rows_of(b), cols_of(b));
    if (length_of(b) > 0) memcpy(solution.data, reals(rt, b), (size_t)length_of(b) * sizeof(double));
    Workspace work = WORK_OF(rt);
    sparse_substitute(&work, &triangle, is_upper, solution);
    work_finish(rt, &work);
    return x;
}

static Value solve(Call *call) {
    static const char *const systems[] = {CHOLESKY_SYSTEMS, NULL};
    Runtime *rt = call->rt;
    Factorization factor = factor_argument(call);
    Value b = call->args[1];
    int system = choice_argument(call, 2, systems);
    require_right_sides(rt, b, factor.order);
    Tile given = tile_of_matrix(reals(rt, b), rows_of(b), cols_of(b));
    Value x = matrix_new(rt, T_REAL, given.rows, given.cols);
    Tile solution = tile_of_matrix(reals_mut(rt, x), given.rows, given.cols);
    choose_lapack_threads(rt, (Matrix){.rows = (int32_t)given.rows, .cols = (int32_t)given.cols});
    Workspace work = WORK_OF(rt);
    if (factor.lu)
        sparse_lu_solve(&work, factor.lu, given, solution);
    else
        sparse_cholesky_solve(&work, factor.cholesky, system, given, solution);
    work_finish(rt, &work);
    return x;
}

static Value determinant(Call *call) {
    Factorization factor = factor_argument(call);
    Determinant result = factor.lu ? sparse_lu_determinant(factor.lu) : sparse_cholesky_determinant(factor.cholesky);
    return LIST_OF(call->rt, {"log", real_value(result.log_modulus)}, {"sign", integer_value(result.sign)});
}

static Value lower(Call *call) {
    Cholesky *factor = factor_argument(call).cholesky;
    if (!factor) raise_invalid_argument(call, 0);
    Workspace work = WORK_OF(call->rt);
    SparseBlock block;
    sparse_cholesky_lower(&work, factor, &block);
    return work_result(call->rt, &work, &block, SPARSE_REAL);
}

static Value places_from_one(Runtime *rt, const int64_t *places, int64_t count) {
    Value result = vector_new(rt, T_INTEGER, count);
    for (int64_t k = 0; k < count; k++) ints_mut(rt, result)[k] = (int32_t)places[k] + 1;
    return result;
}

static Value lu_parts(Call *call) {
    Runtime *rt = call->rt;
    Factorization factor = factor_argument(call);
    if (!factor.lu) raise_invalid_argument(call, 0);
    Value divisors = vector_new(rt, T_REAL, factor.order);
    SparseLuParts parts = {.row_order = SCRATCH(rt, int64_t, factor.order),
                           .column_order = SCRATCH(rt, int64_t, factor.order),
                           .divisors = reals_mut(rt, divisors)};
    Workspace work = WORK_OF(rt);
    sparse_lu_parts(&work, factor.lu, &parts);
    Value lower = work_result(rt, &work, &parts.lower, SPARSE_REAL), upper = sparse_value(rt, parts.upper, SPARSE_REAL);
    return LIST_OF(rt, {"lower", lower}, {"upper", upper}, {"divisors", divisors},
                   {"rows", places_from_one(rt, parts.row_order, factor.order)},
                   {"columns", places_from_one(rt, parts.column_order, factor.order)});
}

BUILTINS(sparse_factors) = {
    {".sparseCholesky", "a, perm, LDL, shift = 0", cholesky},
    {".sparseIsNarrow", "a", is_narrow},
    {".sparseLu", "a", lu},
    {".sparseHasFactor", "a", has_factor},
    {".sparseOfferFactor", "factor, a", offer_factor},
    {".sparseFactorOrder", "factor", order},
    {".sparseFactorSolve", "factor, b, system", solve},
    {".sparseSubstitute", "a, b, upper", substitute},
    {".sparseFactorDeterminant", "factor", determinant},
    {".sparseFactorLower", "factor", lower},
    {".sparseLuParts", "factor", lu_parts},
    {0},
};
