// The type that strings are written in, for type.convert().
#include <string.h>

#include "library/text/strings.h"
#include "runtime/text/numbers.h"

static const char *after_spaces(const char *text) {
    while (*text == ' ' || (*text >= '\t' && *text <= '\r')) text++;
    return text;
}

static bool is_absent(const char *text) { return !text || !*after_spaces(text); }

// NULL unless each string is one of the four spellings.
static Value as_logicals(Runtime *rt, Value x) {
    Value result = vector_new(rt, T_LOGICAL, length_of(x));
    int32_t *out = ints_mut(rt, result);
    for (int64_t i = 0; i < length_of(x); i++) {
        const char *text = string_at(x, i);
        out[i] = is_absent(text) ? NA_INT : *text == 'T';
        if (out[i] != NA_INT && strcmp(text, out[i] ? "T" : "F") != 0 && strcmp(text, out[i] ? "TRUE" : "FALSE") != 0)
            return NIL;
    }
    return result;
}

static bool is_whole(const char *text) {
    text = after_spaces(text);
    text += *text == '-' || *text == '+';
    while (*text >= '0' && *text <= '9') text++;
    return !*after_spaces(text);
}

// Integers where all are written as such and fit, and NULL unless each is a number.
static Value as_numbers(Runtime *rt, Value x) {
    Value result = vector_new(rt, T_REAL, length_of(x));
    double *out = reals_mut(rt, result);
    bool whole = true;
    for (int64_t i = 0; i < length_of(x); i++) {
        const char *text = string_at(x, i);
        out[i] = NA_REAL;
        if (is_absent(text)) continue;
        if (!real_from_text(text, strlen(text), &out[i]) || real_is_na(out[i])) return NIL;
        whole = whole && is_whole(text) && fabs(out[i]) <= INT32_MAX;
    }
    return whole ? coerce(rt, result, T_INTEGER) : result;
}

static Value typed_values(Call *call) {
    Value x = strings_argument(call, 0), result = as_logicals(call->rt, x);
    return is_null(result) ? as_numbers(call->rt, x) : result;
}

BUILTINS(typed) = {
    {".typedValues", "x", typed_values},
    {0},
};
