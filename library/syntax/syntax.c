// Code as text and text as code: the builtins on the parser and the deparser.
#include <string.h>

#include "frontend/builtin.h"
#include "grammar/deparse.h"
#include "grammar/parse.h"
#include "runtime/text/utf8.h"

static unsigned control_style(Runtime *rt, const char *option) {
    enum { ALL = DEPARSE_DEFAULT | DEPARSE_QUOTE_EXPRESSIONS };
    static const struct {
        const char *name;
        unsigned style;
    } options[] = {
        {"keepInteger", DEPARSE_KEEP_INTEGER},
        {"keepNA", DEPARSE_KEEP_NA},
        {"niceNames", DEPARSE_NICE_NAMES},
        {"showAttributes", DEPARSE_SHOW_ATTRIBUTES},
        {"quoteExpressions", DEPARSE_QUOTE_EXPRESSIONS},
        {"digits17", DEPARSE_DIGITS17},
        {"hexNumeric", DEPARSE_HEX_NUMERIC},
        {"all", ALL | DEPARSE_DIGITS17},
        {"exact", ALL | DEPARSE_HEX_NUMERIC},
    };
    for (size_t i = 0; option && i < COUNT_OF(options); i++)
        if (strcmp(option, options[i].name) == 0) return options[i].style;
    raise_unsupported(rt, "the deparse option '%s'", option ? option : "NA");
}

static Value deparse(Call *call) {
    enum { EXPR, WIDTH_CUTOFF, BACKTICK, CONTROL, NLINES, NARROWEST = 20, WIDEST = 500, DEFAULT_WIDTH = 60 };
    Runtime *rt = call->rt;
    Value v = call->args[EXPR], control = call->args[CONTROL];
    int width = integer_argument(call, WIDTH_CUTOFF);
    if (width < NARROWEST || width > WIDEST) {
        raise_warning(rt, "invalid 'cutoff' value for 'deparse', using default");
        width = DEFAULT_WIDTH;
    }
    unsigned style = is_missing(control) ? DEPARSE_DEFAULT : 0;
    if (!is_missing(control) && !is_null(control) && !is_string(control)) raise_invalid_argument(call, CONTROL);
    for (int64_t i = 0; is_string(control) && i < length_of(control); i++)
        style |= control_style(rt, string_at(control, i));
    bool is_code = is_type_in(v, T_EXPRESSION, T_CALL) || is_function(v);
    if (is_missing(call->args[BACKTICK]) ? is_code : flag_argument(call, BACKTICK)) style |= DEPARSE_BACKTICK;
    return deparse_with(rt, v, width, style, integer_argument(call, NLINES));
}

static Value parse_lines(Call *call) {
    Runtime *rt = call->rt;
    if (!is_string(call->args[0])) raise_error(rt, "argument must be character");
    Text text = text_new(rt);
    for (int64_t i = 0; i < length_of(call->args[0]); i++) {
        const char *line = string_at(call->args[0], i);
        text_printf(&text, "%s\n", line ? line : "NA");
    }
    return parse_text(rt, string_argument(call, 1), text.chars);
}

static void add_syntactic_name(Text *text, const char *name, bool allow_underscore) {
    if (!begins_like_name(name)) text_add_char(text, 'X');
    while (*name) {
        size_t valid = name_length(name);
        text_add_span(text, name, valid);
        name += valid;
        if (!*name) break;
        name = utf8_skip(name, 1);
        text_add_char(text, '.');
    }
    for (char *c = text->chars; !allow_underscore && (c = strchr(c, '_'));) *c = '.';
    if (is_reserved_word(text->chars)) text_add_char(text, '.');
}

static Value syntactic_names(Call *call) {
    Runtime *rt = call->rt;
    bool allow_underscore = flag_argument(call, 1);
    const char *const *given = strings(rt, call->args[0]);
    Value names = vector_new(rt, T_STRING, length_of(call->args[0]));
    Text text = text_new(rt);
    for (int64_t i = 0; i < length_of(names); i++) {
        text_truncate(&text, 0);
        add_syntactic_name(&text, given[i] ? given[i] : "NA", allow_underscore);
        string_set(rt, names, i, text.chars);
    }
    return names;
}

BUILTINS(syntax) = {
    {"deparse", "expr, width.cutoff = 60L, backtick = .optional, control = .optional, nlines = -1L", deparse, 0,
     "The lines of R code that would make a value.",
     "deparse(quote(if (x > 0) sqrt(x) else NA))\ndeparse(c(a = 1, b = 2))"},
    {".parseLines", "lines, name", parse_lines},
    {".syntacticNames", "names, allow_", syntactic_names},
    {0},
};
