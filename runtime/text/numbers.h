// Numbers as text and back, as R writes and reads them, in any locale. Callable from any thread.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Room for the widest number that a RealFormat can ask for.
enum { NUMBER_TEXT_SIZE = 720 };

// The shortest fixed or scientific form that shows x to `digits` significant digits, with `scipen` as the penalty on
// the scientific one: what cat() (7 digits) and as.character() (15) give. Each writer returns the length.
int real_to_text(double x, int digits, int scipen, char text[NUMBER_TEXT_SIZE]);
int complex_to_text(double _Complex x, int digits, int scipen, char text[2 * NUMBER_TEXT_SIZE]);
// Needs 21 bytes. NA is the caller's concern.
int integer_to_text(int64_t x, char *text);

// Reads all of text[0 .. length) as a decimal or hexadecimal number, Inf, NaN or NA, correctly rounded and in any
// locale. White space around it is allowed. Returns false where it is anything else.
bool real_from_text(const char *text, size_t length, double *x);

// ---- One layout for many numbers, as print() and format() choose it

typedef struct NumberStyle {
    int digits, scipen;
    int min_decimals; // format()'s nsmall
    int na_width;
} NumberStyle;

typedef struct RealFormat {
    int width, decimals;
    bool scientific, long_exponent;
} RealFormat;

typedef struct ComplexFormat {
    RealFormat re, im; // the imaginary part's is that of its magnitude
    int width, digits;
} ComplexFormat;

RealFormat real_format(const double *cells, int64_t count, NumberStyle style);
ComplexFormat complex_format(const double _Complex *cells, int64_t count, NumberStyle style);
// Neither pads on the left.
int real_write(double x, RealFormat format, char text[NUMBER_TEXT_SIZE]);
int complex_write(double _Complex x, ComplexFormat format, char text[2 * NUMBER_TEXT_SIZE]);
