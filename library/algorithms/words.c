// Growing arrays, dictionaries and lines.
#include "library/algorithms/words.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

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

typedef struct Reader {
    FILE *file;
    char *line;
} Reader;

static void empty_reader(Reader *reader) {
    if (reader->file) (void)fclose(reader->file);
    free(reader->line);
    *reader = (Reader){0};
}

static void free_reader(void *reader) {
    empty_reader(reader);
    free(reader);
}

void read_each_line(Runtime *rt, const char *path, void (*visit)(void *context, char *line, size_t length),
                    void *context) {
    if (rt->options.no_files) raise_error(rt, "reading files is not allowed here");
    Reader *reader = calloc(1, sizeof *reader);
    if (!reader) raise_out_of_memory(rt);
    external_new(rt, reader, free_reader);
    reader->file = fopen(path, "re");
    size_t capacity = 0;
    for (ssize_t length; reader->file && (length = getline(&reader->line, &capacity, reader->file)) >= 0;) {
        while (length > 0 && (reader->line[length - 1] == '\n' || reader->line[length - 1] == '\r'))
            reader->line[--length] = 0;
        visit(context, reader->line, (size_t)length);
        if (interrupt_pending(rt)) check_interrupt(rt);
    }
    if (!reader->file || !feof(reader->file)) raise_error(rt, "cannot read file '%s': %s", path, strerror(errno));
    empty_reader(reader);
}
