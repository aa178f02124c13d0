// The table of the buffers that ranks share, and whether their shares lie in memory or on disk.
#include "backends/mpi/orders.h"

#include <stdlib.h>

#include "runtime/buffers/away.h"

// A spare that is more than this part of the budget is kept only for the very next buffer.
enum { SPARE_SHARE = 32 };

int find_mirror(const Cluster *cluster, const Buffer *buffer) {
    for (int id = 0; id < mirror_count(cluster); id++)
        if (mirror_at(cluster, id)->buffer == buffer) return id;
    return NONE;
}

bool cluster_shares(const Cluster *cluster, const Buffer *buffer) {
    return cluster && find_mirror(cluster, buffer) != NONE;
}

int64_t room_on(const Cluster *cluster, int rank) {
    int64_t live = rank == 0 ? (int64_t)pool_usage(cluster->machine->pool).live : 0;
    return cluster->accounts[rank].budget - cluster->accounts[rank].charged - live;
}

// ---- Forgetting

static void release_mirror(Cluster *cluster, Mirror *mirror) {
    for (int rank = 0; mirror->holdings && rank < cluster->ranks.count; rank++) {
        Holding *holding = &mirror->holdings[rank];
        cluster->accounts[rank].charged -= holding->charge;
        spans_release(&holding->held);
        spans_release(&holding->made);
    }
    free(mirror->holdings);
    buffer_release(mirror->buffer);
    *mirror = (Mirror){0};
}

void close_mirrors(Cluster *cluster) {
    for (int id = 0; id < mirror_count(cluster); id++) release_mirror(cluster, mirror_at(cluster, id));
    for (int i = 0; i < SPARE_LIMIT; i++) release_mirror(cluster, &cluster->spares[i]);
    bytes_release(&cluster->mirrors);
}

typedef struct ForgetOrder {
    int32_t id, may_keep;
} ForgetOrder;

bool obey_forget(Cluster *cluster, const void *order, size_t bytes, Status *status) {
    (void)bytes, (void)status;
    const ForgetOrder *forget = order;
    Mirror *mirror = mirror_at(cluster, forget->id);
    if (forget->may_keep && buffer_is_scattered(mirror->buffer) && mirror->buffer->refs == 1) {
        Mirror *spare = &cluster->spares[cluster->next_spare++];
        cluster->next_spare %= SPARE_LIMIT;
        release_mirror(cluster, spare);
        *spare = (Mirror){buffer_retain(mirror->buffer), mirror->share_bytes};
    }
    if (cluster->fetched_mirror == forget->id) cluster->fetched_mirror = NONE;
    release_mirror(cluster, mirror);
    return true;
}

// The pages of a spare stay, so one of which a rank held much more than its share is not kept.
static bool may_keep(const Cluster *cluster, const Mirror *mirror) {
    for (int rank = 0; rank < cluster->ranks.count; rank++)
        if (mirror->holdings[rank].charge > (int64_t)mirror->share_bytes * 3 / 2) return false;
    return !mirror->on_disk;
}

void forget_dead_mirrors(Cluster *cluster) {
    for (int id = 0; id < mirror_count(cluster); id++) {
        const Mirror *mirror = mirror_at(cluster, id);
        if (!mirror->buffer || mirror->buffer->refs > 1) continue;
        ForgetOrder order = {id, may_keep(cluster, mirror)};
        give_order(cluster, ORDER_FORGET, &order, sizeof order);
        obey_forget(cluster, &order, sizeof order, NULL);
    }
}

// ---- Sharing

typedef struct ShareOrder {
    int32_t id, on_disk;
    size_t bytes, share_bytes;
    size_t run_bytes; // about how much of the share lies in one stretch
} ShareOrder;

static Mirror *mirror_made_room_for(Cluster *cluster, int id) {
    while (mirror_count(cluster) <= id) ledger_add(cluster, &cluster->mirrors, &(Mirror){0}, sizeof(Mirror), 1);
    return mirror_at(cluster, id);
}

static Buffer *new_share(Cluster *cluster, const ShareOrder *share, Status *status) {
    Buffer *found = NULL;
    for (Mirror *spare = cluster->spares; spare < cluster->spares + SPARE_LIMIT; spare++) {
        bool suits = !found && !share->on_disk && spare->buffer && spare->buffer->bytes == share->bytes &&
                     spare->share_bytes == share->share_bytes;
        if (suits) found = buffer_retain(spare->buffer);
        if (suits || (int64_t)spare->share_bytes > cluster->budget / SPARE_SHARE) release_mirror(cluster, spare);
    }
    if (found) return found;
    Pool *pool = cluster->machine->pool;
    return share->on_disk ? buffer_scattered_on_disk(pool, share->bytes, share->share_bytes, status)
                          : buffer_scattered(pool, share->bytes, share->run_bytes, status);
}

// Rank 0 may have the whole buffer already.
bool obey_share(Cluster *cluster, const void *order, size_t bytes, Status *status) {
    (void)bytes;
    const ShareOrder *share = order;
    Mirror *mirror = mirror_made_room_for(cluster, share->id);
    if (!mirror->buffer) mirror->buffer = new_share(cluster, share, status);
    mirror->share_bytes = share->share_bytes;
    mirror->on_disk = share->on_disk;
    if (all_agree(cluster, mirror->buffer != NULL, status)) return true;
    release_mirror(cluster, mirror);
    return false;
}

// Half of a rank's room stays for scratch. Where one rank lacks room all spill, since all would wait for it anyway.
static bool choose_medium(Cluster *cluster, ShareOrder *order, int first_rank, Status *status) {
    int64_t share = (int64_t)order->share_bytes;
    for (int rank = first_rank; rank < cluster->ranks.count; rank++) {
        int64_t room = room_on(cluster, rank);
        order->on_disk |= cluster->joining.may_spill && share > room / 2;
        if (!order->on_disk && share > room)
            return status_fail(status, "cannot allocate a share of %.1f Mb (on rank %d)", (double)share / 0x1p20, rank);
    }
    if (order->on_disk) cluster->bytes_spilled += (double)share * (cluster->ranks.count - 1);
    return true;
}

static int new_mirror(Cluster *cluster, Buffer *own, ShareOrder order, Status *status) {
    if (!choose_medium(cluster, &order, own ? 1 : 0, status)) return NONE;
    int id = find_mirror(cluster, NULL);
    order.id = id == NONE ? mirror_count(cluster) : id;
    Holding *holdings = ledger_array(cluster, cluster->ranks.count, sizeof *holdings);
    for (int rank = 0; rank < cluster->ranks.count; rank++)
        holdings[rank] = (Holding){{{cluster->ledger}}, {{cluster->ledger}}};
    if (own) spans_add(&holdings[0].held, 0, (int64_t)order.bytes);
    *mirror_made_room_for(cluster, order.id) = (Mirror){own ? buffer_retain(own) : NULL, .holdings = holdings};
    give_order(cluster, ORDER_SHARE, &order, sizeof order);
    return obey_share(cluster, &order, sizeof order, status) ? order.id : NONE;
}

static ShareOrder order_for(const Block *block, size_t bytes, int sharers) {
    size_t share = bytes / (size_t)sharers, stretches = block->row_major || sharers == 1 ? 1 : (size_t)block->cols;
    return (ShareOrder){.bytes = bytes, .share_bytes = share, .run_bytes = share / (stretches + (stretches == 0))};
}

int share_buffer(Cluster *cluster, Block block, bool wanted_whole, Status *status) {
    int id = find_mirror(cluster, block.buffer);
    if (id != NONE || !buffer_settle(block.buffer, cluster->machine->threads, status)) return id;
    ShareOrder order = order_for(&block, block.buffer->bytes, wanted_whole ? 1 : cluster->ranks.count);
    return new_mirror(cluster, block.buffer, order, status);
}

bool new_scattered_block(Cluster *cluster, Block *block, bool by_columns, Status *status) {
    if (block_bytes(block) > 0x1p60) return status_fail(status, "cannot allocate a matrix of that size");
    block->stride = block->row_major ? block->cols : block->rows;
    size_t bytes = (size_t)(block->rows * block->cols) * cell_size(block->cell) + BUFFER_ALIGNMENT;
    Block cut = by_columns ? block_transposed(*block) : *block;
    int id = new_mirror(cluster, NULL, order_for(&cut, bytes, cluster->ranks.count), status);
    if (id == NONE) return false;
    block->buffer = buffer_retain(mirror_at(cluster, id)->buffer);
    block->data = block->buffer->data;
    return true;
}
