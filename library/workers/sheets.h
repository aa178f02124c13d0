// Where the blocks that mapBlock() makes are put as soon as they are made: a matrix for each type of number, which the
// first such block gives its width. Nearly always there is just one.
#pragma once

#include "backends/share.h"
#include "runtime/block.h"
#include "runtime/runtime.h"

enum { SHEET_COUNT = T_REAL - T_LOGICAL + 1 };

typedef struct Sheets {
    pthread_mutex_t lock;
    RowRange rows;             // those of the result that this process makes
    int64_t scattered_height;  // where ranks share the result, its height
    Block blocks[SHEET_COUNT]; // counted; from T_LOGICAL on, and without a buffer until needed
} Sheets;

// The value that owns them is in the current scope.
Sheets *sheets_new(Runtime *rt, RowRange rows, Value *owner);
// Makes them the place for this interpreter's blocks, until the current scope closes.
void use_sheets(Runtime *rt, Sheets *sheets);
// Whether x is a vector or a matrix of numbers, with no class, that is not empty.
bool is_plain_dense(Runtime *rt, Value x);
_Noreturn void refuse_widths(Runtime *rt);
