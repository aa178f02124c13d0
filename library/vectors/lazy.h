// Where indexing and binding of large or pending numbers go to the engine, and not to the loops of cells.h.
// Those that may decline return UNBOUND.
#pragma once

#include "frontend/deferred.h"
#include "library/vectors/indexing/subscript.h"

static inline bool is_pending(Value x) { return is_deferred(x) || is_distributed(x); }

// Whether the index is a sequence such as 1:n whose cells were never stored.
bool is_symbolic_run(Value index, Places *run);

// A long index makes a large part even of a small x, as in centers[cluster, ].
static inline bool may_defer_part(const Runtime *rt, Value x, Value index) {
    return should_defer(rt, x) || (should_defer(rt, index) && is_number(x) && length_of(x) > 0);
}

// Where may_defer_part(). The block has no attributes, and `axes` then tell its extents and its dimnames' places.
Value lazy_cells(Runtime *rt, Value x, Value index);
Value lazy_block(Runtime *rt, Value x, const Value *indices, Subscript *axes);
// One cell of a deferred vector.
Value lazy_element(Runtime *rt, Value x, int64_t place);

// The matrix whose columns are a list's items, which have one length.
Value lazy_columns(Runtime *rt, Value list);
// c() of a few plain numeric vectors.
Value lazy_joining(Runtime *rt, const Value *pieces, int count);
// The matrix that binding along this axis gives.
Value lazy_binding(Runtime *rt, const Value *pieces, int count, int along, int64_t rows, int64_t cols);

// These two always give a new vector with no attributes: rep(x, each = each, length.out = length), and from + i * step.
Value repeated(Runtime *rt, Value x, int64_t each, int64_t length);
Value stepped(Runtime *rt, Type type, double from, double step, int64_t length);
// coerce(), which stays lazy between numeric types.
Value converted(Runtime *rt, Value x, Type type);
