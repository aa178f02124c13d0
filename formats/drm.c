// Matrices in .drm files: a description, then one section for each run of rows. See docs/files.md.
#include <stdlib.h>

#include "formats/conversion.h"
#include "formats/format.h"

// A wide block still has enough rows to fill whole cache lines of each column.
enum { LEAST_BLOCK_ROWS = 8, ENTRY_BYTES = sizeof(double) + sizeof(int32_t) };
enum { IS_SPARSE = 1, HAS_KEYS = 2, HAS_NAMES = 4 };

// The first section begins with this, and the packed column names follow.
typedef struct Description {
    int64_t rows, cols;
    uint32_t content, flags;
} Description;

// The size of a block before its keys. Rows and columns are within 32 bits, so a double compares it safely.
static double cell_bytes(const MatrixInfo *info, int64_t rows, int64_t entries) {
    if (info->sparse) return (double)(rows + 1) * sizeof(int64_t) + (double)entries * ENTRY_BYTES;
    return (double)rows * (double)info->cols * (double)cell_size(content_cell(info->content));
}

// ---- Reading

static bool holds_strings(const char *packed, size_t length, int64_t count) {
    const char *end = packed + length;
    for (; count > 0 && packed < end; count--) {
        const char *nul = memchr(packed, '\0', (size_t)(end - packed));
        if (!nul) return false;
        packed = nul + 1;
    }
    return count == 0 && packed == end;
}

static bool parse_description(MatrixReader *reader, const Bytes *section, Status *status) {
    const Container *container = reader->state;
    Description description;
    if (section->length < sizeof description) return container_corrupt(container, "it has no description", status);
    memcpy(&description, section->data, sizeof description);
    if (!check_shape(reader, description.rows, description.cols, status)) return false;
    bool sparse = description.flags & IS_SPARSE, named = description.flags & HAS_NAMES;
    Bytes names = {.data = section->data + sizeof description, .length = section->length - sizeof description};
    if (description.content > CONTENT_PATTERN || description.content == (sparse ? CONTENT_INTEGER : CONTENT_PATTERN) ||
        description.flags > (IS_SPARSE | HAS_KEYS | HAS_NAMES) ||
        !holds_strings(names.data, names.length, named ? description.cols : 0))
        return container_corrupt(container, "its description is wrong", status);
    reader->info = (MatrixInfo){description.rows, description.cols, description.content, sparse,
                                .keyed = description.flags & HAS_KEYS};
    return !named || strings_unpack(reader->job.pool, &names, 1, &reader->info.names, status);
}

static bool blocks_fit(const Container *container, const MatrixInfo *info) {
    int64_t rows = 0;
    for (const Section *block = container->sections + 1; block < container->sections + container->count; block++) {
        if (block->rows < 0 || block->rows > info->rows - rows || block->entries < 0 ||
            cell_bytes(info, block->rows, block->entries) > (double)block->bytes)
            return false;
        rows += block->rows;
    }
    return rows == info->rows;
}

static bool open_drm(MatrixReader *reader, Status *status) {
    Container *container = reader->state;
    if (!container_open(reader->job.pool, reader->source.parts, container, status)) return false;
    if (container->holds != HOLDS_MATRIX)
        return status_fail(status, "'%s' holds a saved value, which readValue() reads", container->input->name);
    Bytes section = {reader->job.pool};
    bool ok = container_read(container, 0, &section, status) && parse_description(reader, &section, status);
    bytes_release(&section);
    return ok &&
           (blocks_fit(container, &reader->info) || container_corrupt(container, "its blocks do not add up", status));
}

// The part of one block that is wanted, and where it goes.
typedef struct Share {
    int64_t section, skip, count;
    int64_t row, entry, entries;
} Share;

typedef struct Reading {
    const MatrixReader *reader;
    Share *shares;
    BytesList keys;
    Rows *rows;
} Reading;

static SparseBlock sparse_view_of(char *block, const Section *section, int64_t cols) {
    double *values = (double *)block + section->rows + 1;
    return (SparseBlock){section->rows, cols, true, (int64_t *)block, (int32_t *)(values + section->entries), values};
}

static bool load_block(const MatrixReader *reader, int64_t index, Bytes *block, Status *status) {
    const Container *container = reader->state;
    const Section *section = &container->sections[index];
    if (!container_read(container, index, block, status)) return false;
    size_t cells = (size_t)cell_bytes(&reader->info, section->rows, section->entries);
    SparseBlock view = reader->info.sparse ? sparse_view_of(block->data, section, reader->info.cols) : (SparseBlock){0};
    return (holds_strings(block->data + cells, block->length - cells, reader->info.keyed ? section->rows : 0) &&
            (!reader->info.sparse || sparse_is_sound(&view, section->entries))) ||
           container_corrupt(container, "a block is malformed", status);
}

static bool take_sparse(SparseBlock from, const Share *share, SparseBlock *to) {
    const int64_t *starts = from.starts + share->skip;
    if (starts[share->count] - starts[0] != share->entries) return false;
    for (int64_t row = 0; row < share->count; row++)
        to->starts[share->row + row] = share->entry + starts[row] - starts[0];
    memcpy(to->values + share->entry, from.values + starts[0], (size_t)share->entries * sizeof(double));
    memcpy(to->indices + share->entry, from.indices + starts[0], (size_t)share->entries * sizeof(int32_t));
    return true;
}

static const char *skip_strings(const char *packed, int64_t count) {
    for (; count > 0; count--) packed += strlen(packed) + 1;
    return packed;
}

static bool read_share(void *context, const JobTask *task) {
    const Reading *reading = context;
    const MatrixInfo *info = &reading->reader->info;
    const Container *container = reading->reader->state;
    const Share *share = &reading->shares[task->index];
    const Section *section = &container->sections[share->section];
    if (!load_block(reading->reader, share->section, task->scratch, task->status)) return false;
    char *data = task->scratch->data;
    if (!info->sparse) {
        Block block = {NULL, data, section->rows, info->cols, section->rows, content_cell(info->content)};
        copy_block(block_slice(reading->rows->dense, share->row, share->count, 0, info->cols),
                   block_slice(block, share->skip, share->count, 0, info->cols));
    } else if (!take_sparse(sparse_view_of(data, section, info->cols), share, &reading->rows->sparse)) {
        return container_corrupt(container, "a block is malformed", task->status);
    }
    if (!info->keyed) return true;
    const char *keys = skip_strings(data + (size_t)cell_bytes(info, section->rows, section->entries), share->skip);
    return bytes_add(&reading->keys.items[task->index], keys, (size_t)(skip_strings(keys, share->count) - keys),
                     task->status);
}

// Only the block itself tells how many entries some of its rows have.
static bool count_entries(const MatrixReader *reader, Share *share, Status *status) {
    Bytes block = {reader->job.pool};
    bool ok = load_block(reader, share->section, &block, status);
    const int64_t *starts = (const int64_t *)block.data;
    if (ok) share->entries = starts[share->skip + share->count] - starts[share->skip];
    bytes_release(&block);
    return ok;
}

// Also allocates a sparse block.
static bool plan_shares(const MatrixReader *reader, int64_t first, int64_t count, Bytes *shares, Rows *rows,
                        Status *status) {
    const Container *container = reader->state;
    int64_t entries = 0, top = 0;
    for (int64_t i = 1; i < container->count && top < first + count; top += container->sections[i++].rows) {
        const Section *section = &container->sections[i];
        int64_t from = larger(top, first), to = smaller(top + section->rows, first + count);
        if (from >= to) continue;
        Share share = {i, from - top, to - from, from - first, entries, reader->info.sparse ? section->entries : 0};
        if (reader->info.sparse && share.count < section->rows && !count_entries(reader, &share, status)) return false;
        if (!bytes_add(shares, &share, sizeof share, status)) return false;
        entries += share.entries;
    }
    if (!reader->info.sparse) return true;
    if (!sparse_new(reader->job.pool, count, reader->info.cols, true, entries, &rows->sparse, status)) return false;
    rows->sparse.starts[count] = entries;
    return true;
}

static bool read_drm(MatrixReader *reader, int64_t first, int64_t count, Rows *rows, Status *status) {
    Pool *pool = reader->job.pool;
    Bytes shares = {pool};
    bool ok = plan_shares(reader, first, count, &shares, rows, status);
    int64_t tasks = (int64_t)(shares.length / sizeof(Share));
    Reading reading = {reader, (Share *)shares.data, .rows = rows};
    ok = ok && bytes_list_new(pool, tasks, &reading.keys, status) &&
         job_run(&reader->job, (Loop){"reading", tasks, &reading, read_share}, status) &&
         (!reader->info.keyed || strings_unpack(pool, reading.keys.items, tasks, &rows->keys, status));
    bytes_list_release(&reading.keys);
    bytes_release(&shares);
    return ok;
}

static void close_drm(void *state) { container_close(state); }

// ---- Writing

static bool pack_strings(Bytes *bytes, const char *const *items, int64_t first, int64_t count, Status *status) {
    for (int64_t i = first; items && i < first + count; i++)
        if (!bytes_pack_string(bytes, items[i], status)) return false;
    return true;
}

static bool make_description(void *context, const JobTask *task, Section *section) {
    (void)section;
    const MatrixInfo *info = context;
    unsigned flags =
        (info->sparse ? IS_SPARSE : 0) | (info->keyed ? HAS_KEYS : 0) | (info->names.items ? HAS_NAMES : 0);
    Description description = {info->rows, info->cols, info->content, flags};
    return bytes_add(task->scratch, &description, sizeof description, task->status) &&
           pack_strings(task->scratch, info->names.items, 0, info->cols, task->status);
}

static bool begin_drm(MatrixWriter *writer, Status *status) {
    return container_begin(&writer->container, writer->outlet, HOLDS_MATRIX, status) &&
           container_add(&writer->container, 1, make_description, &writer->info, status);
}

typedef struct Writing {
    Rows rows;
    int64_t block_rows, block_count;
} Writing;

static bool make_dense_block(void *context, const JobTask *task, Section *section) {
    const Writing *writing = context;
    Block all = writing->rows.dense;
    int64_t first = task->index * writing->block_rows,
            rows = section->rows = smaller(writing->block_rows, all.rows - first);
    size_t size = (size_t)(rows * all.cols) * cell_size(all.cell);
    char *cells = bytes_reserve(task->scratch, size, task->status);
    if (!cells) return false;
    copy_block((Block){NULL, cells, rows, all.cols, rows, all.cell}, block_slice(all, first, rows, 0, all.cols));
    task->scratch->length = size;
    return pack_strings(task->scratch, writing->rows.keys.items, first, rows, task->status);
}

static bool make_sparse_block(void *context, const JobTask *task, Section *section) {
    const Writing *writing = context;
    const SparseBlock *all = &writing->rows.sparse;
    int64_t first = sparse_task_start(all, task->index, writing->block_count), start = all->starts[first];
    section->rows = sparse_task_start(all, task->index + 1, writing->block_count) - first;
    section->entries = all->starts[first + section->rows] - start;
    Bytes *out = task->scratch;
    if (!bytes_add(out, all->starts + first, (size_t)(section->rows + 1) * sizeof(int64_t), task->status)) return false;
    for (int64_t row = 0; row <= section->rows; row++) ((int64_t *)out->data)[row] -= start;
    return bytes_add(out, all->values + start, (size_t)section->entries * sizeof(double), task->status) &&
           bytes_add(out, all->indices + start, (size_t)section->entries * sizeof(int32_t), task->status) &&
           pack_strings(out, writing->rows.keys.items, first, section->rows, task->status);
}

static bool write_drm(MatrixWriter *writer, int64_t first, const Rows *rows, Status *status) {
    (void)first;
    const Job *job = outlet_job(writer->outlet);
    Writing writing = {{rows->dense, .keys = rows->keys}};
    if (!writer->info.sparse) {
        writing.block_rows = job_rows_per_tile(job, (int64_t)cell_bytes(&writer->info, 1, 0), LEAST_BLOCK_ROWS);
        return container_add(&writer->container, run_count(rows->dense.rows, writing.block_rows), make_dense_block,
                             &writing, status);
    }
    if (!sparse_oriented(job->pool, job->threads, &rows->sparse, true, &writing.rows.sparse, status)) return false;
    writing.block_count = sparse_task_count(job, &writing.rows.sparse);
    bool ok = container_add(&writer->container, writing.block_count, make_sparse_block, &writing, status);
    sparse_release(&writing.rows.sparse);
    return ok;
}

static bool end_drm(MatrixWriter *writer, Status *status) { return container_end(&writer->container, status); }

const Format DRM_FORMAT = {"drm",
                           " drm ",
                           CONTAINER_MAGIC,
                           WRITES_DENSE | WRITES_SPARSE,
                           sizeof(Container),
                           open_drm,
                           read_drm,
                           close_drm,
                           begin_drm,
                           write_drm,
                           end_drm};
