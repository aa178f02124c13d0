// Householder QR: column by column where the matrix is small or short of rank, and otherwise in LAPACK's blocks.
#include "backends/linear/householder.h"
#include "runtime/basics.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>
#include <string.h>

#include "backends/linear/tall.h"

enum { PANEL = 32, BLOCKED_FROM_CELLS = 1 << 15, BLOCKED_FROM_COLUMNS = 8 };

static double *column_of(const Householder *qr, int64_t col) { return qr->cells + col * qr->rows; }
static void copy_cells(double *to, const double *from, int64_t count) { memcpy(to, from, (size_t)count * sizeof *to); }

// Applies reflection j to a column, given whole.
static void reflect(const Householder *qr, int32_t j, const double *u, double *y) {
    int32_t length = qr->rows - j;
    cblas_daxpy(length, -cblas_ddot(length, u, 1, y + j, 1) / u[0], u, 1, y + j, 1);
}

// ---- Factoring

// While a column waits its turn, its lead holds the norm of its remainder.
static void shrink_remainder(const Householder *qr, int32_t step, int32_t col) {
    if (qr->leads[col] == 0) return;
    double *column = column_of(qr, col), share = column[step] / qr->leads[col], kept = 1 - share * share;
    bool cancelled = kept < 1e-6;
    qr->leads[col] = cancelled ? cblas_dnrm2(qr->rows - step - 1, column + step + 1, 1) : qr->leads[col] * sqrt(kept);
}

static void eliminate_column(const Householder *qr, int32_t j) {
    double *u = column_of(qr, j) + j, norm = cblas_dnrm2(qr->rows - j, u, 1);
    if (norm == 0) return;
    if (u[0] < 0) norm = -norm;
    cblas_dscal(qr->rows - j, 1 / norm, u, 1);
    u[0] += 1;
    for (int32_t col = j + 1; col < qr->cols; col++) {
        reflect(qr, j, u, column_of(qr, col));
        shrink_remainder(qr, j, col);
    }
    qr->leads[j] = u[0];
    u[0] = -norm;
}

static void reverse_columns(const Householder *qr, int32_t first, int32_t end, double *norms, int32_t *pivots) {
    for (int32_t a = first, b = end - 1; a < b; a++, b--) {
        cblas_dswap(qr->rows, column_of(qr, a), 1, column_of(qr, b), 1);
        cblas_dswap(1, qr->leads + a, 1, qr->leads + b, 1);
        cblas_dswap(1, norms + a, 1, norms + b, 1);
        int32_t place = pivots[a];
        pivots[a] = pivots[b];
        pivots[b] = place;
    }
}

// A whole run moves at once, since one column at a time would take the square of their number.
static void move_to_end(const Householder *qr, int32_t first, int32_t end, double *norms, int32_t *pivots) {
    reverse_columns(qr, first, end, norms, pivots);
    reverse_columns(qr, end, qr->cols, norms, pivots);
    reverse_columns(qr, first, qr->cols, norms, pivots);
}

static void factor_by_columns(Householder *qr, double tolerance, int32_t *pivots, double *norms) {
    for (int32_t j = 0; j < qr->cols; j++) {
        qr->leads[j] = cblas_dnrm2(qr->rows, column_of(qr, j), 1);
        norms[j] = qr->leads[j] == 0 ? 1 : qr->leads[j];
    }
    int32_t kept = qr->cols;
    for (int32_t j = 0; j < smaller(qr->rows, qr->cols); j++) {
        int32_t end = j;
        while (end < kept && qr->leads[end] < norms[end] * tolerance) end++;
        if (end > j) move_to_end(qr, j, end, norms, pivots);
        kept -= end - j;
        if (j + 1 < qr->rows) eliminate_column(qr, j);
    }
    qr->rank = smaller(kept, qr->rows);
}

// LAPACK's reflection is I - tau v t(v) with v[1] = 1, so u = tau v. It skips a column that is already triangular,
// which LINPACK would negate. That, or a dependent column, returns false and spoils the cells.
static bool factor_by_blocks(Householder *qr, double tolerance, double *work) {
    int32_t panel = smaller(PANEL, qr->cols);
    double *couplings = work + (int64_t)panel * qr->cols;
    LAPACKE_dgeqrt_work(LAPACK_COL_MAJOR, qr->rows, qr->cols, panel, qr->cells, qr->rows, couplings, panel, work);
    for (int32_t j = 0; j < qr->cols; j++) {
        double *column = column_of(qr, j), remainder = fabs(column[j]);
        qr->leads[j] = j + 1 == qr->rows ? remainder : couplings[(int64_t)j * panel + j % panel];
        if (qr->leads[j] == 0 || remainder < cblas_dnrm2(j + 1, column, 1) * tolerance) return false;
        cblas_dscal(qr->rows - j - 1, qr->leads[j], column + j + 1, 1);
    }
    qr->rank = qr->cols;
    return true;
}

int64_t householder_factor_work(int32_t cols) { return (int64_t)2 * PANEL * cols; }

void householder_factor(Householder *qr, const double *a, double tolerance, int32_t *pivots, int threads,
                        double *work) {
    int64_t cells = (int64_t)qr->rows * qr->cols;
    for (int32_t j = 0; j < qr->cols; j++) pivots[j] = j + 1;
    if (cells >= BLOCKED_FROM_CELLS && qr->cols <= TALL_MOST_COLUMNS) {
        if (tall_factor(qr, a, tolerance, threads)) return;
    } else if (cells >= BLOCKED_FROM_CELLS && qr->rows >= qr->cols) {
        copy_cells(qr->cells, a, cells);
        if (factor_by_blocks(qr, tolerance, work)) return;
    }
    if (cells > 0) copy_cells(qr->cells, a, cells);
    factor_by_columns(qr, tolerance, pivots, work);
}

// ---- Applying Q

static int32_t reflection_count(const Householder *qr) { return smaller(qr->rank, qr->rows - 1); }

static bool applies_by_blocks(const Householder *qr, int32_t columns) {
    return columns >= BLOCKED_FROM_COLUMNS && (int64_t)qr->rows * qr->rank >= BLOCKED_FROM_CELLS;
}

int64_t householder_apply_work(const Householder *qr, int32_t columns) {
    return applies_by_blocks(qr, columns) ? PANEL * ((int64_t)qr->rows + PANEL + columns) : qr->rows;
}

static void apply_panel(const Householder *qr, int32_t first, bool transposed, double *y, int32_t columns,
                        double *work) {
    int32_t count = smaller(PANEL, reflection_count(qr) - first), length = qr->rows - first;
    double *vectors = work, *couplings = vectors + (int64_t)PANEL * qr->rows,
           *rest = couplings + (int64_t)PANEL * PANEL;
    for (int32_t j = 0; j < count; j++) {
        const double *u = column_of(qr, first + j) + first;
        double lead = qr->leads[first + j], scale = lead == 0 ? 0 : 1 / lead, *v = vectors + (int64_t)j * length;
#pragma omp simd
        for (int32_t i = j + 1; i < length; i++) v[i] = u[i] * scale;
    }
    LAPACKE_dlarft_work(LAPACK_COL_MAJOR, 'F', 'C', length, count, vectors, length, qr->leads + first, couplings,
                        PANEL);
    LAPACKE_dlarfb_work(LAPACK_COL_MAJOR, 'L', transposed ? 'T' : 'N', 'F', 'C', length, columns, count, vectors,
                        length, couplings, PANEL, y + first, qr->rows, rest, columns);
}

static void apply_reflection(const Householder *qr, int32_t j, double *y, int32_t columns, double *u) {
    if (qr->leads[j] == 0) return;
    copy_cells(u, column_of(qr, j) + j, qr->rows - j);
    u[0] = qr->leads[j];
    for (int64_t col = 0; col < columns; col++) reflect(qr, j, u, y + col * qr->rows);
}

void householder_apply(const Householder *qr, bool transposed, double *y, int32_t columns, double *work) {
    bool blocked = applies_by_blocks(qr, columns);
    int32_t steps = blocked ? run_count(reflection_count(qr), PANEL) : reflection_count(qr);
    for (int32_t done = 0; done < steps; done++) {
        int32_t step = transposed ? done : steps - 1 - done;
        if (blocked)
            apply_panel(qr, step * PANEL, transposed, y, columns, work);
        else
            apply_reflection(qr, step, y, columns, work);
    }
}
