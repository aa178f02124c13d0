// Arithmetic, comparison and logic: R's checks of types and shapes, and its rules for the result's attributes.
#include <string.h>

#include "frontend/vm.h"
#include "library/arithmetic/compute.h"
#include "library/arithmetic/tiny.h"
#include "library/text/strings.h"
#include "library/vectors/ordering/collate.h"
#include "runtime/loops.h"

static bool is_comparison(BinaryOp op) { return op >= BINARY_EQUAL && op <= BINARY_GREATER_EQUAL; }
static bool is_array(Runtime *rt, Value x) { return is_matrix(x) || (!is_bare(x) && rank_of(rt, x) > 0); }

static bool same_extents(Runtime *rt, Value x, Value y) {
    Extents a = extents_of(rt, x), b = extents_of(rt, y);
    return a.rank == b.rank && memcmp(a.of, b.of, a.rank * sizeof(*a.of)) == 0;
}

// Arithmetic takes an array of one cell as a scalar, where it meets a longer vector.
static Value demoted(Runtime *rt, Value x, Value other, const char *order) {
    if (length_of(x) != 1 || length_of(other) == 1 || !is_array(rt, x) || is_array(rt, other)) return x;
    if (length_of(other) > 0)
        raise_warning(
            rt, "Recycling array of length 1 in %s arithmetic is deprecated.\n  Use c() or as.vector() instead.\n",
            order);
    x = shallow_copy(rt, x);
    remove_shape(rt, x);
    return x;
}

// The operand whose dim the result takes, or NULL.
static Value shape_giver(Runtime *rt, Value x, Value y) {
    bool x_is_array = is_array(rt, x), y_is_array = is_array(rt, y);
    if (x_is_array && y_is_array && !same_extents(rt, x, y)) raise_about_operands(rt, "non-conformable arrays", x, y);
    int64_t length = recycled_length(x, y);
    if (length > 0 && (length % length_of(x) != 0 || length % length_of(y) != 0))
        raise_warning(rt, "longer object length is not a multiple of shorter object length");
    Value giver = x_is_array ? x : y_is_array ? y : NIL;
    if (is_null(giver) || length_of(giver) == length) return giver;
    if (length == 0) return NIL;
    raise_error(rt, "dims [product %lld] do not match the length of object [%lld]", (long long)length_of(giver),
                (long long)length);
}

// The first operand wins, but only an operand as long as the result has a say.
static Value labelled(Runtime *rt, Value result, const Value operands[2], Value giver, bool keeps_others) {
    if (is_bare(operands[0]) && is_bare(operands[1])) return with_shape_of(rt, result, giver);
    result = boxed(rt, result);
    if (!is_null(giver)) attr_set(rt, result, SYM(rt, dim), attr_get(rt, giver, SYM(rt, dim)));
    Symbol *labels = is_null(giver) ? SYM(rt, names) : SYM(rt, dimnames);
    for (int i = 1; i >= 0; i--) {
        if (is_bare(operands[i]) || length_of(operands[i]) != length_of(result)) continue;
        if (keeps_others) copy_other_attributes(rt, result, operands[i]);
        Value own = attr_get(rt, operands[i], labels);
        if (!is_null(own)) attr_set(rt, result, labels, own);
    }
    return result;
}

static Value compare_strings(Runtime *rt, BinaryOp op, Value x, Value y) {
    x = coerce(rt, x, T_STRING);
    y = coerce(rt, y, T_STRING);
    Value result = vector_new(rt, T_LOGICAL, recycled_length(x, y));
    int32_t *out = ints_mut(rt, result), by_sign[3];
    for (int sign = -1; sign <= 1; sign++) by_sign[sign + 1] = (int32_t)real_binary(op, sign, 0);
    bool tests_equality = op == BINARY_EQUAL || op == BINARY_NOT_EQUAL;
    EACH_TURN(rt, i, length_of(result), MANY_CHEAP_TURNS / 4, {
        const char *a = recycled_string(x, i), *b = recycled_string(y, i);
        int order = !a || !b || a == b                 ? 0
                    : !tests_equality                  ? collate(a, b)
                    : *a != *b || (*a && a[1] != b[1]) ? 1
                                                       : strcmp(a, b);
        out[i] = a && b ? by_sign[1 + (order > 0) - (order < 0)] : NA_INT;
    });
    return result;
}

// Names and calls compare as their text, and a list of scalars as a vector of the other operand's type.
static Value comparable(Runtime *rt, BinaryOp op, Value x, Value other) {
    if (is_symbol(x) || is_missing(x)) return string_value(rt, symbol_name(x));
    if (is_call(x)) return string_value(rt, rt->hooks.deparse(rt, x));
    if (is_null(x) || is_atomic(x)) return x;
    if (!is_list(x)) raise_error(rt, "comparison (%s) is possible only for atomic and list types", binary_name(op));
    if (is_list(other) && length_of(other) > 0) other = list_at(other, 0);
    if (type_of(other) == T_LOGICAL) return coerce(rt, x, T_LOGICAL);
    return coerce(rt, x, is_number(other) ? T_REAL : is_complex(other) ? T_COMPLEX : T_STRING);
}

static void check_types(Runtime *rt, BinaryOp op, Value x, Value y) {
    if ((is_real_or_complex(x) || is_null(x)) && (is_real_or_complex(y) || is_null(y))) return;
    if (op == BINARY_AND || op == BINARY_OR)
        raise_error(rt, "operations are possible only for numeric, logical or complex types");
    raise_about_operands(rt, "non-numeric argument to binary operator", x, y);
}

static Value general_operator(Runtime *rt, BinaryOp op, Value x, Value y) {
    bool is_arithmetic = binary_result(op) != RESULT_LOGICAL;
    if (is_comparison(op)) {
        x = comparable(rt, op, x, y);
        y = comparable(rt, op, y, x);
    } else {
        check_types(rt, op, x, y);
    }
    Value operands[] = {is_arithmetic ? demoted(rt, x, y, "array-vector") : x,
                        is_arithmetic ? demoted(rt, y, x, "vector-array") : y};
    Value giver = shape_giver(rt, operands[0], operands[1]);
    Type type = wider_type(type_of(x), type_of(y));
    Value result = type == T_STRING    ? compare_strings(rt, op, x, y)
                   : type == T_COMPLEX ? complex_binary(rt, op, x, y)
                                       : compute_binary(rt, op, x, y);
    result = labelled(rt, result, operands, giver, is_arithmetic);
    // An array lends no names to a vector's result, and takes none from it.
    if (is_null(giver) && (is_array(rt, x) || is_array(rt, y))) set_names(rt, result, NIL);
    return result;
}

// Numbers with no attribute but a dim, where y plainly fits x.
static bool plainly_fits(Value x, Value y) {
    if (!is_number(x) || !is_number(y) || !is_bare(x) || !is_bare(y)) return false;
    if (is_matrix(y)) return is_matrix(x) && rows_of(x) == rows_of(y) && cols_of(x) == cols_of(y);
    return length_of(y) == 1 || length_of(y) == length_of(x);
}

static Value unary_operator(Runtime *rt, BinaryOp op, Value x) {
    if (op != BINARY_ADD && op != BINARY_SUBTRACT) raise_error(rt, "invalid unary operator");
    if (!is_real_or_complex(x)) raise_error(rt, "invalid argument to unary operator");
    if (type_of(x) == T_LOGICAL)
        return with_shape_of(rt, compute_unary(rt, op == BINARY_ADD ? UNARY_AS_INTEGER : UNARY_NEGATE, x), x);
    if (op == BINARY_ADD) return x;
    return with_attributes_of(rt, (is_complex(x) ? complex_unary : compute_unary)(rt, UNARY_NEGATE, x), x);
}

static Value operator(Call *call) {
    Runtime *rt = call->rt;
    BinaryOp op = (BinaryOp)call->row->variant;
    Value x = call->args[0], y = call->args[1];
    if (plainly_fits(x, y)) return with_shape_of(rt, compute_binary(rt, op, x, y), x);
    if (plainly_fits(y, x)) return with_shape_of(rt, compute_binary(rt, op, x, y), y);
    if (is_missing(y) && !is_comparison(op)) return unary_operator(rt, op, x);
    return general_operator(rt, op, x, y);
}

static Value negation(Call *call) {
    Runtime *rt = call->rt;
    Value x = call->args[0];
    if (is_vector(x) && length_of(x) == 0) return with_shape_of(rt, vector_new(rt, T_LOGICAL, 0), x);
    if (!is_real_or_complex(x)) raise_error(rt, "invalid argument type");
    Value result = compute_unary(rt, UNARY_NOT, is_complex(x) ? coerce(rt, x, T_LOGICAL) : x);
    return (type_of(x) == T_LOGICAL ? with_attributes_of : with_shape_of)(rt, result, x);
}

static Value is_truth_value(Call *call) {
    Value x = call->args[0];
    return logical_value(type_of(x) == T_LOGICAL && length_of(x) == 1 && as_logical(call->rt, x) == call->row->variant);
}

#define OPERATOR(name, op, help, example)                                                                              \
    { name, "e1, e2", operator, GROUP_OPS, help, example, op, tiny_operator }

BUILTINS(operators) = {
    {"+", "e1, e2 = .optional", operator, GROUP_OPS, "Adds, element by element. The shorter operand is recycled.",
     "1:4 + c(10, 20)", BINARY_ADD, tiny_operator},
    {"-", "e1, e2 = .optional", operator, GROUP_OPS, "Subtracts or negates, element by element.", "-(1:3 - 2)",
     BINARY_SUBTRACT, tiny_operator},
    OPERATOR("*", BINARY_MULTIPLY, "Multiplies, element by element.", "matrix(1:4, 2) * 2"),
    OPERATOR("/", BINARY_DIVIDE, "Divides, element by element.", "1:3 / 2"),
    OPERATOR("^", BINARY_POWER, "Raises to a power, element by element.", "2^(0:4)"),
    OPERATOR("%%", BINARY_MODULO, "The remainder, which has the sign of the divisor.", "c(-7, 7) %% 3"),
    OPERATOR("%/%", BINARY_FLOOR_DIVIDE, "The quotient, rounded down.", "c(-7, 7) %/% 3"),
    OPERATOR("==", BINARY_EQUAL, "Whether elements are equal.", "c(1, 2, NA) == 2"),
    OPERATOR("!=", BINARY_NOT_EQUAL, "Whether elements differ.", "c(\"a\", \"b\") != \"a\""),
    OPERATOR("<", BINARY_LESS, "Whether elements are less.", "1:3 < 2"),
    OPERATOR("<=", BINARY_LESS_EQUAL, "Whether elements are less or equal.", "1:3 <= 2"),
    OPERATOR(">", BINARY_GREATER, "Whether elements are greater.", "1:3 > 2"),
    OPERATOR(">=", BINARY_GREATER_EQUAL, "Whether elements are greater or equal.", "1:3 >= 2"),
    OPERATOR("&", BINARY_AND, "Logical and, element by element.", "c(TRUE, FALSE) & NA"),
    OPERATOR("|", BINARY_OR, "Logical or, element by element.", "c(TRUE, FALSE) | NA"),
    {"!", "x", negation, GROUP_OPS, "Logical negation, element by element.", "!c(TRUE, NA, FALSE)", UNARY_NOT,
     tiny_math},
    {"isTRUE", "x", is_truth_value, 0, "Whether x is a single TRUE.", "isTRUE(NA)", 1},
    {"isFALSE", "x", is_truth_value, 0, "Whether x is a single FALSE.", "isFALSE(1 > 2)", 0},
    {0},
};
