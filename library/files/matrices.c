// readMatrix() and writeMatrix(): between values and the formats' readers and writers.
#include <stdlib.h>

#include "frontend/placed.h"
#include "library/files/arguments.h"
#include "library/files/connection.h"
#include "runtime/away.h"

// ---- Reading

enum { IN_CORE, FOR_DRM };

enum {
    PATH,
    FORMAT,
    HEADER,
    SEP,
    DEC,
    ROW_NAMES,
    COLUMNS,
    NA_STRINGS,
    SKIP,
    QUOTE,
    COMMENT_CHAR,
    THOUSANDS,
    FILL,
    BLANK_LINES_SKIP,
    FILE_ENCODING,
    BASE,
    NROW,
    NCOL
};

static FieldChoice selection_argument(const Call *call, int index) {
    Value v = call->args[index];
    if (is_null(v)) return (FieldChoice){0};
    if (length_of(v) == 0 || (!is_string(v) && !is_type_in(v, T_INTEGER, T_REAL))) raise_invalid_argument(call, index);
    if (is_string(v)) return (FieldChoice){length_of(v), strings(call->rt, v)};
    const int32_t *numbers = integers(call->rt, v);
    for (int64_t i = 0; i < length_of(v); i++)
        if (numbers[i] == NA_INT || numbers[i] == 0 || (numbers[i] < 0) != (numbers[0] < 0))
            raise_invalid_argument(call, index);
    return (FieldChoice){length_of(v), NULL, numbers};
}

static void read_key_option(const Call *call, ReadOptions *options) {
    Value v = call->args[ROW_NAMES];
    static const int32_t FIRST = 1;
    if (type_of(v) == T_LOGICAL) {
        options->no_keys = !flag_argument(call, ROW_NAMES);
        options->keys = (FieldChoice){!options->no_keys, NULL, &FIRST};
        return;
    }
    options->keys = selection_argument(call, ROW_NAMES);
    if (options->keys.count > 1 || (options->keys.numbers && options->keys.numbers[0] < 0))
        raise_invalid_argument(call, ROW_NAMES);
}

static int64_t optional_count(const Call *call, int index) {
    return is_null(call->args[index]) ? 0 : count_argument(call, index);
}

static Choice optional_flag(const Call *call, int index) {
    return is_null(call->args[index]) ? CHOICE_AUTO : flag_argument(call, index) ? CHOICE_YES : CHOICE_NO;
}

static ReadOptions read_options(const Call *call) {
    const Value *args = call->args;
    ReadOptions options = {
        .format = optional_string(call, FORMAT),
        .header = optional_flag(call, HEADER),
        .skip_blank = optional_flag(call, BLANK_LINES_SKIP),
        .sep = character_argument(call, SEP) == ' ' ? "" : optional_string(call, SEP),
        .quotes = is_null(args[QUOTE]) ? NULL : quotes_argument(call, QUOTE),
        .point = character_argument(call, DEC),
        .thousands = character_argument(call, THOUSANDS),
        .comment = character_argument(call, COMMENT_CHAR),
        .skips = !is_null(args[SKIP]),
        .skip = optional_count(call, SKIP),
        .fill = flag_argument(call, FILL),
        .missing = strings_of(call->rt, args[NA_STRINGS]),
        .columns = selection_argument(call, COLUMNS),
        .from_zero = count_argument(call, BASE) == 0,
        .rows = optional_count(call, NROW),
        .cols = optional_count(call, NCOL),
    };
    if (count_argument(call, BASE) > 1) raise_invalid_argument(call, BASE);
    if (options.sep && *options.sep == '\n') raise_invalid_argument(call, SEP);
    if (options.point && options.point == options.thousands) raise_invalid_argument(call, THOUSANDS);
    read_key_option(call, &options);
    return options;
}

typedef struct Reading {
    MatrixReader *reader;
    Rows rows;
} Reading;

static void end_reading(void *pointer) {
    Reading *reading = pointer;
    rows_release(&reading->rows);
    matrix_reader_close(reading->reader);
    free(reading);
}

static Type type_of_content(Content content) {
    return content == CONTENT_REAL ? T_REAL : content == CONTENT_INTEGER ? T_INTEGER : T_LOGICAL;
}

static Value dense_value(Runtime *rt, const MatrixInfo *info, const Block *block) {
    Value v = vector_adopt(rt, type_of_content(info->content), block->rows * block->cols, buffer_retain(block->buffer),
                           block->data);
    if (info->rank <= 2) {
        set_matrix_shape(rt, v, block->rows, block->cols);
        return v;
    }
    Value dim = vector_new(rt, T_INTEGER, info->rank);
    for (int axis = 0; axis < info->rank; axis++) ints_mut(rt, dim)[axis] = (int32_t)info->extents[axis];
    attr_set(rt, v, SYM(rt, dim), dim);
    return v;
}

static Value names_value(Runtime *rt, Strings names) {
    return names.count ? strings_value(rt, names.items, names.count) : NIL;
}

static Value rows_value(Runtime *rt, const MatrixInfo *info, const Rows *rows) {
    SparseKind kind = info->content == CONTENT_PATTERN   ? SPARSE_PATTERN
                      : info->content == CONTENT_LOGICAL ? SPARSE_LOGICAL
                                                         : SPARSE_REAL;
    Value v = info->sparse ? sparse_value(rt, sparse_retain(&rows->sparse), kind) : dense_value(rt, info, &rows->dense);
    set_dimnames(rt, v, names_value(rt, rows->keys), names_value(rt, info->names));
    return v;
}

static Value read_on_ranks(Runtime *rt, const char *path, const MatrixReader *reader) {
    const MatrixInfo *info = matrix_reader_info(reader);
    const Input *input = matrix_reader_input(reader);
    Origin origin = {ORIGIN_FILE, content_cell(info->content), info->rows,
                     info->cols,  .size = input->size,         .changed = input->seen.st_mtime};
    if (!realpath(path, origin.path)) raise_error(rt, "'%s' was moved while it was being read", path);
    Value v = matrix_from_origin(rt, type_of_content(info->content), &origin);
    set_dimnames(rt, v, NIL, names_value(rt, info->names));
    return v;
}

// A block that is spilled is filled a slab at a time.
static Value read_in_slabs(Runtime *rt, Reading *reading) {
    const MatrixInfo *info = matrix_reader_info(reading->reader);
    Block block = new_drm_block(rt, info->rows, info->cols, content_cell(info->content), false);
    Value keys = info->keyed ? vector_new(rt, T_STRING, info->rows) : NIL;
    Strings *slab_keys = &reading->rows.keys;
    for (int64_t first = 0, count = 0; first < info->rows; first += count) {
        count = smaller(rows_per_slab(rt->pool, &block), info->rows - first);
        Block slab = block_slice(block, first, count, 0, block.cols);
        Status status = {0};
        require_success(rt, matrix_reader_read_into(reading->reader, first, slab, slab_keys, &status), &status);
        for (int64_t i = 0; i < slab_keys->count; i++) string_set(rt, keys, first + i, slab_keys->items[i]);
        strings_release(slab_keys);
    }
    Value v = matrix_on_block(rt, type_of_content(info->content), block);
    set_dimnames(rt, v, keys, names_value(rt, info->names));
    return v;
}

static Value read_for_drm(Runtime *rt, Value path, Reading *reading) {
    bool each_rank_reads = rt->engine->cluster && is_string(path) && matrix_reader_is_plain(reading->reader) &&
                           !matrix_reader_info(reading->reader)->keyed;
    return each_rank_reads ? read_on_ranks(rt, usable_path(rt, string_at(path, 0)), reading->reader)
                           : read_in_slabs(rt, reading);
}

static Value read_matrix(Call *call) {
    Runtime *rt = call->rt;
    ReadOptions options = read_options(call);
    Reading *reading = owned_new(rt, sizeof *reading, end_reading, NULL);
    Job job = file_job(rt);
    Status status = {0};
    Source source;
    open_source(rt, call->args[PATH], encoding_argument(call, FILE_ENCODING), false, &source);
    reading->reader = matrix_reader_open(&job, source, &options, &status);
    require_success(rt, reading->reader != NULL, &status);
    const MatrixInfo *info = matrix_reader_info(reading->reader);
    bool is_dense_matrix = !info->sparse && info->rank <= 2 && info->rows > 0 && info->cols > 0;
    if (call->row->variant == FOR_DRM && is_dense_matrix) return read_for_drm(rt, call->args[PATH], reading);
    require_success(rt, matrix_reader_read(reading->reader, 0, info->rows, &reading->rows, &status), &status);
    return rows_value(rt, info, &reading->rows);
}

// ---- Writing

static void describe_sparse(Runtime *rt, Value x, MatrixInfo *info, Rows *rows) {
    static const Content CONTENTS[] = {
        [SPARSE_REAL] = CONTENT_REAL, [SPARSE_LOGICAL] = CONTENT_LOGICAL, [SPARSE_PATTERN] = CONTENT_PATTERN};
    rows->sparse = sparse_block(rt, x);
    *info =
        (MatrixInfo){rows->sparse.rows, rows->sparse.cols, CONTENTS[sparse_kind(x)], true, sparse_count(&rows->sparse)};
}

static void describe_dense(Runtime *rt, Value x, MatrixInfo *info, Rows *rows) {
    Content content = type_of(x) == T_REAL ? CONTENT_REAL : type_of(x) == T_INTEGER ? CONTENT_INTEGER : CONTENT_LOGICAL;
    *info = (MatrixInfo){rows_of(x), cols_of(x), content, .rank = rank_of(rt, x)};
    if (info->rank > RANK_LIMIT) raise_error(rt, "an array of more than %d dimensions cannot be written", RANK_LIMIT);
    if (info->rank > 2) {
        const int32_t *dim = integers(rt, attr_get(rt, x, SYM(rt, dim)));
        for (int axis = 0; axis < info->rank; axis++) info->extents[axis] = dim[axis];
        info->rows = dim[0];
        info->cols = length_of(x) / larger(1, dim[0]);
    }
    if (is_matrix(x) && length_of(x) > 0)
        rows->dense = block_in_place(rt, x);
    else
        rows->dense =
            (Block){NULL, (void *)vector_cells(rt, x), info->rows, info->cols, info->rows, content_cell(content)};
}

typedef struct Writing {
    MatrixWriter *writer;
    Rows rows;
    Status status;
} Writing;

static void end_writing(void *writing) {
    matrix_writer_close(((Writing *)writing)->writer);
    free(writing);
}

static void write_slab(Runtime *rt, void *context, Block slab, int64_t first) {
    Writing *writing = context;
    const char *const *keys = writing->rows.keys.items;
    Rows rows = {slab, writing->rows.sparse, {keys ? keys + first : NULL, slab.rows}};
    require_success(rt, matrix_writer_add(writing->writer, &rows, &writing->status), &writing->status);
}

static Value write_matrix(Call *call) {
    enum { X, TARGET, TARGET_FORMAT, TARGET_SEP, TARGET_DEC, TARGET_NA };
    Runtime *rt = call->rt;
    Value x = call->args[X];
    if (!is_sparse(x) && !is_number(x))
        raise_error(rt, "'x' must be a numeric or logical matrix. For text, see write.csv()");
    MatrixInfo info;
    Rows rows = {0};
    (is_sparse(x) ? describe_sparse : describe_dense)(rt, x, &info, &rows);
    rows.keys = strings_of(rt, axis_names(rt, x, 0));
    info.keyed = rows.keys.items != NULL;
    info.names = strings_of(rt, axis_names(rt, x, 1));
    WriteOptions options = {optional_string(call, TARGET_FORMAT), optional_string(call, TARGET_SEP),
                            optional_string(call, TARGET_NA), character_argument(call, TARGET_DEC)};
    Connection *connection = connection_to_write(rt, call->args[TARGET], false);
    if (!options.format && (connection->kind == CONNECTION_TERMINAL || connection->kind == CONNECTION_TEXT))
        options.format = "csv";
    Writing *writing = owned_new(rt, sizeof *writing, end_writing, NULL);
    Status *status = &writing->status;
    writing->rows = rows;
    writing->writer =
        matrix_writer_open(connection_outlet(rt, connection), connection->description, &info, &options, status);
    require_success(rt, writing->writer != NULL, status);
    if (matrix_writer_takes_runs(writing->writer) && !info.sparse) {
        visit_slabs(rt, rows.dense, write_slab, writing);
    } else {
        bring_here(rt, rows.dense);
        write_slab(rt, writing, rows.dense, 0);
    }
    require_success(rt, matrix_writer_finish(writing->writer, status), status);
    connection_finish(rt, connection);
    return NIL;
}

static const char READ_SIGNATURE[] =
    "path, format = NULL, header = NULL, sep = NULL, dec = NULL, row.names = NULL, columns = NULL, na.strings = NULL, "
    "skip = NULL, quote = NULL, comment.char = NULL, thousands = NULL, fill = FALSE, blank.lines.skip = NULL, "
    "fileEncoding = NULL, base = 1, "
    "nrow = NULL, ncol = NULL";

BUILTINS(matrix_files) = {
    {"readMatrix", READ_SIGNATURE, read_matrix, 0,
     "Reads a matrix from CSV, TSV, Matrix Market, LIBSVM, an edge list, .npy or .drm: from a file, gzip, a folder of "
     "parts, a connection, or \"-\" for standard input. What is left NULL is worked out from the file.",
     "# not in R\nreadMatrix(textConnection(c(\"x;y\", \"1,5;2\", \"3;4,25\")))"},
    {".readForDrm", READ_SIGNATURE, read_matrix, .variant = FOR_DRM},
    {".writeMatrix", "x, path, format, sep, dec, na", write_matrix, INVISIBLE},
    {0},
};
