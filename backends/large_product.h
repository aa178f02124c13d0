// Products that are large on every side. The result is cut by its shape alone into one-thread BLAS calls, so it has
// the same bits on any number of threads.
#pragma once

#include "runtime/block.h"

typedef struct LargeProduct {
    Block out, left, right; // doubles; `out` is column-major, and the others have either orientation
    bool accumulate;        // add to `out`
    bool upper_only;        // `right` is the transpose of `left`, and the lower triangle is left undefined
} LargeProduct;

// Returns the seconds for which the calling thread had work.
double multiply_large(const LargeProduct *product, int threads);
