// Passes over matrices on disk. A thread sees each through a window: a few tiles' rows in memory that stays in cache,
// which it fills as it goes, or writes out. So a pass holds no more of a file than its windows.
#pragma once

#include "backends/tiles.h"

// Settles what a pass needs of a streamed matrix in any other way than row after row. Sets `streams` where the pass
// reads a matrix on disk at all.
bool settle_inputs(const Machine *machine, const Plan *plan, const Pass *pass, const Block *slots, bool *streams,
                   Status *status);
// Whether any of the sweep's sources needs a window.
bool needs_windows(const Sweep *sweep);
// Takes the rows through run_tile(), a tile at a time.
bool run_through_windows(Worker *worker, RowRange rows, Status *status);
