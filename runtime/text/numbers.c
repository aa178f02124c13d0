// Numbers as text and back: how many digits each needs, fixed against scientific, and the forms that R reads.
#include "runtime/text/numbers.h"

#include <complex.h>
#include <float.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/missing.h"
#include "runtime/text/decimal.h"

enum { EXACT_POWERS = 28, MAX_DECIMALS = 350 };

static long double power_of_ten(int exponent) {
    static const long double powers[EXACT_POWERS] = {
        1e0L,  1e1L,  1e2L,  1e3L,  1e4L,  1e5L,  1e6L,  1e7L,  1e8L,  1e9L,  1e10L, 1e11L, 1e12L, 1e13L,
        1e14L, 1e15L, 1e16L, 1e17L, 1e18L, 1e19L, 1e20L, 1e21L, 1e22L, 1e23L, 1e24L, 1e25L, 1e26L, 1e27L};
    return exponent >= 0 && exponent < EXACT_POWERS ? powers[exponent] : powl(10, exponent);
}

static long double shifted(double x, int places) {
    return places > 0 && places < EXACT_POWERS ? x * power_of_ten(places) : x / power_of_ten(-places);
}

// ---- The digits of one number

// A magnitude rounded to some digits: `count` of them are left without trailing zeros, the first at 10^exponent.
typedef struct Digits {
    int count, exponent;
} Digits;

static Digits many_digits_of(double magnitude, int digits) {
    char text[64];
    decimal_write(magnitude, 'e', digits - 1, text, sizeof text);
    while (digits > 1 && text[digits] == '0') digits--;
    return (Digits){digits, (int)strtol(strchr(text, 'e') + 1, NULL, 10)};
}

static Digits digits_of(double magnitude, int digits) {
    if (magnitude == 0) return (Digits){1, 0};
    if (digits > DBL_DIG) return many_digits_of(magnitude, digits);
    int exponent = (int)floor(log10(magnitude));
    long double scaled = shifted(magnitude, digits - 1 - exponent);
    if (digits > 0 && scaled < power_of_ten(digits - 1)) {
        scaled *= 10;
        exponent--;
    }
    int count = digits;
    for (int64_t whole = llrintl(scaled); count > 0 && whole % 10 == 0; whole /= 10) count--;
    return count == 0 ? (Digits){1, exponent + 1} : (Digits){count, exponent};
}

// Fixed notation shows every digit before the point, so 99997 stays five wide where three digits make it 1e+05.
static int places_before_point(double magnitude, int exponent, int digits) {
    if (exponent <= 0) return 1;
    if (exponent >= EXACT_POWERS || digits > DBL_DIG || magnitude >= power_of_ten(exponent)) return exponent + 1;
    double half_unit = 0.5 / (double)power_of_ten(larger(0, digits - exponent));
    return magnitude < power_of_ten(exponent) - half_unit ? exponent : exponent + 1;
}

// ---- The layout of many

// The most that any number seen so far needs.
typedef struct Needs {
    int before_point; // with the sign; 0 until a finite number is seen
    int decimals, digits;
    int special_width; // of NA, NaN and the infinities
    bool negative, long_exponent;
} Needs;

static const char *special_name(double x) {
    if (isnan(x)) return real_is_na(x) ? "NA" : "NaN";
    return x < 0 ? "-Inf" : "Inf";
}

static void needs_add(Needs *needs, double x, const NumberStyle *style) {
    if (!isfinite(x)) {
        int width = real_is_na(x) ? style->na_width : (int)strlen(special_name(x));
        needs->special_width = larger(needs->special_width, width);
        return;
    }
    Digits digits = digits_of(fabs(x), style->digits);
    int before_point = places_before_point(fabs(x), digits.exponent, style->digits) + (x < 0);
    needs->before_point = larger(needs->before_point, before_point);
    needs->decimals = larger(needs->decimals, style->digits == 0 ? 0 : digits.count - digits.exponent - 1);
    needs->digits = larger(needs->digits, digits.count);
    needs->negative |= x < 0;
    needs->long_exponent |= digits.exponent >= 100 || digits.exponent <= -100;
}

static RealFormat fixed_layout(const Needs *needs, int min_decimals) {
    if (needs->before_point == 0) return (RealFormat){0};
    int decimals = smaller(larger(needs->decimals, min_decimals), MAX_DECIMALS);
    return (RealFormat){needs->before_point + (decimals > 0) + decimals, decimals, false};
}

static RealFormat scientific_layout(const Needs *needs) {
    if (needs->before_point == 0) return (RealFormat){0};
    int decimals = needs->digits - 1;
    int width = needs->negative + 1 + (decimals > 0) + decimals + 4 + needs->long_exponent;
    return (RealFormat){width, decimals, true, needs->long_exponent};
}

// How much wider fixed notation is than scientific with its penalty.
static int64_t fixed_excess(const Needs *needs, int scipen) {
    return (int64_t)fixed_layout(needs, 0).width - scientific_layout(needs).width - scipen;
}

static RealFormat layout(const Needs *needs, bool fixed, int min_decimals) {
    RealFormat format = fixed ? fixed_layout(needs, min_decimals) : scientific_layout(needs);
    format.width = larger(format.width, needs->special_width);
    return format;
}

RealFormat real_format(const double *cells, int64_t count, NumberStyle style) {
    Needs needs = {0};
    for (int64_t i = 0; i < count; i++) needs_add(&needs, cells[i], &style);
    return layout(&needs, fixed_excess(&needs, style.scipen) <= 0, style.min_decimals);
}

static double rounded_to_places(double x, int places) {
    return isfinite(x) ? (double)(rintl(shifted(x, places)) / power_of_ten(places)) : x;
}

// Both parts are rounded at the last significant digit of the larger.
static double _Complex complex_rounded(double _Complex x, int digits) {
    double size = fmax(isfinite(creal(x)) ? fabs(creal(x)) : 0, isfinite(cimag(x)) ? fabs(cimag(x)) : 0);
    if (size == 0) return x;
    int places = larger(digits, 1) - 1 - (int)floor(log10(size));
    return __builtin_complex(rounded_to_places(creal(x), places), rounded_to_places(cimag(x), places));
}

ComplexFormat complex_format(const double _Complex *cells, int64_t count, NumberStyle style) {
    Needs re = {0}, im = {0};
    bool any_re = false, any_im = false, any_na = false;
    for (int64_t i = 0; i < count; i++) {
        if (complex_is_na(cells[i])) {
            any_na = true;
            continue;
        }
        double _Complex x = complex_rounded(cells[i], style.digits);
        needs_add(&re, creal(x), &style);
        needs_add(&im, fabs(cimag(x)), &style);
        any_re |= isfinite(creal(x)) && creal(cells[i]) != 0;
        any_im |= isfinite(cimag(x)) && cimag(cells[i]) != 0;
    }
    int64_t re_excess = fixed_excess(&re, style.scipen), im_excess = fixed_excess(&im, style.scipen);
    bool re_fixed = !any_re || (any_im ? re_excess + im_excess < 0 : re_excess <= 0);
    bool im_fixed = any_re ? !any_im || re_fixed : im_excess <= 0;
    ComplexFormat format = {layout(&re, re_fixed, style.min_decimals), layout(&im, im_fixed, style.min_decimals)};
    format.digits = style.digits;
    format.width = format.re.width > 0 ? format.re.width + format.im.width + 2 : 0;
    if (any_na) format.width = larger(format.width, style.na_width);
    return format;
}

// ---- Writing

static int copy_text(char *text, const char *from) { return (int)(stpcpy(text, from) - text); }

int integer_to_text(int64_t x, char *text) {
    char reversed[20];
    int count = 0, length = 0;
    uint64_t rest = x < 0 ? -(uint64_t)x : (uint64_t)x;
    do {
        reversed[count++] = (char)('0' + rest % 10);
        rest /= 10;
    } while (rest > 0);
    if (x < 0) text[length++] = '-';
    while (count > 0) text[length++] = reversed[--count];
    text[length] = '\0';
    return length;
}

// Fixed notation from one integer, where a long double's spare bits settle its rounding. Else returns 0.
static int write_fixed_quickly(double x, int decimals, char *text) {
    if (decimals >= EXACT_POWERS) return 0;
    long double scaled = fabs(x) * power_of_ten(decimals);
    if (scaled >= 1e16L) return 0;
    int64_t whole = llrintl(scaled);
    if (fabsl(scaled - whole) > 0.5L - 2 * LDBL_EPSILON * scaled - LDBL_EPSILON) return 0;
    char digits[24];
    int count = integer_to_text(whole, digits), length = 0;
    if (x < 0) text[length++] = '-';
    for (int place = larger(count, decimals + 1); place > 0; place--) {
        if (place == decimals) text[length++] = '.';
        text[length++] = (char)(place > count ? '0' : digits[count - place]);
    }
    text[length] = '\0';
    return length;
}

int real_write(double x, RealFormat format, char text[NUMBER_TEXT_SIZE]) {
    if (!isfinite(x)) return copy_text(text, special_name(x));
    int length = format.scientific ? 0 : write_fixed_quickly(x, format.decimals, text);
    if (length > 0) return length;
    return decimal_write(x == 0 ? 0 : x, format.scientific ? 'e' : 'f', format.decimals, text, NUMBER_TEXT_SIZE);
}

int complex_write(double _Complex x, ComplexFormat format, char text[2 * NUMBER_TEXT_SIZE]) {
    if (complex_is_na(x)) return copy_text(text, "NA");
    double _Complex rounded = complex_rounded(x, format.digits);
    int length = real_write(creal(rounded) == 0 ? 0 : creal(x), format.re, text);
    text[length++] = cimag(x) < 0 ? '-' : '+';
    char im[NUMBER_TEXT_SIZE];
    int im_length = real_write(cimag(rounded) == 0 ? 0 : fabs(cimag(x)), format.im, im);
    for (int i = im_length; i < format.im.width; i++) text[length++] = ' ';
    length += copy_text(text + length, im);
    return length + copy_text(text + length, "i");
}

int real_to_text(double x, int digits, int scipen, char text[NUMBER_TEXT_SIZE]) {
    if (fabs(x) < 1e5 && scipen >= 0 && x == (int32_t)x) return integer_to_text((int32_t)x, text);
    return real_write(x, real_format(&x, 1, (NumberStyle){digits, scipen, 0, 2}), text);
}

int complex_to_text(double _Complex x, int digits, int scipen, char text[2 * NUMBER_TEXT_SIZE]) {
    return complex_write(x, complex_format(&x, 1, (NumberStyle){digits, scipen, 0, 2}), text);
}

// ---- Reading

static bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
static bool is_sign(char c) { return c == '+' || c == '-'; }

// R also takes Fortran's 1D3, and an exponent with no digits.
static bool read_odd_exponent(const char *first, const char *marker, const char *last, double *x) {
    char text[NUMBER_TEXT_SIZE];
    size_t length = (size_t)(last - first);
    if (!*marker || !strchr("eEdD", *marker) || length >= sizeof text || marker[-1] > '9') return false;
    memcpy(text, first, length);
    text[marker - first] = 'e';
    if (last == marker + 1 || (last == marker + 2 && is_sign(marker[1]))) text[length++] = '0';
    return decimal_read(text, text + length, x) == text + length;
}

static bool read_magnitude(const char *first, const char *last, double *x) {
    if (first == last || is_sign(*first)) return false;
    if (last - first > 2 && first[0] == '0' && (first[1] == 'x' || first[1] == 'X'))
        return strchr("0123456789abcdefABCDEF.", first[2]) && hexadecimal_read(first + 2, last, x) == last;
    const char *end = decimal_read(first, last, x);
    if (end == last) return last[-1] != ')';
    return end && read_odd_exponent(first, end, last, x);
}

bool real_from_text(const char *text, size_t length, double *x) {
    const char *first = text, *last = text + length;
    while (first < last && is_space(*first)) first++;
    while (first < last && is_space(last[-1])) last--;
    if (first == last) return false;
    if (last - first == 2 && first[0] == 'N' && first[1] == 'A') {
        *x = NA_REAL;
        return true;
    }
    if (!read_magnitude(first + is_sign(*first), last, x)) return false;
    if (*first == '-') *x = -*x;
    return true;
}
