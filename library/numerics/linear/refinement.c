// The gradient of a least-squares problem in twice the working precision, for refining its solution.
#include "library/numerics/linear/matrix.h"

// A sum as two doubles, which hold twice the digits of one (Ogita, Rump and Oishi, 2005).
typedef struct Doubled {
    double high, low;
} Doubled;

static void add_product(Doubled *sum, double a, double b) {
    double product = a * b, total = sum->high + product, added = total - sum->high;
    sum->low += (sum->high - (total - added)) + (product - added) + fma(a, b, -product);
    sum->high = total;
}

// t(X) %*% (y - X %*% b) for the data cbind(X, y), as two columns whose sum it is.
static Value residual_gradient(Call *call) {
    Runtime *rt = call->rt;
    Matrix data = matrix_argument(call, 0, "data");
    int32_t count = data.cols - 1;
    if (length_of(call->args[1]) != count) raise_invalid_argument(call, 1);
    const double *coefficients = reals(rt, call->args[1]), *y = matrix_column(data, count);
    Doubled *residuals = SCRATCH(rt, Doubled, data.rows);
    for (int32_t i = 0; i < data.rows; i++) residuals[i] = (Doubled){y[i], 0};
    for (int32_t j = 0; j < count; j++)
        for (int32_t i = 0; i < data.rows; i++) add_product(&residuals[i], matrix_column(data, j)[i], -coefficients[j]);
    Matrix gradient = matrix_result(rt, count, 2);
    for (int32_t j = 0; j < count; j++) {
        const double *x = matrix_column(data, j);
        Doubled sum = {0};
        for (int32_t i = 0; i < data.rows; i++) {
            add_product(&sum, x[i], residuals[i].high);
            add_product(&sum, x[i], residuals[i].low);
        }
        gradient.cells[j] = sum.high;
        gradient.cells[count + j] = sum.low;
    }
    return gradient.value;
}

BUILTINS(refinement) = {
    {".residualGradient", "data, coefficients", residual_gradient},
    {0},
};
