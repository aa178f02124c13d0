// One pass on all ranks: getting each the cells that its rows need, sending the plan, and gathering the sums.
#include "backends/mpi/orders.h"

#include <stdlib.h>

#include "formats/conversion.h"
#include "runtime/away.h"

// A buffer this small travels inside the order, each time. Rows are gathered one by one where they are this sparse.
enum { INLINE_BYTES = 16 << 10, SPARSE_GATHER = 16 };

typedef struct PassRequest {
    Cluster *cluster;
    const Plan *plan;
    const Pass *pass;
    const Block *slots;
} PassRequest;

static RowRange pass_rows_of_rank(const Cluster *cluster, const Pass *pass, int rank) {
    return chunk_rows(pass, rank_start(cluster, pass->chunks, rank), rank_start(cluster, pass->chunks, rank + 1));
}

// ---- What some rows of a pass touch

static Block step_block(const PassRequest *request, const Step *step) {
    Block block = view_block(request->slots, step->view);
    return request->pass->is_flat && step->kind != STEP_WHOLE ? block_packed_as(block, request->pass->length, 1)
                                                              : block;
}

// The step that reads a gather's row numbers, where they are stored.
static const Step *stored_numbers(const PassRequest *request, const Step *step) {
    if (step->kind != STEP_GATHER) return NULL;
    const Step *numbers = &pass_steps(request->plan, request->pass)[step->inputs[0]];
    return numbers->kind == STEP_VIEW || numbers->kind == STEP_LOAD ? numbers : NULL;
}

static int compare_ranges(const void *a, const void *b) {
    int64_t left = ((const RowRange *)a)->first, right = ((const RowRange *)b)->first;
    return (left > right) - (left < right);
}

static Spans gathered_spans(Cluster *cluster, Block source, Block numbers, RowRange rows) {
    RowRange hull = {source.rows, 0};
    for (int64_t i = rows.first; i < rows.end; i++) {
        int64_t row = (int64_t)block_real_at(&numbers, i, 0);
        hull = (RowRange){smaller(hull.first, row - 1), larger(hull.end, row)};
    }
    int64_t count = rows.end - rows.first;
    if (count == 0 || count * SPARSE_GATHER > hull.end - hull.first)
        return spans_of_rows(cluster->ledger, source, &hull, 1);
    Bytes runs = {cluster->ledger};
    for (int64_t i = rows.first; i < rows.end; i++) {
        int64_t row = (int64_t)block_real_at(&numbers, i, 0);
        ledger_add(cluster, &runs, &(RowRange){row - 1, row}, sizeof(RowRange), 1);
    }
    qsort(runs.data, (size_t)count, sizeof(RowRange), compare_ranges);
    Spans spans = spans_of_rows(cluster->ledger, source, (const RowRange *)runs.data, count);
    bytes_release(&runs);
    return spans;
}

static Spans step_spans(const PassRequest *request, const Step *step, RowRange rows) {
    Block block = step_block(request, step);
    const Step *numbers = stored_numbers(request, step);
    if (numbers) return gathered_spans(request->cluster, block, step_block(request, numbers), rows);
    RowRange range = step_rows(step, block.rows, rows);
    return spans_of_rows(request->cluster->ledger, block, &range, 1);
}

static bool is_input(const Step *step) { return step->view.slot != NONE && step->kind != STEP_STORE; }

static bool fetch_if_scattered(Cluster *cluster, Block block, Status *status) {
    return !buffer_is_scattered(block.buffer) || cluster_fetch(cluster, block, status);
}

static bool fetch_row_numbers(const PassRequest *request, Status *status) {
    const Step *steps = pass_steps(request->plan, request->pass);
    for (int i = 0; i < request->pass->step_count; i++) {
        const Step *numbers = stored_numbers(request, &steps[i]);
        if (numbers && !fetch_if_scattered(request->cluster, step_block(request, numbers), status)) return false;
    }
    return true;
}

bool cluster_fetch_inputs(Cluster *cluster, const Plan *plan, const Pass *pass, const Block *slots, Status *status) {
    if (pass->kind != PASS_TILES) {
        Block first = view_block(slots, pass->operands[0]);
        if (pass->kind == PASS_RESHAPE) return block_is_packed(&first) || fetch_if_scattered(cluster, first, status);
        return fetch_if_scattered(cluster, first, status) &&
               fetch_if_scattered(cluster, view_block(slots, pass->operands[1]), status);
    }
    PassRequest request = {cluster, plan, pass, slots};
    bool ok = fetch_row_numbers(&request, status);
    for (const Step *step = pass_steps(plan, pass); ok && step < pass_steps(plan, pass) + pass->step_count; step++) {
        const Buffer *buffer = is_input(step) ? slots[step->view.slot].buffer : NULL;
        if (buffer_is_scattered(buffer))
            ok = plan_fetch(cluster, find_mirror(cluster, buffer),
                            step_spans(&request, step, (RowRange){0, pass->length}), status);
    }
    make_moves(cluster);
    return ok;
}

// ---- The order: this header, the slots that the pass uses, the plan, and the small buffers

typedef struct PassOrder {
    int64_t pass, slot_count, plan_offset;
} PassOrder;

typedef struct SlotOrder {
    int32_t slot, mirror; // NONE where the cells are in the order
    int64_t offset;       // of the first cell, in that buffer or in the order
    Block shape;          // with no pointers
} SlotOrder;

static bool travels_inline(const Block *block) {
    return !block->buffer || (block->buffer->bytes <= INLINE_BYTES && !buffer_is_scattered(block->buffer));
}

static SlotOrder describe_slot(Cluster *cluster, Bytes *order, int32_t slot, Block block) {
    const void *base = block.buffer ? block.buffer->data : block.data;
    SlotOrder described = {slot, NONE, (char *)block.data - (const char *)base, block};
    described.shape.buffer = described.shape.data = NULL;
    if (travels_inline(&block))
        described.offset += (int64_t)ledger_add(cluster, order, base,
                                                block.buffer ? block.buffer->bytes : sizeof(double), BUFFER_ALIGNMENT);
    else
        described.mirror = find_mirror(cluster, block.buffer);
    return described;
}

static bool is_first_use(const Step *steps, int index) {
    for (int i = 0; i < index; i++)
        if (steps[i].view.slot == steps[index].view.slot) return false;
    return steps[index].view.slot != NONE;
}

static Bytes write_order(const PassRequest *request) {
    Cluster *cluster = request->cluster;
    const Step *steps = pass_steps(request->plan, request->pass);
    Bytes order = {cluster->ledger};
    PassOrder header = {request->pass - request->plan->passes};
    ledger_add(cluster, &order, &header, sizeof header, 1);
    for (int i = 0; i < request->pass->step_count; i++)
        if (is_first_use(steps, i)) ledger_add(cluster, &order, &(SlotOrder){0}, sizeof(SlotOrder), 1);
    header.plan_offset =
        (int64_t)ledger_add(cluster, &order, request->plan, (size_t)request->plan->bytes, BUFFER_ALIGNMENT);
    for (int i = 0; i < request->pass->step_count; i++) {
        if (!is_first_use(steps, i)) continue;
        SlotOrder slot = describe_slot(cluster, &order, steps[i].view.slot, request->slots[steps[i].view.slot]);
        ((SlotOrder *)(order.data + sizeof header))[header.slot_count++] = slot;
    }
    memcpy(order.data, &header, sizeof header);
    return order;
}

// ---- Carrying it out

typedef struct RankShare {
    Share share;
    Cluster *cluster;
    const Pass *pass;
    Status *status;
} RankShare;

static bool agree(Share *share, bool done) {
    const RankShare *own = (const RankShare *)share;
    return all_agree(own->cluster, done, own->status);
}

// Rank 0 gets what each other rank has between its `start` and that of the next.
static void gather(Share *share, double *second, int64_t cells) {
    const RankShare *own = (const RankShare *)share;
    Cluster *cluster = own->cluster;
    for (int rank = 1; rank < cluster->ranks.count; rank++) {
        int64_t first = rank_start(cluster, own->pass->chunks, rank),
                end = rank_start(cluster, own->pass->chunks, rank + 1);
        double *sums = second + (first - 1) * cells;
        size_t bytes = (size_t)((end - first) * cells) * sizeof *sums;
        if (cluster->ranks.own == 0) transport_receive(cluster->transport, rank, sums, bytes);
        if (cluster->ranks.own == rank) transport_send(cluster->transport, 0, sums, bytes);
        cluster->bytes_sent += (double)bytes;
    }
    transport_wait(cluster->transport);
}

// `theirs` has room for one rank's.
static void gather_warnings(Cluster *cluster, unsigned *warnings, unsigned *theirs, int count) {
    size_t bytes = (size_t)count * sizeof *warnings;
    if (cluster->ranks.own != 0) transport_send(cluster->transport, 0, warnings, bytes);
    for (int rank = 1; cluster->ranks.own == 0 && rank < cluster->ranks.count; rank++) {
        transport_receive(cluster->transport, rank, theirs, bytes);
        transport_wait(cluster->transport);
        for (int i = 0; i < count; i++) warnings[i] |= theirs[i];
    }
    transport_wait(cluster->transport);
}

static void *zeroed(Cluster *cluster, int count, size_t size) {
    void *memory = calloc((size_t)count + 1, size);
    if (!memory) transport_abort(cluster->transport, "out of memory");
    return memory;
}

static bool run_share(Cluster *cluster, const Plan *plan, const Pass *pass, Block *slots, unsigned *warnings,
                      Status *status) {
    int rank = cluster->ranks.own;
    RankShare own = {
        {rank_start(cluster, pass->chunks, rank), rank_start(cluster, pass->chunks, rank + 1), agree, gather},
        cluster,
        pass,
        status};
    if (!run_pass_share(cluster->machine, plan, pass, &own.share, slots, warnings, status)) return false;
    unsigned *theirs = zeroed(cluster, pass->step_count, sizeof *theirs);
    gather_warnings(cluster, warnings, theirs, pass->step_count);
    free(theirs);
    return true;
}

bool obey_pass(Cluster *cluster, const void *order, size_t bytes, Status *status) {
    (void)bytes;
    const PassOrder *header = order;
    const Plan *plan = (const Plan *)((const char *)order + header->plan_offset);
    const Pass *pass = &plan->passes[header->pass];
    Block *slots = zeroed(cluster, plan->slot_count, sizeof *slots);
    unsigned *warnings = zeroed(cluster, pass->step_count, sizeof *warnings);
    for (const SlotOrder *slot = (const SlotOrder *)(header + 1), *end = slot + header->slot_count; slot < end;
         slot++) {
        Block *block = &slots[slot->slot];
        *block = slot->shape;
        block->buffer = slot->mirror == NONE ? NULL : mirror_at(cluster, slot->mirror)->buffer;
        block->data = (char *)(block->buffer ? block->buffer->data : order) + slot->offset;
    }
    bool done = run_share(cluster, plan, pass, slots, warnings, status);
    for (int i = 0; done && i < pass->output_count; i++) buffer_release(slots[pass_outputs(plan, pass)[i].slot].buffer);
    free(slots);
    free(warnings);
    return done;
}

// ---- Rank 0's part

static bool share_buffers(const PassRequest *request, Block *slots, Status *status) {
    const Step *steps = pass_steps(request->plan, request->pass);
    for (const Step *step = steps; step < steps + request->pass->step_count; step++) {
        if (step->view.slot == NONE) continue;
        Block *block = &slots[step->view.slot];
        if (step->kind == STEP_STORE) {
            const Output *output = &pass_outputs(request->plan, request->pass)[step->output];
            *block = (Block){NULL, NULL, output->rows, output->cols, output->rows, (CellType)output->cell};
            if (!new_scattered_block(request->cluster, block, step->view.transposed || request->pass->is_flat, status))
                return false;
        } else if (!travels_inline(block) && share_buffer(request->cluster, *block, status) == NONE) {
            return false;
        }
    }
    return true;
}

// For the steps that store, notes what each rank now holds, and for the others plans what it needs.
static void account_for_steps(const PassRequest *request, bool stores) {
    Cluster *cluster = request->cluster;
    const Step *steps = pass_steps(request->plan, request->pass);
    for (const Step *step = steps; step < steps + request->pass->step_count; step++) {
        if (step->view.slot == NONE || is_input(step) == stores || travels_inline(&request->slots[step->view.slot]))
            continue;
        int id = find_mirror(cluster, request->slots[step->view.slot].buffer);
        for (int rank = 0; rank < cluster->ranks.count; rank++)
            (stores ? note_held : plan_moves)(
                cluster, id, rank, step_spans(request, step, pass_rows_of_rank(cluster, request->pass, rank)));
    }
}

bool cluster_run_pass(Cluster *cluster, const Plan *plan, const Pass *pass, Block *slots, unsigned *warnings,
                      Status *status) {
    PassRequest request = {cluster, plan, pass, slots};
    forget_dead_mirrors(cluster);
    if (!fetch_row_numbers(&request, status) || !share_buffers(&request, slots, status)) return false;
    account_for_steps(&request, false);
    make_moves(cluster);
    Bytes order = write_order(&request);
    give_order(cluster, ORDER_PASS, order.data, order.length);
    bytes_release(&order);
    if (!run_share(cluster, plan, pass, slots, warnings, status)) return false;
    account_for_steps(&request, true);
    return true;
}
