// Placing numbers among sorted breaks: findInterval(), and the codes of cut() and hist().
#include "frontend/builtin.h"
#include "runtime/loops.h"

// Numbers are placed a block at a time. To compare them all with a few breaks is quicker than to search.
enum { BLOCK = 256, FEW_BREAKS = 32 };

typedef struct Intervals {
    const double *breaks;
    int32_t count;
    bool left_open;
    bool is_closed;        // at the one end that would be open
    int32_t before, after; // the codes of what lies outside
} Intervals;

ALWAYS_INLINE bool passes(bool left_open, double x, double limit) { return left_open ? x > limit : x >= limit; }

// How many breaks each number has passed. The searches go in step, so that none waits for its own last comparison.
ALWAYS_INLINE void search(bool left_open, int32_t *restrict passed, const double *x, int length, const double *breaks,
                          int32_t count) {
    for (int i = 0; i < length; i++) passed[i] = 0;
    while (count > 0) {
        int32_t step = count - count / 2;
        for (int i = 0; i < length; i++)
            passed[i] += step & -(int32_t)passes(left_open, x[i], breaks[passed[i] + step - 1]);
        count -= step;
    }
}

ALWAYS_INLINE void compare_with_all(bool left_open, int32_t *restrict passed, const double *x, int length,
                                    const double *breaks, int32_t count) {
    double sums[BLOCK] = {0};
    for (int32_t j = 0; j < count; j++) {
#pragma omp simd
        for (int i = 0; i < length; i++) sums[i] += passes(left_open, x[i], breaks[j]) ? 1.0 : 0.0;
    }
#pragma omp simd
    for (int i = 0; i < length; i++) passed[i] = (int32_t)sums[i];
}

// Only the breaks within the block's range matter, and where the numbers come in order those are few.
ALWAYS_INLINE void count_passed(bool left_open, const Intervals *intervals, int32_t *passed, const double *x,
                                int length) {
    int32_t ends[2] = {0, intervals->count};
    if (length == BLOCK && intervals->count > FEW_BREAKS) {
        double low = INFINITY, high = -INFINITY;
        for (int i = 0; i < length; i++) low = x[i] < low ? x[i] : low, high = x[i] > high ? x[i] : high;
        search(left_open, ends, (double[]){low < high ? low : high, high}, 2, intervals->breaks, intervals->count);
    }
    if (length == BLOCK && ends[1] - ends[0] <= FEW_BREAKS)
        compare_with_all(left_open, passed, x, BLOCK, intervals->breaks + ends[0], ends[1] - ends[0]);
    else
        search(left_open, passed, x, length, intervals->breaks + ends[0], ends[1] - ends[0]);
#pragma omp simd
    for (int i = 0; i < length; i++) passed[i] += ends[0];
}

FOR_EACH_INSTRUCTION_SET static void code_block(Intervals intervals, int32_t *codes, const double *x, int length) {
    if (intervals.left_open)
        count_passed(true, &intervals, codes, x, length);
    else
        count_passed(false, &intervals, codes, x, length);
    int32_t count = intervals.count, end_code = intervals.left_open ? 1 : count - 1;
    double end = intervals.is_closed && count > 0 ? intervals.breaks[intervals.left_open ? 0 : count - 1] : NAN;
#pragma omp simd
    for (int i = 0; i < length; i++) {
        int32_t code = codes[i] == 0 ? intervals.before : codes[i] == count ? intervals.after : codes[i];
        code = x[i] == end ? end_code : code;
        codes[i] = x[i] != x[i] ? NA_INT : code;
    }
}

static Value interval_codes(Runtime *rt, Value numbers, Intervals intervals) {
    const double *x = reals(rt, numbers);
    int64_t length = length_of(numbers);
    Value result = vector_new(rt, T_INTEGER, length);
    int32_t *codes = ints_mut(rt, result);
    EACH_TURN(rt, block, run_count(length, BLOCK), 4 * MANY_DEAR_TURNS / BLOCK, {
        int64_t start = block * BLOCK;
        code_block(intervals, codes + start, x + start, (int)smaller(length - start, BLOCK));
    });
    return unbox_if_scalar(result);
}

static Intervals given_breaks(const Call *call) {
    if (length_of(call->args[1]) > INT32_MAX) raise_unsupported(call->rt, "a search among 2^31 breaks or more");
    return (Intervals){reals(call->rt, call->args[1]), (int32_t)length_of(call->args[1])};
}

static Intervals sorted_breaks(const Call *call, const char *complaint) {
    Intervals intervals = given_breaks(call);
    const double *breaks = intervals.breaks;
    int64_t count = intervals.count;
    double faults = count == 1 && isnan(*breaks);
    FOLD_CELLS(call->rt, i, count - 1, reduction(+ : faults), faults += breaks[i] <= breaks[i + 1] ? 0.0 : 1.0);
    if (faults > 0) raise_error(call->rt, "%s", complaint);
    return intervals;
}

static Value find_interval(Call *call) {
    Intervals intervals = sorted_breaks(call, "'vec' must be sorted non-decreasingly and not contain NAs");
    intervals.is_closed = flag_argument(call, 2);
    intervals.before = flag_argument(call, 3) && intervals.count > 0;
    intervals.after = intervals.count - intervals.before;
    intervals.left_open = flag_argument(call, 4);
    return interval_codes(call->rt, call->args[0], intervals);
}

// findInterval() for a function that is called again and again on breaks that it knows to be sorted.
static Value place_among(Call *call) {
    Intervals intervals = given_breaks(call);
    intervals.after = intervals.count;
    intervals.left_open = flag_argument(call, 2);
    return interval_codes(call->rt, call->args[0], intervals);
}

static Value bincode(Call *call) {
    Intervals intervals = sorted_breaks(call, "'breaks' is not sorted");
    if (intervals.count < 2) raise_invalid_argument(call, 1);
    intervals.left_open = flag_argument(call, 2);
    intervals.is_closed = flag_argument(call, 3);
    intervals.before = intervals.after = NA_INT;
    return interval_codes(call->rt, call->args[0], intervals);
}

BUILTINS(intervals) = {
    {"findInterval", "x, vec, rightmost.closed = FALSE, all.inside = FALSE, left.open = FALSE", find_interval, 0,
     "For each number, how many of the sorted breaks are not above it.", "findInterval(c(0.5, 2, 9), 1:3)"},
    {".placeAmong", "x, breaks, left.open = FALSE", place_among},
    {".bincode", "x, breaks, right = TRUE, include.lowest = FALSE", bincode},
    {0},
};
