// Turns an optimized DAG into a plan.
#pragma once

#include "optimizer/list.h"
#include "physical/plan.h"
#include "runtime/text/text.h"

// What a plan depends on. It lives in the current scope.
typedef struct Request {
    Graph *graph;
    NodeList nodes; // from nodes_in_order()
    bool *is_root;
    bool *is_live; // something outside this DAG refers to it, so it may be wanted again
    double spare_bytes;
} Request;

// The graph must be settled, so that counts tell what is live.
Request request_new(Graph *graph, Node *const *roots, int root_count);
// The result lives in the current scope.
const Plan *plan_new(const Request *request);

// Whether a live node of the DAG would give a part of itself, computed alone, other bits than it gives the whole.
bool has_live_indivisible(const Request *request);

// Plans by the shape of their DAGs, so that a loop plans once.
enum { PLAN_CACHE_SIZE = 64 };
typedef struct PlanCache {
    struct CachedPlan {
        uint64_t key[2];
        Plan *plan;
    } entries[PLAN_CACHE_SIZE];
    int next; // to be replaced
    int64_t hits, misses;
} PlanCache;

// The result is valid until the next call, or the end of the current scope.
const Plan *plan_cached(PlanCache *cache, const Request *request);
void plan_cache_close(PlanCache *cache);

// The passes, with the reason for each physical operator.
void describe_plan(Text *text, const Request *request, const Plan *plan);
const char *reason_text(Reason reason);
