// The vector types of the generic kernels, which are compiled once per instruction set with LANES defined.
#pragma once

#include "backends/kernels/variants.h"

#if defined(__FP_FAST_FMA) || defined(__FMA__)
#define FUSED_MULTIPLY_ADD
#endif

// Loops take their operator and block shape as arguments, and inlining makes those constants.
#ifdef __OPTIMIZE__
#define INLINE static inline __attribute__((always_inline))
#else
#define INLINE static inline
#endif
#define UNROLLED PRAGMA(GCC unroll 32)

typedef double Vec __attribute__((vector_size(8 * LANES)));
typedef int64_t Mask __attribute__((vector_size(8 * LANES)));
typedef uint64_t Bits __attribute__((vector_size(8 * LANES)));
typedef double UnalignedVec __attribute__((vector_size(8 * LANES), aligned(8), may_alias));

INLINE Mask mask_first(int64_t count) {
    Mask lanes;
    UNROLLED for (int lane = 0; lane < LANES; lane++) lanes[lane] = lane;
    return (Mask)(lanes < count);
}
