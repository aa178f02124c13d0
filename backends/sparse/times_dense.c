// Sparse times dense. A block by row gathers rows of the dense operand; one by column scatters into the result, of
// which each thread owns a range of rows. Either way memory is visited at random, so it is asked for some entries
// ahead.
#include <stdlib.h>
#include <string.h>

#include "backends/sparse/assemble.h"
#include "backends/sparse/panel.h"
#include "backends/sparse/products.h"

enum { PANEL_GROUPS = 4, PANEL_WIDTH = PANEL_GROUPS * LANES };
enum { ROWS_AHEAD = 20, CELLS_AHEAD = 48, ENTRIES_AHEAD = 256 };
enum { CACHED_CELLS = 1 << 19 }; // a vector this short needs no prefetching

// ---- Sharing a block by column among the owners of its rows

typedef struct Owners {
    int count;
    int64_t first_rows[CHUNK_LIMIT + 1];
} Owners;

static int compare_indices(const void *a, const void *b) { return *(const int32_t *)a - *(const int32_t *)b; }

// Cuts the rows into at most `most` ranges with about as many entries, judged from a sample.
static void choose_owners(const Workspace *work, const SparseBlock *a, int most, Owners *owners) {
    enum { SAMPLE = 1024 };
    owners->count = smaller(most, work->threads);
    owners->first_rows[0] = 0;
    owners->first_rows[owners->count] = a->rows;
    if (owners->count == 1) return;
    int32_t sample[SAMPLE];
    for (uint64_t k = 0; k < SAMPLE; k++) sample[k] = a->indices[k * UINT64_C(2654435761) % (uint64_t)sparse_count(a)];
    qsort(sample, SAMPLE, sizeof sample[0], compare_indices);
    for (int k = 1; k < owners->count; k++) owners->first_rows[k] = sample[SAMPLE * k / owners->count];
}

static Range owned_rows(const Owners *owners, int k) {
    return (Range){owners->first_rows[k], owners->first_rows[k + 1]};
}

enum { BATCH = 1024, SHORT_LINE = 64 };

// Some of an owner's entries, in order. Room follows them, where prefetching may look.
typedef struct Batch {
    int64_t count;
    int32_t rows[BATCH + SHORT_LINE + CELLS_AHEAD], cols[BATCH + SHORT_LINE];
    double values[BATCH + SHORT_LINE];
    int64_t col; // where collecting goes on
    Line rest;   // of that column
} Batch;

// A long column is searched for the owner's part, and a short one is sifted. Returns false when none are left.
static bool collect(const SparseBlock *a, Range rows, Batch *batch) {
    int64_t count = 0, col = batch->col;
    uint32_t first = (uint32_t)rows.first, height = (uint32_t)(rows.end - rows.first);
    Line line = batch->rest;
    while (count < BATCH && (line.count > 0 || col < a->cols)) {
        if (line.count == 0) line = line_of(a, col++);
        if (line.count > SHORT_LINE && (line.indices[0] < rows.first || line.indices[line.count - 1] >= rows.end))
            line = line_within(line, rows);
        int64_t taken = smaller(line.count, SHORT_LINE);
        for (int64_t p = 0; p < taken; p++) {
            batch->rows[count] = line.indices[p];
            batch->cols[count] = (int32_t)col - 1;
            batch->values[count] = line.values[p];
            count += (uint32_t)line.indices[p] - first < height;
        }
        line = (Line){line.indices + taken, line.values + taken, line.count - taken};
    }
    batch->col = col;
    batch->rest = line;
    return (batch->count = count) > 0;
}

// ---- One column

ALWAYS_INLINE void gather_vector(const SparseBlock *a, Range rows, Operand x, bool prefetches, double *out) {
    const int32_t *indices = a->indices;
    const double *values = a->values;
    for (int64_t row = rows.first, p = a->starts[row]; row < rows.end; row++) {
        double sum = 0;
        for (int64_t end = a->starts[row + 1]; p < end; p++) {
            if (prefetches) {
                __builtin_prefetch(x.data + indices[p + CELLS_AHEAD] * x.row_step);
                // The entries are read once, and should not push x out of the last cache.
                __builtin_prefetch(values + p + ENTRIES_AHEAD / 2, 0, 0);
                __builtin_prefetch(indices + p + ENTRIES_AHEAD, 0, 0);
            }
            sum += values[p] * x.data[indices[p] * x.row_step];
        }
        out[row] = sum;
    }
}

static void scatter_whole_vector(const SparseBlock *a, Operand x, double *out) {
    memset(out, 0, (size_t)a->rows * sizeof(double));
    for (int64_t col = 0; col < a->cols; col++) {
        Line line = line_of(a, col);
        double factor = x.data[col * x.row_step];
        for (int64_t p = 0; p < line.count; p++) out[line.indices[p]] += line.values[p] * factor;
    }
}

static void scatter_vector(const SparseBlock *a, Range rows, Operand x, double *out) {
    memset(out + rows.first, 0, (size_t)(rows.end - rows.first) * sizeof(double));
    for (Batch batch = {0}; collect(a, rows, &batch);) {
        for (int64_t k = 0; k < batch.count; k++) {
            __builtin_prefetch(out + batch.rows[k + CELLS_AHEAD], 1);
            out[batch.rows[k]] += batch.values[k] * x.data[batch.cols[k] * x.row_step];
        }
    }
}

static void times_vector(const Workspace *work, const SparseBlock *a, Operand x, double *out) {
    enum { OWNERS_TO_PAY = 4 }; // for sifting, while the result fits the cache
    int chunks = chunk_count(sparse_count(a) + (a->by_row ? a->rows : 0));
    if (a->by_row) {
        EACH_CHUNK(work, chunk, chunks, {
            Range rows = line_chunk(a->starts, a->rows, chunk, chunks);
            bool prefetches = a->cols > CACHED_CELLS && a->starts[rows.end] + ENTRIES_AHEAD <= sparse_count(a);
            if (prefetches)
                gather_vector(a, rows, x, true, out);
            else
                gather_vector(a, rows, x, false, out);
        });
        return;
    }
    bool divides_well = work->threads >= OWNERS_TO_PAY && sparse_count(a) > a->cols * SHORT_LINE && chunks > 1;
    if (a->rows <= CACHED_CELLS && !divides_well) {
        scatter_whole_vector(a, x, out);
        return;
    }
    Owners owners;
    choose_owners(work, a, chunks, &owners);
    EACH_CHUNK(work, k, owners.count, scatter_vector(a, owned_rows(&owners, k), x, out));
}

// ---- A panel of columns

typedef struct PanelProduct {
    const SparseBlock *a;
    int64_t width;
    const Lanes *b;
    Lanes *sums; // where a is by column, the result's panel
    Target out;
} PanelProduct;

enum { BAND = 32 }; // rows of the result that are unpacked together

static Range band_at(int64_t first, Range rows) { return (Range){first, smaller(first + BAND, rows.end)}; }

// Writes rows of a panel to the result, a column at a time.
static void unpack_rows(const PanelProduct *product, const Lanes *panel, Range rows) {
    const double *cells = (const double *)panel;
    int64_t padded = lane_groups(product->width) * LANES;
    Target out = product->out;
    for (int64_t col = 0; col < product->width; col++)
        for (int64_t row = rows.first; row < rows.end; row++)
            out.data[row * out.row_step + col * out.col_step] = cells[(row - rows.first) * padded + col];
}

ALWAYS_INLINE void prefetch_row(const Lanes *row, int64_t groups) {
    __builtin_prefetch(row);
    if (groups > 2) __builtin_prefetch(row + 2);
}

ALWAYS_INLINE void gather_band(const PanelProduct *product, int64_t groups, Range rows, Lanes *band) {
    SparseBlock a = *product->a;
    const Lanes *b = product->b;
    int64_t last = sparse_count(&a) - 1;
    for (int64_t row = rows.first; row < rows.end; row++) {
        Lanes sums[PANEL_GROUPS] = {0};
        for (int64_t p = a.starts[row]; p < a.starts[row + 1]; p++) {
            prefetch_row(b + a.indices[smaller(p + ROWS_AHEAD, last)] * groups, groups);
            const Lanes *from = b + a.indices[p] * groups;
#pragma GCC unroll 4
            for (int64_t group = 0; group < groups; group++) sums[group] += a.values[p] * from[group];
        }
#pragma GCC unroll 4
        for (int64_t group = 0; group < groups; group++) *band++ = sums[group];
    }
}

ALWAYS_INLINE void gather_rows(const PanelProduct *product, int64_t groups, Range rows) {
    Lanes band[BAND * PANEL_GROUPS];
    for (int64_t first = rows.first; first < rows.end; first += BAND) {
        gather_band(product, groups, band_at(first, rows), band);
        unpack_rows(product, band, band_at(first, rows));
    }
}

ALWAYS_INLINE void scatter_rows(const PanelProduct *product, int64_t groups, Range rows) {
    Lanes *sums = product->sums;
    const Lanes *b = product->b;
    memset(sums + rows.first * groups, 0, (size_t)((rows.end - rows.first) * groups) * sizeof(Lanes));
    for (Batch batch = {0}; collect(product->a, rows, &batch);) {
        for (int64_t k = 0, count = batch.count; k < count; k++) {
            prefetch_row(sums + batch.rows[k + ROWS_AHEAD] * groups, groups);
            Lanes *to = sums + batch.rows[k] * groups;
            const Lanes *from = b + batch.cols[k] * groups;
            double value = batch.values[k];
#pragma GCC unroll 4
            for (int64_t group = 0; group < groups; group++) to[group] += value * from[group];
        }
    }
    for (int64_t first = rows.first; first < rows.end; first += BAND)
        unpack_rows(product, sums + first * groups, band_at(first, rows));
}

ALWAYS_INLINE void multiply_rows_of(const PanelProduct *product, int64_t groups, Range rows) {
    if (product->a->by_row)
        gather_rows(product, groups, rows);
    else
        scatter_rows(product, groups, rows);
}

FOR_EACH_INSTRUCTION_SET static void multiply_rows(const PanelProduct *product, Range rows) {
    switch (lane_groups(product->width)) {
    case 1: multiply_rows_of(product, 1, rows); break;
    case 2: multiply_rows_of(product, 2, rows); break;
    case 3: multiply_rows_of(product, 3, rows); break;
    default: multiply_rows_of(product, PANEL_GROUPS, rows);
    }
}

static void times_panel(const Workspace *work, const PanelProduct *product) {
    const SparseBlock *a = product->a;
    int chunks = chunk_count((sparse_count(a) + (a->by_row ? a->rows : 0)) * lane_groups(product->width));
    if (a->by_row) {
        EACH_CHUNK(work, chunk, chunks, multiply_rows(product, line_chunk(a->starts, a->rows, chunk, chunks)));
        return;
    }
    Owners owners;
    choose_owners(work, a, chunks, &owners);
    EACH_CHUNK(work, k, owners.count, multiply_rows(product, owned_rows(&owners, k)));
}

bool sparse_times_dense(Workspace *work, const SparseBlock *a, Operand b, int64_t width, Target out) {
    if (width == 1 && out.row_step == 1) {
        times_vector(work, a, b, out.data);
        return true;
    }
    int64_t groups = lane_groups(smaller(width, PANEL_WIDTH));
    Lanes *panels = workspace_take(work, (a->cols + (a->by_row ? 0 : a->rows)) * groups, sizeof(Lanes));
    if (!panels) return false;
    for (int64_t col = 0; col < width && !workspace_is_interrupted(work); col += PANEL_WIDTH) {
        PanelProduct product = {a, smaller(width - col, PANEL_WIDTH), panels, panels + a->cols * groups, out};
        product.out.data += col * out.col_step;
        panel_pack(work, (Operand){b.data + col * b.col_step, b.row_step, b.col_step}, a->cols, product.width, panels);
        times_panel(work, &product);
    }
    return workspace_was_finished(work);
}
