// S3 dispatch: finding methods, and the dispatch that builtins do themselves.
#include <string.h>

#include "frontend/interpreter/interpreter.h"

enum { METHOD_NAME_LIMIT = 512 };

Value named_method(Runtime *rt, Env *env, const char *generic, const char *suffix) {
    size_t head = strlen(generic), tail = suffix ? strlen(suffix) : METHOD_NAME_LIMIT;
    char name[METHOD_NAME_LIMIT];
    if (head + tail + 2 > sizeof name) return UNBOUND;
    *(char *)mempcpy(name, generic, head) = '.';
    memcpy(name + head + 1, suffix, tail + 1);
    Symbol *symbol = intern_span(rt, name, head + tail + 1);
    Value method = find_function(rt, env, symbol);
    return is_unbound(method) && !is_unbound(symbol->global) ? find_function(rt, rt->global, symbol) : method;
}

Value next_method(Runtime *rt, Env *env, Dispatch *dispatch) {
    while (dispatch->next < length_of(dispatch->classes)) {
        const char *name = string_at(dispatch->classes, dispatch->next++);
        Value method = named_method(rt, env, dispatch->generic, name);
        if (is_unbound(method) && dispatch->group) method = named_method(rt, env, dispatch->group, name);
        if (!is_unbound(method)) return method;
    }
    return UNBOUND;
}

Value find_method(Runtime *rt, const char *generic, Value v) {
    if (!has_class(v)) return UNBOUND;
    Dispatch dispatch = {generic, NULL, class_of(rt, v), 0};
    return next_method(rt, rt->activation ? rt->activation->env : rt->global, &dispatch);
}

static const char *group_of(unsigned flags) {
    return flags & GROUP_OPS ? "Ops" : flags & GROUP_MATH ? "Math" : flags & GROUP_SUMMARY ? "Summary" : NULL;
}

// The argument for the first formal: the one that has its name, or else the first with none.
static int object_index(const Invocation *invocation) {
    Arguments arguments = invocation->arguments;
    if (!arguments.names) return 0;
    Value formals = as_builtin(invocation->function)->formal_symbols;
    for (int i = 0; i < arguments.count; i++)
        if (arguments.names[i] == as_symbol(list_at(formals, 0))) return i;
    for (int i = 0; i < arguments.count && as_builtin(invocation->function)->dots_index != 0; i++)
        if (!arguments.names[i]) return i;
    return 0;
}

// A closure may ask how its arguments were written, so values that were computed in line get their expressions back.
static Value run_method(Runtime *rt, const Invocation *invocation, Value method, const Dispatch *dispatch) {
    Invocation call = *invocation;
    call.function = method;
    call.places = NULL;
    call.dispatch = dispatch;
    call.gives_up_arguments = false;
    if (type_of(method) == T_CLOSURE) {
        Value *values = SCRATCH(rt, Value, call.arguments.count);
        for (int i = 0; i < call.arguments.count; i++) {
            values[i] = call.arguments.values[i];
            Value written = argument_expression(invocation, i);
            if (is_promise(values[i]) || is_missing(values[i]) || same_value(written, values[i])) continue;
            values[i] = promise_forced(rt, code_new(rt, UNBOUND, written), values[i]);
        }
        call.arguments.values = values;
    }
    return retain(invoke(rt, &call));
}

Value dispatch_builtin(Runtime *rt, const Invocation *invocation, const Value *values) {
    const Builtin *row = as_builtin(invocation->function)->row;
    int first = row->flags & (BINDS | GROUP_OPS) ? 0 : object_index(invocation);
    int end = row->flags & BINDS ? invocation->arguments.count : row->flags & GROUP_OPS ? 2 : first + 1;
    for (int i = first; i < end && i < invocation->arguments.count; i++) {
        if (!has_class(values[i])) continue;
        Dispatch dispatch = {row->name, group_of(row->flags), scope_hold(rt, class_of(rt, values[i])), 0};
        Value method = next_method(rt, invocation->env, &dispatch);
        if (!is_unbound(method)) return run_method(rt, invocation, method, &dispatch);
    }
    return UNBOUND;
}

// For each operand of an operator, the name of the method where it has the class that was dispatched on, and else "".
static Value operand_methods(Runtime *rt, const Invocation *invocation) {
    const Dispatch *dispatch = invocation->dispatch;
    const char *class = dispatch->next > 0 ? string_at(dispatch->classes, dispatch->next - 1) : "";
    bool is_own = !dispatch->group || !is_unbound(named_method(rt, invocation->env, dispatch->generic, class));
    const char *name = scratch_printf(rt, "%s.%s", is_own ? dispatch->generic : dispatch->group, class);
    if (!dispatch->group || strcmp(dispatch->group, "Ops") != 0) return string_value(rt, name);
    Value methods = vector_new(rt, T_STRING, invocation->arguments.count);
    for (int i = 0; i < invocation->arguments.count; i++)
        if (inherits(rt, force(rt, invocation->arguments.values[i]), class)) string_set(rt, methods, i, name);
    return methods;
}

void bind_dispatch(Runtime *rt, const Invocation *invocation, Env *frame, bool with_method) {
    env_set(rt, frame, intern(rt, ".Generic"), string_value(rt, invocation->dispatch->generic));
    if (with_method) env_set(rt, frame, intern(rt, ".Method"), operand_methods(rt, invocation));
}
