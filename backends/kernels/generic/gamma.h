// The logarithm of the gamma function and its derivative, for positive numbers. They rely on a fused multiply-add.
#pragma once

#include "backends/kernels/generic/costly_operators.h"
#include "runtime/digamma.h"

#ifdef FUSED_MULTIPLY_ADD

// From here on, the asymptotic series are good to the last place. Below, recurrences lead down to a Chebyshev fit.
enum { STIRLING_FROM = 10 };
#define HALF_LOG_2PI 0.91893853320467274178

INLINE Vec log_of(Vec x) {
    vec_log(1, &x);
    return x;
}

// log(x!) less Stirling's approximation of it.
INLINE Vec stirling_remainder(Vec x) {
    static const double terms[] = {1.0 / 12,   -1.0 / 360,      1.0 / 1260, -1.0 / 1680,
                                   1.0 / 1188, -691.0 / 360360, 1.0 / 156};
    Vec inverse = 1 / x;
    return inverse * POLYNOMIAL(inverse * inverse, terms);
}

// lgamma(x) = rest + sign * log(factor)
typedef struct LogGamma {
    Vec rest, factor;
    Vec sign; // only that of this number
} LogGamma;

// For x up to STIRLING_FROM + 1. The fit is of lgamma(2 + t) / t, where |t| <= 0.5, so the zeros at 1 and 2 are exact.
INLINE LogGamma small_log_gamma(Vec x) {
    static const double terms[] = {0.42278433509846713,    0.3224670334241132,     -0.06735230105319563,
                                   0.02058080842778338,    -0.007385551028935545,  0.002890510330865901,
                                   -0.0011927539009983087, 0.0005096695196526673,  -0.00022315497746292723,
                                   9.945761692157133e-5,   -4.4923727564247656e-5, 2.050601970174762e-5,
                                   -9.45628851510172e-6,   4.3828545383846665e-6,  -1.9743106888421067e-6,
                                   9.242852225162277e-7,   -5.811277768921246e-7,  2.7475390051909663e-7};
    Vec whole = (x + ROUNDER) - ROUNDER, t = x - whole;
    Vec factors[] = {vec_where(IS_LESS(whole, 2), x, vec_of(1)), vec_where(IS_LESS(whole, 1), x + 1, vec_of(1))};
    UNROLLED for (int k = 2; k <= STIRLING_FROM; k++) {
        factors[k % 2] = vec_where(IS_GREATER(whole, (double)k), factors[k % 2] * (t + (double)k), factors[k % 2]);
    }
    return (LogGamma){t * POLYNOMIAL(t, terms), factors[0] * factors[1], whole - 1.5};
}

INLINE void vec_lgamma(int n, Vec *x) {
    LogGamma small[ABREAST];
    Vec logs[ABREAST];
    EACH {
        small[i] = small_log_gamma(vec_lesser(x[i], vec_of(STIRLING_FROM)));
        logs[i] = vec_where(IS_AT_MOST(x[i], STIRLING_FROM), small[i].factor, x[i]);
    }
    vec_log(n, logs);
    EACH {
        Vec remainder = stirling_remainder(vec_greater(x[i], vec_of(STIRLING_FROM)));
        Vec large = vec_fma(x[i] - 0.5, logs[i] - 1, remainder + (HALF_LOG_2PI - 0.5));
        x[i] = vec_where(IS_AT_MOST(x[i], STIRLING_FROM), small[i].rest + vec_flip(logs[i], small[i].sign), large);
    }
}

// The reciprocals of the recurrence sum to the derivative of their product over that product.
INLINE Vec small_digamma(Vec x) {
    Vec f = x - vec_floor(x), product = vec_where(IS_LESS(x, 1), x, vec_of(1)), derivative = -vec_truth(IS_LESS(x, 1));
    UNROLLED for (int k = 1; k < STIRLING_FROM - 1; k++) {
        derivative = vec_where(IS_AT_LEAST(x, k + 1.0), vec_fma(derivative, f + (double)k, product), derivative);
        product = vec_where(IS_AT_LEAST(x, k + 1.0), product * (f + (double)k), product);
    }
    Vec past_one = (f - DIGAMMA_ROOT - DIGAMMA_ROOT_TAIL) / (1 + f) * POLYNOMIAL(f - 0.5, DIGAMMA_FIT);
    return past_one + derivative / product;
}

INLINE void vec_digamma(int n, Vec *x) {
    static const double terms[] = {1.0 / 12,  -1.0 / 120,     1.0 / 252, -1.0 / 240,
                                   1.0 / 132, -691.0 / 32760, 1.0 / 12,  -3617.0 / 8160};
    Vec logs[ABREAST];
    EACH logs[i] = x[i];
    vec_log(n, logs);
    EACH {
        Vec inverse = 1 / vec_greater(x[i], vec_of(STIRLING_FROM));
        Vec large = logs[i] - inverse * vec_fma(inverse, POLYNOMIAL(inverse * inverse, terms), vec_of(0.5));
        x[i] = mask_any(IS_LESS(x[i], STIRLING_FROM))
                   ? vec_where(IS_LESS(x[i], STIRLING_FROM), small_digamma(x[i]), large)
                   : large;
    }
}

#endif
