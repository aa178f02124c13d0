// A run of an atomic vector's cells, laid out at one width: what printing and format() share.
#pragma once

#include "frontend/builtin.h"
#include "runtime/text/numbers.h"

// In the order of format()'s choices.
typedef enum Justify { JUSTIFY_LEFT, JUSTIFY_RIGHT, JUSTIFY_CENTRE, JUSTIFY_NONE } Justify;

typedef struct CellStyle {
    NumberStyle numbers; // its na_width is worked out from `na`
    char quote;          // around strings, or 0
    const char *na;      // NULL for R's own forms
    bool verbatim;       // strings are written without the escapes that they are measured with
} CellStyle;

typedef struct Column {
    Type type;
    const void *cells; // of the whole vector
    CellStyle style;
    int64_t width;
    RealFormat real;
    ComplexFormat imaginary;
} Column;

// What options() asks for.
CellStyle default_cell_style(const Runtime *rt);
// The argument as a number of significant digits; NULL and MISSING stand for options(digits).
int digits_argument(const Call *call, int index);
// As choice_argument(), for "left", "right", "centre" and "none".
Justify justify_argument(const Call *call, int index);

Column column_of(Runtime *rt, Value v, int64_t start, int64_t count, CellStyle style);
bool is_na_cell(const Column *column, int64_t i);
// Adds cell i of the vector, padded to `width`.
void add_cell(Text *text, const Column *column, int64_t i, int64_t width, Justify justify);

void add_justified(Text *text, const char *chars, int64_t width, Justify justify);
// The number of characters in n written in decimal.
int decimal_width(int64_t n);
