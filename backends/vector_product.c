// Cuts the matrix into a few parts, each of which is one run of memory, and adds their results in order.
#include "backends/vector_product.h"

#include <omp.h>
#include <string.h>

#include "backends/run.h"

enum { FEWEST_ROWS = 8, MOST_ROWS = 512, MOST_CELLS = 1 << 19, PART_CELLS = 1 << 15, MOST_PARTS = 8, LINE_CELLS = 8 };

typedef struct VectorProduct {
    const Kernels *kernels;
    double *out;
    Tile matrix;
    bool transposed;
    const double *vector;
    int parts;
    double (*partials)[MOST_ROWS]; // one for each part
} VectorProduct;

static bool is_dot(Tile matrix, bool transposed) { return transposed && matrix.cols == 1; }

bool suits_vector_product(Tile matrix, bool transposed) {
    if (matrix.rows * matrix.cols > MOST_CELLS) return false;
    return is_dot(matrix, transposed) || (matrix.rows >= FEWEST_ROWS && matrix.rows <= MOST_ROWS);
}

static int64_t edge(int64_t extent, int parts, int index) {
    return index == parts ? extent : extent * index / parts / LINE_CELLS * LINE_CELLS;
}

static void multiply_part(const VectorProduct *product, int part) {
    Tile matrix = product->matrix;
    int64_t extent = is_dot(matrix, product->transposed) ? matrix.rows : matrix.cols;
    int64_t first = edge(extent, product->parts, part), count = edge(extent, product->parts, part + 1) - first;
    double *partial = product->partials[part];
    KernelState state;
    kernel_state_reset(&state);
    if (is_dot(matrix, product->transposed)) {
        *partial = 0;
        product->kernels->add_cross(&state, tile_of_vector(partial, 1), tile_slice(matrix, first, count, 0, 1),
                                    tile_of_vector(product->vector + first, count));
        return;
    }
    Tile columns = tile_slice(matrix, 0, matrix.rows, first, count);
    if (product->transposed) {
        double *sums = memset(product->out + first, 0, (size_t)count * sizeof *sums);
        product->kernels->add_cross(&state, tile_of_vector(sums, count), columns,
                                    tile_of_vector(product->vector, matrix.rows));
    } else {
        product->kernels->multiply(&state, tile_of_vector(partial, matrix.rows), columns,
                                   (Operand){product->vector + first, 1, 0});
    }
}

static void add_partials(const VectorProduct *product, int64_t length) {
    Tile sums = tile_of_vector(memcpy(product->out, product->partials[0], (size_t)length * sizeof(double)), length);
    KernelState state;
    kernel_state_reset(&state);
    for (int part = 1; part < product->parts; part++)
        product->kernels->binary(&state, BINARY_ADD, sums, operand_of_tile(sums),
                                 (Operand){product->partials[part], 1, 0});
}

void multiply_by_vector(Machine *machine, double *out, Tile matrix, bool transposed, const double *vector) {
    _Alignas(BUFFER_ALIGNMENT) double partials[MOST_PARTS][MOST_ROWS];
    VectorProduct product = {machine->kernels, out, matrix, transposed, vector, 2, partials};
    int64_t cells = matrix.rows * matrix.cols;
    while (product.parts < MOST_PARTS && cells >= 2L * product.parts * PART_CELLS) product.parts *= 2;
    int threads = threads_for_work(machine, (double)cells);
    double start = omp_get_wtime(), worked = 0;
#pragma omp parallel num_threads(threads < product.parts ? threads : product.parts)
    {
        double own_start = omp_get_wtime();
#pragma omp for schedule(static) nowait
        for (int part = 0; part < product.parts; part++) multiply_part(&product, part);
        if (omp_get_thread_num() == 0) worked = omp_get_wtime() - own_start;
    }
    note_delay(machine, start, worked);
    if (!transposed || is_dot(matrix, transposed)) add_partials(&product, transposed ? 1 : matrix.rows);
}
