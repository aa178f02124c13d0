// Pearson's covariance or correlation, one pair of columns at a time. This is the way where each pair has its own
// complete rows, and where the columns are too few and short for matrix products to pay.
#include "frontend/deferred.h"
#include "library/vectors/shape.h"
#include "runtime/loops.h"

// In rows: what a pair costs besides its own, and the most that all may cost where products would do as well.
enum { COST_OF_PAIR = 100, MOST_COST = 30000 };

// Sums about the means, over the rows that both columns have.
typedef struct Moments {
    double count, x_squares, y_squares, products;
} Moments;

static inline double kept_if(bool is_kept, double x) { return real_from_bits(real_bits(x) & -(uint64_t)is_kept); }

// The sums of the gaps take out the means' rounding error.
FOR_EACH_INSTRUCTION_SET static Moments paired_moments(const double *x, const double *y, int64_t rows) {
    double count = 0, x_sum = 0, y_sum = 0, x_gaps = 0, y_gaps = 0, xx = 0, yy = 0, xy = 0;
#pragma omp simd reduction(+ : count, x_sum, y_sum)
    for (int64_t i = 0; i < rows; i++) {
        bool is_complete = !isunordered(x[i], y[i]);
        count += kept_if(is_complete, 1);
        x_sum += kept_if(is_complete, x[i]);
        y_sum += kept_if(is_complete, y[i]);
    }
    double x_mean = x_sum / count, y_mean = y_sum / count;
#pragma omp simd reduction(+ : x_gaps, y_gaps, xx, yy, xy)
    for (int64_t i = 0; i < rows; i++) {
        bool is_complete = !isunordered(x[i], y[i]);
        double a = kept_if(is_complete, x[i] - x_mean), b = kept_if(is_complete, y[i] - y_mean);
        x_gaps += a, y_gaps += b;
        xx += a * a, yy += b * b, xy += a * b;
    }
    return (Moments){count, xx - x_gaps * x_gaps / count, yy - y_gaps * y_gaps / count, xy - x_gaps * y_gaps / count};
}

typedef struct Pairs {
    const double *x, *y;
    int64_t rows, x_cols;
    bool correlates, is_symmetric, has_unit_diagonal;
    double *result;
    _Atomic bool has_constant;
} Pairs;

static double association(Pairs *pairs, int64_t i, int64_t j) {
    Moments moments = paired_moments(pairs->x + i * pairs->rows, pairs->y + j * pairs->rows, pairs->rows);
    if (moments.count < 2) return NA_REAL;
    if (!pairs->correlates) return moments.products / (moments.count - 1);
    bool is_constant = moments.x_squares <= 0 || moments.y_squares <= 0;
    if (is_constant) pairs->has_constant = true;
    if (i == j && pairs->has_unit_diagonal) return 1;
    if (is_constant) return NA_REAL;
    // One root makes equal columns give exactly 1, and two cannot overflow.
    double both = moments.x_squares * moments.y_squares;
    double r = moments.products / (isnormal(both) ? sqrt(both) : sqrt(moments.x_squares) * sqrt(moments.y_squares));
    return r > 1 ? 1 : r < -1 ? -1 : r;
}

static void fill_column(Runtime *rt, Pairs *pairs, int64_t j) {
    int64_t count = pairs->is_symmetric ? j + 1 : pairs->x_cols;
    double *column = pairs->result + j * pairs->x_cols;
    EACH_TURN(rt, i, count, 2 + MANY_CHEAP_TURNS / (pairs->rows + COST_OF_PAIR), column[i] = association(pairs, i, j));
    for (int64_t i = 0; pairs->is_symmetric && i < j; i++) pairs->result[i * pairs->x_cols + j] = column[i];
    check_interrupt(rt);
}

static bool is_small_and_complete(Runtime *rt, Value x) {
    if (should_defer(rt, x)) return false;
    const double *cells = reals(rt, x);
    double missing = 0;
    FOLD_CELLS(rt, i, length_of(x), reduction(+ : missing), missing += cells[i] != cells[i] ? 1.0 : 0.0);
    return missing == 0;
}

static bool beats_products(Runtime *rt, Value x, Value y) {
    double cost = (double)(rows_of(x) + COST_OF_PAIR) * (double)cols_of(x) * (double)cols_of(y);
    return cost <= MOST_COST && is_small_and_complete(rt, x) && (same_value(x, y) || is_small_and_complete(rt, y));
}

static void name_by_columns(Runtime *rt, Value result, Value x, Value y) {
    Value dimnames = vector_new(rt, T_LIST, 2);
    list_set(rt, dimnames, 0, axis_names(rt, x, 1));
    list_set(rt, dimnames, 1, axis_names(rt, y, 1));
    if (!is_null(list_at(dimnames, 0)) || !is_null(list_at(dimnames, 1))) assign_dimnames(rt, result, dimnames);
}

// Of the matrices x and y, or of x with itself. Unless `pairwise`, it gives NULL for what products should do.
static Value pearson_by_pairs(Call *call) {
    Runtime *rt = call->rt;
    bool is_symmetric = is_null(call->args[1]), is_pairwise = flag_argument(call, 3);
    Value x = call->args[0], y = is_symmetric ? x : call->args[1];
    if (!is_matrix(x) || !is_matrix(y) || rows_of(x) != rows_of(y)) raise_error(rt, "incompatible dimensions");
    if (!is_pairwise && !beats_products(rt, x, y)) return NIL;
    Value result = matrix_new(rt, T_REAL, cols_of(x), cols_of(y));
    Pairs pairs = {reals(rt, x),
                   reals(rt, y),
                   rows_of(x),
                   cols_of(x),
                   flag_argument(call, 2),
                   is_symmetric,
                   is_symmetric && !is_pairwise,
                   reals_mut(rt, result)};
    for (int64_t j = 0; j < cols_of(y); j++) fill_column(rt, &pairs, j);
    if (pairs.has_constant) raise_warning(rt, "the standard deviation is zero");
    name_by_columns(rt, result, x, y);
    return result;
}

BUILTINS(paired_moments) = {
    {".pearsonByPairs", "x, y, correlate, pairwise", pearson_by_pairs},
    {0},
};
