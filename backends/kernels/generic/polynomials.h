// The commonest transcendental functions, by range reduction and a polynomial. They rely on a fused multiply-add.
// Each is good only on the domain that it states; transcendental.h mends the other lanes. The coefficients interpolate
// at Chebyshev points. exp and log are within 1 unit in the last place, tanh, sinh, asin and the inverse hyperbolic
// functions within 3, erfc within 5, and the others within 2.
//
// A function replaces `n` vectors, stage by stage. One vector's chain of dependent steps is too long for the processor
// to overlap with the next vector's by itself.
#pragma once

#include "backends/kernels/generic/vector.h"

// Adding this rounds to a whole number and leaves that number in the low bits.
#define ROUNDER 0x1.8p52
// What M_LN2 lacks, and another split of log(2), whose head times any exponent is exact.
#define LN2_TAIL 0x1.abc9e3b39803fp-56
#define SHORT_LN2 0x1.62e42fefa2p-1
#define SHORT_LN2_TAIL 0x1.9ef35793c7673p-41
#define HALF_PI_TAIL 0x1.1a62633145c07p-54

enum { ABREAST = 6 }; // the most vectors at a time
#define EACH UNROLLED for (int i = 0; i < n; i++)
#define POLYNOMIALS(p, x, terms) polynomials(n, p, x, terms, sizeof(terms) / sizeof(*(terms)))

INLINE void polynomials(int n, Vec *p, const Vec *x, const double *terms, int count) {
    EACH p[i] = vec_of(terms[count - 1]);
    UNROLLED for (int k = count - 2; k >= 0; k--) {
        Vec term = vec_of(terms[k]);
        EACH p[i] = vec_fma(p[i], x[i], term);
        EACH p[i] = vec_in_turn(p[i]);
    }
}

// exp(x) = 2^k * (1 + r + r^2 p), where r is head + tail, rounded.
typedef struct Exponential {
    Bits k; // shifted to the place of a double's exponent
    Vec head, tail, r, p;
} Exponential;

INLINE void exponentials(int n, Exponential *e, const Vec *x) {
    static const double terms[] = {0x1.0000000000001p-1,  0x1.5555555555556p-3,  0x1.5555555553d63p-5,
                                   0x1.11111111109b3p-7,  0x1.6c16c1788bd90p-10, 0x1.a01a01a7c41d5p-13,
                                   0x1.a019b90d2ae7ap-16, 0x1.71de0dae63bb3p-19, 0x1.289185613a3d6p-22,
                                   0x1.af38a9b0ec855p-26};
    Vec r[ABREAST], p[ABREAST];
    EACH {
        Vec rounded = vec_fma(x[i], vec_of(M_LOG2E), vec_of(ROUNDER)), k = rounded - ROUNDER;
        e[i] = (Exponential){(Bits)rounded << 52, vec_fma(k, vec_of(-M_LN2), x[i]), k * -LN2_TAIL};
        e[i].r = r[i] = vec_fma(k, vec_of(-LN2_TAIL), e[i].head);
    }
    POLYNOMIALS(p, r, terms);
    EACH e[i].p = p[i];
}

// |x| <= 708
INLINE void vec_exp(int n, Vec *x) {
    Exponential e[ABREAST];
    exponentials(n, e, x);
    EACH {
        Vec sum = e[i].r + 1, lost = (1 - sum) + e[i].r;
        x[i] = (Vec)((Bits)(sum + vec_fma(e[i].r * e[i].r, e[i].p, lost)) + e[i].k);
    }
}

// |x| <= 708. The rounding of r matters only where this is the final result.
INLINE void growths(int n, Vec *x, bool is_final) {
    Exponential e[ABREAST];
    exponentials(n, e, x);
    EACH {
        Vec scale = (Vec)((Bits)vec_of(1) + e[i].k), square = e[i].r * e[i].r;
        Vec growth = is_final ? e[i].head + vec_fma(square, e[i].p, e[i].tail) : vec_fma(square, e[i].p, e[i].r);
        x[i] = vec_fma(scale, growth, scale - 1);
    }
}

INLINE void vec_expm1(int n, Vec *x) { growths(n, x, true); }

// Any number.
INLINE void vec_tanh(int n, Vec *x) {
    Vec grown[ABREAST];
    EACH grown[i] = vec_lesser(vec_abs(x[i] + x[i]), vec_of(40));
    growths(n, grown, false);
    EACH x[i] = vec_flip(grown[i] / (grown[i] + 2), x[i]);
}

// |x| <= 708
INLINE void vec_sinh(int n, Vec *x) {
    Vec grown[ABREAST];
    EACH grown[i] = vec_abs(x[i]);
    growths(n, grown, false);
    EACH x[i] = vec_flip(0.5 * (grown[i] + grown[i] / (grown[i] + 1)), x[i]);
}

// |x| <= 708
INLINE void vec_cosh(int n, Vec *x) {
    EACH x[i] = vec_abs(x[i]);
    vec_exp(n, x);
    EACH x[i] = vec_fma(x[i], vec_of(0.5), 0.5 / x[i]);
}

// x <= 26. For x >= 0, erfc(x) = exp(-x^2) (1 + x h) / (1 + x)^2, where h is nearly flat in (x - 4) / (x + 4).
INLINE void vec_erfc(int n, Vec *x) {
    static const double terms[] = {
        0x1.3665f4a7de014p-1,   -0x1.7784ca2e0599cp-4,  0x1.6a6d2b1c601d8p-4,   -0x1.f20af75cbcbf3p-5,
        0x1.e66ab6ab33b98p-6,   -0x1.f0860da0de2f0p-8,  -0x1.736fc60304c37p-9,  0x1.41150ed4cad27p-8,
        -0x1.b8e9fc025323dp-9,  0x1.7e2cd524d27c5p-10,  -0x1.7727b40b6c1aap-12, -0x1.462c22096dc49p-17,
        0x1.76a27309891dcp-15,  -0x1.b6b53747e1d06p-17, -0x1.07b0ef816731bp-19, 0x1.23b9a37632a53p-19,
        -0x1.77beff7b4103ep-23, -0x1.27ac3ea9cac92p-22, 0x1.f92d54e66f1bfp-25,  0x1.2517833ead3e7p-25,
        -0x1.092f5c850c0ddp-27, -0x1.016667c85723bp-28};
    Vec size[ABREAST], ratio[ABREAST], bell[ABREAST], h[ABREAST];
    EACH {
        size[i] = vec_lesser(vec_abs(x[i]), vec_of(26));
        ratio[i] = (size[i] - 4) / (size[i] + 4);
        bell[i] = -(size[i] * size[i]);
    }
    vec_exp(n, bell);
    POLYNOMIALS(h, ratio, terms);
    EACH {
        Vec scaled = vec_fma(size[i], h[i], vec_of(1)) / vec_fma(size[i], size[i] + 2, vec_of(1));
        Vec upper = scaled * vec_fma(bell[i], vec_fma(-size[i], size[i], size[i] * size[i]), bell[i]);
        x[i] = vec_by_sign(x[i], 2 - upper, upper);
    }
}

// A positive normal number as 2^k * (1 + f), where 1 + f is within a factor of sqrt(2) of 1.
typedef struct Binade {
    Vec k, f;
} Binade;

INLINE Binade binade(Vec x) {
    Bits biased = ((Bits)x + (real_bits(1) - real_bits(M_SQRT1_2))) >> 52;
    return (Binade){(Vec)(biased | real_bits(0x1p52)) - (0x1p52 + 1023),
                    (Vec)((Bits)x - (biased << 52) + real_bits(1)) - 1};
}

// log(x) + correction, for a positive normal x. log(1 + f) is 2 atanh(f / (2 + f)).
INLINE void corrected_log(int n, Vec *x, const Vec *correction) {
    static const double terms[] = {0x1.5555555555558p-1, 0x1.99999999952dfp-2, 0x1.2492492df1985p-2,
                                   0x1.c71c62e51a9eep-3, 0x1.7462b4c80c1c4p-3, 0x1.39fe5ca5d7accp-3,
                                   0x1.2b58790128a8ep-3};
    Binade parts[ABREAST];
    Vec s[ABREAST], z[ABREAST], p[ABREAST];
    EACH {
        parts[i] = binade(x[i]);
        s[i] = parts[i].f / (parts[i].f + 2);
    }
    EACH z[i] = s[i] * s[i];
    POLYNOMIALS(p, z, terms);
    EACH {
        Vec k = parts[i].k, f = parts[i].f, half_square = 0.5 * f * f;
        Vec tail = vec_fma(k, vec_of(SHORT_LN2_TAIL), correction[i]);
        tail = vec_fma(s[i], vec_fma(z[i], p[i], half_square), tail);
        x[i] = vec_fma(k, vec_of(SHORT_LN2), f - (half_square - tail));
    }
}

INLINE void vec_log(int n, Vec *x) { corrected_log(n, x, (Vec[ABREAST]){0}); }

// x > -1
INLINE void vec_log1p(int n, Vec *x) {
    Vec correction[ABREAST];
    EACH {
        Vec sum = x[i] + 1;
        correction[i] = (x[i] - (sum - 1)) / sum;
        x[i] = sum;
    }
    corrected_log(n, x, correction);
}

// |x| <= 1e150
INLINE void vec_asinh(int n, Vec *x) {
    Vec growth[ABREAST];
    EACH growth[i] = vec_abs(x[i]) + x[i] * x[i] / (1 + vec_sqrt(vec_fma(x[i], x[i], vec_of(1))));
    vec_log1p(n, growth);
    EACH x[i] = vec_flip(growth[i], x[i]);
}

// 1 <= x <= 1e150
INLINE void vec_acosh(int n, Vec *x) {
    EACH {
        Vec excess = x[i] - 1;
        x[i] = excess + vec_sqrt(vec_fma(excess, excess, excess + excess));
    }
    vec_log1p(n, x);
}

// |x| < 1
INLINE void vec_atanh(int n, Vec *x) {
    Vec growth[ABREAST];
    EACH growth[i] = 2 * vec_abs(x[i]) / (1 - vec_abs(x[i]));
    vec_log1p(n, growth);
    EACH x[i] = vec_flip(0.5 * growth[i], x[i]);
}

// Up to this size, and up to 1/2 for asin, the small_ functions give the bits of the general functions below.
#define SMALL_ANGLE 0.785

// |x| <= pi / 4
INLINE void small_sin(int n, Vec *x) {
    static const double terms[] = {-0x1.5555555555555p-3, 0x1.1111111110bb2p-7,   -0x1.a01a019e83816p-13,
                                   0x1.71de379654304p-19, -0x1.ae600aca92c64p-26, 0x1.5e0b05bff20f2p-33};
    Vec z[ABREAST], p[ABREAST];
    EACH z[i] = x[i] * x[i];
    POLYNOMIALS(p, z, terms);
    EACH x[i] = vec_fma(x[i] * z[i], p[i], x[i]);
}

// |x| <= pi / 4
INLINE void small_cos(int n, Vec *x) {
    static const double terms[] = {1,
                                   -0.5,
                                   0x1.5555555555555p-5,
                                   -0x1.6c16c16c16967p-10,
                                   0x1.a01a019f4e9b4p-16,
                                   -0x1.27e4fa17bf139p-22,
                                   0x1.1eeb68cd22f56p-29,
                                   -0x1.907d8f29fe831p-37};
    Vec z[ABREAST];
    EACH z[i] = x[i] * x[i];
    POLYNOMIALS(x, z, terms);
}

// |x| <= 1 / 2, and z is its square.
INLINE void asin_series(int n, Vec *x, const Vec *z) {
    static const double terms[] = {0x1.555555555554fp-3, 0x1.3333333336da5p-4,  0x1.6db6db684b6a1p-5,
                                   0x1.f1c71f95269afp-6, 0x1.6e8b2b3b10be4p-6,  0x1.1c593c7b1d958p-6,
                                   0x1.c87265d47ef49p-7, 0x1.8522ddffa6209p-7,  0x1.ff5fc4d14c734p-8,
                                   0x1.06b9d26d10839p-6, -0x1.603991d6060e2p-7, 0x1.cd864394d2ff3p-6};
    Vec p[ABREAST];
    POLYNOMIALS(p, z, terms);
    EACH x[i] = vec_fma(x[i] * z[i], p[i], x[i]);
}

INLINE void small_asin(int n, Vec *x) {
    Vec z[ABREAST];
    EACH z[i] = x[i] * x[i];
    asin_series(n, x, z);
}

// sin(x + quarter_turns * pi / 2), for |x| <= 1e9.
INLINE void turned_sine(int n, Vec *x, unsigned quarter_turns) {
    Bits quadrant[ABREAST];
    Vec cosine[ABREAST];
    EACH {
        Vec rounded = vec_fma(x[i], vec_of(M_2_PI), vec_of(ROUNDER)), k = rounded - ROUNDER;
        Vec r = vec_fma(k, vec_of(-HALF_PI_TAIL), vec_fma(k, vec_of(-M_PI_2), x[i]));
        cosine[i] = x[i] = vec_fma(k, vec_of(0x1.f1976b7ed8fbcp-110), r);
        quadrant[i] = (Bits)rounded + quarter_turns;
    }
    small_cos(n, cosine);
    small_sin(n, x);
    EACH x[i] = vec_flip(vec_by_sign((Vec)(quadrant[i] << 63), cosine[i], x[i]), (Vec)(quadrant[i] << 62));
}

INLINE void vec_sin(int n, Vec *x) { turned_sine(n, x, 0); }
INLINE void vec_cos(int n, Vec *x) { turned_sine(n, x, 1); }

INLINE Mask is_beyond_half(Vec x) { return IS_GREATER(vec_abs(x), 0.5); }

// asin(|x|) where |x| <= 1/2; beyond that, half of acos(|x|), which is asin(sqrt((1 - |x|) / 2)).
INLINE void arcsines(int n, Vec *angle, const Vec *x) {
    Vec z[ABREAST];
    EACH {
        z[i] = vec_lesser(x[i] * x[i], vec_fma(vec_abs(x[i]), vec_of(-0.5), vec_of(0.5)));
        angle[i] = vec_where(is_beyond_half(x[i]), vec_sqrt(z[i]), vec_abs(x[i]));
    }
    asin_series(n, angle, z);
}

// |x| <= 1
INLINE void vec_asin(int n, Vec *x) {
    Vec angle[ABREAST];
    arcsines(n, angle, x);
    EACH {
        Vec complement = vec_fma(angle[i], vec_of(-2), vec_of(HALF_PI_TAIL)) + M_PI_2;
        x[i] = vec_flip(vec_where(is_beyond_half(x[i]), complement, angle[i]), x[i]);
    }
}

// |x| <= 1
INLINE void vec_acos(int n, Vec *x) {
    Vec angle[ABREAST];
    arcsines(n, angle, x);
    EACH {
        Vec twice = angle[i] + angle[i], outer = vec_by_sign(x[i], (2 * HALF_PI_TAIL - twice) + M_PI, twice);
        x[i] = vec_where(is_beyond_half(x[i]), outer, (HALF_PI_TAIL - vec_flip(angle[i], x[i])) + M_PI_2);
    }
}
