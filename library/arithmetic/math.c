// The mathematical functions of one or two numbers, and the tests for missing and infinite values.
#include "frontend/vm.h"
#include "library/arithmetic/compute.h"
#include "library/arithmetic/tiny.h"
#include "library/vectors/lazy.h"
#include "runtime/loops.h"

static void require_number(Runtime *rt, Value x) {
    if (!is_real_or_complex(x) || is_factor(rt, x)) raise_error(rt, "non-numeric argument to mathematical function");
}

static Value apply_unary(Runtime *rt, UnaryOp op, Value x) {
    require_number(rt, x);
    return with_attributes_of(rt, (is_complex(x) ? complex_unary : compute_unary)(rt, op, x), x);
}

// The result has the attributes of the first operand that is as long as it is.
static Value apply_binary(Runtime *rt, BinaryOp op, Value x, Value y) {
    require_number(rt, x);
    require_number(rt, y);
    Value result = (is_complex(x) || is_complex(y) ? complex_binary : compute_binary)(rt, op, x, y);
    Value source = length_of(x) == length_of(result) ? x : length_of(result) > 0 ? y : NIL;
    return with_attributes_of(rt, without_dim(rt, result), source);
}

static Value math_function(Call *call) { return apply_unary(call->rt, (UnaryOp)call->row->variant, call->args[0]); }

static Value binary_function(Call *call) {
    return apply_binary(call->rt, (BinaryOp)call->row->variant, call->args[0], call->args[1]);
}

static Value angle(Call *call) {
    Value y = call->args[0], x = call->args[1];
    return is_complex(y) || is_complex(x) ? CALL_BASE(call->rt, ".complexAngle", y, x) : binary_function(call);
}

static bool is_plain_scalar(Runtime *rt, Value x, double value) {
    return is_number(x) && length_of(x) == 1 && !has_attributes(x) && as_real(rt, x) == value;
}

static Value round_numbers(Call *call) {
    if (length_of(call->args[1]) == 0 && !is_null(call->args[0]))
        raise_error(call->rt, "invalid second argument of length 0");
    if (is_complex(call->args[1])) raise_invalid_argument(call, 1);
    if (call->row->variant == BINARY_ROUND && is_plain_scalar(call->rt, call->args[1], 0))
        return apply_unary(call->rt, UNARY_ROUND, call->args[0]);
    return binary_function(call);
}

static Value logarithm(Call *call) {
    Runtime *rt = call->rt;
    Value x = call->args[0], base = call->args[1];
    if (is_missing(base)) return apply_unary(rt, UNARY_LOG, x);
    if (is_plain_scalar(rt, base, 2)) return apply_unary(rt, UNARY_LOG2, x);
    if (is_plain_scalar(rt, base, 10)) return apply_unary(rt, UNARY_LOG10, x);
    if (is_complex(base) && is_number(x)) x = converted(rt, x, T_COMPLEX);
    if (is_complex(x) && is_number(base)) base = converted(rt, base, T_COMPLEX);
    return apply_binary(rt, BINARY_DIVIDE, apply_unary(rt, UNARY_LOG, x), apply_unary(rt, UNARY_LOG, base));
}

static bool is_single_na(Runtime *rt, Value x) {
    if (!is_atomic(x) || length_of(x) != 1) return false;
    if (is_complex(x)) return as_logical(rt, complex_unary(rt, UNARY_IS_NA, x));
    return is_string(x) ? !string_at(x, 0) : isnan(as_real(rt, x));
}

// Strings are neither finite, infinite nor NaN.
static Value test_others(Runtime *rt, UnaryOp op, Value x) {
    if (op != UNARY_IS_NA && !is_string(x) && !is_null(x))
        raise_error(rt, "default method not implemented for type '%s'", type_name(type_of(x)));
    if (!is_string(x) && !is_list(x) && !is_null(x))
        raise_warning(rt, "is.na() applied to non-(list or vector) of type '%s'", type_name(type_of(x)));
    Value result = vector_zeros(rt, T_LOGICAL, length_of(x));
    int32_t *out = ints_mut(rt, result);
    if (op == UNARY_IS_NA && is_string(x)) {
        const char *const *texts = strings(rt, x);
        EACH_CELL(rt, i, length_of(x), out[i] = !texts[i]);
    }
    for (int64_t i = 0; is_list(x) && i < length_of(x); i++) out[i] = is_single_na(rt, list_at(x, i));
    return result;
}

static Value tested(Runtime *rt, UnaryOp op, Value x) {
    return (is_number(x) ? compute_unary : is_complex(x) ? complex_unary : test_others)(rt, op, x);
}

static Value test_elements(Call *call) {
    Value x = call->args[0], result = tested(call->rt, (UnaryOp)call->row->variant, x);
    return is_vector(x) ? with_shape_of(call->rt, result, x) : result;
}

static bool holds_na(Runtime *rt, Value x, bool recursive) {
    if (recursive && is_list(x)) {
        check_stack(rt);
        for (int64_t i = 0; i < length_of(x); i++)
            if (holds_na(rt, list_at(x, i), true)) return true;
        return false;
    }
    if (!is_vector(x)) return false;
    if (is_number(x)) return as_real(rt, compute_reduce(rt, REDUCE_COUNT, MARGIN_ALL, true, x)) < (double)length_of(x);
    Value missing = has_class(x) ? CALL_BASE(rt, "is.na", x) : tested(rt, UNARY_IS_NA, x);
    return as_logical(rt, CALL_BASE(rt, "any", missing)) == 1;
}

static Value any_na(Call *call) { return logical_value(holds_na(call->rt, call->args[0], flag_argument(call, 1))); }

#define MATH(name, op, help, example)                                                                                  \
    { name, "x", math_function, GROUP_MATH | UNARY_MATH, help, name "(" example ")", op, tiny_math }
#define TEST(name, op, help)                                                                                           \
    { name, "x", test_elements, GENERIC | UNARY_MATH, help, name "(c(1, NA, NaN, Inf))", op, tiny_math }

BUILTINS(math) = {
    MATH("abs", UNARY_ABS, "The absolute value.", "-2:2"),
    MATH("sign", UNARY_SIGN, "-1, 0 or 1, by the sign.", "c(-3, 0, 2)"),
    MATH("sqrt", UNARY_SQRT, "The square root.", "1:4"),
    MATH("floor", UNARY_FLOOR, "Rounds down.", "c(-1.5, 1.5)"),
    MATH("ceiling", UNARY_CEILING, "Rounds up.", "c(-1.5, 1.5)"),
    {"trunc", "x, ...", math_function, GROUP_MATH, "Rounds toward zero.", "trunc(c(-1.5, 1.5))", UNARY_TRUNC,
     tiny_math},
    {"round", "x, digits = 0, ...", round_numbers, GROUP_MATH,
     "Rounds to so many decimals. Halves go to the even digit.", "round(c(0.5, 1.5, 3.14159), c(0, 0, 2))",
     BINARY_ROUND, tiny_round},
    {"signif", "x, digits = 6", round_numbers, GROUP_MATH, "Rounds to so many significant digits.", "signif(123456, 2)",
     BINARY_SIGNIF},
    MATH("exp", UNARY_EXP, "The exponential function.", "0:2"),
    MATH("expm1", UNARY_EXPM1, "exp(x) - 1, accurate also near zero.", "1e-10"),
    {"log", "x, base = exp(1)", logarithm, GROUP_MATH | UNARY_MATH, "The logarithm, by default the natural one.",
     "log(c(1, 81), 3)", UNARY_LOG, tiny_logarithm},
    {"logb", "x, base = exp(1)", logarithm, GROUP_MATH, "The same as log().", "logb(8, 2)"},
    MATH("log2", UNARY_LOG2, "The logarithm to base 2.", "1024"),
    MATH("log10", UNARY_LOG10, "The logarithm to base 10.", "1000"),
    MATH("log1p", UNARY_LOG1P, "log(1 + x), accurate also near zero.", "1e-10"),
    MATH("sin", UNARY_SIN, "The sine of an angle in radians.", "pi / 6"),
    MATH("cos", UNARY_COS, "The cosine of an angle in radians.", "pi / 3"),
    MATH("tan", UNARY_TAN, "The tangent of an angle in radians.", "pi / 4"),
    MATH("asin", UNARY_ASIN, "The inverse sine.", "1"),
    MATH("acos", UNARY_ACOS, "The inverse cosine.", "-1"),
    MATH("atan", UNARY_ATAN, "The inverse tangent.", "1"),
    {"atan2", "y, x", angle, 0, "The angle of the point (x, y).", "atan2(1, -1); atan2(1i, -2 + 1i)", BINARY_ATAN2},
    MATH("sinh", UNARY_SINH, "The hyperbolic sine.", "1"),
    MATH("cosh", UNARY_COSH, "The hyperbolic cosine.", "1"),
    MATH("tanh", UNARY_TANH, "The hyperbolic tangent.", "1"),
    MATH("asinh", UNARY_ASINH, "The inverse hyperbolic sine.", "1"),
    MATH("acosh", UNARY_ACOSH, "The inverse hyperbolic cosine.", "2"),
    MATH("atanh", UNARY_ATANH, "The inverse hyperbolic tangent.", "0.5"),
    MATH("sinpi", UNARY_SINPI, "sin(pi * x), exact at multiples of a half.", "1"),
    MATH("cospi", UNARY_COSPI, "cos(pi * x), exact at multiples of a half.", "0.5"),
    MATH("tanpi", UNARY_TANPI, "tan(pi * x), exact at multiples of a quarter.", "0.25"),
    MATH("gamma", UNARY_GAMMA, "The gamma function.", "c(0.5, 5)"),
    MATH("lgamma", UNARY_LGAMMA, "The logarithm of the gamma function's absolute value.", "100"),
    MATH("digamma", UNARY_DIGAMMA, "The first derivative of lgamma().", "1"),
    MATH("trigamma", UNARY_TRIGAMMA, "The second derivative of lgamma().", "1"),
    {".erfc", "x", math_function, .variant = UNARY_ERFC},
    TEST("is.na", UNARY_IS_NA, "Which elements are NA or NaN."),
    TEST("is.nan", UNARY_IS_NAN, "Which elements are NaN and not NA."),
    TEST("is.finite", UNARY_IS_FINITE, "Which elements are neither missing nor infinite."),
    TEST("is.infinite", UNARY_IS_INFINITE, "Which elements are Inf or -Inf."),
    {"anyNA", "x, recursive = FALSE", any_na, GENERIC, "Whether any element is NA or NaN.", "anyNA(c(1, NA))"},
    {0},
};
