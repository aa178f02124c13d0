// Linear filters along a vector.
#include "library/arithmetic/compute.h"
#include "runtime/clones.h"
#include "runtime/loops.h"

// x is preceded by one starting value for each weight, and so is the result.
static Value recursive_filter(Call *call) {
    Runtime *rt = call->rt;
    int64_t count = length_of(call->args[0]), order = length_of(call->args[1]);
    const double *x = reals(rt, call->args[0]), *weights = reals(rt, call->args[1]);
    Value result = vector_new(rt, T_REAL, count);
    double *out = reals_mut(rt, result);
    int64_t given = order == 0 ? count : smaller(order, count);
    memcpy(out, x, (size_t)given * sizeof *out);
    // Each sum waits for the last, so that stays in a register.
    double last = given > 0 ? x[given - 1] : 0;
    for (int64_t i = given; i < count; i++) {
        last = x[i] + weights[0] * last;
        for (int64_t k = 1; k < order; k++) last += weights[k] * out[i - 1 - k];
        out[i] = last;
    }
    return result;
}

FOR_EACH_INSTRUCTION_SET
static void add_windows(double *out, const double *x, int64_t count, const double *weights, int64_t width) {
    memset(out, 0, (size_t)count * sizeof *out);
    for (int64_t k = 0; k < width; k++) {
        double weight = weights[k];
#pragma omp simd
        for (int64_t i = 0; i < count; i++) out[i] += weight * x[i + width - 1 - k];
    }
}

// One weighted sum for each window that lies wholly within x. The first weight goes with the window's last value.
static Value moving_sums(Call *call) {
    Runtime *rt = call->rt;
    int64_t width = length_of(call->args[1]), count = length_of(call->args[0]) - width + 1;
    if (count < 0) raise_invalid_argument(call, 1);
    const double *x = reals(rt, call->args[0]), *weights = reals(rt, call->args[1]);
    Value result = vector_new(rt, T_REAL, count);
    double *out = reals_mut(rt, result);
    enum { RUN = 1024 }; // sums that stay in the nearest cache while the weights pass
    EACH_TURN(rt, run, run_count(count, RUN), MANY_CHEAP_TURNS / RUN / (width + 1) + 2, {
        int64_t first = run * RUN, end = smaller(first + RUN, count);
        add_windows(out + first, x + first, end - first, weights, width);
    });
    return result;
}

BUILTINS(filters) = {
    {".recursiveFilter", "x, weights", recursive_filter, 0, NULL, NULL},
    {".movingSums", "x, weights", moving_sums, 0, NULL, NULL},
    {0},
};
