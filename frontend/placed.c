// Where a pass runs, where its outputs go, and getting cells back from there.
#include "frontend/placed.h"

#include "formats/conversion.h"
#include "optimizer/properties.h"
#include "runtime/away.h"

bool join_cluster(Runtime *rt, Joining joining) {
    Engine *engine = rt->engine;
    Status status = {0};
    if (!engine->cluster) engine->cluster = cluster_open(&engine->machine, joining, &status);
    raise_if_failed(rt, &status);
    rt->options.threads = engine->machine.threads;
    return engine->cluster && cluster_serve(engine->cluster);
}

static double free_bytes(Pool *pool) {
    PoolUsage usage = pool_usage(pool);
    return (double)usage.budget - (double)usage.live;
}

// Half of what is free stays for scratch and for what the script collects.
static bool must_spill(const Runtime *rt, double bytes) {
    return !rt->options.no_files && bytes > free_bytes(rt->pool) / 2;
}

static bool new_spilled_block(Engine *engine, Block *block, Status *status) {
    block->buffer =
        buffer_spilled(engine->machine.pool, block->rows, (size_t)block->cols * cell_size(block->cell), status);
    if (!block->buffer) return false;
    block->data = block->buffer->data;
    engine->counters.bytes_spilled += block_bytes(block);
    return true;
}

// ---- Passes

static bool is_for_all_ranks(NodeList nodes, const Plan *plan, const Pass *pass, const Block *slots) {
    if (pass->kind != PASS_TILES || pass->chunks == 1) return false;
    for (const Step *step = pass_steps(plan, pass); step < pass_steps(plan, pass) + pass->step_count; step++)
        if (node_is_distributed(nodes.items[step->node]) ||
            (step->view.slot != NONE && buffer_is_scattered(slots[step->view.slot].buffer)))
            return true;
    return false;
}

static bool spill_outputs(Engine *engine, NodeList nodes, const Plan *plan, const Pass *pass, Block *slots,
                          Status *status) {
    double kept = 0;
    for (const Output *output = pass_outputs(plan, pass); output < pass_outputs(plan, pass) + pass->output_count;
         output++) {
        const Node *node = nodes.items[output->slot];
        if (output->kind != OUTPUT_CELLS || pass->kind != PASS_TILES || !node_is_distributed(node)) continue;
        if (!must_spill(engine->graph.rt, kept + node_bytes(node))) {
            kept += node_bytes(node);
            continue;
        }
        slots[output->slot] = (Block){NULL, NULL, output->rows, output->cols, output->rows, (CellType)output->cell};
        if (!new_spilled_block(engine, &slots[output->slot], status)) return false;
    }
    return true;
}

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
    bool done = cluster && is_for_all_ranks(nodes, plan, pass, slots)
                    ? cluster_run_pass(cluster, plan, pass, slots, warnings, status)
                    : (!cluster || cluster_fetch_inputs(cluster, plan, pass, slots, status)) &&
                          spill_outputs(engine, nodes, plan, pass, slots, status) &&
                          run_pass(&engine->machine, plan, pass, slots, warnings, status);
    release_waiting_blocks(plan, pass, slots);
    return done;
}

// ---- Reading what is away

static void check(Runtime *rt, bool ok, const Status *status) {
    if (ok) return;
    check_interrupt(rt);
    raise_error(rt, "%s", status->message);
}

static _Noreturn void refuse_collecting(Runtime *rt, double bytes) {
    raise_error(rt, "cannot collect %.1f Mb of a DRM within the memory budget", bytes / 0x1p20);
}

void require_collectable(Runtime *rt, const Node *node) {
    if (node_is_distributed(node) && node_bytes(node) > (double)pool_usage(rt->pool).budget)
        refuse_collecting(rt, node_bytes(node));
}

void bring_here(Runtime *rt, Block block) {
    if (buffer_is_spilled(block.buffer) && block_bytes(&block) > free_bytes(rt->pool))
        refuse_collecting(rt, block_bytes(&block));
    if (!buffer_is_scattered(block.buffer)) return;
    Status status = {0};
    check(rt, cluster_fetch(rt->engine->cluster, block, &status), &status);
}

int64_t slab_rows(const Block *block) {
    return buffer_is_away(block->buffer) ? larger(1, PAGED_BYTES / (block->cols * (int64_t)cell_size(block->cell)))
                                         : larger(1, block->rows);
}

void visit_slabs(Runtime *rt, Block block, void (*visit)(Runtime *rt, void *context, Block slab, int64_t first),
                 void *context) {
    for (int64_t first = 0; first == 0 || first < block.rows; first += slab_rows(&block)) {
        Block slab = block_slice(block, first, smaller(slab_rows(&block), block.rows - first), 0, block.cols);
        if (buffer_is_scattered(block.buffer)) bring_here(rt, slab);
        visit(rt, context, slab, first);
        if (buffer_is_scattered(block.buffer)) cluster_return_fetched(rt->engine->cluster);
        block_drop_pages(slab);
    }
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
    if (!is_deferred(x) || !node_is_distributed(as_vector(x)->node)) return deferred_block(rt, x);
    Node *node = deferred_node(rt, x, rows_of(x), cols_of(x));
    hold_for_scope(rt, (NodeList){&node, 1});
    Block block;
    if (node_view(node_resolve(node), &block)) return block;
    compute_nodes(rt, &node, 1);
    return node_resolve(node)->block;
}

// ---- Making DRMs

static void release_buffer(void *buffer) { buffer_release(buffer); }

Block new_drm_block(Runtime *rt, int64_t rows, int64_t cols, CellType cell, bool on_disk) {
    Block block = {NULL, NULL, rows, cols, rows, cell};
    Status status = {0};
    bool spills = (on_disk && !rt->options.no_files) || must_spill(rt, block_bytes(&block));
    check(rt,
          spills ? new_spilled_block(rt->engine, &block, &status)
                 : block_new(rt->pool, rows, cols, cell, &block, &status),
          &status);
    external_new(rt, block.buffer, release_buffer);
    return block;
}

Value matrix_on_block(Runtime *rt, Type type, Block block) {
    buffer_retain(block.buffer);
    return deferred_of_block(rt, type, block);
}

Value matrix_from_origin(Runtime *rt, Type type, const Origin *origin) {
    Status status = {0};
    Block block;
    if (rt->engine->cluster) {
        check(rt, cluster_make(rt->engine->cluster, origin, &block, &status), &status);
        return deferred_of_block(rt, type, block);
    }
    block = new_drm_block(rt, origin->rows, origin->cols, origin->cell, false);
    Job job = {rt->pool, rt->options.threads, PIECE_BYTES, &rt->attention};
    check(rt, origin_fill(origin, &job, block, 0, origin->rows, &status), &status);
    return matrix_on_block(rt, type, block);
}

static void copy_slab(Runtime *rt, void *whole, Block slab, int64_t first) {
    check_interrupt(rt);
    Block to = block_slice(*(Block *)whole, first, slab.rows, 0, slab.cols);
    for (int64_t col = 0, step = larger(1, PAGED_BYTES / (slab.rows * 8)); col < slab.cols; col += step) {
        Block part = block_slice(to, 0, to.rows, col, smaller(step, to.cols - col));
        copy_block(part, block_slice(slab, 0, part.rows, col, part.cols));
        block_drop_pages(part);
    }
}

Node *checkpoint_node(Runtime *rt, Value x, bool on_disk) {
    Node *node = deferred_node(rt, x, rows_of(x), cols_of(x));
    hold_for_scope(rt, (NodeList){&node, 1});
    Placement placement = as_vector(x)->node ? as_vector(x)->node->placement : node->placement;
    compute_nodes(rt, &node, 1);
    Block block = node_resolve(node)->block;
    if (on_disk && placement.tag && !rt->engine->cluster && !buffer_is_away(block.buffer)) {
        Block copy = new_drm_block(rt, block.rows, block.cols, block.cell, true);
        visit_slabs(rt, block, copy_slab, &copy);
        block = copy;
    }
    Node *barrier = node_leaf(deferred_graph(rt), NODE_CHECKPOINT, type_of(x), block);
    barrier->placement = placement;
    return barrier;
}
