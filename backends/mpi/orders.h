// What the files of the cluster share: its state, and the orders that rank 0 gives.
#pragma once

#include "backends/mpi/cluster.h"
#include "backends/mpi/spans.h"
#include "backends/mpi/transport.h"

// A buffer that the ranks share. Its place in the table is its name on all of them.
typedef struct Mirror {
    Buffer *buffer; // counted, so that its cells stay as they are; NULL where the place is free
    size_t charge;  // against this rank's budget
    Spans *held;    // on rank 0: by each rank
} Mirror;

struct Cluster {
    Transport *transport;
    Ranks ranks;
    Machine *machine;
    Pool *ledger; // with no budget, for orders and spans: a rank that cannot keep those cannot go on
    Bytes mirrors, moves;
    size_t charged; // for mirrors, and for the other ranks on this machine
    double bytes_sent;
    int fetched_mirror;
    Spans fetched;
};

typedef enum OrderKind {
    ORDER_STOP,
    ORDER_SHARE,
    ORDER_FORGET,
    ORDER_MOVE,
    ORDER_MAKE,
    ORDER_CHECK,
    ORDER_PASS
} OrderKind;

// Sends an order to the other ranks. The caller then carries out its own part, which is the same function as theirs.
void give_order(Cluster *cluster, OrderKind kind, const void *order, size_t bytes);
// Every rank calls it, and learns whether all succeeded. Rank 0's status gets the failure of the lowest that did not.
bool all_agree(Cluster *cluster, bool ok, Status *status);
// Adds to Bytes of the ledger, at a multiple of `alignment`, and returns that offset.
size_t ledger_add(Cluster *cluster, Bytes *bytes, const void *data, size_t length, size_t alignment);

// Rank 0 always has the first.
static inline int64_t rank_start(const Cluster *cluster, int64_t count, int rank) {
    return run_count(count * rank, cluster->ranks.count);
}

// ---- mirrors.c

static inline Mirror *mirror_at(const Cluster *cluster, int id) { return (Mirror *)cluster->mirrors.data + id; }
static inline int mirror_count(const Cluster *cluster) { return (int)(cluster->mirrors.length / sizeof(Mirror)); }
// NONE where the ranks do not share it.
int find_mirror(const Cluster *cluster, const Buffer *buffer);
// Shares a buffer of rank 0's, which holds all of it. Returns its mirror, or NONE.
int share_buffer(Cluster *cluster, Block block, Status *status);
// A new block that no rank holds any of yet, with one count for the caller. `by_columns` says how it will be cut.
bool new_scattered_block(Cluster *cluster, Block *block, bool by_columns, Status *status);
// Forgets the buffers that only the cluster still refers to.
void forget_dead_mirrors(Cluster *cluster);
void release_mirror(Cluster *cluster, int id);

// Notes that a rank has made these spans, which it releases.
void note_held(Cluster *cluster, int id, int rank, Spans made);
// Plans the moves that give a rank these spans, which it releases. They must be made before anything can fail.
void plan_moves(Cluster *cluster, int id, int rank, Spans wanted);
void make_moves(Cluster *cluster);
// For rank 0: fails where what it lacks would not fit its budget.
bool plan_fetch(Cluster *cluster, int id, Spans wanted, Status *status);

bool obey_share(Cluster *cluster, const void *order, size_t bytes, Status *status);
bool obey_forget(Cluster *cluster, const void *order, size_t bytes, Status *status);
bool obey_move(Cluster *cluster, const void *order, size_t bytes, Status *status);
bool obey_make(Cluster *cluster, const void *order, size_t bytes, Status *status);
bool obey_check(Cluster *cluster, const void *order, size_t bytes, Status *status);

// ---- shared_pass.c

bool obey_pass(Cluster *cluster, const void *order, size_t bytes, Status *status);
