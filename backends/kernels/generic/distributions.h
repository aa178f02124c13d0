// Densities and their kin for ordinary arguments. Any other lane is NaN, and libRmath's to compute.
//
// Those that hold gamma functions are written, as Loader proposed, in a deviance and in what is left of a factorial
// without its leading terms, so that large counts do not cancel.
#pragma once

#include "backends/kernels/generic/gamma.h"

#ifdef FUSED_MULTIPLY_ADD

// A function's last result in its first lane. Parameters are mostly the same for all cells, and then it serves again.
typedef struct Kept {
    double argument, result;
} Kept;

// One vector of cells. A function's formula uses each of `kept` for one term.
typedef struct Point {
    Vec x, a, b;
    unsigned flags;
    Kept kept[3];
} Point;

typedef Vec Term(Vec x);
#define OUT_OF_LINE static __attribute__((noinline))

INLINE Vec keeping(Kept *kept, Term *term, Vec x) {
    if (!mask_any(IS_UNEQUAL(x, kept->argument))) return vec_of(kept->result);
    Vec result = term(x);
    *kept = (Kept){x[0], result[0]};
    return result;
}

// Products and ratios of two or three such numbers stay normal.
INLINE Mask is_ordinary(Vec x) { return IS_AT_LEAST(x, 1e-100) & IS_AT_MOST(x, 1e100); }
INLINE Mask is_count(Vec x) { return IS_AT_LEAST(x, 0) & IS_AT_MOST(x, 0x1p52) & IS_EQUAL(x, vec_floor(x)); }
INLINE Mask is_chance(Vec p) { return IS_AT_LEAST(p, 1e-100) & IS_LESS(p, 1); }
INLINE Mask is_modest(Vec x) { return IS_AT_MOST(vec_abs(x), 1e100); }
INLINE Vec only_where(Mask good, Vec x) { return vec_where(good, x, vec_of(NAN)); }

// ---- Terms

OUT_OF_LINE Vec logarithm(Vec x) { return log_of(x); }

OUT_OF_LINE Vec log1p_of(Vec x) {
    vec_log1p(1, &x);
    return x;
}

// NaN where the result would overflow or be subnormal.
INLINE Vec exp_of(Vec x) {
    Vec result = vec_greater(vec_of(-708), x);
    vec_exp(1, &result);
    return vec_where(IS_LESS(x, -760), vec_of(0), only_where(IS_AT_MOST(vec_abs(x), 708), result));
}

// log(x!) - x log(x) + x, for x >= 0.
OUT_OF_LINE Vec factorial_rest(Vec x) {
    Vec log_x = log_of(vec_greater(x, vec_of(1e-300)));
    Vec large = vec_fma(log_x, vec_of(0.5), stirling_remainder(vec_greater(x, vec_of(STIRLING_FROM))) + HALF_LOG_2PI);
    if (!mask_any(IS_LESS(x, STIRLING_FROM))) return large;
    LogGamma small = small_log_gamma(vec_lesser(x, vec_of(STIRLING_FROM)) + 1);
    Vec log_factorial = small.rest + vec_flip(log_of(small.factor), small.sign);
    return vec_where(IS_LESS(x, STIRLING_FROM), vec_fma(x, 1 - log_x, log_factorial), large);
}

// x log(x / mean) + mean - x, for x >= 0. Near the mean, log(x / mean) is the series of 2 atanh(v).
OUT_OF_LINE Vec deviance(Vec x, Vec mean) {
    static const double terms[] = {2.0 / 3,  2.0 / 5,  2.0 / 7,  2.0 / 9,  2.0 / 11,
                                   2.0 / 13, 2.0 / 15, 2.0 / 17, 2.0 / 19, 2.0 / 21};
    Vec gap = x - mean, v = gap / (x + mean), near = v * vec_fma(x * v * v, POLYNOMIAL(v * v, terms), gap);
    if (!mask_any(IS_GREATER(vec_abs(v), 0.17))) return near;
    return vec_where(IS_GREATER(vec_abs(v), 0.17), vec_fma(x, log_of(vec_greater(x / mean, vec_of(1e-305))), -gap),
                     near);
}

// log((a + b)! / (a! b!)), less the leading terms. `kept` is for three.
INLINE Vec choice_rest(Kept *kept, Vec a, Vec b) {
    return keeping(kept, factorial_rest, a + b) - keeping(kept + 1, factorial_rest, a) -
           keeping(kept + 2, factorial_rest, b);
}

// The logarithm of the chance of so many successes and failures, which need not be whole. q is 1 - p. Where all trials
// go one way it may be tiny, and keeps its digits.
OUT_OF_LINE Vec log_binomial(Kept *kept, Vec successes, Vec failures, Vec p, Vec q) {
    Vec trials = successes + failures, mixed = {0};
    Mask is_mixed = IS_GREATER(successes, 0) & IS_GREATER(failures, 0);
    if (mask_any(is_mixed))
        mixed =
            choice_rest(kept, successes, failures) - deviance(successes, trials * p) - deviance(failures, trials * q);
    if (mask_bits(is_mixed) == (1U << LANES) - 1) return mixed;
    Vec chance = vec_where(IS_GREATER(successes, 0), p, q), other = vec_where(IS_GREATER(successes, 0), q, p);
    Vec lost = vec_where(IS_GREATER(chance, 0.5), (1 - chance) - other, vec_of(0));
    corrected_log(1, &chance, (Vec[]){lost / chance});
    return vec_where(is_mixed, mixed, vec_fma(trials, chance, vec_of(0)));
}

// log((a + b)! / (a! b!))
INLINE Vec log_choice(Kept *kept, Vec a, Vec b) {
    return vec_fma(a, log1p_of(b / a), vec_fma(b, log1p_of(a / b), choice_rest(kept, a, b)));
}

// ---- Densities

INLINE Vec density_of(const Point *at, Mask good, Vec log_density) {
    return only_where(good, at->flags & RMATH_LOG ? log_density : exp_of(log_density));
}

static Vec vec_dnorm(Point *at) {
    Vec z = (at->x - at->a) / at->b, square = z * z;
    Mask good = is_modest(z) & is_ordinary(at->b);
    if (at->flags & RMATH_LOG)
        return only_where(good, -(HALF_LOG_2PI + 0.5 * square + keeping(at->kept, logarithm, at->b)));
    // With what the square has lost in rounding, the tails keep their digits.
    Vec bell = exp_of(-0.5 * square);
    return only_where(good, vec_fma(0.5 * bell, vec_fma(-z, z, square), bell) * (0.39894228040143267794 / at->b));
}

static Vec vec_dlnorm(Point *at) {
    Vec log_x = log_of(at->x), z = (log_x - at->a) / at->b;
    return density_of(at, is_ordinary(at->x) & is_modest(z) & is_ordinary(at->b),
                      -(HALF_LOG_2PI + 0.5 * z * z + (log_x + keeping(at->kept, logarithm, at->b))));
}

static Vec vec_dexp(Point *at) {
    return density_of(at, IS_AT_LEAST(at->x, 0) & is_modest(at->x) & is_ordinary(at->a),
                      -at->x / at->a - keeping(at->kept, logarithm, at->a));
}

static Vec vec_dlogis(Point *at) {
    Vec z = vec_abs((at->x - at->a) / at->b), sum = 1 + exp_of(-vec_lesser(z, vec_of(100)));
    return density_of(at, is_modest(z) & is_ordinary(at->b), -(z + log_of(at->b * sum * sum)));
}

static Vec vec_dcauchy(Point *at) {
    Vec z = (at->x - at->a) / at->b, inverse = M_PI * at->b * (1 + z * z);
    return only_where(is_modest(z) & is_ordinary(at->b), at->flags & RMATH_LOG ? -log_of(inverse) : 1 / inverse);
}

// The power magnifies the rounding of its logarithm, so large ones are left out.
static Vec vec_dweibull(Point *at) {
    Vec log_z = log_of(at->x / at->b), log_power = at->a * log_z;
    Mask good = is_ordinary(at->x) & is_ordinary(at->a) & is_ordinary(at->b) & IS_GREATER(log_power, -200) &
                IS_LESS(log_power, (at->flags & RMATH_LOG ? 50.0 : 4.0));
    return density_of(at, good, (log_power - log_z) - exp_of(log_power) + keeping(at->kept, logarithm, at->a / at->b));
}

INLINE Vec gamma_density(Point *at, Vec shape, Vec scale) {
    Vec log_density = log_of(shape / at->x) - keeping(at->kept, factorial_rest, shape) - deviance(shape, at->x / scale);
    return density_of(at, is_ordinary(at->x) & is_ordinary(shape) & is_ordinary(scale), log_density);
}

static Vec vec_dgamma(Point *at) { return gamma_density(at, at->a, at->b); }
static Vec vec_dchisq(Point *at) { return gamma_density(at, 0.5 * at->a, vec_of(2)); }

OUT_OF_LINE Vec log_t_at_zero(Vec df) {
    Vec half = 0.5 * df;
    return deviance(half + 0.5, half) + (factorial_rest(half + 0.5) - factorial_rest(half)) - log1p_of(1 / df) -
           HALF_LOG_2PI;
}

static Vec vec_dt(Point *at) {
    Vec fall = 0.5 * (at->a + 1) * log1p_of(at->x * at->x / at->a);
    return density_of(at, is_modest(at->x) & is_ordinary(at->a), keeping(at->kept, log_t_at_zero, at->a) - fall);
}

// The uniform one is exact.
static Vec vec_dbeta(Point *at) {
    Vec x = at->x, a = at->a, b = at->b;
    Vec log_density = log_binomial(at->kept, a, b, x, 1 - x) + log_of(a * b / ((a + b) * x * (1 - x)));
    return density_of(at, is_chance(x) & is_ordinary(a) & is_ordinary(b),
                      vec_where(IS_EQUAL(a, 1) & IS_EQUAL(b, 1), vec_of(0), log_density));
}

static Vec vec_dpois(Point *at) {
    return density_of(at, is_count(at->x) & is_ordinary(at->a),
                      -keeping(at->kept, factorial_rest, at->x) - deviance(at->x, at->a));
}

static Vec vec_dbinom(Point *at) {
    Vec failures = at->a - at->x;
    return density_of(at, is_count(at->x) & is_count(failures) & is_chance(at->b),
                      log_binomial(at->kept, at->x, failures, at->b, 1 - at->b));
}

static Vec vec_dgeom(Point *at) {
    return density_of(at, is_count(at->x) & is_chance(at->a),
                      vec_fma(at->x, keeping(at->kept, log1p_of, -at->a), keeping(at->kept + 1, logarithm, at->a)));
}

INLINE Vec negative_binomial(Point *at, Mask good, Vec p, Vec q) {
    return density_of(at, good & is_count(at->x) & is_ordinary(at->a),
                      log_binomial(at->kept, at->a, at->x, p, q) - log1p_of(at->x / at->a));
}

static Vec vec_dnbinom(Point *at) { return negative_binomial(at, is_chance(at->b), at->b, 1 - at->b); }

static Vec vec_dnbinom_mu(Point *at) {
    return negative_binomial(at, is_ordinary(at->b), at->a / (at->a + at->b), at->b / (at->a + at->b));
}

// ---- Others

static Vec vec_pnorm(Point *at) {
    Vec z = (at->x - at->a) / at->b * (at->flags & RMATH_UPPER_TAIL ? M_SQRT1_2 : -M_SQRT1_2);
    Vec tail = at->flags & RMATH_LOG ? vec_abs(z) : z;
    Mask good = is_ordinary(at->b) & IS_AT_MOST(tail, 26);
    vec_erfc(1, &tail);
    tail *= 0.5;
    if (!(at->flags & RMATH_LOG)) return only_where(good, tail);
    Vec p = vec_where(IS_LESS(z, 0), 1 - tail, tail);
    corrected_log(1, &p, (Vec[]){vec_where(IS_LESS(z, 0), ((1 - p) - tail) / p, vec_of(0))});
    return only_where(good, p);
}

// A Chebyshev fit of qnorm(p) / (p - 0.5) in w - 3, where w = -log(4 p (1 - p)) is at most 6.
static Vec vec_qnorm(Point *at) {
    static const double terms[] = {
        4.5920702492499785,     0.6834339893069471,      -0.01622989730454376,    -0.002365079219033814,
        0.0005517167409113232,  -3.596747469879074e-05,  -4.944096458097745e-06,  1.272750944558597e-06,
        -6.70019132059877e-08,  -1.5463483159671226e-08, 3.1418498796084972e-09,  -8.89025628293267e-11,
        -4.902560858250782e-11, 7.639530458723063e-12,   2.0241482867980513e-14,  -1.5088979064824692e-13,
        1.7563799907977946e-14, 9.325052539394417e-16,   -4.2938021018640576e-16, 2.340568183819559e-17,
        4.347841904140857e-18,  -4.998227370331984e-19};
    if (at->flags & RMATH_LOG) return vec_of(NAN);
    Vec spread = 4 * at->x * (1 - at->x), side = at->flags & RMATH_UPPER_TAIL ? 0.5 - at->x : at->x - 0.5;
    Vec z = side * POLYNOMIAL(-3 - log_of(spread), terms);
    return only_where(IS_GREATER(spread, 0.00248) & is_ordinary(at->b), at->a + at->b * z);
}

static Vec vec_lbeta(Point *at) {
    Vec a = at->x, b = at->a, result = log_of((a + b) / (a * b)) - log_choice(at->kept, a, b);
    return only_where(is_ordinary(a) & is_ordinary(b), vec_where(IS_EQUAL(a, 1) & IS_EQUAL(b, 1), vec_of(0), result));
}

static Vec vec_lchoose(Point *at) {
    Vec chosen = at->a, others = at->x - chosen;
    return only_where(is_count(chosen) & is_count(others),
                      vec_where(IS_EQUAL(chosen * others, 0), vec_of(0), log_choice(at->kept, chosen, others)));
}

#define FORMULA_ENTRY(name) [RMATH_##name] = vec_##name,

static bool attempt_distribution(RmathFunction function, unsigned flags, double *out, const Operand *x, int64_t count) {
    static Vec (*const formulas[RMATH_FUNCTION_COUNT])(Point *) = {RMATH_IN_KERNELS(FORMULA_ENTRY)};
    Point at = {.flags = flags, .kept = {{NAN}, {NAN}, {NAN}}};
    Mask failed = mask_first(0);
    for (int64_t i = 0; i < count; i += LANES) {
        at.x = operand_lanes(x[0], i, count - i);
        at.a = operand_lanes(x[1], i, count - i);
        at.b = operand_lanes(x[2], i, count - i);
        Vec result = formulas[function] ? formulas[function](&at) : vec_of(NAN);
        failed |= vec_is_nan(result) & mask_first(count - i);
        vec_store_some(out + i, result, count - i);
    }
    return !mask_any(failed);
}

#else

static bool attempt_distribution(RmathFunction function, unsigned flags, double *out, const Operand *x, int64_t count) {
    (void)function, (void)flags, (void)x;
    for (int64_t i = 0; i < count; i++) out[i] = NAN;
    return false;
}

#endif
