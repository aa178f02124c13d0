// sprintf(): formats are parsed into pieces once, and then applied to each element.
#include <ctype.h>
#include <string.h>

#include "library/text/printing/conversion.h"
#include "library/text/strings.h"

enum { NO_ARGUMENT = -1 };

// Literal text, and the conversion that follows it, if any.
typedef struct Piece {
    const char *literal;
    size_t literal_length;
    const char *source; // of the conversion, for messages
    int source_length;
    Conversion conversion;
    int argument, width_argument, precision_argument;
    const void *cells; // the argument's, as `type`
    Type type;
    int64_t length;
} Piece;

typedef struct Formatter {
    Runtime *rt;
    const Value *arguments;
    int argument_count, next_argument;
    bool *used;
    Value *strings; // each argument as strings, where that has been needed, else NULL
    Piece *pieces;
    int piece_count;
} Formatter;

// ---- Parsing

static int read_count(Runtime *rt, const char **at) {
    int count = 0;
    for (; isdigit((unsigned char)**at); ++*at) {
        count = count * 10 + (**at - '0');
        if (count > FIELD_LIMIT) raise_error(rt, "field width or precision is too large");
    }
    return count;
}

// Reads "n$", where it stands next.
static int read_position(const Formatter *formatter, const char **at) {
    const char *end = *at;
    int position = read_count(formatter->rt, &end);
    if (*end != '$' || position == 0) return NO_ARGUMENT;
    if (position > formatter->argument_count)
        raise_error(formatter->rt, "reference to non-existent argument %d", position);
    *at = end + 1;
    return position - 1;
}

static int claim_argument(Formatter *formatter, int position) {
    if (position == NO_ARGUMENT) position = formatter->next_argument++;
    if (position >= formatter->argument_count) raise_error(formatter->rt, "too few arguments");
    formatter->used[position] = true;
    return position;
}

// Reads a width or a precision into `size`, or returns the argument that gives it.
static int read_size(Formatter *formatter, const char **at, int *size) {
    if (**at != '*') {
        *size = read_count(formatter->rt, at);
        return NO_ARGUMENT;
    }
    ++*at;
    int position = claim_argument(formatter, read_position(formatter, at));
    if (!is_number(formatter->arguments[position]))
        raise_error(formatter->rt, "argument for '*' conversion specification must be a number of length 1");
    return position;
}

static bool all_whole(Runtime *rt, Value v) {
    const double *cells = reals(rt, v);
    for (int64_t i = 0; i < length_of(v); i++)
        if (!isnan(cells[i]) && (real_to_int(cells[i]) == NA_INT || real_to_int(cells[i]) != cells[i])) return false;
    return true;
}

_Noreturn static void raise_mismatch(Runtime *rt, const Piece *piece, Type type) {
    const char *advice = "%s for character";
    if (type == T_LOGICAL) advice = "%d, %i or %s for logical";
    if (type == T_INTEGER) advice = "%d, %i, %o, %x, %X, %f, %e, %g, %a or %s for integer";
    if (type == T_REAL) advice = "%f, %e, %g or %a for numeric";
    if (type > T_STRING || type == T_COMPLEX) raise_error(rt, "unsupported type");
    raise_error(rt, "invalid format '%.*s'; use format %s objects", piece->source_length, piece->source, advice);
}

static void bind_argument(Formatter *formatter, Piece *piece) {
    Runtime *rt = formatter->rt;
    Value v = formatter->arguments[piece->argument];
    char letter = piece->conversion.letter;
    if (letter == 's') {
        Value *strings = &formatter->strings[piece->argument];
        if (is_null(*strings)) *strings = as_strings(rt, v);
        v = *strings;
        piece->type = T_STRING;
    } else {
        piece->type = strchr("dioxX", letter) ? T_INTEGER : T_REAL;
        if (!is_number(v) || (piece->type == T_INTEGER && type_of(v) == T_REAL && !all_whole(rt, v)))
            raise_mismatch(rt, piece, type_of(v));
    }
    piece->cells = cells_of_type(rt, v, piece->type);
    piece->length = length_of(v);
}

// `at` is at the percent sign. Returns what follows the conversion.
static const char *parse_conversion(Formatter *formatter, Piece *piece, const char *at) {
    Conversion *conversion = &piece->conversion;
    piece->source = at++;
    int position = read_position(formatter, &at);
    while (conversion_flag(conversion, *at)) at++;
    piece->width_argument = read_size(formatter, &at, &conversion->width);
    conversion->precision = -1;
    piece->precision_argument = NO_ARGUMENT;
    if (*at == '.') {
        at++;
        piece->precision_argument = read_size(formatter, &at, &conversion->precision);
    }
    if (!*at || !strchr("dioxXfeEgGaAs", *at))
        raise_error(formatter->rt, "unrecognised format specification '%s'", piece->source);
    conversion->letter = *at++;
    piece->source_length = (int)(at - piece->source);
    piece->argument = claim_argument(formatter, position);
    bind_argument(formatter, piece);
    return at;
}

static void parse_format(Formatter *formatter, const char *at) {
    int64_t most = 1;
    for (const char *c = at; *c; c++) most += *c == '%';
    formatter->pieces = SCRATCH(formatter->rt, Piece, most);
    formatter->piece_count = formatter->next_argument = 0;
    while (*at) {
        Piece *piece = &formatter->pieces[formatter->piece_count++];
        *piece = (Piece){at, strcspn(at, "%")};
        at += piece->literal_length;
        if (at[0] == '%' && at[1] == '%') {
            piece->literal_length++;
            at += 2;
        } else if (*at) {
            at = parse_conversion(formatter, piece, at);
        }
    }
}

// ---- Applying

static int size_from(const Formatter *formatter, int argument, int64_t i) {
    Value v = formatter->arguments[argument];
    int32_t size = as_integer(formatter->rt, element_at(formatter->rt, v, i % length_of(v)));
    if (size < -FIELD_LIMIT || size > FIELD_LIMIT) raise_error(formatter->rt, "invalid field width or precision");
    return size;
}

static void add_piece(Text *text, const Formatter *formatter, const Piece *piece, int64_t i) {
    text_add_span(text, piece->literal, piece->literal_length);
    if (!piece->source) return;
    if (piece->length == 0) raise_error(formatter->rt, "coercion has changed vector length to 0");
    Conversion conversion = piece->conversion;
    if (piece->precision_argument != NO_ARGUMENT)
        conversion.precision = size_from(formatter, piece->precision_argument, i);
    if (piece->width_argument != NO_ARGUMENT) {
        int width = size_from(formatter, piece->width_argument, i);
        conversion.left |= width < 0;
        conversion.width = width < 0 ? -width : width;
    }
    if (i >= piece->length) i %= piece->length;
    if (piece->type == T_REAL)
        add_converted_real(text, &conversion, ((const double *)piece->cells)[i]);
    else if (piece->type == T_INTEGER)
        add_converted_integer(text, &conversion, ((const int32_t *)piece->cells)[i]);
    else
        add_converted_string(text, &conversion, ((const char *const *)piece->cells)[i] ?: "NA");
}

static int64_t result_length(const Call *call) {
    int64_t longest = length_of(call->args[0]), shortest = longest;
    for (int i = 0; i < call->dot_count; i++) {
        if (!is_vector(call->dots[i]) && !is_null(call->dots[i])) raise_error(call->rt, "unsupported type");
        int64_t length = length_of(call->dots[i]);
        longest = larger(longest, length);
        shortest = smaller(shortest, length);
    }
    if (shortest == 0) return 0;
    for (int i = -1; i < call->dot_count; i++)
        if (longest % length_of(i < 0 ? call->args[0] : call->dots[i]) != 0)
            raise_error(call->rt, "arguments cannot be recycled to the same length");
    return longest;
}

static void warn_of_unused(const Formatter *formatter, Value formats) {
    int unused = 0;
    for (int i = 0; i < formatter->argument_count; i++) unused += !formatter->used[i];
    if (unused == 0) return;
    Runtime *rt = formatter->rt;
    const char *format = length_of(formats) == 1 ? scratch_printf(rt, " '%s'", string_at(formats, 0) ?: "NA") : "";
    if (unused == 1)
        raise_warning(rt, "one argument not used by format%s", format);
    else
        raise_warning(rt, "%d arguments not used by format%s", unused, format);
}

static Value string_printf(Call *call) {
    Runtime *rt = call->rt;
    Value formats = call->args[0];
    if (!is_string(formats)) raise_error(rt, "'fmt' is not a character vector");
    int64_t length = result_length(call);
    Formatter formatter = {rt, call->dots, call->dot_count, .used = scratch_zeros(rt, call->dot_count, sizeof(bool))};
    formatter.strings = SCRATCH(rt, Value, call->dot_count);
    for (int i = 0; i < call->dot_count; i++) formatter.strings[i] = NIL;
    Value result = vector_new(rt, T_STRING, length);
    Text text = text_new(rt);
    for (int64_t i = 0; i < length; i++) {
        if (i == 0 || length_of(formats) > 1) parse_format(&formatter, recycled_string(formats, i) ?: "NA");
        for (int piece = 0; piece < formatter.piece_count; piece++)
            add_piece(&text, &formatter, &formatter.pieces[piece], i);
        take_text(result, i, &text);
    }
    if (length > 0) warn_of_unused(&formatter, formats);
    return result;
}

BUILTINS(sprintf) = {
    {"sprintf", "fmt, ...", string_printf, 0, "Formats values as C's sprintf does, over vectors.",
     "sprintf(\"%-5s %6.2f %3d%%\", c(\"a\", \"bc\"), c(pi, NA), 7L)"},
    {0},
};
