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

typedef __mmask8 Mask;

INLINE Mask mask_less(Vec x, Vec y) { return _mm512_cmp_pd_mask(x, y, _CMP_LT_OQ); }
INLINE Mask mask_at_most(Vec x, Vec y) { return _mm512_cmp_pd_mask(x, y, _CMP_LE_OQ); }
INLINE Mask mask_equal(Vec x, Vec y) { return _mm512_cmp_pd_mask(x, y, _CMP_EQ_OQ); }
INLINE Mask mask_unequal(Vec x, Vec y) { return _mm512_cmp_pd_mask(x, y, _CMP_NEQ_UQ); }
INLINE Mask vec_unordered(Vec x, Vec y) { return _mm512_cmp_pd_mask(x, y, _CMP_UNORD_Q); }
INLINE Mask mask_first(int64_t count) { return count >= LANES ? UINT8_MAX : (1U << count) - 1; }
INLINE unsigned mask_bits(Mask mask) { return mask; }

INLINE Vec vec_only(Mask kept, Vec x) { return _mm512_maskz_mov_pd(kept, x); }
INLINE Vec vec_where(Mask condition, Vec yes, Vec no) { return _mm512_mask_blend_pd(condition, no, yes); }
INLINE Vec vec_by_sign(Vec sign, Vec set, Vec clear) {
    return vec_where(_mm512_movepi64_mask((__m512i)sign), set, clear);
}

INLINE Vec vec_load_first(const double *x, int64_t count) { return _mm512_maskz_loadu_pd((1U << count) - 1, x); }
INLINE void vec_store_first(double *out, Vec x, int64_t count) { _mm512_mask_storeu_pd(out, (1U << count) - 1, x); }

#define KERNELS_TABLE kernels_avx512
#define KERNELS_NAME "avx512"
#include "backends/kernels/generic/table.h"

#endif
