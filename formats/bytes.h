// Growing runs of bytes, and lists of strings, on the pool's budget.
#pragma once

#include <string.h>

#include "runtime/buffers/buffer.h"

// Start one as (Bytes){pool}.
typedef struct Bytes {
    Pool *pool;
    Buffer *buffer;
    char *data;
    size_t length;
} Bytes;

bool bytes_grow(Bytes *bytes, size_t extra, Status *status);

// Room for `extra` bytes at the end, which the caller fills and adds to `length`. NULL where memory runs out.
static inline char *bytes_reserve(Bytes *bytes, size_t extra, Status *status) {
    bool fits = bytes->buffer && bytes->buffer->bytes - bytes->length >= extra;
    return fits || bytes_grow(bytes, extra, status) ? bytes->data + bytes->length : NULL;
}

// Ends the bytes at `end`, which lies in the room that was reserved.
static inline void bytes_end_at(Bytes *bytes, const char *end) { bytes->length = (size_t)(end - bytes->data); }

bool bytes_add(Bytes *bytes, const void *data, size_t length, Status *status);
// Leaves them empty, and fit for use.
void bytes_release(Bytes *bytes);

// Packed strings each end in NUL, and this one, which no UTF-8 text equals, stands for NA.
#define PACKED_NA "\xff"

static inline const char *unpacked_string(const char *packed) { return strcmp(packed, PACKED_NA) != 0 ? packed : NULL; }
bool bytes_pack_string(Bytes *bytes, const char *string, Status *status);
// Adds nothing where there are no items.
bool bytes_pack_strings(Bytes *bytes, const char *const *items, int64_t first, int64_t count, Status *status);

// An item is NULL where it is NA. A list that only lends its items has no buffer.
typedef struct Strings {
    const char *const *items;
    int64_t count;
    Buffer *buffer;
} Strings;

// The packed strings of all the parts, in order.
bool strings_unpack(Pool *pool, const Bytes *parts, int64_t part_count, Strings *strings, Status *status);
void strings_release(Strings *strings);

// A zeroed array, whose buffer the caller releases.
void *array_new(Pool *pool, int64_t count, size_t size, Buffer **buffer, Status *status);

// Empty Bytes for each of a job's tasks to leave its result in.
typedef struct BytesList {
    Bytes *items;
    int64_t count;
    Buffer *buffer;
} BytesList;

bool bytes_list_new(Pool *pool, int64_t count, BytesList *list, Status *status);
void bytes_list_release(BytesList *list);
