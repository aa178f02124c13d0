// Taking buffers from the pool and giving them back, within its budget.
#include "runtime/buffers/buffer.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "runtime/buffers/pager.h"
#include "runtime/buffers/pool.h"
#include "runtime/poison.h"

enum { SPARE_SECONDS = 2, SPARE_SLACK = 32 << 20 };

static size_t round_up(size_t bytes, size_t unit) { return (bytes + unit - 1) / unit * unit; }

static size_t limit_in_file(const char *path, size_t limit) {
    FILE *file = fopen(path, "re");
    if (!file) return limit;
    char line[32];
    size_t stated = fgets(line, sizeof line, file) ? strtoull(line, NULL, 10) : 0;
    fclose(file);
    return stated > 0 && stated < limit ? stated : limit;
}

static size_t default_budget(void) {
    size_t limit = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    limit = limit_in_file("/sys/fs/cgroup/memory.max", limit);
    limit = limit_in_file("/sys/fs/cgroup/memory/memory.limit_in_bytes", limit);
    return limit / 10 * 9;
}

// glibc returns free memory to the system once there is twice the largest mapping that it has freed. Left at its first
// 128 kB, a loop over modest data would fault the same pages in on every turn.
static void let_malloc_keep_pages(void) {
    void *volatile mapping = malloc(2 * HUGE_PAGE);
    free(mapping);
}

Pool *pool_open(size_t budget) {
    let_malloc_keep_pages();
    Pool *pool = calloc(1, sizeof *pool);
    if (!pool) return NULL;
    pthread_mutex_init(&pool->lock, NULL);
    pool->usage.budget = budget ? budget : default_budget();
    return pool;
}

static Spare take_spare(Pool *pool, int index) {
    Spare spare = pool->spares[index];
    pool->spare_count--;
    pool->spare_bytes -= spare.bytes;
    memmove(&pool->spares[index], &pool->spares[index + 1], (size_t)(pool->spare_count - index) * sizeof spare);
    return spare;
}

static void unmap_oldest_spare(Pool *pool) {
    Spare spare = take_spare(pool, 0);
    munmap(spare.data, spare.bytes);
}

void pool_trim(Pool *pool) {
    pthread_mutex_lock(&pool->lock);
    while (pool->spare_count > 0) unmap_oldest_spare(pool);
    pthread_mutex_unlock(&pool->lock);
}

void pool_trim_idle(Pool *pool) {
    pthread_mutex_lock(&pool->lock);
    while (pool->spare_count > 0 && time(NULL) - pool->spares[0].since > SPARE_SECONDS) unmap_oldest_spare(pool);
    pthread_mutex_unlock(&pool->lock);
}

void pool_close(Pool *pool) {
    if (!pool) return;
    pager_close(pool->pager);
    pool_trim(pool);
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}

PoolUsage pool_usage(Pool *pool) {
    pthread_mutex_lock(&pool->lock);
    PoolUsage usage = pool->usage;
    pthread_mutex_unlock(&pool->lock);
    return usage;
}

static Spare map_pages(Pool *pool, size_t bytes) {
    for (int i = pool->spare_count - 1; i >= 0; i--)
        if (is_close_fit(pool->spares[i].bytes, bytes)) return take_spare(pool, i);
    // Spares may not raise the process's peak by more than a little.
    size_t ceiling = pool->usage.peak + SPARE_SLACK;
    while (pool->spare_count > 0 && pool->usage.live + bytes + pool->spare_bytes > ceiling) unmap_oldest_spare(pool);
    void *data = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (data == MAP_FAILED) return (Spare){0};
    if (bytes >= HUGE_PAGE) madvise(data, bytes, MADV_HUGEPAGE);
    return (Spare){data, bytes};
}

// The header and the data are one allocation.
Buffer *small_buffer_new(size_t bytes) {
    Buffer *buffer = malloc(sizeof *buffer + BUFFER_ALIGNMENT + bytes);
    if (!buffer) return NULL;
    char *data = (char *)(buffer + 1);
    *buffer = (Buffer){.data = data + (-(uintptr_t)data & (BUFFER_ALIGNMENT - 1)), .bytes = bytes};
    ASAN_POISON_MEMORY_REGION((char *)buffer->data + bytes, BUFFER_ALIGNMENT - ((char *)buffer->data - data));
    return buffer;
}

static Buffer *allocate(Pool *pool, size_t bytes) {
    if (bytes < MAPPED_BYTES) return small_buffer_new(bytes);
    Buffer *buffer = malloc(sizeof *buffer);
    Spare mapping = buffer ? map_pages(pool, round_up(bytes, (size_t)sysconf(_SC_PAGESIZE))) : (Spare){0};
    if (!mapping.data) {
        free(buffer);
        return NULL;
    }
    *buffer = (Buffer){.data = mapping.data, .bytes = mapping.bytes};
    return buffer;
}

static void refuse(double bytes, Status *status) {
    const char *unit = bytes > 0x1p30 ? "Gb" : bytes > 0x1p20 ? "Mb" : "Kb";
    double scale = bytes > 0x1p30 ? 0x1p30 : bytes > 0x1p20 ? 0x1p20 : 0x1p10;
    status_fail(status, "cannot allocate vector of size %.1f %s", bytes / scale, unit);
}

static void count_live(PoolUsage *usage, size_t bytes) {
    usage->live += bytes;
    usage->allocated += bytes;
    if (usage->live > usage->peak) usage->peak = usage->live;
}

bool pool_charge(Pool *pool, size_t bytes) {
    pthread_mutex_lock(&pool->lock);
    bool fits = pool->usage.live + bytes <= pool->usage.budget;
    if (fits) count_live(&pool->usage, bytes);
    pthread_mutex_unlock(&pool->lock);
    return fits;
}

void pool_refund(Pool *pool, size_t bytes) {
    pthread_mutex_lock(&pool->lock);
    pool->usage.live -= bytes;
    pthread_mutex_unlock(&pool->lock);
}

static Buffer *take_within_budget(Pool *pool, size_t bytes) {
    pthread_mutex_lock(&pool->lock);
    Buffer *buffer = pool->usage.live + bytes <= pool->usage.budget ? allocate(pool, bytes) : NULL;
    if (buffer) count_live(&pool->usage, buffer->bytes);
    pthread_mutex_unlock(&pool->lock);
    return buffer;
}

static Buffer *take(Pool *pool, size_t bytes) {
    Buffer *buffer = till_take(pool, bytes);
    if (!buffer) buffer = take_within_budget(pool, bytes);
    if (buffer) return buffer;
    pool_close_tills(pool);
    PoolUsage usage = pool_usage(pool);
    if (usage.live + bytes > usage.budget && bytes <= usage.budget && pool->relieve)
        pool->relieve(pool->relief_context, (double)(usage.live + bytes - usage.budget));
    return take_within_budget(pool, bytes);
}

Buffer *buffer_new(Pool *pool, int64_t count, size_t size, Status *status) {
    double wanted = (double)count * (double)size;
    Buffer *buffer = count >= 0 && wanted < 0x1p62 ? take(pool, (size_t)count * size) : NULL;
    if (!buffer) {
        refuse(wanted, status);
        return NULL;
    }
    buffer->refs = 1;
    buffer->pool = pool;
    return buffer;
}

Buffer *buffer_borrow(Pool *pool, const void *data, size_t bytes, void (*give_back)(void *owner), void *owner,
                      Status *status) {
    Buffer *buffer = malloc(sizeof *buffer);
    if (!buffer) {
        refuse(sizeof *buffer, status);
        return NULL;
    }
    *buffer = (Buffer){(void *)data, bytes, 1, true, give_back, owner, pool};
    return buffer;
}

void return_to_pool(Buffer *buffer) {
    Pool *pool = buffer->pool;
    pthread_mutex_lock(&pool->lock);
    pool->usage.live -= buffer->bytes;
    if (buffer->bytes >= MAPPED_BYTES) {
        if (pool->spare_count == SPARE_COUNT) unmap_oldest_spare(pool);
        pool->spares[pool->spare_count++] = (Spare){buffer->data, buffer->bytes, time(NULL)};
        pool->spare_bytes += buffer->bytes;
    }
    pthread_mutex_unlock(&pool->lock);
    free(buffer);
}

void buffer_release(Buffer *buffer) {
    if (!buffer || atomic_fetch_sub_explicit(&buffer->refs, 1, memory_order_acq_rel) > 1) return;
    if (buffer->give_back) buffer->give_back(buffer->owner);
    if (buffer->borrowed)
        free(buffer);
    else if (!till_put(buffer))
        return_to_pool(buffer);
}
