// Order statistics by selection, in linear time: what median() and quantile() need of a sort.
#include "frontend/builtin.h"

// Moves the cells below the pivot (or with `or_equal`, not above it) to the front, with no branch to mispredict.
static inline int64_t partition(double *x, int64_t count, double pivot, bool or_equal) {
    int64_t front = 0;
    for (int64_t i = 0; i < count; i++) {
        double cell = x[i];
        x[i] = x[front];
        x[front] = cell;
        front += or_equal ? cell <= pivot : cell < pivot;
    }
    return front;
}

// The median of three cells at scrambled places, so that no natural order of the input is a bad one.
static double choose_pivot(const double *x, int64_t count, uint64_t *scramble) {
    double three[3];
    for (int k = 0; k < 3; k++) {
        *scramble = *scramble * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
        three[k] = x[(*scramble >> 11) % (uint64_t)count];
    }
    return fmax(fmin(three[0], three[1]), fmin(fmax(three[0], three[1]), three[2]));
}

typedef struct Selection {
    double *cells;
    const double *ranks; // rising, from 1
    double *results;
    uint64_t scramble;
} Selection;

// Finds ranks[first .. last), which all lie in cells[start .. end).
static void select_ranks(Selection *s, int64_t start, int64_t end, int64_t first, int64_t last) {
    while (first < last) {
        double pivot = choose_pivot(s->cells + start, end - start, &s->scramble);
        int64_t split = start + partition(s->cells + start, end - start, pivot, false), below = first;
        if (split == start) { // the pivot is the least, so its copies can be settled
            start += partition(s->cells + start, end - start, pivot, true);
            while (first < last && s->ranks[first] <= (double)start) s->results[first++] = pivot;
            continue;
        }
        while (below < last && s->ranks[below] <= (double)split) below++;
        select_ranks(s, start, split, first, below);
        start = split;
        first = below;
    }
}

static Value order_statistics(Call *call) {
    Runtime *rt = call->rt;
    int64_t count = length_of(call->args[0]), wanted = length_of(call->args[1]);
    const double *x = reals(rt, call->args[0]), *ranks = reals(rt, call->args[1]);
    for (int64_t k = 0; k < wanted; k++)
        if (!(ranks[k] >= (k ? ranks[k - 1] : 1) && ranks[k] <= (double)count)) raise_invalid_argument(call, 1);
    Value results = vector_new(rt, T_REAL, wanted);
    Selection selection = {SCRATCH(rt, double, count), ranks, reals_mut(rt, results)};
    bool any_nan = false;
    for (int64_t i = 0; i < count; i++) {
        selection.cells[i] = x[i];
        any_nan |= isnan(x[i]);
    }
    if (any_nan) raise_invalid_argument(call, 0);
    select_ranks(&selection, 0, count, 0, wanted);
    return results;
}

// Slides `cell` to its place in a window that is sorted but for a hole.
static void fill_hole(double *window, int64_t width, int64_t hole, double cell) {
    for (; hole > 0 && window[hole - 1] > cell; hole--) window[hole] = window[hole - 1];
    for (; hole + 1 < width && window[hole + 1] < cell; hole++) window[hole] = window[hole + 1];
    window[hole] = cell;
}

static int64_t place_in(const double *window, int64_t width, double cell) {
    int64_t place = 0;
    for (; width > 1; width -= width / 2) place += window[place + width / 2] <= cell ? width / 2 : 0;
    return place;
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

BUILTINS(selection) = {
    {".runningMedians", "x, half", running_medians},
    {".risingOrderStatistics", "x, ranks", order_statistics},
    {0},
};
