// The element-wise operators and the reductions that the VM, the DAG and the kernels share, and R's meaning of the
// few that C has no operator for.
#pragma once

#include "runtime/missing.h"

// What an operator makes of its operands' type.
typedef enum ResultKind {
    RESULT_REAL,    // always double
    RESULT_NUMERIC, // integer where every operand is logical or integer, else double
    RESULT_LOGICAL,
} ResultKind;

// X(constant, R's name, result)
#define UNARY_OPS(X)                                                                                                   \
    X(NEGATE, "-", NUMERIC)                                                                                            \
    X(NOT, "!", LOGICAL)                                                                                               \
    X(ABS, "abs", NUMERIC)                                                                                             \
    X(SIGN, "sign", REAL)                                                                                              \
    X(SQRT, "sqrt", REAL)                                                                                              \
    X(FLOOR, "floor", REAL)                                                                                            \
    X(CEILING, "ceiling", REAL)                                                                                        \
    X(TRUNC, "trunc", REAL)                                                                                            \
    X(ROUND, "round", REAL)                                                                                            \
    X(EXP, "exp", REAL)                                                                                                \
    X(EXPM1, "expm1", REAL)                                                                                            \
    X(LOG, "log", REAL)                                                                                                \
    X(LOG2, "log2", REAL)                                                                                              \
    X(LOG10, "log10", REAL)                                                                                            \
    X(LOG1P, "log1p", REAL)                                                                                            \
    X(SIN, "sin", REAL)                                                                                                \
    X(COS, "cos", REAL)                                                                                                \
    X(TAN, "tan", REAL)                                                                                                \
    X(ASIN, "asin", REAL)                                                                                              \
    X(ACOS, "acos", REAL)                                                                                              \
    X(ATAN, "atan", REAL)                                                                                              \
    X(SINH, "sinh", REAL)                                                                                              \
    X(COSH, "cosh", REAL)                                                                                              \
    X(TANH, "tanh", REAL)                                                                                              \
    X(ASINH, "asinh", REAL)                                                                                            \
    X(ACOSH, "acosh", REAL)                                                                                            \
    X(ATANH, "atanh", REAL)                                                                                            \
    X(SINPI, "sinpi", REAL)                                                                                            \
    X(COSPI, "cospi", REAL)                                                                                            \
    X(TANPI, "tanpi", REAL)                                                                                            \
    X(GAMMA, "gamma", REAL)                                                                                            \
    X(LGAMMA, "lgamma", REAL)                                                                                          \
    X(DIGAMMA, "digamma", REAL)                                                                                        \
    X(TRIGAMMA, "trigamma", REAL)                                                                                      \
    X(ERFC, "erfc", REAL)                                                                                              \
    X(IS_NA, "is.na", LOGICAL)                                                                                         \
    X(IS_NAN, "is.nan", LOGICAL)                                                                                       \
    X(IS_FINITE, "is.finite", LOGICAL)                                                                                 \
    X(IS_INFINITE, "is.infinite", LOGICAL)                                                                             \
    X(AS_LOGICAL, "as.logical", LOGICAL)                                                                               \
    X(AS_INTEGER, "as.integer", NUMERIC) /* integer whatever the operand */                                            \
    X(AS_REAL, "as.double", REAL)

#define BINARY_OPS(X)                                                                                                  \
    X(ADD, "+", NUMERIC)                                                                                               \
    X(SUBTRACT, "-", NUMERIC)                                                                                          \
    X(MULTIPLY, "*", NUMERIC)                                                                                          \
    X(DIVIDE, "/", REAL)                                                                                               \
    X(POWER, "^", REAL)                                                                                                \
    X(MODULO, "%%", NUMERIC)                                                                                           \
    X(FLOOR_DIVIDE, "%/%", NUMERIC)                                                                                    \
    X(EQUAL, "==", LOGICAL)                                                                                            \
    X(NOT_EQUAL, "!=", LOGICAL)                                                                                        \
    X(LESS, "<", LOGICAL)                                                                                              \
    X(LESS_EQUAL, "<=", LOGICAL)                                                                                       \
    X(GREATER, ">", LOGICAL)                                                                                           \
    X(GREATER_EQUAL, ">=", LOGICAL)                                                                                    \
    X(AND, "&", LOGICAL)                                                                                               \
    X(OR, "|", LOGICAL)                                                                                                \
    X(MIN, "pmin", NUMERIC)                                                                                            \
    X(MAX, "pmax", NUMERIC)                                                                                            \
    X(MIN_PRESENT, "pmin.na.rm", NUMERIC)                                                                              \
    X(MAX_PRESENT, "pmax.na.rm", NUMERIC)                                                                              \
    X(ATAN2, "atan2", REAL)                                                                                            \
    X(ROUND, "round", REAL) /* to the right operand's number of decimals */                                            \
    X(SIGNIF, "signif", REAL)

// COUNT is the number of elements that are neither NA nor NaN.
#define REDUCE_OPS(X)                                                                                                  \
    X(SUM, "sum", NUMERIC)                                                                                             \
    X(MEAN, "mean", REAL)                                                                                              \
    X(PROD, "prod", REAL)                                                                                              \
    X(MIN, "min", NUMERIC)                                                                                             \
    X(MAX, "max", NUMERIC)                                                                                             \
    X(ANY, "any", LOGICAL)                                                                                             \
    X(ALL, "all", LOGICAL)                                                                                             \
    X(COUNT, "count", REAL)

#define UNARY_CONSTANT(constant, name, result) UNARY_##constant,
#define BINARY_CONSTANT(constant, name, result) BINARY_##constant,
#define REDUCE_CONSTANT(constant, name, result) REDUCE_##constant,
#define OP_NAME(constant, name, result) name,
#define OP_RESULT(constant, name, result) RESULT_##result,

typedef enum UnaryOp { UNARY_OPS(UNARY_CONSTANT) UNARY_OP_COUNT } UnaryOp;
typedef enum BinaryOp { BINARY_OPS(BINARY_CONSTANT) BINARY_OP_COUNT } BinaryOp;
typedef enum ReduceOp { REDUCE_OPS(REDUCE_CONSTANT) REDUCE_OP_COUNT } ReduceOp;

static inline const char *unary_name(UnaryOp op) {
    static const char *const names[] = {UNARY_OPS(OP_NAME)};
    return names[op];
}

static inline const char *binary_name(BinaryOp op) {
    static const char *const names[] = {BINARY_OPS(OP_NAME)};
    return names[op];
}

static inline const char *reduce_name(ReduceOp op) {
    static const char *const names[] = {REDUCE_OPS(OP_NAME)};
    return names[op];
}

static inline ResultKind unary_result(UnaryOp op) {
    static const ResultKind results[] = {UNARY_OPS(OP_RESULT)};
    return results[op];
}

static inline ResultKind binary_result(BinaryOp op) {
    static const ResultKind results[] = {BINARY_OPS(OP_RESULT)};
    return results[op];
}

static inline ResultKind reduce_result(ReduceOp op) {
    static const ResultKind results[] = {REDUCE_OPS(OP_RESULT)};
    return results[op];
}

// The operator that joins two partial results of a reduction. Those of a mean are sums.
static inline BinaryOp reduce_combiner(ReduceOp op) {
    switch (op) {
    case REDUCE_PROD: return BINARY_MULTIPLY;
    case REDUCE_MIN: return BINARY_MIN;
    case REDUCE_MAX: return BINARY_MAX;
    case REDUCE_ANY: return BINARY_OR;
    case REDUCE_ALL: return BINARY_AND;
    default: return BINARY_ADD;
    }
}

// A reduction of nothing.
static inline double reduce_identity(ReduceOp op) {
    switch (op) {
    case REDUCE_PROD:
    case REDUCE_ALL: return 1;
    case REDUCE_MIN: return INFINITY;
    case REDUCE_MAX: return -INFINITY;
    default: return 0;
    }
}

// These whole and half powers are computed by multiplying, where the base's size is between this and its inverse.
#define SHORT_POWER_BASE 0x1p100
static inline bool is_short_exponent(double y) {
    return fabs(y) <= 8 && 2 * y == (int)(2 * y) && y != 0 && y != 0.5 && fabs(y) != 1 && y != 2;
}

// The cases of real_pow that are not a square.
double real_pow_general(double x, double y);
static inline double real_pow(double x, double y) { return y == 2 ? x * x : real_pow_general(x, y); }

// The remainder has the sign of y.
static inline double real_mod(double x, double y) {
    if (fabs(x) < 0x1p53 && fabs(y) >= 1 && fabs(y) < 0x1p53) {
        int64_t whole_x = (int64_t)x, whole_y = (int64_t)y;
        if ((double)whole_x == x && (double)whole_y == y) {
            int64_t rest = whole_x % whole_y;
            return (double)(rest != 0 && (rest < 0) != (whole_y < 0) ? rest + whole_y : rest);
        }
    }
    if (y == 0) return NAN;
    if (isnan(x) || isnan(y)) return x + y;
    double rest = fmod(x, y);
    if (rest == 0) return 0;
    return (rest < 0) != (y < 0) ? rest + y : rest;
}

// Agrees with real_mod where the quotient rounds up to a whole number, as 1 / 0.2 does.
static inline double real_floor_divide(double x, double y) {
    double quotient = x / y;
    if (!(fabs(quotient) < 0x1p52)) return quotient;
    if (fabs(quotient) < 1) return x != 0 && (x < 0) != (y < 0) ? -1 : 0;
    double whole = floor(quotient);
    if (whole != quotient) return whole;
    double rest = fma(-whole, y, x);
    return rest != 0 && (rest < 0) != (y < 0) ? whole - 1 : whole;
}

// NA wins over NaN, and both over numbers.
static inline double real_missing_of(double x, double y) { return real_is_na(x) || !isnan(y) ? x : y; }
static inline double real_min(double x, double y) { return x <= y ? x : x > y ? y : real_missing_of(x, y); }
static inline double real_max(double x, double y) { return x >= y ? x : x < y ? y : real_missing_of(x, y); }

static inline double power_of_ten(int exponent) {
    static const double exact[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
                                   1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    return exponent >= 0 && exponent <= 22 ? exact[exponent] : pow(10, exponent);
}

double real_round(double x, double digits);
double real_signif(double x, double digits);

// One element by the C library, with R's treatment of NA and of the poles. The kernels' own versions of the
// transcendental functions may differ from these in the last place.
double real_unary(UnaryOp op, double x);
double real_binary(BinaryOp op, double x, double y);
