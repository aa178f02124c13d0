// drmRead(): a matrix that does not fit in memory is streamed from its file, or else parsed once and spilled.
#include <stdlib.h>

#include "frontend/engine/placed.h"
#include "library/files/matrix_values.h"
#include "library/files/on_ranks.h"

static void check(Runtime *rt, const OpenMatrix *file, bool ok) { require_success(rt, ok, &file->status); }

static Value matrix_with_names(Runtime *rt, Type type, Block block, Value keys, Value names) {
    Value v = matrix_on_block(rt, type, block);
    set_dimnames(rt, v, keys, names);
    return v;
}

// Goes through the whole file for them, after which reading gives no more keys.
static Value keys_on_disk(Runtime *rt, OpenMatrix *file) {
    enum { SPARSE_RUN_ROWS = 1 << 14 };
    const MatrixInfo *info = matrix_reader_info(file->reader);
    if (!info->keyed) return NIL;
    KeyList *keys = key_list_new(rt, info->rows, true);
    int64_t height = info->sparse ? SPARSE_RUN_ROWS : rows_per_slab(rt->pool, &(Block){.cols = info->cols + 4});
    for (int64_t first = 0; first < info->rows; first += height) {
        check(rt, file,
              matrix_reader_read(file->reader, first, smaller(height, info->rows - first), &file->rows, &file->status));
        key_list_add(rt, keys, file->rows.keys);
        rows_release(&file->rows);
    }
    matrix_reader_skip_keys(file->reader);
    return key_list_finish(rt, keys);
}

// ---- Dense matrices

static Value streamed(Runtime *rt, OpenMatrix *file) {
    const MatrixInfo *info = matrix_reader_info(file->reader);
    Type type = type_of_content(info->content);
    Value keys = keys_on_disk(rt, file), names = names_value(rt, info->names);
    MatrixReader *reader = file->reader;
    file->reader = NULL;
    check(rt, file, matrix_reader_stream(reader, &file->rows.dense, &file->status));
    return matrix_with_names(rt, type, file->rows.dense, keys, names);
}

static Value copied(Runtime *rt, OpenMatrix *file, bool spills) {
    const MatrixInfo *info = matrix_reader_info(file->reader);
    CellType cell = content_cell(info->content);
    // A wide matrix lies on disk as it does in its file, so that it is written in one sweep, and passes find it so too.
    Block block = spills && info->rows < info->cols && matrix_reader_fills_rows(file->reader)
                      ? block_transposed(new_drm_block(rt, info->cols, info->rows, cell, true))
                      : new_drm_block(rt, info->rows, info->cols, cell, spills);
    KeyList *keys = info->keyed ? key_list_new(rt, info->rows, spills) : NULL;
    Progress *progress = scoped_progress(rt, "reading", info->rows);
    for (int64_t first = 0, count = 0; first < info->rows; first += count) {
        count = smaller(spills || keys ? rows_per_slab(rt->pool, &block) : info->rows, info->rows - first);
        check(rt, file,
              matrix_reader_read_into(file->reader, first, block_slice(block, first, count, 0, block.cols),
                                      &file->rows.keys, &file->status));
        if (keys) key_list_add(rt, keys, file->rows.keys);
        rows_release(&file->rows);
        if (count < info->rows) progress_add(progress, count);
    }
    return matrix_with_names(rt, type_of_content(info->content), block, keys ? key_list_finish(rt, keys) : NIL,
                             names_value(rt, info->names));
}

static Value dense_drm(Runtime *rt, OpenMatrix *file) {
    const MatrixInfo *info = matrix_reader_info(file->reader);
    bool spills =
        must_spill(rt, block_bytes(&(Block){NULL, NULL, info->rows, info->cols, 0, content_cell(info->content)}));
    return spills && matrix_reader_streams(file->reader) ? streamed(rt, file) : copied(rt, file, spills);
}

// ---- Sparse matrices

typedef struct Allowance {
    Pool *pool;
    int64_t bytes;
} Allowance;

static void end_allowance(void *pointer) {
    Allowance *allowance = pointer;
    pool_count_on_disk(allowance->pool, -allowance->bytes);
    free(allowance);
}

// Until the scope closes, sparse arrays may be spilled, as far as a file of this size could fill them.
static void allow_spilling(Runtime *rt, int64_t file_bytes) {
    if (rt->options.no_files) return;
    Allowance *allowance = owned_new(rt, sizeof *allowance, end_allowance, NULL);
    *allowance = (Allowance){rt->pool, 2 * file_bytes};
    pool_count_on_disk(rt->pool, allowance->bytes);
}

static Value sparse_drm(Runtime *rt, OpenMatrix *file, int64_t file_bytes) {
    if (!matrix_reader_info(file->reader)->keyed || !must_spill(rt, 2 * (double)file_bytes))
        return whole_matrix(rt, file);
    Value keys = keys_on_disk(rt, file), v = whole_matrix(rt, file);
    set_dimnames(rt, v, keys, axis_names(rt, v, 1));
    return v;
}

// ---- Either

Value read_drm(Runtime *rt, const char *path, OpenMatrix *file, const ReadOptions *options) {
    int64_t file_bytes = source_bytes(&file->source);
    allow_spilling(rt, file_bytes);
    const SharedFile *shared = path && rt->engine->cluster ? share_file(rt, path, &file->source, options) : NULL;
    open_matrix(rt, file, shared ? shared_file_job(rt, shared) : file_job(rt), options);
    const MatrixInfo *info = matrix_reader_info(file->reader);
    bool is_plain_matrix = info->rank <= 2 && info->rows > 0 && info->cols != 0;
    if (shared && is_plain_matrix && !matrix_reader_holds_all(file->reader)) return read_on_ranks(rt, shared, info);
    if (info->sparse) return sparse_drm(rt, file, file_bytes);
    return is_plain_matrix ? dense_drm(rt, file) : whole_matrix(rt, file);
}
