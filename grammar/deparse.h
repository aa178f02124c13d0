// Values and syntax trees to the R code that would make them, as deparse() and dput() write it.
#pragma once

#include "grammar/names.h"
#include "runtime/value.h"

// A character vector of lines, broken as R does once a line has passed `width_cutoff` bytes.
Value deparse_lines(Runtime *rt, Value v, int width_cutoff);
// The same lines with no cutoff, joined by spaces. It lives in the current scope.
const char *deparse_text(Runtime *rt, Value v);
