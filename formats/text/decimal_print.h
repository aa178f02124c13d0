// The hot path of every text writer. Each function returns the end of the text, and may scribble past it.
#pragma once

#include <stdint.h>

#include "runtime/text/numbers.h"

// The room that each function needs, but for put_rounded(), which needs NUMBER_TEXT_SIZE.
enum { PRINTED_NUMBER_BYTES = 64 };

char *put_integer(char *out, int64_t x);
// The fewest digits that read back as the same bits.
char *put_exact(char *out, double x);
// As real_to_text() with 15 digits, which is how R writes tables.
char *put_rounded(char *out, double x, int scipen);
