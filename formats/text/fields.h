// The fields of a delimited record, and what their text means.
#pragma once

#include "formats/text/records.h"

// The text lies at a cursor, between the quotes where it has them, with inner quotes still doubled.
typedef struct Cell {
    const char *text;
    size_t length;
    char quote; // 0 for none
} Cell;

// Reads the field that begins at p. Returns where it ends, or NULL, having failed, where its quotes are wrong.
const char *read_cell(const Cursor *cursor, const char *p, int64_t column, Cell *cell);

static inline const char *first_field(const Cursor *cursor) {
    return cursor->syntax->sep ? cursor->at : skip_blanks(cursor->at);
}

// Where the field after the one that ends at p begins, or NULL at the end of the record.
static inline const char *next_field(const Syntax *syntax, const char *p) {
    if (syntax->sep) return *p == syntax->sep ? p + 1 : NULL;
    p = skip_blanks(p);
    return is_line_end(*p) || *p == syntax->comment || !*p ? NULL : p;
}

// Adds a Cell to `cells` for each field of the record at the cursor, and moves past it.
bool read_cells(Cursor *cursor, Bytes *cells);

// Without the spaces around it.
Cell cell_trimmed(Cell cell);
bool cell_equals(Cell cell, const char *text);
// Adds the cell's text as a packed string, without the escapes of quotes and of spreadsheet formulas.
bool cell_pack(const Syntax *syntax, Cell cell, Bytes *packed, Status *status);

typedef struct Numerals {
    char point;
    char thousands;  // 0 for none
    Strings missing; // what stands for NA, besides an empty field
} Numerals;

bool cell_is_missing(const Numerals *style, Cell cell);

typedef enum CellKind { CELL_IS_EMPTY, CELL_IS_WHOLE, CELL_IS_REAL, CELL_IS_TEXT } CellKind;

// Sets x, to NA where the cell is empty, missing or text. Whole means digits alone, with or without a sign.
CellKind cell_to_number(const Numerals *style, Cell cell, double *x);

// Whether a spreadsheet could take this text, less any leading apostrophes, for a formula. Such text is written with
// one more apostrophe, which cell_pack() takes off.
bool looks_like_formula(const char *text, size_t length);
static inline bool is_spreadsheet_sep(char sep) { return sep == ',' || sep == ';' || sep == '\t'; }

// How much of a cell a message shows.
static inline int shown_length(Cell cell) { return (int)smaller((int64_t)cell.length, 40); }
