// Source text to syntax trees, which are R's own language objects: calls, symbols and constants.
//
// - Every construct is a call, as in R: `if`(c, a, b), `{`(...), `(`(x), `[`(x, i, MISSING), `$`(x, symbol),
//   `for`(symbol, sequence, body), `break`(). `->`, `->>`, `**` and `|>` are rewritten, and "f"(x) calls the symbol.
// - function(a, b = 1) body is `function`(formals, body), where formals is a named list with MISSING for no default,
//   or NULL where there are none.
// - The tags of a call's arguments are its names attribute, with "" for the function and for untagged ones.
// - Numbers and logicals are unboxed. Each call has its position: that of its operator, or else of its first token.
#pragma once

#include "runtime/source.h"

enum { PARSE_DEPTH_LIMIT = 5000 };

typedef struct Parsed {
    Value expressions;    // a T_EXPRESSION of the top-level expressions, or NULL after an error
    const int32_t *lines; // where each begins
    const char *error;    // NULL, or the cause alone, such as "unexpected ')'"
    Position position;    // of the error
    const char *advice;   // for a user, or ""
    bool incomplete;      // the error is that the text ended too soon, so a REPL should read on
} Parsed;

// What it returns lives in the current scope. A syntax error is reported, not raised.
Parsed parse_source(Runtime *rt, Value source);
// The expressions of `text`. A syntax error is raised, with the name, line, column and excerpt in its message.
Value parse_text(Runtime *rt, const char *name, const char *text);
