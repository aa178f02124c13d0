// Laying out the digits of a number.
#include "formats/text/decimal_print.h"

#include <endian.h>
#include <stdlib.h>

#include "formats/text/decimal_scan.h"

enum { MOST_DIGITS = 17, TABLE_DIGITS = 15, EXACT_SCIPEN = 2 };

static inline int digit_count(uint64_t x) {
    int guess = (64 - __builtin_clzll(x | 1)) * 1233 >> 12; // 1233 / 4096 is just under log10(2)
    return guess + ((x | 1) >= POWERS_OF_TEN[guess]);
}

// Eight digits in the order of memory, split in halves three times over with all lanes at once.
static inline uint64_t eight_digits(uint64_t x) {
    uint64_t fours = x / 10000 | x % 10000 << 32;
    uint64_t hundreds = (fours * 10486 >> 20) & 0x0000007F0000007F;
    uint64_t pairs = hundreds | (fours - hundreds * 100) << 16;
    uint64_t tens = (pairs * 103 >> 10) & 0x000F000F000F000F;
    return htole64((tens | (pairs - tens * 10) << 8) + 0x3030303030303030);
}

// Writes the `count` digits of x, and zeros after them up to 17.
static inline void put_digits(char *out, uint64_t x, int count) {
    x *= POWERS_OF_TEN[MOST_DIGITS - count];
    uint64_t top = x / 100000000, parts[] = {eight_digits(top % 100000000), eight_digits(x % 100000000)};
    out[0] = (char)('0' + top / 100000000);
    memcpy(out + 1, parts, sizeof parts);
}

char *put_integer(char *out, int64_t x) {
    *out = '-';
    out += x < 0;
    uint64_t size = (uint64_t)llabs(x);
    int count = digit_count(size);
    if (count > 8) {
        put_digits(out, size, count);
    } else {
        uint64_t digits = eight_digits(size * POWERS_OF_TEN[8 - count]);
        memcpy(out, &digits, sizeof digits);
    }
    return out + count;
}

static char *put_scientific(char *out, uint64_t digits, int count, int exponent) {
    put_digits(out + 1, digits, count);
    out[0] = out[1];
    out[1] = '.';
    out += count + (count > 1);
    *out++ = 'e';
    *out++ = exponent < 0 ? '-' : '+';
    *out = '0';
    return put_integer(out + (abs(exponent) < 10), abs(exponent));
}

// The digits move down over the gap that the point leaves, or follow "0." and some zeros.
static inline char *put_fixed(char *out, uint64_t digits, int count, int before) {
    if (before >= count) {
        memset(out, '0', 32);
        put_digits(out, digits, count);
        return out + before;
    }
    int zeros = (1 - before) * (before < 1);
    memset(out, '0', 16);
    put_digits(out + 1 + zeros, digits, count);
    int place = 0;
    do out[place] = ((volatile char *)out)[place + 1]; // a call to memmove() would cost more than these few bytes
    while (++place < before);
    out[place] = '.';
    return out + 1 + zeros + count;
}

// R's choice: fixed notation, unless it is wider by more than `scipen`.
static inline char *put_decimal(char *out, bool negative, Decimal decimal, int scipen) {
    *out = '-';
    out += negative;
    int count = digit_count(decimal.digits), before = count + decimal.exponent;
    int fixed_width = before >= count ? before : count + 1 + (1 - before) * (before < 1);
    if (fixed_width <= count + (count > 1) + 4 + scipen) return put_fixed(out, decimal.digits, count, before);
    return put_scientific(out, decimal.digits, count, before - 1);
}

char *put_exact(char *out, double x) {
    if (!isfinite(x)) return stpcpy(out, isnan(x) ? (real_is_na(x) ? "NA" : "NaN") : x > 0 ? "Inf" : "-Inf");
    if (x == 0) return stpcpy(out, signbit(x) ? "-0" : "0");
    if (fabs(x) < 1e15 && x == (double)(int64_t)x) return put_integer(out, (int64_t)x);
    return put_decimal(out, x < 0, shortest_decimal(fabs(x)), EXACT_SCIPEN);
}

// In this range a power of ten that is exact scales x to 15 digits, and fma() gives what the product lost, so the
// rounding is that of the true value. Returns no digits outside the range, or too near a tie to agree with R.
static inline Decimal round_to_table_digits(double x) {
    if (!(x >= 1e-7 && x < 1e14)) return (Decimal){0};
    int binary_exponent = (int)(real_bits(x) >> 52) - 1023;
    int shift = TABLE_DIGITS - 1 - ((binary_exponent * 1233 + (64 << 12)) / 4096 - 64);
    shift -= x * REAL_POWERS_OF_TEN[shift] >= 1e15;
    double scaled = x * REAL_POWERS_OF_TEN[shift];
    int64_t digits = (int64_t)scaled;
    double rest = scaled - (double)digits + fma(x, REAL_POWERS_OF_TEN[shift], -scaled);
    if (fabs(rest - 0.5) < 1e-3 || scaled < 1e14) return (Decimal){0};
    Decimal decimal = {(uint64_t)digits + (rest > 0.5), -shift};
    while (decimal.digits % 10000 == 0) decimal = (Decimal){decimal.digits / 10000, decimal.exponent + 4};
    while (decimal.digits % 10 == 0) decimal = (Decimal){decimal.digits / 10, decimal.exponent + 1};
    return decimal;
}

char *put_rounded(char *out, double x, int scipen) {
    if (x == 0 && scipen >= 0) return stpcpy(out, "0");
    Decimal decimal = round_to_table_digits(fabs(x));
    if (decimal.digits == 0) return out + real_to_text(x, TABLE_DIGITS, scipen, out);
    return put_decimal(out, x < 0, decimal, scipen);
}
