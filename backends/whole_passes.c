// The passes that take their operands whole: large products, linear systems, positions and new shapes.
#include "backends/run.h"

#include <omp.h>

#include "backends/large_product.h"
#include "backends/linear/factored.h"
#include "backends/positions.h"

static bool find_operand(Run *run, const Block *slots, int index, Block *operand) {
    *operand = view_block(slots, run->sweep.pass->operands[index]);
    return bring(run, NULL, operand);
}

bool run_product(Run *run, const Block *slots) {
    const Sweep *sweep = &run->sweep;
    const View *views = sweep->pass->operands;
    LargeProduct product = {sweep->results[0], .upper_only = sweep->outputs[0].symmetric, .stop = sweep->machine->stop,
                            .stop_bits = sweep->machine->stop_bits};
    bool is_gram = product.upper_only && views[0].slot == views[1].slot && views[0].transposed != views[1].transposed &&
                   views[0].row == views[1].col && views[0].col == views[1].row;
    if (!find_operand(run, slots, 0, &product.left) || !make_real(run, &product.left)) return false;
    product.right = block_transposed(product.left);
    if (!is_gram && !find_operand(run, slots, 1, &product.right)) return false;
    if (!make_real(run, &product.right)) return false;
    double start = omp_get_wtime();
    note_delay(sweep->machine, start, multiply_large(&product, threads_for(sweep)));
    return !must_stop(sweep);
}

bool run_linear_system(Run *run, const Block *slots) {
    const Sweep *sweep = &run->sweep;
    Block right = {0};
    if (sweep->pass->kind == PASS_SOLVE && !find_operand(run, slots, 1, &right)) return false;
    View factors = sweep->pass->operands[0];
    Block result = sweep->results[0];
    int threads_before = omp_get_max_threads();
    omp_set_num_threads(threads_for(sweep)); // for OpenBLAS
    if (sweep->pass->kind == PASS_INVERT) {
        factored_invert(slots[factors.slot].data, (int32_t)result.rows, result.data);
    } else {
        load_block(sweep->machine->kernels, tile_of_block(&result), &right);
        // A view of the square part alone asks for the root.
        Solving solving = factors.transposed            ? SOLVE_TRANSPOSED
                          : factors.cols == result.rows ? SOLVE_BY_ROOT
                                                        : SOLVE_PLAIN;
        factored_solve(slots[factors.slot].data, (int32_t)result.rows, solving, result.data, (int32_t)result.cols);
    }
    omp_set_num_threads(threads_before);
    return true;
}

bool run_which(Run *run, const Block *slots) {
    Block mask;
    if (!find_operand(run, slots, 0, &mask)) return false;
    find_true_positions(mask.data, operand_of_block(&mask).row_step, mask.rows, run->sweep.results[0].data,
                        threads_for(&run->sweep));
    return true;
}

bool run_reshape(Run *run, const Block *slots) {
    Block source = view_block(slots, run->sweep.pass->operands[0]);
    const Output *output = run->sweep.outputs;
    const Kernels *kernels = run->sweep.machine->kernels;
    Block *result = run->sweep.results;
    if (block_is_packed(&source)) {
        *result = block_packed_as(source, output->rows, output->cols);
        buffer_retain(result->buffer);
        return true;
    }
    if (!bring(run, NULL, &source) || !make_result(run, output, slots, result) || !make_real(run, &source))
        return false;
    Tile cells =
        source.row_major ? (Tile){source.data, source.cols, source.rows, source.stride} : tile_of_block(&source);
    int64_t row_step = source.row_major ? source.rows : 1, col_step = source.row_major ? 1 : source.rows;
    if (result->cell == CELL_REAL)
        kernels->store(result->data, row_step, col_step, cells);
    else
        kernels->store_ints(result->data, row_step, col_step, cells);
    return true;
}
