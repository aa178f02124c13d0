// Sparse times dense. A block by row gathers rows of the dense operand; one by column scatters into the result, of
// which each thread owns a range of rows.
#include <stdlib.h>
#include <string.h>

#include "backends/sparse/assemble.h"
#include "backends/sparse/panel.h"
#include "backends/sparse/products.h"

enum { PANEL_GROUPS = 4, PANEL_WIDTH = PANEL_GROUPS * LANES, AHEAD = 12 };

static Line owned_part(const SparseBlock *a, int64_t col, Range rows) {
    Line line = line_of(a, col);
    if (rows.end < a->rows) line.count = line_rank(line, rows.end);
    int64_t skipped = rows.first > 0 ? line_rank(line, rows.first) : 0;
    return (Line){line.indices + skipped, line.values + skipped, line.count - skipped};
}

static int compare_indices(const void *a, const void *b) { return *(const int32_t *)a - *(const int32_t *)b; }

typedef struct Owners {
    int count;
    int64_t first_rows[CHUNK_LIMIT + 1];
} Owners;

// Cuts the rows of a block by column into ranges with about as many entries, judged from a sample. Each owner walks
// all the columns, so short columns support few owners.
static void choose_owners(const Workspace *work, const SparseBlock *a, int64_t width, Owners *owners) {
    enum { SAMPLE = 1024, STEPS_PER_SEARCH = 4 };
    int64_t count = sparse_count(a), most = count * lane_groups(width) / (STEPS_PER_SEARCH * a->cols + 1) + 1;
    owners->count = chunk_count(count * width / 8);
    if (owners->count > work->threads) owners->count = work->threads;
    if (owners->count > most) owners->count = (int)most;
    owners->first_rows[0] = 0;
    owners->first_rows[owners->count] = a->rows;
    if (owners->count == 1) return;
    int32_t sample[SAMPLE];
    for (int k = 0; k < SAMPLE; k++) sample[k] = a->indices[(uint64_t)k * UINT64_C(2654435761) % (uint64_t)count];
    qsort(sample, SAMPLE, sizeof sample[0], compare_indices);
    for (int k = 1; k < owners->count; k++) owners->first_rows[k] = sample[SAMPLE * k / owners->count];
}

static Range owned_rows(const Owners *owners, int k) {
    return (Range){owners->first_rows[k], owners->first_rows[k + 1]};
}

// ---- One column

static void gather_vector(const SparseBlock *a, Range rows, const double *x, int64_t step, double *out) {
    const int32_t *indices = a->indices;
    const double *values = a->values;
    for (int64_t row = rows.first, p = a->starts[row]; row < rows.end; row++) {
        double sum = 0;
        for (int64_t end = a->starts[row + 1]; p < end; p++) sum += values[p] * x[indices[p] * step];
        out[row] = sum;
    }
}

static void scatter_vector(const SparseBlock *a, Range rows, const double *x, int64_t step, double *out) {
    memset(out + rows.first, 0, (size_t)(rows.end - rows.first) * sizeof(double));
    for (int64_t col = 0; col < a->cols; col++) {
        Line line = owned_part(a, col, rows);
        double factor = x[col * step];
        for (int64_t p = 0; p < line.count; p++) out[line.indices[p]] += line.values[p] * factor;
    }
}

static void times_vector(const Workspace *work, const SparseBlock *a, Operand x, double *out) {
    if (a->by_row) {
        int chunks = chunk_count(sparse_count(a) + a->rows);
        PARALLEL_CHUNKS(work, chunks)
        for (int chunk = 0; chunk < chunks; chunk++)
            gather_vector(a, line_chunk(a->starts, a->rows, chunk, chunks), x.data, x.row_step, out);
        return;
    }
    Owners owners;
    choose_owners(work, a, 1, &owners);
    PARALLEL_CHUNKS(work, owners.count)
    for (int k = 0; k < owners.count; k++) scatter_vector(a, owned_rows(&owners, k), x.data, x.row_step, out);
}

// ---- A panel of columns

typedef struct PanelProduct {
    const SparseBlock *a;
    Operand b;
    int64_t width;
    Target out;
    Lanes *panel; // b's rows where a is by row, and else the result's
} PanelProduct;

// Writes rows of a panel to the result, a column at a time.
static void unpack_rows(const PanelProduct *product, const Lanes *panel, Range rows) {
    const double *cells = (const double *)panel;
    int64_t padded = lane_groups(product->width) * LANES;
    Target out = product->out;
    for (int64_t col = 0; col < product->width; col++)
        for (int64_t row = rows.first; row < rows.end; row++)
            out.data[row * out.row_step + col * out.col_step] = cells[(row - rows.first) * padded + col];
}

enum { BAND = 32 }; // rows of the result that are unpacked together

static Range band_at(int64_t first, Range rows) {
    return (Range){first, first + BAND < rows.end ? first + BAND : rows.end};
}

SPECIALIZED void gather_band(const PanelProduct *product, int64_t groups, Range rows, Lanes *band) {
    const SparseBlock *a = product->a;
    const Lanes *panel = product->panel;
    int64_t last = sparse_count(a) - 1;
    for (int64_t row = rows.first; row < rows.end; row++) {
        Lanes sums[PANEL_GROUPS] = {0};
        for (int64_t p = a->starts[row]; p < a->starts[row + 1]; p++) {
            const Lanes *soon = panel + a->indices[p + AHEAD < last ? p + AHEAD : last] * groups;
            __builtin_prefetch(soon);
            if (groups > 2) __builtin_prefetch(soon + 2);
            const Lanes *from = panel + a->indices[p] * groups;
#pragma GCC unroll 4
            for (int64_t group = 0; group < groups; group++) sums[group] += a->values[p] * from[group];
        }
#pragma GCC unroll 4
        for (int64_t group = 0; group < groups; group++) *band++ = sums[group];
    }
}

SPECIALIZED void gather_rows(const PanelProduct *product, int64_t groups, Range rows) {
    Lanes band[BAND * PANEL_GROUPS];
    for (int64_t first = rows.first; first < rows.end; first += BAND) {
        gather_band(product, groups, band_at(first, rows), band);
        unpack_rows(product, band, band_at(first, rows));
    }
}

SPECIALIZED void scatter_rows(const PanelProduct *product, int64_t groups, Range rows) {
    Lanes *panel = product->panel;
    Operand b = product->b;
    memset(panel + rows.first * groups, 0, (size_t)((rows.end - rows.first) * groups) * sizeof(Lanes));
    for (int64_t col = 0; col < product->a->cols; col++) {
        Line line = owned_part(product->a, col, rows);
        if (line.count == 0) continue;
        Lanes factors[PANEL_GROUPS] = {0};
        for (int64_t k = 0; k < product->width; k++)
            factors[k / LANES][k % LANES] = b.data[col * b.row_step + k * b.col_step];
        for (int64_t p = 0; p < line.count; p++) {
            const Lanes *soon = panel + line.indices[p + AHEAD < line.count ? p + AHEAD : p] * groups;
            __builtin_prefetch(soon, 1);
            if (groups > 2) __builtin_prefetch(soon + 2, 1);
            Lanes *to = panel + line.indices[p] * groups;
            double value = line.values[p];
#pragma GCC unroll 4
            for (int64_t group = 0; group < groups; group++) to[group] += value * factors[group];
        }
    }
    for (int64_t first = rows.first; first < rows.end; first += BAND)
        unpack_rows(product, panel + first * groups, band_at(first, rows));
}

SPECIALIZED void multiply_rows_of(const PanelProduct *product, int64_t groups, Range rows) {
    if (product->a->by_row)
        gather_rows(product, groups, rows);
    else
        scatter_rows(product, groups, rows);
}

FOR_EACH_CPU static void multiply_rows(const PanelProduct *product, Range rows) {
    switch (lane_groups(product->width)) {
    case 1: multiply_rows_of(product, 1, rows); break;
    case 2: multiply_rows_of(product, 2, rows); break;
    case 3: multiply_rows_of(product, 3, rows); break;
    default: multiply_rows_of(product, PANEL_GROUPS, rows);
    }
}

static void times_panel(const Workspace *work, const PanelProduct *product) {
    const SparseBlock *a = product->a;
    if (a->by_row) {
        panel_pack(work, product->b, a->cols, product->width, product->panel);
        int chunks = chunk_count((sparse_count(a) + a->rows) * lane_groups(product->width));
        PARALLEL_CHUNKS(work, chunks)
        for (int chunk = 0; chunk < chunks; chunk++)
            multiply_rows(product, line_chunk(a->starts, a->rows, chunk, chunks));
        return;
    }
    Owners owners;
    choose_owners(work, a, product->width, &owners);
    PARALLEL_CHUNKS(work, owners.count)
    for (int k = 0; k < owners.count; k++) multiply_rows(product, owned_rows(&owners, k));
}

bool sparse_times_dense(Workspace *work, const SparseBlock *a, Operand b, int64_t width, Target out) {
    if (width == 1 && out.row_step == 1) {
        times_vector(work, a, b, out.data);
        return true;
    }
    int64_t widest = width < PANEL_WIDTH ? width : PANEL_WIDTH;
    Lanes *panel = workspace_take(work, sparse_span(a) * lane_groups(widest), sizeof(Lanes));
    if (!panel) return false;
    for (int64_t col = 0; col < width; col += PANEL_WIDTH) {
        PanelProduct product = {a, b, width - col < PANEL_WIDTH ? width - col : PANEL_WIDTH, out, panel};
        product.b.data += col * b.col_step;
        product.out.data += col * out.col_step;
        times_panel(work, &product);
    }
    return true;
}
