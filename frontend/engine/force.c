// Barriers: optimizes and plans the DAG under the values that are wanted, runs the passes, and stores their outputs.
#include "frontend/engine/engine.h"

#include <omp.h>
#include <stdlib.h>
#include <unistd.h>

#include "frontend/engine/placed.h"
#include "frontend/engine/sparse.h"
#include "frontend/vm.h"
#include "optimizer/describe.h"
#include "optimizer/memo.h"
#include "runtime/buffers/away.h"

// Only so many of the newest live results are considered for a ride on a pass.
enum { COMPANION_SEARCH = 256, REMEMBERED_BYTES = 1 << 18 };

// ---- Results that share a pass

typedef struct Search {
    uint64_t wanted_walk, walk;
} Search;

static bool shares_data(const Search *search, Node *node) {
    if (node->walk == search->wanted_walk) return node_is_large(node) ? !node_is(node, NODE_CONSTANT) : node->scans > 0;
    if (node->walk == search->walk) return node->index;
    bool shares = false;
    for (int i = 0; i < node_arity(node) && !shares; i++) shares = shares_data(search, node_input(node, i));
    node->walk = search->walk;
    node->index = shares;
    return shares;
}

static void add_companions(Graph *graph, NodeList *roots) {
    int32_t scans = 0;
    for (int i = 0; i < roots->count; i++) {
        int32_t own = roots->items[i]->scans + node_is_large(roots->items[i]);
        scans = larger(scans, own);
    }
    if (scans == 0 || graph->live_count < 2) return;
    NodeList wanted = nodes_in_order(graph, roots->items, roots->count);
    const Node *data = wanted.items[0];
    for (int i = 1; i < wanted.count; i++)
        if (node_is_large(wanted.items[i]) &&
            (!node_is_large(data) || node_long_side(wanted.items[i]) > node_long_side(data)))
            data = wanted.items[i];
    Search search = {graph->last_walk};
    search.walk = graph_new_walk(graph);
    Node *live = NULL;
    for (int seen = 0; seen < COMPANION_SEARCH && (live = graph_next_live(graph, live)); seen++) {
        Node *node = node_resolve(live);
        if (node->scans > 0 && node->scans <= scans && node_is_small_beside(node, data) && shares_data(&search, node))
            LIST_ADD(graph->rt, *roots, node);
    }
}

// ---- Planning

// Replaces the roots by their optimized equals, and describes the change where `text` is not NULL.
static Rewriting optimize(Runtime *rt, NodeList roots, Text *text) {
    Engine *engine = rt->engine;
    if (text) {
        text_add(text, "Logical plan\n");
        describe_dag(text, &engine->graph, roots.items, roots.count);
    }
    if (rt->options.no_optimize) return (Rewriting){0};
    if (!engine->rules) engine->rules = rule_set_new(rt, RULES);
    Rewriting rewriting = rewrite(&engine->graph, engine->rules, roots.items, roots.count, text != NULL);
    if (text) describe_firings(text, &rewriting);
    if (text && rewriting.originals.count > 0) {
        text_add(text, "Optimized plan\n");
        describe_dag(text, &engine->graph, roots.items, roots.count);
    }
    return rewriting;
}

static void add_physical_plan(Text *text, const Request *request, const Plan *plan) {
    text_add(text, "Physical plan\n");
    describe_plan(text, request, plan);
}

static NodeList roots_for(Runtime *rt, Node *const *nodes, int count, bool alone) {
    NodeList roots = {0};
    for (int i = 0; i < count; i++) LIST_ADD(rt, roots, node_resolve(nodes[i]));
    if (!alone && !rt->options.no_optimize) add_companions(&rt->engine->graph, &roots);
    return roots;
}

void explain_node(Text *text, Node *node) {
    Runtime *rt = text->rt;
    Graph *graph = &rt->engine->graph;
    NodeList roots = roots_for(rt, &node, 1, false);
    optimize(rt, roots, text);
    Request request = request_new(graph, roots.items, roots.count);
    // The DAG from before the rules still holds its share of the counts.
    for (int i = 0; i < request.nodes.count; i++) request.is_live[i] = request.nodes.items[i]->handles > 0;
    add_physical_plan(text, &request, plan_new(&request));
    graph_settle(graph);
}

// ---- Running

typedef struct Execution {
    Engine *engine;
    const Request *request;
    const Plan *plan;
    Block *slots;
    unsigned *step_warnings;
    int32_t warning_lines[KERNEL_WARNING_KINDS]; // the first that gave each, or NONE
} Execution;

static Node *slot_node(const Execution *execution, int slot) { return execution->request->nodes.items[slot]; }

static Block *bind_slots(Runtime *rt, NodeList nodes) {
    Block *slots = SCRATCH(rt, Block, nodes.count);
    for (int i = 0; i < nodes.count; i++) {
        Node *node = nodes.items[i];
        slots[i] = node_is(node, NODE_CONSTANT) ? (Block){NULL, &node->form.value, 1, 1, 1, CELL_REAL} : node->block;
    }
    return slots;
}

static void note_steps(Execution *execution, const Pass *pass) {
    const Step *steps = pass_steps(execution->plan, pass);
    uint64_t walk = graph_new_walk(&execution->engine->graph);
    for (int i = 0; i < pass->step_count; i++) {
        Node *node = slot_node(execution, steps[i].node);
        if (node->walk != walk && node->reads < INT32_MAX) node->reads++;
        node->walk = walk;
        unsigned warnings = node->warned ? 0 : execution->step_warnings[pass->first_step + i];
        for (int kind = 0; kind < KERNEL_WARNING_KINDS; kind++)
            if (warnings >> kind & 1 && execution->warning_lines[kind] == NONE)
                execution->warning_lines[kind] = node->line;
        node->warned |= warnings;
    }
}

// A block that a later pass writes over cannot be kept.
static const bool *find_overwritten(Runtime *rt, const Plan *plan) {
    bool *is_overwritten = scratch_zeros(rt, plan->slot_count, sizeof *is_overwritten);
    for (const Output *output = plan_outputs(plan), *end = output + plan->output_count; output < end; output++)
        if (output->reuses != NONE) is_overwritten[output->reuses] = true;
    return is_overwritten;
}

// For a loop that builds the node again. A result that was asked for and is cheap to make is left to its owner.
static void keep_if_costly(Graph *graph, Node *node, const Pass *pass, Reason reason) {
    if (!pass->is_scan || buffer_is_on_disk(node->block.buffer)) return;
    bool is_product = node_op(node) >= NODE_INVERSE || reason == REASON_LARGE_PRODUCT;
    if (reason == REASON_SUMMARY && node_bytes(node) <= REMEMBERED_BYTES)
        memo_keep(graph, node, SHELF_SUMMARIES);
    else if (is_product || reason == REASON_SUMMARY)
        memo_keep(graph, node, SHELF_PRODUCTS);
    else if (node->lives > 0 && reason != REASON_REQUESTED)
        memo_keep(graph, node, SHELF_RECURRING);
}

// Each pass's outputs are stored at once, which frees whatever only they still needed.
static bool run_passes(Execution *execution, Status *status) {
    Graph *graph = &execution->engine->graph;
    const Plan *plan = execution->plan;
    const Output *outputs = plan_outputs(plan);
    const bool *is_overwritten = find_overwritten(graph->rt, plan);
    for (int i = 0; i < plan->output_count; i++) node_retain(slot_node(execution, outputs[i].slot));
    bool going = true;
    for (const Pass *pass = plan->passes; pass < plan->passes + plan->pass_count; pass++) {
        double start = omp_get_wtime();
        going = going && run_placed_pass(execution->engine, execution->request->nodes, plan, pass, execution->slots,
                                         execution->step_warnings + pass->first_step, status);
        if (going) record_pass(execution->request, plan, pass, omp_get_wtime() - start);
        if (going) note_steps(execution, pass);
        for (int i = pass->first_output; i < pass->first_output + pass->output_count; i++) {
            Node *node = slot_node(execution, outputs[i].slot);
            if (going) node_store(graph, node, execution->slots[outputs[i].slot]);
            if (going && !is_overwritten[outputs[i].slot]) keep_if_costly(graph, node, pass, (Reason)outputs[i].reason);
            node_release(graph, node);
        }
    }
    return going;
}

// No handler was in place when these steps were written, so none that has come since may hear of them.
static void report_late_warnings(Runtime *rt, const int32_t *lines) {
    for (int kind = 0; kind < KERNEL_WARNING_KINDS; kind++) {
        if (lines[kind] == NONE) continue;
        const char *text = kernel_warning_text(kind);
        bool is_here = lines[kind] == 0 || lines[kind] == script_position(rt).line;
        report_unheard_warning(rt, is_here ? text : scratch_printf(rt, "%s (by line %d)", text, lines[kind]));
    }
}

static void execute(Runtime *rt, const Request *request, const Plan *plan, unsigned *heard) {
    Execution execution = {rt->engine, request, plan, bind_slots(rt, request->nodes),
                           scratch_zeros(rt, plan->step_count + 1, sizeof(unsigned))};
    for (int kind = 0; kind < KERNEL_WARNING_KINDS; kind++) execution.warning_lines[kind] = NONE;
    Status status;
    status.failed = false;
    if (!run_passes(&execution, &status)) {
        raise_if_failed(rt, &status);
        check_interrupt(rt);
        raise_error(rt, "the computation was interrupted");
    }
    if (!heard) report_late_warnings(rt, execution.warning_lines);
    for (int kind = 0; heard && kind < KERNEL_WARNING_KINDS; kind++)
        if (execution.warning_lines[kind] != NONE) *heard |= 1U << kind;
}

// A packed view of most of a buffer needs no copy. One of a small part gets its own, so that it pins nothing.
static void share_if_view(Graph *graph, Node *node) {
    Block view;
    if (node_is_stored(node) || !node_view(node, &view) || !block_is_packed(&view)) return;
    const Node *base = node;
    while (!node_is_stored(base)) base = node_input(base, 0);
    if (2 * node_cells(node) <= node_cells(base)) return;
    buffer_retain(view.buffer);
    node_store(graph, node, block_packed_as(view, view.rows, view.cols));
}

static bool are_stored(Graph *graph, Node *const *nodes, int count) {
    bool stored = true;
    for (int i = 0; i < count; i++) {
        share_if_view(graph, node_resolve(nodes[i]));
        stored &= node_is_stored(node_resolve(nodes[i]));
    }
    return stored;
}

static bool has_scan(const Plan *plan) {
    for (int i = 0; i < plan->pass_count; i++)
        if (plan->passes[i].is_scan) return true;
    return false;
}

static void compute(Runtime *rt, Node *const *nodes, int count, bool alone, unsigned *heard);

// Plans have no pass for these, so they go first. Returns whether there was one.
static bool compute_sparse_products(Runtime *rt, NodeList nodes, unsigned *heard) {
    NodeList products = {0};
    for (int i = 0; i < nodes.count; i++)
        if (node_is(nodes.items[i], NODE_SPARSE_PRODUCT)) LIST_ADD(rt, products, nodes.items[i]);
    if (products.count == 0) return false;
    Scope scope = scope_open(rt);
    hold_for_scope(rt, products);
    for (int i = 0; i < products.count; i++) {
        Node *product = products.items[i];
        Block right;
        while (node_is(product, NODE_SPARSE_PRODUCT) && !node_view(node_input(product, 1), &right))
            compute(rt, &product->inputs[1], 1, true, heard);
        if (node_is(product, NODE_SPARSE_PRODUCT)) store_sparse_product(rt, product, right);
    }
    scope_close(rt, scope);
    return true;
}

// Where `heard` is given, it collects the warnings.
static void compute(Runtime *rt, Node *const *nodes, int count, bool alone, unsigned *heard) {
    Engine *engine = rt->engine;
    Graph *graph = &engine->graph;
    if (are_stored(graph, nodes, count)) return;
    memo_trim(graph);
    Scope scope = scope_open(rt);
    make_room_for(rt, nodes, count);
    Text text = rt->options.explain ? text_new(rt) : (Text){0};
    NodeList roots = roots_for(rt, nodes, count, alone);
    if (roots.count == 1 && compute_if_lone(rt, roots.items[0])) {
        scope_close(rt, scope);
        return;
    }
    Rewriting rewriting = optimize(rt, roots, text.rt ? &text : NULL);
    if (rewriting.doubts.count > 0) {
        hold_for_scope(rt, (NodeList){(Node **)nodes, count});
        hold_for_scope(rt, rewriting.doubts);
        // A companion could raise the same doubts.
        compute(rt, rewriting.doubts.items, rewriting.doubts.count, true, heard);
        compute(rt, nodes, count, alone, heard);
        scope_close(rt, scope);
        return;
    }
    engine->counters.rules_fired += rewriting.firings.count;
    hold_for_scope(rt, roots);
    rewriting_adopt(graph, &rewriting);
    graph_settle(graph);
    Request request = request_new(graph, roots.items, roots.count);
    if (compute_sparse_products(rt, request.nodes, heard)) request = request_new(graph, roots.items, roots.count);
    const Plan *plan = plan_cached(&engine->plans, &request);
    if (text.rt && has_scan(plan)) {
        add_physical_plan(&text, &request, plan);
        output_write(rt, STREAM_OUTPUT, text.chars, text.length);
    }
    execute(rt, &request, plan, heard);
    scope_close(rt, scope);
}

void compute_nodes(Runtime *rt, Node *const *nodes, int count) { compute(rt, nodes, count, false, NULL); }

unsigned compute_for_warnings(Runtime *rt, Node *node) {
    unsigned heard = 0;
    compute(rt, &node, 1, true, &heard);
    return heard;
}

// ---- The engine and its hooks

typedef struct Holding {
    Graph *graph;
    int count;
    Node *nodes[];
} Holding;

static void end_holding(void *pointer) {
    Holding *holding = pointer;
    for (int i = 0; i < holding->count; i++) node_release(holding->graph, holding->nodes[i]);
    free(holding);
}

void hold_for_scope(Runtime *rt, NodeList nodes) {
    Holding *holding = malloc(sizeof *holding + (size_t)nodes.count * sizeof(Node *));
    if (!holding) raise_out_of_memory(rt);
    *holding = (Holding){&rt->engine->graph, nodes.count};
    for (int i = 0; i < nodes.count; i++) holding->nodes[i] = node_retain(nodes.items[i]);
    external_new(rt, holding, end_holding);
}

static void force_vector(Runtime *rt, Vector *vector) {
    Graph *graph = &rt->engine->graph;
    require_collectable(rt, vector->node);
    compute_nodes(rt, &vector->node, 1);
    Node *node = node_resolve(vector->node);
    if (!block_is_packed(&node->block)) {
        Node *copy = node_place(graph, node, 0);
        node_hold(graph, copy);
        node_let_go(graph, vector->node);
        vector->node = copy;
        force_vector(rt, vector);
        return;
    }
    bring_here(rt, node->block);
    vector->buffer = buffer_retain(node->block.buffer);
    vector->data = node->block.data;
    if (node_is_large(vector->node)) return;
    // A small result is from now on like any other, which the VM's quick paths take.
    node_let_go(graph, vector->node);
    vector->node = NULL;
}

static void retain_node(Runtime *rt, Node *node) { node_hold(&rt->engine->graph, node); }
static void release_node(Runtime *rt, Node *node) { node_let_go(&rt->engine->graph, node); }

const Kernels *engine_kernels(Runtime *rt) { return rt->engine->machine.kernels; }

bool engine_open(Runtime *rt) {
    Engine *engine = calloc(1, sizeof *engine);
    if (!engine) return false;
    engine->graph.rt = rt;
    engine->graph.away_bound = away_block_bound;
    engine->machine = (Machine){kernels_select(), rt->pool, rt->options.threads, &rt->attention, ATTENTION_INTERRUPT};
    engine->machine.shows_progress = !rt->options.write && !rt->options.pool && isatty(STDERR_FILENO);
    rt->engine = engine;
    spilling_open(rt);
    rt->hooks.force = force_vector;
    rt->hooks.retain_node = retain_node;
    rt->hooks.release_node = release_node;
    rt->hooks.unshare = release_readers;
    return true;
}

void engine_close(Runtime *rt) {
    Engine *engine = rt->engine;
    if (!engine) return;
    spilling_close(rt);
    graph_close(&engine->graph);
    cluster_close(engine->cluster);
    plan_cache_close(&engine->plans);
    free(engine->rules);
    free(engine);
    rt->engine = NULL;
}
