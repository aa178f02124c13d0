// The script's random stream. As in R, its state is the global variable .Random.seed, which may be saved and put back.
#pragma once

#include "backends/random/rmath.h"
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

// Raises `complaint` where v is not numeric.
Parameter parameter_of(Runtime *rt, Value v, const char *complaint);
