// Counts the flags of each segment, and then lets each segment write its own part of the result.
#include "backends/positions.h"

enum { SEGMENTS = 64, WORTH_THREADS = 1 << 17 };

static int64_t count_flags(const int32_t *flags, int64_t step, int64_t start, int64_t end) {
    int32_t count = 0;
    if (step == 1) {
#pragma omp simd reduction(+ : count) simdlen(16)
        for (int64_t i = start; i < end; i++) count += flags[i];
        return count;
    }
    for (int64_t i = start; i < end; i++) count += flags[i * step];
    return count;
}

typedef int32_t Four __attribute__((vector_size(16), aligned(4), may_alias));

// Lists the places of four flags at a time from `*start` on, while there is room for four. Returns where the list ends.
static int32_t *list_by_fours(const int32_t *flags, int64_t *start, int32_t *next, const int32_t *end) {
    static const Four places[16] = {{0}, {1},    {2},    {1, 2},    {3},    {1, 3},    {2, 3},    {1, 2, 3},
                                    {4}, {1, 4}, {2, 4}, {1, 2, 4}, {3, 4}, {1, 3, 4}, {2, 3, 4}, {1, 2, 3, 4}};
    static const uint8_t counts[16] = {0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4};
    int64_t i = *start;
    for (Four first = (Four){0} + (int32_t)i; end - next >= 4; i += 4, first += 4) {
        int pattern = (flags[i] + 2 * flags[i + 1]) + 4 * (flags[i + 2] + 2 * flags[i + 3]);
        *(Four *)next = first + places[pattern];
        next += counts[pattern];
    }
    *start = i;
    return next;
}

void find_true_positions(const int32_t *flags, int64_t step, int64_t count, int32_t *positions, int threads) {
    int64_t found[SEGMENTS];
#pragma omp parallel num_threads(threads) if (count >= WORTH_THREADS)
    {
#pragma omp for schedule(dynamic)
        for (int64_t k = 0; k < SEGMENTS; k++)
            found[k] = count_flags(flags, step, count * k / SEGMENTS, count * (k + 1) / SEGMENTS);
#pragma omp for schedule(dynamic) nowait
        for (int64_t k = 0; k < SEGMENTS; k++) {
            int32_t *next = positions;
            for (int64_t before = 0; before < k; before++) next += found[before];
            int64_t start = count * k / SEGMENTS, stop = count * (k + 1) / SEGMENTS;
            const int32_t *end = next + found[k];
            if (step == 1 && are_rare(found[k], stop - start)) LIST_BY_WORDS(flags, start, stop, next, 1);
            if (step == 1) next = list_by_fours(flags, &start, next, end);
            // Each place is written, and kept only where its flag is set, so there is no branch to mispredict.
            for (int64_t i = start; next < end; next += flags[i++ * step]) *next = (int32_t)i + 1;
        }
    }
}
