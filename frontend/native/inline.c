// Calls of small functions, in line.
//
// Whatever such a function would do beyond computing its value leaves for the interpreter, which makes the whole call
// afresh. So it needs no frame, and nothing can tell that its arguments are computed ahead of it.
#include "frontend/native/emitter.h"

enum { DEEPEST = 6, LONGEST_FUNCTION = 200, MOST_EMITTED = 6000 };

static bool fits(const Emitter *e, const Code *code) {
    const Program *program = code->program;
    return program && program->instruction_count <= LONGEST_FUNCTION && !program->catches_jumps &&
           e->frame->depth < DEEPEST && e->emitted < MOST_EMITTED &&
           e->free_cell + program->register_count < e->cell_count;
}

static Cell new_cells(Emitter *e, int32_t count) {
    for (Cell cell = e->free_cell; cell < e->free_cell + count; cell++) set_constant(e, cell, UNBOUND);
    return (e->free_cell += count) - count;
}

static Frame open_frame(Emitter *e, const Code *code, Cell result) {
    const Program *program = code->program;
    Frame frame = {code,
                   program->instructions,
                   program->instruction_count,
                   new_cells(e, program->register_count),
                   e->frame->function,
                   e->frame->root,
                   e->frame->depth + 1,
                   result};
    for (int32_t reg = program->variable_count; reg < program->first_temporary; reg++)
        set_constant(e, frame.base + reg, program->initial[reg]);
    return frame;
}

// A parameter that cannot be given its value here stays unreadable.
static void pass_argument(Emitter *e, const Input *input, Cell parameter) {
    if (input->kind == INPUT_CONSTANT) {
        if (shape_of(input->value) <= SHAPE_DATA) put_constant(e, parameter, input->value);
    } else if (input->kind == INPUT_THUNK && is_symbol(input->expression)) {
        Cell variable = named_cell(e, as_symbol(input->expression), ACCESS_READ);
        if (variable != NO_CELL && is_readable(e, variable)) copy_cell(e, parameter, variable);
    } else if (input->kind == INPUT_THUNK && fits(e, as_code(input->value))) {
        Frame promise = open_frame(e, as_code(input->value), parameter);
        translate_frame(e, &promise);
        e->free_cell = promise.base;
    }
}

static void pass_arguments(Emitter *e, const Frame *callee, const int32_t *places) {
    const Program *program = callee->code->program;
    for (int32_t reg = 0; reg < program->parameter_count; reg++) {
        const Input *input = &(Input){INPUT_CONSTANT, .value = list_at(program->defaults, reg)};
        for (int32_t i = 0; i < e->pc->call->count; i++)
            if (places[i] == reg) input = &inputs_of(e)[i];
        if (e->is_reachable) pass_argument(e, input, callee->base + reg);
    }
}

// The same code in the same environment. The loop's Code keeps that code alive, so its address stays its own.
static void check_callee(Emitter *e, Cell function, int lookup, Code *code) {
    list_push(e->rt, e->activation->code->constants, object_value(code));
    prove(e, function);
    Gpr closure = object_in(e, function);
    x86_with_byte(e->code, X86_CMP_BYTE, at(closure, offsetof(Object, type)), T_CLOSURE);
    leave_if(e, IF_NOT_EQUAL);
    x86_load_number(e->code, RAX, (uintptr_t)code);
    x86(e->code, X86_CMP | WIDE, RAX, at(closure, offsetof(Closure, code)));
    leave_if(e, IF_NOT_EQUAL);
    x86(e->code, X86_LOAD | WIDE, RAX, link_field(lookup, offsetof(Link, closure_env)));
    x86(e->code, X86_CMP | WIDE, RAX, at(closure, offsetof(Closure, env)));
    leave_if(e, IF_NOT_EQUAL);
}

// The closure that a cell holds now, or NULL.
static Code *present_code(const Emitter *e, Cell function) {
    if (function == NO_CELL || shape_in(e, function) != SHAPE_OBJECT || !e->known[function].lookup) return NULL;
    Value value = unpromised(*e->links[e->known[function].lookup - 1].place);
    return is_object_of(value, T_CLOSURE) ? as_closure(value)->code : NULL;
}

static bool match_site(const Emitter *e, const Program *program, int32_t *places) {
    const Site *site = e->pc->call;
    if (site->has_dots || site->replaces || site->fetches || site->count > DIRECT_ARGUMENTS) return false;
    Arguments arguments = {NULL, program_of(e)->names + site->first, site->count};
    return program->dots_index < 0 && !program->keeps_promises &&
           match_leading(program->layout, program->parameter_count, -1, arguments, places).problem == MATCH_OK;
}

static void put_inlined(Emitter *e, Cell result) {
    Cell target = cell_of(e, e->pc->a);
    e->free_cell = result;
    if (!e->is_reachable) return;
    if (is_readable(e, result) && can_put(e, target, shape_in(e, result))) {
        copy_cell(e, target, result);
    } else {
        leave_if(e, ALWAYS);
    }
}

static void pass_scalar(Emitter *e, const Input *input, Cell to) {
    pass_argument(e, input, to);
    if (e->is_reachable && !is_scalar_shape(shape_in(e, to))) leave_if(e, ALWAYS);
}

// With a single test and single numbers it is an `if`. Its three arguments stand for the instructions of a frame.
static bool emit_ifelse(Emitter *e) {
    const Instruction *call = e->pc;
    const Input *inputs = inputs_of(e);
    if (strcmp(call->call->callee->name, "ifelse") != 0 || call->call->count != 3 || call->call->has_names)
        return false;
    if (call->call->has_dots || !is_scalar_shape(call->seen) || e->free_cell + 2 > e->cell_count) return false;
    const Frame *outer = e->frame;
    Frame choice = *outer;
    choice.depth++;
    choice.first = call;
    choice.joins = scratch_zeros(e->rt, 3, sizeof(Label));
    Cell result = new_cells(e, 2), test = result + 1;
    e->frame = &choice;
    pass_scalar(e, &inputs[0], test);
    if (e->is_reachable && shape_in(e, test) != SHAPE_LOGICAL) leave_if(e, ALWAYS);
    if (e->is_reachable) {
        x86_with_number(e->code, X86_CMP_NUMBER, integer_in(e, test), false);
        branch(e, IF_EQUAL, 1);
        pass_scalar(e, &inputs[1], result);
    }
    if (e->is_reachable) branch(e, ALWAYS, 2);
    meet_at(e, 1);
    if (e->is_reachable) pass_scalar(e, &inputs[2], result);
    meet_at(e, 2);
    e->frame = outer;
    put_inlined(e, result);
    return true;
}

bool emit_inline_call(Emitter *e) {
    const Instruction *pc = e->pc;
    if (pc->op != OP_CALL || !pc->call->callee) return false;
    if (pc->call->builtin) return emit_ifelse(e);
    Cell function = named_cell(e, pc->call->callee, ACCESS_READ);
    Code *code = present_code(e, function);
    int32_t places[DIRECT_ARGUMENTS];
    if (!code || !fits(e, code) || !match_site(e, code->program, places)) return false;
    int lookup = e->known[function].lookup - 1;
    check_callee(e, function, lookup, code);
    Cell result = new_cells(e, 1);
    Frame callee = open_frame(e, code, result);
    callee.function = &callee;
    callee.root = lookup;
    pass_arguments(e, &callee, places);
    translate_frame(e, &callee);
    put_inlined(e, result);
    return true;
}
