// Translating a loop: its passes, its entry and exit, and the choice of a translation for each instruction.
#include "frontend/native/emitter.h"

enum { INLINED_CELLS = 128, FEWEST_PASSES = 4, MOST_PASSES = 12 };

static const Gpr saved[] = {REGISTERS, STATE, R12, R13, R14, R15, RCX}; // an odd number keeps the stack aligned
enum { SAVED_COUNT = COUNT_OF(saved) };

// Instructions that jump or run other code are not for single steps. Nor is a call that has never run: what follows it
// is better left until its result has been seen.
static bool can_step(const Instruction *pc) {
    if (pc->op == OP_BUILTIN) return pc->seen != SHAPE_UNSEEN;
    if (pc->op == OP_FOR_BEGIN) return true;
    return pc->op < OP_JUMP || (pc->op > OP_BUILTIN && pc->op != OP_RANGE);
}

static void emit_instruction(Emitter *e) {
    e->emitted++;
    if (emit_control(e) || emit_arithmetic(e) || emit_matrices(e) || emit_access(e) || emit_tiny_call(e) ||
        emit_inline_call(e))
        return;
    if (is_inlining(e) || !can_step(e->pc)) {
        leave_if(e, ALWAYS);
        return;
    }
    emit_step(e);
    e->emitted -= 2;
}

void translate_frame(Emitter *e, Frame *frame) {
    const Frame *outer = e->frame;
    const Instruction *outer_pc = e->pc;
    frame->joins = scratch_zeros(e->rt, frame->count + 1, sizeof(Label));
    frame->heads = outer ? NULL : scratch_zeros(e->rt, frame->count, sizeof(Label));
    e->frame = frame;
    for (e->pc = frame->first; index_of(e) < frame->count; e->pc++) {
        arrive(e);
        if (e->is_reachable) emit_instruction(e);
    }
    if (outer) meet_at(e, frame->count);
    e->frame = outer;
    e->pc = outer_pc;
}

// The loop is entered at its head, so the state of its own `for` is live.
static void expect_present_values(Emitter *e, const Instruction *edge) {
    const Program *program = e->activation->code->program;
    const Value *registers = e->activation->frame->registers;
    for (Cell cell = 0; cell < e->cell_count; cell++) {
        bool is_register = cell < program->register_count;
        bool is_fixed = cell >= program->variable_count && cell < program->first_temporary;
        set_constant(e, cell, is_fixed ? registers[cell] : UNBOUND);
        if (!is_fixed) e->known[cell] = is_register ? expectation(registers[cell]) : (Knowledge){SHAPE_UNSEEN};
    }
    for (int i = 0; i < e->lookups->count; i++) e->known[e->lookups->items[i].cell] = expectation(*e->links[i].place);
    if (edge->op == OP_FOR_NEXT && is_unbound(registers[edge->b])) e->known[edge->b].shape = SHAPE_RANGE;
}

static void translate_once(Emitter *e, const Instruction *edge) {
    Text *code = e->code;
    code->length = e->memory->length = e->jumps.length = e->pool.length = 0;
    add_to_memory(e, &(NativeState){e->rt}, sizeof(NativeState));
    add_to_memory(e, NULL, (size_t)e->cell_count * sizeof(Value));
    expect_present_values(e, edge);
    e->free_cell = e->first_inlined;
    e->is_reachable = true;
    e->must_repeat = e->goes_round = false;
    e->emitted = 0;
    e->loop = NULL;

    for (int i = 0; i < SAVED_COUNT; i++) x86_push(code, saved[i]);
    x86(code, X86_LOAD | WIDE, STATE, in_register(RDI));
    x86(code, X86_LOAD | WIDE, REGISTERS, at(STATE, offsetof(NativeState, registers)));
    translate_frame(e, &(Frame){e->activation->code, edge + edge->d, 1 - edge->d, .root = OWN_ROOT});
    size_t exit = code->length;
    for (int i = SAVED_COUNT - 1; i >= 0; i--) x86_pop(code, saved[i]);
    x86_return(code);
    resolve_jumps(e, exit);
}

bool translate_loop(Runtime *rt, const Activation *activation, const Instruction *edge, bool is_wary,
                    Translation *result) {
    result->code = text_new(rt);
    result->memory = text_new(rt);
    result->lookups.count = 0;
    Emitter e = {rt,
                 activation,
                 &result->code,
                 &result->memory,
                 &result->lookups,
                 .is_wary = is_wary,
                 .jumps = text_new(rt),
                 .pool = text_new(rt)};
    e.first_inlined = activation->frame->register_count + LOOKUP_LIMIT;
    e.cell_count = e.first_inlined + INLINED_CELLS;
    e.homes = scratch_zeros(rt, e.cell_count, sizeof *e.homes);
    e.notes = scratch_zeros(rt, 1 - edge->d, sizeof(Note));
    e.known = SCRATCH(rt, Knowledge, e.cell_count);
    e.constants = SCRATCH(rt, Value, e.cell_count);
    for (int pass = 1; pass <= MOST_PASSES; pass++) {
        translate_once(&e, edge);
        if (!e.must_repeat && (!e.goes_round || e.emitted <= 0)) return false;
        if (!e.must_repeat && pass >= FEWEST_PASSES) return true;
        choose_registers(&e);
    }
    return false;
}
