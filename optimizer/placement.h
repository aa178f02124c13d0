// Which results of a DRM are DRMs, and whether they keep its partitioning.
#pragma once

#include "optimizer/node.h"

Placement infer_placement(Graph *graph, const Node *node);
// It depends on the data alone, and not on the number of threads or ranks.
int32_t default_partitions(int64_t rows, int64_t cols);

// As a node's `reads`: a checkpoint has asked that it be computed again at each use.
enum { NEVER_KEPT = 1 << 30 };
