// What the assignments x[...], x[[...]] and x$name share.
#pragma once

#include "library/vectors/shape.h"

// The value to assign, which is the last argument where none is named so. That one then ceases to count as an index.
Value take_assigned_value(Call *call);
// x in this type, as an object to change and return. It is x itself where x is the call's own first argument.
// An atomic vector that becomes a list keeps only its names.
Value writable_as(Call *call, Value x, Type type);
// The value in the type of its target. Take it before writable_as().
Value replacement_cells(Runtime *rt, Value value, Type type);
// Lengthens x with NA, in amortized constant time for each cell. It ceases to be an array.
void stretch(Runtime *rt, Value x, int64_t length);
// Names a cell that stretch() has just added.
void name_new_cell(Runtime *rt, Value x, int64_t place, const char *name);
// A new list without the items at these places.
Value without_items(Runtime *rt, Value list, Subscript subscript);
// A call that was changed as a list, as a call again.
Value restored_call(Runtime *rt, Value list, Value original);
