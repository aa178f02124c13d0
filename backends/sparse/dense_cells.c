// From sparse blocks to dense cells, and back.
#include <string.h>

#include "backends/sparse/assemble.h"
#include "backends/sparse/structure.h"

void sparse_look_up(const Workspace *work, const SparseBlock *block, const int32_t *i, const int32_t *j, int64_t count,
                    double *out) {
    const int32_t *lines = block->by_row ? i : j, *indices = block->by_row ? j : i;
    int chunks = chunk_count(count);
    EACH_CHUNK(work, chunk, chunks, {
        Range range = even_chunk(count, chunk, chunks);
        for (int64_t k = range.first; k < range.end; k++) {
            out[k] = NA_REAL;
            if (lines[k] == NA_INT || indices[k] == NA_INT) continue;
            Line line = line_of(block, lines[k] - 1);
            int64_t place = line_rank(line, indices[k] - 1);
            out[k] = place < line.count && line.indices[place] == indices[k] - 1 ? line.values[place] : 0;
        }
    });
}

static int64_t dense_bound(const void *context, int64_t col, int thread) {
    (void)thread;
    const Tile *dense = context;
    int64_t count = 0;
    for (int64_t row = 0; row < dense->rows; row++) count += dense->data[col * dense->stride + row] != 0;
    return count;
}

static int64_t dense_fill(const void *context, int64_t col, LineOutput out) {
    const Tile *dense = context;
    const double *cells = dense->data + col * dense->stride;
    int64_t count = 0;
    for (int64_t row = 0; row < dense->rows; row++) {
        if (cells[row] == 0) continue;
        out.indices[count] = (int32_t)row;
        out.values[count++] = cells[row];
    }
    return count;
}

bool sparse_from_dense(Workspace *work, Tile dense, SparseBlock *result) {
    Assembly assembly = {dense.rows, dense.cols, false, &dense, dense_bound, dense_fill, dense.rows * dense.cols};
    return sparse_assemble(work, &assembly, result);
}

void sparse_load_tile(const SparseBlock *block, int64_t row, int64_t col, Tile out) {
    int64_t runs = out.stride == out.rows ? 1 : out.cols, run = out.stride == out.rows ? out.rows * out.cols : out.rows;
    for (int64_t k = 0; k < runs; k++) memset(out.data + k * out.stride, 0, (size_t)run * sizeof(double));
    Range rows = {row, row + out.rows}, cols = {col, col + out.cols};
    Range lines = block->by_row ? rows : cols, indices = block->by_row ? cols : rows;
    int64_t line_step = block->by_row ? 1 : out.stride, index_step = block->by_row ? out.stride : 1;
    for (int64_t k = 0; k < lines.end - lines.first; k++) {
        Line line = line_part(block, lines.first + k, indices);
        for (int64_t p = 0; p < line.count; p++)
            out.data[k * line_step + (line.indices[p] - indices.first) * index_step] = line.values[p];
    }
}
