// The lifetime of nodes: the weak table that interns them, their counts, and the list of live pending ones.
#include "optimizer/node.h"

#include <stdlib.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "optimizer/memo.h"
#include "optimizer/placement.h"
#include "optimizer/ranges.h"
#include "runtime/runtime.h"

enum { FIRST_CAPACITY = 64 };

Identity identity_of_bytes(const void *bytes, size_t size) {
    XXH128_hash_t hash = XXH3_128bits(bytes, size);
    return (Identity){hash.low64, hash.high64};
}

static Node **bucket_of(const Graph *graph, Identity identity) {
    return &graph->buckets[identity.low & (graph->bucket_count - 1)];
}

static Node **name_bucket_of(const Graph *graph, Identity name) { return bucket_of(graph, name) + graph->bucket_count; }
static bool is_named(const Node *node) { return node->name.low || node->name.high; }

static void add_by_name(Graph *graph, Node *node) {
    Node **bucket = name_bucket_of(graph, node->name);
    node->next_by_name = *bucket;
    *bucket = node;
}

static void drop_name(Graph *graph, Node *node) {
    if (!is_named(node)) return;
    Node **link = name_bucket_of(graph, node->name);
    while (*link != node) link = &(*link)->next_by_name;
    *link = node->next_by_name;
    node->name = (Identity){0};
}

void node_name(Graph *graph, Node *node, Identity name) {
    if (is_named(node)) return;
    node->name = name;
    add_by_name(graph, node);
}

// The oldest, since the order in a bucket depends on addresses.
Node *node_named(const Graph *graph, Identity name) {
    Node *found = NULL;
    for (Node *node = *name_bucket_of(graph, name); node; node = node->next_by_name) {
        if (node->name.low != name.low || node->name.high != name.high) continue;
        if (!found || node->id < found->id) found = node;
    }
    return found;
}

static void add_to_table(Graph *graph, Node *node) {
    if (is_named(node)) add_by_name(graph, node);
    Node **bucket = bucket_of(graph, node->identity);
    node->next_in_bucket = *bucket;
    *bucket = node;
}

static void grow_table(Graph *graph) {
    Node **old = graph->buckets;
    size_t old_count = graph->bucket_count, count = old_count ? 2 * old_count : FIRST_CAPACITY;
    Node **buckets = (Node **)calloc(2 * count, sizeof(Node *));
    if (!buckets) raise_out_of_memory(graph->rt);
    graph->buckets = buckets;
    graph->bucket_count = count;
    for (size_t i = 0; i < old_count; i++)
        for (Node *node = old[i], *next; node; node = next) {
            next = node->next_in_bucket;
            add_to_table(graph, node);
        }
    free((void *)old);
}

static void make_room(Graph *graph) {
    if (!graph->memo) graph->memo = memo_new();
    if (!graph->memo) raise_out_of_memory(graph->rt);
    if (graph->node_count >= graph->bucket_count) grow_table(graph);
    if (graph->fresh_count < graph->fresh_capacity) return;
    size_t capacity = graph->fresh_capacity ? 2 * graph->fresh_capacity : FIRST_CAPACITY;
    Node **fresh = (Node **)realloc((void *)graph->fresh, capacity * sizeof(Node *));
    if (!fresh) raise_out_of_memory(graph->rt);
    graph->fresh = fresh;
    graph->fresh_capacity = capacity;
}

void graph_settle(Graph *graph) {
    while (graph->fresh_count > 0) node_release(graph, graph->fresh[--graph->fresh_count]);
}

void graph_close(Graph *graph) {
    for (size_t i = 0; i < graph->bucket_count; i++)
        for (Node *node = graph->buckets[i], *next; node; node = next) {
            next = node->next_in_bucket;
            buffer_release(node->block.buffer);
            free(node);
        }
    free((void *)graph->buckets);
    free((void *)graph->fresh);
    free(graph->memo);
}

// ---- The live pending nodes

static bool is_listed(const Graph *graph, const Node *node) { return node->newer || graph->newest_live == node; }

static void unlist(Graph *graph, Node *node) {
    if (!is_listed(graph, node)) return;
    if (node->older) node->older->newer = node->newer;
    *(node->newer ? &node->newer->older : &graph->newest_live) = node->older;
    node->newer = node->older = NULL;
    graph->live_count--;
}

void node_hold(Graph *graph, Node *node) {
    node_retain(node);
    if (node->handles++ > 0 || node_is_stored(node_resolve(node))) return;
    node->older = graph->newest_live;
    if (node->older) node->older->newer = node;
    graph->newest_live = node;
    graph->live_count++;
}

void node_let_go(Graph *graph, Node *node) {
    if (--node->handles == 0) {
        unlist(graph, node);
        const Node *actual = node_resolve(node);
        if (node->refs > 1 && node_is_stored(actual)) graph->bytes_left_behind += node_bytes(actual);
    }
    node_release(graph, node);
}

Node *graph_next_live(Graph *graph, Node *previous) {
    Node *node = previous ? previous->older : graph->newest_live;
    while (node && node_is_stored(node_resolve(node))) {
        Node *older = node->older;
        unlist(graph, node);
        node = older;
    }
    return node;
}

// ---- Counts

static void drop_recipe(Graph *graph, Node *node) {
    for (int i = 0; i < NODE_INPUT_LIMIT; i++) {
        if (node->inputs[i]) node_release(graph, node->inputs[i]);
        node->inputs[i] = NULL;
    }
    node->depth = node->scans = node->peeks = 0;
    node->may_warn = false;
}

void node_release(Graph *graph, Node *node) {
    if (--node->refs > 0) return;
    Node **link = bucket_of(graph, node->identity);
    while (*link != node) link = &(*link)->next_in_bucket;
    *link = node->next_in_bucket;
    graph->node_count--;
    drop_name(graph, node);
    memo_note_death(graph, node);
    drop_recipe(graph, node);
    if (node->forward) node_release(graph, node->forward);
    buffer_release(node->block.buffer);
    free(node);
}

void node_store(Graph *graph, Node *node, Block block) {
    node->block = block;
    node->known_traits = node->traits; // what its recipe could not tell, a look may
    graph->stores += node_arity(node) > 0;
    unlist(graph, node);
    drop_recipe(graph, node);
}

void node_forward(Graph *graph, Node *node, Node *equal) {
    node->forward = node_retain(equal);
    if (is_named(node)) node_name(graph, node_resolve(equal), node->name);
    drop_name(graph, node);
    drop_recipe(graph, node);
}

// ---- Interning

static bool reduces_large_data(const Node *node) {
    if (node_is(node, NODE_SLICE) || node_is(node, NODE_GATHER)) return false;
    for (int i = 0; i < node_arity(node); i++)
        if (node_is_small_beside(node, node_input(node, i))) return true;
    return false;
}

bool node_step_may_warn(const Node *node) { return !node->warned && node_operator_can_warn(node); }

static void summarize_recipe(Node *node) {
    node->depth = node->scans = 0;
    node->may_warn = node->reads == 0 && node_step_may_warn(node);
    for (int i = 0; i < node_arity(node); i++) {
        const Node *input = node_input(node, i);
        if (input->depth >= node->depth) node->depth = input->depth + 1;
        node->scans = larger(node->scans, input->scans);
        node->may_warn |= input->may_warn;
        if (input->peeks > node->peeks && same_shape(input, node)) node->peeks = input->peeks;
    }
    node->scans += reduces_large_data(node);
}

static void summarize_from_leaves(Node *node, uint64_t walk) {
    if (node->walk == walk) return;
    node->walk = walk;
    for (int i = 0; i < node_arity(node); i++) summarize_from_leaves(node_input(node, i), walk);
    summarize_recipe(node);
}

void node_refresh(Graph *graph, Node *node) { summarize_from_leaves(node, graph_new_walk(graph)); }

static Node *find(const Graph *graph, const NodeKey *key, Identity identity) {
    Node *node = *bucket_of(graph, identity);
    // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): constants are one node only where their bits are equal
    while (node && memcmp(&node->key, key, sizeof *key) != 0) node = node->next_in_bucket;
    return node ? node_resolve(node) : NULL;
}

static Node *create(Graph *graph, const NodeKey *key, Identity identity, Node *const *inputs) {
    Node *node = malloc(sizeof *node);
    if (!node) raise_out_of_memory(graph->rt);
    *node = (Node){.key = *key, .identity = identity, .id = ++graph->last_id, .line = graph->line};
    for (int i = 0; i < key->form.input_count; i++) node->inputs[i] = node_retain(node_resolve(inputs[i]));
    node->placement = infer_placement(graph, node);
    node->range = infer_range(node);
    summarize_recipe(node);
    memo_note_birth(graph, node);
    add_to_table(graph, node);
    graph->node_count++;
    return node;
}

Node *node_intern(Graph *graph, NodeForm form, Node *const *inputs) {
    make_room(graph);
    NodeKey key = {.form = form};
    for (int i = 0; i < form.input_count; i++) key.inputs[i] = node_resolve(inputs[i])->identity;
    Identity identity = identity_of_bytes(&key, sizeof key);
    Node *node = find(graph, &key, identity);
    if (!node) node = create(graph, &key, identity, inputs);
    graph->fresh[graph->fresh_count++] = node_retain(node);
    return node;
}

// While a leaf lives it shares its buffer, which therefore does not change: the address stands for the cells.
Node *node_leaf(Graph *graph, NodeOp op, Type type, Block block) {
    NodeForm form = {.op = op, .options = block.row_major, .type = type, .rows = block.rows, .cols = block.cols};
    form.digest[0] = op == NODE_LEAF ? (uintptr_t)block.data : ++graph->last_id;
    form.digest[1] = (uint64_t)block.stride;
    Node *node = node_intern(graph, form, NULL);
    if (node_is_stored(node)) return node;
    // The stamp: a later leaf at this address may have other cells.
    node->identity.high = node->id;
    buffer_retain(block.buffer);
    node_store(graph, node, block);
    return node;
}

Node *node_small_leaf(Graph *graph, Type type, int64_t rows, int64_t cols, const void *cells) {
    CellType cell = type == T_REAL ? CELL_REAL : CELL_INT;
    size_t bytes = (size_t)(rows * cols) * cell_size(cell);
    Identity hash = identity_of_bytes(cells, bytes);
    NodeForm form = {.op = NODE_LEAF, .type = type, .rows = rows, .cols = cols, .digest = {hash.low, hash.high}};
    Node *node = node_intern(graph, form, NULL);
    if (node_is_stored(node)) return node;
    Status status = {0};
    Block block = {0};
    if (!block_new(graph->rt->pool, rows, cols, cell, &block, &status)) raise_if_failed(graph->rt, &status);
    memcpy(block.data, cells, bytes);
    node_store(graph, node, block);
    return node;
}
