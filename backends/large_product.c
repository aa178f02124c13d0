// Cuts a large product into blocks for OpenBLAS.
#include "backends/large_product.h"

#include <cblas.h>
#include <omp.h>

#include "backends/linear/structure.h"
#include "optimizer/properties.h"

// Each block packs its operands anew, so blocks are as large as leaves work for several threads.
enum { LONGEST_SIDE = 1024, SHORTEST_SIDE = 48, FEWEST_BLOCKS = 4, BLOCK_MULTIPLICATIONS = 1 << 19, SIDE_UNIT = 24 };
enum { LEAST_STRUCTURED = 128 };

typedef struct Grid {
    int64_t down, across;
} Grid;

static Grid choose_grid(const LargeProduct *product) {
    Grid grid = {1, 1};
    for (;;) {
        int64_t rows = product->out.rows / grid.down, cols = product->out.cols / grid.across;
        int64_t side = rows > cols ? rows : cols;
        double work = (double)rows * (double)cols * (double)product->left.cols;
        bool too_few = grid.down * grid.across < FEWEST_BLOCKS && work >= 2.0 * BLOCK_MULTIPLICATIONS;
        if (side <= LONGEST_SIDE && !(too_few && side >= 2L * SHORTEST_SIDE)) return grid;
        if (product->upper_only || rows > cols) grid.down *= 2;
        if (product->upper_only || rows <= cols) grid.across *= 2;
    }
}

static int64_t edge(int64_t extent, int64_t parts, int64_t index) {
    return index == parts ? extent : extent * index / parts / SIDE_UNIT * SIDE_UNIT;
}

static enum CBLAS_TRANSPOSE orientation(const Block *block) { return block->row_major ? CblasTrans : CblasNoTrans; }

static void multiply_block(const LargeProduct *product, Grid grid, int64_t down, int64_t across) {
    int64_t row = edge(product->out.rows, grid.down, down), col = edge(product->out.cols, grid.across, across);
    int rows = (int)(edge(product->out.rows, grid.down, down + 1) - row);
    int cols = (int)(edge(product->out.cols, grid.across, across + 1) - col), inner = (int)product->left.cols;
    const Block *left = &product->left, *right = &product->right;
    double *out = block_cell(&product->out, row, col), beta = product->accumulate;
    if (product->upper_only && down == across)
        cblas_dsyrk(CblasColMajor, CblasUpper, orientation(left), rows, inner, 1, block_cell(left, row, 0),
                    (int)left->stride, beta, out, (int)product->out.stride);
    else
        cblas_dgemm(CblasColMajor, orientation(left), orientation(right), rows, cols, inner, 1,
                    block_cell(left, row, 0), (int)left->stride, block_cell(right, 0, col), (int)right->stride, beta,
                    out, (int)product->out.stride);
}

// ---- A triangular or diagonal operand

// out = square %*% other. Where the square stands on the right, all three are transposed.
typedef struct Structured {
    Block out, square, other;
    Structure structure;
} Structured;

// The zeros can be skipped only where they would meet finite cells.
static bool find_structure(Structured *product, int threads) {
    if (product->square.rows != product->square.cols || product->square.rows < LEAST_STRUCTURED) return false;
    product->structure = block_structure(product->square);
    return product->structure != STRUCTURE_GENERAL && block_is_finite(product->other, threads);
}

static void scale_rows(Block strip, const Block *diagonal) {
    const double *scales = diagonal->data;
    int64_t step = diagonal->stride + 1;
    for (int64_t row = 0; strip.row_major && row < strip.rows; row++)
        for (int64_t col = 0; col < strip.cols; col++) *(double *)block_cell(&strip, row, col) *= scales[row * step];
    for (int64_t col = 0; !strip.row_major && col < strip.cols; col++)
        for (int64_t row = 0; row < strip.rows; row++) *(double *)block_cell(&strip, row, col) *= scales[row * step];
}

static void multiply_strip(const Structured *product, int64_t col, int64_t cols) {
    Block out = block_slice(product->out, 0, product->out.rows, col, cols), square = product->square;
    Block other = block_slice(product->other, 0, out.rows, col, cols);
    cblas_domatcopy(other.row_major ? CblasRowMajor : CblasColMajor,
                    other.row_major == out.row_major ? CblasNoTrans : CblasTrans, (int)out.rows, (int)cols, 1,
                    other.data, (int)other.stride, out.data, (int)out.stride);
    if (product->structure == STRUCTURE_DIAGONAL) {
        scale_rows(out, &square);
        return;
    }
    bool is_flipped = square.row_major != out.row_major;
    cblas_dtrmm(out.row_major ? CblasRowMajor : CblasColMajor, CblasLeft,
                (product->structure == STRUCTURE_UPPER) != is_flipped ? CblasUpper : CblasLower,
                is_flipped ? CblasTrans : CblasNoTrans, CblasNonUnit, (int)out.rows, (int)cols, 1, square.data,
                (int)square.stride, out.data, (int)out.stride);
}

static bool multiply_structured(const LargeProduct *general, int threads) {
    if (general->accumulate || general->upper_only) return false;
    Structured product = {general->out, general->left, general->right};
    if (!find_structure(&product, threads)) {
        product = (Structured){block_transposed(general->out), block_transposed(general->right),
                               block_transposed(general->left)};
        if (!find_structure(&product, threads)) return false;
    }
    if (!block_is_finite(product.square, threads)) return false;
    int64_t cols = product.out.cols, strips = cols < 4L * SHORTEST_SIDE ? 1 : 2 * (1 + cols / (2L * LONGEST_SIDE));
#pragma omp parallel num_threads(strips > 1 ? threads : 1)
    {
        omp_set_num_threads(1);
#pragma omp for schedule(dynamic)
        for (int64_t i = 0; i < strips; i++)
            multiply_strip(&product, edge(cols, strips, i), edge(cols, strips, i + 1) - edge(cols, strips, i));
    }
    return true;
}

double multiply_large(const LargeProduct *product, int threads) {
    double began = omp_get_wtime();
    if (multiply_structured(product, threads)) return omp_get_wtime() - began;
    Grid grid = choose_grid(product);
    int64_t blocks = grid.down * grid.across;
    double worked = 0;
#pragma omp parallel num_threads(blocks > 1 ? threads : 1)
    {
        omp_set_num_threads(1); // for OpenBLAS, until the region ends
        double start = omp_get_wtime();
        // By diagonals, the main one last, since its blocks are half the work where one triangle is wanted.
#pragma omp for schedule(dynamic) nowait
        for (int64_t block = 0; block < blocks; block++) {
            int64_t down = block % grid.down, across = (down + block / grid.down + 1) % grid.across;
            if (!product->upper_only || down <= across) multiply_block(product, grid, down, across);
        }
        if (omp_get_thread_num() == 0) worked = omp_get_wtime() - start;
    }
    return worked;
}
