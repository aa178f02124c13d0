// saveValue() and readValue(): a value's stream, in the container of .drm files.
#include <stdlib.h>

#include "formats/container.h"
#include "library/files/connection.h"
#include "library/files/value_stream.h"

// ---- Saving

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

static void check_saved(Saver *saver, bool ok) { require_success(saver->writer.rt, ok, &saver->status); }

static void put_sections(Saver *saver, const void *data, size_t size) {
    check_saved(saver,
                container_add_bytes(&saver->container, data, (int64_t)size, saver->section_bytes, &saver->status));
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
        check_saved(saver, bytes_add(&saver->pending, data, size, &saver->status));
}

static Value save_value(Call *call) {
    Runtime *rt = call->rt;
    if (is_string(call->args[1]) && !*string_argument(call, 1)) raise_invalid_argument(call, 1);
    Connection *connection = connection_to_write(rt, call->args[1], false);
    Numbering known = standard_environments(rt);
    Saver *saver = owned_new(rt, sizeof *saver, free_saver, NULL);
    *saver = (Saver){{rt, &known, put_in_file}, .pending = {rt->pool}, .section_bytes = file_job(rt).piece_bytes};
    check_saved(saver,
                container_begin(&saver->container, connection_outlet(rt, connection), HOLDS_VALUE, &saver->status));
    put_value(&saver->writer, call->args[0]);
    flush_pending(saver);
    check_saved(saver, container_end(&saver->container, &saver->status));
    connection_finish(rt, connection);
    return NIL;
}

// ---- Reading

typedef struct Loader {
    ValueReader reader;
    Source source;
    Container container;
    Bytes section;
    size_t taken;
    int64_t next_section;
    Status status;
} Loader;

static void free_loader(void *pointer) {
    Loader *loader = pointer;
    bytes_release(&loader->section);
    container_close(&loader->container);
    source_close(&loader->source);
    free(loader);
}

static void check_loaded(Loader *loader, bool ok) { require_success(loader->reader.rt, ok, &loader->status); }

static void refuse_file(ValueReader *reader) {
    Loader *loader = (Loader *)reader;
    check_loaded(loader,
                 container_corrupt(&loader->container, "it does not hold a well-formed value", &loader->status));
}

static void get_from_file(ValueReader *reader, void *into, size_t size) {
    Loader *loader = (Loader *)reader;
    while (size > 0) {
        if (loader->taken == loader->section.length) {
            check_interrupt(reader->rt);
            loader->taken = loader->section.length = 0;
            check_loaded(loader,
                         container_read(&loader->container, loader->next_section++, &loader->section, &loader->status));
        }
        size_t part = (size_t)smaller((int64_t)size, (int64_t)(loader->section.length - loader->taken));
        into = mempcpy(into, loader->section.data + loader->taken, part);
        loader->taken += part;
        size -= part;
    }
}

static Value read_value(Call *call) {
    Runtime *rt = call->rt;
    Numbering known = standard_environments(rt);
    Loader *loader = owned_new(rt, sizeof *loader, free_loader, NULL);
    *loader = (Loader){{rt, &known, .get = get_from_file, .refuse = refuse_file}, .section = {rt->pool}};
    ValueReader *reader = &loader->reader;
    open_source(rt, call->args[0], NULL, false, &loader->source);
    const Input *input = loader->source.parts;
    check_loaded(loader, container_open(rt->pool, input, &loader->container, &loader->status));
    if (loader->container.holds != HOLDS_VALUE)
        raise_error(rt, "'%s' holds a matrix, which readMatrix() reads", input->name);
    for (int64_t i = 0; i < loader->container.count; i++) reader->bytes_left += loader->container.sections[i].bytes;
    Value v = get_value(reader);
    if (reader->bytes_left != 0 || is_missing(v)) refuse_file(reader);
    return v;
}

BUILTINS(saved_value) = {
    {"saveValue", "x, path", save_value, INVISIBLE,
     "Keeps any value in a file, atomically and with checksums: a model, a list, or a function with what it captures.",
     "# not in R\npath <- tempfile()\nsaveValue(list(beta = c(1.5, 2), predict = function(x) 2 * x), "
     "path)\nreadValue(path)$predict(4)"},
    {"readValue", "path", read_value, 0, "Reads what saveValue() kept. It runs no code.",
     "# not in R\npath <- tempfile()\nsaveValue(c(a = 1, b = 2), path)\nreadValue(path)"},
    {0},
};
