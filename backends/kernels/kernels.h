// The vector kernels: one table per instruction set, working on column-major tiles of doubles.
//
// Inside a tile, logicals and integers are doubles and their NA is NA_REAL. Pointers need no alignment, nothing is
// touched outside a tile, and any extent may be 0. An element's result never depends on its place or on the tile's
// size; a sum's depends only on the number of terms. Kernels use one thread and never allocate or fail.
#pragma once

#include <stddef.h>

#include "backends/kernels/formula.h"
#include "backends/kernels/lookahead.h"
#include "backends/kernels/mean.h"
#include "runtime/distributions.h"
#include "runtime/scalar.h"

typedef struct Tile {
    double *data;
    int64_t rows, cols;
    int64_t stride; // from one column to the next
} Tile;

// An input whose shape is implied: cell (i, j) is data[i * row_step + j * col_step]. A step of 0 broadcasts, so a
// scalar is {&x, 0, 0}, a column {v, 1, 0} and a row {v, 0, 1}. Element-wise kernels take a row_step of 0 or 1 only.
typedef struct Operand {
    const double *data;
    int64_t row_step, col_step;
} Operand;

static inline Tile tile_of_vector(const double *data, int64_t length) {
    return (Tile){(double *)data, length, 1, length};
}
static inline Tile tile_of_matrix(const double *data, int64_t rows, int64_t cols) {
    return (Tile){(double *)data, rows, cols, rows};
}
static inline Tile tile_slice(Tile tile, int64_t row, int64_t rows, int64_t col, int64_t cols) {
    return (Tile){tile.data + col * tile.stride + row, rows, cols, tile.stride};
}
static inline Operand operand_of_tile(Tile tile) { return (Operand){tile.data, 1, tile.stride}; }
static inline Operand operand_of_scalar(const double *x) { return (Operand){x, 0, 0}; }

// A run of stored cells, or with a step of 0 one that stands for all.
typedef struct Cells {
    const void *data;
    int64_t step;
    bool are_ints;
} Cells;

// The warnings that R would give.
typedef enum KernelWarning {
    KERNEL_NANS_PRODUCED = 1,
    KERNEL_INTEGER_OVERFLOW = 2,
    KERNEL_INTEGER_RANGE = 4,
    KERNEL_FRACTIONAL_COUNT = 8,
    KERNEL_LOST_PRECISION = 16,
} KernelWarning;

enum { KERNEL_WARNING_KINDS = 5 };

// The text for the bit 1 << kind.
static inline const char *kernel_warning_text(int kind) {
    static const char *const texts[KERNEL_WARNING_KINDS] = {
        "NaNs produced", "NAs produced by integer overflow", "NAs introduced by coercion to integer range",
        "non-integer count", "full precision may not have been achieved"};
    return texts[kind];
}

// One per thread. Start it with kernel_state_reset.
typedef struct KernelState {
    unsigned warnings; // KernelWarning bits, only ever set
    Lookahead ahead;
} KernelState;

static inline void kernel_state_reset(KernelState *state) {
    state->warnings = 0;
    lookahead_reset(&state->ahead);
}

typedef enum Metric { METRIC_EUCLIDEAN, METRIC_MAXIMUM, METRIC_MANHATTAN, METRIC_COUNT } Metric;

typedef struct Kernels {
    const char *name;

    // Element-wise. `out` gives the shape, and may be the very cells of an operand.
    void (*unary)(KernelState *state, UnaryOp op, Tile out, Operand x);
    // The same bits for a single number, with no warning.
    double (*unary_of_one)(UnaryOp op, double x);
    void (*binary)(KernelState *state, BinaryOp op, Tile out, Operand x, Operand y);
    // For a RESULT_NUMERIC operator whose result is an integer: overflow and division by zero give NA.
    void (*integer_binary)(KernelState *state, BinaryOp op, Tile out, Operand x, Operand y);
    // The short way from stored cells to stored logicals or integers, for the comparisons, & and |, and + and - of
    // integers. Returns false, having done nothing, for other operators and for operands that must be converted.
    bool (*binary_to_ints)(KernelState *state, BinaryOp op, int32_t *out, int64_t count, Cells x, Cells y);
    // ifelse: NA where the test is NA.
    void (*select)(Tile out, Operand test, Operand yes, Operand no);
    // The function of a column's three operands, of which it may use two. A cell that is not ordinary, or has no vector
    // code, is NaN. Returns whether none is. `out` is no operand's.
    bool (*attempt_distribution)(RmathFunction function, unsigned flags, double *out, const Operand *x, int64_t count);
    // The steps end with ACTION_END, and `state` has no warning set.
    void (*formula)(KernelState *state, FormulaStep *steps, int64_t rows, int64_t cols);

    // Moves. These take operands with any steps, so they also fill, broadcast and transpose.
    void (*copy)(Tile out, Operand x);
    void (*load_ints)(Tile out, const int32_t *x, int64_t row_step, int64_t col_step);
    // Cell (i, j) of x goes to out[i * row_step + j * col_step]. Ints are truncated, and NaN becomes NA_INT.
    void (*store)(double *out, int64_t row_step, int64_t col_step, Tile x);
    void (*store_ints)(int32_t *out, int64_t row_step, int64_t col_step, Tile x);
    // One column: rep(x[1:period], each = each), recycled, from the cell `first` on, which counts from 0.
    void (*repeat)(Tile out, Operand x, int64_t period, int64_t each, int64_t first);
    // out[i, ] = x[rows[i], ], where rows count from 1, are in bounds, and give NA where they are NA_INT.
    void (*gather)(Tile out, Operand x, const int32_t *rows);
    void (*gather_ints)(Tile out, const int32_t *x, int64_t row_step, int64_t col_step, const int32_t *rows);

    // Reductions overwrite `out`. To reduce across tiles, join with reduce_combiner(op), and for a mean use
    // add_to_means.
    void (*reduce_rows)(KernelState *state, ReduceOp op, bool na_rm, double *out, Tile x);    // x.rows results
    void (*reduce_columns)(KernelState *state, ReduceOp op, bool na_rm, double *out, Tile x); // x.cols results
    double (*reduce_all)(KernelState *state, ReduceOp op, bool na_rm, Tile x);
    // As if reduce_rows went on through further columns. Not for a mean.
    void (*fold_rows)(KernelState *state, ReduceOp op, bool na_rm, double *out, Tile x);
    // For a mean, after `done` columns. `tallies` has five columns, of which the first is each row's mean so far.
    void (*fold_row_means)(KernelState *state, bool na_rm, int64_t done, Tile tallies, Tile x);
    // Column j joins means[j * step].
    void (*add_to_means)(KernelState *state, bool na_rm, Mean *means, int64_t step, Tile x);
    // The column, from 1, of each row's largest (REDUCE_MAX) or smallest (REDUCE_MIN) cell: the first of equals, or
    // the last. NA where the row holds a NaN (max.col), or with na_rm only where it holds nothing else (which.max).
    void (*which_in_rows)(ReduceOp op, bool last, bool na_rm, double *out, Tile x);
    // out[i, j] is the distance from a[i, ] to b[, j], summed in order. NaN where a difference is.
    void (*distances)(Metric metric, Tile out, Tile a, Operand b);
    // sums[groups[i], ] += x[i, ], where groups count from 1. Rows whose group is not in 1..sums.rows are skipped.
    void (*add_by_group)(KernelState *state, Tile sums, Tile x, const int32_t *groups);

    // Products. Results never overlap operands. Wide ones go to OpenBLAS, on one thread inside a parallel region.
    // out = a %*% b, where b is a.cols by out.cols, with any steps.
    void (*multiply)(KernelState *state, Tile out, Tile a, Operand b);
    // out += a %*% b, as if multiply went on through further columns of a.
    void (*add_multiply)(KernelState *state, Tile out, Tile a, Operand b);
    // sums += t(a) %*% b
    void (*add_cross)(KernelState *state, Tile sums, Tile a, Tile b);
    // sums += t(a) %*% (a * weights), where weights is a column or NULL. Only the upper triangle is meaningful until
    // tile_mirror_upper is called.
    void (*add_gram)(KernelState *state, Tile sums, Tile a, const double *weights);
} Kernels;

// The widest table that this CPU runs, or the one that the environment variable SAMSARA_KERNELS names, if it runs.
// Look it up once and keep it.
const Kernels *kernels_select(void);
// "avx512", "avx2" or "portable". NULL where the name is unknown or this CPU cannot run it.
const Kernels *kernels_named(const char *name);

void tile_mirror_upper(Tile square);
