// Text as records: lines, less blank ones and comments, and joined where a quoted field spans several. An index cuts
// a file into pieces of whole records, so that any thread can start on any row.
#pragma once

#include "formats/input.h"
#include "formats/text/wide.h"

typedef struct Syntax {
    char sep;       // between fields; 0 for any run of spaces and tabs
    char quotes[4]; // each may open a field, and is doubled inside it
    char comment;   // 0 for none
    bool keep_blank;
    bool skip_empty; // a line of separators alone is blank too
} Syntax;

// A place in text that is loaded. The text is padded for scan_decimal(), and a line end follows it.
typedef struct Cursor {
    const Syntax *syntax;
    const Input *input;
    const char *at, *end;
    int64_t end_offset;
    char record_stops[8], field_stops[8]; // for strcspn()
    Status *status;
} Cursor;

bool cursor_load(Cursor *cursor, const Syntax *syntax, const Input *input, int64_t start, int64_t end, Bytes *store,
                 Status *status);
// Loads whole lines from `start`: all that the input has, or enough to hold `records` records.
bool cursor_load_head(Cursor *cursor, const Syntax *syntax, const Input *input, int64_t start, int64_t records,
                      Bytes *store, Status *status);
// Moves an offset on by this many lines of any kind, or to the end.
bool skip_lines(const Input *input, int64_t *offset, int64_t count, Bytes *store, Status *status);
// The same text under another syntax.
void cursor_set_syntax(Cursor *cursor, const Syntax *syntax);

static inline int64_t cursor_offset(const Cursor *cursor, const char *at) {
    return cursor->end_offset - (cursor->end - at);
}

static inline bool is_line_end(char c) { return c == '\n' || c == '\r'; }
static inline bool is_blank(char c) { return c == ' ' || c == '\t'; }

static inline const char *skip_blanks(const char *p) {
    while (is_blank(*p)) p++;
    return p;
}

// Looks at 32 bytes at a time, so that lines of uneven length cost no unforeseen branch.
static inline const char *find_line_end(const char *p) {
#ifdef __SSE2__
    for (;; p += 32) {
        uint32_t ends = 0;
        for (int half = 0; half < 2; half++) {
            __m128i text = _mm_loadu_si128((const __m128i *)p + half);
            __m128i found = _mm_cmpeq_epi8(text, _mm_set1_epi8('\n')) | _mm_cmpeq_epi8(text, _mm_set1_epi8('\r'));
            ends |= (uint32_t)_mm_movemask_epi8(found) << 16 * half;
        }
        if (ends) return p + __builtin_ctz(ends);
    }
#else
    return p + strcspn(p, "\r\n");
#endif
}

// Moves to the start of the line after the one that holds p.
static inline void cursor_leave_line(Cursor *cursor, const char *p) {
    while (!is_line_end(*p)) p++;
    p += 1 + (p[0] == '\r' && p[1] == '\n');
    cursor->at = p < cursor->end ? p : cursor->end;
}

bool cursor_pass_blank_lines(Cursor *cursor);

// Moves to the start of the next record, and is false where there is none.
static inline bool cursor_find_record(Cursor *cursor) {
    char first = *cursor->at;
    return (first > ' ' && first != cursor->syntax->comment && first != cursor->syntax->sep) ||
           cursor_pass_blank_lines(cursor);
}

// The same for a record that the index has counted, which only a changed file can lack.
static inline bool cursor_expect_record(Cursor *cursor) {
    return cursor_find_record(cursor) || refuse_changed(cursor->input, cursor->status);
}

// Moves past the record at the cursor. Is false, and stays, where the text ends inside a quote.
bool cursor_skip_record(Cursor *cursor);
// The quote that closes the one at p, or NULL.
const char *cursor_closing_quote(const Cursor *cursor, const char *p);

// Fails with the file, the line that holds `at` and, where it is above 0, the column.
bool cursor_fail(const Cursor *cursor, const char *at, int64_t column, const char *format, ...) PRINTF_LIKE(4);

typedef struct Piece {
    const Input *input;
    int64_t start, end;   // bytes
    int64_t first, count; // records
} Piece;

// Start one as (Records){syntax, {pool}}.
typedef struct Records {
    Syntax syntax;
    Bytes store;
    Piece *pieces;
    int64_t piece_count, count;
} Records;

// Adds the records from `start` to the end of the input.
bool records_add(Records *records, const Job *job, const Input *input, int64_t start, Status *status);
void records_release(Records *records);

// The share of one piece in a run of records.
typedef struct Visit {
    Cursor cursor; // at the first of them
    int64_t piece;
    int64_t row, count; // `row` counts from the start of the run
    Bytes *spare;
} Visit;

typedef bool Visitor(void *context, Visit *visit);

// Visits, in parallel, each piece that holds some of the records first .. first + count.
bool records_visit(const Records *records, const Job *job, int64_t first, int64_t count, Visitor *visitor,
                   void *context, Status *status);
