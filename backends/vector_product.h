// A stored matrix times a vector, on several threads, where the matrix is in cache and its shape suits a pass badly:
// its columns are short, or it is a single one.
#pragma once

#include "backends/passes.h"

bool suits_vector_product(Tile matrix, bool transposed);
// out = matrix %*% vector, or t(matrix) %*% vector. The shape alone decides the bits.
void multiply_by_vector(Machine *machine, double *out, Tile matrix, bool transposed, const double *vector);
