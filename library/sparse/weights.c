// Counting and weighting the columns of a sparse matrix, each in one sweep over its entries.
#include "frontend/deferred.h"
#include "library/sparse/sparse.h"
#include "runtime/buffers/away.h"

// ---- Counting

// `counts` has a run of the columns for each part, so that no two threads write to one place.
static void count_across_rows(const SparseBlock *block, int parts, double *counts) {
#pragma omp parallel for num_threads(parts)
    for (int part = 0; part < parts; part++) {
        Range entries = even_chunk(sparse_count(block), part, parts);
        double *own = counts + part * block->cols;
        for (int64_t k = entries.first; k < entries.end; k++)
            own[block->indices[k]] += isnan(block->values[k]) ? NA_REAL : block->values[k] != 0;
    }
    for (int part = 1; part < parts; part++)
        for (int64_t col = 0; col < block->cols; col++) counts[col] += counts[part * block->cols + col];
}

static void count_down_columns(const Workspace *work, const SparseBlock *block, double *counts) {
    int chunks = chunk_count(sparse_count(block) + block->cols);
    EACH_CHUNK(work, chunk, chunks, {
        Range cols = line_chunk(block->starts, block->cols, chunk, chunks);
        for (int64_t col = cols.first; col < cols.end; col++)
            for (int64_t k = block->starts[col]; k < block->starts[col + 1]; k++)
                counts[col] += isnan(block->values[k]) ? NA_REAL : block->values[k] != 0;
    });
}

// colSums(x != 0), as doubles.
static Value column_counts(Call *call) {
    enum { ENTRIES_PER_COUNT = 4 };
    Runtime *rt = call->rt;
    SparseBlock block = sparse_block(rt, sparse_argument(call, 0));
    int64_t worthwhile = block.by_row ? sparse_count(&block) / (ENTRIES_PER_COUNT * block.cols + LARGE_CELLS) : 1;
    int parts = (int)clamped(worthwhile, 1, rt->options.threads);
    double *counts = scratch_zeros(rt, parts * block.cols, sizeof *counts);
    if (block.by_row)
        count_across_rows(&block, parts, counts);
    else
        count_down_columns(&WORK_OF(rt), &block, counts);
    return reals_value(rt, counts, block.cols);
}

// ---- Weighting

// A row of zeros stays so.
static double length_from(double squares) { return squares == 0 ? 1 : sqrt(squares); }

static void weigh_rows(const SparseBlock *block, Range rows, const double *weights, bool normalizes, double *out) {
    enum { AHEAD = 32 };
    for (int64_t row = rows.first, last = block->starts[rows.end] - 1; row < rows.end; row++) {
        int64_t start = block->starts[row], end = block->starts[row + 1];
        double squares = 0;
        for (int64_t k = start; k < end; k++) {
            __builtin_prefetch(weights + block->indices[smaller(k + AHEAD, last)]);
            out[k] = block->values[k] * weights[block->indices[k]];
            squares += out[k] * out[k];
        }
        double length = length_from(squares);
        for (int64_t k = start; normalizes && k < end; k++) out[k] /= length;
    }
}

static void weigh_columns(const SparseBlock *block, Range cols, const double *weights, double *out) {
    for (int64_t col = cols.first; col < cols.end; col++)
        for (int64_t k = block->starts[col]; k < block->starts[col + 1]; k++) out[k] = block->values[k] * weights[col];
}

static void normalize_across_columns(Runtime *rt, const SparseBlock *block) {
    int64_t count = sparse_count(block);
    double *lengths = scratch_zeros(rt, block->rows, sizeof *lengths), *values = block->values;
    for (int64_t k = 0; k < count; k++) lengths[block->indices[k]] += values[k] * values[k];
    for (int64_t row = 0; row < block->rows; row++) lengths[row] = length_from(lengths[row]);
#pragma omp parallel for num_threads(rt->options.threads) if (chunk_count(count) > 1)
    for (int64_t k = 0; k < count; k++) values[k] /= lengths[block->indices[k]];
}

// Multiplies the entries of each column by its weight, and then may scale each row to length 1.
static Value weighted(Call *call) {
    Runtime *rt = call->rt;
    Value x = sparse_argument(call, 0);
    if (length_of(call->args[1]) != sparse_cols(x)) raise_invalid_argument(call, 1);
    const double *weights = reals(rt, call->args[1]);
    bool normalizes = flag_argument(call, 2);
    SparseBlock from = sparse_block(rt, x);
    Status status = {0};
    Buffer *buffer = buffer_new_or_spilled(rt->pool, sparse_count(&from), sizeof(double), &status);
    raise_if_failed(rt, &status);
    SparseBlock to = sparse_with_values(&from, buffer, buffer->data);
    Value result = sparse_value(rt, to, SPARSE_REAL);
    int chunks = chunk_count(sparse_count(&from) + sparse_lines(&from));
    EACH_CHUNK(&rt->options, chunk, chunks, {
        Range lines = line_chunk(from.starts, sparse_lines(&from), chunk, chunks);
        if (from.by_row)
            weigh_rows(&from, lines, weights, normalizes, to.values);
        else
            weigh_columns(&from, lines, weights, to.values);
    });
    if (normalizes && !from.by_row) normalize_across_columns(rt, &to);
    return named_like(rt, result, x);
}

BUILTINS(sparse_weights) = {
    {".sparseColumnCounts", "x", column_counts},
    {".sparseWeighted", "x, weights, normalize", weighted},
    {0},
};
