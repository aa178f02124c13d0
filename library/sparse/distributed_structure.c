// Merging, scaling, filtering, selecting from and binding sparse DRMs, each rank on its own lines.
#include <stdlib.h>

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

// ---- Selecting

static bool slice_lines(const Visit *visit, Workspace *work, const SparseBlock *operands, SparseBlock *result) {
    Range all = {0, sparse_lines(operands)}, places = *(const Range *)visit->request.data;
    return sparse_slice(work, operands, operands->by_row ? all : places, operands->by_row ? places : all, result);
}

// Any places are whole lines of the other orientation.
static bool pick_places(const Visit *visit, Workspace *work, const SparseBlock *operands, SparseBlock *result) {
    SparseBlock turned = {0}, picked = {0};
    int64_t count = (int64_t)(visit->request.bytes / sizeof(int32_t));
    bool done = sparse_oriented(work->pool, work->threads, operands, !operands->by_row, &turned, work->status) &&
                sparse_select_lines(work, &turned, visit->request.data, count, &picked) &&
                sparse_oriented(work->pool, work->threads, &picked, operands->by_row, result, work->status);
    sparse_release(&turned);
    sparse_release(&picked);
    return done;
}

static bool pick_lines(const Visit *visit, Workspace *work, const SparseBlock *operands, SparseBlock *result) {
    int64_t count = (int64_t)(visit->own_request.bytes / sizeof(int32_t));
    return sparse_select_lines(work, operands, visit->own_request.data, count, result);
}

static bool run_slice(Visit *visit, Status *status) { return run_kernel(visit, 1, slice_lines, status); }
static bool run_pick_places(Visit *visit, Status *status) { return run_kernel(visit, 1, pick_places, status); }
static bool run_pick_lines(Visit *visit, Status *status) { return run_kernel(visit, 1, pick_lines, status); }

// The lines from the least of the numbers to the greatest, within which they then count.
static RowRange count_within_span(int32_t *numbers, int64_t count) {
    RowRange span = {count > 0 ? numbers[0] - 1 : 0, 0};
    for (int64_t k = 0; k < count; k++)
        span = (RowRange){smaller(span.first, numbers[k] - 1), larger(span.end, numbers[k])};
    for (int64_t k = 0; k < count; k++) numbers[k] -= (int32_t)span.first;
    return span;
}

// Lines in ascending order are picked where they lie. Otherwise each rank needs the span of those that it will have.
static RowRange *share_out_numbers(Runtime *rt, const int32_t *numbers, int64_t count, int64_t lines) {
    bool ascends = true;
    for (int64_t k = 1; k < count; k++) ascends &= numbers[k - 1] <= numbers[k];
    RowRange *shares = usual_lines(rt, ascends ? lines : count);
    for (int64_t rank = 0, next = 0; ascends && rank < rank_count(rt); rank++) {
        int64_t first = next;
        while (next < count && numbers[next] <= shares[rank].end) next++;
        shares[rank] = (RowRange){first, next};
    }
    return shares;
}

static Value picked_lines(Runtime *rt, Value x, const int32_t *numbers, int64_t count) {
    SparseBlock block = sparse_block_in_place(rt, x);
    RowRange *lines = share_out_numbers(rt, numbers, count, sparse_lines(&block));
    int32_t *own_numbers = memcpy(SCRATCH(rt, int32_t, count), numbers, (size_t)count * sizeof *numbers);
    Message *requests = SCRATCH(rt, Message, rank_count(rt));
    for (int rank = 0; rank < rank_count(rt); rank++) {
        int64_t first = lines[rank].first, own_count = lines[rank].end - first;
        requests[rank] = (Message){own_numbers + first, (size_t)own_count * sizeof *numbers};
        lines[rank] = count_within_span(own_numbers + first, own_count);
    }
    Errand errand = errand_on_lines(rt, run_pick_lines, (Message){0}, 1, 0);
    errand.own_requests = requests;
    errand_add_lines(rt, &errand, &block, lines);
    return stacked_value(rt, &errand, sparse_kind(x));
}

static RowRange overlap(RowRange lines, int64_t first, int64_t count) {
    return (RowRange){smaller(larger(lines.first - first, 0), count), smaller(larger(lines.end - first, 0), count)};
}

Value spread_select(Runtime *rt, Value x, const int32_t *numbers, int64_t count, bool of_lines, bool is_run) {
    if (of_lines && !is_run) return picked_lines(rt, x, numbers, count);
    SparseBlock block = sparse_block_in_place(rt, x);
    int64_t first = count > 0 ? numbers[0] - 1 : 0;
    Range places = of_lines ? (Range){0, sparse_span(&block)} : (Range){first, first + count};
    RowRange *lines = usual_lines(rt, sparse_lines(&block));
    for (int rank = 0; of_lines && rank < rank_count(rt); rank++) {
        RowRange within = overlap(lines[rank], first, count);
        lines[rank] = (RowRange){first + within.first, first + within.end};
    }
    Errand errand =
        is_run ? errand_on_lines(rt, run_slice, (Message){&places, sizeof places}, 1, 0)
               : errand_on_lines(rt, run_pick_places, (Message){numbers, (size_t)count * sizeof *numbers}, 1, 0);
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
