// The names of types.
#pragma once

#include "runtime/value.h"

// The type of vector that a mode such as "numeric" or "list" stands for, or T_NULL.
Type vector_type_named(Runtime *rt, const char *mode);
