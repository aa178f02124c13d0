// Reading and writing the entries of a sparse matrix, one to a line.
#include "formats/text/entries.h"

#include "formats/conversion.h"
#include "formats/dealing.h"
#include "formats/text/decimal_print.h"
#include "formats/text/decimal_scan.h"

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

// A part is a run of the file's entries that one thread goes through in order.
enum { PART_LIMIT = 64, PIECES_PER_PART = 8, BATCH = 256 };

typedef struct Entry {
    int32_t row, col;
    double value;
} Entry;

typedef struct Reading {
    const Records *records;
    Job alone; // for the inside of a part
    EntryRules rules;
    int64_t parts;
    bool deals;                       // the entries have been counted
    LineTally tallies[2][PART_LIMIT]; // of columns, and of rows
    int32_t greatest[PART_LIMIT];     // index of either kind
    atomic_bool columns_descend;
    Dealer dealer;
} Reading;

typedef struct Part {
    Reading *reading;
    int64_t number;
    int32_t last_col;
} Part;

__attribute__((cold, noinline)) static bool refuse_index(const Cursor *cursor, const EntryRules *rules, const char *p,
                                                         int64_t column, int64_t limit) {
    if (word_length(p) == 0) return cursor_fail(cursor, p, column, "an index is missing");
    return cursor_fail(cursor, p, column, "\"%.*s\" is not an index from %d to %lld%s",
                       (int)smaller(word_length(p), 40), p, rules->base, (long long)limit - 1 + rules->base,
                       rules->advice);
}

// Returns where the next field begins.
ALWAYS_INLINE const char *read_index(const Cursor *cursor, const EntryRules *rules, const char *p, int64_t column,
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

// Entries are parsed a batch ahead of their use, whose scattered stores would hold up the parsing.
static bool parse_batch(Cursor *cursor, const EntryRules rules, bool places_only, Entry *entries, int64_t count) {
    for (Entry *entry = entries; entry < entries + count; entry++) {
        if (!cursor_expect_record(cursor)) return false;
        const char *p = read_index(cursor, &rules, skip_blanks(cursor->at), 1, rules.rows, &entry->row);
        if (p) p = read_index(cursor, &rules, p, 2, rules.cols, &entry->col);
        entry->value = 1;
        if (p && places_only) {
            cursor_leave_line(cursor, find_line_end(cursor->at));
            continue;
        }
        if (p && rules.valued) p = read_number(cursor, p, 3, &entry->value);
        if (!p || !finish_line(cursor, p, 3 + rules.valued)) return false;
    }
    return true;
}

// Returns the new count.
static int64_t add_mirror_images(Mirror mirror, Entry *entries, int64_t count) {
    for (const Entry *entry = entries, *end = entries + count; entry < end; entry++)
        if (entry->row != entry->col)
            entries[count++] = (Entry){entry->col, entry->row, mirror == MIRROR_NEGATED ? -entry->value : entry->value};
    return count;
}

static bool count_batch(Part *part, const Entry *entries, int64_t count, Status *status) {
    Reading *reading = part->reading;
    LineTally *cols = &reading->tallies[false][part->number], *rows = &reading->tallies[true][part->number];
    int32_t greatest = reading->greatest[part->number], last_col = part->last_col;
    bool descends = false;
    for (const Entry *entry = entries; entry < entries + count; last_col = entry++->col) {
        if (!tally_add(rows, entry->row, status) || !tally_add(cols, entry->col, status)) return false;
        greatest = (int32_t)larger(greatest, larger(entry->row, entry->col));
        descends |= entry->col < last_col;
    }
    reading->greatest[part->number] = greatest;
    part->last_col = last_col;
    if (descends && !reading->columns_descend) reading->columns_descend = true;
    return true;
}

static bool deal_batch(const Part *part, const Entry *entries, int64_t count) {
    const Dealer dealer = part->reading->dealer;
    bool by_row = dealer.block.by_row;
    for (const Entry *entry = entries; entry < entries + count; entry++)
        if (!dealer_put(&dealer, part->number, by_row ? entry->row : entry->col, by_row ? entry->col : entry->row,
                        entry->value))
            return false;
    return true;
}

static bool read_piece(void *context, Visit *visit) {
    Part *part = context;
    const Reading *reading = part->reading;
    Cursor *cursor = &visit->cursor;
    Entry entries[2 * BATCH];
    for (int64_t left = visit->count; left > 0; left -= BATCH) {
        int64_t count = smaller(left, BATCH);
        if (!parse_batch(cursor, reading->rules, !reading->deals, entries, count)) return false;
        if (reading->rules.mirror != MIRROR_NONE) count = add_mirror_images(reading->rules.mirror, entries, count);
        if (!reading->deals && !count_batch(part, entries, count, cursor->status)) return false;
        if (reading->deals && !deal_batch(part, entries, count)) return refuse_changed(cursor->input, cursor->status);
    }
    return true;
}

static bool visit_part(void *context, const JobTask *task) {
    Reading *reading = context;
    int64_t count = reading->records->count, first = count * task->index / reading->parts;
    return records_visit(reading->records, &reading->alone, first, count * (task->index + 1) / reading->parts - first,
                         read_piece, &(Part){reading, task->index}, task->status);
}

static SparseBlock settle_shape(Reading *reading) {
    EntryRules *rules = &reading->rules;
    int64_t greatest = -1;
    for (int64_t part = 0; part < reading->parts; part++) greatest = larger(greatest, reading->greatest[part]);
    int64_t rows = rules->rows = rules->rows < 0 ? greatest + 1 : rules->rows;
    int64_t cols = rules->cols = rules->cols < 0 ? greatest + 1 : rules->cols;
    // The offsets of a long, nearly empty side would outweigh the entries.
    bool is_lopsided = larger(rows, cols) > reading->records->count && rows != cols;
    return (SparseBlock){rows, cols, is_lopsided ? rows < cols : reading->columns_descend};
}

static bool read_twice(MatrixReader *reader, Reading *reading, Status *status) {
    const Job *job = &reader->job;
    if (!job_run(job, (Loop){"counting", reading->parts, reading, visit_part}, status)) return false;
    SparseBlock shape = settle_shape(reading);
    reader->info.rows = shape.rows;
    reader->info.cols = shape.cols;
    reader->info.sparse = reading->deals = true;
    return dealer_open(job->pool, shape, reading->tallies[shape.by_row], reading->parts, &reading->dealer, status) &&
           job_run(job, (Loop){"reading", reading->parts, reading, visit_part}, status) &&
           (dealer_is_full(&reading->dealer) || refuse_changed(reader->source.parts, status)) &&
           dealer_finish(job, &reading->dealer, &reader->whole.sparse, status);
}

bool read_entries(MatrixReader *reader, const Records *records, EntryRules rules, Status *status) {
    Reading reading = {records, job_alone(&reader->job), rules,
                       smaller(records->piece_count / PIECES_PER_PART + 1, PART_LIMIT)};
    for (int64_t part = 0; part < reading.parts; part++) {
        reading.tallies[false][part] = reading.tallies[true][part] = (LineTally){{reader->job.pool}};
        reading.greatest[part] = -1;
    }
    bool ok = read_twice(reader, &reading, status);
    for (int64_t part = 0; part < reading.parts; part++) {
        bytes_release(&reading.tallies[false][part].counts);
        bytes_release(&reading.tallies[true][part].counts);
    }
    dealer_close(&reading.dealer);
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
