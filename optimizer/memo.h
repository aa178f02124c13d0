// What the graph remembers of nodes that nothing else holds, so that a loop computes its invariants once: a bounded
// number of stored results, and the history of the nodes that died last.
#pragma once

#include "optimizer/node.h"

typedef enum Shelf {
    SHELF_SUMMARIES, // small results of scans
    SHELF_PRODUCTS,  // large products, the first time that they are made
    SHELF_FACTORS,
    SHELF_RECURRING, // large results that were made in an earlier life too
    SHELF_COUNT,
} Shelf;

// NULL where memory is short. Release it with free().
Memo *memo_new(void);

// Keeps a stored node, if it fits, in place of the oldest on that shelf or on the one for recurring results.
void memo_keep(Graph *graph, Node *node, Shelf shelf);
// Whether a recurring result of this size could be kept.
bool memo_has_room(const Graph *graph, const Node *node);
// Lets go of what is too much for the memory that is left now.
void memo_trim(Graph *graph);
// Lets go of all, and forgets the histories.
void memo_clear(Graph *graph);
// Lets go of the products in a buffer that is about to be written, which spares a copy.
void memo_forget(Graph *graph, const Buffer *buffer);

// How often a loop has computed the node, as far as can be told: twice may be chance.
static inline int32_t node_repeats(const Node *node) { return node->lives > 1 ? node->lives : 0; }

// For the graph. A node that is built again takes up its `lives` and `detours` where it left them.
void memo_note_death(Graph *graph, const Node *node);
void memo_note_birth(Graph *graph, Node *node);
