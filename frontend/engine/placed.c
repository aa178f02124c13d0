// Where a pass runs, where its outputs go, and getting cells back from there.
#include "frontend/engine/placed.h"

#include "optimizer/properties.h"
#include "runtime/buffers/away.h"

bool join_cluster(Runtime *rt, Joining joining) {
    Engine *engine = rt->engine;
    Status status = {0};
    if (!engine->cluster) engine->cluster = cluster_open(&engine->machine, joining, &status);
    raise_if_failed(rt, &status);
    rt->options.threads = engine->machine.threads;
    engine->graph.has_ranks = engine->cluster != NULL;
    return engine->cluster && cluster_serve(engine->cluster);
}

// ---- Passes

// A block that waited in an output's slot has one count more than the result needs, whether or not the pass ran.
static void release_waiting_blocks(const Plan *plan, const Pass *pass, Block *slots) {
    for (const Output *output = pass_outputs(plan, pass); output < pass_outputs(plan, pass) + pass->output_count;
         output++)
        if (pass->kind == PASS_TILES && buffer_is_away(slots[output->slot].buffer))
            buffer_release(slots[output->slot].buffer);
}

bool run_placed_pass(Engine *engine, NodeList nodes, const Plan *plan, const Pass *pass, Block *slots,
                     unsigned *warnings, Status *status) {
    Cluster *cluster = engine->cluster;
    bool done = cluster && cluster_takes_pass(cluster, plan, pass, slots)
                    ? cluster_run_pass(cluster, plan, pass, slots, warnings, status)
                    : (!cluster || cluster_fetch_inputs(cluster, plan, pass, slots, status)) &&
                          spill_outputs(engine->graph.rt, nodes, plan, pass, slots, status) &&
                          run_pass(&engine->machine, plan, pass, slots, warnings, status);
    release_waiting_blocks(plan, pass, slots);
    return done;
}

// ---- Reading what is away

void require_collectable(Runtime *rt, const Node *node) {
    if (node_is_distributed(node) && node_bytes(node) > (double)pool_usage(rt->pool).budget)
        raise_error(rt, "cannot collect %.1f Mb of a DRM within the memory budget", node_bytes(node) / 0x1p20);
}

static void settle(Runtime *rt, Block block) {
    Status status = {0};
    require_success(rt, buffer_settle(block.buffer, rt->options.threads, &status), &status);
}

void bring_here(Runtime *rt, Block block) {
    hold_if_droppable(rt, block);
    if (!buffer_is_away(block.buffer)) return;
    settle(rt, block);
    Status status = {0};
    if (buffer_is_scattered(block.buffer))
        require_success(rt, cluster_fetch(rt->engine->cluster, block, &status), &status);
}

static void end_progress(void *progress) { progress_end(progress); }

static Block slab_in_memory(Runtime *rt, Block slab, void *room) {
    Block whole = block_widened(slab), held = {NULL, room, whole.rows, whole.cols, whole.rows, whole.cell};
    Status status = {0};
    require_success(rt, block_read(held, whole, rt->options.threads, &status), &status);
    return block_slice(held, 0, slab.rows, first_column_in(&whole, &slab), slab.cols);
}

void visit_slabs(Runtime *rt, Block block, SlabVisitor *visit, void *context) {
    if (!buffer_is_away(block.buffer) || block.rows == 0) {
        visit(rt, context, block, 0);
        return;
    }
    Scope scope = scope_open(rt);
    bool is_scattered = buffer_is_scattered(block.buffer), is_read = !is_scattered && block_is_readable(&block);
    if (!is_read) settle(rt, block);
    Block whole = block_widened(block);
    int64_t height = smaller(rows_per_slab(rt->pool, &whole), block.rows);
    void *room = is_read ? scratch(rt, height * whole.cols, cell_size(block.cell)) : NULL;
    Progress *progress = scoped_progress(rt, "passing", block.rows);
    for (int64_t first = 0; first < block.rows; first += height) {
        Block slab = block_slice(block, first, smaller(height, block.rows - first), 0, block.cols);
        Status status = {0};
        check_interrupt(rt);
        if (is_scattered) require_success(rt, cluster_fetch(rt->engine->cluster, slab, &status), &status);
        visit(rt, context, is_read ? slab_in_memory(rt, slab, room) : slab, first);
        if (is_scattered) cluster_return_fetched(rt->engine->cluster);
        progress_add(progress, slab.rows);
    }
    scope_close(rt, scope);
}

Progress *scoped_progress(Runtime *rt, const char *label, int64_t total) {
    Progress *progress = SCRATCH(rt, Progress, 1);
    *progress = progress_begin(rt->engine->machine.shows_progress, label, total);
    external_new(rt, progress, end_progress);
    return progress;
}

static void raise_bound(Runtime *rt, void *bound, Block slab, int64_t first) {
    (void)first;
    if (isfinite(*(double *)bound)) *(double *)bound = fmax(*(double *)bound, block_bound(slab, rt->options.threads));
}

double away_block_bound(Runtime *rt, Block block) {
    if (buffer_is_scattered(block.buffer)) return cluster_bound(rt->engine->cluster, block);
    double bound = 0;
    visit_slabs(rt, block, raise_bound, &bound);
    return bound;
}

Block block_in_place(Runtime *rt, Value x) {
    if (!is_deferred(x) || !is_distributed(x)) return deferred_block(rt, x);
    Node *node = deferred_node(rt, x, rows_of(x), cols_of(x));
    hold_for_scope(rt, (NodeList){&node, 1});
    Block block;
    if (!node_view(node_resolve(node), &block)) {
        compute_nodes(rt, &node, 1);
        block = node_resolve(node)->block;
    }
    hold_if_droppable(rt, block);
    return block;
}

// ---- Making DRMs

Value matrix_on_block(Runtime *rt, Type type, Block block) {
    buffer_retain(block.buffer);
    return deferred_of_block(rt, type, block);
}

Value matrix_from_origin(Runtime *rt, Type type, const Origin *origin) {
    Status status = {0};
    Block block;
    if (rt->engine->cluster) {
        require_success(rt, cluster_make(rt->engine->cluster, origin, &block, &status), &status);
        return deferred_of_block(rt, type, block);
    }
    block = new_drm_block(rt, origin->rows, origin->cols, origin->cell, false);
    Job job = {rt->pool, rt->options.threads, PIECE_BYTES, &rt->attention};
    require_success(rt, origin_fill(origin, &job, block, 0, origin->rows, &status), &status);
    return matrix_on_block(rt, type, block);
}
