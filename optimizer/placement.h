// Which results of a DRM are DRMs, and whether they keep its partitioning.
#pragma once

#include "optimizer/node.h"

Placement infer_placement(Graph *graph, const Node *node);
// It depends on the data alone, and not on the number of threads or ranks.
int32_t default_partitions(int64_t rows, int64_t cols);
// The first row of a partition, or for `index` equal to their number, the end of the last.
static inline int64_t partition_start(int64_t rows, int32_t partitions, int32_t index) {
    return rows / partitions * index + rows % partitions * index / partitions;
}
