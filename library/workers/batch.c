// Where a batch runs. The script's own interpreter takes what is too short to be worth shipping, or cannot be shipped;
// an item's result, random stream and limits are the same there as on a worker.
#include "library/workers/batch.h"

#include <omp.h>

#include "frontend/engine/errand.h"
#include "frontend/engine/placed.h"
#include "frontend/vm.h"
#include "library/numerics/random/stream.h"
#include "library/workers/record.h"
#include "runtime/buffers/away.h"

// A batch that took less than the first is begun here next time, and one that is begun here moves after the second.
static const double SHORT_SECONDS = 0.0003, PATIENCE_SECONDS = 0.002;
// Shipping an item and its result takes about this long. Of many items, the first few are timed here.
static const double SHIPPING_SECONDS = 4e-6;
enum { MANY_ITEMS = 1000, REMEMBERED_BATCHES = 31 };

typedef struct Memory {
    uint64_t fingerprint;
    double seconds_per_item;
} Memory;

static Memory *memory_of(Runtime *rt, const Batch *batch) {
    static const Module MEMORIES = {REMEMBERED_BATCHES * sizeof(Memory)};
    return (Memory *)module_state(rt, &MEMORIES) + batch->captures.fingerprint % REMEMBERED_BATCHES;
}

static int64_t item_count(const Batch *batch) { return length_of(batch->arguments); }

static void take_result(Runtime *rt, Batch *batch, const Item *item) {
    list_set(rt, batch->results, batch->done++, item->result);
    batch->drew |= item->drew;
}

// ---- Here

static void run_next_here(Runtime *rt, Batch *batch) {
    Scope scope = scope_open(rt);
    for (int i = 0; i < batch->inputs.sparse_count; i++) sparse_block(rt, list_at(batch->sparse_inputs, i));
    Task task = {batch->function, &batch->captures, &batch->inputs, batch->sheets};
    Item item = {batch->done, list_at(batch->arguments, batch->done), batch->seeds[batch->done]};
    double start = omp_get_wtime();
    run_item(rt, &task, &item);
    batch->seconds += omp_get_wtime() - start;
    take_result(rt, batch, &item);
    scope_close(rt, scope);
}

// ---- On workers

Shift shift_of(Runtime *rt, Batch *batch, int64_t first, int64_t end) {
    Numbering *known = &batch->captures.known;
    Shift shift = {batch->kit,
                   batch->inputs,
                   batch->sheets,
                   first,
                   end - first,
                   batch->worker_limit,
                   parcels_new(rt, end - first),
                   parcels_new(rt, end - first)};
    for (int64_t i = first, known_count = length_of(known->objects); i < end; i++) {
        Packer packer = packer_new(rt, known, &shift.items[i - first]);
        put_word(&packer.writer, batch->seeds[i]);
        put_value(&packer.writer, list_at(batch->arguments, i));
        numbering_truncate(rt, known, known_count);
    }
    return shift;
}

void take_record(Runtime *rt, Batch *batch, Parcel *record) {
    Scope scope = scope_open(rt);
    Item item;
    replay_item(rt, &batch->captures.known, record, &item);
    take_result(rt, batch, &item);
    parcel_release(record);
    scope_close(rt, scope);
}

static void take_records(Runtime *rt, Shift *shift, int64_t made) {
    Batch *batch = shift->context;
    while (batch->done < shift->first + made) take_record(rt, batch, &shift->records[batch->done - shift->first]);
}

static void run_shifts_next_here(Runtime *rt, Shift *shift) { run_next_here(rt, shift->context); }

static void run_on_threads(Runtime *rt, Batch *batch) {
    Shift shift = shift_of(rt, batch, batch->done, item_count(batch));
    shift.run_here = rt->options.defer_all ? NULL : run_shifts_next_here; // tests make every item travel
    shift.deliver = take_records;
    shift.context = batch;
    take_records(rt, &shift, run_shift(rt, &shift));
    batch->seconds += shift.seconds;
}

// ---- Choosing

static bool can_travel(Runtime *rt, const Batch *batch) {
    if (batch->captures.must_stay || rt->profile || !crew_is_free(rt)) return false;
    // The ranks take all the partitions or none, since they make the result's rows between them.
    if (rt->engine->cluster && batch->inputs.height > 0) return batch->done == 0;
    return item_count(batch) - batch->done > 1 && batch->worker_limit > 1 &&
           (rt->options.threads > 1 || rt->engine->cluster);
}

static bool has_scattered_input(const Inputs *inputs) {
    for (int i = 0; i < inputs->count; i++)
        if (buffer_is_scattered(inputs->blocks[i].buffer)) return true;
    for (int i = 0; i < inputs->sparse_count; i++)
        if (buffer_is_scattered(inputs->sparse[i].block.value_buffer)) return true;
    return false;
}

static bool seems_short(Runtime *rt, const Batch *batch) {
    if (rt->options.defer_all || has_scattered_input(&batch->inputs)) return false;
    if (batch->done > 0) return batch->seconds < PATIENCE_SECONDS + SHIPPING_SECONDS * (double)batch->done;
    int64_t cells = input_cells(&batch->inputs);
    if (cells >= LARGE_CELLS * item_count(batch)) return false;
    const Memory *memory = memory_of(rt, batch);
    if (item_count(batch) >= MANY_ITEMS && batch->inputs.height == 0) return true;
    if (memory->fingerprint == batch->captures.fingerprint)
        return memory->seconds_per_item * (double)item_count(batch) < SHORT_SECONDS;
    return cells > 0 && cells < LARGE_CELLS;
}

static void run_items(Runtime *rt, void *context) {
    Batch *batch = context;
    while (batch->done < item_count(batch) && (!can_travel(rt, batch) || seems_short(rt, batch)))
        run_next_here(rt, batch);
    if (batch->done < item_count(batch)) {
        batch->kit = parcels_new(rt, 1);
        pack_kit(rt, &batch->captures, batch->function, batch->kit);
        (rt->engine->cluster ? run_on_ranks : run_on_threads)(rt, batch);
    }
    *memory_of(rt, batch) =
        (Memory){batch->captures.fingerprint, batch->seconds / (double)larger(1, item_count(batch))};
}

void run_batch(Runtime *rt, Batch *batch) {
    batch->results = vector_new(rt, T_LIST, item_count(batch));
    batch->captures = find_captures(rt, batch->function, batch->arguments);
    Symbol *name = random_state_name(rt);
    Value before = scope_hold(rt, name->global);
    const int32_t *seeds =
        integers(rt, CALL_BASE(rt, "sample.int", integer_value(INT32_MAX), count_value(item_count(batch) + 1)));
    batch->seeds = seeds + 1;
    Outcome outcome = protect(rt, run_items, batch);
    if (outcome == OUTCOME_DONE && batch->drew)
        seed_random_stream(rt, (uint32_t)seeds[0]);
    else if (is_unbound(before))
        env_remove(rt, rt->global, name);
    else
        env_set(rt, rt->global, name, before);
    if (outcome != OUTCOME_DONE) unwind(rt, outcome);
}

// ---- Builtins

static Value each_item(Call *call) {
    Runtime *rt = call->rt;
    Value items = call->args[0];
    double cores = length_of(call->args[2]) == 1 ? as_real(rt, call->args[2]) : NAN;
    if (!(cores >= 1)) raise_error(rt, "'mc.cores' must be >= 1");
    if (!is_list_like(items)) raise_invalid_argument(call, 0);
    Batch batch = {function_argument(call, 1), items, (int)fmin(INT32_MAX, cores)};
    run_batch(rt, &batch);
    attr_set(rt, batch.results, SYM(rt, names), names_of(rt, items));
    return batch.results;
}

static Value detect_cores(Call *call) { return integer_value(call->rt->options.threads * rank_count(call->rt)); }

BUILTINS(batches) = {
    {".eachItem", "items, f, cores", each_item},
    {"detectCores", "all.tests = FALSE, logical = TRUE", detect_cores, 0,
     "The number of workers that mclapply() can use: the threads of all ranks.",
     "library(parallel); detectCores() >= 1"},
    {0},
};
