// The sparse kernels against plain loops over dense copies, on seeded random matrices of both orientations.
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "backends/sparse/largest.h"
#include "backends/sparse/products.h"
#include "backends/sparse/structure.h"

typedef struct Bench {
    Pool *pool;
    Status status;
    Workspace work;
    uint64_t seed;
    SparseBlock blocks[16];
    int block_count;
} Bench;

typedef struct Shape {
    int64_t rows, cols, count;
} Shape;

static const Shape shapes[] = {{0, 0, 0},         {0, 3, 0},         {3, 0, 0},        {1, 1, 2},
                               {5, 7, 0},         {9, 1, 4},         {1, 9, 4},        {13, 17, 60},
                               {300, 400, 50000}, {3, 70000, 40000}, {5000, 40, 40000}};

static uint32_t draw(Bench *bench, int64_t limit) {
    bench->seed = bench->seed * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)((bench->seed >> 33) % (uint64_t)limit);
}

static SparseBlock *new_block(Bench *bench) { return &bench->blocks[bench->block_count++]; }

static Tile new_tile(Bench *bench, int64_t rows, int64_t cols) {
    return tile_of_matrix(workspace_zeros(&bench->work, rows * cols, sizeof(double)), rows, cols);
}

static double *cell(Tile tile, int64_t row, int64_t col) { return tile.data + col * tile.stride + row; }

// Cells are small whole numbers, so that sums are exact in any order.
static Tile random_tile(Bench *bench, int64_t rows, int64_t cols) {
    Tile tile = new_tile(bench, rows, cols);
    for (int64_t k = 0; k < rows * cols; k++) tile.data[k] = (double)draw(bench, 19) - 9;
    return tile;
}

// The first rows and columns are the fullest.
static SparseBlock *random_block(Bench *bench, Shape shape, bool by_row, Tile *dense) {
    int32_t *i = workspace_take(&bench->work, 2 * shape.count, sizeof(int32_t)), *j = i + shape.count;
    Tile values = random_tile(bench, shape.count, 1);
    *dense = new_tile(bench, shape.rows, shape.cols);
    for (int64_t k = 0; k < shape.count; k++) {
        i[k] = (int32_t)draw(bench, draw(bench, shape.rows) + 1);
        j[k] = (int32_t)draw(bench, draw(bench, shape.cols) + 1);
        *cell(*dense, i[k], j[k]) += values.data[k];
    }
    Triplets triplets = {shape.rows, shape.cols, shape.count, i, j, 0, values.data, REPEATS_ADD};
    SparseBlock *block = new_block(bench);
    assert_true(sparse_from_triplets(bench->pool, bench->work.threads, &triplets, by_row, block, &bench->status));
    return block;
}

static void assert_same_cells(Tile a, Tile b) {
    assert_true(a.rows == b.rows && a.cols == b.cols);
    int64_t differing = 0;
    for (int64_t col = 0; col < a.cols; col++)
        for (int64_t row = 0; row < a.rows; row++) differing += *cell(a, row, col) != *cell(b, row, col);
    assert_int_equal(differing, 0);
}

static void assert_holds(Bench *bench, const SparseBlock *block, Tile expected) {
    int64_t misplaced = block->starts[0];
    for (int64_t line = 0; line < sparse_lines(block); line++)
        for (int64_t p = block->starts[line] + 1; p < block->starts[line + 1]; p++)
            misplaced += block->indices[p] <= block->indices[p - 1];
    assert_int_equal(misplaced, 0);
    Tile cells = new_tile(bench, block->rows, block->cols);
    sparse_load_tile(block, 0, 0, cells);
    assert_same_cells(cells, expected);
}

static Tile plain_product(Bench *bench, Tile a, Tile b) {
    Tile product = new_tile(bench, a.rows, b.cols);
    for (int64_t col = 0; col < b.cols; col++)
        for (int64_t k = 0; k < a.cols; k++)
            for (int64_t row = 0; row < a.rows && *cell(b, k, col) != 0; row++)
                *cell(product, row, col) += *cell(a, row, k) * *cell(b, k, col);
    return product;
}

typedef void (*Check)(Bench *bench, Shape shape, const SparseBlock *block, Tile dense);

// Also checks that nothing is left allocated.
static void for_all_blocks(Check check) {
    Bench bench = {.pool = pool_open(0), .seed = 1};
    for (size_t k = 0; k < 2 * sizeof shapes / sizeof shapes[0]; k++) {
        bench.work = (Workspace){bench.pool, 3, &bench.status};
        Tile dense;
        const SparseBlock *block = random_block(&bench, shapes[k / 2], k % 2, &dense);
        check(&bench, shapes[k / 2], block, dense);
        assert_true(workspace_close(&bench.work));
        while (bench.block_count > 0) sparse_release(&bench.blocks[--bench.block_count]);
        assert_int_equal(pool_usage(bench.pool).live, 0);
    }
    pool_close(bench.pool);
}

static void check_construction(Bench *bench, Shape shape, const SparseBlock *block, Tile dense) {
    (void)shape;
    assert_holds(bench, block, dense);
    SparseBlock *turned = new_block(bench), *packed = new_block(bench);
    assert_true(sparse_oriented(bench->pool, 3, block, !block->by_row, turned, &bench->status));
    assert_holds(bench, turned, dense);
    assert_true(sparse_from_dense(&bench->work, dense, packed));
    assert_holds(bench, packed, dense);
}

static void check_merges(Bench *bench, Shape shape, const SparseBlock *block, Tile dense) {
    Tile other, expected = new_tile(bench, shape.rows, shape.cols);
    const SparseBlock *second = random_block(bench, shape, block->by_row, &other);
    for (MergeOp op = MERGE_ADD; op <= MERGE_MULTIPLY; op++) {
        for (int64_t k = 0; k < shape.rows * shape.cols; k++) {
            double x = dense.data[k], y = other.data[k];
            expected.data[k] = (double[]){x + y, x - y, x, y, x * y}[op];
        }
        SparseBlock *merged = new_block(bench);
        assert_true(sparse_merge(&bench->work, op, block, second, merged));
        assert_holds(bench, merged, expected);
    }
}

static void check_slicing_and_binding(Bench *bench, Shape shape, const SparseBlock *block, Tile dense) {
    for (int stacked = 0; stacked < 2; stacked++) {
        SparseBlock *parts = &bench->blocks[bench->block_count];
        for (int k = 0; k < 3; k++) {
            Range rows = stacked ? even_chunk(shape.rows, k, 3) : (Range){0, shape.rows};
            Range cols = stacked ? (Range){0, shape.cols} : even_chunk(shape.cols, k, 3);
            assert_true(sparse_slice(&bench->work, block, rows, cols, new_block(bench)));
            assert_holds(bench, &parts[k], tile_slice(dense, rows.first, parts[k].rows, cols.first, parts[k].cols));
        }
        SparseBlock *whole = new_block(bench);
        assert_true(sparse_bind(&bench->work, parts, 3, stacked, whole));
        assert_holds(bench, whole, dense);
    }
}

static void check_times_dense(Bench *bench, Shape shape, const SparseBlock *block, Tile dense) {
    const int64_t widths[] = {0, 1, 3, 8, 11, 21};
    for (size_t k = 0; k < sizeof widths / sizeof widths[0]; k++) {
        Tile b = random_tile(bench, shape.cols, widths[k]), out = random_tile(bench, shape.rows, widths[k]);
        assert_true(
            sparse_times_dense(&bench->work, block, operand_of_tile(b), b.cols, (Target){out.data, 1, out.rows}));
        assert_same_cells(out, plain_product(bench, dense, b));
    }
}

static void check_times_sparse(Bench *bench, Shape shape, const SparseBlock *block, Tile dense) {
    for (int by_row = 0; by_row < 2; by_row++) {
        Tile b;
        const SparseBlock *second = random_block(bench, (Shape){shape.cols, 30, shape.cols / 2}, by_row, &b);
        SparseBlock *product = new_block(bench);
        assert_true(sparse_times_sparse(&bench->work, block, second, product));
        assert_holds(bench, product, plain_product(bench, dense, b));
    }
}

static void check_largest(Bench *bench, Shape shape, const SparseBlock *block, Tile dense) {
    enum { KEPT = 3 };
    (void)dense;
    Tile expected = new_tile(bench, shape.rows, shape.cols);
    for (int64_t line = 0; line < sparse_lines(block); line++) {
        for (int64_t p = block->starts[line]; p < block->starts[line + 1]; p++) {
            int ahead = 0;
            for (int64_t q = block->starts[line]; q < block->starts[line + 1] && ahead < KEPT; q++)
                ahead += block->values[q] > block->values[p] || (block->values[q] == block->values[p] && q < p);
            int64_t index = block->indices[p];
            if (ahead < KEPT)
                *cell(expected, block->by_row ? line : index, block->by_row ? index : line) = block->values[p];
        }
    }
    SparseBlock *largest = new_block(bench);
    assert_true(sparse_largest(&bench->work, block, KEPT, largest));
    assert_holds(bench, largest, expected);
}

// Neither the orientation nor the number of threads changes a bit of a product whose sums round.
static void check_same_bits(Bench *bench, Shape shape, const SparseBlock *block, Tile dense) {
    (void)dense;
    SparseBlock *turned = new_block(bench);
    assert_true(sparse_oriented(bench->pool, 2, block, !block->by_row, turned, &bench->status));
    for (int64_t width = 1; width <= 9; width += 8) {
        Tile b = random_tile(bench, shape.cols, width);
        for (int64_t k = 0; k < b.rows * b.cols; k++) b.data[k] /= 7;
        Tile out[] = {new_tile(bench, shape.rows, width), new_tile(bench, shape.rows, width)};
        for (int k = 0; k < 2; k++) {
            bench->work.threads = k ? 4 : 1;
            sparse_times_dense(&bench->work, k ? turned : block, operand_of_tile(b), width,
                               (Target){out[k].data, 1, shape.rows});
        }
        assert_same_cells(out[0], out[1]);
    }
}

static void test_property(void **state) { for_all_blocks(*(Check *)*state); }

static void test_refusals_leave_nothing(void **state) {
    (void)state;
    Pool *pool = pool_open(1 << 20);
    const int32_t outside[] = {0, 4, NA_INT}, inside = 1;
    SparseBlock block;
    for (int k = 0; k < 3; k++) {
        Status status = {0};
        assert_false(
            sparse_from_triplets(pool, 1, &(Triplets){3, 3, 1, outside + k, &inside, 1}, k % 2, &block, &status));
        assert_non_null(strstr(status.message, "inside the matrix"));
    }
    assert_false(sparse_from_triplets(pool, 1, &(Triplets){1, 1 << 20, 0}, false, &block, &(Status){0}));
    assert_int_equal(pool_usage(pool).live, 0);
    pool_close(pool);
}

#define PROPERTY(check)                                                                                                \
    {                                                                                                                  \
#check, test_property, NULL, NULL, &(Check) { check }                                                          \
    }

int main(void) {
    const struct CMUnitTest tests[] = {
        PROPERTY(check_construction),        PROPERTY(check_merges),
        PROPERTY(check_slicing_and_binding), PROPERTY(check_times_dense),
        PROPERTY(check_times_sparse),        PROPERTY(check_largest),
        PROPERTY(check_same_bits),           cmocka_unit_test(test_refusals_leave_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
