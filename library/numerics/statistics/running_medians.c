// Medians of a sliding window.
#include "frontend/builtin.h"
#include "runtime/loops.h"

enum { NARROW = 25, BLOCK = 128 };

// Slides `cell` to its place in a window that is sorted but for a hole.
static void fill_hole(double *window, int64_t width, int64_t hole, double cell) {
    for (; hole > 0 && window[hole - 1] > cell; hole--) window[hole] = window[hole - 1];
    for (; hole + 1 < width && window[hole + 1] < cell; hole++) window[hole] = window[hole + 1];
    window[hole] = cell;
}

static int64_t place_in(const double *window, int64_t width, double cell) {
    return PARTITION_POINT(place, 1, width, window[place] <= cell) - 1;
}

// The window is kept sorted as it slides.
static void wide_medians(Runtime *rt, double *out, const double *x, int64_t count, int64_t width) {
    double *window = SCRATCH(rt, double, width);
    for (int64_t i = 0; i + 1 < count + width; i++) {
        if (i < width)
            fill_hole(window, i + 1, i, x[i]);
        else
            fill_hole(window, width, place_in(window, width, x[i - width]), x[i]);
        if (i + 1 >= width) out[i + 1 - width] = window[width / 2];
        check_interrupt(rt);
    }
}

// Sorts the lower halves of many windows side by side, with no branch to mispredict.
FOR_EACH_INSTRUCTION_SET static void narrow_medians(double *out, const double *x, int64_t count, int64_t width) {
    double least[NARROW / 2 + 1][BLOCK], carried[BLOCK];
    size_t bytes = (size_t)count * sizeof *x;
    for (int64_t k = 0; k < width; k++) {
        memcpy(carried, x + k, bytes);
        for (int64_t j = 0; j < k && j <= width / 2; j++) {
#pragma omp simd
            for (int64_t i = 0; i < count; i++) {
                double a = least[j][i], b = carried[i];
                least[j][i] = a < b ? a : b;
                carried[i] = a > b ? a : b;
            }
        }
        if (k <= width / 2) memcpy(least[k], carried, bytes);
    }
    memcpy(out, least[width / 2], bytes);
}

// The medians of the windows that reach `half` cells to each side. The cells at the ends stay as they are.
static Value running_medians(Call *call) {
    Runtime *rt = call->rt;
    int64_t count = length_of(call->args[0]), half = count_argument(call, 1), width = 2 * half + 1;
    const double *x = reals(rt, call->args[0]);
    Value result = reals_value(rt, x, count);
    if (width > count) return result;
    double *out = reals_mut(rt, result) + half;
    int64_t windows = count - 2 * half;
    if (width > NARROW)
        wide_medians(rt, out, x, windows, width);
    else
        EACH_TURN(
            rt, block, run_count(windows, BLOCK), MANY_CHEAP_TURNS / BLOCK,
            narrow_medians(out + block * BLOCK, x + block * BLOCK, smaller(windows - block * BLOCK, BLOCK), width));
    return result;
}

BUILTINS(running_medians) = {
    {".runningMedians", "x, half", running_medians},
    {0},
};
