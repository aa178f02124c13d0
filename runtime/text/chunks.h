// Where the text of character vectors lies. Text is written once and never changed, so vectors can share it.
#pragma once

#include "runtime/runtime.h"

// A run of text. A vector holds its newest chunk, and through it all the text that its cells point to.
struct TextChunk {
    struct TextChunk *older;
    struct TextChunk *lent; // what another vector held when cells were taken from it
    Buffer *buffer;         // counted; more text, which lies outside the chunk
    uint32_t refs;
    bool after_inline; // the vector's first chunk lies in its own cell, and so cannot be lent
    size_t used, capacity;
    size_t held, kept; // of all the text that is reached from here: its bytes, and about how many are still wanted
    char chars[];
};

static inline bool is_inline_text(const Vector *vector, const TextChunk *chunk) {
    return (const char *)chunk == (const char *)(vector + 1) + sizeof(char *);
}

void strings_drop_text(Vector *vector);
// Lets the cells of v point into the buffer, of which it takes a count.
void strings_hold_text(Runtime *rt, Value v, Buffer *buffer);

// For one who will fill `count` new cells of `to` from those of `from`: cells equal to from's, whose pointers may be
// stored as they are. NULL where that would keep too much other text alive, and string_set() has to copy each.
const char *const *strings_lent(Runtime *rt, Value to, Value from, int64_t count);
// copy_cells() for strings.
void strings_copy(Runtime *rt, Value to, int64_t to_start, Value from, int64_t from_start, int64_t count);
