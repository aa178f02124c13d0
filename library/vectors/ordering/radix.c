// A radix sort from the most significant end. Each level spreads the range that its keys really span over the buckets,
// so shared leading bits cost nothing, and most inputs are done in two or three passes.
#include "library/vectors/ordering/radix.h"

#include "runtime/loops.h"

// Keys that fit the cache get about a bucket each. More are first cut into parts that do, and at most into as many
// as can be written at once.
enum {
    FEW_KEYS = 24,
    CACHED_KEYS = 1 << 15,
    CACHED_BITS = 14,
    PARTING_BITS = 7,
    STREAMED_BITS = 11,
    TASK_KEYS = 1 << 11
};

typedef struct Items {
    uint64_t *keys;
    int32_t *tags; // or NULL
} Items;

static inline Items from_place(Items items, int64_t place) {
    return (Items){items.keys + place, items.tags ? items.tags + place : NULL};
}

// ---- Short runs

ALWAYS_INLINE void insertion_sort(bool tagged, Items items, int64_t count) {
    for (int64_t i = 1; i < count; i++) {
        uint64_t key = items.keys[i];
        if (items.keys[i - 1] <= key) continue;
        int32_t tag = tagged ? items.tags[i] : 0;
        int64_t at = i;
        for (; at > 0 && items.keys[at - 1] > key; at--) {
            items.keys[at] = items.keys[at - 1];
            if (tagged) items.tags[at] = items.tags[at - 1];
        }
        items.keys[at] = key;
        if (tagged) items.tags[at] = tag;
    }
}

// One pass of bubble sort, with no branch to mispredict. `to` may be `from`.
ALWAYS_INLINE void carry_largest(bool tagged, Items to, Items from, int64_t count) {
    uint64_t largest = from.keys[0];
    int32_t its_tag = tagged ? from.tags[0] : 0;
    for (int64_t i = 1; i < count; i++) {
        uint64_t key = from.keys[i];
        if (tagged) {
            int32_t swap = (from.tags[i] ^ its_tag) & -(int32_t)(key >= largest);
            to.tags[i - 1] = from.tags[i] ^ swap;
            its_tag ^= swap;
        }
        to.keys[i - 1] = key < largest ? key : largest;
        largest = key < largest ? largest : key;
    }
    to.keys[count - 1] = largest;
    if (tagged) to.tags[count - 1] = its_tag;
}

// Most buckets have at most three keys, which two passes settle, so the insertion sort seldom has anything to do.
ALWAYS_INLINE void finish_buckets(bool tagged, Items to, Items from, int64_t count) {
    carry_largest(tagged, to, from, count);
    carry_largest(tagged, to, to, count);
    insertion_sort(tagged, to, count);
}

// Sorts a stretch in which no key is more than a few places from its own.
static void finish(Items to, Items from, int64_t count) {
    if (count > 0 && to.tags) finish_buckets(true, to, from, count);
    if (count > 0 && !to.tags) finish_buckets(false, to, from, count);
}

static void move_items(Items to, Items from, int64_t count) {
    if (to.keys == from.keys) return;
    memcpy(to.keys, from.keys, (size_t)count * sizeof *to.keys);
    if (to.tags) memcpy(to.tags, from.tags, (size_t)count * sizeof *to.tags);
}

// ---- One level

typedef struct Span {
    uint64_t low, high;
    bool unsorted;
} Span;

static Span span_of(const uint64_t *keys, int64_t count) {
    int64_t ordered = 1;
    while (ordered < count && keys[ordered - 1] <= keys[ordered]) ordered++;
    uint64_t low = keys[0], high = keys[ordered - 1];
    for (int64_t i = ordered; i < count; i++) {
        low = keys[i] < low ? keys[i] : low;
        high = keys[i] > high ? keys[i] : high;
    }
    return (Span){low, high, ordered < count};
}

typedef struct Digit {
    uint64_t low;
    int shift, buckets;
} Digit;

static Digit leading_digit(Span span, int64_t count) {
    int span_bits = 64 - __builtin_clzll(span.high - span.low), bits = 65 - __builtin_clzll((uint64_t)count);
    if (bits > CACHED_BITS)
        bits = count > 16 * CACHED_KEYS ? STREAMED_BITS : count > CACHED_KEYS ? PARTING_BITS : CACHED_BITS;
    int shift = span_bits > bits ? span_bits - bits : 0;
    return (Digit){span.low, shift, (int)((span.high - span.low) >> shift) + 1};
}

static void count_buckets(const uint64_t *keys, int64_t count, Digit digit, uint32_t *sizes) {
    memset(sizes, 0, (size_t)digit.buckets * sizeof *sizes);
    for (int64_t i = 0; i < count; i++) sizes[(keys[i] - digit.low) >> digit.shift]++;
}

// Turns each part's sizes into its starts, bucket by bucket. Returns the size of the largest.
ALWAYS_INLINE uint32_t accumulate_sizes(uint32_t *sizes, int buckets, int parts) {
    uint32_t total = 0, largest = 0;
    for (int bucket = 0; bucket < buckets; bucket++) {
        uint32_t start = total;
        for (int64_t part = 0; part < parts; part++) {
            uint32_t size = sizes[part * buckets + bucket];
            sizes[part * buckets + bucket] = total;
            total += size;
        }
        largest = total - start > largest ? total - start : largest;
    }
    return largest;
}

// Leaves in `next` where each bucket ends.
static void distribute(Items to, Items from, int64_t count, Digit digit, uint32_t *next) {
    for (int64_t i = 0; !to.tags && i < count; i++)
        to.keys[next[(from.keys[i] - digit.low) >> digit.shift]++] = from.keys[i];
    for (int64_t i = 0; to.tags && i < count; i++) {
        uint32_t at = next[(from.keys[i] - digit.low) >> digit.shift]++;
        to.keys[at] = from.keys[i];
        to.tags[at] = from.tags[i];
    }
}

// ---- All levels. `spare` is room as large as `items`. The result lies in `items` where it `stays`, and else there.

static void sort_items(Items items, Items spare, int64_t count, bool stays, bool in_tasks);

// Small buckets are finished together, over the stretch that they cover.
static void sort_buckets(Items items, Items spare, const uint32_t *ends, int buckets, bool stays, bool in_tasks) {
    Items result = stays ? items : spare;
    int64_t finished = 0, start = 0;
    for (int bucket = 0; bucket < buckets; start = ends[bucket++]) {
        int64_t size = ends[bucket] - start;
        if (size <= FEW_KEYS) continue;
        finish(from_place(result, finished), from_place(items, finished), start - finished);
        finished = ends[bucket];
        Items part = from_place(items, start), room = from_place(spare, start);
        if (in_tasks && size >= TASK_KEYS) {
#pragma omp task
            sort_items(part, room, size, stays, size > 8 * CACHED_KEYS);
        } else {
            sort_items(part, room, size, stays, false);
        }
    }
    finish(from_place(result, finished), from_place(items, finished), start - finished);
}

static void sort_items(Items items, Items spare, int64_t count, bool stays, bool in_tasks) {
    Items result = stays ? items : spare;
    Span span = span_of(items.keys, count);
    if (!span.unsorted) {
        move_items(result, items, count);
        return;
    }
    Digit digit = leading_digit(span, count);
    uint32_t ends[digit.buckets];
    count_buckets(items.keys, count, digit, ends);
    uint32_t largest = accumulate_sizes(ends, digit.buckets, 1);
    distribute(spare, items, count, digit, ends);
    if (digit.shift == 0)
        move_items(result, spare, count);
    else if (largest <= FEW_KEYS)
        finish(result, spare, count);
    else
        sort_buckets(spare, items, ends, digit.buckets, !stays, in_tasks);
}

// Neighbouring parts overlap by a key, so that together they know whether all is in order.
static Span span_in_parts(Runtime *rt, const uint64_t *keys, int64_t count, int parts) {
    Span spans[MOST_PARTS], all = {UINT64_MAX, 0, false};
    EACH_RANGE(rt, range, count - 1, parts, spans[range.part] = span_of(keys + range.start, range.count + 1));
    for (int part = 0; part < parts; part++)
        all = (Span){spans[part].low < all.low ? spans[part].low : all.low,
                     spans[part].high > all.high ? spans[part].high : all.high, all.unsorted || spans[part].unsorted};
    return all;
}

// All threads share the first level, and then take its buckets as tasks.
static void sort_in_parts(Runtime *rt, Items items, Items spare, int64_t count, int parts) {
    Span span = span_in_parts(rt, items.keys, count, parts);
    if (!span.unsorted) return;
    Digit digit = leading_digit(span, count);
    uint32_t *next = SCRATCH(rt, uint32_t, (int64_t)parts * digit.buckets);
    EACH_RANGE(rt, range, count, parts,
               count_buckets(items.keys + range.start, range.count, digit, next + range.part * digit.buckets));
    accumulate_sizes(next, digit.buckets, parts);
    EACH_RANGE(
        rt, range, count, parts,
        distribute(spare, from_place(items, range.start), range.count, digit, next + range.part * digit.buckets));
#pragma omp parallel num_threads(rt->options.threads)
#pragma omp single
    sort_buckets(spare, items, next + (int64_t)(parts - 1) * digit.buckets, digit.buckets, false, true);
}

void radix_sort(Runtime *rt, uint64_t *keys, int32_t *tags, int64_t count) {
    Items items = {keys, tags};
    if (count <= FEW_KEYS) {
        finish(items, items, count);
        return;
    }
    Scope scope = scope_open(rt);
    Items spare = {SCRATCH(rt, uint64_t, count), tags ? SCRATCH(rt, int32_t, count) : NULL};
    int parts = part_count(rt, count);
    if (parts == 1)
        sort_items(items, spare, count, true, false);
    else
        sort_in_parts(rt, items, spare, count, parts);
    scope_close(rt, scope);
}
