// Moves diag() through element-wise operators, transposes and products.
#include "optimizer/diagonal.h"

#include <string.h>

#include "optimizer/properties.h"
#include "runtime/buffers/away.h"
#include "runtime/scope.h"

// So many nodes are visited at most, since shared ones are visited again.
enum { VISIT_LIMIT = 64 };
enum { SMALL_SHARE = 64 };

static Node *of_block(Graph *graph, Type type, Block block) {
    if (buffer_is_away(block.buffer)) return NULL;
    size_t size = cell_size(block.cell);
    char *cells = scratch(graph->rt, block.rows, size);
    for (int64_t i = 0; i < block.rows; i++) memcpy(cells + (size_t)i * size, block_cell(&block, i, i), size);
    return node_small_leaf(graph, type, block.rows, 1, cells);
}

static Node *oriented(Graph *graph, Node *x, bool transposed) { return transposed ? node_transpose(graph, x) : x; }

// Whether x is a product through a narrower side than `inner`.
static bool is_narrower(const Node *x, int64_t inner) {
    return node_is_product(x) && !x->reads && node_factors(x).inner < inner;
}

// The diagonal of left %*% right, which is cut where the chain is narrowest if its factors are finite.
static Node *of_product(Graph *graph, Node *left, Node *right) {
    bool cut_left = is_narrower(left, node_cols(left)), cut_right = is_narrower(right, node_cols(left));
    if ((cut_left || cut_right) && isfinite(node_bound(graph, left) * node_bound(graph, right))) {
        Factors inner = node_factors(cut_left ? left : right);
        Node *first = oriented(graph, inner.left, inner.left_transposed);
        Node *second = oriented(graph, inner.right, inner.right_transposed);
        if (cut_left) return of_product(graph, first, node_product(graph, NODE_AB, second, right));
        return of_product(graph, node_product(graph, NODE_AB, left, first), second);
    }
    Node *terms = node_binary(graph, BINARY_MULTIPLY, node_cast(graph, T_REAL, left), node_transpose(graph, right));
    return node_reduce(graph, NODE_ROW_REDUCE, REDUCE_SUM, 0, terms);
}

// x may be a row, a column or a cell that is broadcast.
static Node *diagonal_of(Graph *graph, Node *x, int *visits) {
    Block view;
    if (++*visits > VISIT_LIMIT) return NULL;
    if (node_rows(x) == 1 || node_cols(x) == 1) return oriented(graph, x, node_cols(x) > 1);
    if (node_view(x, &view)) return node_is_distributed(x) ? NULL : of_block(graph, node_type(x), view);
    if (node_is(x, NODE_CONSTANT)) return node_constant(graph, node_type(x), x->form.value, node_rows(x), 1);
    if (node_is(x, NODE_DIAGONAL)) return node_input(x, 0);
    if (node_is(x, NODE_AT) || node_is_broadcast(x)) return diagonal_of(graph, node_input(x, 0), visits);
    if (node_is_product(x) && !x->reads) {
        Factors factors = node_factors(x);
        return of_product(graph, oriented(graph, factors.left, factors.left_transposed),
                          oriented(graph, factors.right, factors.right_transposed));
    }
    if (!node_is_elementwise(x) || node_step_may_warn(x)) return NULL;
    Node *inputs[NODE_INPUT_LIMIT] = {0};
    for (int i = 0; i < node_arity(x); i++) {
        inputs[i] = diagonal_of(graph, node_input(x, i), visits);
        if (!inputs[i]) return NULL;
    }
    return node_rebuild(graph, x, inputs);
}

// Notes the small pending factors of chains in x that are not known to be finite, and so keep the written order.
static void add_doubts(const Match *match, Node *x, int *visits) {
    if (node_arity(x) == 0 || ++*visits > VISIT_LIMIT) return;
    double whole = (double)node_rows(match->root) * (double)node_rows(match->root);
    if (node_is_product(x) || node_is_free(x) || (double)node_cells(x) > whole / SMALL_SHARE)
        for (int i = 0; i < node_arity(x); i++) add_doubts(match, node_input(x, i), visits);
    else if (!node_is_finite(match->graph, x))
        LIST_ADD(match->graph->rt, *match->doubts, x);
}

Node *node_main_diagonal(Graph *graph, Node *x) {
    Node *identity = node_diagonal(graph, node_constant(graph, T_LOGICAL, 1, node_rows(x), 1));
    Node *kept = node_select(graph, identity, x, node_constant(graph, T_REAL, 0, 1, 1));
    return node_cast(graph, node_type(x), node_reduce(graph, NODE_ROW_REDUCE, REDUCE_SUM, 0, kept));
}

static bool is_constant(const Node *node, double value) {
    return node_is(node, NODE_CONSTANT) && node->form.value == value;
}

// The matrix that a node from node_main_diagonal() was given, or NULL.
static Node *matrix_under(const Node *node) {
    if (!node_applies(node, NODE_ROW_REDUCE, REDUCE_SUM) || node->form.options || node->reads) return NULL;
    const Node *kept = node_input(node, 0);
    if (!node_is(kept, NODE_SELECT) || !is_constant(node_input(kept, 2), 0)) return NULL;
    const Node *identity = node_input(kept, 0);
    return node_is(identity, NODE_DIAGONAL) && is_constant(node_input(identity, 0), 1) ? node_input(kept, 1) : NULL;
}

Node *push_diagonal_down(const Match *match) {
    Node *x = matrix_under(match->root);
    if (!x) return NULL;
    if (!node_is_product(x) || node_factors(x).inner >= node_rows(x)) add_doubts(match, x, &(int){0});
    return diagonal_of(match->graph, x, &(int){0});
}
