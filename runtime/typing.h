// The types of the results of operators and reductions, for every path that computes them: at once, or in the DAG.
#pragma once

#include "runtime/scalar.h"
#include "runtime/value.h"

static inline Type result_type(ResultKind kind, Type widest) {
    if (kind == RESULT_LOGICAL) return T_LOGICAL;
    return kind == RESULT_NUMERIC && widest != T_REAL ? T_INTEGER : T_REAL;
}

static inline Type unary_type(UnaryOp op, Type x) {
    return op == UNARY_AS_INTEGER ? T_INTEGER : result_type(unary_result(op), x);
}

static inline Type binary_type(BinaryOp op, Type x, Type y) { return result_type(binary_result(op), wider_type(x, y)); }

// A sum is a double, since one of integers may not fit. sum() casts it where it does.
static inline Type reduction_type(ReduceOp op, Type x) {
    return op == REDUCE_SUM ? T_REAL : result_type(reduce_result(op), x);
}

static inline UnaryOp cast_to(Type type) {
    return type == T_REAL ? UNARY_AS_REAL : type == T_INTEGER ? UNARY_AS_INTEGER : UNARY_AS_LOGICAL;
}
