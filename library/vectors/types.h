// The names of types.
#pragma once

#include "runtime/attributes.h"

// A raw vector is integers of this class: see library/vectors/raw.sam.
static inline bool is_raw(Runtime *rt, Value v) {
    return has_class(v) && type_of(v) == T_INTEGER && inherits(rt, v, "raw");
}

// The type of vector that a mode such as "numeric" or "list" stands for, or T_NULL.
Type vector_type_named(Runtime *rt, const char *mode);
