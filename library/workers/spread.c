// A batch on the ranks of a job. Each rank's workers run a shift: the partitions whose rows it holds, or else a share
// of the items. The records go to rank 0, and the rows that were made stay where they are.
#include "frontend/engine/errand.h"
#include "frontend/engine/spilling.h"
#include "library/files/access.h"
#include "library/sparse/distributed.h"
#include "library/workers/batch.h"
#include "runtime/buffers/away.h"

#include <omp.h>

// Items with no rows go in rounds, so that their output, a failure or an interrupt need not wait for all of them.
static const double ROUND_SECONDS = 1;
enum { FIRST_ROUND_PER_WORKER = 4, ROUND_GROWTH = 4 };

// ---- Messages, which are the streams of parcels

static Message message_of(const Parcel *parcel) { return (Message){parcel->stream.data, parcel->stream.length}; }

static Unpacker reading(Runtime *rt, Message message) {
    Parcel *parcel = SCRATCH(rt, Parcel, 1);
    *parcel = (Parcel){{.data = (char *)message.data, .length = message.bytes}};
    return unpacker_new(rt, NULL, parcel);
}

static void put_stream(ValueWriter *writer, const Parcel *parcel) {
    put_word(writer, (int64_t)parcel->stream.length);
    writer->put(writer, parcel->stream.data, parcel->stream.length);
}

static void get_stream(ValueReader *reader, Parcel *parcel) {
    size_t length = (size_t)get_word(reader);
    Status status = {0};
    parcel->stream.pool = reader->rt->pool;
    bytes_reserve(&parcel->stream, length, &status);
    raise_if_failed(reader->rt, &status);
    get_bytes(reader, parcel->stream.data, parcel->stream.length = length);
}

// Returns its cells, for the caller to fill.
static void *add_empty_run(Runtime *rt, Parcel *parcel, int64_t words) {
    Block run;
    Status status = {0};
    block_new(rt->pool, words, 1, CELL_INT, &run, &status);
    raise_if_failed(rt, &status);
    scope_adopt_buffer(rt, run.buffer);
    parcel_add_run(rt, parcel, run);
    return run.data;
}

static void put_parcels(ValueWriter *writer, const Parcel *parcels, int64_t count) {
    for (const Parcel *parcel = parcels; parcel < parcels + count; parcel++) {
        put_stream(writer, parcel);
        put_word(writer, parcel_run_count(parcel));
        for (int64_t i = 0; i < parcel_run_count(parcel); i++) {
            Block run = parcel_run(parcel, i);
            put_word(writer, run.rows);
            writer->put(writer, run.data, (size_t)block_bytes(&run));
        }
    }
}

static Parcel *get_parcels(ValueReader *reader, int64_t count) {
    Parcel *parcels = parcels_new(reader->rt, count);
    for (Parcel *parcel = parcels; parcel < parcels + count; parcel++) {
        get_stream(reader, parcel);
        for (int64_t runs = get_word(reader); runs > 0; runs--) {
            int64_t words = get_word(reader);
            get_bytes(reader, add_empty_run(reader->rt, parcel, words), (size_t)words * sizeof(int32_t));
        }
    }
    return parcels;
}

// ---- On every rank

// What opens a rank's own request. Its items follow. The errand's blocks are the sparse inputs, the dense ones
// and the kit's runs.
typedef struct Orders {
    int64_t first, count;
    int worker_limit;
    Inputs inputs;
} Orders;

// What opens its reply. Its records follow.
typedef struct Report {
    int64_t made;
    int64_t sheet_widths[SHEET_COUNT];
    double seconds;
} Report;

// The value that owns this rank's sheets, from its shift until their rows are handed over.
static Pin *kept_sheets(Runtime *rt) {
    static const Module KEPT = {sizeof(Pin *)};
    Pin **pin = module_state(rt, &KEPT);
    if (!*pin) *pin = scope_pin(rt, NIL);
    return *pin;
}

static Parcel *kit_of(Runtime *rt, const Visit *visit, int first_run) {
    Parcel *kit = parcels_new(rt, 1);
    Unpacker request = reading(rt, visit->request);
    get_stream(&request.reader, kit);
    for (const Block *run = visit->blocks + first_run; run < visit->blocks + visit->block_count; run++) {
        if (run->buffer)
            parcel_add_run(rt, kit, *run);
        else
            memcpy(add_empty_run(rt, kit, run->rows), run->data, (size_t)block_bytes(run));
    }
    return kit;
}

// The scope owns them.
static SparseBlock own_sparse_rows(Runtime *rt, const Visit *visit, int operand) {
    SparseBlock block;
    Status status = {0};
    require_success(rt, own_lines(visit, operand, &block, &status), &status);
    sparse_value(rt, block, SPARSE_REAL);
    block.start_buffer = buffer_for_worker(rt, block.start_buffer);
    block.index_buffer = buffer_for_worker(rt, block.index_buffer);
    block.value_buffer = buffer_for_worker(rt, block.value_buffer);
    return block;
}

// Returns the number of the errand's blocks that they take.
static int find_inputs(Runtime *rt, const Visit *visit, Inputs *inputs) {
    int first_dense = inputs->sparse_count * BLOCKS_PER_SPARSE;
    for (int i = 0; i < inputs->sparse_count; i++) {
        inputs->sparse[i].block = own_sparse_rows(rt, visit, i);
        inputs->sparse[i].first = own_line_range(visit, i).first;
    }
    for (int i = 0; i < inputs->count; i++) {
        inputs->blocks[i] = visit->blocks[first_dense + i];
        inputs->blocks[i].buffer = buffer_for_worker(rt, inputs->blocks[i].buffer);
    }
    return first_dense + inputs->count;
}

static Shift shift_of_visit(Runtime *rt, const Visit *visit) {
    Orders orders;
    Unpacker request = reading(rt, visit->own_request);
    get_bytes(&request.reader, &orders, sizeof orders);
    int first_run = find_inputs(rt, visit, &orders.inputs);
    Value owner = NIL;
    Sheets *sheets =
        sheets_new(rt, partition_rows(&orders.inputs, orders.first, orders.first + orders.count), orders.count, &owner);
    sheets->scattered_height = orders.inputs.height;
    pin_set(rt, kept_sheets(rt), owner);
    return (Shift){kit_of(rt, visit, first_run),
                   orders.inputs,
                   sheets,
                   orders.first,
                   orders.count,
                   orders.worker_limit,
                   get_parcels(&request.reader, orders.count),
                   parcels_new(rt, orders.count)};
}

static bool watch_ranks(Shift *shift, bool has_failed) { return relay_poll(shift->context, has_failed); }

static void work_shift(Runtime *rt, void *relay) {
    const Visit *visit = ((Relay *)relay)->visit;
    Scope scope = scope_open(rt);
    Shift shift = shift_of_visit(rt, visit);
    shift.watch = watch_ranks;
    shift.context = relay;
    Report report = {shift.count > 0 ? run_shift(rt, &shift) : 0};
    relay_poll(relay, shift.has_failed);
    report.seconds = shift.seconds;
    memcpy(report.sheet_widths, shift.sheets->widths, sizeof report.sheet_widths);
    Packer reply = packer_new(rt, NULL, parcels_new(rt, 1));
    reply.writer.put(&reply.writer, &report, sizeof report);
    put_parcels(&reply.writer, shift.records, report.made);
    *visit->reply = reply.parcel->stream;
    reply.parcel->stream = (Bytes){0};
    scope_close(rt, scope);
}

// The errand's request says which sheet each of its blocks is.
static void hand_over_sheets(Runtime *rt, void *context) {
    const Visit *visit = context;
    Scope scope = scope_open(rt);
    Value owner = scope_hold(rt, kept_sheets(rt)->value);
    pin_set(rt, kept_sheets(rt), NIL);
    for (int i = 0; i < visit->block_count; i++) {
        Block from = ((Sheets *)as_external(owner)->pointer)->blocks[((const int *)visit->request.data)[i]];
        Block to = block_slice(visit->blocks[i], visit->rows[i].first, from.rows, 0, from.cols);
        Status status = {0};
        if (from.buffer && !buffer_take_pages(to.buffer, from.buffer))
            require_success(rt, block_put(to, from, &status), &status);
    }
    scope_close(rt, scope);
}

// The errand's request is the width.
static void leave_sparse_sheet(Runtime *rt, void *context) {
    Visit *visit = context;
    Scope scope = scope_open(rt);
    SparseBlock rows =
        stack_pieces(rt, as_external(kept_sheets(rt)->value)->pointer, *(const int64_t *)visit->request.data);
    Status status = {0};
    require_success(rt, leave_lines(visit, &rows, &status), &status);
    scope_close(rt, scope);
}

static bool visit_with(Visit *visit, void (*body)(Runtime *rt, void *context), void *context, Status *status) {
    Runtime *rt = visit->host;
    Outcome outcome = vm_enter(rt, body, context);
    if (outcome == OUTCOME_INTERRUPT && visit->rank == 0) runtime_interrupt(rt);
    return outcome == OUTCOME_DONE ||
           status_fail(status, "%s", outcome == OUTCOME_ERROR ? rt->failure.message : "interrupted");
}

static bool shift_errand(Visit *visit, Status *status) {
    Relay relay = {visit};
    bool ok = visit_with(visit, work_shift, &relay, status);
    relay_end(&relay, !ok);
    return ok;
}

static bool sheets_errand(Visit *visit, Status *status) { return visit_with(visit, hand_over_sheets, visit, status); }
static bool sparse_errand(Visit *visit, Status *status) { return visit_with(visit, leave_sparse_sheet, visit, status); }

// ---- On rank 0

typedef struct Round {
    Batch *batch;
    int ranks;
    int64_t *firsts; // of each rank's items, and then their end
    RowRange *rows;  // of each rank
    Parcel *replies;
} Round;

static int busy_ranks(const Round *round) { return (int)smaller(round->ranks, round->batch->worker_limit); }

// A partition goes to the rank that holds its middle row.
static int64_t first_partition_of(const Round *round, int rank) {
    const Inputs *inputs = &round->batch->inputs;
    int64_t first_row = rank_rows(inputs->height, round->ranks, rank).first;
    return (2 * first_row * inputs->partitions + inputs->height) / (2 * inputs->height);
}

static void share_items(Round *round, int64_t end) {
    const Batch *batch = round->batch;
    for (int rank = 0; rank < round->ranks; rank++)
        round->firsts[rank] =
            batch->inputs.height > 0
                ? first_partition_of(round, rank)
                : smaller(end, batch->done + run_count((end - batch->done) * rank, busy_ranks(round)));
    round->firsts[round->ranks] = end;
    for (int rank = 0; rank < round->ranks; rank++)
        round->rows[rank] = partition_rows(&batch->inputs, round->firsts[rank], round->firsts[rank + 1]);
}

static Message own_request(Runtime *rt, const Round *round, int rank) {
    Packer request = packer_new(rt, NULL, parcels_new(rt, 1));
    Scope scope = scope_open(rt);
    Shift shift = shift_of(rt, round->batch, round->firsts[rank], round->firsts[rank + 1]);
    Orders orders = {shift.first, shift.count, (int)run_count(shift.worker_limit, round->ranks), shift.inputs};
    request.writer.put(&request.writer, &orders, sizeof orders);
    put_parcels(&request.writer, shift.items, shift.count);
    scope_close(rt, scope);
    return message_of(request.parcel);
}

static Errand errand_of_round(Runtime *rt, const Round *round) {
    const Inputs *inputs = &round->batch->inputs;
    const Parcel *kit = round->batch->kit;
    Packer request = packer_new(rt, NULL, parcels_new(rt, 1));
    put_stream(&request.writer, kit);
    Errand errand = errand_on_lines(rt, shift_errand, message_of(request.parcel), inputs->sparse_count,
                                    inputs->count + (int)parcel_run_count(kit));
    for (int i = 0; i < inputs->sparse_count; i++) errand_add_lines(rt, &errand, &inputs->sparse[i].block, round->rows);
    for (int i = 0; i < inputs->count; i++) errand_add_block(&errand, inputs->blocks[i], READS_ROWS, round->rows);
    for (int64_t i = 0; i < parcel_run_count(kit); i++) errand_add_block(&errand, parcel_run(kit, i), READS_ALL, NULL);
    return errand;
}

static void run_shifts(Runtime *rt, Round *round) {
    Errand errand = errand_of_round(rt, round);
    Message *own_requests = SCRATCH(rt, Message, round->ranks);
    errand.own_requests = own_requests;
    errand.replies = SCRATCH(rt, Bytes, round->ranks);
    round->replies = parcels_new(rt, round->ranks);
    for (int rank = 0; rank < round->ranks; rank++) {
        own_requests[rank] = own_request(rt, round, rank);
        errand.replies[rank] = (Bytes){rt->pool};
    }
    Status status = {0};
    bool ok = try_errand(rt, &errand, &status);
    for (int rank = 0; rank < round->ranks; rank++) round->replies[rank].stream = errand.replies[rank];
    require_success(rt, ok, &status);
}

// 0 where no rank has made that sheet.
static int64_t sheet_width(Runtime *rt, const Round *round, int sheet) {
    int64_t width = 0;
    for (int rank = 0; rank < round->ranks; rank++) {
        int64_t own = ((const Report *)round->replies[rank].stream.data)->sheet_widths[sheet];
        if (own > 0 && width > 0 && own != width) refuse_widths(rt);
        width = larger(width, own);
    }
    return width;
}

static void scatter_sparse_sheet(Runtime *rt, const Round *round) {
    int64_t width = sheet_width(rt, round, SPARSE_SHEET);
    Status status = {0};
    if (width > 0)
        require_success(
            rt,
            stack_lines(rt, &(Errand){sparse_errand, {&width, sizeof width}}, &round->batch->sheets->stacked, &status),
            &status);
}

// This ends the ranks' own sheets.
static void scatter_dense_sheets(Runtime *rt, const Round *round) {
    ErrandBlock blocks[DENSE_SHEETS];
    int kinds[DENSE_SHEETS], count = 0;
    int64_t height = round->batch->inputs.height;
    for (int i = 0; i < DENSE_SHEETS; i++) {
        int64_t width = sheet_width(rt, round, i);
        if (width == 0) continue;
        Block shape = block_of_matrix(NULL, NULL, height, width, cell_of_type(T_LOGICAL + i));
        blocks[count] = (ErrandBlock){shape, MAKES_ROWS, round->rows};
        kinds[count++] = i;
    }
    if (count == 0 && !round->batch->sheets->stacked.starts) return;
    Status status = {0};
    Errand errand = {sheets_errand, {kinds, (size_t)count * sizeof *kinds}, NULL, blocks, count};
    require_success(rt, cluster_run_errand(rt->engine->cluster, &errand, &status), &status);
    for (int i = 0; i < count; i++) round->batch->sheets->blocks[kinds[i]] = blocks[i].block;
}

static void take_reply(Runtime *rt, Batch *batch, const Parcel *reply) {
    Report report;
    Unpacker unpacker = unpacker_new(rt, NULL, reply);
    get_bytes(&unpacker.reader, &report, sizeof report);
    batch->seconds += report.seconds;
    Parcel *records = get_parcels(&unpacker.reader, report.made);
    for (int64_t i = 0; i < report.made; i++) take_record(rt, batch, &records[i]);
}

static void run_round(Runtime *rt, Batch *batch, int ranks, int64_t end) {
    Scope scope = scope_open(rt);
    Round round = {batch, ranks, SCRATCH(rt, int64_t, ranks + 1), SCRATCH(rt, RowRange, ranks)};
    share_items(&round, end);
    run_shifts(rt, &round);
    if (batch->sheets) {
        scatter_sparse_sheet(rt, &round);
        scatter_dense_sheets(rt, &round);
    }
    for (int rank = 0; rank < ranks; rank++) take_reply(rt, batch, &round.replies[rank]);
    scope_close(rt, scope);
}

void run_on_ranks(Runtime *rt, Batch *batch) {
    int ranks = cluster_ranks(rt->engine->cluster);
    int64_t count = length_of(batch->arguments);
    int64_t size = batch->inputs.height > 0 ? count : (int64_t)FIRST_ROUND_PER_WORKER * ranks * rt->options.threads;
    while (batch->done < count) {
        double start = omp_get_wtime();
        run_round(rt, batch, ranks, smaller(count, batch->done + size));
        if (omp_get_wtime() - start < ROUND_SECONDS) size *= ROUND_GROWTH;
    }
}
