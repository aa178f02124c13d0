// Powers, remainders and atan2: vector code for ordinary operands, and scalar code for the other lanes.
#pragma once

#include "backends/kernels/generic/vector.h"

static void binary_by_cell(BinaryOp op, Tile out, Operand x, Operand y) {
    for (int64_t j = 0; j < out.cols; j++)
        for (int64_t i = 0; i < out.rows; i++)
            out.data[j * out.stride + i] =
                real_binary(op, x.data[i * x.row_step + j * x.col_step], y.data[i * y.row_step + j * y.col_step]);
}

#ifdef FUSED_MULTIPLY_ADD

// Results, of which those in the `good` lanes stand.
typedef struct Attempt {
    Vec results;
    Mask good;
} Attempt;

INLINE Mask has_ordinary_size(Vec x) {
    return (Mask)(vec_abs(x) >= 1 / SHORT_POWER_BASE) & (Mask)(vec_abs(x) <= SHORT_POWER_BASE);
}

// The steps of real_pow.
INLINE Attempt attempt_short_power(Vec x, int exponent) {
    Vec high = x, low = vec_of(0);
    for (int k = exponent < 0 ? -exponent : exponent; k > 1; k--) {
        Vec product = high * x;
        low = vec_fma(low, x, vec_fma(high, x, -product));
        high = product;
    }
    if (exponent > 0) return (Attempt){high + low, has_ordinary_size(x)};
    Vec inverse = 1 / high;
    return (Attempt){vec_fma(inverse, vec_fma(-low, inverse, vec_fma(-high, inverse, vec_of(1))), inverse),
                     has_ordinary_size(x)};
}

// The rounded quotient may reach the next whole number, which the sign of the exact remainder shows.
INLINE Attempt attempt_division(BinaryOp op, Vec x, Vec y) {
    Vec quotient = vec_floor(x / y);
    quotient -= vec_truth(vec_flip(vec_fma(-quotient, y, x), (Mask)y) < 0);
    Mask good = (Mask)(vec_abs(quotient) < 0x1p51) & has_ordinary_size(y);
    return (Attempt){op == BINARY_MODULO ? vec_fma(-quotient, y, x) + 0.0 : quotient + 0.0, good};
}

INLINE Attempt attempt(BinaryOp op, Vec x, Vec y) {
    if (op == BINARY_POWER) return attempt_short_power(x, (int)y[0]);
    if (op != BINARY_ATAN2) return attempt_division(op, x, y);
#ifdef SLEEF_NAME
    return (Attempt){SLEEF_NAME(atan2, u35)(x, y), has_ordinary_size(x) & has_ordinary_size(y)};
#else
    return (Attempt){x, {0}};
#endif
}

INLINE Vec operand_lanes(Operand x, int64_t row, int64_t col, int64_t lanes) {
    const double *cells = x.data + col * x.col_step;
    return x.row_step ? vec_load_some(cells + row, lanes) : vec_of(*cells);
}

static void costly_binary(BinaryOp op, Tile out, Operand x, Operand y) {
    bool has_vector_code = op == BINARY_POWER ? y.row_step == 0 && y.col_step == 0 && is_short_exponent(*y.data)
                                              : op != BINARY_ROUND && op != BINARY_SIGNIF;
    if (!has_vector_code) {
        binary_by_cell(op, out, x, y);
        return;
    }
    for (int64_t j = 0; j < out.cols; j++)
        for (int64_t i = 0; i < out.rows; i += LANES) {
            int64_t lanes = at_most(out.rows - i, LANES);
            Vec a = operand_lanes(x, i, j, lanes), b = operand_lanes(y, i, j, lanes);
            Attempt tried = attempt(op, a, b);
            Vec results = tried.results;
            for (int lane = 0; UNLIKELY(mask_any(~tried.good)) && lane < lanes; lane++)
                if (!tried.good[lane]) results[lane] = real_binary(op, a[lane], b[lane]);
            vec_store_some(out.data + j * out.stride + i, results, lanes);
        }
}

#else

static void costly_binary(BinaryOp op, Tile out, Operand x, Operand y) { binary_by_cell(op, out, x, y); }

#endif
