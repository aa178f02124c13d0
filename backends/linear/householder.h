// QR factorization by Householder reflections, stored as R's qr() stores it. Matrices are packed and column-major.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// LINPACK's form. Reflection j is I - u t(u) / u[1], where u is leads[j] followed by column j below the diagonal;
// a lead of 0 means no reflection. The triangle R lies on and above the diagonal.
typedef struct Householder {
    double *cells;
    int32_t rows, cols;
    double *leads;
    int32_t rank;
} Householder;

// The cells of work that factoring needs, and that applying Q to `columns` columns needs.
int64_t householder_factor_work(int32_t cols);
int64_t householder_apply_work(const Householder *qr, int32_t columns);

// Factors a copy of `a`. A column whose remainder falls below `tolerance` times its own norm moves to the end, and the
// others keep their order; `pivots` gets the columns' first places, from 1.
void householder_factor(Householder *qr, const double *a, double tolerance, int32_t *pivots, int threads, double *work);
// Overwrites y, which has qr->rows rows, with Q y or t(Q) y, where Q is the product of the first `rank` reflections.
void householder_apply(const Householder *qr, bool transposed, double *y, int32_t columns, double *work);
