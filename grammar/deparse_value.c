// Data as code: vectors, lists and their attributes.
#include <complex.h>
#include <stdio.h>
#include <string.h>

#include "grammar/deparser.h"
#include "runtime/attributes.h"
#include "runtime/function.h"
#include "runtime/scope.h"
#include "runtime/text/numbers.h"

enum { DIGITS = 15 };

// ---- Cells

static bool cell_is_na(Runtime *rt, Value v, int64_t i) {
    switch (type_of(v)) {
    case T_REAL: return real_is_na(reals(rt, v)[i]);
    case T_COMPLEX: return complex_is_na(complexes(rt, v)[i]);
    case T_STRING: return !string_at(v, i);
    default: return ((const int32_t *)vector_cells(rt, v))[i] == NA_INT;
    }
}

// Where no other cell tells the type, an NA has to.
static const char *na_spelling(const Deparser *out, Value v) {
    if (!(out->style & DEPARSE_KEEP_NA)) return "NA";
    for (int64_t i = 0; i < length_of(v); i++)
        if (!cell_is_na(out->rt, v, i)) return "NA";
    static const char *const spellings[] = {[T_LOGICAL] = "NA",
                                            [T_INTEGER] = "NA_integer_",
                                            [T_REAL] = "NA_real_",
                                            [T_COMPLEX] = "NA_complex_",
                                            [T_STRING] = "NA_character_"};
    return spellings[type_of(v)];
}

static void format_real(const Deparser *out, double x, char text[NUMBER_TEXT_SIZE]) {
    if (isfinite(x) && out->style & DEPARSE_HEX_NUMERIC && x != floor(x))
        snprintf(text, NUMBER_TEXT_SIZE, "%a", x);
    else if (isfinite(x) && out->style & DEPARSE_DIGITS17)
        snprintf(text, NUMBER_TEXT_SIZE, "%.17g", x);
    else
        real_to_text(x, DIGITS, out->rt->scipen, text);
}

static void emit_cell(Deparser *out, Value v, int64_t i) {
    Runtime *rt = out->rt;
    char text[2 * NUMBER_TEXT_SIZE];
    switch (type_of(v)) {
    case T_LOGICAL: emit_text(out, logicals(rt, v)[i] ? "TRUE" : "FALSE"); return;
    case T_STRING: emit_quoted(out, string_at(v, i), '"'); return;
    case T_INTEGER:
        snprintf(text, sizeof text, "%d%s", integers(rt, v)[i], out->style & DEPARSE_KEEP_INTEGER ? "L" : "");
        break;
    case T_REAL: format_real(out, reals(rt, v)[i], text); break;
    default: complex_to_text(complexes(rt, v)[i], DIGITS, rt->scipen, text);
    }
    emit_text(out, text);
}

// ---- Vectors

bool is_written_as_range(Runtime *rt, Value v) {
    if (type_of(v) != T_INTEGER || length_of(v) < 2) return false;
    const int32_t *cells = integers(rt, v);
    int64_t step = (int64_t)cells[1] - cells[0];
    for (int64_t i = 0; i < length_of(v); i++)
        if (cells[i] == NA_INT || cells[i] != cells[0] + i * step) return false;
    return step == 1 || step == -1;
}

static void emit_tag(Deparser *out, Value names, int64_t i) {
    if (is_null(names) || !string_at(names, i) || !*string_at(names, i)) return;
    emit_name(out, string_at(names, i), '"');
    emit_text(out, " = ");
}

static void emit_cells(Deparser *out, Value v, Value names) {
    int64_t length = length_of(v);
    const char *na = na_spelling(out, v);
    bool combined = length > 1 || !is_null(names);
    emit_text(out, combined ? "c(" : "");
    for (int64_t i = 0; i < length && out->lines_left; i++) {
        emit_tag(out, names, i);
        if (cell_is_na(out->rt, v, i))
            emit_text(out, na);
        else
            emit_cell(out, v, i);
        if (i + 1 < length) emit_text(out, ", ");
        if (length > 1 && line_is_full(out)) end_code_line(out);
    }
    emit_text(out, combined ? ")" : "");
}

static void emit_atomic(Deparser *out, Value v, Value names) {
    Runtime *rt = out->rt;
    if (length_of(v) == 0)
        emit_text(out, scratch_printf(rt, "%s(0)", type_of(v) == T_REAL ? "numeric" : type_name(type_of(v))));
    else if (is_null(names) && is_written_as_range(rt, v))
        emit_text(out, scratch_printf(rt, "%d:%d", integers(rt, v)[0], integers(rt, v)[length_of(v) - 1]));
    else
        emit_cells(out, v, names);
}

static void emit_list(Deparser *out, Value list, Value names) {
    bool is_expression = type_of(list) == T_EXPRESSION, broken = false;
    unsigned style = out->style;
    if (is_expression) out->style &= ~DEPARSE_QUOTE_EXPRESSIONS;
    emit_text(out, is_expression ? "expression(" : "list(");
    for (int64_t i = 0; i < length_of(list) && out->lines_left; i++) {
        if (i > 0) emit_text(out, ", ");
        break_if_full(out, &broken);
        emit_tag(out, names, i);
        emit_value(out, list_at(list, i));
    }
    out->indent -= broken;
    emit_text(out, ")");
    out->style = style;
}

// ---- Attributes

// Whether c() or list() would give these names back from tags.
static bool names_fit_tags(Value v, Value names) {
    bool some_named = false;
    for (int64_t i = 0; i < length_of(names); i++) {
        const char *name = string_at(names, i);
        if (!name) return false;
        if (is_atomic(v) && (strcmp(name, "recursive") == 0 || strcmp(name, "use.names") == 0)) return false;
        some_named |= *name != '\0';
    }
    return some_named;
}

// The names that are written as tags, or NULL.
static Value tags_of(const Deparser *out, Value v) {
    Value names = attr_get(out->rt, v, SYM(out->rt, names));
    if (is_null(names) || !(out->style & DEPARSE_NICE_NAMES)) return NIL;
    if (!(out->style & DEPARSE_SHOW_ATTRIBUTES)) return names;
    return names_fit_tags(v, names) && !is_written_as_range(out->rt, v) ? names : NIL;
}

// Automatic row names are written in R's short form.
static Value stored_form(Runtime *rt, const char *name, Value attribute) {
    if (strcmp(name, "row.names") != 0 || type_of(attribute) != T_INTEGER || length_of(attribute) == 0)
        return attribute;
    if (integers(rt, attribute)[0] != 1) return attribute;
    if (length_of(attribute) > 1 && !(is_written_as_range(rt, attribute) && integers(rt, attribute)[1] == 2))
        return attribute;
    int32_t count = (int32_t)length_of(attribute);
    if (!is_object(attribute) || !(as_object(attribute)->flags & OBJECT_ROWS_CHOSEN)) count = -count;
    return count > 0 && count <= 2 ? attribute : integers_value(rt, (int32_t[]){NA_INT, count}, 2);
}

static void emit_attributes(Deparser *out, Value attributes, bool with_names) {
    Value names = names_of(out->rt, attributes);
    for (int64_t i = 0; i < length_of(attributes); i++) {
        if (!with_names && strcmp(string_at(names, i), "names") == 0) continue;
        emit_text(out, ", ");
        emit_tag(out, names, i);
        emit_value(out, stored_form(out->rt, string_at(names, i), list_at(attributes, i)));
    }
}

static void emit_bare(Deparser *out, Value v, Value tags) {
    if (is_atomic(v))
        emit_atomic(out, v, tags);
    else if (is_list_like(v))
        emit_list(out, v, tags);
    else
        emit_closure(out, v);
}

static void emit_structure(Deparser *out, Value v) {
    Value tags = is_vector(v) ? tags_of(out, v) : NIL;
    Value attributes = out->style & DEPARSE_SHOW_ATTRIBUTES && has_attributes(v) ? attributes_list(out->rt, v) : NIL;
    bool wrapped = length_of(attributes) > !is_null(tags);
    if (wrapped) emit_text(out, "structure(");
    emit_bare(out, v, tags);
    if (!wrapped) return;
    emit_attributes(out, attributes, is_null(tags));
    emit_text(out, ")");
}

// ---- Any value

static void emit_language(Deparser *out, Value code) {
    unsigned style = out->style;
    bool quoted = style & DEPARSE_QUOTE_EXPRESSIONS && !is_missing(code) && !inherits(out->rt, code, "formula");
    out->style &= ~DEPARSE_QUOTE_EXPRESSIONS;
    if (quoted) emit_text(out, "quote(");
    emit_code(out, code);
    if (quoted) emit_text(out, ")");
    out->style = style;
}

void emit_value(Deparser *out, Value v) {
    check_stack(out->rt);
    switch (type_of(v)) {
    case T_NULL: emit_text(out, "NULL"); break;
    case T_SYMBOL:
    case T_CALL: emit_language(out, v); break;
    case T_PROMISE: emit_value(out, as_promise(v)->code ? as_promise(v)->code->body : as_promise(v)->value); break;
    // A builtin's row, which the frontend defines, begins with its name.
    case T_BUILTIN:
        emit_text(out, scratch_printf(out->rt, ".Primitive(\"%s\")", *(const char *const *)as_builtin(v)->row));
        break;
    case T_ENV: emit_text(out, "<environment>"); break;
    case T_DOTS: emit_text(out, "<...>"); break;
    case T_CODE:
    case T_EXTERNAL: emit_text(out, "<pointer>"); break;
    default: emit_structure(out, v);
    }
}
