// Logical plans as text.
#pragma once

#include "optimizer/rewrite.h"
#include "runtime/text/text.h"

// The operator's name, such as "OpAtB" or "OpUnary exp".
void describe_operator(Text *text, const Node *node);
// One line for each node that the roots reach, inputs first. A node is called %n, where n is its `index` plus 1 in
// nodes_in_order().
void describe_dag(Text *text, Graph *graph, Node *const *roots, int root_count);
// Each rule that fired, with its estimated costs.
void describe_firings(Text *text, const Rewriting *rewriting);
