// Factorizations that are made once, lazy inverses, and diagonals of pending matrices.
#pragma once

#include "frontend/deferred.h"

// The stored factors of the square matrix x, whose cells are given as doubles: see backends/linear/factored.h. They
// live until the current scope closes. NULL where x is small or not finite, or its reciprocal condition number is not
// well above the tolerance.
Node *deferred_factors(Runtime *rt, Value x, const double *cells, double tolerance);
// Products apply it by solving.
Value deferred_inverse(Runtime *rt, Node *factors);
// The inverse of a symbolic diagonal matrix that is well conditioned; else NIL.
Value deferred_diagonal_inverse(Runtime *rt, Value x, double tolerance);
// diag(x), with no names, where x is a pending square matrix whose other cells need not be computed; else NIL.
Value deferred_main_diagonal(Runtime *rt, Value x);
