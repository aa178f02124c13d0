// The commonest transcendental functions, by range reduction and a polynomial. They rely on a fused multiply-add.
// Each is good only on the domain that it states; transcendental.h mends the other lanes. The coefficients interpolate
// at Chebyshev points. exp and log are within 1 unit in the last place, tanh, sinh and asin within 3, erfc within 5,
// and the others within 2.
#pragma once

#include "backends/kernels/generic/vector.h"

// Adding this rounds to a whole number and leaves that number in the low bits.
#define ROUNDER 0x1.8p52
// What M_LN2 lacks, and another split of log(2), whose head times any exponent is exact.
#define LN2_TAIL 0x1.abc9e3b39803fp-56
#define SHORT_LN2 0x1.62e42fefa2p-1
#define SHORT_LN2_TAIL 0x1.9ef35793c7673p-41
#define HALF_PI_TAIL 0x1.1a62633145c07p-54

#define POLYNOMIAL(x, terms) polynomial(x, terms, sizeof(terms) / sizeof(*(terms)))

// Even and odd terms form separate chains, which halves the latency.
INLINE Vec polynomial(Vec x, const double *terms, int count) {
    Vec square = x * x, chains[2];
    UNROLLED for (int k = count - 1; k >= 0; k--) {
        chains[k % 2] = k >= count - 2 ? vec_of(terms[k]) : vec_fma(chains[k % 2], square, vec_of(terms[k]));
    }
    return vec_fma(chains[1], x, chains[0]);
}

// exp(x) = 2^k * (1 + head + tail)
typedef struct Exponential {
    Bits k; // shifted to the place of a double's exponent
    Vec head, tail;
} Exponential;

INLINE Exponential exponential(Vec x) {
    static const double terms[] = {0x1.0000000000001p-1,  0x1.5555555555556p-3,  0x1.5555555553d63p-5,
                                   0x1.11111111109b3p-7,  0x1.6c16c1788bd90p-10, 0x1.a01a01a7c41d5p-13,
                                   0x1.a019b90d2ae7ap-16, 0x1.71de0dae63bb3p-19, 0x1.289185613a3d6p-22,
                                   0x1.af38a9b0ec855p-26};
    Vec rounded = vec_fma(x, vec_of(M_LOG2E), vec_of(ROUNDER)), k = rounded - ROUNDER;
    Vec head = vec_fma(k, vec_of(-M_LN2), x), low = k * -LN2_TAIL, r = head + low;
    return (Exponential){(Bits)rounded << 52, head, vec_fma(r * r, POLYNOMIAL(r, terms), low)};
}

// |x| <= 708
INLINE Vec vec_exp(Vec x) {
    Exponential e = exponential(x);
    Vec sum = e.head + 1, lost = (1 - sum) + e.head;
    return (Vec)((Bits)(sum + (e.tail + lost)) + e.k);
}

// |x| <= 708
INLINE Vec vec_expm1(Vec x) {
    Exponential e = exponential(x);
    Vec scale = (Vec)((Bits)vec_of(1) + e.k);
    return vec_fma(scale, e.head + e.tail, scale - 1);
}

// Any number.
INLINE Vec vec_tanh(Vec x) {
    Vec size = vec_lesser(vec_abs(x), vec_of(20)), grown = vec_expm1(size + size);
    return vec_flip(grown / (grown + 2), (Mask)x);
}

// |x| <= 708
INLINE Vec vec_sinh(Vec x) {
    Vec grown = vec_expm1(vec_abs(x));
    return vec_flip(0.5 * (grown + grown / (grown + 1)), (Mask)x);
}

// |x| <= 708
INLINE Vec vec_cosh(Vec x) {
    Vec e = vec_exp(vec_abs(x));
    return vec_fma(e, vec_of(0.5), 0.5 / e);
}

// x <= 26. For x >= 0, erfc(x) = exp(-x^2) (1 + x h) / (1 + x)^2, where h is nearly flat in (x - 4) / (x + 4).
INLINE Vec vec_erfc(Vec x) {
    static const double terms[] = {
        0x1.3665f4a7de014p-1,   -0x1.7784ca2e0599cp-4,  0x1.6a6d2b1c601d8p-4,   -0x1.f20af75cbcbf3p-5,
        0x1.e66ab6ab33b98p-6,   -0x1.f0860da0de2f0p-8,  -0x1.736fc60304c37p-9,  0x1.41150ed4cad27p-8,
        -0x1.b8e9fc025323dp-9,  0x1.7e2cd524d27c5p-10,  -0x1.7727b40b6c1aap-12, -0x1.462c22096dc49p-17,
        0x1.76a27309891dcp-15,  -0x1.b6b53747e1d06p-17, -0x1.07b0ef816731bp-19, 0x1.23b9a37632a53p-19,
        -0x1.77beff7b4103ep-23, -0x1.27ac3ea9cac92p-22, 0x1.f92d54e66f1bfp-25,  0x1.2517833ead3e7p-25,
        -0x1.092f5c850c0ddp-27, -0x1.016667c85723bp-28};
    Vec size = vec_lesser(vec_abs(x), vec_of(26)), square = size * size;
    Vec scaled =
        vec_fma(size, POLYNOMIAL((size - 4) / (size + 4), terms), vec_of(1)) / vec_fma(size, size + 2, vec_of(1));
    Vec bell = vec_exp(-square);
    Vec upper = scaled * vec_fma(bell, vec_fma(-size, size, square), bell);
    return vec_by_sign((Mask)x, 2 - upper, upper);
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
INLINE Vec corrected_log(Vec x, Vec correction) {
    static const double terms[] = {0x1.5555555555558p-1, 0x1.99999999952dfp-2, 0x1.2492492df1985p-2,
                                   0x1.c71c62e51a9eep-3, 0x1.7462b4c80c1c4p-3, 0x1.39fe5ca5d7accp-3,
                                   0x1.2b58790128a8ep-3};
    Binade parts = binade(x);
    Vec k = parts.k, f = parts.f;
    Vec s = f / (f + 2), z = s * s, half_square = 0.5 * f * f;
    Vec tail = vec_fma(k, vec_of(SHORT_LN2_TAIL), correction);
    tail = vec_fma(s, vec_fma(z, POLYNOMIAL(z, terms), half_square), tail);
    return vec_fma(k, vec_of(SHORT_LN2), f - (half_square - tail));
}

INLINE Vec vec_log(Vec x) { return corrected_log(x, vec_of(0)); }

// x > -1
INLINE Vec vec_log1p(Vec x) {
    Vec sum = x + 1;
    return corrected_log(sum, (x - (sum - 1)) / sum);
}

// Up to this size, and up to 1/2 for asin, the small_ functions give the bits of the general functions below.
#define SMALL_ANGLE 0.785

// |x| <= pi / 4
INLINE Vec small_sin(Vec x) {
    static const double terms[] = {-0x1.5555555555555p-3, 0x1.1111111110bb2p-7,   -0x1.a01a019e83816p-13,
                                   0x1.71de379654304p-19, -0x1.ae600aca92c64p-26, 0x1.5e0b05bff20f2p-33};
    Vec z = x * x;
    return vec_fma(x * z, POLYNOMIAL(z, terms), x);
}

// |x| <= pi / 4
INLINE Vec small_cos(Vec x) {
    static const double terms[] = {0x1.5555555555555p-5,   -0x1.6c16c16c16967p-10, 0x1.a01a019f4e9b4p-16,
                                   -0x1.27e4fa17bf139p-22, 0x1.1eeb68cd22f56p-29,  -0x1.907d8f29fe831p-37};
    Vec z = x * x;
    return vec_fma(z, vec_fma(z, POLYNOMIAL(z, terms), vec_of(-0.5)), vec_of(1));
}

// |x| <= 1 / 2, and z is its square.
INLINE Vec asin_series(Vec x, Vec z) {
    static const double terms[] = {0x1.555555555554fp-3, 0x1.3333333336da5p-4,  0x1.6db6db684b6a1p-5,
                                   0x1.f1c71f95269afp-6, 0x1.6e8b2b3b10be4p-6,  0x1.1c593c7b1d958p-6,
                                   0x1.c87265d47ef49p-7, 0x1.8522ddffa6209p-7,  0x1.ff5fc4d14c734p-8,
                                   0x1.06b9d26d10839p-6, -0x1.603991d6060e2p-7, 0x1.cd864394d2ff3p-6};
    return vec_fma(x * z, POLYNOMIAL(z, terms), x);
}

INLINE Vec small_asin(Vec x) { return asin_series(x, x * x); }

// sin(x + quarter_turns * pi / 2), for |x| <= 1e9.
INLINE Vec turned_sine(Vec x, unsigned quarter_turns) {
    Vec rounded = vec_fma(x, vec_of(M_2_PI), vec_of(ROUNDER)), k = rounded - ROUNDER;
    Vec r = vec_fma(k, vec_of(-HALF_PI_TAIL), vec_fma(k, vec_of(-M_PI_2), x));
    r = vec_fma(k, vec_of(0x1.f1976b7ed8fbcp-110), r);
    Bits quadrant = (Bits)rounded + quarter_turns;
    return vec_flip(vec_by_sign((Mask)(quadrant << 63), small_cos(r), small_sin(r)), (Mask)(quadrant << 62));
}

INLINE Vec vec_sin(Vec x) { return turned_sine(x, 0); }
INLINE Vec vec_cos(Vec x) { return turned_sine(x, 1); }

// asin(|x|) where |x| <= 1/2; beyond that, half of acos(|x|), which is asin(sqrt((1 - |x|) / 2)).
typedef struct Arcsine {
    Mask beyond_half;
    Vec angle;
} Arcsine;

INLINE Arcsine arcsine(Vec x) {
    Vec size = vec_abs(x), z = vec_lesser(x * x, vec_fma(size, vec_of(-0.5), vec_of(0.5)));
    Mask beyond_half = (Mask)(size > 0.5);
    return (Arcsine){beyond_half, asin_series(vec_where(beyond_half, vec_sqrt(z), size), z)};
}

// |x| <= 1
INLINE Vec vec_asin(Vec x) {
    Arcsine a = arcsine(x);
    Vec complement = vec_fma(a.angle, vec_of(-2), vec_of(HALF_PI_TAIL)) + M_PI_2;
    return vec_flip(vec_where(a.beyond_half, complement, a.angle), (Mask)x);
}

// |x| <= 1
INLINE Vec vec_acos(Vec x) {
    Arcsine a = arcsine(x);
    Vec twice = a.angle + a.angle;
    Vec outer = vec_by_sign((Mask)x, (2 * HALF_PI_TAIL - twice) + M_PI, twice);
    return vec_where(a.beyond_half, outer, (HALF_PI_TAIL - vec_flip(a.angle, (Mask)x)) + M_PI_2);
}
