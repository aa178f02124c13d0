// The rule table.
//
// Laws for its authors: a rule moves toward something cheaper, so that no two undo each other; it keeps the shape
// (the rewriter restores the type); and it holds for NA, NaN and Inf unless it is FINITE_ONLY. These tempting ones do
// not: 0 * X is not 0, X - X is not 0, and diag(V) %*% X is not V * X.
#include "optimizer/rules.h"

#include <stdlib.h>

#include "optimizer/diagonal.h"
#include "optimizer/filter.h"
#include "optimizer/properties.h"
#include "optimizer/pushdown.h"
#include "optimizer/traits.h"
#include "optimizer/usage.h"

static bool x_is_larger(const Match *match) {
    return node_cells(matched(match, 'X')) > node_cells(matched(match, 'Y'));
}
static bool x_is_finite(const Match *match) { return node_is_finite(match->graph, matched(match, 'X')); }
static bool x_is_real(const Match *match) { return node_type(matched(match, 'X')) == T_REAL; }

static bool v_and_w_are_finite(const Match *match) {
    return node_is_finite(match->graph, matched(match, 'V')) && node_is_finite(match->graph, matched(match, 'W'));
}

static bool c_is_power_of_two(const Match *match) {
    const Node *c = matched(match, 'C');
    int exponent = 0;
    return node_is(c, NODE_CONSTANT) && fabs(frexp(c->form.value, &exponent)) == 0.5 && abs(exponent) < 1000 &&
           node_cells(matched(match, 'X')) > 1;
}

static bool r_scales_columns(const Match *match) {
    Node *x = matched(match, 'X'), *r = matched(match, 'R');
    return node_rows(r) == 1 && node_cols(r) == node_cols(x) && node_rows(x) > node_cols(x) && is_safe_divisor(r, x);
}

static bool r_scales_columns_of_larger(const Match *match) { return r_scales_columns(match) && x_is_larger(match); }

// A narrow product is no dearer than a sum.
static bool c_is_wide_constant(const Match *match) {
    const Node *c = matched(match, 'C');
    bool is_ones = c->form.value == 1;
    return node_is(c, NODE_CONSTANT) && !node_is(matched(match, 'X'), NODE_DIAGONAL) &&
           (is_ones || (node_rows(c) > 1 && node_cols(c) > 1));
}

static bool d_is_stored_diagonal(const Match *match) {
    Node *d = matched(match, 'D');
    return !node_is(d, NODE_DIAGONAL) && node_is_diagonal(match->graph, d);
}

// Both products are wide and serve nothing else, and neither their terms nor the new sum can overflow.
static bool products_can_merge(const Match *match) {
    Node *y = matched(match, 'Y'), *z = matched(match, 'Z');
    for (int i = 0; i < 2; i++) {
        const Node *product = node_input(match->root, i), *own = i ? z : y;
        if (!node_is_wide_product(product) || !node_is_private(product)) return false;
        if (node_is(own, NODE_DIAGONAL) || node_is(own, NODE_INVERSE) || node_is_product(own)) return false;
    }
    return same_shape(y, z) && node_is_finite(match->graph, match->root);
}

// A stack of stored parts is read as it is, but computed parts would be stored first.
static bool stack_is_computed(const Match *match) {
    const Node *x = matched(match, 'X'), *y = matched(match, 'Y'), *stack = node_input(match->root, 0);
    return node_is_private(stack) && !node_is_free(stack) && node_is_large(x) && node_is_large(y) &&
           node_rows(stack) > node_cols(stack);
}

// A Gram matrix and a scaling have rules of their own.
static Node *in_one_triangle(const Match *match) {
    Node *product = match->root;
    if (!node_is_wide_product(product) || product->form.options || product->reads) return NULL;
    Factor left = half_of((Factor){product}, false), right = half_of((Factor){product}, true);
    if (node_is(left.node, NODE_DIAGONAL) || node_is(right.node, NODE_DIAGONAL)) return NULL;
    if (node_is_distributed(left.node) || node_is_distributed(right.node)) return NULL;
    if (left.node == right.node && left.transposed != right.transposed) return NULL;
    if (!node_is_symmetric(match->graph, product) || !node_is_finite(match->graph, product)) return NULL;
    if (left.transposed && right.transposed) // it is its own transpose
        return node_symmetric_product(match->graph, NODE_AB, right.node, left.node);
    NodeOp op = left.transposed ? NODE_ATB : right.transposed ? NODE_ABT : NODE_AB;
    return node_symmetric_product(match->graph, op, left.node, right.node);
}

const Rule RULES[] = {
    // Before chains are ordered
    {"stored-diagonal-left", "D %*% X", "diag(diagonalOf(D)) %*% X", EXACT, d_is_stored_diagonal,
     "a look finds only zeros off the diagonal", STAGE_EARLY},
    {"stored-diagonal-right", "X %*% D", "X %*% diag(diagonalOf(D))", EXACT, d_is_stored_diagonal,
     "a look finds only zeros off the diagonal", STAGE_EARLY},
    {"diagonal-push-down", "diag(f(X %*% Y))", "f(rowSums(X * t(Y)))", ROUNDING, NULL,
     "only the diagonal's cells are computed", STAGE_EARLY, push_diagonal_down},
    {"factor-left", "X %*% Y + X %*% Z", "X %*% (as.double(Y) + Z)", FINITE_ONLY, products_can_merge,
     "one product serves for two", STAGE_EARLY},
    {"factor-right", "Y %*% X + Z %*% X", "(as.double(Y) + Z) %*% X", FINITE_ONLY, products_can_merge,
     "one product serves for two", STAGE_EARLY},
    {"factor-left-minus", "X %*% Y - X %*% Z", "X %*% (as.double(Y) - Z)", FINITE_ONLY, products_can_merge,
     "one product serves for two", STAGE_EARLY},
    {"factor-right-minus", "Y %*% X - Z %*% X", "(as.double(Y) - Z) %*% X", FINITE_ONLY, products_can_merge,
     "one product serves for two", STAGE_EARLY},

    // The ordering of chains: see optimizer/chain.h
    {"chain-order", "X %*% Y %*% Z", "X %*% (Y %*% Z)", FINITE_ONLY, NULL,
     "the cheapest order, with inverses applied by solving", STAGE_CHAINS},
    {"common-product", "X %*% Y * t(t(Y) %*% t(X))", "(X %*% Y)^2", FINITE_ONLY, NULL,
     "these factors have been multiplied already, in some order or transposed", STAGE_CHAINS},
    {"definite-form", "t(X) %*% solve(S) %*% X", "crossprod(forwardsolve(t(chol(S)), X))", FINITE_ONLY, NULL,
     "one triangular solve and a Gram matrix", STAGE_CHAINS},
    {"one-triangle", "t(X) %*% S %*% X", "t(X) %*% S %*% X", FINITE_ONLY, NULL,
     "the result is symmetric, so one triangle is computed", STAGE_LATE, in_one_triangle},

    // The result is broadcast to the product's shape
    {"constant-right", "X %*% C", "rowSums(as.double(X) * first(C))", ROUNDING, c_is_wide_constant,
     "all columns of the result are the same"},
    {"constant-left", "C %*% X", "t(colSums(as.double(X) * first(C)))", ROUNDING, c_is_wide_constant,
     "all rows of the result are the same"},

    // The rules of the Samsara paper
    {"double-transpose", "t(t(X))", "X", EXACT, NULL, "the transposes cancel"},
    {"transpose-left", "t(X) %*% Y", "OpAtB(X, Y)", EXACT, NULL, "the transpose is never made"},
    {"transpose-right", "X %*% t(Y)", "OpABt(X, Y)", EXACT, NULL, "the transpose is never made"},
    {"gram", "OpAtB(X, X)", "OpAtA(X)", ROUNDING, NULL, "one operand is read, and one triangle computed"},
    {"gram-of-rows", "OpABt(X, X)", "OpAtA(t(X))", ROUNDING, NULL, "one operand is read, and one triangle computed"},
    {"transposed-gram", "t(OpAtA(X))", "OpAtA(X)", EXACT, NULL, "it is symmetric"},

    {"symmetric-sum", "OpABt(X, Y) + OpABt(Y, X)", "OpABt(X, Y) + t(OpABt(X, Y))", ROUNDING, NULL,
     "one product is the other's transpose"},
    {"symmetric-cross-sum", "OpAtB(X, Y) + OpAtB(Y, X)", "OpAtB(X, Y) + t(OpAtB(X, Y))", ROUNDING, NULL,
     "one product is the other's transpose"},

    // R reads -X %*% w as (-X) %*% w
    {"negate-right", "(-X) %*% Y", "X %*% (-Y)", EXACT, x_is_larger, "the smaller operand is negated"},
    {"negate-right-cross", "OpAtB(-X, Y)", "OpAtB(X, -Y)", EXACT, x_is_larger, "the smaller operand is negated"},
    {"double-negation", "-(-X)", "X", EXACT, NULL, "the signs cancel"},
    {"times-one", "X * 1", "X", EXACT, NULL, "nothing changes"},
    {"one-times", "1 * X", "X", EXACT, NULL, "nothing changes"},
    {"square", "X^2", "X * X", EXACT, x_is_real, "a square is one multiplication"},
    {"halve", "X / C", "X * (1 / C)", EXACT, c_is_power_of_two, "a power of two has an exact inverse"},

    // So the pass that finds the spreads for scale(X) also serves its products, and the cells need no division
    {"gram-of-scaled", "OpAtA(X / R)", "OpAtA(X) / R / t(R)", ROUNDING, r_scales_columns,
     "the small result is divided"},
    {"product-of-scaled", "(X / R) %*% Y", "X %*% (Y / t(R))", ROUNDING, r_scales_columns_of_larger,
     "the smaller operand is divided"},

    // A diagonal operand is a scaling. In the product, its zeros would also carry each cell that is not finite into
    // the rest of that cell's column or row, so the general forms do that too.
    {"transposed-diagonal", "t(diag(V))", "diag(V)", EXACT, NULL, "it is symmetric"},
    {"diagonal-product", "diag(V) %*% diag(W)", "diag(as.double(V) * W)", FINITE_ONLY, v_and_w_are_finite,
     "the zeros stay zeros"},
    {"diagonal-after-transpose", "OpAtB(X, diag(V))", "t(diag(V) %*% X)", EXACT, NULL, "X keeps its orientation"},
    {"diagonal-before-transpose", "OpABt(diag(V), X)", "t(X %*% diag(V))", EXACT, NULL, "X keeps its orientation"},
    {"scale-rows", "diag(V) %*% X", "as.double(V) * X", FINITE_ONLY, x_is_finite, "a diagonal operand is a scaling"},
    {"scale-columns", "X %*% diag(V)", "X * t(as.double(V))", FINITE_ONLY, x_is_finite,
     "a diagonal operand is a scaling"},
    {"scale-any-rows", "diag(V) %*% X",
     "ifelse(t(colSums(!is.finite(X))) > !is.finite(X), t(colSums(0 * X)), as.double(V) * X)", EXACT, NULL,
     "a diagonal operand is a scaling, which here spreads what is not finite down its column"},
    {"scale-any-columns", "X %*% diag(V)",
     "ifelse(rowSums(!is.finite(X)) > !is.finite(X), rowSums(0 * X), X * t(as.double(V)))", EXACT, NULL,
     "a diagonal operand is a scaling, which here spreads what is not finite along its row"},

    {"sum-of-stack", "sum(rbind(X, Y))", "sum(X) + sum(Y)", ROUNDING, stack_is_computed, "the parts are never stored"},
    {"column-sums-of-stack", "colSums(rbind(X, Y))", "colSums(X) + colSums(Y)", ROUNDING, stack_is_computed,
     "the parts are never stored"},
    {"gram-of-stack", "OpAtA(rbind(X, Y))", "OpAtA(X) + OpAtA(Y)", ROUNDING, stack_is_computed,
     "the parts are never stored"},
    {"push-down", "f(X)[i, j]", "f(X[i, j])", EXACT, NULL, "only the cells asked for are computed", STAGE_EITHER,
     push_down},
    {"filter-as-mask", "sum(f(X[M, ]))", "sum(ifelse(M, f(X), 0))", ROUNDING, NULL, "the rows need not be gathered",
     STAGE_LATE, mask_instead_of_filter},
    {0},
};
