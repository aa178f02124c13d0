// Small operations on vectors, built on what the instruction set supplies, and the fetching of the next tile.
#pragma once

#include "backends/kernels/generic/types.h"

enum { LINE_BYTES = 64, LINE_CELLS = LINE_BYTES / sizeof(double) };

INLINE int64_t at_most(int64_t x, int64_t limit) { return x < limit ? x : limit; }

// Subtracting zero broadcasts, and unlike adding it keeps the sign of zero.
INLINE Vec vec_of(double x) { return x - (Vec){0}; }
INLINE Vec vec_load(const double *x) { return *(const UnalignedVec *)x; }
INLINE void vec_store(double *out, Vec x) { *(UnalignedVec *)out = x; }

INLINE Vec vec_load_some(const double *x, int64_t count) {
    return count >= LANES ? vec_load(x) : vec_load_first(x, count);
}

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

// Of NA and NaN the processor keeps the first, as R does, so the compiler must not exchange the operands.
INLINE Vec vec_add(Vec x, Vec y) {
    __asm__("vaddpd %2, %1, %0" : "=v"(x) : "v"(x), "vm"(y));
    return x;
}

INLINE Vec vec_multiply(Vec x, Vec y) {
    __asm__("vmulpd %2, %1, %0" : "=v"(x) : "v"(x), "vm"(y));
    return x;
}

#else

INLINE Vec vec_held(Vec x) { return x; }
INLINE Vec vec_in_turn(Vec x) { return x; }
INLINE Vec vec_add(Vec x, Vec y) { return x + y; }
INLINE Vec vec_multiply(Vec x, Vec y) { return x * y; }

#endif

INLINE void vec_store_some(double *out, Vec x, int64_t count) {
    if (count >= LANES) {
        vec_store(out, x);
        return;
    }
    UNROLLED for (int lane = 0; lane < LANES - 1; lane++) {
        if (lane < count) out[lane] = x[lane];
    }
}

#define vec_where(condition, yes, no) vec_by_sign((Mask)(condition), yes, no)
#define vec_truth(condition) ((Vec)((Mask)(condition) & (Mask)vec_of(1)))
#define vec_any(condition) mask_any((Mask)(condition))

INLINE bool mask_any(Mask mask) { return mask_bits(mask) != 0; }
INLINE Mask vec_is_nan(Vec x) { return vec_unordered(x, x); }
INLINE Mask vec_is_na(Vec x) { return vec_is_nan(x) & (Mask)(((Bits)x & UINT32_MAX) == (uint32_t)real_bits(NA_REAL)); }
INLINE Vec vec_abs(Vec x) { return (Vec)((Mask)x & INT64_MAX); }
// x, negated where the highest bit of `sign` is set.
INLINE Vec vec_flip(Vec x, Mask sign) { return (Vec)((Mask)x ^ (sign & INT64_MIN)); }

INLINE double vec_sum(Vec x) {
    UNROLLED for (int half = LANES / 2; half > 0; half /= 2) {
        UNROLLED for (int lane = 0; lane < half; lane++) x[lane] += x[lane + half];
    }
    return x[0];
}

// How many cells ahead to fetch: for each of many columns that are read side by side, and for one of a few.
enum { NEAR_DISTANCE = 48, FAR_DISTANCE = 192 };

// The cell need not exist.
INLINE void fetch_cell(const double *cells, int64_t index) {
    __builtin_prefetch((const void *)((uintptr_t)cells + (uintptr_t)index * sizeof *cells)); // NOLINT(*-int-to-ptr)
}

// Fetches `count` cells far ahead of a row. Near the end of the column it goes on to the next, `stride` cells on.
INLINE void fetch_far(const double *column, int64_t row, int count, int64_t rows, int64_t stride) {
    int64_t later = row + at_most(FAR_DISTANCE, rows);
    if (later >= rows && stride != 0) later += stride - rows;
    UNROLLED for (int at = 0; at < count; at += LINE_CELLS) fetch_cell(column, later + at);
}

// Takes the next run of the last region. Returns false when nothing is left to fetch.
INLINE bool lookahead_advance(Lookahead *ahead) {
    if (ahead->region_count == 0) return false;
    Region *region = &ahead->regions[ahead->region_count - 1];
    ahead->next = region->start - (uintptr_t)region->start % LINE_BYTES;
    ahead->end = region->start + region->bytes;
    ahead->bytes_left -= region->bytes;
    if (--region->count == 0)
        ahead->region_count--;
    else
        region->start += region->stride;
    return true;
}

// Fetches into the second-level cache. Memory delivers a line in about ten cycles, so a kernel asks for one line for
// each ten cycles of its own work: more would stall it, and fewer would leave memory idle.
INLINE void lookahead_fetch(Lookahead *ahead, int lines) {
    if (ahead->next == ahead->end && !lookahead_advance(ahead)) return;
    const char *next = ahead->next;
    if (UNLIKELY(ahead->end - next <= lines * LINE_BYTES)) {
        for (int64_t offset = 0; offset < ahead->end - next; offset += LINE_BYTES)
            __builtin_prefetch(next + offset, 0, 2);
        ahead->next = ahead->end;
        return;
    }
    UNROLLED for (int line = 0; line < lines; line++) __builtin_prefetch(next + line * LINE_BYTES, 0, 2);
    ahead->next = next + lines * LINE_BYTES;
}

// What a tight loop fetches, `step` bytes on each turn.
typedef struct Fetch {
    uintptr_t next, step;
} Fetch;

// It may run on past the region, into the tile after next. With nothing left to fetch, the loop fetches `cached`.
INLINE Fetch lookahead_take(Lookahead *ahead, int64_t turns, int64_t step, const void *cached) {
    if (ahead->next == ahead->end && !lookahead_advance(ahead)) return (Fetch){(uintptr_t)cached, 0};
    Fetch fetch = {(uintptr_t)ahead->next, (uintptr_t)step};
    ahead->next += at_most(turns * step, ahead->end - ahead->next);
    return fetch;
}

INLINE void fetch_next(Fetch *fetch) {
    __builtin_prefetch((const void *)fetch->next, 0, 2); // NOLINT(performance-no-int-to-ptr)
    fetch->next += fetch->step;
}
