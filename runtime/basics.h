// What every layer may need: hints to the compiler, and small arithmetic on counts and places.
#pragma once

#include <stdint.h>

// For a function whose constant arguments choose among its cases, or that must not cost a call.
#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define PRAGMA(...) _Pragma(#__VA_ARGS__)
#define COUNT_OF(array) (sizeof(array) / sizeof(*(array)))

static inline int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t larger(int64_t a, int64_t b) { return a > b ? a : b; }
// Where the bounds cross, a number below `low` still gives `low`.
static inline int64_t clamped(int64_t x, int64_t low, int64_t high) { return x < low ? low : smaller(x, high); }
// How many runs of `size` it takes to cover `count`.
static inline int64_t run_count(int64_t count, int64_t size) { return (count + size - 1) / size; }

// Fibonacci hashing: the high bits of the result depend on all of the key.
static inline uint64_t scrambled(uint64_t key) { return key * UINT64_C(0x9E3779B97F4A7C15); }

// The first i from `first` on that fails the condition, or `end` where none before it does. All that pass must come
// before all that fail. It is a binary search with no branch to mispredict.
#define PARTITION_POINT(i, first, end, condition)                                                                      \
    ({                                                                                                                 \
        int64_t passed = (int64_t)(first)-1;                                                                           \
        for (int64_t open = (end)-passed; open > 1; open -= open / 2) {                                                \
            const int64_t i = passed + open / 2; /* NOLINT(bugprone-macro-parentheses) */                              \
            passed += (condition) ? open / 2 : 0;                                                                      \
        }                                                                                                              \
        passed + 1;                                                                                                    \
    })
