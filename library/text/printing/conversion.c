// printf's conversions, without its cost or its locale in the usual cases.
#include "library/text/printing/conversion.h"

#include <string.h>

#include "runtime/text/decimal.h"
#include "runtime/text/numbers.h"

bool conversion_flag(Conversion *conversion, char c) {
    switch (c) {
    case '-': return conversion->left = true;
    case '+': return conversion->plus = true;
    case ' ': return conversion->space = true;
    case '0': return conversion->zeros = true;
    case '#': return conversion->alternate = true;
    default: return false;
    }
}

static const char *sign_of(const Conversion *conversion, bool negative) {
    if (negative) return "-";
    if (conversion->plus) return "+";
    return conversion->space ? " " : "";
}

static void add_field(Text *text, const Conversion *conversion, const char *sign, const char *digits, bool zeros) {
    int64_t excess = conversion->width - (int64_t)(strlen(sign) + strlen(digits));
    if (!conversion->left && !zeros) text_repeat(text, ' ', excess);
    if (*sign) text_add_char(text, *sign);
    if (!conversion->left && zeros) text_repeat(text, '0', excess);
    text_add(text, digits);
    if (conversion->left) text_repeat(text, ' ', excess);
}

// A format that takes the width and the precision as arguments.
static void write_c_format(const Conversion *conversion, char format[16]) {
    const bool flags[] = {conversion->left, conversion->plus, conversion->space, conversion->zeros,
                          conversion->alternate};
    *format++ = '%';
    for (size_t i = 0; i < sizeof flags; i++)
        if (flags[i]) *format++ = "-+ 0#"[i];
    memcpy(format, (char[]){'*', '.', '*', conversion->letter, '\0'}, 5);
}

// Returns 0 where only printf can.
static int write_magnitude(const Conversion *conversion, double x, char digits[NUMBER_TEXT_SIZE]) {
    int precision = conversion->precision < 0 ? 6 : conversion->precision;
    if (conversion->alternate || !strchr("feg", conversion->letter)) return 0;
    if (conversion->letter == 'f') return real_write(x, (RealFormat){.decimals = precision}, digits);
    return decimal_write(x, conversion->letter, precision, digits, NUMBER_TEXT_SIZE);
}

void add_converted_real(Text *text, const Conversion *conversion, double x) {
    char digits[NUMBER_TEXT_SIZE];
    if (isnan(x)) {
        add_field(text, conversion, conversion->space ? " " : "", real_is_na(x) ? "NA" : "NaN", false);
    } else if (isinf(x)) {
        add_field(text, conversion, sign_of(conversion, x < 0), "Inf", false);
    } else if (write_magnitude(conversion, fabs(x), digits) > 0) {
        add_field(text, conversion, sign_of(conversion, signbit(x)), digits, conversion->zeros);
    } else {
        write_c_format(conversion, digits);
        text_printf(text, digits, conversion->width, conversion->precision, x);
    }
}

void add_converted_integer(Text *text, const Conversion *conversion, int32_t x) {
    char digits[32];
    if (x == NA_INT) {
        add_field(text, conversion, "", "NA", false);
    } else if (conversion->letter == 'd' && conversion->precision < 0) {
        integer_to_text(x < 0 ? -x : x, digits);
        add_field(text, conversion, sign_of(conversion, x < 0), digits, conversion->zeros);
    } else {
        write_c_format(conversion, digits);
        text_printf(text, digits, conversion->width, conversion->precision, x);
    }
}

void add_converted_string(Text *text, const Conversion *conversion, const char *chars) {
    size_t bytes = conversion->precision < 0 ? strlen(chars) : strnlen(chars, (size_t)conversion->precision);
    int64_t excess = conversion->width - (int64_t)bytes;
    if (!conversion->left) text_repeat(text, ' ', excess);
    text_add_span(text, chars, bytes);
    if (conversion->left) text_repeat(text, ' ', excess);
}
