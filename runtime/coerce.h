// Conversions between vector types, with R's warnings and errors.
#pragma once

#include "runtime/value.h"

// v as a vector of this type, with its attributes. It is v itself where the type already fits, so do not write to it.
// A deferred vector is forced. Classes are ignored: a factor converts as its codes.
Value coerce(Runtime *rt, Value v, Type type);

// The first cell, coerced; NA where there is none. For checked arguments see frontend/builtin.h.
double as_real(Runtime *rt, Value v);
int32_t as_integer(Runtime *rt, Value v);
int32_t as_logical(Runtime *rt, Value v);
const char *as_string(Runtime *rt, Value v);
