// The operands of %*%, crossprod() and tcrossprod(), as the tiny, the dense and the sparse products all take them.
#pragma once

#include "frontend/builtin.h"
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
        raise_error(rt, "requires numeric/complex matrix/vector arguments");
    Side side = {x, rows_of(x), cols_of(x)};
    return transposed ? flipped(side) : side;
}

static inline void require_conformable(Runtime *rt, Side x, Side y) {
    if (x.cols != y.rows) raise_error(rt, "non-conformable arguments");
    require_possible_extents(rt, x.rows, y.cols);
}
