// Keeps laziness from being seen: pending work stays shallow, pins little memory, and is done before a clock is read,
// an operand is overwritten, or a handler could miss a warning.
#include "frontend/engine/engine.h"

#include "backends/mpi/cluster.h"
#include "frontend/vm.h"
#include "optimizer/memo.h"
#include "runtime/sparse/value.h"

enum {
    DEPTH_LIMIT = 120,
    SCAN_LIMIT = 4,
    LIVE_LIMIT = 2048,
    LEFT_BEHIND_BYTES = 8 << 20,
    PEEK_DETOUR = 10000000, // multiplications: some twenty times what a peek costs, since more are likely
    CELLS_PER_PEEK = 4096,  // that can be stored in the time that it takes to compute a few alone
};

static bool fits(Runtime *rt, double bytes) {
    PoolUsage usage = pool_usage(rt->pool);
    return bytes <= (double)(usage.budget - usage.live) / 2;
}

typedef bool Choice(Runtime *rt, Node *node, void *context);

// Computes the live pending nodes that are chosen, as far as they fit in memory.
static void compute_live(Runtime *rt, Choice *is_chosen, void *context) {
    Graph *graph = &rt->engine->graph;
    if (graph->live_count == 0) return;
    Scope scope = scope_open(rt);
    NodeList chosen = {0};
    double bytes = 0;
    for (Node *live = graph_next_live(graph, NULL); live; live = graph_next_live(graph, live)) {
        Node *node = node_resolve(live);
        if (!is_chosen(rt, node, context) || !fits(rt, bytes + node_bytes(node))) continue;
        bytes += node_bytes(node);
        LIST_ADD(rt, chosen, live);
    }
    compute_nodes(rt, chosen.items, chosen.count);
    scope_close(rt, scope);
}

// ---- Depth

static void find_summaries(Graph *graph, Node *node, const Node *result, NodeList *summaries) {
    bool is_too_deep = result->depth > DEPTH_LIMIT && node->depth > DEPTH_LIMIT / 2;
    if (node->walk == graph->last_walk || (node->scans == 0 && !is_too_deep)) return;
    node->walk = graph->last_walk;
    bool is_smaller = is_too_deep && node_cells(node) <= node_cells(result) / 4;
    if ((node_is_small_beside(node, result) || is_smaller) && !node_is(node, NODE_SLICE)) {
        LIST_ADD(graph->rt, *summaries, node);
        return;
    }
    for (int i = 0; i < node_arity(node); i++) find_summaries(graph, node_input(node, i), result, summaries);
}

// Where small results feed large work again, a step of a loop has ended, and all that can share its pass is known.
static void compute_summaries(Runtime *rt, Node *result) {
    Graph *graph = &rt->engine->graph;
    Scope scope = scope_open(rt);
    NodeList summaries = {0};
    graph_new_walk(graph);
    find_summaries(graph, result, result, &summaries);
    compute_nodes(rt, summaries.items, summaries.count);
    scope_close(rt, scope);
    node_refresh(graph, node_resolve(result));
}

static bool is_deep(const Node *node) { return node->depth > DEPTH_LIMIT || node->scans >= SCAN_LIMIT; }

static void bound_depth(Runtime *rt, Node *result) {
    if (is_deep(result)) node_refresh(&rt->engine->graph, result);
    if (is_deep(result)) compute_summaries(rt, result);
    result = node_resolve(result);
    int32_t limit = node_is_large(result) && !fits(rt, node_bytes(result)) ? 8 * DEPTH_LIMIT : DEPTH_LIMIT;
    if (result->depth > limit) compute_nodes(rt, &result, 1);
}

// ---- Memory

static double pinned_bytes(const Cluster *cluster, Node *node, uint64_t walk) {
    if (node->walk == walk) return 0;
    node->walk = walk;
    if (node_is_stored(node)) {
        int others = node->block.buffer->refs - 1 - cluster_shares(cluster, node->block.buffer);
        return others == 0 && node->handles == 0 ? node_bytes(node) : 0;
    }
    double bytes = 0;
    for (int i = 0; i < node_arity(node); i++) bytes += pinned_bytes(cluster, node_input(node, i), walk);
    return bytes;
}

static bool pins_more_than_it_takes(Runtime *rt, Node *node, void *newest) {
    return node != newest &&
           pinned_bytes(rt->engine->cluster, node, graph_new_walk(&rt->engine->graph)) >= 2 * node_bytes(node);
}

static bool is_small(Runtime *rt, Node *node, void *context) {
    (void)rt, (void)context;
    return !node_is_large(node);
}

static bool is_symbolic(const Node *node) { return node_op(node) >= NODE_CONSTANT && node_op(node) <= NODE_REPEAT; }

void bound_pending_work(Runtime *rt, Node *result) {
    Engine *engine = rt->engine;
    Graph *graph = &engine->graph;
    bool is_trivial = !node_is_large(result) && result->scans == 0 && !rt->options.defer_all;
    if (is_trivial || (rt->options.no_optimize && !is_symbolic(result))) compute_nodes(rt, &result, 1);
    bound_depth(rt, node_resolve(result));
    // Only new data makes what is pinned matter, so the last uses of a script's inputs stay fused.
    if (engine->has_new_leaf && graph->bytes_left_behind > LEFT_BEHIND_BYTES) {
        graph->bytes_left_behind = 0;
        compute_live(rt, pins_more_than_it_takes, node_resolve(result));
    }
    engine->has_new_leaf = false;
    if (graph->live_count > 0 && graph->live_count % LIVE_LIMIT == 0) compute_live(rt, is_small, NULL);
}

// A loop builds this product again for each of its cells, and that has cost a fair share of making it.
static bool is_peeked_invariant(Runtime *rt, const Node *node) {
    return node_is_product(node) && node->detours >= (double)node_cells(node) * (double)node_factors(node).inner &&
           memo_has_room(&rt->engine->graph, node);
}

static bool must_be_whole(Runtime *rt, Node *node, bool is_kept) {
    if (node_is_free(node)) return node->peeks >= node_cells(node) / CELLS_PER_PEEK;
    if (node->peeks >= 2 || is_peeked_invariant(rt, node)) return true;
    Request request = request_new(&rt->engine->graph, &node, 1);
    for (int i = 0; i < request.nodes.count; i++) request.is_live[i] = request.nodes.items[i]->handles > 0;
    request.is_live[node->index] = is_kept || node->handles > 1;
    return has_live_indivisible(&request);
}

void note_peek(Runtime *rt, Node *node, bool is_kept) {
    if (node_is_stored(node) || !fits(rt, node_bytes(node))) return;
    if (must_be_whole(rt, node, is_kept)) {
        compute_nodes(rt, &node, 1);
        return;
    }
    node->peeks++;
    if (node_is_product(node)) node->detours += PEEK_DETOUR;
}

// ---- Writes

typedef struct Readers {
    const Buffer *buffer;
    uint64_t walk;
    double bytes;
} Readers;

static bool reads_buffer(Runtime *rt, Node *node, void *context) {
    const Readers *readers = context;
    if (node->walk == readers->walk) return node->index;
    bool reads = node->block.buffer == readers->buffer;
    for (int i = 0; i < node_arity(node) && !reads; i++) reads = reads_buffer(rt, node_input(node, i), context);
    node->walk = readers->walk;
    node->index = reads;
    return reads;
}

void release_readers(Runtime *rt, Vector *vector) {
    Graph *graph = &rt->engine->graph;
    node_let_go(graph, vector->node);
    vector->node = NULL;
    memo_forget(graph, vector->buffer);
    if (vector->length < LARGE_CELLS || buffer_is_writable(vector->buffer)) return;
    Readers readers = {vector->buffer, graph_new_walk(graph)};
    for (Node *live = graph_next_live(graph, NULL); live; live = graph_next_live(graph, live))
        if (reads_buffer(rt, node_resolve(live), &readers)) readers.bytes += node_bytes(live);
    if (readers.bytes > 0 && 2 * readers.bytes <= (double)vector->buffer->bytes)
        compute_live(rt, reads_buffer, &readers);
}

// ---- Clocks

static bool has_work(Runtime *rt, Node *node, void *context) {
    (void)rt, (void)context;
    return !node_is_free(node) && !node_is_distributed(node);
}

static void find_work(Runtime *rt, Value x, NodeList *nodes) {
    check_stack(rt);
    if (is_sparse(x)) sparse_block_in_place(rt, x);
    if (is_list(x))
        for (int64_t i = 0; i < length_of(x); i++) find_work(rt, list_at(x, i), nodes);
    if (!is_number(x) || !is_deferred(x)) return;
    Node *node = node_resolve(as_vector(x)->node);
    if (!node_is_free(node) && fits(rt, node_bytes(node))) LIST_ADD(rt, *nodes, node);
}

void deferred_complete(Runtime *rt, Value x) {
    NodeList nodes = {0};
    find_work(rt, x, &nodes);
    compute_nodes(rt, nodes.items, nodes.count);
}

void deferred_complete_all(Runtime *rt) {
    sparse_complete_pending(rt);
    compute_live(rt, has_work, NULL);
}

// ---- Warnings under a handler

void raise_kernel_warnings(Runtime *rt, unsigned warnings) {
    for (int kind = 0; kind < KERNEL_WARNING_KINDS; kind++)
        if (warnings >> kind & 1) raise_warning(rt, "%s", kernel_warning_text(kind));
}

// A node that cannot be computed without computing each cell of this one, and that there is room for.
static Node *witness_of(Runtime *rt, Node *node) {
    if (!node_is_distributed(node) && fits(rt, node_bytes(node))) return node;
    Node *count = node_reduce(&rt->engine->graph, NODE_REDUCE, REDUCE_COUNT, 0, node);
    hold_for_scope(rt, (NodeList){&count, 1});
    return count;
}

// The memo may keep a witness longer than its step lives, and then only the witness knows what the step gave.
static unsigned warnings_of(Runtime *rt, Node *step) {
    Node *witness = witness_of(rt, step);
    unsigned warnings = compute_for_warnings(rt, witness);
    return node_resolve(witness)->warned |= warnings;
}

static bool could_warn(Runtime *rt, Node *node) {
    if (node->may_warn) node_refresh(&rt->engine->graph, node);
    return node->may_warn;
}

Node *with_warnings_settled(Runtime *rt, Node *result) {
    if (!warnings_are_heard(rt)) return result;
    Node *step = result;
    while (node_is(step, NODE_REPEAT) || node_is(step, NODE_DIAGONAL)) step = node_input(step, 0);
    if (!step->warned && !node_step_may_warn(step)) return result;
    hold_for_scope(rt, (NodeList){(Node *[]){result, step}, 2});
    for (int i = 0; i < node_arity(step); i++) {
        // What an operand has yet to say dates from before the handler.
        if (!could_warn(rt, node_input(step, i))) continue;
        Node *earlier = witness_of(rt, node_input(step, i));
        compute_nodes(rt, &earlier, 1);
    }
    unsigned warnings = step->warned;
    if (!warnings && step->reads == 0) warnings = warnings_of(rt, node_resolve(step));
    // The same step may be written again, and then finds one of these.
    node_resolve(step)->warned = node_resolve(result)->warned = warnings;
    raise_kernel_warnings(rt, warnings);
    return node_resolve(result);
}
