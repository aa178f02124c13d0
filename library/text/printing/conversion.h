// One conversion of C's printf, such as %-8.3f: what sprintf() and formatC() share.
#pragma once

#include "runtime/text/text.h"

enum { FIELD_LIMIT = 1 << 20 };

typedef struct Conversion {
    bool left, plus, space, zeros, alternate;
    int width;
    int precision; // negative where there is none
    char letter;
} Conversion;

// Sets the flag that `c` stands for, and returns false where it stands for none.
bool conversion_flag(Conversion *conversion, char c);

// Each writes R's names for NA, NaN and the infinities.
void add_converted_real(Text *text, const Conversion *conversion, double x);
void add_converted_integer(Text *text, const Conversion *conversion, int32_t x);
// The width and the precision count bytes, as R's do.
void add_converted_string(Text *text, const Conversion *conversion, const char *chars);
