// saveValue(): a value's stream, in the container of .drm files.
#include <stdlib.h>

#include "formats/container.h"
#include "library/files/connection.h"
#include "library/files/value_stream.h"

typedef struct Saver {
    ValueWriter writer;
    ContainerWriter container;
    Bytes pending;
    int64_t section_bytes;
    Status status;
} Saver;

static void free_saver(void *pointer) {
    Saver *saver = pointer;
    container_writer_release(&saver->container);
    bytes_release(&saver->pending);
    free(saver);
}

static void check(Saver *saver, bool ok) { require_success(saver->writer.rt, ok, &saver->status); }

static void put_sections(Saver *saver, const void *data, size_t size) {
    check(saver, container_add_bytes(&saver->container, data, (int64_t)size, saver->section_bytes, &saver->status));
}

static void flush_pending(Saver *saver) {
    put_sections(saver, saver->pending.data, saver->pending.length);
    saver->pending.length = 0;
}

static void put_in_file(ValueWriter *writer, const void *data, size_t size) {
    Saver *saver = (Saver *)writer;
    if ((int64_t)(saver->pending.length + size) > saver->section_bytes) flush_pending(saver);
    if ((int64_t)size > saver->section_bytes)
        put_sections(saver, data, size);
    else
        check(saver, bytes_add(&saver->pending, data, size, &saver->status));
}

static Value save_value(Call *call) {
    Runtime *rt = call->rt;
    if (is_string(call->args[1]) && !*string_argument(call, 1)) raise_invalid_argument(call, 1);
    Connection *connection = connection_to_write(rt, call->args[1], false);
    Numbering known = standard_environments(rt);
    Saver *saver = owned_new(rt, sizeof *saver, free_saver, NULL);
    *saver = (Saver){{rt, &known, put_in_file}, .pending = {rt->pool}, .section_bytes = file_job(rt).piece_bytes};
    check(saver, container_begin(&saver->container, connection_outlet(rt, connection), HOLDS_VALUE, &saver->status));
    put_value(&saver->writer, call->args[0]);
    flush_pending(saver);
    check(saver, container_end(&saver->container, &saver->status));
    connection_finish(rt, connection);
    return NIL;
}

BUILTINS(save_value) = {
    {"saveValue", "x, path", save_value, INVISIBLE,
     "Keeps any value in a file, atomically and with checksums: a model, a list, or a function with what it captures.",
     "# not in R\npath <- tempfile()\nsaveValue(list(beta = c(1.5, 2), predict = function(x) 2 * x), "
     "path)\nreadValue(path)$predict(4)"},
    {0},
};
