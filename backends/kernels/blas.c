// The products that are wide enough for OpenBLAS to win, and the mirroring of a symmetric result.
#include <cblas.h>

#include "backends/kernels/variants.h"

static bool fits(Tile tile) {
    return tile.rows > 0 && tile.cols > 0 && tile.stride >= tile.rows && tile.stride <= INT32_MAX &&
           tile.cols <= INT32_MAX;
}

bool blas_multiply(Tile out, Tile a, Operand b) {
    bool transposed = b.row_step != 1;
    if (transposed && b.col_step != 1) return false;
    Tile stored = transposed ? (Tile){NULL, out.cols, a.cols, b.row_step} : (Tile){NULL, a.cols, out.cols, b.col_step};
    if (!fits(out) || !fits(a) || !fits(stored)) return false;
    cblas_dgemm(CblasColMajor, CblasNoTrans, transposed ? CblasTrans : CblasNoTrans, (int)out.rows, (int)out.cols,
                (int)a.cols, 1, a.data, (int)a.stride, b.data, (int)stored.stride, 0, out.data, (int)out.stride);
    return true;
}

bool blas_add_cross(Tile sums, Tile a, Tile b) {
    if (!fits(sums) || !fits(a) || !fits(b)) return false;
    cblas_dgemm(CblasColMajor, CblasTrans, CblasNoTrans, (int)a.cols, (int)b.cols, (int)a.rows, 1, a.data,
                (int)a.stride, b.data, (int)b.stride, 1, sums.data, (int)sums.stride);
    return true;
}

bool blas_add_gram(Tile sums, Tile a) {
    if (!fits(sums) || !fits(a)) return false;
    cblas_dsyrk(CblasColMajor, CblasUpper, CblasTrans, (int)a.cols, (int)a.rows, 1, a.data, (int)a.stride, 1, sums.data,
                (int)sums.stride);
    return true;
}

void tile_mirror_upper(Tile square) {
    enum { BAND = 32 };
    for (int64_t band = 0; band < square.rows; band += BAND)
        for (int64_t j = band + 1; j < square.cols; j++)
            for (int64_t i = band; i < band + BAND && i < j; i++)
                square.data[i * square.stride + j] = square.data[j * square.stride + i];
}
