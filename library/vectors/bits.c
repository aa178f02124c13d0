// Integers as 32 bits.
#include "library/vectors/cells.h"
#include "runtime/clones.h"
#include "runtime/loops.h"

typedef enum BitOp { BIT_AND, BIT_OR, BIT_XOR, BIT_SHIFT_LEFT, BIT_SHIFT_RIGHT } BitOp;

// Applies `bits`, an expression in the unsigned a and b, wherever neither is NA.
#define COMBINE(bits)                                                                                                  \
    EACH_CELL(rt, i, length, {                                                                                         \
        uint32_t a = (uint32_t)left[i], b = (uint32_t)right[i], result = (bits);                                       \
        out[i] = ((left[i] == NA_INT) | (right[i] == NA_INT)) ? NA_INT : (int32_t)result;                              \
    })

FOR_EACH_INSTRUCTION_SET
static void combine_bits(Runtime *rt, BitOp op, int32_t *out, const int32_t *left, const int32_t *right,
                         int64_t length) {
    switch (op) {
    case BIT_AND: COMBINE(a & b); break;
    case BIT_OR: COMBINE(a | b); break;
    case BIT_XOR: COMBINE(a ^ b); break;
    case BIT_SHIFT_LEFT: COMBINE(b > 31 ? (uint32_t)NA_INT : a << (b & 31)); break;
    default: COMBINE(b > 31 ? (uint32_t)NA_INT : a >> (b & 31));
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
    int64_t length = a_length == 0 || b_length == 0 ? 0 : larger(a_length, b_length);
    Value result = vector_new(rt, T_INTEGER, length);
    combine_bits(rt, op, ints_mut(rt, result), recycled_cells(rt, a, T_INTEGER, length),
                 recycled_cells(rt, b, T_INTEGER, length), length);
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
