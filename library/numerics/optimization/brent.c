// Minima and roots of a function of one number, by Brent's methods (Algorithms for Minimization without Derivatives,
// 1973).
#include <float.h>

#include "frontend/builtin.h"
#include "frontend/vm.h"

typedef struct Sample {
    double x, y;
} Sample;

// A value that is not finite is replaced by the largest finite one, as R does.
static Sample sample_at(Runtime *rt, Value f, double x, bool seeks_root) {
    Scope scope = scope_open(rt);
    Value result = call_function(rt, f, ARGUMENTS(real_value(x)));
    if (length_of(result) != 1 || !is_type_in(result, T_INTEGER, T_REAL))
        raise_error(rt, "invalid function value in '%s'", seeks_root ? "zeroin" : "optimize");
    double y = as_real(rt, result);
    scope_close(rt, scope);
    if (isfinite(y)) return (Sample){x, y};
    bool falls = seeks_root && y < 0;
    raise_warning(rt, "%s",
                  falls ? "-Inf replaced by maximally negative value" : "NA/Inf replaced by maximum positive value");
    return (Sample){x, falls ? -DBL_MAX : DBL_MAX};
}

static double at_least(double step, double least) { return fabs(step) >= least ? step : step > 0 ? least : -least; }

// ---- Minima

// The step from the best of three points to the vertex of their parabola, or NaN where that lies outside the interval
// or is not under half of the step `allowed`.
static double parabolic_step(const Sample best[3], double lower, double upper, double allowed) {
    double x = best[0].x, r = (x - best[1].x) * (best[0].y - best[2].y), q = (x - best[2].x) * (best[0].y - best[1].y);
    double p = (x - best[2].x) * q - (x - best[1].x) * r;
    q = 2 * (q - r);
    if (!isfinite(p) || !isfinite(q)) return NAN;
    p = q > 0 ? -p : p;
    q = fabs(q);
    return fabs(p) < fabs(q * 0.5 * allowed) && p > q * (lower - x) && p < q * (upper - x) ? p / q : NAN;
}

// `best` holds the best point, the second best and the one before that.
static void rank_sample(Sample best[3], Sample latest) {
    int place = latest.y <= best[0].y                                                       ? 0
                : latest.y <= best[1].y || best[1].x == best[0].x                           ? 1
                : latest.y <= best[2].y || best[2].x == best[0].x || best[2].x == best[1].x ? 2
                                                                                            : 3;
    for (int k = 2; k >= place; k--) best[k] = k > place ? best[k - 1] : latest;
}

static Value brent_minimum(Call *call) {
    Runtime *rt = call->rt;
    Value f = function_argument(call, 0);
    double lower = real_argument(call, 1), upper = real_argument(call, 2), tolerance = real_argument(call, 3);
    double golden = (3 - sqrt(5)) / 2, step = 0, earlier = 0;
    Sample first = sample_at(rt, f, lower + golden * (upper - lower), false), best[3] = {first, first, first};
    for (;;) {
        double x = best[0].x, middle = (lower + upper) / 2, least = sqrt(DBL_EPSILON) * fabs(x) + tolerance / 3;
        if (!(fabs(x - middle) > 2 * least - (upper - lower) / 2)) return real_value(x);
        double parabolic = fabs(earlier) > least ? parabolic_step(best, lower, upper, earlier) : NAN;
        earlier = isnan(parabolic) ? (x < middle ? upper : lower) - x : step;
        step = isnan(parabolic) ? golden * earlier : parabolic;
        if (x + parabolic - lower < 2 * least || upper - (x + parabolic) < 2 * least)
            step = x < middle ? least : -least;
        Sample latest = sample_at(rt, f, x + at_least(step, least), false);
        bool improves = latest.y <= best[0].y;
        *((latest.x < x) == improves ? &upper : &lower) = improves ? x : latest.x;
        rank_sample(best, latest);
    }
}

// ---- Roots

// The step from b by the secant, or by inverse quadratic interpolation where a and c differ; NaN where it is not safe.
static double interpolated_step(Sample a, Sample b, Sample c, double least) {
    double s = b.y / a.y, p = (c.x - b.x) * s, q = 1 - s;
    if (a.x != c.x) {
        double t = a.y / c.y, r = b.y / c.y;
        p = s * ((c.x - b.x) * t * (t - r) - (b.x - a.x) * (r - 1));
        q = (t - 1) * (r - 1) * (s - 1);
    }
    q = p > 0 ? -q : q;
    p = fabs(p);
    return p < 0.75 * (c.x - b.x) * q - fabs(least * q) / 2 && p < fabs((b.x - a.x) * q / 2) ? p / q : NAN;
}

static Value root_value(Runtime *rt, double root, int32_t steps, double precision) {
    return LIST_OF(rt, {"root", real_value(root)}, {"steps", integer_value(steps)},
                   {"precision", real_value(precision)});
}

// b is the best estimate, a the one before, and the root lies between b and c.
static Value brent_root(Call *call) {
    Runtime *rt = call->rt;
    Value f = function_argument(call, 0);
    Sample a = {real_argument(call, 1), real_argument(call, 3)}, b = {real_argument(call, 2), real_argument(call, 4)},
           c = a;
    double tolerance = real_argument(call, 5);
    int32_t most = integer_argument(call, 6);
    if (a.y == 0 || b.y == 0) return root_value(rt, a.y == 0 ? a.x : b.x, 0, 0);
    for (int64_t steps = 0; steps <= most; steps++) {
        double previous = b.x - a.x;
        if (fabs(c.y) < fabs(b.y)) a = b, b = c, c = a;
        double least = 2 * DBL_EPSILON * fabs(b.x) + tolerance / 2;
        if (fabs(c.x - b.x) / 2 <= least || b.y == 0) return root_value(rt, b.x, (int32_t)steps, fabs(c.x - b.x));
        double step = fabs(previous) >= least && fabs(a.y) > fabs(b.y) ? interpolated_step(a, b, c, least) : NAN;
        a = b;
        b = sample_at(rt, f, b.x + at_least(isnan(step) ? (c.x - b.x) / 2 : step, least), true);
        if ((b.y > 0 && c.y > 0) || (b.y < 0 && c.y < 0)) c = a;
    }
    raise_warning(rt, "_NOT_ converged in %d iterations", most);
    return root_value(rt, b.x, most, -1);
}

BUILTINS(brent) = {
    {".brentMinimum", "f, lower, upper, tol", brent_minimum},
    {".brentRoot", "f, lower, upper, f.lower, f.upper, tol, maxiter", brent_root},
    {0},
};
