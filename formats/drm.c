// Matrices in .drm files: a description, then one section for each run of rows. See docs/files.md.
#include "formats/conversion.h"
#include "formats/format.h"
#include "runtime/buffers/away.h"

// A wide block still has enough rows to fill whole cache lines of each column.
enum { LEAST_BLOCK_ROWS = 8, ENTRY_BYTES = sizeof(double) + sizeof(int32_t) };
enum { MOST_COLUMNS_IN_PLACE = 128 };
enum { IS_SPARSE = 1, HAS_KEYS = 2, HAS_NAMES = 4 };

// The first section begins with this, and the packed column names follow.
typedef struct Description {
    int64_t rows, cols;
    uint32_t content, flags;
} Description;

typedef struct Drm {
    Container container;
    int64_t *tops; // for each section, the rows before it; and then all the rows
    Buffer *buffer;
} Drm;

static const Container *container_of(const MatrixReader *reader) { return &((const Drm *)reader->state)->container; }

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
    const Container *container = container_of(reader);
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

static bool index_blocks(MatrixReader *reader, Status *status) {
    Drm *drm = reader->state;
    const Container *container = &drm->container;
    const MatrixInfo *info = &reader->info;
    int64_t *tops = drm->tops = array_new(reader->job.pool, container->count + 1, sizeof *tops, &drm->buffer, status);
    if (!tops) return false;
    for (int64_t i = 1; i < container->count; i++) {
        const Section *block = &container->sections[i];
        if (block->rows < 0 || block->rows > info->rows - tops[i] || block->entries < 0 ||
            cell_bytes(info, block->rows, block->entries) > (double)block->bytes)
            return container_corrupt(container, "its blocks do not add up", status);
        tops[i + 1] = tops[i] + block->rows;
        reader->longest_run = larger(reader->longest_run, block->rows);
    }
    return tops[container->count] == info->rows || container_corrupt(container, "its blocks do not add up", status);
}

static bool open_drm(MatrixReader *reader, Status *status) {
    Container *container = &((Drm *)reader->state)->container;
    if (!container_open(reader->job.pool, reader->source.parts, container, status)) return false;
    if (container->holds != HOLDS_MATRIX)
        return status_fail(status, "'%s' holds a saved value, which readValue() reads", container->input->name);
    Bytes section = {reader->job.pool};
    bool ok = container_read(container, 0, &section, status) && parse_description(reader, &section, status);
    bytes_release(&section);
    reader->lies_by_row = true;
    return ok && index_blocks(reader, status);
}

static int64_t section_holding(const Drm *drm, int64_t row) {
    return PARTITION_POINT(section, 2, drm->container.count, drm->tops[section] <= row) - 1;
}

static int64_t run_end(const MatrixReader *reader, int64_t row) {
    const Drm *drm = reader->state;
    return drm->tops[section_holding(drm, row) + 1];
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

static bool refuse_malformed(const MatrixReader *reader, Status *status) {
    return container_corrupt(container_of(reader), "a block is malformed", status);
}

static bool load_sparse_block(const MatrixReader *reader, int64_t index, Bytes *block, SparseBlock *view,
                              Status *status) {
    const Section *section = &container_of(reader)->sections[index];
    if (!container_read(container_of(reader), index, block, status)) return false;
    *view = sparse_view_of(block->data, section, reader->info.cols);
    return sparse_is_sound(view, section->entries) || refuse_malformed(reader, status);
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

static const Section *section_of(const Reading *reading, const JobTask *task) {
    return &container_of(reading->reader)->sections[reading->shares[task->index].section];
}

// The keys end the task's scratch, from `start` on.
static bool take_keys(const Reading *reading, size_t start, const JobTask *task) {
    const Share *share = &reading->shares[task->index];
    const char *keys = task->scratch->data + start;
    bool keyed = reading->reader->info.keyed;
    if (!holds_strings(keys, task->scratch->length - start, keyed ? section_of(reading, task)->rows : 0))
        return refuse_malformed(reading->reader, task->status);
    if (!reading->keys.items) return true;
    keys = skip_strings(keys, share->skip);
    return bytes_add(&reading->keys.items[task->index], keys, (size_t)(skip_strings(keys, share->count) - keys),
                     task->status);
}

static int64_t cols_per_part(const Reading *reading, const Section *section) {
    const Block *to = &reading->rows->dense;
    return job_cols_per_tile(&reading->reader->job, section->rows, to->cols, cell_size(to->cell));
}

static bool take_columns(void *context, int64_t offset, const JobTask *task) {
    const Reading *reading = context;
    const Share *share = &reading->shares[task->index];
    const Section *section = section_of(reading, task);
    Block to = reading->rows->dense;
    int64_t col = offset / (section->rows * (int64_t)cell_size(to.cell));
    Block part = block_of_matrix(NULL, task->scratch->data, section->rows,
                                 smaller(cols_per_part(reading, section), to.cols - col), to.cell);
    copy_block(block_slice(to, share->row, share->count, col, part.cols),
               block_slice(part, share->skip, share->count, 0, part.cols));
    return col + part.cols < to.cols || take_keys(reading, (size_t)block_bytes(&part), task);
}

// The columns of a whole block go straight to their places, and its keys to the task's scratch.
static bool read_in_place(const Reading *reading, const JobTask *task) {
    const Share *share = &reading->shares[task->index];
    Block to = block_slice(reading->rows->dense, share->row, share->count, 0, reading->rows->dense.cols);
    struct iovec places[MOST_COLUMNS_IN_PLACE + 1];
    for (int64_t col = 0; col < to.cols; col++)
        places[col] = (struct iovec){block_cell(&to, 0, col), (size_t)to.rows * cell_size(to.cell)};
    size_t rest = (size_t)section_of(reading, task)->bytes - (size_t)block_bytes(&to);
    places[to.cols] = (struct iovec){bytes_reserve(task->scratch, rest, task->status), rest};
    if (!places[to.cols].iov_base) return false;
    task->scratch->length = rest;
    return container_scatter(container_of(reading->reader), share->section, places, (int)to.cols + 1, task->status) &&
           take_keys(reading, 0, task);
}

static bool read_dense_share(void *context, const JobTask *task) {
    const Reading *reading = context;
    const Section *section = section_of(reading, task);
    const Block *to = &reading->rows->dense;
    if (reading->shares[task->index].count == section->rows && !to->row_major && to->cols <= MOST_COLUMNS_IN_PLACE)
        return read_in_place(reading, task);
    int64_t col_bytes = section->rows * (int64_t)cell_size(to->cell);
    return container_read_parts(container_of(reading->reader), reading->shares[task->index].section,
                                cols_per_part(reading, section) * col_bytes, to->cols * col_bytes, take_columns,
                                context, task);
}

static bool read_sparse_share(void *context, const JobTask *task) {
    const Reading *reading = context;
    const MatrixReader *reader = reading->reader;
    const Share *share = &reading->shares[task->index];
    SparseBlock view;
    return load_sparse_block(reader, share->section, task->scratch, &view, task->status) &&
           (take_sparse(view, share, &reading->rows->sparse) || refuse_malformed(reader, task->status)) &&
           take_keys(reading, (size_t)cell_bytes(&reader->info, view.rows, sparse_count(&view)), task);
}

// Only the block itself tells how many entries some of its rows have.
static bool count_entries(const MatrixReader *reader, Share *share, Status *status) {
    Bytes block = {reader->job.pool};
    SparseBlock view;
    bool ok = load_sparse_block(reader, share->section, &block, &view, status);
    if (ok) share->entries = view.starts[share->skip + share->count] - view.starts[share->skip];
    bytes_release(&block);
    return ok;
}

// Also allocates a sparse block.
static bool plan_shares(const MatrixReader *reader, int64_t first, int64_t count, Bytes *shares, Rows *rows,
                        Status *status) {
    const Drm *drm = reader->state;
    int64_t entries = 0;
    for (int64_t i = section_holding(drm, first); drm->tops[i] < first + count; i++) {
        const Section *section = &drm->container.sections[i];
        int64_t top = drm->tops[i], from = larger(top, first), to = smaller(top + section->rows, first + count);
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
    bool wants_keys = reader->info.keyed && !reader->skips_keys;
    TaskStep *read_share = reader->info.sparse ? read_sparse_share : read_dense_share;
    ok = ok && (!wants_keys || bytes_list_new(pool, tasks, &reading.keys, status)) &&
         job_run(&reader->job, (Loop){"reading", tasks, &reading, read_share}, status) &&
         (!wants_keys || strings_unpack(pool, reading.keys.items, tasks, &rows->keys, status));
    bytes_list_release(&reading.keys);
    bytes_release(&shares);
    return ok;
}

static void close_drm(void *state) {
    Drm *drm = state;
    container_close(&drm->container);
    buffer_release(drm->buffer);
}

// ---- Writing

static bool make_description(void *context, const JobTask *task, Section *section) {
    (void)section;
    const MatrixInfo *info = context;
    unsigned flags =
        (info->sparse ? IS_SPARSE : 0) | (info->keyed ? HAS_KEYS : 0) | (info->names.items ? HAS_NAMES : 0);
    Description description = {info->rows, info->cols, info->content, flags};
    return bytes_add(task->scratch, &description, sizeof description, task->status) &&
           bytes_pack_strings(task->scratch, info->names.items, 0, info->cols, task->status);
}

static bool begin_drm(MatrixWriter *writer, Status *status) {
    return container_begin(&writer->container, writer->outlet, HOLDS_MATRIX, status) &&
           container_add(&writer->container, 1, make_description, &writer->info, status);
}

typedef struct Writing {
    Rows rows;
    int64_t block_rows, block_count;
    int64_t first, part_cols; // of a block that is made in parts
} Writing;

// Some columns of the block that begins at row `first`, and after the last of them its keys.
static bool add_columns(const Writing *writing, int64_t first, int64_t col, const JobTask *task, Section *section) {
    Block all = writing->rows.dense;
    int64_t rows = section->rows = smaller(writing->block_rows, all.rows - first);
    Block part = block_of_matrix(NULL, NULL, rows, smaller(writing->part_cols, all.cols - col), all.cell);
    part.data = bytes_reserve(task->scratch, (size_t)block_bytes(&part), task->status);
    if (!part.data) return false;
    copy_block(part, block_slice(all, first, rows, col, part.cols));
    task->scratch->length = (size_t)block_bytes(&part);
    return col + part.cols < all.cols ||
           bytes_pack_strings(task->scratch, writing->rows.keys.items, first, rows, task->status);
}

static bool make_dense_block(void *context, const JobTask *task, Section *section) {
    const Writing *writing = context;
    return add_columns(writing, task->index * writing->block_rows, 0, task, section);
}

static bool make_dense_part(void *context, const JobTask *task, Section *section) {
    const Writing *writing = context;
    return add_columns(writing, writing->first, task->index * writing->part_cols, task, section);
}

static bool write_dense(MatrixWriter *writer, Writing *writing, Status *status) {
    const Job *job = outlet_job(writer->outlet);
    const Block *all = &writing->rows.dense;
    writing->block_rows = job_rows_per_tile(job, (int64_t)cell_bytes(&writer->info, 1, 0), LEAST_BLOCK_ROWS);
    writing->part_cols = job_cols_per_tile(job, writing->block_rows, all->cols, cell_size(all->cell));
    if (writing->part_cols >= all->cols)
        return container_add(&writer->container, run_count(all->rows, writing->block_rows), make_dense_block, writing,
                             status);
    for (; writing->first < all->rows; writing->first += writing->block_rows)
        if (!container_add_parts(&writer->container, run_count(all->cols, writing->part_cols), make_dense_part, writing,
                                 status))
            return false;
    return true;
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
           bytes_pack_strings(out, writing->rows.keys.items, first, section->rows, task->status);
}

static bool write_drm(MatrixWriter *writer, int64_t first, const Rows *rows, Status *status) {
    (void)first;
    const Job *job = outlet_job(writer->outlet);
    Writing writing = {{rows->dense, .keys = rows->keys}};
    if (!writer->info.sparse) return write_dense(writer, &writing, status);
    if (!sparse_oriented(job->pool, job->threads, &rows->sparse, true, &writing.rows.sparse, status)) return false;
    writing.block_count = sparse_task_count(job, &writing.rows.sparse);
    bool ok = container_add(&writer->container, writing.block_count, make_sparse_block, &writing, status);
    sparse_release(&writing.rows.sparse);
    return ok;
}

static bool end_drm(MatrixWriter *writer, Status *status) { return container_end(&writer->container, status); }

const Format DRM_FORMAT = {"drm",       " drm ",   CONTAINER_MAGIC, WRITES_DENSE | WRITES_SPARSE,
                           sizeof(Drm), open_drm,  read_drm,        close_drm,
                           begin_drm,   write_drm, end_drm,         run_end};
