// The state of one call of print(), and the layouts of atomic vectors, matrices and arrays.
#pragma once

#include "library/text/printing/column.h"

typedef struct Printer {
    Runtime *rt;
    Text out; // what has not been written yet
    CellStyle style;
    bool right; // strings are set to the right
    int gap, width;
    int64_t max; // the most cells to show
    Value extra; // the arguments that were given, as a named list, for the methods of nested objects
} Printer;

// With R's defaults and options.
Printer printer_new(Runtime *rt);
void printer_flush(Printer *printer);
void end_line(Printer *printer);

// How many of a vector's cells to show, and the note on the others.
int64_t entries_shown(const Printer *printer, int64_t length);
void note_omitted_entries(Printer *printer, int64_t length);

// Names and dimnames: with escapes and without quotes.
Column label_column(Runtime *rt, Value labels, int64_t start, int64_t count);

// Each takes an atomic vector, and shows its names, dim and dimnames but no other attribute.
void print_vector(Printer *printer, Value v);
void print_array(Printer *printer, Value v);

// Options of R's that printing reads.
Value option_value(Runtime *rt, const char *name);
