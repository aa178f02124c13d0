// Correctly rounded conversions between doubles and decimals, from fast_float and the C++ library.
#pragma once

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

// Reads the longest number that starts at `first`, and returns its end, or NULL where there is none.
const char *decimal_read(const char *first, const char *last, double *x);
// The same for the digits after "0x".
const char *hexadecimal_read(const char *first, const char *last, double *x);
// As printf's %.*f, %.*e or %.*g, by `conversion`. Returns the length, which is 0 where `size` is too small.
int decimal_write(double x, char conversion, int precision, char *text, size_t size);

#ifdef __cplusplus
}
#endif
