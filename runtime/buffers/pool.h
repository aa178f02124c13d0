// The inside of a pool, for the files that give its buffers their memory.
#pragma once

#include <pthread.h>
#include <time.h>

#include "runtime/buffers/buffer.h"

// Buffers of MAPPED_BYTES or more are mapped one by one, and a few dead ones are kept because fresh pages are dear.
enum { MAPPED_BYTES = 32 << 10, HUGE_PAGE = 2 << 20, SPARE_COUNT = 64 };

typedef struct Spare {
    void *data;
    size_t bytes;
    time_t since;
} Spare;

enum { TILL_COUNT = 64, TILL_BUFFERS = 6, CACHE_LINE = 64 };

// One thread's part of the pool: see tills.c.
typedef struct Till {
    pthread_mutex_t lock;
    size_t credit;              // for small buffers
    Buffer *kept[TILL_BUFFERS]; // dead mapped ones, oldest first
    int kept_count;
    char padding[CACHE_LINE];
} Till;

struct Pool {
    atomic_bool tills_are_open;
    int tills_made;
    Till tills[TILL_COUNT];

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
    // Those of the interpreter that opened it, for copies that last.
    const atomic_int *attention;
    bool shows_progress;
};

static inline bool is_close_fit(size_t had, size_t wanted) { return had >= wanted && had <= wanted + wanted / 8; }

// Counts bytes as live, if they fit the budget.
bool pool_charge(Pool *pool, size_t bytes);
void pool_refund(Pool *pool, size_t bytes);
// One of under MAPPED_BYTES, which is not counted.
Buffer *small_buffer_new(size_t bytes);
// Frees a dead buffer of the pool's own.
void return_to_pool(Buffer *buffer);

// For a while in which several interpreters allocate at once. The tills close early where the budget runs short.
void pool_open_tills(Pool *pool);
void pool_close_tills(Pool *pool);
// NULL, and false, where the pool itself must do it.
Buffer *till_take(Pool *pool, size_t bytes);
bool till_put(Buffer *buffer);
