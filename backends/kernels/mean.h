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

static inline double mean_total(Mean mean) {
    return mean.unbounded != 0 ? mean.unbounded : (double)(mean.sum + mean.error);
}

static inline double mean_value(Mean mean) {
    if (mean.count == 0) return NAN;
    return mean.unbounded != 0 ? mean.unbounded : (double)((mean.sum + mean.error) / mean.count);
}
