#include "frontend/native/emitter.h"

#include "frontend/compiler.h"

void branch(Emitter *e, Test test, int32_t distance) {
    APPEND(e->branches, Branch, {x86_jump(e->code, test), (int32_t)(e->pc - e->first) + distance, false});
}

void leave_if(Emitter *e, Test test) {
    APPEND(e->branches, Branch, {x86_jump(e->code, test), (int32_t)(e->pc - e->first), true});
}

void emit_c_call(Emitter *e, uintptr_t function) {
    x86_load_number(e->code, RAX, function);
    x86(e->code, X86_CALL, 0, in_register(RAX));
    for (int xmm = 0; xmm < XMM_COUNT; xmm++) e->cached[xmm] = NO_REGISTER;
}

void compare_tag(Emitter *e, Location value, uint64_t tag) {
    value.offset += 4;
    x86_with_number(e->code, X86_CMP_NUMBER, value, (uint32_t)(tag >> 32));
}

void check_scalar(Emitter *e, Location value, Shape shape) {
    compare_tag(e, value, shape == SHAPE_LOGICAL ? TAG_LOGICAL : TAG_INTEGER);
    leave_if(e, shape == SHAPE_REAL ? IF_NOT_BELOW : IF_NOT_EQUAL);
    if (shape == SHAPE_REAL) return;
    x86_with_number(e->code, X86_CMP_NUMBER, value, (uint32_t)NA_INT);
    leave_if(e, IF_EQUAL);
}

// Taking off the tag carries only where it is there.
static void load_object(Emitter *e, Location value) {
    x86(e->code, X86_LOAD | WIDE, RSI, value);
    x86(e->code, X86_ADD | WIDE, RSI, in_register(UNTAG));
}

void check_object(Emitter *e, Location value, Type type) {
    load_object(e, value);
    leave_if(e, IF_NOT_BELOW);
    x86(e->code, X86_LOAD_BYTE, RAX, at(RSI, offsetof(Object, type)));
    x86_with_number(e->code, X86_CMP_NUMBER, in_register(RAX), type);
    leave_if(e, IF_NOT_EQUAL);
}

void check_not_object(Emitter *e, Location value) {
    compare_tag(e, value, TAG_OBJECT);
    leave_if(e, IF_NOT_BELOW);
}

void prove(Emitter *e, int32_t reg) {
    if (e->known[reg].is_proven) return;
    check_scalar(e, slot(reg), shape_in(e, reg));
    e->known[reg] = (Knowledge){e->known[reg].shape, true};
}

void load_real(Emitter *e, int xmm, int32_t reg) {
    prove(e, reg);
    // Clearing the register first breaks the conversion's false dependence on it.
    if (shape_in(e, reg) != SHAPE_REAL) x86(e->code, SSE_XOR, xmm, in_register(xmm));
    Location number = number_in(e, reg);
    x86(e->code, shape_in(e, reg) != SHAPE_REAL ? SSE_FROM_INT : number.is_memory ? SSE_LOAD : SSE_COPY, xmm, number);
}

void load_vector(Emitter *e, int32_t reg) {
    if (e->known[reg].is_proven) {
        load_object(e, slot(reg));
        return;
    }
    check_object(e, slot(reg), (Type)cell_shape(shape_in(e, reg)));
    check_not_object(e, at(RSI, offsetof(Object, attributes)));
    x86_with_number(e->code, X86_CMP_NUMBER | WIDE, at(RSI, offsetof(Vector, data)), 0);
    leave_if(e, IF_EQUAL);
    e->known[reg] = (Knowledge){e->known[reg].shape, true};
}

void load_cell(Emitter *e, Gpr into, Shape shape, Location cell) {
    if (shape == SHAPE_REAL) {
        x86(e->code, SSE_LOAD, XMM0, cell);
        x86(e->code, SSE_COMPARE, XMM0, in_register(XMM0));
    } else {
        x86(e->code, X86_LOAD, into, cell);
        x86_with_number(e->code, X86_CMP_NUMBER, in_register(into), (uint32_t)NA_INT);
    }
    leave_if(e, shape == SHAPE_REAL ? IF_UNORDERED : IF_EQUAL);
}

void check_result(Emitter *e) {
    int32_t a = e->pc->a;
    if (a < e->program->variable_count && !(e->known[a].is_proven && holds_scalar(e, a))) check_not_object(e, slot(a));
}

void set_result(Emitter *e, Shape shape) {
    if (shape != SHAPE_REAL) {
        x86_load_number(e->code, RDX, shape == SHAPE_INTEGER ? TAG_INTEGER : TAG_LOGICAL);
        x86(e->code, X86_OR | WIDE, RAX, in_register(RDX));
    }
    x86(e->code, shape == SHAPE_REAL ? SSE_STORE : X86_STORE | WIDE, RAX, slot(e->pc->a)); // XMM0 has RAX's number
    e->known[e->pc->a] = (Knowledge){(uint8_t)shape, true, shape == SHAPE_REAL};
    if (shape != SHAPE_REAL) return;
    x86(e->code, SSE_COPY, cache_of(e->pc->a), in_register(XMM0));
    e->cached[cache_of(e->pc->a)] = e->pc->a;
}

void store_constant(Emitter *e, int32_t reg, Value v) {
    x86_load_number(e->code, RDX, v.bits);
    x86(e->code, X86_STORE | WIDE, RDX, slot(reg));
    e->known[reg] = (Knowledge){(uint8_t)shape_of(v), is_unboxed(v)};
}

void consume(Emitter *e, int32_t reg) {
    if (reg < e->program->first_temporary) return;
    x86_with_number(e->code, X86_CMP_NUMBER, at(RSI, offsetof(Object, refs)), 1);
    leave_if(e, IF_EQUAL);
    x86_with_number(e->code, X86_ADD_NUMBER, at(RSI, offsetof(Object, refs)), UINT32_MAX);
    store_constant(e, reg, NIL);
}
