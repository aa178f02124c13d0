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

// Adds neighbouring runs of lanes, as zipped() pairs them.
INLINE Tally zipped_tallies(Tally x, Tally y, int run) {
    Tally both = {zipped(x.sum, y.sum, run, false),
                  zipped(x.error, y.error, run, false) + zipped(x.error, y.error, run, true),
                  zipped(x.skipped, y.skipped, run, false) + zipped(x.skipped, y.skipped, run, true)};
    tally_add(&both, false, zipped(x.sum, y.sum, run, true));
    return both;
}

// Gathers all lanes in the first.
INLINE Tally joined_lanes(Tally tally) {
    UNROLLED for (int half = LANES / 2; half > 0; half /= 2) tally = zipped_tallies(tally, tally, half);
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
    return *all;
}

INLINE bool is_bounded(Tally tally) { return isfinite(tally.sum[0] + tally.error[0]); }

INLINE Mean mean_of_lanes(Tally tally, double scale, int64_t count) {
    return (Mean){(long double)tally.sum[0] / scale, (long double)tally.error[0] / scale,
                  (double)count - tally.skipped[0]};
}

static Tally tally_of_column(KernelState *state, bool na_rm, Tile x, int64_t col) {
    const double *cells = x.data + col * x.stride;
    return na_rm ? tally_run(state, true, 1, cells, x.rows, x.stride)
                 : tally_run(state, false, 1, cells, x.rows, x.stride);
}

static Mean mean_of_column(KernelState *state, bool na_rm, Tile tile, int64_t col) {
    int64_t count = tile.rows;
    Tally tally = joined_lanes(tally_of_column(state, na_rm, tile, col));
    if (is_bounded(tally)) return mean_of_lanes(tally, 1, count);
    tally = joined_lanes(tally_run(state, na_rm, SHRINK, tile.data + col * tile.stride, count, 0));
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

// A column in each lane, so that they share the last additions and the division.
static void mean_of_each_column(KernelState *state, bool na_rm, double *out, Tile x) {
    for (int64_t first = 0; first < x.cols; first += LANES) {
        int64_t count = smaller(x.cols - first, LANES);
        Tally each[LANES];
        for (int64_t k = 0; k < LANES; k++)
            each[k] = k < count ? tally_of_column(state, na_rm, x, first + k) : (Tally){{0}};
        UNROLLED for (int half = LANES / 2; half > 0; half /= 2) {
            UNROLLED for (int k = 0; k < half; k++) each[k] = zipped_tallies(each[k], each[k + half], half);
        }
        Tally all = each[0];
        vec_store_some(out + first, lane_means(all, x.rows), count);
        unsigned unbounded = mask_bits(~IS_LESS(vec_abs(all.sum + all.error), INFINITY));
        for (int64_t k = 0; unbounded >> k != 0; k++)
            if (unbounded >> k & 1) out[first + k] = mean_value(mean_of_column(state, na_rm, x, first + k));
    }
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

INLINE Tally tally_onward(Lookahead *ahead, Tally tally, bool na_rm, Vec scale, Tile x) {
    Fetch run = ahead->run;
    for (int64_t j = 0; j < x.cols; j++) {
        take_turns(ahead, &run, 1);
        tally_add(&tally, na_rm, vec_load_some(x.data + j * x.stride, x.rows) * scale);
    }
    put_back(ahead, run, x.cols);
    return tally;
}

// For one vector of rows. A lane that overflows takes these columns again, shrunk, and stays so.
INLINE void fold_lane_means(Lookahead *ahead, bool na_rm, int64_t done, Tile tallies, Tile x) {
    Vec kept[] = {[TALLY_SCALE] = vec_of(1)};
    for (int k = TALLY_SUM; done > 0 && k <= TALLY_SCALE; k++)
        kept[k] = vec_load_some(tallies.data + k * tallies.stride, x.rows);
    Tally before = {kept[TALLY_SUM], kept[TALLY_ERROR], kept[TALLY_SKIPPED]};
    Vec scale = kept[TALLY_SCALE];
    Tally after = tally_onward(ahead, before, na_rm, scale, x);
    if (UNLIKELY(mask_any(vec_is_nan(after.error)))) {
        scale = vec_where(vec_is_nan(after.error), vec_of(SHRINK), scale);
        before.sum *= scale / kept[TALLY_SCALE];
        before.error *= scale / kept[TALLY_SCALE];
        after = tally_onward(ahead, before, na_rm, scale, x);
    }
    Vec columns[] = {lane_means(after, done + x.cols) / scale, after.sum, after.error, after.skipped, scale};
    for (int k = TALLY_MEAN; k <= TALLY_SCALE; k++)
        vec_store_some(tallies.data + k * tallies.stride, columns[k], x.rows);
}

static void fold_row_means(KernelState *state, bool na_rm, int64_t done, Tile tallies, Tile x) {
    for (int64_t i = 0; i < x.rows; i += LANES) {
        int64_t rows = smaller(x.rows - i, LANES);
        fold_lane_means(&state->ahead, na_rm, done, tile_slice(tallies, i, rows, 0, tallies.cols),
                        tile_slice(x, i, rows, 0, x.cols));
    }
}
