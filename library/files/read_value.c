// readValue(): a value's stream, from the container of .drm files.
#include <stdlib.h>

#include "formats/container.h"
#include "library/files/connection.h"
#include "library/files/value_stream.h"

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

static void check(Loader *loader, bool ok) { require_success(loader->reader.rt, ok, &loader->status); }

static void refuse_file(ValueReader *reader) {
    Loader *loader = (Loader *)reader;
    check(loader, container_corrupt(&loader->container, "it does not hold a well-formed value", &loader->status));
}

static void get_from_file(ValueReader *reader, void *into, size_t size) {
    Loader *loader = (Loader *)reader;
    while (size > 0) {
        if (loader->taken == loader->section.length) {
            check_interrupt(reader->rt);
            loader->taken = loader->section.length = 0;
            check(loader,
                  container_read(&loader->container, loader->next_section++, &loader->section, &loader->status));
        }
        size_t part = (size_t)smaller((int64_t)size, (int64_t)(loader->section.length - loader->taken));
        into = mempcpy(into, loader->section.data + loader->taken, part);
        loader->taken += part;
        size -= part;
    }
}

static void require_container(Loader *loader, const Input *input) {
    char magic[sizeof CONTAINER_MAGIC - 1] = {0};
    if (input->size >= (int64_t)sizeof magic) check(loader, input_read(input, 0, sizeof magic, magic, &loader->status));
    if (memcmp(magic, CONTAINER_MAGIC, sizeof magic) != 0)
        raise_error(loader->reader.rt, "'%s' was not written by saveValue(). For R's formats, use readRDS() or load()",
                    input->name);
}

static Value read_value(Call *call) {
    Runtime *rt = call->rt;
    Numbering known = standard_environments(rt);
    Loader *loader = owned_new(rt, sizeof *loader, free_loader, NULL);
    *loader = (Loader){{rt, &known, .get = get_from_file, .refuse = refuse_file}, .section = {rt->pool}};
    ValueReader *reader = &loader->reader;
    open_source(rt, call->args[0], NULL, false, &loader->source);
    const Input *input = loader->source.parts;
    require_container(loader, input);
    check(loader, container_open(rt->pool, input, &loader->container, &loader->status));
    if (loader->container.holds != HOLDS_VALUE)
        raise_error(rt, "'%s' holds a matrix, which readMatrix() reads", input->name);
    for (int64_t i = 0; i < loader->container.count; i++) reader->bytes_left += loader->container.sections[i].bytes;
    Value v = get_value(reader);
    if (reader->bytes_left != 0 || is_missing(v)) refuse_file(reader);
    return v;
}

BUILTINS(read_value) = {
    {"readValue", "path", read_value, 0, "Reads what saveValue() kept. It runs no code.",
     "# not in R\npath <- tempfile()\nsaveValue(c(a = 1, b = 2), path)\nreadValue(path)"},
    {0},
};
