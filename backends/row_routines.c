// Distances between pairs of rows, and triangular solves for many right-hand sides.
#include "backends/row_routines.h"

#include "formats/bytes.h"

// As many columns as the product's kernel keeps in registers, and as many rows as keep them all in cache.
enum { SOLVED_TOGETHER = 4, SOLVED_CELLS = 4096, FEWEST_SOLVED_ROWS = 96 };

static int64_t point_of_pair(int64_t pair, int64_t count) {
    return PARTITION_POINT(point, 1, count - 1, first_pair_of(point, count) <= pair) - 1;
}

void pair_distances(const Kernels *kernels, Metric metric, Tile out, int64_t first, Tile points) {
    for (int64_t done = 0, point = point_of_pair(first, points.rows); done < out.rows; point++) {
        int64_t other = point + 1 + first + done - first_pair_of(point, points.rows);
        int64_t count = smaller(points.rows - other, out.rows - done);
        kernels->distances(metric, tile_of_vector(out.data + done, count),
                           tile_slice(points, other, count, 0, points.cols),
                           (Operand){points.data + point, points.stride, 0});
        done += count;
    }
}

static Operand from_cell(Operand x, int64_t row, int64_t col) {
    return (Operand){x.data + row * x.row_step + col * x.col_step, x.row_step, x.col_step};
}

// Takes the solved columns `from` .. `first` out of the `count` columns after them.
static void eliminate(const Kernels *kernels, KernelState *state, Tile x, Operand upper, int64_t from, int64_t first,
                      int64_t count) {
    if (from < first)
        kernels->add_multiply(state, tile_slice(x, 0, x.rows, first, count),
                              tile_slice(x, 0, x.rows, from, first - from), from_cell(upper, from, first));
}

static void substitute_forward(const Kernels *kernels, KernelState *state, Tile x, Operand upper) {
    for (int64_t j = 0; j < x.cols; j++) {
        int64_t group = j - j % SOLVED_TOGETHER;
        if (j == group) eliminate(kernels, state, x, upper, 0, j, smaller(SOLVED_TOGETHER, x.cols - j));
        eliminate(kernels, state, x, upper, group, j, 1);
        Tile column = tile_slice(x, 0, x.rows, j, 1);
        double pivot = -*from_cell(upper, j, j).data;
        kernels->binary(state, BINARY_DIVIDE, column, operand_of_tile(column), operand_of_scalar(&pivot));
    }
}

void substitute_rows(const Kernels *kernels, KernelState *state, bool is_lower, Tile out, Tile sides,
                     Operand triangle) {
    kernels->copy(out, operand_of_tile(sides));
    // Read from its last cell, a lower triangle is an upper one.
    if (is_lower) {
        int64_t last = out.cols - 1;
        triangle = (Operand){from_cell(triangle, last, last).data, -triangle.row_step, -triangle.col_step};
        out = (Tile){out.data + last * out.stride, out.rows, out.cols, -out.stride};
    }
    int64_t band = larger(SOLVED_CELLS / out.cols / FEWEST_SOLVED_ROWS, 1) * FEWEST_SOLVED_ROWS;
    for (int64_t row = 0; row < out.rows; row += band)
        substitute_forward(kernels, state, tile_slice(out, row, smaller(band, out.rows - row), 0, out.cols), triangle);
}
