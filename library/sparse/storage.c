// The builtins that make sparse matrices and take them apart. The methods in this folder's .sam files stand on them.
// "Stored order" is that of a value's own block, which never changes.
#include <stdlib.h>

#include "frontend/engine/sparse.h"
#include "library/sparse/distributed.h"
#include "runtime/buffers/away.h"

static SparseKind kind_of_cells(Runtime *rt, Value x) {
    if (!is_number(x))
        raise_error(rt, "a sparse matrix holds numbers or logicals, not type '%s'", type_name(type_of(x)));
    return type_of(x) == T_LOGICAL ? SPARSE_LOGICAL : SPARSE_REAL;
}

// ---- Making

static Value from_triplets(Call *call) {
    Runtime *rt = call->rt;
    Value i = call->args[0], j = call->args[1], x = call->args[2];
    SparseKind kind = is_null(x) ? SPARSE_PATTERN : kind_of_cells(rt, x);
    if (length_of(j) != length_of(i) || (!is_null(x) && length_of(x) != length_of(i)))
        raise_error(rt, "'i', 'j' and 'x' must have the same length");
    Triplets triplets = {.rows = count_argument(call, 3),
                         .cols = count_argument(call, 4),
                         .count = length_of(i),
                         .i = integers(rt, i),
                         .j = integers(rt, j),
                         .base = 1,
                         .values = is_null(x) ? NULL : reals(rt, x),
                         .repeats = flag_argument(call, 5) ? REPEATS_LAST
                                    : kind == SPARSE_REAL  ? REPEATS_ADD
                                                           : REPEATS_OR};
    Workspace work = WORK_OF(rt);
    SparseBlock block;
    sparse_from_triplets(work.pool, work.threads, &triplets, false, &block, work.status);
    return work_result(rt, &work, &block, kind);
}

static Value from_dense(Call *call) {
    Runtime *rt = call->rt;
    Value x = call->args[0];
    SparseKind kind = kind_of_cells(rt, x);
    Workspace work = WORK_OF(rt);
    SparseBlock block;
    sparse_from_dense(&work, tile_of_matrix(reals(rt, x), rows_of(x), cols_of(x)), &block);
    Value result = work_result(rt, &work, &block, kind);
    return is_matrix(x) ? named_like(rt, result, x) : result;
}

// The buffer of a vector's cells, with a count for the caller, or else a copy of them.
static Buffer *share_reals(Runtime *rt, Value x, double **cells) {
    Value doubles = coerce(rt, x, T_REAL);
    *cells = (double *)reals(rt, doubles);
    if (is_object(doubles) && as_vector(doubles)->buffer) return buffer_retain(as_vector(doubles)->buffer);
    Status status = {0};
    Buffer *copy = buffer_new(rt->pool, length_of(x), sizeof(double), &status);
    raise_if_failed(rt, &status);
    for (int64_t k = 0; k < length_of(x); k++) ((double *)copy->data)[k] = (*cells)[k];
    *cells = copy->data;
    return copy;
}

// As share_reals(), but the cells of a DRM stay where they lie.
static Buffer *share_in_place(Runtime *rt, Value x, double **cells) {
    Block column = drm_partitions(x) ? column_in_place(rt, x, T_REAL) : (Block){0};
    if (!column.buffer || buffer_is_streamed(column.buffer)) return share_reals(rt, x, cells);
    *cells = column.data;
    return buffer_retain(column.buffer);
}

static Value with_values(Call *call) {
    Runtime *rt = call->rt;
    Value x = sparse_argument(call, 0), values = call->args[1];
    SparseKind kind = kind_of_cells(rt, values);
    SparseBlock block = sparse_block_in_place(rt, x);
    if (length_of(values) != sparse_count(&block)) raise_error(rt, "there must be one value for each stored entry");
    if (kind == SPARSE_LOGICAL && should_defer(rt, values)) values = deferred_unary(rt, UNARY_AS_REAL, values);
    double *cells = NULL;
    Buffer *buffer = share_in_place(rt, values, &cells);
    return named_like(rt, spread_value(rt, sparse_with_values(&block, buffer, cells), kind), x);
}

// The caller answers for the entries suiting the kind.
static Value with_kind(Call *call) {
    static const char *const kinds[] = {"d", "l", "n", NULL};
    Value x = sparse_argument(call, 0);
    return named_like(call->rt, sparse_view(call->rt, x, false, (SparseKind)choice_argument(call, 1, kinds)), x);
}

static Value with_dimnames(Call *call) {
    Value x = sparse_argument(call, 0), result = sparse_view(call->rt, x, false, sparse_kind(x));
    for (int axis = 0; axis < 2; axis++) {
        Value names = call->args[axis + 1];
        if (!is_null(names) && (!is_string(names) || length_of(names) != (axis ? sparse_cols(x) : sparse_rows(x))))
            raise_error(call->rt, "length of 'dimnames' [%d] not equal to array extent", axis + 1);
    }
    set_titled_dimnames(call->rt, result, call->args[1], call->args[2], call->args[3]);
    return partitioned(call->rt, result, sparse_partitions(x));
}

static Value by_column(Call *call) {
    Runtime *rt = call->rt;
    Value x = sparse_argument(call, 0);
    if (!sparse_block(rt, x).by_row) return x;
    SparseBlock block = sparse_block_by(rt, x, false);
    return named_like(rt, sparse_value(rt, sparse_retain(&block), sparse_kind(x)), x);
}

static Value transpose(Call *call) { return transposed_sparse(call->rt, sparse_argument(call, 0)); }

// ---- Reading

static Value is_sparse_builtin(Call *call) { return logical_value(is_sparse(call->args[0])); }

static Value dim(Call *call) {
    Value x = sparse_argument(call, 0);
    return integers_value(call->rt, (int32_t[]){(int32_t)sparse_rows(x), (int32_t)sparse_cols(x)}, 2);
}

static Value is_by_row(Call *call) {
    return logical_value(sparse_block_in_place(call->rt, sparse_argument(call, 0)).by_row);
}

static Value stored_count(Call *call) {
    SparseBlock block = sparse_block_in_place(call->rt, sparse_argument(call, 0));
    return count_value(sparse_count(&block));
}

static Value stored_values(Call *call) {
    Value x = sparse_argument(call, 0);
    Runtime *rt = call->rt;
    if (!is_spread(rt, x)) return typed_like(rt, stored_reals(rt, x), x);
    SparseBlock block = sparse_block_in_place(rt, x);
    return typed_like(rt, drm_on_block(rt, T_REAL, sparse_value_column(&block), abs(sparse_partitions(x)), false), x);
}

static Value stored_numbers(Call *call) {
    Value x = sparse_argument(call, 0);
    if (is_spread(call->rt, x)) return spread_entry_numbers(call->rt, x, call->row->variant);
    SparseBlock block = sparse_block(call->rt, x);
    return entry_numbers(call->rt, &block, call->row->variant);
}

static Value column_pointers(Call *call) {
    Runtime *rt = call->rt;
    SparseBlock block = sparse_block_by(rt, sparse_argument(call, 0), false);
    Value pointers = vector_new(rt, T_REAL, block.cols + 1);
    double *cells = reals_mut(rt, pointers);
    for (int64_t col = 0; col <= block.cols; col++) cells[col] = (double)block.starts[col];
    return sparse_count(&block) <= INT32_MAX ? coerce(rt, pointers, T_INTEGER) : pointers;
}

BUILTINS(sparse_storage) = {
    {".sparseFromTriplets", "i, j, x, nrow, ncol, last = FALSE", from_triplets},
    {".sparseFromDense", "x", from_dense},
    {".sparseWithValues", "x, values", with_values},
    {".sparseWithKind", "x, kind", with_kind},
    {".sparseWithNames", "x, rows, columns, titles = NULL", with_dimnames},
    {".sparseByColumn", "x", by_column},
    {"t.sparseMatrix", "x", transpose},
    {".isSparse", "x", is_sparse_builtin},
    {"dim.sparseMatrix", "x", dim},
    {".sparseIsByRow", "x", is_by_row},
    {".sparseCount", "x", stored_count},
    {".sparseValues", "x", stored_values},
    {".sparseRows", "x", stored_numbers, .variant = true},
    {".sparseColumns", "x", stored_numbers, .variant = false},
    {".sparsePointers", "x", column_pointers},
    {0},
};
