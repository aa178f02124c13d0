// Products with a sparse DRM. Where its lines are the result's, the other operand goes to every rank. Where they are
// the terms of the sums, each chunk of them gives a partial product, and those are added along the fixed tree.
#include <stdlib.h>

#include "backends/sparse/chain.h"
#include "backends/sum_tree.h"
#include "backends/tiles.h"
#include "library/sparse/distributed.h"

enum { DENSE = BLOCKS_PER_SPARSE, PRODUCT };

// A chunk should have several times the entries of its partial product, but a few chunks are always worth it.
static int64_t chunks_for(Runtime *rt, const SparseBlock *block, double partial_entries) {
    enum { FEW_CHUNKS = 8, LEAST_ENTRIES = 1 << 14, ENTRIES_PER_SUM = 8 };
    double entries = (double)sparse_count(block), most = rt->options.tile_rows ? FEW_CHUNKS : entries / LEAST_ENTRIES;
    most = fmin(most, fmax(FEW_CHUNKS, entries / ENTRIES_PER_SUM / partial_entries));
    return grid_chunks(fmin(most, (double)sparse_lines(block)));
}

// ---- By a dense matrix

static Operand dense_rows(const Visit *visit, RowRange rows) {
    static const double ONE = 1;
    if (*(const int64_t *)visit->request.data < 0) return operand_of_scalar(&ONE);
    Block part = block_rows(visit->blocks[DENSE], rows);
    return operand_of_block(&part);
}

static bool multiply_own_rows(Visit *visit, Status *status) {
    SparseBlock a;
    if (!own_lines(visit, 0, &a, status)) return false;
    Workspace work = visit_work(visit, status);
    Block out = own_rows(visit, PRODUCT);
    if (a.rows > 0)
        sparse_times_dense(&work, &a, dense_rows(visit, visit->rows[DENSE]), out.cols,
                           (Target){out.data, 1, out.stride});
    sparse_release(&a);
    return workspace_close(&work);
}

typedef struct DenseSum {
    const Visit *visit;
    int64_t chunks, lines;
    Status *status;
} DenseSum;

static void sum_dense_chunk(void *context, int64_t chunk, double *sums) {
    const DenseSum *sum = context;
    RowRange lines = grid_rows(sum->lines, sum->chunks, chunk, chunk + 1);
    Workspace work = {sum->visit->machine->pool, 1, &(Status){0}, sum->visit->host};
    SparseBlock a;
    if (some_lines(sum->visit, 0, lines, &a, work.status))
        sparse_times_dense(&work, &a, dense_rows(sum->visit, lines), sum->visit->blocks[DENSE].cols,
                           (Target){sums, 1, a.rows});
    sparse_release(&a);
    if (workspace_close(&work)) return;
#pragma omp critical
    status_fail(sum->status, "%s", work.status->message);
}

// The request is the number of chunks, negated where the dense operand is ones.
static bool sum_own_terms(Visit *visit, Status *status) {
    const Block *dense = &visit->blocks[DENSE];
    DenseSum sum = {visit, llabs(*(const int64_t *)visit->request.data), dense->rows, status};
    ChunkSums sums = {&sum, sparse_operand_span(visit, 0) * dense->cols, sum_dense_chunk};
    return sum_chunks(&sums, visit_share(visit, sum.chunks, status), visit->machine->pool, visit->machine->threads,
                      visit->result, status) &&
           !status->failed;
}

Value spread_times_dense(Runtime *rt, Value x, Block y) {
    SparseBlock a = sparse_block_in_place(rt, x);
    bool is_ones = !y.data;
    int64_t chunks = a.by_row ? rank_grid(rank_count(rt)) : chunks_for(rt, &a, (double)a.rows);
    int64_t request = is_ones ? -chunks : chunks;
    const RowRange *lines = rows_of_chunks(rt, sparse_lines(&a), chunks);
    Errand errand =
        errand_on_lines(rt, a.by_row ? multiply_own_rows : sum_own_terms, (Message){&request, sizeof request}, 1, 2);
    errand_add_lines(rt, &errand, &a, lines);
    errand_add_block(&errand, y, a.by_row ? READS_ALL : READS_ROWS, lines);
    if (a.by_row) {
        Block *product = errand_add_block(&errand, (Block){.rows = a.rows, .cols = y.cols}, MAKES_ROWS, NULL);
        run_errand(rt, &errand);
        return drm_on_block(rt, T_REAL, *product, sparse_partitions(x), !is_ones);
    }
    require_dense_room(rt, a.rows, y.cols);
    Value product = is_ones ? vector_new(rt, T_REAL, a.rows) : matrix_new(rt, T_REAL, a.rows, y.cols);
    errand.result = reals_mut(rt, product);
    run_errand(rt, &errand);
    return product;
}

// ---- By a sparse matrix

static bool multiply_own_lines(Visit *visit, Status *status) {
    SparseBlock lines = {0}, whole = {0}, product;
    Workspace work = visit_work(visit, status);
    bool done = own_lines(visit, 0, &lines, status) && own_lines(visit, 1, &whole, status) &&
                sparse_times_sparse(&work, lines.by_row ? &lines : &whole, lines.by_row ? &whole : &lines, &product);
    sparse_release(&lines);
    sparse_release(&whole);
    workspace_close(&work);
    return done && leave_lines(visit, &product, status);
}

static bool product_by_lines(Runtime *rt, const SparseBlock *lines, const SparseBlock *whole, SparseBlock *product,
                             Status *status) {
    Errand errand = errand_on_lines(rt, multiply_own_lines, (Message){0}, 2, 0);
    errand_add_lines(rt, &errand, lines, usual_lines(rt, sparse_lines(lines)));
    errand_add_lines(rt, &errand, whole, all_lines(rt, sparse_lines(whole)));
    return stack_lines(rt, &errand, product, status);
}

// Partial products are by row. After a failure they are zeroed, and the ranks go through the motions.
typedef struct SparseSum {
    SumTree tree;
    const Visit *visit;
    Status *status;
    SparseBlock *places;
} SparseSum;

static void sum_sparse_chunk(void *context, void *worker, int64_t chunk, int place) {
    (void)worker;
    const SparseSum *sum = context;
    RowRange lines = grid_rows(sparse_operand_lines(sum->visit, 0), sum->tree.share.chunks, chunk, chunk + 1);
    Workspace work = visit_work(sum->visit, sum->status);
    SparseBlock a = {0}, b = {0}, turned = {0}, product;
    if (!sum->status->failed && some_lines(sum->visit, 0, lines, &a, sum->status) &&
        some_lines(sum->visit, 1, lines, &b, sum->status) &&
        sparse_oriented(work.pool, work.threads, &a, true, &turned, sum->status) &&
        sparse_times_sparse(&work, &turned, &b, &product))
        sum->places[place] = product;
    sparse_release(&a);
    sparse_release(&b);
    sparse_release(&turned);
    workspace_close(&work);
}

static void add_sparse(void *context, int to, int from) {
    const SparseSum *sum = context;
    Workspace work = visit_work(sum->visit, sum->status);
    SparseBlock *places = sum->places, total;
    bool done =
        places[to].starts && places[from].starts && sparse_merge(&work, MERGE_ADD, &places[to], &places[from], &total);
    workspace_close(&work);
    sparse_release(&places[to]);
    sparse_release(&places[from]);
    if (done) places[to] = total;
}

// The sender tells the number of entries, or -1, and the receiver whether it has room for them.
static void trade_sparse(void *context, int place, int64_t chunk, bool sends) {
    const SparseSum *sum = context;
    const Share *share = &sum->tree.share;
    SparseBlock *block = &sum->places[place];
    int64_t count = block->starts ? sparse_count(block) : -1, rows = sparse_operand_span(sum->visit, 0);
    share_trade(share, chunk, &count, sizeof count, sends);
    bool has_room = !sends && count >= 0 &&
                    sparse_new(sum->visit->machine->pool, rows, sparse_operand_span(sum->visit, 1), true, count, block,
                               sum->status);
    share_trade(share, chunk, &has_room, sizeof has_room, !sends);
    if (has_room) {
        share_trade(share, chunk, block->starts, (size_t)(rows + 1) * sizeof(int64_t), sends);
        share_trade(share, chunk, block->indices, (size_t)count * sizeof(int32_t), sends);
        share_trade(share, chunk, block->values, (size_t)count * sizeof(double), sends);
    }
    share->peers->flush(share);
}

static bool sum_own_products(Visit *visit, Status *status) {
    Share share = visit_share(visit, *(const int64_t *)visit->request.data, status);
    SparseSum sum = {{share, &sum, sum_sparse_chunk, add_sparse, trade_sparse}, visit, status};
    tree_lay_out(&sum.tree, 1, 1);
    Workspace work = visit_work(visit, status);
    sum.places = workspace_zeros(&work, sum.tree.places + 1, sizeof(SparseBlock));
    if (sum.places) tree_sum_branches(&sum.tree, 0, NULL);
    bool done = share_agree(&share, !status->failed);
    if (done) tree_fold(&sum.tree);
    if (done && visit->result && sum.places[0].starts) *(SparseBlock *)visit->result = sparse_retain(sum.places);
    for (int place = 0; sum.places && place < sum.tree.places; place++) sparse_release(&sum.places[place]);
    return workspace_close(&work) && done;
}

static bool product_by_terms(Runtime *rt, const SparseChain *chain, SparseBlock *product, Status *status) {
    const SparseBlock *a = &chain->factors[0], *b = &chain->factors[1];
    int64_t chunks = chunks_for(rt, chain->is_spread[0] ? a : b, (double)a->rows + chain_estimate(chain).entries);
    Errand errand = errand_on_lines(rt, sum_own_products, (Message){&chunks, sizeof chunks}, 2, 0);
    errand_add_lines(rt, &errand, a, rows_of_chunks(rt, a->cols, chunks));
    errand_add_lines(rt, &errand, b, rows_of_chunks(rt, a->cols, chunks));
    errand.result = product;
    *product = (SparseBlock){0};
    if (try_errand(rt, &errand, status)) return true;
    sparse_release(product);
    return false;
}

bool form_spread_product(Workspace *work, const SparseChain *chain, SparseBlock *product) {
    Runtime *rt = (Runtime *)work->caller;
    const SparseBlock *a = &chain->factors[0], *b = &chain->factors[1];
    if (a->by_row != b->by_row) return product_by_terms(rt, chain, product, work->status);
    return product_by_lines(rt, a->by_row ? a : b, a->by_row ? b : a, product, work->status);
}
