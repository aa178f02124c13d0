// The rule table.
//
// Laws for its authors: a rule moves toward something cheaper, so that no two undo each other; it keeps the shape
// (the rewriter restores the type); and it holds for NA, NaN and Inf unless it is FINITE_ONLY. These tempting ones do
// not: 0 * X is not 0, X - X is not 0, and diag(V) %*% X is not V * X.
#include "optimizer/rules.h"

#include <stdlib.h>

#include "optimizer/properties.h"

static bool x_is_larger(const Match *match) {
    return node_cells(matched(match, 'X')) > node_cells(matched(match, 'Y'));
}
static bool x_is_finite(const Match *match) { return node_is_finite(match->graph, matched(match, 'X')); }
static bool x_is_real(const Match *match) { return node_type(matched(match, 'X')) == T_REAL; }

static bool x_is_not_y(const Match *match) { return matched(match, 'X') != matched(match, 'Y'); }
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

const Rule RULES[] = {
    // The rules of the Samsara paper
    {"double-transpose", "t(t(X))", "X", EXACT, NULL, "the transposes cancel"},
    {"transpose-left", "t(X) %*% Y", "OpAtB(X, Y)", EXACT, NULL, "the transpose is never made"},
    {"transpose-right", "X %*% t(Y)", "OpABt(X, Y)", EXACT, NULL, "the transpose is never made"},
    {"gram", "OpAtB(X, X)", "OpAtA(X)", ROUNDING, NULL, "one operand is read, and one triangle computed"},
    {"gram-of-rows", "OpABt(X, X)", "OpAtA(t(X))", ROUNDING, NULL, "one operand is read, and one triangle computed"},
    {"transposed-gram", "t(OpAtA(X))", "OpAtA(X)", EXACT, NULL, "it is symmetric"},

    {"symmetric-sum", "OpABt(X, Y) + OpABt(Y, X)", "OpABt(X, Y) + t(OpABt(X, Y))", ROUNDING, x_is_not_y,
     "one product is the other's transpose"},
    {"symmetric-cross-sum", "OpAtB(X, Y) + OpAtB(Y, X)", "OpAtB(X, Y) + t(OpAtB(X, Y))", ROUNDING, x_is_not_y,
     "one product is the other's transpose"},

    // R reads -X %*% w as (-X) %*% w
    {"negate-right", "(-X) %*% Y", "X %*% (-Y)", EXACT, x_is_larger, "the smaller operand is negated"},
    {"negate-right-cross", "OpAtB(-X, Y)", "OpAtB(X, -Y)", EXACT, x_is_larger, "the smaller operand is negated"},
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
    {0},
};
