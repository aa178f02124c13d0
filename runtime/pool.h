// The inside of a pool, for the files that give its buffers their memory.
#pragma once

#include <pthread.h>
#include <time.h>

#include "runtime/buffer.h"

// Buffers of MAPPED_BYTES or more are mapped one by one, and a few dead ones are kept because fresh pages are dear.
enum { MAPPED_BYTES = 32 << 10, HUGE_PAGE = 2 << 20, SPARE_COUNT = 64 };

typedef struct Spare {
    void *data;
    size_t bytes;
    time_t since;
} Spare;

struct Pool {
    pthread_mutex_t lock;
    PoolUsage usage;
    Spare spares[SPARE_COUNT]; // oldest first
    int spare_count;
    size_t spare_bytes;

    struct Pager *pager;          // NULL until something is spilled
    _Atomic int64_t on_disk;      // bytes of the data that is being worked on there
    _Atomic int64_t ever_spilled; // bytes
    // Where set, it is asked to free so many bytes before an allocation is refused. It is called on any thread.
    void (*relieve)(void *context, double bytes);
    void *relief_context;
};
