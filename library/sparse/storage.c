// The builtins that make sparse matrices and take them apart. The methods in this folder's .sam files stand on them.
// "Stored order" is that of a value's own block, which never changes.
#include <stdlib.h>

#include "frontend/engine/sparse.h"
#include "library/sparse/distributed.h"
#include "runtime/away.h"

void work_finish(Runtime *rt, Workspace *work) {
    workspace_close(work);
    raise_if_failed(rt, work->status);
}

Value work_result(Runtime *rt, Workspace *work, const SparseBlock *block, SparseKind kind) {
    work_finish(rt, work);
    return sparse_value(rt, *block, kind);
}

Value sparse_argument(const Call *call, int index) {
    if (!is_sparse(call->args[index])) raise_error(call->rt, "a sparse matrix is required");
    return call->args[index];
}

Value named_like(Runtime *rt, Value to, Value from) {
    set_dimnames(rt, to, axis_names(rt, from, 0), axis_names(rt, from, 1));
    return partitioned(rt, to, sparse_partitions(from));
}

Value transposed_sparse(Runtime *rt, Value x) {
    Value result = sparse_view(rt, x, true, sparse_kind(x));
    set_dimnames(rt, result, axis_names(rt, x, 1), axis_names(rt, x, 0));
    return partitioned(rt, result, -sparse_partitions(x));
}

static double free_bytes(Runtime *rt) {
    PoolUsage usage = pool_usage(rt->pool);
    return (double)usage.budget - (double)usage.live;
}

static double dense_bytes(int64_t rows, int64_t cols) { return (double)rows * (double)cols * sizeof(double); }

bool dense_fits(Runtime *rt, int64_t rows, int64_t cols) { return dense_bytes(rows, cols) <= free_bytes(rt); }

void require_dense_room(Runtime *rt, int64_t rows, int64_t cols) {
    if (dense_fits(rt, rows, cols)) return;
    raise_error(rt, "the result is a dense %lld x %lld matrix, which would need %.1f GB, but %.1f GB are free",
                (long long)rows, (long long)cols, dense_bytes(rows, cols) / 1e9, free_bytes(rt) / 1e9);
}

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
    block.value_buffer = share_in_place(rt, values, &block.values);
    buffer_retain(block.start_buffer);
    buffer_retain(block.index_buffer);
    return named_like(rt, spread_value(rt, block, kind), x);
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
    set_dimnames(call->rt, result, call->args[1], call->args[2]);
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

static Value typed_like(Runtime *rt, Value cells, Value x) {
    if (sparse_kind(x) == SPARSE_REAL) return cells;
    return should_defer(rt, cells) ? deferred_unary(rt, UNARY_AS_LOGICAL, cells) : coerce(rt, cells, T_LOGICAL);
}

Value stored_reals(Runtime *rt, Value x) {
    SparseBlock block = sparse_block(rt, x);
    return vector_adopt(rt, T_REAL, sparse_count(&block), buffer_retain(block.value_buffer), block.values);
}

static Value stored_values(Call *call) {
    Value x = sparse_argument(call, 0);
    Runtime *rt = call->rt;
    if (!is_spread(rt, x)) return typed_like(rt, stored_reals(rt, x), x);
    SparseBlock block = sparse_block_in_place(rt, x);
    Block column = {block.value_buffer, block.values, sparse_count(&block), 1, sparse_count(&block)};
    return typed_like(rt, drm_on_block(rt, T_REAL, column, abs(sparse_partitions(x)), false), x);
}

Value entry_numbers(Runtime *rt, const SparseBlock *block, bool of_rows) {
    int64_t count = sparse_count(block);
    if (block->by_row == of_rows) {
        Value lines = vector_new(rt, T_INTEGER, count);
        sparse_entry_lines(&WORK_OF(rt), block, 1, ints_mut(rt, lines));
        return lines;
    }
    Value indices = vector_new(rt, T_INTEGER, count);
    int32_t *numbers = ints_mut(rt, indices);
#pragma omp parallel for simd num_threads(rt->options.threads) if (parallel : chunk_count(count / 8) > 1)
    for (int64_t k = 0; k < count; k++) numbers[k] = block->indices[k] + 1;
    return indices;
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

// ---- Dense cells

static Value pending_cells(Runtime *rt, Value x) {
    return named_like(rt, typed_like(rt, deferred_of_sparse(rt, x), x), x);
}

static Value to_dense(Call *call) {
    Runtime *rt = call->rt;
    Value x = sparse_argument(call, 0);
    require_dense_room(rt, sparse_rows(x), sparse_cols(x));
    if (sparse_partitions(x) > 0 && is_spread(rt, x)) return pending_cells(rt, x);
    SparseBlock block = sparse_block(rt, x);
    Value dense = matrix_new(rt, T_REAL, block.rows, block.cols);
    Tile all = tile_of_matrix(reals_mut(rt, dense), block.rows, block.cols);
    bool by_rows = block.rows > block.cols;
    int chunks = chunk_count(block.rows * block.cols / 16);
    PARALLEL_CHUNKS(&rt->options, chunks)
    for (int chunk = 0; chunk < chunks; chunk++) {
        Range lines = even_chunk(by_rows ? block.rows : block.cols, chunk, chunks);
        int64_t count = lines.end - lines.first;
        if (by_rows)
            sparse_load_tile(&block, lines.first, 0, tile_slice(all, lines.first, count, 0, all.cols));
        else
            sparse_load_tile(&block, 0, lines.first, tile_slice(all, 0, all.rows, lines.first, count));
    }
    return named_like(rt, typed_like(rt, dense, x), x);
}

// The same, but a large one is not computed, and so is not refused.
static Value to_pending(Call *call) {
    Runtime *rt = call->rt;
    Value x = sparse_argument(call, 0);
    if (!should_defer_size(rt, sparse_rows(x) * sparse_cols(x))) return to_dense(call);
    return pending_cells(rt, x);
}

static Value require_room(Call *call) {
    require_dense_room(call->rt, count_argument(call, 0), count_argument(call, 1));
    return NIL;
}

static Value fits(Call *call) {
    return logical_value(dense_fits(call->rt, count_argument(call, 0), count_argument(call, 1)));
}

static void check_numbers(Runtime *rt, const int32_t *numbers, int64_t count, int64_t extent) {
    for (int64_t k = 0; k < count; k++)
        if (numbers[k] != NA_INT && (numbers[k] < 1 || numbers[k] > extent)) raise_error(rt, "subscript out of bounds");
}

static Value look_up(Call *call) {
    Runtime *rt = call->rt;
    Value x = sparse_argument(call, 0);
    int64_t count = length_of(call->args[1]);
    if (length_of(call->args[2]) != count) raise_invalid_argument(call, 2);
    const int32_t *i = integers(rt, call->args[1]), *j = integers(rt, call->args[2]);
    SparseBlock block = sparse_block(rt, x);
    check_numbers(rt, i, count, block.rows);
    check_numbers(rt, j, count, block.cols);
    Value cells = vector_new(rt, T_REAL, count);
    sparse_look_up(&WORK_OF(rt), &block, i, j, count, reals_mut(rt, cells));
    return typed_like(rt, cells, x);
}

BUILTINS(sparse_storage) = {
    {".sparseFromTriplets", "i, j, x, nrow, ncol, last = FALSE", from_triplets},
    {".sparseFromDense", "x", from_dense},
    {".sparseWithValues", "x, values", with_values},
    {".sparseWithKind", "x, kind", with_kind},
    {".sparseWithNames", "x, rows, columns", with_dimnames},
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
    {".sparseToDense", "x", to_dense},
    {".sparseAsPending", "x", to_pending},
    {".requireDenseRoom", "nrow, ncol", require_room},
    {".denseFits", "nrow, ncol", fits},
    {".sparseLookUp", "x, i, j", look_up},
    {0},
};
