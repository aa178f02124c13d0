// One sweep from the leaves, and one from the roots.
#include "optimizer/usage.h"

#include "optimizer/factors.h"
#include "optimizer/list.h"

enum { SMALL_SHARE = 8 };

bool takes_small_part(const Node *node) {
    return (node_is(node, NODE_SLICE) || node_is(node, NODE_GATHER)) &&
           node_cells(node) * SMALL_SHARE <= node_cells(node_input(node, 0));
}

static bool has_wide_chain(const Node *node) {
    for (int i = 0; i < node_arity(node); i++) {
        const Node *input = factor_of(node_input(node, i), false).node;
        if (node_is_product(node) && (node_is_wide_product(input) || node_is(input, NODE_INVERSE))) return true;
        if (input->usage.has_wide_chain && node_is_large(input)) return true;
    }
    return false;
}

// A product may apply its factors without making them, and so may what it is a multiple or a sum of.
static bool needs_cells_of_inputs(const Node *user) {
    bool is_reduction = node_op(user) >= NODE_REDUCE && node_op(user) <= NODE_COL_REDUCE;
    if (is_reduction) return user->form.variant != REDUCE_SUM && user->form.variant != REDUCE_MEAN;
    if (node_is_open_product(user) || takes_small_part(user)) return false;
    bool is_linear = node_is(user, NODE_AT) || node_applies(user, NODE_UNARY, UNARY_NEGATE) ||
                     (node_is(user, NODE_BINARY) && user->form.variant <= BINARY_DIVIDE);
    return !is_linear || user->usage.needs_cells;
}

// t(X) %*% X and X * X are one use of X.
static void mark_inputs(const Node *user) {
    for (int i = 0; i < node_arity(user); i++) {
        bool repeats =
            i > 0 && factor_of(node_input(user, i), false).node == factor_of(node_input(user, 0), false).node;
        Usage *usage = &node_input(user, i)->usage;
        usage->users += node_is(user, NODE_AT) ? user->usage.users : !repeats;
        if (i == 0 && (node_is(user, NODE_SLICE) || node_is(user, NODE_GATHER))) {
            usage->parts_taken++;
            usage->times_taken += (float)node_cells(user) / (float)node_cells(node_input(user, 0));
        }
        usage->is_whole |= user->usage.is_whole && !takes_small_part(user);
        usage->needs_cells |= user->usage.is_whole && needs_cells_of_inputs(user);
    }
}

bool mark_usage(Graph *graph, Node *const *roots, int root_count) {
    NodeList nodes = nodes_in_order(graph, roots, root_count);
    bool has_algebra = false;
    for (int i = 0; i < nodes.count; i++) {
        Node *node = nodes.items[i];
        node->usage = (Usage){.has_wide_chain = has_wide_chain(node)};
        has_algebra |= node_is_open_product(node) || node_is(node, NODE_DIAGONAL) || node_is(node, NODE_INVERSE);
    }
    for (int i = 0; i < root_count; i++) {
        Usage *usage = &node_resolve(roots[i])->usage;
        usage->users++;
        usage->is_whole = usage->needs_cells = true;
    }
    for (int i = nodes.count - 1; i >= 0; i--) mark_inputs(nodes.items[i]);
    return has_algebra;
}
