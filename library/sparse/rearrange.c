// The builtins that merge, scale, filter, select from and bind sparse matrices. Only the filters keep dimnames.
#include "backends/sparse/largest.h"
#include "library/sparse/distributed.h"

static Value merged(Runtime *rt, MergeOp op, Value x, Value y, SparseKind kind) {
    if (is_spread(rt, x) || is_spread(rt, y)) {
        bool by_row = sparse_partitions(is_spread(rt, x) ? x : y) > 0;
        SparseBlock a = sparse_in_place_by(rt, x, by_row), b = sparse_in_place_by(rt, y, by_row);
        return spread_merge(rt, op, &a, &b, kind);
    }
    SparseBlock a = sparse_block(rt, x), b = sparse_block(rt, y), block;
    if (sparse_count(&a) < sparse_count(&b))
        a = sparse_block_by(rt, x, b.by_row);
    else
        b = sparse_block_by(rt, y, a.by_row);
    Workspace work = WORK_OF(rt);
    sparse_merge(&work, op, &a, &b, &block);
    return work_result(rt, &work, &block, kind);
}

static Value merge(Call *call) {
    static const char *const ops[] = {"+", "-", "left", "right", "*", NULL};
    Runtime *rt = call->rt;
    Value x = sparse_argument(call, 0), y = sparse_argument(call, 1);
    MergeOp op = (MergeOp)choice_argument(call, 2, ops);
    require_sparse_shape(rt, y, sparse_rows(x), sparse_cols(x));
    SparseKind kind = op == MERGE_LEFT ? sparse_kind(x) : op == MERGE_RIGHT ? sparse_kind(y) : SPARSE_REAL;
    Value result = merged(rt, op, x, y, kind == SPARSE_PATTERN ? SPARSE_LOGICAL : kind);
    return partitioned(rt, result, sparse_partitions(sparse_partitions(x) ? x : y));
}

// The values, in stored order, times or divided by the factors of their rows.
static Value scaled_values(Call *call) {
    Runtime *rt = call->rt;
    Value x = sparse_argument(call, 0);
    if (length_of(call->args[1]) != sparse_rows(x)) raise_invalid_argument(call, 1);
    if (is_spread(rt, x)) return spread_scaled_values(rt, x, call->args[1], flag_argument(call, 2));
    SparseBlock block = sparse_block(rt, x);
    const double *factors = reals(rt, call->args[1]);
    Value values = vector_new(rt, T_REAL, sparse_count(&block));
    sparse_scale_rows(&WORK_OF(rt), &block, factors, flag_argument(call, 2), reals_mut(rt, values));
    return values;
}

// NA counts as TRUE.
static Value keep(Call *call) {
    Runtime *rt = call->rt;
    Value x = sparse_argument(call, 0);
    SparseBlock all = sparse_block_in_place(rt, x), block;
    if (length_of(call->args[1]) != sparse_count(&all)) raise_invalid_argument(call, 1);
    if (is_spread(rt, x)) return named_like(rt, spread_filter(rt, x, call->args[1]), x);
    all = sparse_block(rt, x);
    const int32_t *flags = logicals(rt, call->args[1]);
    Workspace work = WORK_OF(rt);
    sparse_filter(&work, &all, flags, &block);
    return named_like(rt, work_result(rt, &work, &block, sparse_kind(x)), x);
}

static Value top_of_rows(Call *call) {
    Runtime *rt = call->rt;
    Value x = sparse_argument(call, 0);
    int64_t count = count_argument(call, 1);
    if (sparse_partitions(x) > 0 && is_spread(rt, x)) return named_like(rt, spread_largest(rt, x, count), x);
    SparseBlock all = sparse_block_by(rt, x, true), block;
    Workspace work = WORK_OF(rt);
    sparse_largest(&work, &all, count, &block);
    return named_like(rt, work_result(rt, &work, &block, sparse_kind(x)), x);
}

// Whether the numbers, which must lie in 1..extent, are consecutive.
static bool is_checked_run(Runtime *rt, const int32_t *numbers, int64_t count, int64_t extent) {
    bool outside = false, broken = false;
    for (int64_t k = 0; k < count; k++) {
        outside |= numbers[k] < 1 || numbers[k] > extent;
        broken |= numbers[k] - k != numbers[0];
    }
    if (outside) raise_error(rt, "subscript out of bounds");
    return !broken;
}

static Value selected_here(Runtime *rt, Value x, const int32_t *numbers, int64_t count, bool of_rows, bool is_run) {
    SparseBlock from = (is_run ? sparse_block_preferring : sparse_block_by)(rt, x, of_rows), block;
    Workspace work = WORK_OF(rt);
    if (is_run) {
        Range rows = {0, from.rows}, cols = {0, from.cols};
        int64_t first = count > 0 ? numbers[0] - 1 : 0;
        *(of_rows ? &rows : &cols) = (Range){first, first + count};
        sparse_slice(&work, &from, rows, cols, &block);
    } else {
        sparse_select_lines(&work, &from, numbers, count, &block);
    }
    return work_result(rt, &work, &block, sparse_kind(x));
}

// A process that is alone can keep a copy of x in the other orientation, for a loop that takes one place after
// another. A large result must be cut as on a cluster, to give the same bits.
static Value selected_from_spread(Runtime *rt, Value x, const int32_t *numbers, int64_t count, bool of_rows,
                                  bool is_run) {
    bool of_lines = of_rows == (sparse_partitions(x) > 0);
    if (!rt->engine->cluster && !of_lines && count == 1) {
        Value result = selected_here(rt, x, numbers, count, of_rows, is_run);
        SparseBlock block = sparse_block(rt, result);
        if (block.by_row != of_rows || !should_defer_size(rt, sparse_count(&block))) return result;
    }
    return spread_select(rt, x, numbers, count, of_lines, is_run);
}

// As with a dense DRM, a few of the lines between which it is cut are an in-core matrix.
static Value select_along(Call *call) {
    Runtime *rt = call->rt;
    Value x = sparse_argument(call, 0);
    bool of_rows = call->row->variant;
    const int32_t *numbers = integers(rt, call->args[1]);
    int64_t count = length_of(call->args[1]), extent = of_rows ? sparse_rows(x) : sparse_cols(x);
    bool is_run = is_checked_run(rt, numbers, count, extent);
    if (is_run && count == extent) return x;
    int32_t partitions = sparse_partitions(x);
    bool of_lines = of_rows == (partitions > 0);
    Value result = is_spread(rt, x) ? selected_from_spread(rt, x, numbers, count, of_rows, is_run)
                                    : selected_here(rt, x, numbers, count, of_rows, is_run);
    return partitioned(rt, result, !of_lines || count >= LARGE_CELLS ? partitions : 0);
}

static Value bind(Call *call) {
    Runtime *rt = call->rt;
    Value parts = call->args[0];
    bool stacked = flag_argument(call, 1);
    if (!is_list(parts) || length_of(parts) == 0) raise_invalid_argument(call, 0);
    int count = (int)length_of(parts);
    SparseBlock *blocks = SCRATCH(rt, SparseBlock, count), block;
    SparseKind kind = SPARSE_PATTERN;
    int largest = 0;
    for (int k = 0; k < count; k++) {
        Value part = list_at(parts, k);
        if (!is_sparse(part)) raise_invalid_argument(call, 0);
        blocks[k] = sparse_block_in_place(rt, part);
        if (stacked ? blocks[k].cols != blocks[0].cols : blocks[k].rows != blocks[0].rows)
            raise_error(rt, "number of %s of matrices must match (see arg %d)", stacked ? "columns" : "rows", k + 1);
        if (sparse_count(&blocks[k]) > sparse_count(&blocks[largest])) largest = k;
        if (sparse_kind(part) < kind) kind = sparse_kind(part);
    }
    Value model = list_at(parts, largest);
    bool spreads = is_spread(rt, model), by_row = blocks[largest].by_row;
    for (int k = 0; k < count; k++)
        blocks[k] = (spreads ? sparse_in_place_by : sparse_block_by)(rt, list_at(parts, k), by_row);
    if (spreads) return partitioned(rt, spread_bind(rt, blocks, count, stacked, kind), sparse_partitions(model));
    Workspace work = WORK_OF(rt);
    sparse_bind(&work, blocks, count, stacked, &block);
    return partitioned(rt, work_result(rt, &work, &block, kind), sparse_partitions(model));
}

BUILTINS(sparse_rearrange) = {
    {".sparseMerge", "x, y, op", merge},
    {".sparseScaledValues", "x, factors, divide", scaled_values},
    {".sparseKeep", "x, keep", keep},
    {"topOfRows", "x, k", top_of_rows, 0,
     "Keeps the k largest stored entries in each row of a sparse matrix. Of equal ones, it keeps the first.",
     "# not in R\ntopOfRows(sparseMatrix(i = c(1, 1, 1, 2), j = c(1, 2, 3, 1), x = c(5, 9, 7, 1)), 2)"},
    {".sparseSelectRows", "x, numbers", select_along, .variant = true},
    {".sparseSelectColumns", "x, numbers", select_along, .variant = false},
    {".sparseBind", "parts, stacked", bind},
    {0},
};
