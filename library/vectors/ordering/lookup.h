// Finding equal cells, by hashing.
#pragma once

#include "library/vectors/cells.h"

// As match(x, table): an integer vector of places from 1, NA where there is none.
Value match_positions(Runtime *rt, Value x, Value table);
// For each cell, the place from 0 of the first cell that equals it. The array lives in the current scope.
int32_t *first_occurrences(Runtime *rt, Value x);

// The first place of a name, or NO_PLACE. NA and "" match nothing, and `names` may be NULL. Long names that are
// searched again and again get a hash table, so that a named vector serves as a dictionary.
int64_t find_name(Runtime *rt, Value names, const char *name);
// The same, or else the place of the only name that begins so.
int64_t find_partial_name(Runtime *rt, Value names, const char *name);
// Whether x alone refers to its names, and so may append to them in place.
bool owns_names(Runtime *rt, Value x, Value names);
