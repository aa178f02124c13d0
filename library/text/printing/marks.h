// The marks that format(), formatC() and prettyNum() put in numbers that are already text.
#pragma once

#include "frontend/builtin.h"

// The formals that marks_arguments() reads, in order.
#define MARK_FORMALS                                                                                                   \
    "big.mark = \"\", big.interval = 3, small.mark = \"\", small.interval = 5, decimal.mark = \".\", "                 \
    "zero.print = NULL, drop0trailing = FALSE"

typedef struct Marks {
    const char *big, *small, *decimal;
    int big_interval, small_interval;
    const char *zero; // what stands for 0, or NULL
    bool drop_zeros;
} Marks;

// `first` is the place of big.mark among the formals.
Marks marks_arguments(const Call *call, int first);
// Changes a character vector that the caller made. With `keep_width`, marks take the place of leading spaces.
void apply_marks(Runtime *rt, Value strings, const Marks *marks, bool keep_width);
