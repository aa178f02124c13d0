// Finds the properties of nodes.
#include "optimizer/properties.h"

#include <float.h>

#include "optimizer/sparse_node.h"
#include "runtime/away.h"
#include "runtime/runtime.h"

enum { SCAN_RUN = 1 << 14 };

// A stored node is scanned where its recipe gave a bound above this, so that a loop does not compound them.
static const double LOOSE_BOUND = 1e40;

static double run_bound(const void *cells, CellType cell, int64_t count) {
    if (cell == CELL_INT) {
        int missing = 0;
#pragma omp simd reduction(| : missing)
        for (int64_t i = 0; i < count; i++) missing |= ((const int32_t *)cells)[i] == NA_INT;
        return missing ? INFINITY : (double)INT32_MAX;
    }
    // The mean of the sizes cannot overflow, and carries NaN and Inf. The lanes hide the latency of adding.
    enum { LANES = 16 };
    const double *reals = cells;
    double lanes[LANES] = {0}, mean = 0;
    int64_t i = 0;
    for (; i + LANES <= count; i += LANES)
        for (int lane = 0; lane < LANES; lane++) lanes[lane] += fabs(reals[i + lane]) / SCAN_RUN;
    for (; i < count; i++) mean += fabs(reals[i]) / SCAN_RUN;
    for (int lane = 0; lane < LANES; lane++) mean += lanes[lane];
    return isfinite(mean) ? fmin(mean * SCAN_RUN + DBL_MIN, DBL_MAX) : INFINITY;
}

double block_bound(Block block, int threads) {
    if (block.row_major) block = block_transposed(block);
    if (block_is_packed(&block)) block = block_packed_as(block, block.rows * block.cols, 1);
    int64_t runs_per_column = (block.rows + SCAN_RUN - 1) / SCAN_RUN, runs = runs_per_column * block.cols;
    double bound = 0;
#pragma omp parallel for num_threads(threads) reduction(max : bound) if (runs > 4)
    for (int64_t run = 0; run < runs; run++) {
        int64_t row = run % runs_per_column * SCAN_RUN;
        int64_t count = block.rows - row < SCAN_RUN ? block.rows - row : SCAN_RUN;
        bound = fmax(bound, run_bound(block_cell(&block, row, run / runs_per_column), block.cell, count));
    }
    return bound;
}

bool block_is_finite(Block block, int threads) { return isfinite(block_bound(block, threads)); }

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

static double find_bound(Graph *graph, Node *node) {
    if (buffer_is_away(node->block.buffer)) return graph->away_bound(graph->rt, node->block);
    if (node_is_stored(node)) return block_bound(node->block, graph->rt->options.threads);
    if (node_is_product(node)) return product_bound(graph, node, node_factors(node).inner);
    int variant = node->form.variant;
    switch (node_op(node)) {
    case NODE_CONSTANT: return fabs(node->form.value);
    case NODE_SEQUENCE: return fabs(node->form.value) + fabs(node->form.step) * (double)node_rows(node);
    case NODE_SPARSE: return input_bound(graph, node, SPARSE_VALUES);
    case NODE_SOLVE: return product_bound(graph, node, node_rows(node));
    case NODE_BINARY: return binary_bound(graph, node);
    case NODE_UNARY:
        return variant == UNARY_NEGATE || variant == UNARY_ABS || variant == UNARY_AS_REAL ? input_bound(graph, node, 0)
                                                                                           : INFINITY;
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
    double bound = find_bound(graph, node);
    node->bound = isfinite(bound) ? bound : INFINITY;
    if (isfinite(bound))
        node->finiteness = stored ? FINITE_ALL : FINITE_BY_RECIPE;
    else if (stored)
        node->finiteness = FINITE_NOT_ALL;
    return node->bound;
}

bool node_is_finite(Graph *graph, Node *node) { return isfinite(node_bound(graph, node)); }

static bool applies(const Node *node, NodeOp op, int variant) {
    return node_is(node, op) && node->form.variant == variant;
}

static bool is_modest(double x) { return fabs(x) > 1e-50 && fabs(x) < 1e50; }
static bool is_modest_constant(const Node *node) { return node_is(node, NODE_CONSTANT) && is_modest(node->form.value); }

// A constant, or pmax(1, count - 1) and the like.
static bool is_number_of_terms(const Node *node) {
    if (!applies(node, NODE_BINARY, BINARY_MAX)) return is_modest_constant(node);
    const Node *least = node_input(node, 0), *count = node_input(node, 1);
    if (applies(count, NODE_BINARY, BINARY_SUBTRACT) && is_modest_constant(node_input(count, 1)))
        count = node_input(count, 0);
    return is_modest_constant(least) && least->form.value > 0 && applies(count, NODE_COL_REDUCE, REDUCE_COUNT);
}

static bool is_root_mean_square(const Node *column, const Node *x) {
    if (!applies(column, NODE_UNARY, UNARY_SQRT)) return false;
    const Node *mean = node_input(column, 0);
    if (!applies(mean, NODE_BINARY, BINARY_DIVIDE) || !is_number_of_terms(node_input(mean, 1))) return false;
    const Node *sums = node_input(mean, 0);
    if (!applies(sums, NODE_COL_REDUCE, REDUCE_SUM)) return false;
    const Node *squares = node_input(sums, 0);
    return applies(squares, NODE_BINARY, BINARY_MULTIPLY) && node_input(squares, 0) == x && node_input(squares, 1) == x;
}

bool is_safe_divisor(const Node *row, const Node *x) {
    Block block;
    if (!node_view(row, &block)) return node_is(row, NODE_AT) && is_root_mean_square(node_input(row, 0), x);
    if (buffer_is_scattered(block.buffer)) return false;
    for (int64_t j = 0; j < block.cols; j++)
        if (block.cell != CELL_REAL || !is_modest(*(const double *)block_cell(&block, 0, j))) return false;
    return true;
}
