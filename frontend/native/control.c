// Native code for conditions, loops and returns.
#include "frontend/native/emitter.h"

static void emit_safepoint(Emitter *e) {
    x86(e->code, X86_LOAD | WIDE, RAX, at(STATE, offsetof(NativeState, rt)));
    x86_with_number(e->code, X86_CMP_NUMBER, at(RAX, offsetof(Runtime, attention)), 0);
    leave_if(e, IF_NOT_EQUAL);
    x86_with_number(e->code, X86_ADD_NUMBER | WIDE, at(STATE, offsetof(NativeState, rounds)), 1);
}

static void add_to(Emitter *e, Gpr reg, int32_t number) {
    x86_with_number(e->code, X86_ADD_NUMBER | WIDE, in_register(reg), (uint32_t)number);
}

// Moves RAX one up where `rises` holds, and else one down.
static void step_by_one(Emitter *e, size_t rises) {
    add_to(e, RAX, -2);
    x86_land(e->code, rises);
    add_to(e, RAX, 1);
}

static Shape item_shape(Shape sequence) {
    return sequence == SHAPE_RANGE ? SHAPE_INTEGER : is_vector_shape(sequence) ? element_shape(sequence) : SHAPE_OTHER;
}

// Leaves the next item in its register, for the loop's body.
static bool emit_next_item(Emitter *e, const Instruction *test) {
    Cell state = test->b, current = state + LOOP_CURRENT, last = state + LOOP_LAST;
    if (!can_put(e, test->a, item_shape(shape_in(e, state)))) return false;
    if (test == e->pc) emit_safepoint(e);
    for (Cell cell = state; cell <= last; cell++) prove(e, cell);
    load(e, current);
    x86(e->code, X86_CMP | WIDE, RAX, integer_in(e, last));
    size_t rises = x86_jump(e->code, IF_LESS);
    branch(e, IF_EQUAL, (int32_t)(test - e->frame->first) + 1);
    step_by_one(e, rises);
    put(e, current, SHAPE_INTEGER);
    if (shape_in(e, state) == SHAPE_RANGE) {
        put(e, test->a, SHAPE_INTEGER);
        return true;
    }
    x86(e->code, X86_ADDRESS, RCX, (Location){true, RAX, NO_INDEX, 0, -1});
    put(e, test->a, load_element(e, state));
    return true;
}

// A `for` starts with a jump to its test, of which it gets a copy here, so that its body is entered from above.
static bool emit_jump(Emitter *e) {
    const Instruction *target = e->pc + e->pc->d;
    // One that has been lifted is left to the interpreter, which will lift it again.
    if (target->op == OP_FOR_NEXT && target + target->d == e->pc + 1) return !target->seen && emit_next_item(e, target);
    branch(e, ALWAYS, index_of(e) + e->pc->d);
    return true;
}

// A whole number that is not near the ends of the integers, into RAX.
static void load_bound(Emitter *e, Cell cell) {
    if (is_integral(e, cell)) {
        x86(e->code, X86_LOAD | WIDE, RAX, integer_in(e, cell));
    } else {
        x86(e->code, SSE_TO_INT, RAX, real_in(e, cell, XMM0));
        x86_integer_to_real(e->code, XMM0, in_register(RAX));
        x86(e->code, SSE_COMPARE, XMM0, real_in(e, cell, XMM1));
        leave_if(e, IF_NOT_EQUAL);
    }
    check_magnitude(e, INT32_MAX - 2);
}

// As begin_range(). It takes the FOR_BEGIN too.
static bool emit_range(Emitter *e) {
    const Instruction *pc = e->pc;
    bool is_count = pc->d;
    Cell to = is_count ? pc->b : pc->c;
    if (!is_scalar_shape(shape_in(e, pc->b)) || !is_scalar_shape(shape_in(e, to))) return false;
    prove(e, pc->b);
    prove(e, to);
    load_bound(e, to);
    put(e, pc->a + LOOP_LAST, SHAPE_INTEGER);
    if (is_count) {
        x86_with_number(e->code, X86_CMP_NUMBER | WIDE, in_register(RAX), 0);
        leave_if(e, IF_LESS);
        x86_load_number(e->code, RAX, 0);
    } else {
        load_bound(e, pc->b);
        x86(e->code, X86_CMP | WIDE, RAX, integer_in(e, pc->a + LOOP_LAST));
        step_by_one(e, x86_jump(e->code, IF_GREATER));
    }
    put(e, pc->a + LOOP_CURRENT, SHAPE_INTEGER);
    put_result(e, SHAPE_RANGE);
    commit(e);
    e->pc++;
    return true;
}

// Into RAX. Only for a JUMP_UNLESS may it be another number than 0 or 1.
static void load_truth(Emitter *e, Cell tested) {
    prove(e, tested);
    if (shape_in(e, tested) == SHAPE_LOGICAL || (shape_in(e, tested) == SHAPE_INTEGER && e->pc->op == OP_JUMP_UNLESS)) {
        load(e, tested);
        return;
    }
    box(e, tested);
    x86(e->code, X86_LOAD | WIDE, RDI, in_register(RAX));
    call_out(e, (uintptr_t)native_truth);
    x86(e->code, X86_WIDEN, RAX, in_register(RAX));
    x86_with_number(e->code, X86_CMP_NUMBER, in_register(RAX), (uint32_t)NA_INT);
    leave_if(e, IF_EQUAL);
}

// JUMP_UNLESS, LOGIC_LEFT and LOGIC_RIGHT. Where the left operand was NA, the code has left by now.
static bool emit_test(Emitter *e) {
    const Instruction *pc = e->pc;
    Cell tested = cell_of(e, pc->b), left = cell_of(e, pc->a);
    if (shape_in(e, tested) == SHAPE_OTHER && !is_inlining(e) && !is_constant(e, tested))
        e->known[tested].shape = SHAPE_LOGICAL;
    if (!is_scalar_shape(shape_in(e, tested)) && !is_data_shape(shape_in(e, tested))) return false;
    if (pc->op == OP_LOGIC_RIGHT) prove(e, left);
    load_truth(e, tested);
    consume(e, pc->b);
    if (pc->op != OP_JUMP_UNLESS) put(e, left, SHAPE_LOGICAL);
    if (pc->op == OP_LOGIC_RIGHT) return true;
    x86_with_number(e->code, X86_CMP_NUMBER, in_register(RAX), pc->op == OP_LOGIC_LEFT && pc->c);
    branch(e, IF_EQUAL, index_of(e) + pc->d);
    return true;
}

static bool emit_switch(Emitter *e) {
    Cell selector = cell_of(e, e->pc->b);
    if (!is_readable(e, selector)) return false;
    prove(e, selector);
    box(e, selector);
    x86(e->code, X86_LOAD | WIDE, RDX, in_register(RAX));
    x86_load_number(e->code, RDI, (uintptr_t)program_of(e));
    x86_load_number(e->code, RSI, (uintptr_t)e->pc);
    call_out(e, (uintptr_t)quick_case);
    x86_with_number(e->code, X86_CMP_NUMBER, in_register(RAX), 0);
    leave_if(e, IF_EQUAL);
    consume(e, e->pc->b);
    const Site *site = &program_of(e)->sites[e->pc->site];
    for (int32_t i = 0; i < site->count; i++) {
        int32_t jump = program_of(e)->operands[site->first + i].reg;
        x86_with_number(e->code, X86_CMP_NUMBER, in_register(RAX), (uint32_t)jump);
        branch(e, IF_EQUAL, index_of(e) + jump);
    }
    branch(e, ALWAYS, index_of(e) + e->pc->d);
    return true;
}

static bool emit_return(Emitter *e) {
    if (!is_inlining(e) || e->pc->b == NO_REGISTER || !is_readable(e, cell_of(e, e->pc->b))) return false;
    copy_cell(e, e->frame->result, cell_of(e, e->pc->b));
    if (index_of(e) + 1 < e->frame->count) branch(e, ALWAYS, e->frame->count);
    return true;
}

static bool emit_jump_back(Emitter *e) {
    if (e->pc->op == OP_LOOP) emit_safepoint(e);
    if (e->pc->op == OP_FOR_NEXT && !emit_next_item(e, e->pc)) return false;
    branch(e, ALWAYS, index_of(e) + e->pc->d);
    return true;
}

// A function that is in line has no loops: those get code of their own.
bool emit_control(Emitter *e) {
    switch (e->pc->op) {
    case OP_JUMP: return emit_jump(e);
    case OP_LOOP:
    case OP_FOR_NEXT: return !is_inlining(e) && emit_jump_back(e);
    case OP_RANGE: return !is_inlining(e) && emit_range(e);
    case OP_JUMP_UNLESS:
    case OP_LOGIC_LEFT:
    case OP_LOGIC_RIGHT: return emit_test(e);
    case OP_SWITCH: return emit_switch(e);
    case OP_RETURN: return emit_return(e);
    default: return false;
    }
}
