// The steps whose main input lies by rows. Its transpose is an ordinary tile, so each step runs its twin's kernel: a
// sum of rows becomes one of columns, and a product a cross product.
#include "backends/registers.h"

#include "backends/partials.h"
#include "optimizer/node.h"

static void add_to_means(Worker *worker, const Step *step, Tile x) {
    Tile tallies = tile_of_matrix(worker->spare, x.rows, TALLY_COLUMNS);
    worker->kernels->fold_row_means(&worker->state, step->options & SKIP_MISSING, 0, tallies, x);
    for (int64_t i = 0; i < x.rows; i++)
        mean_join((Mean *)worker->sums[step->output] + i, mean_of_tally(tallies.data + i, tallies.stride, x.cols));
}

static void reduce_columns(Worker *worker, const Step *step, Tile x) {
    if (step->variant == REDUCE_MEAN) {
        add_to_means(worker, step, x);
        return;
    }
    worker->kernels->reduce_rows(&worker->state, (ReduceOp)step->variant, step->options & SKIP_MISSING, worker->spare,
                                 x);
    fold_into(&worker->sweep->outputs[step->output], worker->sums[step->output], 0, worker->spare, x.rows);
}

static void multiply(Worker *worker, const Step *step, Tile x) {
    Tile out = tile_in(worker, step, (Panel){0, step->width});
    Operand factors = worker->registers[step->inputs[step_main_input(step) + 1]];
    if (step->col == 0) worker->kernels->copy(out, operand_of_scalar(&(double){0}));
    worker->kernels->add_cross(&worker->state, out, x,
                               (Tile){(double *)factors.data, x.rows, out.cols, factors.col_step});
}

// Where the turned input is the second, the result is one row, which lies as its transpose does.
static void add_cross(Worker *worker, const Step *step, Tile x) {
    const Output *output = &worker->sweep->outputs[step->output];
    const Step *other = input_step(worker, step, 1 - step_main_input(step));
    Tile sums = {worker->sums[step->output] + step->col * output->rows + step->row, x.rows, other->width, output->rows};
    worker->kernels->add_multiply(&worker->state, sums, x,
                                  operand_of_tile(tile_in(worker, other, (Panel){0, other->width})));
}

bool run_turned(Worker *worker, const Step *step) {
    if (!step_reads_turned(worker->sweep->steps, step)) return false;
    int main = step->inputs[step_main_input(step)];
    Operand cells = worker->registers[main];
    if (cells.row_step == 1) return false; // a window has them by columns
    Tile x = {(double *)cells.data, worker->sweep->steps[main].width, worker->rows, cells.row_step};
    switch (step->kind) {
    case STEP_ROW_REDUCE:
        worker->kernels->reduce_columns(&worker->state, (ReduceOp)step->variant, step->options & SKIP_MISSING,
                                        tile_in(worker, step, (Panel){0, 1}).data, x);
        break;
    case STEP_COL_REDUCE: reduce_columns(worker, step, x); break;
    case STEP_CROSS: add_cross(worker, step, x); break;
    default: multiply(worker, step, x);
    }
    return true;
}
