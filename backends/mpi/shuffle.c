// Gathering rows of a DRM in any order. Each rank asks the others for just the rows that it lacks, a batch at a time.
#include "backends/mpi/orders.h"

#include "formats/conversion.h"

enum { SOURCE, NUMBERS, RESULT, BLOCK_COUNT };
enum { BATCH_BYTES = 4 << 20, BATCH_SHARE = 16, PARALLEL_CELLS = 1 << 15 };

typedef struct ShuffleRequest {
    int64_t batch_rows, batches;
} ShuffleRequest;

typedef struct Shuffle {
    Visit *visit;
    int64_t *edges;           // of the ranks' rows of the source
    int64_t *starts;          // of each rank's part of the next two
    int32_t *wanted, *places; // the batch's rows of the source and of the result, sorted by the rank that has them
    int32_t *asked;           // by another rank
    char *outgoing, *incoming;
} Shuffle;

static int rank_with_row(const Shuffle *shuffle, int64_t row) {
    const int64_t *edge = shuffle->edges;
    for (int count = shuffle->visit->ranks; count > 1; count -= count / 2)
        edge += edge[count / 2] <= row ? count / 2 : 0;
    return (int)(edge - shuffle->edges);
}

static int32_t number_at(const Shuffle *shuffle, int64_t row) {
    return (int32_t)block_real_at(&shuffle->visit->blocks[NUMBERS], row, 0) - 1;
}

static void sort_by_rank(const Shuffle *shuffle, RowRange batch) {
    int ranks = shuffle->visit->ranks;
    int64_t *next = memset(shuffle->starts, 0, (size_t)(ranks + 2) * sizeof *next);
    for (int64_t row = batch.first; row < batch.end; row++) next[rank_with_row(shuffle, number_at(shuffle, row)) + 2]++;
    for (int rank = 0; rank < ranks; rank++) next[rank + 2] += next[rank + 1];
    for (int64_t row = batch.first; row < batch.end; row++) {
        int32_t number = number_at(shuffle, row);
        int64_t at = next[rank_with_row(shuffle, number) + 1]++;
        shuffle->wanted[at] = number;
        shuffle->places[at] = (int32_t)row;
    }
}

// Either list of rows may be NULL, for 0, 1, 2 and so on. `to` lies by column.
ALWAYS_INLINE void copy_column(Block to, const int32_t *to_rows, Block from, const int32_t *from_rows, int64_t count,
                               size_t size) {
    enum { AHEAD = 32 };
    size_t step = from.row_major ? (size_t)from.stride * size : size;
    for (int64_t i = 0; i < count; i++) {
        if (from_rows && i + AHEAD < count) __builtin_prefetch((char *)from.data + from_rows[i + AHEAD] * step);
        memcpy((char *)to.data + (to_rows ? to_rows[i] : i) * size,
               (char *)from.data + (from_rows ? from_rows[i] : i) * step, size);
    }
}

static void copy_rows(Block to, const int32_t *to_rows, Block from, const int32_t *from_rows, int64_t count,
                      int threads) {
#pragma omp parallel for num_threads(threads) if (count * to.cols >= PARALLEL_CELLS)
    for (int64_t col = 0; col < to.cols; col++) {
        Block target = block_slice(to, 0, to.rows, col, 1), source = block_slice(from, 0, from.rows, col, 1);
        if (to.cell == CELL_REAL)
            copy_column(target, to_rows, source, from_rows, count, sizeof(double));
        else
            copy_column(target, to_rows, source, from_rows, count, sizeof(int32_t));
    }
}

static void exchange(Transport *transport, int to, Message sent, int from, void *received, size_t bytes) {
    transport_send(transport, to, sent.data, sent.bytes);
    transport_receive_now(transport, from, received, bytes);
    transport_wait(transport);
}

// Gets rows from the rank that is `distance` further on, and serves the one that is as far back.
static void trade_rows(const Shuffle *shuffle, int distance) {
    const Visit *visit = shuffle->visit;
    int holder = (visit->rank + distance) % visit->ranks,
        asker = (visit->rank + visit->ranks - distance) % visit->ranks;
    int64_t first = shuffle->starts[holder], count = shuffle->starts[holder + 1] - first, asked = 0;
    Block source = visit->blocks[SOURCE], result = visit->blocks[RESULT];
    int threads = visit->machine->threads;
    if (distance == 0) {
        copy_rows(result, shuffle->places + first, source, shuffle->wanted + first, count, threads);
        return;
    }
    Transport *transport = visit->cluster->transport;
    size_t row_bytes = (size_t)source.cols * cell_size(source.cell);
    exchange(transport, holder, (Message){&count, sizeof count}, asker, &asked, sizeof asked);
    exchange(transport, holder, (Message){shuffle->wanted + first, (size_t)count * sizeof(int32_t)}, asker,
             shuffle->asked, (size_t)asked * sizeof(int32_t));
    Block outgoing = block_of_matrix(NULL, shuffle->outgoing, asked, source.cols, source.cell);
    Block incoming = block_of_matrix(NULL, shuffle->incoming, count, source.cols, source.cell);
    copy_rows(outgoing, NULL, source, shuffle->asked, asked, threads);
    exchange(transport, asker, (Message){outgoing.data, (size_t)asked * row_bytes}, holder, incoming.data,
             (size_t)count * row_bytes);
    copy_rows(result, shuffle->places + first, incoming, NULL, count, threads);
}

static Buffer *take_memory(Shuffle *shuffle, int64_t batch_rows, Status *status) {
    const Visit *visit = shuffle->visit;
    int64_t table = visit->ranks + 2, cells = batch_rows * visit->blocks[SOURCE].cols;
    Buffer *memory = buffer_new(visit->machine->pool, 2 * (table + cells + batch_rows), sizeof(double), status);
    if (!memory) return NULL;
    shuffle->edges = memory->data;
    shuffle->starts = shuffle->edges + table;
    shuffle->outgoing = (char *)(shuffle->starts + table);
    shuffle->incoming = shuffle->outgoing + cells * (int64_t)sizeof(double);
    shuffle->wanted = (int32_t *)(shuffle->incoming + cells * (int64_t)sizeof(double));
    shuffle->places = shuffle->wanted + batch_rows;
    shuffle->asked = shuffle->places + batch_rows;
    for (int rank = 0; rank < visit->ranks; rank++)
        shuffle->edges[rank] = rank_rows(visit->blocks[SOURCE].rows, visit->ranks, rank).first;
    return memory;
}

static bool shuffle_own_rows(Visit *visit, Status *status) {
    const ShuffleRequest *request = visit->request.data;
    Shuffle shuffle = {visit};
    Buffer *memory = take_memory(&shuffle, request->batch_rows, status);
    bool ready = all_agree(visit->cluster, memory != NULL, status) && memory;
    for (int64_t batch = 0; ready && batch < request->batches; batch++) {
        int64_t first = visit->rows[RESULT].first + batch * request->batch_rows;
        sort_by_rank(&shuffle, (RowRange){first, smaller(first + request->batch_rows, visit->rows[RESULT].end)});
        for (int distance = 0; distance < visit->ranks; distance++) trade_rows(&shuffle, distance);
    }
    buffer_release(memory);
    return ready;
}

bool shuffle_rows(Cluster *cluster, Block source, Block numbers, const RowRange *rows, Block *result, Status *status) {
    int64_t most_rows = 1, batch_bytes = BATCH_BYTES;
    for (int rank = 0; rank < cluster->ranks.count; rank++) {
        most_rows = larger(most_rows, rows[rank].end - rows[rank].first);
        batch_bytes = smaller(batch_bytes, cluster->accounts[rank].budget / BATCH_SHARE);
    }
    int64_t batch_rows = smaller(most_rows, 1 + batch_bytes / ((source.cols + 1) * (int64_t)sizeof(double)));
    ShuffleRequest request = {batch_rows, run_count(most_rows, batch_rows)};
    ErrandBlock blocks[BLOCK_COUNT] = {
        [SOURCE] = {source, READS_ROWS},
        [NUMBERS] = {numbers, READS_ROWS, rows},
        [RESULT] = {{.rows = numbers.rows, .cols = source.cols, .cell = source.cell}, MAKES_ROWS, rows}};
    Errand errand = {shuffle_own_rows, {&request, sizeof request}, .blocks = blocks, BLOCK_COUNT};
    bool done = cluster_run_errand(cluster, &errand, status);
    *result = blocks[RESULT].block;
    return done;
}
