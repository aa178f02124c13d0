// Tills, with which the threads of a busy pool seldom need its lock, and get back the pages that are in their own
// cache. Whatever lies in a till counts as live.
#include <omp.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/buffers/pool.h"

enum { CREDIT_BYTES = 256 << 10, LARGEST_KEPT = 4 << 20 };

void pool_open_tills(Pool *pool) {
    for (; pool->tills_made < TILL_COUNT; pool->tills_made++)
        pthread_mutex_init(&pool->tills[pool->tills_made].lock, NULL);
    pool->tills_are_open = true;
}

// NULL where the tills are closed.
static Till *lock_own_till(Pool *pool) {
    if (!pool->tills_are_open) return NULL;
    Till *till = &pool->tills[omp_get_thread_num() % TILL_COUNT];
    pthread_mutex_lock(&till->lock);
    if (pool->tills_are_open) return till;
    pthread_mutex_unlock(&till->lock);
    return NULL;
}

static Buffer *take_kept(Till *till, int index) {
    Buffer *buffer = till->kept[index];
    memmove(&till->kept[index], &till->kept[index + 1], (size_t)(--till->kept_count - index) * sizeof(Buffer *));
    return buffer;
}

static Buffer *take_small(Pool *pool, Till *till, size_t bytes) {
    if (till->credit < bytes && pool_charge(pool, CREDIT_BYTES)) till->credit += CREDIT_BYTES;
    Buffer *buffer = till->credit >= bytes ? small_buffer_new(bytes) : NULL;
    if (buffer) till->credit -= bytes;
    return buffer;
}

Buffer *till_take(Pool *pool, size_t bytes) {
    Till *till = bytes <= LARGEST_KEPT ? lock_own_till(pool) : NULL;
    if (!till) return NULL;
    Buffer *buffer = bytes < MAPPED_BYTES ? take_small(pool, till, bytes) : NULL;
    for (int i = till->kept_count - 1; i >= 0 && !buffer; i--)
        if (is_close_fit(till->kept[i]->bytes, bytes)) buffer = take_kept(till, i);
    pthread_mutex_unlock(&till->lock);
    return buffer;
}

bool till_put(Buffer *buffer) {
    Pool *pool = buffer->pool;
    Till *till = buffer->bytes <= LARGEST_KEPT && !buffer->give_back ? lock_own_till(pool) : NULL;
    if (!till) return false;
    if (buffer->bytes >= MAPPED_BYTES) {
        if (till->kept_count == TILL_BUFFERS) return_to_pool(take_kept(till, 0));
        till->kept[till->kept_count++] = buffer;
    } else {
        till->credit += buffer->bytes;
        free(buffer);
    }
    if (till->credit > (size_t)2 * CREDIT_BYTES) {
        pool_refund(pool, CREDIT_BYTES);
        till->credit -= CREDIT_BYTES;
    }
    pthread_mutex_unlock(&till->lock);
    return true;
}

void pool_close_tills(Pool *pool) {
    if (!atomic_exchange(&pool->tills_are_open, false)) return;
    for (Till *till = pool->tills; till < pool->tills + TILL_COUNT; till++) {
        pthread_mutex_lock(&till->lock);
        while (till->kept_count > 0) return_to_pool(take_kept(till, 0));
        if (till->credit > 0) pool_refund(pool, till->credit);
        till->credit = 0;
        pthread_mutex_unlock(&till->lock);
    }
}
