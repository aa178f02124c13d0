// The hot path of every text reader: a plain decimal number, read with almost no branches. It gives the same bits as
// real_from_text(), and leaves whatever is unusual to that.
#pragma once

#include <string.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "formats/decimal_libraries.h"
#include "runtime/missing.h"

// So many bytes on each side of the text must be readable.
enum { SCAN_PADDING = 64 };

static const uint64_t POWERS_OF_TEN[] = {1U,
                                         10U,
                                         100U,
                                         1000U,
                                         10000U,
                                         100000U,
                                         1000000U,
                                         10000000U,
                                         100000000U,
                                         1000000000U,
                                         10000000000U,
                                         100000000000U,
                                         1000000000000U,
                                         10000000000000U,
                                         100000000000000U,
                                         1000000000000000U,
                                         10000000000000000U,
                                         100000000000000000U,
                                         1000000000000000000U,
                                         10000000000000000000U};

static inline bool is_digit(char c) { return (unsigned char)(c - '0') < 10; }

#ifdef __SSE2__
static inline __m128i load_16(const char *p) { return _mm_loadu_si128((const __m128i *)p); }

// A bit for each of the 32 bytes at p that is not a digit, and all the bits above those.
static inline uint64_t find_non_digits(const char *p) {
    __m128i shift = _mm_set1_epi8(128 - '0'), limit = _mm_set1_epi8(-128 + 10);
    uint32_t low = (uint32_t)_mm_movemask_epi8(_mm_cmplt_epi8(_mm_add_epi8(load_16(p), shift), limit));
    uint32_t high = (uint32_t)_mm_movemask_epi8(_mm_cmplt_epi8(_mm_add_epi8(load_16(p + 16), shift), limit));
    return ~(uint64_t)(low | high << 16);
}

// The value of the `count` digits before `end`, of which there are at most 16.
static inline uint64_t digits_before(const char *end, int count) {
    static const char KEEP[32] = {[16] = 15, 15, 15, 15, 15, 15, 15, 15, 15, 15, 15, 15, 15, 15, 15, 15};
    __m128i digits = _mm_and_si128(load_16(end - 16), load_16(KEEP + count));
    __m128i pairs = _mm_srli_epi16(_mm_mullo_epi16(digits, _mm_set1_epi16(10 << 8 | 1)), 8);
    __m128i fours = _mm_madd_epi16(pairs, _mm_set1_epi32(1 << 16 | 100));
    __m128i eights = _mm_madd_epi16(_mm_packs_epi32(fours, fours), _mm_set1_epi32(1 << 16 | 10000));
    uint64_t both = (uint64_t)_mm_cvtsi128_si64(eights);
    return (both & UINT32_MAX) * 100000000 + (both >> 32);
}
#else
static inline uint64_t find_non_digits(const char *p) {
    uint64_t bits = UINT64_MAX;
    for (int i = 0; i < 32; i++) bits ^= (uint64_t)is_digit(p[i]) << i;
    return bits;
}

static inline uint64_t digits_before(const char *end, int count) {
    uint64_t value = 0;
    for (const char *p = end - count; p < end; p++) value = value * 10 + (uint64_t)(*p - '0');
    return value;
}
#endif

// Reads a whole number of up to 16 digits and no sign. Returns its end, or NULL where there is none.
static inline const char *scan_count(const char *p, int64_t *count) {
    int length = __builtin_ctzll(find_non_digits(p));
    if (length == 0 || length > 16) return NULL;
    *count = (int64_t)digits_before(p + length, length);
    return p + length;
}

static inline const char *scan_exponent(const char *p, int *exponent) {
    bool negative = *p == '-';
    p += negative || *p == '+';
    int64_t size = 0;
    p = scan_count(p, &size);
    if (!p || size > 9999) return NULL;
    *exponent += negative ? (int)-size : (int)size;
    return p;
}

typedef struct Scanned {
    const char *end; // NULL where the text is not plain
    double value;
    bool whole; // it has neither a point nor an exponent
} Scanned;

static inline double round_decimal(Decimal decimal) {
    // Both operands are exact, so the one division rounds correctly.
    if (decimal.digits <= UINT64_C(1) << 53 && decimal.exponent <= 0 && decimal.exponent > -19)
        return (double)(int64_t)decimal.digits / (double)(int64_t)POWERS_OF_TEN[-decimal.exponent];
    return decimal_to_real(decimal);
}

__attribute__((always_inline)) static inline Scanned scan_decimal(const char *p, char point) {
    uint64_t negative = *p == '-', stops = find_non_digits(p) & ~negative;
    int point_at = __builtin_ctzll(stops), before = point_at - (int)negative;
    bool has_point = p[point_at] == point;
    int length = has_point ? __builtin_ctzll(stops & (stops - 1)) : point_at;
    int after = has_point ? length - point_at - 1 : 0;
    if (before > 16 || after > 19 || before + after == 0 || length >= 32) return (Scanned){0};

    const char *end = p + length;
    uint64_t whole = digits_before(p + point_at, before), fraction = digits_before(end, after < 16 ? after : 16);
    if (after > 16) {
        fraction += digits_before(end - 16, after - 16) * POWERS_OF_TEN[16];
    }
    if (before + after > 19 && whole > 0) return (Scanned){0};
    Decimal decimal = {whole * POWERS_OF_TEN[after] + fraction, -after};
    bool has_exponent = (*end | 0x20) == 'e';
    if (has_exponent) end = scan_exponent(end + 1, &decimal.exponent);
    double size = round_decimal(decimal);
    if (size < 0) return (Scanned){0};
    return (Scanned){end, real_from_bits(real_bits(size) | negative << 63), !has_point && !has_exponent};
}
