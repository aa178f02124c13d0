// Order statistics by selection, in linear time: what median(), quantile() and sort(partial =) need of a sort.
#include "frontend/builtin.h"
#include "runtime/loops.h"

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

static double scrambled_cell(const double *x, int64_t count, uint64_t *scramble) {
    *scramble = *scramble * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return x[(*scramble >> 11) % (uint64_t)count];
}

// The median of three cells at scrambled places, so that no natural order of the input is a bad one.
static double choose_pivot(const double *x, int64_t count, uint64_t *scramble) {
    double three[3];
    for (int k = 0; k < 3; k++) three[k] = scrambled_cell(x, count, scramble);
    return fmax(fmin(three[0], three[1]), fmin(fmax(three[0], three[1]), three[2]));
}

typedef struct Selection {
    double *cells;
    const double *ranks; // rising, from 1
    double *results;
    uint64_t scramble;
} Selection;

static void select_ranks(Selection *s, int64_t start, int64_t end, int64_t first, int64_t last);

enum { SAMPLE = 400, SAMPLED_FROM = 20 * SAMPLE };

// A sample's cell that lies a little nearer the middle than the wanted share of x does, so that one partition leaves
// the wanted rank at the edge of the smaller part (Floyd and Rivest, 1975).
static double aimed_pivot(const double *x, int64_t count, double share, uint64_t *scramble) {
    double sample[SAMPLE], margin = 2 + 2 * sqrt(SAMPLE * share * (1 - share)), pivot = 0;
    for (int k = 0; k < SAMPLE; k++) sample[k] = scrambled_cell(x, count, scramble);
    double rank = round(SAMPLE * share + (share < 0.5 ? margin : -margin));
    select_ranks(&(Selection){sample, &rank, &pivot}, 0, SAMPLE, 0, 1);
    return pivot;
}

// Finds ranks[first .. last), which all lie in cells[start .. end).
static void select_ranks(Selection *s, int64_t start, int64_t end, int64_t first, int64_t last) {
    while (first < last) {
        double share = (s->ranks[(first + last) / 2] - (double)start) / (double)(end - start);
        double pivot = end - start < SAMPLED_FROM ? choose_pivot(s->cells + start, end - start, &s->scramble)
                                                  : aimed_pivot(s->cells + start, end - start, share, &s->scramble);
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

enum { STATISTICS, ARRANGEMENT };

// The values at the ranks, or else all of x with those in their places, and none on the wrong side of one.
static Value order_statistics(Call *call) {
    Runtime *rt = call->rt;
    int64_t count = length_of(call->args[0]), wanted = length_of(call->args[1]);
    const double *x = reals(rt, call->args[0]), *ranks = reals(rt, call->args[1]);
    for (int64_t k = 0; k < wanted; k++)
        if (!(ranks[k] >= (k ? ranks[k - 1] : 1) && ranks[k] <= (double)count)) raise_invalid_argument(call, 1);
    Value results = vector_new(rt, T_REAL, wanted), arranged = vector_new(rt, T_REAL, count);
    double *cells = reals_mut(rt, arranged), missing = 0;
    FOLD_CELLS(rt, i, count, reduction(+ : missing), cells[i] = x[i]; missing += isnan(x[i]) ? 1.0 : 0.0);
    if (missing > 0) raise_invalid_argument(call, 0);
    select_ranks(&(Selection){cells, ranks, reals_mut(rt, results)}, 0, count, 0, wanted);
    return call->row->variant == ARRANGEMENT ? arranged : results;
}

BUILTINS(selection) = {
    {".risingOrderStatistics", "x, ranks", order_statistics, .variant = STATISTICS},
    {".arrangedAround", "x, ranks", order_statistics, .variant = ARRANGEMENT},
    {0},
};
