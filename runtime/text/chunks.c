// Placing strings in chunks, and sharing those between vectors.
#include "runtime/text/chunks.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/heap/heap.h"

enum { LARGEST_CHUNK = 16 << 20, FEWEST_LENT = 3 };

// Follows `older` in a loop, and keeps the dead chunks whose `lent` is still to follow in a list, so nothing recurses.
static void release_chunks(TextChunk *chunk) {
    for (TextChunk *dead = NULL; chunk || dead;) {
        TextChunk *next = NULL;
        if (!chunk) {
            TextChunk *done = dead;
            next = done->lent;
            dead = done->older;
            buffer_release(done->buffer);
            free(done);
        } else if (--chunk->refs == 0) {
            next = chunk->older;
            chunk->older = dead;
            dead = chunk;
        }
        chunk = next;
    }
}

void strings_drop_text(Vector *vector) {
    if (!is_inline_text(vector, vector->text)) release_chunks(vector->text);
}

static TextChunk *add_chunk(Runtime *rt, Vector *vector, size_t capacity) {
    TextChunk *last = vector->text;
    heap_count_allocation(rt);
    if (last && last->held + capacity > pool_usage(rt->pool).budget)
        raise_error(rt, "cannot allocate %.0f Mb of text", (double)(last->held + capacity) / 0x1p20);
    TextChunk *chunk = malloc(sizeof *chunk + capacity);
    if (!chunk) raise_out_of_memory(rt);
    *chunk = (TextChunk){.refs = 1, .capacity = capacity};
    if (last) {
        chunk->older = is_inline_text(vector, last) ? NULL : last;
        chunk->after_inline = last->after_inline;
        chunk->held = last->held;
        chunk->kept = last->kept;
    }
    return vector->text = chunk;
}

void strings_hold_text(Runtime *rt, Value v, Buffer *buffer) {
    TextChunk *chunk = add_chunk(rt, as_vector(v), 0);
    chunk->buffer = buffer_retain(buffer);
}

// Chunks double, up to a size that wastes little.
static size_t next_capacity(const Vector *vector, size_t bytes) {
    size_t first = vector->length < 32 ? (size_t)vector->length * 8 : 256;
    size_t capacity = vector->text && vector->text->capacity ? 2 * vector->text->capacity : first;
    capacity = smaller(capacity, LARGEST_CHUNK);
    return larger(capacity, bytes);
}

// Copies of a long vector share its cells too, until one is written.
static inline Vector *writable(Runtime *rt, Value v) {
    Vector *vector = as_vector(v);
    if (vector->buffer && !buffer_is_writable(vector->buffer)) vector_cells_mut(rt, v);
    return vector;
}

static inline void put_string(Vector *vector, int64_t i, const char *text) {
    const char **cell = (const char **)vector->data + i;
    if (*cell && **cell) {
        size_t bytes = strlen(*cell) + 1;
        vector->text->kept -= smaller(bytes, vector->text->kept);
    }
    *cell = text;
}

ALWAYS_INLINE char *make_room(Runtime *rt, Vector *vector, int64_t i, size_t length) {
    TextChunk *chunk = vector->text;
    if (!chunk || chunk->capacity - chunk->used <= length)
        chunk = add_chunk(rt, vector, next_capacity(vector, length + 1));
    char *room = chunk->chars + chunk->used;
    room[length] = '\0';
    chunk->used += length + 1;
    chunk->held += length + 1;
    chunk->kept += length + 1;
    put_string(vector, i, room);
    return room;
}

char *string_room(Runtime *rt, Value v, int64_t i, size_t length) { return make_room(rt, writable(rt, v), i, length); }

void string_set_span(Runtime *rt, Value v, int64_t i, const char *text, size_t length) {
    if (length == 0)
        put_string(writable(rt, v), i, "");
    else
        memcpy(make_room(rt, writable(rt, v), i, length), text, length);
}

void string_set(Runtime *rt, Value v, int64_t i, const char *text) {
    if (text) {
        string_set_span(rt, v, i, text, strlen(text));
    } else {
        put_string(writable(rt, v), i, NULL);
    }
}

static bool is_mostly_waste(size_t held, size_t kept, int64_t cells) {
    return held >= 4 * kept + 8 * (size_t)cells + 1024;
}

const char *const *strings_lent(Runtime *rt, Value to, Value from, int64_t count) {
    const Vector *lender = as_vector(from);
    if (!lender->text) return lender->data;
    if (count < FEWEST_LENT || same_value(to, from)) return NULL;
    if (lender->text->after_inline)
        return count > lender->length ? strings_lent(rt, to, strings_value(rt, lender->data, lender->length), count)
                                      : NULL;
    TextChunk *text = lender->text;
    size_t wanted = (size_t)((double)text->kept * fmin(1, (double)count / (double)lender->length));
    if (is_mostly_waste(text->held, wanted, count)) return NULL;
    TextChunk *link = add_chunk(rt, as_vector(to), 0);
    link->lent = text;
    text->refs++;
    link->held += text->held + sizeof *link;
    link->kept += wanted;
    return lender->data;
}

void strings_copy(Runtime *rt, Value to, int64_t to_start, Value from, int64_t from_start, int64_t count) {
    Vector *target = writable(rt, to);
    const char *const *lent = strings_lent(rt, to, from, count);
    for (int64_t i = 0; lent && i < count; i++) put_string(target, to_start + i, lent[from_start + i]);
    for (int64_t i = 0; !lent && i < count; i++) string_set(rt, to, to_start + i, string_at(from, from_start + i));
}

void strings_compact(Runtime *rt, Value v) {
    Vector *vector = as_vector(v);
    TextChunk *old = vector->text;
    if (!old || !is_mostly_waste(old->held, old->kept, vector->length)) return;
    Vector *copy = as_vector(strings_value(rt, vector->data, vector->length));
    memcpy(writable(rt, v)->data, copy->data, (size_t)vector->length * sizeof(char *));
    // The copy dies with the old chunks.
    vector->text = copy->text;
    copy->text = is_inline_text(vector, old) ? NULL : old;
}
