// Reductions along rows and columns, the place of each row's extreme, and sums by group.
#pragma once

#include "backends/kernels/generic/means.h"

// Folds the cells into running results. Lanes outside `counted` leave theirs alone.
INLINE Vec fold(ReduceOp op, bool na_rm, Vec results, Vec cells, Mask counted) {
    if (na_rm || op == REDUCE_COUNT) counted &= vec_is_number(cells);
    if (op == REDUCE_COUNT) return results + vec_truth(counted);
    return vec_binary(reduce_combiner(op), results, vec_where(counted, cells, vec_of(reduce_identity(op))));
}

INLINE Vec fold_all(ReduceOp op, bool na_rm, Vec results, Vec cells) {
    if (na_rm || op == REDUCE_COUNT) return fold(op, na_rm, results, cells, ~(Mask){0});
    return vec_binary(reduce_combiner(op), results, cells);
}

// Folds BATCH vectors, one into each of the results. Extremes that meet no NaN, or skip it, need no care for it.
INLINE void fold_batch(ReduceOp op, bool na_rm, Vec results[BATCH], const double *x) {
    Vec cells[BATCH];
    UNROLLED for (int k = 0; k < BATCH; k++) cells[k] = vec_load(x + k * LANES);
    bool is_extreme = op == REDUCE_MIN || op == REDUCE_MAX;
    if (!is_extreme ||
        UNLIKELY(mask_any(vec_unordered(cells[0], cells[1]) | vec_unordered(cells[2], cells[3])) && !na_rm)) {
        UNROLLED for (int k = 0; k < BATCH; k++) results[k] = fold_all(op, na_rm, results[k], cells[k]);
        return;
    }
    UNROLLED for (int k = 0; k < BATCH; k++) results[k] =
        op == REDUCE_MAX ? vec_greater(cells[k], results[k]) : vec_lesser(cells[k], results[k]);
}

INLINE double join_lanes(BinaryOp join, Vec x) {
    if (join == BINARY_ADD) return vec_sum(x);
    UNROLLED for (int half = LANES / 2; half > 0; half /= 2) x = vec_binary(join, x, zipped(x, x, half, true));
    return x[0];
}

// The result for a column whose cells before `row` are in the running results.
INLINE double finish_column(ReduceOp op, bool na_rm, const Vec results[BATCH], const double *x, int64_t row,
                            int64_t rows) {
    BinaryOp join = reduce_combiner(op);
    Vec all = vec_binary(join, vec_binary(join, results[0], results[1]), vec_binary(join, results[2], results[3]));
    for (; row < rows; row += LANES)
        all = fold(op, na_rm, all, vec_load_some(x + row, rows - row), mask_first(rows - row));
    return join_lanes(join, all);
}

// Memory delivers a few streams faster than one.
enum { SIDE_BY_SIDE = 3 };

INLINE void reduce_side_by_side(KernelState *state, int cols, ReduceOp op, bool na_rm, double *out, Tile x) {
    Vec results[SIDE_BY_SIDE][BATCH];
    UNROLLED for (int k = 0; k < cols * BATCH; k++) results[k / BATCH][k % BATCH] = vec_of(reduce_identity(op));
    int64_t i = 0;
    for (; i + BATCH * LANES <= x.rows; i += BATCH * LANES) {
        lookahead_fetch(&state->ahead, cols * LANES / 2);
        UNROLLED for (int j = 0; j < cols; j++) fold_batch(op, na_rm, results[j], x.data + j * x.stride + i);
    }
    UNROLLED for (int j = 0; j < cols; j++) out[j] =
        finish_column(op, na_rm, results[j], x.data + j * x.stride, i, x.rows);
}

INLINE void reduce_each_column(KernelState *state, ReduceOp op, bool na_rm, double *out, Tile x) {
    int64_t j = 0;
    for (; op == REDUCE_SUM && j + SIDE_BY_SIDE <= x.cols; j += SIDE_BY_SIDE)
        reduce_side_by_side(state, SIDE_BY_SIDE, op, na_rm, out + j, tile_slice(x, 0, x.rows, j, SIDE_BY_SIDE));
    for (; j < x.cols; j++) reduce_side_by_side(state, 1, op, na_rm, out + j, tile_slice(x, 0, x.rows, j, 1));
}

// Folds a few columns into `out`, so that memory is read in a few long streams.
INLINE void fold_columns(KernelState *state, ReduceOp op, bool na_rm, bool resumes, double *out, Tile x) {
    Vec identity = vec_of(reduce_identity(op));
    int64_t i = 0;
    for (; i + BATCH * LANES <= x.rows; i += BATCH * LANES) {
        Vec results[BATCH];
        UNROLLED for (int k = 0; k < BATCH; k++) results[k] = resumes ? vec_load(out + i + k * LANES) : identity;
        for (int64_t j = 0; j < x.cols; j++) {
            lookahead_fetch(&state->ahead, 1);
            fold_batch(op, na_rm, results, x.data + j * x.stride + i);
        }
        UNROLLED for (int k = 0; k < BATCH; k++) vec_store(out + i + k * LANES, results[k]);
    }
    for (; i < x.rows; i += LANES) {
        Vec results = resumes ? vec_load_some(out + i, x.rows - i) : identity;
        for (int64_t j = 0; j < x.cols; j++)
            results = fold_all(op, na_rm, results, vec_load_some(x.data + j * x.stride + i, x.rows - i));
        vec_store_some(out + i, results, x.rows - i);
    }
}

INLINE void fold_each_row(KernelState *state, ReduceOp op, bool na_rm, bool resumes, double *out, Tile x) {
    enum { STREAMS = 8 };
    for (int64_t j = 0; j == 0 || j < x.cols; j += STREAMS)
        fold_columns(state, op, na_rm, resumes || j > 0, out,
                     tile_slice(x, 0, x.rows, j, smaller(x.cols - j, STREAMS)));
}

// Only the sum is common enough to deserve a loop for each value of na_rm.
#define REDUCE_SWITCH(loop, ...)                                                                                       \
    switch (op) {                                                                                                      \
    case REDUCE_PROD: loop(state, REDUCE_PROD, na_rm, __VA_ARGS__); break;                                             \
    case REDUCE_MIN: loop(state, REDUCE_MIN, na_rm, __VA_ARGS__); break;                                               \
    case REDUCE_MAX: loop(state, REDUCE_MAX, na_rm, __VA_ARGS__); break;                                               \
    case REDUCE_ANY: loop(state, REDUCE_ANY, na_rm, __VA_ARGS__); break;                                               \
    case REDUCE_ALL: loop(state, REDUCE_ALL, na_rm, __VA_ARGS__); break;                                               \
    case REDUCE_COUNT: loop(state, REDUCE_COUNT, true, __VA_ARGS__); break;                                            \
    default: na_rm ? loop(state, REDUCE_SUM, true, __VA_ARGS__) : loop(state, REDUCE_SUM, false, __VA_ARGS__);         \
    }

static void reduce_columns(KernelState *state, ReduceOp op, bool na_rm, double *out, Tile x) {
    if (op == REDUCE_MEAN) {
        mean_of_each_column(state, na_rm, out, x);
        return;
    }
    REDUCE_SWITCH(reduce_each_column, out, x)
}

static void reduce_or_fold_rows(KernelState *state, ReduceOp op, bool na_rm, bool resumes, double *out, Tile x) {
    REDUCE_SWITCH(fold_each_row, resumes, out, x)
}

static void fold_rows(KernelState *state, ReduceOp op, bool na_rm, double *out, Tile x) {
    reduce_or_fold_rows(state, op, na_rm, true, out, x);
}

static void reduce_rows(KernelState *state, ReduceOp op, bool na_rm, double *out, Tile x) {
    if (op == REDUCE_MEAN) {
        na_rm ? mean_of_each_row(state, true, out, x) : mean_of_each_row(state, false, out, x);
        return;
    }
    reduce_or_fold_rows(state, op, na_rm, false, out, x);
}

static double reduce_all(KernelState *state, ReduceOp op, bool na_rm, Tile x) {
    if (op == REDUCE_MEAN) {
        Mean mean = {0};
        add_to_means(state, na_rm, &mean, 0, x);
        return mean_value(mean);
    }
    enum { CHUNK = 256 };
    double result = reduce_identity(op), parts[CHUNK];
    for (int64_t j = 0; j < x.cols; j += CHUNK) {
        int64_t cols = smaller(x.cols - j, CHUNK);
        reduce_columns(state, op, na_rm, parts, tile_slice(x, 0, x.rows, j, cols));
        double part = parts[0];
        if (cols > 1)
            reduce_columns(state, op == REDUCE_COUNT ? REDUCE_SUM : op, false, &part, tile_of_vector(parts, cols));
        result = j == 0 ? part : real_binary(reduce_combiner(op), result, part);
    }
    return result;
}

// The columns are walked from the end that wins ties, and the minimum is the maximum of the negated cells.
static void which_in_lanes(Vec negate, bool last, bool na_rm, double *out, Tile x) {
    Vec best = vec_of(NAN), place = vec_of(NA_REAL);
    Mask missing = {0};
    for (int64_t step = 0; step < x.cols; step++) {
        int64_t j = last ? x.cols - 1 - step : step;
        Vec cells = vec_flip(vec_load_some(x.data + j * x.stride, x.rows), negate);
        Mask better = ~IS_AT_MOST(cells, best) & vec_is_number(cells);
        missing |= vec_is_nan(cells);
        best = vec_where(better, cells, best);
        place = vec_where(better, vec_of((double)(j + 1)), place);
    }
    vec_store_some(out, na_rm ? place : na_where(missing, place), x.rows);
}

// The common case, for BATCH vectors of rows. Returns false where a cell is NaN.
INLINE bool which_in_batch(bool largest, bool last, double *out, Tile x) {
    Vec column = vec_of(last ? (double)x.cols : 1), step = vec_of(last ? -1 : 1), best[BATCH], place[BATCH];
    Mask missing = {0};
    UNROLLED for (int k = 0; k < BATCH; k++) {
        best[k] = vec_of(largest ? -INFINITY : INFINITY);
        place[k] = column;
    }
    for (int64_t j = 0; j < x.cols; j++, column += step) {
        const double *from = x.data + (last ? x.cols - 1 - j : j) * x.stride;
        fetch_near(from, BATCH * LANES);
        UNROLLED for (int k = 0; k < BATCH; k++) {
            Vec cells = vec_load(from + k * LANES);
            if (k % 2) missing |= vec_unordered(cells, vec_load(from + (k - 1) * LANES));
            place[k] = vec_where(largest ? IS_GREATER(cells, best[k]) : IS_LESS(cells, best[k]), column, place[k]);
            best[k] = largest ? vec_greater(cells, best[k]) : vec_lesser(cells, best[k]);
        }
    }
    UNROLLED for (int k = 0; k < BATCH; k++) vec_store(out + k * LANES, place[k]);
    return !mask_any(missing);
}

static void which_in_rows(ReduceOp op, bool last, bool na_rm, double *out, Tile x) {
    Vec negate = vec_of(op == REDUCE_MAX ? 1 : -1);
    for (int64_t first = 0; first < x.rows; first += BATCH * LANES) {
        Tile batch = tile_slice(x, first, smaller(x.rows - first, BATCH * LANES), 0, x.cols);
        if (batch.rows == BATCH * LANES && x.cols > 0 &&
            (op == REDUCE_MAX ? which_in_batch(true, last, out + first, batch)
                              : which_in_batch(false, last, out + first, batch)))
            continue;
        for (int64_t i = 0; i < batch.rows; i += LANES)
            which_in_lanes(negate, last, na_rm, out + first + i, tile_slice(batch, i, batch.rows - i, 0, x.cols));
    }
}

static void add_cells_by_group(Tile sums, Tile x, const int32_t *groups) {
    for (int64_t j = 0; j < x.cols; j++) {
        double *totals = sums.data + j * sums.stride;
        const double *cells = x.data + j * x.stride;
        for (int64_t i = 0; i < x.rows; i++) {
            uint64_t place = (uint64_t)((int64_t)groups[i] - 1);
            if (place < (uint64_t)sums.rows) totals[place] += cells[i];
        }
    }
}

enum { LOCAL_GROUPS = 255, GROUPED_ROWS = 1024, GROUPED_VECTORS = 3, LOCAL_WIDTH = GROUPED_VECTORS * LANES };

// Adds up to `vectors` times LANES columns to a row-major copy of their sums, where `starts` says each row's group
// begins. The first group takes the rows that are skipped. Rows of one group wait for each other, so several vectors at
// a time keep the processor busier than one.
INLINE void add_vectors_by_group(Lookahead *ahead, int vectors, Tile sums, Tile x, const uint16_t *starts) {
    _Alignas(LINE_BYTES) double local[(LOCAL_GROUPS + 1) * LOCAL_WIDTH];
    fill(local, 0, (sums.rows + 1) * LOCAL_WIDTH);
    store(local + LOCAL_WIDTH, LOCAL_WIDTH, 1, sums);
    for (int64_t i = 0; i < x.rows; i += LANES) {
        lookahead_fetch(ahead, vectors * LANES / 2);
        UNROLLED for (int64_t first = 0; first < vectors * LANES; first += LANES) {
            Vec block[LANES];
            UNROLLED for (int64_t k = 0; k < LANES; k++) {
                int64_t j = first + LANES < vectors * LANES ? first + k : smaller(first + k, x.cols - 1);
                block[k] = vec_load(x.data + j * x.stride + i);
            }
            transpose_vectors(block);
            UNROLLED for (int k = 0; k < LANES; k++) {
                double *totals = local + starts[i + k] + first;
                vec_store(totals, vec_load(totals) + block[k]);
            }
        }
    }
    copy(sums, (Operand){local + LOCAL_WIDTH, LOCAL_WIDTH, 1});
}

static void add_by_group(KernelState *state, Tile sums, Tile x, const int32_t *groups) {
    int64_t rows = sums.rows <= LOCAL_GROUPS && x.cols > 2 ? x.rows / LANES * LANES : 0;
    for (int64_t first = 0; first < rows; first += GROUPED_ROWS) {
        uint16_t starts[GROUPED_ROWS];
        int64_t count = smaller(rows - first, GROUPED_ROWS);
        const int32_t *group = groups + first;
#pragma omp simd
        for (int64_t i = 0; i < count; i++)
            starts[i] = (uint32_t)group[i] <= (uint32_t)sums.rows ? (uint16_t)(group[i] * LOCAL_WIDTH) : 0;
        for (int64_t j = 0; j < x.cols; j += LOCAL_WIDTH) {
            int64_t width = smaller(x.cols - j, LOCAL_WIDTH);
            Tile part = tile_slice(x, first, count, j, width), totals = tile_slice(sums, 0, sums.rows, j, width);
            switch ((width + LANES - 1) / LANES) {
            case 1: add_vectors_by_group(&state->ahead, 1, totals, part, starts); break;
            case 2: add_vectors_by_group(&state->ahead, 2, totals, part, starts); break;
            default: add_vectors_by_group(&state->ahead, GROUPED_VECTORS, totals, part, starts);
            }
        }
    }
    add_cells_by_group(sums, tile_slice(x, rows, x.rows - rows, 0, x.cols), groups + rows);
}
