// Sparse factorizations. This is the only file that includes SuiteSparse.
#include "backends/sparse/factorization.h"

#include <cholmod.h>
#include <stdlib.h>
#include <string.h>
#include <umfpack.h>

// SuiteSparse wants offsets and indices of one width.
static Buffer *widened_indices(Workspace *work, const SparseBlock *a) {
    Buffer *buffer = buffer_new(work->pool, sparse_count(a), sizeof(int64_t), work->status);
    for (int64_t k = 0; buffer && k < sparse_count(a); k++) ((int64_t *)buffer->data)[k] = a->indices[k];
    return buffer;
}

static void narrow_indices(const int64_t *indices, SparseBlock *block) {
    for (int64_t k = 0; k < sparse_count(block); k++) block->indices[k] = (int32_t)indices[k];
}

static bool out_of_memory(Workspace *work) {
    return status_fail(work->status, "out of memory in a sparse factorization");
}

// SuiteSparse allocates outside the pool.
static bool factor_fits(Workspace *work, const char *kind, double entries) {
    PoolUsage usage = pool_usage(work->pool);
    double bytes = entries * (sizeof(double) + sizeof(int64_t));
    return bytes <= (double)usage.budget - (double)usage.live ||
           status_fail(work->status, "the %s factor has %.3g entries and would need %.1f GB", kind, entries,
                       bytes / 1e9);
}

// ---- Cholesky

struct Cholesky {
    cholmod_common common;
    cholmod_factor *factor;
};

static void start_cholmod(cholmod_common *common, CholeskyOptions options) {
    cholmod_l_start(common);
    common->print = 0;
    common->nmethods = 1;
    common->method[0].ordering = options.permute ? CHOLMOD_AMD : CHOLMOD_NATURAL;
    common->postorder = options.permute;
    common->final_asis = false;
    common->final_ll = !options.unit_diagonal;
    common->final_super = !options.unit_diagonal;
    common->quick_return_if_not_posdef = true;
}

static bool factorize(Workspace *work, Cholesky *cholesky, cholmod_sparse *a, double shift) {
    cholmod_common *common = &cholesky->common;
    cholmod_l_free_factor(&cholesky->factor, common);
    cholesky->factor = cholmod_l_analyze(a, common);
    if (!cholesky->factor) return out_of_memory(work);
    if (!factor_fits(work, "Cholesky", common->lnz) || !workspace_was_finished(work)) return false;
    cholmod_l_factorize_p(a, (double[]){shift, 0}, NULL, 0, cholesky->factor, common);
    return common->status < CHOLMOD_OK ? out_of_memory(work) : cholesky->factor->minor == a->ncol;
}

// The factor fills no more than each column's stretch from its first entry to the diagonal.
bool sparse_is_narrow(const SparseBlock *a) {
    int64_t envelope = 0;
    for (int64_t col = 0; col < a->cols; col++)
        if (a->starts[col] < a->starts[col + 1]) envelope += larger(0, col - a->indices[a->starts[col]]);
    return envelope <= sparse_count(a);
}

Cholesky *sparse_cholesky_new(Workspace *work, const SparseBlock *a, CholeskyOptions options) {
    Cholesky *cholesky = calloc(1, sizeof *cholesky);
    if (!cholesky) return out_of_memory(work), NULL;
    start_cholmod(&cholesky->common, options);
    Buffer *indices = widened_indices(work, a);
    cholmod_sparse upper = {.nrow = (size_t)a->rows,
                            .ncol = (size_t)a->cols,
                            .nzmax = (size_t)sparse_count(a),
                            .p = a->starts,
                            .i = indices ? indices->data : NULL,
                            .x = a->values,
                            .stype = 1,
                            .itype = CHOLMOD_LONG,
                            .xtype = CHOLMOD_REAL,
                            .sorted = true,
                            .packed = true};
    bool done = indices && factorize(work, cholesky, &upper, options.shift);
    if (!done && !work->status->failed && options.unit_diagonal) {
        // Only the slower, simplicial method takes a negative pivot.
        cholesky->common.supernodal = CHOLMOD_SIMPLICIAL;
        done = factorize(work, cholesky, &upper, options.shift);
    }
    buffer_release(indices);
    if (done) return cholesky;
    sparse_cholesky_free(cholesky);
    return NULL;
}

void sparse_cholesky_free(void *factor) {
    Cholesky *cholesky = factor;
    cholmod_l_free_factor(&cholesky->factor, &cholesky->common);
    cholmod_l_finish(&cholesky->common);
    free(cholesky);
}

int64_t sparse_cholesky_order(const Cholesky *factor) { return (int64_t)factor->factor->n; }

static void multiply_by(Determinant *determinant, double pivot) {
    determinant->log_modulus += log(fabs(pivot));
    if (pivot < 0) determinant->sign = -determinant->sign;
}

Determinant sparse_cholesky_determinant(const Cholesky *factor) {
    const cholmod_factor *lower = factor->factor;
    const double *cells = lower->x;
    const int64_t *first_cols = lower->super, *row_starts = lower->pi, *cell_starts = lower->px, *starts = lower->p;
    Determinant determinant = {0, 1};
    for (size_t node = 0; lower->is_super && node < lower->nsuper; node++) {
        int64_t height = row_starts[node + 1] - row_starts[node];
        for (int64_t k = 0; k < first_cols[node + 1] - first_cols[node]; k++)
            multiply_by(&determinant, cells[cell_starts[node] + k * (height + 1)]);
    }
    for (size_t col = 0; !lower->is_super && col < lower->n; col++) multiply_by(&determinant, cells[starts[col]]);
    if (lower->is_ll) determinant.log_modulus *= 2;
    return determinant;
}

bool sparse_cholesky_solve(Workspace *work, Cholesky *factor, int system, Tile b, Tile x) {
    size_t rows = (size_t)b.rows, cols = (size_t)b.cols;
    if (rows * cols == 0) return true;
    cholmod_dense given = {rows, cols, rows * cols, rows, b.data, NULL, CHOLMOD_REAL, CHOLMOD_DOUBLE};
    cholmod_dense *solution = cholmod_l_solve(system, factor->factor, &given, &factor->common);
    if (!solution) return out_of_memory(work);
    memcpy(x.data, solution->x, rows * cols * sizeof(double));
    cholmod_l_free_dense(&solution, &factor->common);
    return true;
}

static bool copy_lower(Workspace *work, const cholmod_factor *from, SparseBlock *lower) {
    int64_t order = (int64_t)from->n;
    const int64_t *starts = from->p, *indices = from->i;
    if (!sparse_new(work->pool, order, order, false, starts[order], lower, work->status)) return false;
    memcpy(lower->starts, starts, (from->n + 1) * sizeof(int64_t));
    memcpy(lower->values, from->x, (size_t)starts[order] * sizeof(double));
    narrow_indices(indices, lower);
    return true;
}

bool sparse_cholesky_lower(Workspace *work, Cholesky *factor, SparseBlock *lower) {
    cholmod_common *common = &factor->common;
    cholmod_factor *copy = cholmod_l_copy_factor(factor->factor, common);
    bool done = copy && cholmod_l_change_factor(CHOLMOD_REAL, true, false, true, true, copy, common);
    if (!done)
        out_of_memory(work);
    else if (copy->minor < copy->n)
        done = status_fail(work->status, "the matrix is not positive definite");
    else
        done = copy_lower(work, copy, lower);
    cholmod_l_free_factor(&copy, common);
    return done;
}

// ---- LU

struct SparseLu {
    SparseBlock matrix; // for refining solutions
    Buffer *indices;
    void *numeric;
    bool singular;
};

static bool factorize_lu(Workspace *work, SparseLu *lu) {
    const SparseBlock *a = &lu->matrix;
    void *symbolic = NULL;
    double info[UMFPACK_INFO];
    const int64_t *indices = lu->indices->data;
    int64_t outcome = umfpack_dl_symbolic(a->rows, a->cols, a->starts, indices, a->values, &symbolic, NULL, info);
    // Only a symmetric pattern has a count. UMFPACK's bound for the others is often ten times too high.
    if (outcome == UMFPACK_OK && factor_fits(work, "LU", info[UMFPACK_SYMMETRIC_LUNZ]) && workspace_was_finished(work))
        outcome = umfpack_dl_numeric(a->starts, indices, a->values, symbolic, &lu->numeric, NULL, NULL);
    umfpack_dl_free_symbolic(&symbolic);
    if (work->status->failed) return false;
    lu->singular = outcome == UMFPACK_WARNING_singular_matrix;
    return outcome >= UMFPACK_OK || out_of_memory(work);
}

SparseLu *sparse_lu_new(Workspace *work, const SparseBlock *a) {
    SparseLu *lu = calloc(1, sizeof *lu);
    if (!lu) return out_of_memory(work), NULL;
    lu->matrix = sparse_retain(a);
    lu->indices = widened_indices(work, a);
    if (lu->indices && (a->rows == 0 || factorize_lu(work, lu))) return lu;
    sparse_lu_free(lu);
    return NULL;
}

void sparse_lu_free(void *factor) {
    SparseLu *lu = factor;
    umfpack_dl_free_numeric(&lu->numeric);
    buffer_release(lu->indices);
    sparse_release(&lu->matrix);
    free(lu);
}

int64_t sparse_lu_order(const SparseLu *factor) { return factor->matrix.rows; }

Determinant sparse_lu_determinant(const SparseLu *factor) {
    double mantissa = 1, exponent = 0;
    if (factor->numeric && umfpack_dl_get_determinant(&mantissa, &exponent, factor->numeric, NULL) < UMFPACK_OK)
        mantissa = NAN;
    Determinant determinant = {exponent * M_LN10, 1};
    multiply_by(&determinant, mantissa);
    return determinant;
}

bool sparse_lu_solve(Workspace *work, const SparseLu *factor, Tile b, Tile x) {
    enum { REFINING_ROOM = 5 };
    if (factor->singular) return status_fail(work->status, "the sparse matrix is singular");
    const SparseBlock *a = &factor->matrix;
    int64_t *numbers = workspace_take(work, a->rows, sizeof(int64_t));
    double *room = workspace_take(work, REFINING_ROOM * a->rows, sizeof(double));
    for (int64_t col = 0; room && factor->numeric && col < b.cols && !workspace_is_interrupted(work); col++) {
        umfpack_dl_wsolve(UMFPACK_A, a->starts, factor->indices->data, a->values, x.data + col * x.stride,
                          b.data + col * b.stride, factor->numeric, NULL, NULL, numbers, room);
    }
    return room && workspace_was_finished(work);
}

bool sparse_lu_parts(Workspace *work, const SparseLu *factor, SparseLuParts *parts) {
    if (factor->singular || !factor->numeric)
        return status_fail(work->status, "the sparse matrix is singular or empty");
    int64_t lower_count, upper_count, order, unused, is_reciprocal;
    umfpack_dl_get_lunz(&lower_count, &upper_count, &order, &unused, &unused, factor->numeric);
    SparseBlock *lower = &parts->lower, *upper = &parts->upper;
    int64_t *indices = workspace_take(work, lower_count + upper_count, sizeof(int64_t));
    if (!indices || !sparse_new(work->pool, order, order, true, lower_count, lower, work->status)) return false;
    if (!sparse_new(work->pool, order, order, false, upper_count, upper, work->status) ||
        umfpack_dl_get_numeric(lower->starts, indices, lower->values, upper->starts, indices + lower_count,
                               upper->values, parts->row_order, parts->column_order, NULL, &is_reciprocal,
                               parts->divisors, factor->numeric) < UMFPACK_OK) {
        sparse_release(lower);
        sparse_release(upper);
        return out_of_memory(work);
    }
    narrow_indices(indices, lower);
    narrow_indices(indices + lower_count, upper);
    for (int64_t k = 0; is_reciprocal && k < order; k++) parts->divisors[k] = 1 / parts->divisors[k];
    return true;
}
