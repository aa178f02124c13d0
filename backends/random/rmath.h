// What samsara takes from libRmath. That is under the GPL and has global state, so rmath.c alone touches it, and
// a build with SAMSARA_RMATH off answers each of these with an error.
#pragma once

#include "backends/kernels/kernels.h"
#include "backends/random/twister.h"
#include "runtime/runtime.h"

// A parameter of a distribution, which is recycled.
typedef struct Parameter {
    const double *cells;
    int64_t length;
} Parameter;

static inline double parameter_at(Parameter parameter, int64_t i) {
    if (parameter.length <= 1) return parameter.length == 1 ? parameter.cells[0] : NA_REAL;
    return parameter.cells[i < parameter.length ? i : i % parameter.length];
}

enum { RMATH_MOST_ARGUMENTS = 4 };

typedef struct RmathRequest {
    RmathFunction function;
    Parameter arguments[RMATH_MOST_ARGUMENTS]; // the numeric ones
    int argument_count;
    unsigned flags;
    Twister *twister;       // for a function that draws, else NULL
    const Kernels *kernels; // where their vector code is to take the ordinary cells, else NULL
} RmathRequest;

// Evaluates the function `count` times on recycled arguments, and raises the warnings that R would.
void rmath_evaluate(Runtime *rt, const char *name, const RmathRequest *request, double *out, int64_t count);
// The same for a few values. It raises nothing, and returns false where that would, unless it has drawn by then.
bool rmath_try(const RmathRequest *request, double *out, int64_t count);

// A step of a pass, for a function that rmath_fuses(). `out` may be an operand.
void rmath_tile(const Kernels *kernels, KernelState *state, RmathFunction function, unsigned flags, Tile out,
                const Operand *x);
// Whether this build has libRmath.
bool rmath_is_linked(void);

// For draws whose parameters depend on the draws before: runs `body` so many times. It may call rmath_draw(), and
// may raise nothing.
void rmath_run_draws(Runtime *rt, const char *name, Twister *twister, void (*body)(void *context), void *context,
                     int64_t count);
// `count` is the number of parameters that the function takes.
double rmath_draw(RmathFunction function, int count, const double *parameters);
