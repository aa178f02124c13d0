// Sparse matrices as DRMs. A DRM is stored by row, so that a partition is a view.
#include <stdlib.h>

#include "frontend/vm.h"
#include "library/sparse/distributed.h"
#include "optimizer/placement.h"

Value partitioned(Runtime *rt, Value fresh, int32_t partitions) {
    if (partitions == 0) return fresh;
    if (!is_sparse(fresh)) return partitions > 0 ? CALL_BASE(rt, "drm", fresh, integer_value(partitions)) : fresh;
    sparse_set_partitions(fresh, partitions);
    return fresh;
}

static Value in_core(Runtime *rt, Value x) {
    Value result = sparse_view(rt, x, false, sparse_kind(x));
    set_dimnames(rt, result, axis_names(rt, x, 0), axis_names(rt, x, 1));
    return result;
}

static Value stored_by_row(Runtime *rt, Value x) {
    if (sparse_block_in_place(rt, x).by_row) return in_core(rt, x);
    SparseBlock block = sparse_in_place_by(rt, x, true);
    Value result = spread_value(rt, sparse_retain(&block), sparse_kind(x));
    set_dimnames(rt, result, axis_names(rt, x, 0), axis_names(rt, x, 1));
    return result;
}

static Value drm(Call *call) {
    Runtime *rt = call->rt;
    Value x = sparse_argument(call, 0);
    bool is_default = is_null(call->args[1]);
    if (is_default && sparse_partitions(x) > 0) return x;
    SparseBlock block = sparse_block_in_place(rt, x);
    int32_t partitions = is_default ? default_partitions(block.rows, sparse_count(&block) / (block.rows + 1) + 1)
                                    : integer_argument(call, 1);
    if (partitions < 1) raise_invalid_argument(call, 1);
    return partitioned(rt, stored_by_row(rt, x), partitions);
}

static Value is_drm(Call *call) { return logical_value(sparse_partitions(call->args[0]) != 0); }

static Value npartitions(Call *call) {
    int32_t count = abs(sparse_partitions(call->args[0]));
    return integer_value(count ? count : 1);
}

static Value checkpoint(Call *call) {
    sparse_block_in_place(call->rt, sparse_argument(call, 0));
    return call->args[0];
}

static Value collect(Call *call) {
    sparse_block(call->rt, sparse_argument(call, 0));
    return in_core(call->rt, call->args[0]);
}

BUILTINS(sparse_placement) = {
    {"drm.sparseMatrix", "x, partitions = NULL", drm},
    {"repartition.sparseMatrix", "x, partitions", drm},
    {"is.drm.sparseMatrix", "x", is_drm},
    {"npartitions.sparseMatrix", "x", npartitions},
    {"checkpoint.sparseMatrix", "x, hint = NULL", checkpoint},
    {"collect.sparseMatrix", "x", collect},
    {0},
};
