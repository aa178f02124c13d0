// Dynamic programming over the intervals of a chain.
#include "optimizer/chain_search.h"

#include "optimizer/memo.h"
#include "optimizer/sparse_node.h"
#include "optimizer/traits.h"

enum {
    MOST_PARTS = 128,
    LOOKING_WIDTH = 256, // the multiplications for each cell from which a look at stored factors is cheap
};

// The cost of applying a node to something.
typedef struct Estimate {
    struct Estimate *next;
    int epoch;
    bool transposed;
    Factor other;
    double columns, cost;
} Estimate;

// ---- Facts

Facts *facts_of(const Orderer *orderer, const Node *node) { return &orderer->facts[node->index]; }

static Facts *input_facts(const Orderer *orderer, const Node *node, int index) {
    return facts_of(orderer, factor_of(node_input(node, index), false).node);
}

static bool is_scaling(const Node *node, int side) {
    if (node_applies(node, NODE_UNARY, UNARY_NEGATE)) return true;
    bool divides = side == 0 && node_applies(node, NODE_BINARY, BINARY_DIVIDE);
    return (divides || node_applies(node, NODE_BINARY, BINARY_MULTIPLY)) && node_cells(node_input(node, 1 - side)) == 1;
}

static bool is_addition(const Node *node, int side) {
    if (!node_applies(node, NODE_BINARY, BINARY_ADD) && !node_applies(node, NODE_BINARY, BINARY_SUBTRACT)) return false;
    const Node *other = node_input(node, 1 - side);
    return same_shape(other, node) || node_cells(other) == 1;
}

// Distributing over a sum costs no accuracy where one term is a product, which has been rounded as much already, or
// where the terms are a diagonal and a number, as in a centring matrix.
static Kind kind_through(const Orderer *orderer, const Node *node, int side) {
    const Node *input = node_input(node, side);
    if (!same_shape(input, node) || node_type(node) != T_REAL || node->reads) return KIND_PLAIN;
    bool is_compound = input_facts(orderer, node, side)->kind >= KIND_INVERSE;
    if (is_compound && is_scaling(node, side)) return KIND_MULTIPLE;
    if (!is_addition(node, side)) return KIND_PLAIN;
    return is_compound || (node_is(input, NODE_DIAGONAL) && is_number_term(node, 1 - side)) ? KIND_SUM : KIND_PLAIN;
}

static void learn(const Orderer *orderer, Node *node) {
    Facts *facts = facts_of(orderer, node);
    bool is_product = node_is_open_product(node), meets_sparse = false;
    for (int i = 0; i < node_arity(node); i++) {
        const Facts *input = input_facts(orderer, node, i);
        meets_sparse |= input->has_sparse && (is_product || node_cells(node_input(node, i)) <= node_cells(node)) &&
                        !(is_product && input->kind == KIND_SPARSE);
        facts->parts += input->parts;
        if (!facts->kind && node_is_elementwise(node)) facts->kind = kind_through(orderer, node, i);
    }
    facts->has_sparse = node_is(node, NODE_SPARSE) || (meets_sparse && !is_product);
    // A small product is cheap to keep, and is found again by a loop.
    if (is_product && node_is_large(node)) facts->kind = KIND_PRODUCT;
    if (meets_sparse || facts->parts > MOST_PARTS) facts->kind = KIND_PLAIN;
    if (inverted_factors(node)) facts->kind = KIND_INVERSE;
    if (node_is_sparse_operator(node)) facts->kind = KIND_SPARSE;
    if (facts->kind < KIND_PRODUCT) facts->parts = 1;
}

void orderer_start(Orderer *orderer, Node *const *roots, int root_count) {
    NodeList nodes = nodes_in_order(orderer->graph, roots, root_count);
    orderer->walk = orderer->graph->last_walk;
    orderer->facts = scratch_zeros(orderer->graph->rt, nodes.count, sizeof(Facts));
    for (int i = 0; i < nodes.count; i++) learn(orderer, nodes.items[i]);
}

// ---- Opening a chain

static Link link_of(Factor x, Kind kind) {
    Profile profile = {(double)factor_rows(x), (double)factor_cols(x), .is_constant = node_is(x.node, NODE_CONSTANT),
                       .cut = cut_of(x.node, x.transposed)};
    return (Link){x, profile, kind};
}

Link given_link(Factor x) {
    Link link = link_of(x, KIND_PLAIN);
    link.is_given = true;
    return link;
}

static void add_link(Chain *chain, Link link) {
    int last = chain->count++;
    chain->links[last] = link;
    for (int first = 0; first <= last; first++) chain->intervals[first][last] = (Interval){0};
}

// `reserved` places are kept for the factors that follow.
static void add_factors(const Orderer *orderer, Chain *chain, Factor x, int reserved, bool must_open) {
    Kind kind = facts_of(orderer, x.node)->kind;
    int first = chain->count;
    if (!(must_open || kind == KIND_PRODUCT) || first + reserved + 2 > MOST_FACTORS) {
        add_link(chain, link_of(x, kind));
        return;
    }
    add_factors(orderer, chain, half_of(x, false), reserved + 1, false);
    add_factors(orderer, chain, half_of(x, true), reserved, false);
    chain->intervals[first][chain->count - 1].written = x;
}

static bool is_worth_looking(const Chain *chain) {
    double narrowest = chain->links[0].profile.rows;
    for (int i = 0; i < chain->count; i++) narrowest = fmin(narrowest, chain->links[i].profile.cols);
    return narrowest * (chain->count - 1) >= LOOKING_WIDTH;
}

// A symmetric factor loses its transpose, so that equal chains are spelled alike.
static void find_traits(Graph *graph, Link *link, bool looks) {
    Node *node = link->factor.node;
    if (!node || node_rows(node) == 1 || link->kind == KIND_SPARSE) return;
    if (looks || node_is(node, NODE_DIAGONAL)) (void)node_triangles(graph, node), (void)node_is_symmetric(graph, node);
    unsigned traits = factor_key(link->factor)->traits;
    link->profile.traits = link->factor.transposed ? traits_transposed(traits) : traits;
    if (traits & TRAIT_SYMMETRIC && !link->profile.cut) link->factor.transposed = false;
}

static Factor mirror_of(const Link *link) {
    return link->profile.traits & TRAIT_SYMMETRIC && !link->profile.cut ? link->factor : factor_flipped(link->factor);
}

static bool are_mirrored(const Link *left, const Link *right) {
    return left->factor.node && right->factor.node && factor_key(left->factor) == factor_key(right->factor) &&
           mirror_of(left).transposed == right->factor.transposed;
}

static Profile interval_profile(const Chain *chain, int first, int last) {
    Profile head = chain->links[first].profile, tail = chain->links[last].profile;
    if (first == last) return head;
    bool has_symmetric_core =
        last - first < 2 || chain->intervals[first + 1][last - 1].profile.traits & TRAIT_SYMMETRIC;
    unsigned traits = head.traits & chain->intervals[first + 1][last].profile.traits & TRAIT_DIAGONAL;
    if (has_symmetric_core && are_mirrored(&chain->links[first], &chain->links[last])) traits |= TRAIT_SYMMETRIC;
    Cut cut = head.cut == CUT_ROWS ? CUT_ROWS : tail.cut == CUT_COLUMNS ? CUT_COLUMNS : CUT_NONE;
    return (Profile){head.rows, tail.cols, traits, .cut = cut};
}

static Identity name_after(Identity name, Factor next) {
    Identity parts[] = {name, next.node ? factor_key(next)->identity : (Identity){0}, {next.transposed}};
    return identity_of_bytes(parts, sizeof parts);
}

// One that is pending serves only if this very rewriting is to compute it.
static Node *product_named(const Orderer *orderer, Identity name) {
    Node *node = orderer->common_product ? node_named(orderer->graph, name) : NULL;
    return node && (node_is_stored(node) || node->named_in == orderer->walk) ? node : NULL;
}

static void describe_intervals(const Orderer *orderer, Chain *chain) {
    for (int last = 0; last < chain->count; last++) {
        Identity mirrored_name = {0};
        for (int first = last; first >= 0; first--) {
            Interval *interval = &chain->intervals[first][last];
            interval->profile = interval_profile(chain, first, last);
            interval->name = name_after(first < last ? interval[-1].name : (Identity){0}, chain->links[last].factor);
            mirrored_name = name_after(mirrored_name, mirror_of(&chain->links[first]));
            if (first == last) continue;
            interval->found = (Factor){product_named(orderer, interval->name)};
            if (!interval->found.node) interval->found = (Factor){product_named(orderer, mirrored_name), true};
        }
    }
}

Chain *chain_open(Orderer *orderer, const Link *before, Factor x, const Link *after) {
    Chain *chain = orderer->spare ? orderer->spare : SCRATCH(orderer->graph->rt, Chain, 1);
    if (orderer->spare) orderer->spare = chain->next_spare;
    chain->count = 0;
    if (before) add_link(chain, *before);
    add_factors(orderer, chain, x, after != NULL, !after);
    if (after) add_link(chain, *after);
    bool looks = is_worth_looking(chain);
    for (int i = 0; i < chain->count; i++) find_traits(orderer->graph, &chain->links[i], looks);
    describe_intervals(orderer, chain);
    return chain;
}

void chain_close(Orderer *orderer, Chain *chain) {
    chain->next_spare = orderer->spare;
    orderer->spare = chain;
}

// ---- The costs of factors

static double cost_with(Orderer *orderer, Factor x, const Link *after) {
    Chain *chain = chain_open(orderer, NULL, x, after);
    double cost = chain_search(orderer, chain);
    chain_close(orderer, chain);
    return cost;
}

// What is left of a node's cost, where others have a use for it too.
static double unpaid(const Orderer *orderer, const Node *node, double cost) {
    if (node->usage.needs_cells || facts_of(orderer, node)->image) return 0;
    bool would_last = node->detours > 0 && (node->handles > 0 || memo_has_room(orderer->graph, node));
    return would_last ? fmax(cost - node->detours, 0) : cost;
}

static double making_cost(Orderer *orderer, Node *node) {
    Facts *facts = facts_of(orderer, node);
    if (facts->kind == KIND_PLAIN) return 0;
    if (facts->kind == KIND_SPARSE || node_op(node) == NODE_FACTORS) return INFINITY;
    if (facts->making > 0) return unpaid(orderer, node, facts->making);
    if (facts->kind == KIND_INVERSE) {
        facts->making = inverting_cost(node_input(node, 0)->traits, (double)node_rows(node));
    } else if (facts->kind == KIND_PRODUCT) {
        facts->making = cost_with(orderer, (Factor){node}, NULL);
    } else {
        facts->making = (double)node_cells(node);
        for (int i = 0; i < node_arity(node); i++)
            facts->making += making_cost(orderer, factor_of(node_input(node, i), false).node);
    }
    return unpaid(orderer, node, facts->making);
}

static double distributing_cost(Orderer *orderer, const Link *x, const Link *y) {
    Node *node = x->factor.node;
    if (x->kind == KIND_PRODUCT) return cost_with(orderer, x->factor, y);
    double cost = CELL_MOVED * x->profile.rows * y->profile.cols;
    for (int i = 0; i < node_arity(node); i++)
        if (!is_number_term(node, i))
            cost += cost_with(orderer, factor_of(node_input(node, i), x->factor.transposed), y);
    return cost;
}

static double applying_cost(Orderer *orderer, const Link *x, const Link *y) {
    if (x->kind == KIND_PLAIN) return INFINITY;
    if (x->kind == KIND_SPARSE) return sparse_product_cost(x->factor.node, x->profile.rows, y->profile);
    if (x->kind == KIND_INVERSE) return solving_cost(x->profile.traits, y->profile);
    Facts *facts = facts_of(orderer, x->factor.node);
    for (const Estimate *known = facts->estimates; known && known->epoch == orderer->epoch; known = known->next)
        if (known->transposed == x->factor.transposed && known->other.node == y->factor.node &&
            known->other.transposed == y->factor.transposed && known->columns == y->profile.cols)
            return known->cost;
    double cost = distributing_cost(orderer, x, y);
    Estimate *estimate = SCRATCH(orderer->graph->rt, Estimate, 1);
    *estimate = (Estimate){facts->estimates, orderer->epoch, x->factor.transposed, y->factor, y->profile.cols, cost};
    facts->estimates = estimate;
    return cost;
}

// ---- The costs of intervals

static Link transposed_link(Link link) {
    Profile was = link.profile;
    link.factor = link.factor.node ? mirror_of(&link) : link.factor;
    link.profile = (Profile){was.cols, was.rows, traits_transposed(was.traits), was.is_constant,
                             was.cut == CUT_NONE   ? CUT_NONE
                             : was.cut == CUT_ROWS ? CUT_COLUMNS
                                                   : CUT_ROWS};
    return link;
}

// An interval, once it is made.
static Link operand_of(const Chain *chain, int first, int last) {
    Factor factor = first == last ? chain->links[first].factor : (Factor){0};
    return (Link){factor, chain->intervals[first][last].profile, KIND_PLAIN, true};
}

static double cost_of_applying_first(Orderer *orderer, const Chain *chain, int first, int last) {
    if (chain->links[first].kind == KIND_PLAIN) return INFINITY;
    Link rest = operand_of(chain, first + 1, last);
    return applying_cost(orderer, &chain->links[first], &rest);
}

static double cost_of_applying_last(Orderer *orderer, const Chain *chain, int first, int last) {
    if (chain->links[last].kind == KIND_PLAIN) return INFINITY;
    Link x = transposed_link(chain->links[last]), rest = transposed_link(operand_of(chain, first, last - 1));
    return applying_cost(orderer, &x, &rest);
}

static double cost_of_joining(const Chain *chain, int first, int split, int last) {
    return product_cost(chain->intervals[first][split].profile, chain->intervals[split + 1][last].profile,
                        chain->intervals[first][last].profile.traits & TRAIT_SYMMETRIC);
}

static double factor_cost(Orderer *orderer, const Link *link) {
    return link->is_given ? 0 : making_cost(orderer, link->factor.node);
}

double chain_written_cost(Orderer *orderer, const Chain *chain, int first, int last) {
    if (first == last) return factor_cost(orderer, &chain->links[first]);
    int split = last - 1;
    while (split > first && !chain->intervals[first][split].written.node) split--;
    const Node *written = chain->intervals[first][last].written.node;
    double left = chain_written_cost(orderer, chain, first, split);
    double right = chain_written_cost(orderer, chain, split + 1, last);
    double cost = isinf(left)    ? right + cost_of_applying_first(orderer, chain, first, last)
                  : isinf(right) ? left + cost_of_applying_last(orderer, chain, first, last)
                                 : left + right + cost_of_joining(chain, first, split, last);
    return written && last - first + 1 < chain->count ? unpaid(orderer, written, cost) : cost;
}

// ---- The search

static void consider(Interval *interval, Way way, int split, double cost) {
    if (!(cost < interval->cost)) return;
    interval->otherwise = interval->cost;
    interval->cost = cost;
    interval->way = way;
    interval->split = split;
}

// The right end of a symmetric interval comes free with its left end.
static void consider_mirrors(Orderer *orderer, Chain *chain, int first, int last) {
    Interval *interval = &chain->intervals[first][last];
    for (int split = first, end = last; split < end; split++, end--) {
        double outer = chain->intervals[first][split].cost, core = 0;
        if (split + 1 < end)
            core = chain->intervals[split + 1][end - 1].cost + cost_of_joining(chain, split + 1, end - 1, last);
        if (split + 2 == end) core = fmin(core, cost_of_applying_first(orderer, chain, split + 1, last));
        consider(interval, WAY_MIRROR, split, outer + core + cost_of_joining(chain, first, split, last));
    }
    int centre = (first + last) / 2;
    const Link *link = &chain->links[centre];
    if ((last - first) % 2 || link->kind != KIND_INVERSE || !(link->profile.traits & TRAIT_DEFINITE)) return;
    if (!orderer->definite_form) return;
    double solving = solving_cost(TRAIT_LOWER, chain->intervals[centre + 1][last].profile);
    consider(interval, WAY_ROOT, centre - 1,
             chain->intervals[first][centre - 1].cost + solving + cost_of_joining(chain, first, centre - 1, last));
}

static void search_interval(Orderer *orderer, Chain *chain, int first, int last) {
    Interval *interval = &chain->intervals[first][last];
    interval->cost = INFINITY;
    for (int split = last - 1; split >= first; split--)
        consider(interval, WAY_SPLIT, split,
                 chain->intervals[first][split].cost + chain->intervals[split + 1][last].cost +
                     cost_of_joining(chain, first, split, last));
    consider(interval, WAY_APPLY_FIRST, first,
             chain->intervals[first + 1][last].cost + cost_of_applying_first(orderer, chain, first, last));
    consider(interval, WAY_APPLY_LAST, last - 1,
             chain->intervals[first][last - 1].cost + cost_of_applying_last(orderer, chain, first, last));
    if (interval->profile.traits & TRAIT_SYMMETRIC) consider_mirrors(orderer, chain, first, last);
    if (interval->written.node && last - first + 1 < chain->count)
        consider(interval, WAY_WRITTEN, 0, unpaid(orderer, interval->written.node, interval->cost));
    if (interval->found.node) consider(interval, WAY_FOUND, 0, 0);
}

// As if the interval `gift` cost nothing.
static double search_with(Orderer *orderer, Chain *chain, const Interval *gift) {
    for (int last = 0; last < chain->count; last++)
        for (int first = last; first >= 0; first--) {
            Interval *interval = &chain->intervals[first][last];
            if (first < last)
                search_interval(orderer, chain, first, last);
            else
                interval->cost = factor_cost(orderer, &chain->links[first]);
            if (interval == gift) interval->cost = 0;
        }
    return chain->intervals[0][chain->count - 1].cost;
}

double chain_search(Orderer *orderer, Chain *chain) { return search_with(orderer, chain, NULL); }

// The node of the script that an interval could be made as, or NULL.
static Node *part_of(const Chain *chain, int first, int last) {
    const Link *link = &chain->links[first];
    if (first < last) return last - first + 1 < chain->count ? chain->intervals[first][last].written.node : NULL;
    return link->kind >= KIND_INVERSE && node_arity(link->factor.node) > 0 ? link->factor.node : NULL;
}

// A part that nothing shares gets a mere token, by which it is known if it is ever written again.
void chain_note_detours(Orderer *orderer, Chain *chain) {
    double cost = chain_search(orderer, chain);
    LIST(double) savings = {0};
    NodeList parts = {0};
    for (int last = 0; last < chain->count; last++)
        for (int first = 0; first <= last; first++) {
            Node *part = part_of(chain, first, last);
            if (!part) continue;
            bool is_shared = part->handles > 0 || part->usage.users > 1 || part->detours > 0;
            double saving = is_shared ? cost - search_with(orderer, chain, &chain->intervals[first][last]) : 1;
            LIST_ADD(orderer->graph->rt, savings, saving);
            LIST_ADD(orderer->graph->rt, parts, part);
        }
    for (int i = 0; i < parts.count; i++) parts.items[i]->detours += savings.items[i];
}
