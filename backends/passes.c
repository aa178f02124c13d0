// Runs a pass: gets all its memory first, hands its chunks to the threads, and combines their sums in a fixed order.
#include "backends/tiles.h"

#include <omp.h>
#include <stdlib.h>
#include <string.h>

#include "backends/large_product.h"
#include "backends/linear/factored.h"
#include "backends/positions.h"
#include "backends/sum_tree.h"
#include "backends/windows.h"
#include "runtime/away.h"
#include "runtime/progress.h"

enum {
    LINE_CELLS = BUFFER_ALIGNMENT / sizeof(double),
    CONFLICT_CELLS = 64,         // columns this far apart, or a multiple of it, compete for the same cache sets
    FEW_STREAMS = 4,             // the processor foresees these by itself
    LOOKAHEAD_CELLS = 1 << 15,   // the most of the next tile that is worth fetching early
    PARTIAL_CELLS = 1 << 21,     // of all the branches' sums
    MAIN_MEMORY_CELLS = 1 << 19, // a pass that reads fewer probably finds them in cache
};

static const double CYCLES_PER_SECOND = 3e9, NOTICED_DELAY = 5e-4, CALM_DELAYS = 50;

// A sweep, with the memory that it owns.
typedef struct Run {
    Sweep sweep;
    Status *status;
    Buffer **owned; // what must be released at the end
    int owned_count;
    double **partials; // for each output, its sums in each of the tree's places
    SumTree tree;
    int threads;
    bool reads_disk, has_windows;
    atomic_bool failed; // in a window
    Progress progress;
} Run;

// One thread's part in a run.
typedef struct Hand {
    Worker worker;
    Windows *windows;
} Hand;

static int64_t whole_lines(int64_t cells) { return (cells + LINE_CELLS - 1) / LINE_CELLS * LINE_CELLS; }
static int64_t cells_of(const Output *output) { return output->rows * output->cols; }
static Tile tile_of_block(const Block *block) { return (Tile){block->data, block->rows, block->cols, block->stride}; }

static void *take_memory(Run *run, int64_t count, size_t size) {
    Buffer *buffer = buffer_new(run->sweep.machine->pool, count, size, run->status);
    run->owned[run->owned_count++] = buffer;
    return buffer ? buffer->data : NULL;
}

// Replaces a block by a packed copy in doubles.
static bool repack(Run *run, Block *block, bool row_major) {
    Block source = row_major ? block_transposed(*block) : *block;
    Block copy = {NULL, take_memory(run, source.rows * source.cols, sizeof(double)), source.rows, source.cols,
                  source.rows};
    if (!copy.data) return false;
    load_block(run->sweep.machine->kernels, tile_of_block(&copy), &source);
    *block = row_major ? block_transposed(copy) : copy;
    return true;
}

static bool make_real(Run *run, Block *block) {
    return block->cell == CELL_REAL || repack(run, block, block->row_major);
}

static bool bring(Run *run, const Step *step, Block *block) {
    Buffer *copy = NULL;
    bool brought = bring_source(&run->sweep, step, block, &copy, run->status);
    if (copy) run->owned[run->owned_count++] = copy;
    return brought;
}

static bool find_operand(Run *run, const Block *slots, int index, Block *operand) {
    *operand = view_block(slots, run->sweep.pass->operands[index]);
    return bring(run, NULL, operand);
}

// ---- Before the tiles

static bool make_result(Run *run, const Output *output, const Block *slots, Block *result) {
    if (buffer_is_away(slots[output->slot].buffer)) {
        *result = slots[output->slot];
        return buffer_retain(result->buffer) != NULL;
    }
    const Block *dead = output->reuses == NONE ? NULL : &slots[output->reuses];
    // A read that failed halfway would leave the input spoilt.
    if (!dead || run->reads_disk || !buffer_is_writable(dead->buffer) || dead->row_major || !block_is_packed(dead))
        return block_new(run->sweep.machine->pool, output->rows, output->cols, (CellType)output->cell, result,
                         run->status);
    *result = block_packed_as(*dead, output->rows, output->cols);
    buffer_retain(result->buffer);
    run->sweep.overwrites_input = true;
    return true;
}

static bool find_source(Run *run, const Step *step, const Block *slots, Block *source) {
    const Pass *pass = run->sweep.pass;
    View view = step->view;
    if (view.slot == NONE) return true;
    if (step->kind == STEP_STORE) {
        slots = &run->sweep.results[step->output];
        view.slot = 0;
    }
    *source = view_block(slots, view);
    if (!bring(run, step, source)) return false;
    if (step->kind == STEP_WHOLE || step->kind == STEP_REPEAT) return make_real(run, source);
    if (pass->is_flat) *source = block_packed_as(*source, pass->length, 1);
    // A row that lies together costs one miss of the cache, and not one for each column.
    bool gathers_often = step->kind == STEP_GATHER && source->cols > 1 && pass->length >= source->rows;
    return !gathers_often || source->row_major || buffer_is_away(source->buffer) || repack(run, source, true);
}

static int64_t partial_cells(const Output *output) {
    if (output->reduction == REDUCE_MEAN)
        return whole_lines(cells_of(output) * (int64_t)(sizeof(Mean) / sizeof(double)));
    return whole_lines(cells_of(output) * (output->kind == OUTPUT_REDUCED ? 2 : 1));
}

// The first place of a summed output is the result itself.
static double *partial_of(const Run *run, int index, int64_t place) {
    const Output *output = &run->sweep.outputs[index];
    if (output->kind == OUTPUT_SUMMED && place-- == 0) return run->sweep.results[index].data;
    return run->partials[index] + place * partial_cells(output);
}

static bool take_partials(Run *run) {
    const Sweep *sweep = &run->sweep;
    int64_t cells = 1;
    for (int i = 0; i < sweep->pass->output_count; i++)
        if (sweep->outputs[i].kind != OUTPUT_CELLS) cells += partial_cells(&sweep->outputs[i]);
    tree_lay_out(&run->tree, run->threads, PARTIAL_CELLS / cells);
    for (int i = 0; i < sweep->pass->output_count; i++) {
        const Output *output = &sweep->outputs[i];
        if (output->kind == OUTPUT_CELLS) continue;
        int64_t count = run->tree.places - (output->kind == OUTPUT_SUMMED);
        run->partials[i] = take_memory(run, count * partial_cells(output), sizeof(double));
        if (!run->partials[i]) return false;
    }
    return true;
}

static bool prepare(Run *run, const Block *slots) {
    Sweep *sweep = &run->sweep;
    int64_t columns = 0;
    for (int i = 0; i < sweep->pass->step_count; i++) {
        if (!find_source(run, &sweep->steps[i], slots, &sweep->sources[i])) return false;
        if (sweep->steps[i].kind == STEP_VIEW || sweep->steps[i].kind == STEP_LOAD) columns += sweep->steps[i].width;
    }
    run->has_windows = needs_windows(sweep);
    int64_t tile_rows = sweep->pass->tile_rows;
    sweep->scratch_stride = whole_lines(tile_rows) + (whole_lines(tile_rows) % CONFLICT_CELLS ? 0 : LINE_CELLS);
    sweep->looks_ahead = columns > FEW_STREAMS && columns * tile_rows <= LOOKAHEAD_CELLS &&
                         columns * sweep->pass->length >= MAIN_MEMORY_CELLS;
    return true;
}

// ---- The tiles

static int64_t spare_cells(const Sweep *sweep) { return sweep->scratch_stride > WIDE ? sweep->scratch_stride : WIDE; }

// A step of the pass loads, computes and stores at the most.
static int64_t formula_cells(const Pass *pass) {
    return (int64_t)pass->formula_slots * SLOT_CELLS +
           whole_lines((3L * pass->step_count + 1) * (int64_t)(sizeof(FormulaStep) / sizeof(double)));
}

static int64_t worker_cells(const Sweep *sweep) {
    const Pass *pass = sweep->pass;
    int64_t tables = pass->step_count * (int64_t)(sizeof(Operand) / sizeof(double)) + pass->output_count;
    return (pass->scratch_columns + 1) * sweep->scratch_stride + spare_cells(sweep) + formula_cells(pass) +
           whole_lines(tables);
}

static Worker worker_in(const Sweep *sweep, double *memory) {
    Worker worker = {sweep, sweep->machine->kernels, .scratch = memory};
    worker.spare = memory + sweep->pass->scratch_columns * sweep->scratch_stride;
    worker.numbers = (int32_t *)(worker.spare + spare_cells(sweep));
    worker.slots = worker.spare + spare_cells(sweep) + sweep->scratch_stride;
    worker.program = (FormulaStep *)(worker.slots + (int64_t)sweep->pass->formula_slots * SLOT_CELLS);
    worker.registers = (Operand *)(worker.slots + formula_cells(sweep->pass));
    worker.sums = (double **)(worker.registers + sweep->pass->step_count);
    kernel_state_reset(&worker.state);
    for (int i = 0; i < sweep->pass->step_count; i++) {
        const Step *step = &sweep->steps[i];
        Operand *target = &worker.registers[i];
        if (step->scratch != NONE)
            *target = (Operand){memory + step->scratch * sweep->scratch_stride, 1, sweep->scratch_stride};
        if (step->kind != STEP_WHOLE) continue;
        *target = operand_of_block(&sweep->sources[i]);
        if (step->view.rows == 1) target->row_step = 0;
    }
    return worker;
}

static void start_sums(const Output *output, double *sums) {
    int64_t cells = cells_of(output);
    memset(sums, 0, (size_t)(output->kind == OUTPUT_REDUCED ? partial_cells(output) : cells) * sizeof *sums);
    double identity = reduce_identity((ReduceOp)output->reduction);
    for (int64_t i = 0; i < cells && identity != 0; i++) sums[i] = identity;
}

static void note_failure(Run *run, const Status *status) {
    if (!atomic_exchange(&run->failed, true)) *run->status = *status;
}

static bool move_windows(Run *run, Hand *hand) {
    const Share *share = &run->tree.share;
    Status status;
    status.failed = false;
    if (!hand->windows)
        hand->windows =
            windows_open(&hand->worker, chunk_rows(run->sweep.pass, share->first_chunk, share->end_chunk), &status);
    if (!hand->windows || !windows_move(hand->windows, &status)) note_failure(run, &status);
    return !run->failed;
}

static void finish_hand(Run *run, Hand *hand) {
    Status status;
    status.failed = false;
    if (!windows_close(hand->windows, &status)) note_failure(run, &status);
}

static void run_chunk(void *context, void *hand, int64_t chunk, int place) {
    Run *run = context;
    Worker *worker = &((Hand *)hand)->worker;
    const Pass *pass = run->sweep.pass;
    for (int i = 0; i < pass->output_count; i++) {
        if (run->sweep.outputs[i].kind == OUTPUT_CELLS) continue;
        worker->sums[i] = partial_of(run, i, place);
        start_sums(&run->sweep.outputs[i], worker->sums[i]);
    }
    RowRange rows = chunk_rows(pass, chunk, chunk + 1);
    for (int64_t row = rows.first; row < rows.end && !must_stop(&run->sweep); row += pass->tile_rows) {
        worker->row = row;
        worker->rows = rows.end - row < pass->tile_rows ? rows.end - row : pass->tile_rows;
        if (run->has_windows && (run->failed || !move_windows(run, hand))) return;
        run_tile(worker);
    }
    progress_add(&run->progress, 1);
}

static int threads_for(const Sweep *sweep) {
    const Machine *machine = sweep->machine;
    if (sweep->pass->cycles < machine->delay * CYCLES_PER_SECOND && omp_get_wtime() < machine->crowded_until) return 1;
    return machine->threads;
}

// `worked` is how long this thread was busy in the parallel region that has just ended.
static void note_delay(Machine *machine, double start, double worked) {
    double end = omp_get_wtime(), delay = end - start - worked;
    if (delay < NOTICED_DELAY || delay < worked) return;
    machine->delay = delay;
    machine->crowded_until = end + CALM_DELAYS * delay;
}

static void share_chunks(Run *run, double *memory, int threads) {
    const Sweep *sweep = &run->sweep;
    double start = omp_get_wtime(), worked = 0;
#pragma omp parallel num_threads(threads)
    {
        omp_set_num_threads(1); // for OpenBLAS, until the region ends
        double own_start = omp_get_wtime();
        Hand hand = {worker_in(sweep, memory + omp_get_thread_num() * worker_cells(sweep))};
        tree_sum_branches(&run->tree, omp_get_thread_num(), &hand);
        finish_hand(run, &hand);
        if (omp_get_thread_num() == 0) worked = omp_get_wtime() - own_start;
    }
    note_delay(sweep->machine, start, worked);
}

static bool run_chunks(Run *run) {
    const Sweep *sweep = &run->sweep;
    int threads = run->threads;
    double *memory = take_memory(run, threads * worker_cells(sweep), sizeof(double));
    if (!memory) return false;
    const Share *share = &run->tree.share;
    run->progress = progress_begin(sweep->machine->shows_progress && sweep->pass->is_scan && share->first_chunk == 0,
                                   "computing", share->end_chunk - share->first_chunk);
    if (threads > 1 || (sweep->pass->calls_blas && !sweep->pass->wide_product)) {
        share_chunks(run, memory, threads);
    } else {
        Hand hand = {worker_in(sweep, memory)};
        tree_sum_branches(&run->tree, 0, &hand);
        finish_hand(run, &hand);
    }
    progress_end(&run->progress);
    return !run->failed && !must_stop(&run->sweep);
}

// ---- After the tiles

static void finish_means(const Run *run, int index) {
    for (int64_t i = 0; i < cells_of(&run->sweep.outputs[index]); i++)
        ((double *)run->sweep.results[index].data)[i] = mean_value(((const Mean *)partial_of(run, index, 0))[i]);
}

static void add_partial(const Run *run, const Output *output, double *total, const double *part) {
    int64_t cells = cells_of(output);
    if (output->reduction == REDUCE_MEAN) {
        for (int64_t i = 0; i < cells; i++) mean_join((Mean *)total + i, ((const Mean *)part)[i]);
        return;
    }
    if (output->kind == OUTPUT_REDUCED) {
        fold_into(output, total, 0, part, cells);
        for (int64_t i = cells; i < 2 * cells; i++) total[i] += part[i];
        return;
    }
    Tile sums = tile_of_vector(total, cells);
    KernelState state;
    kernel_state_reset(&state);
    run->sweep.machine->kernels->binary(&state, BINARY_ADD, sums, operand_of_tile(sums), (Operand){part, 1, 0});
}

static void add_partials(void *context, int to, int from) {
    const Run *run = context;
    for (int i = 0; i < run->sweep.pass->output_count; i++)
        if (run->sweep.outputs[i].kind != OUTPUT_CELLS)
            add_partial(run, &run->sweep.outputs[i], partial_of(run, i, to), partial_of(run, i, from));
}

static void trade_partials(void *context, int place, int64_t chunk, bool sends) {
    const Run *run = context;
    for (int i = 0; i < run->sweep.pass->output_count; i++) {
        const Output *output = &run->sweep.outputs[i];
        size_t bytes =
            (size_t)(output->kind == OUTPUT_REDUCED ? partial_cells(output) : cells_of(output)) * sizeof(double);
        if (output->kind != OUTPUT_CELLS) share_trade(&run->tree.share, chunk, partial_of(run, i, place), bytes, sends);
    }
}

static void finish_reduced(const Run *run, int index) {
    const Output *output = &run->sweep.outputs[index];
    int64_t cells = cells_of(output);
    const double *total = partial_of(run, index, 0), *errors = total + cells;
    void *result = run->sweep.results[index].data;
    for (int64_t i = 0; i < cells; i++) {
        double x = errors[i] != 0 && isfinite(errors[i]) ? total[i] + errors[i] : total[i];
        if (output->cell == CELL_REAL)
            ((double *)result)[i] = x;
        else
            ((int32_t *)result)[i] = real_to_int(x);
    }
}

static bool run_tiles(Run *run, const Block *slots, bool has_results) {
    const Share *share = &run->tree.share;
    int64_t chunks = share->end_chunk - share->first_chunk;
    run->threads = run->sweep.pass->wide_product || chunks == 0 ? 1 : threads_for(&run->sweep);
    if (run->threads > chunks && chunks > 0) run->threads = (int)chunks;
    if (!share_agree(share, has_results && take_partials(run) && prepare(run, slots) && run_chunks(run))) return false;
    tree_fold(&run->tree);
    for (int i = 0; share->first_chunk == 0 && i < run->sweep.pass->output_count; i++)
        if (run->sweep.outputs[i].kind == OUTPUT_REDUCED)
            (run->sweep.outputs[i].reduction == REDUCE_MEAN ? finish_means : finish_reduced)(run, i);
    return true;
}

// ---- Passes on whole operands

static bool run_product(Run *run, const Block *slots) {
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

static bool run_linear_system(Run *run, const Block *slots) {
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

static bool run_which(Run *run, const Block *slots) {
    Block mask;
    if (!find_operand(run, slots, 0, &mask)) return false;
    find_true_positions(mask.data, operand_of_block(&mask).row_step, mask.rows, run->sweep.results[0].data,
                        threads_for(&run->sweep));
    return true;
}

static bool run_reshape(Run *run, const Block *slots) {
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

static bool run_by_kind(Run *run, const Block *slots) {
    const Sweep *sweep = &run->sweep;
    if (sweep->pass->kind == PASS_RESHAPE) return run_reshape(run, slots);
    for (const Step *step = sweep->steps; step < sweep->steps + sweep->pass->step_count; step++)
        run->reads_disk |= step->view.slot != NONE && buffer_is_on_disk(slots[step->view.slot].buffer);
    bool made = true;
    for (int i = 0; made && i < sweep->pass->output_count; i++)
        made = make_result(run, &sweep->outputs[i], slots, &sweep->results[i]);
    if (sweep->pass->kind >= PASS_INVERT) return made && run_linear_system(run, slots);
    if (sweep->pass->kind == PASS_WHICH) return run_which(run, slots);
    return sweep->pass->kind == PASS_PRODUCT ? made && run_product(run, slots) : run_tiles(run, slots, made);
}

bool run_pass(Machine *machine, const Plan *plan, const Pass *pass, Block *slots, unsigned *warnings, Status *status) {
    return run_pass_share(machine, plan, pass, NULL, slots, warnings, status);
}

bool run_pass_share(Machine *machine, const Plan *plan, const Pass *pass, Share *given, Block *slots,
                    unsigned *warnings, Status *status) {
    Share share = given ? *given : whole_share(pass->chunks);
    size_t places = 2 * (size_t)pass->step_count + (size_t)pass->output_count + 4;
    Block *blocks = calloc(places, sizeof(Block) + 2 * sizeof(void *));
    if (!blocks) return status_fail(status, "out of memory") || share_agree(&share, false);
    Run run = {
        {machine, pass, pass_steps(plan, pass), pass_outputs(plan, pass), blocks, blocks + pass->step_count, warnings},
        status,
        (Buffer **)(blocks + places),
        .tree = {share, &run, run_chunk, add_partials, trade_partials}};
    run.partials = (double **)(run.owned + places);
    bool done = run_by_kind(&run, slots);
    for (int i = 0; i < pass->output_count; i++) {
        const Block *result = &run.sweep.results[i];
        if (done && share.first_chunk == 0 && run.sweep.outputs[i].symmetric) tile_mirror_upper(tile_of_block(result));
        if (done) slots[run.sweep.outputs[i].slot] = *result;
        if (!done) buffer_release(result->buffer);
    }
    for (int i = 0; i < run.owned_count; i++) buffer_release(run.owned[i]);
    free(blocks);
    return done;
}
