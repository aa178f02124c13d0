// Names, extents and dimnames: setting them with R's checks, and dropping extents of 1.
#pragma once

#include "library/vectors/indexing/subscript.h"

// These change x, which the caller made, copied or owns. Each raises its errors before it changes anything.
void assign_names(Runtime *rt, Value x, Value names);
void assign_dim(Runtime *rt, Value x, Value dim);
void assign_dimnames(Runtime *rt, Value x, Value dimnames);
void set_extents(Runtime *rt, Value x, Extents extents);
// Gives x, which has no shape yet, what is left of these extents and dimnames once those of 1 are dropped.
void set_dropped_shape(Runtime *rt, Value x, Extents extents, Value dimnames);
void remove_shape(Runtime *rt, Value x);

// own_argument() of the first argument, for one who will set its attributes.
Value own_for_attributes(Call *call);
// A factor as its labels, and any other value as it is.
Value factor_labels(Runtime *rt, Value x);
// Where x is a factor, makes one of `result`, which holds some of its codes.
void keep_factor(Runtime *rt, Value result, Value x);
// length(x), methods included.
int64_t dispatched_length(Runtime *rt, Value x);
// gather_places(), with the names.
Value gather_named(Runtime *rt, Value x, Places places);
// The items and names of a list, an expression or a call, as another of those three.
Value relisted(Runtime *rt, Value x, Type type);

static inline bool is_factor(Runtime *rt, Value x) { return has_class(x) && inherits(rt, x, "factor"); }
static inline Value dimnames_of(Runtime *rt, Value x) { return is_bare(x) ? NIL : attr_get(rt, x, SYM(rt, dimnames)); }
static inline void set_names(Runtime *rt, Value x, Value names) {
    if (!is_null(names) || !is_bare(x)) attr_set(rt, x, SYM(rt, names), names);
}
