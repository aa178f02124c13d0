// The shelves of kept results, and the ring of dead nodes. Neither depends on an address, so each run keeps the same.
#include "optimizer/memo.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/runtime.h"

enum { LONGEST_SHELF = 32, GRAVES = 128, UNPROVEN_BYTES = 64 << 20 };

typedef struct Limits {
    int count;
    double bytes;
    double share; // of the memory that is otherwise free
} Limits;

static const Limits LIMITS[SHELF_COUNT] = {
    [SHELF_SUMMARIES] = {LONGEST_SHELF, INFINITY, INFINITY},
    [SHELF_PRODUCTS] = {8, UNPROVEN_BYTES, 1.0 / 32},
    [SHELF_FACTORS] = {4, UNPROVEN_BYTES, 1.0 / 16},
    [SHELF_RECURRING] = {16, INFINITY, 1.0 / 8},
};

typedef struct Kept {
    int count;
    double bytes;
    Node *nodes[LONGEST_SHELF]; // counted, oldest first
} Kept;

typedef struct History {
    uint64_t high; // the rest of the identity
    int32_t lives;
    double detours;
} History;

struct Memo {
    Kept shelves[SHELF_COUNT];
    uint64_t graves[GRAVES]; // the low halves of identities
    History histories[GRAVES];
    int next_grave;
};

Memo *memo_new(void) { return calloc(1, sizeof(Memo)); }

// ---- Results

static double room_on(const Graph *graph, Shelf shelf) {
    PoolUsage usage = pool_usage(graph->rt->pool);
    return LIMITS[shelf].share * ((double)usage.budget - (double)usage.live + graph->memo->shelves[shelf].bytes + 1);
}

static void take_off(Graph *graph, Kept *kept, int place) {
    Node *node = kept->nodes[place];
    memmove((void *)&kept->nodes[place], (void *)&kept->nodes[place + 1],
            (size_t)(--kept->count - place) * sizeof node);
    kept->bytes -= node_bytes(node);
    node_release(graph, node);
}

// The latest factors stay whatever their size, as far as the memory allows.
static void trim_shelf(Graph *graph, Shelf shelf) {
    Kept *kept = &graph->memo->shelves[shelf];
    if (kept->count == 0) return;
    double room = room_on(graph, shelf);
    while (kept->count > 0 && (kept->bytes > room || (kept->bytes > LIMITS[shelf].bytes && kept->count > 1)))
        take_off(graph, kept, 0);
}

void memo_keep(Graph *graph, Node *node, Shelf shelf) {
    if (shelf != SHELF_SUMMARIES && node->lives > 0) shelf = SHELF_RECURRING;
    if (node_bytes(node) > room_on(graph, shelf) || (shelf == SHELF_PRODUCTS && node_bytes(node) > UNPROVEN_BYTES))
        return;
    Kept *kept = &graph->memo->shelves[shelf];
    node_retain(node);
    if (kept->count == LIMITS[shelf].count) take_off(graph, kept, 0);
    kept->nodes[kept->count++] = node;
    kept->bytes += node_bytes(node);
    trim_shelf(graph, shelf);
}

bool memo_has_room(const Graph *graph, const Node *node) { return node_bytes(node) <= room_on(graph, SHELF_RECURRING); }

void memo_trim(Graph *graph) {
    for (Shelf shelf = SHELF_PRODUCTS; shelf < SHELF_COUNT; shelf++) trim_shelf(graph, shelf);
}

void memo_clear(Graph *graph) {
    if (!graph->memo) return;
    for (Kept *kept = graph->memo->shelves; kept < graph->memo->shelves + SHELF_COUNT; kept++)
        while (kept->count > 0) take_off(graph, kept, kept->count - 1);
    memset(graph->memo->graves, 0, sizeof graph->memo->graves);
}

void memo_forget(Graph *graph, const Buffer *buffer) {
    Kept *kept = &graph->memo->shelves[SHELF_PRODUCTS];
    for (int place = kept->count - 1; place >= 0; place--)
        if (kept->nodes[place]->block.buffer == buffer) take_off(graph, kept, place);
}

// ---- Histories

static bool has_history(const Node *node) {
    return node_cells(node) >= LARGE_CELLS && node_op(node) > NODE_REPEAT && node_op(node) != NODE_AT &&
           node_op(node) != NODE_SLICE && node_op(node) != NODE_PLACE;
}

void memo_note_death(Graph *graph, const Node *node) {
    int32_t lives = node->lives + (node->reads > 0 || node_is_stored(node));
    if (!has_history(node) || (lives == 0 && node->detours == 0)) return;
    Memo *memo = graph->memo;
    memo->graves[memo->next_grave] = node->identity.low;
    memo->histories[memo->next_grave] = (History){node->identity.high, smaller(lives, INT16_MAX), node->detours};
    memo->next_grave = (memo->next_grave + 1) % GRAVES;
}

void memo_note_birth(Graph *graph, Node *node) {
    Memo *memo = graph->memo;
    if (!has_history(node)) return;
    for (int grave = 0; grave < GRAVES; grave++) {
        if (memo->graves[grave] != node->identity.low || memo->histories[grave].high != node->identity.high) continue;
        node->lives = memo->histories[grave].lives;
        node->detours = memo->histories[grave].detours;
        memo->graves[grave] = 0;
    }
}
