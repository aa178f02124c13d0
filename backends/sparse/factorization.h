// Sparse factorizations, by SuiteSparse: Cholesky by CHOLMOD and LU by UMFPACK. Matrices are square and by column.
#pragma once

#include "backends/kernels/kernels.h"
#include "runtime/sparse_work.h"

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

// Reads the upper triangle. Returns NULL with no failure where the matrix is not positive definite, or with
// `unit_diagonal` only where a pivot is zero.
Cholesky *cholesky_new(Workspace *work, const SparseBlock *a, CholeskyOptions options);
void cholesky_free(void *factor);
int64_t cholesky_order(const Cholesky *factor);
// Of A + shift I.
Determinant cholesky_determinant(const Cholesky *factor);
// The systems, in CHOLMOD's order.
#define CHOLESKY_SYSTEMS "A", "LDLt", "LD", "DLt", "L", "Lt", "D", "P", "Pt"
bool cholesky_solve(Workspace *work, Cholesky *factor, int system, Tile b, Tile x);
// L times the square root of D.
bool cholesky_lower(Workspace *work, Cholesky *factor, SparseBlock *lower);

// ---- P R A Q = L U

typedef struct Lu Lu;

// A singular matrix has a factorization too, which gives its determinant.
Lu *lu_new(Workspace *work, const SparseBlock *a);
void lu_free(void *factor);
int64_t lu_order(const Lu *factor);
Determinant lu_determinant(const Lu *factor);
bool lu_solve(Workspace *work, const Lu *factor, Tile b, Tile x);
