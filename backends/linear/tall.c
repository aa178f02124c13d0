// Householder QR by stripes of rows: the whole factorization, or only its triangle.
#include "backends/linear/tall.h"
#include "runtime/basics.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>
#include <omp.h>
#include <string.h>

#include "runtime/clones.h"

enum { MOST_STRIPES = 16, TILES_PER_STRIPE = 16 };

static int32_t tile_rows(int32_t cols) { return cols <= 32 ? 512 : larger(cols, 256); }
static int stripe_count(int64_t rows, int32_t cols) {
    return smaller(MOST_STRIPES, 1 + rows / tile_rows(cols) / TILES_PER_STRIPE);
}

// ---- The whole factorization, in one pass for each column

// A pass applies reflection `col` and, while the cells are at hand, takes the products that the next one needs.
typedef struct Reflection {
    int32_t col;                         // -1 for the first pass, which copies the matrix instead
    double scale;                        // turns the column into the reflection's vector
    double multiples[TALL_MOST_COLUMNS]; // of that vector, to add to each later column
} Reflection;

FOR_EACH_INSTRUCTION_SET static void add_multiple(double *x, double multiple, const double *u, int32_t count) {
#pragma omp simd
    for (int32_t i = 0; i < count; i++) x[i] += multiple * u[i];
}

static void reflect_tile(const Householder *qr, const double *a, const Reflection *reflection, int64_t first,
                         int32_t count, double *products) {
    int64_t rows = qr->rows, col = reflection->col;
    double *tile = qr->cells + first;
    if (col >= 0) cblas_dscal(count, reflection->scale, tile + col * rows, 1);
    for (int64_t j = col + 1; j < qr->cols; j++) {
        if (col >= 0)
            add_multiple(tile + j * rows, reflection->multiples[j], tile + col * rows, count);
        else
            memcpy(tile + j * rows, a + j * rows + first, (size_t)count * sizeof *a);
        products[j] += cblas_ddot(count, tile + (col + 1) * rows, 1, tile + j * rows, 1);
    }
}

// Passes over the rows below the reflection's own, and sums the next column's products with itself and the later ones.
static void reflect_rows(const Householder *qr, const double *a, const Reflection *reflection, int threads,
                         double *products) {
    enum { TILE = 2048 };
    int stripes = stripe_count(qr->rows, qr->cols);
    int64_t top = reflection->col + 1, height = qr->rows - top;
    double partial[MOST_STRIPES][TALL_MOST_COLUMNS] = {0};
#pragma omp parallel for schedule(dynamic) num_threads(threads) if (stripes > 1)
    for (int stripe = 0; stripe < stripes; stripe++) {
        int64_t end = top + height * (stripe + 1) / stripes;
        for (int64_t first = top + height * stripe / stripes; first < end; first += TILE)
            reflect_tile(qr, a, reflection, first, smaller(TILE, end - first), partial[stripe]);
    }
    for (int64_t j = top; j < qr->cols; j++) {
        products[j] = 0;
        for (int stripe = 0; stripe < stripes; stripe++) products[j] += partial[stripe][j];
    }
}

// Works out the next reflection from its column's products, and applies it to its own row.
static bool begin_reflection(const Householder *qr, Reflection *reflection, const double *products, double tolerance) {
    int64_t col = ++reflection->col, rows = qr->rows;
    double *row = qr->cells + col, *column = qr->cells + col * rows, norm = sqrt(products[col]);
    if (!(norm > 1e-100 && norm < 1e100) || norm < tolerance * hypot(norm, cblas_dnrm2((int)col, column, 1)))
        return false;
    if (column[col] < 0) norm = -norm;
    reflection->scale = 1 / norm;
    double lead = qr->leads[col] = 1 + column[col] / norm;
    for (int64_t j = col + 1; j < qr->cols; j++) {
        reflection->multiples[j] = -(products[j] / norm + row[j * rows]) / lead;
        row[j * rows] += reflection->multiples[j] * lead;
    }
    column[col] = -norm;
    return true;
}

bool tall_factor(Householder *qr, const double *a, double tolerance, int threads) {
    Reflection reflection = {-1};
    double products[TALL_MOST_COLUMNS];
    reflect_rows(qr, a, &reflection, threads, products);
    while (reflection.col + 1 < qr->cols) {
        if (!begin_reflection(qr, &reflection, products, tolerance)) return false;
        reflect_rows(qr, a, &reflection, threads, products);
    }
    qr->rank = qr->cols;
    return true;
}

// ---- The triangle alone (TSQR: Demmel, Grigori, Hoemmen and Langou, 2012)

enum { FOLD_PANEL = 8 };

static int64_t fold_work(int32_t cols) { return ((int64_t)tile_rows(cols) + (int64_t)2 * FOLD_PANEL) * cols; }

int64_t tall_triangle_work(int64_t rows, int32_t cols, int threads) {
    return stripe_count(rows, cols) * (int64_t)cols * cols + threads * fold_work(cols);
}

// Replaces the triangle with that of itself stacked on `rows` rows of a.
static void fold(double *triangle, const double *a, int64_t rows, int64_t stride, int32_t cols, double *work) {
    int32_t panel = smaller(FOLD_PANEL, cols);
    double *couplings = work + (int64_t)panel * cols, *tile = couplings + (int64_t)panel * cols;
    for (int64_t first = 0; first < rows; first += tile_rows(cols)) {
        int32_t height = smaller(tile_rows(cols), rows - first);
        for (int64_t j = 0; j < cols; j++)
            memcpy(tile + j * height, a + j * stride + first, (size_t)height * sizeof *a);
        LAPACKE_dtpqrt_work(LAPACK_COL_MAJOR, height, cols, 0, panel, triangle, cols, tile, height, couplings, panel,
                            work);
    }
}

void tall_triangle(double *triangle, const double *a, int64_t rows, int32_t cols, int threads, double *work) {
    int stripes = stripe_count(rows, cols);
    int64_t square = (int64_t)cols * cols;
    double *triangles = work, *folding = work + stripes * square;
    memset(triangles, 0, (size_t)(stripes * square) * sizeof *triangles);
#pragma omp parallel for schedule(dynamic) num_threads(threads) if (stripes > 1)
    for (int stripe = 0; stripe < stripes; stripe++) {
        int64_t first = rows * stripe / stripes, end = rows * (stripe + 1) / stripes;
        fold(triangles + stripe * square, a + first, end - first, rows, cols,
             folding + omp_get_thread_num() * fold_work(cols));
    }
    for (int stripe = 1; stripe < stripes; stripe++)
        fold(triangles, triangles + stripe * square, cols, cols, cols, folding);
    memcpy(triangle, triangles, (size_t)square * sizeof *triangle);
}
