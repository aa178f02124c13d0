// Sparse blocks in the DAG.
#include "optimizer/sparse_node.h"

enum { IS_SLICED = 1, IS_OPERATOR = 2 }; // in a NODE_SPARSE's options

Node *node_sparse(Graph *graph, const SparseBlock *block) {
    if (sparse_count(block) == 0) return node_constant(graph, T_REAL, 0, block->rows, block->cols);
    Node *arrays[] = {
        [SPARSE_STARTS] = node_leaf(graph, NODE_LEAF, T_REAL, sparse_start_column(block)),
        [SPARSE_VALUES] = node_leaf(graph, NODE_LEAF, T_REAL, sparse_value_column(block)),
        [SPARSE_INDICES] = node_leaf(graph, NODE_LEAF, T_INTEGER, sparse_index_column(block)),
    };
    NodeForm form = {.op = NODE_SPARSE,
                     .variant = block->by_row,
                     .type = T_REAL,
                     .input_count = 3,
                     .rows = block->rows,
                     .cols = block->cols};
    return node_intern(graph, form, arrays);
}

bool node_sparse_block(const Node *node, SparseBlock *block) {
    if (!node_is(node, NODE_SPARSE) || node->form.options & IS_SLICED) return false;
    Block starts = node_input(node, SPARSE_STARTS)->block, values = node_input(node, SPARSE_VALUES)->block;
    Block indices = node_input(node, SPARSE_INDICES)->block;
    *block = (SparseBlock){node_rows(node), node_cols(node), node->form.variant, starts.data,  indices.data,
                           values.data,     starts.buffer,   indices.buffer,     values.buffer};
    return true;
}

Node *node_sparse_slice(Graph *graph, const Node *node, int64_t row, int64_t rows, int64_t col, int64_t cols) {
    NodeForm form = node->form;
    form.options = IS_SLICED;
    form.row += row;
    form.col += col;
    form.rows = rows;
    form.cols = cols;
    return node_intern(graph, form, node->inputs);
}

Node *node_sparse_operator(Graph *graph, const SparseBlock *block) {
    const Node *cells = node_sparse(graph, block);
    NodeForm form = cells->form;
    form.options = IS_OPERATOR;
    return node_is(cells, NODE_SPARSE) ? node_intern(graph, form, cells->inputs) : NULL;
}

bool node_is_sparse_operator(const Node *node) {
    return node_is(node, NODE_SPARSE) && node->form.options & IS_OPERATOR;
}
