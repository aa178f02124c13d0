// The loops of the scatterplot smoothers and of spline(). Points come in rising order of x.
#include "frontend/builtin.h"
#include "frontend/deferred.h"
#include "runtime/clones.h"
#include "runtime/loops.h"

typedef struct Points {
    const double *x, *y;
    int64_t count;
} Points;

static Points points_argument(const Call *call) {
    if (length_of(call->args[1]) != length_of(call->args[0])) raise_error(call->rt, "'x' and 'y' lengths differ");
    return (Points){reals(call->rt, call->args[0]), reals(call->rt, call->args[1]), length_of(call->args[0])};
}

// ---- lowess

// A point where a line is fitted, to the points from `first` up to `end`.
typedef struct Anchor {
    int64_t place, first, end;
    double radius;
} Anchor;

// Each is the last point within `delta` of the one before, or else the next distinct one. Returns how many there are.
static int64_t find_anchors(Points points, int64_t neighbours, double delta, Anchor *anchors) {
    const double *x = points.x;
    for (int64_t count = 0, place = 0, first = 0, end = 0;;) {
        double at = x[place];
        while (first + neighbours < points.count && at - x[first] > x[first + neighbours] - at) first++;
        double radius = fmax(at - x[first], x[first + neighbours - 1] - at);
        end = larger(end, first + neighbours);
        while (end < points.count && x[end] == at) end++;
        anchors[count++] = (Anchor){place, first, end, radius};
        while (place < points.count && x[place] == at) place++;
        if (place == points.count) return count;
        while (place + 1 < points.count && x[place + 1] <= at + delta) place++;
    }
}

// The value at the anchor of the line that is fitted with tricube weights times `trust`.
FOR_EACH_INSTRUCTION_SET
static double local_line(Points points, const double *trust, Anchor anchor) {
    double at = points.x[anchor.place], scale = anchor.radius > 0 ? 1 / anchor.radius : 0;
    double total = 0, centre = 0, square = 0, level = 0, cross = 0;
#pragma omp simd reduction(+ : total, centre, square, level, cross)
    for (int64_t i = anchor.first; i < anchor.end; i++) {
        double offset = points.x[i] - at, distance = fabs(offset) * scale, rest = 1 - distance * distance * distance;
        uint64_t near = -(uint64_t)(distance <= 0.001), inside = -(uint64_t)(distance <= 0.999);
        double weight =
            trust[i] * real_from_bits((real_bits(1) & near) | (real_bits(rest * rest * rest) & inside & ~near));
        total += weight;
        centre += weight * offset;
        square += weight * offset * offset;
        level += weight * points.y[i];
        cross += weight * offset * points.y[i];
    }
    if (total <= 0) return points.y[anchor.place];
    centre /= total;
    level /= total;
    double spread = square / total - centre * centre, least = 0.001 * (points.x[points.count - 1] - points.x[0]);
    return spread > least * least ? level - centre * (cross / total - centre * level) / spread : level;
}

// One round of lowess(): lines at the anchors, and straight stretches between them.
static Value local_lines(Call *call) {
    Runtime *rt = call->rt;
    Points points = points_argument(call);
    int64_t neighbours = count_argument(call, 3);
    if (length_of(call->args[2]) != points.count || neighbours < 1 || neighbours > points.count)
        raise_invalid_argument(call, 3);
    for (int64_t i = 0; i < points.count; i++)
        if (!isfinite(points.x[i] + points.y[i])) raise_error(rt, "'x' and 'y' must be finite");
    const double *trust = reals(rt, call->args[2]), *x = points.x;
    Anchor *anchors = SCRATCH(rt, Anchor, points.count);
    int64_t count = find_anchors(points, neighbours, real_argument(call, 4), anchors);
    Value result = vector_new(rt, T_REAL, points.count);
    double *fit = reals_mut(rt, result);
    EACH_TURN(rt, k, count, MANY_CHEAP_TURNS / neighbours + 2,
              fit[anchors[k].place] = interrupt_pending(rt) ? 0 : local_line(points, trust, anchors[k]));
    check_interrupt(rt);
    for (int64_t k = 0; k < count; k++) {
        int64_t left = anchors[k].place, right = k + 1 < count ? anchors[k + 1].place : points.count;
        double slope = k + 1 < count ? (fit[right] - fit[left]) / (x[right] - x[left]) : 0;
        for (int64_t i = left + 1; i < right; i++) fit[i] = fit[left] + slope * (x[i] - x[left]);
    }
    return result;
}

// ---- Others

// Weighted means of y around each of the rising places `at`. A normal kernel is cut off at four widths.
static Value kernel_means(Call *call) {
    Runtime *rt = call->rt;
    Points points = points_argument(call);
    const double *at = reals(rt, call->args[2]);
    bool normal = flag_argument(call, 4);
    double width = real_argument(call, 3), reach = normal ? 4 * width : width;
    Value result = vector_new(rt, T_REAL, length_of(call->args[2]));
    double *means = reals_mut(rt, result), *weights = SCRATCH(rt, double, points.count);
    KernelState state;
    kernel_state_reset(&state);
    for (int64_t k = 0, first = 0, end = 0; k < length_of(result); k++) {
        while (first < points.count && points.x[first] < at[k] - reach) first++;
        while (end < first || (end < points.count && points.x[end] <= at[k] + reach)) end++;
        const double *x = points.x + first, *y = points.y + first, centre = at[k], scale = 1 / width;
        double total = 0, sum = 0;
#pragma omp simd
        for (int64_t i = 0; i < end - first; i++)
            weights[i] = normal ? -0.5 * ((x[i] - centre) * scale) * ((x[i] - centre) * scale) : 0;
        Tile tile = tile_of_vector(weights, end - first);
        engine_kernels(rt)->unary(&state, UNARY_EXP, tile, operand_of_tile(tile));
#pragma omp simd reduction(+ : total, sum)
        for (int64_t i = 0; i < end - first; i++) total += weights[i], sum += weights[i] * y[i];
        means[k] = total > 0 ? sum / total : NA_REAL;
        check_interrupt(rt);
    }
    return result;
}

// Where the pools of adjacent violators end, given the running sums from 0.
static Value pool_ends(Call *call) {
    Runtime *rt = call->rt;
    const double *sums = reals(rt, call->args[0]);
    int32_t *ends = scratch_zeros(rt, length_of(call->args[0]) + 1, sizeof *ends), top = 0;
    for (int32_t i = 1; i < length_of(call->args[0]); i++) {
        while (top > 0 && (sums[ends[top]] - sums[ends[top - 1]]) / (ends[top] - ends[top - 1]) >
                              (sums[i] - sums[ends[top]]) / (i - ends[top]))
            top--;
        ends[++top] = i;
    }
    return integers_value(rt, ends, top + 1);
}

// Without pivoting.
static Value solve_tridiagonal(Call *call) {
    Runtime *rt = call->rt;
    int64_t n = length_of(call->args[3]);
    if (length_of(call->args[0]) != n - 1 || length_of(call->args[1]) != n || length_of(call->args[2]) != n - 1)
        raise_invalid_argument(call, 3);
    const double *below = reals(rt, call->args[0]), *above = reals(rt, call->args[2]);
    Value result = reals_value(rt, reals(rt, call->args[3]), n);
    double *b = reals_mut(rt, result), *diagonal = reals_mut(rt, reals_value(rt, reals(rt, call->args[1]), n));
    for (int64_t i = 0; i + 1 < n; i++) {
        double ratio = below[i] / diagonal[i];
        diagonal[i + 1] -= ratio * above[i];
        b[i + 1] -= ratio * b[i];
    }
    b[n - 1] /= diagonal[n - 1];
    for (int64_t i = n - 2; i >= 0; i--) b[i] = (b[i] - above[i] * b[i + 1]) / diagonal[i];
    return result;
}

// A derivative of the cubic with these curvatures at the ends of piece i, which goes on straight from `inside` to x.
static double cubic_at(Points knots, const double *curvature, int64_t i, double x, double inside, int derivative) {
    double h = knots.x[i + 1] - knots.x[i], t = inside - knots.x[i], jerk = (curvature[i + 1] - curvature[i]) / h;
    double start = (knots.y[i + 1] - knots.y[i]) / h - h * (2 * curvature[i] + curvature[i + 1]) / 6;
    double slope = start + t * (curvature[i] + t * jerk / 2);
    if (derivative == 0) return knots.y[i] + t * (start + t * (curvature[i] / 2 + t * jerk / 6)) + slope * (x - inside);
    return derivative == 1 ? slope : x != inside ? 0 : derivative == 2 ? curvature[i] + t * jerk : jerk;
}

static Value spline_values(Call *call) {
    Runtime *rt = call->rt;
    Points knots = points_argument(call);
    if (knots.count < 2 || length_of(call->args[2]) != knots.count) raise_invalid_argument(call, 2);
    const double *curvature = reals(rt, call->args[2]), *at = reals(rt, call->args[3]);
    if (length_of(call->args[6]) != length_of(call->args[3])) raise_invalid_argument(call, 6);
    const int32_t *passed = integers(rt, call->args[6]);
    int derivative = integer_argument(call, 4);
    bool natural = flag_argument(call, 5);
    Value result = vector_new(rt, T_REAL, length_of(call->args[3]));
    double *out = reals_mut(rt, result);
    EACH_TURN(rt, k, length_of(result), MANY_DEAR_TURNS, {
        int64_t piece = clamped(passed[k], 1, knots.count - 1) - 1;
        double inside = natural ? fmin(fmax(at[k], knots.x[0]), knots.x[knots.count - 1]) : at[k];
        out[k] = isnan(at[k]) ? at[k] : cubic_at(knots, curvature, piece, at[k], inside, derivative);
    });
    return result;
}

BUILTINS(smoothers) = {
    {".localLines", "x, y, trust, f, delta", local_lines},
    {".kernelMeans", "x, y, at, bandwidth, normal", kernel_means},
    {".poolEnds", "sums", pool_ends},
    {".solveTridiagonal", "below, diagonal, above, b", solve_tridiagonal},
    {".splineValues", "x, y, curvature, at, deriv, natural, passed", spline_values},
    {0},
};
