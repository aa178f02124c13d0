// Keeps a second copy, row by row, of a large matrix from which a loop picks rows at random, as for minibatches.
// Stored by columns, each cell that is picked costs a miss of the cache.
#pragma once

#include "frontend/deferred.h"

// Whether the index is stored row numbers in no order, and x is too large for them to be found in cache.
bool picks_scattered_rows(Runtime *rt, Value x, Value index);
// Where that holds: x, or once enough rows have been picked from it, an equal matrix whose rows lie together.
Value source_of_scattered_rows(Runtime *rt, Value x, int64_t count);
