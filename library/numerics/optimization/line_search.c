// Choosing each trial step from the interval that holds a minimum.
#include "library/numerics/optimization/line_search.h"

#include <math.h>

enum { MOST_PROBES = 20 };

typedef struct Interval {
    LinePoint best, other; // `other` ends the interval where a minimum is bracketed
    bool bracketed;
    double low, high; // limits on the next step
} Interval;

// The minimum of the cubic that fits two points, or NaN.
static double cubic_minimum(LinePoint a, LinePoint b) {
    double theta = 3 * (a.value - b.value) / (b.step - a.step) + a.slope + b.slope;
    double square = theta * theta - a.slope * b.slope;
    if (!(square > 0)) return NAN;
    double gamma = copysign(sqrt(square), b.step - a.step);
    return a.step + (gamma - a.slope + theta) / (2 * gamma - a.slope + b.slope) * (b.step - a.step);
}

// The next step to try, in the paper's four cases.
static double trial_step(Interval in, LinePoint latest) {
    LinePoint best = in.best;
    double from = latest.step, span = from - best.step, cubic = cubic_minimum(best, latest);
    if (latest.value > best.value) {
        double quadratic = best.step + best.slope / ((best.value - latest.value) / span + best.slope) / 2 * span;
        return fabs(cubic - best.step) < fabs(quadratic - best.step) ? cubic : (cubic + quadratic) / 2;
    }
    double secant = from - latest.slope / (latest.slope - best.slope) * span, onward = span > 0 ? in.high : in.low;
    if (latest.slope * best.slope < 0) return fabs(cubic - from) > fabs(secant - from) ? cubic : secant;
    if (fabs(latest.slope) >= fabs(best.slope)) return in.bracketed ? cubic_minimum(latest, in.other) : onward;
    if (!((cubic - from) * span > 0)) cubic = onward;
    if (!in.bracketed) return fmin(in.high, fmax(in.low, fabs(cubic - from) > fabs(secant - from) ? cubic : secant));
    double nearer = fabs(cubic - from) < fabs(secant - from) ? cubic : secant;
    return (span > 0 ? fmin : fmax)(from + 0.66 * (in.other.step - from), nearer);
}

static LinePoint tilted(LinePoint point, double tilt) {
    return (LinePoint){point.step, point.value - tilt * point.step, point.slope - tilt};
}

// Takes in a point of the function less a line of slope `tilt`. Returns the next step.
static double narrow(Interval *in, LinePoint point, double tilt) {
    Interval seen = {tilted(in->best, tilt), tilted(in->other, tilt), in->bracketed, in->low, in->high};
    LinePoint latest = tilted(point, tilt);
    bool rose = latest.value > seen.best.value, turned = latest.slope * seen.best.slope < 0;
    if (rose || turned) in->other = rose ? point : in->best;
    if (!rose) in->best = point;
    in->bracketed |= rose || turned;
    return trial_step(seen, latest);
}

static bool is_cornered(Interval in, double step) {
    return in.bracketed && (step <= in.low || step >= in.high || in.high - in.low <= 0.1 * in.high);
}

bool search_line(LinePoint (*probe)(void *context, double step), void *context, LinePoint origin, double step,
                 double longest) {
    double wanted = 1e-3 * origin.slope, width = longest, earlier_width = 2 * longest;
    Interval in = {origin, origin, false, 0, 5 * step};
    bool descended = false;
    for (int attempt = 0; attempt < MOST_PROBES; attempt++) {
        LinePoint latest = probe(context, step);
        bool enough = latest.value <= origin.value + step * wanted;
        bool is_level = fabs(latest.slope) <= -0.9 * origin.slope || (step == longest && latest.slope <= wanted);
        if (is_cornered(in, step) || (enough && is_level)) return true;
        // Until the value has fallen by enough, the search is for a minimum of its excess over that line.
        descended |= enough && latest.slope >= 0;
        step = narrow(&in, latest, !descended && !enough && latest.value <= in.best.value ? wanted : 0);
        if (in.bracketed) {
            double gap = fabs(in.other.step - in.best.step);
            if (isnan(step) || gap >= 0.66 * earlier_width) step = (in.best.step + in.other.step) / 2;
            earlier_width = width;
            width = gap;
        }
        in.low = in.bracketed ? fmin(in.best.step, in.other.step) : step + 1.1 * (step - in.best.step);
        in.high = in.bracketed ? fmax(in.best.step, in.other.step) : step + 4 * (step - in.best.step);
        step = fmin(fmax(step, 0), longest);
        if (is_cornered(in, step)) step = in.best.step;
    }
    return false;
}
