// Fetches the next tile into the second-level cache while the kernels work on this one.
//
// A kernel takes a turn for about each eight cycles of its work, which is how long memory needs for a line. The turns
// that one tile took set the pace for the next, so that the fetching is spread over all its work: a burst would stall.
#pragma once

#include <stdint.h>

enum { LINE_BYTES = 64, LOOKAHEAD_REGIONS = 8 };

// Memory that will be read soon: `count` runs of `bytes` bytes, `stride` bytes apart.
typedef struct Region {
    const char *start;
    int64_t bytes, count, stride;
} Region;

// What is left of a run, and the bytes to fetch on each turn. With a pace of 0 there is nothing to fetch.
typedef struct Fetch {
    uintptr_t next, end, pace;
} Fetch;

typedef struct Lookahead {
    Fetch run;
    int64_t turns; // in this tile
    int region_count;
    Region regions[LOOKAHEAD_REGIONS];
} Lookahead;

// Before each tile: clear, add the next tile's part of each input that lies in main memory, and start.
static inline void lookahead_clear(Lookahead *ahead) {
    ahead->run = (Fetch){(uintptr_t)ahead, (uintptr_t)ahead, 0};
    ahead->region_count = 0;
}

static inline void lookahead_reset(Lookahead *ahead) {
    lookahead_clear(ahead);
    ahead->turns = 0;
}

static inline void lookahead_add(Lookahead *ahead, Region region) {
    if (ahead->region_count < LOOKAHEAD_REGIONS && region.bytes > 0 && region.count > 0)
        ahead->regions[ahead->region_count++] = region;
}

// Takes the next run of the last region.
static inline __attribute__((always_inline)) Fetch lookahead_advance(Lookahead *ahead, uintptr_t pace) {
    if (ahead->region_count == 0) return (Fetch){(uintptr_t)ahead, (uintptr_t)ahead, 0};
    Region *region = &ahead->regions[ahead->region_count - 1];
    uintptr_t start = (uintptr_t)region->start;
    if (--region->count == 0)
        ahead->region_count--;
    else
        region->start += region->stride;
    return (Fetch){start - start % LINE_BYTES, start + (uintptr_t)region->bytes - 1, pace};
}

static inline void lookahead_start(Lookahead *ahead) {
    int64_t bytes = 0;
    for (const Region *region = ahead->regions; region < ahead->regions + ahead->region_count; region++)
        bytes += (region->bytes + 2L * LINE_BYTES) * region->count; // a run's last turns overshoot
    int64_t pace = bytes / (ahead->turns + 1) + 1;
    ahead->run = lookahead_advance(ahead, (uintptr_t)(pace < LINE_BYTES ? pace : LINE_BYTES));
    ahead->turns = 0;
}
