// What the minimizers share: calling a script's function on a point, and optim()'s scaled view of that function.
#pragma once

#include <string.h>

#include "frontend/builtin.h"

static inline double *new_point(Runtime *rt, int64_t n) { return scratch_zeros(rt, n, sizeof(double)); }
static inline double *copy_point(double *to, const double *from, int64_t n) {
    return memmove(to, from, (size_t)n * sizeof *to);
}

// In order and in plain double precision, on which the path of a search depends.
static inline double dot(const double *x, const double *y, int64_t n) {
    double sum = 0;
    for (int64_t i = 0; i < n; i++) sum += x[i] * y[i];
    return sum;
}

static inline double clamp(double x, double lower, double upper) { return x < lower ? lower : x > upper ? upper : x; }

// f(x), where x gets these names, which may be NULL.
Value call_at(Runtime *rt, Value f, const double *x, int64_t n, Value names);
// The number of this name in a list.
double setting(Runtime *rt, Value settings, const char *name);

// Points here are the parameters divided by `parscale`, and values are divided by `fnscale`.
typedef struct Problem {
    Runtime *rt;
    Value fn, gr, names, settings;
    int64_t n;
    double fnscale;
    const double *parscale, *start, *lower, *upper;
    Value steps;              // of differences
    double *unscaled, *moved; // room for a point each
    bool traces;
} Problem;

double problem_value(const Problem *problem, const double *x);
void problem_gradient(const Problem *problem, const double *x, double *gradient);
// For annealing, where `gr` proposes the next point.
void problem_neighbour(const Problem *problem, const double *x, double *neighbour);

// Prints a part of optim()'s trace, where one was asked for.
void problem_trace(const Problem *problem, const char *format, ...) PRINTF_LIKE(2);
// The line for a step of a quasi-Newton method, where one is due, and the lines that end its trace.
void problem_trace_step(const Problem *problem, int32_t step, int width, double value);
void problem_trace_end(const Problem *problem, double value, int32_t steps, bool converged);

typedef struct Minimum {
    const double *par;
    double value;
    int32_t values, gradients; // how many were computed
    int32_t convergence;
    const char *message; // or NULL
} Minimum;

Minimum minimize_by_simplex(const Problem *problem);
Minimum minimize_by_variable_metric(const Problem *problem);
Minimum minimize_by_conjugate_gradients(const Problem *problem);
Minimum minimize_by_annealing(const Problem *problem);
Minimum minimize_within_bounds(const Problem *problem);
