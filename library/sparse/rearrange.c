// The builtins that merge, scale, filter, select from and bind sparse matrices. Only the filters keep dimnames.
#include "backends/sparse/largest.h"
#include "backends/sparse/structure.h"
#include "library/sparse/sparse.h"

static Value merge(Call *call) {
    static const char *const ops[] = {"+", "-", "left", "right", "*", NULL};
    Runtime *rt = call->rt;
    Value x = sparse_argument(call, 0), y = sparse_argument(call, 1);
    MergeOp op = (MergeOp)choice_argument(call, 2, ops);
    SparseBlock a = sparse_block(rt, x), b = sparse_block(rt, y), block;
    if (a.rows != b.rows || a.cols != b.cols) raise_error(rt, "non-conformable matrix dimensions");
    if (sparse_count(&a) < sparse_count(&b))
        a = sparse_block_by(rt, x, b.by_row);
    else
        b = sparse_block_by(rt, y, a.by_row);
    Workspace work = WORK_OF(rt);
    sparse_merge(&work, op, &a, &b, &block);
    SparseKind kind = op == MERGE_LEFT ? sparse_kind(x) : op == MERGE_RIGHT ? sparse_kind(y) : SPARSE_REAL;
    Value result = work_result(rt, &work, &block, kind == SPARSE_PATTERN ? SPARSE_LOGICAL : kind);
    return partitioned(rt, result, sparse_partitions(sparse_partitions(x) ? x : y));
}

// The values, in stored order, times or divided by the factors of their rows.
static Value scaled_values(Call *call) {
    Runtime *rt = call->rt;
    SparseBlock block = sparse_block(rt, sparse_argument(call, 0));
    if (length_of(call->args[1]) != block.rows) raise_invalid_argument(call, 1);
    const double *factors = reals(rt, call->args[1]);
    Value values = vector_new(rt, T_REAL, sparse_count(&block));
    sparse_scale_rows(&WORK_OF(rt), &block, factors, flag_argument(call, 2), reals_mut(rt, values));
    return values;
}

// NA counts as TRUE.
static Value keep(Call *call) {
    Runtime *rt = call->rt;
    Value x = sparse_argument(call, 0);
    SparseBlock all = sparse_block(rt, x), block;
    if (length_of(call->args[1]) != sparse_count(&all)) raise_invalid_argument(call, 1);
    const int32_t *flags = logicals(rt, call->args[1]);
    Workspace work = WORK_OF(rt);
    sparse_filter(&work, &all, flags, &block);
    return named_like(rt, work_result(rt, &work, &block, sparse_kind(x)), x);
}

static Value top_of_rows(Call *call) {
    Runtime *rt = call->rt;
    Value x = sparse_argument(call, 0);
    int64_t count = count_argument(call, 1);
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

static Value select_along(Call *call) {
    Runtime *rt = call->rt;
    Value x = sparse_argument(call, 0);
    bool of_rows = call->row->variant;
    const int32_t *numbers = integers(rt, call->args[1]);
    int64_t count = length_of(call->args[1]);
    Range rows = {0, sparse_rows(x)}, cols = {0, sparse_cols(x)};
    Workspace work = WORK_OF(rt);
    SparseBlock from, block;
    if (is_checked_run(rt, numbers, count, of_rows ? rows.end : cols.end)) {
        if (count == (of_rows ? rows.end : cols.end)) return x;
        int64_t first = count > 0 ? numbers[0] - 1 : 0;
        *(of_rows ? &rows : &cols) = (Range){first, first + count};
        from = sparse_block_preferring(rt, x, of_rows);
        sparse_slice(&work, &from, rows, cols, &block);
    } else {
        from = sparse_block_by(rt, x, of_rows);
        sparse_select_lines(&work, &from, numbers, count, &block);
    }
    Value result = work_result(rt, &work, &block, sparse_kind(x));
    int32_t partitions = sparse_partitions(x);
    return partitioned(rt, result, of_rows == (partitions < 0) ? partitions : 0);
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
        blocks[k] = sparse_block(rt, part);
        if (stacked ? blocks[k].cols != blocks[0].cols : blocks[k].rows != blocks[0].rows)
            raise_error(rt, "number of %s of matrices must match (see arg %d)", stacked ? "columns" : "rows", k + 1);
        if (sparse_count(&blocks[k]) > sparse_count(&blocks[largest])) largest = k;
        if (sparse_kind(part) < kind) kind = sparse_kind(part);
    }
    for (int k = 0; k < count; k++) blocks[k] = sparse_block_by(rt, list_at(parts, k), blocks[largest].by_row);
    Workspace work = WORK_OF(rt);
    sparse_bind(&work, blocks, count, stacked, &block);
    Value result = work_result(rt, &work, &block, kind);
    return partitioned(rt, result, sparse_partitions(list_at(parts, largest)));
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
