// A tile times a small matrix. Whatever the block, each result is one chain of multiply-adds over a's columns in order.
#pragma once

#include "backends/kernels/generic/moves.h"

enum { MOST_VECTORS = 8, MOST_COLUMNS = REGISTERS / 4 };

// From about here OpenBLAS is quicker, and from twice as many columns for a Gram matrix.
enum { BLAS_COLUMNS = 8 * REGISTERS };

// The width of the next panel. The last ones share what is left, since a narrow one has too few sums to hide the
// latency of a multiply-add.
INLINE int64_t panel_columns(int64_t left, int64_t most) {
    return left <= most ? left : left <= 2 * most ? (left + 1) / 2 : most - (left == 2 * most + 1);
}

// The lookahead's turns for so many multiply-adds of vectors.
INLINE int turns_for(int multiplications) { return multiplications > 20 ? 2 : 1; }

INLINE int64_t lanes_in(int vector, int vectors, int64_t last_lanes) {
    return vector == vectors - 1 ? last_lanes : LANES;
}

// The results for `vectors` by `cols` registers, of which the last may be partial. `resume` continues earlier chains.
INLINE void multiply_block(Lookahead *ahead, bool fetches, int vectors, int cols, bool resume, Tile out, Tile a,
                           Operand b) {
    int64_t last = out.rows - (vectors - 1) * LANES;
    Vec sums[MOST_VECTORS][MOST_COLUMNS];
    UNROLLED for (int j = 0; j < cols; j++) {
        UNROLLED for (int v = 0; v < vectors; v++) {
            sums[v][j] =
                resume ? vec_load_some(out.data + j * out.stride + v * LANES, lanes_in(v, vectors, last)) : vec_of(0);
        }
    }
    const double *column = a.data, *factors = b.data;
    int turns = vectors > 1 && cols > 2 ? turns_for(vectors * cols) : 0;
    Fetch run = ahead->run;
    for (int64_t k = a.cols; k > 0; k--, column += a.stride, factors += b.row_step) {
        if (turns > 0) take_turns(ahead, &run, turns);
        if (fetches) fetch_near(column, vectors * LANES);
        Vec cells[MOST_VECTORS];
        UNROLLED for (int v = 0; v < vectors; v++) {
            cells[v] = vec_load_some(column + v * LANES, lanes_in(v, vectors, last));
            if (cols > 1) cells[v] = vec_held(cells[v]);
        }
        UNROLLED for (int j = 0; j < cols; j++) {
            Vec factor = vec_of(factors[j * b.col_step]);
            UNROLLED for (int v = 0; v < vectors; v++) { sums[v][j] = vec_fma(cells[v], factor, sums[v][j]); }
        }
    }
    if (turns > 0) put_back(ahead, run, turns * a.cols);
    UNROLLED for (int j = 0; j < cols; j++) {
        UNROLLED for (int v = 0; v < vectors; v++)
            vec_store_some(out.data + j * out.stride + v * LANES, sums[v][j], lanes_in(v, vectors, last));
    }
}

#define REST_CASE(vectors)                                                                                             \
    case vectors: multiply_block(ahead, false, vectors, 1, resume, out, a, b); break

// The rows of one column that make no whole block. Taken together, their chains hide one another's latency.
static void multiply_rest(Lookahead *ahead, bool resume, Tile out, Tile a, Operand b) {
    switch ((out.rows + LANES - 1) / LANES) {
        REST_CASE(1);
        REST_CASE(2);
        REST_CASE(3);
        REST_CASE(4);
        REST_CASE(5);
        REST_CASE(6);
        REST_CASE(7);
        REST_CASE(8);
    default: break;
    }
}

INLINE void multiply_panel(Lookahead *ahead, bool fetches, int vectors, int cols, bool resume, Tile out, Tile a,
                           Operand b) {
    int64_t i = 0;
    for (; i + vectors * LANES <= out.rows; i += vectors * LANES)
        multiply_block(ahead, fetches, vectors, cols, resume, tile_slice(out, i, vectors * LANES, 0, cols),
                       tile_slice(a, i, 0, 0, a.cols), b);
    if (cols == 1 && i < out.rows)
        multiply_rest(ahead, resume, tile_slice(out, i, out.rows - i, 0, 1), tile_slice(a, i, 0, 0, a.cols), b);
    for (; cols > 1 && i < out.rows; i += LANES)
        multiply_block(ahead, false, 1, cols, resume, tile_slice(out, i, out.rows - i, 0, cols),
                       tile_slice(a, i, 0, 0, a.cols), b);
}

// As many vectors as there are registers for, and as divide the usual tile.
INLINE int panel_vectors(int cols) { return cols == 1 ? MOST_VECTORS : 4 * (cols + 1) < REGISTERS ? 4 : 3; }

#define PANEL_CASE(cols)                                                                                               \
    case cols:                                                                                                         \
        if ((cols) <= MOST_COLUMNS) multiply_panel(ahead, fetches, panel_vectors(cols), cols, resume, out, a, b);      \
        break

INLINE void multiply_widest(Lookahead *ahead, bool fetches, bool resume, Tile out, Tile a, Operand b) {
    switch (out.cols) {
        PANEL_CASE(1);
        PANEL_CASE(2);
        PANEL_CASE(3);
        PANEL_CASE(4);
        PANEL_CASE(5);
        PANEL_CASE(6);
        PANEL_CASE(7);
        PANEL_CASE(8);
    default: break;
    }
}

// The first panel brings a's cells from wherever they are.
INLINE void multiply_panels(Lookahead *ahead, bool resume, Tile out, Tile a, Operand b) {
    for (int64_t j = 0, cols = 0; j < out.cols; j += cols) {
        cols = panel_columns(out.cols - j, MOST_COLUMNS);
        Tile panel = tile_slice(out, 0, out.rows, j, cols);
        Operand factors = {b.data + j * b.col_step, b.row_step, b.col_step};
        if (j == 0)
            multiply_widest(ahead, true, resume, panel, a, factors);
        else
            multiply_widest(ahead, false, resume, panel, a, factors);
    }
}

// Of parts that are about equal, so that none is short, and whole units.
INLINE int64_t part_size(int64_t whole, int64_t most, int64_t unit) {
    int64_t parts = (whole + most - 1) / most;
    return parts <= 1 ? whole : (whole + parts * unit - 1) / (parts * unit) * unit;
}

// A band of a stays in the first-level cache while all panels use it. The thinner it is, the more evenly it is fetched.
INLINE int64_t band_rows(int64_t cols) {
    if (cols <= MOST_COLUMNS) return 3072;
    return cols > 5 && cols <= 16 && MOST_COLUMNS == 4 ? 3 * LANES : 12 * LANES;
}

// Memory delivers only so many of a's columns side by side, but short ones lie together and are one stream.
INLINE int64_t most_depth(int64_t cols, Tile a) {
    enum { SHORT_COLUMN = 128, TOGETHER_CELLS = 2048 };
    if (cols > 4) return a.cols > 64 && cols <= 16 ? 24 : 64;
    return a.stride > 0 && a.stride < SHORT_COLUMN ? TOGETHER_CELLS / a.stride : 16;
}

static void multiply_bands(Lookahead *ahead, bool resume, Tile out, Tile a, Operand b) {
    int64_t depth = part_size(a.cols, most_depth(out.cols, a), 1), band = band_rows(out.cols), k = 0;
    do {
        Operand factors = {b.data + k * b.row_step, b.row_step, b.col_step};
        for (int64_t i = 0; i < out.rows; i += band) {
            int64_t rows = smaller(out.rows - i, band);
            multiply_panels(ahead, resume || k > 0, tile_slice(out, i, rows, 0, out.cols),
                            tile_slice(a, i, rows, k, smaller(a.cols - k, depth)), factors);
        }
        k += depth;
    } while (k < a.cols);
}

static void multiply(KernelState *state, Tile out, Tile a, Operand b) {
    if (a.cols < BLAS_COLUMNS || out.cols < BLAS_COLUMNS || !blas_multiply(out, a, b))
        multiply_bands(&state->ahead, false, out, a, b);
}

static void add_multiply(KernelState *state, Tile out, Tile a, Operand b) {
    multiply_bands(&state->ahead, true, out, a, b);
}
