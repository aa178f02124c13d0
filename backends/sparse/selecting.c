// Parts of a sparse block: chosen entries, lines, places within the lines, and rectangles.
#include "backends/sparse/assemble.h"
#include "backends/sparse/structure.h"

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
    SparseBlock shape = sparse_shape(count, sparse_span(block), block->by_row);
    Selection selection = {block, lines, count};
    Assembly assembly = {shape.rows, shape.cols, shape.by_row, &selection, selected_bound, selected_fill};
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
        SparseBlock shape = sparse_shape(sparse_lines(block), count, block->by_row);
        Assembly assembly = {shape.rows, shape.cols, shape.by_row, &(Selection){block, numbers}, NULL, renumbered_fill};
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

static Line sliced_line(const Slice *slice, int64_t line) {
    return line_part(slice->block, slice->lines.first + line, slice->indices);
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
    bool takes_whole_lines = slice.indices.end - slice.indices.first == sparse_span(block);
    if (takes_whole_lines && bytes * SMALLEST_SHARE >= block->value_buffer->bytes)
        return view_lines(work, &slice, &assembly, result);
    return sparse_assemble(work, &assembly, result);
}
