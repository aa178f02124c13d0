// Getting each rank its lines of sparse operands, and stacking the lines that the ranks make.
#include "library/sparse/distributed.h"

// The blocks of one operand. The shape is the span and by_row.
enum { SHAPE, STARTS, INDICES, VALUES };

bool is_spread(Runtime *rt, Value x) {
    if (sparse_partitions(x) == 0) return false;
    SparseBlock block = sparse_block_in_place(rt, x);
    return block.by_row == (sparse_partitions(x) > 0) && should_defer_size(rt, sparse_count(&block));
}

SparseBlock sparse_in_place_by(Runtime *rt, Value x, bool by_row) {
    SparseBlock block = sparse_block_in_place(rt, x);
    if (block.by_row == by_row) return block;
    if (!rt->engine->cluster || !is_spread(rt, x)) return sparse_block_by(rt, x, by_row);
    return sparse_block_in_place(rt, spread_turned(rt, &block));
}

// ---- Operands

Errand errand_on_lines(Runtime *rt, bool (*run)(Visit *, Status *), Message request, int sparse_count,
                       int block_count) {
    return (Errand){run, request, .blocks = SCRATCH(rt, ErrandBlock, sparse_count * BLOCKS_PER_SPARSE + block_count)};
}

RowRange *usual_lines(Runtime *rt, int64_t count) { return rows_of_chunks(rt, count, rank_grid(rank_count(rt))); }

RowRange *all_lines(Runtime *rt, int64_t count) {
    RowRange *lines = SCRATCH(rt, RowRange, rank_count(rt));
    for (int rank = 0; rank < rank_count(rt); rank++) lines[rank] = (RowRange){0, count};
    return lines;
}

RowRange *entries_in(Runtime *rt, const SparseBlock *block, const RowRange *lines) {
    RowRange *entries = SCRATCH(rt, RowRange, rank_count(rt));
    for (int rank = 0; rank < rank_count(rt); rank++)
        entries[rank] = (RowRange){block->starts[lines[rank].first], block->starts[lines[rank].end]};
    return entries;
}

Block *errand_add_block(Errand *errand, Block block, ErrandUse use, const RowRange *rows) {
    errand->blocks[errand->block_count] = (ErrandBlock){block, use, rows};
    return &errand->blocks[errand->block_count++].block;
}

void errand_add_lines(Runtime *rt, Errand *errand, const SparseBlock *block, const RowRange *lines) {
    int32_t *shape = SCRATCH(rt, int32_t, 2);
    shape[0] = (int32_t)sparse_span(block);
    shape[1] = block->by_row;
    RowRange *starts = SCRATCH(rt, RowRange, rank_count(rt)), *entries = entries_in(rt, block, lines);
    for (int rank = 0; rank < rank_count(rt); rank++) starts[rank] = (RowRange){lines[rank].first, lines[rank].end + 1};
    errand_add_block(errand, block_of_column(NULL, shape, 2, CELL_INT), READS_ALL, NULL);
    errand_add_block(errand, sparse_start_column(block), READS_ROWS, starts);
    errand_add_block(errand, sparse_index_column(block), READS_ROWS, entries);
    errand_add_block(errand, sparse_value_column(block), READS_ROWS, entries);
}

int64_t sparse_operand_lines(const Visit *visit, int operand) {
    return visit->blocks[operand * BLOCKS_PER_SPARSE + STARTS].rows - 1;
}

int64_t sparse_operand_span(const Visit *visit, int operand) {
    return *(const int32_t *)visit->blocks[operand * BLOCKS_PER_SPARSE + SHAPE].data;
}

RowRange own_line_range(const Visit *visit, int operand) {
    RowRange starts = visit->rows[operand * BLOCKS_PER_SPARSE + STARTS];
    return (RowRange){starts.first, starts.end - 1};
}

// A buffer with the cells, and their place in it. Those that came inside the order are copied, since it will go.
static void *held_cells(Pool *pool, Block column, RowRange rows, Buffer **buffer, Status *status) {
    void *cells = block_cell(&column, rows.first, 0);
    if (column.buffer) {
        *buffer = buffer_retain(column.buffer);
        return cells;
    }
    size_t bytes = (size_t)(rows.end - rows.first) * cell_size(column.cell);
    *buffer = buffer_new(pool, (int64_t)bytes, 1, status);
    return *buffer ? memcpy((*buffer)->data, cells, bytes) : NULL;
}

static int64_t *starts_from_zero(Pool *pool, Block column, RowRange lines, Buffer **buffer, Status *status) {
    const int64_t *starts = column.data;
    RowRange rows = {lines.first, lines.end + 1};
    if (starts[lines.first] == 0) return held_cells(pool, column, rows, buffer, status);
    *buffer = buffer_new(pool, rows.end - rows.first, sizeof *starts, status);
    int64_t *own = *buffer ? (*buffer)->data : NULL;
    for (int64_t line = rows.first; own && line < rows.end; line++)
        own[line - rows.first] = starts[line] - starts[rows.first];
    return own;
}

bool some_lines(const Visit *visit, int operand, RowRange lines, SparseBlock *block, Status *status) {
    const Block *arrays = &visit->blocks[(ptrdiff_t)operand * BLOCKS_PER_SPARSE];
    const int32_t *shape = arrays[SHAPE].data;
    const int64_t *starts = arrays[STARTS].data;
    RowRange entries = {starts[lines.first], starts[lines.end]};
    Pool *pool = visit->machine->pool;
    *block = sparse_shape(lines.end - lines.first, shape[0], shape[1]);
    block->starts = starts_from_zero(pool, arrays[STARTS], lines, &block->start_buffer, status);
    block->indices = held_cells(pool, arrays[INDICES], entries, &block->index_buffer, status);
    block->values = held_cells(pool, arrays[VALUES], entries, &block->value_buffer, status);
    if (block->starts && block->indices && block->values) return true;
    sparse_release(block);
    return false;
}

// ---- Results. Each rank keeps its lines until rank 0 has counted all, and can say where they belong.

static void drop_left_lines(Runtime *rt, void *block) {
    (void)rt;
    sparse_release(block);
}

static const Module left_lines = {sizeof(SparseBlock), NULL, drop_left_lines};

bool leave_lines(Visit *visit, SparseBlock *block, Status *status) {
    SparseBlock *left = module_state(visit->host, &left_lines);
    sparse_release(left);
    *left = *block;
    return !visit->cluster ||
           bytes_add(visit->reply, block->starts + 1, (size_t)sparse_lines(block) * sizeof(int64_t), status);
}

static bool place_left_lines(Visit *visit, Status *status) {
    (void)status;
    SparseBlock *left = module_state(visit->host, &left_lines);
    if (visit->block_count > 0) {
        memcpy(own_rows(visit, 0).data, left->indices, (size_t)sparse_count(left) * sizeof(int32_t));
        memcpy(own_rows(visit, 1).data, left->values, (size_t)sparse_count(left) * sizeof(double));
    }
    sparse_release(left);
    return true;
}

// Each reply has the ends of a rank's lines. Also gives the entries that each rank has.
static bool join_starts(Runtime *rt, const BytesList *replies, SparseBlock *result, RowRange *entries, Status *status) {
    const SparseBlock *first = module_state(rt, &left_lines);
    int64_t lines = 0;
    for (int rank = 0; rank < replies->count; rank++) lines += (int64_t)(replies->items[rank].length / sizeof(int64_t));
    if (!sparse_extents_fit(lines, sparse_span(first), status)) return false;
    *result = sparse_shape(lines, sparse_span(first), first->by_row);
    int64_t *start = result->starts = array_new(rt->pool, lines + 1, sizeof *start, &result->start_buffer, status);
    for (int rank = 0; start && rank < replies->count; rank++) {
        const Bytes *reply = &replies->items[rank];
        entries[rank].first = *start;
        for (size_t k = 0; k < reply->length / sizeof *start; k++)
            *++start = entries[rank].first + ((const int64_t *)reply->data)[k];
        entries[rank].end = *start;
    }
    return start != NULL;
}

static bool place_entries(Runtime *rt, SparseBlock *result, const RowRange *entries, Status *status) {
    ErrandBlock arrays[] = {{sparse_index_column(result), MAKES_ROWS, entries},
                            {sparse_value_column(result), MAKES_ROWS, entries}};
    if (!cluster_run_errand(rt->engine->cluster, &(Errand){place_left_lines, .blocks = arrays, 2}, status))
        return false;
    result->index_buffer = arrays[0].block.buffer;
    result->value_buffer = arrays[1].block.buffer;
    return sparse_use_buffers(result);
}

bool stack_lines(Runtime *rt, Errand *errand, SparseBlock *result, Status *status) {
    SparseBlock *left = module_state(rt, &left_lines);
    *result = (SparseBlock){0};
    if (!rt->engine->cluster) {
        bool done = try_errand(rt, errand, status);
        *result = *left;
        *left = (SparseBlock){0};
        return done;
    }
    RowRange *entries = SCRATCH(rt, RowRange, rank_count(rt));
    BytesList replies = {0};
    bool done = bytes_list_new(rt->pool, rank_count(rt), &replies, status);
    errand->replies = replies.items;
    done = done && try_errand(rt, errand, status) && join_starts(rt, &replies, result, entries, status);
    bytes_list_release(&replies);
    if (done && place_entries(rt, result, entries, status)) return true;
    sparse_release(result);
    try_errand(rt, &(Errand){place_left_lines}, status);
    return false;
}

Value stacked_value(Runtime *rt, Errand *errand, SparseKind kind) {
    SparseBlock block;
    Status status = {0};
    require_success(rt, stack_lines(rt, errand, &block, &status), &status);
    return spread_value(rt, block, kind);
}
