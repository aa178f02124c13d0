// Decides which nodes get blocks, gathers their tasks into as few passes as their order allows, and chooses between
// storing and recomputing what is shared.
#include "physical/draft.h"

#include "optimizer/memo.h"

#include "optimizer/placement.h"

// In cycles for each cell. A little arithmetic is hidden by the wait for memory.
static const double READ_CYCLES = 1.2, STORE_CYCLES = 4, HIDDEN_CYCLES = 0.75;
// A result of up to so many bytes takes the place of an earlier one that is still in cache.
static const double CACHED_BYTES = 4 << 20, CACHED_STORE_CYCLES = 1.5;
// A live result that is at most this share of what its pass reads is kept on the chance that it is wanted again.
static const double SMALL_SHARE = 0.125;

enum { REUSE_TRIALS = 64, SOURCE_LIMIT = 64 };

typedef enum Need { NEED_NONE, NEED_PERHAPS, NEED_CERTAIN } Need;

// Of computing a node from what is stored.
typedef struct Cost {
    double arithmetic;
    uint64_t sources; // a bit for each of the planner's `readings`
} Cost;

// What becomes of an item after the current pass. It is kept up to date as outputs are chosen, so that planning a pass
// takes time for its own items only.
typedef struct Future {
    int32_t users[NEED_CERTAIN + 1]; // by how much each needs it
    Need of_inputs;                  // as they have it on record
    bool is_output, is_overwritten;
    int32_t last_pass; // from 1, that it took part in, and to which `cost` belongs
    Cost cost;
} Future;

typedef struct Planner {
    const Request *request;
    Runtime *rt;
    Item *items;
    int count;
    int32_t round;
    double spare_bytes;
    Future *futures;
    LIST(Item *) involved;         // in the current pass, each after its inputs
    double readings[SOURCE_LIMIT]; // the cycles for each stored operand of that pass. Later ones share the last place.
    int source_count;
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
    int *next; // in the same group, or NONE. A group starts at its root, which is its first task.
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

static void link_members(const Groups *groups) {
    for (int i = 0; i < groups->count; i++) groups->next[i] = NONE;
    for (int i = groups->count - 1; i >= 0; i--) {
        int leader = group_of(groups, i);
        if (leader == i) continue;
        groups->next[i] = groups->next[leader];
        groups->next[leader] = i;
    }
}

// Small tasks go first, since each may let another scan join the next pass.
static bool find_ready_tasks(Planner *planner, Groups *groups) {
    groups->count = 0;
    planner->round++;
    bool only_small = false;
    for (Item *item = planner->items; item < planner->items + planner->count; item++) {
        if (!is_pending_target(item) || (only_small && is_scan(item)) || !are_ready(planner, task_uses(item))) continue;
        if (!only_small && !is_scan(item)) {
            only_small = true;
            groups->count = 0;
        }
        groups->parents[groups->count] = groups->count;
        groups->tasks[groups->count++] = item;
    }
    planner->round++;
    for (int i = 0; i < groups->count; i++) claim(planner, groups, i, task_uses(groups->tasks[i]));
    link_members(groups);
    return groups->count > 0;
}

// ---- Storing or recomputing

static Future *future_of(const Planner *planner, const Item *item) { return &planner->futures[item->node->index]; }

static Need need_of(const Planner *planner, const Item *item) {
    const int32_t *users = future_of(planner, item)->users;
    if (users[NEED_CERTAIN] > 0) return NEED_CERTAIN;
    return users[NEED_PERHAPS] > 0 || planner->request->is_live[item->node->index] ? NEED_PERHAPS : NEED_NONE;
}

// A need changes at most twice once the passes have begun, so all these calls together take linear time.
static void tell_inputs(const Planner *planner, Item *item) {
    Future *future = future_of(planner, item);
    Need before = future->of_inputs;
    future->of_inputs = future->is_output ? NEED_NONE : item->is_target ? NEED_CERTAIN : need_of(planner, item);
    for (int k = 0; k < node_arity(item->node) && future->of_inputs != before; k++) {
        Item *input = item_input(item, k);
        future_of(planner, input)->users[before]--;
        future_of(planner, input)->users[future->of_inputs]++;
        tell_inputs(planner, input);
    }
}

static void note_output(const Planner *planner, Item *item) {
    future_of(planner, item)->is_output = true;
    tell_inputs(planner, item);
}

static Cost cost_of_source(Planner *planner, const Node *node) {
    int place = (int)smaller(planner->source_count++, SOURCE_LIMIT - 1);
    planner->readings[place] = READ_CYCLES * node_bytes(node) / sizeof(double);
    return (Cost){0, UINT64_C(1) << place};
}

static double reading_cycles(const Planner *planner, Cost cost) {
    double cycles = 0;
    for (uint64_t rest = cost.sources; rest; rest &= rest - 1) cycles += planner->readings[__builtin_ctzll(rest)];
    return cycles;
}

// Lists the item and what it is computed from, and returns its cost.
static Cost involve(Planner *planner, Item *item) {
    Future *future = future_of(planner, item);
    if (future->last_pass == planner->passes.count + 1) return future->cost;
    Cost cost = {operator_cycles(item->node), 0};
    for (int k = 0; k < node_arity(item->node) && !item->is_stored; k++) {
        if (k > 0 && item_input(item, k) == item_input(item, 0)) continue;
        Cost input = involve(planner, item_input(item, k));
        cost = (Cost){cost.arithmetic + input.arithmetic, cost.sources | input.sources};
    }
    if (window_base(item)->is_stored) cost = cost_of_source(planner, item->node);
    LIST_ADD(planner->rt, planner->involved, item);
    future->last_pass = planner->passes.count + 1;
    return future->cost = cost;
}

static bool is_streamed(const Item *item) { return item->steps[0] != NONE || item->steps[1] != NONE; }

// Without knowing how often it will be wanted, store it once recomputing has cost as much as storing would.
static bool is_worth_storing(const Planner *planner, const Item *item) {
    const Node *node = item->node;
    Cost cost = future_of(planner, item)->cost;
    Need need = need_of(planner, item);
    if (item->is_target) return true;
    if (need == NEED_NONE || node->reads >= NEVER_KEPT || node_is_window(node) || cost.arithmetic == 0) return false;
    if (!node_is_large(node)) return true;
    if (node_bytes(node) > planner->spare_bytes) return false;
    double cells = (double)node_cells(node), own_reading = READ_CYCLES * node_bytes(node) / sizeof(double);
    double reading = reading_cycles(planner, cost);
    double saving = cost.arithmetic + fmax(reading - own_reading, 0) - HIDDEN_CYCLES * cells;
    double storing = cells * (node_bytes(node) <= CACHED_BYTES ? CACHED_STORE_CYCLES : STORE_CYCLES);
    bool is_expected = need == NEED_CERTAIN || own_reading <= SMALL_SHARE * reading;
    return saving * (item->reads + node_repeats(node) + is_expected) >= storing;
}

// Goes from users to inputs, so that nothing is kept for the sake of a node that is kept itself.
static void keep_what_pays(Planner *planner, Draft *draft) {
    for (int i = planner->involved.count - 1; i >= 0; i--) {
        Item *item = planner->involved.items[i];
        if (item->is_stored || future_of(planner, item)->is_output) continue;
        if (!is_streamed(item) || !is_worth_storing(planner, item)) continue;
        if (!item->is_target) item->reason = REASON_CHEAPER_TO_KEEP;
        lower_store(draft, item, item->steps[0] == NONE);
        note_output(planner, item);
        planner->spare_bytes -= node_bytes(item->node);
    }
}

static bool is_dead_after_pass(const Planner *planner, const Item *item) {
    return item->is_stored && need_of(planner, item) == NEED_NONE && !future_of(planner, item)->is_overwritten;
}

// Each trial goes through all the steps, so a pass has only a few.
static void reuse_dead_blocks(Planner *planner, Draft *draft) {
    const Step *steps = draft->steps.items;
    int trials = 0;
    for (int store = 0; store < draft->steps.count && trials < REUSE_TRIALS; store++) {
        if (steps[store].kind != STEP_STORE) continue;
        Output *output = &draft->outputs.items[steps[store].output];
        const Node *node = planner->items[output->slot].node;
        if (!node_is_large(node) || steps[store].view.rows * steps[store].view.cols < node_cells(node)) continue;
        trials++;
        for (int i = 0; i < store && output->reuses == NONE && trials < REUSE_TRIALS; i++) {
            int slot = steps[i].view.slot;
            if (slot == NONE || !is_dead_after_pass(planner, &planner->items[slot])) continue;
            const Node *dead = planner->items[slot].node;
            if (!same_shape(dead, node) || node_cell_type(dead) != node_cell_type(node)) continue;
            trials++;
            if (!can_overwrite(draft, store, slot)) continue;
            output->reuses = slot;
            planner->futures[slot].is_overwritten = true;
        }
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
    planner->source_count = 0;
    for (; planner->involved.count > 0; planner->involved.count--) {
        Item *item = planner->involved.items[planner->involved.count - 1];
        item->reads += is_streamed(item);
        item->steps[0] = item->steps[1] = NONE;
    }
}

static void plan_pass(Planner *planner, const Groups *groups, int leader) {
    Draft draft = {planner->request, planner->items, .pass.length = task_length(groups->tasks[leader])};
    for (int i = leader; i != NONE; i = groups->next[i]) {
        Item *task = groups->tasks[i];
        if (task->is_stored) continue;
        draft.pass.is_scan |= is_scan(task);
        note_output(planner, task);
        involve(planner, task);
        lower_task(&draft, task);
    }
    if (draft.outputs.count == 0) return;
    if (draft.pass.kind == PASS_TILES) {
        keep_what_pays(planner, &draft);
        lay_out(&draft);
        reuse_dead_blocks(planner, &draft);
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
                       scratch_zeros(rt, count, sizeof(Future))};
    for (int i = count - 1; i >= 0; i--)
        if (request->is_root[i]) require(&planner, &planner.items[i], REASON_REQUESTED);
    for (int i = count - 1; i >= 0; i--) tell_inputs(&planner, &planner.items[i]);
    Groups groups = {(Item **)scratch(rt, count, sizeof(Item *)), SCRATCH(rt, int, count), SCRATCH(rt, int, count)};
    while (find_ready_tasks(&planner, &groups))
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
        request.is_live[i] =
            node->refs > uses[i] || (node->lives > 0 && node_arity(node) > 0 && memo_has_room(graph, node));
        for (int k = 0; k < node_arity(node); k++)
            if (!node->inputs[k]->forward) uses[node->inputs[k]->index]++;
    }
    for (int i = 0; i < root_count; i++) request.is_root[node_resolve(roots[i])->index] = true;
    return request;
}
