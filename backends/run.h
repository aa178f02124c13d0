// A pass while it runs: what the passes of tiles and those on whole operands share.
#pragma once

#include "backends/sum_tree.h"
#include "backends/tiles.h"
#include "runtime/progress.h"

// A sweep, with the memory that it owns.
typedef struct Run {
    Sweep sweep;
    Status *status;
    Buffer **owned; // what must be released at the end
    int owned_count;
    double **partials; // for each output, its sums in each of the tree's places
    SumTree tree;
    int threads;
    bool reads_disk, has_windows;
    atomic_bool failed; // in a window
    Progress progress;
} Run;

// ---- passes.c. Each sets the run's status where it fails.

// It lasts until the pass ends.
void *take_memory(Run *run, int64_t count, size_t size);
// Replaces a block by a packed copy in doubles.
bool repack(Run *run, Block *block, bool row_major);
bool make_real(Run *run, Block *block);
// Makes the cells of a block that is away readable, for a step or with NULL as a whole.
bool bring(Run *run, const Step *step, Block *block);
bool make_result(Run *run, const Output *output, const Block *slots, Block *result);

int threads_for_work(const Machine *machine, double cycles);
static inline int threads_for(const Sweep *sweep) { return threads_for_work(sweep->machine, sweep->pass->cycles); }
// `worked` is how long this thread was busy in the parallel region that has just ended.
void note_delay(Machine *machine, double start, double worked);

// ---- sweep.c

// Every rank must call it, also one that could not make its results.
bool run_tiles(Run *run, const Block *slots, bool has_results);

// ---- whole_passes.c

bool run_product(Run *run, const Block *slots);
bool run_linear_system(Run *run, const Block *slots);
bool run_which(Run *run, const Block *slots);
// It makes its result itself, if it needs one.
bool run_reshape(Run *run, const Block *slots);
