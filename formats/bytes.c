// Growing runs of bytes, and lists of strings.
#include "formats/bytes.h"

bool bytes_grow(Bytes *bytes, size_t extra, Status *status) {
    Buffer *buffer = buffer_new(bytes->pool, (int64_t)(bytes->length + bytes->length / 2 + extra + 256), 1, status);
    if (!buffer) return false;
    if (bytes->length) memcpy(buffer->data, bytes->data, bytes->length);
    buffer_release(bytes->buffer);
    bytes->buffer = buffer;
    bytes->data = buffer->data;
    return true;
}

bool bytes_add(Bytes *bytes, const void *data, size_t length, Status *status) {
    char *room = bytes_reserve(bytes, length, status);
    if (!room) return false;
    if (length) memcpy(room, data, length);
    bytes->length += length;
    return true;
}

void bytes_release(Bytes *bytes) {
    buffer_release(bytes->buffer);
    *bytes = (Bytes){bytes->pool};
}

bool bytes_pack_string(Bytes *bytes, const char *string, Status *status) {
    if (!string) string = PACKED_NA;
    return bytes_add(bytes, string, strlen(string) + 1, status);
}

bool bytes_pack_strings(Bytes *bytes, const char *const *items, int64_t first, int64_t count, Status *status) {
    for (int64_t i = first; items && i < first + count; i++)
        if (!bytes_pack_string(bytes, items[i], status)) return false;
    return true;
}

bool strings_unpack(Pool *pool, const Bytes *parts, int64_t part_count, Strings *strings, Status *status) {
    size_t count = 0, length = 0;
    for (const Bytes *part = parts; part < parts + part_count; part++) {
        for (size_t i = 0; i < part->length; i++) count += part->data[i] == '\0';
        length += part->length;
    }
    Buffer *buffer = buffer_new(pool, (int64_t)(count * sizeof(char *) + length), 1, status);
    if (!buffer) return false;
    const char **items = buffer->data;
    char *text = (char *)(items + count), *end = text;
    for (const Bytes *part = parts; part < parts + part_count; part++)
        if (part->length) end = mempcpy(end, part->data, part->length);
    for (size_t i = 0; i < count; i++, text += strlen(text) + 1) items[i] = unpacked_string(text);
    *strings = (Strings){items, (int64_t)count, buffer};
    return true;
}

void strings_release(Strings *strings) {
    buffer_release(strings->buffer);
    *strings = (Strings){0};
}

void *array_new(Pool *pool, int64_t count, size_t size, Buffer **buffer, Status *status) {
    *buffer = buffer_new(pool, count, size, status);
    return *buffer ? memset((*buffer)->data, 0, (size_t)count * size) : NULL;
}

bool bytes_list_new(Pool *pool, int64_t count, BytesList *list, Status *status) {
    list->items = array_new(pool, count, sizeof(Bytes), &list->buffer, status);
    list->count = list->items ? count : 0;
    for (int64_t i = 0; i < list->count; i++) list->items[i].pool = pool;
    return list->items != NULL;
}

void bytes_list_release(BytesList *list) {
    for (int64_t i = 0; i < list->count; i++) bytes_release(&list->items[i]);
    buffer_release(list->buffer);
    *list = (BytesList){0};
}
