// What every builtin that touches a file needs: leave to do so, a job, and errors from a Status.
#pragma once

#include "formats/job.h"
#include "frontend/builtin.h"

// Raises an error where the host has forbidden files.
void require_files(Runtime *rt);
// With a leading ~ expanded.
const char *expanded_path(Runtime *rt, const char *path);
// The same, after require_files(). NA is an error.
const char *usable_path(Runtime *rt, const char *path);

Job file_job(Runtime *rt);

// Zeroed memory that lasts as long as the value in `owner` (or the scope), and then is given to `finalize`, which frees
// it.
void *owned_new(Runtime *rt, size_t size, void (*finalize)(void *), Value *owner);
// Bytes that the scope releases.
Bytes *scoped_bytes(Runtime *rt);
