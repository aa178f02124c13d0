// Compiled patterns: R's three kinds, all run by PCRE2 or by a plain search.
#pragma once

#include "runtime/runtime.h"

typedef struct PatternOptions {
    bool fixed, perl, ignore_case;
} PatternOptions;

typedef struct Pattern Pattern;

// Byte offsets in the subject. A group that took no part is not `found`, and is empty.
typedef struct Group {
    size_t start, end;
    bool found;
} Group;

// It belongs to a small cache, so use it before asking for another or running script code.
Pattern *pattern_for(Runtime *rt, const char *source, PatternOptions options);
// Finds the first match that starts at `from` or later. The subject must be valid UTF-8.
bool pattern_find(Runtime *rt, Pattern *pattern, const char *subject, size_t length, size_t from);
// Whether there is a match, which is quicker to tell than which is the longest.
bool pattern_occurs(Runtime *rt, Pattern *pattern, const char *subject);
// Of the last match. Group 0 is all of it.
Group pattern_group(const Pattern *pattern, int index);
// Without group 0.
int pattern_group_count(const Pattern *pattern);
// "" for a group with no name.
Value pattern_group_names(Runtime *rt, const Pattern *pattern);
