// Values and syntax trees to the R code that would make them, as deparse() and dput() write it.
#pragma once

#include "grammar/names.h"
#include "runtime/value.h"

// The choices of deparse()'s `control`, and its `backtick`.
enum {
    DEPARSE_KEEP_INTEGER = 1 << 0,
    DEPARSE_KEEP_NA = 1 << 1,
    DEPARSE_NICE_NAMES = 1 << 2,
    DEPARSE_SHOW_ATTRIBUTES = 1 << 3,
    DEPARSE_QUOTE_EXPRESSIONS = 1 << 4,
    DEPARSE_DIGITS17 = 1 << 5,
    DEPARSE_HEX_NUMERIC = 1 << 6,
    DEPARSE_BACKTICK = 1 << 7,
    DEPARSE_DEFAULT = DEPARSE_KEEP_INTEGER | DEPARSE_KEEP_NA | DEPARSE_NICE_NAMES | DEPARSE_SHOW_ATTRIBUTES,
};

// A character vector of lines, broken as R does once a line has passed `width_cutoff` bytes. It stops soon after
// `line_limit` lines, where that is positive.
Value deparse_with(Runtime *rt, Value v, int width_cutoff, unsigned style, int64_t line_limit);
// The same in the default style, with backticks.
Value deparse_lines(Runtime *rt, Value v, int width_cutoff);
// The same lines with no cutoff, joined by spaces. It lives in the current scope.
const char *deparse_text(Runtime *rt, Value v);
// As as.character() shows an item of a list or a call: with no attributes but names, and no L after integers.
const char *deparse_item(Runtime *rt, Value v);
