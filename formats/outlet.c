// Atomic replacement of files, and gzip that is compressed on all threads.
#include "formats/outlet.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

enum { GZIP_LEVEL = 3, DEFLATE_LIMIT = 1 << 30, LINK_LIMIT = 40, WRITE_BACK_BYTES = 8 << 20 };

struct Outlet {
    Job job;
    OutletMode mode;
    int fd;
    Bytes memory;
    bool gzip;
    uint32_t crc, plain_bytes; // gzip's, of what went in
    bool had_file;             // there is an old file to lose
    int64_t size;
    size_t unsynced_bytes;
    bool has_draft_name;
    char name[PATH_MAX];   // as the caller gave it
    char target[PATH_MAX]; // absolute, and past any symbolic links
    char draft[PATH_MAX + 32];
};

bool is_gzip_name(const char *path) {
    const char *extension = strrchr(path, '.');
    return extension && strcasecmp(extension, ".gz") == 0;
}

bool write_fully(int fd, const char *data, size_t length) {
    for (size_t done = 0; done < length;) {
        ssize_t wrote = write(fd, data + done, length - done);
        if (wrote < 0 && errno != EINTR) return false;
        done += (size_t)larger(wrote, 0);
    }
    return true;
}

static bool cannot_write(const Outlet *outlet, Status *status) {
    return status_fail(status, "cannot write '%s': %s", outlet->name, strerror(errno));
}

static bool emit(Outlet *outlet, const void *data, size_t length, Status *status) {
    outlet->size += (int64_t)length;
    if (outlet->mode == OUTLET_COUNT) return true;
    if (outlet->mode == OUTLET_MEMORY) return bytes_add(&outlet->memory, data, length, status);
    if (!write_fully(outlet->fd, data, length)) return cannot_write(outlet, status);
    outlet->unsynced_bytes += length;
    // The disk works beside the threads, which leaves little for the commit to wait for.
    if (outlet->had_file && outlet->unsynced_bytes >= WRITE_BACK_BYTES) {
        sync_file_range(outlet->fd, 0, 0, SYNC_FILE_RANGE_WRITE);
        outlet->unsynced_bytes = 0;
    }
    return true;
}

// ---- gzip: one member, of runs that are deflated apart and end on a byte

static bool deflate_run(const void *data, size_t length, Bytes *into, Status *status) {
    z_stream stream = {0};
    if (length > DEFLATE_LIMIT) return status_fail(status, "a line of over 1 GB cannot be compressed");
    if (deflateInit2(&stream, GZIP_LEVEL, Z_DEFLATED, -MAX_WBITS, MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
        return status_fail(status, "cannot allocate memory to compress");
    stream.next_in = (Bytef *)data;
    stream.avail_in = (uInt)length;
    stream.avail_out = (uInt)deflateBound(&stream, length) + 64;
    stream.next_out = (Bytef *)bytes_reserve(into, stream.avail_out, status);
    bool ok = stream.next_out && (deflate(&stream, Z_SYNC_FLUSH) == Z_OK || status_fail(status, "cannot compress"));
    into->length += stream.total_out;
    deflateEnd(&stream);
    return ok;
}

static bool emit_deflated(Outlet *outlet, const void *plain, size_t length, const Bytes *deflated, Status *status) {
    if (length) outlet->crc = (uint32_t)crc32_z(outlet->crc, plain, length);
    outlet->plain_bytes += (uint32_t)length;
    return emit(outlet, deflated->data, deflated->length, status);
}

static bool begin_gzip(Outlet *outlet, Status *status) {
    static const unsigned char HEADER[] = {0x1F, 0x8B, Z_DEFLATED, 0, 0, 0, 0, 0, 0, 3};
    return emit(outlet, HEADER, sizeof HEADER, status);
}

static bool end_gzip(Outlet *outlet, Status *status) {
    static const unsigned char LAST_BLOCK[] = {3, 0};
    uint32_t trailer[] = {htole32(outlet->crc), htole32(outlet->plain_bytes)};
    return emit(outlet, LAST_BLOCK, sizeof LAST_BLOCK, status) && emit(outlet, trailer, sizeof trailer, status);
}

// ---- Adding

bool outlet_add(Outlet *outlet, const void *data, size_t length, Status *status) {
    if (!outlet->gzip) return emit(outlet, data, length, status);
    Bytes deflated = {outlet->job.pool};
    bool ok = true;
    for (size_t done = 0; ok && done < length; done += PIECE_BYTES, deflated.length = 0) {
        const char *run = (const char *)data + done;
        size_t size = (size_t)smaller(PIECE_BYTES, (int64_t)(length - done));
        ok = deflate_run(run, size, &deflated, status) && emit_deflated(outlet, run, size, &deflated, status);
    }
    bytes_release(&deflated);
    return ok;
}

typedef struct Rendering {
    Outlet *outlet;
    TaskStep *render;
    void *context;
} Rendering;

static bool render_piece(void *context, const JobTask *task) {
    const Rendering *rendering = context;
    if (!rendering->render(rendering->context, task)) return false;
    task->spare->length = 0;
    return !rendering->outlet->gzip ||
           deflate_run(task->scratch->data, task->scratch->length, task->spare, task->status);
}

static bool emit_piece(void *context, const JobTask *task) {
    Outlet *outlet = ((Rendering *)context)->outlet;
    const Bytes *plain = task->scratch;
    if (outlet->gzip) return emit_deflated(outlet, plain->data, plain->length, task->spare, task->status);
    return emit(outlet, plain->data, plain->length, task->status);
}

bool outlet_render(Outlet *outlet, int64_t count, TaskStep *render, void *context, Status *status) {
    Rendering rendering = {outlet, render, context};
    return job_run(&outlet->job, (Loop){"writing", count, &rendering, render_piece, emit_piece}, status);
}

void outlet_set_permissions(const Outlet *outlet, unsigned permissions) {
    struct stat info;
    if (outlet->mode != OUTLET_REPLACE || fstat(outlet->fd, &info) != 0) return;
    mode_t may_run = (info.st_mode & (S_IRUSR | S_IRGRP | S_IROTH)) >> 2;
    fchmod(outlet->fd, (info.st_mode | may_run) & permissions & ACCESSPERMS);
}

const Job *outlet_job(const Outlet *outlet) { return &outlet->job; }
int64_t outlet_size(const Outlet *outlet) { return outlet->size; }
Bytes *outlet_memory(Outlet *outlet) { return &outlet->memory; }

// ---- Opening and committing. The helpers leave the reason for a failure in errno.

static bool join_path(char path[PATH_MAX], const char *folder, const char *name) {
    errno = ENAMETOOLONG;
    return snprintf(path, PATH_MAX, "%s/%s", name[0] == '/' ? "" : folder, name) < PATH_MAX;
}

// A link is kept, and what it names is replaced, even where that does not exist yet.
static bool find_target(Outlet *outlet, char folder[PATH_MAX]) {
    char link[PATH_MAX] = "";
    if (!getcwd(folder, PATH_MAX) || !join_path(outlet->target, folder, outlet->name)) return false;
    for (int hops = 0; hops < LINK_LIMIT; hops++) {
        memcpy(folder, outlet->target, PATH_MAX);
        dirname(folder);
        ssize_t length = readlink(outlet->target, link, sizeof link - 1);
        if (length < 0) return true;
        link[length] = '\0';
        if (!join_path(outlet->target, folder, link)) return false;
    }
    errno = ELOOP;
    return false;
}

// Where the file system allows, the draft has no name until it is whole, so a killed process leaves nothing behind.
static bool open_draft(Outlet *outlet, const struct stat *old) {
    char folder[PATH_MAX];
    unsigned long long nonce = 0;
    if ((old && access(outlet->name, W_OK) != 0) || !find_target(outlet, folder) ||
        getentropy(&nonce, sizeof nonce) != 0)
        return false;
    snprintf(outlet->draft, sizeof outlet->draft, "%s/.samsara-%016llx", folder, nonce);
    mode_t mode = old ? S_IRUSR | S_IWUSR : DEFFILEMODE;
    if (access("/proc/self/fd", X_OK) == 0) outlet->fd = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
    if (outlet->fd < 0) {
        outlet->fd = open(outlet->draft, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode);
        outlet->has_draft_name = outlet->fd >= 0;
    }
    if (outlet->fd < 0 || !old) return outlet->fd >= 0;
    outlet->had_file = true;
    // What the old group was allowed must not pass to another group.
    bool same_group = fchown(outlet->fd, old->st_uid, old->st_gid) == 0 || fchown(outlet->fd, -1, old->st_gid) == 0;
    fchmod(outlet->fd, old->st_mode & (same_group ? ACCESSPERMS : S_IRWXU | S_IRWXO));
    return true;
}

// Such a name stands for a stream that is already open, which a rename would cut off from its file.
static bool names_a_descriptor(const char *path) {
    return strncmp(path, "/dev/std", 8) == 0 || strncmp(path, "/dev/fd/", 8) == 0 || strncmp(path, "/proc/", 6) == 0;
}

static bool open_file(Outlet *outlet) {
    struct stat old;
    bool exists = stat(outlet->name, &old) == 0;
    if (exists && (!S_ISREG(old.st_mode) || names_a_descriptor(outlet->name))) outlet->mode = OUTLET_APPEND;
    if (outlet->mode == OUTLET_REPLACE) return open_draft(outlet, exists ? &old : NULL);
    int flags = O_WRONLY | O_CREAT | O_CLOEXEC | (outlet->mode == OUTLET_APPEND ? O_APPEND : O_TRUNC);
    outlet->fd = open(outlet->name, flags, DEFFILEMODE);
    return outlet->fd >= 0;
}

Outlet *outlet_open(const Job *job, const char *path, OutletMode mode, bool gzip, Status *status) {
    Outlet *outlet = malloc(sizeof *outlet);
    if (outlet) *outlet = (Outlet){*job, mode, .fd = -1, .memory = {job->pool}, .gzip = gzip};
    errno = outlet ? ENAMETOOLONG : ENOMEM;
    if (!outlet || snprintf(outlet->name, PATH_MAX, "%s", path) >= PATH_MAX ||
        (mode < OUTLET_MEMORY && !open_file(outlet)))
        status_fail(status, "cannot open file '%s': %s", path, strerror(errno));
    else if (!gzip || begin_gzip(outlet, status))
        return outlet;
    outlet_close(outlet);
    return NULL;
}

static bool close_file(Outlet *outlet) {
    int fd = outlet->fd;
    outlet->fd = -1;
    return close(fd) == 0;
}

static bool publish_draft(Outlet *outlet) {
    char descriptor[32];
    snprintf(descriptor, sizeof descriptor, "/proc/self/fd/%d", outlet->fd);
    if (!outlet->has_draft_name && linkat(AT_FDCWD, descriptor, AT_FDCWD, outlet->draft, AT_SYMLINK_FOLLOW) != 0)
        return false;
    outlet->has_draft_name = !close_file(outlet) || rename(outlet->draft, outlet->target) != 0;
    return !outlet->has_draft_name;
}

bool outlet_commit(Outlet *outlet, Status *status) {
    if (outlet->gzip && !end_gzip(outlet, status)) return false;
    if (outlet->mode >= OUTLET_MEMORY) return true;
    if (outlet->had_file && fdatasync(outlet->fd) != 0) return cannot_write(outlet, status);
    return (outlet->mode == OUTLET_REPLACE ? publish_draft(outlet) : close_file(outlet)) ||
           cannot_write(outlet, status);
}

void outlet_close(Outlet *outlet) {
    if (!outlet) return;
    if (outlet->fd >= 0) close(outlet->fd);
    if (outlet->has_draft_name) unlink(outlet->draft);
    bytes_release(&outlet->memory);
    free(outlet);
}

// ---- From several processes

bool outlet_draft(const Outlet *outlet, SharedDraft *draft) {
    *draft = (SharedDraft){.is_nameless = !outlet->has_draft_name, .must_sync = outlet->had_file};
    memcpy(draft->name, outlet->name, sizeof draft->name);
    memcpy(draft->path, outlet->draft, sizeof draft->path);
    if (draft->is_nameless) snprintf(draft->path, sizeof draft->path, "/proc/%d/fd/%d", getpid(), outlet->fd);
    return outlet->mode == OUTLET_REPLACE && !outlet->gzip && fstat(outlet->fd, &draft->seen) == 0;
}

// On another machine, the path of a nameless draft leads to some other file.
bool draft_is_reachable(const SharedDraft *draft) {
    struct stat found;
    const struct stat *seen = &draft->seen;
    if (stat(draft->path, &found) != 0 || access(draft->path, W_OK) != 0) return false;
    return !draft->is_nameless ||
           (found.st_dev == seen->st_dev && found.st_ino == seen->st_ino && found.st_nlink == 0 &&
            found.st_ctim.tv_sec == seen->st_ctim.tv_sec && found.st_ctim.tv_nsec == seen->st_ctim.tv_nsec);
}

Outlet *outlet_join(const Job *job, const SharedDraft *draft, int64_t offset, Status *status) {
    Outlet *outlet = outlet_open(job, draft ? draft->name : "", OUTLET_COUNT, false, status);
    if (!outlet || !draft) return outlet;
    outlet->mode = OUTLET_TRUNCATE;
    outlet->had_file = draft->must_sync;
    outlet->fd = open(draft->path, O_WRONLY | O_CLOEXEC);
    if (outlet->fd >= 0 && lseek(outlet->fd, offset, SEEK_SET) >= 0) return outlet;
    cannot_write(outlet, status);
    outlet_close(outlet);
    return NULL;
}

bool outlet_skip(Outlet *outlet, int64_t length, Status *status) {
    outlet->size += length;
    return lseek(outlet->fd, length, SEEK_CUR) >= 0 || cannot_write(outlet, status);
}
