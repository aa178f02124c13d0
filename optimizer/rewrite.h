// The rule engine: rewrites a DAG from its leaves up, until no rule applies. Stored nodes, and so checkpoints, are
// where it stops.
#pragma once

#include "optimizer/list.h"
#include "optimizer/rules.h"

// The parsed rule table.
typedef struct RuleSet RuleSet;

// Leaves out the rules that the options switch off. Release the result with free().
RuleSet *rule_set_new(Runtime *rt, const Rule *table);

typedef struct Firing {
    const char *name, *from, *to, *reason;
    double cost_before, cost_after; // estimates, in multiplications
} Firing;

// The rewrites that are code and not rows of the table.
extern const Firing CHAIN_ORDER;
// The others, from 0, and then NULL.
const Firing *routine_at(size_t index);

// Lives in the current scope, and its nodes until graph_settle().
typedef struct Rewriting {
    NodeList originals, images; // the nodes that changed, and what each became
    LIST(Firing) firings;
    NodeList doubts; // pending nodes that are worth computing first, since much is saved if they prove finite
} Rewriting;

// Replaces each root by its optimized equal.
Rewriting rewrite(Graph *graph, const RuleSet *rules, Node **roots, int root_count);
// Forwards the originals to their images, so that a value that is computed again gets the same bits.
void rewriting_adopt(Graph *graph, const Rewriting *rewriting);
