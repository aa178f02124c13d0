// Looks for zeros and symmetry.
#include "backends/linear/structure.h"

enum { SYMMETRY_TILE = 32 };

static double cell_at(const Block *block, int64_t row, int64_t col) { return *(double *)block_cell(block, row, col); }

static bool are_zeros(const double *cells, int64_t count) {
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int64_t i = 0; i < count; i++) sum += __builtin_fabs(cells[i]);
    return sum == 0;
}

Structure block_structure(Block square) {
    int64_t n = square.rows;
    bool zeros_before = true, zeros_after = true;
    for (int64_t line = 0; line < n && (zeros_before || zeros_after); line++) {
        const double *cells = (const double *)square.data + line * square.stride;
        zeros_before = zeros_before && are_zeros(cells, line);
        zeros_after = zeros_after && are_zeros(cells + line + 1, n - line - 1);
    }
    if (zeros_before == zeros_after) return zeros_before ? STRUCTURE_DIAGONAL : STRUCTURE_GENERAL;
    return zeros_before != square.row_major ? STRUCTURE_LOWER : STRUCTURE_UPPER;
}

bool block_is_symmetric(Block square) {
    for (int64_t first = 0; first < square.rows; first += SYMMETRY_TILE)
        for (int64_t col = first; col < square.rows; col++)
            for (int64_t row = first; row < first + SYMMETRY_TILE && row < col; row++)
                if (cell_at(&square, row, col) != cell_at(&square, col, row)) return false;
    return true;
}

int64_t leading_block_order(Block square, int64_t least) {
    int64_t n = square.rows, end = least < n ? least : n;
    for (int64_t line = 0; line < end && end < n; line++)
        for (int64_t other = n - 1; other >= end; other--)
            if (cell_at(&square, other, line) != 0 || cell_at(&square, line, other) != 0) end = other + 1;
    return end;
}
