// QR of tall, narrow matrices, where memory sets the pace and LAPACK uses one thread. The rows are cut into stripes by
// the shape alone, so results do not depend on the number of threads.
#pragma once

#include "backends/linear/householder.h"

enum { TALL_MOST_COLUMNS = 64 };

// As householder_factor() on a matrix with many more rows than columns. Returns false, with the cells spoilt, where a
// column would have to move or its squares are out of range.
bool tall_factor(Householder *qr, const double *a, double tolerance, int threads);

// The triangle R alone, for a tall matrix: tiles that fit the cache are folded into it, on all threads, in an order
// that the shape alone decides. Writes cols * cols cells.
int64_t tall_triangle_work(int64_t rows, int32_t cols, int threads);
void tall_triangle(double *triangle, const double *a, int64_t rows, int32_t cols, int threads, double *work);
