// Atomic replacement of files, and gzip that is compressed on all threads.
#include "formats/output.h"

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

struct Output {
    Job job;
    OutputMode mode;
    int fd;
    Bytes memory;
    bool gzip;
    uint32_t crc, plain_bytes; // gzip's, of what went in
    bool had_file;             // there is an old file to lose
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

static bool cannot_write(const Output *output, Status *status) {
    return status_fail(status, "cannot write '%s': %s", output->name, strerror(errno));
}

static bool emit(Output *output, const void *data, size_t length, Status *status) {
    if (output->mode == OUTPUT_MEMORY) return bytes_add(&output->memory, data, length, status);
    if (!write_fully(output->fd, data, length)) return cannot_write(output, status);
    output->unsynced_bytes += length;
    // The disk works beside the threads, which leaves little for the commit to wait for.
    if (output->had_file && output->unsynced_bytes >= WRITE_BACK_BYTES) {
        sync_file_range(output->fd, 0, 0, SYNC_FILE_RANGE_WRITE);
        output->unsynced_bytes = 0;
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

static bool emit_deflated(Output *output, const void *plain, size_t length, const Bytes *deflated, Status *status) {
    if (length) output->crc = (uint32_t)crc32_z(output->crc, plain, length);
    output->plain_bytes += (uint32_t)length;
    return emit(output, deflated->data, deflated->length, status);
}

static bool begin_gzip(Output *output, Status *status) {
    static const unsigned char HEADER[] = {0x1F, 0x8B, Z_DEFLATED, 0, 0, 0, 0, 0, 0, 3};
    return emit(output, HEADER, sizeof HEADER, status);
}

static bool end_gzip(Output *output, Status *status) {
    static const unsigned char LAST_BLOCK[] = {3, 0};
    uint32_t trailer[] = {htole32(output->crc), htole32(output->plain_bytes)};
    return emit(output, LAST_BLOCK, sizeof LAST_BLOCK, status) && emit(output, trailer, sizeof trailer, status);
}

// ---- Adding

bool output_add(Output *output, const void *data, size_t length, Status *status) {
    if (!output->gzip) return emit(output, data, length, status);
    Bytes deflated = {output->job.pool};
    bool ok = true;
    for (size_t done = 0; ok && done < length; done += PIECE_BYTES, deflated.length = 0) {
        const char *run = (const char *)data + done;
        size_t size = (size_t)smaller(PIECE_BYTES, (int64_t)(length - done));
        ok = deflate_run(run, size, &deflated, status) && emit_deflated(output, run, size, &deflated, status);
    }
    bytes_release(&deflated);
    return ok;
}

typedef struct Rendering {
    Output *output;
    TaskStep *render;
    void *context;
} Rendering;

static bool render_piece(void *context, const Task *task) {
    const Rendering *rendering = context;
    if (!rendering->render(rendering->context, task)) return false;
    task->spare->length = 0;
    return !rendering->output->gzip ||
           deflate_run(task->scratch->data, task->scratch->length, task->spare, task->status);
}

static bool emit_piece(void *context, const Task *task) {
    Output *output = ((Rendering *)context)->output;
    const Bytes *plain = task->scratch;
    if (output->gzip) return emit_deflated(output, plain->data, plain->length, task->spare, task->status);
    return emit(output, plain->data, plain->length, task->status);
}

bool output_render(Output *output, int64_t count, TaskStep *render, void *context, Status *status) {
    Rendering rendering = {output, render, context};
    return job_run(&output->job, (Loop){"writing", count, &rendering, render_piece, emit_piece}, status);
}

void output_set_permissions(const Output *output, unsigned permissions) {
    struct stat info;
    if (output->mode != OUTPUT_REPLACE || fstat(output->fd, &info) != 0) return;
    mode_t may_run = (info.st_mode & (S_IRUSR | S_IRGRP | S_IROTH)) >> 2;
    fchmod(output->fd, (info.st_mode | may_run) & permissions & ACCESSPERMS);
}

const Job *output_job(const Output *output) { return &output->job; }
Bytes *output_memory(Output *output) { return &output->memory; }

// ---- Opening and committing. The helpers leave the reason for a failure in errno.

static bool join_path(char path[PATH_MAX], const char *folder, const char *name) {
    errno = ENAMETOOLONG;
    return snprintf(path, PATH_MAX, "%s/%s", name[0] == '/' ? "" : folder, name) < PATH_MAX;
}

// A link is kept, and what it names is replaced, even where that does not exist yet.
static bool find_target(Output *output, char folder[PATH_MAX]) {
    char link[PATH_MAX] = "";
    if (!getcwd(folder, PATH_MAX) || !join_path(output->target, folder, output->name)) return false;
    for (int hops = 0; hops < LINK_LIMIT; hops++) {
        memcpy(folder, output->target, PATH_MAX);
        dirname(folder);
        ssize_t length = readlink(output->target, link, sizeof link - 1);
        if (length < 0) return true;
        link[length] = '\0';
        if (!join_path(output->target, folder, link)) return false;
    }
    errno = ELOOP;
    return false;
}

// Where the file system allows, the draft has no name until it is whole, so a killed process leaves nothing behind.
static bool open_draft(Output *output, const struct stat *old) {
    char folder[PATH_MAX];
    unsigned long long nonce = 0;
    if ((old && access(output->name, W_OK) != 0) || !find_target(output, folder) ||
        getentropy(&nonce, sizeof nonce) != 0)
        return false;
    snprintf(output->draft, sizeof output->draft, "%s/.samsara-%016llx", folder, nonce);
    mode_t mode = old ? S_IRUSR | S_IWUSR : DEFFILEMODE;
    if (access("/proc/self/fd", X_OK) == 0) output->fd = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
    if (output->fd < 0) {
        output->fd = open(output->draft, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode);
        output->has_draft_name = output->fd >= 0;
    }
    if (output->fd < 0 || !old) return output->fd >= 0;
    output->had_file = true;
    // What the old group was allowed must not pass to another group.
    bool same_group = fchown(output->fd, old->st_uid, old->st_gid) == 0 || fchown(output->fd, -1, old->st_gid) == 0;
    fchmod(output->fd, old->st_mode & (same_group ? ACCESSPERMS : S_IRWXU | S_IRWXO));
    return true;
}

// Such a name stands for a stream that is already open, which a rename would cut off from its file.
static bool names_a_descriptor(const char *path) {
    return strncmp(path, "/dev/std", 8) == 0 || strncmp(path, "/dev/fd/", 8) == 0 || strncmp(path, "/proc/", 6) == 0;
}

static bool open_file(Output *output) {
    struct stat old;
    bool exists = stat(output->name, &old) == 0;
    if (exists && (!S_ISREG(old.st_mode) || names_a_descriptor(output->name))) output->mode = OUTPUT_APPEND;
    if (output->mode == OUTPUT_REPLACE) return open_draft(output, exists ? &old : NULL);
    int flags = O_WRONLY | O_CREAT | O_CLOEXEC | (output->mode == OUTPUT_APPEND ? O_APPEND : O_TRUNC);
    output->fd = open(output->name, flags, DEFFILEMODE);
    return output->fd >= 0;
}

Output *output_open(const Job *job, const char *path, OutputMode mode, bool gzip, Status *status) {
    Output *output = malloc(sizeof *output);
    if (output) *output = (Output){*job, mode, .fd = -1, .memory = {job->pool}, .gzip = gzip};
    errno = output ? ENAMETOOLONG : ENOMEM;
    if (!output || snprintf(output->name, PATH_MAX, "%s", path) >= PATH_MAX ||
        (mode != OUTPUT_MEMORY && !open_file(output)))
        status_fail(status, "cannot open file '%s': %s", path, strerror(errno));
    else if (!gzip || begin_gzip(output, status))
        return output;
    output_close(output);
    return NULL;
}

static bool close_file(Output *output) {
    int fd = output->fd;
    output->fd = -1;
    return close(fd) == 0;
}

static bool publish_draft(Output *output) {
    if (output->had_file && fdatasync(output->fd) != 0) return false;
    char descriptor[32];
    snprintf(descriptor, sizeof descriptor, "/proc/self/fd/%d", output->fd);
    if (!output->has_draft_name && linkat(AT_FDCWD, descriptor, AT_FDCWD, output->draft, AT_SYMLINK_FOLLOW) != 0)
        return false;
    output->has_draft_name = !close_file(output) || rename(output->draft, output->target) != 0;
    return !output->has_draft_name;
}

bool output_commit(Output *output, Status *status) {
    if (output->gzip && !end_gzip(output, status)) return false;
    if (output->mode == OUTPUT_MEMORY) return true;
    return (output->mode == OUTPUT_REPLACE ? publish_draft(output) : close_file(output)) ||
           cannot_write(output, status);
}

void output_close(Output *output) {
    if (!output) return;
    if (output->fd >= 0) close(output->fd);
    if (output->has_draft_name) unlink(output->draft);
    bytes_release(&output->memory);
    free(output);
}
