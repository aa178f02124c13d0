// Applies the rules.
#include "optimizer/rewrite.h"

#include <stdlib.h>

#include "optimizer/chain.h"
#include "optimizer/costs.h"
#include "optimizer/pattern.h"
#include "optimizer/usage.h"
#include "runtime/text/text.h"

// More rewrites than this, each of the result of the one before, can only be a cycle, whose rules are among the last.
enum { NESTING_LIMIT = 2500, CYCLE_LIMIT = 64 };

typedef struct ParsedRule {
    const Rule *row;
    Pattern from, to; // empty where the rule is code
} ParsedRule;

// The rules that could apply to one operator in one stage, by their places, in order.
typedef struct Candidates {
    int count;
    uint8_t places[UINT8_MAX];
} Candidates;

struct RuleSet {
    int count;
    Candidates candidates[STAGE_EARLY + 1][NODE_OP_COUNT];
    ParsedRule rules[];
};

// A rewrite whose result is being rewritten.
typedef struct Nesting {
    const Rule *rule;
    const struct Nesting *outer;
    int depth;
} Nesting;

typedef struct Rewriter {
    Graph *graph;
    const RuleSet *rules;
    bool with_costs;
    Stage stage;
    uint64_t walk;
    const Nesting *nesting;
    Rewriting result;
} Rewriter;

// ---- The set

static const Rule *row_named(const Rule *table, const char *name, size_t length) {
    for (const Rule *row = table; row->name; row++)
        if (strlen(row->name) == length && strncmp(row->name, name, length) == 0) return row;
    return NULL;
}

static const bool *find_switched_off(Runtime *rt, const Rule *table, size_t rows) {
    bool *is_off = scratch_zeros(rt, (int64_t)rows, sizeof *is_off);
    for (const char *name = rt->options.rules_off; name && *name; name += *name == ',') {
        size_t length = strcspn(name, ",");
        const Rule *row = row_named(table, name, length);
        if (!row) raise_error(rt, "cannot switch off '%.*s': there is no such rule", (int)length, name);
        is_off[row - table] = true;
        name += length;
    }
    return is_off;
}

static void add_candidate(RuleSet *rules, int place) {
    const ParsedRule *rule = &rules->rules[place];
    for (Stage stage = STAGE_LATE; stage <= STAGE_EARLY; stage++)
        for (int op = 0; op < NODE_OP_COUNT; op++) {
            if (rule->row->stage != stage && rule->row->stage != STAGE_EITHER) continue;
            Candidates *candidates = &rules->candidates[stage][op];
            if (rule->row->apply || rule->from.terms[0].op == op)
                candidates->places[candidates->count++] = (uint8_t)place;
        }
}

RuleSet *rule_set_new(Runtime *rt, const Rule *table) {
    size_t rows = 0;
    while (table[rows].name) rows++;
    if (rows > UINT8_MAX) raise_error(rt, "there are more than %d rules", UINT8_MAX);
    const bool *is_off = find_switched_off(rt, table, rows);
    size_t size = sizeof(RuleSet) + rows * sizeof(ParsedRule);
    RuleSet *parsed = scratch_zeros(rt, 1, size);
    for (const Rule *row = table; row->name; row++) {
        if (is_off[row - table]) continue;
        ParsedRule *rule = &parsed->rules[parsed->count++];
        rule->row = row;
        if (row->apply || row->stage == STAGE_CHAINS) continue;
        pattern_parse(rt, row->from, &rule->from);
        pattern_parse(rt, row->to, &rule->to);
    }
    for (int i = 0; i < parsed->count; i++) add_candidate(parsed, i);
    RuleSet *rules = malloc(size);
    if (!rules) raise_out_of_memory(rt);
    return memcpy(rules, parsed, size);
}

const Rule *chain_rule_named(const RuleSet *rules, const char *name) {
    for (int i = 0; i < rules->count; i++)
        if (rules->rules[i].row->stage == STAGE_CHAINS && strcmp(rules->rules[i].row->name, name) == 0)
            return rules->rules[i].row;
    return NULL;
}

// ---- One rewrite

static Node *apply_rule(const ParsedRule *rule, Match *match) {
    const Rule *row = rule->row;
    if (!row->apply && !pattern_match(&rule->from, row->exactness != EXACT, match)) return NULL;
    if (row->guard && !row->guard(match)) return NULL;
    Node *equal = row->apply ? row->apply(match) : pattern_build(&rule->to, match);
    if (!equal) return NULL;
    const Node *root = match->root;
    return node_broadcast(match->graph, node_cast(match->graph, node_type(root), equal), node_rows(root),
                          node_cols(root));
}

static _Noreturn void raise_cycle(Runtime *rt, const Nesting *last) {
    Text names = text_new(rt);
    const Nesting *step = last;
    for (int i = 0; i < CYCLE_LIMIT; i++, step = step->outer) {
        const Nesting *same = last;
        while (same->rule != step->rule) same = same->outer;
        if (same == step) text_printf(&names, "%s'%s'", i ? ", " : "", step->rule->name);
    }
    raise_error(rt, "these rules make a cycle: %s", names.chars);
}

static Node *image_of(Rewriter *rewriter, Node *node);

static Node *fire(Rewriter *rewriter, const Rule *rule, const Node *node, Node *equal) {
    Firing firing = {rule};
    if (rewriter->with_costs) firing = (Firing){rule, cost_beside(node, equal), cost_beside(equal, node)};
    LIST_ADD(rewriter->graph->rt, rewriter->result.firings, firing);
    if (equal->usage.users == 0) equal->usage = node->usage;
    Nesting nesting = {rule, rewriter->nesting, rewriter->nesting ? rewriter->nesting->depth + 1 : 0};
    if (nesting.depth > NESTING_LIMIT) raise_cycle(rewriter->graph->rt, &nesting);
    rewriter->nesting = &nesting;
    Node *image = image_of(rewriter, equal);
    rewriter->nesting = nesting.outer;
    return image;
}

// Its match stays out of the frames of the recursion through the DAG.
__attribute__((noinline)) static const Rule *first_rule(Rewriter *rewriter, Node *node, Node **equal) {
    Match match = {rewriter->graph, node, rewriter->stage, &rewriter->result.doubts};
    rewriter->graph->line = node->line;
    const Candidates *candidates = &rewriter->rules->candidates[rewriter->stage][node_op(node)];
    for (int i = 0; i < candidates->count; i++) {
        const ParsedRule *rule = &rewriter->rules->rules[candidates->places[i]];
        *equal = apply_rule(rule, &match);
        if (*equal && *equal != node) return rule->row;
    }
    return NULL;
}

// ---- The DAG

static Node *rewrite_node(Rewriter *rewriter, Node *node) {
    Node *inputs[NODE_INPUT_LIMIT] = {0};
    for (int i = 0; i < node_arity(node); i++) inputs[i] = image_of(rewriter, node_input(node, i));
    Node *equal = node_with_inputs(rewriter->graph, node, inputs);
    if (equal != node) return image_of(rewriter, equal);
    const Rule *rule = first_rule(rewriter, node, &equal);
    return rule ? fire(rewriter, rule, node, equal) : node;
}

static Node *image_of(Rewriter *rewriter, Node *node) {
    if (node_arity(node) == 0) return node;
    if (node->walk == rewriter->walk) return node->image;
    Node *image = rewrite_node(rewriter, node);
    node->walk = rewriter->walk;
    node->image = image;
    rewriting_add(rewriter->graph, &rewriter->result, node, image);
    return image;
}

static void run_stage(Rewriter *rewriter, Stage stage, Node **roots, int root_count) {
    rewriter->stage = stage;
    rewriter->walk = graph_new_walk(rewriter->graph);
    for (int i = 0; i < root_count; i++) roots[i] = image_of(rewriter, node_resolve(roots[i]));
}

Rewriting rewrite(Graph *graph, const RuleSet *rules, Node **roots, int root_count, bool with_costs) {
    Rewriter rewriter = {graph, rules, with_costs};
    if (mark_usage(graph, roots, root_count)) {
        run_stage(&rewriter, STAGE_EARLY, roots, root_count);
        int changes = rewriter.result.originals.count;
        if (changes > 0) mark_usage(graph, roots, root_count);
        order_chains(graph, rules, roots, root_count, &rewriter.result);
        if (rewriter.result.originals.count > changes) mark_usage(graph, roots, root_count);
    }
    run_stage(&rewriter, STAGE_LATE, roots, root_count);
    return rewriter.result;
}

void rewriting_add(Graph *graph, Rewriting *rewriting, Node *original, Node *image) {
    if (image == original) return;
    LIST_ADD(graph->rt, rewriting->originals, original);
    LIST_ADD(graph->rt, rewriting->images, image);
}

void rewriting_adopt(Graph *graph, const Rewriting *rewriting) {
    Node **originals = rewriting->originals.items, **images = rewriting->images.items;
    int count = rewriting->originals.count;
    // Forwarding one frees its inputs, and one that was ordered as a chain may have been rewritten as well.
    for (int i = 0; i < count; i++) node_retain(originals[i]), node_retain(images[i]);
    for (int i = 0; i < count; i++)
        if (!originals[i]->forward && node_resolve(images[i]) != originals[i])
            node_forward(graph, originals[i], images[i]);
    for (int i = 0; i < count; i++) node_release(graph, originals[i]), node_release(graph, images[i]);
}
