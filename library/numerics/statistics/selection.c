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

BUILTINS(selection) = {
    {".risingOrderStatistics", "x, ranks", order_statistics},
    {0},
};
