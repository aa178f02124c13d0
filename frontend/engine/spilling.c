// Spilling, checkpoints and their lineage.
#include "frontend/engine/spilling.h"

#include <omp.h>

#include "formats/conversion.h"
#include "frontend/engine/placed.h"
#include "optimizer/placement.h"
#include "runtime/buffers/away.h"
#include "runtime/buffers/pool.h"

// ---- Dropping

static void forget_dead_checkpoints(Engine *engine) {
    Droppables *list = &engine->droppables;
    // The newest goes first, since its lineage may be all that holds an older one.
    for (int i = list->count - 1; i >= 0; i--) {
        struct Droppable item = list->items[i];
        if (item.checkpoint->refs > 1) continue;
        memmove(&list->items[i], &list->items[i + 1], (size_t)(--list->count - i) * sizeof item);
        node_release(&engine->graph, item.checkpoint);
        node_release(&engine->graph, item.lineage);
    }
}

// Returns the bytes that it has freed. Cells that something else holds too are left alone.
static double drop(Graph *graph, const struct Droppable *item) {
    Node *checkpoint = item->checkpoint;
    if (!node_is_stored(checkpoint) || checkpoint->block.buffer->refs > 1) return 0;
    buffer_release(checkpoint->block.buffer);
    checkpoint->block = (Block){0};
    node_forward(graph, checkpoint, item->lineage);
    return node_bytes(checkpoint);
}

static void drop_to_fit(Runtime *rt, double bytes) {
    Engine *engine = rt->engine;
    forget_dead_checkpoints(engine);
    if (engine->droppables.count == 0 || bytes > (double)pool_usage(rt->pool).budget) return;
    for (int i = 0; i < engine->droppables.count && crowds_memory(rt->pool, bytes); i++)
        drop(&engine->graph, &engine->droppables.items[i]);
}

void drop_checkpoint(Runtime *rt, Node *node) {
    const Droppables *list = &rt->engine->droppables;
    for (int i = 0; i < list->count; i++)
        if (list->items[i].checkpoint == node) drop(&rt->engine->graph, &list->items[i]);
}

void hold_if_droppable(Runtime *rt, Block block) {
    if (rt->engine->droppables.count > 0 && block.buffer) scope_adopt_buffer(rt, buffer_retain(block.buffer));
}

void make_room_for(Runtime *rt, Node *const *nodes, int count) {
    const Droppables *list = &rt->engine->droppables;
    if (list->count == 0) return;
    double bytes = 0;
    for (int i = 0; i < count; i++) bytes += node_is_stored(node_resolve(nodes[i])) ? 0 : node_bytes(nodes[i]);
    for (int i = 0; i < count; i++) hold_if_droppable(rt, node_resolve(nodes[i])->block);
    drop_to_fit(rt, bytes);
    for (int i = 0; i < list->count; i++) hold_if_droppable(rt, list->items[i].checkpoint->block);
}

// ---- Giving way to an allocation

static bool is_droppable(const Droppables *list, const Node *node) {
    for (int i = 0; i < list->count; i++)
        if (list->items[i].checkpoint == node) return true;
    return false;
}

// Returns the bytes that it has freed. Cells that a vector holds too are in-core, and stay so.
static double spill_cells_of(const Engine *engine, const Node *node) {
    if (!node_is_distributed(node)) return 0;
    while (node_is_window(node)) node = node_input(node, 0);
    Buffer *buffer = node->block.buffer;
    bool spills = buffer && buffer->refs == 1 && !is_droppable(&engine->droppables, node) && buffer_spill(buffer);
    return spills ? (double)buffer->bytes : 0;
}

// The graph belongs to the interpreter's thread, and is whole whenever that thread allocates.
static void relieve(void *context, double bytes) {
    Runtime *rt = context;
    if (omp_in_parallel() || !pthread_equal(pthread_self(), rt->stack_owner)) return;
    Engine *engine = rt->engine;
    const Graph *graph = &engine->graph;
    double live = (double)pool_usage(rt->pool).live;
    forget_dead_checkpoints(engine);
    bytes -= live - (double)pool_usage(rt->pool).live;
    for (int i = 0; i < engine->droppables.count && bytes > 0; i++)
        bytes -= drop(&engine->graph, &engine->droppables.items[i]);
    for (size_t i = 0; i < graph->bucket_count && !rt->options.no_files; i++)
        for (const Node *node = graph->buckets[i]; node && bytes > 0; node = node->next_in_bucket)
            bytes -= spill_cells_of(engine, node);
}

void spilling_open(Runtime *rt) {
    if (rt->options.pool) return;
    rt->pool->relieve = relieve;
    rt->pool->relief_context = rt;
    rt->pool->attention = &rt->attention;
    rt->pool->shows_progress = rt->engine->machine.shows_progress;
}

void spilling_close(Runtime *rt) {
    if (!rt->options.pool) rt->pool->relieve = NULL;
}

// ---- New DRMs

bool must_spill(Runtime *rt, double bytes) {
    drop_to_fit(rt, bytes);
    return !rt->options.no_files && crowds_memory(rt->pool, bytes);
}

static bool new_spilled_block(Pool *pool, Block *block, Status *status) {
    block->buffer = buffer_spilled(pool, block->rows, (size_t)block->cols * cell_size(block->cell), status);
    if (block->buffer) block->data = block->buffer->data;
    return block->buffer != NULL;
}

Block new_drm_block(Runtime *rt, int64_t rows, int64_t cols, CellType cell, bool on_disk) {
    Block block = block_of_matrix(NULL, NULL, rows, cols, cell);
    Status status = {0};
    if ((on_disk && !rt->options.no_files) || must_spill(rt, block_bytes(&block)))
        new_spilled_block(rt->pool, &block, &status);
    else
        block_new(rt->pool, rows, cols, cell, &block, &status);
    raise_if_failed(rt, &status);
    scope_adopt_buffer(rt, block.buffer);
    return block;
}

bool block_put(Block to, Block from, Status *status) {
    if (block_is_readable(&to) && !from.row_major) return block_write(to, from, status);
    copy_block(to, from);
    return true;
}

// What is made of spilled cells may go to disk too, though it is no DRM: the values of a sparse matrix, for one.
static bool reads_spilled(const Plan *plan, const Pass *pass, const Block *slots) {
    for (const Step *step = pass_steps(plan, pass); step < pass_steps(plan, pass) + pass->step_count; step++)
        if ((step->kind == STEP_VIEW || step->kind == STEP_LOAD) && buffer_is_spilled(slots[step->view.slot].buffer))
            return true;
    return false;
}

bool spill_outputs(Runtime *rt, NodeList nodes, const Plan *plan, const Pass *pass, Block *slots, Status *status) {
    double kept = 0;
    for (const Output *output = pass_outputs(plan, pass); output < pass_outputs(plan, pass) + pass->output_count;
         output++) {
        const Node *node = nodes.items[output->slot];
        if (output->kind != OUTPUT_CELLS || pass->kind != PASS_TILES) continue;
        if (!node_is_distributed(node) && !reads_spilled(plan, pass, slots)) continue;
        if (!must_spill(rt, kept + node_bytes(node))) {
            kept += node_bytes(node);
            continue;
        }
        slots[output->slot] = block_of_matrix(NULL, NULL, output->rows, output->cols, (CellType)output->cell);
        if (!new_spilled_block(rt->pool, &slots[output->slot], status)) return false;
    }
    return true;
}

// ---- Checkpoints

static Node *barrier_on(Runtime *rt, const Node *stored, Block block, Placement placement) {
    Node *barrier = node_leaf(deferred_graph(rt), NODE_CHECKPOINT, node_type(stored), block);
    barrier->placement = placement;
    return barrier;
}

static void copy_slab(Runtime *rt, void *whole, Block slab, int64_t first) {
    Status status = {0};
    block_put(block_slice(*(Block *)whole, first, slab.rows, 0, slab.cols), slab, &status);
    raise_if_failed(rt, &status);
}

static Node *stored_checkpoint(Runtime *rt, Node *node, Placement placement, bool on_disk) {
    compute_nodes(rt, &node, 1);
    Block block = node_resolve(node)->block;
    hold_if_droppable(rt, block);
    if (on_disk && !rt->engine->cluster && !buffer_is_away(block.buffer)) {
        Block copy = new_drm_block(rt, block.rows, block.cols, block.cell, true);
        visit_slabs(rt, block, copy_slab, &copy);
        block = copy;
    }
    return barrier_on(rt, node, block, placement);
}

static Node *never_kept(Node *node) {
    node_resolve(node)->reads = NEVER_KEPT;
    return node;
}

// A copy is what gets stored, so that the node itself keeps its recipe.
static Node *droppable_checkpoint(Runtime *rt, Node *node, Placement placement) {
    drop_to_fit(rt, node_bytes(node));
    if (crowds_memory(rt->pool, node_bytes(node))) return never_kept(node);
    Droppables *list = &rt->engine->droppables;
    if (list->count == DROPPABLE_LIMIT || placement.by_columns || node_is_stored(node))
        return stored_checkpoint(rt, node, placement, false);
    Node *copy = node_place(deferred_graph(rt), node, placement.partitions);
    hold_for_scope(rt, (NodeList){&copy, 1});
    Node *barrier = stored_checkpoint(rt, copy, placement, false), *lineage = node_resolve(node);
    if (!node_is_stored(lineage))
        list->items[list->count++] = (struct Droppable){node_retain(barrier), node_retain(never_kept(lineage))};
    return barrier;
}

Node *checkpoint_node(Runtime *rt, Value x, Hint hint) {
    Node *node = deferred_node(rt, x, rows_of(x), cols_of(x));
    hold_for_scope(rt, (NodeList){&node, 1});
    Placement placement = as_vector(x)->node->placement;
    if (hint == HINT_NONE) return never_kept(node);
    if (hint == HINT_MEMORY_ONLY) return droppable_checkpoint(rt, node, placement);
    return stored_checkpoint(rt, node, placement, hint == HINT_DISK_ONLY);
}
