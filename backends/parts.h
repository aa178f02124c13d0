// Shares a little work on cached cells among the threads, for less than a pass costs.
#pragma once

#include "backends/passes.h"

// Beyond MOST_PARTED_CELLS, the cost of a pass is lost in its work.
enum { MOST_PARTS = 8, MOST_PARTED_CELLS = 1 << 19 };

typedef struct Part {
    int index;
    int64_t first, count;
} Part;

// Cuts 0 .. `extent` into runs, by `cells` alone, and calls `work` on each. Returns how many there were.
int run_in_parts(Machine *machine, int64_t cells, int64_t extent, void (*work)(const void *context, Part part),
                 const void *context);
