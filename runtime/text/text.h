// Text that grows, in the scope where it was begun, and the script's output.
#pragma once

#include "runtime/status.h"
#include "runtime/value.h"

typedef struct Text {
    Runtime *rt;
    char *chars; // always ends in NUL
    size_t length, capacity;
    Value store;
} Text;

// Whether a byte of UTF-8 is other than the first of its character.
static inline bool continues_character(char c) { return (c & 0xC0) == 0x80; }

// `names` ends in NULL.
bool is_among(const char *name, const char *const *names);
#define IS_ONE_OF(name, ...) is_among(name, (const char *const[]){__VA_ARGS__, NULL})

Text text_new(Runtime *rt);
void text_add(Text *text, const char *chars);
void text_add_span(Text *text, const char *chars, size_t length);
void text_add_char(Text *text, char c);
// Does nothing where count <= 0.
void text_repeat(Text *text, char c, int64_t count);
void text_printf(Text *text, const char *format, ...) PRINTF_LIKE(2);
void text_truncate(Text *text, size_t length);
Value text_value(const Text *text);

typedef enum Stream { STREAM_OUTPUT, STREAM_ERROR } Stream;

// Everything that a script prints goes through here, to the host's callback or to rt->capture.
void output_write(Runtime *rt, Stream stream, const char *chars, size_t length);
// Tells of a file that could not be completed where no error can be raised: see vm_close().
void report_lost_output(Runtime *rt, const Status *failure);
void output_printf(Runtime *rt, Stream stream, const char *format, ...) PRINTF_LIKE(3);
