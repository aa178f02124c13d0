// Running errands, with or without a cluster.
#include "frontend/engine/errand.h"

#include "frontend/engine/placed.h"
#include "runtime/buffers/away.h"
#include "runtime/coerce.h"

int rank_count(const Runtime *rt) { return rt->engine->cluster ? cluster_ranks(rt->engine->cluster) : 1; }

static bool run_alone(Runtime *rt, Errand *errand, Status *status) {
    Visit visit = {.host = rt,
                   .machine = &rt->engine->machine,
                   .ranks = 1,
                   .request = errand->request,
                   .own_request = errand->own_requests ? errand->own_requests[0] : (Message){0},
                   .block_count = errand->block_count,
                   .blocks = SCRATCH(rt, Block, errand->block_count),
                   .rows = SCRATCH(rt, RowRange, errand->block_count),
                   .reply = errand->replies,
                   .result = errand->result};
    for (int i = 0; i < errand->block_count; i++) {
        ErrandBlock *given = &errand->blocks[i];
        Block *block = &given->block;
        if (given->use == MAKES_ROWS) *block = new_drm_block(rt, block->rows, block->cols, block->cell, false);
        if (!buffer_settle(block->buffer, rt->options.threads, status)) return false;
        visit.blocks[i] = *block;
        visit.rows[i] = given->rows ? given->rows[0] : (RowRange){0, block->rows};
    }
    return errand->run(&visit, status);
}

bool try_errand(Runtime *rt, Errand *errand, Status *status) {
    if (!rt->engine->cluster) return run_alone(rt, errand, status);
    if (!cluster_run_errand(rt->engine->cluster, errand, status)) return false;
    for (int i = 0; i < errand->block_count; i++)
        if (errand->blocks[i].use == MAKES_ROWS) scope_adopt_buffer(rt, errand->blocks[i].block.buffer);
    return true;
}

void run_errand(Runtime *rt, Errand *errand) {
    Status status = {0};
    require_success(rt, try_errand(rt, errand, &status), &status);
}

RowRange *rows_of_chunks(Runtime *rt, int64_t length, int64_t chunks) {
    int ranks = rank_count(rt);
    RowRange *rows = SCRATCH(rt, RowRange, ranks);
    for (int rank = 0; rank < ranks; rank++)
        rows[rank] = grid_rows(length, chunks, rank_start(chunks, ranks, rank), rank_start(chunks, ranks, rank + 1));
    return rows;
}

int32_t drm_partitions(Value x) {
    if (!is_distributed(x)) return 0;
    Placement placement = as_vector(x)->node->placement;
    return placement.by_columns ? -placement.partitions : placement.partitions;
}

Block typed_block_in_place(Runtime *rt, Value x, Type type) {
    if (type_of(x) == type && is_object(x)) return block_in_place(rt, x);
    if (should_defer(rt, x)) return block_in_place(rt, deferred_unary(rt, cast_to(type), x));
    return block_of_matrix(NULL, vector_cells(rt, coerce(rt, x, type)), rows_of(x), cols_of(x), cell_of_type(type));
}

Block column_in_place(Runtime *rt, Value x, Type type) {
    Block block = typed_block_in_place(rt, x, type);
    if (block_is_packed(&block)) return block_packed_as(block, length_of(x), 1);
    Value cells = coerce(rt, x, type);
    void *data = (void *)vector_cells(rt, cells);
    return block_of_column(as_vector(cells)->buffer, data, length_of(x), block.cell);
}

Value drm_on_block(Runtime *rt, Type type, Block block, int32_t partitions, bool with_dim) {
    Graph *graph = deferred_graph(rt);
    return deferred_wrap(rt, node_place(graph, node_leaf(graph, NODE_LEAF, type, block), partitions), with_dim);
}
