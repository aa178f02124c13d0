// Stacking blocks of rows, in memory or in temporary files.
#include "library/sparse/spool.h"

#include <stdlib.h>

#include "backends/sparse/structure.h"
#include "frontend/vm.h"
#include "runtime/buffers/away.h"

// Binding the blocks doubles them, and whoever asked for the stack needs room too.
enum { SHARE_OF_BUDGET = 8 };
enum { STARTS, INDICES, VALUES, FILE_COUNT };

struct Spool {
    int64_t rows, entries; // in the files
    SpillFile files[FILE_COUNT];
    SparseBlock *held;
    int held_count;
    size_t held_bytes;
};

static void drop_held(Spool *spool) {
    while (spool->held_count > 0) sparse_release(&spool->held[--spool->held_count]);
}

static void spool_free(void *pointer) {
    Spool *spool = pointer;
    drop_held(spool);
    for (int k = 0; k < FILE_COUNT; k++) spill_close(&spool->files[k]);
    free(spool->held);
    free(spool);
}

Spool *spool_new(Runtime *rt) {
    Spool *spool = calloc(1, sizeof *spool);
    if (!spool) raise_out_of_memory(rt);
    external_new(rt, spool, spool_free);
    return spool;
}

static void append(Runtime *rt, SpillFile *file, const void *cells, size_t size, int64_t count) {
    Status status = {0};
    spill_append(file, cells, size * (size_t)count, &status);
    raise_if_failed(rt, &status);
}

static void write_block(Runtime *rt, Spool *spool, const SparseBlock *block) {
    Scope scope = scope_open(rt);
    int64_t *ends = SCRATCH(rt, int64_t, block->rows);
    for (int64_t row = 0; row < block->rows; row++) ends[row] = spool->entries + block->starts[row + 1];
    append(rt, &spool->files[STARTS], ends, sizeof *ends, block->rows);
    append(rt, &spool->files[INDICES], block->indices, sizeof(int32_t), sparse_count(block));
    append(rt, &spool->files[VALUES], block->values, sizeof(double), sparse_count(block));
    spool->rows += block->rows;
    spool->entries += sparse_count(block);
    scope_close(rt, scope);
}

static void move_to_files(Runtime *rt, Spool *spool) {
    if (!spool->files[STARTS].is_open) append(rt, &spool->files[STARTS], &(int64_t){0}, sizeof(int64_t), 1);
    for (int k = 0; k < spool->held_count; k++) write_block(rt, spool, &spool->held[k]);
    drop_held(spool);
}

void spool_add(Runtime *rt, Spool *spool, const SparseBlock *block) {
    SparseBlock *held = realloc(spool->held, (size_t)(spool->held_count + 1) * sizeof *held);
    if (!held) raise_out_of_memory(rt);
    spool->held = held;
    held[spool->held_count++] = sparse_retain(block);
    spool->held_bytes += (size_t)sparse_count(block) * (sizeof(int32_t) + sizeof(double));
    if (!rt->options.no_files && spool->held_bytes > pool_usage(rt->pool).budget / SHARE_OF_BUDGET)
        move_to_files(rt, spool);
}

static Value mapped_matrix(Runtime *rt, Spool *spool, int64_t cols) {
    Status status = {0};
    require_success(rt, sparse_extents_fit(spool->rows, cols, &status), &status);
    SparseBlock block = {.rows = spool->rows,
                         .cols = cols,
                         .by_row = true,
                         .start_buffer = spill_finish(rt->pool, &spool->files[STARTS], &status),
                         .index_buffer = spill_finish(rt->pool, &spool->files[INDICES], &status),
                         .value_buffer = spill_finish(rt->pool, &spool->files[VALUES], &status)};
    if (!sparse_use_buffers(&block)) raise_if_failed(rt, &status);
    return sparse_value(rt, block, SPARSE_REAL);
}

Value spool_finish(Runtime *rt, Spool *spool, int64_t cols) {
    if (spool->files[STARTS].is_open) return mapped_matrix(rt, spool, cols);
    for (int k = 0; k < spool->held_count; k++) spool->held[k].cols = cols;
    if (spool->held_count == 1) return sparse_value(rt, sparse_retain(spool->held), SPARSE_REAL);
    Workspace work = WORK_OF(rt);
    SparseBlock block;
    if (spool->held_count == 0)
        sparse_new(rt->pool, 0, cols, true, 0, &block, work.status);
    else
        sparse_bind(&work, spool->held, spool->held_count, true, &block);
    return work_result(rt, &work, &block, SPARSE_REAL);
}

// As do.call(rbind, lapply(items, f)) for sparse results with `ncol` columns, without dimnames.
static Value stack_rows(Call *call) {
    Runtime *rt = call->rt;
    Value f = function_argument(call, 1);
    int64_t cols = count_argument(call, 2);
    Spool *spool = spool_new(rt);
    for (int64_t k = 0; k < length_of(call->args[0]); k++) {
        Scope scope = scope_open(rt);
        Value part = call_function(rt, f, ARGUMENTS(element_at(rt, call->args[0], k)));
        if (!is_sparse(part) || sparse_cols(part) != cols) raise_invalid_argument(call, 1);
        SparseBlock block = sparse_block_by(rt, part, true);
        spool_add(rt, spool, &block);
        scope_close(rt, scope);
    }
    return spool_finish(rt, spool, cols);
}

static Value memory_budget(Call *call) { return real_value((double)pool_usage(call->rt->pool).budget); }

BUILTINS(sparse_spool) = {
    {".stackRows", "items, f, ncol", stack_rows},
    {".memoryBudget", "", memory_budget},
    {0},
};
