// What the first lines of a delimited file show: its separator, decimal mark, title, header and keys.
#pragma once

#include "formats/matrix_file.h"
#include "formats/text/fields.h"

typedef struct CsvLayout {
    Syntax syntax;
    Numerals style;
    int64_t width;      // fields in a row; 0 where the file has none
    int64_t start;      // the offset of the rows
    Strings header;     // a name for each field; no items where there is no header
    bool unnamed_first; // the first field has no name, as R writes row names
    bool empty_last;    // each line ends in a separator
} CsvLayout;

// Settles what the options leave open, and fails where the file could mean two things. The caller releases `header`.
bool find_csv_layout(Pool *pool, const Input *input, const ReadOptions *options, CsvLayout *layout, Status *status);
