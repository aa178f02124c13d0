// Turns sum(f(X[mask, ])) into sum(ifelse(mask, f(X), 0)), and the same for the other sums over rows.
#include "optimizer/filter.h"

// The rows that are left out are computed too, so there must be few enough of them, and the recipe must be short.
enum { LEAST_SHARE = 6, MOST_STEPS = 32 };

typedef struct Unfiltering {
    Graph *graph;
    Node *positions; // the NODE_WHICH that every gather must use
    int steps;
} Unfiltering;

static Node *find_positions(Node *node, int *steps) {
    if (++*steps > MOST_STEPS) return NULL;
    if (node_is(node, NODE_GATHER)) return node_is(node_input(node, 1), NODE_WHICH) ? node_input(node, 1) : NULL;
    Node *positions = NULL;
    for (int i = 0; i < node_arity(node) && !positions; i++)
        if (node_rows(node_input(node, i)) == node_rows(node)) positions = find_positions(node_input(node, i), steps);
    return positions;
}

static Node *mask_of(const Unfiltering *unfiltering) { return node_input(unfiltering->positions, 0); }

// The same recipe for all rows, or NULL. A step that could warn might do so for a row that is left out.
static Node *unfiltered(Unfiltering *unfiltering, Node *node) {
    Graph *graph = unfiltering->graph;
    if (++unfiltering->steps > MOST_STEPS || node_step_may_warn(node)) return NULL;
    if (node_is(node, NODE_GATHER)) return node_input(node, 1) == unfiltering->positions ? node_input(node, 0) : NULL;
    NodeForm form = node->form;
    form.rows = node_rows(mask_of(unfiltering));
    if (node_is(node, NODE_CONSTANT)) return node_intern(graph, form, NULL);
    bool has_small_factor = node_is(node, NODE_AB) || node_is(node, NODE_ABT);
    if (!has_small_factor && !node_is_elementwise(node) && !node_is(node, NODE_CBIND) &&
        !node_is(node, NODE_ROW_REDUCE))
        return NULL;
    Node *inputs[NODE_INPUT_LIMIT] = {0};
    for (int i = 0; i < node_arity(node); i++) {
        Node *input = node_input(node, i);
        inputs[i] = node_rows(input) == 1 || (has_small_factor && i == 1) ? input : unfiltered(unfiltering, input);
        if (!inputs[i]) return NULL;
    }
    return node_intern(graph, form, inputs);
}

// What a cell must be to leave the node's result as it is.
static double neutral_cell(const Node *node) {
    if (node_is_product(node)) return 0;
    return node->form.variant == REDUCE_COUNT ? NA_REAL : reduce_identity((ReduceOp)node->form.variant);
}

// A mean has no neutral cell, so it skips NA, and a second term brings back what is missing in the chosen rows.
static Node *masked_mean(Graph *graph, const Node *node, Node *mask, Node *x) {
    Node *zero = node_constant(graph, T_REAL, 0, 1, 1), *missing = node_constant(graph, T_REAL, NA_REAL, 1, 1);
    Node *mean = node_reduce(graph, node_op(node), REDUCE_MEAN, SKIP_MISSING, node_select(graph, mask, x, missing));
    if (node->form.options & SKIP_MISSING) return mean;
    Node *is_lost = node_binary(graph, BINARY_AND, mask, node_unary(graph, UNARY_IS_NA, x));
    Node *lost = node_reduce(graph, node_op(node), REDUCE_SUM, 0, node_select(graph, is_lost, x, zero));
    return node_binary(graph, BINARY_ADD, lost, mean);
}

Node *mask_instead_of_filter(const Match *match) {
    Graph *graph = match->graph;
    Node *node = match->root;
    bool sums_rows = node_is(node, NODE_REDUCE) || node_is(node, NODE_COL_REDUCE) || node_is(node, NODE_ATA) ||
                     node_is(node, NODE_ATB);
    if (!sums_rows || node->reads > 0 || (node_is_product(node) && node_cells(node) > (int64_t)MOST_STEPS * MOST_STEPS))
        return NULL;
    int steps = 0;
    Unfiltering unfiltering = {graph, find_positions(node_input(node, 0), &steps)};
    if (!unfiltering.positions || !node_is_large(unfiltering.positions)) return NULL;
    Node *mask = mask_of(&unfiltering);
    if (node_rows(unfiltering.positions) * LEAST_SHARE < node_rows(mask)) return NULL;
    Node *inputs[NODE_INPUT_LIMIT] = {0};
    for (int i = 0; i < node_arity(node); i++) {
        Node *all_rows = unfiltered(&unfiltering, node_input(node, i));
        if (!all_rows) return NULL;
        if (node->form.variant == REDUCE_MEAN) return masked_mean(graph, node, mask, all_rows);
        inputs[i] = node_select(graph, mask, all_rows, node_constant(graph, T_REAL, neutral_cell(node), 1, 1));
    }
    return node_intern(graph, node->form, inputs);
}
