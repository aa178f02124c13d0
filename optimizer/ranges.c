// Interval arithmetic on recipes. Rounding is monotonic, so the ends of a range may be computed as the cells are.
#include "optimizer/ranges.h"

static const ValueRange ANY = {-INFINITY, INFINITY}, NOT_NEGATIVE = {0, INFINITY}, UNIT = {-1, 1};
static const ValueRange INTEGERS = {-INT32_MAX, INT32_MAX};

static ValueRange input_range(const Node *node, int index) { return node_input(node, index)->range; }
static bool lies_within(ValueRange x, ValueRange outer) { return x.low >= outer.low && x.high <= outer.high; }
static ValueRange either(ValueRange x, ValueRange y) { return (ValueRange){fmin(x.low, y.low), fmax(x.high, y.high)}; }
static ValueRange between(double a, double b) {
    return isnan(a) || isnan(b) ? ANY : (ValueRange){fmin(a, b), fmax(a, b)};
}
static ValueRange negated(ValueRange x) { return (ValueRange){-x.high, -x.low}; }
static ValueRange sum_of(ValueRange x, ValueRange y) { return between(x.low + y.low, x.high + y.high); }

static ValueRange size_of(ValueRange x) { return (ValueRange){fmax(fmax(x.low, -x.high), 0), fmax(-x.low, x.high)}; }

// 0 * Inf is NaN, which no range needs to hold.
static double end_product(double a, double b) { return a == 0 || b == 0 ? 0 : a * b; }

static ValueRange product_of(ValueRange x, ValueRange y) {
    return either(between(end_product(x.low, y.low), end_product(x.low, y.high)),
                  between(end_product(x.high, y.low), end_product(x.high, y.high)));
}

// A zero may be negative, and then so is what it divides.
static ValueRange quotient_of(ValueRange x, ValueRange y) {
    if (!(y.low > 0) || x.low < 0) return ANY;
    return (ValueRange){isinf(y.high) ? 0 : x.low / y.high, isinf(x.high) ? INFINITY : x.high / y.low};
}

static ValueRange unary_range(UnaryOp op, ValueRange x) {
    switch (op) {
    case UNARY_AS_REAL: return x;
    case UNARY_AS_INTEGER: return (ValueRange){trunc(x.low), trunc(x.high)};
    case UNARY_NEGATE: return negated(x);
    case UNARY_ABS: return size_of(x);
    case UNARY_SQRT:
    case UNARY_EXP: return NOT_NEGATIVE;
    case UNARY_SIGN:
    case UNARY_SIN:
    case UNARY_COS:
    case UNARY_TANH: return UNIT;
    default: return ANY;
    }
}

static ValueRange binary_range(const Node *node) {
    ValueRange x = input_range(node, 0), y = input_range(node, 1);
    switch ((BinaryOp)node->form.variant) {
    case BINARY_ADD: return sum_of(x, y);
    case BINARY_SUBTRACT: return sum_of(x, negated(y));
    case BINARY_MULTIPLY:
        return node_input(node, 0) == node_input(node, 1) ? product_of(size_of(x), size_of(x)) : product_of(x, y);
    case BINARY_DIVIDE: return quotient_of(x, y);
    case BINARY_POWER: return y.low == 2 && y.high == 2 ? NOT_NEGATIVE : ANY;
    case BINARY_MIN: return (ValueRange){fmin(x.low, y.low), fmin(x.high, y.high)};
    case BINARY_MAX: return (ValueRange){fmax(x.low, y.low), fmax(x.high, y.high)};
    case BINARY_MIN_PRESENT:
    case BINARY_MAX_PRESENT: return either(x, y);
    default: return ANY;
    }
}

static ValueRange reduction_range(const Node *node) {
    bool adds = node->form.variant == REDUCE_SUM || node->form.variant == REDUCE_MEAN;
    return adds && input_range(node, 0).low >= 0 ? NOT_NEGATIVE : ANY;
}

static ValueRange recipe_range(const Node *node) {
    const NodeForm *form = &node->form;
    switch (node_op(node)) {
    case NODE_CONSTANT: return between(form->value, form->value);
    case NODE_SEQUENCE: return between(form->value, form->value + (double)(form->rows - 1) * form->step);
    case NODE_UNARY: return unary_range((UnaryOp)form->variant, input_range(node, 0));
    case NODE_BINARY: return binary_range(node);
    case NODE_SELECT: return either(input_range(node, 1), input_range(node, 2));
    case NODE_CBIND:
    case NODE_RBIND: return either(input_range(node, 0), input_range(node, 1));
    case NODE_REDUCE:
    case NODE_ROW_REDUCE:
    case NODE_COL_REDUCE: return reduction_range(node);
    case NODE_DISTANCES: return NOT_NEGATIVE;
    case NODE_REPEAT:
    case NODE_AT:
    case NODE_SLICE:
    case NODE_GATHER:
    case NODE_RESHAPE:
    case NODE_PLACE: return input_range(node, 0);
    default: return ANY;
    }
}

ValueRange infer_range(const Node *node) {
    if (node_type(node) == T_LOGICAL) return (ValueRange){0, 1};
    ValueRange range = recipe_range(node);
    if (node_type(node) == T_REAL) return range;
    return (ValueRange){fmin(fmax(range.low, INTEGERS.low), INTEGERS.high),
                        fmax(fmin(range.high, INTEGERS.high), INTEGERS.low)};
}

// ---- Warnings

// Where the operator makes no NaN of a number.
static bool is_in_domain(UnaryOp op, ValueRange x) {
    switch (op) {
    case UNARY_NEGATE:
    case UNARY_ABS:
    case UNARY_SIGN:
    case UNARY_FLOOR:
    case UNARY_CEILING:
    case UNARY_TRUNC:
    case UNARY_ROUND:
    case UNARY_EXP:
    case UNARY_EXPM1:
    case UNARY_ATAN:
    case UNARY_TANH:
    case UNARY_ERFC:
    case UNARY_AS_REAL: return true;
    case UNARY_SQRT:
    case UNARY_LOG:
    case UNARY_LOG2:
    case UNARY_LOG10: return x.low >= 0;
    case UNARY_LOG1P: return x.low >= -1;
    case UNARY_ASIN:
    case UNARY_ACOS: return lies_within(x, UNIT);
    case UNARY_AS_INTEGER: return lies_within(x, INTEGERS);
    default: return unary_result(op) == RESULT_LOGICAL;
    }
}

static bool is_integer_arithmetic(const Node *node) {
    return node_is(node, NODE_BINARY) && node_type(node) == T_INTEGER && node->form.variant <= BINARY_MULTIPLY;
}

bool node_operator_can_warn(const Node *node) {
    if (node_is(node, NODE_DISTRIBUTION)) return true;
    if (is_integer_arithmetic(node)) return !lies_within(binary_range(node), INTEGERS);
    return node_is(node, NODE_UNARY) && !is_in_domain((UnaryOp)node->form.variant, input_range(node, 0));
}
