// A stable sort of 64-bit keys.
#pragma once

#include "runtime/scope.h"

// Sorts fewer than 2^31 keys in place. Where `tags` is given, each tag moves with its key.
void radix_sort(Runtime *rt, uint64_t *keys, int32_t *tags, int64_t count);

// Keys that are ordered as the numbers are, and the way back. NaN has no place.
static inline uint64_t real_key(double x) {
    uint64_t bits = real_bits(x);
    return bits ^ ((uint64_t)((int64_t)bits >> 63) | UINT64_C(1) << 63);
}
static inline double real_of_key(uint64_t key) {
    return real_from_bits(key ^ ((uint64_t)((int64_t)~key >> 63) | UINT64_C(1) << 63));
}
static inline uint64_t integer_key(int32_t x) { return (uint64_t)((int64_t)x - INT32_MIN); }
static inline int32_t integer_of_key(uint64_t key) { return (int32_t)((int64_t)key + INT32_MIN); }
