// The arguments that describe a text file. NULL stands for one that was not given.
#pragma once

#include "formats/bytes.h"
#include "frontend/builtin.h"

const char *optional_string(const Call *call, int index);
// One byte, or 0 for "" and NULL.
char character_argument(const Call *call, int index);
// The quote characters of a Syntax.
const char *quotes_argument(const Call *call, int index);
// The fields of read.table() and scan(), from the arguments at these places.
struct Syntax syntax_arguments(const Call *call, int sep, int quote, int comment, int blank_lines_skip);
// NULL for UTF-8.
const char *encoding_argument(const Call *call, int index);
// It borrows the vector's strings. NULL has no items.
Strings strings_of(Runtime *rt, Value v);
