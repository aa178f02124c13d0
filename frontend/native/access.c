// Native code that moves values: between registers, to and from named variables, and in and out of vectors.
#include "frontend/native/emitter.h"

static void copy_value(Emitter *e, Location to, Location from) {
    x86(e->code, X86_LOAD | WIDE, RAX, from);
    x86(e->code, X86_STORE | WIDE, RAX, to);
}

static bool emit_move(Emitter *e) {
    if (!holds_scalar(e, e->pc->b)) return false;
    prove(e, e->pc->b);
    if (e->pc->op != OP_MOVE) return true; // there is nothing to force or to drop
    check_result(e);
    copy_value(e, slot(e->pc->a), slot(e->pc->b));
    e->known[e->pc->a] = (Knowledge){e->known[e->pc->b].shape, true};
    return true;
}

// ---- Named variables

static Named named_by(const Instruction *pc) {
    bool is_outer = pc->op == OP_SET_OUTER || (pc->op == OP_GET_TARGET && pc->c);
    return (Named){pc->name, pc->op == OP_GET ? ACCESS_READ : is_outer ? ACCESS_OUTER : ACCESS_OWN};
}

static Value present_binding(const Emitter *e) {
    const Value *place = find_place(e->code->rt, e->activation->env, named_by(e->pc));
    return place && e->loop->named_count < NAMED_LIMIT ? *place : UNBOUND;
}

// Puts the address of the variable's binding in RDI.
static void load_place(Emitter *e) {
    NativeLoop *loop = e->loop;
    Named named = named_by(e->pc);
    int i = 0;
    while (i < loop->named_count && (loop->named[i].name != named.name || loop->named[i].access != named.access)) i++;
    if (i == loop->named_count) loop->named[loop->named_count++] = named;
    x86(e->code, X86_LOAD | WIDE, RDI, at(RUN, offsetof(NativeRun, places) + (size_t)i * sizeof(Value *)));
}

static bool emit_get(Emitter *e) {
    Value binding = present_binding(e);
    bool through_promise = is_promise(binding) && e->pc->op == OP_GET;
    Shape shape = shape_of(through_promise ? as_promise(binding)->value : binding);
    if (shape == SHAPE_OTHER || (e->pc->op == OP_GET_TARGET && !is_vector_shape(shape))) return false;
    check_result(e);
    load_place(e);
    if (through_promise) {
        check_object(e, at(RDI, 0), T_PROMISE);
        x86(e->code, X86_ADDRESS, RDI, at(RSI, offsetof(Promise, value)));
    }
    if (is_scalar_shape(shape)) {
        check_scalar(e, at(RDI, 0), shape);
    } else {
        check_object(e, at(RDI, 0), (Type)cell_shape(shape));
        x86_with_number(e->code, X86_ADD_NUMBER, at(RSI, offsetof(Object, refs)), 1);
    }
    copy_value(e, slot(e->pc->a), at(RDI, 0));
    e->known[e->pc->a] = (Knowledge){(uint8_t)shape, is_scalar_shape(shape)};
    if (e->pc->op == OP_GET_TARGET) store_constant(e, e->pc->a + 1, logical_value(true));
    return true;
}

// A vector is stored only where it is the variable's own, changed in place just before.
static bool emit_set(Emitter *e) {
    const Instruction *pc = e->pc;
    bool was_changed =
        pc > e->first && pc[-1].op >= OP_STORE && pc[-1].op <= OP_STORE_MATRIX && e->known[pc->b].is_proven;
    if (is_unbound(present_binding(e)) || !(holds_scalar(e, pc->b) || (was_changed && !pc->c))) return false;
    load_place(e);
    if (holds_scalar(e, pc->b)) {
        prove(e, pc->b);
        check_not_object(e, at(RDI, 0));
        copy_value(e, at(RDI, 0), slot(pc->b));
        return true;
    }
    x86(e->code, X86_LOAD | WIDE, RAX, at(RDI, 0));
    x86(e->code, X86_CMP | WIDE, RAX, slot(pc->b));
    leave_if(e, IF_NOT_EQUAL);
    load_vector(e, pc->b);
    consume(e, pc->b);
    return true;
}

// ---- Cells

static bool holds_index(const Emitter *e, int32_t reg) {
    return shape_in(e, reg) == SHAPE_INTEGER || shape_in(e, reg) == SHAPE_REAL;
}
static bool is_matrix_access(const Instruction *pc) { return pc->op == OP_INDEX_MATRIX || pc->op == OP_STORE_MATRIX; }

static bool has_cell_operands(const Emitter *e) {
    const Instruction *pc = e->pc;
    return is_vector_shape(shape_in(e, pc->b)) && holds_index(e, pc->c) &&
           (!is_matrix_access(pc) || holds_index(e, pc->d));
}

// The place, from 0, among as many as RDX says. Whatever is below 1 wraps round to a huge one.
static void load_place_number(Emitter *e, Gpr into, int32_t reg) {
    prove(e, reg);
    x86(e->code, shape_in(e, reg) == SHAPE_REAL ? SSE_TO_INT | WIDE : X86_WIDEN, into, number_in(e, reg));
    x86_with_number(e->code, X86_ADD_NUMBER | WIDE, in_register(into), UINT32_MAX);
    x86(e->code, X86_CMP | WIDE, into, in_register(RDX));
    leave_if(e, IF_NOT_BELOW);
}

// Leaves the vector in RSI.
static Location load_cell_address(Emitter *e) {
    const Instruction *pc = e->pc;
    load_vector(e, pc->b);
    if (is_matrix_access(pc)) {
        x86(e->code, X86_LOAD_BYTE, RAX, at(RSI, offsetof(Object, flags)));
        x86_with_number(e->code, X86_AND_NUMBER, in_register(RAX), OBJECT_IS_MATRIX);
        leave_if(e, IF_EQUAL);
        x86(e->code, X86_WIDEN, RDX, at(RSI, offsetof(Vector, cols)));
        load_place_number(e, RAX, pc->d);
        x86(e->code, X86_WIDEN, RDX, at(RSI, offsetof(Vector, rows)));
        load_place_number(e, RCX, pc->c);
        x86(e->code, X86_MULTIPLY | WIDE, RAX, in_register(RDX));
        x86(e->code, X86_ADD | WIDE, RCX, in_register(RAX));
    } else {
        x86(e->code, X86_LOAD | WIDE, RDX, at(RSI, offsetof(Vector, length)));
        load_place_number(e, RCX, pc->c);
    }
    x86(e->code, X86_LOAD | WIDE, RDI, at(RSI, offsetof(Vector, data)));
    return at_index(RDI, RCX, shape_in(e, pc->b) == SHAPE_REALS ? 3 : 2);
}

static bool emit_index(Emitter *e) {
    if (!has_cell_operands(e)) return false;
    Shape shape = cell_shape(shape_in(e, e->pc->b));
    check_result(e);
    load_cell(e, RAX, shape, load_cell_address(e));
    consume(e, e->pc->b);
    set_result(e, shape);
    return true;
}

static void check_equal(Emitter *e, int width, Location place, uint32_t number) {
    x86_with_number(e->code, X86_CMP_NUMBER | width, place, number);
    leave_if(e, IF_NOT_EQUAL);
}

// As owns_target() and quick_writable(), of the vector in RSI.
static void check_writable(Emitter *e) {
    int32_t flag = e->pc->call->may_change;
    check_equal(e, 0, at(RSI, offsetof(Object, refs)), flag == NO_REGISTER ? 1 : 2);
    if (flag != NO_REGISTER) check_equal(e, 0, slot(flag), true);
    check_equal(e, WIDE, at(RSI, offsetof(Vector, node)), 0);
    x86(e->code, X86_LOAD | WIDE, RDX, at(RSI, offsetof(Vector, buffer)));
    x86_with_number(e->code, X86_CMP_NUMBER | WIDE, in_register(RDX), 0);
    size_t is_inline = x86_jump(e->code, IF_EQUAL);
    check_equal(e, 0, at(RDX, offsetof(Buffer, refs)), 1);
    x86(e->code, X86_LOAD_BYTE, RAX, at(RDX, offsetof(Buffer, borrowed)));
    check_equal(e, 0, in_register(RAX), false);
    x86_aim(e->code, is_inline, e->code->length);
}

static bool emit_store(Emitter *e) {
    const Site *site = e->pc->call;
    int32_t value = e->program->operands[site->first + site->count - 1].reg;
    Shape shape = cell_shape(shape_in(e, e->pc->b));
    if (!has_cell_operands(e) || !holds_scalar(e, value) || shape_in(e, value) > shape) return false;
    prove(e, value);
    Location cell = load_cell_address(e);
    check_writable(e);
    if (shape == SHAPE_REAL) {
        load_real(e, XMM0, value);
    } else {
        x86(e->code, X86_LOAD, RAX, slot(value));
    }
    x86(e->code, shape == SHAPE_REAL ? SSE_STORE : X86_STORE, RAX, cell);
    return true;
}

static bool emit_length(Emitter *e) {
    if (!is_vector_shape(shape_in(e, e->pc->b))) return false;
    check_result(e);
    load_vector(e, e->pc->b);
    x86(e->code, X86_LOAD | WIDE, RAX, at(RSI, offsetof(Vector, length)));
    x86_with_number(e->code, X86_CMP_NUMBER | WIDE, in_register(RAX), INT32_MAX);
    leave_if(e, IF_ABOVE);
    consume(e, e->pc->b);
    set_result(e, SHAPE_INTEGER);
    return true;
}

bool emit_access(Emitter *e) {
    switch (e->pc->op) {
    case OP_MOVE:
    case OP_FORCE:
    case OP_DROP: return emit_move(e);
    case OP_GET:
    case OP_GET_TARGET: return emit_get(e);
    case OP_SET:
    case OP_SET_OUTER: return emit_set(e);
    case OP_INDEX:
    case OP_INDEX_ITEM:
    case OP_INDEX_MATRIX: return emit_index(e);
    case OP_STORE:
    case OP_STORE_ITEM:
    case OP_STORE_MATRIX: return emit_store(e);
    case OP_LENGTH: return emit_length(e);
    default: return false;
    }
}
