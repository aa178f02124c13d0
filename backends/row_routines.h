// Routines that are made of several kernels, and treat each row of a tile alike.
#pragma once

#include "backends/kernels/kernels.h"

// Where the distances from `point` to the later of `count` points begin, in the lower triangle by columns.
static inline int64_t first_pair_of(int64_t point, int64_t count) { return point * count - point * (point + 1) / 2; }

// Fills a column with the distances between the rows of `points`, from the pair `first` of that triangle on.
void pair_distances(const Kernels *kernels, Metric metric, Tile out, int64_t first, Tile points);

// Solves out %*% -triangle = sides. Only the upper triangle is read, or the lower where `is_lower` is set.
void substitute_rows(const Kernels *kernels, KernelState *state, bool is_lower, Tile out, Tile sides, Operand triangle);
