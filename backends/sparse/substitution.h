// Solving a sparse triangular system, which needs no factorization.
#pragma once

#include "backends/kernels/kernels.h"
#include "runtime/sparse/work.h"

// Overwrites each column of `x`, which holds the right sides. Entries outside the triangle are not read.
bool sparse_substitute(Workspace *work, const SparseBlock *triangle, bool is_upper, Tile x);
