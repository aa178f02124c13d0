// Looking over the whole heap: its sizes, and the collector's report.
#pragma once

#include "runtime/runtime.h"

enum { SIZE_BINS = 8, UNIFORM_BLOCK_COUNT = 4 };

typedef struct Census {
    size_t objects;
    size_t needed_bytes, cell_bytes;           // what the objects ask for, and what their cells take
    size_t by_size[SIZE_BINS];                 // up to 32 bytes, up to 64, and so on; the last has the rest
    size_t uniform_bytes[UNIFORM_BLOCK_COUNT]; // what linked blocks of 8, 16, 32 and 64 words would take
} Census;

Census heap_census(const Runtime *rt);
// The share of the cells' bytes that no object needs.
double census_overhead(const Census *census);
void print_collector_report(Runtime *rt);
