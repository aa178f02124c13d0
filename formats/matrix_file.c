// Choosing a format, and the steps that reading shares among the formats.
#include "formats/format.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "formats/conversion.h"
#include "runtime/buffers/away.h"

static const Format *const FORMATS[] = {&CSV_FORMAT,   &TSV_FORMAT, &MARKET_FORMAT, &LIBSVM_FORMAT,
                                        &EDGES_FORMAT, &NPY_FORMAT, &DRM_FORMAT,    NULL};

// ---- Which format

const Format *format_named(const char *name, Status *status) {
    for (const Format *const *format = FORMATS; *format; format++)
        if (strcmp((*format)->name, name) == 0) return *format;
    status_fail(status, "unknown format \"%s\": it may be " FORMAT_NAMES, name);
    return NULL;
}

const Format *format_by_extension(const char *path) {
    size_t length = strlen(path) - (is_gzip_name(path) ? strlen(".gz") : 0);
    const char *dot = memrchr(path, '.', length);
    char extension[16];
    if (!dot || snprintf(extension, sizeof extension, " %.*s ", (int)(path + length - dot - 1), dot + 1) >= 16)
        return NULL;
    for (const Format *const *format = FORMATS; *format; format++)
        if (strcasestr((*format)->extensions, extension)) return *format;
    return NULL;
}

// Standard input has no name, and LIBSVM's own files have no extension.
static const Format *format_by_content(const Input *input) {
    char head[256] = "";
    Status ignored = {0};
    input_read(input, 0, smaller(input->size, sizeof head - 1), head, &ignored);
    for (const Format *const *format = FORMATS; *format; format++)
        if ((*format)->magic && strncmp(head, (*format)->magic, strlen((*format)->magic)) == 0) return *format;
    int matched = 0;
    sscanf(head, "%*[-+.0-9]%*[ \t]%*[0-9]:%*[-+.0-9]%n", &matched);
    bool is_libsvm = matched > 0 && isspace((unsigned char)head[matched]);
    return is_libsvm ? &LIBSVM_FORMAT : &CSV_FORMAT;
}

// ---- Reading

void rows_release(Rows *rows) {
    buffer_release(rows->dense.buffer);
    sparse_release(&rows->sparse);
    strings_release(&rows->keys);
    *rows = (Rows){0};
}

bool refuse_empty(const MatrixReader *reader, Status *status) {
    return status_fail(status, "'%s' has no lines to read", reader->source.parts->name);
}

bool check_shape(const MatrixReader *reader, int64_t rows, int64_t cols, Status *status) {
    return (rows >= 0 && rows <= INT32_MAX && cols >= 0 && cols <= INT32_MAX) ||
           status_fail(status, "'%s' holds a %lld x %lld matrix, and the limit on each side is %d",
                       reader->source.parts->name, (long long)rows, (long long)cols, INT32_MAX);
}

// An option that the format would ignore, or NULL.
static const char *idle_option(const ReadOptions *options, unsigned flags) {
    if (!(flags & TAKES_INDEX_OPTIONS) && (options->from_zero || options->rows || options->cols))
        return options->from_zero ? "base" : options->rows ? "nrow" : "ncol";
    if (flags & TAKES_DELIMITED_OPTIONS) return NULL;
    const struct {
        bool given;
        const char *name;
    } delimited[] = {{options->header, "header"},
                     {options->sep, "sep"},
                     {options->quotes, "quote"},
                     {options->point, "dec"},
                     {options->thousands, "thousands"},
                     {options->comment, "comment.char"},
                     {options->skips, "skip"},
                     {options->fill, "fill"},
                     {options->skip_blank, "blank.lines.skip"},
                     {options->missing.items, "na.strings"},
                     {options->keys.count || options->no_keys, "row.names"},
                     {options->columns.count, "columns"}};
    for (size_t i = 0; i < COUNT_OF(delimited); i++)
        if (delimited[i].given) return delimited[i].name;
    return NULL;
}

static bool open_format(MatrixReader *reader, Status *status) {
    const Input *input = reader->source.parts;
    const ReadOptions *options = &reader->options;
    const Format *format = options->format ? format_named(options->format, status) : format_by_extension(input->name);
    if (!format && options->format) return false;
    reader->format = format = format ? format : format_by_content(input);
    const char *idle = idle_option(options, format->flags);
    if (idle) return status_fail(status, "'%s' does not apply to the format \"%s\"", idle, format->name);
    if (reader->source.count > 1 && !(format->flags & READS_FOLDERS))
        return status_fail(status, "'%s' is one of several parts, and the format \"%s\" has no parts", input->name,
                           format->name);
    reader->state = calloc(1, format->state_size + 1);
    return reader->state ? format->open(reader, status) : status_fail(status, "cannot allocate a reader");
}

MatrixReader *matrix_reader_open(const Job *job, Source source, const ReadOptions *options, Status *status) {
    MatrixReader *reader = malloc(sizeof *reader);
    if (!reader) {
        source_close(&source);
        status_fail(status, "cannot allocate a reader");
        return NULL;
    }
    *reader = (MatrixReader){.job = *job, .source = source, .options = *options};
    if (open_format(reader, status)) return reader;
    matrix_reader_close(reader);
    return NULL;
}

const MatrixInfo *matrix_reader_info(const MatrixReader *reader) { return &reader->info; }

bool matrix_reader_holds_all(const MatrixReader *reader) {
    return reader->whole.sparse.starts || reader->whole.dense.buffer;
}

bool matrix_reader_measure(const MatrixReader *reader, int64_t first, int64_t count, int64_t *cols, Status *status) {
    return reader->format->measure(reader, first, count, cols, status);
}

void matrix_reader_skip_keys(MatrixReader *reader) { reader->skips_keys = true; }

bool matrix_reader_fills_rows(const MatrixReader *reader) { return reader->lies_by_row; }

// Through memory, which is faster than the mapping and maps no page.
static bool read_to_disk(MatrixReader *reader, int64_t first, Block to, Strings *keys, Status *status) {
    Block slab = {0};
    bool ok = block_new(reader->job.pool, to.rows, to.cols, to.cell, &slab, status) &&
              matrix_reader_read_into(reader, first, slab, keys, status) && block_write(to, slab, status);
    buffer_release(slab.buffer);
    return ok;
}

bool matrix_reader_read_into(MatrixReader *reader, int64_t first, Block to, Strings *keys, Status *status) {
    if (reader->whole.dense.buffer) {
        copy_block(to, block_slice(reader->whole.dense, first, to.rows, 0, to.cols));
        return true;
    }
    if (block_is_readable(&to) && !crowds_memory(reader->job.pool, block_bytes(&to)))
        return read_to_disk(reader, first, to, keys, status);
    Rows rows = {to};
    bool ok = reader->format->read(reader, first, to.rows, &rows, status);
    *keys = rows.keys;
    return ok;
}

static bool read_rows(MatrixReader *reader, int64_t first, int64_t count, Rows *rows, Status *status) {
    const MatrixInfo *info = &reader->info;
    const Rows *whole = &reader->whole;
    if (whole->sparse.starts)
        return sparse_rows_of(&reader->job, &reader->whole.sparse, first, count, &rows->sparse, status);
    if (whole->dense.buffer && count == info->rows) {
        rows->dense = whole->dense;
        return buffer_retain(whole->dense.buffer) != NULL;
    }
    if (info->sparse) return reader->format->read(reader, first, count, rows, status);
    return block_new(reader->job.pool, count, info->cols, content_cell(info->content), &rows->dense, status) &&
           matrix_reader_read_into(reader, first, rows->dense, &rows->keys, status);
}

bool matrix_reader_read(MatrixReader *reader, int64_t first, int64_t count, Rows *rows, Status *status) {
    *rows = (Rows){0};
    if (first < 0 || count < 0 || count > reader->info.rows - first)
        return status_fail(status, "'%s' has only %lld rows", reader->source.parts->name, (long long)reader->info.rows);
    if (read_rows(reader, first, count, rows, status)) return true;
    rows_release(rows);
    return false;
}

void matrix_reader_close(MatrixReader *reader) {
    if (!reader) return;
    if (reader->state && reader->format->close) reader->format->close(reader->state);
    free(reader->state);
    rows_release(&reader->whole);
    strings_release(&reader->info.names);
    source_close(&reader->source);
    free(reader);
}
