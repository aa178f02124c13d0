// Reading and writing the container of .drm files.
#include "formats/container.h"

#define XXH_STATIC_LINKING_ONLY
#include <xxhash.h>
// These choose the widest instructions that the processor has.
#if defined(__x86_64__) && __has_include(<xxh_x86dispatch.h>)
#include <xxh_x86dispatch.h>
#endif

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "a .drm file holds numbers as little-endian memory does");

enum { VERSION = 1, MAGIC_BYTES = 8 };

typedef struct Header {
    char magic[MAGIC_BYTES];
    uint32_t version, holds;
} Header;

typedef struct Trailer {
    int64_t count;
    uint64_t checksum; // of the header and the directory
    char magic[MAGIC_BYTES];
} Trailer;

// ---- Reading

bool container_corrupt(const Container *container, const char *what, Status *status) {
    return status_fail(status, "'%s' is corrupt: %s", container->input->name, what);
}

static bool read_header(Container *container, Status *status) {
    const Input *input = container->input;
    Header header = {0};
    if (input->size >= (int64_t)sizeof header && !input_read(input, 0, sizeof header, &header, status)) return false;
    if (memcmp(header.magic, CONTAINER_MAGIC, MAGIC_BYTES) != 0)
        return status_fail(status, "'%s' is not a .drm file", input->name);
    if (header.version != VERSION)
        return status_fail(status, "'%s' is a .drm file of version %u, and this release reads version %d", input->name,
                           header.version, VERSION);
    container->holds = header.holds;
    return bytes_add(&container->directory, &header, sizeof header, status);
}

// The sections lie end to end, from the header to the directory.
static bool sections_fill(const Container *container, int64_t end) {
    int64_t offset = sizeof(Header);
    for (const Section *section = container->sections; section < container->sections + container->count; section++) {
        if (section->offset != offset || section->bytes < 0 || section->bytes > end - offset) return false;
        offset += section->bytes;
    }
    return offset == end;
}

bool container_open(Pool *pool, const Input *input, Container *container, Status *status) {
    *container = (Container){input, .directory = {pool}};
    Trailer trailer = {0};
    int64_t end = input->size - (int64_t)sizeof trailer, room = end - (int64_t)sizeof(Header);
    if (!read_header(container, status) || (room >= 0 && !input_read(input, end, sizeof trailer, &trailer, status)))
        return false;
    if (memcmp(trailer.magic, CONTAINER_MAGIC, MAGIC_BYTES) != 0)
        return status_fail(status, "'%s' is cut short: its directory is missing", input->name);
    if (trailer.count < 1 || trailer.count > room / (int64_t)sizeof(Section))
        return container_corrupt(container, "its directory does not fit in it", status);
    int64_t size = trailer.count * (int64_t)sizeof(Section);
    Bytes *directory = &container->directory;
    if (!input_append(input, end - size, size, directory, status)) return false;
    container->sections = (const Section *)(directory->data + sizeof(Header));
    container->count = trailer.count;
    return (XXH3_64bits(directory->data, directory->length) == trailer.checksum &&
            sections_fill(container, end - size)) ||
           container_corrupt(container, "its directory fails its checksum", status);
}

static bool verify(const Container *container, const Section *section, uint64_t checksum, Status *status) {
    return checksum == section->checksum ||
           status_fail(status, "'%s' is corrupt: the section at byte %lld fails its checksum", container->input->name,
                       (long long)section->offset);
}

bool container_read(const Container *container, int64_t index, Bytes *into, Status *status) {
    const Section *section = &container->sections[index];
    size_t start = into->length;
    return input_append(container->input, section->offset, section->bytes, into, status) &&
           verify(container, section, XXH3_64bits(into->data + start, (size_t)section->bytes), status);
}

bool container_scatter(const Container *container, int64_t index, const struct iovec *places, int count,
                       Status *status) {
    const Section *section = &container->sections[index];
    if (!input_scatter(container->input, section->offset, places, count, status)) return false;
    XXH3_state_t hash;
    XXH3_64bits_reset(&hash);
    for (int i = 0; i < count; i++) XXH3_64bits_update(&hash, places[i].iov_base, places[i].iov_len);
    return verify(container, section, XXH3_64bits_digest(&hash), status);
}

bool container_read_parts(const Container *container, int64_t index, int64_t step, int64_t stepped, PartVisitor *visit,
                          void *context, const JobTask *task) {
    const Section *section = &container->sections[index];
    XXH3_state_t hash;
    XXH3_64bits_reset(&hash);
    for (int64_t at = 0;; at += step) {
        bool is_last = at + step >= stepped;
        task->scratch->length = 0;
        if (!input_append(container->input, section->offset + at, is_last ? section->bytes - at : step, task->scratch,
                          task->status))
            return false;
        XXH3_64bits_update(&hash, task->scratch->data, task->scratch->length);
        if (is_last)
            return verify(container, section, XXH3_64bits_digest(&hash), task->status) && visit(context, at, task);
        if (!visit(context, at, task)) return false;
    }
}

void container_close(Container *container) { bytes_release(&container->directory); }

// ---- Writing

bool container_begin(ContainerWriter *writer, Outlet *outlet, Holding holds, Status *status) {
    Header header = {CONTAINER_MAGIC, VERSION, holds};
    *writer = (ContainerWriter){outlet, {outlet_job(outlet)->pool}, sizeof header};
    return bytes_add(&writer->directory, &header, sizeof header, status) &&
           outlet_add(outlet, &header, sizeof header, status);
}

typedef struct Making {
    Section *sections;
    SectionMaker *maker;
    void *context;
} Making;

static bool make_section(void *context, const JobTask *task) {
    const Making *making = context;
    Section *section = &making->sections[task->index];
    *section = (Section){0};
    if (!making->maker(making->context, task, section)) return false;
    section->bytes = (int64_t)task->scratch->length;
    section->checksum = XXH3_64bits(task->scratch->data, task->scratch->length);
    return true;
}

bool container_add(ContainerWriter *writer, int64_t count, SectionMaker *maker, void *context, Status *status) {
    size_t size = (size_t)count * sizeof(Section);
    Making making = {(Section *)bytes_reserve(&writer->directory, size, status), maker, context};
    if (!making.sections || !outlet_render(writer->outlet, count, make_section, &making, status)) return false;
    for (Section *section = making.sections; section < making.sections + count; section++) {
        section->offset = writer->size;
        writer->size += section->bytes;
    }
    writer->directory.length += size;
    return true;
}

bool container_note(ContainerWriter *writer, const Section *sections, int64_t count, Status *status) {
    for (int64_t i = 0; i < count; i++) {
        Section section = sections[i];
        section.offset = writer->size;
        writer->size += section.bytes;
        if (!bytes_add(&writer->directory, &section, sizeof section, status)) return false;
    }
    return true;
}

typedef struct Joining {
    XXH3_state_t hash;
    Section section;
    Outlet *outlet;
    SectionMaker *maker;
    void *context;
} Joining;

static bool make_part(void *context, const JobTask *task) {
    Joining *joining = context;
    Section part = {0};
    bool ok = joining->maker(joining->context, task, &part);
    if (task->index == 0) joining->section.rows = part.rows;
    return ok;
}

static bool join_part(void *context, const JobTask *task) {
    Joining *joining = context;
    XXH3_64bits_update(&joining->hash, task->scratch->data, task->scratch->length);
    joining->section.bytes += (int64_t)task->scratch->length;
    return outlet_add(joining->outlet, task->scratch->data, task->scratch->length, task->status);
}

bool container_add_parts(ContainerWriter *writer, int64_t count, SectionMaker *maker, void *context, Status *status) {
    Joining joining = {.outlet = writer->outlet, .maker = maker, .context = context};
    XXH3_64bits_reset(&joining.hash);
    if (!job_run(outlet_job(writer->outlet), (Loop){"writing", count, &joining, make_part, join_part}, status))
        return false;
    joining.section.checksum = XXH3_64bits_digest(&joining.hash);
    return container_note(writer, &joining.section, 1, status);
}

typedef struct Cutting {
    const char *data;
    int64_t length, limit;
} Cutting;

static bool cut_section(void *context, const JobTask *task, Section *section) {
    (void)section;
    const Cutting *cutting = context;
    int64_t start = task->index * cutting->limit;
    return bytes_add(task->scratch, cutting->data + start, (size_t)smaller(cutting->limit, cutting->length - start),
                     task->status);
}

bool container_add_bytes(ContainerWriter *writer, const void *data, int64_t length, int64_t limit, Status *status) {
    return container_add(writer, run_count(length, limit), cut_section, &(Cutting){data, length, limit}, status);
}

bool container_end(ContainerWriter *writer, Status *status) {
    const Bytes *directory = &writer->directory;
    size_t size = directory->length - sizeof(Header);
    Trailer trailer = {(int64_t)(size / sizeof(Section)), XXH3_64bits(directory->data, directory->length),
                       CONTAINER_MAGIC};
    return outlet_add(writer->outlet, directory->data + sizeof(Header), size, status) &&
           outlet_add(writer->outlet, &trailer, sizeof trailer, status);
}

void container_writer_release(ContainerWriter *writer) { bytes_release(&writer->directory); }
