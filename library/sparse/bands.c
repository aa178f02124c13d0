// The builtins that work by diagonals: bands, triangles and their overlays, block diagonals and Kronecker products.
#include "backends/sparse/diagonals.h"
#include "library/sparse/distributed.h"

static int64_t offset_argument(const Call *call, int index) {
    return (int64_t)fmax(-INT32_MAX, fmin(INT32_MAX, real_argument(call, index)));
}

static Value band(Call *call) {
    Runtime *rt = call->rt;
    Value x = sparse_argument(call, 0);
    Range offsets = {offset_argument(call, 1), offset_argument(call, 2) + 1};
    if (is_spread(rt, x)) return named_like(rt, spread_band(rt, x, offsets), x);
    SparseBlock all = sparse_block(rt, x), block;
    Workspace work = WORK_OF(rt);
    sparse_band(&work, &all, offsets, &block);
    return named_like(rt, work_result(rt, &work, &block, sparse_kind(x)), x);
}

// The entries of y, of which a zero removes one, and those of x elsewhere.
static Value overlay(Call *call) {
    Runtime *rt = call->rt;
    Value x = sparse_argument(call, 0), y = sparse_argument(call, 1);
    require_sparse_shape(rt, y, sparse_rows(x), sparse_cols(x));
    SparseBlock under = sparse_block(rt, x), over = sparse_block_by(rt, y, under.by_row), block;
    Workspace work = WORK_OF(rt);
    sparse_merge(&work, MERGE_REPLACE, &under, &over, &block);
    return named_like(rt, work_result(rt, &work, &block, sparse_kind(x)), x);
}

static Value with_diagonal(Call *call) {
    Runtime *rt = call->rt;
    Value x = sparse_argument(call, 0), cells = call->args[1];
    SparseBlock all = sparse_block(rt, x), block;
    if (!is_number(cells) || length_of(cells) != smaller(all.rows, all.cols)) raise_invalid_argument(call, 1);
    const double *diagonal = reals(rt, cells);
    SparseKind kind = type_of(cells) == T_LOGICAL ? sparse_kind(x) : SPARSE_REAL;
    for (int64_t k = 0; kind == SPARSE_PATTERN && k < length_of(cells); k++)
        if (isnan(diagonal[k])) kind = SPARSE_LOGICAL;
    Workspace work = WORK_OF(rt);
    sparse_with_diagonal(&work, &all, diagonal, &block);
    return named_like(rt, work_result(rt, &work, &block, kind), x);
}

static Value mirrored(Call *call) {
    Runtime *rt = call->rt;
    Value x = sparse_argument(call, 0);
    SparseBlock all = sparse_block(rt, x), block;
    if (all.rows != all.cols) raise_invalid_argument(call, 0);
    Workspace work = WORK_OF(rt);
    sparse_mirror_upper(&work, &all, &block);
    return named_like(rt, work_result(rt, &work, &block, sparse_kind(x)), x);
}

static Value is_zero_beside(Call *call) {
    SparseBlock block = sparse_block(call->rt, sparse_argument(call, 0));
    return logical_value(sparse_is_zero_beside(&block, flag_argument(call, 1)));
}

static Value kronecker(Call *call) {
    Runtime *rt = call->rt;
    SparseBlock a = sparse_block(rt, sparse_argument(call, 0)), block;
    SparseBlock b = sparse_block_by(rt, sparse_argument(call, 1), a.by_row);
    Workspace work = WORK_OF(rt);
    sparse_kronecker(&work, &a, &b, &block);
    return work_result(rt, &work, &block, SPARSE_REAL);
}

static Value block_diagonal(Call *call) {
    Runtime *rt = call->rt;
    Value parts = call->args[0];
    if (!is_list(parts) || length_of(parts) == 0 || length_of(parts) > INT32_MAX) raise_invalid_argument(call, 0);
    SparseBlock *blocks = SCRATCH(rt, SparseBlock, length_of(parts)), block;
    SparseKind kind = SPARSE_LOGICAL;
    for (int64_t k = 0; k < length_of(parts); k++) {
        if (!is_sparse(list_at(parts, k))) raise_invalid_argument(call, 0);
        blocks[k] = sparse_block_by(rt, list_at(parts, k), false);
        if (sparse_kind(list_at(parts, k)) == SPARSE_REAL) kind = SPARSE_REAL;
    }
    Workspace work = WORK_OF(rt);
    sparse_concatenate(&work, blocks, (int)length_of(parts), true, &block);
    return work_result(rt, &work, &block, kind);
}

BUILTINS(sparse_bands) = {
    {".sparseBand", "x, k1, k2", band},
    {".sparseOverlay", "x, y", overlay},
    {".sparseWithDiagonal", "x, value", with_diagonal},
    {".sparseMirrorUpper", "x", mirrored},
    {".sparseIsZeroBeside", "x, above", is_zero_beside},
    {".sparseKronecker", "x, y", kronecker},
    {".sparseBlockDiagonal", "parts", block_diagonal},
    {0},
};
