// Factors each block on a matrix's diagonal by its own structure, and solves with the factors.
#include "backends/linear/factored.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>
#include <omp.h>
#include <string.h>

#include "backends/kernels/kernels.h"
#include "backends/linear/lu.h"
#include "runtime/clones.h"

enum { MOST_PIECES = 24, COLUMNS_AT_ONCE = 32 };

// Cholesky's factors are those of a matrix that differs by more than this times sqrt(a[i, i] * a[j, j]) anyway. So a
// matrix that is as close to its transpose, as t(X) %*% W %*% X is, counts as symmetric.
static const double ASYMMETRY = 0x1p-49;
// A bound on the condition number that is below this needs no estimate beside it.
static const double PLAINLY_REGULAR = 1e10;

typedef enum Routine { BY_DIVISION, BY_UPPER, BY_LOWER, BY_CHOLESKY, BY_LU } Routine;

// A block on the diagonal. Its factors are packed, from the cell `offset`.
typedef struct Piece {
    int32_t first, order;
    int64_t offset;
    Routine routine;
    double norm;
} Piece;

// It fills the last column, and the pivots the one before.
typedef struct Contents {
    Norms norms; // or zeros
    int count;
    Piece pieces[MOST_PIECES];
} Contents;

_Static_assert(sizeof(Contents) <= FACTORED_LEAST_ORDER * sizeof(double), "the contents fit in a column");

static int32_t *pivots_of(const double *factored, int64_t order) { return (int32_t *)(factored + order * order); }
static Contents *contents_of(const double *factored, int64_t order) {
    return (Contents *)(factored + order * (order + 1));
}

static Routine routine_for(unsigned triangles) {
    return triangles == TRAIT_DIAGONAL ? BY_DIVISION : triangles == TRAIT_UPPER ? BY_UPPER : BY_LOWER;
}

static void copy_diagonal(double *to, Block from) {
    for (int64_t i = 0; i < from.rows; i++) to[i] = *(const double *)block_cell(&from, i, i);
}

// ---- Factoring

// Returns the 1-norm of all the cells, which is INFINITY where one is not finite.
static double copy_cells(double *to, Block from, bool upper_only) {
    double norm = 0;
    int64_t n = from.rows;
#pragma omp parallel for reduction(max : norm) schedule(dynamic, COLUMNS_AT_ONCE)
    for (int64_t j = 0; j < n; j++) {
        const double *column = block_cell(&from, 0, j);
        int64_t count = upper_only ? j + 1 : n;
        memcpy(to + j * n, column, (size_t)count * sizeof *to);
        memset(to + j * n + count, 0, (size_t)(n - count) * sizeof *to);
        double sum = cblas_dasum((int)n, column, 1);
        norm = fmax(norm, isnan(sum) ? INFINITY : sum);
    }
    return norm;
}

static bool could_be_definite(Block a, double *slack) {
    copy_diagonal(slack, a);
    for (int64_t i = 0; i < a.rows; i++) {
        if (!(slack[i] > 0)) return false;
        slack[i] = sqrt(ASYMMETRY * slack[i]);
    }
    return block_is_symmetric(a, slack, omp_get_max_threads());
}

static bool try_cholesky(Piece *piece, Block a, Lu room) {
    if (!could_be_definite(a, room.work)) return false;
    piece->routine = BY_CHOLESKY;
    piece->norm = copy_cells(room.factors, a, true);
    return isfinite(piece->norm) &&
           LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'U', room.order, room.factors, room.order) == 0;
}

static bool is_regular_diagonal(const double *cells, int64_t count, int64_t step) {
    for (int64_t i = 0; i < count; i++)
        if (cells[i * step] == 0 || !isfinite(cells[i * step])) return false;
    return true;
}

// Chooses the piece's routine.
static bool factor_piece(Piece *piece, Block a, unsigned triangles, Lu room) {
    if (!triangles && try_cholesky(piece, a, room)) return true;
    if (triangles && !is_regular_diagonal(a.data, a.rows, a.stride + 1)) return false;
    piece->routine = triangles ? routine_for(triangles) : BY_LU;
    if (piece->routine == BY_DIVISION) {
        copy_diagonal(room.factors, a);
        return true;
    }
    int32_t n = room.order;
    piece->norm = copy_cells(room.factors, a, false);
    if (!isfinite(piece->norm)) return false;
    return triangles || LAPACKE_dgetrf_work(LAPACK_COL_MAJOR, n, n, room.factors, n, room.pivots) == 0;
}

bool factored_make(double *factored, Block a, bool only_cholesky, double *work) {
    int32_t order = (int32_t)a.rows;
    int threads = omp_get_max_threads();
    Contents *contents = contents_of(factored, order);
    *contents = (Contents){.count = only_cholesky, .pieces[0].order = order};
    if (only_cholesky) return try_cholesky(contents->pieces, a, (Lu){order, factored, NULL, work});
    int64_t offset = 0;
    for (int32_t first = 0, n = 0; first < order; first += n, offset += (int64_t)n * n) {
        Block rest = block_slice(a, first, order - first, first, order - first);
        unsigned triangles = block_triangles(rest, threads);
        n = (int32_t)(triangles ? rest.rows : leading_block_order(rest, order / MOST_PIECES + 1));
        Block square = block_slice(rest, 0, n, 0, n);
        Piece *piece = &contents->pieces[contents->count++];
        *piece = (Piece){first, n, offset};
        Lu room = {n, factored + offset, pivots_of(factored, order) + first, work};
        if (!factor_piece(piece, square, n < rest.rows ? block_triangles(square, threads) : triangles, room))
            return false;
    }
    return true;
}

// ---- What the factors tell

unsigned factored_traits(const double *factored, int32_t order) {
    static const unsigned traits[] = {[BY_DIVISION] = TRAIT_DIAGONAL | TRAIT_SYMMETRIC,
                                      [BY_UPPER] = TRAIT_UPPER,
                                      [BY_LOWER] = TRAIT_LOWER,
                                      [BY_CHOLESKY] = TRAIT_SYMMETRIC | TRAIT_DEFINITE,
                                      [BY_LU] = 0};
    const Contents *contents = contents_of(factored, order);
    unsigned common = ~0U;
    for (int i = 0; i < contents->count; i++) common &= traits[contents->pieces[i].routine];
    return common;
}

bool factored_is_root(const double *factored, int32_t order) {
    const Contents *contents = contents_of(factored, order);
    return contents->count == 1 && contents->pieces[0].routine == BY_CHOLESKY;
}

double factored_log_determinant(const double *factored, int32_t order, int32_t *sign) {
    const Contents *contents = contents_of(factored, order);
    const int32_t *pivots = pivots_of(factored, order);
    double logarithm = 0;
    *sign = 1;
    for (const Piece *piece = contents->pieces; piece < contents->pieces + contents->count; piece++)
        for (int64_t j = 0; j < piece->order; j++) {
            double pivot = factored[piece->offset + (piece->routine == BY_DIVISION ? j : j * (piece->order + 1))];
            logarithm += log(fabs(pivot)) * (piece->routine == BY_CHOLESKY ? 2 : 1);
            if ((pivot < 0) != (piece->routine == BY_LU && pivots[piece->first + j] != j + 1)) *sign = -*sign;
        }
    return logarithm;
}

static Norms diagonal_norms(const double *cells, int64_t count, int64_t step) {
    if (!is_regular_diagonal(cells, count, step)) return (Norms){INFINITY, INFINITY};
    Norms norms = {0};
    for (int64_t i = 0; i < count; i++)
        norms = (Norms){fmax(norms.matrix, fabs(cells[i * step])), fmax(norms.inverse, 1 / fabs(cells[i * step]))};
    return norms;
}

static Norms norms_from(double norm, double reciprocal_condition) {
    return (Norms){norm, reciprocal_condition > 0 ? 1 / (reciprocal_condition * norm) : INFINITY};
}

static int32_t *integer_work(double *work, int64_t order) {
    return (int32_t *)(work + (FACTORED_WORK_PER_ROW - 1) * order);
}

// Returns the sum of the cells' sizes, and gives their sum with positive weights too.
FOR_EACH_INSTRUCTION_SET static double sum_sizes(const double *x, const double *weights, int64_t count,
                                                 double *weighted) {
    double sum = 0, dot = 0;
#pragma omp simd reduction(+ : sum, dot) simdlen(16)
    for (int64_t i = 0; i < count; i++) {
        sum += fabs(x[i]);
        dot += fabs(x[i]) * weights[i];
    }
    *weighted = dot;
    return sum;
}

// Substitution with the cells' sizes bounds the inverse's norm in one pass (Higham, Accuracy and Stability of Numerical
// Algorithms, section 8.3).
static Norms triangle_bounds(const double *a, int64_t n, bool is_upper, double *sums) {
    Norms norms = {0};
    for (int64_t step = 0; step < n; step++) {
        int64_t j = is_upper ? step : n - 1 - step, first = is_upper ? 0 : j + 1;
        const double *column = a + j * n;
        double weighted = 0, size = fabs(column[j]) + sum_sizes(column + first, sums + first, step, &weighted);
        sums[j] = (1 + weighted) / fabs(column[j]);
        if (!isfinite(size)) return (Norms){INFINITY, INFINITY};
        norms = (Norms){fmax(norms.matrix, size), isnan(sums[j]) ? INFINITY : fmax(norms.inverse, sums[j])};
    }
    return norms;
}

Norms triangle_norms(Block a, unsigned triangles, double *work) {
    int32_t n = (int32_t)a.rows;
    if (triangles == TRAIT_DIAGONAL) return diagonal_norms(a.data, n, a.stride + 1);
    Norms bounds = triangle_bounds(a.data, n, triangles == TRAIT_UPPER, work);
    if (!isfinite(bounds.matrix) || bounds.matrix * bounds.inverse < PLAINLY_REGULAR) return bounds;
    double reciprocal = 0;
    LAPACKE_dtrcon_work(LAPACK_COL_MAJOR, 'O', triangles == TRAIT_UPPER ? 'U' : 'L', 'N', n, a.data, n, &reciprocal,
                        work, integer_work(work, n));
    return norms_from(bounds.matrix, reciprocal);
}

static Norms piece_norms(const Piece *piece, double *factors, double *work) {
    int32_t n = piece->order;
    double reciprocal = 0;
    if (piece->routine == BY_DIVISION) return diagonal_norms(factors, n, 1);
    if (piece->routine == BY_CHOLESKY)
        LAPACKE_dpocon_work(LAPACK_COL_MAJOR, 'U', n, factors, n, piece->norm, &reciprocal, work,
                            integer_work(work, n));
    else if (piece->routine == BY_LU)
        LAPACKE_dgecon_work(LAPACK_COL_MAJOR, 'O', n, factors, n, piece->norm, &reciprocal, work,
                            integer_work(work, n));
    else
        return triangle_norms((Block){NULL, factors, n, n, n}, piece->routine == BY_UPPER ? TRAIT_UPPER : TRAIT_LOWER,
                              work);
    return norms_from(piece->norm, reciprocal);
}

Norms factored_norms(double *factored, int32_t order, double *work) {
    Contents *contents = contents_of(factored, order);
    if (contents->norms.matrix > 0) return contents->norms;
    for (const Piece *piece = contents->pieces; piece < contents->pieces + contents->count; piece++) {
        Norms norms = piece_norms(piece, factored + piece->offset, work);
        contents->norms =
            (Norms){fmax(contents->norms.matrix, norms.matrix), fmax(contents->norms.inverse, norms.inverse)};
    }
    return contents->norms;
}

// ---- Solving

// The rows of a right-hand side that belong to one piece.
typedef struct Rows {
    double *cells;
    int32_t count, columns, stride;
} Rows;

static void substitute(const double *triangle, enum CBLAS_UPLO part, bool transposed, Rows b) {
    enum CBLAS_TRANSPOSE orientation = transposed ? CblasTrans : CblasNoTrans;
    if (b.columns == 1)
        cblas_dtrsv(CblasColMajor, part, orientation, CblasNonUnit, b.count, triangle, b.count, b.cells, 1);
    else
        cblas_dtrsm(CblasColMajor, CblasLeft, part, orientation, CblasNonUnit, b.count, b.columns, 1, triangle, b.count,
                    b.cells, b.stride);
}

static void divide(const double *diagonal, Rows b) {
#pragma omp parallel for if (b.columns >= COLUMNS_AT_ONCE)
    for (int64_t j = 0; j < b.columns; j++)
        for (int64_t i = 0; i < b.count; i++) b.cells[j * b.stride + i] /= diagonal[i];
}

static void solve_piece(Routine routine, const double *factors, const int32_t *pivots, Solving solving, Rows b) {
    bool transposed = solving == SOLVE_TRANSPOSED;
    switch (routine) {
    case BY_DIVISION: divide(factors, b); break;
    case BY_UPPER: substitute(factors, CblasUpper, transposed, b); break;
    case BY_LOWER: substitute(factors, CblasLower, transposed, b); break;
    case BY_CHOLESKY:
        substitute(factors, CblasUpper, true, b);
        if (solving != SOLVE_BY_ROOT) substitute(factors, CblasUpper, false, b);
        break;
    case BY_LU:
        LAPACKE_dgetrs_work(LAPACK_COL_MAJOR, transposed ? 'T' : 'N', b.count, b.columns, factors, b.count, pivots,
                            b.cells, b.stride);
    }
}

void factored_solve(const double *factored, int32_t order, Solving solving, double *b, int32_t columns) {
    const Contents *contents = contents_of(factored, order);
    for (const Piece *piece = contents->pieces; piece < contents->pieces + contents->count; piece++)
        solve_piece(piece->routine, factored + piece->offset, pivots_of(factored, order) + piece->first, solving,
                    (Rows){b + piece->first, piece->order, columns, order});
}

void triangle_solve(Block a, unsigned triangle, double *b, int32_t columns) {
    solve_piece(routine_for(triangle), a.data, NULL, SOLVE_PLAIN, (Rows){b, (int32_t)a.rows, columns, (int32_t)a.rows});
}

// ---- Inverting

void factored_invert(const double *factored, int32_t order, double *inverse) {
    const Contents *contents = contents_of(factored, order);
    Routine routine = contents->pieces[0].routine;
    size_t bytes = (size_t)order * (size_t)order * sizeof *inverse;
    if (contents->count > 1 || routine == BY_DIVISION) {
        memset(inverse, 0, bytes);
        for (int64_t i = 0; i < order; i++) inverse[i * order + i] = 1;
        factored_solve(factored, order, SOLVE_PLAIN, inverse, order);
    } else if (routine == BY_LU) {
        lu_invert(&(Lu){order, (double *)factored, pivots_of(factored, order)}, inverse);
    } else if (routine == BY_CHOLESKY) {
        LAPACKE_dpotri_work(LAPACK_COL_MAJOR, 'U', order, memcpy(inverse, factored, bytes), order);
        tile_mirror_upper(tile_of_matrix(inverse, order, order));
    } else {
        LAPACKE_dtrtri_work(LAPACK_COL_MAJOR, routine == BY_UPPER ? 'U' : 'L', 'N', order,
                            memcpy(inverse, factored, bytes), order);
    }
}
