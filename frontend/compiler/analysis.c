// What the compiler learns from a syntax tree before it emits anything.
#include <stdlib.h>
#include <string.h>

#include "frontend/compiler/compiler.h"

// A frame is copied from a template at each call, so the rest are loaded where they are used.
enum { CONSTANT_REGISTER_LIMIT = 48 };

bool is_call_of(Value expression, const char *name) {
    if (!is_call(expression) || length_of(expression) == 0) return false;
    return is_symbol(list_at(expression, 0)) && !strcmp(symbol_name(list_at(expression, 0)), name);
}

static bool is_assignment(Value expression) { return is_call_of(expression, "<-") || is_call_of(expression, "="); }

bool has_call_of(Runtime *rt, Value expression, const char *name) {
    if (!is_call(expression) || is_call_of(expression, "function")) return false;
    if (is_call_of(expression, name)) return true;
    check_stack(rt);
    for (int64_t i = 0; i < length_of(expression); i++)
        if (has_call_of(rt, list_at(expression, i), name)) return true;
    return false;
}

bool has_assignment(Runtime *rt, Value expression) {
    return has_call_of(rt, expression, "<-") || has_call_of(rt, expression, "=") || has_call_of(rt, expression, "for");
}

int dot_number(const Symbol *name) {
    if (name->name[0] != '.' || name->name[1] != '.') return 0;
    char *end;
    long number = strtol(name->name + 2, &end, 10);
    return !*end && number > 0 && number <= INT32_MAX ? (int)number : 0;
}

int32_t variable_register(const Compiler *c, Value symbol) {
    if (!is_symbol(symbol) || !(c->program.filter & symbol_bit(as_symbol(symbol)))) return NO_REGISTER;
    for (int32_t i = 0; i < length_of(c->program.layout); i++)
        if (same_value(list_at(c->program.layout, i), symbol)) return i;
    return NO_REGISTER;
}

int32_t constant_register(const Compiler *c, Value constant) {
    for (int32_t i = c->program.variable_count; i < ITEM_COUNT(c->initial, Value); i++)
        if (same_value(ITEMS(c->initial, Value)[i], constant)) return i;
    return NO_REGISTER;
}

// Formals are a list inside a call.
static bool has_parts(Value expression) { return is_call(expression) || is_list(expression); }

VariableSet variables_in(const Compiler *c, Value expression) {
    if (!has_parts(expression)) return variable_bit(variable_register(c, expression));
    check_stack(c->rt);
    VariableSet set = 0;
    for (int64_t i = 0; i < length_of(expression); i++) set |= variables_in(c, list_at(expression, i));
    return set;
}

static void add_variable(Compiler *c, Value symbol) {
    if (!is_symbol(symbol) || variable_register(c, symbol) != NO_REGISTER) return;
    list_push(c->rt, c->program.layout, symbol);
    c->program.filter |= symbol_bit(as_symbol(symbol));
}

static Value assigned_name(Runtime *rt, Value target) {
    while (is_call(target) && length_of(target) > 1) target = list_at(target, 1);
    return is_string(target) && length_of(target) == 1 && string_at(target, 0) ? symbol_value(rt, string_at(target, 0))
                                                                               : target;
}

static void find_variables(Compiler *c, Value expression) {
    if (!is_call(expression) || is_call_of(expression, "function")) return;
    check_stack(c->rt);
    if (length_of(expression) > 2 && (is_assignment(expression) || is_call_of(expression, "for")))
        add_variable(c, assigned_name(c->rt, list_at(expression, 1)));
    for (int64_t i = 0; i < length_of(expression); i++) find_variables(c, list_at(expression, i));
}

static void find_constants(Compiler *c, Value expression) {
    bool has_room = ITEM_COUNT(c->initial, Value) < c->program.variable_count + CONSTANT_REGISTER_LIMIT;
    if (is_unboxed(expression) && has_room && constant_register(c, expression) == NO_REGISTER)
        APPEND(c->initial, Value, expression);
    if (!is_call(expression) || is_call_of(expression, "function")) return;
    check_stack(c->rt);
    for (int64_t i = 0; i < length_of(expression); i++) find_constants(c, list_at(expression, i));
}

static void note_name(Compiler *c, const char *name) {
    static const char *const read_promises[] = {"substitute", "missing", "UseMethod", "NextMethod", NULL};
    static const char *const read_variables[] = {
        "eval", "evalq",   "get",           "get0",    "mget",        "save",       "load",        "exists",
        "ls",   "objects", "source",        "formula", "environment", "as.formula", "reformulate", "assign",
        "rm",   "remove",  "delayedAssign", "new.env", "list2env",    NULL};
    if (is_among(name, read_variables)) c->reflects = true;
    if (c->reflects || is_among(name, read_promises)) c->program.keeps_promises = true;
    if (!strcmp(name, "on.exit") || !strcmp(name, "delayedAssign")) c->program.catches_jumps = true;
    if (!strcmp(name, ".Method")) c->program.uses_method = true;
    if (IS_ONE_OF(name, ".Generic", ".Method")) c->program.uses_generic = true;
}

static void find_habits(Compiler *c, Value expression) {
    if (is_symbol(expression)) note_name(c, symbol_name(expression));
    if (!has_parts(expression)) return;
    check_stack(c->rt);
    if (is_call_of(expression, "<<-") && length_of(expression) > 1)
        c->volatiles |= variable_bit(variable_register(c, assigned_name(c->rt, list_at(expression, 1))));
    for (int64_t i = 0; i < length_of(expression); i++) find_habits(c, list_at(expression, i));
}

static void survey_function(Compiler *c) {
    Program *program = &c->program;
    program->layout = formal_symbols(c->rt, c->code->formals);
    program->parameter_count = (int32_t)length_of(program->layout);
    for (int32_t i = 0; i < program->parameter_count; i++)
        program->filter |= symbol_bit(as_symbol(list_at(program->layout, i)));
    program->dots_index = variable_register(c, object_value(SYM(c->rt, dots)));
    find_variables(c, c->code->body);
    find_habits(c, c->code->formals);
    find_habits(c, c->code->body);
    if (c->reflects) c->volatiles = UINT64_MAX;
    program->variable_count = (int32_t)length_of(program->layout);
    for (int32_t i = 0; i < program->variable_count; i++)
        APPEND(c->initial, Value, i < program->parameter_count ? MISSING : UNBOUND);
}

void survey(Compiler *c) {
    c->program.is_library = true;
    for (const Env *env = c->env; env; env = env->parent)
        if (env->kind == ENV_GLOBAL) c->program.is_library = false;
    if (is_function_code(c)) survey_function(c);
    find_constants(c, c->code->body);
    c->program.first_temporary = c->program.register_count = c->next_temporary = ITEM_COUNT(c->initial, Value);
}

BuiltinFunction *known_builtin(const Compiler *c, Value name) {
    if (!is_symbol(name) || !as_symbol(name)->entry || variable_register(c, name) != NO_REGISTER) return NULL;
    Symbol *symbol = as_symbol(name);
    if (symbol->redefined && !c->program.is_library) return NULL;
    Env *env = c->env;
    for (; env && env->kind != ENV_BASE; env = env->parent)
        if (env->kind == ENV_PLAIN && env_place(c->rt, env, symbol)) return NULL;
    Value function = env ? env_get_here(c->rt, env, symbol) : UNBOUND;
    return is_object_of(function, T_BUILTIN) ? as_builtin(function) : NULL;
}

bool mentions_caller_reflection(Runtime *rt, Value expression) {
    static const char *const names[] = {"parent.frame", "sys.frame",   "sys.frames",     "eval.parent",
                                        "dynGet",       "environment", "as.environment", NULL};
    if (is_symbol(expression)) return is_among(symbol_name(expression), names);
    check_stack(rt);
    for (int64_t i = 0; is_list_like(expression) && i < length_of(expression); i++)
        if (mentions_caller_reflection(rt, list_at(expression, i))) return true;
    return false;
}
