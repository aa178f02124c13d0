// The numbers that a node's cells can be, as far as its recipe alone tells, and so whether its operator can warn.
#pragma once

#include "optimizer/node.h"

// From the ranges of the inputs, which a new node has.
ValueRange infer_range(const Node *node);
// Whether its own operator could give a warning, had it not given one yet.
bool node_operator_can_warn(const Node *node);
