// Many draws at once: R's stream bit for bit, in a fraction of libRmath's time.
#pragma once

#include "backends/random/rmath.h"
#include "frontend/builtin.h"

// Returns false, having drawn nothing, where the request is left to rmath_evaluate().
bool draw_in_bulk(Runtime *rt, const char *name, const RmathRequest *request, double *out, int64_t count);
