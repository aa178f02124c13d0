// Opening files, folders and streams for reading at any offset.
#include "formats/input.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <limits.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <xxhash.h>
#include <zlib.h>

#include "formats/outlet.h"
#include "runtime/buffers/away.h"

enum { COPY_BYTES = 64 << 10, LANE_LIMIT = 32 };

static bool cannot_open(const char *path, Status *status) {
    return status_fail(status, "cannot open file '%s': %s", path, strerror(errno));
}

static bool cannot_read(const Input *input, Status *status) {
    return status_fail(status, "cannot read '%s': %s", input->name, strerror(errno));
}

// ---- Reading

bool refuse_changed(const Input *input, Status *status) {
    return status_fail(status, "'%s' was changed while it was being read", input->name);
}

static bool is_unchanged(const Input *input, int fd) {
    struct stat now;
    const struct stat *seen = &input->seen;
    return fstat(fd, &now) == 0 && now.st_ino == seen->st_ino && now.st_size == seen->st_size &&
           now.st_mtim.tv_sec == seen->st_mtim.tv_sec && now.st_mtim.tv_nsec == seen->st_mtim.tv_nsec;
}

static bool read_range(const Input *input, int fd, int64_t offset, int64_t length, char *into, Status *status) {
    int64_t done = 0;
    while (done < length) {
        ssize_t got = pread(fd, into + done, (size_t)(length - done), input->base + offset + done);
        if (got < 0 && errno != EINTR) return cannot_read(input, status);
        if (got == 0) break;
        done += larger(got, 0);
    }
    return (done == length && (input->spooled || is_unchanged(input, fd))) || refuse_changed(input, status);
}

static bool holds_range(const Input *input, int64_t offset, int64_t length, Status *status) {
    return (offset >= 0 && length >= 0 && length <= input->size - offset) ||
           status_fail(status, "'%s' is cut short: it ends after %lld bytes", input->name, (long long)input->size);
}

void input_open_lanes(Input *input, int threads) {
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", input->fd);
    int count = (int)smaller(threads, LANE_LIMIT);
    input->lanes = input->fd >= 0 ? calloc((size_t)count, sizeof *input->lanes) : NULL;
    for (int fd = 0; input->lanes && input->lane_count < count && (fd = open(path, O_RDONLY | O_CLOEXEC)) >= 0;) {
        posix_fadvise(fd, 0, 0, POSIX_FADV_SEQUENTIAL);
        input->lanes[input->lane_count++] = fd;
    }
}

static int own_descriptor(const Input *input) {
    return input->lane_count ? input->lanes[larger(0, omp_get_ancestor_thread_num(1)) % input->lane_count] : input->fd;
}

bool input_read(const Input *input, int64_t offset, int64_t length, void *into, Status *status) {
    if (!holds_range(input, offset, length, status)) return false;
    if (input->memory) return memcpy(into, input->memory + offset, (size_t)length) != NULL;
    if (input->fd >= 0) return read_range(input, own_descriptor(input), offset, length, into, status);
    int fd = open(input->name, O_RDONLY | O_CLOEXEC);
    if (fd < 0) return cannot_open(input->name, status);
    bool ok = read_range(input, fd, offset, length, into, status);
    close(fd);
    return ok;
}

bool input_scatter(const Input *input, int64_t offset, const struct iovec *places, int count, Status *status) {
    ssize_t wanted = 0;
    for (int i = 0; i < count; i++) wanted += (ssize_t)places[i].iov_len;
    if (input->fd >= 0 && preadv(own_descriptor(input), places, count, input->base + offset) == wanted)
        return input->spooled || is_unchanged(input, input->fd) || refuse_changed(input, status);
    for (int i = 0; i < count; offset += (int64_t)places[i++].iov_len)
        if (!input_read(input, offset, (int64_t)places[i].iov_len, places[i].iov_base, status)) return false;
    return true;
}

bool input_append(const Input *input, int64_t offset, int64_t length, Bytes *into, Status *status) {
    char *room = holds_range(input, offset, length, status) ? bytes_reserve(into, (size_t)length, status) : NULL;
    if (!room || !input_read(input, offset, length, room, status)) return false;
    into->length += (size_t)length;
    return true;
}

void input_read_ahead(const Input *input, int64_t offset, int64_t length) {
    enum { STEP = 256 << 10 }; // the system cuts a longer request short
    for (int64_t at = 0; input->fd >= 0 && at < length; at += STEP)
        posix_fadvise(input->fd, input->base + offset + at, smaller(STEP, length - at), POSIX_FADV_WILLNEED);
}

static bool begins_with(const Input *input, const char *magic) {
    char start[8];
    Status ignored = {0};
    size_t length = strlen(magic);
    return input_read(input, 0, (int64_t)length, start, &ignored) && memcmp(start, magic, length) == 0;
}

int64_t input_text_start(const Input *input) { return begins_with(input, "\xEF\xBB\xBF") ? 3 : 0; }

int64_t input_line_at(const Input *input, int64_t offset) {
    char chunk[COPY_BYTES], previous = '\0';
    Status ignored = {0};
    int64_t line = 1;
    for (int64_t at = 0; at < offset; at += COPY_BYTES) {
        int64_t length = smaller(COPY_BYTES, offset - at);
        if (!input_read(input, at, length, chunk, &ignored)) break;
        for (int64_t i = 0; i < length; previous = chunk[i++])
            line += chunk[i] == '\r' || (chunk[i] == '\n' && previous != '\r');
    }
    return line;
}

// ---- Spooling

typedef struct Spooling {
    const Job *job;
    const Input *from;
    const char *encoding;
    int fd;
    int64_t size;
    Status *status;
} Spooling;

static bool spool_add(Spooling *spooling, const char *data, size_t length) {
    spooling->size += (int64_t)length;
    if (write_fully(spooling->fd, data, length)) return job_may_go_on(spooling->job, spooling->status);
    return status_fail(spooling->status, "cannot hold '%s' in the temporary folder '%s': %s", spooling->from->name,
                       temporary_folder(), strerror(errno));
}

static bool copy_stream(Spooling *spooling, FILE *stream) {
    char chunk[COPY_BYTES];
    for (size_t got; (got = fread(chunk, 1, sizeof chunk, stream)) > 0;)
        if (!spool_add(spooling, chunk, got)) return false;
    return !ferror(stream) || cannot_read(spooling->from, spooling->status);
}

static bool copy_standard_input(Spooling *spooling) { return copy_stream(spooling, stdin); }

static bool copy_pipe(Spooling *spooling) {
    FILE *stream = fdopen(dup(spooling->from->fd), "r");
    if (!stream) return cannot_read(spooling->from, spooling->status);
    bool ok = copy_stream(spooling, stream);
    fclose(stream);
    return ok;
}

// Returns zlib's last code. A file may hold several members, one after another.
static int inflate_chunk(Spooling *spooling, z_stream *stream) {
    char inflated[COPY_BYTES];
    int code = Z_OK;
    do {
        stream->next_out = (Bytef *)inflated;
        stream->avail_out = sizeof inflated;
        code = inflate(stream, Z_NO_FLUSH);
        if (code == Z_BUF_ERROR) return Z_OK;
        if (code != Z_OK && code != Z_STREAM_END) return code;
        if (!spool_add(spooling, inflated, sizeof inflated - stream->avail_out)) return Z_ERRNO;
        if (code == Z_STREAM_END) inflateReset(stream);
    } while (stream->avail_in > 0 || (code == Z_OK && stream->avail_out == 0));
    return code;
}

static bool copy_inflated(Spooling *spooling) {
    const Input *from = spooling->from;
    z_stream stream = {0};
    char chunk[COPY_BYTES];
    int code = inflateInit2(&stream, MAX_WBITS + 16);
    for (int64_t at = 0; at < from->size && code >= Z_OK; at += COPY_BYTES) {
        stream.next_in = (Bytef *)chunk;
        stream.avail_in = (uInt)smaller(COPY_BYTES, from->size - at);
        code =
            input_read(from, at, stream.avail_in, chunk, spooling->status) ? inflate_chunk(spooling, &stream) : Z_ERRNO;
    }
    inflateEnd(&stream);
    return code == Z_STREAM_END || status_fail(spooling->status, "the gzip file '%s' is %s", from->name,
                                               code == Z_OK ? "cut short" : "corrupt");
}

static bool decode_with(Spooling *spooling, iconv_t decoder) {
    const Input *from = spooling->from;
    char chunk[COPY_BYTES / 4], decoded[COPY_BYTES];
    for (int64_t at = 0; at < from->size;) {
        size_t left = (size_t)smaller(sizeof chunk, from->size - at), room = sizeof decoded;
        if (!input_read(from, at, (int64_t)left, chunk, spooling->status)) return false;
        char *in = chunk, *out = decoded;
        iconv(decoder, &in, &left, &out, &room);
        if (in == chunk)
            return status_fail(spooling->status, "'%s' is not %s text at byte %lld", from->name, spooling->encoding,
                               (long long)at);
        if (!spool_add(spooling, decoded, sizeof decoded - room)) return false;
        at += in - chunk;
    }
    return true;
}

static bool copy_decoded(Spooling *spooling) {
    iconv_t decoder = iconv_open("UTF-8", spooling->encoding);
    if ((intptr_t)decoder == -1) return status_fail(spooling->status, "unknown encoding '%s'", spooling->encoding);
    bool ok = decode_with(spooling, decoder);
    iconv_close(decoder);
    return ok;
}

static void close_file(Input *input) {
    while (input->lane_count > 0) close(input->lanes[--input->lane_count]);
    free(input->lanes);
    input->lanes = NULL;
    if (input->fd >= 0 && !input->spooled) close(input->fd);
    if (!input->spooled) input->fd = -1;
}

// Replaces an input by what `copy` makes of it.
static bool spool(Source *source, Input *input, Spooling spooling, bool (*copy)(Spooling *)) {
    if (source->spool < 0) source->spool = open_temporary_file();
    if (source->spool < 0) return cannot_open(temporary_folder(), spooling.status);
    spooling.fd = source->spool;
    int64_t base = lseek(source->spool, 0, SEEK_CUR);
    if (!copy(&spooling)) return false;
    close_file(input);
    *input = (Input){input->name, spooling.size, .fd = source->spool, .spooled = true, .base = base};
    return true;
}

// ---- Opening

static Input *add_part(Source *source, const char *name, Status *status) {
    Input *parts = reallocarray(source->parts, (size_t)source->count + 1, sizeof *parts);
    if (parts) source->parts = parts;
    char *copy = parts ? strdup(name) : NULL;
    if (!copy) {
        cannot_open(name, status);
        return NULL;
    }
    parts[source->count] = (Input){copy, .fd = -1};
    return &parts[source->count++];
}

static bool open_file(Source *source, Input *input, Spooling spooling) {
    input->fd = open(input->name, O_RDONLY | O_CLOEXEC);
    if (input->fd < 0 || fstat(input->fd, &input->seen) != 0) return cannot_open(input->name, spooling.status);
    input->size = input->seen.st_size;
    // The kernel's own files state no size.
    return (S_ISREG(input->seen.st_mode) && input->size > 0) || spool(source, input, spooling, copy_pipe);
}

static bool open_part(const Job *job, const char *path, const char *encoding, Source *source, Status *status) {
    bool standard = strcmp(path, "-") == 0;
    Input *input = add_part(source, standard ? "standard input" : path, status);
    Spooling spooling = {job, input, encoding, .status = status};
    if (!input ||
        !(standard ? spool(source, input, spooling, copy_standard_input) : open_file(source, input, spooling)))
        return false;
    if (begins_with(input, "\x1F\x8B") && !spool(source, input, spooling, copy_inflated)) return false;
    return !encoding || spool(source, input, spooling, copy_decoded);
}

// As in Hadoop, names that begin with a dot or an underscore are not data.
static int is_part(const struct dirent *entry) {
    const char *extension = strrchr(entry->d_name, '.');
    return !strchr("._", entry->d_name[0]) && !(extension && strcmp(extension, ".crc") == 0);
}

static bool open_folder(const Job *job, const char *folder, const char *encoding, Source *source, Status *status) {
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, is_part, versionsort);
    if (count < 0) return cannot_open(folder, status);
    bool ok = count > 0 || status_fail(status, "the folder '%s' holds no part files", folder);
    for (int i = 0; i < count; i++) {
        char path[PATH_MAX + NAME_MAX + 2];
        snprintf(path, sizeof path, "%s/%s", folder, entries[i]->d_name);
        ok = ok && open_part(job, path, encoding, source, status);
        if (ok) close_file(&source->parts[i]);
        free(entries[i]);
    }
    free(entries);
    return ok;
}

bool source_open(const Job *job, const char *path, const char *encoding, Source *source, Status *status) {
    *source = (Source){.spool = -1};
    struct stat info;
    bool folder = strcmp(path, "-") != 0 && stat(path, &info) == 0 && S_ISDIR(info.st_mode);
    return (folder ? open_folder : open_part)(job, path, encoding, source, status);
}

bool source_in_memory(const char *name, const char *memory, size_t size, Source *source, Status *status) {
    *source = (Source){.spool = -1};
    Input *input = add_part(source, name, status);
    if (input) *input = (Input){input->name, (int64_t)size, memory ? memory : "", .fd = -1};
    return input != NULL;
}

void source_close(Source *source) {
    for (int i = 0; i < source->count; i++) {
        close_file(&source->parts[i]);
        free(source->parts[i].name);
    }
    if (source->count > 0 && source->spool >= 0) close(source->spool);
    free(source->parts);
    *source = (Source){0};
}

int64_t source_bytes(const Source *source) {
    int64_t bytes = 0;
    for (int i = 0; i < source->count; i++) bytes += source->parts[i].size;
    return bytes;
}

bool source_is_plain(const Source *source) {
    for (int i = 0; i < source->count; i++)
        if (source->parts[i].spooled || source->parts[i].memory) return false;
    return true;
}

uint64_t source_fingerprint(const Source *source) {
    uint64_t hash = 0;
    for (const Input *part = source->parts; part < source->parts + source->count; part++) {
        int64_t facts[] = {part->size, part->seen.st_mtim.tv_sec, part->seen.st_mtim.tv_nsec};
        hash = XXH3_64bits_withSeed(facts, sizeof facts, hash);
    }
    return hash;
}
