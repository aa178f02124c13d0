// The fixed tree of partial results.
#include "backends/sum_tree.h"

#include <omp.h>
#include <string.h>

#include "formats/bytes.h"

enum { BRANCHES_PER_THREAD = 64, PARTIAL_CELLS = 1 << 21 };

// A branch is a subtree, so it may not straddle the edge between two ranks.
static bool can_double_branches(const SumTree *tree) {
    const Share *share = &tree->share;
    int64_t edges = share->first_chunk | (share->end_chunk < share->chunks ? share->end_chunk : 0);
    return edges % (2 * tree->branch_chunks) == 0;
}

void tree_lay_out(SumTree *tree, int threads, int64_t most_branches) {
    int64_t count = tree->share.end_chunk - tree->share.first_chunk;
    int64_t wanted = threads == 1 ? 1 : larger(threads, smaller(most_branches, (int64_t)BRANCHES_PER_THREAD * threads));
    tree->lot_count = (int)smaller(threads, LOT_LIMIT);
    tree->branch_chunks = 1;
    for (tree->depth = 0; count > wanted * tree->branch_chunks && can_double_branches(tree); tree->depth++)
        tree->branch_chunks *= 2;
    tree->branches = (int)run_count(count, tree->branch_chunks);
    tree->places = tree->branches + (int)larger((int64_t)threads * tree->depth, tree->share.peers != NULL);
}

// The places from `spare` on are free.
static void sum_subtree(const SumTree *tree, void *worker, int64_t first, int64_t size, int place, int spare) {
    if (size == 1) {
        tree->sum_chunk(tree->context, worker, first, place);
        return;
    }
    sum_subtree(tree, worker, first, size / 2, place, spare);
    if (first + size / 2 >= tree->share.chunks) return;
    sum_subtree(tree, worker, first + size / 2, size / 2, spare, spare + 1);
    tree->add(tree->context, place, spare);
}

void tree_sum_branches(SumTree *tree, int thread, void *worker) {
    for (int turn = 0; turn < tree->lot_count; turn++) {
        int lot = (thread + turn) % tree->lot_count;
        int first = (int)((int64_t)tree->branches * lot / tree->lot_count);
        int end = (int)((int64_t)tree->branches * (lot + 1) / tree->lot_count);
        for (int branch; (branch = first + atomic_fetch_add(&tree->lots[lot].taken, 1)) < end;)
            sum_subtree(tree, worker, tree->share.first_chunk + branch * tree->branch_chunks, tree->branch_chunks,
                        branch, tree->branches + thread * tree->depth);
    }
}

// Sums a subtree that begins on this rank, and returns its place. A half that begins on another comes from there.
static int fold_subtree(const SumTree *tree, int64_t first, int64_t size) {
    if (size <= tree->branch_chunks) return (int)((first - tree->share.first_chunk) / tree->branch_chunks);
    int place = fold_subtree(tree, first, size / 2);
    int64_t second = first + size / 2;
    if (second < tree->share.end_chunk) {
        tree->add(tree->context, place, fold_subtree(tree, second, size / 2));
    } else if (second < tree->share.chunks) {
        tree->trade(tree->context, tree->branches, second, false);
        tree->add(tree->context, place, tree->branches);
    }
    return place;
}

void tree_fold(const SumTree *tree) {
    const Share *share = &tree->share;
    int64_t whole = 1;
    while (whole < share->chunks) whole *= 2;
    for (int64_t first = share->first_chunk, size = 0; first < share->end_chunk; first += size) {
        size = first == 0 ? whole : first & -first;
        int place = fold_subtree(tree, first, size);
        if (first > 0) tree->trade(tree->context, place, first - size, true);
    }
    if (share->peers) share->peers->flush(share);
}

// ---- Partial results that are arrays of doubles

typedef struct Summing {
    const ChunkSums *sums;
    const Share *share;
    double *places;
} Summing;

static double *cells_at(const Summing *summing, int place) { return summing->places + place * summing->sums->cells; }

static void sum_cells(void *context, void *worker, int64_t chunk, int place) {
    (void)worker;
    const Summing *summing = context;
    summing->sums->sum_chunk(summing->sums->context, chunk, cells_at(summing, place));
}

static void add_cells(void *context, int to, int from) {
    const Summing *summing = context;
    double *total = cells_at(summing, to), *part = cells_at(summing, from);
#pragma omp simd
    for (int64_t i = 0; i < summing->sums->cells; i++) total[i] += part[i];
}

static void trade_cells(void *context, int place, int64_t chunk, bool sends) {
    const Summing *summing = context;
    share_trade(summing->share, chunk, cells_at(summing, place), (size_t)summing->sums->cells * sizeof(double), sends);
}

bool sum_chunks(const ChunkSums *sums, Share share, Pool *pool, int threads, double *total, Status *status) {
    Summing summing = {sums, &share};
    SumTree tree = {share, &summing, sum_cells, add_cells, trade_cells};
    threads = (int)larger(1, smaller(threads, share.end_chunk - share.first_chunk));
    tree_lay_out(&tree, threads, PARTIAL_CELLS / (sums->cells + 1));
    Buffer *memory = buffer_new(pool, tree.places * sums->cells, sizeof *total, status);
    if (!share_agree(&share, memory != NULL) || !memory) {
        buffer_release(memory);
        return false;
    }
    summing.places = memory->data;
#pragma omp parallel num_threads(threads)
    tree_sum_branches(&tree, omp_get_thread_num(), NULL);
    tree_fold(&tree);
    if (share.first_chunk == 0) memcpy(total, summing.places, (size_t)sums->cells * sizeof *total);
    buffer_release(memory);
    return true;
}
