// Copies, transposes, conversions and gathers.
#pragma once

#include <string.h>

#include "backends/kernels/generic/vector.h"

INLINE void transpose_vectors(Vec x[LANES]) {
    UNROLLED for (int run = LANES / 2; run > 0; run /= 2) {
        UNROLLED for (int k = 0; k < LANES; k++) {
            if (k & run) continue;
            Vec even = zipped(x[k], x[k + run], run, false);
            x[k + run] = zipped(x[k], x[k + run], run, true);
            x[k] = even;
        }
    }
}

// Transposes go by blocks of four by four, whatever the width of a vector.
typedef double Quad __attribute__((vector_size(32), aligned(8), may_alias));

// rows[i] = row i of the block whose columns start at x, `stride` apart.
INLINE void load_transposed(Quad rows[4], const double *x, int64_t stride) {
    Quad a = *(const Quad *)x, b = *(const Quad *)(x + stride);
    Quad c = *(const Quad *)(x + 2 * stride), d = *(const Quad *)(x + 3 * stride);
    Quad even_ab = __builtin_shufflevector(a, b, 0, 4, 2, 6), odd_ab = __builtin_shufflevector(a, b, 1, 5, 3, 7);
    Quad even_cd = __builtin_shufflevector(c, d, 0, 4, 2, 6), odd_cd = __builtin_shufflevector(c, d, 1, 5, 3, 7);
    rows[0] = __builtin_shufflevector(even_ab, even_cd, 0, 1, 4, 5);
    rows[1] = __builtin_shufflevector(odd_ab, odd_cd, 0, 1, 4, 5);
    rows[2] = __builtin_shufflevector(even_ab, even_cd, 2, 3, 6, 7);
    rows[3] = __builtin_shufflevector(odd_ab, odd_cd, 2, 3, 6, 7);
}

static void copy_cells(Tile out, Operand x) {
    for (int64_t j = 0; j < out.cols; j++)
        for (int64_t i = 0; i < out.rows; i++) out.data[j * out.stride + i] = x.data[i * x.row_step + j * x.col_step];
}

// A band of rows is short enough for its lines to stay in the first-level cache.
INLINE void transpose_blocks(bool fetches, Tile out, const double *x, int64_t step) {
    int64_t height = fetches ? 32 : 128;
    // What is read next: the same rows further on, or where they end, later rows.
    int64_t ahead = step > out.cols ? out.cols : 4 * height * step;
    for (int64_t band = 0; band < out.rows; band += height)
        for (int64_t col = 0; col < out.cols; col += 4)
            for (int64_t row = band; row < smaller(band + height, out.rows); row += 4) {
                // The last blocks overlap those before.
                int64_t i = smaller(row, out.rows - 4), j = smaller(col, out.cols - 4);
                Quad columns[4];
                load_transposed(columns, x + i * step + j, step);
                UNROLLED for (int k = 0; k < 4; k++) {
                    if (fetches) fetch_cell(x, (i + k) * step + j + ahead);
                    *(Quad *)(out.data + (j + k) * out.stride + i) = columns[k];
                }
            }
}

// Short rows lie together, and the processor foresees them. Eight at a time fill whole lines of the result.
static void transpose_short_rows(Tile out, const double *x, int64_t step) {
    enum { BAND = 64 };
    for (int64_t band = 0; band < out.rows; band += BAND)
        for (int64_t col = 0; col < out.cols; col += 4)
            for (int64_t row = band; row < smaller(band + BAND, out.rows); row += 8) {
                int64_t i = smaller(row, out.rows - 8), j = smaller(col, out.cols - 4);
                Quad upper[4], lower[4];
                load_transposed(upper, x + i * step + j, step);
                load_transposed(lower, x + (i + 4) * step + j, step);
                UNROLLED for (int k = 0; k < 4; k++) {
                    *(Quad *)(out.data + (j + k) * out.stride + i) = upper[k];
                    *(Quad *)(out.data + (j + k) * out.stride + i + 4) = lower[k];
                }
            }
}

// out[i, j] = x[i * step + j]. The processor foresees long rows too, and fetching them would crowd the cache.
static void transpose(Tile out, const double *x, int64_t step) {
    enum { SHORT_ROW = 32, LONG_ROW = 64 };
    if (out.rows < 4 || out.cols < 4)
        copy_cells(out, (Operand){x, step, 1});
    else if (step <= SHORT_ROW && out.rows >= 8)
        transpose_short_rows(out, x, step);
    else if (out.cols > LONG_ROW)
        transpose_blocks(false, out, x, step);
    else
        transpose_blocks(true, out, x, step);
}

static void fill(double *out, double value, int64_t count) {
    int64_t i = 0;
    for (; i + LANES <= count; i += LANES) vec_store(out + i, vec_of(value));
    if (i < count) vec_store_some(out + i, vec_of(value), count - i);
}

// The C library is slow to start, but writes long runs past the caches.
INLINE void copy_run(double *out, const double *x, int64_t count) {
    enum { LONG_RUN = 1 << 16 };
    if (count >= LONG_RUN) {
        memmove(out, x, (size_t)count * sizeof *out);
        return;
    }
    int64_t i = 0;
    for (; i + LANES <= count; i += LANES) vec_store(out + i, vec_load(x + i));
    if (i < count) vec_store_first(out + i, vec_load_first(x + i, count - i), count - i);
}

static void copy(Tile out, Operand x) {
    if (out.rows == 0) return;
    if (out.rows == 1 && out.stride == 1 && out.cols > 1) {
        copy(tile_of_vector(out.data, out.cols), (Operand){x.data, x.col_step, 0});
    } else if (x.row_step == 0) {
        for (int64_t j = 0; j < out.cols; j++) fill(out.data + j * out.stride, x.data[j * x.col_step], out.rows);
    } else if (x.row_step == 1) {
        for (int64_t j = 0; j < out.cols; j++) copy_run(out.data + j * out.stride, x.data + j * x.col_step, out.rows);
    } else if (x.col_step == 1) {
        transpose(out, x.data, x.row_step);
    } else {
        copy_cells(out, x);
    }
}

static void store(double *out, int64_t row_step, int64_t col_step, Tile x) {
    if (row_step == 1) {
        copy((Tile){out, x.rows, x.cols, col_step}, operand_of_tile(x));
    } else if (col_step == 1) {
        copy((Tile){out, x.cols, x.rows, row_step}, (Operand){x.data, x.stride, 1});
    } else {
        for (int64_t j = 0; j < x.cols; j++)
            for (int64_t i = 0; i < x.rows; i++) out[i * row_step + j * col_step] = x.data[j * x.stride + i];
    }
}

static void load_ints(Tile out, const int32_t *x, int64_t row_step, int64_t col_step) {
    for (int64_t j = 0; j < out.cols; j++) {
        double *to = out.data + j * out.stride;
        const int32_t *from = x + j * col_step;
        int64_t i = 0;
        for (; row_step == 1 && i + LANES <= out.rows; i += LANES) vec_store(to + i, vec_load_ints(from + i));
        for (; i < out.rows; i++) to[i] = int_to_real(from[i * row_step]);
    }
}

static void store_ints(int32_t *out, int64_t row_step, int64_t col_step, Tile x) {
    for (int64_t j = 0; j < x.cols; j++) {
        int32_t *to = out + j * col_step;
        const double *from = x.data + j * x.stride;
        int64_t i = 0;
        for (; row_step == 1 && i + LANES <= x.rows; i += LANES) *(Ints *)(to + i) = vec_to_ints(vec_load(from + i));
        for (; i < x.rows; i++) to[i * row_step] = real_to_int(from[i]);
    }
}

// The first period is copied from x, and the rest from what is already there, twice as much each time.
static void cycle(Tile out, Operand x, int64_t period, int64_t first) {
    int64_t head = smaller(out.rows, period - first), done = smaller(out.rows, period);
    copy(tile_of_vector(out.data, head), (Operand){x.data + first * x.row_step, x.row_step, 0});
    copy(tile_of_vector(out.data + head, done - head), x);
    for (; done < out.rows; done *= 2) copy_run(out.data + done, out.data, smaller(done, out.rows - done));
}

static void repeat(Tile out, Operand x, int64_t period, int64_t each, int64_t first) {
    if (each == 1) {
        cycle(out, x, period, first % period);
        return;
    }
    int64_t index = first / each % period;
    for (int64_t i = 0, run = each - first % each; i < out.rows; i += run, run = each) {
        // Whole vectors, which the next run overwrites in part.
        fill(out.data + i, x.data[index * x.row_step], smaller(run_count(run, LANES) * LANES, out.rows - i));
        if (++index == period) index = 0;
    }
}

static void gather_column(double *out, const double *x, int64_t step, const int32_t *rows, int64_t count) {
    for (int64_t i = 0; i < count; i++) out[i] = rows[i] == NA_INT ? NA_REAL : x[(rows[i] - 1) * step];
}

// Where a source row is contiguous, a few rows at a time are read whole, and those further on are fetched meanwhile.
static void gather_contiguous_rows(Tile out, Operand x, const int32_t *rows) {
    enum { GROUP = 8, DISTANCE = 16 };
    for (int64_t first = 0; first < out.rows; first += GROUP) {
        for (int64_t i = first + DISTANCE; i < smaller(first + DISTANCE + GROUP, out.rows); i++)
            for (int64_t j = 0; j < out.cols && rows[i] != NA_INT; j += LINE_BYTES / sizeof(double))
                __builtin_prefetch(x.data + (rows[i] - 1) * x.row_step + j);
        for (int64_t i = first; i < smaller(first + GROUP, out.rows); i++) {
            Operand row = {rows[i] == NA_INT ? &(double){NA_REAL} : x.data + (rows[i] - 1) * x.row_step, 0,
                           rows[i] != NA_INT};
            for (int64_t j = 0; j < out.cols; j++) out.data[j * out.stride + i] = row.data[j * row.col_step];
        }
    }
}

static void gather(Tile out, Operand x, const int32_t *rows) {
    if (x.col_step == 1 && out.cols > 1) {
        gather_contiguous_rows(out, x, rows);
        return;
    }
    for (int64_t j = 0; j < out.cols; j++)
        gather_column(out.data + j * out.stride, x.data + j * x.col_step, x.row_step, rows, out.rows);
}

static void gather_ints(Tile out, const int32_t *x, int64_t row_step, int64_t col_step, const int32_t *rows) {
    for (int64_t j = 0; j < out.cols; j++)
        for (int64_t i = 0; i < out.rows; i++)
            out.data[j * out.stride + i] =
                rows[i] == NA_INT ? NA_REAL : int_to_real(x[(rows[i] - 1) * row_step + j * col_step]);
}
