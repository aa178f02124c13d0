// Adaptive quadrature after QUADPACK's QAGS and QAGI (Piessens, de Doncker, Ueberhuber and Kahaner, 1983):
// Gauss-Kronrod rules on ever smaller intervals, and Wynn's epsilon algorithm to extrapolate at singularities.
#include <float.h>

#include "frontend/vm.h"
#include "library/numerics/optimization/problem.h"

enum { MOST_NODES = 21, MOST_TERMS = 50 };

// A symmetric rule: its nodes from 1 down to 0, their weights, and those of the Gauss rule on every other one.
typedef struct Rule {
    int count;
    double nodes[11], weights[11], gauss[11];
} Rule;

static const Rule KRONROD_21 = {21,
                                {0.995657163025808081, 0.973906528517171720, 0.930157491355708226, 0.865063366688984511,
                                 0.780817726586416897, 0.679409568299024406, 0.562757134668604683, 0.433395394129247191,
                                 0.294392862701460198, 0.148874338981631211, 0},
                                {0.011694638867371874, 0.032558162307964727, 0.054755896574351996, 0.075039674810919953,
                                 0.093125454583697606, 0.109387158802297642, 0.123491976262065851, 0.134709217311473326,
                                 0.142775938577060081, 0.147739104901338491, 0.149445554002916906},
                                {0, 0.066671344308688138, 0, 0.149451349150580593, 0, 0.219086362515982044, 0,
                                 0.269266719309996355, 0, 0.295524224714752870, 0}};

static const Rule KRONROD_15 = {
    15,
    {0.991455371120812639, 0.949107912342758525, 0.864864423359769073, 0.741531185599394440, 0.586087235467691130,
     0.405845151377397167, 0.207784955007898468, 0},
    {0.022935322010529225, 0.063092092629978553, 0.104790010322250184, 0.140653259715525919, 0.169004726639267903,
     0.190350578064785410, 0.204432940075298892, 0.209482141084727828},
    {0, 0.129484966168869693, 0, 0.279705391489276668, 0, 0.381830050505118945, 0, 0.417959183673469388}};

// ---- One interval

typedef struct Integrand {
    Runtime *rt;
    Value f;
    double lower, upper;
    const Rule *rule;
} Integrand;

static void add_values(const Integrand *integrand, const double *x, double *y) {
    Runtime *rt = integrand->rt;
    int count = integrand->rule->count;
    Scope scope = scope_open(rt);
    Value result = call_at(rt, integrand->f, x, count, NIL);
    if (length_of(result) != count) raise_error(rt, "evaluation of function gave a result of wrong length");
    if (!is_number(result)) raise_error(rt, "evaluation of function gives a result of incorrect type");
    const double *values = reals(rt, result);
    for (int i = 0; i < count; i++) {
        if (!isfinite(values[i])) raise_error(rt, "non-finite function value");
        y[i] += values[i];
    }
    scope_close(rt, scope);
}

// (1 - t) / t maps (0, 1] onto the half-line.
static void add_folded_values(const Integrand *integrand, const double *t, double *y) {
    double lower = integrand->lower, upper = integrand->upper, x[MOST_NODES] = {0};
    double origin = isfinite(lower) ? lower : isfinite(upper) ? upper : 0;
    int count = integrand->rule->count;
    for (int way = 1; way >= -1; way -= 2) {
        if (lower != way * INFINITY && upper != way * INFINITY) continue;
        for (int i = 0; i < count; i++) x[i] = origin + way * ((1 - t[i]) / t[i]);
        add_values(integrand, x, y);
    }
    for (int i = 0; i < count; i++) y[i] = ((upper > lower) - (upper < lower)) * y[i] / t[i] / t[i];
}

typedef struct Piece {
    double from, to, area, error;
    double size, spread; // the integrals of |f| and of |f - its mean|
} Piece;

static Piece piece_between(const Integrand *integrand, double from, double to) {
    const Rule *rule = integrand->rule;
    double half = (to - from) / 2, x[MOST_NODES] = {0}, y[MOST_NODES] = {0};
    int last = rule->count - 1;
    for (int i = 0; i <= last; i++)
        x[i] = (from + to) / 2 + half * (2 * i < last ? -rule->nodes[i] : rule->nodes[last - i]);
    (rule == &KRONROD_21 ? add_values : add_folded_values)(integrand, x, y);
    long double sum = 0, gauss = 0, size = 0, spread = 0;
    for (int i = 0; i <= last; i++) {
        int node = 2 * i < last ? i : last - i;
        sum += rule->weights[node] * y[i];
        gauss += rule->gauss[node] * y[i];
        size += rule->weights[node] * fabs(y[i]);
    }
    for (int i = 0; i <= last; i++) spread += rule->weights[2 * i < last ? i : last - i] * fabs(y[i] - (double)sum / 2);
    Piece piece = {from,
                   to,
                   (double)sum * half,
                   fabs(((double)sum - (double)gauss) * half),
                   (double)size * fabs(half),
                   (double)spread * fabs(half)};
    if (piece.spread != 0) piece.error = piece.spread * fmin(1, pow(200 * piece.error / piece.spread, 1.5));
    piece.error = fmax(piece.error, 50 * DBL_EPSILON * piece.size);
    return piece;
}

// ---- Extrapolation

typedef struct Estimate {
    double value, error;
} Estimate;

static const Estimate NO_ESTIMATE = {NAN, INFINITY};

// The limit of a sequence, by the entry of Wynn's table that differs least from its neighbours. Returns whether the
// table has converged to rounding.
static bool wynn_limit(const double *terms, int count, Estimate *best) {
    double odd[MOST_TERMS + 1] = {0}, even[MOST_TERMS];
    copy_point(even, terms, count);
    *best = (Estimate){terms[count - 1], INFINITY};
    for (; count >= 3; count -= 2) {
        double a = even[count - 3], b = even[count - 2], c = even[count - 1], change = fabs(b - a) + fabs(c - b);
        double rounding = fmax(fabs(a), fmax(fabs(b), fabs(c))) * DBL_EPSILON;
        int settled = (fabs(b - a) <= rounding) + (fabs(c - b) <= rounding);
        if (settled == 2) *best = (Estimate){c, change};
        if (settled) return settled == 2;
        for (int i = 0; i < count - 1; i++) odd[i] = odd[i + 1] + 1 / (even[i + 1] - even[i]);
        for (int i = 0; i < count - 2; i++) even[i] = even[i + 1] + 1 / (odd[i + 1] - odd[i]);
        double estimate = even[count - 3];
        if (!(fabs(b / (estimate - b)) > 1e-4)) break;
        change += fabs(estimate - c);
        if (change <= best->error) *best = (Estimate){estimate, change};
    }
    return false;
}

typedef struct Sequence {
    double terms[MOST_TERMS], limits[3];
    int count, limit_count;
    Estimate best;
} Sequence;

// The error of a limit is judged by the three before.
static void extrapolate(Sequence *sequence, double term) {
    if (sequence->count == MOST_TERMS) copy_point(sequence->terms, sequence->terms + 1, --sequence->count);
    sequence->terms[sequence->count++] = term;
    Estimate limit;
    if (!wynn_limit(sequence->terms, sequence->count, &limit)) {
        limit.error = sequence->limit_count < 3 ? INFINITY : 0;
        for (int k = 0; k < 3; k++) limit.error += fabs(limit.value - sequence->limits[k]);
    }
    sequence->limits[sequence->limit_count++ % 3] = limit.value;
    limit.error = fmax(limit.error, 5 * DBL_EPSILON * fabs(limit.value));
    if (limit.error < sequence->best.error) sequence->best = limit;
}

// ---- Subdivision

typedef struct Partition {
    Integrand integrand;
    double absolute, relative; // tolerances
    Piece whole, *pieces;
    int64_t count, capacity;
} Partition;

static double tolerance(const Partition *partition, double area) {
    return fmax(partition->absolute, partition->relative * fabs(area));
}

// The sums over the pieces that are wider than `width`, and the one of them with the largest error.
static Estimate survey(const Partition *partition, double width, int64_t *worst) {
    long double area = 0, error = 0;
    double largest = -1;
    for (int64_t k = 0; k < partition->count; k++) {
        const Piece *piece = &partition->pieces[k];
        if (!(fabs(piece->to - piece->from) > width)) continue;
        area += piece->area;
        error += piece->error;
        if (piece->error > largest) *worst = k;
        largest = fmax(largest, piece->error);
    }
    return (Estimate){(double)area, (double)error};
}

// Chooses between the plain sum and the extrapolated one, and distrusts the latter where the two are far apart.
static Value result_of(const Partition *partition, Estimate limit, const char *failure) {
    Runtime *rt = partition->integrand.rt;
    Estimate sum = survey(partition, -1, &(int64_t){0});
    bool plain = isnan(limit.value) || (failure && limit.error / fabs(limit.value) > sum.error / fabs(sum.value));
    if (!plain) {
        Piece whole = partition->whole;
        bool cancels = fabs(whole.area) < (1 - 50 * DBL_EPSILON) * whole.size;
        bool negligible = cancels && fmax(fabs(limit.value), fabs(sum.value)) <= 0.01 * whole.size;
        double ratio = limit.value / sum.value;
        if (!negligible && (ratio < 0.01 || ratio > 100 || sum.error > fabs(sum.value)))
            failure = "the integral is probably divergent";
        sum = limit;
    }
    return LIST_OF(rt, {"value", real_value(sum.value)}, {"abs.error", real_value(sum.error)},
                   {"subdivisions", count_value(partition->count)}, {"message", string_value(rt, failure ?: "OK")});
}

// Returns false where the piece is too narrow.
static bool bisect(Partition *partition, int64_t k) {
    double from = partition->pieces[k].from, to = partition->pieces[k].to;
    if (fabs(to - from) <= 200 * DBL_EPSILON * fmax(fabs(from), fabs(to))) return false;
    if (partition->count == partition->capacity) {
        partition->capacity *= 16;
        partition->pieces = memcpy(SCRATCH(partition->integrand.rt, Piece, partition->capacity), partition->pieces,
                                   (size_t)partition->count * sizeof(Piece));
    }
    partition->pieces[k] = piece_between(&partition->integrand, from, (from + to) / 2);
    partition->pieces[partition->count++] = piece_between(&partition->integrand, (from + to) / 2, to);
    return true;
}

// Bisects the piece with the largest error. Once that is one of the smallest, the larger ones are brought within the
// tolerance first, and the sum then joins the sequence to extrapolate.
static Value subdivide(Partition *partition, double most) {
    Sequence sequence = {{partition->whole.area}, .count = 1, .best = NO_ESTIMATE};
    double small = 0.375 * fabs(partition->whole.to - partition->whole.from), target = 0;
    bool clearing = false;
    for (int64_t chosen = 0, worst_large = 0; (double)partition->count < most;) {
        if (!bisect(partition, chosen)) return result_of(partition, sequence.best, "extremely bad integrand behaviour");
        Estimate sum = survey(partition, -1, &chosen);
        if (sum.error <= tolerance(partition, sum.value)) return result_of(partition, NO_ESTIMATE, NULL);
        if (partition->count == 2) {
            sequence.terms[sequence.count++] = sum.value;
            target = tolerance(partition, sum.value);
            continue;
        }
        if (fabs(partition->pieces[chosen].to - partition->pieces[chosen].from) > small && !clearing) continue;
        clearing = survey(partition, small, &worst_large).error > target;
        if (clearing) {
            chosen = worst_large;
            continue;
        }
        extrapolate(&sequence, sum.value);
        if (!isnan(sequence.best.value)) target = tolerance(partition, sequence.best.value);
        if (sequence.best.error <= target) return result_of(partition, sequence.best, NULL);
        small /= 2;
    }
    return result_of(partition, sequence.best, "maximum number of subdivisions reached");
}

static Value quadrature(Call *call) {
    double lower = real_argument(call, 1), upper = real_argument(call, 2);
    bool is_finite = isfinite(lower) && isfinite(upper);
    Integrand integrand = {call->rt, function_argument(call, 0), lower, upper, is_finite ? &KRONROD_21 : &KRONROD_15};
    Piece whole = piece_between(&integrand, is_finite ? lower : 0, is_finite ? upper : 1), first = whole;
    Partition partition = {integrand, real_argument(call, 4), real_argument(call, 5), whole, &first, 1, 1};
    if (whole.error == 0 || (whole.error <= tolerance(&partition, whole.area) && whole.error != whole.spread))
        return result_of(&partition, NO_ESTIMATE, NULL);
    return subdivide(&partition, real_argument(call, 3));
}

BUILTINS(quadrature) = {
    {".quadrature", "f, lower, upper, subdivisions, abs.tol, rel.tol", quadrature},
    {0},
};
