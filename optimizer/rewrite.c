// Applies the rules.
#include "optimizer/rewrite.h"

#include <stdlib.h>

#include "optimizer/chain.h"
#include "optimizer/filter.h"
#include "optimizer/pattern.h"
#include "optimizer/pushdown.h"

// More rewrites than this, each of the result of the one before, can only be a cycle.
enum { NESTING_LIMIT = 1000 };

typedef struct ParsedRule {
    const Rule *row;
    Pattern from, to;
} ParsedRule;

struct RuleSet {
    int count;
    ParsedRule rules[];
};

typedef struct Rewriter {
    Graph *graph;
    const RuleSet *rules;
    uint64_t walk;
    int nesting;
    Rewriting result;
} Rewriter;

// A rewrite that holds for every operator of a kind, and so is code and not a row.
typedef struct Routine {
    Firing firing;
    Node *(*apply)(Graph *graph, Node *node);
} Routine;

const Firing CHAIN_ORDER = {"chain-order", "X %*% Y %*% Z", "X %*% (Y %*% Z)",
                            "the cheapest order, with inverses applied by solving"};

static const Routine ROUTINES[] = {
    {{"push-down", "f(X)[i, j]", "f(X[i, j])", "only the cells asked for are computed"}, push_down},
    {{"filter-as-mask", "sum(f(X[M, ]))", "sum(ifelse(M, f(X), 0))", "the rows need not be gathered"},
     mask_instead_of_filter},
};

const Firing *routine_at(size_t index) {
    return index < sizeof ROUTINES / sizeof *ROUTINES ? &ROUTINES[index].firing : NULL;
}

static bool is_switched_off(const Runtime *rt, const char *name) {
    size_t length = strlen(name);
    for (const char *item = rt->options.rules_off; item && *item; item += *item == ',') {
        size_t item_length = strcspn(item, ",");
        if (item_length == length && strncmp(item, name, length) == 0) return true;
        item += item_length;
    }
    return false;
}

RuleSet *rule_set_new(Runtime *rt, const Rule *table) {
    size_t rows = 0;
    while (table[rows].name) rows++;
    size_t size = sizeof(RuleSet) + rows * sizeof(ParsedRule);
    RuleSet *parsed = scratch_zeros(rt, 1, size);
    for (const Rule *row = table; row->name; row++) {
        if (is_switched_off(rt, row->name)) continue;
        ParsedRule *rule = &parsed->rules[parsed->count++];
        rule->row = row;
        pattern_parse(rt, row->from, &rule->from);
        pattern_parse(rt, row->to, &rule->to);
    }
    RuleSet *rules = malloc(size);
    if (!rules) raise_out_of_memory(rt);
    return memcpy(rules, parsed, size);
}

static Node *apply_first_rule(Rewriter *rewriter, Node *node, Firing *firing) {
    Match match = {rewriter->graph, node};
    for (int i = 0; i < rewriter->rules->count; i++) {
        const ParsedRule *rule = &rewriter->rules->rules[i];
        const Rule *row = rule->row;
        if (!pattern_match(&rule->from, row->exactness == ROUNDING, &match)) continue;
        if (row->guard && !row->guard(&match)) continue;
        *firing = (Firing){row->name, row->from, row->to, row->reason};
        return pattern_build(&rule->to, &match);
    }
    for (const Routine *routine = ROUTINES; routine < ROUTINES + sizeof ROUTINES / sizeof *ROUTINES; routine++) {
        *firing = routine->firing;
        Node *equal = routine->apply(rewriter->graph, node);
        if (equal && !is_switched_off(rewriter->graph->rt, firing->name)) return equal;
    }
    return NULL;
}

static Node *image_of(Rewriter *rewriter, Node *node);

// Its inputs are optimized already.
static Node *rewrite_top(Rewriter *rewriter, Node *node) {
    Graph *graph = rewriter->graph;
    graph->line = node->line;
    Firing firing;
    Node *equal = apply_first_rule(rewriter, node, &firing);
    if (!equal) return node;
    equal = node_broadcast(graph, node_cast(graph, node_type(node), equal), node_rows(node), node_cols(node));
    if (equal == node) return node;
    LIST_ADD(graph->rt, rewriter->result.firings, firing);
    if (++rewriter->nesting > NESTING_LIMIT) raise_error(graph->rt, "the rule '%s' is part of a cycle", firing.name);
    Node *image = image_of(rewriter, equal);
    rewriter->nesting--;
    return image;
}

static Node *rewrite_node(Rewriter *rewriter, Node *node) {
    Node *inputs[NODE_INPUT_LIMIT] = {0};
    bool changed = false;
    for (int i = 0; i < node_arity(node); i++) {
        inputs[i] = image_of(rewriter, node_input(node, i));
        changed |= inputs[i] != node->inputs[i];
    }
    if (!changed) return rewrite_top(rewriter, node);
    Node *rebuilt = node_rebuild(rewriter->graph, node, inputs);
    if (rebuilt->reads < node->reads) rebuilt->reads = node->reads;
    return image_of(rewriter, rebuilt);
}

static Node *image_of(Rewriter *rewriter, Node *node) {
    if (node_arity(node) == 0) return node;
    if (node->walk == rewriter->walk) return node->image;
    Node *image = rewrite_node(rewriter, node);
    node->walk = rewriter->walk;
    node->image = image;
    if (image != node) {
        LIST_ADD(rewriter->graph->rt, rewriter->result.originals, node);
        LIST_ADD(rewriter->graph->rt, rewriter->result.images, image);
    }
    return image;
}

Rewriting rewrite(Graph *graph, const RuleSet *rules, Node **roots, int root_count) {
    Rewriter rewriter = {graph, rules};
    if (!is_switched_off(graph->rt, CHAIN_ORDER.name)) order_chains(graph, roots, root_count, &rewriter.result);
    rewriter.walk = graph_new_walk(graph);
    for (int i = 0; i < root_count; i++) roots[i] = image_of(&rewriter, node_resolve(roots[i]));
    return rewriter.result;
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
