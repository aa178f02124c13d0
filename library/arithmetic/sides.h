// The operands of %*%, crossprod() and tcrossprod(), as the tiny, the dense and the sparse products all take them.
#pragma once

#include "frontend/builtin.h"
#include "frontend/vm.h"
#include "library/vectors/shape.h"

// Which operand is transposed. It is the variant of each product's row.
typedef enum Form { FORM_PLAIN, FORM_CROSS, FORM_TRANSPOSED_CROSS } Form;

// crossprod(x) is crossprod(x, x).
static inline Value right_operand(Form form, const Value *args) {
    return form != FORM_PLAIN && is_null(args[1]) ? args[0] : args[1];
}

// An operand as it enters the product, after any transposing.
typedef struct Side {
    Value value;
    int64_t rows, cols;
    bool transposed;
} Side;

static inline Side flipped(Side side) { return (Side){side.value, side.cols, side.rows, !side.transposed}; }

// A vector starts as a column. `widest` is the widest type that the product takes.
static inline Side dense_side(Runtime *rt, Value x, bool transposed, Type widest) {
    if (!is_type_in(x, T_LOGICAL, widest) || is_factor(rt, x))
        raise_with_advice(rt, "requires numeric/complex matrix/vector arguments",
                          scratch_printf(rt, "one is %s", described_value(rt, x)));
    Side side = {x, rows_of(x), cols_of(x)};
    return transposed ? flipped(side) : side;
}

static inline void require_conformable(Runtime *rt, Side x, Side y) {
    bool has_vector = (is_atomic(x.value) && !is_matrix(x.value)) || (is_atomic(y.value) && !is_matrix(y.value));
    if (x.cols != y.rows && has_vector) raise_about_operands(rt, "non-conformable arguments", x.value, y.value);
    if (x.cols != y.rows)
        raise_with_advice(rt, "non-conformable arguments",
                          scratch_printf(rt, "the product is %lld x %lld times %lld x %lld", (long long)x.rows,
                                         (long long)x.cols, (long long)y.rows, (long long)y.cols));
    require_possible_extents(rt, x.rows, y.cols);
}
