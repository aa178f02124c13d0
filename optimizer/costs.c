// The cost model. It does not know the number of threads or ranks, so that those change no bit.
#include "optimizer/costs.h"

#include "optimizer/sparse_node.h"
#include "optimizer/structure.h"

// Substitution, and a sparse matrix's entry, beside a multiplication of a dense product.
static const double SOLVING = 1.1, SPARSE_ENTRY = 6;
// A slow operator's cell.
static const double SLOW_CELL = 16;

enum { NEARBY = 48 };

Cut cut_of(const Node *node, bool transposed) {
    if (!node_is_distributed(node)) return CUT_NONE;
    return node->placement.by_columns != transposed ? CUT_COLUMNS : CUT_ROWS;
}

// ---- Products

static double cells_of(Profile x) { return x.rows * x.cols; }
static double share_not_zero(unsigned traits) { return traits & TRAIT_DIAGONAL ? 0.5 : 1; }

// An operand is broadcast to the other's partitions, or partial sums come back.
static double cells_sent(Profile left, Profile right) {
    if (left.cut == CUT_ROWS) return cells_of(right);
    if (right.cut == CUT_COLUMNS) return cells_of(left);
    if (!left.cut && !right.cut) return 0;
    return left.rows * right.cols + (left.cut ? 0 : cells_of(left)) + (right.cut ? 0 : cells_of(right));
}

double product_cost(Profile left, Profile right, bool is_symmetric) {
    bool scales_rows = has_traits(left.traits, TRAIT_DIAGONAL), scales_cols = has_traits(right.traits, TRAIT_DIAGONAL);
    double result = left.rows * right.cols;
    if (scales_rows && scales_cols) return CELL_MOVED * left.rows;
    if (scales_rows || scales_cols) return 2 * result;
    if (left.is_constant || right.is_constant) return CELL_MOVED * cells_of(left.is_constant ? right : left) + result;
    double share = is_symmetric ? 0.5 : share_not_zero(left.traits | right.traits);
    double moved = (is_symmetric ? cells_of(left) : cells_of(left) + cells_of(right)) + result;
    return share * result * left.cols + CELL_MOVED * moved + CELL_SENT * cells_sent(left, right);
}

// These run where the script does, and substitution reads its factors on one thread.
static double operator_cost(double entries, double rate, double rows, Profile right) {
    double moved = 2 * entries + cells_of(right) + rows * right.cols;
    return rate * entries * right.cols + CELL_MOVED * moved + (right.cut ? CELL_SENT * cells_of(right) : 0);
}

double solving_cost(unsigned traits, Profile right) {
    double entries = has_traits(traits, TRAIT_DIAGONAL) ? right.rows : share_not_zero(traits) * right.rows * right.rows;
    return operator_cost(entries, SOLVING, right.rows, right);
}

double sparse_product_cost(const Node *sparse, double rows, Profile right) {
    return operator_cost((double)node_rows(node_input(sparse, SPARSE_VALUES)), SPARSE_ENTRY, rows, right);
}

double inverting_cost(unsigned traits, double order) {
    double thirds = traits & TRAIT_DIAGONAL ? 0.5 : traits & TRAIT_DEFINITE ? 1 : 2;
    return SOLVING * thirds / 3 * order * order * order;
}

// ---- Recipes

static Profile profile_of(const Node *node, bool transposed) {
    double rows = (double)node_rows(node), cols = (double)node_cols(node);
    return (Profile){transposed ? cols : rows, transposed ? rows : cols, .cut = cut_of(node, transposed)};
}

// Of one step as it is written, so a transpose is made and a product knows no structure of its operands.
static double step_cost(const Node *node) {
    double cells = (double)node_cells(node);
    if (node_arity(node) == 0 || node_is(node, NODE_SLICE) || node_is(node, NODE_REPEAT)) return 0;
    const Node *first = node_input(node, 0), *last = node_input(node, node_arity(node) - 1);
    if (node_is_product(node)) {
        Factors factors = node_factors(node);
        return product_cost(profile_of(first, factors.left_transposed), profile_of(last, factors.right_transposed),
                            node_is(node, NODE_ATA) || node->form.options & ONE_TRIANGLE);
    }
    if (node_is(node, NODE_SOLVE)) return solving_cost(first->traits, profile_of(last, false));
    if (node_is(node, NODE_INVERSE)) return inverting_cost(first->traits, (double)node_rows(node));
    if (node_applies(node, NODE_BINARY, BINARY_DIVIDE) || node_applies(node, NODE_BINARY, BINARY_POWER))
        return SLOW_CELL * cells;
    if (node_is_elementwise(node)) return cells;
    return node_op(node) >= NODE_REDUCE && node_op(node) <= NODE_GROUP_SUMS ? (double)node_cells(first)
                                                                            : CELL_MOVED * cells;
}

typedef struct Nearby {
    int count;
    const Node *nodes[NEARBY];
} Nearby;

static bool holds(const Nearby *set, const Node *node) {
    for (int i = 0; i < set->count; i++)
        if (set->nodes[i] == node) return true;
    return false;
}

// The first nodes under the top, breadth first, down to those of `border`.
static Nearby nodes_under(const Node *top, const Nearby *border) {
    Nearby set = {!holds(border, top), {top}};
    for (int i = 0; i < set.count; i++)
        for (int k = 0; k < node_arity(set.nodes[i]) && set.count < NEARBY; k++) {
            const Node *input = node_input(set.nodes[i], k);
            if (!holds(&set, input) && !holds(border, input)) set.nodes[set.count++] = input;
        }
    return set;
}

double cost_beside(const Node *recipe, const Node *other) {
    Nearby shared = nodes_under(other, &(Nearby){0}), own = nodes_under(recipe, &shared);
    double cost = 0;
    for (int i = 0; i < own.count; i++) cost += step_cost(own.nodes[i]);
    return cost;
}
