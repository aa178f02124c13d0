// Native code for the instructions on single numbers. It leaves wherever NA, an overflow or a warning could arise.
#include "frontend/native/emitter.h"
#include "runtime/scalar.h"

static const Input *inputs_of(const Emitter *e) { return e->program->operands + e->pc->call->first; }

static bool any_is_real(const Emitter *e) {
    for (int32_t i = 0; i < e->pc->call->count; i++)
        if (shape_in(e, inputs_of(e)[i].reg) == SHAPE_REAL) return true;
    return false;
}

static void leave_if_nan(Emitter *e, int xmm) {
    x86(e->code, SSE_COMPARE, xmm, in_register(xmm));
    leave_if(e, IF_UNORDERED);
}

static void set_integer(Emitter *e) {
    x86_with_number(e->code, X86_CMP_NUMBER, in_register(RAX), (uint32_t)NA_INT);
    leave_if(e, IF_EQUAL);
    set_result(e, SHAPE_INTEGER);
}

// XMM0, as an integer where no operand is a double. What an integer cannot hold converts to NA.
static void set_typed(Emitter *e) {
    if (any_is_real(e)) {
        set_result(e, SHAPE_REAL);
        return;
    }
    x86(e->code, SSE_TO_INT, RAX, in_register(XMM0));
    set_integer(e);
}

static void load_operands(Emitter *e) {
    load_real(e, XMM0, e->pc->b);
    if (e->pc->call->count > 1) load_real(e, XMM1, e->pc->c);
}

static void combine(Emitter *e, int on_reals, int on_integers) {
    if (any_is_real(e) || !on_integers) {
        load_operands(e);
        x86(e->code, on_reals, XMM0, in_register(XMM1));
        set_result(e, SHAPE_REAL);
        return;
    }
    x86(e->code, X86_LOAD, RAX, slot(e->pc->b));
    x86(e->code, on_integers, RAX, slot(e->pc->c));
    leave_if(e, IF_OVERFLOW);
    set_integer(e);
}

static void call_on_reals(Emitter *e, uintptr_t function) {
    load_operands(e);
    emit_c_call(e, function);
    set_typed(e);
}

static void extreme(Emitter *e, int choose) {
    load_real(e, XMM0, e->pc->b);
    for (int32_t i = 1; i < e->pc->call->count; i++) {
        load_real(e, XMM1, inputs_of(e)[i].reg);
        x86(e->code, SSE_COMPARE, XMM0, in_register(XMM1));
        leave_if(e, IF_UNORDERED);
        x86(e->code, choose, XMM0, in_register(XMM1));
    }
    set_typed(e);
}

static void set_truth(Emitter *e, Test test) {
    x86(e->code, X86_SET_IF + (int)test, 0, in_register(RAX));
    x86(e->code, X86_LOAD_BYTE, RAX, in_register(RAX));
    set_result(e, SHAPE_LOGICAL);
}

static void compare(Emitter *e, Test test) {
    load_operands(e);
    x86(e->code, SSE_COMPARE, XMM0, in_register(XMM1));
    leave_if(e, IF_UNORDERED);
    if (!e->pc->d) {
        set_truth(e, test);
        return;
    }
    e->known[e->pc->a] = (Knowledge){SHAPE_LOGICAL, false};
    branch(e, test ^ 1, 1 + e->pc[1].d);
    branch(e, ALWAYS, 2);
}

static void mask_bits(Emitter *e, int operation, uint64_t mask) {
    load_operands(e);
    x86_load_number(e->code, RAX, mask);
    x86(e->code, SSE_FROM_BITS, XMM1, in_register(RAX));
    x86(e->code, operation, XMM0, in_register(XMM1));
    set_typed(e);
}

static void square_root(Emitter *e) {
    load_operands(e);
    x86(e->code, SSE_SQRT, XMM0, in_register(XMM0));
    leave_if_nan(e, XMM0);
    set_result(e, SHAPE_REAL);
}

static void negation(Emitter *e) {
    x86_with_number(e->code, X86_CMP_NUMBER, slot(e->pc->b), 0);
    set_truth(e, IF_EQUAL);
}

static void square(Emitter *e) {
    load_real(e, XMM0, e->pc->b);
    x86(e->code, SSE_MULTIPLY, XMM0, in_register(XMM0));
    set_result(e, SHAPE_REAL);
}

static bool has_translation(const Emitter *e) {
    const Instruction *pc = e->pc;
    if (pc->op < OP_ADD || pc->op > OP_FLOOR) return false;
    for (int32_t i = 0; i < pc->call->count; i++)
        if (!holds_scalar(e, inputs_of(e)[i].reg)) return false;
    if (pc->op == OP_POWER) return same_value(e->program->initial[pc->c], real_value(2));
    return pc->op == OP_NOT ? !any_is_real(e) : pc->op != OP_FLOOR || any_is_real(e);
}

bool emit_arithmetic(Emitter *e) {
    if (!has_translation(e)) return false;
    for (int32_t i = 0; i < e->pc->call->count; i++) prove(e, inputs_of(e)[i].reg);
    check_result(e);
    switch (e->pc->op) {
    case OP_ADD: combine(e, SSE_ADD, X86_ADD); break;
    case OP_SUBTRACT: combine(e, SSE_SUBTRACT, X86_SUB); break;
    case OP_MULTIPLY: combine(e, SSE_MULTIPLY, X86_MULTIPLY); break;
    case OP_DIVIDE: combine(e, SSE_DIVIDE, 0); break;
    case OP_POWER: square(e); break;
    case OP_MODULO: call_on_reals(e, (uintptr_t)real_mod); break;
    case OP_FLOOR_DIVIDE: call_on_reals(e, (uintptr_t)real_floor_divide); break;
    case OP_FLOOR: call_on_reals(e, (uintptr_t)floor); break;
    case OP_MIN:
    case OP_MIN_OF_MANY: extreme(e, SSE_MIN); break;
    case OP_MAX:
    case OP_MAX_OF_MANY: extreme(e, SSE_MAX); break;
    case OP_LESS: compare(e, IF_BELOW); break;
    case OP_LESS_EQUAL: compare(e, IF_NOT_ABOVE); break;
    case OP_GREATER: compare(e, IF_ABOVE); break;
    case OP_GREATER_EQUAL: compare(e, IF_NOT_BELOW); break;
    case OP_EQUAL: compare(e, IF_EQUAL); break;
    case OP_NOT_EQUAL: compare(e, IF_NOT_EQUAL); break;
    case OP_NEGATE: mask_bits(e, SSE_XOR, UINT64_C(1) << 63); break;
    case OP_ABS: mask_bits(e, SSE_AND, INT64_MAX); break;
    case OP_NOT: negation(e); break;
    default: square_root(e);
    }
    return true;
}
