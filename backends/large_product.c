// Cuts a large product into blocks for OpenBLAS.
#include "backends/large_product.h"

#include <cblas.h>
#include <omp.h>

#include "optimizer/structure.h"

// Each block packs its operands anew, so blocks are as large as leaves work for several threads.
enum { LONGEST_SIDE = 1024, SHORTEST_SIDE = 48, FEWEST_BLOCKS = 4, BLOCK_MULTIPLICATIONS = 1 << 19, SIDE_UNIT = 24 };
enum { WHOLE_TRIANGLE = 96, MOST_DIAGONAL_BLOCKS = 32 };

typedef struct Grid {
    int64_t down, across;
} Grid;

static Grid choose_grid(const LargeProduct *product) {
    Grid grid = {1, 1};
    for (;;) {
        int64_t rows = product->out.rows / grid.down, cols = product->out.cols / grid.across;
        int64_t side = larger(rows, cols);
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

static bool is_stopped(const LargeProduct *product) { return product->stop && *product->stop & product->stop_bits; }

static LargeProduct part_of(const LargeProduct *product, int64_t row, int64_t rows, int64_t col, int64_t cols) {
    LargeProduct part = *product;
    part.out = block_slice(part.out, row, rows, col, cols);
    part.left = block_slice(part.left, row, rows, 0, part.left.cols);
    part.right = block_slice(part.right, 0, part.right.rows, col, cols);
    return part;
}

static void multiply_whole(LargeProduct part) {
    cblas_dgemm(CblasColMajor, orientation(&part.left), orientation(&part.right), (int)part.out.rows,
                (int)part.out.cols, (int)part.left.cols, 1, part.left.data, (int)part.left.stride, part.right.data,
                (int)part.right.stride, part.accumulate, part.out.data, (int)part.out.stride);
}

// BLAS has a routine for one triangle only where the operands are one another's transposes.
static void multiply_upper(LargeProduct part) {
    int64_t n = part.out.rows, half = n / 2 / SIDE_UNIT * SIDE_UNIT;
    if (part.left.data == part.right.data && part.left.stride == part.right.stride &&
        part.left.row_major != part.right.row_major) {
        cblas_dsyrk(CblasColMajor, CblasUpper, orientation(&part.left), (int)n, (int)part.left.cols, 1, part.left.data,
                    (int)part.left.stride, part.accumulate, part.out.data, (int)part.out.stride);
    } else if (n <= WHOLE_TRIANGLE) {
        multiply_whole(part);
    } else {
        multiply_upper(part_of(&part, 0, half, 0, half));
        multiply_whole(part_of(&part, 0, half, half, n - half));
        multiply_upper(part_of(&part, half, n - half, half, n - half));
    }
}

static void multiply_block(const LargeProduct *product, Grid grid, int64_t down, int64_t across) {
    int64_t row = edge(product->out.rows, grid.down, down), col = edge(product->out.cols, grid.across, across);
    LargeProduct part = part_of(product, row, edge(product->out.rows, grid.down, down + 1) - row, col,
                                edge(product->out.cols, grid.across, across + 1) - col);
    if (product->upper_only && down == across)
        multiply_upper(part);
    else
        multiply_whole(part);
}

// ---- A triangular or block-diagonal operand

// out = square %*% other. Where the square stands on the right, all three are transposed.
typedef struct Structured {
    Block out, square, other;
    unsigned triangles;
} Structured;

static int64_t first_block_order(Block square, int64_t whole_order) {
    int64_t least = whole_order / MOST_DIAGONAL_BLOCKS;
    return leading_block_order(square, larger(least, WHOLE_TRIANGLE));
}

// The zeros can be skipped only where they would meet finite cells. Blocks are for both triangles or neither.
static bool find_structure(Structured *product, int threads) {
    int64_t order = product->square.rows;
    if (order != product->square.cols || order < LEAST_STRUCTURED) return false;
    product->triangles = block_triangles(product->square, threads);
    if (product->triangles == TRAIT_DIAGONAL) product->triangles = 0;
    if (!product->triangles && first_block_order(product->square, order) == order) return false;
    return block_is_finite(product->other, threads);
}

static void multiply_strip(const Structured *product, int64_t col, int64_t cols) {
    Block out = block_slice(product->out, 0, product->out.rows, col, cols), square = product->square;
    Block other = block_slice(product->other, 0, out.rows, col, cols);
    cblas_domatcopy(other.row_major ? CblasRowMajor : CblasColMajor,
                    other.row_major == out.row_major ? CblasNoTrans : CblasTrans, (int)out.rows, (int)cols, 1,
                    other.data, (int)other.stride, out.data, (int)out.stride);
    bool is_flipped = square.row_major != out.row_major;
    cblas_dtrmm(out.row_major ? CblasRowMajor : CblasColMajor, CblasLeft,
                (product->triangles == TRAIT_UPPER) != is_flipped ? CblasUpper : CblasLower,
                is_flipped ? CblasTrans : CblasNoTrans, CblasNonUnit, (int)out.rows, (int)cols, 1, square.data,
                (int)square.stride, out.data, (int)out.stride);
}

static void multiply_triangular(const LargeProduct *general, const Structured *product, int threads) {
    int64_t cols = product->out.cols, strips = cols < 4L * SHORTEST_SIDE ? 1 : 2 * (1 + cols / (2L * LONGEST_SIDE));
#pragma omp parallel num_threads(strips > 1 ? threads : 1)
    {
        omp_set_num_threads(1);
#pragma omp for schedule(dynamic)
        for (int64_t i = 0; i < strips; i++)
            if (!is_stopped(general))
                multiply_strip(product, edge(cols, strips, i), edge(cols, strips, i + 1) - edge(cols, strips, i));
    }
}

static double multiply_general(const LargeProduct *product, int threads);

static void multiply_by_blocks(const LargeProduct *general, Block square, bool on_left, int threads) {
    for (int64_t first = 0, n = 0; first < square.rows; first += n) {
        int64_t rest = square.rows - first;
        n = first_block_order(block_slice(square, first, rest, first, rest), square.rows);
        LargeProduct part = on_left ? part_of(general, first, n, 0, general->out.cols)
                                    : part_of(general, 0, general->out.rows, first, n);
        part.left = block_slice(part.left, 0, part.left.rows, first, n);
        part.right = block_slice(part.right, first, n, 0, part.right.cols);
        multiply_general(&part, threads);
    }
}

static bool multiply_structured(const LargeProduct *general, int threads) {
    if (general->accumulate || general->upper_only) return false;
    Structured product = {general->out, general->left, general->right};
    bool on_left = find_structure(&product, threads);
    if (!on_left) {
        product = (Structured){block_transposed(general->out), block_transposed(general->right),
                               block_transposed(general->left)};
        if (!find_structure(&product, threads)) return false;
    }
    if (product.triangles)
        multiply_triangular(general, &product, threads);
    else
        multiply_by_blocks(general, product.square, on_left, threads);
    return true;
}

// ---- Any operands

static double multiply_general(const LargeProduct *product, int threads) {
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
            if ((!product->upper_only || down <= across) && !is_stopped(product))
                multiply_block(product, grid, down, across);
        }
        if (omp_get_thread_num() == 0) worked = omp_get_wtime() - start;
    }
    return worked;
}

double multiply_large(const LargeProduct *product, int threads) {
    double began = omp_get_wtime();
    return multiply_structured(product, threads) ? omp_get_wtime() - began : multiply_general(product, threads);
}
