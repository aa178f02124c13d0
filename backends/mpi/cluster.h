// The ranks of an MPI job. Rank 0 runs the script and gives the orders; all ranks, it too, carry them out.
//
// A buffer that ranks share has an address range of its full size on each, so a plan's views mean the same everywhere.
// Rank 0 knows which bytes each rank holds, and before any work it moves those that are missing. Cells never change
// once made, so a copy stays good until the buffer dies. All work is an errand: see errands.h.
#pragma once

#include "backends/origin.h"
#include "backends/passes.h"

typedef struct Cluster Cluster;

typedef struct Joining {
    void *communicator;           // the host's MPI_Comm, or NULL for all the ranks that a launcher started
    bool own_threads, own_budget; // else the ranks on one machine share its cores, and its memory
    bool may_spill;
    void *host; // for errands

    // For tests
    bool spread_all; // passes that touch no DRM run on all ranks too
    int piece_bytes; // of messages, or 0
} Joining;

// Returns NULL, and does not fail, where no launcher started this process with others. The machine must outlive
// the cluster.
Cluster *cluster_open(Machine *machine, Joining joining, Status *status);
// On rank 0 it returns false at once. Any other rank carries out orders until rank 0 closes, and returns true.
bool cluster_serve(Cluster *cluster);
// Accepts NULL.
void cluster_close(Cluster *cluster);

// ---- For rank 0. A failure on any rank comes back as a Status, and leaves the cluster fit for use.

int cluster_ranks(const Cluster *cluster);
// Whether the ranks share the buffer, of which the cluster then has one count. Accepts a NULL cluster.
bool cluster_shares(const Cluster *cluster, const Buffer *buffer);
// By all ranks together.
double cluster_bytes_sent(Cluster *cluster);
// The shares that the other ranks have spilled.
double cluster_bytes_spilled(const Cluster *cluster);

// Whether the pass should run on all ranks.
bool cluster_takes_pass(const Cluster *cluster, const Plan *plan, const Pass *pass, const Block *slots);
// As run_pass(), on all ranks. The outputs of cells stay scattered.
bool cluster_run_pass(Cluster *cluster, const Plan *plan, const Pass *pass, Block *slots, unsigned *warnings,
                      Status *status);
// Brings here what the pass reads, for run_pass() on this rank alone.
bool cluster_fetch_inputs(Cluster *cluster, const Plan *plan, const Pass *pass, const Block *slots, Status *status);
// Brings a block's cells here.
bool cluster_fetch(Cluster *cluster, Block block, Status *status);
// Lets go of what the last cluster_fetch() brought.
void cluster_return_fetched(Cluster *cluster);
// A scattered block, of which each rank makes its own rows.
bool cluster_make(Cluster *cluster, const Origin *origin, Block *block, Status *status);
// As block_bound(), for a scattered block.
double cluster_bound(Cluster *cluster, Block block);
