// A sparse block as a dense matrix in the DAG. Its three arrays are the node's inputs, as ordinary stored columns, so
// plans hold and move them as they do any block. The starts' cells are 64-bit integers that pass for doubles.
#pragma once

#include "optimizer/node.h"
#include "runtime/sparse/sparse.h"

enum { SPARSE_STARTS, SPARSE_VALUES, SPARSE_INDICES };

// A NODE_SPARSE, whose `variant` is the block's by_row. Its first cell is the block's (`row`, `col`), which only a
// slice moves. A block with no entries gives a constant.
Node *node_sparse(Graph *graph, const SparseBlock *block);
// The block of a pending NODE_SPARSE that has not been sliced. It borrows the node's references.
bool node_sparse_block(const Node *node, SparseBlock *block);
// A part of a pending NODE_SPARSE.
Node *node_sparse_slice(Graph *graph, const Node *node, int64_t row, int64_t rows, int64_t col, int64_t cols);
// The same block as the first input of a NODE_SPARSE_PRODUCT, whose cells nothing asks for. NULL where it has no
// entries, or its cells are stored already.
Node *node_sparse_operator(Graph *graph, const SparseBlock *block);
bool node_is_sparse_operator(const Node *node);
