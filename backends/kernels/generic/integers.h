// Lone operators whose results are stored as logicals or integers. Integer operands stay so, twice as many to a vector.
#pragma once

#include "backends/kernels/generic/operators.h"

#include <string.h>

typedef int32_t Words __attribute__((vector_size(sizeof(Vec)), aligned(4), may_alias));
typedef uint32_t WrappingWords __attribute__((vector_size(sizeof(Vec))));
enum { WORDS = 2 * LANES };

INLINE Words words_or_na(Words missing, Words x) { return (x & ~missing) | (missing & NA_INT); }

// The highest bit of `wrapped` says that the result has left the range of 32 bits.
INLINE Words checked(Words result, Words wrapped, Words missing, Words *lost) {
    Words overflows = ((wrapped >> 31) | (result == NA_INT)) & ~missing;
    *lost |= overflows;
    return words_or_na(missing | overflows, result);
}

INLINE Words words_binary(BinaryOp op, Words x, Words y, Words *lost) {
    Words missing = (x == NA_INT) | (y == NA_INT);
    Words sum = (Words)((WrappingWords)x + (WrappingWords)y), gap = (Words)((WrappingWords)x - (WrappingWords)y);
    switch (op) {
    case BINARY_ADD: return checked(sum, (x ^ sum) & (y ^ sum), missing, lost);
    case BINARY_SUBTRACT: return checked(gap, (x ^ y) & (x ^ gap), missing, lost);
    case BINARY_EQUAL: return words_or_na(missing, (x == y) & 1);
    case BINARY_NOT_EQUAL: return words_or_na(missing, (x != y) & 1);
    case BINARY_LESS: return words_or_na(missing, (x < y) & 1);
    case BINARY_LESS_EQUAL: return words_or_na(missing, (x <= y) & 1);
    case BINARY_AND: return (x != 0) & (y != 0) & words_or_na(missing, (Words){0} + 1);
    default: {
        Words holds = ((x | y) & INT32_MAX) != 0;
        return (holds & 1) | (~holds & (x | y));
    }
    }
}

INLINE void block_to_ints(BinaryOp op, bool of_ints, int32_t *out, const void *x, const void *y, Words *lost) {
    if (of_ints) {
        *(Words *)out = words_binary(op, *(const Words *)x, *(const Words *)y, lost);
        return;
    }
    UNROLLED for (int i = 0; i < WORDS; i += LANES) {
        Vec result = vec_binary(op, vec_load((const double *)x + i), vec_load((const double *)y + i));
        *(Ints *)(out + i) = vec_to_ints(result);
    }
}

// A block of an operand: the copies of its one value, or its last cells, padded.
typedef union Padded {
    _Alignas(Vec) double reals[WORDS];
    int32_t ints[WORDS];
} Padded;

INLINE const char *block_of(Cells x, int64_t first) {
    return (const char *)x.data + first * x.step * (int64_t)(x.are_ints ? sizeof(int32_t) : sizeof(double));
}

static const void *last_block(Cells x, int64_t first, int64_t count, Padded *room) {
    if (x.step == 0) return x.data;
    *room = (Padded){0};
    return memcpy(room, block_of(x, first), (size_t)(block_of(x, count) - block_of(x, first)));
}

INLINE void run_to_ints(KernelState *state, BinaryOp op, bool of_ints, int32_t *out, int64_t count, Cells x, Cells y) {
    Words lost = {0};
    int64_t i = 0;
    for (; i + WORDS <= count; i += WORDS) block_to_ints(op, of_ints, out + i, block_of(x, i), block_of(y, i), &lost);
    if (i < count) {
        Padded rooms[3];
        block_to_ints(op, of_ints, rooms[2].ints, last_block(x, i, count, &rooms[0]),
                      last_block(y, i, count, &rooms[1]), &lost);
        memcpy(out + i, rooms[2].ints, (size_t)(count - i) * sizeof *out);
    }
    if (op <= BINARY_SUBTRACT && mask_any(IS_UNEQUAL((Vec)lost, 0))) state->warnings |= KERNEL_INTEGER_OVERFLOW;
}

// Gives a broadcast operand the other's kind, and a block of copies. Returns false where an operand cannot have it.
static bool adapt(Cells *x, bool to_ints, Padded *room) {
    if (x->step != 0) return x->are_ints == to_ints;
    double value = x->are_ints ? int_to_real(*(const int32_t *)x->data) : *(const double *)x->data;
    if (to_ints && !x->are_ints && int_to_real(real_to_int(value)) != value) return false;
    for (int i = 0; i < WORDS && to_ints; i++) room->ints[i] = real_to_int(value);
    for (int i = 0; i < WORDS && !to_ints; i++) room->reals[i] = value;
    *x = (Cells){room, 0, to_ints};
    return true;
}

#define TO_INTS_CASE(op)                                                                                               \
    case op:                                                                                                           \
        of_ints ? run_to_ints(state, op, true, out, count, x, y) : run_to_ints(state, op, false, out, count, x, y);    \
        return true

static bool binary_to_ints(KernelState *state, BinaryOp op, int32_t *out, int64_t count, Cells x, Cells y) {
    if (op == BINARY_GREATER) return binary_to_ints(state, BINARY_LESS, out, count, y, x);
    if (op == BINARY_GREATER_EQUAL) return binary_to_ints(state, BINARY_LESS_EQUAL, out, count, y, x);
    bool of_ints = x.step != 0 ? x.are_ints : y.are_ints;
    Padded rooms[2];
    if (op < BINARY_EQUAL && !(x.are_ints && y.are_ints)) return false;
    if (!adapt(&x, of_ints, &rooms[0]) || !adapt(&y, of_ints, &rooms[1])) return false;
    switch (op) {
    case BINARY_ADD: run_to_ints(state, BINARY_ADD, true, out, count, x, y); return true;
    case BINARY_SUBTRACT:
        run_to_ints(state, BINARY_SUBTRACT, true, out, count, x, y);
        return true;
        TO_INTS_CASE(BINARY_EQUAL);
        TO_INTS_CASE(BINARY_NOT_EQUAL);
        TO_INTS_CASE(BINARY_LESS);
        TO_INTS_CASE(BINARY_LESS_EQUAL);
        TO_INTS_CASE(BINARY_AND);
        TO_INTS_CASE(BINARY_OR);
    default: return false;
    }
}
