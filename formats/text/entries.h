// Lines of a row, a column and perhaps a value, as Matrix Market and edge lists have them.
#pragma once

#include "formats/format.h"
#include "formats/text/records.h"

// Reads the word at p as a number of any spelling. Returns its end, or NULL, having failed.
const char *read_number(const Cursor *cursor, const char *p, int64_t column, double *x);
// Moves to the next line, and fails where more than blanks or a comment follows p.
bool finish_line(Cursor *cursor, const char *p, int64_t column);

typedef enum Mirror { MIRROR_NONE, MIRROR_SAME, MIRROR_NEGATED } Mirror;

typedef struct EntryRules {
    char sep;           // allowed between the numbers, besides blanks
    bool valued;        // else each entry is 1
    int base;           // the number of the first row and column
    int64_t rows, cols; // -1: as many as the greatest index of either kind needs
    Mirror mirror;      // each entry off the diagonal stands for two
    const char *advice; // for an index out of range
} EntryRules;

// Sets the reader's shape, and its whole matrix. Repeated entries add up.
bool read_entries(MatrixReader *reader, const Records *records, EntryRules rules, Status *status);
// Numbers rows from first + 1, and columns from 1.
bool write_entries(Outlet *outlet, const SparseBlock *block, int64_t first, bool valued, Status *status);
