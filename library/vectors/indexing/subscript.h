// What an index selects: every form of subscript, resolved to places.
#pragma once

#include "library/vectors/cells.h"

typedef struct Subscript {
    Places places;
    int64_t reach; // the length that a vector needs to hold them all
    bool has_na;
} Subscript;

// The extents of an array; a plain vector has none.
typedef struct Extents {
    int rank;
    const int32_t *of;
} Extents;

// It may point into x, and lasts as long as x keeps its shape.
Extents extents_of(Runtime *rt, Value x);

// x[index], where the index may be a matrix of coordinates. Unknown names give NA, or new places where x `grows`.
Subscript vector_subscript(Runtime *rt, Value x, Value index, bool grows);
// One of the indices in x[i, j, ...], which must stay inside the extent.
Subscript axis_subscript(Runtime *rt, Value x, int axis, int64_t extent, Value index);
// The cells that one subscript for each axis selects.
Grid grid_of(Runtime *rt, Extents extents, const Subscript *axes);
// Whether the index is positive numbers that count up by one.
bool is_run(Runtime *rt, Value index, Places *run);
// An integer vector of the positions, from 1, that a numeric or logical index selects. NULL unless all lie in the
// extent, so that none is NA, zero or an exclusion, and a logical index is not recycled.
Value plain_positions(Runtime *rt, Value index, int64_t extent);
// The places where a logical vector is TRUE.
Places true_places(Runtime *rt, const int32_t *flags, int64_t length);
// The same as an integer vector, from 1. The length must fit an integer.
Value true_positions(Runtime *rt, const int32_t *flags, int64_t length);

_Noreturn void raise_out_of_bounds(Runtime *rt);
_Noreturn void raise_not_subsettable(Runtime *rt, Value x);
_Noreturn void raise_subscript_type(Runtime *rt, Value index);
