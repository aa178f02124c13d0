// Computes for all rows what is written for those of a filter: sum(f(X[mask, ])) becomes sum(ifelse(mask, f(X), 0)),
// and X[mask] <- f(X[mask]) becomes ifelse(mask, f(X), X).
#include "optimizer/filter.h"

#include "optimizer/ranges.h"

// The rows that are left out are computed too, so there must be few enough of them, and the recipe must be short.
enum { LEAST_SHARE = 6, MOST_STEPS = 32 };

typedef struct Unfiltering {
    Graph *graph;
    Node *positions;   // the NODE_WHICH that every gather must use
    const Node *shape; // where cells are filtered and not rows, the matrix that they are in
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

Node *filter_of(Node *node) { return find_positions(node, &(int){0}); }

static Node *in_shape(const Unfiltering *unfiltering, Node *x) {
    const Node *shape = unfiltering->shape;
    return shape ? node_reshape(unfiltering->graph, x, node_rows(shape), node_cols(shape)) : x;
}

static Node *mask_of(const Unfiltering *unfiltering) {
    return in_shape(unfiltering, node_input(unfiltering->positions, 0));
}

static Node *source_of(const Unfiltering *unfiltering, const Node *gather) {
    Node *source = node_input(gather, 0), *positions = unfiltering->positions;
    bool is_filter = node_input(gather, 1) == positions && node_rows(source) == node_rows(node_input(positions, 0));
    return is_filter ? in_shape(unfiltering, source) : NULL;
}

static bool has_small_factor(const Node *node) { return node_is(node, NODE_AB) || node_is(node, NODE_ABT); }

static bool goes_row_by_row(const Node *node) {
    return has_small_factor(node) || node_is(node, NODE_CBIND) || node_is(node, NODE_ROW_REDUCE);
}

// No operator warns of a 1, so that stands for the cells that are left out.
static Node *harmless(const Unfiltering *unfiltering, Node *x) {
    Graph *graph = unfiltering->graph;
    return node_select(graph, mask_of(unfiltering), x, node_constant(graph, node_type(x), 1, 1, 1));
}

// The same recipe for all rows, or NULL.
static Node *unfiltered(Unfiltering *unfiltering, Node *node) {
    Graph *graph = unfiltering->graph;
    if (++unfiltering->steps > MOST_STEPS || (unfiltering->shape && node_cols(node) > 1)) return NULL;
    if (node_is(node, NODE_GATHER)) return source_of(unfiltering, node);
    if (!node_is_elementwise(node) && (unfiltering->shape || !(goes_row_by_row(node) || node_is(node, NODE_CONSTANT))))
        return NULL;
    Node *inputs[NODE_INPUT_LIMIT] = {0};
    for (int i = 0; i < node_arity(node); i++) {
        Node *input = node_input(node, i);
        inputs[i] =
            node_rows(input) == 1 || (has_small_factor(node) && i == 1) ? input : unfiltered(unfiltering, input);
        if (!inputs[i]) return NULL;
        if (node_operator_can_warn(node)) inputs[i] = harmless(unfiltering, inputs[i]);
    }
    if (node_is_elementwise(node)) return node_rebuild(graph, node, inputs);
    NodeForm form = node->form;
    form.rows = node_rows(mask_of(unfiltering));
    return node_intern(graph, form, inputs);
}

static bool keeps_enough(const Node *positions) {
    return node_rows(positions) * LEAST_SHARE >= node_rows(node_input(positions, 0));
}

Node *assigned_through_filter(Graph *graph, Node *x, Node *positions, Node *value) {
    if (!keeps_enough(positions) && !node_is(value, NODE_GATHER)) return NULL;
    Unfiltering unfiltering = {graph, positions, node_cols(value) == 1 ? x : NULL};
    Node *everywhere = unfiltered(&unfiltering, value);
    return everywhere ? node_select(graph, mask_of(&unfiltering), everywhere, x) : NULL;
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
    Unfiltering unfiltering = {graph, filter_of(node_input(node, 0))};
    if (!unfiltering.positions || !node_is_large(unfiltering.positions) || !keeps_enough(unfiltering.positions))
        return NULL;
    Node *mask = mask_of(&unfiltering);

    Node *inputs[NODE_INPUT_LIMIT] = {0};
    for (int i = 0; i < node_arity(node); i++) {
        Node *all_rows = unfiltered(&unfiltering, node_input(node, i));
        if (!all_rows) return NULL;
        if (node->form.variant == REDUCE_MEAN) return masked_mean(graph, node, mask, all_rows);
        inputs[i] = node_select(graph, mask, all_rows, node_constant(graph, T_REAL, neutral_cell(node), 1, 1));
    }
    return node_intern(graph, node->form, inputs);
}
