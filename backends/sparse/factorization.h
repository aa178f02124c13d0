// Sparse factorizations, by SuiteSparse: Cholesky by CHOLMOD and LU by UMFPACK. Matrices are square and by column.
#pragma once

#include "backends/kernels/kernels.h"
#include "runtime/sparse/work.h"

typedef struct Determinant {
    double log_modulus;
    int sign;
} Determinant;

// ---- P (A + shift I) P' = L D L', where D is the identity unless `unit_diagonal`

typedef struct Cholesky Cholesky;

typedef struct CholeskyOptions {
    bool permute, unit_diagonal;
    double shift;
} CholeskyOptions;

// Whether a symmetric matrix fills in so little as it stands that no permutation is worth seeking.
bool sparse_is_narrow(const SparseBlock *a);
// Reads the upper triangle. Returns NULL with no failure where the matrix is not positive definite, or with
// `unit_diagonal` only where a pivot is zero.
Cholesky *sparse_cholesky_new(Workspace *work, const SparseBlock *a, CholeskyOptions options);
void sparse_cholesky_free(void *factor);
int64_t sparse_cholesky_order(const Cholesky *factor);
// Of A + shift I.
Determinant sparse_cholesky_determinant(const Cholesky *factor);
// The systems, in CHOLMOD's order.
#define CHOLESKY_SYSTEMS "A", "LDLt", "LD", "DLt", "L", "Lt", "D", "P", "Pt"
bool sparse_cholesky_solve(Workspace *work, Cholesky *factor, int system, Tile b, Tile x);
// L times the square root of D.
bool sparse_cholesky_lower(Workspace *work, Cholesky *factor, SparseBlock *lower);

// ---- P R A Q = L U

typedef struct SparseLu SparseLu;

// A singular matrix has a factorization too, which gives its determinant.
SparseLu *sparse_lu_new(Workspace *work, const SparseBlock *a);
void sparse_lu_free(void *factor);
int64_t sparse_lu_order(const SparseLu *factor);
Determinant sparse_lu_determinant(const SparseLu *factor);
bool sparse_lu_solve(Workspace *work, const SparseLu *factor, Tile b, Tile x);

// The caller's arrays have a cell for each row. `divisors` is the inverse of R's diagonal, and the orders count from 0.
typedef struct SparseLuParts {
    SparseBlock lower, upper;
    int64_t *row_order, *column_order;
    double *divisors;
} SparseLuParts;
bool sparse_lu_parts(Workspace *work, const SparseLu *factor, SparseLuParts *parts);
