// The search for the cheapest order of a chain, by dynamic programming over its intervals.
//
// A factor is either made and then multiplied, or applied: an inverse by solving, and a product that others share, its
// multiple or its sum with another matrix, one part after another. Costs are counted in multiplications.
#include "optimizer/chain.h"

#include "optimizer/properties.h"

enum { MOST_FACTORS = 12, MOST_PARTS = 24, APPLY_FIRST = -1, APPLY_LAST = -2 };

static const double CELL_MOVED = 12;     // reading or writing a cell
static const double SOLVING = 1.3;       // substitution, beside a product of its size
static const double INVERTING = 2.0 / 3; // times the cube of the order, given the factors
static const double LEAST_WORK = 1e5, WORTHWHILE = 0.9, LARGEST_SAFE = 1e300, MOST_DOUBTED_BYTES = 1 << 30;

typedef struct Factor {
    Node *node; // of the DAG as it was written, or a constant
    bool transposed;
} Factor;

typedef enum Kind { KIND_PLAIN, KIND_DIAGONAL, KIND_INVERSE, KIND_PRODUCT, KIND_MULTIPLE, KIND_SUM } Kind;

// What is known of a node of the DAG.
typedef struct Facts {
    Kind kind;
    int inner;      // of a multiple or a sum: which input is the product
    int uses;       // by other nodes
    int parts;      // the products that applying it takes
    bool is_wanted; // it is a root
    bool is_sparse;
    double making;            // the cost of its own cells
    double rate;              // the cost of applying it to one column
    double cut_rate, cutting; // the same once it is two factors that meet at its narrowest side, and the cost of those
    Node *image;
} Facts;

typedef struct Orderer {
    Graph *graph;
    Rewriting *rewriting;
    uint64_t walk;
    Facts *facts;
} Orderer;

typedef struct Chain {
    int count, reserved;
    bool opens_shared; // products that others use are taken apart too
    Factor factors[MOST_FACTORS];
    double written; // the cost as it stands
    double costs[MOST_FACTORS][MOST_FACTORS];
    int16_t splits[MOST_FACTORS][MOST_FACTORS]; // the last factor of the left half, or APPLY_FIRST or APPLY_LAST
} Chain;

static Facts facts_of(const Orderer *orderer, const Node *node) {
    return node->walk == orderer->walk ? orderer->facts[node->index] : (Facts){.parts = 1};
}

static Factor factor_of(Node *node, bool transposed) {
    for (; node_is(node, NODE_AT); node = node_input(node, 0)) transposed = !transposed;
    return (Factor){node, transposed};
}

static double height(Factor x) { return (double)(x.transposed ? node_cols(x.node) : node_rows(x.node)); }
static double width(Factor x) { return (double)(x.transposed ? node_rows(x.node) : node_cols(x.node)); }
static Factor flipped(Factor x) { return (Factor){x.node, !x.transposed}; }
static Facts input_facts(const Orderer *orderer, const Node *node, int index) {
    return facts_of(orderer, factor_of(node_input(node, index), false).node);
}

// The left or right factor of a product.
static Factor half_of(Factor product, bool right) {
    Factors factors = node_factors(product.node);
    if (right != product.transposed) return factor_of(factors.right, factors.right_transposed != product.transposed);
    return factor_of(factors.left, factors.left_transposed != product.transposed);
}

// ---- Costs

static bool is_shared(const Orderer *orderer, const Node *node) {
    Facts facts = facts_of(orderer, node);
    return facts.uses > 1 || facts.is_wanted || node->handles > 0;
}

// Its users share the cost, which falls by what has been spent on going round it, so a loop makes it in the end.
static double making_cost(const Orderer *orderer, const Node *node) {
    Facts facts = facts_of(orderer, node);
    return facts.is_wanted ? 0 : fmax(facts.making - node->detours, 0) / fmax(facts.uses, 1);
}

static bool is_diagonal(const Orderer *orderer, const Chain *chain, int first, int last) {
    for (int i = first; i <= last; i++)
        if (facts_of(orderer, chain->factors[i].node).kind != KIND_DIAGONAL) return false;
    return true;
}

// Whether the right half is the transpose of the left.
static bool is_gram(const Chain *chain, int first, int split, int last) {
    if (split - first != last - split - 1) return false;
    for (; first < last; first++, last--) {
        Factor left = chain->factors[first], right = chain->factors[last];
        if (left.node != right.node || left.transposed == right.transposed) return false;
    }
    return true;
}

static double product_cost(const Orderer *orderer, const Chain *chain, int first, int split, int last) {
    double m = height(chain->factors[first]), k = width(chain->factors[split]), n = width(chain->factors[last]);
    if (is_diagonal(orderer, chain, first, last)) return CELL_MOVED * m;
    if (is_diagonal(orderer, chain, first, split) || is_diagonal(orderer, chain, split + 1, last)) return 2 * m * n;
    if (is_gram(chain, first, split, last)) return m * k * n / 2 + CELL_MOVED * (m * k + m * n);
    return m * k * n + CELL_MOVED * (m * k + k * n + m * n);
}

static double applying_cost(const Orderer *orderer, Factor x, double columns) {
    Facts facts = facts_of(orderer, x.node);
    if (facts.kind < KIND_INVERSE) return INFINITY;
    double whole = facts.rate * (columns + CELL_MOVED), cut = facts.cutting + facts.cut_rate * (columns + CELL_MOVED);
    return fmin(whole, cut) + CELL_MOVED * facts.parts * columns * (height(x) + width(x));
}

// ---- The search

static double add_product(const Orderer *orderer, Chain *chain, Factor product);

// Each returns the cost, as written, of what it adds.
static double add_factor(const Orderer *orderer, Chain *chain, Factor x) {
    bool has_room = chain->count + chain->reserved + 2 <= MOST_FACTORS;
    if (has_room && facts_of(orderer, x.node).kind == KIND_PRODUCT &&
        (chain->opens_shared || !is_shared(orderer, x.node)))
        return add_product(orderer, chain, x);
    chain->factors[chain->count++] = x;
    return making_cost(orderer, x.node);
}

static double add_product(const Orderer *orderer, Chain *chain, Factor product) {
    int first = chain->count;
    chain->reserved++;
    double left = add_factor(orderer, chain, half_of(product, false));
    chain->reserved--;
    int split = chain->count - 1;
    double right = add_factor(orderer, chain, half_of(product, true));
    return left + right + product_cost(orderer, chain, first, split, chain->count - 1);
}

static void consider(Chain *chain, int first, int last, int split, double cost) {
    if (!(cost < chain->costs[first][last])) return;
    chain->costs[first][last] = cost;
    chain->splits[first][last] = (int16_t)split;
}

static void search_interval(const Orderer *orderer, Chain *chain, int first, int last) {
    Factor head = chain->factors[first], tail = chain->factors[last];
    chain->costs[first][last] = INFINITY;
    for (int split = last - 1; split >= first; split--) {
        double right = is_gram(chain, first, split, last) ? 0 : chain->costs[split + 1][last];
        consider(chain, first, last, split,
                 chain->costs[first][split] + right + product_cost(orderer, chain, first, split, last));
    }
    consider(chain, first, last, APPLY_FIRST,
             chain->costs[first + 1][last] + applying_cost(orderer, head, width(tail)));
    consider(chain, first, last, APPLY_LAST,
             chain->costs[first][last - 1] + applying_cost(orderer, tail, height(head)));
}

static double search(const Orderer *orderer, Chain *chain) {
    for (int last = 0; last < chain->count; last++) {
        chain->costs[last][last] = making_cost(orderer, chain->factors[last].node);
        for (int first = last - 1; first >= 0; first--) search_interval(orderer, chain, first, last);
    }
    return chain->costs[0][chain->count - 1];
}

static void start_chain(Chain *chain, bool opens_shared) {
    chain->count = chain->reserved = 0;
    chain->opens_shared = opens_shared;
}

// Searches all the factors of a product, and returns the one after which it is narrowest.
static int search_cut(const Orderer *orderer, Chain *chain, Node *product) {
    start_chain(chain, true);
    add_product(orderer, chain, (Factor){product});
    search(orderer, chain);
    int cut = 0;
    for (int i = 1; i < chain->count - 1; i++)
        if (width(chain->factors[i]) < width(chain->factors[cut])) cut = i;
    return cut;
}

// ---- Facts

static bool is_open_product(const Node *node) { return node_is_product(node) && !node->reads && !node->form.options; }
static bool is_binary(const Node *node, BinaryOp op) {
    return node_is(node, NODE_BINARY) && node->form.variant == op && node_type(node) == T_REAL && !node->reads;
}

static void learn_product(const Orderer *orderer, Node *node, Facts *facts) {
    Facts left = facts_of(orderer, half_of((Factor){node}, false).node);
    Facts right = facts_of(orderer, half_of((Factor){node}, true).node);
    // A small product is cheap to keep, and is found again by a loop.
    if (!node_is_large(node) || facts->is_sparse || left.parts + right.parts > MOST_PARTS) return;
    Chain chain;
    start_chain(&chain, false);
    add_product(orderer, &chain, (Factor){node});
    facts->making = search(orderer, &chain);
    facts->kind = KIND_PRODUCT;
    facts->parts = left.parts + right.parts;
    facts->rate = left.rate + right.rate;
    int cut = search_cut(orderer, &chain, node);
    facts->cut_rate = width(chain.factors[cut]) * (double)(node_rows(node) + node_cols(node));
    facts->cutting = chain.costs[0][cut] + chain.costs[cut + 1][chain.count - 1];
}

// Distributing over a sum costs no accuracy where one term is a product, which has been rounded as much already.
static void learn_binary(const Orderer *orderer, Node *node, int side, Facts *facts) {
    Node *other = node_input(node, 1 - side);
    Facts inner = input_facts(orderer, node, side), term = {.parts = 1};
    bool scales = is_binary(node, BINARY_MULTIPLY) && node_cells(other) == 1;
    bool adds = (is_binary(node, BINARY_ADD) || is_binary(node, BINARY_SUBTRACT)) && same_shape(other, node);
    if (!same_shape(node_input(node, side), node) || facts->is_sparse) return;
    if (adds) term = input_facts(orderer, node, 1 - side);
    if (inner.kind < KIND_INVERSE || inner.parts + term.parts > MOST_PARTS || !(scales || adds)) return;
    facts->kind = scales ? KIND_MULTIPLE : KIND_SUM;
    facts->inner = side;
    facts->parts = inner.parts + term.parts;
    facts->rate = inner.rate + term.rate;
    facts->cut_rate = inner.cut_rate + term.cut_rate;
    facts->cutting = inner.cutting + term.cutting;
    facts->making = (double)node_cells(node);
    for (int i = 0; i < 2; i++) facts->making += making_cost(orderer, factor_of(node_input(node, i), false).node);
}

static void learn(const Orderer *orderer, Node *node) {
    Facts *facts = &orderer->facts[node->index];
    double cells = (double)node_cells(node);
    facts->parts = 1;
    facts->rate = facts->cut_rate = cells;
    facts->is_sparse = node_is(node, NODE_SPARSE);
    for (int i = 0; i < node_arity(node) && !node_is_product(node); i++)
        facts->is_sparse |=
            input_facts(orderer, node, i).is_sparse && node_cells(node_input(node, i)) <= node_cells(node);
    if (node_is(node, NODE_DIAGONAL)) {
        facts->kind = KIND_DIAGONAL;
        facts->rate = facts->cut_rate = (double)node_rows(node);
    } else if (node_is(node, NODE_INVERSE)) {
        facts->kind = KIND_INVERSE;
        facts->rate = facts->cut_rate = SOLVING * cells;
        facts->making = INVERTING * cells * (double)node_rows(node);
    } else if (is_open_product(node)) {
        bool has_sparse =
            input_facts(orderer, node, 0).is_sparse || input_facts(orderer, node, node_arity(node) - 1).is_sparse;
        if (!has_sparse) learn_product(orderer, node, facts);
    } else if (node_is(node, NODE_BINARY)) {
        for (int side = 0; side < 2; side++) learn_binary(orderer, node, side, facts);
    }
}

// ---- Building

static Node *image_of(const Orderer *orderer, Node *node);

static Node *transposed(Graph *graph, Node *x) {
    return node_is(x, NODE_AT) ? node_input(x, 0) : node_transpose(graph, x);
}

static Node *made(const Orderer *orderer, Factor x) {
    Node *image = image_of(orderer, x.node);
    return x.transposed ? transposed(orderer->graph, image) : image;
}

static bool is_ones(const Node *x) { return node_is(x, NODE_CONSTANT) && x->form.value == 1; }

static Node *multiply(Graph *graph, Node *x, Node *y) {
    if (is_ones(y) && node_cols(y) == 1) return node_reduce(graph, NODE_ROW_REDUCE, REDUCE_SUM, 0, x);
    if (is_ones(x) && node_rows(x) == 1)
        return transposed(graph, node_reduce(graph, NODE_COL_REDUCE, REDUCE_SUM, 0, y));
    return node_product(graph, NODE_AB, x, y);
}

static Node *build(const Orderer *orderer, const Chain *chain, int first, int last);

__attribute__((noinline)) static Node *apply_cut(const Orderer *orderer, Factor product, Node *y) {
    Graph *graph = orderer->graph;
    Chain chain;
    int cut = search_cut(orderer, &chain, product.node);
    Node *left = build(orderer, &chain, 0, cut), *right = build(orderer, &chain, cut + 1, chain.count - 1);
    if (!product.transposed) return multiply(graph, left, multiply(graph, right, y));
    return multiply(graph, transposed(graph, right), multiply(graph, transposed(graph, left), y));
}

// x %*% y, without making x.
static Node *apply(const Orderer *orderer, Factor x, Node *y) {
    Graph *graph = orderer->graph;
    Facts facts = facts_of(orderer, x.node);
    if (facts.kind < KIND_INVERSE) return multiply(graph, made(orderer, x), y);
    double columns = (double)node_cols(y) + CELL_MOVED;
    double whole = facts.rate * columns, cut = facts.cutting + facts.cut_rate * columns;
    x.node->detours += fmin(whole, cut) - (facts.kind == KIND_INVERSE ? (double)node_cells(x.node) * columns : 0);
    if (facts.kind == KIND_PRODUCT && cut < whole) return apply_cut(orderer, x, y);
    if (facts.kind == KIND_INVERSE) return node_solve(graph, node_input(x.node, 0), x.transposed, y);
    if (facts.kind == KIND_PRODUCT) return apply(orderer, half_of(x, false), apply(orderer, half_of(x, true), y));
    Node *sides[2], *other = node_input(x.node, 1 - facts.inner);
    sides[facts.inner] = apply(orderer, factor_of(node_input(x.node, facts.inner), x.transposed), y);
    sides[1 - facts.inner] =
        facts.kind == KIND_MULTIPLE ? image_of(orderer, other) : apply(orderer, factor_of(other, x.transposed), y);
    return node_binary(graph, (BinaryOp)x.node->form.variant, sides[0], sides[1]);
}

static Node *build(const Orderer *orderer, const Chain *chain, int first, int last) {
    Graph *graph = orderer->graph;
    if (first == last) return made(orderer, chain->factors[first]);
    int split = chain->splits[first][last];
    if (split == APPLY_FIRST) return apply(orderer, chain->factors[first], build(orderer, chain, first + 1, last));
    Node *left = build(orderer, chain, first, split == APPLY_LAST ? last - 1 : split);
    if (split == APPLY_LAST)
        return transposed(graph, apply(orderer, flipped(chain->factors[last]), transposed(graph, left)));
    bool mirrors = is_gram(chain, first, split, last);
    return multiply(graph, left, mirrors ? transposed(graph, left) : build(orderer, chain, split + 1, last));
}

// ---- Deciding

// Notes the pending operands that would have to be looked at, where that costs less than is to be saved.
static void doubt(const Orderer *orderer, Node *node, double saving) {
    if (node_is_finite(orderer->graph, node)) return;
    if (facts_of(orderer, node).kind != KIND_PLAIN || node_is_window(node)) {
        for (int i = 0; i < node_arity(node); i++) doubt(orderer, node_input(node, i), saving);
    } else if (!node_is_free(node) && node_bytes(node) <= MOST_DOUBTED_BYTES &&
               4 * CELL_MOVED * (double)node_cells(node) < saving) {
        LIST_ADD(orderer->graph->rt, orderer->rewriting->doubts, node);
    }
}

// Whether no order can meet NA, NaN or Inf.
static bool is_safe(const Orderer *orderer, const Chain *chain, double saving) {
    double bound = 1;
    for (const Factor *x = chain->factors; x < chain->factors + chain->count; x++) {
        bound *= fmax(node_bound(orderer->graph, x->node), 1) * width(*x);
        doubt(orderer, x->node, saving);
    }
    return bound < LARGEST_SAFE;
}

// The cost of looking at stored factors for the first time, which a change of order must also pay for.
static double looking_cost(const Orderer *orderer, const Chain *chain) {
    double cost = 0;
    for (const Factor *x = chain->factors; x < chain->factors + chain->count; x++) {
        Facts facts = facts_of(orderer, x->node);
        if (facts.is_sparse) return INFINITY;
        if (facts.kind == KIND_PLAIN) cost += CELL_MOVED / 2 * (double)node_cells(x->node);
    }
    return cost;
}

static Factor ones(Graph *graph, int64_t rows, int64_t cols) {
    return (Factor){node_constant(graph, T_REAL, 1, rows, cols)};
}

static bool sums_product(const Orderer *orderer, const Node *node) {
    if (!node_is(node, NODE_REDUCE) && !node_is(node, NODE_ROW_REDUCE) && !node_is(node, NODE_COL_REDUCE)) return false;
    if (node->form.variant != REDUCE_SUM || node->form.options || node->reads) return false;
    return input_facts(orderer, node, 0).kind >= KIND_INVERSE;
}

static void add_sum(const Orderer *orderer, Chain *chain, const Node *sum) {
    Factor x = factor_of(node_input(sum, 0), node_is(sum, NODE_COL_REDUCE));
    if (node_is(sum, NODE_REDUCE)) chain->factors[chain->count++] = ones(orderer->graph, 1, (int64_t)height(x));
    chain->reserved = 1;
    chain->written = add_factor(orderer, chain, x) + height(x) * width(x);
    chain->factors[chain->count++] = ones(orderer->graph, (int64_t)width(x), 1);
}

// NULL where the node is best left as it is. Its tables stay out of the frames of the recursion through the DAG.
__attribute__((noinline)) static Node *reordered(const Orderer *orderer, Node *node) {
    Chain chain;
    start_chain(&chain, false);
    if (is_open_product(node))
        chain.written = add_product(orderer, &chain, (Factor){node});
    else if (sums_product(orderer, node))
        add_sum(orderer, &chain, node);
    else
        return NULL;
    if (chain.written < LEAST_WORK) return NULL;
    double cost = search(orderer, &chain);
    if (!(cost + looking_cost(orderer, &chain) < WORTHWHILE * chain.written)) return NULL;
    if (!is_safe(orderer, &chain, chain.written - cost)) return NULL;
    Firing firing = CHAIN_ORDER;
    firing.cost_before = chain.written;
    firing.cost_after = cost;
    LIST_ADD(orderer->graph->rt, orderer->rewriting->firings, firing);
    orderer->graph->line = node->line;
    return build(orderer, &chain, 0, chain.count - 1);
}

static Node *with_ordered_inputs(const Orderer *orderer, Node *node) {
    Node *inputs[NODE_INPUT_LIMIT] = {0};
    bool changed = false;
    for (int i = 0; i < node_arity(node); i++) {
        inputs[i] = image_of(orderer, node_input(node, i));
        changed |= inputs[i] != node_input(node, i);
    }
    if (!changed) return node;
    Node *rebuilt = node_rebuild(orderer->graph, node, inputs);
    if (rebuilt->reads < node->reads) rebuilt->reads = node->reads;
    return rebuilt;
}

static Node *image_of(const Orderer *orderer, Node *node) {
    if (node_arity(node) == 0) return node;
    Facts *facts = &orderer->facts[node->index];
    if (facts->image) return facts->image;
    Node *image = reordered(orderer, node);
    facts->image = image ? image : with_ordered_inputs(orderer, node);
    if (facts->image != node) {
        LIST_ADD(orderer->graph->rt, orderer->rewriting->originals, node);
        LIST_ADD(orderer->graph->rt, orderer->rewriting->images, facts->image);
    }
    return facts->image;
}

// A use of a transpose is a use of what it transposes.
static void count_uses(const Orderer *orderer, const Node *user) {
    for (int i = 0; i < node_arity(user) && !node_is(user, NODE_AT); i++)
        orderer->facts[factor_of(node_input(user, i), false).node->index].uses++;
}

void order_chains(Graph *graph, Node **roots, int root_count, Rewriting *rewriting) {
    NodeList nodes = nodes_in_order(graph, roots, root_count);
    Orderer orderer = {graph, rewriting, graph->last_walk, scratch_zeros(graph->rt, nodes.count, sizeof(Facts))};
    for (int i = 0; i < root_count; i++)
        orderer.facts[factor_of(node_resolve(roots[i]), false).node->index].is_wanted = true;
    for (int i = 0; i < nodes.count; i++) count_uses(&orderer, nodes.items[i]);
    for (int i = 0; i < nodes.count; i++) learn(&orderer, nodes.items[i]);
    for (int i = 0; i < root_count; i++) roots[i] = image_of(&orderer, node_resolve(roots[i]));
}
