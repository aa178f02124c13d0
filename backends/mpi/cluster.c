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

void give_order(Cluster *cluster, OrderKind kind, const void *order, size_t bytes) {
    transport_announce(cluster->transport, &(OrderHeader){kind, bytes}, sizeof(OrderHeader));
    transport_broadcast(cluster->transport, (void *)order, bytes);
    cluster->bytes_sent += (double)(sizeof(OrderHeader) + bytes) * (cluster->ranks.count - 1);
}

static bool hear_from(Cluster *cluster, int rank, Status *status) {
    Status theirs;
    transport_receive(cluster->transport, rank, &theirs.failed, sizeof theirs.failed);
    transport_wait(cluster->transport);
    if (!theirs.failed) return true;
    transport_receive(cluster->transport, rank, theirs.message, sizeof theirs.message);
    transport_wait(cluster->transport);
    return status_fail(status, "%s (on rank %d)", theirs.message, rank);
}

bool all_agree(Cluster *cluster, bool ok, Status *status) {
    if (cluster->ranks.own == 0) {
        for (int rank = 1; rank < cluster->ranks.count; rank++) ok &= hear_from(cluster, rank, status);
    } else {
        bool failed = !ok && !status_fail(status, "interrupted");
        transport_send(cluster->transport, 0, &failed, sizeof failed);
        if (failed) transport_send(cluster->transport, 0, status->message, sizeof status->message);
        transport_wait(cluster->transport);
    }
    transport_broadcast(cluster->transport, &ok, sizeof ok);
    return ok;
}

bool cluster_serve(Cluster *cluster) {
    static bool (*const OBEY[])(Cluster *, const void *, size_t, Status *) = {
        [ORDER_SHARE] = obey_share, [ORDER_FORGET] = obey_forget, [ORDER_MOVE] = obey_move,
        [ORDER_MAKE] = obey_make,   [ORDER_CHECK] = obey_check,   [ORDER_PASS] = obey_pass};
    if (cluster->ranks.own == 0) return false;
    Bytes order = {cluster->ledger};
    for (;;) {
        OrderHeader header;
        transport_announce(cluster->transport, &header, sizeof header);
        if (header.kind == ORDER_STOP) break;
        Status status = {0};
        if (!bytes_reserve(&order, header.bytes, &status)) transport_abort(cluster->transport, status.message);
        transport_broadcast(cluster->transport, order.data, header.bytes);
        OBEY[header.kind](cluster, order.data, header.bytes, &status);
    }
    bytes_release(&order);
    return true;
}

Cluster *cluster_open(Machine *machine, Joining joining, Status *status) {
    Ranks ranks;
    Transport *transport = transport_open(joining.communicator, &ranks, status);
    if (!transport) return NULL;
    Cluster *cluster = malloc(sizeof *cluster);
    Pool *ledger = pool_open(SIZE_MAX);
    if (!cluster || !ledger) transport_abort(transport, "out of memory");
    *cluster =
        (Cluster){transport, ranks, machine, ledger, {ledger}, {ledger}, .fetched_mirror = NONE, .fetched = {{ledger}}};
    if (!joining.own_threads)
        machine->threads =
            (int)larger(1, smaller(machine->threads, sysconf(_SC_NPROCESSORS_ONLN) / ranks.on_this_machine));
    size_t neighbours = (size_t)ranks.on_this_machine - 1;
    if (!joining.own_budget) cluster->charged = pool_usage(machine->pool).budget / (neighbours + 1) * neighbours;
    return cluster;
}

void cluster_close(Cluster *cluster) {
    if (!cluster) return;
    if (cluster->ranks.own == 0) give_order(cluster, ORDER_STOP, NULL, 0);
    for (int id = 0; id < mirror_count(cluster); id++) release_mirror(cluster, id);
    bytes_release(&cluster->mirrors);
    bytes_release(&cluster->moves);
    spans_release(&cluster->fetched);
    pool_close(cluster->ledger);
    transport_close(cluster->transport);
    free(cluster);
}

int cluster_ranks(const Cluster *cluster) { return cluster->ranks.count; }
double cluster_bytes_sent(const Cluster *cluster) { return cluster->bytes_sent; }
