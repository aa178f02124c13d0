// Where bytes go: a file that takes the old one's place only once it is whole, a file written in place, or memory.
#pragma once

#include "formats/job.h"

typedef enum OutputMode {
    OUTPUT_REPLACE, // atomically, at output_commit(); a device or a pipe is written in place
    OUTPUT_TRUNCATE,
    OUTPUT_APPEND,
    OUTPUT_MEMORY,
} OutputMode;

typedef struct Output Output;

// The job is copied. Returns NULL on failure.
Output *output_open(const Job *job, const char *path, OutputMode mode, bool gzip, Status *status);
bool output_commit(Output *output, Status *status);
// Discards a replacement that was not committed. Accepts NULL.
void output_close(Output *output);

bool output_add(Output *output, const void *data, size_t length, Status *status);
// Runs `render` for `count` tasks in parallel, and adds what each leaves in its scratch, in order.
bool output_render(Output *output, int64_t count, TaskStep *render, void *context, Status *status);

// Narrows the permissions of a new file to at most these, as a copy of a private file needs.
void output_set_permissions(const Output *output, unsigned permissions);
const Job *output_job(const Output *output);
// What an OUTPUT_MEMORY holds. The caller may empty it.
Bytes *output_memory(Output *output);

bool is_gzip_name(const char *path);
// Leaves the reason for a failure in errno.
bool write_fully(int fd, const char *data, size_t length);
