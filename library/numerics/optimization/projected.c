// The method of nlm() and nlminb(): quasi-Newton steps in the parameters that no bound holds, projected back into the
// bounds (Bertsekas, 1982). A point where the function is not finite only shortens the step.
#include <float.h>
#include <lapacke.h>

#include "frontend/vm.h"
#include "library/numerics/optimization/problem.h"
#include "library/vectors/cells.h"

typedef struct Walk {
    Runtime *rt;
    Value problem, names, f;
    int64_t n;
    const double *lower, *upper, *sizes; // the last are the parameters' typical ones
    double *x, *slope, *direction, *trial;
    double value;
    double *curvature; // the estimate of the Hessian, once there is one
    int32_t values;
} Walk;

static double value_at(Walk *walk, const double *x) {
    Runtime *rt = walk->rt;
    Scope scope = scope_open(rt);
    Value y = call_at(rt, walk->f, x, walk->n, walk->names);
    if (length_of(y) != 1 || !is_number(y) || (type_of(y) == T_LOGICAL && as_logical(rt, y) != NA_INT))
        raise_error(rt, "invalid function value in '%s' optimizer",
                    as_string(rt, list_get(rt, walk->problem, "caller")));
    double value = as_real(rt, y);
    scope_close(rt, scope);
    walk->values++;
    return value;
}

// What the problem's "gradient" or "hessian" gives at x, or NULL where it has none.
static const double *given_derivative(const Walk *walk, const char *name, int64_t count) {
    Value f = list_get(walk->rt, walk->problem, name);
    Value given = is_null(f) ? NIL : call_at(walk->rt, f, walk->x, walk->n, walk->names);
    if (is_null(given)) return NULL;
    if (!is_number(given)) given = CALL_BASE(walk->rt, "as.double", given);
    if (length_of(given) != count) raise_error(walk->rt, "the %s has the wrong length", name);
    return reals(walk->rt, given);
}

// A central difference, or a one-sided one beside a bound or the edge of the function's domain.
static double difference_slope(Walk *walk, int64_t i) {
    double x = walk->x[i], step = cbrt(DBL_EPSILON) * fmax(fabs(x), walk->sizes[i] / 100);
    double ends[] = {fmax(x - step, walk->lower[i]), fmin(x + step, walk->upper[i])}, heights[2];
    for (int side = 0; side < 2; side++) {
        walk->x[i] = ends[side];
        heights[side] = value_at(walk, walk->x);
        if (!isfinite(heights[side])) ends[side] = x, heights[side] = walk->value;
    }
    walk->x[i] = x;
    return ends[0] == ends[1] ? 0 : (heights[1] - heights[0]) / (ends[1] - ends[0]);
}

static void find_slope(Walk *walk) {
    const double *given = given_derivative(walk, "gradient", walk->n);
    for (int64_t i = 0; i < walk->n; i++) {
        walk->slope[i] = given ? given[i] : difference_slope(walk, i);
        if (!isfinite(walk->slope[i])) raise_error(walk->rt, "NA/NaN gradient evaluation");
    }
}

static bool is_free(const Walk *walk, int64_t i) {
    return !(walk->x[i] <= walk->lower[i] && walk->slope[i] > 0) &&
           !(walk->x[i] >= walk->upper[i] && walk->slope[i] < 0);
}

static inline double scale_of(const Walk *walk, int64_t i) { return fmax(fabs(walk->x[i]), walk->sizes[i]); }

// The largest change of the value for a relative change of a free parameter (Dennis and Schnabel, 1983).
static double steepness(const Walk *walk) {
    double steepest = 0;
    for (int64_t i = 0; i < walk->n; i++)
        if (is_free(walk, i)) steepest = fmax(steepest, fabs(walk->slope[i]) * scale_of(walk, i));
    return steepest;
}

// Returns false where the Hessian is missing, or is not positive definite in the free parameters.
static bool find_newton_direction(Walk *walk, const double *hessian) {
    if (!hessian) return false;
    int64_t n = walk->n;
    double *system = new_point(walk->rt, n * n);
    for (int64_t j = 0; j < n; j++) {
        for (int64_t i = 0; i <= j; i++)
            system[j * n + i] = is_free(walk, i) && is_free(walk, j) ? hessian[j * n + i] : i == j;
        walk->direction[j] = is_free(walk, j) ? -walk->slope[j] : 0;
    }
    int order = (int)n;
    return LAPACKE_dposv_work(LAPACK_COL_MAJOR, 'U', order, 1, system, order, walk->direction, order) == 0 &&
           isfinite(dot(walk->direction, walk->direction, n));
}

// Starts the estimate of the Hessian afresh.
static void head_downhill(Walk *walk, double *room) {
    int64_t n = walk->n;
    double norm = 0;
    for (int64_t i = 0; i < n; i++) norm = hypot(norm, is_free(walk, i) * walk->slope[i] * walk->sizes[i]);
    walk->curvature = memset(room, 0, (size_t)(n * n) * sizeof *room);
    for (int64_t i = 0; i < n; i++) {
        walk->curvature[i * n + i] = norm / (walk->sizes[i] * walk->sizes[i]);
        walk->direction[i] = -(double)is_free(walk, i) * walk->slope[i] / walk->curvature[i * n + i];
    }
}

// Moves by the first of ever shorter steps that falls by enough, and leaves that step as the direction. Returns false
// where it vanishes first.
static bool take_step(Walk *walk) {
    int64_t n = walk->n;
    double *direction = walk->direction, reach = 0;
    for (int64_t i = 0; i < n; i++) reach = fmax(reach, fabs(direction[i]) / scale_of(walk, i));
    double length =
        fmin(1, fmin(setting(walk->rt, walk->problem, "longest") / sqrt(dot(direction, direction, n)), 10 / reach));
    while (length * reach > 1e-14) {
        double expected = 0;
        for (int64_t i = 0; i < n; i++) {
            walk->trial[i] = clamp(walk->x[i] + length * direction[i], walk->lower[i], walk->upper[i]);
            expected += walk->slope[i] * (walk->trial[i] - walk->x[i]);
        }
        double there = value_at(walk, walk->trial);
        length /= 3;
        if (!(isfinite(there) && there < walk->value + 1e-4 * fmin(0, expected))) continue;
        for (int64_t i = 0; i < n; i++) direction[i] = walk->trial[i] - walk->x[i];
        copy_point(walk->x, walk->trial, n);
        walk->value = there;
        return true;
    }
    return false;
}

// The BFGS update, with Powell's damping to keep the matrix positive definite. `change` comes as the earlier slope.
static void update_curvature(Walk *walk, double *change) {
    int64_t n = walk->n;
    double *step = walk->direction, *expected = walk->trial;
    for (int64_t i = 0; i < n; i++) {
        change[i] = walk->slope[i] - change[i];
        expected[i] = dot(walk->curvature + i * n, step, n);
    }
    double bend = dot(step, expected, n), seen = dot(step, change, n);
    if (!(bend > 0)) return;
    for (int64_t i = 0; seen <= 0 && i < n; i++)
        change[i] = expected[i] + 0.8 * bend / (bend - seen) * (change[i] - expected[i]);
    seen = dot(step, change, n);
    for (int64_t j = 0; j < n; j++)
        for (int64_t i = 0; i < n; i++)
            walk->curvature[j * n + i] += change[i] * change[j] / seen - expected[i] * expected[j] / bend;
}

static bool is_done(const Walk *walk, double fall) {
    Runtime *rt = walk->rt;
    Value done =
        call_function(rt, list_get(rt, walk->problem, "isDone"),
                      ARGUMENTS(reals_value(rt, walk->x, walk->n), real_value(walk->value), real_value(steepness(walk)),
                                reals_value(rt, walk->direction, walk->n), real_value(fall)));
    return as_logical(rt, done) == 1;
}

// Returns how the walk ended, or NULL where it goes on.
static const char *iterate(Walk *walk, double *room) {
    int64_t n = walk->n;
    double before = walk->value, *earlier_slope = copy_point(new_point(walk->rt, n), walk->slope, n);
    bool has_direction = find_newton_direction(walk, given_derivative(walk, "hessian", n * n)) ||
                         find_newton_direction(walk, walk->curvature);
    if (!has_direction || !take_step(walk)) {
        head_downhill(walk, room);
        if (!take_step(walk)) return "stalled";
    }
    find_slope(walk);
    if (is_done(walk, before - walk->value)) return "done";
    if (walk->curvature) update_curvature(walk, earlier_slope);
    return NULL;
}

static Walk walk_from(Runtime *rt, Value problem, Value start) {
    int64_t n = length_of(start);
    Walk walk = {rt,
                 problem,
                 names_of(rt, start),
                 list_get(rt, problem, "value"),
                 n,
                 recycled_cells(rt, list_get(rt, problem, "lower"), T_REAL, n),
                 recycled_cells(rt, list_get(rt, problem, "upper"), T_REAL, n),
                 recycled_cells(rt, list_get(rt, problem, "sizes"), T_REAL, n),
                 new_point(rt, n),
                 new_point(rt, n),
                 new_point(rt, n),
                 new_point(rt, n)};
    const double *x = reals(rt, start);
    for (int64_t i = 0; i < n; i++) {
        if (walk.lower[i] > walk.upper[i]) raise_error(rt, "inconsistent bounds");
        walk.x[i] = clamp(x[i], walk.lower[i], walk.upper[i]);
    }
    walk.value = value_at(&walk, walk.x);
    if (!isfinite(walk.value)) raise_error(rt, "function cannot be evaluated at initial parameters");
    find_slope(&walk);
    return walk;
}

// The problem is a list of value(x), perhaps gradient(x) and hessian(x), lower, upper, sizes, the longest step, the
// caller's name, and isDone(x, value, steepness, step, fall), which is asked after each step.
static Value projected_minimum(Call *call) {
    Runtime *rt = call->rt;
    Walk walk = walk_from(rt, call->args[0], call->args[1]);
    double *room = new_point(rt, walk.n * walk.n), limit = real_argument(call, 2);
    const char *ending = NULL;
    int32_t iterations = 0;
    while (!ending) {
        Scope scope = scope_open(rt);
        double before = walk.value;
        ending = steepness(&walk) == 0 ? "done" : iterations >= limit ? "limit" : iterate(&walk, room);
        iterations += walk.value < before;
        scope_close(rt, scope);
    }
    return LIST_OF(rt, {"x", reals_value(rt, walk.x, walk.n)}, {"value", real_value(walk.value)},
                   {"slope", reals_value(rt, walk.slope, walk.n)}, {"steepness", real_value(steepness(&walk))},
                   {"iterations", integer_value(iterations)}, {"values", integer_value(walk.values)},
                   {"ending", string_value(rt, ending)});
}

BUILTINS(projected) = {
    {".projectedMinimum", "problem, start, limit", projected_minimum},
    {0},
};
