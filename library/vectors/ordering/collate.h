// The order of strings, which is that of R with ICU's root collation: punctuation, digits, then letters whatever their
// case and accents, which only break ties. Letters outside the Latin alphabets follow, in the order of their codes.
#pragma once

#include <stdint.h>

// Negative, zero or positive as a sorts before, with or after b. It is zero only for equal strings. Neither may be NA.
int collate(const char *a, const char *b);
// A summary of the first characters: where two of these differ, they are ordered as their strings are.
uint64_t collation_prefix(const char *text);
