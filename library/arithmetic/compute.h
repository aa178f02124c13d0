// Operators and reductions on logical, integer and double values. Each decides between the kernels, at once, and the
// DAG. The caller has made R's checks, and adds the attributes: a result has none, or at most an operand's dim.
#pragma once

#include "frontend/deferred.h"
#include "library/vectors/shape.h"

// These may give an unboxed scalar.
Value compute_unary(Runtime *rt, UnaryOp op, Value x);
// The shorter operand is recycled, and an empty one makes the result empty.
Value compute_binary(Runtime *rt, BinaryOp op, Value x, Value y);
// An operator that gives doubles, on each column of a small matrix and that column's element of `row`.
Value compute_by_columns(Runtime *rt, BinaryOp op, Value x, Value row);
// ifelse() of operands that are not empty, with no dim.
Value compute_select(Runtime *rt, Value test, Value yes, Value no);
// With no dim. The types are as for deferred_reduce().
Value compute_reduce(Runtime *rt, ReduceOp op, Margin margin, bool na_rm, Value x);

// A result of the functions above, or any new vector, with all of the attributes of `source`, or only its shape.
Value with_attributes_of(Runtime *rt, Value result, Value source);
Value with_shape_of(Runtime *rt, Value result, Value source);
// The same with no dim.
Value without_dim(Runtime *rt, Value result);

// Each column or row of x to a cell of `out`, at once.
void reduce_stored(Runtime *rt, ReduceOp op, bool by_row, bool na_rm, Tile out, Tile x);

static inline bool is_real_or_complex(Value x) { return is_type_in(x, T_LOGICAL, T_COMPLEX); }
static inline bool is_complex(Value x) { return is_object_of(x, T_COMPLEX); }
static inline int64_t recycled_length(Value x, Value y) {
    return length_of(x) == 0 || length_of(y) == 0 ? 0 : larger(length_of(x), length_of(y));
}

// The same operators where an operand is complex.
Value complex_unary(Runtime *rt, UnaryOp op, Value x);
Value complex_binary(Runtime *rt, BinaryOp op, Value x, Value y);
