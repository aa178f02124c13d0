// The rule engine: rewrites a DAG from its leaves up, until no rule applies. Stored nodes, and so checkpoints, are
// where it stops. The early rules go first, then chains are ordered, and then the late rules go.
#pragma once

#include "optimizer/list.h"
#include "optimizer/rules.h"

// The parsed rule table.
typedef struct RuleSet RuleSet;

// Leaves out the rules that the options switch off. Release the result with free().
RuleSet *rule_set_new(Runtime *rt, const Rule *table);
// One of STAGE_CHAINS, or NULL where it is switched off.
const Rule *chain_rule_named(const RuleSet *rules, const char *name);

typedef struct Firing {
    const Rule *rule;
    double cost_before, cost_after; // of the steps that changed: see optimizer/costs.h
} Firing;

// Lives in the current scope, and its nodes until graph_settle().
typedef struct Rewriting {
    NodeList originals, images; // the nodes that changed, and what each became
    LIST(Firing) firings;
    NodeList doubts; // pending nodes that are worth computing first, since much is saved if they prove finite
} Rewriting;

// Replaces each root by its optimized equal. Only chains get their costs unless `with_costs` is set.
Rewriting rewrite(Graph *graph, const RuleSet *rules, Node **roots, int root_count, bool with_costs);
// Notes what a node became, if that is another.
void rewriting_add(Graph *graph, Rewriting *rewriting, Node *original, Node *image);
// Forwards the originals to their images, so that a value that is computed again gets the same bits.
void rewriting_adopt(Graph *graph, const Rewriting *rewriting);
