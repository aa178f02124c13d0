// Integers as 32 bits.
#include "library/vectors/cells.h"

typedef enum BitOp { BIT_AND, BIT_OR, BIT_XOR, BIT_SHIFT_LEFT, BIT_SHIFT_RIGHT } BitOp;

static inline int32_t combine_bits(BitOp op, uint32_t a, uint32_t b) {
    switch (op) {
    case BIT_AND: return (int32_t)(a & b);
    case BIT_OR: return (int32_t)(a | b);
    case BIT_XOR: return (int32_t)(a ^ b);
    case BIT_SHIFT_LEFT: return b > 31 ? NA_INT : (int32_t)(a << b);
    default: return b > 31 ? NA_INT : (int32_t)(a >> b);
    }
}

static Value bitwise(Call *call) {
    Runtime *rt = call->rt;
    Value a = call->args[0], b = call->args[1];
    BitOp op = call->row->variant;
    if (op <= BIT_XOR && is_type_in(a, T_INTEGER, T_REAL) != is_type_in(b, T_INTEGER, T_REAL))
        raise_error(rt, "'a' and 'b' must have the same type");
    if (!is_type_in(a, T_INTEGER, T_REAL)) raise_error(rt, "unsupported operand types");
    int64_t a_length = length_of(a), b_length = length_of(b);
    int64_t length = a_length == 0 || b_length == 0 ? 0 : a_length > b_length ? a_length : b_length;
    const int32_t *left = integers(rt, a), *right = integers(rt, b);
    Value result = vector_new(rt, T_INTEGER, length);
    int32_t *cells = ints_mut(rt, result);
    for (int64_t k = 0, i = 0, j = 0; k < length; k++) {
        bool absent = left[i] == NA_INT || right[j] == NA_INT;
        cells[k] = absent ? NA_INT : combine_bits(op, (uint32_t)left[i], (uint32_t)right[j]);
        i = i + 1 < a_length ? i + 1 : 0;
        j = j + 1 < b_length ? j + 1 : 0;
    }
    return unbox_if_scalar(result);
}

BUILTINS(bits) = {
    {"bitwAnd", "a, b", bitwise, 0, "The bits that both integers have.", "bitwAnd(12L, 10L)", BIT_AND},
    {"bitwOr", "a, b", bitwise, 0, "The bits that either integer has.", "bitwOr(12L, 10L)", BIT_OR},
    {"bitwXor", "a, b", bitwise, 0, "The bits that just one of two integers has.", "bitwXor(12L, 10L)", BIT_XOR},
    {"bitwShiftL", "a, n", bitwise, 0, "Shifts the bits to the left.", "bitwShiftL(1L, 0:3)", BIT_SHIFT_LEFT},
    {"bitwShiftR", "a, n", bitwise, 0, "Shifts the bits to the right, as unsigned.", "bitwShiftR(-1L, 28)",
     BIT_SHIFT_RIGHT},
    {0},
};
