// The function that optim() minimizes, its gradient and its Hessian.
#include "library/numerics/optimization/problem.h"

#include <stdarg.h>
#include <stdio.h>

#include "frontend/vm.h"
#include "library/vectors/cells.h"

Value call_at(Runtime *rt, Value f, const double *x, int64_t n, Value names) {
    Value point = reals_value(rt, x, n);
    if (!is_null(names)) attr_set(rt, point, SYM(rt, names), names);
    return call_function(rt, f, ARGUMENTS(unbox_if_scalar(point)));
}

double setting(Runtime *rt, Value settings, const char *name) { return as_real(rt, list_get(rt, settings, name)); }

static Value call_unscaled(const Problem *problem, Value f, const double *x) {
    for (int64_t i = 0; i < problem->n; i++) {
        problem->unscaled[i] = x[i] * problem->parscale[i];
        if (!isfinite(problem->unscaled[i])) raise_error(problem->rt, "non-finite value supplied by optim");
    }
    return call_at(problem->rt, f, problem->unscaled, problem->n, problem->names);
}

double problem_value(const Problem *problem, const double *x) {
    Runtime *rt = problem->rt;
    Scope scope = scope_open(rt);
    Value y = call_unscaled(problem, problem->fn, x);
    if (length_of(y) != 1)
        raise_error(rt, "objective function in optim evaluates to length %lld not 1", (long long)length_of(y));
    double value = as_real(rt, is_number(y) ? y : CALL_BASE(rt, "as.double", y));
    scope_close(rt, scope);
    return value / problem->fnscale;
}

// What `gr` gives, which lives in the current scope.
static const double *given_vector(const Problem *problem, const double *x) {
    Runtime *rt = problem->rt;
    Value given = call_unscaled(problem, problem->gr, x);
    if (!is_number(given)) given = CALL_BASE(rt, "as.double", given);
    if (length_of(given) != problem->n)
        raise_error(rt, "gradient in optim evaluated to length %lld not %lld", (long long)length_of(given),
                    (long long)problem->n);
    return reals(rt, given);
}

// Central differences, whose steps stop at the bounds.
static void difference_gradient(const Problem *problem, const double *x, double *gradient) {
    Runtime *rt = problem->rt;
    if (length_of(problem->steps) != problem->n) raise_error(rt, "'ndeps' is of the wrong length");
    const double *steps = reals(rt, problem->steps), *lower = problem->lower, *upper = problem->upper;
    double *moved = copy_point(problem->moved, x, problem->n);
    for (int64_t i = 0; i < problem->n; i++) {
        moved[i] = fmin(x[i] + steps[i], upper[i]);
        double ahead = problem_value(problem, moved);
        moved[i] = fmax(x[i] - steps[i], lower[i]);
        double behind = problem_value(problem, moved);
        moved[i] = x[i];
        gradient[i] = (ahead - behind) / (fmin(steps[i], upper[i] - x[i]) + fmin(steps[i], x[i] - lower[i]));
        if (!isfinite(gradient[i])) raise_error(rt, "non-finite finite-difference value [%lld]", (long long)i + 1);
    }
}

void problem_gradient(const Problem *problem, const double *x, double *gradient) {
    Scope scope = scope_open(problem->rt);
    if (is_null(problem->gr)) {
        difference_gradient(problem, x, gradient);
    } else {
        const double *given = given_vector(problem, x);
        for (int64_t i = 0; i < problem->n; i++) gradient[i] = given[i] * problem->parscale[i] / problem->fnscale;
    }
    scope_close(problem->rt, scope);
}

void problem_neighbour(const Problem *problem, const double *x, double *neighbour) {
    Problem nameless = *problem; // R gives a move the bare numbers
    nameless.names = NIL;
    const double *given = given_vector(&nameless, x);
    for (int64_t i = 0; i < problem->n; i++) neighbour[i] = given[i] / problem->parscale[i];
}

static const double *scaled(const Problem *problem, Value v) {
    const double *cells = recycled_cells(problem->rt, v, T_REAL, problem->n);
    double *point = new_point(problem->rt, problem->n);
    for (int64_t i = 0; i < problem->n; i++) point[i] = cells[i] / problem->parscale[i];
    return point;
}

void problem_trace(const Problem *problem, const char *format, ...) {
    if (!problem->traces) return;
    char text[1024]; // two numbers of 309 digits fit
    va_list values;
    va_start(values, format);
    vsnprintf(text, sizeof text, format, values);
    va_end(values);
    CALL_BASE(problem->rt, "cat", string_value(problem->rt, text));
}

void problem_trace_step(const Problem *problem, int32_t step, int width, double value) {
    if (problem->traces && fmod(step, setting(problem->rt, problem->settings, "REPORT")) == 0)
        problem_trace(problem, "iter%*d value %f\n", width, step, value);
}

void problem_trace_end(const Problem *problem, double value, int32_t steps, bool converged) {
    problem_trace(problem, "final  value %f \n", value);
    if (converged)
        problem_trace(problem, "converged\n");
    else
        problem_trace(problem, "stopped after %d iterations\n", steps);
}

static Problem problem_of(const Call *call, Value lower, Value upper) {
    Runtime *rt = call->rt;
    Value par = call->args[0], settings = call->args[3], parscale = list_get(rt, settings, "parscale");
    int64_t n = length_of(par);
    if (length_of(parscale) != n) raise_error(rt, "'parscale' is of the wrong length");
    Problem problem = {rt,
                       function_argument(call, 1),
                       call->args[2],
                       names_of(rt, par),
                       settings,
                       n,
                       setting(rt, settings, "fnscale"),
                       reals(rt, parscale),
                       .steps = list_get(rt, settings, "ndeps"),
                       .unscaled = new_point(rt, n),
                       .moved = new_point(rt, n),
                       .traces = setting(rt, settings, "trace") > 0};
    problem.start = scaled(&problem, par);
    problem.lower = scaled(&problem, lower);
    problem.upper = scaled(&problem, upper);
    return problem;
}

static Value minimize(Call *call) {
    static const char *const names[] = {"Nelder-Mead", "BFGS", "CG", "SANN", "L-BFGS-B", NULL};
    static Minimum (*const methods[])(const Problem *) = {minimize_by_simplex, minimize_by_variable_metric,
                                                          minimize_by_conjugate_gradients, minimize_by_annealing,
                                                          minimize_within_bounds};
    Runtime *rt = call->rt;
    Problem problem = problem_of(call, call->args[4], call->args[5]);
    Minimum found = methods[choice_argument(call, 6, names)](&problem);
    for (int64_t i = 0; i < problem.n; i++) problem.unscaled[i] = found.par[i] * problem.parscale[i];
    return LIST_OF(rt, {"par", reals_value(rt, problem.unscaled, problem.n)},
                   {"value", real_value(found.value * problem.fnscale)},
                   {"counts", integers_value(rt, (int32_t[]){found.values, found.gradients}, 2)},
                   {"convergence", integer_value(found.convergence)},
                   {"message", found.message ? string_value(rt, found.message) : NIL});
}

// Column i is the change of the gradient along parameter i, so the matrix is only nearly symmetric.
static Value gradient_differences(Call *call) {
    Runtime *rt = call->rt;
    Problem problem = problem_of(call, real_value(-INFINITY), real_value(INFINITY));
    int64_t n = problem.n;
    if (length_of(problem.steps) != n) raise_error(rt, "'ndeps' is of the wrong length");
    const double *steps = reals(rt, problem.steps), *scale = problem.parscale;
    Value result = matrix_new(rt, T_REAL, n, n);
    double *x = copy_point(new_point(rt, n), problem.start, n), *behind = new_point(rt, n);
    for (int64_t i = 0; i < n; i++) {
        double *column = reals_mut(rt, result) + i * n, step = steps[i] / scale[i];
        x[i] = problem.start[i] + step;
        problem_gradient(&problem, x, column);
        x[i] = problem.start[i] - step;
        problem_gradient(&problem, x, behind);
        x[i] = problem.start[i];
        for (int64_t j = 0; j < n; j++)
            column[j] = problem.fnscale * (column[j] - behind[j]) / (2 * step * scale[i] * scale[j]);
    }
    return result;
}

BUILTINS(optim) = {
    {".minimize", "par, fn, gr, settings, lower, upper, method", minimize},
    {".gradientDifferences", "par, fn, gr, settings", gradient_differences},
    {0},
};
