// Bands, diagonals, mirrored triangles and Kronecker products of sparse blocks.
#include "backends/sparse/diagonals.h"

#include <string.h>

#include "backends/sparse/assemble.h"

typedef struct Band {
    const SparseBlock *block;
    Range offsets; // of an index from its line
} Band;

static int64_t band_fill(const void *context, int64_t line, LineOutput out) {
    const Band *band = context;
    Line from = line_of(band->block, line);
    int64_t count = 0, first = line + band->offsets.first;
    uint64_t width = (uint64_t)(band->offsets.end - band->offsets.first);
    for (int64_t k = 0; k < from.count; k++) {
        int32_t index = from.indices[k];
        out.values[count] = from.values[k];
        out.indices[count] = index;
        count += (uint64_t)(index - first) < width;
    }
    return count;
}

bool sparse_band(Workspace *work, const SparseBlock *block, Range offsets, SparseBlock *result) {
    offsets.end = larger(offsets.end, offsets.first);
    Band band = {block, block->by_row ? offsets : (Range){1 - offsets.end, 1 - offsets.first}};
    Assembly assembly = {block->rows, block->cols, block->by_row, &band, NULL, band_fill};
    return assembly_fill(work, &assembly, block->starts, result);
}

typedef struct NewDiagonal {
    const SparseBlock *block;
    const double *cells;
} NewDiagonal;

static int64_t new_diagonal_bound(const void *context, int64_t line, int thread) {
    (void)thread;
    return line_of(((const NewDiagonal *)context)->block, line).count + 1;
}

// The entries past the diagonal leave a gap for it. There is no branch on an index to mispredict.
static int64_t new_diagonal_fill(const void *context, int64_t line, LineOutput out) {
    const NewDiagonal *diagonal = context;
    Line from = line_of(diagonal->block, line);
    int64_t gap = line < sparse_span(diagonal->block) && diagonal->cells[line] != 0, count = 0, before = 0;
    for (int64_t k = 0; k < from.count; k++) {
        int32_t index = from.indices[k];
        int64_t place = count + (gap & (index > line));
        out.indices[place] = index;
        out.values[place] = from.values[k];
        count += index != line;
        before += index < line;
    }
    if (!gap) return count;
    out.indices[before] = (int32_t)line;
    out.values[before] = diagonal->cells[line];
    return count + 1;
}

bool sparse_with_diagonal(Workspace *work, const SparseBlock *block, const double *diagonal, SparseBlock *result) {
    Assembly assembly = {block->rows,        block->cols,      block->by_row, &(NewDiagonal){block, diagonal},
                         new_diagonal_bound, new_diagonal_fill};
    return sparse_assemble(work, &assembly, result);
}

static Line upper_part(const SparseBlock *block, int64_t line) {
    Line whole = line_of(block, line);
    int64_t rank = line_rank(whole, line + !block->by_row);
    if (!block->by_row) return (Line){whole.indices, whole.values, rank};
    return (Line){whole.indices + rank, whole.values + rank, whole.count - rank};
}

// A line's images all come from before it or all from after it, so one sweep leaves each line in order.
static void place_with_images(const SparseBlock *block, int64_t *next, SparseBlock *result) {
    for (int32_t line = 0; line < block->rows; line++) {
        Line own = upper_part(block, line);
        for (int64_t k = 0; k < own.count; k++) {
            int32_t index = own.indices[k];
            int64_t place = next[line]++, image = index == line ? place : next[index]++;
            result->indices[place] = index;
            result->indices[image] = line;
            result->values[place] = result->values[image] = own.values[k];
        }
    }
}

bool sparse_mirror_upper(Workspace *work, const SparseBlock *block, SparseBlock *result) {
    int64_t order = block->rows, *starts = workspace_zeros(work, order + 1, sizeof *starts);
    if (!starts) return false;
    for (int64_t line = 0; line < order; line++) {
        Line own = upper_part(block, line);
        starts[line + 1] += own.count;
        for (int64_t k = 0; k < own.count; k++) starts[own.indices[k] + 1] += own.indices[k] != line;
    }
    for (int64_t line = 0; line < order; line++) starts[line + 1] += starts[line];
    if (!sparse_new(work->pool, order, order, block->by_row, starts[order], result, work->status)) return false;
    memcpy(result->starts, starts, (size_t)(order + 1) * sizeof *starts);
    place_with_images(block, starts, result);
    return true;
}

// It begins with the lines that have the most room on that side, and so usually ends at once.
bool sparse_is_zero_beside(const SparseBlock *block, bool above) {
    bool follows = above == block->by_row;
    for (int64_t turn = 0, lines = sparse_lines(block); turn < lines; turn++) {
        int64_t line = follows ? turn : lines - 1 - turn;
        Range side = follows ? (Range){line + 1, INT32_MAX} : (Range){0, line};
        Line beside = line_within(line_of(block, line), side);
        for (int64_t k = 0; k < beside.count; k++)
            if (beside.values[k] != 0) return false;
    }
    return true;
}

bool sparse_is_full_diagonal(const SparseBlock *block) {
    if (block->rows != block->cols || sparse_count(block) != block->rows) return false;
    for (int64_t k = 0; k < block->rows; k++)
        if (block->starts[k] != k || block->indices[k] != k) return false;
    return true;
}

// ---- Kronecker products

typedef struct Factors {
    const SparseBlock *outer, *inner;
} Factors;

static int64_t kronecker_bound(const void *context, int64_t line, int thread) {
    (void)thread;
    const Factors *factors = context;
    int64_t period = sparse_lines(factors->inner);
    return line_of(factors->outer, line / period).count * line_of(factors->inner, line % period).count;
}

static int64_t kronecker_fill(const void *context, int64_t line, LineOutput out) {
    const Factors *factors = context;
    int64_t period = sparse_lines(factors->inner), span = sparse_span(factors->inner), count = 0;
    Line outer = line_of(factors->outer, line / period), inner = line_of(factors->inner, line % period);
    for (int64_t p = 0; p < outer.count; p++) {
        for (int64_t q = 0; q < inner.count; q++, count++) {
            out.indices[count] = (int32_t)(outer.indices[p] * span + inner.indices[q]);
            out.values[count] = outer.values[p] * inner.values[q];
        }
    }
    return count;
}

bool sparse_kronecker(Workspace *work, const SparseBlock *a, const SparseBlock *b, SparseBlock *result) {
    Assembly assembly = {a->rows * b->rows, a->cols * b->cols, a->by_row,
                         &(Factors){a, b},  kronecker_bound,   kronecker_fill};
    if ((double)sparse_count(a) * (double)sparse_count(b) > 0x1p52)
        return status_fail(work->status, "result would be too long a vector");
    return sparse_extents_fit(assembly.rows, assembly.cols, work->status) && sparse_assemble(work, &assembly, result);
}
