// Rows in the layout that a format wants them in.
#pragma once

#include "formats/job.h"
#include "runtime/block.h"
#include "runtime/sparse/sparse.h"

// Between blocks of one shape and cell type, in any orientations.
void copy_block(Block to, Block from);
// Some rows of a block that lies by row.
bool densify_rows(Pool *pool, const SparseBlock *from, int64_t first, int64_t count, Block *to, Status *status);
// By row. It keeps -0, so that the bits come back.
bool sparsify(Pool *pool, Block from, SparseBlock *to, Status *status);
// Unless they are all its rows, `from` is first turned to lie by row, and stays so.
bool sparse_rows_of(const Job *job, SparseBlock *from, int64_t first, int64_t count, SparseBlock *to, Status *status);

// Whether arrays from a file, with room for `count` entries, keep the promises of a SparseBlock.
bool sparse_is_sound(const SparseBlock *block, int64_t count);

// Tasks that share a block's lines, so that each has about as many entries.
int64_t sparse_task_count(const Job *job, const SparseBlock *block);
int64_t sparse_task_start(const SparseBlock *block, int64_t task, int64_t task_count);

static inline double block_real_at(const Block *block, int64_t row, int64_t col) {
    const void *cell = block_cell(block, row, col);
    return block->cell == CELL_REAL ? *(const double *)cell : int_to_real(*(const int32_t *)cell);
}
