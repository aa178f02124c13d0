// The choice of a physical operator for each node, and what each choice asks of the node's inputs.
//
// A node is either streamed, one tile at a time in the pass of whatever uses it, or the target of a task, which gives
// it a block. A node is `flipped` where the pass runs along its columns.
#pragma once

#include "physical/planner.h"

typedef enum Method {
    METHOD_STREAM,      // along either axis
    METHOD_STREAM_ROWS, // unflipped only
    METHOD_STREAM_COLUMNS,
    METHOD_SINK, // it sums over the rows of a pass
    METHOD_WIDE_SINK,
    METHOD_BLAS,
    METHOD_WHOLE, // a routine of its own takes its input whole
} Method;

// What the planner knows of a node.
typedef struct Item {
    Node *node;
    Method method;
    bool flipped;          // the axis along which it is best read
    bool streams_large;    // it is large, or streaming it streams something large
    bool streams_in_stack; // as a part of one: see can_stream_in_stack()
    bool is_stored;        // by now, as far as the plan has got
    bool is_target;        // it must get a block
    bool visited[2];       // unflipped and flipped, by the current walk
    int32_t round;         // to which `visited` and `ready` belong
    bool ready[2];         // it can be streamed from what is stored
    Reason reason;         // where it is a target
    int32_t reads;         // as the node's, with the passes planned so far
    int32_t group;         // the first task that reached it, or for a task, one that it shares a pass with
    int32_t steps[2];      // that compute it in the current pass, or NONE
} Item;

typedef enum Access { ACCESS_ROWS, ACCESS_COLUMNS, ACCESS_WHOLE } Access;

typedef struct Use {
    Item *item;
    Access access;
} Use;

typedef struct Uses {
    int count;
    Use uses[NODE_INPUT_LIMIT];
} Uses;

static inline Item *item_input(Item *item, int index) {
    return item + (node_input(item->node, index)->index - item->node->index);
}
static inline int64_t length_along(const Node *node, bool flipped) {
    return flipped ? node_cols(node) : node_rows(node);
}
static inline int64_t width_across(const Node *node, bool flipped) { return length_along(node, !flipped); }

// One for each node, in order, with its method and axis chosen.
Item *choose_operators(const Request *request);

bool can_stream(const Item *item, bool flipped);
// Whether it binds its inputs one after another along the pass.
bool is_stacked(const Item *item, bool flipped);
// The item under a chain of windows that are not stored.
Item *window_base(Item *item);
Uses stream_uses(Item *item, bool flipped);
// A target that can be streamed uses itself.
Uses task_uses(Item *item);
// Whether the product is t(A) %*% A, or that with weights on the rows.
bool is_gram(Item *item);

// Cycles of one thread for the node's own arithmetic.
double operator_cycles(const Node *node);
