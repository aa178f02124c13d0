// Where bytes go: a file that takes the old one's place only once it is whole, a file written in place, or memory.
#pragma once

#include <limits.h>
#include <sys/stat.h>

#include "formats/job.h"

typedef enum OutletMode {
    OUTLET_REPLACE, // atomically, at outlet_commit(); a device or a pipe is written in place
    OUTLET_TRUNCATE,
    OUTLET_APPEND,
    OUTLET_MEMORY,
    OUTLET_COUNT, // nothing is kept but the size
} OutletMode;

typedef struct Outlet Outlet;

// The job is copied. Returns NULL on failure.
Outlet *outlet_open(const Job *job, const char *path, OutletMode mode, bool gzip, Status *status);
bool outlet_commit(Outlet *outlet, Status *status);
// Discards a replacement that was not committed. Accepts NULL.
void outlet_close(Outlet *outlet);

bool outlet_add(Outlet *outlet, const void *data, size_t length, Status *status);
// Runs `render` for `count` tasks in parallel, and adds what each leaves in its scratch, in order.
bool outlet_render(Outlet *outlet, int64_t count, TaskStep *render, void *context, Status *status);

// Narrows the permissions of a new file to at most these, as a copy of a private file needs.
void outlet_set_permissions(const Outlet *outlet, unsigned permissions);
const Job *outlet_job(const Outlet *outlet);
// What an OUTLET_MEMORY holds. The caller may empty it.
Bytes *outlet_memory(Outlet *outlet);

// How many bytes have gone out.
int64_t outlet_size(const Outlet *outlet);

// ---- Writing one replacement from several processes

// Where other processes find the file that is being written, as flat data.
typedef struct SharedDraft {
    char path[PATH_MAX + 32], name[PATH_MAX];
    bool is_nameless, must_sync;
    struct stat seen;
} SharedDraft;

// Is false unless the outlet is a replacement that is not compressed.
bool outlet_draft(const Outlet *outlet, SharedDraft *draft);
bool draft_is_reachable(const SharedDraft *draft);
// Writes the draft from `offset` on, or with no draft only counts. Its commit publishes nothing.
Outlet *outlet_join(const Job *job, const SharedDraft *draft, int64_t offset, Status *status);
// Leaves room for such an outlet's bytes.
bool outlet_skip(Outlet *outlet, int64_t length, Status *status);

bool is_gzip_name(const char *path);
// Leaves the reason for a failure in errno.
bool write_fully(int fd, const char *data, size_t length);
