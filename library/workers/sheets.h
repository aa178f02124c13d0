// Where the blocks that mapBlock() makes are put as soon as they are made: a matrix for each type of number, which the
// first such block gives its width, and one for sparse blocks. Nearly always there is just one.
#pragma once

#include "backends/share.h"
#include "runtime/block.h"
#include "runtime/runtime.h"
#include "runtime/sparse/sparse.h"

enum { DENSE_SHEETS = T_REAL - T_LOGICAL + 1, SPARSE_SHEET = DENSE_SHEETS, SHEET_COUNT };

typedef struct SparsePiece {
    int64_t first;
    SparseBlock block; // counted, and by row
} SparsePiece;

typedef struct Sheets {
    pthread_mutex_t lock;
    RowRange rows;               // those of the result that this process makes
    int64_t scattered_height;    // where ranks share the result, its height
    int64_t widths[SHEET_COUNT]; // 0 until needed
    Block blocks[DENSE_SHEETS];  // counted; from T_LOGICAL on
    SparseBlock stacked;         // counted: the whole sparse sheet, once it is made
    int64_t piece_count, piece_room;
    SparsePiece pieces[];
} Sheets;

// The value that owns them is in the current scope.
Sheets *sheets_new(Runtime *rt, RowRange rows, int64_t partitions, Value *owner);
// Makes them the place for this interpreter's blocks, until the current scope closes.
void use_sheets(Runtime *rt, Sheets *sheets);
// This process's rows of the sparse sheet, which the caller releases. Those that no piece has are empty.
SparseBlock stack_pieces(Runtime *rt, Sheets *sheets, int64_t width);
// Whether x is a vector or a matrix of numbers, with no class, that is not empty.
bool is_plain_dense(Runtime *rt, Value x);
_Noreturn void refuse_widths(Runtime *rt);
