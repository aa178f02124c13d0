// R's meaning of the cheap operators on one vector. Each is called with a constant operator.
#pragma once

#include "backends/kernels/generic/vector.h"

INLINE Vec na_where(Mask missing, Vec x) { return vec_where(missing, vec_of(NA_REAL), x); }
INLINE Vec vec_trunc(Vec x) { return vec_flip(vec_floor(vec_abs(x)), x); }

// Halves go to the even neighbour.
INLINE Vec vec_round(Vec x) {
    Vec size = vec_abs(x);
    return vec_where(IS_LESS(size, 0x1p52), vec_flip(size + 0x1p52 - 0x1p52, x), x);
}

INLINE Vec vec_unary(UnaryOp op, Vec x) {
    switch (op) {
    case UNARY_NEGATE: return -x;
    case UNARY_NOT: return na_where(vec_is_nan(x), vec_truth(IS_EQUAL(x, 0)));
    case UNARY_ABS: return vec_abs(x);
    case UNARY_SIGN: return vec_where(vec_is_nan(x), x, vec_truth(IS_GREATER(x, 0)) - vec_truth(IS_LESS(x, 0)));
    case UNARY_FLOOR: return vec_floor(x);
    case UNARY_CEILING: return -vec_floor(-x);
    case UNARY_TRUNC: return vec_trunc(x);
    case UNARY_ROUND: return vec_round(x);
    case UNARY_IS_NA: return vec_truth(vec_is_nan(x));
    case UNARY_IS_NAN: return vec_truth(vec_is_nan(x) & ~vec_is_na(x));
    case UNARY_IS_FINITE: return vec_truth(IS_LESS(vec_abs(x), INFINITY));
    case UNARY_IS_INFINITE: return vec_truth(IS_EQUAL(vec_abs(x), INFINITY));
    case UNARY_AS_LOGICAL: return na_where(vec_is_nan(x), vec_truth(IS_UNEQUAL(x, 0)));
    case UNARY_AS_INTEGER: return vec_trunc(x);
    default: return x;
    }
}

// `chosen`, except that NA wins over NaN and both over numbers. `chosen` is already y where either is missing.
INLINE Vec keeping_missing(Vec x, Vec y, Vec chosen) {
    if (!UNLIKELY(mask_any(vec_is_nan(x)))) return chosen;
    return vec_where(vec_is_na(x) | (vec_is_nan(x) & vec_is_number(y)), x, chosen);
}

INLINE Vec vec_binary(BinaryOp op, Vec x, Vec y) {
    switch (op) {
    case BINARY_ADD: return vec_add(x, y);
    case BINARY_SUBTRACT: return x - y;
    case BINARY_MULTIPLY: return vec_multiply(x, y);
    case BINARY_DIVIDE: return x / y;
    case BINARY_EQUAL: return na_where(vec_unordered(x, y), vec_truth(IS_EQUAL(x, y)));
    case BINARY_NOT_EQUAL: return na_where(vec_unordered(x, y), vec_truth(IS_UNEQUAL(x, y)));
    case BINARY_LESS: return na_where(vec_unordered(x, y), vec_truth(IS_LESS(x, y)));
    case BINARY_LESS_EQUAL: return na_where(vec_unordered(x, y), vec_truth(IS_AT_MOST(x, y)));
    case BINARY_GREATER: return na_where(vec_unordered(x, y), vec_truth(IS_GREATER(x, y)));
    case BINARY_GREATER_EQUAL: return na_where(vec_unordered(x, y), vec_truth(IS_AT_LEAST(x, y)));
    case BINARY_AND: return vec_only(IS_UNEQUAL(x, 0) & IS_UNEQUAL(y, 0), na_where(vec_unordered(x, y), vec_of(1)));
    case BINARY_OR:
        return vec_where(IS_GREATER(vec_abs(x), 0) | IS_GREATER(vec_abs(y), 0), vec_of(1),
                         na_where(vec_unordered(x, y), vec_of(0)));
    case BINARY_MIN: return keeping_missing(x, y, vec_lesser(x, y));
    case BINARY_MAX: return keeping_missing(x, y, vec_greater(x, y));
    case BINARY_MIN_PRESENT: return vec_where(vec_is_nan(y) & vec_is_number(x), x, vec_lesser(x, y));
    default: return vec_where(vec_is_nan(y) & vec_is_number(x), x, vec_greater(x, y));
    }
}
