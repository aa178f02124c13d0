// A rank's part of some work: which chunks and rows it has, which cells those need, and its line to the other ranks.
#pragma once

#include "physical/plan.h"

// Where part `index` of a DRM's rows begins. `parts` is a power of two, so each cut is also one of every finer grid,
// and work that is cut into many chunks or into few finds its rows on the same ranks.
static inline int64_t grid_edge(int64_t length, int64_t parts, int64_t index) {
    enum { ALIGNED_LENGTH = 1 << 12, ROW_UNIT = 16 };
    int64_t unit = length < ALIGNED_LENGTH ? 1 : ROW_UNIT;
    return index == parts ? length : (int64_t)((double)length * ((double)index / (double)parts)) / unit * unit;
}

static inline RowRange grid_rows(int64_t length, int64_t parts, int64_t first, int64_t end) {
    return (RowRange){grid_edge(length, parts, first), grid_edge(length, parts, end)};
}

// The coarsest grid that the ranks can share about evenly.
static inline int64_t rank_grid(int ranks) {
    enum { PARTS_PER_RANK = 8 };
    int64_t parts = 1;
    while (parts < (int64_t)PARTS_PER_RANK * ranks) parts *= 2;
    return parts;
}

// The first of `chunks` that a rank has. Rank 0 always has chunk 0.
static inline int64_t rank_start(int64_t chunks, int ranks, int rank) {
    int64_t parts = rank_grid(ranks), part = (parts * rank + ranks - 1) / ranks;
    return (part * chunks + parts - 1) / parts;
}

// Where the rows of a DRM lie.
static inline RowRange rank_rows(int64_t length, int ranks, int rank) {
    int64_t parts = rank_grid(ranks);
    return grid_rows(length, parts, rank_start(parts, ranks, rank), rank_start(parts, ranks, rank + 1));
}

// The rows of the chunks first .. end, which off the grid are whole tiles.
static inline RowRange chunk_rows(const Pass *pass, int64_t first, int64_t end) {
    if (pass->is_on_grid) return grid_rows(pass->length, pass->chunks, first, end);
    int64_t tiles = run_count(pass->length, pass->tile_rows);
    int64_t top = tiles * first / pass->chunks * pass->tile_rows, bottom = tiles * end / pass->chunks * pass->tile_rows;
    return (RowRange){smaller(top, pass->length), smaller(bottom, pass->length)};
}

// The rows of a step's view, which has `height`, that some rows of the pass may touch.
static inline RowRange step_rows(const Step *step, int64_t height, RowRange rows) {
    rows = rows_within(step->band, rows);
    if (step->kind == STEP_VIEW || step->kind == STEP_LOAD || step->kind == STEP_STORE) return rows;
    return (RowRange){0, rows.first < rows.end ? height : 0};
}

typedef struct Share Share;

// The other ranks, each known by any chunk that it has.
typedef struct Peers {
    // Every rank calls it once its own chunks have run, or failed to. Whether they have on all.
    bool (*agree)(const Share *share, bool done);
    // It only begins: the bytes must stay as they are until flush().
    void (*send)(const Share *share, int64_t chunk, const void *data, size_t bytes);
    void (*receive)(const Share *share, int64_t chunk, void *data, size_t bytes);
    void (*flush)(const Share *share);
} Peers;

// The chunks that one rank runs.
struct Share {
    int64_t chunks, first_chunk, end_chunk;
    const Peers *peers; // NULL for a process that is alone
    struct Cluster *cluster;
    Status *status; // where agree() leaves another rank's failure
};

static inline Share whole_share(int64_t chunks) { return (Share){chunks, 0, chunks}; }
static inline bool share_agree(const Share *share, bool done) {
    return share->peers ? share->peers->agree(share, done) : done;
}
static inline void share_trade(const Share *share, int64_t chunk, void *data, size_t bytes, bool sends) {
    if (sends)
        share->peers->send(share, chunk, data, bytes);
    else
        share->peers->receive(share, chunk, data, bytes);
}
