// The code of the expressions that eval() has run lately, so that a loop compiles each of them once.
#include "frontend/interpreter/interpreter.h"

// Code that only the library can see is compiled otherwise than a script's, so each has its half.
enum { SLOTS = 64 };

static const Module CODE_CACHE = {sizeof(Pin *)};

static bool is_shadowed(Runtime *rt, Env *env, Symbol *name) {
    for (; env->kind != ENV_BASE; env = env->parent)
        if (env->kind == ENV_PLAIN && env_place(rt, env, name)) return true;
    return false;
}

// Whether it compiles here as wherever else this holds: no local variable hides a function of the library that it
// calls. It may hold no large value either, which the cache would keep alive.
static bool is_reusable(Runtime *rt, Value expression, Env *env) {
    if (!is_object(expression) || is_symbol(expression)) return true;
    if (is_string(expression)) return length_of(expression) == 1 && is_bare(expression);
    if (!is_call(expression) && !is_list(expression)) return false;
    check_stack(rt);
    for (int64_t i = 0; i < length_of(expression); i++) {
        Value part = list_at(expression, i);
        bool may_hide = i == 0 && is_symbol(part) && as_symbol(part)->entry;
        if (may_hide ? is_shadowed(rt, env, as_symbol(part)) : !is_reusable(rt, part, env)) return false;
    }
    return true;
}

// The first of the slots for code that runs in this environment, or -1 where it does not see the library.
static int first_slot(const Env *env) {
    int first = 0;
    for (; env && env->kind != ENV_BASE; env = env->parent)
        if (env->kind == ENV_GLOBAL) first = SLOTS;
    return env ? first : -1;
}

Code *code_for(Runtime *rt, Value expression, Env *env) {
    int first = first_slot(env);
    if (first < 0 || !is_call(expression) || !is_reusable(rt, expression, env))
        return code_new(rt, UNBOUND, expression);
    Pin **cache = module_state(rt, &CODE_CACHE);
    if (!*cache) *cache = scope_pin(rt, vector_new(rt, T_LIST, (int64_t)2 * SLOTS));
    int64_t slot = first + (int64_t)((expression.bits * UINT64_C(0x9E3779B97F4A7C15) >> 32) % SLOTS);
    Value kept = list_at((*cache)->value, slot);
    if (!is_null(kept) && same_value(as_code(kept)->body, expression)) return as_code(scope_hold(rt, kept));
    Code *code = code_new(rt, UNBOUND, expression);
    list_set(rt, (*cache)->value, slot, object_value(code));
    return code;
}
