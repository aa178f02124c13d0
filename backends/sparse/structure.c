// Kernels that rearrange sparse blocks.
#include "backends/sparse/structure.h"

#include <string.h>

#include "backends/sparse/assemble.h"
#include "backends/sparse/diagonals.h"

static int64_t copy_line(Line line, int64_t index_shift, LineOutput out) {
    for (int64_t k = 0; k < line.count; k++) {
        out.indices[k] = (int32_t)(line.indices[k] + index_shift);
        out.values[k] = line.values[k];
    }
    return line.count;
}

// ---- Merging

typedef struct Merge {
    MergeOp op;
    const SparseBlock *a, *b;
} Merge;

static int64_t merge_bound(const void *context, int64_t line, int thread) {
    (void)thread;
    const Merge *merge = context;
    int64_t a = line_of(merge->a, line).count, b = line_of(merge->b, line).count;
    return merge->op != MERGE_MULTIPLY ? a + b : a < b ? a : b;
}

static inline double merged(MergeOp op, double x, double y) {
    return op == MERGE_ADD ? x + y : op == MERGE_SUBTRACT ? x - y : op == MERGE_LEFT ? x : y;
}

static inline double value_if(bool present, double x) { return real_from_bits(real_bits(x) & -(uint64_t)present); }

// Which line comes next is as good as random, so the loop has no branch on it.
ALWAYS_INLINE int64_t unite(MergeOp op, Line a, Line b, LineOutput out) {
    int64_t p = 0, q = 0, count = 0;
    for (; p < a.count && q < b.count; count++) {
        int32_t in_a = a.indices[p], in_b = b.indices[q];
        out.indices[count] = in_a < in_b ? in_a : in_b;
        out.values[count] = merged(op, value_if(in_a <= in_b, a.values[p]), value_if(in_b <= in_a, b.values[q]));
        p += in_a <= in_b;
        q += in_b <= in_a;
    }
    for (; p < a.count; p++, count++) {
        out.indices[count] = a.indices[p];
        out.values[count] = merged(op, a.values[p], 0);
    }
    for (; q < b.count; q++, count++) {
        out.indices[count] = b.indices[q];
        out.values[count] = merged(op, 0, b.values[q]);
    }
    return count;
}

static int64_t intersect(Line a, Line b, LineOutput out) {
    int64_t p = 0, q = 0, count = 0;
    while (p < a.count && q < b.count) {
        int32_t in_a = a.indices[p], in_b = b.indices[q];
        if (in_a == in_b) {
            out.indices[count] = in_a;
            out.values[count++] = a.values[p] * b.values[q];
        }
        p += in_a <= in_b;
        q += in_b <= in_a;
    }
    return count;
}

static int64_t overlay(Line a, Line b, LineOutput out) {
    int64_t p = 0, count = 0;
    for (int64_t q = 0; q < b.count; q++) {
        for (; p < a.count && a.indices[p] < b.indices[q]; p++, count++) {
            out.indices[count] = a.indices[p];
            out.values[count] = a.values[p];
        }
        p += p < a.count && a.indices[p] == b.indices[q];
        out.indices[count] = b.indices[q];
        out.values[count] = b.values[q];
        count += b.values[q] != 0;
    }
    Line rest = {a.indices + p, a.values + p, a.count - p};
    return count + copy_line(rest, 0, (LineOutput){out.indices + count, out.values + count});
}

static int64_t merge_fill(const void *context, int64_t line, LineOutput out) {
    const Merge *merge = context;
    Line a = line_of(merge->a, line), b = line_of(merge->b, line);
    switch (merge->op) {
    case MERGE_ADD: return unite(MERGE_ADD, a, b, out);
    case MERGE_SUBTRACT: return unite(MERGE_SUBTRACT, a, b, out);
    case MERGE_LEFT: return unite(MERGE_LEFT, a, b, out);
    case MERGE_RIGHT: return unite(MERGE_RIGHT, a, b, out);
    case MERGE_REPLACE: return overlay(a, b, out);
    default: return intersect(a, b, out);
    }
}

bool sparse_merge(Workspace *work, MergeOp op, const SparseBlock *a, const SparseBlock *b, SparseBlock *result) {
    Assembly assembly = {a->rows, a->cols, a->by_row, &(Merge){op, a, b}, merge_bound, merge_fill};
    return sparse_assemble(work, &assembly, result);
}

// ---- Scaling

static void scale_lines(const SparseBlock *block, Range lines, const double *factors, bool divides, double *out) {
    const double *values = block->values;
    if (!block->by_row) {
        for (int64_t p = block->starts[lines.first], end = block->starts[lines.end]; p < end; p++)
            out[p] = divides ? values[p] / factors[block->indices[p]] : values[p] * factors[block->indices[p]];
        return;
    }
    for (int64_t row = lines.first; row < lines.end; row++) {
        double factor = factors[row];
        for (int64_t p = block->starts[row], end = block->starts[row + 1]; p < end; p++)
            out[p] = divides ? values[p] / factor : values[p] * factor;
    }
}

void sparse_scale_rows(const Workspace *work, const SparseBlock *block, const double *factors, bool divides,
                       double *out) {
    int chunks = chunk_count(sparse_count(block) + sparse_lines(block));
    PARALLEL_CHUNKS(work, chunks)
    for (int chunk = 0; chunk < chunks; chunk++)
        scale_lines(block, line_chunk(block->starts, sparse_lines(block), chunk, chunks), factors, divides, out);
}

// ---- Filtering and selecting

typedef struct Selection {
    const SparseBlock *block;
    const int32_t *items; // flags of entries, or numbers of lines
    int64_t count;
} Selection;

static int64_t filter_fill(const void *context, int64_t line, LineOutput out) {
    const Selection *filter = context;
    Line from = line_of(filter->block, line);
    const int32_t *keep = filter->items + filter->block->starts[line];
    int64_t count = 0;
    for (int64_t k = 0; k < from.count; k++) {
        out.indices[count] = from.indices[k];
        out.values[count] = from.values[k];
        count += keep[k] != 0;
    }
    return count;
}

bool sparse_filter(Workspace *work, const SparseBlock *block, const int32_t *keep, SparseBlock *result) {
    Assembly assembly = {block->rows, block->cols, block->by_row, &(Selection){block, keep}, NULL, filter_fill};
    return assembly_fill(work, &assembly, block->starts, result);
}

static int64_t selected_bound(const void *context, int64_t line, int thread) {
    (void)thread;
    const Selection *selection = context;
    return line_of(selection->block, selection->items[line] - 1).count;
}

static int64_t selected_fill(const void *context, int64_t line, LineOutput out) {
    enum { AHEAD = 8 };
    const Selection *selection = context;
    if (line + 2L * AHEAD < selection->count) {
        __builtin_prefetch(selection->block->starts + selection->items[line + 2L * AHEAD] - 1);
        prefetch_line(selection->block, selection->items[line + AHEAD] - 1);
    }
    return copy_line(line_of(selection->block, selection->items[line] - 1), 0, out);
}

bool sparse_select_lines(Workspace *work, const SparseBlock *block, const int32_t *lines, int64_t count,
                         SparseBlock *result) {
    Assembly assembly = {block->by_row ? count : block->rows,
                         block->by_row ? block->cols : count,
                         block->by_row,
                         &(Selection){block, lines, count},
                         selected_bound,
                         selected_fill};
    return sparse_assemble(work, &assembly, result);
}

enum { SHORT_LINE = 64 };

// The entries that are kept get their new indices, and each then goes to its rank among those.
static int64_t renumbered_fill(const void *context, int64_t line, LineOutput out) {
    enum { AHEAD = 32 };
    const Selection *numbering = context;
    Line from = line_of(numbering->block, line);
    bool can_look_ahead = numbering->block->starts[line + 1] + AHEAD <= sparse_count(numbering->block);
    int32_t indices[SHORT_LINE], count = 0;
    double values[SHORT_LINE];
    for (int64_t k = 0; k < from.count; k++) {
        if (can_look_ahead) __builtin_prefetch(numbering->items + from.indices[k + AHEAD]);
        indices[count] = numbering->items[from.indices[k]] - 1;
        values[count] = from.values[k];
        count += indices[count] >= 0;
    }
    for (int k = 0; k < count; k++) {
        int rank = 0;
        for (int other = 0; other < count; other++) rank += indices[other] < indices[k];
        out.indices[rank] = indices[k];
        out.values[rank] = values[k];
    }
    return count;
}

// The new number of each place, from 1, or 0. It is NULL where a line is long or a place is repeated.
static const int32_t *renumbering(Workspace *work, const SparseBlock *block, const int32_t *places, int64_t count) {
    for (int64_t line = 0; line < sparse_lines(block); line++)
        if (line_of(block, line).count > SHORT_LINE) return NULL;
    int32_t *numbers = workspace_zeros(work, sparse_span(block), sizeof *numbers);
    for (int64_t k = 0; numbers && k < count; k++) {
        if (numbers[places[k] - 1]) return NULL;
        numbers[places[k] - 1] = (int32_t)k + 1;
    }
    return numbers;
}

bool sparse_select_places(Workspace *work, const SparseBlock *block, const int32_t *places, int64_t count,
                          SparseBlock *result) {
    const int32_t *numbers = renumbering(work, block, places, count);
    if (numbers) {
        Assembly assembly = {block->by_row ? block->rows : count,
                             block->by_row ? count : block->cols,
                             block->by_row,
                             &(Selection){block, numbers},
                             NULL,
                             renumbered_fill};
        return assembly_fill(work, &assembly, block->starts, result);
    }
    // Any places are whole lines of the other orientation.
    SparseBlock turned = {0}, picked = {0};
    bool done = sparse_oriented(work->pool, work->threads, block, !block->by_row, &turned, work->status) &&
                sparse_select_lines(work, &turned, places, count, &picked) &&
                sparse_oriented(work->pool, work->threads, &picked, block->by_row, result, work->status);
    sparse_release(&turned);
    sparse_release(&picked);
    return done;
}

typedef struct Slice {
    const SparseBlock *block;
    Range lines, indices;
} Slice;

static bool takes_whole_lines(const Slice *slice) {
    return slice->indices.end - slice->indices.first == sparse_span(slice->block);
}

static Line sliced_line(const Slice *slice, int64_t line) {
    Line whole = line_of(slice->block, slice->lines.first + line);
    return takes_whole_lines(slice) ? whole : line_within(whole, slice->indices);
}

static int64_t slice_bound(const void *context, int64_t line, int thread) {
    (void)thread;
    return sliced_line(context, line).count;
}

static int64_t slice_fill(const void *context, int64_t line, LineOutput out) {
    const Slice *slice = context;
    return copy_line(sliced_line(slice, line), -slice->indices.first, out);
}

static bool view_lines(Workspace *work, const Slice *slice, const Assembly *shape, SparseBlock *result) {
    const SparseBlock *block = slice->block;
    const int64_t *starts = block->starts + slice->lines.first;
    int64_t lines = slice->lines.end - slice->lines.first;
    Buffer *buffer = buffer_new(work->pool, lines + 1, sizeof(int64_t), work->status);
    if (!buffer) return false;
    *result = (SparseBlock){.rows = shape->rows,
                            .cols = shape->cols,
                            .by_row = block->by_row,
                            .starts = buffer->data,
                            .indices = block->indices + starts[0],
                            .values = block->values + starts[0],
                            .start_buffer = buffer,
                            .index_buffer = buffer_retain(block->index_buffer),
                            .value_buffer = buffer_retain(block->value_buffer)};
    for (int64_t line = 0; line <= lines; line++) result->starts[line] = starts[line] - starts[0];
    return true;
}

bool sparse_slice(Workspace *work, const SparseBlock *block, Range rows, Range cols, SparseBlock *result) {
    enum { SMALLEST_SHARE = 16 }; // a view keeps all of its parent's entries alive
    Slice slice = {block, block->by_row ? rows : cols, block->by_row ? cols : rows};
    Assembly assembly = {rows.end - rows.first, cols.end - cols.first, block->by_row, &slice, slice_bound, slice_fill};
    size_t bytes = (size_t)(block->starts[slice.lines.end] - block->starts[slice.lines.first]) * sizeof(double);
    if (takes_whole_lines(&slice) && bytes * SMALLEST_SHARE >= block->value_buffer->bytes)
        return view_lines(work, &slice, &assembly, result);
    return sparse_assemble(work, &assembly, result);
}

// ---- Binding

// Blocks whose lines are joined end to end.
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
    if (total > INT32_MAX) return status_fail(work->status, "dimensions cannot exceed 2^31-1");
    Parts parts = {blocks, count};
    Assembly assembly = {
        stacked ? total : blocks->rows, stacked ? blocks->cols : total, blocks->by_row, &parts, bind_bound, bind_fill};
    return sparse_assemble(work, &assembly, result);
}

// ---- Dense cells

void sparse_look_up(const Workspace *work, const SparseBlock *block, const int32_t *i, const int32_t *j, int64_t count,
                    double *out) {
    const int32_t *lines = block->by_row ? i : j, *indices = block->by_row ? j : i;
    int chunks = chunk_count(count);
    PARALLEL_CHUNKS(work, chunks)
    for (int chunk = 0; chunk < chunks; chunk++) {
        Range range = even_chunk(count, chunk, chunks);
        for (int64_t k = range.first; k < range.end; k++) {
            out[k] = NA_REAL;
            if (lines[k] == NA_INT || indices[k] == NA_INT) continue;
            Line line = line_of(block, lines[k] - 1);
            int64_t place = line_rank(line, indices[k] - 1);
            out[k] = place < line.count && line.indices[place] == indices[k] - 1 ? line.values[place] : 0;
        }
    }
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
    Slice slice = {block, block->by_row ? rows : cols, block->by_row ? cols : rows};
    int64_t line_step = block->by_row ? 1 : out.stride, index_step = block->by_row ? out.stride : 1;
    for (int64_t k = 0; k < slice.lines.end - slice.lines.first; k++) {
        Line line = sliced_line(&slice, k);
        for (int64_t p = 0; p < line.count; p++)
            out.data[k * line_step + (line.indices[p] - slice.indices.first) * index_step] = line.values[p];
    }
}
