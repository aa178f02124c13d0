// Splitting a record into fields, and turning one into a string or a number.
#include "formats/text/fields.h"

#include "formats/text/decimal_scan.h"
#include "runtime/text/numbers.h"

enum { NUMBER_LIMIT = 1200 }; // a double's longest exact decimal form is shorter

static const char *skip_padding(const Syntax *syntax, const char *p) {
    while (is_blank(*p) && *p != syntax->sep) p++;
    return p;
}

static const char *read_quoted_cell(const Cursor *cursor, const char *start, const char *open, int64_t column,
                                    Cell *cell) {
    const char *close = cursor_closing_quote(cursor, open);
    if (close) {
        *cell = (Cell){open + 1, (size_t)(close - open - 1), *open};
        const char *end = cursor->syntax->sep ? skip_padding(cursor->syntax, close + 1) : close + 1;
        if (strchr(cursor->field_stops, *end)) return end;
        // Text goes on after the quotes, as in "A" team. Within one line that can hide no row.
        if (open + strcspn(open, "\r\n") > close) {
            end += strcspn(end, cursor->field_stops);
            *cell = (Cell){start, (size_t)(end - start)};
            return end;
        }
    }
    cursor_fail(cursor, open, column,
                "a quote is not closed where the field ends. If quotes are ordinary text, give "
                "quote = \"\"");
    return NULL;
}

const char *read_cell(const Cursor *cursor, const char *p, int64_t column, Cell *cell) {
    const char *open = skip_padding(cursor->syntax, p);
    if (*open && strchr(cursor->syntax->quotes, *open)) return read_quoted_cell(cursor, p, open, column, cell);
    *cell = (Cell){p, strcspn(p, cursor->field_stops)};
    return p + cell->length;
}

bool read_cells(Cursor *cursor, Bytes *cells) {
    const char *end = cursor->at;
    int64_t column = 1;
    for (const char *p = first_field(cursor); p; p = next_field(cursor->syntax, end)) {
        Cell cell;
        end = read_cell(cursor, p, column++, &cell);
        if (!end || !bytes_add(cells, &cell, sizeof cell, cursor->status)) return false;
    }
    cursor_leave_line(cursor, end);
    return true;
}

Cell cell_trimmed(Cell cell) {
    while (cell.length > 0 && is_blank(cell.text[cell.length - 1])) cell.length--;
    for (; cell.length > 0 && is_blank(cell.text[0]); cell.length--) cell.text++;
    return cell;
}

bool cell_equals(Cell cell, const char *text) {
    return strncmp(cell.text, text, cell.length) == 0 && strlen(text) == cell.length;
}

bool looks_like_formula(const char *text, size_t length) {
    size_t i = 0;
    while (i < length && text[i] == '\'') i++;
    return i < length && strchr("=+-@\t\r", text[i]);
}

bool cell_pack(const Syntax *syntax, Cell cell, Bytes *packed, Status *status) {
    char *out = bytes_reserve(packed, cell.length + 1, status);
    if (!out) return false;
    const char *p = cell.text, *end = p + cell.length;
    p += *p == '\'' && cell.quote != '\'' && is_spreadsheet_sep(syntax->sep) && looks_like_formula(p, cell.length);
    for (; p < end; p++) {
        p += cell.quote && p + 1 < end && p[1] == cell.quote && (*p == cell.quote || (*p == '\\' && !syntax->sep));
        *out++ = *p;
    }
    *out++ = '\0';
    bytes_end_at(packed, out);
    return true;
}

bool cell_is_missing(const Numerals *style, Cell cell) {
    for (int64_t i = 0; i < style->missing.count; i++)
        if (style->missing.items[i] && cell_equals(cell, style->missing.items[i])) return true;
    return false;
}

// A mark of thousands stands before exactly three digits, in a number that begins with one to three and no zero.
static bool marks_thousands(Cell cell, size_t i) {
    const char *p = cell.text + i;
    size_t sign = cell.text[0] == '-' || cell.text[0] == '+';
    if (cell.text[sign] == '0' || strspn(cell.text + sign, "0123456789") > 3) return false;
    return i > 0 && i + 3 < cell.length && is_digit(p[-1]) && strspn(p + 1, "0123456789") == 3;
}

static CellKind unusual_number(const Numerals *style, Cell cell, double *x) {
    char plain[NUMBER_LIMIT];
    size_t length = 0;
    bool whole = true;
    if (cell.length > sizeof plain) return CELL_IS_TEXT;
    for (size_t i = 0; i < cell.length; i++) {
        char c = cell.text[i];
        if (c == style->thousands && whole && marks_thousands(cell, i)) continue;
        if (c == '.' && style->point != '.') return CELL_IS_TEXT;
        whole = whole && (is_digit(c) || (i == 0 && (c == '-' || c == '+')));
        plain[length++] = c == style->point ? '.' : c;
    }
    double value = 0;
    if (!real_from_text(plain, length, &value) || real_is_na(value)) return CELL_IS_TEXT;
    *x = value;
    return whole ? CELL_IS_WHOLE : CELL_IS_REAL;
}

CellKind cell_to_number(const Numerals *style, Cell cell, double *x) {
    *x = NA_REAL;
    cell = cell_trimmed(cell);
    if (cell.length == 0 || cell_is_missing(style, cell)) return CELL_IS_EMPTY;
    Scanned scanned = scan_decimal(cell.text, style->point);
    if (scanned.end != cell.text + cell.length) return unusual_number(style, cell, x);
    *x = scanned.value;
    return scanned.whole ? CELL_IS_WHOLE : CELL_IS_REAL;
}
