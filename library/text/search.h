// The arguments that grep(), sub(), regexpr() and strsplit() share.
#pragma once

#include "library/text/pattern.h"
#include "library/text/strings.h"

#define SEARCH_FLAGS "ignore.case = FALSE, perl = FALSE, fixed = FALSE, useBytes = FALSE"

// Where each flag stands among a builtin's formals. That of ignore.case is 0 where there is none.
typedef struct SearchFormals {
    int ignore_case, perl, fixed, use_bytes;
} SearchFormals;

// `subjects` is what will be searched, and is checked here.
PatternOptions search_options(const Call *call, SearchFormals formals, Value subjects);
// The first string of an argument such as `pattern`, with R's complaints where there is not just one.
const char *first_string(const Call *call, int index, const char *name);
// The offset of the next character, or one past the end.
size_t next_character(const char *subject, size_t offset);
