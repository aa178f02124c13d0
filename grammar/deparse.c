// The deparser's entry points, and its lines: indenting and breaking.
#include "grammar/deparser.h"

#include <limits.h>
#include <string.h>

#include "runtime/scope.h"
#include "runtime/text/utf8.h"

static void indent_new_line(Deparser *out) {
    enum { WIDE_LEVELS = 4 };
    if (out->text.length > out->line_start) return;
    text_repeat(&out->text, ' ', 2L * out->indent + 2L * smaller(out->indent, WIDE_LEVELS));
}

void emit_text(Deparser *out, const char *text) {
    indent_new_line(out);
    text_add(&out->text, text);
}

void emit_quoted(Deparser *out, const char *text, char quote) {
    indent_new_line(out);
    text_add_escaped(&out->text, text, quote);
}

void emit_name(Deparser *out, const char *name, char quote) {
    if (out->style & DEPARSE_BACKTICK) quote = '`';
    if (*name && quote && !is_syntactic_name(name))
        emit_quoted(out, name, quote);
    else
        emit_text(out, name);
}

void end_code_line(Deparser *out) {
    text_add_char(&out->text, '\n');
    out->line_start = out->text.length;
    if (out->lines_left > 0) out->lines_left--;
    check_interrupt(out->rt);
}

void break_if_full(Deparser *out, bool *broken) {
    if (!line_is_full(out)) return;
    if (!*broken) out->indent++;
    *broken = true;
    end_code_line(out);
}

static Deparser deparse(Runtime *rt, Value v, int width_cutoff, unsigned style, int64_t line_limit) {
    Deparser out = {rt, style, text_new(rt), .cutoff = width_cutoff, .lines_left = line_limit > 0 ? line_limit : -1};
    emit_value(&out, v);
    return out;
}

Value deparse_with(Runtime *rt, Value v, int width_cutoff, unsigned style, int64_t line_limit) {
    Scope scope = scope_open(rt);
    const char *text = deparse(rt, v, width_cutoff, style, line_limit).text.chars;
    int64_t count = 1;
    for (const char *c = text; (c = strchr(c, '\n')) && count != line_limit; c++) count++;
    Value lines = vector_new(rt, T_STRING, count);
    for (int64_t i = 0; i < count; i++) {
        size_t length = strcspn(text, "\n");
        string_set_span(rt, lines, i, text, length);
        text += length + 1;
    }
    return scope_return(rt, scope, lines);
}

Value deparse_lines(Runtime *rt, Value v, int width_cutoff) {
    return deparse_with(rt, v, width_cutoff, DEPARSE_DEFAULT | DEPARSE_BACKTICK, 0);
}

const char *deparse_text(Runtime *rt, Value v) {
    char *text = deparse(rt, v, INT_MAX, DEPARSE_DEFAULT | DEPARSE_BACKTICK, 0).text.chars;
    for (char *c = text; (c = strchr(c, '\n'));) *c = ' ';
    return text;
}

const char *deparse_item(Runtime *rt, Value v) {
    if (type_of(v) == T_SYMBOL) return symbol_name(v);
    return deparse(rt, v, INT_MAX, DEPARSE_NICE_NAMES | DEPARSE_BACKTICK, 0).text.chars;
}
