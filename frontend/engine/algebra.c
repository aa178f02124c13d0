// Builds the nodes for solve(), diag() and dist().
#include "frontend/engine/algebra.h"

#include "backends/linear/factored.h"
#include "frontend/engine/engine.h"
#include "frontend/engine/placed.h"
#include "optimizer/diagonal.h"
#include "optimizer/memo.h"
#include "optimizer/properties.h"
#include "optimizer/ranges.h"
#include "optimizer/traits.h"
#include "runtime/attributes.h"

// A condition number is an estimate, and only LU's decides an error, so others must clear the tolerance by this factor.
static const double CONDITION_MARGIN = 64;

bool is_well_conditioned(Norms norms, double tolerance) {
    return norms.matrix * norms.inverse * fmax(tolerance, 0x1p-52) * CONDITION_MARGIN < 1;
}

// ---- Factors

static double *work_for(Runtime *rt, int64_t order) { return SCRATCH(rt, double, FACTORED_WORK_PER_ROW *order); }

static bool store_factors(Runtime *rt, Node *factors, Block matrix, bool only_cholesky) {
    double *work = work_for(rt, matrix.rows);
    Status status = {0};
    Block block = {0};
    if (!block_new(rt->pool, matrix.rows, node_cols(factors), CELL_REAL, &block, &status)) raise_if_failed(rt, &status);
    if (!factored_make(block.data, matrix, only_cholesky, work)) {
        buffer_release(block.buffer);
        return false;
    }
    node_store(&rt->engine->graph, factors, block);
    node_set_traits(factors, factored_traits(block.data, (int32_t)matrix.rows));
    memo_keep(&rt->engine->graph, factors, SHELF_FACTORS);
    return true;
}

Node *deferred_factors(Runtime *rt, Value x, bool only_cholesky) {
    int64_t order = rows_of(x);
    if (order < FACTORED_LEAST_ORDER || rt->options.no_optimize) return NULL;
    Block cells = block_of_matrix(NULL, reals(rt, x), order, order, CELL_REAL);
    Graph *graph = deferred_graph(rt);
    NodeForm form = {.op = NODE_FACTORS, .type = T_REAL, .input_count = 1, .rows = order};
    form.cols = order + FACTORED_SPARE_COLUMNS;
    Node *matrix = deferred_node(rt, x, order, order), *factors = node_intern(graph, form, &matrix);
    hold_for_scope(rt, (NodeList){&factors, 1});
    graph_settle(graph);
    if (!node_is_stored(factors) && !store_factors(rt, factors, cells, only_cholesky)) return NULL;
    bring_here(rt, factors->block);
    return factors;
}

bool factors_can_solve(Runtime *rt, Node *factors, double tolerance) {
    int32_t order = (int32_t)node_rows(factors);
    Norms norms = factored_norms(factors->block.data, order, work_for(rt, order));
    factors->finiteness = FINITE_ALL;
    factors->bound = CONDITION_MARGIN * norms.inverse;
    return is_well_conditioned(norms, tolerance);
}

static Node *pending_node(Value x, NodeOp op) {
    if (!is_number(x) || !is_matrix(x) || !is_deferred(x)) return NULL;
    Node *node = node_resolve(as_vector(x)->node);
    return node_is(node, op) && node_rows(node) == rows_of(x) && node_cols(node) == rows_of(x) ? node : NULL;
}

Value deferred_untransposed(Runtime *rt, Value x) {
    Node *node = pending_node(x, NODE_AT);
    deferred_graph(rt);
    return node && rows_of(x) >= FACTORED_LEAST_ORDER ? deferred_wrap(rt, node_input(node, 0), true) : NIL;
}

Value deferred_root(Runtime *rt, Node *factors) {
    int64_t order = node_rows(factors);
    if (!factored_is_root(factors->block.data, (int32_t)order)) return NIL;
    return deferred_wrap(rt, node_slice(deferred_graph(rt), factors, 0, order, 0, order), true);
}

Node *factors_of_root(Value x) {
    Node *node = pending_node(x, NODE_SLICE);
    bool is_root = node && node_op(node_input(node, 0)) == NODE_FACTORS && node_rows(node_input(node, 0)) == rows_of(x);
    return is_root ? node_input(node, 0) : NULL;
}

// ---- Inverses

Value deferred_inverse(Runtime *rt, Node *factors) {
    int64_t order = node_rows(factors);
    NodeForm form = {.op = NODE_INVERSE, .type = T_REAL, .input_count = 1, .rows = order, .cols = order};
    return deferred_wrap(rt, node_intern(deferred_graph(rt), form, &factors), true);
}

Value deferred_solution(Runtime *rt, Node *factors, Value b) {
    if (is_deferred(b) && is_distributed(b)) return NIL;
    Graph *graph = deferred_graph(rt);
    Node *right = deferred_node(rt, b, rows_of(b), cols_of(b));
    return deferred_wrap(rt, node_solve(graph, factors, false, 0, right), true);
}

Value deferred_diagonal_inverse(Runtime *rt, Value x, double tolerance) {
    if (!is_number(x) || rows_of(x) != cols_of(x) || rows_of(x) < FACTORED_LEAST_ORDER) return NIL;
    Node *node = pending_node(x, NODE_DIAGONAL);
    if (!node) return NIL;
    Value cells = deferred_wrap(rt, node_cast(deferred_graph(rt), T_REAL, node_input(node, 0)), false);
    Value sizes = deferred_unary(rt, UNARY_ABS, cells);
    Value least = deferred_reduce(rt, REDUCE_MIN, MARGIN_ALL, false, sizes);
    Value most = deferred_reduce(rt, REDUCE_MAX, MARGIN_ALL, false, sizes);
    if (!is_well_conditioned((Norms){*reals(rt, most), 1 / *reals(rt, least)}, tolerance)) return NIL;
    return deferred_diagonal(rt, deferred_binary(rt, BINARY_DIVIDE, real_value(1), cells), rows_of(x));
}

// ---- Diagonals

Value deferred_main_diagonal(Runtime *rt, Value x) {
    if (!is_number(x) || !is_deferred(x) || rows_of(x) != cols_of(x) || rt->options.no_optimize) return NIL;
    Node *node = node_resolve(as_vector(x)->node);
    // A small matrix that a variable keeps will be wanted whole, and then its diagonal is free.
    if (node_rows(node) != rows_of(x) || (!node_is_large(node) && as_object(x)->refs > 1)) return NIL;
    note_peek(rt, node, as_object(x)->refs > 1);
    node = node_resolve(as_vector(x)->node);
    if (node_is_stored(node) || node_rows(node) == 1) return NIL;
    if (node_is(node, NODE_DIAGONAL)) return deferred_wrap(rt, node_input(node, 0), false);
    return deferred_wrap(rt, node_main_diagonal(deferred_graph(rt), node), false);
}

// ---- Many right-hand sides

// Beyond this order OpenBLAS is as quick.
enum { MOST_SUBSTITUTED_ORDER = 256, SIDES_PER_ROW = 8 };

bool has_many_sides(const Runtime *rt, Value b, int64_t order) {
    return should_defer(rt, b) && is_matrix(b) && rows_of(b) == order && order <= MOST_SUBSTITUTED_ORDER &&
           (cols_of(b) >= SIDES_PER_ROW * order || rt->options.defer_all);
}

// A pass runs along the right-hand sides, so the node solves the transposed system.
Value deferred_substitution(Runtime *rt, Value a, bool is_upper, bool transposed, Value b) {
    Value negated = deferred_unary(rt, UNARY_NEGATE, a);
    Graph *graph = deferred_graph(rt);
    Node *triangle = deferred_node(rt, negated, rows_of(b), rows_of(b));
    Node *inputs[] = {node_transpose(graph, deferred_node(rt, b, rows_of(b), cols_of(b))),
                      transposed ? triangle : node_transpose(graph, triangle)};
    NodeForm form = {NODE_SUBSTITUTE, is_upper != transposed, .type = T_REAL, .input_count = 2, cols_of(b), rows_of(b)};
    return deferred_wrap(rt, node_transpose(graph, node_intern(graph, form, inputs)), true);
}

// ---- Distances

// With more coordinates, storing a distance costs little beside computing it twice for the full matrix.
enum { MOST_STREAMED_COORDINATES = 24, MOST_DISTANCE_STEPS = 8 };

Value deferred_pair_distances(Runtime *rt, Value points, Metric metric) {
    int64_t count = rows_of(points), pairs = count * (count - 1) / 2;
    if (length_of(points) == 0 || !should_defer_size(rt, pairs)) return NIL;
    bool fits = (size_t)pairs <= pool_usage(rt->pool).budget / 8 / sizeof(double);
    if (fits && cols_of(points) > MOST_STREAMED_COORDINATES) return NIL;
    Graph *graph = deferred_graph(rt);
    Node *rows = deferred_node(rt, points, count, cols_of(points));
    NodeForm form = {NODE_PAIR_DISTANCES, metric, .type = T_REAL, .input_count = 1, pairs, 1};
    if (node_is_finite(graph, rows)) return deferred_wrap(rt, node_intern(graph, form, &rows), false);
    graph_settle(graph);
    return NIL;
}

// A step that can warn might do so for the diagonal.
static Node *for_all_pairs(Graph *graph, Node *node, int64_t count) {
    if (node_is(node, NODE_PAIR_DISTANCES)) {
        Node *points = node_input(node, 0);
        return node_rows(points) == count ? node_distances(graph, node->form.variant, points, points) : NULL;
    }
    if (!node_is_elementwise(node) || node_operator_can_warn(node) || node->depth > MOST_DISTANCE_STEPS) return NULL;
    Node *inputs[NODE_INPUT_LIMIT] = {0};
    for (int i = 0; i < node_arity(node); i++) {
        Node *input = node_input(node, i);
        inputs[i] = node_cells(input) == 1 ? input : for_all_pairs(graph, input, count);
        if (!inputs[i]) return NULL;
    }
    return node_rebuild(graph, node, inputs);
}

Value deferred_full_distances(Runtime *rt, Value triangle, int64_t count) {
    if (!is_number(triangle) || !is_deferred(triangle) || length_of(triangle) == 1) return NIL;
    Graph *graph = deferred_graph(rt);
    Node *cells = for_all_pairs(graph, node_resolve(as_vector(triangle)->node), count);
    if (!cells) {
        graph_settle(graph);
        return NIL;
    }
    if (node_is(cells, NODE_DISTANCES)) return deferred_wrap(rt, cells, true);
    Node *places = node_sequence(graph, T_INTEGER, 1, 1, count);
    Node *on_diagonal = node_binary(graph, BINARY_EQUAL, places, node_transpose(graph, places));
    return deferred_wrap(rt, node_select(graph, on_diagonal, node_constant(graph, T_REAL, 0, 1, 1), cells), true);
}
