// Stacking blocks of rows, in memory or in temporary files.
#include "library/sparse/spool.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "backends/sparse/structure.h"
#include "frontend/vm.h"

// Binding the blocks doubles them, and whoever asked for the stack needs room too.
enum { SHARE_OF_BUDGET = 8 };
enum { STARTS, INDICES, VALUES, FILE_COUNT };

struct Spool {
    int64_t rows, entries; // in the files
    FILE *files[FILE_COUNT];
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
    for (int k = 0; k < FILE_COUNT; k++)
        if (spool->files[k]) (void)fclose(spool->files[k]);
    free(spool->held);
    free(spool);
}

Spool *spool_new(Runtime *rt) {
    Spool *spool = calloc(1, sizeof *spool);
    if (!spool) raise_out_of_memory(rt);
    external_new(rt, spool, spool_free);
    return spool;
}

static _Noreturn void raise_file_failure(Runtime *rt) {
    raise_error(rt, "a sparse matrix fits neither in memory nor in a temporary file: %s", strerror(errno));
}

static void append(Runtime *rt, FILE *file, const void *cells, size_t size, int64_t count) {
    if (fwrite(cells, size, (size_t)count, file) != (size_t)count) raise_file_failure(rt);
}

static void write_block(Runtime *rt, Spool *spool, const SparseBlock *block) {
    for (int64_t row = 1; row <= block->rows; row++)
        append(rt, spool->files[STARTS], &(int64_t){spool->entries + block->starts[row]}, sizeof(int64_t), 1);
    append(rt, spool->files[INDICES], block->indices, sizeof(int32_t), sparse_count(block));
    append(rt, spool->files[VALUES], block->values, sizeof(double), sparse_count(block));
    spool->rows += block->rows;
    spool->entries += sparse_count(block);
}

static void move_to_files(Runtime *rt, Spool *spool) {
    if (!spool->files[STARTS]) {
        for (int k = 0; k < FILE_COUNT; k++)
            if (!(spool->files[k] = tmpfile())) raise_file_failure(rt);
        append(rt, spool->files[STARTS], &(int64_t){0}, sizeof(int64_t), 1);
    }
    for (int k = 0; k < spool->held_count; k++) write_block(rt, spool, &spool->held[k]);
    drop_held(spool);
}

void spool_add(Runtime *rt, Spool *spool, const SparseBlock *block) {
    SparseBlock *held = realloc(spool->held, (size_t)(spool->held_count + 1) * sizeof *held);
    if (!held) raise_out_of_memory(rt);
    spool->held = held;
    held[spool->held_count++] = sparse_retain(block);
    spool->held_bytes += (size_t)sparse_count(block) * (sizeof(int32_t) + sizeof(double));
    if (spool->held_bytes > pool_usage(rt->pool).budget / SHARE_OF_BUDGET) move_to_files(rt, spool);
}

typedef struct Mapping {
    void *data;
    size_t bytes;
} Mapping;

static void unmap(void *owner) {
    Mapping *mapping = owner;
    munmap(mapping->data, mapping->bytes);
    free(mapping);
}

void spool_release_pages(const SparseBlock *block) {
    if (block->index_buffer->give_back == unmap)
        madvise(block->index_buffer->data, block->index_buffer->bytes, MADV_DONTNEED);
    if (block->value_buffer->give_back == unmap)
        madvise(block->value_buffer->data, block->value_buffer->bytes, MADV_DONTNEED);
}

static Buffer *map_file(Pool *pool, FILE *file, Status *status) {
    Mapping *mapping = malloc(sizeof *mapping);
    size_t bytes = (size_t)ftello(file);
    void *data = mapping && fflush(file) == 0 ? mmap(NULL, bytes, PROT_READ, MAP_SHARED, fileno(file), 0) : MAP_FAILED;
    if (data == MAP_FAILED) {
        status_fail(status, "cannot map a sparse matrix's temporary file: %s", strerror(errno));
        free(mapping);
        return NULL;
    }
    *mapping = (Mapping){data, bytes};
    Buffer *buffer = buffer_borrow(pool, data, bytes, unmap, mapping, status);
    if (!buffer) unmap(mapping);
    return buffer;
}

static Value mapped_matrix(Runtime *rt, Spool *spool, int64_t cols) {
    if (spool->rows > INT32_MAX) raise_error(rt, "dimensions cannot exceed 2^31-1");
    Status status = {0};
    SparseBlock block = {.rows = spool->rows,
                         .cols = cols,
                         .by_row = true,
                         .start_buffer = map_file(rt->pool, spool->files[STARTS], &status),
                         .index_buffer = map_file(rt->pool, spool->files[INDICES], &status),
                         .value_buffer = map_file(rt->pool, spool->files[VALUES], &status)};
    if (status.failed) sparse_release(&block);
    raise_if_failed(rt, &status);
    block.starts = block.start_buffer->data;
    block.indices = block.index_buffer->data;
    block.values = block.value_buffer->data;
    return sparse_value(rt, block, SPARSE_REAL);
}

Value spool_finish(Runtime *rt, Spool *spool, int64_t cols) {
    if (spool->files[STARTS]) return mapped_matrix(rt, spool, cols);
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
