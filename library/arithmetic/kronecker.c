// The Kronecker product of two dense matrices, written once and in order.
#include "library/vectors/cells.h"
#include "runtime/loops.h"

FOR_EACH_INSTRUCTION_SET static void multiply_columns(double *out, const double *x, int64_t x_rows, const double *y,
                                                      int64_t y_rows) {
    for (int64_t i = 0; i < x_rows; i++) {
#pragma omp simd
        for (int64_t k = 0; k < y_rows; k++) out[i * y_rows + k] = x[i] * y[k];
    }
}

// A vector is one column.
static Value kronecker_product(Call *call) {
    Runtime *rt = call->rt;
    Value x = call->args[0], y = call->args[1];
    int64_t x_rows = rows_of(x), y_rows = rows_of(y), y_cols = cols_of(y);
    int64_t rows = cell_count(rt, x_rows, y_rows), cols = cell_count(rt, cols_of(x), y_cols);
    const double *left = reals(rt, x), *right = reals(rt, y);
    Value result = matrix_new(rt, T_REAL, rows, cols);
    double *out = reals_mut(rt, result);
    EACH_TURN(
        rt, j, rows > 0 ? cols : 0, 2 + MANY_CHEAP_TURNS / (rows + 1),
        multiply_columns(out + j * rows, left + j / y_cols * x_rows, x_rows, right + j % y_cols * y_rows, y_rows));
    return result;
}

BUILTINS(kronecker) = {
    {".kroneckerProduct", "x, y", kronecker_product},
    {0},
};
