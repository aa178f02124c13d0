// Source texts, and places in them. A call keeps its source alive, so that an error can show the line.
#pragma once

#include "runtime/text/text.h"

// A source is a character vector of its name and its text.
Value source_new(Runtime *rt, const char *name, const char *text, size_t length);

typedef struct Position {
    Value source;         // NULL where unknown
    int32_t line, column; // from 1; a column counts bytes
} Position;

const char *source_name(Value source);
const char *source_text(Value source);
// The text from the start of that line on.
const char *source_line(Position position);

// A call with `count` items, the function first, all NULL for now.
Value call_new(Runtime *rt, int64_t count);
void call_set_position(Runtime *rt, Value call, Position position);
Position call_position(Value call);

// Adds the source line and, under it, a caret at the column.
void add_source_excerpt(Text *text, Position position);
