// The kernels for AVX2 with FMA: the few operations that vector extensions cannot spell, then the generic code.
#ifdef __x86_64__

#include <immintrin.h>
#include <sleef.h>

#define LANES 4
#include "backends/kernels/generic/wide_masks.h"

#define SLEEF_NAME(function, accuracy) Sleef_##function##d4_##accuracy##avx2

INLINE Vec vec_fma(Vec x, Vec y, Vec z) { return _mm256_fmadd_pd(x, y, z); }
INLINE Vec vec_sqrt(Vec x) { return _mm256_sqrt_pd(x); }
INLINE Vec vec_floor(Vec x) { return _mm256_floor_pd(x); }
INLINE Vec vec_lesser(Vec x, Vec y) { return _mm256_min_pd(x, y); }
INLINE Vec vec_greater(Vec x, Vec y) { return _mm256_max_pd(x, y); }
INLINE Vec vec_by_sign(Vec sign, Vec set, Vec clear) { return _mm256_blendv_pd(clear, set, sign); }
INLINE Vec vec_where(Mask condition, Vec yes, Vec no) { return vec_by_sign((Vec)condition, yes, no); }
INLINE Mask vec_unordered(Vec x, Vec y) { return (Mask)_mm256_cmp_pd(x, y, _CMP_UNORD_Q); }
INLINE unsigned mask_bits(Mask mask) { return _mm256_movemask_pd((Vec)mask); }
INLINE Vec vec_load_first(const double *x, int64_t count) { return _mm256_maskload_pd(x, (__m256i)mask_first(count)); }

#define KERNELS_TABLE kernels_avx2
#define KERNELS_NAME "avx2"
#include "backends/kernels/generic/table.h"

#endif
