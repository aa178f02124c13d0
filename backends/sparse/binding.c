// Binding sparse blocks by rows or by columns.
#include <string.h>

#include "backends/sparse/assemble.h"
#include "backends/sparse/structure.h"

// ---- Blocks whose lines follow one another

static void append_block(const Workspace *work, SparseBlock *to, int64_t line, int32_t shift, const SparseBlock *from) {
    int64_t offset = to->starts[line], count = sparse_count(from);
    for (int64_t k = 1; k <= sparse_lines(from); k++) to->starts[line + k] = offset + from->starts[k];
    int chunks = chunk_count(count / 8);
    EACH_CHUNK(work, chunk, chunks, {
        Range range = even_chunk(count, chunk, chunks);
        memcpy(to->values + offset + range.first, from->values + range.first,
               (size_t)(range.end - range.first) * sizeof(double));
        int32_t *indices = to->indices + offset;
        const int32_t *given = from->indices;
        PRAGMA(omp simd)
        for (int64_t k = range.first; k < range.end; k++) indices[k] = given[k] + shift;
    });
}

bool sparse_concatenate(Workspace *work, const SparseBlock *blocks, int count, bool staggered, SparseBlock *result) {
    int64_t lines = 0, span = staggered ? 0 : sparse_span(blocks), entries = 0;
    for (int k = 0; k < count; k++) {
        lines += sparse_lines(&blocks[k]);
        span += staggered ? sparse_span(&blocks[k]) : 0;
        entries += sparse_count(&blocks[k]);
    }
    SparseBlock shape = sparse_shape(lines, span, blocks->by_row);
    if (!sparse_new(work->pool, shape.rows, shape.cols, shape.by_row, entries, result, work->status)) return false;
    for (int64_t k = 0, line = 0, shift = 0; k < count; k++) {
        append_block(work, result, line, (int32_t)shift, &blocks[k]);
        line += sparse_lines(&blocks[k]);
        shift += staggered ? sparse_span(&blocks[k]) : 0;
    }
    return true;
}

// ---- Blocks whose lines are joined end to end

typedef struct Parts {
    const SparseBlock *blocks;
    int count;
} Parts;

static int64_t bind_bound(const void *context, int64_t line, int thread) {
    (void)thread;
    const Parts *parts = context;
    int64_t count = 0;
    for (int k = 0; k < parts->count; k++) count += line_of(&parts->blocks[k], line).count;
    return count;
}

static int64_t bind_fill(const void *context, int64_t line, LineOutput out) {
    const Parts *parts = context;
    int64_t count = 0, shift = 0;
    for (int k = 0; k < parts->count; k++) {
        count +=
            copy_line(line_of(&parts->blocks[k], line), shift, (LineOutput){out.indices + count, out.values + count});
        shift += sparse_span(&parts->blocks[k]);
    }
    return count;
}

bool sparse_bind(Workspace *work, const SparseBlock *blocks, int count, bool stacked, SparseBlock *result) {
    if (blocks->by_row == stacked) return sparse_concatenate(work, blocks, count, false, result);
    int64_t total = 0;
    for (int k = 0; k < count; k++) total += sparse_span(&blocks[k]);

    SparseBlock shape = sparse_shape(sparse_lines(blocks), total, blocks->by_row);
    Assembly assembly = {shape.rows, shape.cols, shape.by_row, &(Parts){blocks, count}, bind_bound, bind_fill};
    return sparse_assemble(work, &assembly, result);
}
