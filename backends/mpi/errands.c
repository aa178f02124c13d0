// Running an errand: getting each rank its cells, sending the order, and gathering the replies.
#include "backends/mpi/orders.h"

#include <stdlib.h>

#include "runtime/buffers/away.h"

enum { INLINE_BYTES = 16 << 10 };

// From the first cell to the end of the last.
static size_t extent_of(const Block *block) {
    if (!block->data || block->rows == 0 || block->cols == 0) return 0;
    return (size_t)((char *)block_cell(block, block->rows - 1, block->cols - 1) - (char *)block->data) +
           cell_size(block->cell);
}

bool travels_inline(const Block *block) {
    return !block->buffer || (extent_of(block) <= INLINE_BYTES && !buffer_is_away(block->buffer));
}

static RowRange rows_on_rank(const Cluster *cluster, const ErrandBlock *block, int rank) {
    if (block->use == READS_ALL) return (RowRange){0, block->block.rows};
    return block->rows ? block->rows[rank] : rank_rows(block->block.rows, cluster->ranks.count, rank);
}

// ---- The order: this header, one BlockOrder for each block, and then what their offsets point to

typedef struct ErrandOrder {
    intptr_t run; // from obey_errand()
    int32_t block_count;
    bool has_own_requests, has_replies;
    size_t request_offset, request_bytes;
} ErrandOrder;

typedef struct BlockOrder {
    ErrandBlock shape;  // with no pointers
    int64_t mirror;     // NONE where the cells are in the order
    size_t offset;      // of the first cell, in that buffer or in the order
    size_t rows_offset; // or 0
} BlockOrder;

static BlockOrder describe_block(Cluster *cluster, Bytes *order, const ErrandBlock *given) {
    const Block *block = &given->block;
    BlockOrder described = {{*block, given->use}, NONE};
    described.shape.block.buffer = described.shape.block.data = NULL;
    if (given->rows)
        described.rows_offset =
            ledger_add(cluster, order, given->rows, (size_t)cluster->ranks.count * sizeof(RowRange), sizeof(int64_t));
    if (travels_inline(block)) {
        if (block->data) described.offset = ledger_add(cluster, order, block->data, extent_of(block), BUFFER_ALIGNMENT);
    } else {
        described.mirror = find_mirror(cluster, block->buffer);
        described.offset = (size_t)((char *)block->data - (char *)block->buffer->data);
    }
    return described;
}

static Bytes write_order(Cluster *cluster, const Errand *errand) {
    Bytes order = {cluster->ledger};
    ErrandOrder header = {(intptr_t)errand->run - (intptr_t)obey_errand,
                          errand->block_count,
                          errand->own_requests != NULL,
                          errand->replies != NULL,
                          0,
                          errand->request.bytes};
    ledger_add(cluster, &order, &header, sizeof header, 1);
    for (int i = 0; i < errand->block_count; i++) ledger_add(cluster, &order, &(BlockOrder){0}, sizeof(BlockOrder), 1);
    for (int i = 0; i < errand->block_count; i++) {
        BlockOrder described = describe_block(cluster, &order, &errand->blocks[i]);
        ((BlockOrder *)(order.data + sizeof header))[i] = described;
    }
    header.request_offset = ledger_add(cluster, &order, errand->request.data, errand->request.bytes, BUFFER_ALIGNMENT);
    memcpy(order.data, &header, sizeof header);
    return order;
}

static Visit visit_new(Cluster *cluster, Message request, int block_count) {
    return (Visit){cluster->joining.host,
                   cluster->machine,
                   cluster,
                   cluster->ranks.own,
                   cluster->ranks.count,
                   request,
                   .block_count = block_count,
                   ledger_array(cluster, block_count, sizeof(Block)),
                   ledger_array(cluster, block_count, sizeof(RowRange))};
}

static void place_block(Visit *visit, int index, const ErrandBlock *block) {
    visit->blocks[index] = block->block;
    visit->rows[index] = rows_on_rank(visit->cluster, block, visit->rank);
}

static Visit read_order(Cluster *cluster, const char *order) {
    const ErrandOrder *header = (const ErrandOrder *)order;
    Visit visit =
        visit_new(cluster, (Message){order + header->request_offset, header->request_bytes}, header->block_count);
    for (int i = 0; i < header->block_count; i++) {
        const BlockOrder *described = (const BlockOrder *)(header + 1) + i;
        ErrandBlock block = described->shape;
        if (described->rows_offset) block.rows = (const RowRange *)(order + described->rows_offset);
        if (described->mirror != NONE) block.block.buffer = mirror_at(cluster, (int)described->mirror)->buffer;
        block.block.data = (char *)(block.block.buffer ? block.block.buffer->data : order) + described->offset;
        place_block(&visit, i, &block);
    }
    return visit;
}

// ---- Carrying it out

static void send_message(Cluster *cluster, int to, Message message) {
    transport_send(cluster->transport, to, &message.bytes, sizeof message.bytes);
    transport_send(cluster->transport, to, message.data, message.bytes);
    transport_wait(cluster->transport);
}

static Bytes receive_message(Cluster *cluster, int from) {
    Bytes message = {cluster->ledger};
    Status status = {0};
    size_t length = 0;
    transport_receive_now(cluster->transport, from, &length, sizeof length);
    if (!bytes_reserve(&message, length, &status)) transport_abort(cluster->transport, status.message);
    transport_receive(cluster->transport, from, message.data, message.length = length);
    transport_wait(cluster->transport);
    return message;
}

static bool pay_visit(Visit *visit, bool (*run)(Visit *, Status *), Status *status) {
    bool done = all_agree(visit->cluster, run(visit, status), status);
    free(visit->blocks);
    free(visit->rows);
    return done;
}

bool obey_errand(Cluster *cluster, const void *order, size_t bytes, Status *status) {
    (void)bytes;
    const ErrandOrder *header = order;
    Visit visit = read_order(cluster, order);
    Bytes own_request = header->has_own_requests ? receive_message(cluster, 0) : (Bytes){0};
    Bytes reply = {cluster->machine->pool};
    visit.own_request = (Message){own_request.data, own_request.length};
    visit.reply = &reply;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the program lies at another address on each rank
    bool done = pay_visit(&visit, (bool (*)(Visit *, Status *))((intptr_t)obey_errand + header->run), status);
    if (done && header->has_replies) send_message(cluster, 0, (Message){reply.data, reply.length});
    bytes_release(&own_request);
    bytes_release(&reply);
    return done;
}

static bool gather_replies(Cluster *cluster, Bytes *replies, Status *status) {
    bool fit = true;
    for (int rank = 1; rank < cluster->ranks.count; rank++) {
        Bytes reply = receive_message(cluster, rank);
        fit = fit && bytes_add(&replies[rank], reply.data, reply.length, status);
        bytes_release(&reply);
    }
    return fit;
}

bool dispatch_errand(Cluster *cluster, const Errand *errand, Status *status) {
    Bytes order = write_order(cluster, errand);
    give_order(cluster, ORDER_ERRAND, order.data, order.length);
    bytes_release(&order);
    for (int rank = 1; errand->own_requests && rank < cluster->ranks.count; rank++)
        send_message(cluster, rank, errand->own_requests[rank]);
    Visit visit = visit_new(cluster, errand->request, errand->block_count);
    for (int i = 0; i < errand->block_count; i++) place_block(&visit, i, &errand->blocks[i]);
    if (errand->own_requests) visit.own_request = errand->own_requests[0];
    visit.reply = errand->replies;
    visit.result = errand->result;
    return pay_visit(&visit, errand->run, status) &&
           (!errand->replies || gather_replies(cluster, errand->replies, status));
}

// ---- Getting the cells in place

static bool provide_block(Cluster *cluster, ErrandBlock *given, Status *status) {
    if (given->use == MAKES_ROWS) {
        if (!new_scattered_block(cluster, &given->block, false, status)) return false;
        for (int rank = 0; rank < cluster->ranks.count; rank++)
            note_made(cluster, given->block, rank, rows_on_rank(cluster, given, rank));
        return true;
    }
    if (travels_inline(&given->block)) return true;
    bool ok = share_buffer(cluster, given->block, given->use == READS_ALL, status) != NONE;
    for (int rank = 0; ok && rank < cluster->ranks.count; rank++)
        ok = plan_moves(cluster, given->block, rank, rows_on_rank(cluster, given, rank), status);
    return ok;
}

bool cluster_run_errand(Cluster *cluster, Errand *errand, Status *status) {
    tidy_up(cluster);
    int provided = 0;
    while (provided < errand->block_count && provide_block(cluster, &errand->blocks[provided], status)) provided++;
    make_moves(cluster);
    if (provided == errand->block_count && dispatch_errand(cluster, errand, status)) return true;
    for (ErrandBlock *block = errand->blocks; block < errand->blocks + provided; block++) {
        if (block->use != MAKES_ROWS) continue;
        buffer_release(block->block.buffer);
        block->block.buffer = NULL;
    }
    return false;
}

// ---- Between the ranks of a visit

static int rank_with_chunk(const Share *share, int64_t chunk) {
    int ranks = share->cluster->ranks.count;
    return (int)PARTITION_POINT(rank, 1, ranks, rank_start(share->chunks, ranks, (int)rank) <= chunk) - 1;
}

static bool agree(const Share *share, bool done) { return all_agree(share->cluster, done, share->status); }
static void flush(const Share *share) { transport_wait(share->cluster->transport); }

static void send_to_peer(const Share *share, int64_t chunk, const void *data, size_t bytes) {
    transport_send(share->cluster->transport, rank_with_chunk(share, chunk), data, bytes);
}

static void receive_from_peer(const Share *share, int64_t chunk, void *data, size_t bytes) {
    transport_receive_now(share->cluster->transport, rank_with_chunk(share, chunk), data, bytes);
}

Share visit_share(const Visit *visit, int64_t chunks, Status *status) {
    static const Peers PEERS = {agree, send_to_peer, receive_from_peer, flush};
    if (!visit->cluster) return whole_share(chunks);
    return (Share){chunks,
                   rank_start(chunks, visit->ranks, visit->rank),
                   rank_start(chunks, visit->ranks, visit->rank + 1),
                   &PEERS,
                   visit->cluster,
                   status};
}

static void hear(Relay *relay, bool waits) {
    const Visit *visit = relay->visit;
    Transport *transport = visit->cluster->transport;
    if (relay->has_heard || visit->rank == 0 || (!waits && !transport_has_message(transport, visit->rank - 1))) return;
    transport_receive_now(transport, visit->rank - 1, &relay->is_called_off, sizeof(bool));
    relay->has_heard = true;
}

static void tell(Relay *relay, bool calls_off) {
    const Visit *visit = relay->visit;
    if (relay->has_told || visit->rank + 1 == visit->ranks) return;
    transport_send(visit->cluster->transport, visit->rank + 1, &calls_off, sizeof calls_off);
    transport_wait(visit->cluster->transport);
    relay->has_told = true;
}

bool relay_poll(Relay *relay, bool has_failed) {
    hear(relay, false);
    if (has_failed || relay->is_called_off) tell(relay, true);
    return relay->is_called_off;
}

void relay_end(Relay *relay, bool has_failed) {
    relay_poll(relay, has_failed);
    hear(relay, true);
    tell(relay, relay->is_called_off);
}
