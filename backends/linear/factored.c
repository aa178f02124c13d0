// Factors each block on a matrix's diagonal by its own structure, and solves with the factors.
#include "backends/linear/factored.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>
#include <string.h>

#include "backends/linear/lu.h"
#include "backends/linear/structure.h"

enum { MOST_PIECES = 32 };

typedef enum Routine { BY_DIVISION, BY_UPPER, BY_LOWER, BY_CHOLESKY, BY_LU } Routine;

// A block on the diagonal. Its factors are packed, from the cell `offset`.
typedef struct Piece {
    int32_t first, order;
    int64_t offset;
    Routine routine;
} Piece;

// It fills the last column, and the pivots the one before.
typedef struct Contents {
    Norms norms;
    int count;
    Piece pieces[MOST_PIECES];
} Contents;

_Static_assert(sizeof(Contents) <= FACTORED_LEAST_ORDER * sizeof(double), "the contents fit in a column");

static int32_t *pivots_of(const double *factored, int64_t order) { return (int32_t *)(factored + order * order); }
static Contents *contents_of(const double *factored, int64_t order) {
    return (Contents *)(factored + order * (order + 1));
}
static char triangle_of(Routine routine) { return routine == BY_UPPER ? 'U' : 'L'; }

// ---- Factoring

// Returns the 1-norm, which is not finite where a cell is not.
static double copy_cells(double *to, Block from) {
    double norm = 0;
    for (int64_t j = 0; j < from.cols; j++) {
        const double *column = block_cell(&from, 0, j);
        memcpy(to + j * from.rows, column, (size_t)from.rows * sizeof *to);
        double sum = cblas_dasum((int)from.rows, column, 1);
        if (sum > norm || isnan(sum)) norm = sum;
    }
    return norm;
}

static Norms keep_diagonal(double *to, Block from) {
    Norms norms = {0};
    for (int64_t i = 0; i < from.rows; i++) {
        to[i] = *(const double *)block_cell(&from, i, i);
        norms =
            (Norms){isnan(to[i]) ? INFINITY : fmax(norms.matrix, fabs(to[i])), fmax(norms.inverse, 1 / fabs(to[i]))};
    }
    return norms;
}

static bool try_cholesky(double *factors, Block a) {
    int32_t n = (int32_t)a.rows;
    if (!block_is_symmetric(a)) return false;
    if (LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'L', n, factors, n) == 0) return true;
    copy_cells(factors, a);
    return false;
}

// Chooses the piece's routine.
static Norms factor_piece(Piece *piece, Block a, Structure structure, Lu room) {
    if (structure == STRUCTURE_DIAGONAL) {
        piece->routine = BY_DIVISION;
        return keep_diagonal(room.factors, a);
    }
    int32_t n = piece->order, *integers = (int32_t *)(room.work + (FACTORED_WORK_PER_ROW - 1) * (int64_t)n);
    double norm = copy_cells(room.factors, a), reciprocal = 0;
    if (!isfinite(norm)) return (Norms){INFINITY, INFINITY};
    if (structure != STRUCTURE_GENERAL) {
        piece->routine = structure == STRUCTURE_UPPER ? BY_UPPER : BY_LOWER;
        LAPACKE_dtrcon_work(LAPACK_COL_MAJOR, 'O', triangle_of(piece->routine), 'N', n, room.factors, n, &reciprocal,
                            room.work, integers);
    } else if (try_cholesky(room.factors, a)) {
        piece->routine = BY_CHOLESKY;
        LAPACKE_dpocon_work(LAPACK_COL_MAJOR, 'L', n, room.factors, n, norm, &reciprocal, room.work, integers);
    } else if (LAPACKE_dgetrf_work(LAPACK_COL_MAJOR, n, n, room.factors, n, room.pivots) == 0) {
        piece->routine = BY_LU;
        LAPACKE_dgecon_work(LAPACK_COL_MAJOR, 'O', n, room.factors, n, norm, &reciprocal, room.work, integers);
    }
    return (Norms){norm, reciprocal > 0 ? 1 / (reciprocal * norm) : INFINITY};
}

bool factored_make(double *factored, const double *a, int32_t order, double *work) {
    Block whole = {NULL, (void *)a, order, order, order, CELL_REAL};
    Contents *contents = contents_of(factored, order);
    *contents = (Contents){0};
    int64_t offset = 0;
    for (int32_t first = 0, n = 0; first < order; first += n, offset += (int64_t)n * n) {
        Block rest = block_slice(whole, first, order - first, first, order - first);
        Structure structure = block_structure(rest);
        n = (int32_t)(structure == STRUCTURE_GENERAL ? leading_block_order(rest, order / MOST_PIECES + 1) : rest.rows);
        Block square = block_slice(rest, 0, n, 0, n);
        Piece *piece = &contents->pieces[contents->count++];
        *piece = (Piece){first, n, offset};
        Norms norms = factor_piece(piece, square, n < rest.rows ? block_structure(square) : structure,
                                   (Lu){n, factored + offset, pivots_of(factored, order) + first, work});
        if (!isfinite(norms.matrix * norms.inverse)) return false;
        contents->norms =
            (Norms){fmax(contents->norms.matrix, norms.matrix), fmax(contents->norms.inverse, norms.inverse)};
    }
    return true;
}

Norms factored_norms(const double *factored, int32_t order) { return contents_of(factored, order)->norms; }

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
    for (int64_t j = 0; j < b.columns; j++)
        for (int64_t i = 0; i < b.count; i++) b.cells[j * b.stride + i] /= diagonal[i];
}

static void solve_piece(Routine routine, const double *factors, const int32_t *pivots, bool transposed, Rows b) {
    switch (routine) {
    case BY_DIVISION: divide(factors, b); break;
    case BY_UPPER: substitute(factors, CblasUpper, transposed, b); break;
    case BY_LOWER: substitute(factors, CblasLower, transposed, b); break;
    case BY_CHOLESKY:
        substitute(factors, CblasLower, false, b);
        substitute(factors, CblasLower, true, b);
        break;
    case BY_LU:
        LAPACKE_dgetrs_work(LAPACK_COL_MAJOR, transposed ? 'T' : 'N', b.count, b.columns, factors, b.count, pivots,
                            b.cells, b.stride);
    }
}

void factored_solve(const double *factored, int32_t order, bool transposed, double *b, int32_t columns) {
    const Contents *contents = contents_of(factored, order);
    for (const Piece *piece = contents->pieces; piece < contents->pieces + contents->count; piece++)
        solve_piece(piece->routine, factored + piece->offset, pivots_of(factored, order) + piece->first, transposed,
                    (Rows){b + piece->first, piece->order, columns, order});
}

// ---- Inverting

static void mirror_lower(double *square, int64_t n) {
    enum { STRIP = 32 };
    for (int64_t first = 0; first < n; first += STRIP)
        for (int64_t col = first; col < n; col++)
            for (int64_t row = first; row < first + STRIP && row < col; row++)
                square[col * n + row] = square[row * n + col];
}

void factored_invert(const double *factored, int32_t order, double *inverse) {
    const Contents *contents = contents_of(factored, order);
    Routine routine = contents->pieces[0].routine;
    size_t bytes = (size_t)order * (size_t)order * sizeof *inverse;
    if (contents->count > 1 || routine == BY_DIVISION) {
        memset(inverse, 0, bytes);
        for (int64_t i = 0; i < order; i++) inverse[i * order + i] = 1;
        factored_solve(factored, order, false, inverse, order);
    } else if (routine == BY_LU) {
        lu_invert(&(Lu){order, (double *)factored, pivots_of(factored, order)}, inverse);
    } else if (routine == BY_CHOLESKY) {
        LAPACKE_dpotri_work(LAPACK_COL_MAJOR, 'L', order, memcpy(inverse, factored, bytes), order);
        mirror_lower(inverse, order);
    } else {
        LAPACKE_dtrtri_work(LAPACK_COL_MAJOR, triangle_of(routine), 'N', order, memcpy(inverse, factored, bytes),
                            order);
    }
}
