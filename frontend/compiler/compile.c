// The compiler's driver: registers, constants, variables, and the packing of the finished program.
#include <stdlib.h>
#include <string.h>

#include "frontend/compiler/compiler.h"
#include "frontend/interpreter/interpreter.h"
#include "runtime/heap/heap.h"

int32_t emit(Compiler *c, Opcode op, int32_t a, int32_t b, int32_t operand_c, int32_t d) {
    APPEND(c->instructions, Instruction, {op, 0, 0, a, b, operand_c, d, c->site});
    return here(c) - 1;
}

int32_t add_constant(Compiler *c, Value v) {
    list_push(c->rt, c->constants, v);
    return (int32_t)length_of(c->constants) - 1;
}

int32_t new_temporaries(Compiler *c, int32_t count) {
    c->next_temporary += count;
    c->program.register_count = larger(c->program.register_count, c->next_temporary);
    return c->next_temporary - count;
}

void land_jump(Compiler *c, int32_t at) { instruction_at(c, at)->d = here(c) - at; }

int32_t result_register(Compiler *c, int32_t target) { return target >= 0 ? target : new_temporaries(c, 1); }

void deliver(Compiler *c, int32_t reg, int32_t target, Visibility visibility) {
    if (target == TAIL) {
        emit(c, OP_RETURN, NO_REGISTER, reg, (int32_t)visibility, 0);
    } else if (target == DISCARD) {
        if (reg >= c->program.first_temporary) emit(c, OP_DROP, NO_REGISTER, reg, 0, 0);
    } else if (reg != target) {
        emit(c, OP_MOVE, target, reg, 0, 0);
    }
}

void deliver_null(Compiler *c, int32_t target, Visibility visibility) {
    if (target == DISCARD) return;
    int32_t reg = result_register(c, target);
    emit(c, OP_LOAD, reg, NO_REGISTER, 0, add_constant(c, NIL));
    deliver(c, reg, target, visibility);
}

static int32_t own_register(const Compiler *c, Value expression) {
    if (is_unboxed(expression)) return constant_register(c, expression);
    return same_value(expression, object_value(SYM(c->rt, dots))) ? NO_REGISTER : variable_register(c, expression);
}

static void compile_leaf(Compiler *c, Value expression, int32_t target) {
    int32_t own = own_register(c, expression);
    if (own != NO_REGISTER && target == TAIL) {
        deliver(c, own, TAIL, VISIBILITY_ON);
        return;
    }
    int32_t reg = result_register(c, target);
    if (own != NO_REGISTER) {
        emit(c, OP_MOVE, reg, own, 0, 0);
    } else if (!is_symbol(expression)) {
        emit(c, OP_LOAD, reg, NO_REGISTER, 0, add_constant(c, expression));
    } else if (dot_number(as_symbol(expression))) {
        emit(c, OP_GET_DOT, reg, NO_REGISTER, 0, dot_number(as_symbol(expression)));
    } else {
        emit(c, OP_GET, reg, 0, 0, add_constant(c, expression));
    }
    deliver(c, reg, target, is_promise(expression) ? VISIBILITY_AS_IS : VISIBILITY_ON);
}

void compile_into(Compiler *c, Value expression, int32_t target) {
    int32_t temporaries = c->next_temporary, site = c->site;
    check_stack(c->rt);
    if (!is_call(expression)) {
        compile_leaf(c, expression, target);
    } else if (length_of(expression) == 0) {
        raise_error(c->rt, "attempt to apply non-function");
    } else {
        const BuiltinFunction *builtin = known_builtin(c, list_at(expression, 0));
        if (!builtin || !(builtin->row->flags & LAZY) || !compile_syntax(c, expression, builtin->row->name, target))
            compile_call(c, expression, target);
    }
    c->next_temporary = temporaries;
    c->site = site;
}

int32_t compile_operand(Compiler *c, Value expression) {
    int32_t reg = own_register(c, expression);
    if (reg == NO_REGISTER) compile_into(c, expression, reg = new_temporaries(c, 1));
    return reg;
}

static void compile_defaults(Compiler *c) {
    Program *program = &c->program;
    program->defaults = vector_new(c->rt, T_LIST, program->parameter_count);
    for (int32_t i = 0; i < program->parameter_count; i++) {
        Value fallback = list_at(c->code->formals, i);
        if (is_call(fallback) || is_symbol(fallback) || (program->keeps_promises && !is_missing(fallback))) {
            program->captured |= variables_in(c, fallback);
            // A default may be forced at any time, so what it uses is never dead.
            c->pinned |= variables_in(c, fallback);
            fallback = object_value(code_new(c->rt, UNBOUND, fallback));
        }
        list_set(c->rt, program->defaults, i, fallback);
    }
    add_constant(c, program->layout);
    add_constant(c, program->defaults);
}

static void *pack_array(char **next, const Text *array) {
    void *start = memcpy(*next, array->chars, array->length);
    *next += (array->length + 7) / 8 * 8;
    return start;
}

static void add_shortcuts(Program *program, Value constants) {
    program->is_leaf = !program->keeps_promises && program->dots_index < 0;
    for (Instruction *pc = program->instructions; pc < program->instructions + program->instruction_count; pc++) {
        if (pc->op >= OP_GET && pc->op <= OP_SET_OUTER && pc->op != OP_GET_DOT)
            pc->name = as_symbol(list_at(constants, pc->d));
        if (pc->op == OP_CALL || pc->op == OP_CLOSURE || pc->op == OP_SET_OUTER) program->is_leaf = false;
        if (pc->op >= OP_CALL) pc->call = &program->sites[pc->site];
    }
}

static void pack_program(Compiler *c) {
    while (ITEM_COUNT(c->initial, Value) < c->program.register_count) APPEND(c->initial, Value, NIL);
    const Text *arrays[] = {&c->instructions, &c->sites, &c->operands, &c->names,
                            &c->places,       &c->loops, &c->presets,  &c->initial};
    size_t bytes = sizeof(Program);
    for (size_t i = 0; i < COUNT_OF(arrays); i++) bytes += arrays[i]->length + 8;
    heap_store(c->rt, c->code, &c->code->constants, c->constants);
    heap_count_allocation(c->rt);
    Program *program = malloc(bytes);
    if (!program) raise_out_of_memory(c->rt);
    char *next = (char *)(program + 1);
    *program = c->program;
    program->instructions = pack_array(&next, &c->instructions);
    program->sites = pack_array(&next, &c->sites);
    program->operands = pack_array(&next, &c->operands);
    program->names = pack_array(&next, &c->names);
    program->places = pack_array(&next, &c->places);
    program->loops = pack_array(&next, &c->loops);
    program->presets = pack_array(&next, &c->presets);
    program->initial = pack_array(&next, &c->initial);
    program->instruction_count = here(c);
    program->loop_count = ITEM_COUNT(c->loops, Loop);
    add_shortcuts(program, c->constants);
    c->code->program = program;
}

static void compile_code(Runtime *rt, Code *code, Env *env, bool as_syntax) {
    Scope scope = scope_open(rt);
    Compiler c = {rt, code, env, {.dots_index = -1, .layout = NIL, .defaults = NIL}, .site = -1};
    Text *arrays[] = {&c.instructions, &c.sites, &c.operands, &c.names, &c.places, &c.loops, &c.presets, &c.initial};
    for (size_t i = 0; i < COUNT_OF(arrays); i++) *arrays[i] = text_new(rt);
    c.constants = vector_new(rt, T_LIST, 0);
    survey(&c);
    if (is_function_code(&c)) compile_defaults(&c);
    if (!as_syntax || !compile_syntax(&c, code->body, symbol_name(list_at(code->body, 0)), TAIL))
        compile_into(&c, code->body, TAIL);
    pack_program(&c);
    if (is_function_code(&c) && !c.reflects && !c.program.catches_jumps) mark_last_uses(rt, code->program, c.pinned);
    scope_close(rt, scope);
}

void compile(Runtime *rt, Code *code, Env *env) { compile_code(rt, code, env, false); }
void compile_as_syntax(Runtime *rt, Code *code, Env *env) { compile_code(rt, code, env, true); }

static void undo_in_program(Program *program, const Symbol *name) {
    for (int32_t i = 0; i < program->instruction_count; i++) {
        Instruction *instruction = &program->instructions[i];
        if (instruction->op < OP_CALL || program->sites[instruction->site].callee != name) continue;
        program->sites[instruction->site].builtin = NULL;
        if (instruction->op != OP_CALL) instruction->op = OP_REDEFINED;
    }
}

void undo_inlining(Runtime *rt, Symbol *name) {
    rt->vm->redefinitions++;
    for (size_t p = 0; p < rt->heap->page_count; p++) {
        Page *page = rt->heap->pages[p];
        for (size_t i = 0; i < page->capacity; i++) {
            const Code *code = (Code *)page_cell(page, i);
            if (code->header.type == T_CODE && code->program && !code->program->is_library)
                undo_in_program(code->program, name);
        }
    }
}
