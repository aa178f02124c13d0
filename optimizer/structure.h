// Looks at the cells of stored blocks. Each look for structure ends at the first cells that tell against it, so a
// general matrix costs next to nothing.
#pragma once

#include "runtime/block.h"

// What is known of a square matrix, as bits.
enum {
    TRAIT_UPPER = 1, // only zeros lie below the diagonal
    TRAIT_LOWER = 2,
    TRAIT_DIAGONAL = TRAIT_UPPER | TRAIT_LOWER,
    TRAIT_SYMMETRIC = 4, // where it is inferred, up to rounding
    TRAIT_DEFINITE = 8,  // of an inverse: its factors are Cholesky's
};

// Smaller matrices are not worth a look.
enum { LEAST_STRUCTURED = 128 };

static inline bool has_traits(unsigned traits, unsigned wanted) { return (traits & wanted) == wanted; }
static inline unsigned traits_transposed(unsigned traits) {
    return traits & TRAIT_DIAGONAL && !has_traits(traits, TRAIT_DIAGONAL) ? traits ^ TRAIT_DIAGONAL : traits;
}

// A number that no cell exceeds in size, or INFINITY where one is NA, NaN or Inf.
double block_bound(Block block, int threads);
bool block_is_finite(Block block, int threads);

// These take square blocks of doubles. The first gives TRAIT_UPPER, TRAIT_LOWER, both or neither.
unsigned block_triangles(Block square, int threads);
// Cells (i, j) and (j, i) may differ by slack[i] * slack[j], or by nothing where `slack` is NULL.
bool block_is_symmetric(Block square, const double *slack, int threads);
// The order of the first block on the diagonal that has at least `least` rows, and only zeros beside and below it.
int64_t leading_block_order(Block square, int64_t least);
