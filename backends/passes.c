// Runs a pass of any kind: its memory, its results, and how many threads it gets.
#include "backends/run.h"

#include <omp.h>
#include <stdlib.h>

#include "backends/parts.h"
#include "backends/windows.h"
#include "runtime/buffers/away.h"

static const double CYCLES_PER_SECOND = 3e9, NOTICED_DELAY = 5e-4, MOST_CALM_DELAYS = 50;

void *take_memory(Run *run, int64_t count, size_t size) {
    Buffer *buffer = buffer_new(run->sweep.machine->pool, count, size, run->status);
    run->owned[run->owned_count++] = buffer;
    return buffer ? buffer->data : NULL;
}

typedef struct Repacking {
    const Kernels *kernels;
    Block to, from;
} Repacking;

static void repack_columns(const void *context, Part part) {
    const Repacking *job = context;
    Block to = block_slice(job->to, 0, job->to.rows, part.first, part.count);
    Block from = block_slice(job->from, 0, job->from.rows, part.first, part.count);
    load_block(job->kernels, tile_of_block(&to), &from);
}

bool repack(Run *run, Block *block, bool row_major) {
    Machine *machine = run->sweep.machine;
    Block source = row_major ? block_transposed(*block) : *block;
    Block copy = {NULL, take_memory(run, source.rows * source.cols, sizeof(double)), source.rows, source.cols,
                  source.rows};
    if (!copy.data) return false;
    run_in_parts(machine, copy.rows * copy.cols, copy.cols, repack_columns,
                 &(Repacking){machine->kernels, copy, source});
    *block = row_major ? block_transposed(copy) : copy;
    return true;
}

bool make_real(Run *run, Block *block) { return block->cell == CELL_REAL || repack(run, block, block->row_major); }

bool bring(Run *run, const Step *step, Block *block) {
    Buffer *copy = NULL;
    bool brought = bring_source(&run->sweep, step, block, &copy, run->status);
    if (copy) run->owned[run->owned_count++] = copy;
    return brought;
}

bool make_result(Run *run, const Output *output, const Block *slots, Block *result) {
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

int threads_for_work(const Machine *machine, double cycles) {
    if (cycles < machine->delay * CYCLES_PER_SECOND && omp_get_wtime() < machine->crowded_until) return 1;
    return machine->threads;
}

void note_delay(Machine *machine, double start, double worked) {
    double end = omp_get_wtime(), delay = end - start - worked;
    if (delay < NOTICED_DELAY || delay < worked) return;
    bool recurs = start < machine->crowded_until + 2 * delay;
    machine->calm_delays = recurs ? fmin(4 * machine->calm_delays + 1, MOST_CALM_DELAYS) : 0;
    machine->delay = delay;
    machine->crowded_until = end + machine->calm_delays * delay;
}

// Copies the upper triangle to the lower, by bands of rows.
static void mirror_upper(const Sweep *sweep, Tile square) {
    enum { BAND = 16, SHARED_ORDER = 512 };
    const Kernels *kernels = sweep->machine->kernels;
    if (square.rows <= BAND) {
        tile_mirror_upper(square);
        return;
    }
#pragma omp parallel for schedule(dynamic, 4) num_threads(threads_for(sweep)) if (square.rows >= SHARED_ORDER)
    for (int64_t first = 0; first < square.rows; first += BAND) {
        int64_t count = smaller(square.rows - first, BAND), end = first + count;
        tile_mirror_upper(tile_slice(square, first, count, first, count));
        if (end < square.rows)
            kernels->copy(tile_slice(square, end, square.rows - end, first, count),
                          (Operand){square.data + end * square.stride + first, square.stride, 1});
    }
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
        .tree = {share}};
    run.partials = (double **)(run.owned + places);
    bool done = run_by_kind(&run, slots);
    for (int i = 0; i < pass->output_count; i++) {
        const Block *result = &run.sweep.results[i];
        if (done && share.first_chunk == 0 && run.sweep.outputs[i].symmetric)
            mirror_upper(&run.sweep, tile_of_block(result));
        if (done) slots[run.sweep.outputs[i].slot] = *result;
        if (!done) buffer_release(result->buffer);
    }
    for (int i = 0; i < run.owned_count; i++) buffer_release(run.owned[i]);
    free(blocks);
    return done;
}
