// What is known of a node's cells, from its recipe or from a look at stored data.
#pragma once

#include "optimizer/node.h"

// Whether every cell is known to be finite. Stored cells are scanned once, and the answer is kept.
bool node_is_finite(Graph *graph, Node *node);
