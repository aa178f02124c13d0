// Keeping source texts, and finding lines in them.
#include "runtime/source.h"

#include <string.h>

#include "runtime/heap/heap.h"

// A longer line is shown around the column only.
enum { EXCERPT_BYTES = 160 };

Value source_new(Runtime *rt, const char *name, const char *text, size_t length) {
    Value source = vector_new(rt, T_STRING, 2);
    string_set(rt, source, 0, name);
    string_set_span(rt, source, 1, text, length);
    return source;
}

const char *source_name(Value source) { return string_at(source, 0); }
const char *source_text(Value source) { return string_at(source, 1); }

Value call_new(Runtime *rt, int64_t count) { return vector_new(rt, T_CALL, count); }

void call_set_position(Runtime *rt, Value call, Position position) {
    Vector *vector = as_vector(call);
    Value source = vector->source ? object_value(vector->source) : NIL;
    heap_store(rt, vector, &source, position.source);
    vector->source = is_object(source) ? as_object(source) : NULL;
    vector->line = position.line;
    vector->column = position.column;
}

Position call_position(Value call) {
    if (!is_call(call) || !as_vector(call)->source) return (Position){NIL, 0, 0};
    return (Position){object_value(as_vector(call)->source), as_vector(call)->line, as_vector(call)->column};
}

const char *source_line(Position position) {
    const char *line = source_text(position.source);
    for (int32_t i = 1; i < position.line && *line; i++) {
        line = strchrnul(line, '\n');
        line += *line != '\0';
    }
    return line;
}

void add_source_excerpt(Text *text, Position position) {
    if (is_null(position.source) || position.line < 1) return;
    const char *line = source_line(position);
    size_t end = strcspn(line, "\r\n"), column = position.column > 0 ? (size_t)position.column - 1 : 0;
    if (column > end) column = end;
    size_t start = column > EXCERPT_BYTES / 2 && end > EXCERPT_BYTES ? column - EXCERPT_BYTES / 2 : 0;
    if (end - start > EXCERPT_BYTES) end = start + EXCERPT_BYTES;
    while (continues_character(line[start])) start++;
    while (continues_character(line[end])) end++;
    size_t before = text->length;
    text_printf(text, "%5d", position.line);
    int margin = (int)(text->length - before);
    text_printf(text, " | %.*s\n%*s | ", (int)(end - start), line + start, margin, "");
    for (size_t i = start; i < column; i++)
        if (!continues_character(line[i])) text_add_char(text, line[i] == '\t' ? '\t' : ' ');
    text_add(text, "^\n");
}
