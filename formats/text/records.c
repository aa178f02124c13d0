// Finding records, and the index of a text file.
#include "formats/text/records.h"

#include <stdarg.h>
#include <stdio.h>

#include "formats/text/decimal_scan.h"

enum { LOOK_AHEAD_BYTES = 4 << 10, HEAD_BYTES = 32 << 10, LINE_LIMIT = 1 << 30, QUOTE_LIMIT = 16 << 20 };

// ---- Cursors

void cursor_set_syntax(Cursor *cursor, const Syntax *syntax) {
    cursor->syntax = syntax;
    char comment[] = {syntax->comment, '\0'}, sep[] = {syntax->sep, '\0'};
    stpcpy(stpcpy(stpcpy(cursor->record_stops, "\n\r"), comment), syntax->quotes);
    stpcpy(stpcpy(stpcpy(cursor->field_stops, "\n\r"), comment), syntax->sep ? sep : " \t");
}

static bool begin_text(Bytes *store, Status *status) {
    static const char PADDING[SCAN_PADDING];
    store->length = 0;
    return bytes_add(store, PADDING, sizeof PADDING, status);
}

// Sets the cursor on the text in the store, which ends at `end_offset` in the input.
static bool finish_text(Cursor *cursor, const Syntax *syntax, const Input *input, int64_t end_offset, Bytes *store,
                        Status *status) {
    char *end = bytes_reserve(store, SCAN_PADDING, status);
    if (!end) return false;
    memset(end, 0, SCAN_PADDING);
    *end = '\n';
    *cursor = (Cursor){syntax, input, store->data + SCAN_PADDING, end, end_offset, .status = status};
    cursor_set_syntax(cursor, syntax);
    return true;
}

bool cursor_load(Cursor *cursor, const Syntax *syntax, const Input *input, int64_t start, int64_t end, Bytes *store,
                 Status *status) {
    store->length = 0;
    return bytes_reserve(store, (size_t)(end - start) + 2 * SCAN_PADDING + LOOK_AHEAD_BYTES, status) &&
           begin_text(store, status) && input_append(input, start, end - start, store, status) &&
           finish_text(cursor, syntax, input, end, store, status);
}

// Loads more, until the text ends with a line. Its last byte so far counts as part of that line.
static bool load_rest_of_line(Cursor *cursor, Bytes *store) {
    const Input *input = cursor->input;
    size_t at = (size_t)(cursor->at - store->data), last = store->length - 1;
    int64_t origin = cursor->end_offset - (int64_t)store->length;
    for (int64_t step = LOOK_AHEAD_BYTES, loaded = cursor->end_offset; loaded < input->size; step *= 2) {
        if (step > LINE_LIMIT) return status_fail(cursor->status, "'%s' has a line of over 1 GB", input->name);
        if (!input_append(input, loaded, smaller(step, input->size - loaded), store, cursor->status)) return false;
        loaded = origin + (int64_t)store->length;
        while (last + 1 < store->length && !is_line_end(store->data[last]) && store->data[last]) last++;
        if (last + 1 == store->length) continue;
        store->length = last + 1 + (store->data[last] == '\r' && store->data[last + 1] == '\n');
        break;
    }
    if (!finish_text(cursor, cursor->syntax, input, origin + (int64_t)store->length, store, cursor->status))
        return false;
    cursor->at = store->data + at;
    return true;
}

static bool refuse_binary(const Cursor *cursor) {
    const char *nul = memchr(cursor->at, '\0', (size_t)(cursor->end - cursor->at));
    return !nul || cursor_fail(cursor, nul, 0,
                               "a NUL byte, so this is not UTF-8 text. Name the format or the encoding, "
                               "such as \"UTF-16\"");
}

bool cursor_load_head(Cursor *cursor, const Syntax *syntax, const Input *input, int64_t start, int64_t records,
                      Bytes *store, Status *status) {
    for (int64_t size = HEAD_BYTES;; size *= 4) {
        if (!cursor_load(cursor, syntax, input, start, smaller(start + size, input->size), store, status) ||
            !load_rest_of_line(cursor, store) || !refuse_binary(cursor))
            return false;
        Cursor walk = *cursor;
        int64_t found = 0;
        while (found < records && cursor_find_record(&walk) && cursor_skip_record(&walk)) found++;
        // A few very long records tell as much as many short ones.
        bool enough = found == records || (size > QUOTE_LIMIT && (found > 2 || walk.at < walk.end));
        if (enough || cursor->end_offset == input->size) return true;
    }
}

bool skip_lines(const Input *input, int64_t *offset, int64_t count, Bytes *store, Status *status) {
    static const Syntax LINES = {.keep_blank = true};
    while (count > 0 && *offset < input->size) {
        Cursor cursor;
        if (!cursor_load_head(&cursor, &LINES, input, *offset, 1, store, status)) return false;
        for (; count > 0 && cursor.at < cursor.end; count--) cursor_leave_line(&cursor, cursor.at);
        *offset = cursor_offset(&cursor, cursor.at);
    }
    return true;
}

bool cursor_pass_blank_lines(Cursor *cursor) {
    const Syntax *syntax = cursor->syntax;
    while (cursor->at < cursor->end && !syntax->keep_blank) {
        const char *p = cursor->at;
        while (*p && *p == syntax->sep ? syntax->skip_empty : is_blank(*p)) p++;
        if (!is_line_end(*p) && (*p != syntax->comment || !*p)) break;
        cursor_leave_line(cursor, p);
    }
    return cursor->at < cursor->end;
}

const char *cursor_closing_quote(const Cursor *cursor, const char *p) {
    for (char quote = *p++;; p++) {
        p = memchr(p, quote, (size_t)(cursor->end - p));
        if (!p) return NULL;
        if (!cursor->syntax->sep && p[-1] == '\\' && !is_line_end(p[1])) continue;
        if (p[1] != quote) return p;
        p++;
    }
}

// A quote in the middle of a field, as in 5" or O'Hara, is an ordinary character.
static bool opens_field(const Cursor *cursor, const char *quote) {
    char sep = cursor->syntax->sep;
    const char *p = quote;
    while (p > cursor->at && is_blank(p[-1]) && p[-1] != sep) p--;
    return p == cursor->at || (sep ? p[-1] == sep : p < quote);
}

bool cursor_skip_record(Cursor *cursor) {
    for (const char *p = cursor->at;; p++) {
        p += strcspn(p, cursor->record_stops);
        if (is_line_end(*p) || *p == cursor->syntax->comment || !*p) {
            cursor_leave_line(cursor, p);
            return true;
        }
        if (opens_field(cursor, p)) p = cursor_closing_quote(cursor, p);
        if (!p) return false;
    }
}

bool cursor_fail(const Cursor *cursor, const char *at, int64_t column, const char *format, ...) {
    char reason[512], place[32] = "";
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    if (column > 0) snprintf(place, sizeof place, ", column %lld", (long long)column);
    long long line = input_line_at(cursor->input, cursor_offset(cursor, at));
    return status_fail(cursor->status, "'%s', line %lld%s: %s", cursor->input->name, line, place, reason);
}

// ---- The index. Threads cut the file at line ends and count each piece's records, on the guess that no cut falls
// inside quotes. A piece that ends inside one then hands the rest to the next, which is counted again.

typedef struct Indexing {
    const Syntax *syntax;
    const Input *input;
    int64_t start, piece_bytes;
    IndexedPiece *pieces;
    int64_t first; // the number of the first task's piece
} Indexing;

#ifdef WIDE
// Counts line feeds for as long as each is a record's end: no quote, comment, NUL, lone CR or line that begins blank.
// Leaves the cursor at the start of a line.
WIDE static int64_t count_plain_lines(Cursor *cursor) {
    const Syntax *syntax = cursor->syntax;
    const char *p = cursor->at, quote = syntax->quotes[0], other_quote = syntax->quotes[1], comment = syntax->comment;
    if (*p <= ' ' || syntax->quotes[2] || syntax->skip_empty) return 0;
    int64_t count = 0;
    for (const char *end = cursor->end; end - p > 32; p += 32) {
        __m256i text = load_wide(p), next = load_wide(p + 1), feeds = wide_equals(text, '\n');
        __m256i odd = wide_equals(text, quote) | wide_equals(text, other_quote) | wide_equals(text, comment) |
                      wide_equals(text, '\0') | (wide_equals(text, '\r') & ~wide_equals(next, '\n')) |
                      (feeds & _mm256_cmpgt_epi8(_mm256_set1_epi8(' ' + 1), next));
        if (wide_bits(odd)) break;
        count += __builtin_popcount(wide_bits(feeds));
    }
    if (count > 0) cursor->at = (const char *)memrchr(cursor->at, '\n', (size_t)(p - cursor->at)) + 1;
    return count;
}
#endif

static bool count_records(Cursor *cursor, IndexedPiece *piece) {
    *piece = (IndexedPiece){cursor_offset(cursor, cursor->at), cursor->end_offset, .has_lines = true};
#ifdef WIDE
    if (has_wide()) piece->count = count_plain_lines(cursor);
#endif
    if (!refuse_binary(cursor)) return false;
    while (cursor_find_record(cursor) && cursor_skip_record(cursor)) piece->count++;
    piece->records_end = cursor_offset(cursor, cursor->at);
    return true;
}

// A piece has the lines that begin in its share of the bytes.
static bool index_piece(void *context, const JobTask *task) {
    const Indexing *indexing = context;
    IndexedPiece *piece = &indexing->pieces[task->index];
    if (piece->is_known) return true;
    int64_t start = indexing->start + (indexing->first + task->index) * indexing->piece_bytes;
    int64_t end = smaller(start + indexing->piece_bytes, indexing->input->size);
    bool looks_back = start > indexing->start;
    Cursor cursor;
    if (!cursor_load(&cursor, indexing->syntax, indexing->input, start - looks_back, end, task->scratch, task->status))
        return false;
    if (looks_back) cursor_leave_line(&cursor, cursor.at);
    piece->is_known =
        cursor.at == cursor.end || (load_rest_of_line(&cursor, task->scratch) && count_records(&cursor, piece));
    return piece->is_known;
}

static bool refuse_open_quote(const Input *input, int64_t record, Status *status) {
    return status_fail(status,
                       "'%s', line %lld: a quote is never closed. If quotes are ordinary text, give quote = \"\"",
                       input->name, (long long)input_line_at(input, record));
}

static bool settle_pieces(Records *records, const Indexing *indexing, int64_t count, Status *status) {
    const Input *input = indexing->input;
    Bytes store = {records->store.pool};
    int64_t settled = indexing->start;
    bool ok = true;
    for (int64_t i = 0; ok && i < count; i++) {
        IndexedPiece found = indexing->pieces[i];
        if (!found.has_lines) continue;
        if (found.start - settled > QUOTE_LIMIT) break;
        Cursor cursor;
        if (found.start != settled)
            ok = cursor_load(&cursor, indexing->syntax, input, settled, found.end, &store, status) &&
                 count_records(&cursor, &found);
        Piece piece = {input, found.start, found.records_end, records->count, found.count};
        ok = ok && (piece.count == 0 || bytes_add(&records->store, &piece, sizeof piece, status));
        settled = piece.end;
        records->count += piece.count;
    }
    bytes_release(&store);
    records->pieces = (Piece *)records->store.data;
    records->piece_count = (int64_t)(records->store.length / sizeof(Piece));
    return ok && (settled == input->size || refuse_open_quote(input, settled, status));
}

// Scans those of the input's `count` pieces that belong to a shared index and are not known yet.
static bool add_indexed(Records *records, const Job *job, Indexing *indexing, int64_t count, Status *status) {
    TextIndex *index = job->index;
    int64_t first = larger(index->reached, index->first), end = smaller(index->reached + count, index->end);
    indexing->first = first - index->reached;
    index->reached += count;
    if (first < end) indexing->pieces = index->pieces + (first - index->first);
    return job_run(job, (Loop){"scanning", larger(0, end - first), indexing, index_piece}, status) &&
           (index->is_being_made || settle_pieces(records, indexing, larger(0, end - first), status));
}

bool records_add(Records *records, const Job *job, const Input *input, int64_t start, Status *status) {
    int64_t count = run_count(input->size - start, job->piece_bytes);
    Indexing indexing = {&records->syntax, input, start, job->piece_bytes};
    if (job->index) return add_indexed(records, job, &indexing, count, status);
    Buffer *buffer = NULL;
    Job own = *job;
    own.index = &(TextIndex){array_new(job->pool, count, sizeof(IndexedPiece), &buffer, status), 0, count};
    bool ok = buffer && add_indexed(records, &own, &indexing, count, status);
    buffer_release(buffer);
    return ok;
}

void records_release(Records *records) { bytes_release(&records->store); }

// ---- Visiting

typedef struct Visiting {
    const Records *records;
    int64_t first_piece, first, end;
    Visitor *visitor;
    void *context;
} Visiting;

static int64_t piece_holding(const Records *records, int64_t record) {
    return PARTITION_POINT(piece, 1, records->piece_count, records->pieces[piece].first <= record) - 1;
}

static bool visit_piece(void *context, const JobTask *task) {
    const Visiting *visiting = context;
    const Piece *piece = &visiting->records->pieces[visiting->first_piece + task->index];
    int64_t first = larger(piece->first, visiting->first), end = smaller(piece->first + piece->count, visiting->end);
    Visit visit = {{0}, visiting->first_piece + task->index, first - visiting->first, end - first, task->spare};
    Cursor *cursor = &visit.cursor;
    if (!cursor_load(cursor, &visiting->records->syntax, piece->input, piece->start, piece->end, task->scratch,
                     task->status))
        return false;
    for (int64_t i = piece->first; i < first && cursor_find_record(cursor); i++) cursor_skip_record(cursor);
    return visiting->visitor(visiting->context, &visit);
}

bool records_visit(const Records *records, const Job *job, int64_t first, int64_t count, Visitor *visitor,
                   void *context, Status *status) {
    if (count == 0) return true;
    Visiting visiting = {records, piece_holding(records, first), first, first + count, visitor, context};
    int64_t pieces = piece_holding(records, first + count - 1) + 1 - visiting.first_piece;
    return job_run(job, (Loop){"reading", pieces, &visiting, visit_piece}, status);
}
