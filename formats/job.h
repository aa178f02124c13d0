// What reading and writing may use, and the one parallel loop that all formats run on.
#pragma once

#include "formats/bytes.h"

// A task's bytes, and the cells that they become, stay in a core's own cache.
enum { PIECE_BYTES = 256 << 10 };

// What scanning a piece of text has found, so that another process need not scan it.
typedef struct IndexedPiece {
    int64_t start, end, records_end, count;
    bool is_known, has_lines;
} IndexedPiece;

// The pieces first .. end of a source, numbered through all its parts.
typedef struct TextIndex {
    IndexedPiece *pieces;
    int64_t first, end;
    bool is_being_made; // then only these pieces are scanned, and the reader finds no records
    int64_t reached;    // by the reader so far
} TextIndex;

typedef struct Job {
    Pool *pool;
    int threads;
    int64_t piece_bytes;         // about how much of a file one task handles: PIECE_BYTES, but for tests
    const atomic_int *attention; // NULL, or the runtime's, where an interrupt fails the job
    bool show_progress;          // draw a bar on standard error for a loop that lasts
    TextIndex *index;            // NULL unless several processes read the file
} Job;

typedef struct JobTask {
    int64_t index;
    Bytes *scratch, *spare; // the thread's own, emptied for each task
    Status *status;
} JobTask;

typedef bool TaskStep(void *context, const JobTask *task);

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

// For work inside a task, or on a thread of a pass.
static inline Job job_alone(const Job *job) { return (Job){job->pool, 1, job->piece_bytes, job->attention}; }

// The most bytes that a task holds of rows that are wider than a piece.
static inline int64_t job_tile_limit(const Job *job) { return 16 * job->piece_bytes; }

// How many rows of this size make a task.
static inline int64_t job_rows_per_task(const Job *job, int64_t row_bytes) {
    return larger(1, job->piece_bytes / larger(1, row_bytes));
}

// The same, but at least `least` where those are not huge, so that a wide matrix is copied in whole cache lines.
static inline int64_t job_rows_per_tile(const Job *job, int64_t row_bytes, int64_t least) {
    return larger(job_rows_per_task(job, row_bytes), smaller(least, job_tile_limit(job) / larger(1, row_bytes)));
}

// How many columns of these rows to take at once: all, unless they are huge.
static inline int64_t job_cols_per_tile(const Job *job, int64_t rows, int64_t cols, size_t cell_bytes) {
    int64_t col_bytes = larger(1, rows * (int64_t)cell_bytes);
    return cols <= job_tile_limit(job) / col_bytes ? larger(1, cols) : job_rows_per_task(job, col_bytes);
}
