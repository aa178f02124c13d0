// A radix sort from the most significant end. Each level spreads the range that its keys really span over the buckets,
// so shared leading bits cost nothing, and most inputs are done in two or three passes.
#include "library/vectors/radix.h"

#include <string.h>

enum { FEW_KEYS = 24, DIGIT_BITS = 11, BUCKET_LIMIT = 1 << DIGIT_BITS, TASK_KEYS = 1 << 12, PARALLEL_KEYS = 1 << 17 };

typedef struct Items {
    uint64_t *keys;
    int32_t *tags; // or NULL
} Items;

static inline Items from_place(Items items, int64_t place) {
    return (Items){items.keys + place, items.tags ? items.tags + place : NULL};
}

// `to` may be `from`.
static void insertion_sort(Items to, Items from, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        uint64_t key = from.keys[i];
        int32_t tag = from.tags ? from.tags[i] : 0;
        int64_t at = i;
        for (; at > 0 && to.keys[at - 1] > key; at--) {
            to.keys[at] = to.keys[at - 1];
            if (to.tags) to.tags[at] = to.tags[at - 1];
        }
        to.keys[at] = key;
        if (to.tags) to.tags[at] = tag;
    }
}

typedef struct Digit {
    uint64_t low;
    int shift, buckets; // no buckets where the keys are already in order
} Digit;

static Digit leading_digit(const uint64_t *keys, int64_t count) {
    uint64_t low = keys[0], high = keys[0];
    bool unsorted = false;
    for (int64_t i = 1; i < count; i++) {
        low = keys[i] < low ? keys[i] : low;
        high = keys[i] > high ? keys[i] : high;
        unsorted |= keys[i] < keys[i - 1];
    }
    if (!unsorted) return (Digit){0};
    int span_bits = 64 - __builtin_clzll(high - low), bits = 65 - __builtin_clzll((uint64_t)count);
    if (bits > DIGIT_BITS) bits = DIGIT_BITS;
    int shift = span_bits > bits ? span_bits - bits : 0;
    return (Digit){low, shift, (int)((high - low) >> shift) + 1};
}

// Leaves in `ends` where each bucket ends.
static void distribute(Items to, Items from, int64_t count, Digit digit, uint32_t *ends) {
    memset(ends, 0, (size_t)digit.buckets * sizeof *ends);
    for (int64_t i = 0; i < count; i++) ends[(from.keys[i] - digit.low) >> digit.shift]++;
    uint32_t total = 0;
    for (int bucket = 0; bucket < digit.buckets; bucket++) {
        uint32_t size = ends[bucket];
        ends[bucket] = total;
        total += size;
    }
    for (int64_t i = 0; i < count; i++) {
        uint32_t at = ends[(from.keys[i] - digit.low) >> digit.shift]++;
        to.keys[at] = from.keys[i];
        if (to.tags) to.tags[at] = from.tags[i];
    }
}

// Sorts `items`, with `spare` as room of the same size. The result lies in `items` where `stays`, and else in `spare`.
static void sort_items(Items items, Items spare, int64_t count, bool stays, bool parallel) {
    Items result = stays ? items : spare;
    Digit digit = leading_digit(items.keys, count);
    if (!digit.buckets) {
        if (!stays) insertion_sort(result, items, count);
        return;
    }
    uint32_t ends[BUCKET_LIMIT];
    distribute(spare, items, count, digit, ends);
    // Small buckets are finished together, by one insertion sort over the stretch that they cover.
    int64_t finished = 0, start = 0;
    for (int bucket = 0; digit.shift && bucket < digit.buckets; start = ends[bucket++]) {
        int64_t size = ends[bucket] - start;
        if (size <= FEW_KEYS) continue;
        insertion_sort(from_place(result, finished), from_place(spare, finished), start - finished);
        finished = ends[bucket];
        Items part = from_place(spare, start), room = from_place(items, start);
        if (parallel && size >= TASK_KEYS) {
#pragma omp task
            sort_items(part, room, size, !stays, true);
        } else {
            sort_items(part, room, size, !stays, false);
        }
    }
    insertion_sort(from_place(result, finished), from_place(spare, finished), count - finished);
}

void radix_sort(Runtime *rt, uint64_t *keys, int32_t *tags, int64_t count) {
    Items items = {keys, tags};
    if (count <= FEW_KEYS) {
        insertion_sort(items, items, count);
        return;
    }
    Scope scope = scope_open(rt);
    Items spare = {SCRATCH(rt, uint64_t, count), tags ? SCRATCH(rt, int32_t, count) : NULL};
    if (count < PARALLEL_KEYS) {
        sort_items(items, spare, count, true, false);
    } else {
#pragma omp parallel num_threads(rt->options.threads)
#pragma omp single
        sort_items(items, spare, count, true, true);
    }
    scope_close(rt, scope);
}
