// print(): its arguments, and the walk over lists, attributes and language objects.
#include <inttypes.h>
#include <string.h>

#include "frontend/vm.h"
#include "grammar/deparse.h"
#include "library/text/printing/printer.h"
#include "runtime/text/utf8.h"

enum { CODE_WIDTH = 60, MIN_WIDTH = 10, MAX_WIDTH = 10000, LONGEST_SUMMARY = 99 };

// `tag` is the path to a nested value, such as "$a[[2]]".
static void print_plain(Printer *printer, Value v, const char *tag);

// Calls print() on an object, so that its method sees the arguments that this call was given.
static void print_by_method(Printer *printer, Value v) {
    Runtime *rt = printer->rt;
    int count = 1 + (int)length_of(printer->extra);
    Value *values = SCRATCH(rt, Value, count), tags = names_of(rt, printer->extra);
    Symbol **names = scratch_zeros(rt, count, sizeof(Symbol *));
    values[0] = v;
    for (int i = 1; i < count; i++) {
        values[i] = list_at(printer->extra, i - 1);
        names[i] = intern(rt, string_at(tags, i - 1));
    }
    printer_flush(printer);
    call_base(rt, "print", (Arguments){values, names, count});
}

static void print_nested(Printer *printer, Value v, const char *tag) {
    check_stack(printer->rt);
    text_add(&printer->out, tag);
    end_line(printer);
    if (has_class(v))
        print_by_method(printer, v);
    else
        print_plain(printer, v, tag);
}

// ---- Lists

static const char *item_tag(Runtime *rt, const char *tag, Value names, int64_t i) {
    const char *name = is_null(names) ? "" : string_at(names, i);
    if (!name) return scratch_printf(rt, "%s$<NA>", tag);
    if (!*name) return scratch_printf(rt, "%s[[%" PRId64 "]]", tag, i + 1);
    Text text = text_new(rt);
    const char *tick = is_syntactic_name(name) ? "" : "`";
    text_printf(&text, "%s$%s", tag, tick);
    text_add_escaped(&text, name, 0);
    text_add(&text, tick);
    return text.chars;
}

static void print_list(Printer *printer, Value list, const char *tag) {
    Runtime *rt = printer->rt;
    Value names = names_of(rt, list);
    if (length_of(list) == 0) text_add(&printer->out, is_null(names) ? "list()\n" : "named list()\n");
    for (int64_t i = 0; i < entries_shown(printer, length_of(list)); i++) {
        Scope scope = scope_open(rt);
        print_nested(printer, list_at(list, i), item_tag(rt, tag, names, i));
        end_line(printer);
        scope_close(rt, scope);
    }
    note_omitted_entries(printer, length_of(list));
}

static const char *object_summary(Runtime *rt, Value item) {
    Value formatted = CALL_BASE(rt, "format", item);
    if (is_string(formatted) && length_of(formatted) == 1) return string_at(formatted, 0) ?: "NA";
    return scratch_printf(rt, "%s,%" PRId64, as_string(rt, class_of(rt, item)), length_of(item));
}

// What stands for an item in a matrix of lists.
static const char *item_summary(const Printer *printer, Value item) {
    Runtime *rt = printer->rt;
    if (is_null(item)) return "NULL";
    if (has_class(item)) return object_summary(rt, item);
    if (is_call(item)) return "expression";
    if (!is_atomic(item) && !is_list(item)) return "?";
    if (is_list(item) || length_of(item) != 1)
        return scratch_printf(rt, "%s,%" PRId64, type_of(item) == T_REAL ? "numeric" : type_name(type_of(item)),
                              length_of(item));
    if (is_string(item)) {
        const char *chars = string_at(item, 0) ?: "NA", *quote = printer->style.quote ? "\"" : "";
        int kept = (int)(utf8_skip(chars, LONGEST_SUMMARY) - chars);
        return scratch_printf(rt, "%s%.*s%s%s", quote, kept, chars, quote, chars[kept] ? " [truncated]" : "");
    }
    Text text = text_new(rt);
    Column column = column_of(rt, item, 0, 1, printer->style);
    add_cell(&text, &column, 0, 0, JUSTIFY_RIGHT);
    return text.chars;
}

static void print_list_array(Printer *printer, Value list) {
    Runtime *rt = printer->rt;
    Value summaries = vector_new(rt, T_STRING, length_of(list));
    for (int64_t i = 0; i < length_of(list); i++) string_set(rt, summaries, i, item_summary(printer, list_at(list, i)));
    copy_shape_attributes(rt, summaries, list);
    char quote = printer->style.quote;
    printer->style.quote = 0;
    print_array(printer, summaries);
    printer->style.quote = quote;
}

// ---- Code and environments

// "<environment: R_GlobalEnv>" and the like.
static const char *environment_label(Runtime *rt, Value env) {
    switch (as_env(env)->kind) {
    case ENV_GLOBAL: return "<environment: R_GlobalEnv>";
    case ENV_BASE: return "<environment: base>";
    case ENV_EMPTY: return "<environment: R_EmptyEnv>";
    default: return scratch_printf(rt, "<environment: %p>", (void *)as_env(env));
    }
}

static void print_code(Printer *printer, Value v) {
    Runtime *rt = printer->rt;
    Value code = v;
    if (is_object(v) && !is_bare(v)) {
        code = bare_copy(rt, v);
        copy_shape_attributes(rt, code, v);
    }
    Value lines = deparse_lines(rt, code, CODE_WIDTH);
    for (int64_t i = 0; i < length_of(lines); i++) text_printf(&printer->out, "%s\n", string_at(lines, i));
    if (type_of(v) == T_CLOSURE && as_closure(v)->env != rt->global)
        text_printf(&printer->out, "%s\n", environment_label(rt, object_value(as_closure(v)->env)));
}

static void print_builtin(Printer *printer, const Builtin *row) {
    text_printf(&printer->out, "function (%s)  .Primitive(\"%s\")\n", row->signature, row->name);
}

// ---- Any value

static bool is_shown_attribute(Runtime *rt, Value v, const char *name) {
    static const char *const hidden[] = {"names", "dim", "dimnames", "comment", "srcref"};
    for (size_t i = 0; i < COUNT_OF(hidden); i++)
        if (strcmp(name, hidden[i]) == 0) return i == 0 && rank_of(rt, v) > 1;
    if (strcmp(name, "comment") == 0) return false;
    if (strcmp(name, "levels") == 0) return !inherits(rt, v, "factor");
    return strcmp(name, "row.names") != 0 || !inherits(rt, v, "data.frame");
}

static void print_attributes(Printer *printer, Value v, const char *tag) {
    if (is_bare(v)) return;
    Runtime *rt = printer->rt;
    Value attributes = attributes_list(rt, v), names = names_of(rt, attributes);
    const char *path = *tag && tag[strlen(tag) - 1] == ')' ? tag : "";
    for (int64_t i = 0; i < length_of(attributes); i++) {
        const char *name = string_at(names, i);
        if (is_shown_attribute(rt, v, name))
            print_nested(printer, list_at(attributes, i), scratch_printf(rt, "%sattr(,\"%s\")", path, name));
    }
}

static void print_plain(Printer *printer, Value v, const char *tag) {
    if (is_atomic(v))
        print_array(printer, v);
    else if (is_list(v) && rank_of(printer->rt, v) > 1)
        print_list_array(printer, v);
    else if (is_list(v))
        print_list(printer, v, tag);
    else if (is_env(v))
        text_printf(&printer->out, "%s\n", environment_label(printer->rt, v));
    else if (type_of(v) == T_BUILTIN)
        print_builtin(printer, as_builtin(v)->row);
    else if (is_null(v))
        text_add(&printer->out, "NULL\n");
    else if (is_type_in(v, T_ENV, T_FREE) || type_of(v) == T_DOTS)
        text_printf(&printer->out, "<%s>\n", type_name(type_of(v)));
    else
        print_code(printer, v);
    print_attributes(printer, v, tag);
}

// ---- The builtin

enum { X, DIGITS, QUOTE, NA_PRINT, PRINT_GAP, RIGHT, MAX, WIDTH, OPTION_END };

static bool is_given(const Call *call, int index) {
    return !is_null(call->args[index]) && !is_missing(call->args[index]);
}

static int bounded_argument(const Call *call, int index, int least, int most) {
    int32_t value = integer_argument(call, index);
    if (value < least || value > most) raise_invalid_argument(call, index);
    return value;
}

static Value given_options(const Call *call) {
    static const char *const names[] = {"x", "digits", "quote", "na.print", "print.gap", "right", "max", "width"};
    Field fields[OPTION_END];
    int count = 0;
    for (int i = DIGITS; i < OPTION_END; i++)
        if (is_given(call, i)) fields[count++] = (Field){names[i], call->args[i]};
    return count > 0 ? named_list(call->rt, fields, count) : NIL;
}

static Printer printer_for(const Call *call) {
    Printer printer = printer_new(call->rt);
    printer.style.numbers.digits = digits_argument(call, DIGITS);
    if (is_given(call, QUOTE) && !flag_argument(call, QUOTE)) printer.style.quote = 0;
    if (is_given(call, NA_PRINT)) printer.style.na = string_argument(call, NA_PRINT);
    if (is_given(call, PRINT_GAP)) printer.gap = bounded_argument(call, PRINT_GAP, 0, MAX_WIDTH);
    if (is_given(call, RIGHT)) printer.right = flag_argument(call, RIGHT);
    if (is_given(call, MAX)) printer.max = bounded_argument(call, MAX, 0, INT32_MAX);
    if (is_given(call, WIDTH)) printer.width = bounded_argument(call, WIDTH, MIN_WIDTH, MAX_WIDTH);
    printer.extra = given_options(call);
    return printer;
}

static Value print(Call *call) {
    Value x = call->args[X];
    Printer printer = printer_for(call);
    print_plain(&printer, x, "");
    printer_flush(&printer);
    return x;
}

BUILTINS(print) = {
    {"print",
     "x, digits = NULL, quote = .optional, na.print = NULL, print.gap = NULL, right = .optional, max = NULL, "
     "width = NULL, useSource = TRUE, ...",
     print, GENERIC | INVISIBLE, "Prints a value, and returns it invisibly.",
     "print(matrix(c(1.5, NA, 1e3, pi), 2), digits = 3, na.print = \"-\")"},
    {0},
};
