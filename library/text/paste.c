// Joining strings: paste() and its kin.
#include <string.h>

#include "frontend/vm.h"
#include "library/text/strings.h"

static const char *separator_argument(const Call *call, int index, const char *complaint) {
    Value v = call->args[index];
    if (!is_string(v) || length_of(v) == 0 || !string_at(v, 0)) raise_error(call->rt, "%s", complaint);
    return string_at(v, 0);
}

static void add_joined(Text *text, const Value *parts, int count, int64_t i, const char *separator) {
    for (int part = 0; part < count; part++) {
        if (part > 0 && *separator) text_add(text, separator);
        if (length_of(parts[part]) > 0) text_add(text, recycled_string(parts[part], i) ?: "NA");
    }
}

// `collapse` is NULL to keep the results apart.
static Value join(const Call *call, const char *separator, const char *collapse, bool empty_wins) {
    Runtime *rt = call->rt;
    Value *parts = SCRATCH(rt, Value, call->dot_count);
    int64_t length = 0;
    bool any_empty = false;
    for (int i = 0; i < call->dot_count; i++) {
        parts[i] = as_strings(rt, call->dots[i]);
        length = larger(length, length_of(parts[i]));
        any_empty |= length_of(parts[i]) == 0;
    }
    if (any_empty && empty_wins) length = 0;
    Text text = text_new(rt);
    Value result = collapse ? NIL : vector_new(rt, T_STRING, length);
    for (int64_t i = 0; i < length; i++) {
        if (collapse && i > 0) text_add(&text, collapse);
        add_joined(&text, parts, call->dot_count, i, separator);
        if (!collapse) take_text(result, i, &text);
    }
    return collapse ? text_value(&text) : result;
}

// The variant is the place of `collapse` among the formals.
static Value paste(Call *call) {
    int at = call->row->variant;
    const char *separator = at == 1 ? "" : separator_argument(call, 1, "invalid separator");
    const char *collapse = is_null(call->args[at]) ? NULL : separator_argument(call, at, "invalid 'collapse' argument");
    return join(call, separator, collapse, flag_argument(call, at + 1));
}

static Value strrep(Call *call) {
    Runtime *rt = call->rt;
    Value x = as_strings(rt, call->args[0]);
    const int32_t *times = integers(rt, call->args[1]);
    int64_t time_count = length_of(call->args[1]), length = larger(length_of(x), time_count);
    if (length_of(x) == 0 || time_count == 0) length = 0;
    Value result = vector_new(rt, T_STRING, length);
    Text text = text_new(rt);
    for (int64_t i = 0; i < length; i++) {
        const char *chars = recycled_string(x, i);
        int32_t count = times[i % time_count];
        if (!chars || count == NA_INT) {
            string_set(rt, result, i, NULL);
            continue;
        }
        if (count < 0) raise_error(rt, "invalid 'times' value");
        size_t size = strlen(chars);
        if (size * (size_t)count > INT32_MAX) raise_error(rt, "R character strings are limited to 2^31-1 bytes");
        while (size > 0 && count-- > 0) text_add_span(&text, chars, size);
        take_text(result, i, &text);
    }
    if (length == length_of(x)) attr_set(rt, result, SYM(rt, names), names_of(rt, x));
    return result;
}

BUILTINS(paste) = {
    {"paste", "..., sep = \" \", collapse = NULL, recycle0 = FALSE", paste, 0,
     "Joins its arguments as strings, element by element; with `collapse`, joins the results too.",
     "paste(\"x\", 1:3, sep = \"_\", collapse = \" + \")", 2},
    {"paste0", "..., collapse = NULL, recycle0 = FALSE", paste, 0, "As paste(), with no separator.",
     "paste0(\"v\", 1:3)", 1},
    {"strrep", "x, times", strrep, 0, "Repeats each string.", "strrep(\"ab\", 0:2)"},
    {0},
};
