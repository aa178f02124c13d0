// Cuts the matrix into a few parts, each of which is one run of memory, and adds their results in order.
#include "backends/vector_product.h"

#include <string.h>

#include "backends/parts.h"

enum { FEWEST_ROWS = 8, MOST_ROWS = 512 };

typedef struct VectorProduct {
    const Kernels *kernels;
    double *out;
    Tile matrix;
    bool transposed;
    const double *vector;
    double (*partials)[MOST_ROWS]; // one for each part
} VectorProduct;

static bool is_dot(Tile matrix, bool transposed) { return transposed && matrix.cols == 1; }

bool suits_vector_product(Tile matrix, bool transposed) {
    if (matrix.rows * matrix.cols > MOST_PARTED_CELLS) return false;
    return is_dot(matrix, transposed) || (matrix.rows >= FEWEST_ROWS && matrix.rows <= MOST_ROWS);
}

static void multiply_part(const void *context, Part part) {
    const VectorProduct *product = context;
    Tile matrix = product->matrix;
    int64_t first = part.first, count = part.count;
    double *partial = product->partials[part.index];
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

static void add_partials(const VectorProduct *product, int parts, int64_t length) {
    Tile sums = tile_of_vector(memcpy(product->out, product->partials[0], (size_t)length * sizeof(double)), length);
    KernelState state;
    kernel_state_reset(&state);
    for (int part = 1; part < parts; part++)
        product->kernels->binary(&state, BINARY_ADD, sums, operand_of_tile(sums),
                                 (Operand){product->partials[part], 1, 0});
}

void multiply_by_vector(Machine *machine, double *out, Tile matrix, bool transposed, const double *vector) {
    _Alignas(BUFFER_ALIGNMENT) double partials[MOST_PARTS][MOST_ROWS];
    VectorProduct product = {machine->kernels, out, matrix, transposed, vector, partials};
    int64_t extent = is_dot(matrix, transposed) ? matrix.rows : matrix.cols;
    int parts = run_in_parts(machine, matrix.rows * matrix.cols, extent, multiply_part, &product);
    if (!transposed || is_dot(matrix, transposed)) add_partials(&product, parts, transposed ? 1 : matrix.rows);
}
