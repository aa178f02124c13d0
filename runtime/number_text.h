// Single numbers as text and back, as R writes and reads them. Callable from any thread.
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { NUMBER_TEXT_SIZE = 400 };

// The shortest fixed or scientific form that shows x to `digits` significant digits, with `scipen` as the penalty on
// the scientific one: what cat() (7 digits) and as.character() (15) give. Returns the length.
int real_to_text(double x, int digits, int scipen, char text[NUMBER_TEXT_SIZE]);
int complex_to_text(double _Complex x, int digits, int scipen, char text[2 * NUMBER_TEXT_SIZE]);

// Reads all of text[0 .. length) as a decimal or hexadecimal number, Inf, NaN or NA, correctly rounded and in any
// locale. White space around it is allowed. Returns false where it is anything else.
bool real_from_text(const char *text, size_t length, double *x);
