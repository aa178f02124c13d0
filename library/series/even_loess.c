// Local constants and lines through evenly spaced values, as STL needs them.
#include "frontend/builtin.h"

typedef struct Smoother {
    const double *y, *trust;
    int64_t count, window;
    bool fits_lines;
} Smoother;

static double tricube(double distance, double radius) {
    if (distance <= 0.001 * radius) return 1;
    double share = distance / radius, rest = 1 - share * share * share;
    return share <= 0.999 ? rest * rest * rest : 0;
}

// Positions count from 1. The result is NaN where no point has weight.
static double fit_at(const Smoother *smoother, int64_t at) {
    int64_t width = smaller(smoother->window, smoother->count);
    int64_t first = at - smoother->window / 2;
    if (first > smoother->count - width + 1) first = smoother->count - width + 1;
    if (first < 1) first = 1;
    int64_t last = first + width - 1;
    int64_t radius = larger(at - first, last - at) + (smoother->window - width) / 2;
    double total = 0, sum_x = 0, sum_xx = 0, sum_y = 0, sum_xy = 0;
    for (int64_t i = first; i <= last; i++) {
        double x = (double)(i - at), weight = tricube(fabs(x), (double)radius) * smoother->trust[i - 1];
        total += weight;
        sum_x += weight * x;
        sum_xx += weight * x * x;
        sum_y += weight * smoother->y[i - 1];
        sum_xy += weight * x * smoother->y[i - 1];
    }
    double centre = sum_x / total, level = sum_y / total, spread = sum_xx / total - centre * centre;
    bool has_slope = smoother->fits_lines && sqrt(spread) > 0.001 * (double)(smoother->count - 1);
    return has_slope ? level - centre * (sum_xy / total - centre * level) / spread : level;
}

static Value even_fits(Call *call) {
    Runtime *rt = call->rt;
    Smoother smoother = {reals(rt, call->args[0]), reals(rt, call->args[4]), length_of(call->args[0]),
                         count_argument(call, 2), count_argument(call, 3) > 0};
    if (length_of(call->args[4]) != smoother.count) raise_invalid_argument(call, 4);
    const int32_t *at = integers(rt, call->args[1]);
    Value fits = vector_new(rt, T_REAL, length_of(call->args[1]));
    double *out = reals_mut(rt, fits);
    for (int64_t k = 0; k < length_of(fits); k++) {
        check_interrupt(rt);
        out[k] = fit_at(&smoother, at[k]);
    }
    return fits;
}

BUILTINS(even_loess) = {
    {".evenFits", "y, at, window, degree, trust", even_fits},
    {0},
};
