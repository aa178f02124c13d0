// Stacking blocks of rows as they are made. A stack that outgrows its share of the memory budget moves to temporary
// files, and the finished matrix is then mapped from them.
#pragma once

#include "library/sparse/sparse.h"

typedef struct Spool Spool;

// It lives until the current scope closes.
Spool *spool_new(Runtime *rt);
// The block is by row, and may be narrower than those that follow.
void spool_add(Runtime *rt, Spool *spool, const SparseBlock *block);
Value spool_finish(Runtime *rt, Spool *spool, int64_t cols);
