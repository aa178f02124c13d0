// Reading delimited rows, and saying what is wrong with one.
#include "formats/text/delimited_read.h"

#include "formats/text/decimal_scan.h"
#include "runtime/text/utf8.h"

typedef struct Reading {
    const Table *table;
    BytesList texts;  // for each piece
    char quick_point; // what scan_decimal() takes for the point
    // NULL where a plain number could be one that stands for NA
    int64_t (*read_run)(const struct Reading *reading, const char **p, int64_t index, int64_t row);
} Reading;

// ---- Messages

static bool is_number_in(Numerals style, char point, char thousands, Cell cell) {
    double x = 0;
    style.point = point;
    style.thousands = thousands;
    return cell_to_number(&style, cell, &x) != CELL_IS_TEXT;
}

static const char *advice_on_text(const Table *table, Cell cell, int64_t column) {
    Numerals style = table->style;
    bool comma_point = is_number_in(style, ',', 0, cell),
         comma_groups = memchr(cell.text, ',', cell.length) && is_number_in(style, '.', ',', cell);
    if (!table->for_matrix)
        return comma_point ? "For a decimal comma give dec = \",\"" : "See colClasses and na.strings";
    if (comma_point && comma_groups) return "Its comma could be either: give dec = \",\" or thousands = \",\"";
    if (comma_point) return "For a decimal comma give dec = \",\"";
    if (comma_groups) return "For commas between thousands give thousands = \",\"";
    if (is_number_in(style, ',', '.', cell)) return "For points between thousands give dec = \",\", thousands = \".\"";
    if (is_number_in(style, '.', 0, cell)) return "For a decimal point give dec = \".\"";
    if (column == 1)
        return "If the column holds row keys give row.names = 1; else choose columns =, name missing values in "
               "na.strings =, or pass over leading lines with skip =";
    return "Choose the numeric columns with columns =, name missing values in na.strings =, or give header = or skip =";
}

static bool refuse_text(const Table *table, const Cursor *cursor, Cell cell, int64_t column) {
    return cursor_fail(cursor, cell.text, column, "\"%.*s\" is not a number. %s", shown_length(cell), cell.text,
                       advice_on_text(table, cell, column));
}

static bool refuse_ragged(const Table *table, const Cursor *cursor) {
    Cursor record = *cursor;
    Bytes cells = {table->records.store.pool};
    bool split = read_cells(&record, &cells);
    int64_t found = (int64_t)(cells.length / sizeof(Cell));
    bytes_release(&cells);
    return split &&
           cursor_fail(cursor, cursor->at, smaller(found, table->width) + 1,
                       "%lld field%s where %lld were expected. %s", (long long)found, found == 1 ? "" : "s",
                       (long long)table->width,
                       found < table->width ? "To pad short rows with NA give fill = TRUE, or see sep = and skip ="
                                            : "See sep =, quote = and skip =");
}

// ---- Cells

bool pack_checked(const Cursor *cursor, Cell cell, int64_t column, Bytes *packed) {
    size_t start = packed->length;
    if (!cell_pack(cursor->syntax, cell, packed, cursor->status)) return false;
    return is_valid_utf8(packed->data + start) ||
           cursor_fail(cursor, cell.text, column,
                       "the text is not UTF-8. Name its encoding, as in fileEncoding = \"latin1\"");
}

static inline void note_kind(Column *column, CellKind kind) {
    int known = atomic_load_explicit(&column->kind, memory_order_relaxed);
    while (known < (int)kind && !atomic_compare_exchange_weak(&column->kind, &known, kind)) continue;
}

static bool store_text(const Table *table, const Cursor *cursor, Cell cell, int64_t index, Bytes *texts) {
    if (table->strip_white && !cell.quote) cell = cell_trimmed(cell);
    bool may_be_missing = table->columns[index].use == COLUMN_TEXT || !cell.quote;
    if (may_be_missing && cell_is_missing(&table->style, cell)) return bytes_pack_string(texts, NULL, cursor->status);
    return pack_checked(cursor, cell, index + 1, texts);
}

static bool store_cell(const Table *table, const Cursor *cursor, Cell cell, int64_t index, int64_t row, Bytes *texts) {
    Column *column = &table->columns[index];
    switch (column->use) {
    case COLUMN_SKIP: return true;
    case COLUMN_NUMBERS:
        return cell_to_number(&table->style, cell, &column->numbers[row]) != CELL_IS_TEXT ||
               refuse_text(table, cursor, cell, index + 1);
    case COLUMN_GUESS:
        if (column->kind != CELL_IS_TEXT) note_kind(column, cell_to_number(&table->style, cell, &column->numbers[row]));
        return true;
    case COLUMN_EMPTY:
        return cell_trimmed(cell).length == 0 ||
               cursor_fail(cursor, cell.text, index + 1, "a value in a column with no name. Choose with columns =");
    default: return store_text(table, cursor, cell, index, texts);
    }
}

// ---- Rows

static bool fill_row(const Table *table, const Cursor *cursor, int64_t index, int64_t row, Bytes *texts) {
    for (; index < table->width; index++) {
        if (!table->fill && table->columns[index].use != COLUMN_EMPTY &&
            !(table->for_matrix && is_line_end(*cursor->at)))
            return refuse_ragged(table, cursor);
        if (!store_cell(table, cursor, (Cell){cursor->at}, index, row, texts)) return false;
    }
    return true;
}

// Reads plain numbers for as long as a separator follows each, or the line's end the last. Returns how many, and leaves
// *p at the next field, or at the end of the line after the last column.
ALWAYS_INLINE int64_t read_plain_run(const Reading *reading, const char **p, int64_t index, int64_t row,
                                     Scanned (*scan)(const char *, char, bool *)) {
    const Table *table = reading->table;
    const char sep = table->records.syntax.sep ? table->records.syntax.sep : ' ', point = reading->quick_point;
    const char *at = *p;
    Column *first = table->columns + index, *column = first, *end = table->columns + table->width;
    for (bool has_long = false; column < end && column->numbers; column++) {
        Scanned number = scan(at, point, &has_long);
        bool last = column + 1 == end;
        if (!number.end || (last ? !is_line_end(*number.end) : *number.end != sep)) break;
        column->numbers[row] = number.value;
        if (column->use == COLUMN_GUESS) note_kind(column, number.whole ? CELL_IS_WHOLE : CELL_IS_REAL);
        at = number.end + !last;
    }
    *p = at;
    return column - first;
}

static Scanned scan_narrow(const char *p, char point, bool *has_long) {
    (void)has_long;
    return scan_decimal_narrow(p, point);
}

static int64_t read_run_narrow(const Reading *reading, const char **p, int64_t index, int64_t row) {
    return read_plain_run(reading, p, index, row, scan_narrow);
}

#ifdef WIDE
WIDE static int64_t read_run_wide(const Reading *reading, const char **p, int64_t index, int64_t row) {
    return read_plain_run(reading, p, index, row, scan_decimal_wide);
}
#endif

static bool is_only_separators(const Cursor *cursor) {
    const char *p = cursor->at;
    while (is_blank(*p) || (*p && *p == cursor->syntax->sep)) p++;
    return is_line_end(*p);
}

static bool read_row(const Reading *reading, Cursor *cursor, int64_t row, Bytes *texts) {
    const Table *table = reading->table;
    const char *p = first_field(cursor), *end = p;
    if (table->doubt_empty && (*p == cursor->syntax->sep || is_blank(*p)) && is_only_separators(cursor))
        return cursor_fail(
            cursor, p, 1,
            "every field is empty. Give blank.lines.skip = TRUE to leave such lines out, or FALSE for rows of NA");
    int64_t index = 0;
    while (p) {
        int64_t run = reading->read_run ? reading->read_run(reading, &p, index, row) : 0;
        index += run;
        if (run > 0)
            end = p - (index < table->width);
        else {
            if (index == table->width) return refuse_ragged(table, cursor);
            Cell cell;
            end = read_cell(cursor, p, index + 1, &cell);
            if (!end || !store_cell(table, cursor, cell, index++, row, texts)) return false;
        }
        p = next_field(cursor->syntax, end);
    }
    if (index < table->width && !fill_row(table, cursor, index, row, texts)) return false;
    cursor_leave_line(cursor, end);
    return true;
}

static bool read_piece(void *context, Visit *visit) {
    const Reading *reading = context;
    for (int64_t row = visit->row; row < visit->row + visit->count; row++)
        if (!cursor_expect_record(&visit->cursor) ||
            !read_row(reading, &visit->cursor, row, &reading->texts.items[visit->piece]))
            return false;
    return true;
}

static bool some_number_is_missing(const Numerals *style) {
    for (int64_t i = 0; i < style->missing.count; i++) {
        const char *text = style->missing.items[i];
        if (text && strpbrk(text, "0123456789")) return true;
    }
    return false;
}

bool table_read(const Table *table, const Job *job, int64_t first, int64_t count, Strings *texts, Status *status) {
    // Where the separator is also the point, only a quoted field has a point, and no text holds a NUL.
    char point = table->style.point == table->records.syntax.sep ? '\0' : table->style.point;
    Reading reading = {table, .quick_point = point, .read_run = read_run_narrow};
#ifdef WIDE
    if (has_wide()) reading.read_run = read_run_wide;
#endif
    if (some_number_is_missing(&table->style)) reading.read_run = NULL;
    bool ok = bytes_list_new(job->pool, table->records.piece_count, &reading.texts, status) &&
              records_visit(&table->records, job, first, count, read_piece, &reading, status) &&
              strings_unpack(job->pool, reading.texts.items, reading.texts.count, texts, status);
    bytes_list_release(&reading.texts);
    return ok;
}
