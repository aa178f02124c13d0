// Joining a job, and the orders that keep its ranks in step.
#include "backends/mpi/orders.h"

#include <stdlib.h>
#include <unistd.h>

typedef struct OrderHeader {
    int64_t kind;
    size_t bytes;
} OrderHeader;

size_t ledger_add(Cluster *cluster, Bytes *bytes, const void *data, size_t length, size_t alignment) {
    static const char ZEROS[BUFFER_ALIGNMENT];
    Status status;
    status.failed = false;
    if (!bytes_add(bytes, ZEROS, -bytes->length % alignment, &status) || !bytes_add(bytes, data, length, &status))
        transport_abort(cluster->transport, status.message);
    return bytes->length - length;
}

void *ledger_array(Cluster *cluster, int64_t count, size_t size) {
    void *memory = calloc((size_t)count + 1, size);
    if (!memory) transport_abort(cluster->transport, "out of memory");
    return memory;
}

void give_order(Cluster *cluster, OrderKind kind, const void *order, size_t bytes) {
    transport_announce(cluster->transport, &(OrderHeader){kind, bytes}, sizeof(OrderHeader));
    transport_broadcast(cluster->transport, (void *)order, bytes);
}

bool all_agree(Cluster *cluster, bool ok, Status *status) {
    int own = cluster->ranks.own, failed = (int)transport_least(cluster->transport, ok ? cluster->ranks.count : own);
    if (failed == cluster->ranks.count) return true;
    if (failed > 0 && own == failed) {
        status_fail(status, "interrupted");
        transport_send(cluster->transport, 0, status->message, sizeof status->message);
        transport_wait(cluster->transport);
    } else if (failed > 0 && own == 0) {
        char message[sizeof status->message];
        transport_receive_now(cluster->transport, failed, message, sizeof message);
        status_fail(status, "%s (on rank %d)", message, failed);
    }
    return false;
}

bool cluster_serve(Cluster *cluster) {
    static bool (*const OBEY[])(Cluster *, const void *, size_t, Status *) = {[ORDER_SHARE] = obey_share,
                                                                              [ORDER_FORGET] = obey_forget,
                                                                              [ORDER_MOVE] = obey_move,
                                                                              [ORDER_DISCARD] = obey_discard,
                                                                              [ORDER_ERRAND] = obey_errand};
    if (cluster->ranks.own == 0) return false;
    for (;;) {
        OrderHeader header;
        transport_announce(cluster->transport, &header, sizeof header);
        if (header.kind == ORDER_STOP) return true;
        Status status = {0};
        Buffer *order = buffer_new(cluster->ledger, (int64_t)header.bytes, 1, &status);
        if (!order) transport_abort(cluster->transport, status.message);
        transport_broadcast(cluster->transport, order->data, header.bytes);
        OBEY[header.kind](cluster, order->data, header.bytes, &status);
        buffer_release(order);
    }
}

// Errands name functions by their places, which another build is all but sure to have moved.
static void require_one_build(Cluster *cluster) {
    int64_t layout = (intptr_t)run_pass - (intptr_t)status_fail + (intptr_t)cluster_open - (intptr_t)buffer_new;
    if (transport_least(cluster->transport, layout) != layout)
        transport_abort(cluster->transport, "the ranks run different builds of samsara");
}

static void report_budgets(Cluster *cluster) {
    if (cluster->ranks.own > 0) {
        transport_send(cluster->transport, 0, &cluster->budget, sizeof cluster->budget);
    } else {
        cluster->accounts = ledger_array(cluster, cluster->ranks.count, sizeof(Account));
        cluster->accounts[0].budget = cluster->budget;
        for (int rank = 1; rank < cluster->ranks.count; rank++)
            transport_receive(cluster->transport, rank, &cluster->accounts[rank].budget, sizeof cluster->budget);
    }
    transport_wait(cluster->transport);
}

Cluster *cluster_open(Machine *machine, Joining joining, Status *status) {
    Ranks ranks;
    Transport *transport = transport_open(joining.communicator, &ranks, status);
    if (!transport) return NULL;
    Cluster *cluster = malloc(sizeof *cluster);
    Pool *ledger = pool_open(SIZE_MAX);
    if (!cluster || !ledger) transport_abort(transport, "out of memory");
    size_t budget = pool_usage(machine->pool).budget / (joining.own_budget ? 1 : (size_t)ranks.on_this_machine);
    *cluster = (Cluster){transport,
                         ranks,
                         machine,
                         joining,
                         ledger,
                         (int64_t)(budget < INT64_MAX ? budget : INT64_MAX),
                         .mirrors = {ledger},
                         .moves = {ledger},
                         .fetched_mirror = NONE,
                         .fetched = {{ledger}}};
    if (!joining.own_threads)
        machine->threads =
            (int)larger(1, smaller(machine->threads, sysconf(_SC_NPROCESSORS_ONLN) / ranks.on_this_machine));
    if (joining.piece_bytes > 0) transport_limit_pieces(transport, joining.piece_bytes);
    require_one_build(cluster);
    report_budgets(cluster);
    return cluster;
}

void cluster_close(Cluster *cluster) {
    if (!cluster) return;
    if (cluster->ranks.own == 0) give_order(cluster, ORDER_STOP, NULL, 0);
    close_mirrors(cluster);
    bytes_release(&cluster->moves);
    spans_release(&cluster->fetched);
    pool_close(cluster->ledger);
    transport_close(cluster->transport);
    free(cluster->accounts);
    free(cluster);
}

int cluster_ranks(const Cluster *cluster) { return cluster->ranks.count; }
double cluster_bytes_spilled(const Cluster *cluster) { return cluster->bytes_spilled; }
