// What a name may be made of. Letters are Unicode's, whatever the host's locale.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// The number of bytes at the start of `text` that are letters, digits, dots and underscores.
size_t name_length(const char *text);
// Whether the text begins with a letter, or with a dot that no digit follows.
bool begins_like_name(const char *text);
bool is_reserved_word(const char *name);
// Whether the name can stand without backticks.
bool is_syntactic_name(const char *name);
