// What readers of files share with the builtins that set attributes.
#pragma once

#include "runtime/value.h"

// R writes the row names 1:n as c(NA, -n), or as c(NA, n) where the rows were chosen.
Value expanded_row_names(Runtime *rt, Value names);
