// Work on DRMs that is written once, for the ranks of a job and for a process that is alone.
#pragma once

#include "backends/mpi/errands.h"
#include "frontend/engine/engine.h"

// 1 for a process that is alone.
int rank_count(const Runtime *rt);
// As cluster_run_errand(). The scope owns the blocks that it makes.
bool try_errand(Runtime *rt, Errand *errand, Status *status);
// The same, raising its failure.
void run_errand(Runtime *rt, Errand *errand);

// For each rank, the rows that it has of a DRM whose work is cut into this many chunks of the grid.
RowRange *rows_of_chunks(Runtime *rt, int64_t length, int64_t chunks);
// The largest power of two within 1 .. most.
static inline int64_t grid_chunks(double most) { return most < 2 ? 1 : (int64_t)exp2(floor(log2(most))); }

// The partitions of a dense DRM, negated for its transpose, and 0 for any other value.
int32_t drm_partitions(Value x);
// The cells of x, as this type, computed but left where they are.
Block typed_block_in_place(Runtime *rt, Value x, Type type);
// The same as one packed column, whatever the shape of x.
Block column_in_place(Runtime *rt, Value x, Type type);
// A DRM on a packed block, of whose buffer it takes a count of its own.
Value drm_on_block(Runtime *rt, Type type, Block block, int32_t partitions, bool with_dim);

static inline Block block_rows(Block block, RowRange rows) {
    return block_slice(block, rows.first, rows.end - rows.first, 0, block.cols);
}
// This rank's rows of one of the errand's blocks.
static inline Block own_rows(const Visit *visit, int index) {
    return block_rows(visit->blocks[index], visit->rows[index]);
}
