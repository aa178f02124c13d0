// What each format gives to matrix_file.c, and what they share.
#pragma once

#include "formats/container.h"
#include "formats/matrix_file.h"

typedef struct Format Format;

struct MatrixReader {
    const Format *format;
    Job job;
    Source source;
    ReadOptions options;
    MatrixInfo info;
    void *state; // the format's own, zeroed at first
    Rows whole;  // where a format reads everything as it opens
    // Of a format that streams
    int64_t longest_run;
    bool lies_by_row; // so that it also reads into a block that does
    bool skips_keys;
};

struct MatrixWriter {
    const Format *format;
    Outlet *outlet;
    MatrixInfo info;
    WriteOptions options;
    int64_t first_row, rows_written; // the second counts those before the first too
    ContainerWriter container;
};

typedef enum FormatFlag {
    READS_FOLDERS = 1,
    TAKES_DELIMITED_OPTIONS = 2,
    TAKES_INDEX_OPTIONS = 4,
    WRITES_DENSE = 8, // rows of the other kind are converted
    WRITES_SPARSE = 16,
} FormatFlag;

struct Format {
    const char *name;
    const char *extensions; // each with a space on both sides
    const char *magic;      // how its files begin, or NULL
    unsigned flags;
    size_t state_size;
    // Fills in `info`.
    bool (*open)(MatrixReader *reader, Status *status);
    // A dense block is already allocated. Not called where `whole` is set.
    bool (*read)(MatrixReader *reader, int64_t first, int64_t count, Rows *rows, Status *status);
    void (*close)(void *state);                          // optional
    bool (*begin)(MatrixWriter *writer, Status *status); // optional
    // `first` is the number of rows already written.
    bool (*write)(MatrixWriter *writer, int64_t first, const Rows *rows, Status *status);
    bool (*end)(MatrixWriter *writer, Status *status); // optional
    // Only where a dense matrix streams: see Feed in runtime/buffers/away.h. `read` must then take several callers at
    // once.
    int64_t (*run_end)(const MatrixReader *reader, int64_t row);
    void (*read_ahead)(const MatrixReader *reader, int64_t first, int64_t end); // optional
    // Only where `open` may leave the width unknown.
    bool (*measure)(const MatrixReader *reader, int64_t first, int64_t count, int64_t *cols, Status *status);
};

extern const Format CSV_FORMAT, TSV_FORMAT, MARKET_FORMAT, LIBSVM_FORMAT, EDGES_FORMAT, NPY_FORMAT, DRM_FORMAT;

#define FORMAT_NAMES "\"csv\", \"tsv\", \"mtx\", \"libsvm\", \"edges\", \"npy\" or \"drm\""

// Both return NULL where there is none.
const Format *format_named(const char *name, Status *status);
const Format *format_by_extension(const char *path);

bool refuse_empty(const MatrixReader *reader, Status *status);
// Fails where the shape is beyond what a matrix can have.
bool check_shape(const MatrixReader *reader, int64_t rows, int64_t cols, Status *status);
