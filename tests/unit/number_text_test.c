// Numbers as text and back.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <float.h>
#include <string.h>

#include "runtime/missing.h"
#include "runtime/text/numbers.h"

static double read_text(const char *text) {
    double x = 0;
    assert_true(real_from_text(text, strlen(text), &x));
    return x;
}

static uint64_t next_bits(uint64_t *state) {
    *state = *state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return *state;
}

static void seventeen_digits_read_back_exactly(void **unused) {
    (void)unused;
    uint64_t state = 1;
    for (int i = 0; i < 20000; i++) {
        double x = real_from_bits(next_bits(&state));
        char text[NUMBER_TEXT_SIZE];
        real_to_text(x, 17, i % 2 ? 0 : 999, text);
        if (isfinite(x)) assert_true(read_text(text) == x);
    }
}

static void the_widest_layout_fits(void **unused) {
    (void)unused;
    const double extremes[] = {-DBL_MAX, DBL_TRUE_MIN};
    RealFormat format = real_format(extremes, 2, (NumberStyle){22, INT32_MAX, 20, 2});
    char text[NUMBER_TEXT_SIZE];
    assert_false(format.scientific);
    assert_int_equal(real_write(extremes[0], format, text), format.width);
}

static void reads_what_r_reads(void **unused) {
    (void)unused;
    assert_true(read_text(" +1.5e3\n") == 1500);
    assert_true(read_text("-0x1.8p1") == -3);
    assert_true(read_text("1D2") == 100);
    assert_true(read_text("1e") == 1);
    assert_true(read_text("1e999") == INFINITY);
    assert_true(read_text("1e-999") == 0);
    assert_true(read_text("-infinity") == -INFINITY);
    assert_true(real_is_na(read_text("NA")));
    assert_true(isnan(read_text("NaN")) && !real_is_na(read_text("NaN")));
}

static void refuses_the_rest(void **unused) {
    (void)unused;
    const char *const texts[] = {"", " ", "-", ".", "--1", "1 2", "1x", "0x", "0x-1", "e5", "nan(1)", "Infe", "1,5"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        double x;
        assert_false(real_from_text(texts[i], strlen(texts[i]), &x));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(seventeen_digits_read_back_exactly),
        cmocka_unit_test(the_widest_layout_fits),
        cmocka_unit_test(reads_what_r_reads),
        cmocka_unit_test(refuses_the_rest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
