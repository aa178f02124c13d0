// Making values of what a matrix file holds.
#include "library/files/matrix_values.h"

#include <stdlib.h>

#include "runtime/text/chunks.h"

static void close_matrix(void *pointer) {
    OpenMatrix *file = pointer;
    rows_release(&file->rows);
    matrix_reader_close(file->reader);
    source_close(&file->source);
    free(file);
}

OpenMatrix *open_matrix_new(Runtime *rt) { return owned_new(rt, sizeof(OpenMatrix), close_matrix, NULL); }

void open_matrix(Runtime *rt, OpenMatrix *file, Job job, const ReadOptions *options) {
    file->reader = matrix_reader_open(&job, file->source, options, &file->status);
    file->source = (Source){0};
    require_success(rt, file->reader != NULL, &file->status);
}

Type type_of_content(Content content) {
    return content == CONTENT_REAL ? T_REAL : content == CONTENT_INTEGER ? T_INTEGER : T_LOGICAL;
}

static Value dense_value(Runtime *rt, const MatrixInfo *info, const Block *block) {
    Value v = vector_adopt(rt, type_of_content(info->content), block->rows * block->cols, buffer_retain(block->buffer),
                           block->data);
    if (info->rank <= 2) {
        set_matrix_shape(rt, v, block->rows, block->cols);
        return v;
    }
    Value dim = vector_new(rt, T_INTEGER, info->rank);
    for (int axis = 0; axis < info->rank; axis++) ints_mut(rt, dim)[axis] = (int32_t)info->extents[axis];
    attr_set(rt, v, SYM(rt, dim), dim);
    return v;
}

Value names_value(Runtime *rt, Strings names) {
    return names.count ? strings_value(rt, names.items, names.count) : NIL;
}

SparseKind kind_of_content(Content content) {
    return content == CONTENT_PATTERN ? SPARSE_PATTERN : content == CONTENT_LOGICAL ? SPARSE_LOGICAL : SPARSE_REAL;
}

static Value rows_value(Runtime *rt, const MatrixInfo *info, const Rows *rows) {
    SparseKind kind = kind_of_content(info->content);
    Value v = info->sparse ? sparse_value(rt, sparse_retain(&rows->sparse), kind) : dense_value(rt, info, &rows->dense);
    set_dimnames(rt, v, names_value(rt, rows->keys), names_value(rt, info->names));
    return v;
}

Value whole_matrix(Runtime *rt, OpenMatrix *file) {
    const MatrixInfo *info = matrix_reader_info(file->reader);
    require_success(rt, matrix_reader_read(file->reader, 0, info->rows, &file->rows, &file->status), &file->status);
    return rows_value(rt, info, &file->rows);
}

// ---- Keys

struct KeyList {
    int64_t count;
    Value vector; // or NULL, where they go to disk
    Bytes waiting;
    SpillFile text;
    Buffer *text_buffer, *cell_buffer;
    Status status;
};

static void free_keys(void *pointer) {
    KeyList *list = pointer;
    bytes_release(&list->waiting);
    spill_close(&list->text);
    buffer_release(list->text_buffer);
    buffer_release(list->cell_buffer);
    free(list);
}

KeyList *key_list_new(Runtime *rt, int64_t count, bool on_disk) {
    KeyList *list = owned_new(rt, sizeof *list, free_keys, NULL);
    list->waiting.pool = rt->pool;
    list->vector = on_disk ? NIL : vector_new(rt, T_STRING, count);
    return list;
}

static void write_waiting(Runtime *rt, KeyList *list) {
    require_success(rt, spill_append(&list->text, list->waiting.data, list->waiting.length, &list->status),
                    &list->status);
    list->waiting.length = 0;
}

void key_list_add(Runtime *rt, KeyList *list, Strings keys) {
    for (int64_t i = 0; i < keys.count; i++, list->count++) {
        if (!is_null(list->vector))
            string_set(rt, list->vector, list->count, keys.items[i]);
        else
            require_success(rt, bytes_pack_string(&list->waiting, keys.items[i], &list->status), &list->status);
        if (list->waiting.length >= PIECE_BYTES) write_waiting(rt, list);
    }
}

Value key_list_finish(Runtime *rt, KeyList *list) {
    if (!is_null(list->vector)) return list->vector;
    write_waiting(rt, list);
    list->text_buffer = spill_finish(rt->pool, &list->text, &list->status);
    list->cell_buffer = list->text_buffer ? buffer_spilled(rt->pool, list->count, sizeof(char *), &list->status) : NULL;
    require_success(rt, list->cell_buffer != NULL, &list->status);
    const char **cells = (const char **)list->cell_buffer->data, *text = list->text_buffer->data;
    for (int64_t i = 0; i < list->count; i++, text += strlen(text) + 1) cells[i] = unpacked_string(text);
    Value keys = vector_adopt(rt, T_STRING, list->count, buffer_retain(list->cell_buffer), (void *)cells);
    strings_hold_text(rt, keys, list->text_buffer);
    return keys;
}
