// writeMatrix(): from a value to the writer of a format.
#include <stdlib.h>

#include "frontend/engine/placed.h"
#include "library/files/arguments.h"
#include "library/files/connection.h"
#include "library/files/on_ranks.h"
#include "runtime/sparse/value.h"

static void describe_sparse(Runtime *rt, Value x, MatrixInfo *info, Rows *rows) {
    static const Content CONTENTS[] = {
        [SPARSE_REAL] = CONTENT_REAL, [SPARSE_LOGICAL] = CONTENT_LOGICAL, [SPARSE_PATTERN] = CONTENT_PATTERN};
    rows->sparse = sparse_block_in_place(rt, x);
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
        rows->dense = block_of_matrix(NULL, vector_cells(rt, x), info->rows, info->cols, content_cell(content));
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

static void write_rows(Runtime *rt, Writing *writing, Value x) {
    Rows *rows = &writing->rows;
    bool takes_runs = matrix_writer_takes_runs(writing->writer);
    bool is_scattered = is_sparse(x) ? rows->sparse.by_row && buffer_is_scattered(rows->sparse.value_buffer)
                                     : buffer_is_scattered(rows->dense.buffer);
    if (takes_runs && is_scattered && write_on_ranks(rt, writing->writer, rows)) return;
    if (takes_runs && !is_sparse(x)) {
        visit_slabs(rt, rows->dense, write_slab, writing);
        return;
    }
    if (is_sparse(x))
        rows->sparse = sparse_block(rt, x);
    else
        bring_here(rt, rows->dense);
    write_slab(rt, writing, rows->dense, 0);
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
    write_rows(rt, writing, x);
    require_success(rt, matrix_writer_finish(writing->writer, status), status);
    connection_finish(rt, connection);
    return NIL;
}

BUILTINS(write_matrix) = {
    {".writeMatrix", "x, path, format, sep, dec, na", write_matrix, INVISIBLE},
    {0},
};
