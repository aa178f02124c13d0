// Measuring and writing the cells of atomic vectors.
#include "library/text/printing/column.h"

#include <complex.h>

#include "runtime/text/utf8.h"

enum { MAX_DIGITS = 22 };

CellStyle default_cell_style(const Runtime *rt) { return (CellStyle){.numbers = {rt->digits, rt->scipen}}; }

int digits_argument(const Call *call, int index) {
    if (is_null(call->args[index]) || is_missing(call->args[index])) return call->rt->digits;
    int32_t digits = as_integer(call->rt, call->args[index]);
    if (digits < 0 || digits > MAX_DIGITS) raise_invalid_argument(call, index);
    return digits;
}

Justify justify_argument(const Call *call, int index) {
    return (Justify)choice_argument(call, index, (const char *const[]){"left", "right", "centre", "none", NULL});
}

int decimal_width(int64_t n) {
    int width = 1 + (n < 0);
    while ((n /= 10) != 0) width++;
    return width;
}

// The spaces that go before something `excess` narrower than its field; the rest go after it.
static int64_t padding_before(int64_t excess, Justify justify) {
    if (excess <= 0 || justify == JUSTIFY_LEFT || justify == JUSTIFY_NONE) return 0;
    return justify == JUSTIFY_RIGHT ? excess : excess / 2;
}

void add_justified(Text *text, const char *chars, int64_t width, Justify justify) {
    int64_t excess = width > 0 && justify != JUSTIFY_NONE ? width - utf8_width(chars) : 0;
    int64_t before = padding_before(excess, justify);
    text_repeat(text, ' ', before);
    text_add(text, chars);
    text_repeat(text, ' ', excess - before);
}

static const char *na_text(const Column *column) {
    const CellStyle *style = &column->style;
    if (style->na) return style->na;
    return column->type == T_STRING && !style->quote ? "<NA>" : "NA";
}

bool is_na_cell(const Column *column, int64_t i) {
    switch (column->type) {
    case T_REAL: return real_is_na(((const double *)column->cells)[i]);
    case T_STRING: return !((const char *const *)column->cells)[i];
    case T_COMPLEX: {
        Complex x = ((const Complex *)column->cells)[i];
        return complex_is_na(x);
    }
    default: return ((const int32_t *)column->cells)[i] == NA_INT;
    }
}

// Of a logical, an integer or a string, whose text does not depend on the other cells.
static int64_t own_width(const Column *column, int64_t i) {
    if (is_na_cell(column, i)) return column->style.numbers.na_width;
    if (column->type == T_STRING) {
        const char *chars = ((const char *const *)column->cells)[i];
        return escaped_width(chars, column->style.quote);
    }
    int32_t x = ((const int32_t *)column->cells)[i];
    if (column->type == T_INTEGER) return decimal_width(x);
    return x ? 4 : 5;
}

Column column_of(Runtime *rt, Value v, int64_t start, int64_t count, CellStyle style) {
    Column column = {type_of(v), vector_cells(rt, v), style};
    column.style.numbers.na_width = (int)utf8_width(na_text(&column));
    column.width = column.type <= T_INTEGER;
    if (count == 0) return column;
    if (column.type == T_REAL) {
        column.real = real_format((const double *)column.cells + start, count, column.style.numbers);
        column.width = column.real.width;
    } else if (column.type == T_COMPLEX) {
        column.imaginary = complex_format((const Complex *)column.cells + start, count, column.style.numbers);
        column.width = column.imaginary.width;
    } else {
        for (int64_t i = start; i < start + count; i++) {
            int64_t width = own_width(&column, i);
            column.width = larger(column.width, width);
        }
    }
    return column;
}

static void add_string_cell(Text *text, const Column *column, int64_t i, int64_t width, Justify justify) {
    const char *chars = ((const char *const *)column->cells)[i];
    int64_t excess = justify == JUSTIFY_NONE ? 0 : width - own_width(column, i);
    int64_t before = padding_before(excess, justify);
    text_repeat(text, ' ', before);
    if (column->style.verbatim)
        text_add(text, chars);
    else
        text_add_escaped(text, chars, column->style.quote);
    text_repeat(text, ' ', excess - before);
}

static int write_number(const Column *column, int64_t i, char *chars) {
    if (column->type == T_REAL) return real_write(((const double *)column->cells)[i], column->real, chars);
    if (column->type == T_COMPLEX) return complex_write(((const Complex *)column->cells)[i], column->imaginary, chars);
    return integer_to_text(((const int32_t *)column->cells)[i], chars);
}

void add_cell(Text *text, const Column *column, int64_t i, int64_t width, Justify justify) {
    if (is_na_cell(column, i)) {
        add_justified(text, na_text(column), width, justify);
    } else if (column->type == T_STRING) {
        add_string_cell(text, column, i, width, justify);
    } else if (column->type == T_LOGICAL) {
        add_justified(text, ((const int32_t *)column->cells)[i] ? "TRUE" : "FALSE", width, justify);
    } else {
        char chars[2 * NUMBER_TEXT_SIZE];
        int length = write_number(column, i, chars);
        text_repeat(text, ' ', width - length);
        text_add_span(text, chars, (size_t)length);
    }
}
