// Which results of a DRM are DRMs, and whether they keep its partitioning.
#pragma once

#include "optimizer/node.h"

Placement infer_placement(Graph *graph, const Node *node);
// It depends on the data alone, and not on the number of threads or ranks.
int32_t default_partitions(int64_t rows, int64_t cols);
