// Kernels that rearrange sparse blocks: merging, filtering, selecting, binding, and going to and from dense cells.
// A result has the orientation of its operands, which must all have the same one.
#pragma once

#include "backends/kernels/kernels.h"
#include "runtime/sparse/work.h"

// ---- elementwise.c

typedef enum MergeOp {
    // Where either block has an entry
    MERGE_ADD,
    MERGE_SUBTRACT,
    MERGE_LEFT,  // the first block's value
    MERGE_RIGHT, // the second's
    // Where both have
    MERGE_MULTIPLY,
    // The second block's entries, but for its zeros, and the first block's elsewhere
    MERGE_REPLACE,
} MergeOp;

bool sparse_merge(Workspace *work, MergeOp op, const SparseBlock *a, const SparseBlock *b, SparseBlock *result);
// Writes each entry's value times, or divided by, the factor of its row.
void sparse_scale_rows(const Workspace *work, const SparseBlock *block, const double *factors, bool divides,
                       double *out);

// ---- selecting.c

// Keeps the entries whose item of `keep` is not 0.
bool sparse_filter(Workspace *work, const SparseBlock *block, const int32_t *keep, SparseBlock *result);
// Lines count from 1, and may come in any order and more than once.
bool sparse_select_lines(Workspace *work, const SparseBlock *block, const int32_t *lines, int64_t count,
                         SparseBlock *result);
// The same for the places within each line.
bool sparse_select_places(Workspace *work, const SparseBlock *block, const int32_t *places, int64_t count,
                          SparseBlock *result);
// A rectangle. Whole lines share the block's entries, unless they are a small part of them.
bool sparse_slice(Workspace *work, const SparseBlock *block, Range rows, Range cols, SparseBlock *result);
// ---- binding.c

// The lines of the blocks, one after another. With `staggered`, each block's indices also follow those before.
bool sparse_concatenate(Workspace *work, const SparseBlock *blocks, int count, bool staggered, SparseBlock *result);
// As rbind() where `stacked`, and else as cbind().
bool sparse_bind(Workspace *work, const SparseBlock *blocks, int count, bool stacked, SparseBlock *result);

// ---- dense_cells.c

// out[k] = block[i[k], j[k]], counting from 1. An NA index gives NA.
void sparse_look_up(const Workspace *work, const SparseBlock *block, const int32_t *i, const int32_t *j, int64_t count,
                    double *out);
// The cells that are not zero, by column.
bool sparse_from_dense(Workspace *work, Tile dense, SparseBlock *result);
// Overwrites a tile with the cells from (row, col) on. It uses one thread.
void sparse_load_tile(const SparseBlock *block, int64_t row, int64_t col, Tile out);
