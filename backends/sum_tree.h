// Combines the partial results of chunks along a binary tree that their number alone decides, so that the bits depend
// neither on the threads nor on the ranks. A thread takes a whole branch, and a rank sends one result for each subtree
// of its run of chunks. Memory, and the longest chain of messages, grow with the logarithm of the chunks.
#pragma once

#include <stdatomic.h>

#include "backends/share.h"

enum { LOT_LIMIT = 32 };

// Partial results lie in numbered places, which the caller provides.
typedef struct SumTree {
    Share share;
    void *context;
    // Overwrites the place. `worker` is what the thread gave to tree_sum_branches().
    void (*sum_chunk)(void *context, void *worker, int64_t chunk, int place);
    // `to` holds the earlier chunks.
    void (*add)(void *context, int to, int from);
    // Sends the place to the rank that has this chunk, or fills it from there.
    void (*trade)(void *context, int place, int64_t chunk, bool sends);

    int64_t branch_chunks;
    int branches, depth, places;
    // Each thread begins with a run of branches of its own, so it reads long runs of memory, and from pass to pass the
    // rows that its caches have. Then it helps the others.
    int lot_count;
    struct {
        _Alignas(64) atomic_int taken;
    } lots[LOT_LIMIT];
} SumTree;

// Sets the fields from `branch_chunks` on. It takes about `most_branches` where the threads could use more.
void tree_lay_out(SumTree *tree, int threads, int64_t most_branches);
// The threads call it at the same time, each with its own number. It returns when no branch is left to take.
void tree_sum_branches(SumTree *tree, int thread, void *worker);
// Once every rank has summed its branches, leaves the total in place 0 of the rank that has chunk 0.
void tree_fold(const SumTree *tree);

// The whole of the above, for partial results that are `cells` doubles.
typedef struct ChunkSums {
    void *context;
    int64_t cells;
    void (*sum_chunk)(void *context, int64_t chunk, double *sums); // overwrites them
} ChunkSums;

// Every rank calls it, and the one that has chunk 0 gets the total.
bool sum_chunks(const ChunkSums *sums, Share share, Pool *pool, int threads, double *total, Status *status);
