// t(a) %*% b and t(a) %*% a: blocks of dot products that run down the rows, so nothing needs packing.
#pragma once

#include "backends/kernels/generic/elementwise.h"
#include "backends/kernels/generic/multiply.h"

// A part of the narrower operand, of so many rows and columns at the most, stays in the first-level cache while the
// other's columns go by.
enum { CROSS_ROWS = 288, CROSS_COLUMNS = 12, BLOCK_COLUMNS = REGISTERS == 32 ? 4 : 3 };
enum { PANEL_DOTS = REGISTERS == 32 ? 6 : 4 };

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

typedef Vec Dots[MOST_VECTORS][PANEL_DOTS];

INLINE void cross_step(Dots dots, bool is_upper, int a_cols, int b_cols, Tile a, Tile b, const Scaling *scaling,
                       int64_t row, int64_t lanes) {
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
        UNROLLED for (int i = 0; i < a_cols; i++) {
            if (i <= j || !is_upper) dots[i][j] = vec_fma(cells[i], factor, dots[i][j]);
        }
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

// The sums of LANES vectors, which it spoils. Together they cost little more than two.
INLINE Vec sums_of(Vec x[LANES]) {
    UNROLLED for (int half = LANES / 2; half > 0; half /= 2) {
        UNROLLED for (int k = 0; k < half; k++) x[k] =
            zipped(x[k], x[k + half], half, 0) + zipped(x[k], x[k + half], half, 1);
    }
    return x[0];
}

INLINE void add_dots(Sums sums, Dots dots, int a_cols, int b_cols) {
    _Alignas(Vec) double totals[MOST_VECTORS * PANEL_DOTS];
    UNROLLED for (int first = 0; first < a_cols * b_cols; first += LANES) {
        Vec group[LANES];
        UNROLLED for (int k = 0; k < LANES; k++) {
            int at = first + k < a_cols * b_cols ? first + k : first;
            group[k] = dots[at % a_cols][at / a_cols];
        }
        vec_store(totals + first, sums_of(group));
    }
    UNROLLED for (int j = 0; j < b_cols; j++) {
        double *column = sums.data + j * sums.col_step;
        if (a_cols % 4 == 0 && sums.row_step == 1) {
            UNROLLED for (int i = 0; i < a_cols; i += 4) * (Quad *)(column + i) += *(Quad *)(totals + j * a_cols + i);
        } else {
            UNROLLED for (int i = 0; i < a_cols; i++) column[i * sums.row_step] += totals[j * a_cols + i];
        }
    }
}

// With `is_upper`, the sums under the diagonal are left out.
INLINE void cross_block(Lookahead *ahead, bool is_upper, int a_cols, int b_cols, Sums sums, Tile a, Tile b,
                        const Scaling *scaling) {
    Dots dots;
    UNROLLED for (int j = 0; j < b_cols; j++) { UNROLLED for (int i = 0; i < a_cols; i++) dots[i][j] = vec_of(0); }
    int64_t row = a_cols * b_cols == 1 ? start_lone_dot(ahead, &dots[0][0], a.data, b.data, a.rows) : 0;
    int turns = b_cols > 1 ? turns_for(a_cols * b_cols) : a_cols > 4 ? LANES / 4 : 1;
    Fetch run = ahead->run;
    for (; row + LANES <= a.rows; row += LANES) {
        take_turns(ahead, &run, turns);
        cross_step(dots, is_upper, a_cols, b_cols, a, b, scaling, row, LANES);
    }
    put_back(ahead, run, turns * (a.rows / LANES));
    if (row < a.rows) cross_step(dots, is_upper, a_cols, b_cols, a, b, scaling, row, smaller(a.rows - row, LANES - 1));
    add_dots(sums, dots, a_cols, b_cols);
}

INLINE Sums sums_from(Sums sums, int64_t row, int64_t col) {
    return (Sums){sums.data + row * sums.row_step + col * sums.col_step, sums.row_step, sums.col_step};
}

// Takes blocks of `a_cols` columns from `first` on while they last. Returns the first column left over.
INLINE int64_t cross_blocks(Lookahead *ahead, int a_cols, int b_cols, int64_t first, Sums sums, Tile a, Tile b) {
    for (; first + a_cols <= a.cols; first += a_cols)
        cross_block(ahead, false, a_cols, b_cols, sums_from(sums, first, 0), tile_slice(a, 0, a.rows, first, a_cols), b,
                    NULL);
    return first;
}

// b has one column or two.
INLINE void cross_thin(Lookahead *ahead, int b_cols, Sums sums, Tile a, Tile b) {
    int64_t first = b_cols == 1 ? cross_blocks(ahead, 8, 1, 0, sums, a, b) : 0;
    first = cross_blocks(ahead, 4, b_cols, first, sums, a, b);
    first = cross_blocks(ahead, 2, b_cols, first, sums, a, b);
    cross_blocks(ahead, 1, b_cols, first, sums, a, b);
}

#define BLOCK_CASE(cols)                                                                                               \
    case cols:                                                                                                         \
        if ((cols) > PANEL_DOTS) break;                                                                                \
        if (REGISTERS == 32 && (cols) >= a_cols && a_cols >= 3 && !scaling && j == diagonal)                           \
            cross_block(ahead, true, a_cols, cols, sums_from(sums, 0, j), a, panel, NULL);                             \
        else                                                                                                           \
            cross_block(ahead, false, a_cols, cols, sums_from(sums, 0, j), a, panel, own);                             \
        break

// A block of a's columns with b's, panel by panel. Its first is on the diagonal with b's column `diagonal`.
INLINE void cross_panels(Lookahead *ahead, int a_cols, Sums sums, Tile a, Tile b, int64_t diagonal,
                         const Scaling *scaling) {
    for (int64_t j = diagonal > 0 ? diagonal : 0, cols = 0; j < b.cols; j += cols) {
        cols = panel_columns(b.cols - j, PANEL_DOTS);
        Tile panel = tile_slice(b, 0, b.rows, j, cols);
        const Scaling *own =
            scaling ? &(Scaling){scaling->weights, tile_slice(scaling->scaled, 0, b.rows, j, cols)} : NULL;
        switch (cols) {
            BLOCK_CASE(1);
            BLOCK_CASE(2);
            BLOCK_CASE(3);
            BLOCK_CASE(4);
            BLOCK_CASE(5);
            BLOCK_CASE(6);
        default: break;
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
        cols = a.cols - i == BLOCK_COLUMNS + 1 ? BLOCK_COLUMNS - 1 : smaller(a.cols - i, BLOCK_COLUMNS);
        Tile block = tile_slice(a, 0, a.rows, i, cols);
        switch (cols) {
        case 1: cross_panels(ahead, 1, sums_from(sums, i, 0), block, b, i - diagonal, NULL); break;
        case 2: cross_panels(ahead, 2, sums_from(sums, i, 0), block, b, i - diagonal, NULL); break;
        case BLOCK_COLUMNS:
            cross_panels(ahead, BLOCK_COLUMNS, sums_from(sums, i, 0), block, b, i - diagonal, NULL);
            break;
        default:
            if (BLOCK_COLUMNS > 3) cross_panels(ahead, 3, sums_from(sums, i, 0), block, b, i - diagonal, NULL);
        }
    }
}

enum { SHORT_ROWS = 6 * LANES, TURNED_COLUMNS = 12 * LANES };

// Short dot products cost less than adding up their lanes. A plain product needs none of that, for a transposed copy.
INLINE bool is_short_and_wide(Tile a, Tile b) { return a.rows <= SHORT_ROWS && a.cols >= 2 * LANES && b.cols >= 8; }

static void add_short_cross(KernelState *state, bool is_upper, Tile sums, Tile a, Tile b) {
    _Alignas(LINE_BYTES) double cells[TURNED_COLUMNS * SHORT_ROWS];
    for (int64_t i = 0; i < a.cols; i += TURNED_COLUMNS) {
        Tile turned = {cells, smaller(a.cols - i, TURNED_COLUMNS), a.rows, TURNED_COLUMNS};
        int64_t first = is_upper ? i : 0;
        copy(turned, (Operand){a.data + i * a.stride, a.stride, 1});
        add_multiply(state, tile_slice(sums, i, turned.rows, first, b.cols - first), turned,
                     (Operand){b.data + first * b.stride, 1, b.stride});
    }
}

static void add_cross(KernelState *state, Tile sums, Tile a, Tile b) {
    if (a.cols >= BLAS_COLUMNS && b.cols >= BLAS_COLUMNS && blas_add_cross(sums, a, b)) return;
    if (is_short_and_wide(a, b)) {
        add_short_cross(state, false, sums, a, b);
        return;
    }
    bool swap = a.cols < b.cols;
    Tile wide = swap ? b : a, narrow = swap ? a : b;
    Sums all = {sums.data, swap ? sums.stride : 1, swap ? 1 : sums.stride};
    int64_t height = narrow.cols == 1 ? a.rows : part_size(a.rows, CROSS_ROWS, LINE_CELLS);
    int64_t width = part_size(narrow.cols, CROSS_COLUMNS, PANEL_DOTS);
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
        cross_panels(&state->ahead, BLOCK_COLUMNS, sums, a, b, -1, &scaling);
    else
        binary(state, BINARY_MULTIPLY, scaling.scaled, operand_of_tile(b), (Operand){scaling.weights, 1, 0});
    cross_part(&state->ahead, sums_from(sums, done, 0), tile_slice(a, 0, a.rows, done, a.cols - done), scaling.scaled,
               diagonal - done);
}

static void add_gram(KernelState *state, Tile sums, Tile a, const double *weights) {
    if (!weights && a.cols >= 2 * BLAS_COLUMNS && blas_add_gram(sums, a)) return;
    if (!weights && is_short_and_wide(a, a)) {
        add_short_cross(state, true, sums, a, a);
        return;
    }
    _Alignas(LINE_BYTES) double weighted[CROSS_COLUMNS * CROSS_ROWS];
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
