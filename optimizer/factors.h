// Products of every kind, seen as chains of factors.
#pragma once

#include "optimizer/node.h"

enum { MOST_FACTORS = 20 };

// A node or its transpose. A NODE_FACTORS stands for its matrix's inverse, which is there only to be applied.
typedef struct Factor {
    Node *node;
    bool transposed;
} Factor;

static inline Factor factor_of(Node *node, bool transposed) {
    for (; node_is(node, NODE_AT); node = node_input(node, 0)) transposed = !transposed;
    return (Factor){node, transposed};
}

static inline Factor factor_flipped(Factor x) { return (Factor){x.node, !x.transposed}; }

static inline int64_t factor_rows(Factor x) {
    return x.transposed && node_op(x.node) != NODE_FACTORS ? node_cols(x.node) : node_rows(x.node);
}
static inline int64_t factor_cols(Factor x) { return factor_rows(factor_flipped(x)); }

// Whether it is a pending product whose terms may still be added in any order.
static inline bool node_is_open_product(const Node *node) {
    bool multiplies = node_is_product(node) || node_is(node, NODE_SOLVE) || node_is(node, NODE_SPARSE_PRODUCT);
    return multiplies && !node->reads && !(node->form.options & (IN_ORDER | BY_ROOT));
}

// The left or right factor of such a product.
static inline Factor half_of(Factor product, bool right) {
    const Node *node = product.node;
    Factors factors = node_is_product(node) ? node_factors(node)
                                            : (Factors){node_input(node, 0), node_input(node, 1), node->form.variant};
    if (right != product.transposed) return factor_of(factors.right, factors.right_transposed != product.transposed);
    return factor_of(factors.left, factors.left_transposed != product.transposed);
}

// The factors of the inverse that a node is or stands for, or NULL.
static inline Node *inverted_factors(Node *node) {
    return node_is(node, NODE_INVERSE) ? node_input(node, 0) : node_op(node) == NODE_FACTORS ? node : NULL;
}

// What tells factors apart: an inverse is the same whether or not it may be made.
static inline const Node *factor_key(Factor x) { return inverted_factors(x.node) ? inverted_factors(x.node) : x.node; }
