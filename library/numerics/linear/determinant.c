// The LU factors of a matrix, and what factors tell of it: its determinant and its condition.
#include <lapacke.h>

#include "frontend/engine/algebra.h"
#include "library/numerics/linear/matrix.h"

static double determinant_by_lu(Runtime *rt, Matrix a, bool logarithm, int32_t *sign) {
    Lu lu = lu_in_scope(rt, a.rows);
    if (a.rows > 0 && lu_factor(&lu, a.cells) > 0) return logarithm ? -INFINITY : 0;
    double size = logarithm ? 0 : 1;
    for (int64_t j = 0; j < a.rows; j++) {
        double pivot = lu.factors[j * (a.rows + 1)];
        size = logarithm ? size + log(fabs(pivot)) : size * fabs(pivot);
        if ((pivot < 0) != (lu.pivots[j] != j + 1)) *sign = -*sign;
    }
    return size;
}

static Value determinant(Call *call) {
    Runtime *rt = call->rt;
    Matrix a = matrix_argument(call, 0, "x");
    if (!is_matrix(call->args[0]) || a.rows != a.cols) raise_error(rt, "'x' must be a square matrix");
    bool logarithm = flag_argument(call, 1);
    choose_lapack_threads(rt, a);
    int32_t sign = 1;
    const Node *factors = logarithm ? deferred_factors(rt, a.value, false) : NULL;
    double size = factors ? factored_log_determinant(factors->block.data, a.rows, &sign)
                          : determinant_by_lu(rt, a, logarithm, &sign);
    Value modulus = reals_value(rt, &size, 1);
    attr_set(rt, modulus, intern(rt, "logarithm"), logical_value(logarithm));
    Value result = LIST_OF(rt, {"modulus", modulus}, {"sign", integer_value(sign)});
    set_class(rt, result, "det");
    return result;
}

static Value reciprocal_condition(Call *call) {
    Runtime *rt = call->rt;
    Matrix a = matrix_argument(call, 0, "x");
    if (a.rows != a.cols || a.rows == 0) raise_error(rt, "'A' must be a square matrix");
    char norm = flag_argument(call, 1) ? 'I' : 'O';
    Lu lu = lu_in_scope(rt, a.rows);
    choose_lapack_threads(rt, a);
    double reciprocal = 0;
    if (flag_argument(call, 2))
        LAPACKE_dtrcon_work(LAPACK_COL_MAJOR, norm, 'U', 'N', a.rows, a.cells, a.rows, &reciprocal, lu.work, lu.pivots);
    else if (lu_factor(&lu, a.cells) == 0)
        reciprocal = lu_reciprocal_condition(&lu, a.cells, norm);
    return real_value(reciprocal);
}

// L and U in one matrix, and the row that each row was swapped with.
static Value lu_factors(Call *call) {
    Runtime *rt = call->rt;
    Matrix a = matrix_argument(call, 0, "x");
    choose_lapack_threads(rt, a);
    a = matrix_copy(rt, a, a.rows, a.cols);
    Value swaps = vector_zeros(rt, T_INTEGER, smaller(a.rows, a.cols));
    LAPACKE_dgetrf_work(LAPACK_COL_MAJOR, a.rows, a.cols, a.cells, matrix_stride(a), ints_mut(rt, swaps));
    return LIST_OF(rt, {"factors", a.value}, {"swaps", swaps});
}

// The y of t(R) y = b, where each cell of b is 1 or -1, whichever makes y and what it adds to the later cells grow
// more.
static Value growing_solution(Call *call) {
    Runtime *rt = call->rt;
    int64_t n = cols_of(call->args[0]);
    if (rows_of(call->args[0]) != n) raise_invalid_argument(call, 0);
    const double *r = reals(rt, call->args[0]);
    Value result = vector_zeros(rt, T_REAL, n);
    double *y = reals_mut(rt, result);
    for (int64_t k = 0; k < n; k++) {
        double sign = y[k] > 0 ? -1 : 1, candidates[] = {sign - y[k], -sign - y[k]}, growth[2];
        for (int c = 0; c < 2; c++) {
            growth[c] = fabs(candidates[c]);
            candidates[c] /= r[k * n + k];
            for (int64_t j = k + 1; j < n; j++) growth[c] += fabs(y[j] + candidates[c] * r[j * n + k]);
        }
        y[k] = candidates[growth[1] > growth[0]];
        for (int64_t j = k + 1; j < n; j++) y[j] += y[k] * r[j * n + k];
    }
    return result;
}

BUILTINS(determinant) = {
    {"determinant", "x, logarithm = TRUE, ...", determinant, GENERIC,
     "The determinant as its sign and its modulus, by default as a logarithm, which does not overflow.",
     "determinant(matrix(1:4, 2))"},
    {".reciprocalCondition", "x, byRows, triangular", reciprocal_condition},
    {".growingSolution", "R", growing_solution},
    {".luFactors", "x", lu_factors},
    {0},
};
