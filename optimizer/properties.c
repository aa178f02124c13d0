// Finds the properties of nodes.
#include "optimizer/properties.h"

#include "optimizer/sparse_node.h"
#include "runtime/away.h"
#include "runtime/runtime.h"

enum { SCAN_RUN = 1 << 14 };

static bool run_is_finite(const void *cells, CellType cell, int64_t count) {
    if (cell == CELL_INT) {
        int missing = 0;
#pragma omp simd reduction(| : missing)
        for (int64_t i = 0; i < count; i++) missing |= ((const int32_t *)cells)[i] == NA_INT;
        return !missing;
    }
    // Adding one to an exponent of all ones carries into the sign.
    const uint64_t exponent = UINT64_C(0x7FF) << 52, one = UINT64_C(1) << 52;
    uint64_t carries = 0;
#pragma omp simd reduction(| : carries)
    for (int64_t i = 0; i < count; i++) carries |= (real_bits(((const double *)cells)[i]) & exponent) + one;
    return !(carries >> 63);
}

bool block_is_finite(Block block, int threads) {
    if (block.row_major) block = block_transposed(block);
    if (block_is_packed(&block)) block = block_packed_as(block, block.rows * block.cols, 1);
    int64_t runs_per_column = (block.rows + SCAN_RUN - 1) / SCAN_RUN, runs = runs_per_column * block.cols;
    bool finite = true;
#pragma omp parallel for num_threads(threads) reduction(&& : finite) if (runs > 4)
    for (int64_t run = 0; run < runs; run++) {
        int64_t row = run % runs_per_column * SCAN_RUN;
        int64_t count = block.rows - row < SCAN_RUN ? block.rows - row : SCAN_RUN;
        finite = finite && run_is_finite(block_cell(&block, row, run / runs_per_column), block.cell, count);
    }
    return finite;
}

static bool find_finite(Graph *graph, Node *node) {
    if (buffer_is_away(node->block.buffer)) return graph->away_is_finite(graph->rt, node->block);
    if (node_is_stored(node)) return block_is_finite(node->block, graph->rt->options.threads);
    switch (node_op(node)) {
    case NODE_CONSTANT: return isfinite(node->form.value);
    case NODE_SEQUENCE: return isfinite(node->form.value + node->form.step * (double)node_rows(node));
    case NODE_SPARSE: return node_is_finite(graph, node_input(node, SPARSE_VALUES));
    case NODE_CBIND:
    case NODE_RBIND: return node_is_finite(graph, node_input(node, 0)) && node_is_finite(graph, node_input(node, 1));
    case NODE_DIAGONAL:
    case NODE_REPEAT:
    case NODE_AT:
    case NODE_SLICE:
    case NODE_GATHER:
    case NODE_RESHAPE:
    case NODE_PLACE: return node_is_finite(graph, node_input(node, 0));
    default: return false;
    }
}

bool node_is_finite(Graph *graph, Node *node) {
    if (node->finiteness != FINITE_UNKNOWN) return node->finiteness == FINITE_ALL;
    bool finite = find_finite(graph, node);
    if (finite || node_is_stored(node)) node->finiteness = finite ? FINITE_ALL : FINITE_NOT_ALL;
    return finite;
}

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
