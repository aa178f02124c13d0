// Sending text to what a script names as `file =`, for builtins such as cat().
#pragma once

#include "runtime/value.h"

// `file` is a connection, a path, or "" for the script's output. A path is replaced atomically, or appended to.
void write_to_file(Runtime *rt, Value file, bool append, const char *chars, size_t length);
