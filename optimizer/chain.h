// Orders chains of products by cost. It sees through transposes, applies inverses by solving, distributes over
// sums, and takes sums of products as products with ones. All of this holds for finite operands only.
#pragma once

#include "optimizer/rewrite.h"

// Replaces each root by an equal whose products are ordered, and adds what it did to the rewriting. The nodes' `usage`
// must be up to date.
void order_chains(Graph *graph, const RuleSet *rules, Node **roots, int root_count, Rewriting *rewriting);
