// Spilled and scattered buffers.
#include "runtime/away.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/statvfs.h>
#include <unistd.h>

// A fault may map a file's pages as far as this around the one that was wanted.
enum { HUGE_PAGE = 2 << 20 };

typedef struct Mapping {
    void *data;
    size_t bytes;
    bool spilled;
} Mapping;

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

static void unmap(void *owner) {
    Mapping *mapping = owner;
    munmap(mapping->data, mapping->bytes);
    free(mapping);
}

static Buffer *buffer_of_mapping(Pool *pool, Mapping mapping, Status *status) {
    Mapping *owner = mapping.data == MAP_FAILED ? NULL : malloc(sizeof *owner);
    if (owner) *owner = mapping;
    Buffer *buffer = owner ? buffer_borrow(pool, mapping.data, mapping.bytes, unmap, owner, status) : NULL;
    if (buffer) return buffer;
    status_fail(status, "cannot map %.1f Gb: %s", (double)mapping.bytes / 0x1p30, strerror(errno));
    if (mapping.data != MAP_FAILED) munmap(mapping.data, mapping.bytes);
    free(owner);
    return NULL;
}

// The room is claimed first, since a write to a mapping on a full disk would be a signal and not an error.
Buffer *buffer_spilled(Pool *pool, int64_t count, size_t size, Status *status) {
    double wanted = (double)count * (double)size;
    size_t bytes = wanted < 0x1p60 ? (size_t)count * size + BUFFER_ALIGNMENT : INT64_MAX;
    int fd = open_temporary_file();
    struct statvfs room;
    bool is_hopeless = fd >= 0 && fstatvfs(fd, &room) == 0 && (double)room.f_bavail * (double)room.f_frsize < wanted;
    int error = fd < 0 ? errno : is_hopeless ? ENOSPC : posix_fallocate(fd, 0, (off_t)bytes);
    void *data = error ? MAP_FAILED : mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (fd >= 0) close(fd);
    if (!error) return buffer_of_mapping(pool, (Mapping){data, bytes, true}, status);
    status_fail(status, "cannot spill %.1f Gb to '%s': %s", wanted / 0x1p30, temporary_folder(), strerror(error));
    return NULL;
}

Buffer *buffer_scattered(Pool *pool, size_t bytes, size_t run_bytes, Status *status) {
    void *data = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    // Huge pages would hold much of other ranks' rows where the stretches are short.
    if (data != MAP_FAILED) madvise(data, bytes, run_bytes >= HUGE_PAGE ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
    return buffer_of_mapping(pool, (Mapping){data, bytes}, status);
}

static const Mapping *mapping_of(const Buffer *buffer) {
    return buffer && buffer->give_back == unmap ? buffer->owner : NULL;
}

bool buffer_is_spilled(const Buffer *buffer) { return mapping_of(buffer) && mapping_of(buffer)->spilled; }
bool buffer_is_scattered(const Buffer *buffer) { return mapping_of(buffer) && !mapping_of(buffer)->spilled; }

static void drop(const Buffer *buffer, int64_t start, int64_t end) {
    if (start < 0) start = 0;
    if (end > (int64_t)buffer->bytes) end = (int64_t)buffer->bytes;
    if (end > start) madvise((char *)buffer->data + start, (size_t)(end - start), MADV_DONTNEED);
}

void block_drop_pages(Block block) {
    if (!buffer_is_spilled(block.buffer) || block.rows == 0 || block.cols == 0) return;
    if (block.row_major) block = block_transposed(block);
    int64_t size = (int64_t)cell_size(block.cell), first = (char *)block.data - (char *)block.buffer->data;
    // Columns that lie close together go in one call.
    int64_t step = (block.stride - block.rows) * size < 2 * HUGE_PAGE ? block.cols : 1;
    for (int64_t col = 0; col < block.cols; col += step) {
        int64_t start = first + col * block.stride * size,
                end = start + ((step - 1) * block.stride + block.rows) * size;
        drop(block.buffer, start / HUGE_PAGE * HUGE_PAGE, (end / HUGE_PAGE + 1) * HUGE_PAGE);
    }
}

void buffer_discard(Buffer *buffer, int64_t start, int64_t end) {
    int64_t page = sysconf(_SC_PAGESIZE);
    drop(buffer, (start + page - 1) / page * page, end / page * page);
}
