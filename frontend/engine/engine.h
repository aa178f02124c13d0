// The state behind deferred values, shared by the files that build, force and report on them.
#pragma once

#include "backends/passes.h"
#include "frontend/deferred.h"
#include "frontend/engine/spilling.h"
#include "optimizer/rewrite.h"
#include "physical/planner.h"

typedef struct EngineCounters {
    int64_t passes; // scans of large data
    int64_t rules_fired;
    double bytes_read, bytes_stored, seconds; // by those scans
} EngineCounters;

typedef struct Engine {
    Graph graph;
    RuleSet *rules; // parsed at first use
    PlanCache plans;
    Machine machine;
    struct Cluster *cluster; // NULL unless this process is one of several ranks
    EngineCounters counters;
    Droppables droppables;
    bool has_new_leaf; // a large stored vector has joined the graph since the last result was wrapped
} Engine;

// ---- force.c

// Stores the nodes, which something other than the graph must hold. Live small results that read the same data join
// their passes. It settles the graph, and may raise errors and warnings.
void compute_nodes(Runtime *rt, Node *const *nodes, int count);
// Stores one such node, and returns the KernelWarning bits of its recipe in place of giving the warnings.
unsigned compute_for_warnings(Runtime *rt, Node *node);
// Keeps the nodes until the current scope closes.
void hold_for_scope(Runtime *rt, NodeList nodes);
// The logical plan before and after the rules, and the physical plan. Nothing is computed.
void explain_node(Text *text, Node *node);

// ---- lone.c

// Stores the node with no plan, where it is one cheap operator on a few stored cells. Returns whether it was.
bool compute_if_lone(Runtime *rt, Node *node);

// ---- limits.c

// Computes what a new result would otherwise leave too deep, too costly in memory, or needlessly pending.
void bound_pending_work(Runtime *rt, Node *result);
// Notes that a small part of the node is wanted, and stores all of it where that has happened often, or
// where the part would otherwise not keep its bits. `is_kept` says that its value outlives this use.
void note_peek(Runtime *rt, Node *node, bool is_kept);
// For an element-wise result, before it is wrapped: where a handler could hear its warnings, they decide what the
// script does next, so they are given now. Returns the node, which then lives until the current scope closes.
Node *with_warnings_settled(Runtime *rt, Node *result);
// The unshare hook.
void release_readers(Runtime *rt, Vector *vector);

// ---- stats.c

void count_pass(EngineCounters *counters, double bytes_read, double bytes_stored, double seconds);
// Counts a pass that has just run, before its outputs are committed. With --stats, keeps it for the final report.
void record_pass(const Request *request, const Plan *plan, const Pass *pass, double seconds);
