// Columns, written as rows of delimited text. Matrices and data frames both go through here.
#pragma once

#include "formats/outlet.h"

typedef enum PrintedType { PRINTED_REAL, PRINTED_INTEGER, PRINTED_LOGICAL, PRINTED_TEXT } PrintedType;

typedef struct PrintedColumn {
    PrintedType type;
    bool quoted;       // of text
    const void *cells; // double, int32_t or const char *
    int64_t step;      // cells from one row to the next
} PrintedColumn;

typedef struct PrintStyle {
    const char *sep, *line_end, *missing;
    char point;
    char quote_escape; // goes before a quote inside quotes
    bool exact;        // numbers keep all their bits; else they get R's 15 digits
    int scipen;
} PrintStyle;

bool write_delimited(Outlet *outlet, const PrintStyle *style, const PrintedColumn *columns, int64_t width, int64_t rows,
                     Status *status);
// One line of names, after an empty one where `corner`.
bool write_delimited_header(Outlet *outlet, const PrintStyle *style, Strings names, bool quoted, bool corner,
                            Status *status);
