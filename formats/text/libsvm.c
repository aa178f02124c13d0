// LIBSVM: a line for each row, of a label and then index:value pairs. The labels are the matrix's first column.
#include "formats/conversion.h"
#include "formats/text/decimal_print.h"
#include "formats/text/decimal_scan.h"
#include "formats/text/entries.h"

// What some lines hold, and where their entries go.
typedef struct Tally {
    int64_t entries, cols, start;
} Tally;

typedef struct Libsvm {
    Records records;
    Tally *tallies; // of each whole piece; NULL where several processes read the file, and each only some rows
    Buffer *buffer;
} Libsvm;

// One parser serves both to count and, where it has a block, to fill it.
typedef struct Reading {
    const MatrixReader *reader;
    Tally *tallies;
    SparseBlock *block;
    int64_t next, end; // the entries of a piece
    int64_t cols;
} Reading;

static inline void add_entry(Reading *reading, int64_t col, double value) {
    reading->cols = larger(reading->cols, col + 1);
    if (real_bits(value) == 0) return;
    if (reading->next < reading->end) {
        reading->block->indices[reading->next] = (int32_t)col;
        reading->block->values[reading->next] = value;
    }
    reading->next++;
}

// Returns where the value begins.
static inline const char *read_index(const Reading *reading, const Cursor *cursor, const char *p, int64_t field,
                                     int64_t *col) {
    const ReadOptions *options = &reading->reader->options;
    int64_t index = 0, previous = *col, limit = options->cols ? options->cols : INT32_MAX;
    const char *end = scan_count(p, &index);
    *col = index + options->from_zero;
    if (!end || *end != ':')
        cursor_fail(cursor, p, field, "expected index:value");
    else if (*col == 0)
        cursor_fail(cursor, p, field, "the index is 0. If features are numbered from 0, give base = 0");
    else if (*col <= previous)
        cursor_fail(cursor, p, field, "the indices of a line must ascend");
    else if (*col >= limit)
        cursor_fail(cursor, p, field, "with the labels, the index needs more than %lld columns", (long long)limit);
    else
        return end + 1;
    return NULL;
}

static bool read_line(Reading *reading, Cursor *cursor) {
    const char *p = skip_blanks(cursor->at);
    for (int64_t field = 1, col = 0; !is_line_end(*p) && *p != '#'; field++) {
        double value = 0;
        if (field == 2 && strncmp(p, "qid:", 4) == 0) {
            p = read_number(cursor, p + 4, field, &value);
        } else {
            if (field > 1) p = read_index(reading, cursor, p, field, &col);
            if (p) p = read_number(cursor, p, field, &value);
            add_entry(reading, col, value);
        }
        if (!p) return false;
        p = skip_blanks(p);
    }
    cursor_leave_line(cursor, p);
    return true;
}

static bool read_piece(void *context, Visit *visit) {
    Reading reading = *(Reading *)context;
    Tally *tally = &reading.tallies[visit->piece];
    reading.next = tally->start;
    reading.end = reading.block ? tally->start + tally->entries : 0;
    for (int64_t row = visit->row; row < visit->row + visit->count; row++) {
        if (reading.block) reading.block->starts[row] = reading.next;
        if (!cursor_expect_record(&visit->cursor) || !read_line(&reading, &visit->cursor)) return false;
    }
    if (!reading.block) *tally = (Tally){reading.next, reading.cols};
    return !reading.block || (reading.next == reading.end && reading.cols <= reading.block->cols) ||
           refuse_changed(visit->cursor.input, visit->cursor.status);
}

static bool visit_rows(const MatrixReader *reader, int64_t first, int64_t count, Tally *tallies, SparseBlock *block,
                       Status *status) {
    const Libsvm *file = reader->state;
    return records_visit(&file->records, &reader->job, first, count, read_piece, &(Reading){reader, tallies, block},
                         status);
}

static int64_t widest(const Tally *tallies, int64_t count) {
    int64_t cols = 1;
    for (int64_t i = 0; i < count; i++) cols = larger(cols, tallies[i].cols);
    return cols;
}

static bool open_libsvm(MatrixReader *reader, Status *status) {
    Libsvm *file = reader->state;
    Records *records = &file->records;
    *records = (Records){{.comment = '#'}, {reader->job.pool}};
    if (reader->options.rows) return status_fail(status, "'nrow' does not apply to the format \"libsvm\"");
    for (const Input *input = reader->source.parts; input < reader->source.parts + reader->source.count; input++)
        if (!records_add(records, &reader->job, input, input_text_start(input), status)) return false;
    if (records->count == 0) return refuse_empty(reader, status);
    reader->info =
        (MatrixInfo){records->count, reader->options.cols ? reader->options.cols : UNKNOWN_WIDTH, .sparse = true};
    if (reader->job.index) return check_shape(reader, records->count, reader->options.cols, status);
    file->tallies = array_new(reader->job.pool, records->piece_count, sizeof(Tally), &file->buffer, status);
    if (!file->tallies || !visit_rows(reader, 0, records->count, file->tallies, NULL, status)) return false;
    reader->info.cols = larger(reader->options.cols, widest(file->tallies, records->piece_count));
    return check_shape(reader, records->count, reader->info.cols, status);
}

static bool measure_libsvm(const MatrixReader *reader, int64_t first, int64_t count, int64_t *cols, Status *status) {
    int64_t pieces = ((const Libsvm *)reader->state)->records.piece_count;
    Buffer *buffer = NULL;
    Tally *tallies = array_new(reader->job.pool, pieces, sizeof(Tally), &buffer, status);
    bool ok = tallies && visit_rows(reader, first, count, tallies, NULL, status);
    if (ok) *cols = widest(tallies, pieces);
    buffer_release(buffer);
    return ok;
}

// Of a file that has been counted, only the pieces at the two ends of a run need counting again. Returns the total, or
// -1.
static int64_t tally_run(const MatrixReader *reader, int64_t first, int64_t count, Tally *tallies, Status *status) {
    const Libsvm *file = reader->state;
    if (!file->tallies && !visit_rows(reader, first, count, tallies, NULL, status)) return -1;
    int64_t entries = 0;
    for (int64_t i = 0; i < file->records.piece_count; i++) {
        const Piece *piece = &file->records.pieces[i];
        int64_t from = larger(piece->first, first), rows = smaller(piece->first + piece->count, first + count) - from;
        if (file->tallies && rows == piece->count)
            tallies[i] = file->tallies[i];
        else if (file->tallies && rows > 0 && !visit_rows(reader, from, rows, tallies, NULL, status))
            return -1;
        tallies[i].start = entries;
        entries += tallies[i].entries;
    }
    return entries;
}

static bool read_libsvm(MatrixReader *reader, int64_t first, int64_t count, Rows *rows, Status *status) {
    const Libsvm *file = reader->state;
    Buffer *buffer = NULL;
    Tally *tallies = array_new(reader->job.pool, file->records.piece_count, sizeof(Tally), &buffer, status);
    int64_t entries = tallies ? tally_run(reader, first, count, tallies, status) : -1;
    bool ok = entries >= 0 &&
              sparse_new(reader->job.pool, count, reader->info.cols, true, entries, &rows->sparse, status) &&
              visit_rows(reader, first, count, tallies, &rows->sparse, status);
    if (ok) rows->sparse.starts[count] = entries;
    buffer_release(buffer);
    return ok;
}

static void close_libsvm(void *state) {
    Libsvm *file = state;
    records_release(&file->records);
    buffer_release(file->buffer);
}

// ---- Writing

typedef struct Writing {
    SparseBlock block;
    int64_t tasks;
    bool has_first_row;
} Writing;

static char *put_pair(char *out, int64_t index, double value) {
    *out++ = ' ';
    out = put_integer(out, index);
    *out++ = ':';
    return put_exact(out, value);
}

static bool render_lines(void *context, const JobTask *task) {
    const Writing *writing = context;
    const SparseBlock *block = &writing->block;
    int64_t end_row = sparse_task_start(block, task->index + 1, writing->tasks);
    for (int64_t row = sparse_task_start(block, task->index, writing->tasks); row < end_row; row++) {
        int64_t k = block->starts[row], end = block->starts[row + 1], last = k < end ? block->indices[end - 1] : 0;
        char *out = bytes_reserve(task->scratch, (size_t)(end - k + 3) * PRINTED_NUMBER_BYTES, task->status);
        if (!out) return false;
        out = put_exact(out, k < end && block->indices[k] == 0 ? block->values[k++] : 0);
        for (; k < end; k++) out = put_pair(out, block->indices[k], block->values[k]);
        // The format has no header, so an explicit zero keeps the width.
        if (row == 0 && writing->has_first_row && last < block->cols - 1) out = put_pair(out, block->cols - 1, 0);
        *out++ = '\n';
        bytes_end_at(task->scratch, out);
    }
    return true;
}

static bool write_libsvm(MatrixWriter *writer, int64_t first, const Rows *rows, Status *status) {
    const Job *job = outlet_job(writer->outlet);
    Writing writing = {.has_first_row = first == 0};
    if (!sparse_oriented(job->pool, job->threads, &rows->sparse, true, &writing.block, status)) return false;
    writing.tasks = sparse_task_count(job, &writing.block);
    bool ok = outlet_render(writer->outlet, writing.tasks, render_lines, &writing, status);
    sparse_release(&writing.block);
    return ok;
}

const Format LIBSVM_FORMAT = {"libsvm",
                              " libsvm svm svmlight ",
                              NULL,
                              READS_FOLDERS | TAKES_INDEX_OPTIONS | WRITES_SPARSE,
                              sizeof(Libsvm),
                              open_libsvm,
                              read_libsvm,
                              close_libsvm,
                              NULL,
                              write_libsvm,
                              .measure = measure_libsvm};
