// Transposing, densifying and cutting runs of rows.
#include "formats/conversion.h"

enum { TILE = 32, ENTRY_BYTES = 24 };

// `to` lies by column and `from` by row. The size is a constant in each caller's copy.
ALWAYS_INLINE void transpose_cells(Block to, Block from, size_t size) {
    for (int64_t top = 0; top < to.rows; top += TILE)
        for (int64_t col = 0; col < to.cols; col++) {
            char *out = block_cell(&to, top, col);
            const char *in = block_cell(&from, top, col);
            for (int64_t left = smaller(TILE, to.rows - top); left > 0; left--, in += from.stride * size)
                out = mempcpy(out, in, size);
        }
}

void copy_block(Block to, Block from) {
    if (to.rows == 0 || to.cols == 0) return;
    if (to.row_major) {
        to = block_transposed(to);
        from = block_transposed(from);
    }
    if (!from.row_major)
        for (int64_t col = 0; col < to.cols; col++)
            memcpy(block_cell(&to, 0, col), block_cell(&from, 0, col), (size_t)to.rows * cell_size(to.cell));
    else if (to.cell == CELL_REAL)
        transpose_cells(to, from, sizeof(double));
    else
        transpose_cells(to, from, sizeof(int32_t));
}

bool densify_rows(Pool *pool, const SparseBlock *from, int64_t first, int64_t count, Block *to, Status *status) {
    Buffer *buffer = NULL;
    double *cells = array_new(pool, count * from->cols, sizeof(double), &buffer, status);
    if (!cells) return false;
    *to = (Block){buffer, cells, count, from->cols, from->cols, CELL_REAL, true};
    for (int64_t row = first; row < first + count; row++, cells += from->cols)
        for (int64_t k = from->starts[row]; k < from->starts[row + 1]; k++) cells[from->indices[k]] = from->values[k];
    return true;
}

bool sparsify(Pool *pool, Block from, SparseBlock *to, Status *status) {
    if (!sparse_new(pool, from.rows, from.cols, true, from.rows * from.cols, to, status)) return false;
    int64_t count = to->starts[0] = 0;
    for (int64_t row = 0; row < from.rows; to->starts[++row] = count)
        for (int64_t col = 0; col < from.cols; col++) {
            to->indices[count] = (int32_t)col;
            to->values[count] = block_real_at(&from, row, col);
            count += real_bits(to->values[count]) != 0;
        }
    return true;
}

bool sparse_rows_of(const Job *job, SparseBlock *from, int64_t first, int64_t count, SparseBlock *to, Status *status) {
    SparseBlock turned;
    if (!sparse_oriented(job->pool, job->threads, from, count < from->rows || from->by_row, &turned, status))
        return false;
    if (count == from->rows) {
        *to = turned;
        return true;
    }
    sparse_release(from);
    *from = turned;
    int64_t start = from->starts[first], entries = from->starts[first + count] - start;
    if (!sparse_new(job->pool, count, from->cols, true, entries, to, status)) return false;
    for (int64_t row = 0; row <= count; row++) to->starts[row] = from->starts[first + row] - start;
    memcpy(to->indices, from->indices + start, (size_t)entries * sizeof(int32_t));
    memcpy(to->values, from->values + start, (size_t)entries * sizeof(double));
    return true;
}

bool sparse_is_sound(const SparseBlock *block, int64_t count) {
    if (block->starts[0] != 0 || sparse_count(block) != count) return false;
    for (int64_t line = 0; line < sparse_lines(block); line++) {
        int64_t start = block->starts[line], end = block->starts[line + 1];
        if (end < start || end > count) return false;
        for (int64_t k = start, previous = -1; k < end; previous = block->indices[k++])
            if (block->indices[k] <= previous || block->indices[k] >= sparse_span(block)) return false;
    }
    return true;
}

// A line counts as one entry more than it has, so that empty lines are shared too.
static int64_t work_before(const SparseBlock *block, int64_t line) { return block->starts[line] + line; }

int64_t sparse_task_count(const Job *job, const SparseBlock *block) {
    return run_count(work_before(block, sparse_lines(block)), job_rows_per_task(job, ENTRY_BYTES));
}

int64_t sparse_task_start(const SparseBlock *block, int64_t task, int64_t task_count) {
    int64_t lines = sparse_lines(block), target = task * run_count(work_before(block, lines), task_count);
    return PARTITION_POINT(line, 0, lines, work_before(block, line) < target);
}
