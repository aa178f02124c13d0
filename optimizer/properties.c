// Bounds the cells of nodes.
#include "optimizer/properties.h"

#include "optimizer/factors.h"
#include "optimizer/sparse_node.h"
#include "runtime/buffers/away.h"
#include "runtime/runtime.h"

enum { MOST_VISITS = 64 };

// A stored node is scanned where its recipe gave a bound above this, so that a loop does not compound them.
static const double LOOSE_BOUND = 1e40;

static double input_bound(Graph *graph, const Node *node, int index) {
    return node_bound(graph, node_input(node, index));
}

// The second input is not looked at where the first settles it.
static double sum_bound(Graph *graph, const Node *node) {
    double first = input_bound(graph, node, 0);
    return isfinite(first) ? first + input_bound(graph, node, 1) : first;
}

// It is at least each input's, so it also bounds every part of a chain.
static double product_bound(Graph *graph, const Node *node, int64_t terms) {
    double first = fmax(input_bound(graph, node, 0), 1);
    return isfinite(first) ? first * fmax(input_bound(graph, node, node_arity(node) - 1), 1) * (double)terms : first;
}

static double binary_bound(Graph *graph, const Node *node) {
    const Node *right = node_input(node, 1);
    if (node_type(node) != T_REAL) return INFINITY;
    switch (node->form.variant) {
    case BINARY_ADD:
    case BINARY_SUBTRACT: return sum_bound(graph, node);
    case BINARY_MULTIPLY: return product_bound(graph, node, 1);
    case BINARY_DIVIDE:
        return node_is(right, NODE_CONSTANT) ? input_bound(graph, node, 0) / fabs(right->form.value) : INFINITY;
    default: return INFINITY;
    }
}

static double unary_bound(Graph *graph, const Node *node) {
    switch (node->form.variant) {
    case UNARY_NEGATE:
    case UNARY_ABS:
    case UNARY_SIGN:
    case UNARY_AS_REAL: return fmax(input_bound(graph, node, 0), node->form.variant == UNARY_SIGN);
    case UNARY_SIN:
    case UNARY_COS:
    case UNARY_TANH: return isfinite(input_bound(graph, node, 0)) ? 1 : INFINITY;
    default: return INFINITY;
    }
}

static double reduction_bound(Graph *graph, const Node *node) {
    if (node->form.variant != REDUCE_SUM && node->form.variant != REDUCE_MEAN) return INFINITY;
    return input_bound(graph, node, 0) * (double)node_cells(node_input(node, 0));
}

static double find_bound(Graph *graph, Node *node) {
    if (buffer_is_away(node->block.buffer)) return graph->away_bound(graph->rt, node->block);
    if (node_is_stored(node)) return block_bound(node->block, graph->rt->options.threads);
    if (node_is_product(node)) return product_bound(graph, node, node_factors(node).inner);
    switch (node_op(node)) {
    case NODE_CONSTANT: return fabs(node->form.value);
    case NODE_SEQUENCE: return fabs(node->form.value) + fabs(node->form.step) * (double)node_rows(node);
    case NODE_SPARSE: return input_bound(graph, node, SPARSE_VALUES);
    case NODE_SOLVE:
    case NODE_SPARSE_PRODUCT: return product_bound(graph, node, node_rows(node_input(node, 1)));
    case NODE_BINARY: return binary_bound(graph, node);
    case NODE_UNARY: return unary_bound(graph, node);
    case NODE_REDUCE:
    case NODE_ROW_REDUCE:
    case NODE_COL_REDUCE: return reduction_bound(graph, node);
    case NODE_CBIND:
    case NODE_RBIND: return sum_bound(graph, node);
    case NODE_INVERSE:
    case NODE_DIAGONAL:
    case NODE_REPEAT:
    case NODE_AT:
    case NODE_SLICE:
    case NODE_GATHER:
    case NODE_RESHAPE:
    case NODE_PLACE: return input_bound(graph, node, 0);
    default: return INFINITY;
    }
}

double node_bound(Graph *graph, Node *node) {
    bool stored = node_is_stored(node);
    if (node->finiteness == FINITE_NOT_ALL) return INFINITY;
    if (node->finiteness == FINITE_ALL) return node->bound;
    if (node->finiteness == FINITE_BY_RECIPE && !(stored && node->bound > LOOSE_BOUND)) return node->bound;
    if (node->unbounded_at == graph->stores + 1) return INFINITY;
    double bound = find_bound(graph, node);
    node->bound = isfinite(bound) ? bound : INFINITY;
    if (isfinite(bound))
        node->finiteness = stored ? FINITE_ALL : FINITE_BY_RECIPE;
    else if (stored)
        node->finiteness = FINITE_NOT_ALL;
    else
        node->unbounded_at = graph->stores + 1;
    return node->bound;
}

bool node_is_finite(Graph *graph, Node *node) { return isfinite(node_bound(graph, node)); }

static double smallness(Graph *graph, Node *node, int *visits) {
    bool multiplies = node_is_open_product(node) || node_applies(node, NODE_BINARY, BINARY_MULTIPLY);
    bool adds = node_applies(node, NODE_BINARY, BINARY_ADD) || node_applies(node, NODE_BINARY, BINARY_SUBTRACT);
    bool passes_on =
        node_is_window(node) || node_is(node, NODE_DIAGONAL) || node_applies(node, NODE_UNARY, UNARY_NEGATE);
    if (++*visits > MOST_VISITS || !(multiplies || adds || passes_on)) {
        double bound = node_bound(graph, node);
        return bound > 0 ? fmin(bound, 1) : 1;
    }
    double first = smallness(graph, node_input(node, 0), visits);
    double last = passes_on ? 1 : smallness(graph, node_input(node, node_arity(node) - 1), visits);
    return multiplies ? first * last : fmin(first, last);
}

double node_smallness(Graph *graph, Node *node) { return smallness(graph, node, &(int){0}); }

static bool is_modest(double x) { return fabs(x) > 1e-50 && fabs(x) < 1e50; }
static bool is_modest_constant(const Node *node) { return node_is(node, NODE_CONSTANT) && is_modest(node->form.value); }

// A constant, or pmax(1, count - 1) and the like.
static bool is_number_of_terms(const Node *node) {
    if (!node_applies(node, NODE_BINARY, BINARY_MAX)) return is_modest_constant(node);
    const Node *least = node_input(node, 0), *count = node_input(node, 1);
    if (node_applies(count, NODE_BINARY, BINARY_SUBTRACT) && is_modest_constant(node_input(count, 1)))
        count = node_input(count, 0);
    return is_modest_constant(least) && least->form.value > 0 && node_applies(count, NODE_COL_REDUCE, REDUCE_COUNT);
}

static bool is_root_mean_square(const Node *column, const Node *x) {
    if (!node_applies(column, NODE_UNARY, UNARY_SQRT)) return false;
    const Node *mean = node_input(column, 0);
    if (!node_applies(mean, NODE_BINARY, BINARY_DIVIDE) || !is_number_of_terms(node_input(mean, 1))) return false;
    const Node *sums = node_input(mean, 0);
    if (!node_applies(sums, NODE_COL_REDUCE, REDUCE_SUM)) return false;
    const Node *squares = node_input(sums, 0);
    return node_applies(squares, NODE_BINARY, BINARY_MULTIPLY) && node_input(squares, 0) == x &&
           node_input(squares, 1) == x;
}

bool is_safe_divisor(const Node *row, const Node *x) {
    Block block;
    if (!node_view(row, &block)) return node_is(row, NODE_AT) && is_root_mean_square(node_input(row, 0), x);
    if (buffer_is_away(block.buffer)) return false;
    for (int64_t j = 0; j < block.cols; j++)
        if (block.cell != CELL_REAL || !is_modest(*(const double *)block_cell(&block, 0, j))) return false;
    return true;
}
