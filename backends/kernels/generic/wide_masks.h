// For instruction sets without mask registers: a condition is a vector whose lanes are all ones or all zeros.
#pragma once

#include "backends/kernels/generic/types.h"

typedef int64_t Mask __attribute__((vector_size(8 * LANES)));

INLINE Mask mask_less(Vec x, Vec y) { return (Mask)(x < y); }
INLINE Mask mask_at_most(Vec x, Vec y) { return (Mask)(x <= y); }
INLINE Mask mask_equal(Vec x, Vec y) { return (Mask)(x == y); }
INLINE Mask mask_unequal(Vec x, Vec y) { return (Mask)(x != y); }

INLINE Mask mask_first(int64_t count) {
    Mask lanes;
    UNROLLED for (int lane = 0; lane < LANES; lane++) lanes[lane] = lane;
    return (Mask)(lanes < count);
}

// Clears the other lanes.
INLINE Vec vec_only(Mask kept, Vec x) { return (Vec)(kept & (Mask)x); }

// Writes `count` cells, from 1 to LANES - 1. The masked store of AVX2 is very slow on AMD's processors.
INLINE void vec_store_first(double *out, Vec x, int64_t count) {
    UNROLLED for (int lane = 0; lane < LANES - 1; lane++) {
        if (lane < count) out[lane] = x[lane];
    }
}
