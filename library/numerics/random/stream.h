// The script's random stream. As in R, its state is the global variable .Random.seed, which may be saved and put back.
#pragma once

#include "backends/random/twister.h"
#include "frontend/builtin.h"

// Seeds from the clock where there is no state yet. Valid until script code runs, so warn only after the last draw.
Twister *random_stream(Runtime *rt);
// The same for a tiny case: NULL unless the state can be changed where it lies.
Twister *ready_stream(Runtime *rt);
// As set.seed(). Returns the new state.
Value seed_random_stream(Runtime *rt, uint32_t seed);
Symbol *random_state_name(Runtime *rt);
// Whether sample() is to scale a uniform draw, as R did before version 3.6.
bool samples_by_rounding(Runtime *rt);
// How many draws the first argument of runif() and its kin asks for.
int64_t draw_count(const Call *call);
// The same for a tiny case, or 0.
int64_t tiny_draw_count(Value n);

// A parameter of a distribution, which is recycled.
typedef struct Parameter {
    const double *cells;
    int64_t length;
} Parameter;

// Raises `complaint` where v is not numeric.
Parameter parameter_of(Runtime *rt, Value v, const char *complaint);

static inline double parameter_at(Parameter parameter, int64_t i) {
    if (parameter.length <= 1) return parameter.length == 1 ? parameter.cells[0] : NA_REAL;
    return parameter.cells[i < parameter.length ? i : i % parameter.length];
}
