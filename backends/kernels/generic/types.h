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
typedef uint64_t Bits __attribute__((vector_size(8 * LANES)));
typedef double UnalignedVec __attribute__((vector_size(8 * LANES), aligned(8), may_alias));

// The indices of a shuffle.
#if LANES == 2
#define EACH_LANE(F, ...) F(0, __VA_ARGS__), F(1, __VA_ARGS__)
#elif LANES == 4
#define EACH_LANE(F, ...) F(0, __VA_ARGS__), F(1, __VA_ARGS__), F(2, __VA_ARGS__), F(3, __VA_ARGS__)
#else
#define EACH_LANE(F, ...)                                                                                              \
    F(0, __VA_ARGS__), F(1, __VA_ARGS__), F(2, __VA_ARGS__), F(3, __VA_ARGS__), F(4, __VA_ARGS__), F(5, __VA_ARGS__),  \
        F(6, __VA_ARGS__), F(7, __VA_ARGS__)
#endif
