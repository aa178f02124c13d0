// Puts sparse matrices into the DAG, and finds them again under a centring. library/sparse/centring.sam does the
// algebra.
#include "frontend/engine/sparse.h"

#include "backends/sparse/products.h"
#include "backends/sparse/sampled.h"

#include "backends/tiles.h"
#include "frontend/engine/placed.h"
#include "frontend/vm.h"
#include "optimizer/sparse_node.h"
#include "runtime/attributes.h"
#include "runtime/scope.h"
#include "runtime/sparse/value.h"

Operand dense_operand(Runtime *rt, Value x) {
    if (type_of(x) != T_REAL || !is_matrix(x) || !is_deferred(x)) return (Operand){reals(rt, x), 1, rows_of(x)};
    Block block = deferred_block(rt, x);
    return operand_of_block(&block);
}

static void fetch_entries(Runtime *rt, const SparseBlock *block) {
    if (!rt->engine->cluster) return;
    bring_here(rt, sparse_index_column(block));
    bring_here(rt, sparse_value_column(block));
}

Value fetching(Value fresh) {
    sparse_set_fetcher(fresh, fetch_entries);
    return fresh;
}

Value spread_value(Runtime *rt, SparseBlock block, SparseKind kind) { return fetching(sparse_value(rt, block, kind)); }

Value deferred_of_sparse(Runtime *rt, Value x) {
    SparseBlock block = sparse_block_in_place(rt, x);
    return deferred_wrap(rt, node_sparse(deferred_graph(rt), &block), true);
}

// ---- Products with a wide dense matrix

bool is_worth_chaining(Runtime *rt, Value dense, int64_t width) {
    enum { LEAST_WIDTH = 32 };
    if (rt->options.no_optimize || width < LEAST_WIDTH || !is_matrix(dense) || !should_defer(rt, dense)) return false;
    return length_of(dense) > 0 && !(is_deferred(dense) && is_distributed(dense));
}

// Either way the sparse side is applied to columns, since dense %*% sparse is t(t(sparse) %*% t(dense)).
Value deferred_sparse_product(Runtime *rt, SparseBlock block, Value dense, bool dense_transposed, bool sparse_first) {
    bool turns = dense_transposed == sparse_first;
    Graph *graph = deferred_graph(rt);
    Node *applied = node_sparse_operator(graph, &block), *y = deferred_node(rt, dense, rows_of(dense), cols_of(dense));
    if (!applied) {
        graph_settle(graph);
        return NIL;
    }
    Node *product = node_sparse_product(graph, applied, !sparse_first, turns ? node_transpose(graph, y) : y);
    return deferred_wrap(rt, sparse_first ? product : node_transpose(graph, product), true);
}

// A transposed one is laid out by rows, so that its own transpose is packed.
void store_sparse_product(Runtime *rt, Node *product, Block right) {
    SparseBlock block;
    node_sparse_block(node_input(product, 0), &block);
    bool transposed = product->form.variant;
    if (transposed) block = sparse_transposed(block);
    bring_here(rt, right);
    Operand y = operand_of_block(&right);
    int64_t rows = node_rows(product), cols = node_cols(product);
    Status status = {0};
    Block out = {0};
    if (!block_new(rt->pool, rows, cols, CELL_REAL, &out, &status)) raise_if_failed(rt, &status);
    if (transposed) out = block_transposed(block_packed_as(out, cols, rows));
    Workspace work = {rt->pool, rt->options.threads, &status};
    sparse_times_dense(&work, &block, y, cols, transposed ? (Target){out.data, cols, 1} : (Target){out.data, 1, rows});
    workspace_close(&work);
    if (status.failed) buffer_release(out.buffer);
    raise_if_failed(rt, &status);
    node_store(&rt->engine->graph, product, out);
}

// ---- Centring

// (block - center) / scale, or its transpose. The center and the scale are rows, or NULL.
typedef struct Centred {
    SparseBlock block;
    Node *center, *scale;
    bool transposed;
} Centred;

// Where the node applies this operator with a row on its right, steps to the left operand and returns the row.
static Node *peel_row(Node **node, BinaryOp op) {
    if (!node_is(*node, NODE_BINARY) || (*node)->form.variant != op) return NULL;
    Node *left = node_input(*node, 0), *row = node_input(*node, 1);
    if (node_rows(row) != 1 || !same_shape(left, *node)) return NULL;
    *node = left;
    return row;
}

static bool find_centred(Value x, int64_t rows, Centred *centred) {
    if (!is_deferred(x)) return false;
    Node *node = node_resolve(as_vector(x)->node);
    if (node_rows(node) != rows) return false;
    for (centred->transposed = false; node_is(node, NODE_AT); node = node_input(node, 0)) centred->transposed ^= true;
    centred->scale = peel_row(&node, BINARY_DIVIDE);
    centred->center = peel_row(&node, BINARY_SUBTRACT);
    return node_sparse_block(node, &centred->block);
}

// A list that describes a centred operand, and else the operand as a matrix.
static Value described(Runtime *rt, Value x, int64_t rows, int64_t cols) {
    Centred centred;
    if (!find_centred(x, rows, &centred)) {
        Value matrix = bare_copy(rt, x);
        set_matrix_shape(rt, matrix, rows, cols);
        return matrix;
    }
    Value sparse = spread_value(rt, sparse_retain(&centred.block), SPARSE_REAL);
    if (centred.scale) hold_for_scope(rt, (NodeList){.items = &centred.scale, .count = 1});
    Value center = centred.center ? deferred_wrap(rt, centred.center, false) : real_value(0);
    Value scale = centred.scale ? deferred_wrap(rt, centred.scale, false) : real_value(1);
    return LIST_OF(rt, {"sparse", sparse}, {"center", center}, {"scale", scale},
                   {"transposed", logical_value(centred.transposed)});
}

Value centred_product(Runtime *rt, Value x, Value y, int64_t rows, int64_t inner, int64_t cols) {
    Centred centred;
    if (!find_centred(x, rows, &centred) && !find_centred(y, inner, &centred)) return NIL;
    Value left = described(rt, x, rows, inner), right = described(rt, y, inner, cols);
    Value product = CALL_BASE(rt, ".centredProduct", left, right);
    if (is_null(product)) return NIL;
    product = bare_copy(rt, product);
    set_matrix_shape(rt, product, rows, cols);
    return product;
}

// ---- Chosen cells of a product

Value row_dots(Runtime *rt, Value u, const int32_t *i, Value v, const int32_t *j, int64_t count) {
    PickedRows left = {dense_operand(rt, u), rows_of(u), i}, right = {dense_operand(rt, v), rows_of(v), j};
    Value dots = vector_new(rt, T_REAL, count);
    Workspace work = WORK_OF(rt);
    dots_of_rows(&work, left, right, cols_of(u), count, reals_mut(rt, dots));
    work_finish(rt, &work);
    return dots;
}

static bool picks_many_rows(const Node *gather, const Node *product) {
    return node_is(gather, NODE_GATHER) && same_shape(gather, product) && node_type(gather) == T_REAL &&
           node_rows(gather) >= node_rows(node_input(gather, 0));
}

Value sums_of_picked_rows(Runtime *rt, Value x) {
    if (!is_deferred(x) || rt->options.no_optimize) return NIL;
    Node *product = node_resolve(as_vector(x)->node);
    if (!node_is(product, NODE_BINARY) || product->form.variant != BINARY_MULTIPLY) return NIL;
    if (node_rows(product) != rows_of(x) || node_is_distributed(product)) return NIL;
    Node *left = node_input(product, 0), *right = node_input(product, 1);
    if (!picks_many_rows(left, product) || !picks_many_rows(right, product)) return NIL;
    Node *operands[] = {node_input(left, 0), node_input(left, 1), node_input(right, 0), node_input(right, 1)};
    hold_for_scope(rt, (NodeList){.items = operands, .count = 4});
    const int32_t *i = integers(rt, deferred_wrap(rt, operands[1], false));
    const int32_t *j = integers(rt, deferred_wrap(rt, operands[3], false));
    return row_dots(rt, deferred_wrap(rt, operands[0], true), i, deferred_wrap(rt, operands[2], true), j, rows_of(x));
}
