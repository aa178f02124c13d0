// Sparse blocks in the DAG.
#include "optimizer/sparse_node.h"

enum { IS_SLICED = 1, IS_OPERATOR = 2 }; // in a NODE_SPARSE's options

static Node *array_leaf(Graph *graph, Type type, Buffer *buffer, void *cells, int64_t count) {
    return node_leaf(graph, NODE_LEAF, type,
                     (Block){buffer, cells, count, 1, count, type == T_REAL ? CELL_REAL : CELL_INT});
}

Node *node_sparse(Graph *graph, const SparseBlock *block) {
    int64_t count = sparse_count(block);
    if (count == 0) return node_constant(graph, T_REAL, 0, block->rows, block->cols);
    Node *arrays[] = {
        [SPARSE_STARTS] = array_leaf(graph, T_REAL, block->start_buffer, block->starts, sparse_lines(block) + 1),
        [SPARSE_VALUES] = array_leaf(graph, T_REAL, block->value_buffer, block->values, count),
        [SPARSE_INDICES] = array_leaf(graph, T_INTEGER, block->index_buffer, block->indices, count),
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
