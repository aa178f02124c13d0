// Compiling calls. The arguments of a known builtin are evaluated in line and matched now; others become thunks.
#include <string.h>

#include "frontend/compiler/compiler.h"
#include "frontend/interpreter/interpreter.h"

typedef struct QuickCase {
    const char *name;
    int32_t count; // of operands, or 0 for any number above two
    Opcode op;
} QuickCase;

static const QuickCase quick_cases[] = {
    {"+", 2, OP_ADD},
    {"-", 2, OP_SUBTRACT},
    {"*", 2, OP_MULTIPLY},
    {"/", 2, OP_DIVIDE},
    {"^", 2, OP_POWER},
    {"%%", 2, OP_MODULO},
    {"%/%", 2, OP_FLOOR_DIVIDE},
    {"min", 2, OP_MIN},
    {"max", 2, OP_MAX},
    {"min", 0, OP_MIN_OF_MANY},
    {"max", 0, OP_MAX_OF_MANY},
    {"<", 2, OP_LESS},
    {"<=", 2, OP_LESS_EQUAL},
    {">", 2, OP_GREATER},
    {">=", 2, OP_GREATER_EQUAL},
    {"==", 2, OP_EQUAL},
    {"!=", 2, OP_NOT_EQUAL},
    {"-", 1, OP_NEGATE},
    {"!", 1, OP_NOT},
    {"abs", 1, OP_ABS},
    {"sqrt", 1, OP_SQRT},
    {"floor", 1, OP_FLOOR},
    {"length", 1, OP_LENGTH},
    {"[", 2, OP_INDEX},
    {"[[", 2, OP_INDEX_ITEM},
    {"[", 3, OP_INDEX_MATRIX},
    {"[[", 3, OP_INDEX_MATRIX},
    {"$", 2, OP_FIELD},
    {"[<-", 3, OP_STORE},
    {"[[<-", 3, OP_STORE_ITEM},
    {"[<-", 4, OP_STORE_MATRIX},
    {"[[<-", 4, OP_STORE_MATRIX},
    {"$<-", 3, OP_STORE_FIELD},
    {":", 2, OP_RANGE},
    {"seq_len", 1, OP_RANGE},
};

Input register_operand(const Compiler *c, int32_t reg, Value expression) {
    return (Input){INPUT_REGISTER, reg >= c->program.first_temporary, reg, NIL, expression};
}

static Input constant_operand(Value value) { return (Input){INPUT_CONSTANT, false, NO_REGISTER, value, value}; }

static Input lazy_operand(Compiler *c, Value argument) {
    if (same_value(argument, object_value(SYM(c->rt, dots))))
        return (Input){INPUT_DOTS, false, NO_REGISTER, NIL, argument};
    if (!is_call(argument) && !is_symbol(argument)) return constant_operand(argument);
    if (has_call_of(c->rt, argument, "return") || has_call_of(c->rt, argument, "UseMethod") ||
        (c->loop && (has_call_of(c->rt, argument, "break") || has_call_of(c->rt, argument, "next"))))
        c->program.catches_jumps = true;
    Value thunk = object_value(code_new(c->rt, UNBOUND, argument));
    add_constant(c, thunk);
    return (Input){INPUT_THUNK, false, NO_REGISTER, thunk, argument};
}

void force_parameter(Compiler *c, int32_t reg) {
    if (reg == NO_REGISTER || reg >= c->program.parameter_count || (c->forced & variable_bit(reg))) return;
    emit(c, OP_FORCE, NO_REGISTER, reg, 0, 0);
    c->forced |= variable_bit(reg);
}

// A variable is read when the call runs, which is after the later arguments. That must not show.
static int32_t variable_operand(Compiler *c, Value call, int64_t index, int32_t reg) {
    bool calls_follow = false, may_change = false;
    for (int64_t i = index + 1; i < length_of(call) && !may_change; i++) {
        if (!is_call(list_at(call, i))) continue;
        calls_follow = true;
        may_change = reg >= 64 || (c->volatiles & variable_bit(reg)) || has_assignment(c->rt, list_at(call, i));
    }
    if (may_change) return instruction_at(c, emit(c, OP_MOVE, new_temporaries(c, 1), reg, MOVE_ALLOWS_MISSING, 0))->a;
    if (calls_follow) force_parameter(c, reg);
    return reg;
}

static Input eager_operand(Compiler *c, Value call, int64_t index) {
    Value argument = list_at(call, index);
    bool is_code = is_call(argument) || is_symbol(argument) || is_promise(argument);
    // The quick cases read registers, and have at most four operands.
    if (!is_code && (is_missing(argument) || is_null(argument) || length_of(call) > 5))
        return constant_operand(argument);
    int32_t reg = compile_operand(c, argument);
    if (reg < c->program.variable_count) {
        reg = variable_operand(c, call, index, reg);
    } else if (is_symbol(argument)) {
        instruction_at(c, here(c) - 1)->c = MOVE_ALLOWS_MISSING;
    }
    return register_operand(c, reg, argument);
}

static bool takes_field_name(const Symbol *callee) {
    return callee && (callee->name[0] == '$' || callee->name[0] == '@') && (!callee->name[1] || callee->name[1] == '<');
}

static bool passes_dots(const Compiler *c, Value call) {
    for (int64_t i = 1; i < length_of(call); i++)
        if (same_value(list_at(call, i), object_value(SYM(c->rt, dots)))) return true;
    return false;
}

Draft draft_call(Compiler *c, Value call, Value callee, int64_t first) {
    Runtime *rt = c->rt;
    int64_t length = length_of(call);
    Draft draft = {call, is_symbol(callee) ? as_symbol(callee) : NULL, known_builtin(c, callee)};
    draft.is_inlined = draft.builtin && !(draft.builtin->row->flags & LAZY) && !passes_dots(c, call);
    draft.operands = SCRATCH(rt, Input, length);
    draft.names = scratch_zeros(rt, length, sizeof(Symbol *));
    draft.count = (int32_t)length - 1;
    draft.may_change = NO_REGISTER;
    c->site = add_site(c, &(Draft){call});
    Value tags = names_of(rt, call);
    for (int64_t i = first; i < length; i++) {
        const char *tag = is_null(tags) ? NULL : string_at(tags, i);
        if (tag && *tag) draft.names[i - 1] = intern(rt, tag);
        Value argument = list_at(call, i);
        if (i == 2 && takes_field_name(draft.callee) && (is_symbol(argument) || is_string(argument))) {
            draft.operands[i - 1] = constant_operand(string_value(rt, as_string(rt, argument)));
            add_constant(c, draft.operands[i - 1].value);
        } else {
            draft.operands[i - 1] = draft.is_inlined ? eager_operand(c, call, i) : lazy_operand(c, argument);
        }
    }
    return draft;
}

// Returns whether the call can be direct, which needs every required argument.
static bool add_presets(Compiler *c, Site *site) {
    const BuiltinFunction *builtin = site->builtin;
    int64_t formal_count = length_of(builtin->formals);
    if (formal_count + site->count > DIRECT_ARGUMENTS) return false;
    unsigned given = 0;
    for (int32_t i = site->first; i < site->first + site->count; i++) {
        int32_t place = ITEMS(c->places, int32_t)[i];
        bool is_empty = is_missing(ITEMS(c->operands, Input)[i].expression);
        if (is_empty && (place != PLACE_IN_DOTS || !(builtin->row->flags & EMPTY_ARGUMENTS))) return false;
        if (place != PLACE_IN_DOTS) given |= 1U << place;
    }
    site->fills_formals = !site->has_names && builtin->dots_index < 0 && site->count == formal_count;
    site->first_default = ITEM_COUNT(c->presets, Value);
    for (int f = 0; f < formal_count; f++) {
        if (is_missing(list_at(builtin->formals, f)) && f != builtin->dots_index && !(given & 1U << f)) return false;
        APPEND(c->presets, Value, builtin_default(builtin, f));
    }
    return true;
}

// The profiler is to hear of every use, and the tests' mode that defers everything is to reach the engine.
static bool can_use_tiny_case(const Compiler *c, const Site *site, const Draft *draft) {
    bool has_dot_names = false, takes_dot_names = site->builtin->row->flags & TINY_DOT_NAMES;
    for (int32_t i = 0; i < draft->count; i++) {
        bool is_dot = ITEMS(c->places, int32_t)[site->first + i] == PLACE_IN_DOTS;
        has_dot_names |= is_dot && draft->names[i];
        takes_dot_names &= is_dot;
    }
    if (has_dot_names && !takes_dot_names) return false;
    // A replacement that is called as a function may not change its first argument.
    bool is_replacement = strstr(site->builtin->row->name, "<-");
    return site->builtin->row->tiny && is_replacement == site->replaces && !c->rt->profile && !c->rt->options.defer_all;
}

int32_t add_site(Compiler *c, const Draft *draft) {
    Site site = {draft->call,
                 draft->callee,
                 draft->builtin,
                 ITEM_COUNT(c->operands, Input),
                 draft->count,
                 .fetches = draft->fetches,
                 .replaces = draft->replaces,
                 .may_change = draft->may_change};
    for (int32_t i = 0; i < draft->count; i++) {
        const Input *operand = &draft->operands[i];
        APPEND(c->operands, Input, *operand);
        APPEND(c->names, Symbol *, draft->names[i]);
        APPEND(c->places, int32_t, 0);
        site.reads_parameters |=
            operand->kind == INPUT_REGISTER && operand->reg < c->program.parameter_count && !c->program.keeps_promises;
        site.has_names |= draft->names[i] != NULL;
        site.has_dots |= operand->kind == INPUT_DOTS;
        if (operand->kind == INPUT_THUNK) site.mentions |= variables_in(c, operand->expression);
    }
    if (draft->builtin && !site.has_dots) {
        Arguments arguments = {NULL, draft->names, draft->count};
        site.is_matched = match_arguments(draft->builtin->formal_symbols, draft->builtin->dots_index, arguments,
                                          ITEMS(c->places, int32_t) + site.first)
                              .problem == MATCH_OK;
    }
    if (site.is_matched && draft->is_inlined) site.is_direct = add_presets(c, &site);
    site.has_tiny_case = site.is_direct && can_use_tiny_case(c, &site, draft);
    if (draft->builtin) draft->callee->inlined = true;
    c->program.captured |= site.mentions;
    APPEND(c->sites, Site, site);
    return ITEM_COUNT(c->sites, Site) - 1;
}

static bool has_plain_operands(const Draft *draft, Opcode op) {
    bool is_store = op >= OP_STORE && op <= OP_STORE_FIELD;
    if (is_store != draft->replaces || (op == OP_RANGE && !draft->starts_loop)) return false;
    for (int32_t i = 0; i < draft->count; i++) {
        bool is_field = i == 1 && (op == OP_FIELD || op == OP_STORE_FIELD);
        if (draft->operands[i].kind != (is_field ? INPUT_CONSTANT : INPUT_REGISTER)) return false;
        if (is_field && !is_string(draft->operands[i].value)) return false;
        if (draft->names[i] && !(is_store && i == draft->count - 1)) return false;
    }
    return true;
}

static Opcode opcode_for(const Draft *draft) {
    if (!draft->is_inlined) return OP_CALL;
    for (const QuickCase *row = quick_cases; row < quick_cases + COUNT_OF(quick_cases); row++) {
        bool count_fits = row->count ? row->count == draft->count : draft->count > 2;
        if (!count_fits || strcmp(row->name, draft->callee->name) != 0 || !has_plain_operands(draft, row->op)) continue;
        if (draft->fetches) return row->op == OP_INDEX_ITEM || row->op == OP_FIELD ? OP_FETCH : OP_BUILTIN;
        return row->op;
    }
    return OP_BUILTIN;
}

void emit_call(Compiler *c, const Draft *draft, int32_t result) {
    int32_t function = draft->callee ? NO_REGISTER : compile_operand(c, list_at(draft->call, 0));
    Opcode op = opcode_for(draft);
    int32_t regs[3] = {function, NO_REGISTER, 0};
    for (int32_t i = 0; op > OP_BUILTIN && i < draft->count && i < 3; i++) regs[i] = draft->operands[i].reg;
    if (op == OP_RANGE) regs[2] = draft->count == 1;
    c->site = add_site(c, draft);
    // The quick cases do not report their uses themselves.
    if (c->rt->profile && op >= OP_LENGTH)
        emit(c, OP_TOUCH, NO_REGISTER, regs[0], 0, add_constant(c, draft->operands[0].expression));
    emit(c, op, result, regs[0], regs[1], regs[2]);
}

void compile_call(Compiler *c, Value call, int32_t target) {
    if (target != TAIL && is_call_of(call, "UseMethod")) c->program.catches_jumps = true; // it returns from here
    int32_t result = result_register(c, target);
    Draft draft = draft_call(c, call, list_at(call, 0), 1);
    emit_call(c, &draft, result);
    deliver(c, result, target, instruction_at(c, here(c) - 1)->op > OP_BUILTIN ? VISIBILITY_ON : VISIBILITY_AS_IS);
}
