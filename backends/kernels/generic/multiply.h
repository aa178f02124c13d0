// A tile times a small matrix. Whatever the block, each result is one chain of multiply-adds over a's columns in order.
#pragma once

#include "backends/kernels/generic/moves.h"

enum { MOST_VECTORS = 8, MOST_COLUMNS = 4 };

// The width of the next panel. One of fewer than three columns has too few sums to hide the latency of a multiply-add.
INLINE int64_t panel_columns(int64_t left) {
    return left == 5 || left == 6 || left == 9 ? 3 : at_most(left, MOST_COLUMNS);
}

// The results for `vectors` by `cols` registers, where a lone vector may be partial. `resume` continues earlier chains.
INLINE void multiply_block(bool fetches, int vectors, int cols, bool resume, Tile out, Tile a, Operand b) {
    int64_t lanes = vectors == 1 ? out.rows : LANES;
    Vec sums[MOST_VECTORS][MOST_COLUMNS];
    UNROLLED for (int j = 0; j < cols; j++) {
        UNROLLED for (int v = 0; v < vectors; v++) {
            sums[v][j] = resume ? vec_load_some(out.data + j * out.stride + v * LANES, lanes) : vec_of(0);
        }
    }
    const double *column = a.data, *factors = b.data;
    for (int64_t k = a.cols; k > 0; k--, column += a.stride, factors += b.row_step) {
        UNROLLED for (int at = 0; at < vectors * LANES; at += LINE_CELLS) {
            if (fetches) fetch_cell(column, at + NEAR_DISTANCE);
        }
        Vec cells[MOST_VECTORS];
        UNROLLED for (int v = 0; v < vectors; v++) {
            cells[v] = vec_load_some(column + v * LANES, lanes);
            if (cols > 1) cells[v] = vec_held(cells[v]);
        }
        UNROLLED for (int j = 0; j < cols; j++) {
            Vec factor = vec_of(factors[j * b.col_step]);
            UNROLLED for (int v = 0; v < vectors; v++) { sums[v][j] = vec_fma(cells[v], factor, sums[v][j]); }
        }
    }
    UNROLLED for (int j = 0; j < cols; j++) {
        UNROLLED for (int v = 0; v < vectors; v++)
            vec_store_some(out.data + j * out.stride + v * LANES, sums[v][j], lanes);
    }
}

INLINE void multiply_panel(bool fetches, int vectors, int cols, bool resume, Tile out, Tile a, Operand b) {
    int64_t i = 0;
    for (; i + vectors * LANES <= out.rows; i += vectors * LANES)
        multiply_block(fetches, vectors, cols, resume, tile_slice(out, i, vectors * LANES, 0, cols),
                       tile_slice(a, i, 0, 0, a.cols), b);
    for (; i < out.rows; i += LANES)
        multiply_block(false, 1, cols, resume, tile_slice(out, i, out.rows - i, 0, cols),
                       tile_slice(a, i, 0, 0, a.cols), b);
}

INLINE void multiply_widest(bool fetches, bool resume, Tile out, Tile a, Operand b) {
    switch (out.cols) {
    case 1: multiply_panel(fetches, 8, 1, resume, out, a, b); break;
    case 2: multiply_panel(fetches, 4, 2, resume, out, a, b); break;
    case 3: multiply_panel(fetches, 3, 3, resume, out, a, b); break;
    default: multiply_panel(fetches, 3, 4, resume, out, a, b);
    }
}

// The first panel brings a's cells from wherever they are.
INLINE void multiply_panels(bool resume, Tile out, Tile a, Operand b) {
    for (int64_t j = 0, cols = 0; j < out.cols; j += cols) {
        cols = panel_columns(out.cols - j);
        Tile panel = tile_slice(out, 0, out.rows, j, cols);
        Operand factors = {b.data + j * b.col_step, b.row_step, b.col_step};
        if (j == 0)
            multiply_widest(true, resume, panel, a, factors);
        else
            multiply_widest(false, resume, panel, a, factors);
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
    return cols > 5 && cols <= 4 * MOST_COLUMNS ? 3 * LANES : 48;
}

// Memory delivers only so many of a's columns side by side.
static void multiply_bands(bool resume, Tile out, Tile a, Operand b) {
    int64_t most_depth = out.cols <= MOST_COLUMNS ? 16 : a.cols > 64 && out.cols <= 4 * MOST_COLUMNS ? 24 : 64;
    int64_t depth = part_size(a.cols, most_depth, 1), band = band_rows(out.cols), k = 0;
    do {
        Operand factors = {b.data + k * b.row_step, b.row_step, b.col_step};
        for (int64_t i = 0; i < out.rows; i += band) {
            int64_t rows = at_most(out.rows - i, band);
            multiply_panels(resume || k > 0, tile_slice(out, i, rows, 0, out.cols),
                            tile_slice(a, i, rows, k, at_most(a.cols - k, depth)), factors);
        }
        k += depth;
    } while (k < a.cols);
}

static void multiply(KernelState *state, Tile out, Tile a, Operand b) {
    (void)state;
    if (a.cols < 128 || out.cols < 128 || !blas_multiply(out, a, b)) multiply_bands(false, out, a, b);
}

static void add_multiply(KernelState *state, Tile out, Tile a, Operand b) {
    (void)state;
    multiply_bands(true, out, a, b);
}
