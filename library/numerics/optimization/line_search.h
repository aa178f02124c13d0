// The line search of More and Thuente (1994).
#pragma once

#include <stdbool.h>

typedef struct LinePoint {
    double step, value, slope;
} LinePoint;

// Looks for a step, up to `longest`, that meets the strong Wolfe conditions. Returns whether the last one probed will
// do.
bool search_line(LinePoint (*probe)(void *context, double step), void *context, LinePoint origin, double step,
                 double longest);
