// Merging, scaling, filtering, selecting from and binding sparse DRMs, each rank on its own lines.
#include <stdlib.h>

#include "backends/sparse/diagonals.h"
#include "backends/sparse/largest.h"
#include "library/sparse/distributed.h"

typedef bool (*LineKernel)(const Visit *visit, Workspace *work, const SparseBlock *operands, SparseBlock *result);

static bool run_kernel(Visit *visit, int count, LineKernel kernel, Status *status) {
    Workspace work = visit_work(visit, status);
    SparseBlock *operands = workspace_zeros(&work, count, sizeof *operands), result;
    bool done = operands != NULL;
    for (int k = 0; done && k < count; k++) done = own_lines(visit, k, &operands[k], status);
    done = done && kernel(visit, &work, operands, &result);
    for (int k = 0; operands && k < count; k++) sparse_release(&operands[k]);
    workspace_close(&work);
    return done && leave_lines(visit, &result, status);
}

static Value with_each_ranks_lines(Runtime *rt, Value x, bool (*run)(Visit *, Status *), Message request) {
    SparseBlock block = sparse_block_in_place(rt, x);
    Errand errand = errand_on_lines(rt, run, request, 1, 0);
    errand_add_lines(rt, &errand, &block, usual_lines(rt, sparse_lines(&block)));
    return stacked_value(rt, &errand, sparse_kind(x));
}

// ---- Merging

static bool merge_lines(const Visit *visit, Workspace *work, const SparseBlock *operands, SparseBlock *result) {
    return sparse_merge(work, *(const MergeOp *)visit->request.data, operands, operands + 1, result);
}

static bool run_merge(Visit *visit, Status *status) { return run_kernel(visit, 2, merge_lines, status); }

Value spread_merge(Runtime *rt, MergeOp op, const SparseBlock *a, const SparseBlock *b, SparseKind kind) {
    Errand errand = errand_on_lines(rt, run_merge, (Message){&op, sizeof op}, 2, 0);
    errand_add_lines(rt, &errand, a, usual_lines(rt, sparse_lines(a)));
    errand_add_lines(rt, &errand, b, usual_lines(rt, sparse_lines(a)));
    return stacked_value(rt, &errand, kind);
}

// ---- Filtering and scaling

static bool filter_lines(const Visit *visit, Workspace *work, const SparseBlock *operands, SparseBlock *result) {
    return sparse_filter(work, operands, own_rows(visit, BLOCKS_PER_SPARSE).data, result);
}

static bool run_filter(Visit *visit, Status *status) { return run_kernel(visit, 1, filter_lines, status); }

Value spread_filter(Runtime *rt, Value x, Value keep) {
    Block flags = column_in_place(rt, keep, T_LOGICAL);
    SparseBlock block = sparse_block_in_place(rt, x);
    const RowRange *lines = usual_lines(rt, sparse_lines(&block));
    Errand errand = errand_on_lines(rt, run_filter, (Message){0}, 1, 1);
    errand_add_lines(rt, &errand, &block, lines);
    errand_add_block(&errand, flags, READS_ROWS, entries_in(rt, &block, lines));
    return stacked_value(rt, &errand, sparse_kind(x));
}

static bool band_of_lines(const Visit *visit, Workspace *work, const SparseBlock *operands, SparseBlock *result) {
    Range offsets = *(const Range *)visit->request.data;
    int64_t shift = own_line_range(visit, 0).first * (operands->by_row ? 1 : -1);
    return sparse_band(work, operands, (Range){offsets.first + shift, offsets.end + shift}, result);
}

static bool run_band(Visit *visit, Status *status) { return run_kernel(visit, 1, band_of_lines, status); }

Value spread_band(Runtime *rt, Value x, Range offsets) {
    return with_each_ranks_lines(rt, x, run_band, (Message){&offsets, sizeof offsets});
}

static bool largest_of_lines(const Visit *visit, Workspace *work, const SparseBlock *operands, SparseBlock *result) {
    return sparse_largest(work, operands, *(const int64_t *)visit->request.data, result);
}

static bool run_largest(Visit *visit, Status *status) { return run_kernel(visit, 1, largest_of_lines, status); }

Value spread_largest(Runtime *rt, Value x, int64_t count) {
    return with_each_ranks_lines(rt, x, run_largest, (Message){&count, sizeof count});
}

static bool run_scaling(Visit *visit, Status *status) {
    enum { FACTORS = BLOCKS_PER_SPARSE, SCALED };
    SparseBlock block;
    if (!own_lines(visit, 0, &block, status)) return false;
    Workspace work = visit_work(visit, status);
    sparse_scale_rows(&work, &block, own_rows(visit, FACTORS).data, *(const bool *)visit->request.data,
                      own_rows(visit, SCALED).data);
    sparse_release(&block);
    return true;
}

Value spread_scaled_values(Runtime *rt, Value x, Value factors, bool divides) {
    Block column = column_in_place(rt, factors, T_REAL);
    SparseBlock block = sparse_block_in_place(rt, x);
    const RowRange *lines = usual_lines(rt, sparse_lines(&block));
    Errand errand = errand_on_lines(rt, run_scaling, (Message){&divides, sizeof divides}, 1, 2);
    errand_add_lines(rt, &errand, &block, lines);
    errand_add_block(&errand, column, block.by_row ? READS_ROWS : READS_ALL, NULL);
    Block *scaled = errand_add_block(&errand, (Block){.rows = sparse_count(&block), .cols = 1}, MAKES_ROWS,
                                     entries_in(rt, &block, lines));
    run_errand(rt, &errand);
    return drm_on_block(rt, T_REAL, *scaled, abs(sparse_partitions(x)), false);
}

static bool number_own_entries(Visit *visit, Status *status) {
    SparseBlock block;
    if (!own_lines(visit, 0, &block, status)) return false;
    Workspace work = visit_work(visit, status);
    sparse_entry_numbers(&work, &block, *(const bool *)visit->request.data, (int32_t)own_line_range(visit, 0).first + 1,
                         own_rows(visit, BLOCKS_PER_SPARSE).data);
    sparse_release(&block);
    return true;
}

Value spread_entry_numbers(Runtime *rt, Value x, bool of_rows) {
    SparseBlock block = sparse_block_in_place(rt, x);
    const RowRange *lines = usual_lines(rt, sparse_lines(&block));
    Errand errand = errand_on_lines(rt, number_own_entries, (Message){&of_rows, sizeof of_rows}, 1, 1);
    errand_add_lines(rt, &errand, &block, lines);
    Block *numbers = errand_add_block(&errand, (Block){.rows = sparse_count(&block), .cols = 1, .cell = CELL_INT},
                                      MAKES_ROWS, entries_in(rt, &block, lines));
    run_errand(rt, &errand);
    return drm_on_block(rt, T_INTEGER, *numbers, abs(sparse_partitions(x)), false);
}

// ---- Selecting

static bool slice_lines(const Visit *visit, Workspace *work, const SparseBlock *operands, SparseBlock *result) {
    Range all = {0, sparse_lines(operands)}, places = *(const Range *)visit->request.data;
    return sparse_slice(work, operands, operands->by_row ? all : places, operands->by_row ? places : all, result);
}

static bool pick_places(const Visit *visit, Workspace *work, const SparseBlock *operands, SparseBlock *result) {
    int64_t count = (int64_t)(visit->request.bytes / sizeof(int32_t));
    return sparse_select_places(work, operands, visit->request.data, count, result);
}

// From the lines of all the operands, one after another.
static bool pick_lines(const Visit *visit, Workspace *work, const SparseBlock *operands, SparseBlock *result) {
    int parts = visit->block_count / BLOCKS_PER_SPARSE;
    int64_t count = (int64_t)(visit->own_request.bytes / sizeof(int32_t));
    SparseBlock all = parts == 1 ? sparse_retain(operands) : (SparseBlock){0};
    bool done = (parts == 1 || sparse_bind(work, operands, parts, operands->by_row, &all)) &&
                sparse_select_lines(work, &all, visit->own_request.data, count, result);
    sparse_release(&all);
    return done;
}

static bool run_slice(Visit *visit, Status *status) { return run_kernel(visit, 1, slice_lines, status); }
static bool run_pick_places(Visit *visit, Status *status) { return run_kernel(visit, 1, pick_places, status); }

static bool run_pick_lines(Visit *visit, Status *status) {
    return run_kernel(visit, visit->block_count / BLOCKS_PER_SPARSE, pick_lines, status);
}

static Message numbers_message(const int32_t *numbers, RowRange part) {
    return (Message){numbers + part.first, (size_t)(part.end - part.first) * sizeof *numbers};
}

// The picked lines, sorted by the rank that has them and otherwise in their order.
typedef struct Picking {
    int ranks;
    int32_t *holders;
    RowRange *runs; // of each rank, in the sorted order
    bool is_in_order;
} Picking;

static int32_t rank_with_line(const RowRange *lines, int ranks, int64_t line) {
    return (int32_t)PARTITION_POINT(rank, 1, ranks, lines[rank].first <= line) - 1;
}

static Value pick_where_held(Runtime *rt, Value x, const int32_t *numbers, int64_t count, Picking *picking) {
    SparseBlock block = sparse_block_in_place(rt, x);
    const RowRange *lines = usual_lines(rt, sparse_lines(&block));
    int32_t *holders = picking->holders, *sorted = SCRATCH(rt, int32_t, count);
    RowRange *runs = picking->runs;
    for (int64_t k = 0; k < count; k++) {
        holders[k] = rank_with_line(lines, picking->ranks, numbers[k] - 1);
        runs[holders[k]].first++;
        picking->is_in_order &= k == 0 || holders[k - 1] <= holders[k];
    }
    for (int64_t rank = 0, total = 0; rank < picking->ranks; rank++) {
        int64_t own = runs[rank].first;
        runs[rank] = (RowRange){total, total};
        total += own;
    }
    for (int64_t k = 0; k < count; k++) sorted[runs[holders[k]].end++] = numbers[k] - (int32_t)lines[holders[k]].first;
    Message *requests = SCRATCH(rt, Message, picking->ranks);
    for (int rank = 0; rank < picking->ranks; rank++) requests[rank] = numbers_message(sorted, runs[rank]);
    Errand errand = errand_on_lines(rt, run_pick_lines, (Message){0}, 1, 0);
    errand.own_requests = requests;
    errand_add_lines(rt, &errand, &block, lines);
    return stacked_value(rt, &errand, sparse_kind(x));
}

// The lines that a rank will have are one run from each holder. Notes those in `taken`, by holder and then by rank,
// and gives each line its number within them.
static void take_runs(const Picking *picking, int rank, RowRange own, RowRange *taken, int32_t *numbers,
                      int32_t *next) {
    memset(next, 0, (size_t)picking->ranks * sizeof *next);
    for (int64_t k = own.first; k < own.end; k++) next[picking->holders[k]]++;
    for (int holder = 0, total = 0; holder < picking->ranks; holder++) {
        int32_t count = next[holder];
        RowRange *left = &picking->runs[holder];
        taken[(int64_t)holder * picking->ranks + rank] = (RowRange){left->first, left->first + count};
        left->first += count;
        next[holder] = total;
        total += count;
    }
    for (int64_t k = own.first; k < own.end; k++) numbers[k] = ++next[picking->holders[k]];
}

static Value picked_lines(Runtime *rt, Value x, const int32_t *numbers, int64_t count) {
    int ranks = rank_count(rt);
    Picking picking = {ranks, SCRATCH(rt, int32_t, count), scratch_zeros(rt, ranks, sizeof(RowRange)), true};
    Value picked = pick_where_held(rt, x, numbers, count, &picking);
    if (picking.is_in_order) return picked;
    SparseBlock block = sparse_block_in_place(rt, picked);
    RowRange *own = usual_lines(rt, count), *taken = SCRATCH(rt, RowRange, (int64_t)ranks * ranks);
    int32_t *order = SCRATCH(rt, int32_t, count), *next = SCRATCH(rt, int32_t, ranks);
    Message *requests = SCRATCH(rt, Message, ranks);
    for (int rank = 0; rank < ranks; rank++) {
        take_runs(&picking, rank, own[rank], taken, order, next);
        requests[rank] = numbers_message(order, own[rank]);
    }
    Errand errand = errand_on_lines(rt, run_pick_lines, (Message){0}, ranks, 0);
    errand.own_requests = requests;
    for (int64_t holder = 0; holder < ranks; holder++) errand_add_lines(rt, &errand, &block, taken + holder * ranks);
    return stacked_value(rt, &errand, sparse_kind(x));
}

static RowRange overlap(RowRange lines, int64_t first, int64_t count) {
    return (RowRange){clamped(lines.first - first, 0, count), clamped(lines.end - first, 0, count)};
}

Value spread_select(Runtime *rt, Value x, const int32_t *numbers, int64_t count, bool of_lines, bool is_run) {
    if (of_lines && !is_run) return picked_lines(rt, x, numbers, count);
    if (!is_run) return with_each_ranks_lines(rt, x, run_pick_places, numbers_message(numbers, (RowRange){0, count}));
    SparseBlock block = sparse_block_in_place(rt, x);
    int64_t first = count > 0 ? numbers[0] - 1 : 0;
    Range places = of_lines ? (Range){0, sparse_span(&block)} : (Range){first, first + count};
    RowRange *lines = usual_lines(rt, sparse_lines(&block));
    for (int rank = 0; of_lines && rank < rank_count(rt); rank++) {
        RowRange within = overlap(lines[rank], first, count);
        lines[rank] = (RowRange){first + within.first, first + within.end};
    }
    Errand errand = errand_on_lines(rt, run_slice, (Message){&places, sizeof places}, 1, 0);
    errand_add_lines(rt, &errand, &block, lines);
    return stacked_value(rt, &errand, sparse_kind(x));
}

// ---- Binding

static bool bind_lines(const Visit *visit, Workspace *work, const SparseBlock *operands, SparseBlock *result) {
    return sparse_bind(work, operands, visit->block_count / BLOCKS_PER_SPARSE, *(const bool *)visit->request.data,
                       result);
}

static bool run_bind(Visit *visit, Status *status) {
    return run_kernel(visit, visit->block_count / BLOCKS_PER_SPARSE, bind_lines, status);
}

Value spread_bind(Runtime *rt, const SparseBlock *blocks, int count, bool stacked, SparseKind kind) {
    bool follow = blocks->by_row == stacked;
    int64_t total = sparse_lines(blocks), first = 0;
    for (int k = 1; follow && k < count; k++) total += sparse_lines(&blocks[k]);
    Errand errand = errand_on_lines(rt, run_bind, (Message){&stacked, sizeof stacked}, count, 0);
    for (const SparseBlock *block = blocks; block < blocks + count; block++) {
        RowRange *lines = usual_lines(rt, total);
        for (int rank = 0; rank < rank_count(rt); rank++)
            lines[rank] = overlap(lines[rank], first, sparse_lines(block));
        errand_add_lines(rt, &errand, block, lines);
        if (follow) first += sparse_lines(block);
    }
    return stacked_value(rt, &errand, kind);
}

// ---- Turning. Each rank turns its own lines, and then joins its part of what every rank has made.

static bool turn_lines(const Visit *visit, Workspace *work, const SparseBlock *operands, SparseBlock *result) {
    (void)visit;
    return sparse_oriented(work->pool, work->threads, operands, !operands->by_row, result, work->status);
}

static bool run_turn(Visit *visit, Status *status) { return run_kernel(visit, 1, turn_lines, status); }

Value spread_turned(Runtime *rt, const SparseBlock *block) {
    int ranks = rank_count(rt);
    int64_t span = sparse_span(block);
    const RowRange *held = usual_lines(rt, sparse_lines(block));
    Errand turning = errand_on_lines(rt, run_turn, (Message){0}, 1, 0);
    errand_add_lines(rt, &turning, block, held);
    SparseBlock parts = sparse_block_in_place(rt, stacked_value(rt, &turning, SPARSE_REAL));
    Errand joining = errand_on_lines(rt, run_bind, (Message){&block->by_row, sizeof block->by_row}, ranks, 0);
    for (int maker = 0; maker < ranks; maker++) {
        RowRange *lines = usual_lines(rt, span);
        for (int rank = 0; rank < ranks; rank++)
            lines[rank] = (RowRange){maker * span + lines[rank].first, maker * span + lines[rank].end};
        *(parts.by_row ? &parts.cols : &parts.rows) = held[maker].end - held[maker].first;
        errand_add_lines(rt, &joining, &parts, lines);
    }
    return stacked_value(rt, &joining, SPARSE_REAL);
}
