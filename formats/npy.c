// NumPy's .npy: a header that is a Python dictionary, then the cells in C or Fortran order.
#include <stdio.h>
#include <stdlib.h>

#include "formats/conversion.h"
#include "formats/format.h"

#define NPY_MAGIC "\223NUMPY"
enum { MAGIC_BYTES = 6, HEADER_LIMIT = 1 << 16, HEADER_ALIGNMENT = 64, LEAST_TILE_ROWS = 16 };

typedef struct Npy {
    char kind; // b, i, u or f
    int size;
    bool swapped, fortran_order;
    int64_t start;
} Npy;

// ---- The header

static const char *value_of(const char *header, const char *key) {
    const char *p = strstr(header, key);
    return p ? p + strlen(key) + strspn(p + strlen(key), "'\": ") : "";
}

static bool parse_type(const char *text, Npy *npy) {
    if (!*text || !strchr("<>|=", text[0]) || !text[1] || !text[2] || !text[3] || !strchr("'\"", text[3])) return false;
    *npy = (Npy){text[1], text[2] - '0', text[0] == '>'};
    const char *sizes = npy->kind == 'b' ? "1" : npy->kind == 'f' ? "248" : strchr("iu", npy->kind) ? "1248" : "";
    return strchr(sizes, text[2]) != NULL;
}

static bool parse_shape(const char *text, MatrixInfo *info) {
    if (*text != '(') return false;
    for (text++; *(text += strspn(text, ", L")) != ')'; info->rank++) {
        char *end = NULL;
        long long extent = strtoll(text, &end, 10);
        if (end == text || extent < 0 || info->rank == RANK_LIMIT) return false;
        info->extents[info->rank] = extent;
        text = end;
    }
    return true;
}

static bool parse_header(MatrixReader *reader, const char *header, Status *status) {
    Npy *npy = reader->state;
    MatrixInfo *info = &reader->info;
    const char *name = reader->source.parts->name, *type = value_of(header, "descr"),
               *order = value_of(header, "fortran_order");
    if (*type && !parse_type(type, npy))
        return status_fail(status, "'%s' holds the type '%.*s', and only booleans, integers and floats are read", name,
                           (int)smaller((int64_t)strcspn(type, "'\""), 16), type);
    npy->fortran_order = *order == 'T';
    if (!*type || (*order != 'T' && *order != 'F') || !parse_shape(value_of(header, "shape"), info))
        return status_fail(status, "'%s' is corrupt: its header cannot be read", name);
    bool fits_integer = npy->kind != 'f' && (npy->size < 4 || (npy->size == 4 && npy->kind == 'i'));
    info->content = npy->kind == 'b' ? CONTENT_LOGICAL : fits_integer ? CONTENT_INTEGER : CONTENT_REAL;
    info->rows = info->rank > 0 ? info->extents[0] : 1;
    info->cols = 1;
    for (int axis = 1; axis < info->rank; axis++) {
        if (!check_shape(reader, info->rows, larger(info->cols, info->extents[axis]), status)) return false;
        info->cols *= info->extents[axis];
    }
    return check_shape(reader, info->rows, info->cols, status);
}

static bool open_npy(MatrixReader *reader, Status *status) {
    const Input *input = reader->source.parts;
    unsigned char lead[12] = {0};
    if (!input_read(input, 0, smaller(input->size, sizeof lead), lead, status)) return false;
    if (memcmp(lead, NPY_MAGIC, MAGIC_BYTES) != 0 || lead[6] < 1 || lead[6] > 3)
        return status_fail(status, "'%s' is not a .npy file of version 1, 2 or 3", input->name);
    int64_t offset = lead[6] == 1 ? 10 : 12, length = 0;
    for (int64_t i = offset - 1; i >= 8; i--) length = length << 8 | lead[i];
    if (length > HEADER_LIMIT) return status_fail(status, "'%s' is corrupt: its header is too long", input->name);
    Bytes header = {reader->job.pool};
    bool ok = input_append(input, offset, length, &header, status) && bytes_add(&header, "", 1, status) &&
              parse_header(reader, header.data, status);
    bytes_release(&header);
    if (!ok) return false;
    Npy *npy = reader->state;
    npy->start = offset + length;
    reader->longest_run = 1;
    reader->lies_by_row = !npy->fortran_order && reader->info.cols > 1;
    return reader->info.rows * reader->info.cols <= (input->size - npy->start) / npy->size ||
           status_fail(status, "'%s' is cut short: it has too few bytes for a %lld x %lld matrix", input->name,
                       (long long)reader->info.rows, (long long)reader->info.cols);
}

// ---- Cells

static double half_to_real(uint64_t bits) {
    int exponent = (int)(bits >> 10 & 31);
    double fraction = (double)(bits & 1023);
    double size = exponent == 31 ? (fraction > 0 ? NAN : INFINITY)
                  : exponent     ? ldexp(1024 + fraction, exponent - 25)
                                 : ldexp(fraction, -24);
    return bits >> 15 ? -size : size;
}

// The size is a constant in each caller's copy.
ALWAYS_INLINE void widen(Npy npy, int size, const char *raw, int64_t count, void *cells) {
    int unused = 64 - 8 * size;
    for (int64_t i = 0; i < count; i++) {
        uint64_t bits = 0;
        memcpy(&bits, raw + i * size, (size_t)size);
        if (npy.swapped) bits = __builtin_bswap64(bits) >> unused;
        int64_t with_sign = (int64_t)(bits << unused) >> unused;
        union {
            uint32_t bits;
            float real;
        } single = {(uint32_t)bits};
        if (npy.kind == 'f')
            ((double *)cells)[i] = size == 8 ? real_from_bits(bits) : size == 4 ? single.real : half_to_real(bits);
        else if (npy.kind == 'b')
            ((int32_t *)cells)[i] = bits != 0;
        else if (npy.kind == 'u' && size >= 4)
            ((double *)cells)[i] = (double)bits;
        else if (size == 8)
            ((double *)cells)[i] = (double)with_sign;
        else
            ((int32_t *)cells)[i] = (int32_t)(npy.kind == 'i' ? with_sign : (int64_t)bits);
    }
}

// Reads a run of the file's cells, as doubles or as 32-bit integers.
static bool read_run(const MatrixReader *reader, int64_t first, int64_t count, void *cells, const JobTask *task) {
    const Npy npy = *(const Npy *)reader->state;
    const Input *input = reader->source.parts;
    int64_t offset = npy.start + first * npy.size;
    if (!npy.swapped && ((npy.kind == 'f' && npy.size == 8) || (npy.kind == 'i' && npy.size == 4)))
        return input_read(input, offset, count * npy.size, cells, task->status);
    task->spare->length = 0;
    if (!input_append(input, offset, count * npy.size, task->spare, task->status)) return false;
    switch (npy.size) {
    case 1: widen(npy, 1, task->spare->data, count, cells); break;
    case 2: widen(npy, 2, task->spare->data, count, cells); break;
    case 4: widen(npy, 4, task->spare->data, count, cells); break;
    default: widen(npy, 8, task->spare->data, count, cells);
    }
    return true;
}

// A block, cut into tiles that each lie together in C order: whole rows, or parts of one huge row.
typedef struct Tiling {
    Block block;
    int64_t rows, cols, across, count;
} Tiling;

static Tiling tiling_of(const Job *job, const MatrixInfo *info, Block block) {
    int64_t rows = job_rows_per_tile(job, block.cols * (int64_t)sizeof(double), LEAST_TILE_ROWS);
    int64_t cols = info->rank > 2 ? larger(1, block.cols) : job_cols_per_tile(job, rows, block.cols, sizeof(double));
    int64_t across = run_count(block.cols, cols);
    return (Tiling){block, rows, cols, across, run_count(block.rows, rows) * across};
}

// The task's tile of the block, and room for its cells in C order.
typedef struct Tile {
    int64_t row, col;
    Block ours, theirs;
} Tile;

static bool take_tile(const Tiling *tiling, const JobTask *task, Tile *tile) {
    const Block *block = &tiling->block;
    int64_t row = task->index / tiling->across * tiling->rows, rows = smaller(tiling->rows, block->rows - row);
    int64_t col = task->index % tiling->across * tiling->cols, cols = smaller(tiling->cols, block->cols - col);
    size_t size = (size_t)(rows * cols) * cell_size(block->cell);
    char *cells = bytes_reserve(task->scratch, size, task->status);
    if (cells) task->scratch->length = size;
    *tile =
        (Tile){row, col, block_slice(*block, row, rows, col, cols), {NULL, cells, rows, cols, cols, block->cell, true}};
    return cells != NULL;
}

typedef struct Reading {
    const MatrixReader *reader;
    int64_t first;
    Tiling to;
    int64_t per_task; // cells, in Fortran order
} Reading;

static bool read_fortran_cells(void *context, const JobTask *task) {
    const Reading *reading = context;
    const Block *to = &reading->to.block;
    int64_t at = task->index * reading->per_task, end = smaller(at + reading->per_task, to->rows * to->cols);
    int64_t height = reading->reader->info.rows;
    for (int64_t count = 0; at < end; at += count) {
        int64_t row = at % to->rows, col = at / to->rows;
        count = to->rows == height && to->stride == height ? end - at : smaller(end - at, to->rows - row);
        if (!read_run(reading->reader, col * height + reading->first + row, count, block_cell(to, row, col), task))
            return false;
    }
    return true;
}

// In C order the last axis runs fastest, and in R the first.
static int64_t column_in_c_order(const MatrixInfo *info, int64_t col) {
    int64_t place = 0;
    for (int axis = 1; axis < info->rank; col /= info->extents[axis++])
        place = place * info->extents[axis] + col % info->extents[axis];
    return place;
}

static void copy_with_c_order(const MatrixInfo *info, Block ours, Block theirs, bool reading) {
    int64_t step = info->rank > 2 ? 1 : ours.cols;
    for (int64_t col = 0; col < ours.cols; col += step) {
        Block here = block_slice(ours, 0, ours.rows, col, step);
        Block there = block_slice(theirs, 0, ours.rows, info->rank > 2 ? column_in_c_order(info, col) : 0, step);
        copy_block(reading ? here : there, reading ? there : here);
    }
}

static bool read_c_rows(void *context, const JobTask *task) {
    const Reading *reading = context;
    const MatrixInfo *info = &reading->reader->info;
    Tile tile;
    if (!take_tile(&reading->to, task, &tile) ||
        !read_run(reading->reader, (reading->first + tile.row) * info->cols + tile.col, tile.ours.rows * tile.ours.cols,
                  tile.theirs.data, task))
        return false;
    copy_with_c_order(info, tile.ours, tile.theirs, true);
    return true;
}

static bool read_npy(MatrixReader *reader, int64_t first, int64_t count, Rows *rows, Status *status) {
    const Job *job = &reader->job;
    Reading reading = {reader, first, tiling_of(job, &reader->info, rows->dense),
                       job_rows_per_task(job, sizeof(double))};
    if (reader->lies_by_row) return job_run(job, (Loop){"reading", reading.to.count, &reading, read_c_rows}, status);
    int64_t tasks = run_count(count * reader->info.cols, reading.per_task);
    return job_run(job, (Loop){"reading", tasks, &reading, read_fortran_cells}, status);
}

static int64_t run_end(const MatrixReader *reader, int64_t row) {
    (void)reader;
    return row + 1;
}

// The system foresees one stream for each thread by itself, and does so better.
static void read_ahead(const MatrixReader *reader, int64_t first, int64_t end) {
    const Npy *npy = reader->state;
    const MatrixInfo *info = &reader->info;
    for (int64_t col = 0; !reader->lies_by_row && info->cols > 1 && col < info->cols; col++)
        input_read_ahead(reader->source.parts, npy->start + (col * info->rows + first) * npy->size,
                         (end - first) * npy->size);
}

// ---- Writing, in C order, which can go out a run of rows at a time

static bool begin_npy(MatrixWriter *writer, Status *status) {
    const MatrixInfo *info = &writer->info;
    const char *type = info->sparse || info->content == CONTENT_REAL ? "<f8"
                       : info->content == CONTENT_INTEGER            ? "<i4"
                                                                     : "|b1";
    char header[1024] = NPY_MAGIC "\1";
    int length = 10 + sprintf(header + 10, "{'descr': '%s', 'fortran_order': False, 'shape': (%lld", type,
                              (long long)info->rows);
    for (int axis = 1; axis < larger(info->rank, 2); axis++)
        length += sprintf(header + length, ", %lld", (long long)(info->rank > 2 ? info->extents[axis] : info->cols));
    length += sprintf(header + length, "), }");
    length += sprintf(header + length, "%*s\n", HEADER_ALIGNMENT - 1 - length % HEADER_ALIGNMENT, "");
    header[8] = (char)(length - 10);
    header[9] = (char)((length - 10) >> 8);
    return outlet_add(writer->outlet, header, (size_t)length, status);
}

typedef struct Writing {
    const MatrixInfo *info;
    Tiling from;
} Writing;

static bool narrow_logicals(Bytes *cells, Status *status) {
    cells->length /= sizeof(int32_t);
    for (size_t i = 0; i < cells->length; i++) {
        int32_t cell = ((const int32_t *)cells->data)[i];
        if (cell == NA_INT) return status_fail(status, "NumPy's booleans have no NA: write x + 0 instead");
        cells->data[i] = (char)cell;
    }
    return true;
}

static bool render_c_rows(void *context, const JobTask *task) {
    const Writing *writing = context;
    Tile tile;
    if (!take_tile(&writing->from, task, &tile)) return false;
    copy_with_c_order(writing->info, tile.ours, tile.theirs, false);
    return tile.ours.cell == CELL_REAL || writing->info->content != CONTENT_LOGICAL ||
           narrow_logicals(task->scratch, task->status);
}

static bool write_npy(MatrixWriter *writer, int64_t first, const Rows *rows, Status *status) {
    (void)first;
    Writing writing = {&writer->info, tiling_of(outlet_job(writer->outlet), &writer->info, rows->dense)};
    return outlet_render(writer->outlet, writing.from.count, render_c_rows, &writing, status);
}

const Format NPY_FORMAT = {"npy", " npy ",   NPY_MAGIC, WRITES_DENSE, sizeof(Npy), open_npy,  read_npy,
                           NULL,  begin_npy, write_npy, NULL,         run_end,     read_ahead};
