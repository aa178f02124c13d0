// t(a) %*% b and t(a) %*% a: blocks of dot products that run down the rows, so nothing needs packing.
#pragma once

#include "backends/kernels/generic/elementwise.h"
#include "backends/kernels/generic/multiply.h"

// Rows at a time, so that a panel of b stays in the first-level cache.
enum { CROSS_ROWS = 512 };

// Where results are added. Exchanging the steps transposes them.
typedef struct Sums {
    double *data;
    int64_t row_step, col_step;
} Sums;

typedef Vec Dots[MOST_VECTORS][MOST_COLUMNS];

INLINE void cross_step(Dots dots, int a_cols, int b_cols, Tile a, Tile b, int64_t row, int64_t lanes) {
    Vec cells[MOST_VECTORS];
    UNROLLED for (int i = 0; i < a_cols; i++) {
        cells[i] = vec_load_some(a.data + i * a.stride + row, lanes);
        if (b_cols > 1) cells[i] = vec_held(cells[i]);
    }
    UNROLLED for (int j = 0; j < b_cols; j++) {
        Vec factor = vec_held(vec_load_some(b.data + j * b.stride + row, lanes));
        UNROLLED for (int i = 0; i < a_cols; i++) dots[i][j] = vec_fma(cells[i], factor, dots[i][j]);
    }
}

// A lone dot product is cut into several chains, which hide the latency of a multiply-add. Returns the rows it took.
INLINE int64_t dot_in_batches(Lookahead *ahead, Vec *dot, const double *a, const double *b, int64_t rows) {
    Vec chains[BATCH] = {0};
    int64_t row = 0;
    for (; row + (int64_t)BATCH * LANES <= rows; row += (int64_t)BATCH * LANES) {
        lookahead_fetch(ahead, LANES / 2);
        UNROLLED for (int64_t k = 0; k < BATCH; k++) {
            chains[k] = vec_fma(vec_load(a + row + k * LANES), vec_load(b + row + k * LANES), chains[k]);
        }
    }
    *dot = (chains[0] + chains[1]) + (chains[2] + chains[3]);
    return row;
}

INLINE void cross_block(Lookahead *ahead, int a_cols, int b_cols, Sums sums, Tile a, Tile b) {
    Dots dots;
    UNROLLED for (int j = 0; j < b_cols; j++) { UNROLLED for (int i = 0; i < a_cols; i++) dots[i][j] = vec_of(0); }
    // The loop fetches as much of the next tile as one column of this one holds, or more where it does little else.
    int64_t row = a_cols * b_cols == 1 ? dot_in_batches(ahead, &dots[0][0], a.data, b.data, a.rows) : 0;
    Fetch fetch = b_cols > 1 ? lookahead_take(ahead, a.rows / LANES + 2, sizeof(Vec), a.data) : (Fetch){0};
    for (; row + LANES <= a.rows; row += LANES) {
        if (b_cols > 1) fetch_next(&fetch);
        if (b_cols == 1) lookahead_fetch(ahead, a_cols > 4 ? LANES / 2 : 1);
        cross_step(dots, a_cols, b_cols, a, b, row, LANES);
    }
    if (row < a.rows) cross_step(dots, a_cols, b_cols, a, b, row, at_most(a.rows - row, LANES - 1));
    UNROLLED for (int j = 0; j < b_cols; j++) {
        UNROLLED for (int i = 0; i < a_cols; i++) sums.data[i * sums.row_step + j * sums.col_step] +=
            vec_sum(dots[i][j]);
    }
}

// Takes blocks of `a_cols` columns from `first` on while they last. Returns the first column left over.
INLINE int64_t cross_blocks(Lookahead *ahead, int a_cols, int b_cols, int64_t first, Sums sums, Tile a, Tile b) {
    for (; first + a_cols <= a.cols; first += a_cols) {
        Sums block = {sums.data + first * sums.row_step, sums.row_step, sums.col_step};
        cross_block(ahead, a_cols, b_cols, block, tile_slice(a, 0, a.rows, first, a_cols), b);
    }
    return first;
}

INLINE void cross_widest_first(Lookahead *ahead, int widest, int b_cols, Sums sums, Tile a, Tile b) {
    int64_t first = cross_blocks(ahead, widest, b_cols, 0, sums, a, b);
    if (widest > 4) first = cross_blocks(ahead, 4, b_cols, first, sums, a, b);
    first = cross_blocks(ahead, 2, b_cols, first, sums, a, b);
    cross_blocks(ahead, 1, b_cols, first, sums, a, b);
}

// b has at most MOST_COLUMNS columns.
static void cross_panel(Lookahead *ahead, Sums sums, Tile a, Tile b) {
    switch (b.cols) {
    case 1: cross_widest_first(ahead, 8, 1, sums, a, b); break;
    case 2: cross_widest_first(ahead, 4, 2, sums, a, b); break;
    case 3: cross_widest_first(ahead, 3, 3, sums, a, b); break;
    default: cross_widest_first(ahead, 3, 4, sums, a, b);
    }
}

static void add_cross(KernelState *state, Tile sums, Tile a, Tile b) {
    if (a.cols >= 128 && b.cols >= 128 && blas_add_cross(sums, a, b)) return;
    bool swap = a.cols < b.cols;
    Tile wide = swap ? b : a, narrow = swap ? a : b;
    int64_t wide_step = swap ? sums.stride : 1, narrow_step = swap ? 1 : sums.stride;
    for (int64_t row = 0; row < a.rows; row += CROSS_ROWS) {
        int64_t rows = at_most(a.rows - row, CROSS_ROWS);
        for (int64_t j = 0; j < narrow.cols; j += MOST_COLUMNS)
            cross_panel(&state->ahead, (Sums){sums.data + j * narrow_step, wide_step, narrow_step},
                        tile_slice(wide, row, rows, 0, wide.cols),
                        tile_slice(narrow, row, rows, j, at_most(narrow.cols - j, MOST_COLUMNS)));
    }
}

static void add_gram(KernelState *state, Tile sums, Tile a, const double *weights) {
    if (!weights && a.cols >= 256 && blas_add_gram(sums, a)) return;
    _Alignas(LINE_BYTES) double weighted[MOST_COLUMNS * (CROSS_ROWS + 8)];
    for (int64_t row = 0; row < a.rows; row += CROSS_ROWS) {
        int64_t rows = at_most(a.rows - row, CROSS_ROWS);
        // The narrow panel comes first, where it meets the fewest columns.
        for (int64_t j = 0, cols = (a.cols - 1) % MOST_COLUMNS + 1; j < a.cols; j += cols, cols = MOST_COLUMNS) {
            Tile panel = tile_slice(a, row, rows, j, cols);
            if (weights) {
                Tile scaled = {weighted, rows, cols, CROSS_ROWS + 8};
                binary(state, BINARY_MULTIPLY, scaled, operand_of_tile(panel), (Operand){weights + row, 1, 0});
                panel = scaled;
            }
            cross_panel(&state->ahead, (Sums){sums.data + j * sums.stride, 1, sums.stride},
                        tile_slice(a, row, rows, 0, j + cols), panel);
        }
    }
}
