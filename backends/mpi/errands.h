// Errands: any C function, run once on every rank against that rank's rows of some blocks.
//
// All ranks run one build, so a function is named by its place in the program. Each sees the blocks in their whole
// shape, and may touch only its own rows.
#pragma once

#include "backends/mpi/cluster.h"

typedef enum ErrandUse {
    READS_ROWS,
    READS_ALL,
    MAKES_ROWS, // give the shape, cell and orientation; on success the block is scattered, and the caller has a count
} ErrandUse;

typedef struct ErrandBlock {
    Block block;
    ErrandUse use;
    const RowRange *rows; // one for each rank, or NULL for rank_rows(), which is where passes leave them
} ErrandBlock;

typedef struct Message {
    const void *data;
    size_t bytes;
} Message;

// What one rank sees of an errand.
typedef struct Visit {
    void *host; // as given to cluster_open()
    Machine *machine;
    Cluster *cluster; // NULL where this process is alone
    int rank, ranks;
    Message request, own_request;
    int block_count;
    Block *blocks;
    RowRange *rows; // this rank's, of each block
    Bytes *reply;   // for rank 0
    void *result;   // the errand's on rank 0, and NULL on the others
} Visit;

typedef struct Errand {
    bool (*run)(Visit *visit, Status *status); // it may not raise errors
    Message request;                           // flat data for all
    const Message *own_requests;               // one for each rank, or NULL
    ErrandBlock *blocks;
    int block_count;
    Bytes *replies; // NULL, or one for each rank, with its pool set; the caller releases them, also on failure
    void *result;   // for rank 0's visit to fill
} Errand;

// For rank 0, which takes part. A failure on any rank is the failure of the whole.
bool cluster_run_errand(Cluster *cluster, Errand *errand, Status *status);

// This rank's run of `chunks`, which holds its rank_rows() where they are many enough, and its line to the others.
Share visit_share(const Visit *visit, int64_t chunks, Status *status);

// Lets a rank that fails call off the work of the later ones. Each hears once from the rank before it, and tells the
// next once, so no other message may pass between the ranks meanwhile. Start one as (Relay){visit}.
typedef struct Relay {
    const Visit *visit;
    bool has_heard, has_told, is_called_off;
} Relay;

// Returns whether an earlier rank has failed. It does not wait.
bool relay_poll(Relay *relay, bool has_failed);
// Every rank must, once its own work is over.
void relay_end(Relay *relay, bool has_failed);
