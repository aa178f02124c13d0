// Looks for the sizes of cells, for zeros and for symmetry.
#include "optimizer/structure.h"

#include <cblas.h>
#include <float.h>
#include <stdatomic.h>

#include "runtime/clones.h"
#include "runtime/scalar.h"

enum { SCAN_RUN = 1 << 14, STRIP = 32, THREADED_ORDER = 256 };

// ---- Sizes

static double run_bound(const void *cells, CellType cell, int64_t count) {
    if (cell == CELL_INT) {
        int missing = 0;
#pragma omp simd reduction(| : missing)
        for (int64_t i = 0; i < count; i++) missing |= ((const int32_t *)cells)[i] == NA_INT;
        return missing ? INFINITY : (double)INT32_MAX;
    }
    // The sum of the sizes carries NaN and Inf, but may also overflow.
    const double *reals = cells, sum = cblas_dasum((int)count, reals, 1);
    if (isfinite(sum)) return sum;
    for (int64_t i = 0; i < count; i++)
        if (!isfinite(reals[i])) return INFINITY;
    return DBL_MAX;
}

double block_bound(Block block, int threads) {
    if (block.row_major) block = block_transposed(block);
    if (block_is_packed(&block)) block = block_packed_as(block, block.rows * block.cols, 1);
    if (block.cols == 1 && block.rows <= SCAN_RUN) return run_bound(block.data, block.cell, block.rows);
    int64_t runs_per_column = run_count(block.rows, SCAN_RUN), runs = runs_per_column * block.cols;
    double bound = 0;
#pragma omp parallel for num_threads(threads) reduction(max : bound) if (runs > 4)
    for (int64_t run = 0; run < runs; run++) {
        int64_t row = run % runs_per_column * SCAN_RUN;
        int64_t count = smaller(block.rows - row, SCAN_RUN);
        bound = fmax(bound, run_bound(block_cell(&block, row, run / runs_per_column), block.cell, count));
    }
    return bound;
}

bool block_is_finite(Block block, int threads) { return isfinite(block_bound(block, threads)); }

// ---- Structure

static const double *line_of(const Block *square, int64_t line) {
    return (const double *)square->data + line * square->stride;
}

// Either zero has no bit but the sign.
FOR_EACH_INSTRUCTION_SET static bool are_zeros(const double *cells, int64_t count) {
    uint64_t bits = 0;
#pragma omp simd reduction(| : bits) simdlen(16)
    for (int64_t i = 0; i < count; i++) bits |= real_bits(cells[i]);
    return bits << 1 == 0;
}

// As far as one column tells, of a block that is taken to be column-major.
static unsigned column_triangles(const Block *square, int64_t col, unsigned possible) {
    const double *cells = line_of(square, col);
    if (possible & TRAIT_LOWER && !are_zeros(cells, col)) possible &= ~TRAIT_LOWER;
    if (possible & TRAIT_UPPER && !are_zeros(cells + col + 1, square->rows - col - 1)) possible &= ~TRAIT_UPPER;
    return possible;
}

unsigned block_triangles(Block square, int threads) {
    int64_t n = square.rows;
    atomic_uint possible = column_triangles(&square, n - 1, column_triangles(&square, 0, TRAIT_DIAGONAL));
    if (!possible) return 0;
#pragma omp parallel for num_threads(threads) schedule(dynamic, 4 * STRIP) if (n >= THREADED_ORDER)
    for (int64_t col = 0; col < n; col++) {
        unsigned before = possible, after = column_triangles(&square, col, before);
        if (after != before) possible &= after;
    }
    return square.row_major ? traits_transposed(possible) : possible;
}

// Compares some columns, from the diagonal down, with the rows that mirror them.
static bool strip_is_mirrored(const Block *square, int64_t first, const double *slack) {
    int64_t end = smaller(first + STRIP, square->rows);
    for (int64_t row = first; row < square->rows; row++) {
        const double *mirror = line_of(square, row);
        for (int64_t col = first; col < end; col++) {
            double cell = line_of(square, col)[row];
            if (cell != mirror[col] && !(slack && fabs(cell - mirror[col]) <= slack[row] * slack[col])) return false;
        }
    }
    return true;
}

bool block_is_symmetric(Block square, const double *slack, int threads) {
    atomic_bool symmetric = strip_is_mirrored(&square, 0, slack);
    if (!symmetric) return false;
#pragma omp parallel for num_threads(threads) schedule(dynamic) if (square.rows >= THREADED_ORDER)
    for (int64_t first = STRIP; first < square.rows; first += STRIP)
        if (symmetric && !strip_is_mirrored(&square, first, slack)) symmetric = false;
    return symmetric;
}

// The place after the last cell of a line that is not zero, or `least` if that is later.
static int64_t reach_of(const double *cells, int64_t least, int64_t count) {
    if (cells[count - 1] == 0 && are_zeros(cells + least, count - least)) return least;
    while (cells[count - 1] == 0) count--;
    return count;
}

// The block grows until its lines end within it, and no later line starts within it.
int64_t leading_block_order(Block square, int64_t least) {
    int64_t n = square.rows, end = smaller(least, n), checked = 0;
    while (checked < end && end < n) {
        int64_t from = checked;
        for (; checked < end && end < n; checked++) end = reach_of(line_of(&square, checked), end, n);
        for (int64_t line = n - 1; line >= end; line--)
            if (!are_zeros(line_of(&square, line) + from, checked - from)) end = line + 1;
    }
    return end;
}
