// Compressed sparse blocks, and sparse matrices as values. What takes no Runtime may be called from any thread.
#pragma once

#include "runtime/block.h"
#include "runtime/value.h"

// A line is a row where by_row, and else a column. Line k holds the entries starts[k] .. starts[k + 1], in ascending
// order of index, and starts[0] is 0. An entry may be zero. Each array lies in a counted buffer, which blocks share.
typedef struct SparseBlock {
    int64_t rows, cols; // each at most INT32_MAX
    bool by_row;
    int64_t *starts;
    int32_t *indices; // from 0
    double *values;   // logicals too, as 0, 1 and NA_REAL
    Buffer *start_buffer, *index_buffer, *value_buffer;
} SparseBlock;

static inline int64_t sparse_lines(const SparseBlock *block) { return block->by_row ? block->rows : block->cols; }
// The length of a line.
static inline int64_t sparse_span(const SparseBlock *block) { return block->by_row ? block->cols : block->rows; }
static inline int64_t sparse_count(const SparseBlock *block) { return block->starts[sparse_lines(block)]; }

// Only the shape: so many lines of this length.
static inline SparseBlock sparse_shape(int64_t lines, int64_t span, bool by_row) {
    return (SparseBlock){by_row ? lines : span, by_row ? span : lines, by_row};
}

// Each array as a dense column, for what moves or hashes cells. The starts pass for doubles.
static inline Block sparse_start_column(const SparseBlock *block) {
    return block_of_column(block->start_buffer, block->starts, sparse_lines(block) + 1, CELL_REAL);
}
static inline Block sparse_index_column(const SparseBlock *block) {
    return block_of_column(block->index_buffer, block->indices, sparse_count(block), CELL_INT);
}
static inline Block sparse_value_column(const SparseBlock *block) {
    return block_of_column(block->value_buffer, block->values, sparse_count(block), CELL_REAL);
}

// A view that borrows the block's references.
static inline SparseBlock sparse_transposed(SparseBlock block) {
    int64_t rows = block.rows;
    block.rows = block.cols;
    block.cols = rows;
    block.by_row = !block.by_row;
    return block;
}

// Fails where no sparse matrix could be that large.
bool sparse_extents_fit(int64_t rows, int64_t cols, Status *status);
// A block with room for `count` entries. Its arrays are the caller's to fill. Like every function that makes a block,
// it leaves nothing to release where it fails.
bool sparse_new(Pool *pool, int64_t rows, int64_t cols, bool by_row, int64_t count, SparseBlock *block, Status *status);
// The same block, with references of its own.
SparseBlock sparse_retain(const SparseBlock *block);
// A block with the same pattern, and with values that lie in `buffer`. It takes over one count of that.
SparseBlock sparse_with_values(const SparseBlock *pattern, Buffer *buffer, double *values);
// Also accepts a zeroed block, and leaves one.
void sparse_release(SparseBlock *block);

// Points a block's arrays at the starts of its buffers. Where one of these is missing, it releases the others.
static inline bool sparse_use_buffers(SparseBlock *block) {
    if (!block->start_buffer || !block->index_buffer || !block->value_buffer) {
        sparse_release(block);
        return false;
    }
    block->starts = block->start_buffer->data;
    block->indices = block->index_buffer->data;
    block->values = block->value_buffer->data;
    return true;
}

// Whether the blocks have entries at the same places, in the same orientation.
bool sparse_same_pattern(const SparseBlock *a, const SparseBlock *b);

// What becomes of triplets that name the same cell. They are combined in the order given.
typedef enum Repeats { REPEATS_ADD, REPEATS_OR, REPEATS_LAST } Repeats;

typedef struct Triplets {
    int64_t rows, cols, count;
    const int32_t *i, *j;
    int32_t base;         // the number of the first row and column: 0 or 1
    const double *values; // NULL where each is 1
    Repeats repeats;
} Triplets;

// Takes triplets in any order, and fails where one lies outside the matrix.
bool sparse_from_triplets(Pool *pool, int threads, const Triplets *triplets, bool by_row, SparseBlock *block,
                          Status *status);
// The same matrix in the given orientation. It shares the arrays where that is the one it has.
bool sparse_oriented(Pool *pool, int threads, const SparseBlock *from, bool by_row, SparseBlock *block, Status *status);

// ---- As a value: an External of class c("dgCMatrix", "sparseMatrix", "Matrix"), or lgCMatrix or ngCMatrix, which may
// have a dimnames attribute. It is never changed, and operators and builtins reach it by dispatch.

typedef enum SparseKind { SPARSE_REAL, SPARSE_LOGICAL, SPARSE_PATTERN } SparseKind;

// Takes over the block's references, also on failure.
Value sparse_value(Runtime *rt, SparseBlock block, SparseKind kind);
bool is_sparse(Value v);
SparseKind sparse_kind(Value v);
// Whether two sparse values have the same shape and entries. Attributes are the caller's to compare.
bool sparse_identical(Runtime *rt, Value a, Value b);
// A new value with the same entries, and no attribute but its class.
Value sparse_copy(Runtime *rt, Value v);
int64_t sparse_rows(Value v);
int64_t sparse_cols(Value v);
// These borrow the value's references. The first has whichever orientation is at hand. The second makes the one asked
// for where need be, and the value keeps it.
SparseBlock sparse_block(Runtime *rt, Value v);
SparseBlock sparse_block_by(Runtime *rt, Value v, bool by_row);
