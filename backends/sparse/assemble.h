// Making a sparse block line by line, on all threads. Every kernel with a sparse result is written on this.
#pragma once

#include "runtime/sparse/work.h"

// Where a line's entries go, and the number of the thread that writes them.
typedef struct LineOutput {
    int32_t *indices;
    double *values;
    int thread;
} LineOutput;

typedef struct Assembly {
    int64_t rows, cols;
    bool by_row;
    const void *context;
    // At least the number of entries in a line. It also stands for the line's cost, in balancing the threads.
    int64_t (*bound)(const void *context, int64_t line, int thread);
    // Writes a line in ascending order of index, and returns the number of its entries. It may scribble up to the
    // bound.
    int64_t (*fill)(const void *context, int64_t line, LineOutput out);
    int64_t extra_steps; // work that the bounds do not show, such as reading a dense matrix
} Assembly;

// The running totals of the bounds, as a temporary laid out like a block's starts, or NULL.
const int64_t *assembly_measure(Workspace *work, const Assembly *assembly);
bool assembly_fill(Workspace *work, const Assembly *assembly, const int64_t *bounds, SparseBlock *block);
// Both steps.
bool sparse_assemble(Workspace *work, const Assembly *assembly, SparseBlock *block);

typedef struct Line {
    const int32_t *indices;
    const double *values;
    int64_t count;
} Line;

static inline Line line_of(const SparseBlock *block, int64_t line) {
    int64_t start = block->starts[line];
    return (Line){block->indices + start, block->values + start, block->starts[line + 1] - start};
}

// Returns the number of entries.
static inline int64_t copy_line(Line line, int64_t index_shift, LineOutput out) {
    for (int64_t k = 0; k < line.count; k++) {
        out.indices[k] = (int32_t)(line.indices[k] + index_shift);
        out.values[k] = line.values[k];
    }
    return line.count;
}

// Asks for the first entries of a line.
static inline void prefetch_line(const SparseBlock *block, int64_t line) {
    int64_t start = block->starts[line];
    __builtin_prefetch(block->indices + start);
    __builtin_prefetch(block->indices + start + 10);
    __builtin_prefetch(block->values + start);
    __builtin_prefetch(block->values + start + 8);
}

// The number of entries whose index is below this one.
static inline int64_t line_rank(Line line, int64_t index) {
    return PARTITION_POINT(k, 0, line.count, line.indices[k] < index);
}

// The entries whose indices lie in a range.
static inline Line line_within(Line line, Range range) {
    int64_t first = line_rank(line, range.first);
    return (Line){line.indices + first, line.values + first, line_rank(line, range.end) - first};
}

// The same for a line of a block, with no search where the range is all of it.
static inline Line line_part(const SparseBlock *block, int64_t line, Range range) {
    return range.end - range.first == sparse_span(block) ? line_of(block, line)
                                                         : line_within(line_of(block, line), range);
}
