// The element-wise kernels: loops over a tile for each operator.
#pragma once

#include "backends/kernels/generic/costly_operators.h"
#include "backends/kernels/generic/moves.h"
#include "backends/kernels/generic/operators.h"
#include "backends/kernels/generic/transcendental.h"

// Vectors per turn of a loop.
enum { BATCH = 4 };

INLINE bool is_flat(Operand x, int64_t rows) { return x.col_step == x.row_step * rows; }

// Makes a tile one long column, where it and its operands have no gaps.
INLINE Tile flattened(Tile out, bool operands_are_flat) {
    return operands_are_flat && out.stride == out.rows ? tile_of_vector(out.data, out.rows * out.cols) : out;
}

// A column of an operand. A broadcast one points at copies of its value and does not advance, so that one loop serves
// both kinds.
typedef struct Stream {
    const double *at;
    int64_t step;
} Stream;

INLINE Stream stream_of(Operand x, int64_t col, double spare[BATCH * LANES]) {
    const double *column = x.data + col * x.col_step;
    if (x.row_step != 0) return (Stream){column, 1};
    Vec value = vec_of(*column);
    UNROLLED for (int k = 0; k < BATCH; k++) vec_store(spare + k * LANES, value);
    return (Stream){spare, 0};
}

INLINE void unary_run(UnaryOp op, double *out, const double *x, int64_t count) {
    int64_t i = 0;
    for (; i + LANES <= count; i += LANES) vec_store(out + i, vec_unary(op, vec_load(x + i)));
    if (i < count) vec_store_some(out + i, vec_unary(op, vec_load_first(x + i, count - i)), count - i);
}

// Makes NA of what an integer cannot hold, and 0 of -0. Returns whether a number was lost.
static bool confine_to_integers(Tile out) {
    Mask lost = {0};
    for (int64_t j = 0; j < out.cols; j++)
        for (int64_t i = 0; i < out.rows; i += LANES) {
            double *cells = out.data + j * out.stride + i;
            Vec v = vec_load_some(cells, out.rows - i);
            lost |= IS_GREATER(vec_abs(v), INT32_MAX);
            vec_store_some(cells, vec_where(IS_AT_MOST(vec_abs(v), INT32_MAX), v + 0.0, vec_of(NA_REAL)), out.rows - i);
        }
    return mask_any(lost);
}

#define UNARY_CASE(op)                                                                                                 \
    case op: unary_run(op, out, x, count); break

static void unary_column(KernelState *state, UnaryOp op, double *out, const double *x, int64_t count) {
    switch (op) {
        UNARY_CASE(UNARY_NEGATE);
        UNARY_CASE(UNARY_NOT);
        UNARY_CASE(UNARY_ABS);
        UNARY_CASE(UNARY_SIGN);
        UNARY_CASE(UNARY_FLOOR);
        UNARY_CASE(UNARY_CEILING);
        UNARY_CASE(UNARY_TRUNC);
        UNARY_CASE(UNARY_ROUND);
        UNARY_CASE(UNARY_IS_NA);
        UNARY_CASE(UNARY_IS_NAN);
        UNARY_CASE(UNARY_IS_FINITE);
        UNARY_CASE(UNARY_IS_INFINITE);
        UNARY_CASE(UNARY_AS_LOGICAL);
        UNARY_CASE(UNARY_AS_INTEGER);
        UNARY_CASE(UNARY_AS_REAL);
    default: map_transcendental(state, op, out, x, count);
    }
}

static void unary(KernelState *state, UnaryOp op, Tile out, Operand x) {
    out = flattened(out, is_flat(x, out.rows));
    if (out.rows == 0) return;
    for (int64_t j = 0; j < out.cols; j++) {
        double *column = out.data + j * out.stride;
        unary_column(state, op, column, x.data + j * x.col_step, x.row_step ? out.rows : 1);
        if (x.row_step == 0) fill(column, *column, out.rows);
    }
    if (op == UNARY_AS_INTEGER && confine_to_integers(out)) state->warnings |= KERNEL_INTEGER_RANGE;
}

INLINE void binary_tile(KernelState *state, BinaryOp op, Tile out, Operand x, Operand y) {
    _Alignas(Vec) double spare[2][BATCH * LANES];
    for (int64_t j = 0; j < out.cols; j++) {
        Stream a = stream_of(x, j, spare[0]), b = stream_of(y, j, spare[1]);
        double *to = out.data + j * out.stride;
        int64_t left = out.rows;
        for (; left >= BATCH * LANES; left -= BATCH * LANES, to += BATCH * LANES) {
            lookahead_fetch(&state->ahead, op == BINARY_DIVIDE ? 2 : 1);
            UNROLLED for (int i = 0; i < BATCH * LANES; i += LANES) {
                vec_store(to + i, vec_binary(op, vec_load(a.at + i), vec_load(b.at + i)));
            }
            a.at += a.step * BATCH * LANES;
            b.at += b.step * BATCH * LANES;
        }
        for (int64_t i = 0; i < left; i += LANES) {
            Vec result = vec_binary(op, vec_load_some(a.at + i, left - i), vec_load_some(b.at + i, left - i));
            vec_store_some(to + i, result, left - i);
        }
    }
}

static void binary(KernelState *state, BinaryOp op, Tile out, Operand x, Operand y);

// The short cuts give the same bits as real_pow.
static void power(KernelState *state, Tile out, Operand x, Operand y) {
    if (y.row_step == 0 && y.col_step != 0) {
        for (int64_t j = 0; j < out.cols; j++)
            power(state, tile_slice(out, 0, out.rows, j, 1), (Operand){x.data + j * x.col_step, x.row_step, 0},
                  operand_of_scalar(y.data + j * y.col_step));
        return;
    }
    double exponent = y.row_step == 0 && y.col_step == 0 ? *y.data : NAN;
    if (exponent == 2) {
        binary(state, BINARY_MULTIPLY, out, x, x);
    } else if (exponent == 0.5 || exponent == -1) {
        // Adding zero clears the sign of -0, which R's ^ ignores.
        binary(state, BINARY_ADD, out, x, operand_of_scalar(&(double){0}));
        unsigned warnings = state->warnings;
        if (exponent == 0.5)
            unary(state, UNARY_SQRT, out, operand_of_tile(out));
        else
            binary(state, BINARY_DIVIDE, out, operand_of_scalar(&(double){1}), operand_of_tile(out));
        state->warnings = warnings;
    } else {
        costly_binary(BINARY_POWER, out, x, y);
    }
}

#define BINARY_CASE(op)                                                                                                \
    case op: binary_tile(state, op, out, x, y); break

static void binary(KernelState *state, BinaryOp op, Tile out, Operand x, Operand y) {
    out = flattened(out, is_flat(x, out.rows) && is_flat(y, out.rows));
    if (out.rows == 0 || out.cols == 0) return;
    switch (op) {
        BINARY_CASE(BINARY_ADD);
        BINARY_CASE(BINARY_SUBTRACT);
        BINARY_CASE(BINARY_MULTIPLY);
        BINARY_CASE(BINARY_DIVIDE);
        BINARY_CASE(BINARY_EQUAL);
        BINARY_CASE(BINARY_NOT_EQUAL);
        BINARY_CASE(BINARY_LESS);
        BINARY_CASE(BINARY_LESS_EQUAL);
        BINARY_CASE(BINARY_AND);
        BINARY_CASE(BINARY_OR);
        BINARY_CASE(BINARY_MIN);
        BINARY_CASE(BINARY_MAX);
        BINARY_CASE(BINARY_MIN_PRESENT);
        BINARY_CASE(BINARY_MAX_PRESENT);
    case BINARY_GREATER: binary(state, BINARY_LESS, out, y, x); break;
    case BINARY_GREATER_EQUAL: binary(state, BINARY_LESS_EQUAL, out, y, x); break;
    case BINARY_POWER: power(state, out, x, y); break;
    default: costly_binary(op, out, x, y);
    }
}

static void integer_binary(KernelState *state, BinaryOp op, Tile out, Operand x, Operand y) {
    // The quotient of two 32-bit integers never rounds up to a whole number.
    binary(state, op == BINARY_FLOOR_DIVIDE ? BINARY_DIVIDE : op, out, x, y);
    if (op == BINARY_FLOOR_DIVIDE) unary(state, UNARY_FLOOR, out, operand_of_tile(out));
    if (confine_to_integers(out) && op != BINARY_FLOOR_DIVIDE) state->warnings |= KERNEL_INTEGER_OVERFLOW;
}

INLINE Vec vec_select(Vec test, Vec yes, Vec no) {
    return na_where(vec_is_nan(test), vec_where(IS_EQUAL(test, 0), no, yes));
}

static void select_cells(Tile out, Operand test, Operand yes, Operand no) {
    _Alignas(Vec) double spare[3][BATCH * LANES];
    out = flattened(out, is_flat(test, out.rows) && is_flat(yes, out.rows) && is_flat(no, out.rows));
    for (int64_t j = 0; j < out.cols && out.rows > 0; j++) {
        Stream t = stream_of(test, j, spare[0]), a = stream_of(yes, j, spare[1]), b = stream_of(no, j, spare[2]);
        double *to = out.data + j * out.stride;
        int64_t left = out.rows;
        for (; left >= LANES; left -= LANES, to += LANES) {
            vec_store(to, vec_select(vec_load(t.at), vec_load(a.at), vec_load(b.at)));
            t.at += t.step * LANES;
            a.at += a.step * LANES;
            b.at += b.step * LANES;
        }
        if (left == 0) continue;
        Vec result = vec_select(vec_load_first(t.at, left), vec_load_first(a.at, left), vec_load_first(b.at, left));
        vec_store_some(to, result, left);
    }
}
