// Copying a recipe out of the DAG, and bounding its cells by interval arithmetic.
#include "library/sparse/recipe.h"

#include "frontend/engine/engine.h"
#include "frontend/engine/sparse.h"
#include "optimizer/sparse_node.h"

enum { DEPTH_LIMIT = 24 };

typedef struct Copier {
    Runtime *rt;
    Recipe *recipe;
    int64_t wanted;
} Copier;

static bool is_worth_sampling(const Copier *copier, const Node *product) {
    enum { COST_OF_SAMPLED_CELL = 8 };
    if (!dense_fits(copier->rt, node_rows(product), node_cols(product))) return true;
    int64_t inner = node_factors(product).inner;
    return product->reads == 0 && copier->wanted * COST_OF_SAMPLED_CELL < node_cells(product) &&
           inner <= node_rows(product) && inner <= node_cols(product);
}

static Value factor_value(Runtime *rt, Node *factor, bool transposed) {
    Value x = deferred_wrap(rt, factor, true);
    return transposed ? deferred_transpose(rt, x) : x;
}

// Each step under way will add itself and at most all its inputs, so this leaves room for them.
static bool has_room(const Copier *copier, int depth) {
    return depth < DEPTH_LIMIT && copier->recipe->count + (depth + 2) * NODE_INPUT_LIMIT < RECIPE_LIMIT;
}

static int copy_step(Copier *copier, Node *node, int depth) {
    Runtime *rt = copier->rt;
    Recipe *recipe = copier->recipe;
    for (int k = 0; k < recipe->count; k++)
        if (recipe->steps[k].id == node->id) return k;
    // Wrapping a node may compute others, which drops their recipes and so lets go of their inputs.
    hold_for_scope(rt, (NodeList){.items = &node, .count = 1});
    RecipeStep step = {RECIPE_CELLS, node->id, node->form, .value = deferred_wrap(rt, node, true)};
    Node *inputs[NODE_INPUT_LIMIT];
    int arity = node_arity(node);
    for (int k = 0; k < arity; k++) inputs[k] = node_input(node, k);
    hold_for_scope(rt, (NodeList){.items = inputs, .count = arity});
    SparseBlock block;
    bool is_broadcast = depth > 0 && (node_rows(node) == 1 || node_cols(node) == 1);
    if ((node_is_elementwise(node) || node_is(node, NODE_AT)) && !is_broadcast && has_room(copier, depth)) {
        step.kind = node_is(node, NODE_AT) ? RECIPE_TRANSPOSE : RECIPE_ELEMENTWISE;
        for (int k = 0; k < arity; k++) step.inputs[k] = copy_step(copier, node_resolve(inputs[k]), depth + 1);
    } else if (node_is_product(node) && is_worth_sampling(copier, node)) {
        Factors factors = node_factors(node);
        step.kind = RECIPE_PRODUCT;
        step.value = factor_value(rt, factors.left, factors.left_transposed);
        step.v = factor_value(rt, factors.right, !factors.right_transposed);
    } else if (!is_broadcast && node_sparse_block(node, &block)) {
        step.kind = RECIPE_SPARSE;
        step.value = spread_value(rt, sparse_retain(&block), SPARSE_REAL);
    } else if (node_is(node, NODE_REPEAT)) {
        step.kind = RECIPE_REPEAT;
        step.value = deferred_wrap(rt, node_input(node, 0), false);
    } else if (node_is(node, NODE_CONSTANT)) {
        step.kind = RECIPE_REPEAT;
        step.value = real_value(node->form.value);
        step.form.each = 1;
    }
    recipe->steps[recipe->count] = step;
    return recipe->count++;
}

const Recipe *recipe_of(Runtime *rt, Value x, int64_t wanted) {
    Copier copier = {rt, SCRATCH(rt, Recipe, 1), wanted};
    copier.recipe->count = 0;
    deferred_graph(rt);
    copy_step(&copier, node_resolve(deferred_node(rt, x, rows_of(x), cols_of(x))), 0);
    return copier.recipe;
}

// ---- Bounds

static const Interval unknown = {NAN, NAN};

static Interval hull(Interval a, Interval b) { return (Interval){real_min(a.low, b.low), real_max(a.high, b.high)}; }
static Interval between(double a, double b) { return hull((Interval){a, a}, (Interval){b, b}); }
static bool has_zero(Interval x) { return x.low <= 0 && x.high >= 0; }
static bool is_bounded(Interval x) { return isfinite(x.low) && isfinite(x.high); }

static Interval cell_bounds(Runtime *rt, Value x) {
    Value low = deferred_reduce(rt, REDUCE_MIN, MARGIN_ALL, false, x);
    Value high = deferred_reduce(rt, REDUCE_MAX, MARGIN_ALL, false, x);
    return between(as_real(rt, low), as_real(rt, high));
}

static double longest_row(Runtime *rt, Value x) {
    Value real = deferred_unary(rt, UNARY_AS_REAL, x), squares = deferred_binary(rt, BINARY_MULTIPLY, real, real);
    Value lengths = deferred_reduce(rt, REDUCE_SUM, MARGIN_ROWS, false, squares);
    return sqrt(as_real(rt, deferred_reduce(rt, REDUCE_MAX, MARGIN_ALL, false, lengths)));
}

// From the ranges of the columns. Where these are wide enough for exp() to overflow, the rows' lengths may say more.
static Interval product_bounds(Runtime *rt, Value u, Value v) {
    const double rounding = 1e-9, wide = 30;
    Value ends[] = {deferred_reduce(rt, REDUCE_MIN, MARGIN_COLUMNS, false, u),
                    deferred_reduce(rt, REDUCE_MAX, MARGIN_COLUMNS, false, u),
                    deferred_reduce(rt, REDUCE_MIN, MARGIN_COLUMNS, false, v),
                    deferred_reduce(rt, REDUCE_MAX, MARGIN_COLUMNS, false, v)};
    const double *u_low = reals(rt, ends[0]), *u_high = reals(rt, ends[1]);
    const double *v_low = reals(rt, ends[2]), *v_high = reals(rt, ends[3]);
    Interval sum = {0, 0};
    for (int64_t k = 0; k < cols_of(u); k++) {
        Interval term = hull(between(u_low[k] * v_low[k], u_low[k] * v_high[k]),
                             between(u_high[k] * v_low[k], u_high[k] * v_high[k]));
        sum.low += term.low - fabs(term.low) * rounding;
        sum.high += term.high + fabs(term.high) * rounding;
    }
    if (!is_bounded(sum)) return unknown;
    if (fmax(-sum.low, sum.high) < wide) return sum;
    double size = fmax(longest_row(rt, u), 1) * fmax(longest_row(rt, v), 1) * (1 + rounding);
    return (Interval){fmax(sum.low, -size), fmin(sum.high, size)};
}

static Interval unary_at_ends(Runtime *rt, UnaryOp op, Interval x) {
    double ends[] = {x.low, x.high};
    engine_kernels(rt)->unary(&(KernelState){0}, op, tile_of_vector(ends, 2), (Operand){ends, 1, 2});
    return between(ends[0], ends[1]);
}

static Interval unary_bounds(Runtime *rt, UnaryOp op, Interval x) {
    if (unary_result(op) == RESULT_LOGICAL) return (Interval){0, 1};
    switch (op) {
    case UNARY_ABS: return has_zero(x) ? (Interval){0, fmax(-x.low, x.high)} : unary_at_ends(rt, op, x);
    case UNARY_SIN:
    case UNARY_COS: return is_bounded(x) ? (Interval){-1, 1} : unknown;
    case UNARY_NEGATE:
    case UNARY_SIGN:
    case UNARY_SQRT:
    case UNARY_FLOOR:
    case UNARY_CEILING:
    case UNARY_TRUNC:
    case UNARY_ROUND:
    case UNARY_EXP:
    case UNARY_EXPM1:
    case UNARY_LOG:
    case UNARY_LOG2:
    case UNARY_LOG10:
    case UNARY_LOG1P:
    case UNARY_ATAN:
    case UNARY_SINH:
    case UNARY_TANH:
    case UNARY_ASINH:
    case UNARY_ERFC:
    case UNARY_AS_REAL: return unary_at_ends(rt, op, x);
    default: return unknown;
    }
}

static Interval binary_at_corners(Runtime *rt, BinaryOp op, Interval x, Interval y) {
    double left[] = {x.low, x.low, x.high, x.high}, right[] = {y.low, y.high, y.low, y.high}, out[4];
    engine_kernels(rt)->binary(&(KernelState){0}, op, tile_of_vector(out, 4), (Operand){left, 1, 4},
                               (Operand){right, 1, 4});
    return hull(between(out[0], out[1]), between(out[2], out[3]));
}

static Interval power_bounds(Runtime *rt, Interval base, Interval exponent) {
    Interval corners = binary_at_corners(rt, BINARY_POWER, base, exponent);
    if (base.low > 0) return corners;
    return exponent.low == exponent.high && exponent.low > 0 ? hull(corners, (Interval){0, 0}) : unknown;
}

static Interval binary_bounds(Runtime *rt, BinaryOp op, Interval x, Interval y) {
    if (binary_result(op) == RESULT_LOGICAL) return (Interval){0, 1};
    switch (op) {
    case BINARY_ADD:
    case BINARY_SUBTRACT:
    case BINARY_MIN:
    case BINARY_MAX: return binary_at_corners(rt, op, x, y);
    case BINARY_MULTIPLY: return is_bounded(x) && is_bounded(y) ? binary_at_corners(rt, op, x, y) : unknown;
    case BINARY_DIVIDE: return has_zero(y) ? unknown : binary_at_corners(rt, op, x, y);
    case BINARY_POWER: return power_bounds(rt, x, y);
    default: return unknown;
    }
}

static Interval elementwise_bounds(Runtime *rt, const RecipeStep *step, const Interval *earlier) {
    for (int k = 0; k < step->form.input_count; k++)
        if (isnan(earlier[step->inputs[k]].low)) return unknown;
    Interval first = earlier[step->inputs[0]], second = earlier[step->inputs[1]];
    if (step->form.op == NODE_DISTRIBUTION) return unknown;
    if (step->form.op == NODE_SELECT) return hull(second, earlier[step->inputs[2]]);
    Interval bounds = step->form.op == NODE_UNARY ? unary_bounds(rt, step->form.variant, first)
                                                  : binary_bounds(rt, step->form.variant, first, second);
    bool overflows = step->form.type == T_INTEGER && fmax(-bounds.low, bounds.high) > INT32_MAX;
    return overflows ? unknown : bounds;
}

static Interval sparse_bounds(Runtime *rt, Value x) {
    Value values = stored_reals(rt, x);
    return hull((Interval){0, 0}, length_of(values) > 0 ? cell_bounds(rt, values) : (Interval){0, 0});
}

Interval recipe_bounds(Runtime *rt, const Recipe *recipe) {
    Interval bounds[RECIPE_LIMIT] = {0};
    for (int k = 0; k < recipe->count; k++) {
        const RecipeStep *step = &recipe->steps[k];
        switch (step->kind) {
        case RECIPE_SPARSE: bounds[k] = sparse_bounds(rt, step->value); break;
        case RECIPE_PRODUCT: bounds[k] = product_bounds(rt, step->value, step->v); break;
        case RECIPE_TRANSPOSE: bounds[k] = bounds[step->inputs[0]]; break;
        case RECIPE_ELEMENTWISE: bounds[k] = elementwise_bounds(rt, step, bounds); break;
        default: bounds[k] = cell_bounds(rt, step->value);
        }
    }
    return bounds[recipe->count - 1];
}
