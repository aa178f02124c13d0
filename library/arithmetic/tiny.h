// Quick cases for doubles that are so few that setting up a kernel would cost more than the arithmetic.
// Each gives UNBOUND where it does not apply.
#pragma once

#include "frontend/deferred.h"
#include "runtime/attributes.h"

enum { TINY_CELLS = 36 };

typedef double Pair __attribute__((vector_size(16), aligned(8), may_alias));

// Stored doubles with no attribute but a dim, or NULL.
static inline const Vector *as_tiny(const Runtime *rt, Value x) {
    if (!is_object_of(x, T_REAL) || !is_bare(x) || rt->options.defer_all) return NULL;
    const Vector *vector = as_vector(x);
    return vector->length <= TINY_CELLS && vector->data && !(vector->node && node_is_distributed(vector->node)) ? vector
                                                                                                                : NULL;
}

static inline Value tiny_matrix(Runtime *rt, int64_t rows, int64_t cols) {
    Value result = vector_new(rt, T_REAL, rows * cols);
    as_vector(result)->rows = (int32_t)rows;
    as_vector(result)->cols = (int32_t)cols;
    as_object(result)->flags |= OBJECT_IS_MATRIX;
    return result;
}

static inline Pair tiny_apply(BinaryOp op, Pair x, Pair y) {
    return op == BINARY_ADD ? x + y : op == BINARY_SUBTRACT ? x - y : op == BINARY_MULTIPLY ? x * y : x / y;
}

// For + - * and /, where the operands have one shape or one is an unboxed double.
static inline Value tiny_arithmetic(Runtime *rt, BinaryOp op, Value x, Value y) {
    const Vector *a = as_tiny(rt, x), *b = as_tiny(rt, y);
    if (op > BINARY_DIVIDE || (!a && !(b && is_unboxed_real(x))) || (!b && !is_unboxed_real(y))) return UNBOUND;
    if (a && b && (a->length != b->length || (is_matrix(x) && is_matrix(y) && a->rows != b->rows))) return UNBOUND;
    int64_t length = a ? a->length : b->length;
    if (length == 0) return UNBOUND;
    Value shape = is_matrix(x) ? x : y;
    Value result = is_matrix(shape) ? tiny_matrix(rt, rows_of(shape), cols_of(shape)) : vector_new(rt, T_REAL, length);
    double *out = as_vector(result)->data,
           singles[] = {unboxed_real(x), unboxed_real(x), unboxed_real(y), unboxed_real(y)};
    const double *left = a ? a->data : singles, *right = b ? b->data : singles + 2;
    int64_t left_step = a ? 2 : 0, right_step = b ? 2 : 0;
    for (int64_t i = 0; i + 1 < length; i += 2, left += left_step, right += right_step)
        *(Pair *)(out + i) = tiny_apply(op, *(const Pair *)left, *(const Pair *)right);
    if (length % 2) out[length - 1] = tiny_apply(op, (Pair){*left, 1}, (Pair){*right, 1})[0];
    return result;
}

// A constant `inner` unrolls the sums.
static inline __attribute__((always_inline)) void tiny_multiply(double *out, const double *a, const double *b,
                                                                int64_t rows, int64_t inner, int64_t cols) {
    for (int64_t j = 0; j < cols; j++, out += rows, b += inner) {
        for (int64_t i = 0; i + 1 < rows; i += 2) {
            Pair sum = {0, 0};
#pragma GCC unroll 4
            for (int64_t k = 0; k < inner; k++) sum += *(const Pair *)(a + k * rows + i) * b[k];
            *(Pair *)(out + i) = sum;
        }
        if (rows % 2 == 0) continue;
        double sum = 0;
        for (int64_t k = 0; k < inner; k++) sum += a[k * rows + rows - 1] * b[k];
        out[rows - 1] = sum;
    }
}

// A matrix times a matrix or a column.
static inline Value tiny_product(Runtime *rt, Value x, Value y) {
    const Vector *a = as_tiny(rt, x), *b = as_tiny(rt, y);
    if (!a || !b || !is_matrix(x) || a->cols != rows_of(y) || a->cols == 0) return UNBOUND;
    int64_t rows = a->rows, cols = cols_of(y);
    Value result = tiny_matrix(rt, rows, cols);
    double *out = as_vector(result)->data;
    switch (a->cols) {
    case 2: tiny_multiply(out, a->data, b->data, rows, 2, cols); break;
    case 3: tiny_multiply(out, a->data, b->data, rows, 3, cols); break;
    case 4: tiny_multiply(out, a->data, b->data, rows, 4, cols); break;
    default: tiny_multiply(out, a->data, b->data, rows, a->cols, cols);
    }
    return result;
}

static inline Value tiny_transpose(Runtime *rt, Value x) {
    const Vector *a = as_tiny(rt, x);
    if (!a || a->length == 0) return UNBOUND;
    int64_t rows = rows_of(x), cols = cols_of(x);
    Value result = tiny_matrix(rt, cols, rows);
    double *out = as_vector(result)->data;
    for (int64_t i = 0; i < rows; i++)
        for (int64_t j = 0; j < cols; j++) *out++ = ((const double *)a->data)[j * rows + i];
    return result;
}
