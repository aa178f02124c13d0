// Maps the functions that have a domain over a run of cells: vector code inside it, the C library outside.
#pragma once

#include <float.h>

#include "backends/kernels/generic/gamma.h"

static double checked_unary(KernelState *state, UnaryOp op, double x) {
    double result = real_unary(op, x);
    if (isnan(result) && !isnan(x)) state->warnings |= KERNEL_NANS_PRODUCED;
    return result;
}

static __attribute__((noinline, cold, unused)) Vec mended(KernelState *state, UnaryOp op, Vec x, Vec result,
                                                          Mask outside) {
    for (int lane = 0; lane < LANES; lane++)
        if (mask_bits(outside) >> lane & 1) result[lane] = checked_unary(state, op, x[lane]);
    return result;
}

// A vector function, the closed interval where it is good, and how many lines memory delivers for each vector.
typedef struct VectorFunction {
    UnaryOp op;
    void (*apply)(int n, Vec *x);
    double lowest, highest;
    int lines;
    void (*apply_small)(int n, Vec *x); // optional: cheaper, and the same where |x| <= small
    double small;
    struct {
        double from, until, result;
    } flat; // optional: a stretch outside the interval, where the result is known
} VectorFunction;

INLINE Mask within(Vec x, double lowest, double highest) {
    if (lowest == -INFINITY) return IS_AT_MOST(x, highest);
    if (lowest == -highest) return IS_AT_MOST(vec_abs(x), highest);
    return IS_AT_LEAST(x, lowest) & IS_AT_MOST(x, highest);
}

INLINE bool are_within(int n, const Vec *x, double lowest, double highest) {
    Mask all = ~(Mask){0};
    EACH all &= within(x[i], lowest, highest);
    return mask_bits(all) == (1U << LANES) - 1;
}

// Returns false, having done nothing, where a cell is outside the domain.
INLINE bool map_abreast(int n, VectorFunction f, double *out, const double *cells) {
    Vec x[ABREAST];
    EACH x[i] = vec_load(cells + i * LANES);
    if (f.apply_small && are_within(n, x, -f.small, f.small)) {
        f.apply_small(n, x);
    } else {
        if (UNLIKELY(!are_within(n, x, f.lowest, f.highest))) return false;
        f.apply(n, x);
    }
    EACH vec_store(out + i * LANES, x[i]);
    return true;
}

// Of the lanes outside the domain, only those that are neither missing nor known go to the C library.
INLINE Vec with_outside(KernelState *state, VectorFunction f, Vec x, Vec result) {
    Mask flat = IS_AT_LEAST(x, f.flat.from) & IS_LESS(x, f.flat.until);
    Mask hard = ~(within(x, f.lowest, f.highest) | flat | vec_is_nan(x));
    result = vec_where(vec_is_nan(x), x, vec_where(flat, vec_of(f.flat.result), result));
    return UNLIKELY(mask_any(hard)) ? mended(state, f.op, x, result, hard) : result;
}

// Takes any cells. The vectors are whole, unless there is only one.
INLINE void map_any(int n, KernelState *state, VectorFunction f, double *out, const double *cells, int64_t lanes) {
    Vec x[ABREAST], results[ABREAST];
    EACH {
        x[i] = vec_where(mask_first(lanes), vec_load_some(cells + i * LANES, lanes), vec_of(1));
        results[i] = vec_where(within(x[i], f.lowest, f.highest), x[i], vec_of(1));
    }
    f.apply(n, results);
    EACH vec_store_some(out + i * LANES, with_outside(state, f, x[i], results[i]), lanes);
}

INLINE void map_carefully(KernelState *state, VectorFunction f, double *out, const double *x, int64_t count) {
    if (count == ABREAST * LANES)
        map_any(ABREAST, state, f, out, x, LANES);
    else
        for (int64_t i = 0; i < count; i += LANES) map_any(1, state, f, out + i, x + i, count - i);
}

typedef void Mapping(KernelState *state, double *out, const double *x, int64_t count);

INLINE void map_function(KernelState *state, VectorFunction f, Mapping *carefully, double *out, const double *x,
                         int64_t count) {
    enum { CELLS = ABREAST * LANES };
    int64_t i = 0;
    for (; i + CELLS <= count; i += CELLS) {
        lookahead_fetch(&state->ahead, f.lines * ABREAST);
        if (!map_abreast(ABREAST, f, out + i, x + i)) carefully(state, out + i, x + i, CELLS);
    }
    if (i < count) carefully(state, out + i, x + i, count - i);
}

INLINE void vec_roots(int n, Vec *x) { EACH x[i] = vec_sqrt(x[i]); }

// X(operator, the rest of its VectorFunction)
#ifdef FUSED_MULTIPLY_ADD
#define POLYNOMIAL_FUNCTIONS(X)                                                                                        \
    X(EXP, vec_exp, -708, 708, 1, .flat = {-INFINITY, -746, 0})                                                        \
    X(EXPM1, vec_expm1, -708, 708, 1, .flat = {-INFINITY, -708, -1})                                                   \
    X(TANH, vec_tanh, -INFINITY, INFINITY, 1)                                                                          \
    X(SINH, vec_sinh, -708, 708, 1)                                                                                    \
    X(COSH, vec_cosh, -708, 708, 1)                                                                                    \
    X(ERFC, vec_erfc, -INFINITY, 26, 2, .flat = {28, INFINITY, 0})                                                     \
    X(LOG, vec_log, DBL_MIN, DBL_MAX, 1, .flat = {0, DBL_TRUE_MIN, -INFINITY})                                         \
    X(LGAMMA, vec_lgamma, DBL_MIN, 1e150, 3)                                                                           \
    X(DIGAMMA, vec_digamma, 1e-150, 1e150, 3)                                                                          \
    X(LOG1P, vec_log1p, -1 + DBL_EPSILON, 1e300, 1)                                                                    \
    X(ASINH, vec_asinh, -1e150, 1e150, 3)                                                                              \
    X(ACOSH, vec_acosh, 1, 1e150, 2)                                                                                   \
    X(ATANH, vec_atanh, -1 + DBL_EPSILON, 1 - DBL_EPSILON, 2)                                                          \
    X(SIN, vec_sin, -1e9, 1e9, 1, small_sin, SMALL_ANGLE)                                                              \
    X(COS, vec_cos, -1e9, 1e9, 1, small_cos, SMALL_ANGLE)                                                              \
    X(ASIN, vec_asin, -1, 1, 1, small_asin, 0.5)                                                                       \
    X(ACOS, vec_acos, -1, 1, 1)
#else
#define POLYNOMIAL_FUNCTIONS(X)
#endif

// X(operator, SLEEF's function and its accuracy, the domain)
#ifdef SLEEF_NAME
#define SLEEF_FUNCTIONS(X)                                                                                             \
    X(LOG2, log2, u10, DBL_MIN, DBL_MAX)                                                                               \
    X(LOG10, log10, u10, DBL_MIN, DBL_MAX)                                                                             \
    X(TAN, tan, u10, -14, 14)                                                                                          \
    X(ATAN, atan, u35, -1e150, 1e150)
#else
#define SLEEF_FUNCTIONS(X)
#endif

#define DEFINE_MAPPING(OP, ...)                                                                                        \
    static __attribute__((noinline)) void carefully_##OP(KernelState *state, double *out, const double *x,             \
                                                         int64_t count) {                                              \
        map_carefully(state, (VectorFunction){UNARY_##OP, __VA_ARGS__}, out, x, count);                                \
    }                                                                                                                  \
    static void map_##OP(KernelState *state, double *out, const double *x, int64_t count) {                            \
        map_function(state, (VectorFunction){UNARY_##OP, __VA_ARGS__}, carefully_##OP, out, x, count);                 \
    }
#define DEFINE_SLEEF_MAPPING(OP, function, accuracy, ...)                                                              \
    INLINE void sleef_##function(int n, Vec *x) { EACH x[i] = SLEEF_NAME(function, accuracy)(x[i]); }                  \
    DEFINE_MAPPING(OP, sleef_##function, __VA_ARGS__, 2)
#define MAPPING_ENTRY(OP, ...) [UNARY_##OP] = map_##OP,

DEFINE_MAPPING(SQRT, vec_roots, 0, INFINITY, 1)
POLYNOMIAL_FUNCTIONS(DEFINE_MAPPING)
SLEEF_FUNCTIONS(DEFINE_SLEEF_MAPPING)

INLINE void map_transcendental(KernelState *state, UnaryOp op, double *out, const double *x, int64_t count) {
    static Mapping *const mappings[UNARY_OP_COUNT] = {
        [UNARY_SQRT] = map_SQRT, POLYNOMIAL_FUNCTIONS(MAPPING_ENTRY) SLEEF_FUNCTIONS(MAPPING_ENTRY)};
    if (mappings[op])
        mappings[op](state, out, x, count);
    else
        for (int64_t i = 0; i < count; i++) out[i] = checked_unary(state, op, x[i]);
}

INLINE double apply_to_one(VectorFunction f, double x) {
    if (!(x >= f.lowest && x <= f.highest)) return real_unary(f.op, x);
    Vec lanes = vec_of(x);
    f.apply(1, &lanes);
    return lanes[0];
}

#define SINGLE_CASE(OP, ...)                                                                                           \
    case UNARY_##OP:                                                                                                   \
        return apply_to_one((VectorFunction){UNARY_##OP, __VA_ARGS__}, x);
#define SINGLE_SLEEF_CASE(OP, function, accuracy, ...) SINGLE_CASE(OP, sleef_##function, __VA_ARGS__)

static double unary_of_one(UnaryOp op, double x) {
    switch (op) {
        POLYNOMIAL_FUNCTIONS(SINGLE_CASE)
        SLEEF_FUNCTIONS(SINGLE_SLEEF_CASE)
    default: return real_unary(op, x);
    }
}
