// The kernels for AVX-512: the few operations that vector extensions cannot spell, then the generic code.
#ifdef __x86_64__

#include <immintrin.h>
#include <sleef.h>

#define LANES 8
#include "backends/kernels/generic/types.h"

#define SLEEF_NAME(function, accuracy) Sleef_##function##d8_##accuracy##avx512f

INLINE Vec vec_fma(Vec x, Vec y, Vec z) { return _mm512_fmadd_pd(x, y, z); }
INLINE Vec vec_sqrt(Vec x) { return _mm512_sqrt_pd(x); }
INLINE Vec vec_floor(Vec x) { return _mm512_floor_pd(x); }
INLINE Vec vec_lesser(Vec x, Vec y) { return _mm512_min_pd(x, y); }
INLINE Vec vec_greater(Vec x, Vec y) { return _mm512_max_pd(x, y); }
INLINE unsigned mask_bits(Mask mask) { return _mm512_movepi64_mask((__m512i)mask); }
INLINE Vec vec_by_sign(Mask sign, Vec set, Vec clear) { return _mm512_mask_blend_pd(mask_bits(sign), clear, set); }
INLINE Mask vec_unordered(Vec x, Vec y) { return (Mask)_mm512_movm_epi64(_mm512_cmp_pd_mask(x, y, _CMP_UNORD_Q)); }

INLINE Vec vec_load_first(const double *x, int64_t count) { return _mm512_maskz_loadu_pd((1U << count) - 1, x); }

#define KERNELS_TABLE kernels_avx512
#define KERNELS_NAME "avx512"
#include "backends/kernels/generic/table.h"

#endif
