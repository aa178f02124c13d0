// The C face of fast_float and std::to_chars.
#include "runtime/text/decimal.h"

#include <charconv>

#include <fast_float/fast_float.h>

const char *decimal_read(const char *first, const char *last, double *x) {
    auto result = fast_float::from_chars(first, last, *x);
    return result.ec == std::errc::invalid_argument ? nullptr : result.ptr;
}

const char *hexadecimal_read(const char *first, const char *last, double *x) {
    long double wide = 0; // its range lets a double overflow to Inf and underflow to 0
    auto result = std::from_chars(first, last, wide, std::chars_format::hex);
    *x = static_cast<double>(wide);
    return result.ec == std::errc() ? result.ptr : nullptr;
}

int decimal_write(double x, char conversion, int precision, char *text, size_t size) {
    auto format = std::chars_format::general;
    if (conversion == 'f') format = std::chars_format::fixed;
    if (conversion == 'e') format = std::chars_format::scientific;
    auto result = std::to_chars(text, text + size - 1, x, format, precision);
    char *end = result.ec == std::errc() ? result.ptr : text;
    *end = '\0';
    return static_cast<int>(end - text);
}
