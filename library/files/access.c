// Helpers of the builtins that touch files.
#include "library/files/access.h"

#include <stdlib.h>

#include "frontend/engine/engine.h"
#include "library/language/variables.h"

void require_files(Runtime *rt) {
    if (rt->options.no_files) raise_error(rt, "this interpreter may not read or write files");
}

const char *expanded_path(Runtime *rt, const char *path) {
    const char *home = path && path[0] == '~' && (!path[1] || path[1] == '/') ? environment_variable(rt, "HOME") : NULL;
    return home && *home ? scratch_printf(rt, "%s%s", home, path + 1) : path;
}

const char *usable_path(Runtime *rt, const char *path) {
    require_files(rt);
    if (!path) raise_error(rt, "invalid 'description' argument");
    if (strncmp(path, "file://", 7) == 0) return path + 7;
    size_t scheme = strspn(path, "abcdefghijklmnopqrstuvwxyz3");
    if (scheme > 0 && strncmp(path + scheme, "://", 3) == 0) raise_unsupported(rt, "the URL '%s'", path);
    return expanded_path(rt, path);
}

Job file_job(Runtime *rt) {
    enum { TINY_PIECE_BYTES_PER_ROW = 16 };
    int64_t piece_bytes = rt->options.tile_rows ? rt->options.tile_rows * TINY_PIECE_BYTES_PER_ROW : PIECE_BYTES;
    return (Job){rt->pool, rt->options.threads, piece_bytes, &rt->attention, rt->engine->machine.shows_progress};
}

void *owned_new(Runtime *rt, size_t size, void (*finalize)(void *), Value *owner) {
    void *memory = calloc(1, size);
    if (!memory) raise_out_of_memory(rt);
    Value external = external_new(rt, memory, finalize);
    if (owner) *owner = external;
    return memory;
}

static void free_bytes(void *bytes) {
    bytes_release(bytes);
    free(bytes);
}

Bytes *scoped_bytes(Runtime *rt) {
    Bytes *bytes = owned_new(rt, sizeof *bytes, free_bytes, NULL);
    bytes->pool = rt->pool;
    return bytes;
}
