// The largest entries of each line.
#pragma once

#include "runtime/sparse/work.h"

// Keeps at most `count` entries of each line. Of equal ones the first are kept, and NaN counts as the least.
bool sparse_largest(Workspace *work, const SparseBlock *block, int64_t count, SparseBlock *result);
