// A libFuzzer target for every matrix format. Eight leading bytes pick the format and the options. A file is
// refused, or reads the same whole as in two runs, and comes back the same from a .drm file.
#include <stdlib.h>

#include "formats/conversion.h"
#include "formats/matrix_file.h"

enum { BUDGET = 32 << 20, CELL_LIMIT = 10000 };

// In xxHash's place, so that damage gets past the checksums of a .drm file to the code behind them.
uint64_t XXH3_64bits(const void *data, size_t length) {
    (void)data, (void)length;
    return 0;
}

static MatrixReader *open_text(const Job *job, const void *data, size_t size, ReadOptions options) {
    Status status = {0};
    Source source;
    return source_in_memory("input", data, size, &source, &status) ? matrix_reader_open(job, source, &options, &status)
                                                                   : NULL;
}

// It does not depend on the order of the cells.
static uint64_t digest(const Rows *rows, int64_t first) {
    uint64_t sum = 0;
    const SparseBlock *sparse = &rows->sparse;
    for (int64_t line = 0; sparse->starts && line < sparse_lines(sparse); line++)
        for (int64_t k = sparse->starts[line]; k < sparse->starts[line + 1]; k++)
            sum += real_bits(sparse->values[k]) * (uint64_t)(1 + first + (sparse->by_row ? line : sparse->indices[k]));
    for (int64_t row = 0; row < rows->dense.rows; row++)
        for (int64_t col = 0; col < rows->dense.cols; col++)
            sum += real_bits(block_real_at(&rows->dense, row, col)) * (uint64_t)(1 + first + row);
    if (sparse->starts && !sparse_is_sound(sparse, sparse_count(sparse))) abort();
    return sum;
}

static bool read_in_runs(MatrixReader *reader, uint64_t *sum) {
    if (!reader) return false;
    const MatrixInfo *info = matrix_reader_info(reader);
    int64_t cuts[] = {0, info->rows / 3, info->rows};
    Status status = {0};
    for (int i = 0; i < 2; i++) {
        Rows rows;
        if (info->rows > CELL_LIMIT || !matrix_reader_read(reader, cuts[i], cuts[i + 1] - cuts[i], &rows, &status))
            return false;
        *sum += digest(&rows, cuts[i]);
        rows_release(&rows);
    }
    return true;
}

// Where `damage` is given, some bytes of the .drm file are then changed, and it need only be read without harm.
static void check_as_drm(const Job *job, MatrixInfo info, const Rows *rows, const uint8_t *damage) {
    Status status = {0};
    info.rank = 0;
    Outlet *outlet = outlet_open(job, "", OUTLET_MEMORY, false, &status);
    MatrixWriter *writer = matrix_writer_open(outlet, "x.drm", &info, &(WriteOptions){0}, &status);
    if (!writer || !matrix_writer_add(writer, rows, &status) || !matrix_writer_finish(writer, &status)) abort();
    Bytes *file = outlet_memory(outlet);
    for (int i = 0; damage && i < 6; i += 3)
        file->data[(size_t)(damage[i] << 8 | damage[i + 1]) % file->length] = (char)damage[i + 2];
    MatrixReader *reader = open_text(job, file->data, file->length, (ReadOptions){"drm"});
    uint64_t sum = 0;
    if ((!read_in_runs(reader, &sum) || sum != digest(rows, 0)) && !damage) abort();
    matrix_reader_close(reader);
    matrix_writer_close(writer);
    outlet_close(outlet);
}

static void check_reader(const Job *job, MatrixReader *reader, const uint8_t *damage) {
    const MatrixInfo *info = matrix_reader_info(reader);
    Status status = {0};
    Rows rows;
    if (larger(info->rows, info->cols) > CELL_LIMIT || !matrix_reader_read(reader, 0, info->rows, &rows, &status))
        return;
    uint64_t sum = 0;
    if (!read_in_runs(reader, &sum) || sum != digest(&rows, 0)) abort();
    check_as_drm(job, *info, &rows, damage);
    rows_release(&rows);
}

static ReadOptions choose_options(uint8_t format, uint8_t bits) {
    static const char *const FORMATS[] = {"csv", "mtx", "libsvm", "edges", "npy", "drm"};
    static const int32_t FIRST = 1;
    ReadOptions options = {FORMATS[format % 6]};
    if (format % 6 != 0) return options;
    return (ReadOptions){"csv",
                         (Choice)(bits % 3),
                         bits & 4 ? "" : NULL,
                         bits & 8 ? "\"'" : NULL,
                         .comment = bits & 16 ? '#' : '\0',
                         .fill = bits & 32,
                         .skip_blank = (Choice)(bits / 3 % 3),
                         .keys = {bits >> 6 & 1, NULL, &FIRST}};
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    enum { LEAD = 8 };
    if (size < LEAD) return 0;
    Job job = {pool_open(BUDGET), 1, 7 + data[0] / 6 * 5};
    MatrixReader *reader = open_text(&job, data + LEAD, size - LEAD, choose_options(data[0], data[1]));
    if (reader) check_reader(&job, reader, data[1] & 128 ? data + 2 : NULL);
    matrix_reader_close(reader);
    if (pool_usage(job.pool).live != 0) abort();
    pool_close(job.pool);
    return 0;
}
