// What an instruction set has to supply, written lane by lane. These definitions are the contract.
#pragma once

#include "backends/kernels/generic/wide_masks.h"

INLINE Vec vec_fma(Vec x, Vec y, Vec z) {
#ifdef FUSED_MULTIPLY_ADD
    UNROLLED for (int lane = 0; lane < LANES; lane++) z[lane] = fma(x[lane], y[lane], z[lane]);
    return z;
#else
    return x * y + z;
#endif
}

INLINE Vec vec_sqrt(Vec x) {
    UNROLLED for (int lane = 0; lane < LANES; lane++) x[lane] = sqrt(x[lane]);
    return x;
}

INLINE Vec vec_floor(Vec x) {
    UNROLLED for (int lane = 0; lane < LANES; lane++) x[lane] = floor(x[lane]);
    return x;
}

INLINE Vec vec_where(Mask condition, Vec yes, Vec no) {
    return (Vec)((condition & (Mask)yes) | (~condition & (Mask)no));
}

// Chooses by the highest bit of each lane.
INLINE Vec vec_by_sign(Vec sign, Vec set, Vec clear) { return vec_where((Mask)sign >> 63, set, clear); }

// These two give y where the operands are equal or either is NaN.
INLINE Vec vec_lesser(Vec x, Vec y) { return vec_where((Mask)(x < y), x, y); }
INLINE Vec vec_greater(Vec x, Vec y) { return vec_where((Mask)(x > y), x, y); }

INLINE Mask vec_unordered(Vec x, Vec y) { return ~((Mask)(x <= y) | (Mask)(x > y)); }

// A bit for each lane, from the lowest bit up.
INLINE unsigned mask_bits(Mask mask) {
    unsigned bits = 0;
    UNROLLED for (int lane = 0; lane < LANES; lane++) bits |= (unsigned)(mask[lane] < 0) << lane;
    return bits;
}

// Reads `count` cells, from 1 to LANES, and clears the other lanes.
INLINE Vec vec_load_first(const double *x, int64_t count) {
    Vec loaded = {0};
    UNROLLED for (int lane = 0; lane < LANES; lane++) loaded[lane] = lane < count ? x[lane] : 0;
    return loaded;
}
