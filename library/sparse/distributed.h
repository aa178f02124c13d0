// Sparse DRMs on the ranks. A block is cut between its lines: rank 0 has all the starts, and each rank the entries of
// its own lines. Every rank runs an ordinary kernel on those, and the results are stacked. A process that is alone
// takes the same path, and so gets the same bits.
#pragma once

#include "backends/sparse/structure.h"
#include "frontend/engine/errand.h"
#include "frontend/engine/sparse.h"
#include "library/sparse/sparse.h"

// Whether x is a DRM that is large, and stored by the lines between which it is cut. Others are worked on by rank 0.
bool is_spread(Runtime *rt, Value x);
// As sparse_block_by(), but the entries stay on the ranks. It lasts until the scope closes.
SparseBlock sparse_in_place_by(Runtime *rt, Value x, bool by_row);

// ---- On rank 0

// An errand with room for so many operands. Sparse ones come first, and then blocks.
Errand errand_on_lines(Runtime *rt, bool (*run)(Visit *, Status *), Message request, int sparse_count, int block_count);
// For each rank, the lines that it usually has, or else all.
RowRange *usual_lines(Runtime *rt, int64_t count);
RowRange *all_lines(Runtime *rt, int64_t count);
// For each rank, the entries in its lines.
RowRange *entries_in(Runtime *rt, const SparseBlock *block, const RowRange *lines);
void errand_add_lines(Runtime *rt, Errand *errand, const SparseBlock *block, const RowRange *lines);
// Returns it as the errand has it.
Block *errand_add_block(Errand *errand, Block block, ErrandUse use, const RowRange *rows);
// Runs an errand in which each rank calls leave_lines(), and stacks those.
bool stack_lines(Runtime *rt, Errand *errand, SparseBlock *result, Status *status);
// The same as a value, raising any failure.
Value stacked_value(Runtime *rt, Errand *errand, SparseKind kind);

// ---- On each rank

enum { BLOCKS_PER_SPARSE = 4 };

static inline Workspace visit_work(const Visit *visit, Status *status) {
    return (Workspace){visit->machine->pool, visit->machine->threads, status, visit->host};
}
// Some of this rank's lines of a sparse operand, counted within the whole, as a block that the caller releases.
bool some_lines(const Visit *visit, int operand, RowRange lines, SparseBlock *block, Status *status);
// Of the whole operand.
int64_t sparse_operand_lines(const Visit *visit, int operand);
int64_t sparse_operand_span(const Visit *visit, int operand);
RowRange own_line_range(const Visit *visit, int operand);
static inline bool own_lines(const Visit *visit, int operand, SparseBlock *block, Status *status) {
    return some_lines(visit, operand, own_line_range(visit, operand), block, status);
}
// Takes over the block.
bool leave_lines(Visit *visit, SparseBlock *block, Status *status);

// ---- distributed_products.c

// x %*% y, where x is spread. The result is a DRM where x is cut between its rows. A y that is only a shape is a
// column of ones, and the result has no dim.
Value spread_times_dense(Runtime *rt, Value x, Block y);
// A ChainFormer for two factors, of which one at least is spread. Where they lie alike, the ranks share the lines of
// the product. Else the first is by column and the second by row, and they share the terms.
bool form_spread_product(Workspace *work, const SparseChain *chain, SparseBlock *product);

// ---- distributed_structure.c: as the kernels of backends/sparse/structure.h

Value spread_merge(Runtime *rt, MergeOp op, const SparseBlock *a, const SparseBlock *b, SparseKind kind);
// The same matrix in the other orientation, and so cut along its other axis.
Value spread_turned(Runtime *rt, const SparseBlock *block);
Value spread_entry_numbers(Runtime *rt, Value x, bool of_rows);
Value spread_band(Runtime *rt, Value x, Range offsets);
Value spread_largest(Runtime *rt, Value x, int64_t count);
Value spread_filter(Runtime *rt, Value x, Value keep);
Value spread_scaled_values(Runtime *rt, Value x, Value factors, bool divides);
// Lines, or else places within each line, counting from 1.
Value spread_select(Runtime *rt, Value x, const int32_t *numbers, int64_t count, bool of_lines, bool is_run);
Value spread_bind(Runtime *rt, const SparseBlock *blocks, int count, bool stacked, SparseKind kind);
