// Compiling the syntax that is not a call at run time: blocks, branches, loops, jumps and functions.
#include <string.h>

#include "frontend/compiler/compiler.h"

static void compile_block(Compiler *c, Value call, int32_t target) {
    int64_t last = length_of(call) - 1;
    if (last == 0) deliver_null(c, target, VISIBILITY_ON);
    for (int64_t i = 1; i <= last; i++) compile_into(c, list_at(call, i), i == last ? target : DISCARD);
}

static void compile_parentheses(Compiler *c, Value call, int32_t target) {
    if (target == TAIL) {
        deliver(c, compile_operand(c, list_at(call, 1)), TAIL, VISIBILITY_ON);
    } else {
        compile_into(c, list_at(call, 1), target);
    }
}

// What a branch forces cannot be counted on after it.
static void compile_branch(Compiler *c, Value expression, int32_t target) {
    VariableSet forced = c->forced;
    compile_into(c, expression, target);
    c->forced = forced;
}

// Returns the jump that is taken where the condition fails.
static int32_t compile_condition(Compiler *c, Value condition) {
    int32_t start = here(c), temporaries = c->next_temporary, reg = compile_operand(c, condition);
    Instruction *last = here(c) > start ? instruction_at(c, here(c) - 1) : NULL;
    if (last && last->op >= OP_LESS && last->op <= OP_NOT_EQUAL && last->a == reg) last->d = true;
    c->next_temporary = temporaries;
    return emit(c, OP_JUMP_UNLESS, NO_REGISTER, reg, 0, 0);
}

static void compile_if(Compiler *c, Value call, int32_t target) {
    bool has_else = length_of(call) == 4;
    int32_t to_else = compile_condition(c, list_at(call, 1));
    compile_branch(c, list_at(call, 2), target);
    bool skips_else = target != TAIL && (has_else || target != DISCARD);
    int32_t to_end = skips_else ? emit(c, OP_JUMP, NO_REGISTER, NO_REGISTER, 0, 0) : -1;
    land_jump(c, to_else);
    if (has_else) {
        compile_branch(c, list_at(call, 3), target);
    } else {
        deliver_null(c, target, VISIBILITY_OFF);
    }
    if (skips_else) land_jump(c, to_end);
}

static void compile_logic(Compiler *c, Value call, int32_t target) {
    bool is_or = is_call_of(call, "||");
    int32_t result = target >= c->program.first_temporary ? target : new_temporaries(c, 1);
    int32_t decided = emit(c, OP_LOGIC_LEFT, result, compile_operand(c, list_at(call, 1)), is_or, 0);
    VariableSet forced = c->forced;
    emit(c, OP_LOGIC_RIGHT, result, compile_operand(c, list_at(call, 2)), is_or, 0);
    c->forced = forced;
    land_jump(c, decided);
    deliver(c, result, target, VISIBILITY_ON);
}

static void land_chain(Compiler *c, int32_t chain) {
    while (chain >= 0) {
        int32_t earlier = instruction_at(c, chain)->d;
        land_jump(c, chain);
        chain = earlier;
    }
}

static void compile_loop_body(Compiler *c, Value body, OpenLoop *loop) {
    *loop = (OpenLoop){-1, -1, c->loop};
    c->loop = loop;
    compile_branch(c, body, DISCARD);
    c->loop = loop->outer;
    land_chain(c, loop->nexts);
}

// The last instruction emitted is the loop's jump back.
static void close_loop(Compiler *c, const OpenLoop *loop, int32_t start) {
    land_chain(c, loop->breaks);
    APPEND(c->loops, Loop, {start, here(c), here(c) - 1});
}

// How often a loop goes round before it gets native code. The tests' stressful modes translate early too.
static int32_t steps_until_hot(const Compiler *c) {
    return c->rt->options.defer_all || c->rt->options.gc_stress ? 2 : 400;
}

static void compile_while(Compiler *c, Value call, int32_t target) {
    int32_t start = here(c), exit = length_of(call) == 3 ? compile_condition(c, list_at(call, 1)) : -1;
    OpenLoop loop;
    compile_loop_body(c, list_at(call, length_of(call) - 1), &loop);
    emit(c, OP_LOOP, NO_REGISTER, NO_REGISTER, steps_until_hot(c), start - here(c));
    if (exit >= 0) land_jump(c, exit);
    close_loop(c, &loop, start);
    deliver_null(c, target, VISIBILITY_OFF);
}

static void compile_sequence(Compiler *c, Value sequence, int32_t state) {
    int32_t temporaries = c->next_temporary, site = c->site;
    if (is_call_of(sequence, ":") || is_call_of(sequence, "seq_len")) {
        Draft draft = draft_call(c, sequence, list_at(sequence, 0), 1);
        draft.starts_loop = true;
        emit_call(c, &draft, state);
    } else {
        compile_into(c, sequence, state);
    }
    c->next_temporary = temporaries;
    c->site = site;
    emit(c, OP_FOR_BEGIN, state, NO_REGISTER, 0, 0);
}

static void compile_for(Compiler *c, Value call, int32_t target) {
    Value name = list_at(call, 1);
    if (!is_symbol(name)) raise_error(c->rt, "non-symbol loop variable");
    int32_t site = c->site, state = new_temporaries(c, 3), item = variable_register(c, name);
    compile_sequence(c, list_at(call, 2), state);
    int32_t to_test = emit(c, OP_JUMP, NO_REGISTER, NO_REGISTER, 0, 0), start = here(c);
    if (item == NO_REGISTER) emit(c, OP_SET, 0, item = new_temporaries(c, 1), false, add_constant(c, name));
    OpenLoop loop;
    compile_loop_body(c, list_at(call, 3), &loop);
    land_jump(c, to_test);
    c->site = site;
    emit(c, OP_FOR_NEXT, item, state, steps_until_hot(c), start - here(c));
    close_loop(c, &loop, start);
    deliver(c, state, DISCARD, VISIBILITY_AS_IS);
    deliver_null(c, target, VISIBILITY_OFF);
}

static void compile_loop_exit(Compiler *c, Value call, int32_t target) {
    (void)target;
    bool is_break = is_call_of(call, "break");
    if (!c->loop) {
        emit(c, OP_LEAVE, NO_REGISTER, NO_REGISTER, 0, is_break ? JUMP_BREAK : JUMP_NEXT);
        return;
    }
    int32_t *chain = is_break ? &c->loop->breaks : &c->loop->nexts;
    *chain = emit(c, OP_JUMP, NO_REGISTER, NO_REGISTER, 0, *chain);
}

static void compile_return(Compiler *c, Value call, int32_t target) {
    (void)target;
    Value result = length_of(call) > 1 ? list_at(call, 1) : NIL;
    int32_t start = here(c);
    compile_into(c, result, TAIL);
    for (int32_t at = start; at < here(c) && !is_function_code(c); at++)
        if (instruction_at(c, at)->op == OP_RETURN) instruction_at(c, at)->op = OP_LEAVE;
}

static void compile_function(Compiler *c, Value call, int32_t target) {
    Value formals = list_at(call, 1);
    formal_symbols(c->rt, formals); // which refuses malformed ones
    Code *code = code_new(c->rt, formals, list_at(call, 2));
    c->program.captured |= site_at(c, c->site)->mentions = variables_in(c, call);
    int32_t result = result_register(c, target);
    emit(c, OP_CLOSURE, result, NO_REGISTER, 0, add_constant(c, object_value(code)));
    deliver(c, result, target, VISIBILITY_ON);
}

static void compile_quote(Compiler *c, Value call, int32_t target) {
    int32_t result = result_register(c, target);
    emit(c, OP_LOAD, result, NO_REGISTER, 0, add_constant(c, list_at(call, 1)));
    deliver(c, result, target, VISIBILITY_ON);
}

// An empty case takes no code, and so falls through to the next.
static void compile_switch(Compiler *c, Value call, int32_t target) {
    Runtime *rt = c->rt;
    int32_t count = (int32_t)length_of(call) - 2, ends = -1;
    Draft cases = {call, .operands = SCRATCH(rt, Input, count), .names = SCRATCH(rt, Symbol *, count), .count = count};
    int32_t choice = emit(c, OP_SWITCH, NO_REGISTER, compile_operand(c, list_at(call, 1)), 0, 0);
    Value tags = names_of(rt, call);
    for (int32_t i = 0; i < count; i++) {
        Value body = list_at(call, i + 2);
        const char *tag = is_null(tags) ? NULL : string_at(tags, i + 2);
        cases.names[i] = tag && *tag ? intern(rt, tag) : NULL;
        cases.operands[i] = (Input){INPUT_CONSTANT, false, here(c) - choice, NIL, body};
        if (is_missing(body)) continue;
        compile_branch(c, body, target);
        if (target != TAIL) ends = emit(c, OP_JUMP, NO_REGISTER, NO_REGISTER, 0, ends);
    }
    land_jump(c, choice);
    instruction_at(c, choice)->site = add_site(c, &cases);
    deliver_null(c, target, VISIBILITY_OFF);
    land_chain(c, ends);
}

static void compile_local_assignment(Compiler *c, Value call, int32_t target) {
    compile_assignment(c, call, false, target);
}
static void compile_outer_assignment(Compiler *c, Value call, int32_t target) {
    compile_assignment(c, call, true, target);
}

typedef struct Form {
    const char *name;
    int64_t fewest, most; // arguments
    void (*compile)(Compiler *c, Value call, int32_t target);
} Form;

static const Form forms[] = {
    {"<-", 2, 2, compile_local_assignment},
    {"{", 0, INT32_MAX, compile_block},
    {"(", 1, 1, compile_parentheses},
    {"if", 2, 3, compile_if},
    {"=", 2, 2, compile_local_assignment},
    {"<<-", 2, 2, compile_outer_assignment},
    {"&&", 2, 2, compile_logic},
    {"||", 2, 2, compile_logic},
    {"for", 3, 3, compile_for},
    {"while", 2, 2, compile_while},
    {"repeat", 1, 1, compile_while},
    {"break", 0, 0, compile_loop_exit},
    {"next", 0, 0, compile_loop_exit},
    {"return", 0, 1, compile_return},
    {"function", 2, 3, compile_function},
    {"quote", 1, 1, compile_quote},
    {"switch", 1, INT32_MAX, compile_switch},
};

bool compile_syntax(Compiler *c, Value call, const char *name, int32_t target) {
    const Form *form = forms, *end = forms + COUNT_OF(forms);
    while (form < end && strcmp(form->name, name) != 0) form++;
    if (form == end) return false;
    for (int64_t i = 1; i < length_of(call) && form->compile == compile_switch; i++)
        if (same_value(list_at(call, i), object_value(SYM(c->rt, dots)))) return false;
    int64_t count = length_of(call) - 1;
    if (count < form->fewest || count > form->most)
        raise_error(c->rt, "%lld arguments passed to '%s' which requires %lld", (long long)count, name,
                    (long long)(count < form->fewest ? form->fewest : form->most));
    c->site = add_site(c, &(Draft){call});
    form->compile(c, call, target);
    return true;
}
