// A mean in the making. Its sum has more digits and more range than a double, so the mean is rounded once: equal cells
// give their own value, and nothing overflows.
#pragma once

#include <math.h>

// All zeros to start with.
typedef struct Mean {
    long double sum, error;
    double count;
    double unbounded; // the sum of the terms that are not finite, which x87 arithmetic is slow on
} Mean;

// Knuth's two-sum: adds `term` to `sum`, and what that rounds away to `error`.
#define ADD_EXACTLY(type, sum, error, term)                                                                            \
    do {                                                                                                               \
        type new_sum = (sum) + (term), added = new_sum - (sum);                                                        \
        (error) += ((sum) - (new_sum - added)) + ((term)-added);                                                       \
        (sum) = new_sum;                                                                                               \
    } while (0)

static inline void mean_join(Mean *mean, Mean other) {
    ADD_EXACTLY(long double, mean->sum, mean->error, other.sum);
    mean->error += other.error;
    mean->count += other.count;
    mean->unbounded += other.unbounded;
}

// What fold_row_means() keeps for each row. The sum and its error are scaled.
enum { TALLY_MEAN, TALLY_SUM, TALLY_ERROR, TALLY_SKIPPED, TALLY_SCALE, TALLY_COLUMNS };

static inline Mean mean_of_tally(const double *tally, int64_t step, int64_t terms) {
    double sum = tally[TALLY_SUM * step], error = tally[TALLY_ERROR * step], scale = tally[TALLY_SCALE * step];
    if (!isfinite(sum + error)) return (Mean){.count = 1, .unbounded = sum};
    return (Mean){(long double)sum / scale, (long double)error / scale, (double)terms - tally[TALLY_SKIPPED * step]};
}

static inline double mean_total(Mean mean) {
    return mean.unbounded != 0 ? mean.unbounded : (double)(mean.sum + mean.error);
}

static inline double mean_value(Mean mean) {
    if (mean.count == 0) return NAN;
    return mean.unbounded != 0 ? mean.unbounded : (double)((mean.sum + mean.error) / mean.count);
}
