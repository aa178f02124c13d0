// The tables that generic/table.h is compiled into, and the routines that they share.
#pragma once

#include "backends/kernels/kernels.h"

extern const Kernels kernels_avx512, kernels_avx2, kernels_portable;

// Products by OpenBLAS. Each returns false, having done nothing, where a size or a step is not one that BLAS takes.
bool blas_multiply(Tile out, Tile a, Operand b);
bool blas_add_cross(Tile sums, Tile a, Tile b);
bool blas_add_gram(Tile sums, Tile a);
