// Powers, remainders, rounding and atan2: vector code for ordinary operands, and scalar code for the other lanes.
#pragma once

#include "backends/kernels/generic/polynomials.h"

static void binary_by_cell(BinaryOp op, Tile out, Operand x, Operand y) {
    for (int64_t j = 0; j < out.cols; j++)
        for (int64_t i = 0; i < out.rows; i++)
            out.data[j * out.stride + i] =
                real_binary(op, x.data[i * x.row_step + j * x.col_step], y.data[i * y.row_step + j * y.col_step]);
}

#ifdef FUSED_MULTIPLY_ADD

#define POLYNOMIAL(x, terms) polynomial(x, terms, sizeof(terms) / sizeof(*(terms)))

// Even and odd terms form separate chains, which halves the latency.
INLINE Vec polynomial(Vec x, const double *terms, int count) {
    Vec square = x * x, chains[2];
    UNROLLED for (int k = count - 1; k >= 0; k--) {
        chains[k % 2] = k >= count - 2 ? vec_of(terms[k]) : vec_fma(chains[k % 2], square, vec_of(terms[k]));
    }
    return vec_fma(chains[1], x, chains[0]);
}

// Results, of which those in the `good` lanes stand.
typedef struct Attempt {
    Vec results;
    Mask good;
} Attempt;

INLINE Mask has_ordinary_size(Vec x) {
    return IS_AT_LEAST(vec_abs(x), 1 / SHORT_POWER_BASE) & IS_AT_MOST(vec_abs(x), SHORT_POWER_BASE);
}

// The steps of real_pow.
INLINE Attempt attempt_short_power(Vec x, int halves) {
    Vec high = x, low = vec_of(0);
    if (halves % 2) {
        high = vec_sqrt(x);
        low = vec_fma(-high, high, x) / (high + high);
    }
    for (int k = halves < 0 ? -halves : halves; k > 2; k -= 2) {
        Vec product = high * x;
        low = vec_fma(low, x, vec_fma(high, x, -product));
        high = product;
    }
    if (halves > 0) return (Attempt){high + low, has_ordinary_size(x)};
    Vec inverse = 1 / high;
    return (Attempt){vec_fma(inverse, vec_fma(-low, inverse, vec_fma(-high, inverse, vec_of(1))), inverse),
                     has_ordinary_size(x)};
}

// The rounded quotient may reach the next whole number, which the sign of the exact remainder shows.
INLINE Attempt attempt_division(BinaryOp op, Vec x, Vec y) {
    Vec quotient = vec_floor(x / y);
    quotient -= vec_truth(IS_LESS(vec_flip(vec_fma(-quotient, y, x), y), 0));
    Mask good = IS_LESS(vec_abs(quotient), 0x1p51) & has_ordinary_size(y);
    return (Attempt){op == BINARY_MODULO ? vec_fma(-quotient, y, x) + 0.0 : quotient + 0.0, good};
}

// A number held as the sum of two doubles.
typedef struct Wide {
    Vec high, low;
} Wide;

// Exact where |x| >= |y| or x is 0.
INLINE Wide wide_sum(Vec x, Vec y) { return (Wide){x + y, (x - (x + y)) + y}; }
INLINE Wide wide_product(Vec x, Vec y) { return (Wide){x * y, vec_fma(x, y, -(x * y))}; }

// f / (2 + f)
INLINE Wide wide_ratio(Vec f) {
    Wide below = wide_sum(vec_of(2), f);
    Vec inverse = 1 / below.high, s = f * inverse;
    return (Wide){s, vec_fma(-s, below.low, vec_fma(-s, below.high, f)) * inverse};
}

// log(1 + f) = 2s + 2s^3 / 3 + ..., where s is that ratio, to 64 bits.
INLINE Wide wide_log(Wide ratio) {
    static const double terms[] = {2.0 / 5,  2.0 / 7,  2.0 / 9,  2.0 / 11, 2.0 / 13, 2.0 / 15,
                                   2.0 / 17, 2.0 / 19, 2.0 / 21, 2.0 / 23, 2.0 / 25};
    Vec s = ratio.high, s_low = ratio.low;
    Wide square = wide_product(s, s), cube = wide_product(square.high, s);
    Wide second = wide_product(cube.high, vec_of(2.0 / 3)), sum = wide_sum(s + s, second.high);
    Vec rest = vec_fma(vec_fma(square.low, s, cube.low), vec_of(2.0 / 3), second.low + sum.low);
    rest = vec_fma(s_low + s_low, vec_fma(square.high, square.high + 1, vec_of(1)), rest);
    rest = vec_fma(cube.high, vec_fma(square.high, POLYNOMIAL(square.high, terms), vec_of(0x1p-53 / 3)), rest);
    return wide_sum(sum.high, rest);
}

// exp(r + r_low) for |r| <= log(2) / 2, to 58 bits.
INLINE Wide wide_exp(Vec r, Vec r_low) {
    static const double terms[] = {1.0 / 6,        1.0 / 24,        1.0 / 120,        1.0 / 720,
                                   1.0 / 5040,     1.0 / 40320,     1.0 / 362880,     1.0 / 3628800,
                                   1.0 / 39916800, 1.0 / 479001600, 1.0 / 6227020800, 1.0 / 87178291200};
    Wide second = wide_product(0.5 * r, r), first = wide_sum(vec_of(1), r), sum = wide_sum(first.high, second.high);
    Vec third = r * r * r * POLYNOMIAL(r, terms);
    return wide_sum(sum.high, vec_fma(r_low, sum.high + third, first.low + sum.low + second.low) + third);
}

// y log x, given the log of x's fraction. NaN where that is too large for attempt_power().
INLINE Wide wide_exponent(Vec x, Vec y, Wide fraction) {
    Binade parts = binade(x);
    Wide log_x = wide_sum(parts.k * SHORT_LN2, fraction.high);
    log_x = wide_sum(log_x.high, vec_fma(parts.k, vec_of(SHORT_LN2_TAIL), log_x.low + fraction.low));
    Wide t = wide_product(y, log_x.high);
    Mask in_range = IS_AT_LEAST(x, 1e-300) & IS_AT_MOST(x, 1e300) & IS_LESS(vec_abs(t.high), 200) &
                    IS_LESS(vec_abs(y * parts.f), 6);
    return (Wide){t.high, vec_where(in_range, vec_fma(y, log_x.low, t.low), vec_of(NAN))};
}

// exp(t), with enough spare bits to tell how it rounds. The C library's pow is good to 0.52 units in the last place, so
// the two agree except near a half, and those lanes are left to it.
INLINE Attempt attempt_power(Wide t) {
    Vec rounded = vec_fma(t.high, vec_of(M_LOG2E), vec_of(ROUNDER)), k = rounded - ROUNDER;
    Wide e = wide_exp(vec_fma(k, vec_of(-M_LN2), t.high), vec_fma(k, vec_of(-LN2_TAIL), t.low));
    return (Attempt){(Vec)((Bits)e.high + ((Bits)rounded << 52)),
                     IS_EQUAL(vec_fma(e.low, vec_of(1.09), e.high), e.high)};
}

// The steps of real_round, where `scale` is an exact power of ten.
INLINE Attempt attempt_round(Vec x, Vec scale) {
    Vec size = vec_abs(x), scaled = size * scale, whole = vec_floor(scaled);
    Vec below = whole / scale, above = -vec_floor(-scaled) / scale, down = size - below, up = above - size;
    Mask goes_down = IS_LESS(down, up) | (IS_EQUAL(down, up) & IS_EQUAL(2 * vec_floor(0.5 * whole), whole));
    return (Attempt){vec_flip(vec_where(goes_down, below, above), x), IS_LESS(scaled, 1e14)};
}

// `exponent` is twice that of a short power, or the number of decimals, or else 0.
INLINE Attempt attempt(BinaryOp op, int exponent, Vec x, Vec y) {
    switch (op) {
    case BINARY_POWER: return attempt_short_power(x, exponent);
    case BINARY_ROUND: return attempt_round(x, vec_of(power_of_ten(exponent)));
    case BINARY_MODULO:
    case BINARY_FLOOR_DIVIDE: return attempt_division(op, x, y);
#ifdef SLEEF_NAME
    case BINARY_ATAN2: return (Attempt){SLEEF_NAME(atan2, u35)(x, y), has_ordinary_size(x) & has_ordinary_size(y)};
#endif
    default: return (Attempt){x};
    }
}

INLINE Vec operand_lanes(Operand x, int64_t row, int64_t lanes) {
    return x.row_step ? vec_load_some(x.data + row, lanes) : vec_of(*x.data);
}

enum { POWER_ROWS = 64 };

static __attribute__((noinline, cold)) Vec mended_binary(BinaryOp op, Vec x, Vec y, Attempt tried) {
    for (int lane = 0; lane < LANES; lane++)
        if (!(mask_bits(tried.good) >> lane & 1)) tried.results[lane] = real_binary(op, x[lane], y[lane]);
    return tried.results;
}

INLINE void attempt_lanes(BinaryOp op, int exponent, double *out, int64_t row, int64_t lanes, Operand x, Operand y) {
    Vec left = operand_lanes(x, row, lanes), right = operand_lanes(y, row, lanes);
    Attempt tried = attempt(op, exponent, left, right);
    if (UNLIKELY(mask_any(~tried.good & mask_first(lanes)))) tried.results = mended_binary(op, left, right, tried);
    vec_store_some(out + row, tried.results, lanes);
}

INLINE void attempt_column(BinaryOp op, int exponent, double *out, int64_t count, Operand x, Operand y) {
    int64_t i = 0;
    for (; i + LANES <= count; i += LANES) attempt_lanes(op, exponent, out, i, LANES, x, y);
    if (i < count) attempt_lanes(op, exponent, out, i, count - i, x, y);
}

#define EACH_STAGED for (int64_t i = 0, k = 0; i < count; i += LANES, k++)

// In one loop, a power's chain of dependent steps would be too long for the processor to overlap with the next. Mending
// is common, and comes last so that its branches do not hold up the vector code.
static void long_powers(double *out, int64_t count, Operand x, Operand y) {
    Vec bases[POWER_ROWS / LANES], exponents[POWER_ROWS / LANES], results[POWER_ROWS / LANES];
    Wide stage[POWER_ROWS / LANES];
    uint64_t bad = 0;
    EACH_STAGED {
        bases[k] = operand_lanes(x, i, count - i);
        exponents[k] = operand_lanes(y, i, count - i);
        stage[k] = wide_ratio(binade(bases[k]).f);
    }
    EACH_STAGED stage[k] = wide_log(stage[k]);
    EACH_STAGED stage[k] = wide_exponent(bases[k], exponents[k], stage[k]);
    EACH_STAGED {
        Attempt tried = attempt_power(stage[k]);
        results[k] = tried.results;
        bad |= (uint64_t)mask_bits(~tried.good) << i;
    }
    EACH_STAGED vec_store_some(out + i, results[k], count - i);
    for (bad &= UINT64_MAX >> (POWER_ROWS - count); bad != 0; bad &= bad - 1) {
        int i = __builtin_ctzll(bad);
        out[i] = real_pow(bases[i / LANES][i % LANES], exponents[i / LANES][i % LANES]);
    }
}

INLINE Operand operand_from(Operand x, int64_t row, int64_t col) {
    return (Operand){x.data + row * x.row_step + col * x.col_step, x.row_step, x.col_step};
}

#define ATTEMPT_CASE(op)                                                                                               \
    case op: attempt_column(op, exponent, out, count, x, y); break

static void costly_column(BinaryOp op, int exponent, double *out, int64_t count, Operand x, Operand y) {
    if (op == BINARY_POWER && exponent == 0) {
        for (int64_t i = 0; i < count; i += POWER_ROWS)
            long_powers(out + i, smaller(count - i, POWER_ROWS), operand_from(x, i, 0), operand_from(y, i, 0));
        return;
    }
    switch (op) {
        ATTEMPT_CASE(BINARY_POWER);
        ATTEMPT_CASE(BINARY_ROUND);
        ATTEMPT_CASE(BINARY_MODULO);
        ATTEMPT_CASE(BINARY_FLOOR_DIVIDE);
    default: attempt_column(op, exponent, out, count, x, y);
    }
}

static void costly_binary(BinaryOp op, Tile out, Operand x, Operand y) {
    double right = y.row_step == 0 && y.col_step == 0 ? *y.data : NAN;
    bool is_plain = op == BINARY_POWER ? is_short_exponent(right) : right >= 1 && right <= 15 && right == floor(right);
    if (op == BINARY_SIGNIF || (op == BINARY_ROUND && !is_plain)) {
        binary_by_cell(op, out, x, y);
        return;
    }
    int exponent = is_plain ? (int)(op == BINARY_POWER ? 2 * right : right) : 0;
    for (int64_t j = 0; j < out.cols; j++)
        costly_column(op, exponent, out.data + j * out.stride, out.rows, operand_from(x, 0, j), operand_from(y, 0, j));
}

#else

static void costly_binary(BinaryOp op, Tile out, Operand x, Operand y) { binary_by_cell(op, out, x, y); }

#endif
