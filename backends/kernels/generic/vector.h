// Small operations on vectors, built on what the instruction set supplies, and the fetching of the next tile.
#pragma once

#include "backends/kernels/generic/types.h"

enum { LINE_CELLS = LINE_BYTES / sizeof(double), REGISTERS = LANES == 8 ? 32 : 16 };

// Subtracting zero broadcasts, and unlike adding it keeps the sign of zero.
INLINE Vec vec_of(double x) { return x - (Vec){0}; }
INLINE Vec vec_load(const double *x) { return *(const UnalignedVec *)x; }
INLINE void vec_store(double *out, Vec x) { *(UnalignedVec *)out = x; }

INLINE Vec vec_load_some(const double *x, int64_t count) {
    return count >= LANES ? vec_load(x) : vec_load_first(x, count);
}

typedef int32_t Ints __attribute__((vector_size(4 * LANES), aligned(4), may_alias));

#if (LANES == 4 && defined(__AVX__)) || (LANES == 8 && defined(__AVX512F__))

// Keeps a vector that several instructions use in a register. The compiler would otherwise load it anew for each, and
// a product would be bound by its loads.
INLINE Vec vec_held(Vec x) {
    __asm__("" : "+v"(x));
    return x;
}

// Has the vector computed where the source says. The compiler would otherwise put each chain of steps in one piece.
INLINE Vec vec_in_turn(Vec x) {
    __asm__ volatile("" : "+v"(x));
    return x;
}

#define IN_ORDER(instruction, operator, x, y) __asm__("v" instruction " %2, %1, %0" : "=v"(x) : "v"(x), "vm"(y))

// The processor makes NA_INT of NaN and of whatever is too large.
INLINE Ints vec_to_ints(Vec x) {
    Ints whole;
    __asm__("vcvttpd2dq %1, %0" : "=v"(whole) : "v"(x));
    return whole;
}

INLINE Vec vec_widen(Ints x) {
    Vec wide;
    __asm__("vcvtdq2pd %1, %0" : "=v"(wide) : "vm"(x));
    return wide;
}

// These write past the caches, which saves reading the line first. `out` is aligned to their size.
INLINE void vec_stream(double *out, Vec x) { __asm__("vmovntpd %1, %0" : "=m"(*(UnalignedVec *)out) : "v"(x)); }
INLINE void ints_stream(int32_t *out, Ints x) { __asm__("vmovntdq %1, %0" : "=m"(*(Ints *)out) : "v"(x)); }

#else

INLINE Ints vec_to_ints(Vec x) {
    Ints whole;
    UNROLLED for (int lane = 0; lane < LANES; lane++) whole[lane] = real_to_int(x[lane]);
    return whole;
}

INLINE Vec vec_widen(Ints x) { return __builtin_convertvector(x, Vec); }
INLINE void vec_stream(double *out, Vec x) { vec_store(out, x); }
INLINE void ints_stream(int32_t *out, Ints x) { *(Ints *)out = x; }
INLINE Vec vec_held(Vec x) { return x; }
INLINE Vec vec_in_turn(Vec x) { return x; }

#if LANES == 2 && defined(__SSE2__) && !defined(__AVX__)
#define IN_ORDER(instruction, operator, x, y) __asm__(instruction " %1, %0" : "+x"(x) : "x"(y))
#else
#define IN_ORDER(instruction, operator, x, y) ((x) = (x) operator(y))
#endif

#endif

// Of NA and NaN the processor keeps the first, as R does, so the compiler must not exchange the operands.
INLINE Vec vec_add(Vec x, Vec y) {
    IN_ORDER("addpd", +, x, y);
    return x;
}

INLINE Vec vec_multiply(Vec x, Vec y) {
    IN_ORDER("mulpd", *, x, y);
    return x;
}

INLINE void vec_store_some(double *out, Vec x, int64_t count) {
    count >= LANES ? vec_store(out, x) : vec_store_first(out, x, count);
}

// Comparisons of a vector with another, or with a number.
#define IS_LESS(x, y) mask_less(x, (y) - (Vec){0})
#define IS_AT_MOST(x, y) mask_at_most(x, (y) - (Vec){0})
#define IS_GREATER(x, y) mask_less((y) - (Vec){0}, x)
#define IS_AT_LEAST(x, y) mask_at_most((y) - (Vec){0}, x)
#define IS_EQUAL(x, y) mask_equal(x, (y) - (Vec){0})
#define IS_UNEQUAL(x, y) mask_unequal(x, (y) - (Vec){0})

INLINE bool mask_any(Mask mask) { return mask_bits(mask) != 0; }
INLINE Vec vec_truth(Mask condition) { return vec_only(condition, vec_of(1)); }
INLINE Mask vec_is_nan(Vec x) { return vec_unordered(x, x); }
INLINE Mask vec_is_number(Vec x) { return mask_equal(x, x); }
INLINE Vec vec_abs(Vec x) { return (Vec)((Bits)x & INT64_MAX); }
// x, negated where the highest bit of `sign` is set.
INLINE Vec vec_flip(Vec x, Vec sign) { return (Vec)((Bits)x ^ ((Bits)sign & ~(uint64_t)INT64_MAX)); }

// NA is known by its lower half, which is compared as the fraction of a number.
INLINE Mask vec_is_na(Vec x) {
    Vec lower = (Vec)(((Bits)x & UINT32_MAX) | real_bits(0x1p52));
    return vec_is_nan(x) & IS_EQUAL(lower, 0x1p52 + (uint32_t)real_bits(NA_REAL));
}

INLINE Vec vec_load_ints(const int32_t *x) {
    Vec wide = vec_widen(*(const Ints *)x);
    return vec_where(IS_EQUAL(wide, NA_INT), vec_of(NA_REAL), wide);
}

#define ZIPPED_LANE(lane, run, odd) (((lane) & (run) ? LANES + (lane) - (run) : (lane)) + (odd) * (run))
#define ZIPPED(run, odd) __builtin_shufflevector(x, y, EACH_LANE(ZIPPED_LANE, (run) % LANES, odd))

// The even runs of `run` lanes, or the odd ones, from x and y in turn.
INLINE Vec zipped(Vec x, Vec y, int run, bool odd) {
    if (run == 1) return odd ? ZIPPED(1, 1) : ZIPPED(1, 0);
    if (run == 2) return odd ? ZIPPED(2, 1) : ZIPPED(2, 0);
    return odd ? ZIPPED(4, 1) : ZIPPED(4, 0);
}

INLINE double vec_sum(Vec x) {
    UNROLLED for (int half = LANES / 2; half > 0; half /= 2) {
        UNROLLED for (int lane = 0; lane < half; lane++) x[lane] += x[lane + half];
    }
    return x[0];
}

// How many cells ahead to fetch: for each of many columns that are read side by side, for one of a few, and for one
// alone, which must keep memory busy by itself.
enum { NEAR_DISTANCE = 48, FAR_DISTANCE = 192, LONE_DISTANCE = 576 };

// The cell need not exist.
INLINE void fetch_cell(const double *cells, int64_t index) {
    __builtin_prefetch((const void *)((uintptr_t)cells + (uintptr_t)index * sizeof *cells)); // NOLINT(*-int-to-ptr)
}

// Fetches `count` cells a little further down a column.
INLINE void fetch_near(const double *cells, int count) {
    UNROLLED for (int at = 0; at < count; at += LINE_CELLS) fetch_cell(cells, at + NEAR_DISTANCE);
}

// Fetches `count` cells far ahead of a row. Near the end of the column it goes on to the next, `stride` cells on.
INLINE void fetch_far(const double *column, int64_t row, int count, int64_t distance, int64_t rows, int64_t stride) {
    int64_t later = row + smaller(distance, rows);
    if (later >= rows && stride != 0) later += stride - rows;
    UNROLLED for (int at = 0; at < count; at += LINE_CELLS) fetch_cell(column, later + at);
}

// A tight loop holds the lookahead's run in registers, and puts it back when it ends.
INLINE void take_turns(Lookahead *ahead, Fetch *run, int turns) {
    UNROLLED for (int turn = 0; turn < turns; turn++) {
        __builtin_prefetch((const void *)run->next, 0, 2); // NOLINT(performance-no-int-to-ptr)
        run->next += run->pace;
    }
    if (UNLIKELY(run->next > run->end)) *run = lookahead_advance(ahead, run->pace);
}

INLINE void put_back(Lookahead *ahead, Fetch run, int64_t turns_taken) {
    ahead->run = run;
    ahead->turns += turns_taken;
}

INLINE void lookahead_fetch(Lookahead *ahead, int turns) {
    ahead->turns += turns;
    Fetch run = ahead->run;
    if (run.pace == 0) return;
    take_turns(ahead, &run, turns);
    ahead->run = run;
}
