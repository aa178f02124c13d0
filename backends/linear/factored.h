// A large square matrix, factored by the cheapest routine that its structure allows. The factors lie in one block of
// doubles that describes itself, so plans hold and move it as they do any other.
#pragma once

#include "optimizer/structure.h"

// The block has `order` rows, and this many columns more.
enum { FACTORED_SPARE_COLUMNS = 2, FACTORED_LEAST_ORDER = LEAST_STRUCTURED, FACTORED_WORK_PER_ROW = 5 };

// Estimates of the 1-norms of the matrix and of its inverse.
typedef struct Norms {
    double matrix, inverse;
} Norms;

// These all use as many threads as OpenMP's count allows, and `work` has FACTORED_WORK_PER_ROW cells for each row.

// Factors the column-major `a`. False where it is singular or not finite, or `only_cholesky` is set and that fails.
bool factored_make(double *factored, Block a, bool only_cholesky, double *work);
// Of the inverse: see optimizer/structure.h.
unsigned factored_traits(const double *factored, int32_t order);
// Whether the first `order` columns are the matrix's Cholesky factor, as chol() gives it.
bool factored_is_root(const double *factored, int32_t order);
// They are estimated at the first call, and kept in the block.
Norms factored_norms(double *factored, int32_t order, double *work);
// The logarithm of the determinant's size.
double factored_log_determinant(const double *factored, int32_t order, int32_t *sign);

typedef enum Solving { SOLVE_PLAIN, SOLVE_TRANSPOSED, SOLVE_BY_ROOT } Solving;

// Overwrites the packed b with the solution of a x = b, of t(a) x = b, or of t(chol(a)) x = b where a is definite.
void factored_solve(const double *factored, int32_t order, Solving solving, double *b, int32_t columns);
void factored_invert(const double *factored, int32_t order, double *inverse);

// A packed triangular or diagonal matrix is its own factor, so these need no copy of it.
Norms triangle_norms(Block a, unsigned triangles, double *work);
// Not for a diagonal one.
void triangle_solve(Block a, unsigned triangle, double *b, int32_t columns);
