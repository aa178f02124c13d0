// The plan cache. A key covers all that the planner looks at, and so neither the cells nor the values of constants.
#include "physical/planner.h"

#include <stdlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "optimizer/placement.h"

#include "optimizer/memo.h"

enum { MOST_READS = 8 };

// It has no padding.
typedef struct Signature {
    NodeForm form;
    int32_t inputs[NODE_INPUT_LIMIT];
    int32_t reads;
    bool is_root, is_live, is_distributed, by_columns, is_stored, row_major, is_packed, has_unit_stride;
} Signature;

static Signature signature_of(const Request *request, int index) {
    const Node *node = request->nodes.items[index];
    int64_t reads = (int64_t)node->reads + node_repeats(node);
    Signature signature = {.form = node->form,
                           .reads = reads < MOST_READS ? (int32_t)reads : MOST_READS + (node->reads >= NEVER_KEPT),
                           .is_root = request->is_root[index],
                           .is_live = request->is_live[index],
                           .is_distributed = node_is_distributed(node),
                           .by_columns = node->placement.by_columns};
    for (int i = 0; i < node_arity(node); i++) signature.inputs[i] = (int32_t)node_input(node, i)->index;
    if (node_is(node, NODE_CONSTANT) || node_is(node, NODE_PLACE)) signature.form.digest[0] = 0;
    if (!node_is_stored(node)) return signature;
    signature.form = (NodeForm){.type = node->form.type, .rows = node_rows(node), .cols = node_cols(node)};
    signature.reads = 0;
    signature.is_stored = true;
    signature.row_major = node->block.row_major;
    signature.is_packed = block_is_packed(&node->block);
    signature.has_unit_stride = node->block.stride == 1;
    return signature;
}

static XXH128_hash_t key_of(const Request *request) {
    Signature *signatures = SCRATCH(request->graph->rt, Signature, request->nodes.count);
    for (int i = 0; i < request->nodes.count; i++) signatures[i] = signature_of(request, i);
    return XXH3_128bits_withSeed(signatures, (size_t)request->nodes.count * sizeof *signatures,
                                 real_bits(request->spare_bytes) + request->graph->has_ranks);
}

const Plan *plan_cached(PlanCache *cache, const Request *request) {
    XXH128_hash_t key = key_of(request);
    for (const struct CachedPlan *entry = cache->entries; entry < cache->entries + PLAN_CACHE_SIZE; entry++) {
        if (entry->key[0] != key.low64 || entry->key[1] != key.high64 || !entry->plan) continue;
        cache->hits++;
        return entry->plan;
    }
    cache->misses++;
    const Plan *plan = plan_new(request);
    Plan *copy = malloc((size_t)plan->bytes);
    if (!copy) return plan;
    struct CachedPlan *entry = &cache->entries[cache->next];
    cache->next = (cache->next + 1) % PLAN_CACHE_SIZE;
    free(entry->plan);
    *entry = (struct CachedPlan){{key.low64, key.high64}, memcpy(copy, plan, (size_t)plan->bytes)};
    return plan;
}

void plan_cache_close(PlanCache *cache) {
    for (int i = 0; i < PLAN_CACHE_SIZE; i++) free(cache->entries[i].plan);
}
