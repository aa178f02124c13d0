// Who holds which bytes of the shared buffers, and moving them.
#include "backends/mpi/orders.h"

#include "runtime/buffers/away.h"

typedef struct Move {
    int32_t id, from, to;
    int64_t start, end;
} Move;

static Holding *holding_of(const Cluster *cluster, int id, int rank) { return &mirror_at(cluster, id)->holdings[rank]; }

static void charge(Cluster *cluster, int id, int rank, int64_t bytes) {
    if (mirror_at(cluster, id)->on_disk) return;
    holding_of(cluster, id, rank)->charge += bytes;
    cluster->accounts[rank].charged += bytes;
}

static void change_spans(Cluster *cluster, Spans *spans, SetOperation operation, const Spans *other) {
    spans_apply(spans, operation, other);
    if (spans->failed) transport_abort(cluster->transport, "out of memory");
}

static void list_moves(Cluster *cluster, Move move, const Spans *spans) {
    for (int64_t i = 0; i + 1 < span_edge_count(spans); i += 2) {
        move.start = span_edges(spans)[i];
        move.end = span_edges(spans)[i + 1];
        ledger_add(cluster, &cluster->moves, &move, sizeof move, 1);
    }
}

static void order_moves(Cluster *cluster, OrderKind kind) {
    Bytes *moves = &cluster->moves;
    if (moves->length == 0) return;
    give_order(cluster, kind, moves->data, moves->length);
    if (kind == ORDER_MOVE) obey_move(cluster, moves->data, moves->length, NULL);
    moves->length = 0;
}

void note_made(Cluster *cluster, Block block, int rank, RowRange rows) {
    int id = find_mirror(cluster, block.buffer);
    Spans made = spans_of_rows(cluster->ledger, block, rows);
    change_spans(cluster, &holding_of(cluster, id, rank)->held, SET_UNION, &made);
    change_spans(cluster, &holding_of(cluster, id, rank)->made, SET_UNION, &made);
    charge(cluster, id, rank, spans_bytes(&made));
    spans_release(&made);
}

// ---- Moving

// Asks first the rank's parent in a binomial tree, along which what all want then spreads, and then its neighbours.
static int holder_to_ask(int ranks, int rank, int turn) {
    if (turn == 0) return rank & (rank - 1);
    return (rank + (turn % 2 ? ranks - (turn + 1) / 2 : turn / 2)) % ranks;
}

static void find_holders(Cluster *cluster, Move move, Spans *missing) {
    for (int turn = 0; turn < cluster->ranks.count && span_edge_count(missing) > 0; turn++) {
        move.from = holder_to_ask(cluster->ranks.count, move.to, turn);
        Spans part = spans_combined(missing, SET_INTERSECTION, &holding_of(cluster, move.id, move.from)->held);
        list_moves(cluster, move, &part);
        change_spans(cluster, &holding_of(cluster, move.id, move.to)->held, SET_UNION, &part);
        change_spans(cluster, missing, SET_DIFFERENCE, &part);
        spans_release(&part);
    }
    if (span_edge_count(missing) > 0) transport_abort(cluster->transport, "the cells of a DRM cannot be found");
}

static Spans missing_spans(Cluster *cluster, Block block, int rank, RowRange rows) {
    Spans spans = spans_of_rows(cluster->ledger, block, rows);
    change_spans(cluster, &spans, SET_DIFFERENCE, &holding_of(cluster, find_mirror(cluster, block.buffer), rank)->held);
    return spans;
}

static bool refuse(int rank, double bytes, Status *status) {
    if (rank == 0)
        return status_fail(status, "cannot collect %.1f Mb of a DRM within the memory budget", bytes / 0x1p20);
    return status_fail(status, "cannot allocate %.1f Mb for an operand (on rank %d)", bytes / 0x1p20, rank);
}

bool plan_moves(Cluster *cluster, Block block, int rank, RowRange rows, Status *status) {
    int id = find_mirror(cluster, block.buffer);
    Spans missing = missing_spans(cluster, block, rank, rows);
    int64_t bytes = spans_bytes(&missing);
    bool fits = bytes == 0 || mirror_at(cluster, id)->on_disk || bytes <= room_on(cluster, rank);
    if (fits && bytes > 0) {
        charge(cluster, id, rank, bytes);
        find_holders(cluster, (Move){id, .to = rank}, &missing);
    }
    spans_release(&missing);
    return fits || refuse(rank, (double)bytes, status);
}

// A rank may have to pass on what an earlier move brings it, so it finishes receiving before it sends.
bool obey_move(Cluster *cluster, const void *order, size_t bytes, Status *status) {
    (void)status;
    bool receiving = false;
    for (const Move *move = order; move < (const Move *)order + bytes / sizeof *move; move++) {
        char *data = (char *)mirror_at(cluster, move->id)->buffer->data + move->start;
        size_t length = (size_t)(move->end - move->start);
        if (move->to == cluster->ranks.own) transport_receive(cluster->transport, move->from, data, length);
        receiving |= move->to == cluster->ranks.own;
        if (move->from != cluster->ranks.own) continue;
        if (receiving) transport_wait(cluster->transport);
        receiving = false;
        transport_send(cluster->transport, move->to, data, length);
    }
    transport_wait(cluster->transport);
    return true;
}

void make_moves(Cluster *cluster) { order_moves(cluster, ORDER_MOVE); }

// ---- Giving up copies. The order lists them as moves to the ranks that have them.

static void discard(Cluster *cluster, Move move, const Spans *spans) {
    change_spans(cluster, &holding_of(cluster, move.id, move.to)->held, SET_DIFFERENCE, spans);
    charge(cluster, move.id, move.to, -spans_bytes(spans));
    list_moves(cluster, move, spans);
}

bool obey_discard(Cluster *cluster, const void *order, size_t bytes, Status *status) {
    (void)status;
    for (const Move *move = order; move < (const Move *)order + bytes / sizeof *move; move++)
        if (move->to == cluster->ranks.own)
            buffer_discard(mirror_at(cluster, move->id)->buffer, move->start, move->end);
    return true;
}

// What rank 0 has fetched stays, since the script may be reading it.
static void discard_copies(Cluster *cluster, int rank) {
    for (int id = 0; id < mirror_count(cluster); id++) {
        if (!buffer_is_scattered(mirror_at(cluster, id)->buffer)) continue;
        const Holding *holding = holding_of(cluster, id, rank);
        Spans copies = spans_combined(&holding->held, SET_DIFFERENCE, &holding->made);
        if (spans_bytes(&copies) > spans_bytes(&holding->made) / 8) discard(cluster, (Move){id, .to = rank}, &copies);
        spans_release(&copies);
    }
}

void tidy_up(Cluster *cluster) {
    forget_dead_mirrors(cluster);
    for (int rank = 1; rank < cluster->ranks.count; rank++)
        if (room_on(cluster, rank) < cluster->accounts[rank].budget / 2) discard_copies(cluster, rank);
    order_moves(cluster, ORDER_DISCARD);
}

// ---- To rank 0

bool cluster_fetch(Cluster *cluster, Block block, Status *status) {
    forget_dead_mirrors(cluster);
    RowRange all = {0, block.rows};
    spans_release(&cluster->fetched);
    cluster->fetched = missing_spans(cluster, block, 0, all);
    bool fits = plan_moves(cluster, block, 0, all, status);
    cluster->fetched_mirror = fits ? find_mirror(cluster, block.buffer) : NONE;
    make_moves(cluster);
    return fits;
}

void cluster_return_fetched(Cluster *cluster) {
    if (cluster->fetched_mirror == NONE) return;
    discard(cluster, (Move){cluster->fetched_mirror}, &cluster->fetched);
    obey_discard(cluster, cluster->moves.data, cluster->moves.length, NULL);
    cluster->moves.length = 0;
    cluster->fetched_mirror = NONE;
}
