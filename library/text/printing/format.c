// format() and encodeString(): values as strings of a common width.
#include <string.h>

#include "frontend/vm.h"
#include "grammar/deparse.h"
#include "library/text/printing/conversion.h"
#include "library/text/printing/marks.h"
#include "library/text/printing/printer.h"
#include "library/text/strings.h"
#include "runtime/text/utf8.h"

enum { X, TRIM, DIGITS, NSMALL, JUSTIFY, WIDTH, NA_ENCODE, SCIENTIFIC, BIG_MARK };
enum { MAX_NSMALL = 20, DECISIVE_SCIPEN = 100, CODE_WIDTH = 60 };

typedef struct Format {
    CellStyle style;
    bool trim;
    Justify justify; // of strings
    int64_t width;
    bool keep_na; // an NA string stays NA
    Marks marks;
} Format;

static Value cells_as_strings(Runtime *rt, Value x, const Format *format) {
    int64_t length = length_of(x);
    Column column = column_of(rt, x, 0, length, format->style);
    int64_t width = format->trim || format->width > column.width ? format->width : column.width;
    if (format->trim) column.imaginary.im.width = 0;
    Value result = vector_new(rt, T_STRING, length);
    Text text = text_new(rt);
    for (int64_t i = 0; i < length; i++) {
        if (format->keep_na && is_string(x) && !string_at(x, i)) {
            string_set(rt, result, i, NULL);
            continue;
        }
        add_cell(&text, &column, i, width, is_string(x) ? format->justify : JUSTIFY_RIGHT);
        take_text(result, i, &text);
    }
    return result;
}

static void pad_to_common_width(Runtime *rt, Value strings) {
    Column column = column_of(rt, strings, 0, length_of(strings), (CellStyle){.verbatim = true});
    Text text = text_new(rt);
    for (int64_t i = 0; i < length_of(strings); i++) {
        add_cell(&text, &column, i, column.width, JUSTIFY_RIGHT);
        take_text(strings, i, &text);
    }
}

static Value format_atomic(Runtime *rt, Value x, Format format) {
    if (is_string(x)) {
        format.trim = false;
        format.style.na = format.keep_na ? "" : "NA";
        Value result = cells_as_strings(rt, x, &format);
        copy_attributes(rt, result, x);
        return result;
    }
    Value result = cells_as_strings(rt, x, &format);
    apply_marks(rt, result, &format.marks, format.trim);
    bool shortened = format.marks.drop_zeros && type_of(x) != T_INTEGER;
    if (*format.marks.big && !format.trim && !shortened) pad_to_common_width(rt, result);
    copy_shape_attributes(rt, result, x);
    return result;
}

static Value format_value(Runtime *rt, Value x, Format format);

// Each item becomes one string, with commas between its elements.
static Value format_list(Runtime *rt, Value list, Format format) {
    Value result = vector_new(rt, T_STRING, length_of(list));
    Text text = text_new(rt);
    for (int64_t i = 0; i < length_of(list); i++) {
        Scope scope = scope_open(rt);
        Value item = list_at(list, i);
        if (is_list(item)) item = CALL_BASE(rt, "unlist", item);
        Value parts = format_value(rt, item, format);
        for (int64_t part = 0; part < length_of(parts); part++)
            text_printf(&text, "%s%s", part > 0 ? ", " : "", string_at(parts, part) ?: "NA");
        take_text(result, i, &text);
        scope_close(rt, scope);
    }
    copy_shape_attributes(rt, result, list);
    return result;
}

static Value format_value(Runtime *rt, Value x, Format format) {
    check_stack(rt);
    if (is_atomic(x)) return format_atomic(rt, x, format);
    if (is_list(x)) return format_list(rt, x, format);
    if (is_env(x)) return string_value(rt, "<environment>");
    return deparse_lines(rt, x, CODE_WIDTH);
}

static int scipen_argument(const Call *call) {
    Value scientific = call->args[SCIENTIFIC];
    if (is_missing(scientific)) return call->rt->scipen;
    if (!is_number(scientific) || length_of(scientific) != 1) raise_invalid_argument(call, SCIENTIFIC);
    int32_t value = as_integer(call->rt, scientific);
    if (value == NA_INT) return call->rt->scipen;
    if (type_of(scientific) != T_LOGICAL) return value;
    return value ? -DECISIVE_SCIPEN : 4 * DECISIVE_SCIPEN;
}

static int64_t width_argument(const Call *call, int index) {
    int32_t width = is_null(call->args[index]) ? 0 : integer_argument(call, index);
    if (width > FIELD_LIMIT) raise_invalid_argument(call, index);
    return width;
}

static Value format(Call *call) {
    Value x = call->args[X];
    int32_t min_decimals = integer_argument(call, NSMALL);
    if (min_decimals < 0 || min_decimals > MAX_NSMALL) raise_invalid_argument(call, NSMALL);
    NumberStyle numbers = {digits_argument(call, DIGITS), scipen_argument(call), min_decimals};
    Format wanted = {.style = {numbers, .verbatim = true},
                     .trim = is_missing(call->args[TRIM]) ? is_list(x) : flag_argument(call, TRIM),
                     .justify = justify_argument(call, JUSTIFY),
                     .width = width_argument(call, WIDTH),
                     .keep_na = !flag_argument(call, NA_ENCODE),
                     .marks = marks_arguments(call, BIG_MARK)};
    return format_value(call->rt, x, wanted);
}

static Value encode_string(Call *call) {
    Runtime *rt = call->rt;
    Value x = as_strings(rt, call->args[0]), width = call->args[1];
    bool common_width = is_null(width) || as_integer(rt, width) == NA_INT;
    Format wanted = {.style.quote = *string_argument(call, 2),
                     .trim = !common_width,
                     .justify = justify_argument(call, 4),
                     .width = common_width ? 0 : width_argument(call, 1),
                     .keep_na = !flag_argument(call, 3)};
    if (wanted.keep_na) wanted.style.na = "";
    Value result = cells_as_strings(rt, x, &wanted);
    copy_attributes(rt, result, x);
    attr_set(rt, result, SYM(rt, class), NIL);
    return result;
}

static Value format_info(Call *call) {
    Runtime *rt = call->rt;
    Value x = call->args[0];
    if (!is_atomic(x)) raise_error(rt, "atomic vector arguments only");
    if (type_of(x) == T_COMPLEX) raise_unsupported(rt, "format.info of complex numbers");
    CellStyle style = {{digits_argument(call, 1), rt->scipen, integer_argument(call, 2)}, .na = "NA"};
    Column column = column_of(rt, x, 0, length_of(x), style);
    if (type_of(x) != T_REAL) return count_value(column.width);
    int32_t exponent = column.real.scientific + column.real.long_exponent;
    return integers_value(rt, (int32_t[]){column.real.width, column.real.decimals, exponent}, 3);
}

BUILTINS(format) = {
    {"format",
     "x, trim = .optional, digits = NULL, nsmall = 0, justify = \"left\", width = NULL, na.encode = TRUE, "
     "scientific = .optional, " MARK_FORMALS ", ...",
     format, GENERIC, "Turns values into strings of a common width and number of decimals.",
     "format(c(1234.5678, 2), nsmall = 2, big.mark = \",\")"},
    {"format.info", "x, digits = NULL, nsmall = 0", format_info, 0,
     "The width that format() would use and, for doubles, its decimals and the size of its exponent.",
     "format.info(123.456)"},
    {"encodeString", "x, width = 0, quote = \"\", na.encode = TRUE, justify = \"left\"", encode_string, 0,
     "Escapes strings as print() does, and pads them.", "encodeString(\"a\\tb\", quote = '\"', width = 8)"},
    {0},
};
