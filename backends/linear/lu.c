// LU factorization, the test for singularity, and solving.
#include "backends/linear/lu.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>
#include <string.h>

static double *column_of(double *matrix, int64_t order, int64_t column) { return matrix + column * order; }

static void swap(double *a, double *b) {
    double held = *a;
    *a = *b;
    *b = held;
}

static double absolute_sum(const double *x, int64_t count) {
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int64_t i = 0; i < count; i++) sum += fabs(x[i]);
    return sum;
}

// NaN where a cell is.
static double one_norm(const double *a, int64_t order) {
    double largest = 0;
    for (int64_t j = 0; j < order; j++) {
        double sum = absolute_sum(a + j * order, order);
        if (sum > largest || isnan(sum)) largest = sum;
    }
    return largest;
}

static bool factor_tiny(const Lu *lu, const double *original) {
    int n = lu->order;
    double *a = lu->factors;
    for (int i = 0; i < n * n; i++) a[i] = original[i];
    for (int k = 0; k < n; k++) {
        double *column = column_of(a, n, k);
        int pivot = k;
        for (int i = k + 1; i < n; i++)
            if (fabs(column[i]) > fabs(column[pivot])) pivot = i;
        if (column[pivot] == 0) return false;
        lu->pivots[k] = pivot + 1;
        for (int j = 0; pivot != k && j < n; j++) swap(column_of(a, n, j) + k, column_of(a, n, j) + pivot);
        double reciprocal = 1 / column[k];
        for (int i = k + 1; i < n; i++) column[i] *= reciprocal;
        for (int j = k + 1; j < n; j++) {
            double *rest = column_of(a, n, j);
            for (int i = k + 1; i < n; i++) rest[i] -= column[i] * rest[k];
        }
    }
    return true;
}

int32_t lu_factor(const Lu *lu, const double *a) {
    int32_t n = lu->order;
    memcpy(lu->factors, a, (size_t)n * (size_t)n * sizeof *a);
    return LAPACKE_dgetrf_work(LAPACK_COL_MAJOR, n, n, lu->factors, n, lu->pivots);
}

double lu_reciprocal_condition(const Lu *lu, const double *a, char norm) {
    int32_t n = lu->order;
    double size = LAPACKE_dlange_work(LAPACK_COL_MAJOR, norm, n, n, a, n, lu->work), reciprocal = 0;
    if (!isfinite(size)) return 0;
    lapack_int *integer_work = (lapack_int *)column_of(lu->work, n, LU_WORK_PER_ROW - 1);
    LAPACKE_dgecon_work(LAPACK_COL_MAJOR, norm, n, lu->factors, n, size, &reciprocal, lu->work, integer_work);
    return reciprocal;
}

static double absolute_dot(const double *x, const double *positive, int64_t count) {
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int64_t i = 0; i < count; i++) sum += fabs(x[i]) * positive[i];
    return sum;
}

// Substitution with the factors' absolute values bounds the inverse's 1-norm from above in one pass (Higham, Accuracy
// and Stability of Numerical Algorithms, section 8.3). Where even that is small, the costlier estimate is not needed.
static bool is_plainly_regular(const Lu *lu, const double *a, double tolerance) {
    int64_t n = lu->order;
    double *sums = lu->work, bound = 0;
    for (int64_t j = 0; j < n; j++) {
        const double *column = column_of(lu->factors, n, j);
        sums[j] = (1 + absolute_dot(column, sums, j)) / fabs(column[j]);
    }
    for (int64_t j = n - 1; j >= 0; j--) {
        sums[j] += absolute_dot(column_of(lu->factors, n, j) + j + 1, sums + j + 1, n - j - 1);
        if (sums[j] > bound || isnan(sums[j])) bound = sums[j];
    }
    enum { ROUNDING_MARGIN = 1024 };
    return bound * one_norm(a, n) * tolerance * ROUNDING_MARGIN < 1;
}

// A doubtful tiny matrix is factored again by LAPACK, so that it is judged exactly as R judges it.
bool lu_factor_checked(const Lu *lu, const double *a, double tolerance, Status *status) {
    if (lu->order <= LU_TINY_ORDER && factor_tiny(lu, a) && is_plainly_regular(lu, a, fmax(tolerance, 0x1p-52)))
        return true;
    int32_t zero = lu_factor(lu, a);
    if (zero > 0)
        return status_fail(status, "Lapack routine dgesv: system is exactly singular: U[%d,%d] = 0", zero, zero);
    if (!(tolerance > 0) || is_plainly_regular(lu, a, tolerance)) return true;
    double reciprocal = lu_reciprocal_condition(lu, a, 'O');
    if (reciprocal < tolerance)
        return status_fail(status, "system is computationally singular: reciprocal condition number = %g", reciprocal);
    return true;
}

static void solve_tiny(const Lu *lu, double *x) {
    int n = lu->order;
    for (int k = 0; k < n; k++) swap(x + k, x + lu->pivots[k] - 1);
    for (int k = 0; k < n; k++) {
        const double *column = column_of(lu->factors, n, k);
        for (int i = k + 1; i < n; i++) x[i] -= column[i] * x[k];
    }
    for (int k = n - 1; k >= 0; k--) {
        const double *column = column_of(lu->factors, n, k);
        x[k] /= column[k];
        for (int i = 0; i < k; i++) x[i] -= column[i] * x[k];
    }
}

void lu_solve(const Lu *lu, double *b, int32_t columns) {
    int32_t n = lu->order;
    if (n <= LU_TINY_ORDER && columns <= LU_TINY_ORDER)
        for (int32_t j = 0; j < columns; j++) solve_tiny(lu, column_of(b, n, j));
    else
        LAPACKE_dgetrs_work(LAPACK_COL_MAJOR, 'N', n, columns, lu->factors, n, lu->pivots, b, n);
}

// Solves L X = I by strips of columns, each from its diagonal down, which skips the zeros: a third of the work.
static void invert_lower(const Lu *lu, double *identity) {
    enum { STRIP = 256 };
    int32_t n = lu->order;
    for (int32_t first = 0; first < n; first += STRIP)
        cblas_dtrsm(CblasColMajor, CblasLeft, CblasLower, CblasNoTrans, CblasUnit, n - first,
                    n - first < STRIP ? n - first : STRIP, 1, column_of(lu->factors, n, first) + first, n,
                    column_of(identity, n, first) + first, n);
}

void lu_invert(const Lu *lu, double *inverse) {
    int32_t n = lu->order;
    memset(inverse, 0, (size_t)n * (size_t)n * sizeof *inverse);
    for (int32_t j = 0; j < n; j++) column_of(inverse, n, j)[j] = 1;
    if (n <= LU_TINY_ORDER) {
        lu_solve(lu, inverse, n);
        return;
    }
    invert_lower(lu, inverse);
    cblas_dtrsm(CblasColMajor, CblasLeft, CblasUpper, CblasNoTrans, CblasNonUnit, n, n, 1, lu->factors, n, inverse, n);
    for (int32_t j = n - 1; j >= 0; j--)
        if (lu->pivots[j] - 1 != j)
            cblas_dswap(n, column_of(inverse, n, j), 1, column_of(inverse, n, lu->pivots[j] - 1), 1);
}
