// Maps the functions that have a domain over a run of cells: vector code inside it, the C library outside.
#pragma once

#include <float.h>

#include "backends/kernels/generic/polynomials.h"

static double checked_unary(KernelState *state, UnaryOp op, double x) {
    double result = real_unary(op, x);
    if (isnan(result) && !isnan(x)) state->warnings |= KERNEL_NANS_PRODUCED;
    return result;
}

static __attribute__((noinline, cold, unused)) Vec mended(KernelState *state, UnaryOp op, Vec x, Vec result,
                                                          Mask outside) {
    for (int lane = 0; lane < LANES; lane++)
        if (outside[lane]) result[lane] = checked_unary(state, op, x[lane]);
    return result;
}

// A vector function, the closed interval where it is good, and how many lines memory delivers while it runs twice.
typedef struct VectorFunction {
    UnaryOp op;
    Vec (*apply)(Vec x);
    double lowest, highest;
    int lines;
    Vec (*apply_small)(Vec x); // optional: cheaper, and the same where |x| <= small
    double small;
} VectorFunction;

INLINE Mask outside_domain(VectorFunction f, Vec x) {
    if (f.lowest == -f.highest) return ~(Mask)(vec_abs(x) <= f.highest);
    return ~((Mask)(x >= f.lowest) & (Mask)(x <= f.highest));
}

// Maps whole pairs of vectors until one leaves the domain, and returns how many cells that was. The loop calls nothing,
// so its constants stay in registers.
INLINE int64_t map_inside(KernelState *state, VectorFunction f, double *out, const double *x, int64_t count) {
    int64_t i = 0;
    for (; i + 2 * LANES <= count; i += 2 * LANES) {
        Vec first = vec_load(x + i), second = vec_load(x + i + LANES);
        if (UNLIKELY(mask_any(outside_domain(f, first) | outside_domain(f, second)))) break;
        lookahead_fetch(&state->ahead, f.lines);
        vec_store(out + i, f.apply(first));
        vec_store(out + i + LANES, f.apply(second));
    }
    return i;
}

INLINE void map_function(KernelState *state, VectorFunction f, double *out, const double *x, int64_t count) {
    int64_t i = 0;
    if (f.apply_small)
        i = map_inside(state, (VectorFunction){f.op, f.apply_small, -f.small, f.small, 1}, out, x, count);
    while (i < count) {
        i += map_inside(state, f, out + i, x + i, count - i);
        if (i == count) break;
        int64_t lanes = at_most(count - i, LANES);
        Vec v = vec_where(mask_first(lanes), vec_load_first(x + i, lanes), vec_of(1));
        Mask outside = outside_domain(f, v);
        Vec result = f.apply(vec_where(outside, vec_of(1), v));
        vec_store_some(out + i, mask_any(outside) ? mended(state, f.op, v, result, outside) : result, lanes);
        i += lanes;
    }
}

#define MAP_CASE(op, ...)                                                                                              \
    case op:                                                                                                           \
        map_function(state, (VectorFunction){op, __VA_ARGS__}, out, x, count);                                         \
        return

#ifdef SLEEF_NAME
// Each of these is a call anyway, so they share one loop.
static VectorFunction sleef_function(UnaryOp op) {
#define SLEEF(function, accuracy) ((Vec(*)(Vec))SLEEF_NAME(function, accuracy))
    switch (op) {
    case UNARY_LOG2: return (VectorFunction){op, SLEEF(log2, u10), DBL_MIN, DBL_MAX};
    case UNARY_LOG10: return (VectorFunction){op, SLEEF(log10, u10), DBL_MIN, DBL_MAX};
    case UNARY_TAN: return (VectorFunction){op, SLEEF(tan, u10), -14, 14};
    case UNARY_ATAN: return (VectorFunction){op, SLEEF(atan, u35), -1e150, 1e150};
    case UNARY_ASINH: return (VectorFunction){op, SLEEF(asinh, u10), -1e150, 1e150};
    case UNARY_ACOSH: return (VectorFunction){op, SLEEF(acosh, u10), 1, 1e150};
    case UNARY_ATANH: return (VectorFunction){op, SLEEF(atanh, u10), -1, 1};
    default: return (VectorFunction){op, NULL};
    }
}
#else
static VectorFunction sleef_function(UnaryOp op) { return (VectorFunction){op, NULL}; }
#endif

static void map_transcendental(KernelState *state, UnaryOp op, double *out, const double *x, int64_t count) {
    switch (op) {
        MAP_CASE(UNARY_SQRT, vec_sqrt, 0, INFINITY, 2);
#ifdef FUSED_MULTIPLY_ADD
        MAP_CASE(UNARY_EXP, vec_exp, -708, 708, 2);
        MAP_CASE(UNARY_EXPM1, vec_expm1, -708, 708, 2);
        MAP_CASE(UNARY_TANH, vec_tanh, -INFINITY, INFINITY, 2);
        MAP_CASE(UNARY_SINH, vec_sinh, -708, 708, 2);
        MAP_CASE(UNARY_COSH, vec_cosh, -708, 708, 2);
        MAP_CASE(UNARY_ERFC, vec_erfc, -INFINITY, 26, 6);
        MAP_CASE(UNARY_LOG, vec_log, DBL_MIN, DBL_MAX, 2);
        MAP_CASE(UNARY_LOG1P, vec_log1p, -1 + DBL_EPSILON, 1e300, 4);
        MAP_CASE(UNARY_SIN, vec_sin, -1e9, 1e9, 2, small_sin, SMALL_ANGLE);
        MAP_CASE(UNARY_COS, vec_cos, -1e9, 1e9, 2, small_cos, SMALL_ANGLE);
        MAP_CASE(UNARY_ASIN, vec_asin, -1, 1, 2, small_asin, 0.5);
        MAP_CASE(UNARY_ACOS, vec_acos, -1, 1, 2);
#endif
    default: break;
    }
    VectorFunction f = sleef_function(op);
    f.lines = 8;
    if (f.apply)
        map_function(state, f, out, x, count);
    else
        for (int64_t i = 0; i < count; i++) out[i] = checked_unary(state, op, x[i]);
}
