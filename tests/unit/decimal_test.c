// The fast paths between numbers and text agree, bit for bit, with the general ones.
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

#include "formats/text/decimal_print.h"
#include "formats/text/decimal_scan.h"

enum { TRIALS = 100000 };

static double any_double(unsigned short *seed) {
    return real_from_bits((uint64_t)(uint32_t)jrand48(seed) << 32 | (uint32_t)jrand48(seed));
}

// Of everyday size, and often with few digits, or next to a power of ten.
static double everyday_double(unsigned short *seed) {
    double scale = pow(10, (double)(nrand48(seed) % 28) - 10), x = erand48(seed) + erand48(seed) * 0x1p-48 - 0.5;
    switch (nrand48(seed) % 4) {
    case 0: return round(x * 1000) * scale;
    case 1: return scale * (1 + round(x * 40) * 0x1p-52);
    default: return x * scale;
    }
}

static char *add_digits(char *p, long count, unsigned short *seed) {
    for (long zeros = nrand48(seed) % 4 == 0 ? count / 2 : 0; count > 0; count--)
        *p++ = (char)('0' + (zeros-- > 0 ? 0 : nrand48(seed) % 10));
    return p;
}

#ifdef WIDE
WIDE static Scanned scan_dividing(const char *p) { return scan_decimal_wide(p, '.', &(bool){false}); }
#endif

static Scanned scan_one_way(const char *p, int way) {
#ifdef WIDE
    if (way == 0 && has_wide()) return scan_dividing(p);
#endif
    return (way == 1 ? scan_decimal_narrow : scan_decimal)(p, '.');
}

static void scanning_agrees_with_strtod(void **state) {
    (void)state;
    unsigned short seed[3] = {1};
    int scanned_count = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        char padded[4 * SCAN_PADDING] = "", *text = padded + SCAN_PADDING, *end = text;
        memset(padded, '7', SCAN_PADDING);
        if (trial % 2) *end++ = '-';
        end = add_digits(end, nrand48(seed) % (trial % 3 ? 3 : 22), seed);
        if (trial % 7) end = add_digits(stpcpy(end, "."), nrand48(seed) % 24, seed);
        if (trial % 5 == 0) end += sprintf(end, "e%ld", nrand48(seed) % 700 - 350);
        stpcpy(end, ",12");
        Scanned scanned = scan_one_way(text, trial / 210 % 3);
        if (!scanned.end) continue;
        scanned_count++;
        assert_ptr_equal(scanned.end, end);
        if (real_bits(scanned.value) != real_bits(strtod(text, NULL)))
            fail_msg("%s read as %.17g", text, scanned.value);
    }
    assert_true(scanned_count > TRIALS / 2);
}

// Each lies exactly between two doubles, where an estimate cannot decide.
static void ties_go_to_even(void **state) {
    (void)state;
    unsigned short seed[3] = {4};
    for (int trial = 0; trial < TRIALS / 10; trial++) {
        static const char *const HALVES[] = {"5", "25", "75", "125", "375"};
        int kind = trial % 5, bits = 52 - (kind + 1) / 2;
        char padded[4 * SCAN_PADDING] = "", *text = padded + SCAN_PADDING;
        sprintf(text, "%lld.%s", (1LL << bits) + nrand48(seed), HALVES[kind]);
        Scanned scanned = scan_decimal(text, '.');
        assert_true(!scanned.end || scanned.value == strtod(text, NULL));
    }
}

static void exact_text_reads_back(void **state) {
    (void)state;
    unsigned short seed[3] = {2};
    for (int trial = 0; trial < TRIALS; trial++) {
        double x = trial % 2 ? any_double(seed) : everyday_double(seed);
        char text[PRINTED_NUMBER_BYTES];
        *put_exact(text, x) = '\0';
        if (!isnan(x) && real_bits(strtod(text, NULL)) != real_bits(x)) fail_msg("%.17g written as %s", x, text);
    }
}

static void rounded_text_is_that_of_r(void **state) {
    (void)state;
    unsigned short seed[3] = {3};
    for (int trial = 0; trial < TRIALS; trial++) {
        double x = everyday_double(seed);
        int scipen = trial % 4 ? 0 : (int)(nrand48(seed) % 30) - 6;
        char fast[NUMBER_TEXT_SIZE], general[NUMBER_TEXT_SIZE];
        *put_rounded(fast, x, scipen) = '\0';
        general[real_to_text(x, 15, scipen, general)] = '\0';
        assert_string_equal(fast, general);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(scanning_agrees_with_strtod), cmocka_unit_test(ties_go_to_even),
                                       cmocka_unit_test(exact_text_reads_back),
                                       cmocka_unit_test(rounded_text_is_that_of_r)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
