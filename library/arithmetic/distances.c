// The distances between all pairs of a matrix's rows.
#include <string.h>

#include "library/arithmetic/compute.h"

typedef enum Metric { EUCLIDEAN, MAXIMUM, MANHATTAN, CANBERRA, BINARY, MINKOWSKI } Metric;

typedef struct Points {
    Tile x;
    Metric metric;
    double power;
    const Kernels *kernels;
} Points;

// What one coordinate adds, or NaN where it is left out.
static double term(const Points *points, double a, double b) {
    double gap = fabs(a - b);
    switch (points->metric) {
    case EUCLIDEAN: return gap * gap;
    case CANBERRA: return isinf(gap) && gap == fabs(a) + fabs(b) ? 1 : gap / (fabs(a) + fabs(b));
    case BINARY: return isfinite(gap) && (a != 0 || b != 0) ? a == 0 || b == 0 : NAN;
    case MINKOWSKI: return real_pow(gap, points->power);
    default: return gap;
    }
}

// Sums are scaled up for the coordinates that were left out.
static double distance(const Points *points, int64_t first, int64_t second) {
    Tile x = points->x;
    double total = 0;
    int64_t used = 0, present = 0;
    for (int64_t j = 0; j < x.cols; j++) {
        double a = x.data[j * x.stride + first], b = x.data[j * x.stride + second], part = term(points, a, b);
        present += !isnan(a - b);
        if (isnan(part)) continue;
        total = points->metric == MAXIMUM ? fmax(total, part) : total + part;
        used++;
    }
    if (used == 0) return points->metric == BINARY && present > 0 ? 0 : NA_REAL;
    if (points->metric == BINARY) return total / (double)used;
    if (points->metric != MAXIMUM) total /= (double)used / (double)x.cols;
    return points->metric == EUCLIDEAN   ? sqrt(total)
           : points->metric == MINKOWSKI ? real_pow(total, 1 / points->power)
                                         : total;
}

enum { GAP_CELLS = 3072 };

// The distances from one row to a run of others by the kernels, which give NaN where a coordinate is missing.
static void vector_distances(const Points *points, double *out, int64_t from, Tile others) {
    _Alignas(64) double cells[GAP_CELLS];
    const Kernels *kernels = points->kernels;
    KernelState state;
    kernel_state_reset(&state);
    Operand row = {points->x.data + from, 0, points->x.stride};
    if (points->metric == EUCLIDEAN) {
        kernels->squared_gaps(out, others, row);
        kernels->unary(&state, UNARY_SQRT, tile_of_vector(out, others.rows), (Operand){out, 1, 0});
        return;
    }
    Tile gaps = tile_of_matrix(cells, others.rows, others.cols);
    kernels->binary(&state, BINARY_SUBTRACT, gaps, operand_of_tile(others), row);
    kernels->unary(&state, UNARY_ABS, gaps, operand_of_tile(gaps));
    kernels->reduce_rows(&state, points->metric == MAXIMUM ? REDUCE_MAX : REDUCE_SUM, false, out, gaps);
}

static void distances_to_later_rows(const Points *points, double *out, int64_t from) {
    Tile x = points->x;
    int64_t later = x.rows - from - 1, run = x.cols > 0 && points->metric <= MANHATTAN ? GAP_CELLS / x.cols : 0;
    if (run > 16) run -= run % 16;
    if (points->metric == EUCLIDEAN && x.cols > 0) run = later;
    for (int64_t i = 0; run > 0 && i < later; i += run)
        vector_distances(points, out + i, from,
                         tile_slice(x, from + 1 + i, later - i < run ? later - i : run, 0, x.cols));
    for (int64_t i = 0; i < later; i++)
        if (run == 0 || isnan(out[i])) out[i] = distance(points, from, from + 1 + i);
}

// The lower triangle, column by column.
static Value all_distances(Call *call) {
    static const char *const metrics[] = {"euclidean", "maximum", "manhattan", "canberra", "binary", "minkowski", NULL};
    Runtime *rt = call->rt;
    Value x = call->args[0];
    int64_t n = rows_of(x);
    Points points = {tile_of_matrix(reals(rt, x), n, cols_of(x)), (Metric)choice_argument(call, 1, metrics),
                     real_argument(call, 2), engine_kernels(rt)};
    Value result = vector_new(rt, T_REAL, n > 0 ? cell_count(rt, n, n - 1) / 2 : 0);
    double *out = reals_mut(rt, result);
#pragma omp parallel for schedule(dynamic, 8) num_threads(rt->options.threads) if (length_of(result) >= LARGE_CELLS)
    for (int64_t from = 0; from < n; from++)
        if (!interrupt_pending(rt)) distances_to_later_rows(&points, out + from * n - from * (from + 1) / 2, from);
    check_interrupt(rt);
    return result;
}

// The symmetric matrix with this lower triangle and a diagonal of zeros.
static Value full_distances(Call *call) {
    Runtime *rt = call->rt;
    int64_t n = count_argument(call, 1);
    if (length_of(call->args[0]) != (n > 0 ? cell_count(rt, n, n - 1) / 2 : 0)) raise_invalid_argument(call, 0);
    const double *lower = reals(rt, call->args[0]);
    Value result = matrix_new(rt, T_REAL, n, n);
    double *out = reals_mut(rt, result);
    const Kernels *kernels = engine_kernels(rt);
    enum { BAND = 32 };
#pragma omp parallel for schedule(dynamic) num_threads(rt->options.threads) if (n * n >= LARGE_CELLS)
    for (int64_t first = 0; first < n; first += BAND) {
        int64_t end = first + BAND < n ? first + BAND : n;
        for (int64_t j = first; j < end; j++) {
            out[j * n + j] = 0;
            memcpy(out + j * n + j + 1, lower + j * n - j * (j + 1) / 2, (size_t)(n - j - 1) * sizeof(double));
            for (int64_t i = first; i < j; i++) out[j * n + i] = out[i * n + j];
        }
        if (end < n) kernels->store(out + end * n + first, n, 1, (Tile){out + first * n + end, n - end, BAND, n});
    }
    return result;
}

BUILTINS(distances) = {
    {".fullDistances", "lower, size", full_distances},
    {".distances", "x, method, p", all_distances},
    {0},
};
