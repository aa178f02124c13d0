// Decides whether a chain may be reordered, and builds the order that the search chose.
#include "optimizer/chain.h"

#include "optimizer/chain_search.h"
#include "optimizer/properties.h"
#include "optimizer/traits.h"

static const double LEAST_WORK = 1e5, WORTHWHILE = 0.9, MOST_DOUBTED_BYTES = 1 << 30;
// No product of factors' sizes may pass these, or one order could overflow or underflow where another does not.
static const double LARGEST_SAFE = 1e300, SMALLEST_SAFE = 1e-250;

static Node *image_of(Orderer *orderer, Node *node);

static void note_firing(const Orderer *orderer, const Rule *rule, double before, double after) {
    LIST_ADD(orderer->graph->rt, orderer->rewriting->firings, {rule, before, after});
}

// ---- Building

static Node *transposed(Graph *graph, Node *x) {
    return node_is(x, NODE_AT) ? node_input(x, 0) : node_transpose(graph, x);
}

static Node *oriented(Graph *graph, Factor x) { return x.transposed ? transposed(graph, x.node) : x.node; }

static Node *made(Orderer *orderer, Factor x) {
    return oriented(orderer->graph, (Factor){image_of(orderer, x.node), x.transposed});
}

static Node *multiply(Graph *graph, Node *x, Node *y) { return node_product(graph, NODE_AB, x, y); }

// So that other chains find it. Names are of whole nodes, so a transpose keeps its own.
static Node *named(const Orderer *orderer, const Interval *interval, Node *product) {
    if (interval->profile.traits & TRAIT_SYMMETRIC && !node_is_stored(product))
        node_set_traits(product, interval->profile.traits);
    node_name(orderer->graph, product, interval->name);
    product->named_in = orderer->walk;
    return product;
}

static Node *build(Orderer *orderer, const Chain *chain, int first, int last);

static Node *build_best(Orderer *orderer, Chain *chain) {
    chain_note_detours(orderer, chain);
    chain_search(orderer, chain);
    return build(orderer, chain, 0, chain->count - 1);
}

// x %*% y, in the best order of x's factors.
static Node *times(Orderer *orderer, Factor x, Node *y) {
    Link operand = given_link(factor_of(y, false));
    Chain *chain = chain_open(orderer, NULL, x, &operand);
    Node *product = build_best(orderer, chain);
    chain_close(orderer, chain);
    return product;
}

// What one input of a multiple or a sum becomes, where the whole is applied to y.
static Node *applied_term(Orderer *orderer, Factor x, int side, Node *y) {
    Graph *graph = orderer->graph;
    Node *term = node_input(x.node, side);
    if (!is_number_term(x.node, side)) return times(orderer, factor_of(term, x.transposed), y);
    term = image_of(orderer, term);
    if (facts_of(orderer, x.node)->kind == KIND_MULTIPLE) return term;
    Node *sums = node_transpose(graph, node_reduce(graph, NODE_COL_REDUCE, REDUCE_SUM, 0, y));
    return node_binary(graph, BINARY_MULTIPLY, term, sums);
}

// x %*% y, without making x.
static Node *apply(Orderer *orderer, Factor x, Node *y) {
    Graph *graph = orderer->graph;
    Kind kind = facts_of(orderer, x.node)->kind;
    if (kind == KIND_SPARSE) return node_sparse_product(graph, x.node, x.transposed, y);
    if (kind == KIND_INVERSE) return node_solve(graph, inverted_factors(x.node), x.transposed, 0, y);
    if (kind == KIND_PRODUCT) return times(orderer, x, y);
    Node *terms[NODE_INPUT_LIMIT] = {0};
    for (int side = 0; side < node_arity(x.node); side++) terms[side] = applied_term(orderer, x, side, y);
    return node_rebuild(graph, x.node, terms);
}

// The factors from `first` to `last`, times y.
static Node *build_core(Orderer *orderer, const Chain *chain, int first, int last, Node *y) {
    if (first > last) return y;
    const Link *link = &chain->links[first];
    if (first == last && !link->is_given) return times(orderer, link->factor, y);
    return multiply(orderer->graph, build(orderer, chain, first, last), y);
}

static Node *build_mirror(Orderer *orderer, const Chain *chain, int first, int last) {
    Graph *graph = orderer->graph;
    const Interval *interval = &chain->intervals[first][last];
    int split = interval->split;
    Node *left = build(orderer, chain, first, split), *right = transposed(graph, left);
    if (interval->way == WAY_ROOT) {
        note_firing(orderer, orderer->definite_form, interval->otherwise, interval->cost);
        Node *root = node_solve(graph, inverted_factors(chain->links[split + 1].factor.node), false, BY_ROOT, right);
        return multiply(graph, transposed(graph, root), root);
    }
    int core_end = last - (split - first) - 1;
    Node *rest = build_core(orderer, chain, split + 1, core_end, right);
    return multiply(graph, left, core_end > split ? named(orderer, &chain->intervals[split + 1][last], rest) : rest);
}

static Node *build_product(Orderer *orderer, const Chain *chain, int first, int last) {
    Graph *graph = orderer->graph;
    const Interval *interval = &chain->intervals[first][last];
    if (interval->way == WAY_MIRROR || interval->way == WAY_ROOT) return build_mirror(orderer, chain, first, last);
    if (interval->way == WAY_WRITTEN) return made(orderer, interval->written);
    if (interval->way == WAY_APPLY_FIRST)
        return apply(orderer, chain->links[first].factor, build(orderer, chain, first + 1, last));
    Node *left = build(orderer, chain, first, interval->split);
    if (interval->way == WAY_SPLIT) return multiply(graph, left, build(orderer, chain, interval->split + 1, last));
    return transposed(graph, apply(orderer, factor_flipped(chain->links[last].factor), transposed(graph, left)));
}

static Node *build(Orderer *orderer, const Chain *chain, int first, int last) {
    const Interval *interval = &chain->intervals[first][last];
    const Link *link = &chain->links[first];
    if (first == last) return link->is_given ? oriented(orderer->graph, link->factor) : made(orderer, link->factor);
    if (interval->way != WAY_FOUND) return named(orderer, interval, build_product(orderer, chain, first, last));
    note_firing(orderer, orderer->common_product, interval->otherwise, 0);
    return oriented(orderer->graph, interval->found);
}

// ---- Deciding

// Notes the pending operands that would have to be looked at, where that costs less than is to be saved.
static void doubt(const Orderer *orderer, Node *operand, double saving) {
    Node *node = factor_of(operand, false).node;
    if (node_is_finite(orderer->graph, node)) return;
    if (facts_of(orderer, node)->kind != KIND_PLAIN || node_is_window(node) || node_is(node, NODE_DIAGONAL)) {
        for (int i = 0; i < node_arity(node); i++) doubt(orderer, node_input(node, i), saving);
    } else if (!node_is_free(node) && node_bytes(node) <= MOST_DOUBTED_BYTES &&
               4 * CELL_MOVED * (double)node_cells(node) < saving) {
        LIST_ADD(orderer->graph->rt, orderer->rewriting->doubts, node);
    }
}

// Whether no order can meet NA, NaN or Inf, or lose a result that the written order keeps.
static bool is_safe(const Orderer *orderer, const Chain *chain, double saving) {
    double largest = 1, smallest = 1;
    for (const Link *link = chain->links; link < chain->links + chain->count; link++) {
        largest *= fmax(node_bound(orderer->graph, link->factor.node), 1) * link->profile.cols;
        if (isfinite(largest)) smallest *= node_smallness(orderer->graph, link->factor.node);
        if (!link->is_given) doubt(orderer, link->factor.node, saving);
    }
    return largest < LARGEST_SAFE && smallest > SMALLEST_SAFE;
}

// The cost of looking at stored factors for the first time, which a change of order must also pay for.
static double looking_cost(const Orderer *orderer, const Chain *chain) {
    double cost = 0;
    for (const Link *link = chain->links; link < chain->links + chain->count; link++) {
        if (link->kind != KIND_PLAIN || link->is_given || node_is(link->factor.node, NODE_DIAGONAL)) continue;
        if (facts_of(orderer, link->factor.node)->has_sparse) return INFINITY;
        cost += CELL_MOVED / 2.0 * link->profile.rows * link->profile.cols;
    }
    return cost;
}

static bool sums_product(const Orderer *orderer, const Node *node) {
    if (!node_is(node, NODE_REDUCE) && !node_is(node, NODE_ROW_REDUCE) && !node_is(node, NODE_COL_REDUCE)) return false;
    if ((node->form.variant != REDUCE_SUM && node->form.variant != REDUCE_MEAN) || node->form.options || node->reads)
        return false;
    return facts_of(orderer, factor_of(node_input(node, 0), false).node)->kind >= KIND_INVERSE;
}

// A sum is a product with ones, and a mean with their share.
static Chain *open_sum(Orderer *orderer, const Node *sum) {
    Factor x = factor_of(node_input(sum, 0), node_is(sum, NODE_COL_REDUCE));
    Link row = given_link((Factor){node_constant(orderer->graph, T_REAL, 1, 1, factor_rows(x))});
    Link column = given_link((Factor){node_constant(orderer->graph, T_REAL, 1, factor_cols(x), 1)});
    return chain_open(orderer, node_is(sum, NODE_REDUCE) ? &row : NULL, x, &column);
}

static Node *mean_from(Graph *graph, const Node *mean, Node *sum) {
    double terms = (double)node_cells(node_input(mean, 0)) / (double)node_cells(mean);
    return node_binary(graph, BINARY_DIVIDE, sum, node_constant(graph, T_REAL, terms, 1, 1));
}

// NULL where the node is best left as it is.
static Node *reordered(Orderer *orderer, Node *node, Chain *chain) {
    bool is_sum = !node_is_open_product(node);
    int first = node_is(node, NODE_REDUCE), last = chain->count - 1;
    double written = chain_written_cost(orderer, chain, first, last);
    if (written < LEAST_WORK) return NULL;
    double cost = chain_search(orderer, chain);
    if (!(cost + looking_cost(orderer, chain) < WORTHWHILE * written) || !is_safe(orderer, chain, written - cost))
        return NULL;
    if (chain->intervals[0][last].found.node == node) return NULL;
    note_firing(orderer, orderer->chain_order, written, cost);
    orderer->graph->line = node->line;
    Node *image = build_best(orderer, chain);
    return is_sum && node->form.variant == REDUCE_MEAN ? mean_from(orderer->graph, node, image) : image;
}

static Node *with_ordered_inputs(Orderer *orderer, Node *node) {
    Node *inputs[NODE_INPUT_LIMIT] = {0};
    for (int i = 0; i < node_arity(node); i++) inputs[i] = image_of(orderer, node_input(node, i));
    return node_with_inputs(orderer->graph, node, inputs);
}

static Node *ordered_product(Orderer *orderer, Node *node) {
    orderer->epoch++;
    bool is_sum = !node_is_open_product(node);
    Chain *chain = is_sum ? open_sum(orderer, node) : chain_open(orderer, NULL, (Factor){node}, NULL);
    Node *image = reordered(orderer, node, chain);
    Interval whole = chain->intervals[0][chain->count - 1];
    chain_close(orderer, chain);
    if (image) return image;
    image = with_ordered_inputs(orderer, node);
    return is_sum ? image : named(orderer, &whole, image);
}

static Node *image_of(Orderer *orderer, Node *node) {
    if (node_arity(node) == 0) return node;
    Facts *facts = facts_of(orderer, node);
    if (facts->image) return facts->image;
    bool is_chain = node_is_open_product(node) || sums_product(orderer, node);
    Node *image = is_chain ? ordered_product(orderer, node) : with_ordered_inputs(orderer, node);
    if (node->usage.is_whole) node->detours = 0;
    rewriting_add(orderer->graph, orderer->rewriting, node, image);
    return facts->image = image;
}

void order_chains(Graph *graph, const RuleSet *rules, Node **roots, int root_count, Rewriting *rewriting) {
    Orderer orderer = {graph, rewriting, chain_rule_named(rules, "chain-order"),
                       chain_rule_named(rules, "common-product"), chain_rule_named(rules, "definite-form")};
    if (!orderer.chain_order) return;
    orderer_start(&orderer, roots, root_count);
    for (int i = 0; i < root_count; i++) roots[i] = image_of(&orderer, node_resolve(roots[i]));
}
