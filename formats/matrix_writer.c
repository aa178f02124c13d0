// The steps that writing shares among the formats.
#include <stdio.h>
#include <stdlib.h>

#include "formats/conversion.h"
#include "formats/format.h"

enum { SLAB_CELLS = 1 << 20 };

static const Format *format_to_write(const char *name, const WriteOptions *options, Status *status) {
    const Format *format = options->format ? format_named(options->format, status) : format_by_extension(name);
    if (!format) {
        status_fail(status, "the name '%s' does not tell the format: give format = " FORMAT_NAMES, name);
    } else if (!(format->flags & TAKES_DELIMITED_OPTIONS) && (options->sep || options->point || options->missing)) {
        status_fail(status, "'sep', 'dec' and 'na' do not apply to the format \"%s\"", format->name);
        return NULL;
    }
    return format;
}

static MatrixWriter *new_writer(const Format *format, Outlet *outlet, const MatrixInfo *info,
                                const WriteOptions *options, Status *status) {
    MatrixWriter *writer = malloc(sizeof *writer);
    if (writer)
        *writer = (MatrixWriter){format, outlet, *info, *options};
    else
        status_fail(status, "cannot allocate a writer");
    return writer;
}

MatrixWriter *matrix_writer_open(Outlet *outlet, const char *name, const MatrixInfo *info, const WriteOptions *options,
                                 Status *status) {
    const Format *format = format_to_write(name, options, status);
    if (!format) return NULL;
    if (info->rank > 2 && format != &NPY_FORMAT) {
        status_fail(status, "only the format \"npy\" and saveValue() take an array of %d dimensions", info->rank);
        return NULL;
    }
    MatrixWriter *writer = new_writer(format, outlet, info, options, status);
    if (!writer || !format->begin || format->begin(writer, status)) return writer;
    matrix_writer_close(writer);
    return NULL;
}

// Converts a slab at a time, so that a large sparse matrix is never dense all at once.
static bool write_converted(MatrixWriter *writer, const Rows *rows, int64_t count, Status *status) {
    const Job *job = outlet_job(writer->outlet);
    SparseBlock by_row = {0};
    bool ok = !writer->info.sparse || sparse_oriented(job->pool, job->threads, &rows->sparse, true, &by_row, status);
    int64_t slab_rows = larger(1, SLAB_CELLS / larger(1, writer->info.cols));
    for (int64_t first = 0; ok && first < count; first += slab_rows) {
        int64_t height = smaller(slab_rows, count - first);
        Rows slab = {.keys = {rows->keys.items ? rows->keys.items + first : NULL, height}};
        if (writer->info.sparse)
            ok = densify_rows(job->pool, &by_row, first, height, &slab.dense, status);
        else
            ok =
                sparsify(job->pool, block_slice(rows->dense, first, height, 0, rows->dense.cols), &slab.sparse, status);
        ok = ok && writer->format->write(writer, writer->rows_written + first, &slab, status);
        rows_release(&slab);
    }
    sparse_release(&by_row);
    return ok;
}

bool matrix_writer_takes_runs(const MatrixWriter *writer) {
    return writer->format != &MARKET_FORMAT || writer->info.sparse;
}

bool matrix_writer_add(MatrixWriter *writer, const Rows *rows, Status *status) {
    bool sparse = writer->info.sparse;
    int64_t count = sparse ? rows->sparse.rows : rows->dense.rows;
    bool ok = writer->format->flags & (sparse ? WRITES_SPARSE : WRITES_DENSE)
                  ? writer->format->write(writer, writer->rows_written, rows, status)
                  : write_converted(writer, rows, count, status);
    writer->rows_written += count;
    return ok;
}

bool matrix_writer_finish(MatrixWriter *writer, Status *status) {
    if (writer->rows_written != writer->info.rows)
        return status_fail(status, "%lld rows were written of %lld", (long long)writer->rows_written,
                           (long long)writer->info.rows);
    return !writer->format->end || writer->format->end(writer, status);
}

void matrix_writer_close(MatrixWriter *writer) {
    if (writer) container_writer_release(&writer->container);
    free(writer);
}

// ---- From several processes

static bool copy_text(char *to, size_t room, const char *text) {
    return !text || (size_t)snprintf(to, room, "%s", text) < room;
}

bool matrix_writer_plan(const MatrixWriter *writer, WriterPlan *plan, SharedDraft *draft) {
    const WriteOptions *options = &writer->options;
    *plan =
        (WriterPlan){writer->info, .point = options->point, .has_sep = options->sep, .has_missing = options->missing};
    plan->info.names = (Strings){0};
    return outlet_draft(writer->outlet, draft) && copy_text(plan->format, sizeof plan->format, writer->format->name) &&
           copy_text(plan->sep, sizeof plan->sep, options->sep) &&
           copy_text(plan->missing, sizeof plan->missing, options->missing);
}

MatrixWriter *matrix_writer_join(Outlet *outlet, const WriterPlan *plan, int64_t first, Status *status) {
    WriteOptions options = {plan->format, plan->has_sep ? plan->sep : NULL, plan->has_missing ? plan->missing : NULL,
                            plan->point};
    MatrixWriter *writer = new_writer(format_named(plan->format, status), outlet, &plan->info, &options, status);
    if (!writer) return NULL;
    writer->first_row = writer->rows_written = first;
    writer->container = (ContainerWriter){outlet, {outlet_job(outlet)->pool}};
    return writer;
}

// The sections of a .drm file follow it.
typedef struct Report {
    int64_t rows, bytes;
} Report;

bool matrix_writer_report(const MatrixWriter *writer, Bytes *report, Status *status) {
    const Bytes *sections = &writer->container.directory;
    Report head = {writer->rows_written - writer->first_row, outlet_size(writer->outlet)};
    return bytes_add(report, &head, sizeof head, status) && bytes_add(report, sections->data, sections->length, status);
}

bool matrix_writer_leave_room(MatrixWriter *writer, const Bytes *report, int64_t *offset, Status *status) {
    const Report *head = (const Report *)report->data;
    int64_t sections = (int64_t)((report->length - sizeof *head) / sizeof(Section));
    *offset = outlet_size(writer->outlet);
    writer->rows_written += head->rows;
    return outlet_skip(writer->outlet, head->bytes, status) &&
           container_note(&writer->container, (const Section *)(head + 1), sections, status);
}
