// What the readers of text share: growing arrays, a dictionary that numbers words, and reading a file by lines.
// Each lives in the scope where it was made.
#pragma once

#include "frontend/builtin.h"

typedef struct Ints {
    Value store;
    int32_t *cells;
    int64_t count;
} Ints;

// Zeros.
Ints ints_new(Runtime *rt, int64_t count);
void ints_grow(Runtime *rt, Ints *ints);

static inline void ints_push(Runtime *rt, Ints *ints, int32_t x) {
    if (ints->count == as_vector(ints->store)->length) ints_grow(rt, ints);
    ints->cells[ints->count++] = x;
}

typedef struct Dictionary {
    Value words;
    Ints slots; // by open addressing, pairs of a word's number and some bits of its hash
} Dictionary;

// Starts with a copy of these strings. Of those that repeat, the first counts.
Dictionary dictionary_new(Runtime *rt, Value words);
uint64_t word_hash(const char *word, size_t length);
// The number, from 1, of a word that ends in NUL. An unknown one is added where `learn`, and otherwise gives 0.
int32_t dictionary_number(Runtime *rt, Dictionary *dictionary, const char *word, uint64_t hash, bool learn);

// Gives `visit` each line of a file, as readLines() would read it, and with no NUL after it.
typedef void LineVisitor(void *context, const char *line, size_t length);
void read_each_line(Runtime *rt, const char *path, LineVisitor *visit, void *context);
