// Native code that calls out: to the tiny case of a builtin, or to the interpreter for a single step.
#include "frontend/native/emitter.h"

// ---- Tiny cases

// The first input may stand for another cell than its register's.
static Cell input_cell(const Emitter *e, int32_t i, Cell first) {
    if (i == 0 && first != NO_CELL) return first;
    return inputs_of(e)[i].kind == INPUT_REGISTER ? operand(e, i) : NO_CELL;
}

static TinyCase *tiny_case_of(const Emitter *e, Cell first) {
    const Site *site = e->pc->call;
    if (e->pc->op < OP_BUILTIN || site->fetches) return NULL;
    for (int32_t i = 0; i < site->count; i++) {
        Cell cell = input_cell(e, i, first);
        if (cell != NO_CELL && !is_readable(e, cell) && !is_constant(e, cell)) return NULL;
    }
    return site->has_tiny_case && !e->pc->misses ? site->builtin->row->tiny : NULL;
}

// Where each input goes among the arguments. Those that are left out, and the constants, are filled in for good.
static TinyCall lay_out_call(const Emitter *e, int32_t *positions) {
    const Site *site = e->pc->call;
    const Program *program = program_of(e);
    TinyCall call = {e->rt, site->builtin->row->variant, (int)length_of(site->builtin->formals)};
    for (int f = 0; f < call.first_dot; f++) call.args[f] = program->presets[site->first_default + f];
    for (int32_t i = 0; i < site->count; i++) {
        int32_t place = program->places[site->first + i];
        positions[i] = place == PLACE_IN_DOTS ? call.first_dot + call.dot_count++ : place;
        call.args[positions[i]] = inputs_of(e)[i].value;
        if (place == PLACE_IN_DOTS && program->names[site->first + i]) call.dot_names = program->names + site->first;
    }
    return call;
}

// Leaves its value in RAX.
static void call_tiny_case(Emitter *e, TinyCase *tiny, Cell first) {
    int32_t positions[DIRECT_ARGUMENTS];
    TinyCall call = lay_out_call(e, positions);
    Location place = add_to_memory(e, &call, sizeof call);
    for (int32_t i = 0; i < e->pc->call->count; i++) {
        Cell cell = input_cell(e, i, first);
        if (cell == NO_CELL) continue;
        prove(e, cell);
        box(e, cell);
        size_t argument = offsetof(TinyCall, args) + (size_t)positions[i] * sizeof(Value);
        x86(e->code, X86_STORE | WIDE, RAX, at(STATE, (size_t)place.offset + argument));
    }
    if (first == NO_CELL) consume_inputs(e);
    x86(e->code, X86_ADDRESS, RDI, place);
    x86(e->code, X86_ADDRESS, RSI, add_to_memory(e, NULL, sizeof(Room)));
    call_out(e, (uintptr_t)tiny);
}

static void leave_if_declined(Emitter *e) {
    x86(e->code, X86_CMP | WIDE, RAX, in_pool(e, UNBOUND.bits));
    leave_if(e, IF_EQUAL);
}

// A draw cannot be taken back, so nothing may leave between it and the commit. Its shape is checked where it is used.
static void emit_draw(Emitter *e, TinyCase *tiny, Shape expected) {
    Cell result = cell_of(e, e->pc->a);
    commit_objects(e, NO_CELL); // one of them may be .Random.seed
    call_tiny_case(e, tiny, NO_CELL);
    leave_if_declined(e);
    x86(e->code, X86_SUB | WIDE, RAX, in_pool(e, TAG_OBJECT));
    put(e, result, SHAPE_DATA);
    commit(e);
    e->known[result].shape = expected;
}

// Code for any data would serve single numbers too, but slowly, so those are to cause a new translation.
static void leave_if_unboxed(Emitter *e) {
    x86(e->code, X86_CMP | WIDE, RAX, in_pool(e, TAG_SPECIAL));
    leave_if(e, IF_BELOW);
}

bool emit_tiny_call(Emitter *e) {
    const Instruction *pc = e->pc;
    TinyCase *tiny = pc->op >= OP_BUILTIN && !pc->call->replaces ? tiny_case_of(e, NO_CELL) : NULL;
    Cell result = cell_of(e, pc->a);
    if (!tiny || !can_put(e, result, pc->seen)) return false;
    Shape shape = e->is_wary && pc->call->shape_varies && pc->seen < SHAPE_DATA ? SHAPE_DATA : pc->seen;
    if (pc->call->builtin->row->flags & DRAWS) {
        if (is_inlining(e)) return false;
        emit_draw(e, tiny, shape);
    } else {
        call_tiny_case(e, tiny, NO_CELL);
        if (shape == SHAPE_DATA && !e->is_wary) leave_if_unboxed(e);
        unbox(e, shape);
        put(e, result, shape);
    }
    e->known[result].size = pc->call->last_size;
    if (pc->op == OP_FIELD || pc->op == OP_INDEX_ITEM) e->known[result].seems_tiny = false;
    return true;
}

bool emit_tiny_store(Emitter *e, Cell target) {
    TinyCase *tiny = e->pc->seen == SHAPE_UNSEEN ? NULL : tiny_case_of(e, target);
    if (!tiny) return false;
    prove_writable(e, target);
    call_tiny_case(e, tiny, target);
    leave_if_declined(e);
    return true;
}

// ---- Steps

static Knowledge expected_result(Emitter *e) {
    const Instruction *pc = e->pc;
    if (pc->op == OP_MOVE || pc->op == OP_SET || pc->op == OP_SET_OUTER) return e->known[pc->b];
    if (pc->op == OP_FOR_BEGIN || (pc->op >= OP_BUILTIN && pc->call->replaces)) return e->known[pc->a];
    if (pc->op == OP_GET || pc->op == OP_GET_TARGET) {
        Cell variable = named_cell(e, pc->name, ACCESS_READ);
        if (variable != NO_CELL) return e->known[variable];
    }
    return (Knowledge){pc->seen == SHAPE_UNSEEN ? SHAPE_OTHER : pc->seen};
}

static Cell written_cell(Emitter *e) {
    if (e->pc->op != OP_SET && e->pc->op != OP_SET_OUTER) return e->pc->a;
    return named_cell(e, e->pc->name, e->pc->op == OP_SET ? ACCESS_OWN : ACCESS_OUTER);
}

// A builtin such as assign() can write any variable.
static void forget_all(Emitter *e) {
    for (Cell cell = 0; cell < e->first_inlined; cell++) {
        Knowledge *known = &e->known[cell];
        if (is_constant(e, cell)) continue;
        known->is_forgotten |= known->is_proven;
        known->is_proven = known->has_size = known->is_matrix = known->is_writable = false;
    }
}

// At its last use a temporary is emptied, and a variable that is a vector may be.
static void expect_emptied(Emitter *e, int32_t reg) {
    if (reg >= program_of(e)->first_temporary || (is_object_shape(shape_in(e, reg)) && !e->known[reg].seems_tiny))
        e->known[reg] = (Knowledge){SHAPE_OTHER};
}

static void expect_after_step(Emitter *e) {
    const Instruction *pc = e->pc;
    Knowledge result = expected_result(e);
    Cell written = written_cell(e);
    for (int32_t i = 0; pc->op >= OP_BUILTIN && i < pc->call->count; i++)
        if (inputs_of(e)[i].last_use) expect_emptied(e, inputs_of(e)[i].reg);
    if (pc->op == OP_MOVE && (pc->c & MOVE_LAST_USE)) e->known[pc->b] = (Knowledge){SHAPE_OTHER};
    if (written != NO_CELL)
        e->known[written] =
            (Knowledge){result.shape, .is_forgotten = true, .size = result.size, .seems_tiny = result.seems_tiny};
    if (pc->op == OP_FOR_BEGIN)
        e->known[pc->a + LOOP_CURRENT] = e->known[pc->a + LOOP_LAST] = (Knowledge){SHAPE_INTEGER};
}

void emit_step(Emitter *e) {
    Instruction step[] = {*e->pc, {.op = OP_PAUSE}};
    if (e->pc->op >= OP_LESS && e->pc->op <= OP_NOT_EQUAL) step->d = false;
    commit(e);
    forget_all(e);
    x86(e->code, X86_LOAD | WIDE, RDI, at(STATE, offsetof(NativeState, rt)));
    x86(e->code, X86_ADDRESS, RSI, add_to_memory(e, step, sizeof step));
    call_out(e, (uintptr_t)native_step);
    x86_with_byte(e->code, X86_CMP_BYTE, in_register(RAX), false);
    leave_to(e, IF_EQUAL, index_of(e) + 1);
    expect_after_step(e);
}
