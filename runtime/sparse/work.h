// What sparse kernels share: temporary memory, and the cutting of lines into chunks of equal work.
#pragma once

#include <omp.h>

#include "runtime/sparse/sparse.h"

enum { WORKSPACE_LIMIT = 32 };

// A kernel that fails records why in `status`, and the one who opened the workspace closes it either way.
typedef struct Workspace {
    Pool *pool;
    int threads;
    Status *status;
    const Runtime *caller; // whose interrupt ends long kernels early, or NULL
    int count;
    Buffer *temporaries[WORKSPACE_LIMIT];
} Workspace;

#define WORK_OF(rt) ((Workspace){(rt)->pool, (rt)->options.threads, &(Status){0}, rt})

// Memory that lasts until the workspace closes, or NULL.
void *workspace_take(Workspace *work, int64_t count, size_t size);
void *workspace_zeros(Workspace *work, int64_t count, size_t size);
// Any thread may ask this. A kernel then skips the rest of its work, and ends with workspace_was_finished().
bool workspace_is_interrupted(const Workspace *work);
// Records a failure where there has been an interrupt.
bool workspace_was_finished(Workspace *work);
// Releases the temporaries, after which the workspace may be used again. Returns whether all went well.
bool workspace_close(Workspace *work);
// Closes the workspace, and raises its failure. Nothing may raise an error between a kernel's call and this.
void work_finish(Runtime *rt, Workspace *work);

// A loop over `count` chunks, which threads take as they come free. The body has the thread's number as i_thread. A
// single chunk opens no parallel region, which would cost more than a small matrix does.
// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses)
#define EACH_CHUNK(work, i, count, ...)                                                                                \
    do {                                                                                                               \
        if ((count) == 1) {                                                                                            \
            for (int i = 0, i##_thread __attribute__((unused)) = 0; i < 1; i++) { __VA_ARGS__; }                       \
            break;                                                                                                     \
        }                                                                                                              \
        PRAGMA(omp parallel for schedule(dynamic) num_threads((work)->threads))                                        \
        for (int i = 0; i < (count); i++) {                                                                            \
            const int i##_thread __attribute__((unused)) = omp_get_thread_num();                                       \
            __VA_ARGS__;                                                                                               \
        }                                                                                                              \
    } while (false)
// NOLINTEND(bugprone-macro-parentheses)
// clang-format on

enum { CHUNK_LIMIT = 512 };

// How many chunks to cut this many steps of work into.
static inline int chunk_count(int64_t steps) {
    int64_t count = steps / 16384 + 1;
    return count < CHUNK_LIMIT ? (int)count : CHUNK_LIMIT;
}

typedef struct Range {
    int64_t first, end;
} Range;

static inline Range even_chunk(int64_t length, int chunk, int count) {
    return (Range){length * chunk / count, length * (chunk + 1) / count};
}

// The lines of one of `count` chunks that hold about as many entries each.
Range line_chunk(const int64_t *starts, int64_t lines, int chunk, int count);

// A run of lines whose entries were written from `offset` on, with starts[line + 1] set to where each line ends.
typedef struct Piece {
    Range lines;
    int64_t offset, count;
} Piece;

// Makes a proper block of one that was written in pieces, each with room to spare. Releases it on failure.
bool sparse_close_gaps(Workspace *work, SparseBlock *block, const Piece *pieces, int count);

// Writes the line of each entry, counting from `base`.
void sparse_entry_lines(const Workspace *work, const SparseBlock *block, int32_t base, int32_t *lines);
// Writes the row or else the column of each entry, counting indices from 1 and lines from `first_line`.
void sparse_entry_numbers(const Workspace *work, const SparseBlock *block, bool of_rows, int32_t first_line,
                          int32_t *numbers);
