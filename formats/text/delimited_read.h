// The rows of delimited text, read into columns. Matrices and data frames both come through here.
#pragma once

#include "formats/text/fields.h"

typedef enum ColumnUse {
    COLUMN_SKIP,
    COLUMN_NUMBERS, // text in it is an error
    COLUMN_GUESS,   // read as numbers; `kind` then tells whether it was
    COLUMN_TEXT,
    COLUMN_KEYS,  // text, where only a field without quotes can be NA
    COLUMN_EMPTY, // what a separator at the end of each line leaves
} ColumnUse;

typedef struct Column {
    ColumnUse use;
    atomic_int kind; // of a guess: the greatest CellKind found
    double *numbers; // one for each row that is read; NULL for the other uses
} Column;

typedef struct Table {
    Records records;
    Numerals style;
    Column *columns;
    int64_t width;
    bool fill;        // short rows end in empty fields
    bool strip_white; // from text without quotes
    bool doubt_empty; // a line of separators alone is an error
    bool for_matrix;  // messages name the arguments of readMatrix()
} Table;

// Reads the rows first .. first + count into the columns. `texts` gets the cells of the text columns, row by row.
bool table_read(const Table *table, const Job *job, int64_t first, int64_t count, Strings *texts, Status *status);
// The same as cell_pack(), but it refuses text that is not UTF-8.
bool pack_checked(const Cursor *cursor, Cell cell, int64_t column, Bytes *packed);
