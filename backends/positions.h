// which(), on threads.
#pragma once

#include <stdint.h>

// Writes the places, from 1, of the flags that are 1. The others must be 0.
void find_true_positions(const int32_t *flags, int64_t step, int64_t count, int32_t *positions, int threads);
