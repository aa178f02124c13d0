// The distances between all pairs of a matrix's rows.
#include <string.h>

#include "backends/row_routines.h"
#include "formats/bytes.h"
#include "frontend/engine/algebra.h"
#include "library/arithmetic/compute.h"

// The first three are the kernels' metrics.
typedef enum Method { EUCLIDEAN, MAXIMUM, MANHATTAN, CANBERRA, BINARY, MINKOWSKI } Method;

typedef struct Points {
    Tile x;
    Method method;
    double power;
    const Kernels *kernels;
} Points;

// What one coordinate adds, or NaN where it is left out.
static double term(const Points *points, double a, double b) {
    double gap = fabs(a - b);
    switch (points->method) {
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
        total = points->method == MAXIMUM ? fmax(total, part) : total + part;
        used++;
    }
    if (used == 0) return points->method == BINARY && present > 0 ? 0 : NA_REAL;
    if (points->method == BINARY) return total / (double)used;
    if (points->method != MAXIMUM) total /= (double)used / (double)x.cols;
    return points->method == EUCLIDEAN   ? sqrt(total)
           : points->method == MINKOWSKI ? real_pow(total, 1 / points->power)
                                         : total;
}

// A block of the triangle is computed at once, so that each point is read for several others.
enum { BLOCK_POINTS = 16, BLOCK_OTHERS = 96 };

// From the points that start at `first` to those that start at `other`, as far as these come later. A pair with a
// missing coordinate is left to distance().
static void block_of_distances(const Points *points, double *triangle, int64_t first, int64_t other) {
    Tile x = points->x;
    double cells[BLOCK_POINTS * BLOCK_OTHERS];
    Tile block = tile_of_matrix(cells, smaller(BLOCK_OTHERS, x.rows - other), smaller(BLOCK_POINTS, x.rows - first));
    bool by_kernel = x.cols > 0 && points->method <= MANHATTAN;
    if (by_kernel)
        points->kernels->distances((Metric)points->method, block, tile_slice(x, other, block.rows, 0, x.cols),
                                   (Operand){x.data + first, x.stride, 1});
    for (int64_t from = first; from < first + block.cols; from++) {
        double *out = triangle + first_pair_of(from, x.rows);
        const double *column = cells + (from - first) * block.stride;
        for (int64_t to = larger(other, from + 1); to < other + block.rows; to++)
            out[to - from - 1] =
                by_kernel && !isnan(column[to - other]) ? column[to - other] : distance(points, from, to);
    }
}

// The lower triangle, column by column.
static Value all_distances(Call *call) {
    static const char *const methods[] = {"euclidean", "maximum", "manhattan", "canberra", "binary", "minkowski", NULL};
    Runtime *rt = call->rt;
    Value x = coerce(rt, call->args[0], T_REAL);
    int64_t n = rows_of(x);
    Points points = {tile_of_matrix(reals(rt, x), n, cols_of(x)), (Method)choice_argument(call, 1, methods),
                     real_argument(call, 2), engine_kernels(rt)};
    Value pending = points.method <= MANHATTAN ? deferred_pair_distances(rt, x, (Metric)points.method) : NIL;
    if (!is_null(pending)) return pending;
    Value result = vector_new(rt, T_REAL, n > 0 ? cell_count(rt, n, n - 1) / 2 : 0);
    double *out = reals_mut(rt, result);
#pragma omp parallel for schedule(dynamic) num_threads(rt->options.threads) if (length_of(result) >= LARGE_CELLS)
    for (int64_t first = 0; first < n; first += BLOCK_POINTS)
        for (int64_t other = first + 1; other < n && !interrupt_pending(rt); other += BLOCK_OTHERS)
            block_of_distances(&points, out, first, other);
    check_interrupt(rt);
    return result;
}

// The symmetric matrix with this lower triangle and a diagonal of zeros.
static Value full_distances(Call *call) {
    Runtime *rt = call->rt;
    int64_t n = count_argument(call, 1);
    if (length_of(call->args[0]) != (n > 0 ? cell_count(rt, n, n - 1) / 2 : 0)) raise_invalid_argument(call, 0);
    Value pending = deferred_full_distances(rt, call->args[0], n);
    if (!is_null(pending)) return pending;
    const double *lower = reals(rt, call->args[0]);
    Value result = matrix_new(rt, T_REAL, n, n);
    double *out = reals_mut(rt, result);
    const Kernels *kernels = engine_kernels(rt);
    enum { BAND = 32 };
#pragma omp parallel for schedule(dynamic) num_threads(rt->options.threads) if (n * n >= LARGE_CELLS)
    for (int64_t first = 0; first < n; first += BAND) {
        int64_t end = smaller(first + BAND, n);
        for (int64_t j = first; j < end; j++) {
            out[j * n + j] = 0;
            memcpy(out + j * n + j + 1, lower + first_pair_of(j, n), (size_t)(n - j - 1) * sizeof(double));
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
