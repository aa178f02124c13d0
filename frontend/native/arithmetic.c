// Native code for the instructions on single numbers. It leaves wherever NA, an overflow or a warning could arise.
#include "frontend/deferred.h"
#include "frontend/native/emitter.h"
#include "runtime/scalar.h"

static bool any_is_real(const Emitter *e) {
    for (int32_t i = 0; i < e->pc->call->count; i++)
        if (shape_in(e, operand(e, i)) > SHAPE_INTEGER) return true;
    return false;
}

static bool both_are_integral(const Emitter *e) {
    return is_integral(e, operand(e, 0)) && is_integral(e, operand(e, 1));
}

void check_magnitude(Emitter *e, int32_t most) {
    x86(e->code, X86_ADDRESS, RCX, at(RAX, (size_t)most));
    x86(e->code, X86_CMP | WIDE, RCX, in_pool(e, 2 * (uint64_t)most));
    leave_if(e, IF_ABOVE);
}

// RAX. Only sums of a few integers are held as whole doubles, so those are exact.
static void put_integral(Emitter *e) {
    if (!any_is_real(e)) check_magnitude(e, INT32_MAX);
    put_result(e, any_is_real(e) ? SHAPE_WHOLE : SHAPE_INTEGER);
}

// XMM0, as an integer where no operand is a double.
static void put_typed(Emitter *e) {
    if (any_is_real(e)) {
        put_result(e, SHAPE_REAL);
        return;
    }
    x86(e->code, SSE_TO_INT, RAX, in_register(XMM0));
    put_integral(e);
}

static void on_reals(Emitter *e, int operation) {
    load_real(e, XMM0, operand(e, 0));
    x86(e->code, operation, XMM0, real_in(e, operand(e, 1), XMM1));
}

static void on_integers(Emitter *e, int operation) {
    x86(e->code, X86_LOAD | WIDE, RAX, integer_in(e, operand(e, 0)));
    x86(e->code, operation | WIDE, RAX, integer_in(e, operand(e, 1)));
}

static void combine(Emitter *e, int for_reals, int for_integers, bool is_integral) {
    if (is_integral) {
        on_integers(e, for_integers);
        put_integral(e);
    } else {
        on_reals(e, for_reals);
        put_result(e, SHAPE_REAL);
    }
}

static void call_on_reals(Emitter *e, uintptr_t function) {
    for (int32_t i = 0; i < e->pc->call->count; i++) load_real(e, XMM0 + i, operand(e, i));
    call_out(e, function);
    put_typed(e);
}

// The machine rounds a quotient toward zero, and R downward.
static void divide_whole(Emitter *e, bool wants_remainder) {
    if (!both_are_integral(e)) {
        call_on_reals(e, wants_remainder ? (uintptr_t)real_mod : (uintptr_t)real_floor_divide);
        return;
    }
    Location divisor = integer_in(e, operand(e, 1));
    x86_with_number(e->code, X86_CMP_NUMBER | WIDE, divisor, 0);
    leave_if(e, IF_NOT_GREATER);
    x86(e->code, X86_LOAD | WIDE, RAX, integer_in(e, operand(e, 0)));
    x86_extend_sign(e->code);
    x86(e->code, X86_DIVIDE, 0, divisor);
    if (wants_remainder) x86(e->code, X86_LOAD | WIDE, RAX, in_register(RDX));
    x86_with_number(e->code, X86_CMP_NUMBER | WIDE, in_register(RDX), 0);
    size_t is_right = x86_jump(e->code, IF_NOT_LESS);
    x86(e->code, X86_ADD | WIDE, RAX, wants_remainder ? divisor : in_pool(e, UINT64_MAX));
    x86_land(e->code, is_right);
    put_integral(e);
}

static void extreme(Emitter *e, int choose) {
    load_real(e, XMM0, operand(e, 0));
    for (int32_t i = 1; i < e->pc->call->count; i++) {
        Location other = real_in(e, operand(e, i), XMM1);
        x86(e->code, SSE_COMPARE, XMM0, other);
        leave_if(e, IF_UNORDERED);
        x86(e->code, choose, XMM0, other);
    }
    put_typed(e);
}

void put_truth(Emitter *e, Test test) {
    const Instruction *next = e->pc + 1;
    bool is_condition = next->op == OP_JUMP_UNLESS && next->b == e->pc->a && next->b >= program_of(e)->first_temporary;
    if (is_condition && !e->frame->joins[index_of(e) + 1].known) {
        consume_inputs(e);
        e->pc++;
        branch(e, test ^ 1, index_of(e) + next->d);
        return;
    }
    x86(e->code, X86_SET_IF + (int)test, 0, in_register(RAX));
    x86(e->code, X86_LOAD_BYTE, RAX, in_register(RAX));
    put_result(e, SHAPE_LOGICAL);
}

static void compare(Emitter *e, Test for_reals, Test for_integers) {
    if (both_are_integral(e)) {
        on_integers(e, X86_CMP);
        put_truth(e, for_integers);
        return;
    }
    on_reals(e, SSE_COMPARE);
    leave_if(e, IF_UNORDERED);
    put_truth(e, for_reals);
}

static void mask_bits(Emitter *e, int operation, uint64_t mask) {
    load_real(e, XMM0, operand(e, 0));
    x86(e->code, SSE_LOAD, XMM1, in_pool(e, mask));
    x86(e->code, operation, XMM0, in_register(XMM1));
    put_typed(e);
}

static void leave_if_nan(Emitter *e) {
    x86(e->code, SSE_COMPARE, XMM0, in_register(XMM0));
    leave_if(e, IF_UNORDERED);
}

static void square_root(Emitter *e) {
    load_real(e, XMM0, operand(e, 0));
    x86(e->code, SSE_SQRT, XMM0, in_register(XMM0));
    leave_if_nan(e);
    put_result(e, SHAPE_REAL);
}

static void negation(Emitter *e) {
    x86_with_number(e->code, X86_CMP_NUMBER | WIDE, integer_in(e, operand(e, 0)), 0);
    put_truth(e, IF_EQUAL);
}

static void power(Emitter *e) {
    double exponent = 0;
    load_real(e, XMM0, operand(e, 0));
    if (quick_number(e->constants[operand(e, 1)], &exponent) && exponent == 2) {
        x86(e->code, SSE_MULTIPLY, XMM0, in_register(XMM0));
    } else {
        load_real(e, XMM1, operand(e, 1));
        call_out(e, (uintptr_t)real_pow);
    }
    put_result(e, SHAPE_REAL);
}

static void math_function(Emitter *e) {
    UnaryOp op = (UnaryOp)e->pc->call->builtin->row->variant;
    load_real(e, XMM0, operand(e, 0));
    x86_load_number(e->code, RDI, op);
    call_out(e, (uintptr_t)engine_kernels(e->rt)->unary_of_one);
    leave_if_nan(e);
    if (unary_result(op) == RESULT_NUMERIC) {
        put_typed(e);
        return;
    }
    if (unary_result(op) == RESULT_LOGICAL) x86(e->code, SSE_TO_INT, RAX, in_register(XMM0));
    put_result(e, unary_result(op) == RESULT_LOGICAL ? SHAPE_LOGICAL : SHAPE_REAL);
}

static bool is_math_function(const Emitter *e) {
    const Site *site = e->pc->call;
    return e->pc->op == OP_BUILTIN && (site->builtin->row->flags & UNARY_MATH) && site->count == 1 &&
           !site->has_names && inputs_of(e)[0].kind == INPUT_REGISTER;
}

static bool has_translation(const Emitter *e) {
    const Instruction *pc = e->pc;
    if (((pc->op < OP_ADD || pc->op > OP_FLOOR) && !is_math_function(e)) || !can_put(e, cell_of(e, pc->a), SHAPE_REAL))
        return false;
    for (int32_t i = 0; i < pc->call->count; i++)
        if (!is_scalar_shape(shape_in(e, operand(e, i)))) return false;
    return pc->op != OP_NOT || !any_is_real(e);
}

bool emit_arithmetic(Emitter *e) {
    if (!has_translation(e)) return false;
    for (int32_t i = 0; i < e->pc->call->count; i++) prove(e, operand(e, i));
    switch (e->pc->op) {
    case OP_ADD: combine(e, SSE_ADD, X86_ADD, both_are_integral(e)); break;
    case OP_SUBTRACT: combine(e, SSE_SUBTRACT, X86_SUB, both_are_integral(e)); break;
    case OP_MULTIPLY: combine(e, SSE_MULTIPLY, X86_MULTIPLY, !any_is_real(e)); break;
    case OP_DIVIDE: combine(e, SSE_DIVIDE, 0, false); break;
    case OP_POWER: power(e); break;
    case OP_MODULO:
    case OP_FLOOR_DIVIDE: divide_whole(e, e->pc->op == OP_MODULO); break;
    case OP_FLOOR:
    case OP_BUILTIN: math_function(e); break;
    case OP_MIN:
    case OP_MIN_OF_MANY: extreme(e, SSE_MIN); break;
    case OP_MAX:
    case OP_MAX_OF_MANY: extreme(e, SSE_MAX); break;
    case OP_LESS: compare(e, IF_BELOW, IF_LESS); break;
    case OP_LESS_EQUAL: compare(e, IF_NOT_ABOVE, IF_NOT_GREATER); break;
    case OP_GREATER: compare(e, IF_ABOVE, IF_GREATER); break;
    case OP_GREATER_EQUAL: compare(e, IF_NOT_BELOW, IF_NOT_LESS); break;
    case OP_EQUAL: compare(e, IF_EQUAL, IF_EQUAL); break;
    case OP_NOT_EQUAL: compare(e, IF_NOT_EQUAL, IF_NOT_EQUAL); break;
    case OP_NEGATE: mask_bits(e, SSE_XOR, UINT64_C(1) << 63); break;
    case OP_ABS: mask_bits(e, SSE_AND, INT64_MAX); break;
    case OP_NOT: negation(e); break;
    default: square_root(e);
    }
    return true;
}
