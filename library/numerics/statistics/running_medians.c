// Medians of a sliding window, which is kept sorted.
#include "frontend/builtin.h"

// Slides `cell` to its place in a window that is sorted but for a hole.
static void fill_hole(double *window, int64_t width, int64_t hole, double cell) {
    for (; hole > 0 && window[hole - 1] > cell; hole--) window[hole] = window[hole - 1];
    for (; hole + 1 < width && window[hole + 1] < cell; hole++) window[hole] = window[hole + 1];
    window[hole] = cell;
}

static int64_t place_in(const double *window, int64_t width, double cell) {
    return PARTITION_POINT(place, 1, width, window[place] <= cell) - 1;
}

// A narrow window is rewritten whole, with no branch to mispredict. It has room for one more cell.
static void replace_in_window(double *window, int64_t width, double leaving, double cell) {
    enum { NARROW = 24 };
    if (width > NARROW) {
        fill_hole(window, width, place_in(window, width, leaving), cell);
        return;
    }
    window[width] = INFINITY;
    double before = -INFINITY;
    for (int64_t j = 0; j < width; j++) {
        double stays = window[j + (window[j] >= leaving)], lesser = stays < cell ? stays : cell;
        window[j] = before > lesser ? before : lesser;
        before = stays;
    }
}

// The medians of the windows that reach `half` cells to each side. The cells at the ends stay as they are.
static Value running_medians(Call *call) {
    Runtime *rt = call->rt;
    int64_t count = length_of(call->args[0]), half = count_argument(call, 1), width = 2 * half + 1;
    const double *x = reals(rt, call->args[0]);
    Value result = reals_value(rt, x, count);
    if (width > count) return result;
    double *out = reals_mut(rt, result), *window = SCRATCH(rt, double, width + 1);
    for (int64_t i = 0; i < count; i++) {
        if (i < width)
            fill_hole(window, i + 1, i, x[i]);
        else
            replace_in_window(window, width, x[i - width], x[i]);
        if (i + 1 >= width) out[i - half] = window[half];
        check_interrupt(rt);
    }
    return result;
}

BUILTINS(running_medians) = {
    {".runningMedians", "x, half", running_medians},
    {0},
};
