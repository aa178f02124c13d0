// Factorizations that are made once, lazy inverses, and diagonals of pending matrices.
#pragma once

#include "backends/linear/factored.h"
#include "frontend/deferred.h"

// Whether a reciprocal condition number is well above the tolerance.
bool is_well_conditioned(Norms norms, double tolerance);

// The stored factors of the square matrix x, made as factored_make() does unless they are kept from before. They live
// until the current scope closes. NULL where x is small, or that fails.
Node *deferred_factors(Runtime *rt, Value x, bool only_cholesky);
// Whether their matrix is well conditioned, which solving with them needs.
bool factors_can_solve(Runtime *rt, Node *factors, double tolerance);
// Where x is a large square matrix and a pending transpose, what it transposes; else NIL.
Value deferred_untransposed(Runtime *rt, Value x);
// chol() of their matrix, as a view of them; or NIL where they are not that.
Value deferred_root(Runtime *rt, Node *factors);
// The factors that x is still such a view of, or NULL.
Node *factors_of_root(Value x);

// Products apply it by solving.
Value deferred_inverse(Runtime *rt, Node *factors);
// solve(a, b) for a's factors and a finite matrix b, as a part of the chains that it joins; or NIL for a DRM.
Value deferred_solution(Runtime *rt, Node *factors, Value b);
// The inverse of a symbolic diagonal matrix that is well conditioned; else NIL.
Value deferred_diagonal_inverse(Runtime *rt, Value x, double tolerance);
// diag(x), with no names, where x is a pending square matrix whose other cells need not be computed; else NIL.
Value deferred_main_diagonal(Runtime *rt, Value x);

// ---- Many right-hand sides

// Whether b is a large matrix with far more columns than the `order` rows of a small system.
bool has_many_sides(const Runtime *rt, Value b, int64_t order);
// The solution of a x = b, or of t(a) x = b, for such a b. Only the upper triangle of a is read, or only the lower.
Value deferred_substitution(Runtime *rt, Value a, bool is_upper, bool transposed, Value b);

// ---- Distances. The points are the rows of a stored matrix of doubles.

// The lower triangle, column by column. NIL where a cell is not finite, or where it is quicker to compute it at once.
Value deferred_pair_distances(Runtime *rt, Value points, Metric metric);
// The full matrix of such a triangle, or of element-wise arithmetic on it, while that is pending. Else NIL.
Value deferred_full_distances(Runtime *rt, Value triangle, int64_t count);
