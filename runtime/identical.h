// Whether two values are the same.
#pragma once

#include "runtime/value.h"

// As identical() with its defaults.
bool values_identical(Runtime *rt, Value a, Value b);
