// Matrix Market: coordinate files are sparse matrices, and array files dense ones.
#include <stdio.h>

#include "formats/conversion.h"
#include "formats/text/decimal_print.h"
#include "formats/text/decimal_scan.h"
#include "formats/text/entries.h"

#define MARKET_MAGIC "%%MatrixMarket"

static const Syntax MARKET_SYNTAX = {.comment = '%'};

typedef struct Banner {
    bool coordinate, pattern;
    Mirror mirror;
    int64_t rows, cols, entries;
} Banner;

// The place of the word among the choices, or -1.
static int choice_of(const char *word, const char *const *choices) {
    for (int i = 0; choices[i]; i++)
        if (strcasecmp(word, choices[i]) == 0) return i;
    return -1;
}
#define CHOICE_OF(word, ...) choice_of(word, (const char *const[]){__VA_ARGS__, NULL})

static bool parse_banner(const Cursor *cursor, Banner *banner) {
    char line[128], words[5][24] = {""};
    snprintf(line, sizeof line, "%.*s", (int)strcspn(cursor->at, "\r\n"), cursor->at);
    int count = sscanf(line, "%23s %23s %23s %23s %23s", words[0], words[1], words[2], words[3], words[4]);
    if (count != 5 || CHOICE_OF(words[0], MARKET_MAGIC, "%MatrixMarket") < 0)
        return cursor_fail(cursor, cursor->at, 0,
                           "a Matrix Market file begins like \"%s matrix coordinate real general\"", MARKET_MAGIC);
    int choices[] = {0, CHOICE_OF(words[1], "matrix"), CHOICE_OF(words[2], "array", "coordinate"),
                     CHOICE_OF(words[3], "pattern", "real", "double", "integer", "unsigned-integer"),
                     CHOICE_OF(words[4], "general", "symmetric", "skew-symmetric", "hermitian")};
    if (choices[2] == 0 && choices[3] == 0) choices[3] = -1;
    for (int i = 1; i < 5; i++)
        if (choices[i] < 0)
            return cursor_fail(cursor, cursor->at, i + 1, "\"%s\" is not a kind of matrix that can be read", words[i]);
    *banner = (Banner){choices[2] == 1, choices[3] == 0, choices[4] == 3 ? MIRROR_SAME : (Mirror)choices[4]};
    return true;
}

static bool parse_sizes(Cursor *cursor, Banner *banner) {
    int64_t *sizes[] = {&banner->rows, &banner->cols, &banner->entries};
    cursor_find_record(cursor);
    const char *line = cursor->at, *p = line;
    for (int i = 0; i < 2 + banner->coordinate && p; i++) p = scan_count(skip_blanks(p), sizes[i]);
    if (!p)
        return cursor_fail(cursor, line, 0, "expected the numbers of rows%s",
                           banner->coordinate ? ", columns and entries" : " and columns");
    if (banner->mirror != MIRROR_NONE && banner->rows != banner->cols)
        return cursor_fail(cursor, line, 0, "a symmetric matrix must be square");
    return finish_line(cursor, p, 3 + banner->coordinate);
}

// ---- Arrays

static bool read_values(void *context, Visit *visit) {
    Cursor *cursor = &visit->cursor;
    for (double *cell = (double *)context + visit->row, *end = cell + visit->count; cell < end; cell++) {
        const char *p = cursor_expect_record(cursor) ? read_number(cursor, skip_blanks(cursor->at), 1, cell) : NULL;
        if (!p || !finish_line(cursor, p, 2)) return false;
    }
    return true;
}

static bool read_array(MatrixReader *reader, int64_t first, int64_t count, Rows *rows, Status *status) {
    const MatrixInfo *info = &reader->info;
    if (count == info->rows)
        return records_visit(reader->state, &reader->job, 0, count * info->cols, read_values, rows->dense.data, status);
    for (int64_t col = 0; col < info->cols; col++)
        if (!records_visit(reader->state, &reader->job, col * info->rows + first, count, read_values,
                           block_cell(&rows->dense, 0, col), status))
            return false;
    return true;
}

// The lower triangle is read into the start of the block, and its columns move to their places from the last.
static bool read_triangle(MatrixReader *reader, const Banner *banner, Status *status) {
    int64_t n = banner->rows, packed = banner->entries, skew = banner->mirror == MIRROR_NEGATED;
    if (!block_new(reader->job.pool, n, n, CELL_REAL, &reader->whole.dense, status)) return false;
    double *cells = reader->whole.dense.data;
    if (!records_visit(reader->state, &reader->job, 0, packed, read_values, cells, status)) return false;
    for (int64_t col = n - 1; col >= 0; col--) {
        int64_t length = n - col - skew;
        packed -= length;
        memmove(cells + col * n + col + skew, cells + packed, (size_t)length * sizeof(double));
        if (skew) cells[col * n + col] = 0;
    }
    for (int64_t col = 0; col < n; col++)
        for (int64_t row = 0; row < col; row++)
            cells[col * n + row] = skew ? -cells[row * n + col] : cells[row * n + col];
    return true;
}

// ---- Opening

static int64_t array_entries(const Banner *banner) {
    if (banner->mirror == MIRROR_NONE) return banner->rows * banner->cols;
    return banner->rows * (banner->rows + (banner->mirror == MIRROR_SAME ? 1 : -1)) / 2;
}

static bool index_body(MatrixReader *reader, Banner *banner, Status *status) {
    const Input *input = reader->source.parts;
    Records *records = reader->state;
    *records = (Records){MARKET_SYNTAX, {reader->job.pool}};
    Bytes head = {reader->job.pool};
    Cursor cursor;
    bool ok = cursor_load_head(&cursor, &MARKET_SYNTAX, input, input_text_start(input), 1, &head, status);
    if (ok) cursor.at += strspn(cursor.at, " \t\r\n");
    if (ok && cursor.at > cursor.end) cursor.at = cursor.end;
    ok = ok && parse_banner(&cursor, banner) && parse_sizes(&cursor, banner) &&
         check_shape(reader, banner->rows, banner->cols, status) &&
         records_add(records, &reader->job, input, cursor_offset(&cursor, cursor.at), status);
    bytes_release(&head);
    return ok;
}

static bool open_market(MatrixReader *reader, Status *status) {
    const Records *records = reader->state;
    Banner banner = {0};
    if (!index_body(reader, &banner, status)) return false;
    if (!banner.coordinate) banner.entries = array_entries(&banner);
    if (records->count != banner.entries)
        return status_fail(status, "'%s' has %lld lines of entries where its header promises %lld",
                           reader->source.parts->name, (long long)records->count, (long long)banner.entries);
    reader->info = (MatrixInfo){banner.rows, banner.cols, banner.pattern ? CONTENT_PATTERN : CONTENT_REAL};
    if (!banner.coordinate) return banner.mirror == MIRROR_NONE || read_triangle(reader, &banner, status);
    EntryRules rules = {' ', !banner.pattern, 1, banner.rows, banner.cols, banner.mirror, ""};
    if (!read_entries(reader, records, rules, status)) return false;
    const SparseBlock *block = &reader->whole.sparse;
    for (int64_t k = 0; banner.pattern && k < sparse_count(block); k++) block->values[k] = 1;
    return true;
}

static void close_market(void *state) { records_release(state); }

// ---- Writing

static bool begin_market(MatrixWriter *writer, Status *status) {
    const MatrixInfo *info = &writer->info;
    char header[160];
    int length =
        sprintf(header, "%s matrix %s %s general\n%lld %lld", MARKET_MAGIC, info->sparse ? "coordinate" : "array",
                info->content == CONTENT_PATTERN ? "pattern" : "real", (long long)info->rows, (long long)info->cols);
    if (info->sparse) length += sprintf(header + length, " %lld", (long long)info->entries);
    header[length++] = '\n';
    return outlet_add(writer->outlet, header, (size_t)length, status);
}

typedef struct Writing {
    const Block *block;
    int64_t per_task;
} Writing;

static bool render_values(void *context, const JobTask *task) {
    const Writing *writing = context;
    const Block *block = writing->block;
    int64_t first = task->index * writing->per_task,
            count = smaller(writing->per_task, block->rows * block->cols - first);
    for (int64_t row = first % block->rows, col = first / block->rows; count > 0; count--) {
        char *out = bytes_reserve(task->scratch, PRINTED_NUMBER_BYTES, task->status);
        if (!out) return false;
        out = put_exact(out, block_real_at(block, row, col));
        *out++ = '\n';
        bytes_end_at(task->scratch, out);
        if (++row < block->rows) continue;
        row = 0;
        col++;
    }
    return true;
}

static bool write_market(MatrixWriter *writer, int64_t first, const Rows *rows, Status *status) {
    const MatrixInfo *info = &writer->info;
    if (info->sparse)
        return write_entries(writer->outlet, &rows->sparse, first, info->content != CONTENT_PATTERN, status);
    if (rows->dense.rows != info->rows)
        return status_fail(status,
                           "a dense Matrix Market file runs down the columns, so it needs the whole matrix at once");
    Writing writing = {&rows->dense, job_rows_per_task(outlet_job(writer->outlet), 2 * sizeof(double))};
    return outlet_render(writer->outlet, run_count(info->rows * info->cols, writing.per_task), render_values, &writing,
                         status);
}

const Format MARKET_FORMAT = {"mtx",           " mtx mm ",  MARKET_MAGIC, WRITES_DENSE | WRITES_SPARSE,
                              sizeof(Records), open_market, read_array,   close_market,
                              begin_market,    write_market};
