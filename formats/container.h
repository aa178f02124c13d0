// The container of .drm files: sections with checksums, and a directory of them at the end. See docs/files.md.
#pragma once

#include "formats/input.h"
#include "formats/outlet.h"

#define CONTAINER_MAGIC "\211DRM\r\n\032\n"

typedef enum Holding { HOLDS_MATRIX = 1, HOLDS_VALUE = 2 } Holding;

// As it lies in the directory.
typedef struct Section {
    int64_t offset, bytes;
    uint64_t checksum;
    int64_t rows, entries; // of a block
} Section;

typedef struct Container {
    const Input *input;
    Holding holds;
    const Section *sections;
    int64_t count;
    Bytes directory;
} Container;

// A container that fails to open, or is zeroed, may be closed.
bool container_open(Pool *pool, const Input *input, Container *container, Status *status);
// Adds a section to `into`, and verifies it. From any thread.
bool container_read(const Container *container, int64_t index, Bytes *into, Status *status);
// Reads a section into places that add up to its size, and verifies it. From any thread.
bool container_scatter(const Container *container, int64_t index, const struct iovec *places, int count,
                       Status *status);
// Gives `visit` a section in the task's scratch, in parts of `step` bytes. The part that reaches `stepped` has all the
// rest too, and is given only once the whole is verified. From any thread.
typedef bool PartVisitor(void *context, int64_t offset, const JobTask *task);
bool container_read_parts(const Container *container, int64_t index, int64_t step, int64_t stepped, PartVisitor *visit,
                          void *context, const JobTask *task);
// Fails, for what passes its checksum and still makes no sense.
bool container_corrupt(const Container *container, const char *what, Status *status);
void container_close(Container *container);

typedef struct ContainerWriter {
    Outlet *outlet;
    Bytes directory; // after the file's header, which its checksum covers too
    int64_t size;
} ContainerWriter;

// Leaves a section's bytes in the task's scratch, and sets its `rows` and `entries`.
typedef bool SectionMaker(void *context, const JobTask *task, Section *section);

bool container_begin(ContainerWriter *writer, Outlet *outlet, Holding holds, Status *status);
// Makes `count` sections in parallel.
bool container_add(ContainerWriter *writer, int64_t count, SectionMaker *maker, void *context, Status *status);
// Makes one section, of what `maker` leaves for each of `count` tasks.
bool container_add_parts(ContainerWriter *writer, int64_t count, SectionMaker *maker, void *context, Status *status);
// The bytes as one section or, where they are longer than `limit`, as several.
bool container_add_bytes(ContainerWriter *writer, const void *data, int64_t length, int64_t limit, Status *status);
// Lists sections that another writer puts next in the file.
bool container_note(ContainerWriter *writer, const Section *sections, int64_t count, Status *status);
bool container_end(ContainerWriter *writer, Status *status);
// Accepts a zeroed writer.
void container_writer_release(ContainerWriter *writer);
