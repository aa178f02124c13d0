// Text 32 bytes at a time. WIDE marks a function that needs AVX2, and is defined only where a processor may have it.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#ifdef __x86_64__
#include <immintrin.h>

#define WIDE __attribute__((target("avx2,fma,bmi,popcnt")))

static inline bool has_wide(void) {
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi");
}

WIDE static inline __m256i load_wide(const char *p) { return _mm256_loadu_si256((const __m256i *)p); }
WIDE static inline __m256i wide_equals(__m256i text, char c) { return _mm256_cmpeq_epi8(text, _mm256_set1_epi8(c)); }
// A bit for each byte of a comparison.
WIDE static inline uint32_t wide_bits(__m256i matches) { return (uint32_t)_mm256_movemask_epi8(matches); }
#endif
