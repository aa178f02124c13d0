// Making closures, builtins and promises.
#include "runtime/function.h"

#include "runtime/attributes.h"
#include "runtime/heap/heap.h"
#include "runtime/scope.h"

Code *code_new(Runtime *rt, Value formals, Value body) {
    Code *code = heap_allocate(rt, T_CODE, sizeof *code);
    *code = (Code){code->header, retain(formals), retain(body), NIL, NULL};
    scope_adopt(rt, object_value(code));
    return code;
}

Value closure_new(Runtime *rt, Code *code, Env *env) {
    Closure *closure = heap_allocate(rt, T_CLOSURE, sizeof *closure);
    closure->code = code;
    closure->env = env;
    code->header.refs++;
    env->header.refs++;
    return scope_adopt(rt, object_value(closure));
}

Value formal_symbols(Runtime *rt, Value formals) {
    Value symbols = vector_new(rt, T_LIST, length_of(formals)), names = names_of(rt, formals);
    if (!is_null(formals) && (!is_list(formals) || length_of(names) != length_of(formals)))
        raise_error(rt, "invalid formal argument list for \"function\"");
    for (int64_t i = 0; i < length_of(formals); i++) list_set(rt, symbols, i, symbol_value(rt, string_at(names, i)));
    return symbols;
}

Value builtin_new(Runtime *rt, const struct Builtin *row, Value formals, bool dispatches) {
    Value symbols = formal_symbols(rt, formals);
    BuiltinFunction *builtin = heap_allocate(rt, T_BUILTIN, sizeof *builtin);
    *builtin = (BuiltinFunction){builtin->header, row, retain(formals), retain(symbols), -1, dispatches};
    for (int64_t i = 0; i < length_of(symbols); i++)
        if (as_symbol(list_at(symbols, i)) == SYM(rt, dots)) builtin->dots_index = (int16_t)i;
    return scope_adopt(rt, object_value(builtin));
}

static Value promise_of(Runtime *rt, Code *code, Env *env, Value value) {
    Promise *promise = heap_allocate(rt, T_PROMISE, sizeof *promise);
    CLEAR_BODY(promise);
    promise->code = code;
    promise->env = env;
    promise->value = retain(value);
    code->header.refs++;
    if (env) env->header.refs++;
    return scope_adopt(rt, object_value(promise));
}

Value promise_new(Runtime *rt, Code *code, Env *env) { return promise_of(rt, code, env, UNBOUND); }
Value promise_forced(Runtime *rt, Code *code, Value value) { return promise_of(rt, code, NULL, value); }
