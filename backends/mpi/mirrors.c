// The buffers that ranks share: who holds which bytes, and moving them.
#include "backends/mpi/orders.h"

#include <stdlib.h>

#include "optimizer/properties.h"
#include "runtime/away.h"

// ---- The table

int find_mirror(const Cluster *cluster, const Buffer *buffer) {
    for (int id = 0; id < mirror_count(cluster); id++)
        if (mirror_at(cluster, id)->buffer == buffer) return id;
    return NONE;
}

void release_mirror(Cluster *cluster, int id) {
    Mirror *mirror = mirror_at(cluster, id);
    for (int rank = 0; mirror->held && rank < cluster->ranks.count; rank++) spans_release(&mirror->held[rank]);
    free(mirror->held);
    buffer_release(mirror->buffer);
    cluster->charged -= mirror->charge;
    *mirror = (Mirror){0};
    if (cluster->fetched_mirror == id) cluster->fetched_mirror = NONE;
}

bool obey_forget(Cluster *cluster, const void *order, size_t bytes, Status *status) {
    (void)bytes, (void)status;
    release_mirror(cluster, *(const int *)order);
    return true;
}

void forget_dead_mirrors(Cluster *cluster) {
    for (int id = 0; id < mirror_count(cluster); id++) {
        const Buffer *buffer = mirror_at(cluster, id)->buffer;
        if (!buffer || buffer->refs > 1) continue;
        give_order(cluster, ORDER_FORGET, &id, sizeof id);
        release_mirror(cluster, id);
    }
}

static double room_left(const Cluster *cluster) {
    PoolUsage usage = pool_usage(cluster->machine->pool);
    return (double)usage.budget - (double)usage.live - (double)cluster->charged;
}

typedef struct ShareOrder {
    int64_t id;
    size_t bytes, line_bytes;
} ShareOrder;

static Mirror *mirror_made_room_for(Cluster *cluster, int64_t id) {
    while (mirror_count(cluster) <= id) ledger_add(cluster, &cluster->mirrors, &(Mirror){0}, sizeof(Mirror), 1);
    return mirror_at(cluster, (int)id);
}

// A rank is charged for its share of the buffer. Rank 0 may have the whole already.
bool obey_share(Cluster *cluster, const void *order, size_t bytes, Status *status) {
    (void)bytes;
    const ShareOrder *share = order;
    Mirror *mirror = mirror_made_room_for(cluster, share->id);
    size_t ranks = (size_t)cluster->ranks.count, charge = mirror->buffer ? 0 : share->bytes / ranks;
    if (charge > 0 && (double)charge > room_left(cluster))
        status_fail(status, "cannot allocate a share of %.1f Mb: give more ranks or more memory",
                    (double)charge / 0x1p20);
    else if (!mirror->buffer)
        mirror->buffer = buffer_scattered(cluster->machine->pool, share->bytes, share->line_bytes / ranks, status);
    cluster->charged += mirror->charge = charge;
    if (all_agree(cluster, mirror->buffer != NULL, status)) return true;
    release_mirror(cluster, (int)share->id);
    return false;
}

static int new_mirror(Cluster *cluster, Buffer *own, size_t bytes, size_t line_bytes, Status *status) {
    int id = find_mirror(cluster, NULL);
    ShareOrder order = {id == NONE ? mirror_count(cluster) : id, bytes, line_bytes};
    Mirror *mirror = mirror_made_room_for(cluster, order.id);
    *mirror = (Mirror){own ? buffer_retain(own) : NULL, .held = calloc((size_t)cluster->ranks.count, sizeof(Spans))};
    if (!mirror->held) transport_abort(cluster->transport, "out of memory");
    for (int rank = 0; rank < cluster->ranks.count; rank++) mirror->held[rank].edges.pool = cluster->ledger;
    if (own) spans_add(&mirror->held[0], 0, (int64_t)bytes);
    give_order(cluster, ORDER_SHARE, &order, sizeof order);
    return obey_share(cluster, &order, sizeof order, status) ? (int)order.id : NONE;
}

int share_buffer(Cluster *cluster, Block block, Status *status) {
    int id = find_mirror(cluster, block.buffer);
    size_t line_bytes = block.row_major ? block.buffer->bytes : (size_t)block.rows * cell_size(block.cell);
    return id != NONE ? id : new_mirror(cluster, block.buffer, block.buffer->bytes, line_bytes, status);
}

bool new_scattered_block(Cluster *cluster, Block *block, bool by_columns, Status *status) {
    if (block_bytes(block) > 0x1p60) return status_fail(status, "cannot allocate a matrix of that size");
    size_t bytes = (size_t)(block->rows * block->cols) * cell_size(block->cell);
    int id =
        new_mirror(cluster, NULL, bytes + BUFFER_ALIGNMENT, by_columns ? bytes : bytes / (size_t)block->cols, status);
    if (id == NONE) return false;
    block->buffer = buffer_retain(mirror_at(cluster, id)->buffer);
    block->data = block->buffer->data;
    return true;
}

// ---- Moving

typedef struct Move {
    int32_t id, from, to, cell;
    int64_t start, end;
} Move;

void note_held(Cluster *cluster, int id, int rank, Spans made) {
    Spans *held = &mirror_at(cluster, id)->held[rank];
    spans_apply(held, SET_UNION, &made);
    spans_release(&made);
    if (held->failed) transport_abort(cluster->transport, "out of memory");
}

// Lists who holds each of the spans, which it releases. The search begins after `move.to`, to spread the sending.
static void find_holders(Cluster *cluster, Move move, Spans spans, Bytes *moves) {
    for (int step = 1; step <= cluster->ranks.count && span_edge_count(&spans) > 0; step++) {
        move.from = (move.to + step) % cluster->ranks.count;
        Spans part = spans_combined(&spans, SET_INTERSECTION, &mirror_at(cluster, move.id)->held[move.from]);
        for (int64_t i = 0; i + 1 < span_edge_count(&part); i += 2) {
            move.start = span_edges(&part)[i];
            move.end = span_edges(&part)[i + 1];
            ledger_add(cluster, moves, &move, sizeof move, 1);
        }
        spans_apply(&spans, SET_DIFFERENCE, &part);
        spans_release(&part);
    }
    if (spans.failed || span_edge_count(&spans) > 0)
        transport_abort(cluster->transport, "the cells of a DRM cannot be found");
    spans_release(&spans);
}

void plan_moves(Cluster *cluster, int id, int rank, Spans wanted) {
    Spans missing = spans_combined(&wanted, SET_DIFFERENCE, &mirror_at(cluster, id)->held[rank]);
    find_holders(cluster, (Move){id, .to = rank}, missing, &cluster->moves);
    note_held(cluster, id, rank, wanted);
}

// A rank may have to pass on what an earlier move brings it, so it finishes receiving before it sends.
bool obey_move(Cluster *cluster, const void *order, size_t bytes, Status *status) {
    (void)status;
    bool receiving = false;
    for (const Move *move = order; move < (const Move *)order + bytes / sizeof *move; move++) {
        Buffer *buffer = mirror_at(cluster, move->id)->buffer;
        char *data = (char *)buffer->data + move->start;
        size_t length = (size_t)(move->end - move->start);
        if (move->to == cluster->ranks.own) transport_receive(cluster->transport, move->from, data, length);
        receiving |= move->to == cluster->ranks.own;
        cluster->bytes_sent += (double)length;
        if (move->from != cluster->ranks.own) continue;
        if (receiving) transport_wait(cluster->transport);
        receiving = false;
        transport_send(cluster->transport, move->to, data, length);
        if (!buffer_is_spilled(buffer)) continue;
        transport_wait(cluster->transport);
        block_drop_pages((Block){buffer, data, (int64_t)(length / sizeof(int32_t)), 1, 0, CELL_INT});
    }
    transport_wait(cluster->transport);
    return true;
}

void make_moves(Cluster *cluster) {
    Bytes *moves = &cluster->moves;
    if (moves->length == 0) return;
    give_order(cluster, ORDER_MOVE, moves->data, moves->length);
    obey_move(cluster, moves->data, moves->length, NULL);
    moves->length = 0;
}

bool plan_fetch(Cluster *cluster, int id, Spans wanted, Status *status) {
    spans_release(&cluster->fetched);
    cluster->fetched = spans_combined(&wanted, SET_DIFFERENCE, &mirror_at(cluster, id)->held[0]);
    double bytes = (double)spans_bytes(&cluster->fetched);
    bool fits = bytes == 0 || bytes <= room_left(cluster);
    cluster->fetched_mirror = fits ? id : NONE;
    if (!fits) {
        spans_release(&wanted);
        return status_fail(status, "cannot collect %.1f Mb of a DRM within the memory budget", bytes / 0x1p20);
    }
    plan_moves(cluster, id, 0, wanted);
    cluster->charged += (size_t)bytes;
    mirror_at(cluster, id)->charge += (size_t)bytes;
    return true;
}

static Spans spans_of_block(const Cluster *cluster, Block block) {
    return spans_of_rows(cluster->ledger, block, &(RowRange){0, block.rows}, 1);
}

bool cluster_fetch(Cluster *cluster, Block block, Status *status) {
    forget_dead_mirrors(cluster);
    bool ok = plan_fetch(cluster, find_mirror(cluster, block.buffer), spans_of_block(cluster, block), status);
    make_moves(cluster);
    return ok;
}

void cluster_return_fetched(Cluster *cluster) {
    if (cluster->fetched_mirror == NONE) return;
    Mirror *mirror = mirror_at(cluster, cluster->fetched_mirror);
    const Spans *fetched = &cluster->fetched;
    spans_apply(&mirror->held[0], SET_DIFFERENCE, fetched);
    for (int64_t i = 0; i + 1 < span_edge_count(fetched); i += 2)
        buffer_discard(mirror->buffer, span_edges(fetched)[i], span_edges(fetched)[i + 1]);
    cluster->charged -= (size_t)spans_bytes(fetched);
    mirror->charge -= (size_t)spans_bytes(fetched);
    cluster->fetched_mirror = NONE;
}

// ---- Making rows where they will lie

typedef struct MakeOrder {
    int64_t id;
    Origin origin;
} MakeOrder;

static RowRange rows_of_rank(const Cluster *cluster, int64_t rows, int rank) {
    return (RowRange){rank_start(cluster, rows, rank), rank_start(cluster, rows, rank + 1)};
}

bool obey_make(Cluster *cluster, const void *order, size_t bytes, Status *status) {
    (void)bytes;
    const MakeOrder *make = order;
    const Origin *origin = &make->origin;
    Buffer *buffer = mirror_at(cluster, (int)make->id)->buffer;
    Block block = {buffer, buffer->data, origin->rows, origin->cols, origin->rows, origin->cell};
    RowRange rows = rows_of_rank(cluster, origin->rows, cluster->ranks.own);
    Job job = {cluster->machine->pool, cluster->machine->threads, PIECE_BYTES, cluster->machine->stop};
    return all_agree(cluster, origin_fill(origin, &job, block, rows.first, rows.end - rows.first, status), status);
}

bool cluster_make(Cluster *cluster, const Origin *origin, Block *block, Status *status) {
    forget_dead_mirrors(cluster);
    *block = (Block){NULL, NULL, origin->rows, origin->cols, origin->rows, origin->cell};
    if (!new_scattered_block(cluster, block, false, status)) return false;
    MakeOrder order = {find_mirror(cluster, block->buffer), *origin};
    give_order(cluster, ORDER_MAKE, &order, sizeof order);
    if (!obey_make(cluster, &order, sizeof order, status)) {
        buffer_release(block->buffer);
        return false;
    }
    for (int rank = 0; rank < cluster->ranks.count; rank++) {
        RowRange rows = rows_of_rank(cluster, origin->rows, rank);
        note_held(cluster, (int)order.id, rank, spans_of_rows(cluster->ledger, *block, &rows, 1));
    }
    return true;
}

// ---- Looking at cells where they lie. The order is a list of moves that are not made.

static double own_bound(Cluster *cluster, const void *order, size_t bytes) {
    double bound = 0;
    for (const Move *move = order; isfinite(bound) && move < (const Move *)order + bytes / sizeof *move; move++) {
        if (move->from != cluster->ranks.own) continue;
        int64_t count = (move->end - move->start) / (int64_t)cell_size((CellType)move->cell);
        Block run = {NULL,  (char *)mirror_at(cluster, move->id)->buffer->data + move->start,
                     count, 1,
                     count, (CellType)move->cell};
        bound = fmax(bound, block_bound(run, cluster->machine->threads));
    }
    return bound;
}

bool obey_check(Cluster *cluster, const void *order, size_t bytes, Status *status) {
    (void)status;
    double bound = own_bound(cluster, order, bytes);
    transport_send(cluster->transport, 0, &bound, sizeof bound);
    transport_wait(cluster->transport);
    return true;
}

double cluster_bound(Cluster *cluster, Block block) {
    Bytes order = {cluster->ledger};
    find_holders(cluster, (Move){find_mirror(cluster, block.buffer), .cell = block.cell},
                 spans_of_block(cluster, block), &order);
    give_order(cluster, ORDER_CHECK, order.data, order.length);
    double bound = own_bound(cluster, order.data, order.length), theirs = 0;
    for (int rank = 1; rank < cluster->ranks.count; rank++) {
        transport_receive(cluster->transport, rank, &theirs, sizeof theirs);
        transport_wait(cluster->transport);
        bound = fmax(bound, theirs);
    }
    bytes_release(&order);
    return bound;
}
