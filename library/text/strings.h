// What the string builtins share.
#pragma once

#include "frontend/builtin.h"

// As as.character(), which asks an object's method; but the attributes of a plain vector are kept.
Value as_strings(Runtime *rt, Value v);
// A character vector of "" with the length and the attributes of `model`.
Value strings_like(Runtime *rt, Value model);
// Of a number from 0 up, at a fraction of printf()'s cost.
void add_digits(Text *text, int64_t number);
// Moves the text into cell i, and leaves it empty for the next.
void take_text(Value strings, int64_t i, Text *text);
// The argument, which must be a character vector.
Value strings_argument(const Call *call, int index);
// Raises an error where element i of an argument is not UTF-8.
void require_valid_utf8(Runtime *rt, const char *chars, int64_t i);

// Cell i of a character vector that is not empty, recycled.
static inline const char *recycled_string(Value v, int64_t i) {
    int64_t length = as_vector(v)->length;
    return string_at(v, i < length ? i : length == 1 ? 0 : i % length);
}
