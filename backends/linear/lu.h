// LU factorization with partial pivoting, and what follows from it. Matrices are square, packed and column-major.
// Tiny ones are handled here, where a call to LAPACK would cost more than the arithmetic.
#pragma once

#include <stdint.h>

#include "runtime/status.h"

// The caller supplies all memory.
typedef struct Lu {
    int32_t order;
    double *factors; // order * order cells: U, and below it L without its unit diagonal
    int32_t *pivots; // order cells: row i was swapped with row pivots[i] - 1
    double *work;    // LU_WORK_PER_ROW * order cells, needed only while factoring
} Lu;

enum { LU_TINY_ORDER = 12, LU_WORK_PER_ROW = 5 };

// Factors a copy of `a` with LAPACK. Returns 0, or the place from 1 of the first zero on U's diagonal.
int32_t lu_factor(const Lu *lu, const double *a);
// An estimate of 1 / (|a| |inverse of a|), in the norm 'O' or 'I', after lu_factor() returned 0.
double lu_reciprocal_condition(const Lu *lu, const double *a, char norm);
// Factors `a` for solving. Fails in R's words where it is singular, or its reciprocal condition is below `tolerance`.
bool lu_factor_checked(const Lu *lu, const double *a, double tolerance, Status *status);

// Overwrites b, which has `order` rows, with the solution of a x = b.
void lu_solve(const Lu *lu, double *b, int32_t columns);
// Writes the inverse of a.
void lu_invert(const Lu *lu, double *inverse);
