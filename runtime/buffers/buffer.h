// Payloads: flat, counted buffers that the collector never traces, and the pool that they come from.
// Every function here may be called from any thread.
#pragma once

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

#include "runtime/status.h"

// Every buffer that the pool allocates starts at a multiple of this.
enum { BUFFER_ALIGNMENT = 64 };

typedef struct Pool Pool;

// A buffer with more than one reference is never written.
typedef struct Buffer {
    void *data;
    size_t bytes; // usable size: at least what was asked for
    atomic_int refs;
    bool borrowed;                  // the memory is someone else's, and is never written
    void (*give_back)(void *owner); // called, where given, when a borrowed buffer dies
    void *owner;
    Pool *pool;
} Buffer;

typedef struct PoolUsage {
    size_t budget;
    size_t live;      // bytes in buffers that are in use
    size_t peak;      // the most that `live` has been
    size_t allocated; // the total ever handed out
} PoolUsage;

// A budget of 0 means most of what the machine or its cgroup allows. Returns NULL when out of memory.
Pool *pool_open(size_t budget);
void pool_close(Pool *pool);
PoolUsage pool_usage(Pool *pool);
// Returns to the system the dead buffers that were kept for reuse.
void pool_trim(Pool *pool);
// The same for those that have waited a few seconds.
void pool_trim_idle(Pool *pool);

// An uninitialized buffer of count * size bytes with one reference, or NULL where that exceeds the budget.
Buffer *buffer_new(Pool *pool, int64_t count, size_t size, Status *status);
Buffer *buffer_borrow(Pool *pool, const void *data, size_t bytes, void (*give_back)(void *owner), void *owner,
                      Status *status);
// Accepts NULL.
void buffer_release(Buffer *buffer);

static inline Buffer *buffer_retain(Buffer *buffer) {
    atomic_fetch_add_explicit(&buffer->refs, 1, memory_order_relaxed);
    return buffer;
}

static inline bool buffer_is_writable(const Buffer *buffer) { return buffer->refs == 1 && !buffer->borrowed; }
