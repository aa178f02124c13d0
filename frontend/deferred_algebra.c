// Builds the nodes for solve() and diag().
#include "frontend/deferred_algebra.h"

#include "backends/linear/factored.h"
#include "frontend/engine.h"
#include "frontend/placed.h"
#include "optimizer/diagonal.h"
#include "runtime/attributes.h"

// A condition number is an estimate, and only LU's decides an error, so others must clear the tolerance by this factor.
static const double CONDITION_MARGIN = 64;
// The latest factors are kept for a loop that solves with them again, up to this share of the memory budget.
static const double KEPT_SHARE = 1.0 / 16;

static bool is_well_conditioned(Norms norms, double tolerance) {
    return norms.matrix * norms.inverse * fmax(tolerance, 0x1p-52) * CONDITION_MARGIN < 1;
}

static bool store_factors(Runtime *rt, Node *factors, const double *cells) {
    Graph *graph = &rt->engine->graph;
    int32_t order = (int32_t)node_rows(factors);
    if (graph->last_factors) node_release(graph, graph->last_factors);
    graph->last_factors = NULL;
    double *work = SCRATCH(rt, double, (int64_t)order *FACTORED_WORK_PER_ROW);
    Status status = {0};
    Block block = {0};
    if (!block_new(rt->pool, order, node_cols(factors), CELL_REAL, &block, &status)) raise_if_failed(rt, &status);
    if (!factored_make(block.data, cells, order, work)) {
        buffer_release(block.buffer);
        return false;
    }
    node_store(graph, factors, block);
    factors->finiteness = FINITE_ALL;
    factors->bound = CONDITION_MARGIN * factored_norms(block.data, order).inverse;
    if (node_bytes(factors) <= KEPT_SHARE * (double)pool_usage(rt->pool).budget)
        graph->last_factors = node_retain(factors);
    return true;
}

Node *deferred_factors(Runtime *rt, Value x, const double *cells, double tolerance) {
    int64_t order = rows_of(x);
    if (order < FACTORED_LEAST_ORDER || rt->options.no_optimize) return NULL;
    Graph *graph = deferred_graph(rt);
    NodeForm form = {.op = NODE_FACTORS, .type = T_REAL, .input_count = 1, .rows = order};
    form.cols = order + FACTORED_SPARE_COLUMNS;
    Node *matrix = deferred_node(rt, x, order, order), *factors = node_intern(graph, form, &matrix);
    hold_for_scope(rt, (NodeList){&factors, 1});
    graph_settle(graph);
    if (!node_is_stored(factors) && !store_factors(rt, factors, cells)) return NULL;
    bring_here(rt, factors->block);
    return is_well_conditioned(factored_norms(factors->block.data, (int32_t)order), tolerance) ? factors : NULL;
}

Value deferred_inverse(Runtime *rt, Node *factors) {
    int64_t order = node_rows(factors);
    NodeForm form = {.op = NODE_INVERSE, .type = T_REAL, .input_count = 1, .rows = order, .cols = order};
    return deferred_wrap(rt, node_intern(deferred_graph(rt), form, &factors), true);
}

Value deferred_diagonal_inverse(Runtime *rt, Value x, double tolerance) {
    if (!is_number(x) || !is_matrix(x) || !is_deferred(x)) return NIL;
    Node *node = node_resolve(as_vector(x)->node);
    if (!node_is(node, NODE_DIAGONAL) || node_rows(node) != rows_of(x) || rows_of(x) < FACTORED_LEAST_ORDER) return NIL;
    Value cells = deferred_wrap(rt, node_cast(deferred_graph(rt), T_REAL, node_input(node, 0)), false);
    Value sizes = deferred_unary(rt, UNARY_ABS, cells);
    Value least = deferred_reduce(rt, REDUCE_MIN, MARGIN_ALL, false, sizes);
    Value most = deferred_reduce(rt, REDUCE_MAX, MARGIN_ALL, false, sizes);
    if (!is_well_conditioned((Norms){*reals(rt, most), 1 / *reals(rt, least)}, tolerance)) return NIL;
    return deferred_diagonal(rt, deferred_binary(rt, BINARY_DIVIDE, real_value(1), cells), rows_of(x));
}

Value deferred_main_diagonal(Runtime *rt, Value x) {
    if (!is_number(x) || !is_deferred(x) || rows_of(x) != cols_of(x) || rt->options.no_optimize) return NIL;
    Node *node = node_resolve(as_vector(x)->node);
    // A small matrix that a variable keeps will be wanted whole, and then its diagonal is free.
    if (node_rows(node) != rows_of(x) || (!node_is_large(node) && as_object(x)->refs > 1)) return NIL;
    note_peek(rt, node, as_object(x)->refs > 1);
    Graph *graph = deferred_graph(rt);
    NodeList doubts = diagonal_doubts(graph, node_resolve(as_vector(x)->node));
    hold_for_scope(rt, doubts);
    compute_nodes(rt, doubts.items, doubts.count);
    node = node_resolve(as_vector(x)->node);
    Node *diagonal = node_is_stored(node) ? NULL : diagonal_of_recipe(graph, node);
    if (diagonal) return deferred_wrap(rt, diagonal, false);
    graph_settle(graph);
    return NIL;
}
