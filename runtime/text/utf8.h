// UTF-8 strings: their characters, their width on a terminal, and R's escapes. An invalid byte counts as a character.
#pragma once

#include "runtime/text/text.h"

bool is_ascii(const char *chars);
bool is_valid_utf8(const char *chars);
// The length in bytes of the character at `chars`, which is not the end. `code` gets its code point, or -1 if invalid.
int utf8_next(const char *chars, int32_t *code);
// The number of characters in the first `bytes` bytes.
int64_t utf8_count(const char *chars, size_t bytes);
// What follows `count` characters, or the end.
const char *utf8_skip(const char *chars, int64_t count);
int code_point_width(int32_t code);
int64_t utf8_width(const char *chars);

// Adds nothing where `code` is not a character's.
void text_add_code_point(Text *text, uint32_t code);
// As print() shows a string: with escapes, and between two of `quote` unless that is 0.
void text_add_escaped(Text *text, const char *chars, char quote);
int64_t escaped_width(const char *chars, char quote);
