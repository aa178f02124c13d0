// t(a) %*% b and t(a) %*% a: blocks of dot products that run down the rows, so nothing needs packing.
#pragma once

#include "backends/kernels/generic/elementwise.h"
#include "backends/kernels/generic/multiply.h"

// A part of the narrower operand, of so many rows and columns at the most, stays in the first-level cache while the
// other's columns go by.
enum { CROSS_ROWS = 288, CROSS_COLUMNS = 12, BLOCK_COLUMNS = 3 };

// Where results are added. Exchanging the steps transposes them.
typedef struct Sums {
    double *data;
    int64_t row_step, col_step;
} Sums;

// Weights for b's rows, and where its weighted cells go. The first block weights them on the way, which costs far less
// than a loop of its own.
typedef struct Scaling {
    const double *weights;
    Tile scaled;
} Scaling;

typedef Vec Dots[MOST_VECTORS][MOST_COLUMNS];

INLINE void cross_step(Dots dots, int a_cols, int b_cols, Tile a, Tile b, const Scaling *scaling, int64_t row,
                       int64_t lanes) {
    Vec cells[MOST_VECTORS];
    UNROLLED for (int i = 0; i < a_cols; i++) {
        cells[i] = vec_load_some(a.data + i * a.stride + row, lanes);
        if (b_cols > 1) cells[i] = vec_held(cells[i]);
    }
    UNROLLED for (int j = 0; j < b_cols; j++) {
        Vec factor = vec_held(vec_load_some(b.data + j * b.stride + row, lanes));
        if (scaling) {
            factor = vec_multiply(factor, vec_load_some(scaling->weights + row, lanes));
            vec_store_some(scaling->scaled.data + j * scaling->scaled.stride + row, factor, lanes);
        }
        UNROLLED for (int i = 0; i < a_cols; i++) dots[i][j] = vec_fma(cells[i], factor, dots[i][j]);
    }
}

// A lone dot product is cut into several chains, which hide the latency of a multiply-add. Each has a stretch of rows
// to itself, since memory delivers a few streams faster than one. Returns the rows it took.
INLINE int64_t dot_in_batches(Lookahead *ahead, bool is_square, Vec *dot, const double *a, const double *b,
                              int64_t rows) {
    Vec chains[BATCH][2] = {0};
    int64_t stretch = rows / (BATCH * 2 * LANES) * 2 * LANES;
    for (int64_t row = 0; row < stretch; row += 2 * LANES) {
        lookahead_fetch(ahead, LANES);
        UNROLLED for (int64_t k = 0; k < 2 * BATCH; k++) {
            int64_t at = k / 2 * stretch + row + k % 2 * LANES;
            Vec x = vec_held(vec_load(a + at));
            chains[k / 2][k % 2] = vec_fma(x, is_square ? x : vec_load(b + at), chains[k / 2][k % 2]);
        }
    }
    UNROLLED for (int k = 0; k < BATCH; k++) chains[k][0] += chains[k][1];
    *dot = (chains[0][0] + chains[1][0]) + (chains[2][0] + chains[3][0]);
    return BATCH * stretch;
}

INLINE int64_t start_lone_dot(Lookahead *ahead, Vec *dot, const double *a, const double *b, int64_t rows) {
    return a == b ? dot_in_batches(ahead, true, dot, a, a, rows) : dot_in_batches(ahead, false, dot, a, b, rows);
}

// Adds the vec_sum() of `count` vectors, with its bits. Four together cost little more than one.
INLINE void add_sums(double *sums, int64_t step, const Vec *dots, int count) {
#if LANES >= 4
    if (count > 2) {
        Quad q[4] = {{0}};
        UNROLLED for (int j = 0; j < count; j++) {
            q[j] = __builtin_shufflevector(dots[j], dots[j], 0, 1, 2, 3);
            if (LANES == 8) q[j] += __builtin_shufflevector(dots[j], dots[j], 4, 5, 6, 7);
        }
        Quad even = __builtin_shufflevector(q[0], q[2], 0, 1, 4, 5) + __builtin_shufflevector(q[0], q[2], 2, 3, 6, 7);
        Quad odd = __builtin_shufflevector(q[1], q[3], 0, 1, 4, 5) + __builtin_shufflevector(q[1], q[3], 2, 3, 6, 7);
        Quad totals = __builtin_shufflevector(even, odd, 0, 4, 2, 6) + __builtin_shufflevector(even, odd, 1, 5, 3, 7);
        if (count == 4 && step == 1) {
            *(Quad *)sums += totals;
            return;
        }
        UNROLLED for (int j = 0; j < count; j++) sums[j * step] += totals[j];
        return;
    }
#endif
    UNROLLED for (int j = 0; j < count; j++) sums[j * step] += vec_sum(dots[j]);
}

// Goes four at a time along the block's longer side.
INLINE void add_dots(Sums sums, Dots dots, int a_cols, int b_cols) {
    if (b_cols > 2 || a_cols % 4 != 0) {
        UNROLLED for (int i = 0; i < a_cols; i++)
            add_sums(sums.data + i * sums.row_step, sums.col_step, dots[i], b_cols);
        return;
    }
    UNROLLED for (int j = 0; j < b_cols; j++) {
        UNROLLED for (int i = 0; i < a_cols; i += 4) {
            Vec down[] = {dots[i][j], dots[i + 1][j], dots[i + 2][j], dots[i + 3][j]};
            add_sums(sums.data + i * sums.row_step + j * sums.col_step, sums.row_step, down, 4);
        }
    }
}

INLINE void cross_block(Lookahead *ahead, int a_cols, int b_cols, Sums sums, Tile a, Tile b, const Scaling *scaling) {
    Dots dots;
    UNROLLED for (int j = 0; j < b_cols; j++) { UNROLLED for (int i = 0; i < a_cols; i++) dots[i][j] = vec_of(0); }
    int64_t row = a_cols * b_cols == 1 ? start_lone_dot(ahead, &dots[0][0], a.data, b.data, a.rows) : 0;
    Fetch fetch = b_cols > 1 ? lookahead_take(ahead, a.rows / LANES, ahead->pace, a.data) : (Fetch){0};
    for (; row + LANES <= a.rows; row += LANES) {
        if (b_cols > 1) fetch_next(&fetch);
        if (b_cols == 1) lookahead_fetch(ahead, a_cols > 4 ? LANES / 2 : 1);
        cross_step(dots, a_cols, b_cols, a, b, scaling, row, LANES);
    }
    if (row < a.rows) cross_step(dots, a_cols, b_cols, a, b, scaling, row, smaller(a.rows - row, LANES - 1));
    add_dots(sums, dots, a_cols, b_cols);
}

INLINE Sums sums_from(Sums sums, int64_t row, int64_t col) {
    return (Sums){sums.data + row * sums.row_step + col * sums.col_step, sums.row_step, sums.col_step};
}

// Takes blocks of `a_cols` columns from `first` on while they last. Returns the first column left over.
INLINE int64_t cross_blocks(Lookahead *ahead, int a_cols, int b_cols, int64_t first, Sums sums, Tile a, Tile b) {
    for (; first + a_cols <= a.cols; first += a_cols)
        cross_block(ahead, a_cols, b_cols, sums_from(sums, first, 0), tile_slice(a, 0, a.rows, first, a_cols), b, NULL);
    return first;
}

// b has one column or two.
INLINE void cross_thin(Lookahead *ahead, int b_cols, Sums sums, Tile a, Tile b) {
    int64_t first = b_cols == 1 ? cross_blocks(ahead, 8, 1, 0, sums, a, b) : 0;
    first = cross_blocks(ahead, 4, b_cols, first, sums, a, b);
    first = cross_blocks(ahead, 2, b_cols, first, sums, a, b);
    cross_blocks(ahead, 1, b_cols, first, sums, a, b);
}

// A block of a's columns with b's from `wanted` on, panel by panel.
INLINE void cross_panels(Lookahead *ahead, int a_cols, Sums sums, Tile a, Tile b, int64_t wanted,
                         const Scaling *scaling) {
    for (int64_t j = wanted, cols = 0; j < b.cols; j += cols) {
        cols = panel_columns(b.cols - j);
        Tile panel = tile_slice(b, 0, b.rows, j, cols);
        const Scaling *own =
            scaling ? &(Scaling){scaling->weights, tile_slice(scaling->scaled, 0, b.rows, j, cols)} : NULL;
        switch (cols) {
        case 1: cross_block(ahead, a_cols, 1, sums_from(sums, 0, j), a, panel, own); break;
        case 2: cross_block(ahead, a_cols, 2, sums_from(sums, 0, j), a, panel, own); break;
        case 3: cross_block(ahead, a_cols, 3, sums_from(sums, 0, j), a, panel, own); break;
        default: cross_block(ahead, a_cols, 4, sums_from(sums, 0, j), a, panel, own);
        }
    }
}

// b has at most CROSS_COLUMNS columns. Its first is on the diagonal with a's column `diagonal`, and results under the
// diagonal are not wanted.
static void cross_part(Lookahead *ahead, Sums sums, Tile a, Tile b, int64_t diagonal) {
    if (b.cols <= 2) {
        b.cols == 1 ? cross_thin(ahead, 1, sums, a, b) : cross_thin(ahead, 2, sums, a, b);
        return;
    }
    for (int64_t i = 0, cols = 0; i < a.cols; i += cols) {
        cols = a.cols - i == 4 ? 2 : smaller(a.cols - i, BLOCK_COLUMNS);
        Tile block = tile_slice(a, 0, a.rows, i, cols);
        int64_t wanted = i > diagonal ? i - diagonal : 0;
        switch (cols) {
        case 1: cross_panels(ahead, 1, sums_from(sums, i, 0), block, b, wanted, NULL); break;
        case 2: cross_panels(ahead, 2, sums_from(sums, i, 0), block, b, wanted, NULL); break;
        default: cross_panels(ahead, 3, sums_from(sums, i, 0), block, b, wanted, NULL);
        }
    }
}

// Spreads the fetching of the next tile over so many multiply-adds, as far as memory can keep up. A burst would stall.
INLINE void set_pace(Lookahead *ahead, int64_t multiplications) {
    int64_t turns = multiplications / (BLOCK_COLUMNS * MOST_COLUMNS * LANES) + 1;
    ahead->pace = smaller(ahead->bytes_left / turns + 2, sizeof(Vec));
}

static void add_cross(KernelState *state, Tile sums, Tile a, Tile b) {
    if (a.cols >= 128 && b.cols >= 128 && blas_add_cross(sums, a, b)) return;
    bool swap = a.cols < b.cols;
    Tile wide = swap ? b : a, narrow = swap ? a : b;
    Sums all = {sums.data, swap ? sums.stride : 1, swap ? 1 : sums.stride};
    set_pace(&state->ahead, a.rows * a.cols * b.cols);
    int64_t height = narrow.cols == 1 ? a.rows : part_size(a.rows, CROSS_ROWS, LINE_CELLS);
    int64_t width = part_size(narrow.cols, CROSS_COLUMNS, MOST_COLUMNS);
    for (int64_t row = 0; row < a.rows; row += height) {
        int64_t rows = smaller(a.rows - row, height);
        for (int64_t j = 0; j < narrow.cols; j += width)
            cross_part(&state->ahead, sums_from(all, 0, j), tile_slice(wide, row, rows, 0, wide.cols),
                       tile_slice(narrow, row, rows, j, smaller(narrow.cols - j, width)), wide.cols);
    }
}

static void cross_weighted_part(KernelState *state, Sums sums, Tile a, Tile b, Scaling scaling, int64_t diagonal) {
    int64_t done = a.cols < BLOCK_COLUMNS ? 0 : BLOCK_COLUMNS;
    if (done > 0)
        cross_panels(&state->ahead, BLOCK_COLUMNS, sums, a, b, 0, &scaling);
    else
        binary(state, BINARY_MULTIPLY, scaling.scaled, operand_of_tile(b), (Operand){scaling.weights, 1, 0});
    cross_part(&state->ahead, sums_from(sums, done, 0), tile_slice(a, 0, a.rows, done, a.cols - done), scaling.scaled,
               diagonal - done);
}

static void add_gram(KernelState *state, Tile sums, Tile a, const double *weights) {
    if (!weights && a.cols >= 256 && blas_add_gram(sums, a)) return;
    _Alignas(LINE_BYTES) double weighted[CROSS_COLUMNS * CROSS_ROWS];
    set_pace(&state->ahead, a.rows * a.cols * (a.cols + MOST_COLUMNS) / 2);
    int64_t height = a.cols == 1 && !weights ? a.rows : part_size(a.rows, CROSS_ROWS, LINE_CELLS);
    for (int64_t row = 0; row < a.rows; row += height) {
        int64_t rows = smaller(a.rows - row, height);
        // The narrow part comes last, so that the blocks of the others begin on the diagonal.
        for (int64_t j = 0; j < a.cols; j += CROSS_COLUMNS) {
            Tile part = tile_slice(a, row, rows, j, smaller(a.cols - j, CROSS_COLUMNS));
            Tile left = tile_slice(a, row, rows, 0, j + part.cols);
            Sums own = {sums.data + j * sums.stride, 1, sums.stride};
            if (weights)
                cross_weighted_part(state, own, left, part,
                                    (Scaling){weights + row, {weighted, rows, part.cols, height}}, j);
            else
                cross_part(&state->ahead, own, left, part, j);
        }
    }
}
