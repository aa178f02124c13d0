// The storage of sparse blocks, and the workspace of their kernels.
#include <string.h>

#include "runtime/buffers/away.h"
#include "runtime/runtime.h"
#include "runtime/sparse/work.h"

static bool new_entries(Pool *pool, int64_t count, SparseBlock *block, Status *status) {
    block->value_buffer = buffer_new_or_spilled(pool, count, sizeof(double), status);
    block->index_buffer = block->value_buffer ? buffer_new_or_spilled(pool, count, sizeof(int32_t), status) : NULL;
    return sparse_use_buffers(block);
}

bool sparse_extents_fit(int64_t rows, int64_t cols, Status *status) {
    return larger(rows, cols) <= INT32_MAX || status_fail(status, "dimensions cannot exceed 2^31-1");
}

bool sparse_new(Pool *pool, int64_t rows, int64_t cols, bool by_row, int64_t count, SparseBlock *block,
                Status *status) {
    *block = (SparseBlock){.rows = rows, .cols = cols, .by_row = by_row};
    if (!sparse_extents_fit(rows, cols, status)) return false;
    block->start_buffer = buffer_new_or_spilled(pool, sparse_lines(block) + 1, sizeof(int64_t), status);
    if (!block->start_buffer) return false;
    *(int64_t *)block->start_buffer->data = 0;
    return new_entries(pool, count, block, status);
}

SparseBlock sparse_retain(const SparseBlock *block) {
    buffer_retain(block->start_buffer);
    buffer_retain(block->index_buffer);
    buffer_retain(block->value_buffer);
    return *block;
}

SparseBlock sparse_with_values(const SparseBlock *pattern, Buffer *buffer, double *values) {
    SparseBlock block = *pattern;
    buffer_retain(block.start_buffer);
    buffer_retain(block.index_buffer);
    block.value_buffer = buffer;
    block.values = values;
    return block;
}

void sparse_release(SparseBlock *block) {
    buffer_release(block->start_buffer);
    buffer_release(block->index_buffer);
    buffer_release(block->value_buffer);
    *block = (SparseBlock){0};
}

void *workspace_take(Workspace *work, int64_t count, size_t size) {
    if (work->count == WORKSPACE_LIMIT) status_fail(work->status, "a sparse operation needs too many temporaries");
    if (work->status->failed) return NULL;
    Buffer *buffer = buffer_new_or_spilled(work->pool, count, size, work->status);
    if (!buffer) return NULL;
    work->temporaries[work->count++] = buffer;
    return buffer->data;
}

void *workspace_zeros(Workspace *work, int64_t count, size_t size) {
    char *memory = workspace_take(work, count, size);
    if (!memory) return NULL;
    int64_t bytes = count * (int64_t)size;
    int chunks = chunk_count(bytes / 64);
    EACH_CHUNK(work, chunk, chunks, {
        Range part = even_chunk(bytes, chunk, chunks);
        memset(memory + part.first, 0, (size_t)(part.end - part.first));
    });
    return memory;
}

bool workspace_is_interrupted(const Workspace *work) { return work->caller && interrupt_pending(work->caller); }

bool workspace_was_finished(Workspace *work) {
    return !workspace_is_interrupted(work) || status_fail(work->status, "the computation was interrupted");
}

bool workspace_close(Workspace *work) {
    while (work->count > 0) buffer_release(work->temporaries[--work->count]);
    return !work->status->failed;
}

void work_finish(Runtime *rt, Workspace *work) {
    workspace_close(work);
    raise_if_failed(rt, work->status);
}

// A line counts as one step, and each of its entries as another.
static int64_t line_at_step(const int64_t *starts, int64_t lines, int64_t step) {
    return PARTITION_POINT(line, 0, lines, starts[line] + line < step);
}

Range line_chunk(const int64_t *starts, int64_t lines, int chunk, int count) {
    Range steps = even_chunk(starts[lines] + lines, chunk, count);
    return (Range){line_at_step(starts, lines, steps.first), line_at_step(starts, lines, steps.end)};
}

static void move_piece(const SparseBlock *from, Piece piece, SparseBlock *to, int64_t offset) {
    memmove(to->indices + offset, from->indices + piece.offset, (size_t)piece.count * sizeof(int32_t));
    memmove(to->values + offset, from->values + piece.offset, (size_t)piece.count * sizeof(double));
    for (int64_t line = piece.lines.first; line < piece.lines.end; line++)
        to->starts[line + 1] -= piece.offset - offset;
}

bool sparse_close_gaps(Workspace *work, SparseBlock *block, const Piece *pieces, int count) {
    int64_t offsets[CHUNK_LIMIT + 1] = {0};
    for (int k = 0; k < count; k++) offsets[k + 1] = offsets[k] + pieces[k].count;
    bool wastes_room =
        block->value_buffer->bytes > (size_t)(offsets[count] + offsets[count] / 2) * sizeof(double) + 4096;
    if (!wastes_room) {
        // One thread, moving in place, is faster than many that must touch fresh pages.
        for (int k = 0; k < count; k++)
            if (pieces[k].offset != offsets[k]) move_piece(block, pieces[k], block, offsets[k]);
        return true;
    }

    SparseBlock loose = *block;
    buffer_retain(block->start_buffer);
    bool done = new_entries(work->pool, offsets[count], block, work->status);
    if (done) {
        EACH_CHUNK(work, k, count, move_piece(&loose, pieces[k], block, offsets[k]));
    }
    sparse_release(&loose);
    return done;
}

void sparse_entry_lines(const Workspace *work, const SparseBlock *block, int32_t base, int32_t *lines) {
    enum { BURST = 16 };
    const int64_t *starts = block->starts;
    int chunks = chunk_count(sparse_count(block) + sparse_lines(block));
    EACH_CHUNK(work, chunk, chunks, {
        Range range = line_chunk(starts, sparse_lines(block), chunk, chunks);
        for (int64_t line = range.first; line < range.end; line++) {
            // A burst may run into the next lines, which overwrite it: short lines then cost no unforeseen branch.
            int64_t p = starts[line], end = starts[line + 1];
            for (; p < end && p + BURST <= starts[range.end]; p += BURST)
                for (int k = 0; k < BURST; k++) lines[p + k] = (int32_t)line + base;
            for (; p < end; p++) lines[p] = (int32_t)line + base;
        }
    });
}

void sparse_entry_numbers(const Workspace *work, const SparseBlock *block, bool of_rows, int32_t first_line,
                          int32_t *numbers) {
    if (block->by_row == of_rows) {
        sparse_entry_lines(work, block, first_line, numbers);
        return;
    }
    int64_t count = sparse_count(block);
#pragma omp parallel for simd num_threads(work->threads) if (parallel : chunk_count(count / 8) > 1)
    for (int64_t k = 0; k < count; k++) numbers[k] = block->indices[k] + 1;
}

static bool same_cells(const void *a, const void *b, int64_t count, size_t size) {
    return a == b || memcmp(a, b, (size_t)count * size) == 0;
}

bool sparse_same_pattern(const SparseBlock *a, const SparseBlock *b) {
    return a->by_row == b->by_row && a->rows == b->rows && a->cols == b->cols &&
           same_cells(a->starts, b->starts, sparse_lines(a) + 1, sizeof(int64_t)) &&
           same_cells(a->indices, b->indices, sparse_count(a), sizeof(int32_t));
}
