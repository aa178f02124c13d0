// Puts sparse matrices into the DAG, and finds them again under a centring. library/sparse/centring.sam does the
// algebra.
#include "frontend/deferred_sparse.h"

#include "frontend/vm.h"
#include "optimizer/sparse_node.h"
#include "runtime/attributes.h"
#include "runtime/scope.h"

Value deferred_of_sparse(Runtime *rt, Value x) {
    SparseBlock block = sparse_block(rt, x);
    return deferred_wrap(rt, node_sparse(deferred_graph(rt), &block), true);
}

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
    Value sparse = sparse_value(rt, sparse_retain(&centred.block), SPARSE_REAL);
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
