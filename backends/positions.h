// which(), on threads.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

// Writes the places, from 1, of the flags that are 1. The others must be 0.
void find_true_positions(const int32_t *flags, int64_t step, int64_t count, int32_t *positions, int threads);

enum { FLAGS_IN_WORD = 64 };

// A bit for each of the next flags that is TRUE. The product gathers the low bits of eight bytes in its top byte.
static inline uint64_t word_of_flags(const int32_t *flags) {
    uint8_t bytes[FLAGS_IN_WORD];
#pragma omp simd
    for (int k = 0; k < FLAGS_IN_WORD; k++) bytes[k] = (uint8_t)flags[k];
    uint64_t word = 0, eight = 0;
    for (int k = 0; k < FLAGS_IN_WORD; k += sizeof eight) {
        memcpy(&eight, bytes + k, sizeof eight);
        word |= eight * UINT64_C(0x0102040810204080) >> 56 << k;
    }
    return word;
}

// Whether listing by words, in which only the set flags take a turn, is the quicker way.
static inline bool are_rare(int64_t set, int64_t count) { return set < count / 4; }

// Lists the positions, counted from `base`, in the whole words before `stop`. It advances `start` and `next`.
#define LIST_BY_WORDS(flags, start, stop, next, base)                                                                  \
    do {                                                                                                               \
        for (; (start) + FLAGS_IN_WORD <= (stop); (start) += FLAGS_IN_WORD)                                            \
            for (uint64_t word = word_of_flags((flags) + (start)); word; word &= word - 1)                             \
                *(next)++ = (__typeof__(*(next)))((start) + __builtin_ctzll(word) + (base));                           \
    } while (false)
