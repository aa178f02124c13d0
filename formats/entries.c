// Reading and writing the entries of a sparse matrix, one to a line.
#include "formats/entries.h"

#include "formats/conversion.h"
#include "formats/decimal_print.h"
#include "formats/decimal_scan.h"

static inline bool ends_word(const Cursor *cursor, char c) { return c <= ' ' ? c >= 0 : c == cursor->syntax->comment; }

static int word_length(const char *p) { return (int)smaller((int64_t)strcspn(p, " \t\r\n"), 2000); }

static const char *read_unusual_number(const Cursor *cursor, const char *p, int64_t column, double *x) {
    int length = word_length(p);
    if (length == 0)
        cursor_fail(cursor, p, column, "a number is missing");
    else if (real_from_text(p, (size_t)length, x))
        return p + length;
    else
        cursor_fail(cursor, p, column, "\"%.*s\" is not a number", (int)smaller(length, 40), p);
    return NULL;
}

const char *read_number(const Cursor *cursor, const char *p, int64_t column, double *x) {
    Scanned scanned = scan_decimal(p, '.');
    if (!scanned.end || !ends_word(cursor, *scanned.end)) return read_unusual_number(cursor, p, column, x);
    *x = scanned.value;
    return scanned.end;
}

bool finish_line(Cursor *cursor, const char *p, int64_t column) {
    p = skip_blanks(p);
    if (!is_line_end(*p) && *p != cursor->syntax->comment)
        return cursor_fail(cursor, p, column, "the line has too many fields");
    cursor_leave_line(cursor, p);
    return true;
}

// ---- Reading

// How the entries of a piece lie, which decides whether they need sorting.
typedef struct Order {
    bool by_row, by_col; // strictly ascending
    int32_t greatest;
} Order;

typedef struct Reading {
    EntryRules rules;
    int64_t count;
    int32_t *i, *j;
    double *values;
    Order *orders;
    Buffer *i_buffer, *j_buffer, *value_buffer, *order_buffer;
} Reading;

static bool refuse_index(const Cursor *cursor, const EntryRules *rules, const char *p, int64_t column, int64_t limit) {
    if (word_length(p) == 0) return cursor_fail(cursor, p, column, "an index is missing");
    return cursor_fail(cursor, p, column, "\"%.*s\" is not an index from %d to %lld%s",
                       (int)smaller(word_length(p), 40), p, rules->base, (long long)limit - 1 + rules->base,
                       rules->advice);
}

// Returns where the next field begins.
static inline const char *read_index(const Cursor *cursor, const EntryRules *rules, const char *p, int64_t column,
                                     int64_t limit, int32_t *index) {
    int64_t number = 0;
    const char *end = scan_count(p, &number);
    number -= rules->base;
    if (limit < 0) limit = INT32_MAX;
    if (!end || number < 0 || number >= limit || !(ends_word(cursor, *end) || *end == rules->sep)) {
        refuse_index(cursor, rules, p, column, limit);
        return NULL;
    }
    *index = (int32_t)number;
    end = skip_blanks(end);
    return *end == rules->sep ? skip_blanks(end + 1) : end;
}

static inline int64_t place_of(int32_t major, int32_t minor) { return (int64_t)major << 32 | minor; }

static void note_order(const Reading *reading, int64_t first, int64_t end, Order *order) {
    const int32_t *i = reading->i, *j = reading->j;
    Order found = *order;
    for (int64_t k = first; k < end; k++) {
        found.by_row &= k == first || place_of(i[k], j[k]) > place_of(i[k - 1], j[k - 1]);
        found.by_col &= k == first || place_of(j[k], i[k]) > place_of(j[k - 1], i[k - 1]);
        found.greatest = (int32_t)larger(found.greatest, larger(i[k], j[k]));
    }
    *order = found;
}

static bool read_piece(void *context, Visit *visit) {
    const Reading *reading = context;
    const EntryRules rules = reading->rules;
    Cursor *cursor = &visit->cursor;
    for (int64_t k = visit->row; k < visit->row + visit->count; k++) {
        if (!cursor_expect_record(cursor)) return false;
        const char *p = read_index(cursor, &rules, skip_blanks(cursor->at), 1, rules.rows, &reading->i[k]);
        if (p) p = read_index(cursor, &rules, p, 2, rules.cols, &reading->j[k]);
        reading->values[k] = 1;
        if (p && rules.valued) p = read_number(cursor, p, 3, &reading->values[k]);
        if (!p || !finish_line(cursor, p, 3 + rules.valued)) return false;
    }
    reading->orders[visit->piece] = (Order){true, true, -1};
    note_order(reading, visit->row, visit->row + visit->count, &reading->orders[visit->piece]);
    return true;
}

static Order overall_order(const Reading *reading, const Records *records) {
    Order all = {true, true, -1};
    for (int64_t piece = 0; piece < records->piece_count; piece++) {
        Order order = reading->orders[piece];
        int64_t first = records->pieces[piece].first;
        if (piece > 0) note_order(reading, first - 1, first + 1, &order);
        all = (Order){all.by_row && order.by_row, all.by_col && order.by_col,
                      (int32_t)larger(all.greatest, order.greatest)};
    }
    return all;
}

static void add_mirrored(Reading *reading) {
    for (int64_t k = 0, given = reading->count; k < given; k++) {
        if (reading->i[k] == reading->j[k]) continue;
        reading->i[reading->count] = reading->j[k];
        reading->j[reading->count] = reading->i[k];
        reading->values[reading->count++] =
            reading->rules.mirror == MIRROR_NEGATED ? -reading->values[k] : reading->values[k];
    }
}

// Entries that are already in order become the block's own arrays.
static bool adopt_sorted(const Reading *reading, Pool *pool, SparseBlock *block, Status *status) {
    int64_t lines = sparse_lines(block), line = 0;
    Buffer *starts = buffer_new(pool, lines + 1, sizeof(int64_t), status);
    if (!starts) return false;
    Buffer *indices = buffer_retain(block->by_row ? reading->j_buffer : reading->i_buffer);
    *block = (SparseBlock){block->rows,  block->cols,   block->by_row,
                           starts->data, indices->data, reading->values,
                           starts,       indices,       buffer_retain(reading->value_buffer)};
    const int32_t *major = block->by_row ? reading->i : reading->j;
    for (int64_t k = 0; k < reading->count; k++)
        while (line <= major[k]) block->starts[line++] = k;
    while (line <= lines) block->starts[line++] = reading->count;
    return true;
}

static bool compress(MatrixReader *reader, Reading *reading, Order order, Status *status) {
    const Job *job = &reader->job;
    const EntryRules *rules = &reading->rules;
    int64_t rows = reader->info.rows = rules->rows < 0 ? order.greatest + 1 : rules->rows;
    int64_t cols = reader->info.cols = rules->cols < 0 ? order.greatest + 1 : rules->cols;
    reader->info.sparse = true;
    // The offsets of a long, nearly empty side would outweigh the entries.
    bool by_row = larger(rows, cols) > reading->count && rows != cols ? rows < cols : !order.by_col;
    if (rules->mirror == MIRROR_NONE && (by_row ? order.by_row : order.by_col)) {
        reader->whole.sparse = (SparseBlock){rows, cols, by_row};
        return adopt_sorted(reading, job->pool, &reader->whole.sparse, status);
    }
    if (rules->mirror != MIRROR_NONE) add_mirrored(reading);
    Triplets triplets = {rows, cols, reading->count, reading->i, reading->j, 0, reading->values, REPEATS_ADD};
    return sparse_from_triplets(job->pool, job->threads, &triplets, by_row, &reader->whole.sparse, status);
}

static bool allocate_entries(Reading *reading, Pool *pool, int64_t pieces, Status *status) {
    int64_t room = reading->count * (reading->rules.mirror == MIRROR_NONE ? 1 : 2);
    reading->i_buffer = buffer_new(pool, room, sizeof(int32_t), status);
    reading->j_buffer = buffer_new(pool, room, sizeof(int32_t), status);
    reading->value_buffer = buffer_new(pool, room, sizeof(double), status);
    reading->orders = array_new(pool, pieces, sizeof(Order), &reading->order_buffer, status);
    if (!reading->i_buffer || !reading->j_buffer || !reading->value_buffer || !reading->orders) return false;
    reading->i = reading->i_buffer->data;
    reading->j = reading->j_buffer->data;
    reading->values = reading->value_buffer->data;
    return true;
}

bool read_entries(MatrixReader *reader, const Records *records, EntryRules rules, Status *status) {
    Reading reading = {rules, records->count};
    bool ok = allocate_entries(&reading, reader->job.pool, records->piece_count, status) &&
              records_visit(records, &reader->job, 0, records->count, read_piece, &reading, status) &&
              compress(reader, &reading, overall_order(&reading, records), status);
    buffer_release(reading.i_buffer);
    buffer_release(reading.j_buffer);
    buffer_release(reading.value_buffer);
    buffer_release(reading.order_buffer);
    return ok;
}

// ---- Writing

typedef struct Writing {
    const SparseBlock *block;
    int64_t first, tasks;
    bool valued;
} Writing;

static bool render_entries(void *context, const JobTask *task) {
    const Writing *writing = context;
    const SparseBlock *block = writing->block;
    int64_t end = sparse_task_start(block, task->index + 1, writing->tasks);
    for (int64_t line = sparse_task_start(block, task->index, writing->tasks); line < end; line++)
        for (int64_t k = block->starts[line]; k < block->starts[line + 1]; k++) {
            char *out = bytes_reserve(task->scratch, 2 * PRINTED_NUMBER_BYTES, task->status);
            if (!out) return false;
            out = put_integer(out, writing->first + (block->by_row ? line : block->indices[k]) + 1);
            *out++ = ' ';
            out = put_integer(out, (block->by_row ? block->indices[k] : line) + 1);
            *out = ' ';
            if (writing->valued) out = put_exact(out + 1, block->values[k]);
            *out++ = '\n';
            bytes_end_at(task->scratch, out);
        }
    return true;
}

bool write_entries(Outlet *outlet, const SparseBlock *block, int64_t first, bool valued, Status *status) {
    Writing writing = {block, first, sparse_task_count(outlet_job(outlet), block), valued};
    return outlet_render(outlet, writing.tasks, render_entries, &writing, status);
}
