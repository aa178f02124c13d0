// What reading and writing may use, and the one parallel loop that all formats run on.
#pragma once

#include "formats/bytes.h"

// A task's bytes, and the cells that they become, stay in a core's own cache.
enum { PIECE_BYTES = 256 << 10 };

typedef struct Job {
    Pool *pool;
    int threads;
    int64_t piece_bytes;         // about how much of a file one task handles: PIECE_BYTES, but for tests
    const atomic_int *attention; // NULL, or the runtime's, where an interrupt fails the job
    bool show_progress;          // draw a bar on standard error for a loop that lasts
} Job;

typedef struct Task {
    int64_t index;
    Bytes *scratch, *spare; // the thread's own, emptied for each task
    Status *status;
} Task;

typedef bool TaskStep(void *context, const Task *task);

typedef struct Loop {
    const char *label; // for the progress bar
    int64_t count;
    void *context;
    TaskStep *work;   // on any thread, in any order
    TaskStep *finish; // optional: after a task's work, on its thread, one at a time and in order
} Loop;

// Reports the failure of the earliest task that fails, whatever the number of threads.
bool job_run(const Job *job, Loop loop, Status *status);
// Fails where the host has asked for an interrupt.
bool job_may_go_on(const Job *job, Status *status);

// How many rows of this size make a task.
static inline int64_t job_rows_per_task(const Job *job, int64_t row_bytes) {
    return larger(1, job->piece_bytes / larger(1, row_bytes));
}
