// The partial results of an output that sums over the rows of a pass, as they lie in memory and as they are combined.
//
// They are the output's cells. After those of a reduced sum come their rounding errors, and after extremes their
// places, from 1, where those are asked for. Means are Mean structures.
#pragma once

#include "backends/kernels/kernels.h"
#include "physical/plan.h"

// How many doubles they take.
int64_t partial_size(const Output *output);
void partial_start(const Output *output, double *partial);
// Combines `count` further results into those of a reduced output, from its cell `first` on.
void fold_into(const Output *output, double *sums, int64_t first, const double *parts, int64_t count);
// The same for the places of the extremes. `x` holds those cells' rows from `row` on, and `extremes` theirs.
void fold_places_into(const Output *output, double *partial, int64_t first, const double *extremes, Tile x,
                      int64_t row);
// `part` is of later rows.
void partial_add(const Kernels *kernels, const Output *output, double *total, const double *part);
// Writes the cells of a reduced output.
void partial_finish(const Output *output, const double *total, void *cells);
