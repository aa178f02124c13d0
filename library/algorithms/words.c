// Growing arrays, dictionaries and lines.
#include "library/algorithms/words.h"

#include <string.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "library/files/connection.h"

Ints ints_new(Runtime *rt, int64_t count) {
    Value store = vector_zeros(rt, T_INTEGER, count);
    return (Ints){store, ints_mut(rt, store), count};
}

void ints_grow(Runtime *rt, Ints *ints) {
    vector_resize(rt, ints->store, ints->count + 4096);
    ints->cells = ints_mut(rt, ints->store);
}

uint64_t word_hash(const char *word, size_t length) { return XXH3_64bits(word, length); }

static int32_t check_bits(uint64_t hash) { return (int32_t)(hash >> 33); }

static int32_t *slot_of(const Dictionary *dictionary, const char *word, uint64_t hash) {
    uint64_t mask = (uint64_t)dictionary->slots.count - 1;
    for (uint64_t place = 2 * hash;; place += 2) {
        int32_t *slot = &dictionary->slots.cells[place & mask];
        if (slot[0] == 0) return slot;
        if (slot[1] == check_bits(hash) && strcmp(string_at(dictionary->words, slot[0] - 1), word) == 0) return slot;
    }
}

static void fill_slot(int32_t *slot, int64_t number, uint64_t hash) {
    slot[0] = (int32_t)number;
    slot[1] = check_bits(hash);
}

static void index_words(Runtime *rt, Dictionary *dictionary) {
    int64_t count = length_of(dictionary->words), cells = 1024;
    while (cells < 6 * count) cells *= 2;
    dictionary->slots = ints_new(rt, cells);
    for (int64_t number = count; number > 0; number--) {
        const char *word = string_at(dictionary->words, number - 1);
        if (!word) continue;
        uint64_t hash = word_hash(word, strlen(word));
        fill_slot(slot_of(dictionary, word, hash), number, hash);
    }
}

Dictionary dictionary_new(Runtime *rt, Value words) {
    Dictionary dictionary = {bare_copy(rt, words)};
    index_words(rt, &dictionary);
    return dictionary;
}

int32_t dictionary_number(Runtime *rt, Dictionary *dictionary, const char *word, uint64_t hash, bool learn) {
    int32_t *slot = slot_of(dictionary, word, hash);
    if (slot[0] != 0 || !learn) return slot[0];
    int64_t number = length_of(dictionary->words) + 1;
    if (number == INT32_MAX) raise_error(rt, "there are too many distinct words");
    vector_resize(rt, dictionary->words, number);
    string_set(rt, dictionary->words, number - 1, word);
    fill_slot(slot, number, hash);
    if (4 * number > dictionary->slots.count) index_words(rt, dictionary);
    return (int32_t)number;
}

void read_each_line(Runtime *rt, const char *path, LineVisitor *visit, void *context) {
    Connection *connection = connection_to_read(rt, string_value(rt, path), NULL);
    for (InputLine line; connection_read_line(rt, connection, &line);) visit(context, line.text, line.length);
    connection_finish(rt, connection);
}
