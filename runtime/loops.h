// Loops over cells that do not depend on each other, for work that the tile engine does not do. They run on all
// threads where there is enough to share, and else pay nothing for it. A body may neither allocate nor raise an error.
#pragma once

#include <string.h>

#include "runtime/clones.h"
#include "runtime/runtime.h"

// The fewest turns that are worth sharing, where each takes about a nanosecond, and where it takes ten or more.
enum { MANY_CHEAP_TURNS = 1 << 16, MANY_DEAR_TURNS = 1 << 12 };

// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses)
#define SHARED_LOOP(rt, i, count, least, alone, shared, ...)                                                           \
    do {                                                                                                               \
        int64_t i##_end = (count);                                                                                     \
        if (i##_end < (least) || (rt)->options.threads == 1) {                                                         \
            alone for (int64_t i = 0; i < i##_end; i++) { __VA_ARGS__; }                                               \
        } else {                                                                                                       \
            shared for (int64_t i = 0; i < i##_end; i++) { __VA_ARGS__; }                                              \
        }                                                                                                              \
    } while (false)
// NOLINTEND(bugprone-macro-parentheses)

// A body that can be vectorized: EACH_CELL(rt, i, count, out[i] = x[i] + 1).
#define EACH_CELL(rt, i, count, ...) FOLD_CELLS(rt, i, count, , __VA_ARGS__)
// The same with OpenMP's clauses: FOLD_CELLS(rt, i, count, reduction(+ : total), total += x[i]).
#define FOLD_CELLS(rt, i, count, clauses, ...)                                                                         \
    SHARED_LOOP(rt, i, count, MANY_CHEAP_TURNS, PRAGMA(omp simd clauses),                                         \
                PRAGMA(omp parallel for simd clauses num_threads((rt)->options.threads)), __VA_ARGS__)
// Any body, shared from `least` turns on.
#define EACH_TURN(rt, i, count, least, ...)                                                                            \
    SHARED_LOOP(rt, i, count, least, , PRAGMA(omp parallel for num_threads((rt)->options.threads)), __VA_ARGS__)
// clang-format on

// A long range cut into one part for each thread, for a loop that carries something from turn to turn.
enum { MOST_PARTS = 64 };

static inline int part_count(const Runtime *rt, int64_t count) {
    int64_t worthwhile = count / (MANY_CHEAP_TURNS / 2), threads = rt->options.threads;
    if (worthwhile < 2) return 1;
    threads = smaller(threads, MOST_PARTS);
    return (int)smaller(worthwhile, threads);
}

typedef struct LoopRange {
    int64_t part, start, end, count;
} LoopRange;

static inline LoopRange loop_range(int64_t count, int64_t part, int parts) {
    int64_t start = parts == 1 ? 0 : count * part / parts, end = parts == 1 ? count : count * (part + 1) / parts;
    return (LoopRange){part, start, end, end - start};
}

#define EACH_RANGE(rt, range, count, parts, ...)                                                                       \
    EACH_TURN(rt, range##_part, parts, 2, const LoopRange range = loop_range(count, range##_part, parts); __VA_ARGS__)

// memcpy()
static inline void copy_bytes(const Runtime *rt, void *to, const void *from, size_t bytes) {
    int parts = part_count(rt, (int64_t)bytes / 16);
    EACH_RANGE(rt, range, (int64_t)bytes, parts,
               memcpy((char *)to + range.start, (const char *)from + range.start, (size_t)range.count));
}

// The least and the greatest of some integers, among which NA is the least.
typedef struct IntegerSpan {
    int32_t low, high;
} IntegerSpan;
IntegerSpan integer_span(const Runtime *rt, const int32_t *cells, int64_t count);
