// Products that are large on every side. The result is cut by its shape alone into one-thread BLAS calls, so it has
// the same bits on any number of threads.
#pragma once

#include "runtime/block.h"

typedef struct LargeProduct {
    Block out, left, right; // doubles; `out` is column-major, and the others have either orientation
    bool accumulate;        // add to `out`
    bool upper_only;        // the result is symmetric, and its lower triangle is left undefined
    const atomic_int *stop; // or NULL. Once one of `stop_bits` is set, the blocks that have not begun are skipped.
    int stop_bits;
} LargeProduct;

// Returns the seconds for which the calling thread had work.
double multiply_large(const LargeProduct *product, int threads);
