// A dense block: a rectangular view, in either orientation, of a counted buffer.
#pragma once

#include "runtime/buffers/buffer.h"
#include "runtime/value.h"

// Logicals are stored as CELL_INT.
typedef enum CellType { CELL_REAL, CELL_INT } CellType;

typedef struct Block {
    Buffer *buffer;
    void *data; // the first cell, inside the buffer
    int64_t rows, cols;
    int64_t stride; // cells from one column to the next, or from one row to the next where row_major
    CellType cell;
    bool row_major;
} Block;

static inline size_t cell_size(CellType cell) { return cell == CELL_REAL ? sizeof(double) : sizeof(int32_t); }
static inline CellType cell_of_type(Type type) { return type == T_REAL ? CELL_REAL : CELL_INT; }

// A view of cells that lie as those of an R matrix do. The buffer is NULL where they lie in none.
static inline Block block_of_matrix(Buffer *buffer, const void *cells, int64_t rows, int64_t cols, CellType cell) {
    return (Block){buffer, (void *)cells, rows, cols, rows, cell};
}
static inline Block block_of_column(Buffer *buffer, const void *cells, int64_t count, CellType cell) {
    return block_of_matrix(buffer, cells, count, 1, cell);
}

// An uninitialized column-major block that owns its buffer's one reference.
static inline bool block_new(Pool *pool, int64_t rows, int64_t cols, CellType cell, Block *block, Status *status) {
    Buffer *buffer = buffer_new(pool, rows, (size_t)cols * cell_size(cell), status);
    if (!buffer) return false;
    *block = block_of_matrix(buffer, buffer->data, rows, cols, cell);
    return true;
}

static inline void *block_cell(const Block *block, int64_t row, int64_t col) {
    int64_t offset = block->row_major ? row * block->stride + col : col * block->stride + row;
    return (char *)block->data + offset * (int64_t)cell_size(block->cell);
}

// Views borrow the block's reference to its buffer.
static inline Block block_transposed(Block block) {
    return (Block){block.buffer, block.data, block.cols, block.rows, block.stride, block.cell, !block.row_major};
}

static inline Block block_slice(Block block, int64_t row, int64_t rows, int64_t col, int64_t cols) {
    return (Block){block.buffer, block_cell(&block, row, col), rows, cols, block.stride, block.cell, block.row_major};
}

// Whether the cells lie as those of an R matrix do.
static inline bool block_is_packed(const Block *block) {
    int64_t across = block->row_major ? block->rows : block->cols, along = block->row_major ? block->cols : block->rows;
    if (block->row_major && across > 1 && along > 1) return false;
    return across <= 1 || block->stride == along;
}

// The cells of a packed block, in another shape.
static inline Block block_packed_as(Block block, int64_t rows, int64_t cols) {
    return block_of_matrix(block.buffer, block.data, rows, cols, block.cell);
}
