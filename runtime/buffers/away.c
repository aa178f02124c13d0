// Spilled, streamed and scattered buffers.
#include "runtime/buffers/away.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "runtime/buffers/pager.h"
#include "runtime/buffers/pool.h"
#include "runtime/progress.h"
#include "runtime/runtime.h"

enum { SLAB_BYTES = 16 << 20, SLABS_IN_BUDGET = 16 };

typedef struct Mapping {
    Paged pages;
    Pool *pool;
    atomic_int fd; // of a spilled one; else -1
    Feed *feed;    // of a streamed one. It stays after settling, since another thread may be reading.
    bool is_scattered;
    pthread_mutex_t settling;
} Mapping;

// ---- Temporary files

const char *temporary_folder(void) {
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : "/tmp";
}

int open_temporary_file(void) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/samsara-XXXXXX", temporary_folder());
    int fd = mkostemp(path, O_CLOEXEC);
    if (fd >= 0) unlink(path);
    return fd;
}

static bool cannot_spill(double bytes, int error, Status *status) {
    return status_fail(status, "cannot spill %.1f Mb to '%s': %s", bytes / 0x1p20, temporary_folder(), strerror(error));
}

// The room is claimed first, since a write to a mapping on a full disk would be a signal and not an error. Where only
// part of the file will be used, the room is only looked for. Returns -1 on failure.
static int open_spill_file(double bytes, double used, Status *status) {
    int fd = open_temporary_file(), error = fd < 0 ? errno : 0;
    struct statvfs room;
    if (!error &&
        (bytes > 0x1p60 || (fstatvfs(fd, &room) == 0 && (double)room.f_bavail * (double)room.f_frsize < used)))
        error = ENOSPC;
    if (!error) error = used >= bytes ? posix_fallocate(fd, 0, (off_t)bytes) : ftruncate(fd, (off_t)bytes) ? errno : 0;
    if (!error) return fd;
    cannot_spill(used, error, status);
    if (fd >= 0) close(fd);
    return -1;
}

// Leaves the reason for a failure in errno.
static bool transfer(int fd, int64_t offset, void *data, size_t length, bool writes) {
    for (size_t done = 0; done < length;) {
        errno = EIO;
        ssize_t moved = writes ? pwrite(fd, (char *)data + done, length - done, offset + (off_t)done)
                               : pread(fd, (char *)data + done, length - done, offset + (off_t)done);
        if (moved <= 0 && errno != EINTR) return false;
        if (moved > 0) done += (size_t)moved;
    }
    return true;
}

// ---- Mappings

static void unmap(void *owner) {
    Mapping *mapping = owner;
    pager_forget(mapping->pool, &mapping->pages);
    if (mapping->pages.data != MAP_FAILED) munmap(mapping->pages.data, mapping->pages.bytes);
    if (mapping->fd >= 0 || mapping->feed) pool_count_on_disk(mapping->pool, -(int64_t)mapping->pages.bytes);
    if (mapping->fd >= 0) close(mapping->fd);
    if (mapping->feed) mapping->feed->close(mapping->feed);
    free(mapping);
}

static void *map_file(int fd, void *address, size_t bytes) {
    void *data = mmap(address, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | (address ? MAP_FIXED : 0), fd, 0);
    // Else each place that is touched would bring megabytes into the process.
    if (data != MAP_FAILED) madvise(data, bytes, MADV_NOHUGEPAGE);
    return data;
}

static void note_spilled(Mapping *mapping, double bytes) {
    pager_watch(mapping->pool, &mapping->pages);
    mapping->pool->ever_spilled += (int64_t)bytes;
}

// Takes over the mapping's file or feed, also on failure.
static Buffer *buffer_mapped(Mapping model, size_t bytes, Status *status) {
    Mapping *mapping = malloc(sizeof *mapping);
    if (!mapping) {
        if (model.fd >= 0) close(model.fd);
        if (model.feed) model.feed->close(model.feed);
        status_fail(status, "out of memory");
        return NULL;
    }
    *mapping = model;
    pthread_mutex_init(&mapping->settling, NULL);
    void *data = model.fd >= 0 ? map_file(model.fd, NULL, bytes)
                               : mmap(NULL, bytes, model.feed ? PROT_NONE : PROT_READ | PROT_WRITE,
                                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    mapping->pages = (Paged){data, bytes};
    if (model.fd >= 0 || model.feed) pool_count_on_disk(model.pool, (int64_t)bytes);
    if (data == MAP_FAILED) status_fail(status, "cannot map %.1f Gb: %s", (double)bytes / 0x1p30, strerror(errno));
    Buffer *buffer = data == MAP_FAILED ? NULL : buffer_borrow(model.pool, data, bytes, unmap, mapping, status);
    if (!buffer) unmap(mapping);
    return buffer;
}

static Buffer *buffer_on_file(Mapping model, double bytes, double used, Status *status) {
    Buffer *buffer = model.fd < 0 ? NULL : buffer_mapped(model, (size_t)bytes, status);
    if (buffer) note_spilled(buffer->owner, used);
    return buffer;
}

static Mapping *mapping_of(const Buffer *buffer) { return buffer && buffer->give_back == unmap ? buffer->owner : NULL; }

bool buffer_is_away(const Buffer *buffer) { return mapping_of(buffer) != NULL; }
bool buffer_is_spilled(const Buffer *buffer) { return mapping_of(buffer) && mapping_of(buffer)->fd >= 0; }
bool buffer_is_scattered(const Buffer *buffer) { return mapping_of(buffer) && mapping_of(buffer)->is_scattered; }
static const Feed *buffer_feed(const Buffer *buffer) {
    return mapping_of(buffer) && mapping_of(buffer)->fd < 0 ? mapping_of(buffer)->feed : NULL;
}
bool buffer_is_streamed(const Buffer *buffer) { return buffer_feed(buffer) != NULL; }

// ---- Spilling

bool crowds_memory(Pool *pool, double bytes) {
    PoolUsage usage = pool_usage(pool);
    return bytes > ((double)usage.budget - (double)usage.live) / 2;
}

void pool_count_on_disk(Pool *pool, int64_t bytes) { pool->on_disk += bytes; }
double pool_bytes_spilled(Pool *pool) { return (double)pool->ever_spilled; }

Buffer *buffer_spilled(Pool *pool, int64_t count, size_t size, Status *status) {
    double bytes = (double)count * (double)size + BUFFER_ALIGNMENT;
    return buffer_on_file((Mapping){.pool = pool, .fd = open_spill_file(bytes, bytes, status)}, bytes, bytes, status);
}

Buffer *buffer_new_or_spilled(Pool *pool, int64_t count, size_t size, Status *status) {
    double bytes = (double)count * (double)size;
    bool spills = bytes >= MAPPED_BYTES && bytes <= 2 * (double)pool->on_disk && crowds_memory(pool, 2 * bytes);
    return (spills ? buffer_spilled : buffer_new)(pool, count, size, status);
}

bool buffer_spill(Buffer *buffer) {
    Pool *pool = buffer->pool;
    size_t bytes = buffer->bytes;
    Mapping *mapping = buffer->borrowed || bytes < MAPPED_BYTES ? NULL : malloc(sizeof *mapping);
    int fd = mapping ? open_spill_file((double)bytes, (double)bytes, &(Status){0}) : -1;
    if (fd < 0 || !transfer(fd, 0, buffer->data, bytes, true) || map_file(fd, buffer->data, bytes) == MAP_FAILED) {
        if (fd >= 0) close(fd);
        free(mapping);
        return false;
    }
    *mapping = (Mapping){{buffer->data, bytes}, pool, fd};
    buffer->borrowed = true;
    buffer->give_back = unmap;
    buffer->owner = mapping;
    pool_refund(pool, bytes);
    pool_count_on_disk(pool, (int64_t)bytes);
    note_spilled(mapping, (double)bytes);
    return true;
}

void buffer_expect_scatter(const Buffer *buffer, bool expected) {
    if (buffer_is_spilled(buffer)) madvise(buffer->data, buffer->bytes, expected ? MADV_RANDOM : MADV_NORMAL);
}

bool spill_append(SpillFile *file, const void *data, size_t length, Status *status) {
    if (!file->is_open) file->fd = open_temporary_file();
    file->is_open = file->fd >= 0;
    if (!file->is_open || !transfer(file->fd, file->bytes, (void *)data, length, true))
        return cannot_spill((double)file->bytes + (double)length, errno, status);
    file->bytes += (int64_t)length;
    return true;
}

Buffer *spill_finish(Pool *pool, SpillFile *file, Status *status) {
    if (!spill_append(file, (char[BUFFER_ALIGNMENT]){0}, BUFFER_ALIGNMENT, status)) return NULL;
    file->is_open = false;
    return buffer_on_file((Mapping){.pool = pool, .fd = file->fd}, (double)file->bytes, (double)file->bytes, status);
}

void spill_close(SpillFile *file) {
    if (file->is_open) close(file->fd);
    *file = (SpillFile){0};
}

// ---- Scattering

Buffer *buffer_scattered(Pool *pool, size_t bytes, size_t run_bytes, Status *status) {
    Buffer *buffer = buffer_mapped((Mapping){.pool = pool, .fd = -1, .is_scattered = true}, bytes, status);
    // Huge pages would hold much of other ranks' rows where the stretches are short.
    if (buffer) madvise(buffer->data, bytes, run_bytes >= HUGE_PAGE ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
    return buffer;
}

Buffer *buffer_scattered_on_disk(Pool *pool, size_t bytes, size_t share_bytes, Status *status) {
    int fd = open_spill_file((double)bytes, (double)share_bytes, status);
    return buffer_on_file((Mapping){.pool = pool, .fd = fd, .is_scattered = true}, (double)bytes, (double)share_bytes,
                          status);
}

static bool is_scattered_in_memory(const Buffer *buffer) {
    return buffer_is_scattered(buffer) && !buffer_is_spilled(buffer);
}

bool buffer_take_pages(Buffer *to, Buffer *from) {
    if (!is_scattered_in_memory(to) || !is_scattered_in_memory(from) || to->bytes != from->bytes) return false;
    if (mremap(from->data, from->bytes, to->bytes, MREMAP_MAYMOVE | MREMAP_FIXED, to->data) == MAP_FAILED) return false;
    ((Mapping *)from->owner)->pages.data = MAP_FAILED;
    return true;
}

void buffer_discard(Buffer *buffer, int64_t start, int64_t end) {
    int64_t page = sysconf(_SC_PAGESIZE);
    start = (start + page - 1) / page * page;
    end = smaller(end, (int64_t)buffer->bytes) / page * page;
    if (end > start)
        madvise((char *)buffer->data + start, (size_t)(end - start),
                buffer_is_spilled(buffer) ? MADV_REMOVE : MADV_DONTNEED);
}

// ---- Reading and writing by rows

static int64_t offset_of(const Block *block, int64_t col) {
    return (char *)block_cell(block, 0, col) - (char *)block->buffer->data;
}

// Of a streamed block, in its file.
static int64_t first_row(const Block *block) {
    return offset_of(block, 0) / (int64_t)cell_size(block->cell) % mapping_of(block->buffer)->feed->rows;
}

bool block_streamed(Pool *pool, Feed *feed, Block *block, Status *status) {
    *block = block_of_matrix(NULL, NULL, feed->rows, feed->cols, feed->cell);
    size_t bytes = (size_t)block_bytes(block) + BUFFER_ALIGNMENT;
    block->buffer = buffer_mapped((Mapping){.pool = pool, .fd = -1, .feed = feed}, bytes, status);
    if (block->buffer) block->data = block->buffer->data;
    return block->buffer != NULL;
}

bool block_is_readable(const Block *block) {
    enum { FAR_APART = 4096 };
    const Feed *feed = buffer_feed(block->buffer);
    if (block->row_major) return false;
    if (feed) return block->stride == feed->rows && first_row(block) + block->rows <= feed->rows;
    // Columns that lie close together are few streams, which the mapping serves as well.
    return buffer_is_spilled(block->buffer) && block->cols > 1 && block->stride >= FAR_APART;
}

Block block_widened(Block block) {
    const Feed *feed = buffer_feed(block.buffer);
    if (!feed) return block;
    Block whole = block_of_matrix(block.buffer, block.buffer->data, feed->rows, feed->cols, feed->cell);
    return block_slice(whole, first_row(&block), block.rows, 0, feed->cols);
}

static bool transfer_columns(int fd, Block on_disk, Block in_memory, bool writes, Status *status) {
    size_t length = (size_t)on_disk.rows * cell_size(on_disk.cell);
    for (int64_t col = 0; col < on_disk.cols; col++)
        if (!transfer(fd, offset_of(&on_disk, col), block_cell(&in_memory, 0, col), length, writes))
            return status_fail(status, "cannot %s spilled data in '%s': %s", writes ? "write" : "read",
                               temporary_folder(), strerror(errno));
    return true;
}

bool block_read(Block to, Block from, int threads, Status *status) {
    const Feed *feed = buffer_feed(from.buffer);
    return feed ? feed->read(feed, first_row(&from), to, threads, status)
                : transfer_columns(mapping_of(from.buffer)->fd, from, to, false, status);
}

bool block_write(Block to, Block from, Status *status) {
    return transfer_columns(mapping_of(to.buffer)->fd, to, from, true, status);
}

void block_read_ahead(Block block) {
    const Feed *feed = buffer_feed(block.buffer);
    if (block.rows == 0) return;
    if (feed) feed->read_ahead(feed, first_row(&block), first_row(&block) + block.rows);
    for (int64_t col = 0; !feed && col < block.cols; col++)
        posix_fadvise(mapping_of(block.buffer)->fd, offset_of(&block, col), block.rows * (off_t)cell_size(block.cell),
                      POSIX_FADV_WILLNEED);
}

int64_t block_longest_run(const Block *block) {
    const Feed *feed = buffer_feed(block->buffer);
    return feed ? feed->longest_run : 1;
}

int64_t block_whole_runs(Block block, int64_t rows) {
    const Feed *feed = buffer_feed(block.buffer);
    if (feed && rows < block.rows) rows = feed->run_end(feed, first_row(&block) + rows - 1) - first_row(&block);
    return smaller(rows, block.rows);
}

int64_t rows_per_slab(Pool *pool, const Block *block) {
    double bytes = fmin(SLAB_BYTES, (double)pool_usage(pool).budget / SLABS_IN_BUDGET);
    return (int64_t)fmax(1, bytes / fmax(1, (double)block->cols * (double)cell_size(block->cell)));
}

static bool may_go_on(const Pool *pool, Status *status) {
    return !pool->attention || !(*pool->attention & ATTENTION_INTERRUPT) || status_fail(status, "interrupted");
}

static bool copy_feed(Buffer *buffer, int fd, int threads, Status *status) {
    const Feed *feed = buffer_feed(buffer);
    Block whole = {buffer, buffer->data, feed->rows, feed->cols, feed->rows, feed->cell}, slab = {0};
    int64_t height = rows_per_slab(buffer->pool, &whole);
    bool ok = block_new(buffer->pool, height, whole.cols, whole.cell, &slab, status);
    Progress progress = progress_begin(buffer->pool->shows_progress, "spilling", whole.rows);
    for (int64_t first = 0; ok && first < whole.rows; first += height) {
        if (height > whole.rows - first) slab.rows = whole.rows - first;
        ok = may_go_on(buffer->pool, status) && feed->read(feed, first, slab, threads, status) &&
             transfer_columns(fd, block_slice(whole, first, slab.rows, 0, whole.cols), slab, true, status);
        progress_add(&progress, slab.rows);
    }
    progress_end(&progress);
    buffer_release(slab.buffer);
    return ok;
}

static bool settle(Buffer *buffer, int threads, Status *status) {
    double bytes = (double)buffer->bytes;
    int fd = open_spill_file(bytes, bytes, status);
    if (fd < 0) return false;
    if (!copy_feed(buffer, fd, threads, status) ||
        (map_file(fd, buffer->data, buffer->bytes) == MAP_FAILED && !cannot_spill(bytes, errno, status))) {
        close(fd);
        return false;
    }
    mapping_of(buffer)->fd = fd;
    note_spilled(mapping_of(buffer), bytes);
    return true;
}

bool buffer_settle(Buffer *buffer, int threads, Status *status) {
    if (!buffer_is_streamed(buffer)) return true;
    pthread_mutex_lock(&mapping_of(buffer)->settling);
    bool ok = !buffer_is_streamed(buffer) || settle(buffer, threads, status);
    pthread_mutex_unlock(&mapping_of(buffer)->settling);
    return ok;
}
