// Running sums, products, minima and maxima.
#include "library/arithmetic/compute.h"

// After the first missing value, every result is that value.
static void accumulate_reals(ReduceOp op, double *out, const double *x, int64_t count) {
    long double total = reduce_identity(op);
    double extreme = reduce_identity(op);
    int64_t i = 0;
    switch (op) {
    case REDUCE_SUM:
        for (; i < count && !isnan(x[i]); i++) out[i] = (double)(total += x[i]);
        break;
    case REDUCE_PROD:
        for (; i < count && !isnan(x[i]); i++) out[i] = (double)(total *= x[i]);
        break;
    case REDUCE_MIN:
        for (; i < count && !isnan(x[i]); i++) out[i] = extreme = x[i] < extreme ? x[i] : extreme;
        break;
    default:
        for (; i < count && !isnan(x[i]); i++) out[i] = extreme = x[i] > extreme ? x[i] : extreme;
    }
    for (int64_t rest = i; rest < count; rest++) out[rest] = isnan(total) ? NAN : x[i];
}

// Returns false where a sum overflowed.
static bool accumulate_integers(ReduceOp op, int32_t *out, const int32_t *x, int64_t count) {
    int64_t i = 0, total = op == REDUCE_SUM || count == 0 ? 0 : x[0];
    for (; i < count && x[i] != NA_INT; i++) {
        total = op == REDUCE_SUM ? total + x[i] : (x[i] > total) == (op == REDUCE_MAX) ? x[i] : total;
        if (total > INT32_MAX || total <= NA_INT) break;
        out[i] = (int32_t)total;
    }
    for (int64_t rest = i; rest < count; rest++) out[rest] = NA_INT;
    return i == count || x[i] == NA_INT;
}

static void accumulate_complexes(ReduceOp op, Complex *out, const Complex *x, int64_t count) {
    Complex total = reduce_identity(op);
    for (int64_t i = 0; i < count; i++) out[i] = total = op == REDUCE_SUM ? total + x[i] : total * x[i];
}

static Value cumulative(Call *call) {
    Runtime *rt = call->rt;
    ReduceOp op = (ReduceOp)call->row->variant;
    Value x = call->args[0];
    bool whole = is_type_in(x, T_LOGICAL, T_INTEGER) && op != REDUCE_PROD;
    Value result = vector_new(rt, whole ? T_INTEGER : is_complex(x) ? T_COMPLEX : T_REAL, length_of(x));
    if (is_complex(x)) {
        if (op == REDUCE_MIN || op == REDUCE_MAX)
            raise_error(rt, "'%s' not defined for complex numbers", call->row->name);
        accumulate_complexes(op, cells_mut(rt, result), complexes(rt, x), length_of(x));
    } else if (!whole) {
        accumulate_reals(op, reals_mut(rt, result), reals(rt, x), length_of(x));
    } else if (!accumulate_integers(op, ints_mut(rt, result), vector_cells(rt, x), length_of(x))) {
        raise_warning(rt, "integer overflow in 'cumsum'; use 'cumsum(as.numeric(.))'");
    }
    set_names(rt, result, names_if_any(rt, x));
    return result;
}

BUILTINS(cumulative) = {
    {"cumsum", "x", cumulative, GROUP_MATH, "The running sums.", "cumsum(1:5)", REDUCE_SUM},
    {"cumprod", "x", cumulative, GROUP_MATH, "The running products.", "cumprod(1:5)", REDUCE_PROD},
    {"cummin", "x", cumulative, GROUP_MATH, "The running minima.", "cummin(c(3, 1, 2))", REDUCE_MIN},
    {"cummax", "x", cumulative, GROUP_MATH, "The running maxima.", "cummax(c(1, 3, 2))", REDUCE_MAX},
    {0},
};
