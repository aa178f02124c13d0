// A large square matrix, factored by the cheapest routine that its structure allows. The factors lie in one block of
// doubles that describes itself, so plans hold and move it as they do any other.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// The block has `order` rows, and this many columns more.
enum { FACTORED_SPARE_COLUMNS = 2, FACTORED_LEAST_ORDER = 128, FACTORED_WORK_PER_ROW = 5 };

// Estimates of the 1-norms of the matrix and of its inverse.
typedef struct Norms {
    double matrix, inverse;
} Norms;

// Factors the packed `a`. False where it is singular or not finite.
bool factored_make(double *factored, const double *a, int32_t order, double *work);
Norms factored_norms(const double *factored, int32_t order);
// Overwrites the packed b with the solution of a x = b, or of t(a) x = b.
void factored_solve(const double *factored, int32_t order, bool transposed, double *b, int32_t columns);
void factored_invert(const double *factored, int32_t order, double *inverse);
