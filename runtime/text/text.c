// Building text, and writing the script's output.
#include "runtime/text/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "runtime/scope.h"

// The store is an integer vector, resized in place, so the text may grow in a scope inside the one that began it.
static void set_capacity(Text *text, size_t capacity) {
    vector_resize(text->rt, text->store, (int64_t)(capacity / sizeof(int32_t) + 1));
    text->chars = as_vector(text->store)->data;
    text->capacity = capacity;
}

Text text_new(Runtime *rt) {
    Text text = {rt, .store = vector_new(rt, T_INTEGER, 48)};
    set_capacity(&text, 47 * sizeof(int32_t));
    text.chars[0] = '\0';
    return text;
}

// Makes room for `count` more bytes, and returns where they go.
static char *extend(Text *text, size_t count) {
    if (text->length + count > text->capacity) set_capacity(text, text->length + count + text->capacity);
    text->length += count;
    text->chars[text->length] = '\0';
    return text->chars + text->length - count;
}

void text_add_span(Text *text, const char *chars, size_t length) { memcpy(extend(text, length), chars, length); }
void text_add(Text *text, const char *chars) { text_add_span(text, chars, strlen(chars)); }
void text_add_char(Text *text, char c) { *extend(text, 1) = c; }

void text_repeat(Text *text, char c, int64_t count) {
    if (count > 0) memset(extend(text, (size_t)count), c, (size_t)count);
}

static void text_format(Text *text, const char *format, va_list arguments) {
    va_list again;
    va_copy(again, arguments);
    size_t room = text->capacity - text->length;
    int length = vsnprintf(text->chars + text->length, room + 1, format, again);
    va_end(again);
    if (length < 0) raise_error(text->rt, "formatted text is too long");
    char *start = extend(text, (size_t)length);
    if ((size_t)length > room) vsnprintf(start, (size_t)length + 1, format, arguments);
}

void text_printf(Text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    text_format(text, format, arguments);
    va_end(arguments);
}

void text_truncate(Text *text, size_t length) { text->chars[text->length = length] = '\0'; }
Value text_value(const Text *text) { return string_value(text->rt, text->chars); }

bool is_among(const char *name, const char *const *names) {
    for (; *names; names++)
        if (name[0] == (*names)[0] && !strcmp(name, *names)) return true;
    return false;
}

void output_write(Runtime *rt, Stream stream, const char *chars, size_t length) {
    if (stream == STREAM_OUTPUT && rt->capture) {
        text_add_span(rt->capture, chars, length);
    } else if (rt->options.write) {
        rt->options.write(rt->options.write_context, stream, chars, length);
    } else {
        if (stream == STREAM_ERROR) fflush(stdout); // so that the two keep their order on one terminal
        fwrite(chars, 1, length, stream == STREAM_OUTPUT ? stdout : stderr);
    }
}

void output_printf(Runtime *rt, Stream stream, const char *format, ...) {
    Scope scope = scope_open(rt);
    Text text = text_new(rt);
    va_list arguments;
    va_start(arguments, format);
    text_format(&text, format, arguments);
    va_end(arguments);
    output_write(rt, stream, text.chars, text.length);
    scope_close(rt, scope);
}

void report_lost_output(Runtime *rt, const Status *failure) {
    char line[sizeof failure->message + 16];
    output_write(rt, STREAM_ERROR, line, (size_t)snprintf(line, sizeof line, "Error: %s\n", failure->message));
    rt->has_lost_output = true;
}
