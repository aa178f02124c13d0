// What the deparser's files share: the lines being written, and the writers of each kind of value.
#pragma once

#include "grammar/deparse.h"
#include "runtime/text/text.h"

typedef struct Deparser {
    Runtime *rt;
    unsigned style;
    Text text;         // every line but the last ends in a newline
    size_t line_start; // in `text`
    size_t cutoff;
    int64_t lines_left; // writing may stop once this is 0
    int indent;
    int braces;     // how many enclose this place
    int primitives; // how many calls of primitives do, inside which an `if` stays on one line
} Deparser;

void emit_text(Deparser *out, const char *text);
void emit_quoted(Deparser *out, const char *text, char quote);
// A name that is not syntactic goes in backticks, or in `quote` (where not NUL) in a style without them.
void emit_name(Deparser *out, const char *name, char quote);
void end_code_line(Deparser *out);
static inline bool line_is_full(const Deparser *out) { return out->text.length - out->line_start > out->cutoff; }
// Ends a full line. The first such break in a list indents it and sets `broken`; the caller undoes the indent.
void break_if_full(Deparser *out, bool *broken);

// deparse_value.c
void emit_value(Deparser *out, Value v);
// Whether a constant is written as a range such as 1:3.
bool is_written_as_range(Runtime *rt, Value v);

// deparse_code.c
void emit_code(Deparser *out, Value code);
void emit_closure(Deparser *out, Value closure);
