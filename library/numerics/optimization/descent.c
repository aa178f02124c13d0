// optim()'s gradient methods without bounds: algorithms 21 and 22 of Nash, Compact Numerical Methods for Computers
// (1990), whose choices of step and of stopping rule decide the digits and the counts that R users know.
#include "frontend/vm.h"
#include "library/numerics/optimization/problem.h"

typedef struct Descent {
    const Problem *problem;
    int64_t n;
    double *x, *gradient, *previous, *direction, *trial;
    double value, reltol, abstol, most;
    int32_t values, gradients;
} Descent;

static Descent descent_from_start(const Problem *problem) {
    Runtime *rt = problem->rt;
    int64_t n = problem->n;
    Value settings = problem->settings;
    return (Descent){problem,
                     n,
                     copy_point(new_point(rt, n), problem->start, n),
                     new_point(rt, n),
                     new_point(rt, n),
                     new_point(rt, n),
                     new_point(rt, n),
                     problem_value(problem, problem->start),
                     setting(rt, settings, "reltol"),
                     setting(rt, settings, "abstol"),
                     setting(rt, settings, "maxit"),
                     .values = 1};
}

static void renew_gradient(Descent *descent) {
    copy_point(descent->previous, descent->gradient, descent->n);
    problem_gradient(descent->problem, descent->x, descent->gradient);
}

// Returns whether the trial point differs from x.
static bool place_trial(Descent *descent, double step) {
    bool differs = false;
    for (int64_t i = 0; i < descent->n; i++) {
        descent->trial[i] = descent->x[i] + step * descent->direction[i];
        differs |= 10 + descent->trial[i] != 10 + descent->x[i];
    }
    return differs;
}

static double trial_value(Descent *descent) {
    descent->values++;
    return problem_value(descent->problem, descent->trial);
}

typedef struct Step {
    double length, value;
    bool moved; // false where the step vanished first
} Step;

// Shortens the step fivefold until the value falls by enough, and leaves the trial point there.
static Step backtrack(Descent *descent, double slope, double length) {
    double latest = descent->value;
    while (place_trial(descent, length)) {
        latest = trial_value(descent);
        if (isfinite(latest) && latest <= descent->value + slope * length * 1e-4) return (Step){length, latest, true};
        length *= 0.2;
    }
    return (Step){length, latest, false};
}

// ---- BFGS

static void set_identity(double *square, int64_t n) {
    memset(square, 0, (size_t)(n * n) * sizeof *square);
    for (int64_t i = 0; i < n; i++) square[i * n + i] = 1;
}

// After a step of this length. Returns false where the inverse Hessian would not stay positive definite.
static bool update_inverse(Descent *descent, double *inverse, double length) {
    int64_t n = descent->n;
    double *step = descent->direction, *change = descent->previous, *image = descent->trial;
    for (int64_t i = 0; i < n; i++) {
        step[i] *= length;
        change[i] = descent->gradient[i] - change[i];
    }
    double curvature = dot(step, change, n);
    if (!(curvature > 0)) return false;
    for (int64_t i = 0; i < n; i++) image[i] = dot(inverse + i * n, change, n);
    double scale = 1 + dot(image, change, n) / curvature;
    for (int64_t i = 0; i < n; i++) {
        for (int64_t j = 0; j <= i; j++) {
            inverse[i * n + j] += (scale * step[i] * step[j] - image[i] * step[j] - step[i] * image[j]) / curvature;
            inverse[j * n + i] = inverse[i * n + j];
        }
    }
    return true;
}

// Returns the length of the step, or 0 where it gained too little.
static double quasi_newton_step(Descent *descent, const double *inverse) {
    int64_t n = descent->n;
    for (int64_t i = 0; i < n; i++) descent->direction[i] = -dot(inverse + i * n, descent->gradient, n);
    double slope = dot(descent->direction, descent->gradient, n);
    if (!(slope < 0)) return 0;
    Step step = backtrack(descent, slope, 1);
    copy_point(descent->x, descent->trial, n);
    if (!isfinite(step.value)) return 0;
    bool is_close = fabs(step.value - descent->value) <= descent->reltol * (fabs(descent->value) + descent->reltol);
    if (step.moved || is_close) descent->value = step.value;
    return step.moved && step.value > descent->abstol && !is_close ? step.length : 0;
}

Minimum minimize_by_variable_metric(const Problem *problem) {
    Runtime *rt = problem->rt;
    Descent descent = descent_from_start(problem);
    if (descent.most == 0) return (Minimum){descent.x, descent.value, 1, 1};
    if (!isfinite(descent.value)) raise_error(rt, "initial value in 'vmmin' is not finite");
    double *inverse = new_point(rt, descent.n * descent.n);
    problem_trace(problem, "initial  value %f \n", descent.value);
    renew_gradient(&descent);
    int32_t steps = 1;
    for (int32_t restarted = 1;;) {
        problem_trace_step(problem, steps, 4, descent.value);
        bool fresh = restarted == steps;
        if (fresh) set_identity(inverse, descent.n);
        double length = quasi_newton_step(&descent, inverse);
        if (length > 0) renew_gradient(&descent);
        steps += length > 0;
        if (steps >= descent.most || (fresh && length == 0)) break;
        if (length == 0 || !update_inverse(&descent, inverse, length) || steps - restarted > 2 * descent.n)
            restarted = steps;
    }
    problem_trace_end(problem, descent.value, steps, steps < descent.most);
    return (Minimum){descent.x, descent.value, descent.values, steps, steps >= descent.most};
}

// ---- Conjugate gradients

// Backtracks, and then tries half that step. R does this where Nash fits a parabola. Returns 0 where x did not move.
static double halving_step(Descent *descent, double length) {
    double slope = dot(descent->direction, descent->gradient, descent->n);
    Step step = backtrack(descent, slope, length);
    if (!step.moved) return 0;
    descent->value = step.value;
    if (slope < 0) {
        place_trial(descent, step.length / 2);
        double halfway = trial_value(descent);
        if (halfway < step.value) descent->value = halfway;
    }
    if (descent->value == step.value) place_trial(descent, step.length);
    copy_point(descent->x, descent->trial, descent->n);
    return step.length;
}

// By the formula of Fletcher and Reeves (1), Polak and Ribiere (2) or Beale and Sorenson (3). Returns false where the
// gradient is too small to go on.
static bool turn_direction(Descent *descent, double type) {
    const double *gradient = descent->gradient, *previous = descent->previous;
    double above = 0, below = 0, *direction = descent->direction;
    for (int64_t i = 0; i < descent->n; i++) {
        above += gradient[i] * (type == 1 ? gradient[i] : gradient[i] - previous[i]);
        below += type == 3 ? direction[i] * (gradient[i] - previous[i]) : previous[i] * previous[i];
    }
    if (!(above > descent->reltol * (double)descent->n * sqrt(descent->reltol))) return false;
    for (int64_t i = 0; i < descent->n; i++)
        direction[i] = direction[i] * (below > 0 ? above / below : 1) - gradient[i];
    return true;
}

Minimum minimize_by_conjugate_gradients(const Problem *problem) {
    Runtime *rt = problem->rt;
    Descent descent = descent_from_start(problem);
    if (!isfinite(descent.value)) raise_error(rt, "Function cannot be evaluated at initial parameters");
    int64_t n = descent.n, cycle = 0;
    // Like R, this gives the point of the last gradient, which is one step behind the value where the iterations run
    // out.
    double *reported = copy_point(new_point(rt, n), descent.x, n), type = setting(rt, problem->settings, "type");
    do {
        for (int64_t i = 0; i < n; i++) descent.direction[i] = descent.gradient[i] = 0;
        double length = 1;
        for (cycle = 0; cycle < n; cycle++) {
            if (++descent.gradients > descent.most)
                return (Minimum){reported, descent.value, descent.values, descent.gradients, 1};
            renew_gradient(&descent);
            copy_point(reported, descent.x, n);
            length = turn_direction(&descent, type) ? fmin(1, 1.7 * halving_step(&descent, length)) : 0;
            if (length == 0) break;
        }
    } while (cycle > 0 && descent.value > descent.abstol);
    return (Minimum){reported, descent.value, descent.values, descent.gradients};
}
