// Carries partitioning tags through the operators. A result that keeps a DRM's long dimension keeps its tag, one that
// changes that dimension gets a new tag, and one that sums over it is in-core.
#include "optimizer/placement.h"

enum { PARTITION_CELLS = 1 << 21, FEWEST_PARTITIONS = 4, MOST_PARTITIONS = 4096 };

static const Placement IN_CORE = {0};

int32_t default_partitions(int64_t rows, int64_t cols) {
    int64_t count = rows * cols / PARTITION_CELLS;
    if (count < FEWEST_PARTITIONS) count = FEWEST_PARTITIONS;
    if (count > MOST_PARTITIONS) count = MOST_PARTITIONS;
    return (int32_t)(count <= rows ? count : rows > 0 ? rows : 1);
}

static Placement transposed_if(bool transposed, Placement placement) {
    if (placement.tag && transposed) placement.by_columns = !placement.by_columns;
    return placement;
}

static Placement if_cut_by(bool columns, Placement placement) {
    return placement.by_columns == columns ? placement : IN_CORE;
}

static bool keeps_long_dimension(const Node *node, const Node *input) {
    return input->placement.by_columns ? node_cols(node) == node_cols(input) : node_rows(node) == node_rows(input);
}

static Placement of_first_aligned_input(const Node *node) {
    for (int i = 0; i < node_arity(node); i++) {
        const Node *input = node_input(node, i);
        if (node_is_distributed(input) && keeps_long_dimension(node, input)) return input->placement;
    }
    return IN_CORE;
}

static Placement of_product(const Node *node) {
    Factors factors = node_factors(node);
    Placement left = if_cut_by(false, transposed_if(factors.left_transposed, factors.left->placement));
    return left.tag ? left : if_cut_by(true, transposed_if(factors.right_transposed, factors.right->placement));
}

static Placement cut_anew(Graph *graph, const Node *node) {
    for (int i = 0; i < node_arity(node); i++) {
        Placement placement = node_input(node, i)->placement;
        if (placement.tag) return (Placement){++graph->last_tag, placement.partitions, placement.by_columns};
    }
    return IN_CORE;
}

Placement infer_placement(Graph *graph, const Node *node) {
    if (node_arity(node) == 0) return IN_CORE;
    Placement first = node_input(node, 0)->placement;
    if (node_is_elementwise(node) || node_is_broadcast(node)) return of_first_aligned_input(node);
    if (node_is_product(node)) return of_product(node);
    switch (node_op(node)) {
    case NODE_PLACE: return (Placement){(uint32_t)node->form.tag, (int32_t)node->form.partitions, false};
    case NODE_AT: return transposed_if(true, first);
    case NODE_SUBSTITUTE:
    case NODE_ROW_REDUCE:
    case NODE_ROW_WHICH: return if_cut_by(false, first);
    case NODE_COL_REDUCE: return if_cut_by(false, transposed_if(true, first));
    case NODE_GATHER: return first.by_columns ? first : node_is_large(node) ? cut_anew(graph, node) : IN_CORE;
    case NODE_SLICE:
    case NODE_CBIND:
    case NODE_RBIND: {
        Placement kept = of_first_aligned_input(node);
        return kept.tag || (node_is(node, NODE_SLICE) && !node_is_large(node)) ? kept : cut_anew(graph, node);
    }
    default: return IN_CORE;
    }
}
