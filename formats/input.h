// Where bytes come from: a file, a folder of part files, standard input or memory, each read at any offset.
// What cannot be read so (gzip, a pipe, another encoding) is first spooled to a temporary file that has no name.
// Files are never mapped, so one that shrinks gives an error and not a signal.
#pragma once

#include <sys/stat.h>
#include <sys/uio.h>

#include "formats/job.h"

typedef struct Input {
    char *name;
    int64_t size;
    const char *memory; // where set, the bytes themselves
    int fd;             // -1 for a part that is opened for each read, since a folder may hold thousands
    bool spooled;       // it lies at `base` in the source's spool
    int64_t base;
    struct stat seen;
    int *lanes, lane_count; // more descriptors of the file
} Input;

typedef struct Source {
    Input *parts; // by name, and at least one
    int count;
    int spool;
} Source;

// "-" is standard input. `encoding` is NULL for UTF-8, or a name that iconv knows. A source that fails to open, or is
// zeroed, may be closed.
bool source_open(const Job *job, const char *path, const char *encoding, Source *source, Status *status);
// The memory must outlive the source.
bool source_in_memory(const char *name, const char *memory, size_t size, Source *source, Status *status);
void source_close(Source *source);
int64_t source_bytes(const Source *source);
// Whether another process gets the same bytes by opening the path, and without unpacking anything.
bool source_is_plain(const Source *source);
// Of the parts' sizes and times.
uint64_t source_fingerprint(const Source *source);

// From any thread. Fails where the range passes the end, or where the file has changed since it was opened.
bool input_read(const Input *input, int64_t offset, int64_t length, void *into, Status *status);
// The same, into several places in turn.
bool input_scatter(const Input *input, int64_t offset, const struct iovec *places, int count, Status *status);
// The same, at the end of `into`.
bool input_append(const Input *input, int64_t offset, int64_t length, Bytes *into, Status *status);
// The system reads ahead of each descriptor, so this gives threads that go through different stretches one each, as far
// as it can.
void input_open_lanes(Input *input, int threads);
// Asks the system to begin reading the range from the disk.
void input_read_ahead(const Input *input, int64_t offset, int64_t length);
// Fails, for a file that no longer holds what it did.
bool refuse_changed(const Input *input, Status *status);
// Where the text begins: after a byte-order mark.
int64_t input_text_start(const Input *input);
// The number of the line that holds this byte, from 1.
int64_t input_line_at(const Input *input, int64_t offset);
