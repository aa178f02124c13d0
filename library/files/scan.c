// scan(): the fields of a connection's lines, as a vector or as the columns of records.
#include <stdlib.h>

#include "formats/text/fields.h"
#include "library/files/arguments.h"
#include "library/files/connection.h"

enum {
    FILE_ARGUMENT,
    WHAT,
    LIMIT,
    SEP,
    QUOTE,
    DEC,
    SKIP,
    NLINES,
    NA_STRINGS,
    FLUSH,
    FILL,
    STRIP_WHITE,
    BLANK_LINES_SKIP,
    MULTI_LINE,
    COMMENT_CHAR,
    FILE_ENCODING
};

typedef struct Scan {
    Runtime *rt;
    Connection *connection;
    Syntax syntax;
    Numerals numerals;
    bool flush, fill, strip_white, multi_line;
    Value columns;                      // a vector, or NULL, for each field of a record
    int64_t width, count, limit, lines; // `count` and `limit` are in fields
    Bytes *record, *store, *cells, *packed;
    InputLine last_line;
    Status status;
} Scan;

static void check(Scan *scan, bool ok) { require_success(scan->rt, ok, &scan->status); }

static _Noreturn void refuse(const Scan *scan, const char *expected, Cell cell) {
    raise_error(scan->rt, "scan() expected '%s', got '%.*s'", expected, shown_length(cell), cell.text);
}

static void store_text(Scan *scan, Value column, int64_t row, Cell cell) {
    if (scan->strip_white && !cell.quote) cell = cell_trimmed(cell);
    if (cell_is_missing(&scan->numerals, cell)) return;
    scan->packed->length = 0;
    // Only tables undo the escape of formulas.
    check(scan, cell_pack(&(Syntax){scan->syntax.sep ? '\n' : '\0'}, cell, scan->packed, &scan->status));
    string_set(scan->rt, column, row, scan->packed->data);
}

static int32_t cell_to_logical(const Scan *scan, Cell cell) {
    static const char *const WORDS[] = {"F", "T", "FALSE", "TRUE", "false", "true", "False", "True"};
    for (size_t i = 0; i < COUNT_OF(WORDS); i++)
        if (cell_equals(cell_trimmed(cell), WORDS[i])) return (int32_t)(i % 2);
    refuse(scan, "a logical", cell);
}

static void store_number(const Scan *scan, Value column, int64_t row, Cell cell) {
    double x = 0;
    CellKind kind = cell_to_number(&scan->numerals, cell, &x);
    if (kind == CELL_IS_EMPTY) return;
    if (type_of(column) == T_REAL) {
        if (kind == CELL_IS_TEXT) refuse(scan, "a real", cell);
        reals_mut(scan->rt, column)[row] = x;
    } else if (type_of(column) == T_INTEGER) {
        if (kind != CELL_IS_WHOLE || real_to_int(x) == NA_INT) refuse(scan, "an integer", cell);
        ints_mut(scan->rt, column)[row] = (int32_t)x;
    } else {
        ints_mut(scan->rt, column)[row] = cell_to_logical(scan, cell);
    }
}

static void add_field(Scan *scan, Cell cell) {
    Value column = list_at(scan->columns, scan->count % scan->width);
    int64_t row = scan->count++ / scan->width;
    if (is_null(column)) return;
    vector_resize(scan->rt, column, row + 1);
    if (is_string(column))
        store_text(scan, column, row, cell);
    else
        store_number(scan, column, row, cell);
}

// Reads a line, and more while a quote is open.
static bool load_record(Scan *scan, Input *input, Cursor *cursor) {
    Bytes *record = scan->record;
    record->length = 0;
    for (bool quoted = false; connection_read_line(scan->rt, scan->connection, &scan->last_line); quoted = true) {
        const InputLine *line = &scan->last_line;
        scan->lines++;
        check(scan,
              bytes_add(record, line->text, line->length, &scan->status) && bytes_add(record, "\n", 1, &scan->status));
        if (quoted && !memchr(line->text, '"', line->length) && !memchr(line->text, '\'', line->length)) continue;
        *input = (Input){scan->connection->description, (int64_t)record->length, record->data};
        check(scan, cursor_load(cursor, &scan->syntax, input, 0, input->size, scan->store, &scan->status));
        Cursor walk = *cursor;
        if (cursor_skip_record(&walk)) return true;
    }
    if (record->length > 0) raise_error(scan->rt, "EOF within quoted string");
    return false;
}

// What follows the last field wanted stays for the next reader.
static void give_back(Scan *scan, const Cursor *cursor, Cell next) {
    size_t left = (size_t)(cursor->end - 1 - next.text) + (next.quote != 0);
    if (left <= scan->last_line.length)
        connection_unread(scan->connection, scan->last_line.text + scan->last_line.length - left);
}

static void scan_record(Scan *scan, Cursor *cursor) {
    scan->cells->length = 0;
    check(scan, read_cells(cursor, scan->cells));
    const Cell *cell = (const Cell *)scan->cells->data, *end = cell + scan->cells->length / sizeof(Cell);
    do add_field(scan, *cell++);
    while (cell < end && scan->count != scan->limit && !(scan->flush && scan->count % scan->width == 0));
    if (cell < end && !scan->flush) give_back(scan, cursor, *cell);
    while (scan->fill && scan->count % scan->width != 0) add_field(scan, (Cell){cursor->end});
    if (!scan->multi_line && scan->count % scan->width != 0)
        raise_error(scan->rt, "line %lld did not have %lld elements", (long long)scan->lines, (long long)scan->width);
}

static Value empty_columns(Runtime *rt, Value what) {
    Value columns = vector_new(rt, T_LIST, length_of(what));
    if (length_of(what) == 0) raise_error(rt, "empty 'what' specified");
    for (int64_t i = 0; i < length_of(what); i++) {
        Value item = list_at(what, i);
        if (!is_null(item) && !is_number(item) && !is_string(item)) raise_error(rt, "invalid 'what' specified");
        if (!is_null(item)) list_set(rt, columns, i, vector_new(rt, type_of(item), 0));
    }
    return columns;
}

static Scan scan_new(const Call *call) {
    Runtime *rt = call->rt;
    Scan scan = {rt,
                 NULL,
                 syntax_arguments(call, SEP, QUOTE, COMMENT_CHAR, BLANK_LINES_SKIP),
                 {character_argument(call, DEC), '\0', strings_of(rt, call->args[NA_STRINGS])},
                 flag_argument(call, FLUSH),
                 flag_argument(call, FILL),
                 flag_argument(call, STRIP_WHITE),
                 flag_argument(call, MULTI_LINE),
                 empty_columns(rt, call->args[WHAT]),
                 length_of(call->args[WHAT]),
                 .limit = (int64_t)real_argument(call, LIMIT),
                 .record = scoped_bytes(rt),
                 .store = scoped_bytes(rt),
                 .cells = scoped_bytes(rt),
                 .packed = scoped_bytes(rt)};
    scan.connection = connection_to_read(rt, call->args[FILE_ARGUMENT], encoding_argument(call, FILE_ENCODING));
    return scan;
}

static Value scan_fields(Call *call) {
    Runtime *rt = call->rt;
    Scan scan = scan_new(call);
    for (int64_t skip = count_argument(call, SKIP);
         skip > 0 && connection_read_line(rt, scan.connection, &scan.last_line);)
        skip--;
    double line_limit = real_argument(call, NLINES);
    Input input;
    Cursor cursor;
    while (scan.count != scan.limit && (line_limit <= 0 || (double)scan.lines < line_limit) &&
           load_record(&scan, &input, &cursor)) {
        if (cursor_find_record(&cursor))
            scan_record(&scan, &cursor);
        else if (scan.connection->kind == CONNECTION_TERMINAL)
            break;
    }
    if (scan.count % scan.width != 0)
        raise_warning(rt, "number of items read is not a multiple of the number of columns");
    for (int64_t i = 0; i < scan.width; i++)
        if (!is_null(list_at(scan.columns, i)))
            vector_resize(rt, list_at(scan.columns, i), run_count(scan.count, scan.width));
    return scan.columns;
}

BUILTINS(scan) = {
    {".scan",
     "file, what, n, sep, quote, dec, skip, nlines, na.strings, flush, fill, strip.white, blank.lines.skip, "
     "multi.line, comment.char, fileEncoding",
     scan_fields},
    {0},
};
