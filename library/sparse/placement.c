// Sparse matrices as DRMs. A partition is a run of rows, and so a view: being a DRM is an attribute and costs nothing.
// The attribute is the number of partitions, negated for the transpose of a DRM.
#include <stdlib.h>

#include "frontend/vm.h"
#include "library/sparse/sparse.h"
#include "optimizer/placement.h"

int32_t sparse_partitions(Runtime *rt, Value x) {
    Value count = is_sparse(x) ? attr_get(rt, x, intern(rt, "partitions")) : NIL;
    return is_null(count) ? 0 : as_integer(rt, count);
}

Value partitioned(Runtime *rt, Value fresh, int32_t partitions) {
    if (partitions == 0) return fresh;
    if (!is_sparse(fresh)) return partitions > 0 ? CALL_BASE(rt, "drm", fresh, integer_value(partitions)) : fresh;
    attr_set(rt, fresh, intern(rt, "partitions"), integer_value(partitions));
    return fresh;
}

static Value in_core(Runtime *rt, Value x) {
    Value result = sparse_view(rt, x, false, sparse_kind(x));
    set_dimnames(rt, result, axis_names(rt, x, 0), axis_names(rt, x, 1));
    return result;
}

static Value drm(Call *call) {
    Runtime *rt = call->rt;
    Value x = sparse_argument(call, 0);
    bool is_default = is_null(call->args[1]);
    if (is_default && sparse_partitions(rt, x) > 0) return x;
    SparseBlock block = sparse_block(rt, x);
    int32_t partitions = is_default ? default_partitions(block.rows, sparse_count(&block) / (block.rows + 1) + 1)
                                    : integer_argument(call, 1);
    if (partitions < 1) raise_invalid_argument(call, 1);
    return partitioned(rt, in_core(rt, x), partitions);
}

static Value is_drm(Call *call) { return logical_value(sparse_partitions(call->rt, call->args[0]) != 0); }

static Value npartitions(Call *call) {
    int32_t count = abs(sparse_partitions(call->rt, call->args[0]));
    return integer_value(count ? count : 1);
}

static Value checkpoint(Call *call) {
    sparse_block(call->rt, sparse_argument(call, 0));
    return call->args[0];
}

static Value collect(Call *call) { return in_core(call->rt, checkpoint(call)); }

BUILTINS(sparse_placement) = {
    {"drm.sparseMatrix", "x, partitions = NULL", drm},
    {"repartition.sparseMatrix", "x, partitions", drm},
    {"is.drm.sparseMatrix", "x", is_drm},
    {"npartitions.sparseMatrix", "x", npartitions},
    {"checkpoint.sparseMatrix", "x, hint = NULL", checkpoint},
    {"collect.sparseMatrix", "x", collect},
    {0},
};
