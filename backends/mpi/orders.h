// What the files of the cluster share: its state, and the orders that rank 0 gives.
#pragma once

#include "backends/mpi/errands.h"
#include "backends/mpi/spans.h"
#include "backends/mpi/transport.h"

// One rank's part of a shared buffer.
typedef struct Holding {
    Spans held, made;
    int64_t charge; // against its budget
} Holding;

// A buffer that the ranks share. Its place in the table is its name on all of them.
typedef struct Mirror {
    Buffer *buffer;     // counted, so that its cells stay as they are; NULL where the place is free
    size_t share_bytes; // about what each rank will hold
    bool on_disk;
    Holding *holdings; // on rank 0: for each rank
} Mirror;

enum { SPARE_LIMIT = 8 };

// On rank 0, for each rank.
typedef struct Account {
    int64_t budget, charged;
} Account;

struct Cluster {
    Transport *transport;
    Ranks ranks;
    Machine *machine;
    Joining joining;
    Pool *ledger; // with no budget, for orders and spans: a rank that cannot keep those cannot go on
    int64_t budget;
    Account *accounts;
    Bytes mirrors, moves;
    Mirror spares[SPARE_LIMIT]; // dead, and kept because fresh pages are dear
    int next_spare;
    double bytes_spilled;
    int fetched_mirror;
    Spans fetched;
};

typedef enum OrderKind { ORDER_STOP, ORDER_SHARE, ORDER_FORGET, ORDER_MOVE, ORDER_DISCARD, ORDER_ERRAND } OrderKind;

// ---- cluster.c

// Sends an order to the other ranks. The caller then carries out its own part, which is the same function as theirs.
void give_order(Cluster *cluster, OrderKind kind, const void *order, size_t bytes);
// Every rank calls it, and learns whether all succeeded. Rank 0's status gets the failure of the lowest that did not.
bool all_agree(Cluster *cluster, bool ok, Status *status);
// Adds to Bytes of the ledger, at a multiple of `alignment`, and returns that offset.
size_t ledger_add(Cluster *cluster, Bytes *bytes, const void *data, size_t length, size_t alignment);
// A zeroed array that the caller frees.
void *ledger_array(Cluster *cluster, int64_t count, size_t size);

// ---- mirrors.c

static inline Mirror *mirror_at(const Cluster *cluster, int id) { return (Mirror *)cluster->mirrors.data + id; }
static inline int mirror_count(const Cluster *cluster) { return (int)(cluster->mirrors.length / sizeof(Mirror)); }
// NONE where the ranks do not share it.
int find_mirror(const Cluster *cluster, const Buffer *buffer);
// The bytes that a rank can still take.
int64_t room_on(const Cluster *cluster, int rank);
// Shares a buffer of rank 0's, unless it is shared already. Returns its mirror, or NONE.
int share_buffer(Cluster *cluster, Block block, bool wanted_whole, Status *status);
// Gives a packed shape a buffer that no rank holds any of yet, with one count for the caller. Its rows will be shared
// out, or with `by_columns` its columns.
bool new_scattered_block(Cluster *cluster, Block *block, bool by_columns, Status *status);
// Forgets the buffers that only the cluster still refers to.
void forget_dead_mirrors(Cluster *cluster);
void close_mirrors(Cluster *cluster);

bool obey_share(Cluster *cluster, const void *order, size_t bytes, Status *status);
bool obey_forget(Cluster *cluster, const void *order, size_t bytes, Status *status);

// ---- moves.c

// Every operation begins with it. It frees what is dead, and the copies of other ranks' rows where room is short.
void tidy_up(Cluster *cluster);
// Notes that a rank is about to make these rows of a shared block.
void note_made(Cluster *cluster, Block block, int rank, RowRange rows);
// Plans the moves that give a rank these rows of a shared block, unless they do not fit its budget. Whatever has been
// planned must then be made.
bool plan_moves(Cluster *cluster, Block block, int rank, RowRange rows, Status *status);
void make_moves(Cluster *cluster);

bool obey_move(Cluster *cluster, const void *order, size_t bytes, Status *status);
bool obey_discard(Cluster *cluster, const void *order, size_t bytes, Status *status);

// ---- errands.c

// Whether a block is small enough to go inside each order that uses it, so that it needs no mirror.
bool travels_inline(const Block *block);
// The second half of cluster_run_errand(), for blocks whose cells are in place.
bool dispatch_errand(Cluster *cluster, const Errand *errand, Status *status);
bool obey_errand(Cluster *cluster, const void *order, size_t bytes, Status *status);

// ---- shuffle.c

// Makes the scattered block of the source's rows that `numbers` lists, of which each rank gets these `rows`.
bool shuffle_rows(Cluster *cluster, Block source, Block numbers, const RowRange *rows, Block *result, Status *status);
