// Runs a pass of tiles: gets all its memory first, hands its chunks to the threads, and combines their sums.
#include "backends/run.h"

#include <omp.h>
#include <unistd.h>

#include "backends/partials.h"
#include "backends/windows.h"
#include "runtime/buffers/away.h"

enum {
    LINE_CELLS = BUFFER_ALIGNMENT / sizeof(double),
    CONFLICT_CELLS = 64,         // columns this far apart, or a multiple of it, compete for the same cache sets
    FEW_STREAMS = 4,             // the processor foresees these by itself
    LOOKAHEAD_CELLS = 1 << 15,   // of the next tile, which any second-level cache has room for
    PARTIAL_CELLS = 1 << 21,     // of all the branches' sums
    MAIN_MEMORY_CELLS = 1 << 19, // a pass that reads fewer probably finds them in cache
    UNCACHED_BYTES = 64 << 20,   // a pass that moves so many leaves next to nothing there
};

// One thread's part in a run.
typedef struct Hand {
    Worker worker;
    Windows *windows;
} Hand;

static int64_t whole_lines(int64_t cells) { return (cells + LINE_CELLS - 1) / LINE_CELLS * LINE_CELLS; }
static int64_t partial_cells(const Output *output) { return whole_lines(partial_size(output)); }

// ---- Before the tiles

static bool same_view(View a, View b) {
    return a.slot == b.slot && a.transposed == b.transposed && a.row == b.row && a.rows == b.rows && a.col == b.col &&
           a.cols == b.cols;
}

// A row that lies together costs one miss of the cache, and not one for each column. Gathers share such a copy.
static bool lay_rows_together(Run *run, const Step *step, Block *source) {
    for (const Step *earlier = run->sweep.steps; earlier < step; earlier++) {
        const Block *copy = &run->sweep.sources[earlier - run->sweep.steps];
        if (earlier->kind != STEP_GATHER || !same_view(earlier->view, step->view) || !copy->row_major) continue;
        *source = *copy;
        return true;
    }
    return repack(run, source, true);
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
    if (step->kind == STEP_WHOLE && step->is_turned && source->row_major) return repack(run, source, false);
    if (step->kind == STEP_WHOLE || step->kind == STEP_REPEAT) return make_real(run, source);
    if (pass->is_flat) *source = block_packed_as(*source, pass->length, 1);
    bool gathers_often = step->kind == STEP_GATHER && source->cols > 1 && range_rows(step->band) >= source->rows;
    return !gathers_often || source->row_major || buffer_is_away(source->buffer) ||
           lay_rows_together(run, step, source);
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

static double bytes_moved(const Sweep *sweep) {
    double bytes = 0;
    for (int i = 0; i < sweep->pass->step_count; i++) {
        const Block *source = &sweep->sources[i];
        bytes += (double)(source->rows * source->cols) * (double)cell_size(source->cell);
    }
    return bytes;
}

static int64_t lookahead_cells(void) {
    int64_t cells = sysconf(_SC_LEVEL2_CACHE_SIZE) / (int64_t)sizeof(double) * 3 / 8;
    return larger(cells, LOOKAHEAD_CELLS);
}

static bool prepare(Run *run, const Block *slots) {
    Sweep *sweep = &run->sweep;
    int64_t columns = 0;
    for (int i = 0; i < sweep->pass->step_count; i++) {
        if (!find_source(run, &sweep->steps[i], slots, &sweep->sources[i])) return false;
        if (sweep->steps[i].kind == STEP_VIEW || sweep->steps[i].kind == STEP_LOAD) columns += sweep->steps[i].width;
    }
    run->has_windows = needs_windows(sweep);
    sweep->streams_results = !sweep->overwrites_input && !run->has_windows && bytes_moved(sweep) >= UNCACHED_BYTES;
    int64_t tile_rows = sweep->pass->tile_rows;
    sweep->scratch_stride = whole_lines(tile_rows) + (whole_lines(tile_rows) % CONFLICT_CELLS ? 0 : LINE_CELLS);
    sweep->reads_main_memory = columns * sweep->pass->length >= MAIN_MEMORY_CELLS;
    sweep->looks_ahead = sweep->reads_main_memory && columns > FEW_STREAMS && columns * tile_rows <= lookahead_cells();
    return true;
}

// ---- The tiles

static int64_t spare_cells(const Sweep *sweep) {
    int64_t cells = larger(sweep->scratch_stride, WIDE);
    for (const Step *step = sweep->steps; step < sweep->steps + sweep->pass->step_count; step++)
        if (step->kind == STEP_COL_REDUCE && step->span == 0)
            cells = larger(cells, whole_lines(TALLY_COLUMNS * step->width));
    return cells;
}

// The steps of a pass take four actions each at the most, or a product four and its small factor none.
static int64_t formula_cells(const Pass *pass) {
    return (int64_t)pass->formula_slots * SLOT_CELLS +
           whole_lines((4L * pass->step_count + 1) * (int64_t)(sizeof(FormulaStep) / sizeof(double)));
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
        *target = (Operand){0};
        if (step->scratch != NONE)
            *target = (Operand){memory + step->scratch * sweep->scratch_stride, 1, sweep->scratch_stride};
        if (step->kind != STEP_WHOLE) continue;
        *target = operand_of_block(&sweep->sources[i]);
        if (step->view.rows == 1) target->row_step = 0;
    }
    return worker;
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
    if (run->sweep.streams_results) kernel_finish_streams();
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
        partial_start(&run->sweep.outputs[i], worker->sums[i]);
    }
    RowRange rows = chunk_rows(pass, chunk, chunk + 1);
    for (int64_t row = rows.first; row < rows.end && !must_stop(&run->sweep); row += pass->tile_rows) {
        worker->row = row;
        worker->rows = smaller(rows.end - row, pass->tile_rows);
        if (run->has_windows && (run->failed || !move_windows(run, hand))) return;
        run_tile(worker);
    }
    progress_add(&run->progress, 1);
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

static void add_partials(void *context, int to, int from) {
    const Run *run = context;
    for (int i = 0; i < run->sweep.pass->output_count; i++)
        if (run->sweep.outputs[i].kind != OUTPUT_CELLS)
            partial_add(run->sweep.machine->kernels, &run->sweep.outputs[i], partial_of(run, i, to),
                        partial_of(run, i, from));
}

static void trade_partials(void *context, int place, int64_t chunk, bool sends) {
    const Run *run = context;
    for (int i = 0; i < run->sweep.pass->output_count; i++) {
        const Output *output = &run->sweep.outputs[i];
        size_t bytes = (size_t)partial_size(output) * sizeof(double);
        if (output->kind != OUTPUT_CELLS) share_trade(&run->tree.share, chunk, partial_of(run, i, place), bytes, sends);
    }
}

bool run_tiles(Run *run, const Block *slots, bool has_results) {
    run->tree.context = run;
    run->tree.sum_chunk = run_chunk;
    run->tree.add = add_partials;
    run->tree.trade = trade_partials;
    const Share *share = &run->tree.share;
    int64_t chunks = share->end_chunk - share->first_chunk;
    run->threads = run->sweep.pass->wide_product || chunks == 0 ? 1 : threads_for(&run->sweep);
    if (run->threads > chunks && chunks > 0) run->threads = (int)chunks;
    if (!share_agree(share, has_results && take_partials(run) && prepare(run, slots) && run_chunks(run))) return false;
    tree_fold(&run->tree);
    for (int i = 0; share->first_chunk == 0 && i < run->sweep.pass->output_count; i++)
        if (run->sweep.outputs[i].kind == OUTPUT_REDUCED)
            partial_finish(&run->sweep.outputs[i], partial_of(run, i, 0), run->sweep.results[i].data);
    return true;
}
