// The cheapest way to compute a chain of products.
//
// A factor is either made and then multiplied, or applied to its neighbour: an inverse by solving, a sparse matrix by
// its entries, and a multiple or a sum of products one term after another.
#pragma once

#include "optimizer/costs.h"
#include "optimizer/factors.h"
#include "optimizer/rewrite.h"

// All but the first can be applied.
typedef enum Kind { KIND_PLAIN, KIND_SPARSE, KIND_INVERSE, KIND_PRODUCT, KIND_MULTIPLE, KIND_SUM } Kind;

// What is known of a node of the DAG as it was written.
typedef struct Facts {
    Kind kind;
    int parts;       // the products that applying it takes
    bool has_sparse; // its cells come from a sparse matrix's, and so may be far too many to store
    double making;   // the cost of its own cells, or 0 until that is asked for
    struct Estimate *estimates;
    Node *image;
} Facts;

// A factor in its chain.
typedef struct Link {
    Factor factor; // its node is NULL where only the profile is known
    Profile profile;
    Kind kind;
    bool is_given; // it is made already, and is not looked into
} Link;

typedef enum Way {
    WAY_FACTOR,
    WAY_SPLIT,       // the product of two intervals, the first of which ends at `split`
    WAY_APPLY_FIRST, // the first factor, applied to the rest
    WAY_APPLY_LAST,
    WAY_MIRROR,  // the interval that ends at `split`, whatever follows it, and then its transpose
    WAY_ROOT,    // the same around a definite inverse: t(Z) %*% Z, where Z takes one triangular solve
    WAY_WRITTEN, // the node that the script wrote
    WAY_FOUND,   // a product that is there already
} Way;

typedef struct Interval {
    Profile profile;
    Identity name;         // the same for the same factors, in whatever order they are multiplied
    Factor written, found; // their nodes may be NULL
    Way way;
    int split;
    double cost, otherwise; // by that way, and by the best that was tried before it
} Interval;

typedef struct Chain {
    int count;
    Link links[MOST_FACTORS];
    Interval intervals[MOST_FACTORS][MOST_FACTORS]; // by their first and last factors
    struct Chain *next_spare;
} Chain;

typedef struct Orderer {
    Graph *graph;
    Rewriting *rewriting;
    const Rule *chain_order, *common_product, *definite_form; // the last two are NULL where switched off
    uint64_t walk;
    Facts *facts; // by a node's `index`
    int epoch;    // of the estimates, which products that are found later make stale
    Chain *spare;
} Orderer;

// Lists the DAG under the roots, and learns its facts.
void orderer_start(Orderer *orderer, Node *const *roots, int root_count);
Facts *facts_of(const Orderer *orderer, const Node *node);
// Whether a term of a sum is one number.
static inline bool is_number_term(const Node *sum, int side) { return !same_shape(node_input(sum, side), sum); }
Link given_link(Factor x);

// The factors of x, between two others where those are not NULL. Give the chain back with chain_close().
Chain *chain_open(Orderer *orderer, const Link *before, Factor x, const Link *after);
void chain_close(Orderer *orderer, Chain *chain);
// The cost in the order of the script.
double chain_written_cost(Orderer *orderer, const Chain *chain, int first, int last);
// Chooses each interval's way, and returns the whole's cost.
double chain_search(Orderer *orderer, Chain *chain);
// Adds to the `detours` of each shared part what would have been saved if it were there. So a loop makes it in the end.
void chain_note_detours(Orderer *orderer, Chain *chain);
