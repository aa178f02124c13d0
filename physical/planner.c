// Decides which nodes get blocks, gathers their tasks into as few passes as their order allows, and chooses between
// storing and recomputing what is shared.
#include "physical/draft.h"

// In cycles for each cell. A little arithmetic is hidden by the wait for memory.
static const double READ_CYCLES = 1.2, STORE_CYCLES = 4, HIDDEN_CYCLES = 0.75;
// A live result that is at most this share of what its pass reads is kept on the chance that it is wanted again.
static const double SMALL_SHARE = 0.125;

typedef enum Need { NEED_NONE, NEED_PERHAPS, NEED_CERTAIN } Need;

// Of computing a node from what is stored.
typedef struct Cost {
    double arithmetic, reading;
} Cost;

typedef struct Planner {
    const Request *request;
    Runtime *rt;
    Item *items;
    int count;
    int32_t round;
    double spare_bytes;
    Need *needs; // after the current pass
    Cost *costs;
    bool *in_pass; // it is an output of the current pass
    LIST(Pass) passes;
    LIST(Step) steps;
    LIST(Output) outputs;
} Planner;

static bool is_pending_target(const Item *item) { return item->is_target && !item->is_stored; }

// Whether this is the current round's first visit.
static bool first_visit(const Planner *planner, Item *item, bool flipped) {
    if (item->round != planner->round) item->visited[0] = item->visited[1] = false;
    item->round = planner->round;
    if (item->visited[flipped]) return false;
    return item->visited[flipped] = true;
}

// The item whose block a use reads, or NULL where it streams a recipe. A constant's slot always holds its number.
static Item *block_read_by(Use use) {
    Item *base = window_base(use.item);
    if (use.access == ACCESS_WHOLE)
        return node_is(base->node, NODE_CONSTANT) && node_cells(base->node) == 1 ? NULL : base;
    return base->is_stored ? base : can_stream(use.item, use.access == ACCESS_COLUMNS) ? NULL : use.item;
}

// ---- Targets

static void find_targets(Planner *planner, Uses uses);

static void require(Planner *planner, Item *item, Reason reason) {
    if (item->is_stored || item->is_target) return;
    item->is_target = true;
    bool is_summary = item->method == METHOD_SINK || item->method == METHOD_WIDE_SINK;
    item->reason = item->method == METHOD_BLAS ? REASON_LARGE_PRODUCT : is_summary ? REASON_SUMMARY : reason;
    find_targets(planner, task_uses(item));
}

static void find_targets(Planner *planner, Uses uses) {
    for (const Use *use = uses.uses; use < uses.uses + uses.count; use++) {
        Item *source = block_read_by(*use);
        bool flipped = use->access == ACCESS_COLUMNS;
        if (source)
            require(planner, source, use->access == ACCESS_WHOLE ? REASON_NEEDED_WHOLE : REASON_OTHER_AXIS);
        else if (use->access != ACCESS_WHOLE && first_visit(planner, use->item, flipped))
            find_targets(planner, stream_uses(use->item, flipped));
    }
}

static bool are_ready(Planner *planner, Uses uses) {
    for (const Use *use = uses.uses; use < uses.uses + uses.count; use++) {
        Item *source = block_read_by(*use), *item = use->item;
        bool flipped = use->access == ACCESS_COLUMNS;
        if (source && !source->is_stored) return false;
        if (source || use->access == ACCESS_WHOLE) continue;
        if (first_visit(planner, item, flipped)) item->ready[flipped] = are_ready(planner, stream_uses(item, flipped));
        if (!item->ready[flipped]) return false;
    }
    return true;
}

// ---- Tasks that share a pass

static int64_t task_length(Item *task) {
    Use use = task_uses(task).uses[0];
    return use.access == ACCESS_WHOLE ? 0 : length_along(use.item->node, use.access == ACCESS_COLUMNS);
}

static bool is_scan(Item *task) {
    Uses uses = task_uses(task);
    for (int i = 0; i < uses.count; i++)
        if (uses.uses[i].item->streams_large) return true;
    return false;
}

// A forest over the ready tasks, by their places in that list.
typedef struct Groups {
    Item **tasks;
    int *parents;
    int count;
} Groups;

static int group_of(const Groups *groups, int task) {
    while (groups->parents[task] != task) task = groups->parents[task] = groups->parents[groups->parents[task]];
    return task;
}

static void join(const Groups *groups, int a, int b) {
    Item *first = groups->tasks[a], *second = groups->tasks[b];
    if (first->method > METHOD_SINK || second->method > METHOD_SINK || task_length(first) != task_length(second))
        return;
    a = group_of(groups, a);
    b = group_of(groups, b);
    groups->parents[a > b ? a : b] = a > b ? b : a;
}

// Joins the task to those that stream any of the same nodes or blocks.
static void claim(Planner *planner, const Groups *groups, int task, Uses uses) {
    for (const Use *use = uses.uses; use < uses.uses + uses.count; use++) {
        if (use->access == ACCESS_WHOLE) continue;
        Item *source = block_read_by(*use), *item = source ? source : use->item;
        bool flipped = use->access == ACCESS_COLUMNS;
        if (item->round == planner->round) join(groups, task, item->group);
        item->group = task;
        if (first_visit(planner, item, flipped) && !source) claim(planner, groups, task, stream_uses(item, flipped));
    }
}

// Small tasks go first, since each may let another scan join the next pass.
static Groups ready_tasks(Planner *planner) {
    Groups groups = {(Item **)scratch(planner->rt, planner->count, sizeof(Item *)),
                     SCRATCH(planner->rt, int, planner->count)};
    planner->round++;
    bool only_small = false;
    for (Item *item = planner->items; item < planner->items + planner->count; item++) {
        if (!is_pending_target(item) || (only_small && is_scan(item)) || !are_ready(planner, task_uses(item))) continue;
        if (!only_small && !is_scan(item)) {
            only_small = true;
            groups.count = 0;
        }
        groups.parents[groups.count] = groups.count;
        groups.tasks[groups.count++] = item;
    }
    planner->round++;
    for (int i = 0; i < groups.count; i++) claim(planner, &groups, i, task_uses(groups.tasks[i]));
    return groups;
}

// ---- Storing or recomputing

static void estimate_costs(Planner *planner) {
    for (int i = 0; i < planner->count; i++) {
        Item *item = &planner->items[i];
        Cost *cost = &planner->costs[i];
        *cost = (Cost){0, READ_CYCLES * node_bytes(item->node) / sizeof(double)};
        if (window_base(item)->is_stored) continue;
        *cost = (Cost){operator_cycles(item->node), 0};
        for (int k = 0; k < node_arity(item->node); k++) {
            if (k > 0 && item_input(item, k) == item_input(item, 0)) continue;
            Cost input = planner->costs[node_input(item->node, k)->index];
            cost->arithmetic += input.arithmetic;
            cost->reading = fmax(cost->reading, input.reading);
        }
    }
}

// Without knowing how often it will be wanted, store it once recomputing has cost as much as storing would.
static bool is_worth_storing(const Planner *planner, const Item *item, Need need) {
    const Node *node = item->node;
    Cost cost = planner->costs[node->index];
    if (item->is_target) return true;
    if (need == NEED_NONE || node_is_window(node) || cost.arithmetic == 0) return false;
    if (!node_is_large(node)) return true;
    if (node_bytes(node) > planner->spare_bytes) return false;
    double cells = (double)node_cells(node), own_reading = READ_CYCLES * node_bytes(node) / sizeof(double);
    double saving = cost.arithmetic + fmax(cost.reading - own_reading, 0) - HIDDEN_CYCLES * cells;
    bool is_expected = need == NEED_CERTAIN || own_reading <= SMALL_SHARE * cost.reading;
    return saving * (item->reads + is_expected) >= STORE_CYCLES * cells;
}

// Goes from users to inputs, so that nothing is kept for the sake of a node that is kept itself.
static void keep_what_pays(Planner *planner, Draft *draft) {
    estimate_costs(planner);
    for (int i = 0; i < planner->count; i++)
        planner->needs[i] = planner->request->is_live[i] ? NEED_PERHAPS : NEED_NONE;
    for (int i = planner->count - 1; i >= 0; i--) {
        Item *item = &planner->items[i];
        if (item->is_stored || planner->in_pass[i]) continue;
        Need need = item->is_target ? NEED_CERTAIN : planner->needs[i];
        if ((item->steps[0] != NONE || item->steps[1] != NONE) && is_worth_storing(planner, item, need)) {
            if (!item->is_target) item->reason = REASON_CHEAPER_TO_KEEP;
            lower_store(draft, item, item->steps[0] == NONE);
            planner->spare_bytes -= node_bytes(item->node);
            continue;
        }
        for (int k = 0; k < node_arity(item->node); k++) {
            Need *input = &planner->needs[node_input(item->node, k)->index];
            if (need > *input) *input = need;
        }
    }
}

static void reuse_dead_block(Planner *planner, Draft *draft, int store) {
    Output *output = &draft->outputs.items[draft->steps.items[store].output];
    const Node *node = planner->items[output->slot].node;
    if (!node_is_large(node)) return;
    for (int i = 0; i < store && output->reuses == NONE; i++) {
        int slot = draft->steps.items[i].view.slot;
        if (slot == NONE || !planner->items[slot].is_stored || planner->needs[slot] != NEED_NONE) continue;
        const Node *dead = planner->items[slot].node;
        if (!same_shape(dead, node) || node_cell_type(dead) != node_cell_type(node)) continue;
        if (!can_overwrite(draft, store, slot)) continue;
        output->reuses = slot;
        planner->needs[slot] = NEED_CERTAIN;
    }
}

// ---- Passes

static void add_pass(Planner *planner, Draft *draft) {
    draft->pass.first_step = planner->steps.count;
    draft->pass.step_count = draft->steps.count;
    draft->pass.first_output = planner->outputs.count;
    draft->pass.output_count = draft->outputs.count;
    LIST_ADD(planner->rt, planner->passes, draft->pass);
    for (int i = 0; i < draft->steps.count; i++) LIST_ADD(planner->rt, planner->steps, draft->steps.items[i]);
    for (int i = 0; i < draft->outputs.count; i++) {
        LIST_ADD(planner->rt, planner->outputs, draft->outputs.items[i]);
        planner->items[draft->outputs.items[i].slot].is_stored = true;
    }
    for (Item *item = planner->items; item < planner->items + planner->count; item++) {
        item->reads += item->steps[0] != NONE || item->steps[1] != NONE;
        item->steps[0] = item->steps[1] = NONE;
    }
}

static void plan_pass(Planner *planner, const Groups *groups, int leader) {
    Draft draft = {planner->request, planner->items, .pass.length = task_length(groups->tasks[leader])};
    for (int i = leader; i < groups->count; i++) {
        Item *task = groups->tasks[i];
        if (group_of(groups, i) != leader || task->is_stored) continue;
        draft.pass.is_scan |= is_scan(task);
        planner->in_pass[task->node->index] = true;
        lower_task(&draft, task);
    }
    if (draft.outputs.count == 0) return;
    if (draft.pass.kind == PASS_TILES) {
        keep_what_pays(planner, &draft);
        lay_out(&draft);
        for (int i = 0; i < draft.steps.count; i++)
            if (draft.steps.items[i].kind == STEP_STORE) reuse_dead_block(planner, &draft, i);
    }
    add_pass(planner, &draft);
}

static char *append(char *to, const void *items, int count, size_t size) {
    return count > 0 ? (char *)memcpy(to, items, (size_t)count * size) + (size_t)count * size : to;
}

static const Plan *flat_plan(const Planner *planner) {
    size_t bytes = sizeof(Plan) + (size_t)planner->passes.count * sizeof(Pass) +
                   (size_t)planner->steps.count * sizeof(Step) + (size_t)planner->outputs.count * sizeof(Output);
    Plan *plan = scratch(planner->rt, 1, bytes);
    *plan = (Plan){(int64_t)bytes, planner->count, planner->passes.count, planner->steps.count, planner->outputs.count};
    char *next = append((char *)plan->passes, planner->passes.items, planner->passes.count, sizeof(Pass));
    next = append(next, planner->steps.items, planner->steps.count, sizeof(Step));
    append(next, planner->outputs.items, planner->outputs.count, sizeof(Output));
    return plan;
}

const Plan *plan_new(const Request *request) {
    Runtime *rt = request->graph->rt;
    int count = request->nodes.count;
    Planner planner = {request,
                       rt,
                       choose_operators(request),
                       count,
                       1,
                       request->spare_bytes,
                       SCRATCH(rt, Need, count),
                       SCRATCH(rt, Cost, count),
                       scratch_zeros(rt, count, sizeof(bool))};
    for (int i = count - 1; i >= 0; i--)
        if (request->is_root[i]) require(&planner, &planner.items[i], REASON_REQUESTED);
    for (Groups groups = ready_tasks(&planner); groups.count > 0; groups = ready_tasks(&planner))
        for (int i = 0; i < groups.count; i++)
            if (group_of(&groups, i) == i) plan_pass(&planner, &groups, i);
    return flat_plan(&planner);
}

Request request_new(Graph *graph, Node *const *roots, int root_count) {
    Runtime *rt = graph->rt;
    NodeList nodes = nodes_in_order(graph, roots, root_count);
    PoolUsage usage = pool_usage(rt->pool);
    // Rounded down to a power of two, so that it seldom changes a plan's key.
    double spare_bytes = exp2(floor(log2((double)(usage.budget - usage.live) / 2 + 1)));
    Request request = {graph, nodes, scratch_zeros(rt, nodes.count, sizeof(bool)), SCRATCH(rt, bool, nodes.count),
                       spare_bytes};
    int32_t *uses = scratch_zeros(rt, nodes.count, sizeof *uses);
    for (int i = nodes.count - 1; i >= 0; i--) {
        const Node *node = nodes.items[i];
        request.is_live[i] = node->refs > uses[i];
        for (int k = 0; k < node_arity(node); k++)
            if (!node->inputs[k]->forward) uses[node->inputs[k]->index]++;
    }
    for (int i = 0; i < root_count; i++) request.is_root[node_resolve(roots[i])->index] = true;
    return request;
}
