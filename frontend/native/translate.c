// Translating a loop: its entry and exits, its branches, and the steps that are left to the interpreter.
#include "frontend/compiler.h"
#include "frontend/native/emitter.h"

static const Gpr saved[] = {REGISTERS, RUN, RUNTIME, UNTAG, R14}; // an odd number keeps the stack aligned
enum { SAVED_COUNT = sizeof saved / sizeof *saved };

static void forget(Emitter *e, int32_t from, int32_t to) {
    for (int32_t reg = from; reg < to; reg++) e->known[reg].is_proven = false;
}

static Shape expected_result(const Emitter *e) {
    const Instruction *pc = e->pc;
    if (pc->op == OP_MOVE) return shape_in(e, pc->b);
    if (pc->op == OP_LOAD) return shape_of(list_at(e->activation->code->constants, pc->d));
    if ((pc->op >= OP_STORE && pc->op <= OP_STORE_FIELD) || pc->op == OP_FOR_BEGIN) return shape_in(e, pc->a);
    return pc->seen == SHAPE_UNSEEN ? SHAPE_OTHER : pc->seen;
}

static void emit_step(Emitter *e) {
    const Instruction *pc = e->pc;
    Instruction *step = &e->loop->steps[2 * (pc - e->first)];
    step[0] = *pc;
    step[1] = (Instruction){.op = OP_PAUSE};
    if (pc->op >= OP_LESS && pc->op <= OP_NOT_EQUAL) step->d = false;

    x86(e->code, X86_LOAD | WIDE, RDI, in_register(RUN));
    x86_load_number(e->code, RSI, (uintptr_t)step);
    emit_c_call(e, (uintptr_t)native_step);
    x86_with_number(e->code, X86_AND_NUMBER, in_register(RAX), 0xFF);
    APPEND(e->branches, Branch, {x86_jump(e->code, IF_EQUAL), (int32_t)(pc - e->first) + 1, true});
    // Scalars stay as they are, but a builtin such as assign() can write any variable.
    bool is_quick = pc->op != OP_BUILTIN || (pc->call->builtin->row->flags & (GROUP_MATH | GROUP_OPS));
    for (int32_t reg = 0; reg < e->program->register_count; reg++)
        if (!holds_scalar(e, reg) || (!is_quick && reg < e->program->variable_count)) forget(e, reg, reg + 1);
    if (pc->op != OP_SET && pc->op != OP_SET_OUTER && pc->a != NO_REGISTER)
        e->known[pc->a] = (Knowledge){expected_result(e), false};
}

static void emit_safepoint(Emitter *e) {
    x86_with_number(e->code, X86_CMP_NUMBER, at(RUNTIME, offsetof(Runtime, attention)), 0);
    leave_if(e, IF_NOT_EQUAL);
    x86_with_number(e->code, X86_ADD_NUMBER | WIDE, at(RUN, offsetof(NativeRun, rounds)), 1);
}

static void store_integer(Emitter *e, int32_t reg) {
    x86_load_number(e->code, RDX, TAG_INTEGER);
    x86(e->code, X86_OR | WIDE, RDX, in_register(RAX));
    x86(e->code, X86_STORE | WIDE, RDX, slot(reg));
}

// Moves EAX one toward the number that it has just been compared with.
static void step_toward_last(Emitter *e) {
    size_t is_rising = x86_jump(e->code, IF_NOT_GREATER);
    x86_with_number(e->code, X86_ADD_NUMBER, in_register(RAX), (uint32_t)-2);
    x86_aim(e->code, is_rising, e->code->length);
    x86_with_number(e->code, X86_ADD_NUMBER, in_register(RAX), 1);
}

static void load_sequence_cell(Emitter *e, Shape shape) {
    x86(e->code, X86_LOAD | WIDE, RDI, at(RSI, offsetof(Vector, data)));
    x86(e->code, X86_LOAD, RCX, slot(e->pc->b + LOOP_CURRENT));
    load_cell(e, RCX, shape, at_index(RDI, RCX, shape == SHAPE_REAL ? 3 : 2));
}

static void emit_for_next(Emitter *e) {
    int32_t state = e->pc->b;
    bool is_range = !is_vector_shape(shape_in(e, state));
    Shape item = is_range ? SHAPE_INTEGER : cell_shape(shape_in(e, state));
    emit_safepoint(e);
    check_result(e);
    if (is_range) {
        x86_load_number(e->code, RAX, UNBOUND.bits);
        x86(e->code, X86_CMP | WIDE, RAX, slot(state));
        leave_if(e, IF_NOT_EQUAL);
    } else {
        load_vector(e, state);
    }
    x86(e->code, X86_LOAD, RAX, slot(state + LOOP_CURRENT));
    x86(e->code, X86_CMP, RAX, slot(state + LOOP_LAST));
    branch(e, IF_EQUAL, 1);
    step_toward_last(e);
    if (!is_range) load_sequence_cell(e, item);
    store_integer(e, state + LOOP_CURRENT);
    if (!is_range) x86(e->code, X86_LOAD, RAX, in_register(RCX));
    set_result(e, item);
    branch(e, ALWAYS, e->pc->d);
}

static void emit_range(Emitter *e) {
    x86(e->code, X86_LOAD | WIDE, RDI, in_register(RUNTIME));
    x86(e->code, X86_LOAD | WIDE, RSI, in_register(REGISTERS));
    x86_load_number(e->code, RDX, (uintptr_t)e->pc);
    emit_c_call(e, (uintptr_t)begin_range);
    x86_with_number(e->code, X86_AND_NUMBER, in_register(RAX), 0xFF);
    leave_if(e, IF_EQUAL);
    e->known[e->pc->a] = (Knowledge){SHAPE_OTHER, false};
    branch(e, ALWAYS, 2);
}

// JUMP_UNLESS, LOGIC_LEFT and LOGIC_RIGHT
static void emit_test(Emitter *e) {
    const Instruction *pc = e->pc;
    if (!e->known[pc->b].is_proven || shape_in(e, pc->b) != SHAPE_LOGICAL) check_scalar(e, slot(pc->b), SHAPE_LOGICAL);
    if (pc->op == OP_LOGIC_RIGHT) check_scalar(e, slot(pc->a), SHAPE_LOGICAL);
    if (pc->op != OP_JUMP_UNLESS) {
        x86(e->code, X86_LOAD, RAX, slot(pc->b));
        set_result(e, SHAPE_LOGICAL);
    }
    if (pc->op == OP_LOGIC_RIGHT) return;
    x86_with_number(e->code, X86_CMP_NUMBER, slot(pc->b), pc->op == OP_LOGIC_LEFT && pc->c);
    branch(e, IF_EQUAL, pc->d);
}

// Returns whether the instruction has a translation of its own.
static bool emit_instruction(Emitter *e) {
    switch (e->pc->op) {
    case OP_LOOP: emit_safepoint(e); // fall through
    case OP_JUMP: branch(e, ALWAYS, e->pc->d); return true;
    case OP_TOUCH: return true; // see attend()
    case OP_FOR_NEXT: emit_for_next(e); return true;
    case OP_RANGE: emit_range(e); return true;
    case OP_JUMP_UNLESS:
    case OP_LOGIC_LEFT:
    case OP_LOGIC_RIGHT: emit_test(e); return true;
    case OP_SWITCH:
    case OP_RETURN:
    case OP_LEAVE:
    case OP_CALL:
    case OP_REDEFINED: leave_if(e, ALWAYS); return false;
    default:
        if (emit_arithmetic(e) || emit_access(e)) return true;
        emit_step(e);
        return false;
    }
}

static bool *find_joins(const Emitter *e, int32_t count) {
    bool *joins = scratch_zeros(e->code->rt, count, sizeof(bool));
    for (int32_t i = 0; i < count; i++) {
        const Instruction *pc = &e->first[i];
        bool jumps = (pc->op >= OP_JUMP && pc->op <= OP_LOGIC_LEFT) || pc->op == OP_FOR_NEXT;
        if (jumps && i + pc->d >= 0 && i + pc->d < count) joins[i + pc->d] = true;
        // These reach what follows by a jump, past code that may have proven more.
        int32_t after = i + (pc->op == OP_RANGE ? 2 : 1);
        if ((pc->op == OP_RANGE || pc->op == OP_FOR_NEXT) && after < count) joins[after] = true;
    }
    return joins;
}

static void emit_entry(Text *code) {
    for (int i = 0; i < SAVED_COUNT; i++) x86_push(code, saved[i]);
    x86(code, X86_LOAD | WIDE, RUN, in_register(RDI));
    x86(code, X86_LOAD | WIDE, REGISTERS, at(RUN, offsetof(NativeRun, registers)));
    x86(code, X86_LOAD | WIDE, RUNTIME, at(RUN, offsetof(NativeRun, rt)));
    x86_load_number(code, UNTAG, -TAG_OBJECT);
}

// Branches that leave for one instruction follow each other, and share the code that says which.
static void resolve_branches(Emitter *e, const size_t *starts, int32_t count) {
    Text *code = e->code;
    size_t exit = code->length, stub = 0;
    for (int i = SAVED_COUNT - 1; i >= 0; i--) x86_pop(code, saved[i]);
    x86_return(code);
    int32_t stub_target = INT32_MIN;
    for (int32_t i = 0; i < ITEM_COUNT(e->branches, Branch); i++) {
        Branch jump = ITEMS(e->branches, Branch)[i];
        bool stays = !jump.leaves && jump.target >= 0 && jump.target < count;
        if (!stays && jump.target != stub_target) {
            stub = code->length;
            x86_load_number(code, RAX, (uint32_t)(stub_target = jump.target));
            x86_aim(code, x86_jump(code, ALWAYS), exit);
        }
        x86_aim(code, jump.jump, stays ? starts[jump.target] : stub);
    }
}

bool translate_loop(Text *code, NativeLoop *loop, const Activation *activation, const Instruction *first,
                    int32_t count) {
    Runtime *rt = code->rt;
    const Program *program = activation->code->program;
    Emitter e = {code,
                 loop,
                 activation,
                 program,
                 first,
                 first,
                 SCRATCH(rt, Knowledge, program->register_count),
                 .branches = text_new(rt)};
    for (int32_t reg = 0; reg < program->register_count; reg++) {
        Shape shape = shape_of(activation->frame->registers[reg]);
        e.known[reg] = (Knowledge){shape, reg >= program->variable_count && reg < program->first_temporary &&
                                              shape != SHAPE_OTHER};
    }
    const bool *joins = find_joins(&e, count);
    size_t *starts = SCRATCH(rt, size_t, count);
    int32_t translated = 0;
    emit_entry(code);
    for (int32_t i = 0; i < count; i++) {
        e.pc = first + i;
        starts[i] = code->length;
        if (joins[i]) {
            forget(&e, 0, program->variable_count);
            forget(&e, program->first_temporary, program->register_count);
        }
        translated += emit_instruction(&e);
        // The item of a loop inside is first assigned at that loop's end.
        const Instruction *test = e.pc->op == OP_JUMP ? e.pc + e.pc->d : NULL;
        if (test && test->op == OP_FOR_NEXT && test + test->d == e.pc + 1)
            e.known[test->a] =
                (Knowledge){is_vector_shape(shape_in(&e, test->b)) ? cell_shape(shape_in(&e, test->b)) : SHAPE_INTEGER};
    }
    branch(&e, ALWAYS, 1);
    resolve_branches(&e, starts, count);
    return 2 * translated > count;
}
