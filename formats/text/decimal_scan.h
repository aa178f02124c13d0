// The hot path of every text reader: a plain decimal number, read with almost no branches. It gives the same bits as
// real_from_text(), and leaves whatever is unusual to that.
#pragma once

#include <endian.h>
#include <string.h>

#include "formats/text/decimal_libraries.h"
#include "formats/text/wide.h"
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

// Reads a whole number of up to 18 digits and no sign. Returns its end, or NULL where there is none.
static inline const char *scan_count(const char *p, int64_t *count) {
    uint64_t word = 0;
    memcpy(&word, p, sizeof word);
    word = le64toh(word) ^ 0x3030303030303030;
    uint64_t others = ((word + 0x7676767676767676) | word) & 0x8080808080808080;
    int length = others ? __builtin_ctzll(others) / 8 : 8;
    if (length == 0) return NULL;
    // Neighbours are joined into pairs, fours and then all eight.
    word = (word << (64 - 8 * length)) * (10 << 8 | 1) >> 8 & 0x00FF00FF00FF00FF;
    word = word * (100 << 16 | 1) >> 16 & 0x0000FFFF0000FFFF;
    word = word * (UINT64_C(10000) << 32 | 1) >> 32;
    for (; is_digit(p[length]); length++) {
        if (length == 18) return NULL;
        word = word * 10 + (uint64_t)(p[length] - '0');
    }
    *count = (int64_t)word;
    return p + length;
}

typedef struct Scanned {
    const char *end; // NULL where the text is not plain
    double value;
    bool whole; // it has neither a point nor an exponent
} Scanned;

Scanned scan_decimal(const char *p, char point);
// The same, a byte at a time.
Scanned scan_decimal_narrow(const char *p, char point);
// The rest of a number whose digits end at `end`: an exponent, if any, and rounding.
Scanned finish_decimal(const char *end, Decimal decimal, bool negative, bool has_point);

// The powers of ten that a double holds exactly.
enum { EXACT_POWER = 22 };
static const double REAL_POWERS_OF_TEN[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
                                            1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

#ifdef WIDE
// All ones in the last `count` bytes.
WIDE static inline __m256i last_bytes(int64_t count) {
    static const int64_t EDGE[] = {0, 0, 0, 0, -1, -1, -1, -1};
    return load_wide((const char *)EDGE + count);
}

// The values of the first and the last 16 of the `count` digits before `end`. A point before the last `after` is left
// out.
WIDE static inline void join_digits(const char *end, int64_t count, int64_t after, uint64_t *high, uint64_t *low) {
    __m256i text = _mm256_blendv_epi8(load_wide(end - 33), load_wide(end - 32), last_bytes(after));
    __m256i digits = _mm256_and_si256(_mm256_subs_epu8(text, _mm256_set1_epi8('0')), last_bytes(count));
    __m256i pairs = _mm256_maddubs_epi16(digits, _mm256_set1_epi16(1 << 8 | 10));
    __m256i fours = _mm256_madd_epi16(pairs, _mm256_set1_epi32(1 << 16 | 100));
    __m256i eights = _mm256_madd_epi16(_mm256_packs_epi32(fours, fours), _mm256_set1_epi32(1 << 16 | 10000));
    __m256i halves =
        _mm256_add_epi64(_mm256_mul_epu32(eights, _mm256_set1_epi64x(100000000)), _mm256_srli_epi64(eights, 32));
    *high = (uint64_t)_mm256_extract_epi64(halves, 0);
    *low = (uint64_t)_mm256_extract_epi64(halves, 2);
}

// digits / 10^power: an estimate, corrected by its remainder to some 100 bits. Is false where even that lies too near
// the middle between two doubles to be sure of the rounding.
WIDE static inline bool divide_rounding(int64_t digits, int64_t power, double *quotient) {
    static const double INVERSES[] = {1e-0,  1e-1,  1e-2,  1e-3,  1e-4,  1e-5,  1e-6,  1e-7,
                                      1e-8,  1e-9,  1e-10, 1e-11, 1e-12, 1e-13, 1e-14, 1e-15,
                                      1e-16, 1e-17, 1e-18, 1e-19, 1e-20, 1e-21, 1e-22};
    double top = (double)digits, estimate = top * INVERSES[power];
    double remainder = __builtin_fma(-estimate, REAL_POWERS_OF_TEN[power], top) + (double)(digits - (int64_t)top);
    double correction = remainder * INVERSES[power];
    *quotient = __builtin_fma(correction, 1 + 0x1p-30, estimate);
    return *quotient == __builtin_fma(correction, 1 - 0x1p-30, estimate);
}

// scan_decimal() for a loop that is itself WIDE. One division is exact for digits up to 2^53, and faster, but long and
// short numbers mix unpredictably: so the first long one sets *has_long, and those after it go the same way.
WIDE static inline Scanned scan_decimal_wide(const char *p, char point, bool *has_long) {
    __m256i shifted = _mm256_add_epi8(load_wide(p), _mm256_set1_epi8(128 - '0'));
    uint32_t negative = *p == '-',
             stops = wide_bits(_mm256_cmpgt_epi8(shifted, _mm256_set1_epi8(-128 + 9))) & ~negative;
    int64_t length = _tzcnt_u32(stops), count = length - negative, after = 0;
    bool has_point = p[length] == point;
    if (has_point) {
        after = _tzcnt_u32(_blsr_u32(stops)) - length - 1;
        length += after + 1;
        count += after;
    }
    if (count == 0 || length >= 32) return (Scanned){0};
    const char *end = p + length;
    uint64_t high = 0, digits = 0;
    join_digits(end, count, has_point ? after : count, &high, &digits);
    if (high >= 900) return (Scanned){0};
    digits += high * POWERS_OF_TEN[16];
    double size = (double)(int64_t)digits;
    bool is_scaled = has_point;
    // A short negative exponent only moves the point.
    if ((*end | 0x20) == 'e' && end[1] == '-' && is_digit(end[2]) && (!is_digit(end[3]) || !is_digit(end[4]))) {
        int64_t exponent = 0;
        end = scan_count(end + 2, &exponent);
        if ((*end | 0x20) == 'e') return (Scanned){0};
        after += exponent;
        is_scaled = true;
    }
    bool rounded = after <= EXACT_POWER && (*end | 0x20) != 'e';
    if (rounded && is_scaled) {
        *has_long |= digits >> 53 != 0;
        if (*has_long)
            rounded = divide_rounding((int64_t)digits, after, &size);
        else
            size /= REAL_POWERS_OF_TEN[after];
    }
    if (!rounded) return finish_decimal(end, (Decimal){digits, (int)-after}, negative, is_scaled);
    return (Scanned){end, real_from_bits(real_bits(size) | (uint64_t)negative << 63), !is_scaled};
}
#endif
