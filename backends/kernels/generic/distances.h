// The distances from the rows of a tile to some points. No step is fused, so that each has R's bits.
#pragma once

#include "backends/kernels/generic/multiply.h"

enum { DISTANCE_COLUMNS = 4 };

INLINE Vec with_gap(Metric metric, Vec total, Vec gap) {
    if (metric == METRIC_EUCLIDEAN) return total + gap * gap;
    gap = vec_abs(gap);
    return metric == METRIC_MANHATTAN ? total + gap : vec_where(IS_GREATER(gap, total) | vec_is_nan(gap), gap, total);
}

// The results for `vectors` by `cols` registers, of which the last may be partial.
INLINE void distance_block(Metric metric, int vectors, int cols, Tile out, Tile a, Operand b) {
    int64_t last = out.rows - (vectors - 1) * LANES;
    Vec totals[MOST_VECTORS][DISTANCE_COLUMNS] = {{{0}}};
    for (int64_t k = 0; k < a.cols; k++) {
        UNROLLED for (int v = 0; v < vectors; v++) {
            Vec cells = vec_load_some(a.data + k * a.stride + v * LANES, lanes_in(v, vectors, last));
            UNROLLED for (int j = 0; j < cols; j++) {
                totals[v][j] = with_gap(metric, totals[v][j], cells - b.data[k * b.row_step + j * b.col_step]);
            }
        }
    }
    UNROLLED for (int j = 0; j < cols; j++) {
        UNROLLED for (int v = 0; v < vectors; v++) {
            Vec distance = metric == METRIC_EUCLIDEAN ? vec_sqrt(totals[v][j]) : totals[v][j];
            vec_store_some(out.data + j * out.stride + v * LANES, distance, lanes_in(v, vectors, last));
        }
    }
}

INLINE void distance_panel(Metric metric, int vectors, int cols, Tile out, Tile a, Operand b) {
    int64_t i = 0;
    for (; i + vectors * LANES <= out.rows; i += vectors * LANES)
        distance_block(metric, vectors, cols, tile_slice(out, i, vectors * LANES, 0, cols),
                       tile_slice(a, i, 0, 0, a.cols), b);
    for (; i < out.rows; i += LANES)
        distance_block(metric, 1, cols, tile_slice(out, i, out.rows - i, 0, cols), tile_slice(a, i, 0, 0, a.cols), b);
}

INLINE void distances_by(Metric metric, Tile out, Tile a, Operand b) {
    int64_t j = 0;
    for (; j + DISTANCE_COLUMNS <= out.cols; j += DISTANCE_COLUMNS, b.data += DISTANCE_COLUMNS * b.col_step)
        distance_panel(metric, 2, DISTANCE_COLUMNS, tile_slice(out, 0, out.rows, j, DISTANCE_COLUMNS), a, b);
    for (; j < out.cols; j++, b.data += b.col_step)
        distance_panel(metric, 6, 1, tile_slice(out, 0, out.rows, j, 1), a, b);
}

static void distances(Metric metric, Tile out, Tile a, Operand b) {
    switch (metric) {
    case METRIC_EUCLIDEAN: distances_by(METRIC_EUCLIDEAN, out, a, b); break;
    case METRIC_MAXIMUM: distances_by(METRIC_MAXIMUM, out, a, b); break;
    default: distances_by(METRIC_MANHATTAN, out, a, b);
    }
}
