// Means along rows and columns. Each lane keeps the rounding errors of its sum.
#pragma once

#include "backends/kernels/generic/elementwise.h"

// No tile's cells, times this, add up to more than a double holds.
#define SHRINK 0x1p-40

typedef struct Tally {
    Vec sum, error, skipped;
} Tally;

INLINE void tally_add(Tally *tally, bool na_rm, Vec cells) {
    if (na_rm) {
        tally->skipped += vec_truth(vec_is_nan(cells));
        cells = vec_where(vec_is_nan(cells), vec_of(0), cells);
    }
    ADD_EXACTLY(Vec, tally->sum, tally->error, cells);
}

// Gathers all lanes in the first.
INLINE Tally joined_lanes(Tally tally) {
    UNROLLED for (int half = LANES / 2; half > 0; half /= 2) {
        tally.error += zipped(tally.error, tally.error, half, true);
        tally.skipped += zipped(tally.skipped, tally.skipped, half, true);
        tally_add(&tally, false, zipped(tally.sum, tally.sum, half, true));
    }
    return tally;
}

INLINE Tally tally_run(KernelState *state, bool na_rm, double scale, const double *x, int64_t count, int64_t stride) {
    Tally tallies[BATCH] = {{{0}}}, *all = tallies;
    int64_t i = 0;
    for (; i + BATCH * LANES <= count; i += BATCH * LANES) {
        lookahead_fetch(&state->ahead, LANES / 2);
        fetch_far(x, i, BATCH * LANES, LONE_DISTANCE, count, stride);
        UNROLLED for (int k = 0; k < BATCH; k++) tally_add(&tallies[k], na_rm, vec_load(x + i + k * LANES) * scale);
    }
    UNROLLED for (int k = 1; k < BATCH; k++) {
        if (i == 0) break;
        tally_add(all, false, tallies[k].sum);
        all->error += tallies[k].error;
        all->skipped += tallies[k].skipped;
    }
    for (; i < count; i += LANES) tally_add(all, na_rm, vec_load_some(x + i, count - i) * scale);
    return joined_lanes(*all);
}

INLINE bool is_bounded(Tally tally) { return isfinite(tally.sum[0] + tally.error[0]); }

INLINE Mean mean_of_lanes(Tally tally, double scale, int64_t count) {
    return (Mean){(long double)tally.sum[0] / scale, (long double)tally.error[0] / scale,
                  (double)count - tally.skipped[0]};
}

static Mean mean_of_column(KernelState *state, bool na_rm, Tile tile, int64_t col) {
    const double *x = tile.data + col * tile.stride;
    int64_t count = tile.rows, stride = tile.stride;
    Tally tally = na_rm ? tally_run(state, true, 1, x, count, stride) : tally_run(state, false, 1, x, count, stride);
    if (is_bounded(tally)) return mean_of_lanes(tally, 1, count);
    tally = tally_run(state, na_rm, SHRINK, x, count, 0);
    return is_bounded(tally) ? mean_of_lanes(tally, SHRINK, count) : (Mean){.count = 1, .unbounded = tally.sum[0]};
}

static void add_to_means(KernelState *state, bool na_rm, Mean *means, int64_t step, Tile x) {
    for (int64_t j = 0; j < x.cols; j++) mean_join(means + j * step, mean_of_column(state, na_rm, x, j));
}

// Each lane's (sum + error) / count, rounded once.
INLINE Vec lane_means(Tally tally, int64_t terms) {
    Vec count = vec_of((double)terms) - tally.skipped, rough = tally.sum / count;
#ifdef FUSED_MULTIPLY_ADD
    Vec rest = vec_fma(-rough, count, tally.sum);
#else
    Vec rest;
    for (int lane = 0; lane < LANES; lane++) rest[lane] = fma(-rough[lane], count[lane], tally.sum[lane]);
#endif
    rest += tally.error;
    return vec_where(vec_is_nan(rest), rough, rough + rest / count);
}

// For `vectors` vectors of rows, where a lone one may be partial.
INLINE void tally_rows(KernelState *state, int vectors, bool na_rm, double scale, Tally *tallies, Tile x) {
    int64_t lanes = vectors == 1 ? x.rows : LANES;
    UNROLLED for (int k = 0; k < vectors; k++) tallies[k] = (Tally){{0}};
    for (int64_t j = 0; j < x.cols; j++) {
        lookahead_fetch(&state->ahead, 2);
        if (vectors > 1) fetch_near(x.data + j * x.stride, vectors * LANES);
        UNROLLED for (int k = 0; k < vectors; k++)
            tally_add(&tallies[k], na_rm, vec_load_some(x.data + j * x.stride + k * LANES, lanes) * scale);
    }
}

// A lane whose error is NaN holds a cell that is not finite, or has overflowed.
static Vec mend_row_means(KernelState *state, bool na_rm, Vec means, Vec errors, Tile x) {
    Tally shrunk;
    tally_rows(state, 1, na_rm, SHRINK, &shrunk, x);
    return vec_where(vec_is_nan(errors), lane_means(shrunk, x.cols) / SHRINK, means);
}

INLINE void mean_of_row_block(KernelState *state, int vectors, bool na_rm, double *out, Tile x) {
    Tally tallies[BATCH];
    tally_rows(state, vectors, na_rm, 1, tallies, x);
    UNROLLED for (int k = 0; k < vectors; k++) {
        Tile rows = tile_slice(x, k * LANES, vectors == 1 ? x.rows : LANES, 0, x.cols);
        Vec means = lane_means(tallies[k], x.cols);
        if (UNLIKELY(mask_any(vec_is_nan(tallies[k].error))))
            means = mend_row_means(state, na_rm, means, tallies[k].error, rows);
        vec_store_some(out + k * LANES, means, rows.rows);
    }
}

INLINE void mean_of_each_row(KernelState *state, bool na_rm, double *out, Tile x) {
    int64_t i = 0;
    for (; i + BATCH * LANES <= x.rows; i += BATCH * LANES)
        mean_of_row_block(state, BATCH, na_rm, out + i, tile_slice(x, i, BATCH * LANES, 0, x.cols));
    for (; i < x.rows; i += LANES) mean_of_row_block(state, 1, na_rm, out + i, tile_slice(x, i, x.rows - i, 0, x.cols));
}

// ---- Means of rows that come a few columns at a time

enum { TALLY_MEAN, TALLY_SUM, TALLY_ERROR, TALLY_SKIPPED, TALLY_SCALE };

INLINE Tally tally_onward(Tally tally, bool na_rm, Vec scale, Tile x) {
    for (int64_t j = 0; j < x.cols; j++) tally_add(&tally, na_rm, vec_load_some(x.data + j * x.stride, x.rows) * scale);
    return tally;
}

// For one vector of rows. A lane that overflows takes these columns again, shrunk, and stays so.
INLINE void fold_lane_means(bool na_rm, int64_t done, Tile tallies, Tile x) {
    Vec kept[] = {[TALLY_SCALE] = vec_of(1)};
    for (int k = TALLY_SUM; done > 0 && k <= TALLY_SCALE; k++)
        kept[k] = vec_load_some(tallies.data + k * tallies.stride, x.rows);
    Tally before = {kept[TALLY_SUM], kept[TALLY_ERROR], kept[TALLY_SKIPPED]};
    Vec scale = kept[TALLY_SCALE];
    Tally after = tally_onward(before, na_rm, scale, x);
    if (UNLIKELY(mask_any(vec_is_nan(after.error)))) {
        scale = vec_where(vec_is_nan(after.error), vec_of(SHRINK), scale);
        before.sum *= scale / kept[TALLY_SCALE];
        before.error *= scale / kept[TALLY_SCALE];
        after = tally_onward(before, na_rm, scale, x);
    }
    Vec columns[] = {lane_means(after, done + x.cols) / scale, after.sum, after.error, after.skipped, scale};
    for (int k = TALLY_MEAN; k <= TALLY_SCALE; k++)
        vec_store_some(tallies.data + k * tallies.stride, columns[k], x.rows);
}

static void fold_row_means(bool na_rm, int64_t done, Tile tallies, Tile x) {
    for (int64_t i = 0; i < x.rows; i += LANES) {
        int64_t rows = smaller(x.rows - i, LANES);
        fold_lane_means(na_rm, done, tile_slice(tallies, i, rows, 0, tallies.cols), tile_slice(x, i, rows, 0, x.cols));
    }
}
