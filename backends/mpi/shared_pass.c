// One pass on the ranks: getting each the cells that its rows need, and running it as an errand.
#include "backends/mpi/orders.h"

#include <stdlib.h>

#include "runtime/buffers/away.h"

// The pass runs from a copy of the plan, in which a gather that a shuffle has done reads a slot of its own.
typedef struct SharedPass {
    Cluster *cluster;
    Plan *plan;
    const Pass *pass;
    Step *steps;
    Block *slots;
    RowRange *rows; // of each rank
    unsigned *warnings;
} SharedPass;

static SharedPass shared_pass_new(Cluster *cluster, const Plan *plan, const Pass *pass, const Block *slots) {
    int ranks = cluster->ranks.count;
    SharedPass shared = {cluster, memcpy(ledger_array(cluster, plan->bytes, 1), plan, (size_t)plan->bytes)};
    shared.pass = &shared.plan->passes[pass - plan->passes];
    shared.steps = (Step *)pass_steps(shared.plan, shared.pass);
    shared.slots = ledger_array(cluster, plan->slot_count + pass->step_count, sizeof *slots);
    memcpy(shared.slots, slots, (size_t)plan->slot_count * sizeof *slots);
    shared.rows = ledger_array(cluster, ranks, sizeof(RowRange));
    for (int rank = 0; rank < ranks; rank++)
        shared.rows[rank] =
            chunk_rows(pass, rank_start(pass->chunks, ranks, rank), rank_start(pass->chunks, ranks, rank + 1));
    return shared;
}

// Hands over the outputs.
static void shared_pass_end(SharedPass *shared, const Plan *plan, Block *slots) {
    memcpy(slots, shared->slots, (size_t)plan->slot_count * sizeof *slots);
    for (int slot = plan->slot_count; slot < shared->plan->slot_count; slot++)
        buffer_release(shared->slots[slot].buffer);
    free(shared->plan);
    free(shared->slots);
    free(shared->rows);
}

// ---- Gathers

// A source that is smaller than what each rank would ask for is sent to all instead.
static bool is_worth_shuffling(const SharedPass *shared, const Step *step) {
    if (step->kind != STEP_GATHER || range_rows(step->band) < shared->pass->length) return false;
    const Step *numbers = &shared->steps[step->inputs[0]];
    const Block *source = &shared->slots[step->view.slot];
    if ((numbers->kind != STEP_VIEW && numbers->kind != STEP_LOAD) || travels_inline(source)) return false;
    return step->view.rows * shared->cluster->ranks.count > shared->pass->length;
}

static bool shuffle_gathers(SharedPass *shared, Status *status) {
    for (Step *step = shared->steps; step < shared->steps + shared->pass->step_count; step++) {
        if (!is_worth_shuffling(shared, step)) continue;
        Block numbers = view_block(shared->slots, shared->steps[step->inputs[0]].view);
        Block *rows = &shared->slots[shared->plan->slot_count];
        if (!shuffle_rows(shared->cluster, view_block(shared->slots, step->view), numbers, shared->rows, rows, status))
            return false;
        step->kind = STEP_LOAD;
        step->view = (View){shared->plan->slot_count++, false, 0, rows->rows, 0, rows->cols};
    }
    return true;
}

// ---- Getting the cells in place

static Block step_block(const Pass *pass, const Step *step, const Block *slots) {
    Block block = view_block(slots, step->view);
    bool is_whole = step->kind == STEP_WHOLE || step->kind == STEP_REPEAT;
    return pass->is_flat && !is_whole ? block_packed_as(block, pass->length, 1) : block;
}

// A constant that is being stored is read from the slot that its cells are about to take.
static void move_constant_aside(SharedPass *shared, int32_t slot) {
    for (Step *step = shared->steps; step < shared->steps + shared->pass->step_count; step++) {
        if (step->kind != STEP_WHOLE || step->view.slot != slot) continue;
        step->view.slot = shared->plan->slot_count++;
        shared->slots[step->view.slot] = shared->slots[slot];
    }
}

static bool provide_output(SharedPass *shared, const Step *step, Status *status) {
    const Output *output = &pass_outputs(shared->plan, shared->pass)[step->output];
    move_constant_aside(shared, output->slot);
    Block *block = &shared->slots[output->slot];
    *block = block_of_matrix(NULL, NULL, output->rows, output->cols, (CellType)output->cell);
    if (!new_scattered_block(shared->cluster, block, step->view.transposed || shared->pass->is_flat, status))
        return false;
    for (int rank = 0; rank < shared->cluster->ranks.count; rank++)
        note_made(shared->cluster, step_block(shared->pass, step, shared->slots), rank, shared->rows[rank]);
    return true;
}

// The step that fills tiles from a sparse block by row, where this one gives its indices or its values. Else NULL.
static const Step *sparse_user(const SharedPass *shared, const Step *step) {
    for (const Step *user = step; user < shared->steps + shared->pass->step_count; user++)
        if (user->kind == STEP_SPARSE && user->variant && (user == step || &shared->steps[user->inputs[1]] == step))
            return user;
    return NULL;
}

static RowRange rows_needed(const SharedPass *shared, const Step *step, int64_t height, int rank) {
    RowRange rows = shared->rows[rank];
    const Step *sparse = sparse_user(shared, step);
    if (!sparse) return step_rows(step, height, rows);
    rows = rows_within(sparse->band, rows);
    const int64_t *starts = view_block(shared->slots, shared->steps[sparse->inputs[0]].view).data;
    return (RowRange){starts[sparse->row + rows.first], starts[sparse->row + rows.end]};
}

static bool provide_input(SharedPass *shared, const Step *step, Status *status) {
    Cluster *cluster = shared->cluster;
    if (travels_inline(&shared->slots[step->view.slot])) return true;
    Block block = step_block(shared->pass, step, shared->slots);
    RowRange first = rows_needed(shared, step, block.rows, 0);
    bool ok = share_buffer(cluster, block, first.end - first.first == block.rows, status) != NONE;
    for (int rank = 0; ok && rank < cluster->ranks.count; rank++)
        ok = plan_moves(cluster, block, rank, rows_needed(shared, step, block.rows, rank), status);
    return ok;
}

static bool provide_steps(SharedPass *shared, Status *status) {
    tidy_up(shared->cluster);
    bool ok = shuffle_gathers(shared, status);
    for (const Step *step = shared->steps; ok && step < shared->steps + shared->pass->step_count; step++) {
        if (step->view.slot == NONE) continue;
        ok = step->kind != STEP_STORE ? provide_input(shared, step, status) : provide_output(shared, step, status);
    }
    make_moves(shared->cluster);
    return ok;
}

// ---- On rank 0 alone

static bool reads_scattered(const Step *step, const Block *slots) {
    return step->view.slot != NONE && step->kind != STEP_STORE && buffer_is_scattered(slots[step->view.slot].buffer);
}

static bool fetch_if_scattered(Cluster *cluster, Block block, Status *status) {
    return !buffer_is_scattered(block.buffer) || cluster_fetch(cluster, block, status);
}

static bool fetch_operands(Cluster *cluster, const Pass *pass, const Block *slots, Status *status) {
    Block first = view_block(slots, pass->operands[0]);
    if (pass->kind == PASS_RESHAPE) return block_is_packed(&first) || fetch_if_scattered(cluster, first, status);
    return fetch_if_scattered(cluster, first, status) &&
           fetch_if_scattered(cluster, view_block(slots, pass->operands[1]), status);
}

bool cluster_fetch_inputs(Cluster *cluster, const Plan *plan, const Pass *pass, const Block *slots, Status *status) {
    if (pass->kind != PASS_TILES) return fetch_operands(cluster, pass, slots, status);
    for (const Step *step = pass_steps(plan, pass); step < pass_steps(plan, pass) + pass->step_count; step++)
        if (reads_scattered(step, slots) && !cluster_fetch(cluster, step_block(pass, step, slots), status))
            return false;
    return true;
}

// One chunk is rank 0's alone, but the others help to gather it.
bool cluster_takes_pass(const Cluster *cluster, const Plan *plan, const Pass *pass, const Block *slots) {
    if (pass->kind != PASS_TILES) return false;
    for (const Step *step = pass_steps(plan, pass); step < pass_steps(plan, pass) + pass->step_count; step++)
        if (reads_scattered(step, slots) && (pass->chunks > 1 || step->kind == STEP_GATHER)) return true;
    return pass->chunks > 1 && (pass->is_on_grid || cluster->joining.spread_all);
}

// ---- On all ranks. The request is the plan, cut down to this pass, and the blocks are its slots.

static Bytes plan_of_pass(const SharedPass *shared) {
    Cluster *cluster = shared->cluster;
    Pass pass = *shared->pass;
    pass.first_step = pass.first_output = 0;
    Plan header = {0, shared->plan->slot_count, 1, pass.step_count, pass.output_count};
    Bytes plan = {cluster->ledger};
    ledger_add(cluster, &plan, &header, sizeof header, 1);
    ledger_add(cluster, &plan, &pass, sizeof pass, 1);
    ledger_add(cluster, &plan, shared->steps, (size_t)pass.step_count * sizeof(Step), 1);
    ledger_add(cluster, &plan, pass_outputs(shared->plan, shared->pass), (size_t)pass.output_count * sizeof(Output), 1);
    for (int i = 0; i < pass.output_count; i++) ((Output *)plan_outputs((Plan *)plan.data))[i].reuses = NONE;
    return plan;
}

static bool run_own_chunks(Visit *visit, Status *status) {
    const Plan *plan = visit->request.data;
    const Pass *pass = plan->passes;
    SharedPass *shared = visit->result;
    Share share = visit_share(visit, pass->chunks, status);
    unsigned *warnings = shared ? shared->warnings : ledger_array(visit->cluster, pass->step_count, sizeof *warnings);
    Block *slots = shared ? shared->slots : visit->blocks;
    bool done = run_pass_share(visit->machine, plan, pass, &share, slots, warnings, status);
    if (done) transport_unite(visit->cluster->transport, warnings, pass->step_count);
    if (shared) return done;
    for (int i = 0; done && i < plan->output_count; i++) buffer_release(slots[plan_outputs(plan)[i].slot].buffer);
    free(warnings);
    return done;
}

static bool dispatch_pass(SharedPass *shared, Status *status) {
    Cluster *cluster = shared->cluster;
    ErrandBlock *blocks = ledger_array(cluster, shared->plan->slot_count, sizeof *blocks);
    for (const Step *step = shared->steps; step < shared->steps + shared->pass->step_count; step++)
        if (step->view.slot != NONE) blocks[step->view.slot].block = shared->slots[step->view.slot];
    Bytes plan = plan_of_pass(shared);
    Errand errand = {
        run_own_chunks, {plan.data, plan.length}, .blocks = blocks, shared->plan->slot_count, .result = shared};
    bool done = dispatch_errand(cluster, &errand, status);
    bytes_release(&plan);
    free(blocks);
    return done;
}

bool cluster_run_pass(Cluster *cluster, const Plan *plan, const Pass *pass, Block *slots, unsigned *warnings,
                      Status *status) {
    SharedPass shared = shared_pass_new(cluster, plan, pass, slots);
    shared.warnings = warnings;
    bool done = provide_steps(&shared, status) && dispatch_pass(&shared, status);
    shared_pass_end(&shared, plan, slots);
    return done;
}
