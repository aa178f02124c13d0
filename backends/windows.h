// Passes over matrices on disk. A thread sees each through a window: a few tiles' rows in memory that stays in cache,
// which it fills as it goes, or writes out. So a pass holds no more of a file than its windows.
#pragma once

#include "backends/tiles.h"

// Makes a source readable that is streamed and that the step cannot take row after row: a small one becomes a copy,
// whose buffer the caller releases, and a large one is settled. `step` is NULL for a whole operand.
bool bring_source(const Sweep *sweep, const Step *step, Block *source, Buffer **copy, Status *status);
// Whether any of the sweep's sources needs a window.
bool needs_windows(const Sweep *sweep);

typedef struct Windows Windows;

// The worker sees through them until they are closed. `share` has all the rows that this process will take.
Windows *windows_open(Worker *worker, RowRange share, Status *status);
// Readies them for the worker's rows.
bool windows_move(Windows *windows, Status *status);
// Writes out what they still hold. Accepts NULL.
bool windows_close(Windows *windows, Status *status);
