// In flat options, each pointer is an offset from their start, and what it pointed to follows them.
#include "formats/flat_options.h"

#include <stddef.h>

typedef struct Flattening {
    Bytes *into;
    size_t start;
    Status *status;
} Flattening;

// Appends the data, and makes the pointer at `field` its offset.
static bool add_data(const Flattening *flat, size_t field, const void *data, size_t length) {
    if (!data) return true;
    uintptr_t offset = flat->into->length - flat->start;
    memcpy(flat->into->data + flat->start + field, &offset, sizeof offset);
    return bytes_add(flat->into, data, length, flat->status) &&
           bytes_add(flat->into, &(uintptr_t){0}, -length % sizeof offset, flat->status);
}

static bool add_text(const Flattening *flat, size_t field, const char *text) {
    return !text || add_data(flat, field, text, strlen(text) + 1);
}

static bool add_texts(const Flattening *flat, size_t field, const char *const *texts, int64_t count) {
    size_t array = flat->into->length - flat->start;
    bool ok = add_data(flat, field, (const void *)texts, (size_t)count * sizeof *texts);
    for (int64_t i = 0; ok && texts && i < count; i++) ok = add_text(flat, array + (size_t)i * sizeof *texts, texts[i]);
    return ok;
}

static bool add_choice(const Flattening *flat, size_t field, FieldChoice choice) {
    return add_texts(flat, field + offsetof(FieldChoice, names), choice.names, choice.count) &&
           add_data(flat, field + offsetof(FieldChoice, numbers), choice.numbers,
                    (size_t)choice.count * sizeof(int32_t));
}

bool options_flatten(const ReadOptions *options, Bytes *into, Status *status) {
    Flattening flat = {into, into->length, status};
    return bytes_add(into, options, sizeof *options, status) &&
           add_text(&flat, offsetof(ReadOptions, format), options->format) &&
           add_text(&flat, offsetof(ReadOptions, sep), options->sep) &&
           add_text(&flat, offsetof(ReadOptions, quotes), options->quotes) &&
           add_texts(&flat, offsetof(ReadOptions, missing.items), options->missing.items, options->missing.count) &&
           add_choice(&flat, offsetof(ReadOptions, keys), options->keys) &&
           add_choice(&flat, offsetof(ReadOptions, columns), options->columns);
}

static const void *pointer_in(const char *flat, const void *offset) { return offset ? flat + (uintptr_t)offset : NULL; }

static const char *const *texts_in(const char *flat, const char *const *offset, int64_t count) {
    const char **texts = (const char **)pointer_in(flat, (const void *)offset);
    for (int64_t i = 0; texts && i < count; i++) texts[i] = pointer_in(flat, texts[i]);
    return texts;
}

static FieldChoice choice_in(const char *flat, FieldChoice choice) {
    return (FieldChoice){choice.count, texts_in(flat, choice.names, choice.count), pointer_in(flat, choice.numbers)};
}

const ReadOptions *options_from_flat(char *flat) {
    ReadOptions *options = (ReadOptions *)flat;
    options->format = pointer_in(flat, options->format);
    options->sep = pointer_in(flat, options->sep);
    options->quotes = pointer_in(flat, options->quotes);
    options->missing =
        (Strings){texts_in(flat, options->missing.items, options->missing.count), options->missing.count};
    options->keys = choice_in(flat, options->keys);
    options->columns = choice_in(flat, options->columns);
    return options;
}
