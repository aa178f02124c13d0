// Matrix files of every format, read and written in runs of rows.
#pragma once

#include "formats/input.h"
#include "formats/outlet.h"
#include "runtime/block.h"
#include "runtime/sparse/sparse.h"

// What the cells mean. Dense integers and logicals lie in CELL_INT blocks; a sparse block always holds doubles.
typedef enum Content { CONTENT_REAL, CONTENT_INTEGER, CONTENT_LOGICAL, CONTENT_PATTERN } Content;

static inline CellType content_cell(Content content) { return content == CONTENT_REAL ? CELL_REAL : CELL_INT; }

// A reader with a shared index may leave the number of columns unknown: see matrix_reader_measure().
enum { RANK_LIMIT = 32, UNKNOWN_WIDTH = -1 };

typedef struct MatrixInfo {
    int64_t rows, cols; // each at most INT32_MAX
    Content content;
    bool sparse;
    int64_t entries; // of a sparse matrix that is written
    bool keyed;
    Strings names; // of the columns; no items where there are none
    // Above 2, it is an array of these extents, whose later axes make up the columns.
    int rank;
    int64_t extents[RANK_LIMIT];
} MatrixInfo;

// A run of rows: one of the two blocks, and keys where the matrix has them.
typedef struct Rows {
    Block dense;
    SparseBlock sparse;
    Strings keys;
} Rows;

void rows_release(Rows *rows);

typedef enum Choice { CHOICE_AUTO, CHOICE_YES, CHOICE_NO } Choice;

// Columns of a file, by name or else by number from 1. Negative numbers name those to leave out.
typedef struct FieldChoice {
    int64_t count; // 0: none was made
    const char *const *names;
    const int32_t *numbers;
} FieldChoice;

// Zeroed options leave everything to the reader. What they point to must outlive it.
typedef struct ReadOptions {
    const char *format; // else from the name
    // Delimited text
    Choice header;
    const char *sep; // "" for white space
    const char *quotes;
    char point, thousands, comment;
    bool skips; // `skip` lines are the whole title
    int64_t skip;
    bool fill;
    Choice skip_blank; // yes: lines of separators alone too; no: those, and blank lines, are rows of NA
    Strings missing;   // no items: "NA"
    bool no_keys;
    FieldChoice keys, columns;
    // LIBSVM and edge lists
    bool from_zero;
    int64_t rows, cols;
} ReadOptions;

typedef struct MatrixReader MatrixReader;

// Takes over the source, also on failure, and copies the job. It learns the shape, which for text takes a quick pass.
MatrixReader *matrix_reader_open(const Job *job, Source source, const ReadOptions *options, Status *status);
const MatrixInfo *matrix_reader_info(const MatrixReader *reader);
// Any run of rows, in any order, by one caller at a time. The memory needed is that of the run, except for coordinate
// Matrix Market, symmetric arrays and edge lists, which are held whole from the start. A dense block is packed.
bool matrix_reader_read(MatrixReader *reader, int64_t first, int64_t count, Rows *rows, Status *status);
// The same for a dense matrix, into a block that lies by column, has the run's shape and may be spilled. The caller
// releases the keys.
bool matrix_reader_read_into(MatrixReader *reader, int64_t first, Block to, Strings *keys, Status *status);
// Whether it has read everything already.
bool matrix_reader_holds_all(const MatrixReader *reader);
// The columns that some rows need, where the width is unknown. To read them, open the file with the greatest as `cols`.
bool matrix_reader_measure(const MatrixReader *reader, int64_t first, int64_t count, int64_t *cols, Status *status);
// From now on, reading gives no keys.
void matrix_reader_skip_keys(MatrixReader *reader);
// Whether matrix_reader_read_into() also takes a block that lies by row.
bool matrix_reader_fills_rows(const MatrixReader *reader);
// Whether passes can take their rows from the file itself: it needs no parsing, and its rows are not huge.
bool matrix_reader_streams(const MatrixReader *reader);
// A block that is streamed from such a file. It takes over the reader, also on failure.
bool matrix_reader_stream(MatrixReader *reader, Block *block, Status *status);
// Accepts NULL.
void matrix_reader_close(MatrixReader *reader);

// Zeroed options are the format's own.
typedef struct WriteOptions {
    const char *format; // else from the name
    const char *sep, *missing;
    char point;
} WriteOptions;

typedef struct MatrixWriter MatrixWriter;

// The caller commits and closes the output, after matrix_writer_finish(). The options' strings and the names must
// outlive the writer.
MatrixWriter *matrix_writer_open(Outlet *outlet, const char *name, const MatrixInfo *info, const WriteOptions *options,
                                 Status *status);
// A dense Matrix Market file runs down the columns, so it takes all rows at once.
bool matrix_writer_takes_runs(const MatrixWriter *writer);
// The next rows, in either orientation.
bool matrix_writer_add(MatrixWriter *writer, const Rows *rows, Status *status);
bool matrix_writer_finish(MatrixWriter *writer, Status *status);
// Accepts NULL.
void matrix_writer_close(MatrixWriter *writer);

// ---- Writing one file from several processes

// What another process needs to write some of the rows, as flat data.
typedef struct WriterPlan {
    MatrixInfo info; // with no names
    char format[8], sep[64], missing[64], point;
    bool has_sep, has_missing;
} WriterPlan;

// Is false where only this process can write the file.
bool matrix_writer_plan(const MatrixWriter *writer, WriterPlan *plan, SharedDraft *draft);
// A writer of the rows from `first` on, and of nothing else. The plan must outlive it.
MatrixWriter *matrix_writer_join(Outlet *outlet, const WriterPlan *plan, int64_t first, Status *status);
// Tells what such a writer has written.
bool matrix_writer_report(const MatrixWriter *writer, Bytes *report, Status *status);
// Takes the rows of a report as written, and gives the offset of their place.
bool matrix_writer_leave_room(MatrixWriter *writer, const Bytes *report, int64_t *offset, Status *status);
