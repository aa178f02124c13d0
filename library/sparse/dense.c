// The cells of a sparse matrix as dense values, and whether there is room for them.
#include "library/sparse/distributed.h"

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
    EACH_CHUNK(&rt->options, chunk, chunks, {
        Range lines = even_chunk(by_rows ? block.rows : block.cols, chunk, chunks);
        int64_t count = lines.end - lines.first;
        if (by_rows)
            sparse_load_tile(&block, lines.first, 0, tile_slice(all, lines.first, count, 0, all.cols));
        else
            sparse_load_tile(&block, 0, lines.first, tile_slice(all, 0, all.rows, lines.first, count));
    });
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

BUILTINS(sparse_dense) = {
    {".sparseToDense", "x", to_dense},
    {".sparseAsPending", "x", to_pending},
    {".requireDenseRoom", "nrow, ncol", require_room},
    {".sparseLookUp", "x, i, j", look_up},
    {0},
};
