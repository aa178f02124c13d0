// The batch of mapBlock() and allreduceBlock(): an item for each partition of some inputs of one height.
#include "frontend/builtin.h"
#include "frontend/engine/placed.h"
#include "library/sparse/distributed.h"
#include "library/workers/batch.h"
#include "optimizer/placement.h"

static Value inputs_of(Runtime *rt, Value x) {
    if (is_list(x)) return x;
    Value inputs = vector_new(rt, T_LIST, 1);
    list_set(rt, inputs, 0, x);
    return inputs;
}

static int64_t height_of(Runtime *rt, Value x) {
    return is_plain_dense(rt, x) ? rows_of(x) : (int64_t)as_real(rt, CALL_BASE(rt, "NROW", x));
}

static int64_t common_height(Runtime *rt, Value inputs) {
    int64_t height = length_of(inputs) > 0 ? height_of(rt, list_at(inputs, 0)) : -1;
    for (int64_t i = 1; i < length_of(inputs); i++)
        if (height_of(rt, list_at(inputs, i)) != height) height = -1;
    if (height < 0) raise_error(rt, "the inputs must all have the same number of rows");
    require_possible_extents(rt, height, 1);
    return height;
}

// The first DRM decides. None is empty, except the one partition of a matrix with no rows.
static int64_t partition_count(Runtime *rt, Value inputs, int64_t height) {
    for (int64_t i = 0; i < length_of(inputs); i++)
        if (as_logical(rt, CALL_BASE(rt, "is.drm", list_at(inputs, i))) == 1)
            return larger(1, smaller(height, as_integer(rt, CALL_BASE(rt, "npartitions", list_at(inputs, i)))));
    return default_partitions(height, 1);
}

// Sets that input's part of each item, to describe(input, rows).
static void describe_rows(Runtime *rt, const Batch *batch, const char *describe, Value input, int64_t place) {
    for (int64_t k = 0; k < batch->inputs.partitions; k++) {
        Scope scope = scope_open(rt);
        Value rows = row_numbers(rt, partition_rows(&batch->inputs, k, k + 1));
        list_set(rt, list_at(batch->arguments, k), place, CALL_BASE(rt, describe, input, rows));
        scope_close(rt, scope);
    }
}

static void add_sparse_input(Runtime *rt, Batch *batch, Value x, int32_t place) {
    Inputs *inputs = &batch->inputs;
    inputs->sparse[inputs->sparse_count++] = (SparseInput){sparse_in_place_by(rt, x, true), 0, sparse_kind(x), place};
    list_push(rt, batch->sparse_inputs, x);
    if (!is_null(attr_get(rt, x, SYM(rt, dimnames)))) describe_rows(rt, batch, ".attributesOfRows", x, place);
}

static void add_input(Runtime *rt, Batch *batch, Value x, int32_t place) {
    Inputs *inputs = &batch->inputs;
    if (is_sparse(x) && inputs->sparse_count < INPUT_LIMIT) {
        add_sparse_input(rt, batch, x, place);
        return;
    }
    if (!is_plain_dense(rt, x) || inputs->count == INPUT_LIMIT) {
        describe_rows(rt, batch, ".sliceOfRows", x, place);
        return;
    }
    inputs->types[inputs->count] = type_of(x);
    inputs->places[inputs->count] = place;
    inputs->blocks[inputs->count++] = block_in_place(rt, x);
    if (!is_matrix(x) || !is_bare(x)) describe_rows(rt, batch, ".attributesOfRows", x, place);
}

static Value sheets_value(Runtime *rt, Sheets *sheets) {
    Field fields[SHEET_COUNT];
    int count = 0;
    for (Type type = T_LOGICAL; type <= T_REAL; type++) {
        Block sheet = sheets->blocks[type - T_LOGICAL];
        if (sheet.buffer) fields[count++] = (Field){type_name(type), matrix_on_block(rt, type, sheet)};
    }
    if (sheets->piece_count > 0) sheets->stacked = stack_pieces(rt, sheets, sheets->widths[SPARSE_SHEET]);
    if (sheets->stacked.starts)
        fields[count++] = (Field){"sparse", spread_value(rt, sparse_retain(&sheets->stacked), SPARSE_REAL)};
    return named_list(rt, fields, count);
}

// Gives the results of f(keys, blocks...), and the sheets that .putRows() has filled.
static Value each_block(Call *call) {
    Runtime *rt = call->rt;
    Value inputs = inputs_of(rt, call->args[0]);
    int64_t height = common_height(rt, inputs), partitions = partition_count(rt, inputs, height);
    Batch batch = {function_argument(call, 1),
                   vector_new(rt, T_LIST, partitions),
                   INT32_MAX,
                   {height, partitions},
                   sheets_new(rt, (RowRange){0, height}, partitions, NULL),
                   vector_new(rt, T_LIST, 0)};
    for (int64_t k = 0; k < partitions; k++)
        list_set(rt, batch.arguments, k, vector_new(rt, T_LIST, length_of(inputs)));
    for (int32_t i = 0; i < length_of(inputs); i++) add_input(rt, &batch, list_at(inputs, i), i);
    run_batch(rt, &batch);
    return LIST_OF(rt, {"results", batch.results}, {"sheets", sheets_value(rt, batch.sheets)});
}

BUILTINS(block_closures) = {
    {".eachBlock", "x, f", each_block},
    {0},
};
