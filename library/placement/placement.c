// Placement: distributed row matrices and barriers.
#include "optimizer/placement.h"
#include "frontend/builtin.h"
#include "frontend/engine/placed.h"

static bool has_cells(Value x) { return is_number(x) && length_of(x) > 0; }

static Placement placement_of(Value x) {
    bool has_node = is_object(x) && is_number(x) && as_vector(x)->node;
    return has_node ? as_vector(x)->node->placement : (Placement){0};
}

static Value wrapped_like(Runtime *rt, Node *node, Value x) {
    Value result = deferred_wrap(rt, node, false);
    copy_attributes(rt, result, x);
    return result;
}

static Value placed(Runtime *rt, Value x, int32_t partitions) {
    Graph *graph = deferred_graph(rt);
    return wrapped_like(rt, node_place(graph, deferred_node(rt, x, rows_of(x), cols_of(x)), partitions), x);
}

static Value drm(Call *call) {
    Value x = call->args[0];
    if (!is_number(x) && !has_class(x))
        raise_error(call->rt, "a DRM holds numbers, and 'x' is of type '%s'", type_name(type_of(x)));
    bool is_default = is_null(call->args[1]);
    int32_t partitions = is_default ? default_partitions(rows_of(x), cols_of(x)) : integer_argument(call, 1);
    if (partitions < 1) raise_invalid_argument(call, 1);
    Placement now = placement_of(x);
    bool is_so_already = now.tag && !now.by_columns && (is_default || now.partitions == partitions);
    return is_so_already || !has_cells(x) ? x : placed(call->rt, x, partitions);
}

static Value is_drm(Call *call) { return logical_value(placement_of(call->args[0]).tag != 0); }

static Value npartitions(Call *call) {
    Placement placement = placement_of(call->args[0]);
    return integer_value(placement.tag ? placement.partitions : 1);
}

static Value collect(Call *call) {
    Value x = call->args[0];
    if (!has_cells(x)) return x;
    vector_cells(call->rt, x);
    return placement_of(x).tag ? placed(call->rt, x, 0) : x;
}

static Value checkpoint(Call *call) {
    static const char *const hints[] = {"MEMORY_AND_DISK", "MEMORY_ONLY", "DISK_ONLY", "NONE", NULL};
    Runtime *rt = call->rt;
    Value x = call->args[0];
    Hint hint = (Hint)choice_argument(call, 1, hints);
    if (!has_cells(x) || !is_object(x)) return x;
    if (placement_of(x).tag) return wrapped_like(rt, checkpoint_node(rt, x, hint), x);
    vector_cells(rt, x);
    const Vector *vector = as_vector(x);
    if (!vector->buffer) return x;
    Block block = block_of_matrix(vector->buffer, vector->data, rows_of(x), cols_of(x), cell_of_type(type_of(x)));
    Node *barrier = node_leaf(deferred_graph(rt), NODE_CHECKPOINT, type_of(x), block);
    Value result = wrapped_like(rt, barrier, x);
    vector_cells(rt, result);
    return result;
}

// Any other stored value has dropped its recipe, so its memory goes when the last variable lets go of it.
static Value uncache(Call *call) {
    if (placement_of(call->args[0]).tag) drop_checkpoint(call->rt, node_resolve(as_vector(call->args[0])->node));
    pool_trim(call->rt->pool);
    return call->args[0];
}

BUILTINS(placement) = {
    {"drm", "x, partitions = NULL", drm, GENERIC,
     "A distributed row matrix (DRM): a view of x that is cut into partitions of rows. Every operation means the same "
     "on it as on x.",
     "colSums(drm(matrix(1:6, 3), 2))"},
    {"repartition", "x, partitions", drm, GENERIC, "The same matrix as a DRM with this many partitions.",
     "collect(repartition(drm(diag(3)), 2))"},
    {"is.drm", "x", is_drm, GENERIC, "Whether x is a distributed row matrix.",
     "# not in R\nis.drm(drm(diag(3)) %*% 1:3)"},
    {"npartitions", "x", npartitions, GENERIC, "The number of a DRM's partitions, and 1 for an in-core value.",
     "# not in R\nnpartitions(drm(diag(4), 2))"},
    {"collect", "x", collect, GENERIC, "Computes x, and gives it as an in-core value.", "collect(drm(diag(2)) * 3)"},
    {"checkpoint", "x, hint = \"MEMORY_AND_DISK\"", checkpoint, GENERIC,
     "Computes x now and keeps it. Nothing is optimized across a checkpoint. A DRM is kept as the hint says: "
     "MEMORY_AND_DISK, MEMORY_ONLY (dropped when memory is short, and then computed again), DISK_ONLY or NONE.",
     "X <- checkpoint(drm(diag(2)) + 1); t(X) %*% X"},
    {"uncache", "x", uncache, INVISIBLE,
     "Drops a MEMORY_ONLY checkpoint, and returns unused memory to the system. Other cells go when no variable "
     "holds them.",
     "uncache(checkpoint(diag(2)))"},
    {0},
};
