// Calling builtins: forcing their arguments, dispatching on them and putting them in place.
#include "frontend/interpreter/interpreter.h"
#include "runtime/buffers/profile.h"

enum { FEW = 16 };

static const Value *force_arguments(Runtime *rt, Arguments arguments, Value *few) {
    int first = 0;
    while (first < arguments.count && !is_promise(arguments.values[first])) first++;
    if (first == arguments.count) return arguments.values;
    Value *values = arguments.count <= FEW ? few : SCRATCH(rt, Value, arguments.count);
    // Each value is held twice, by its promise and here, so no handler takes it for its own.
    for (int i = 0; i < arguments.count; i++) {
        Value argument = arguments.values[i];
        values[i] = is_left_out(rt, argument) ? MISSING : scope_hold(rt, force(rt, argument));
    }
    return values;
}

static _Noreturn void raise_left_out(Runtime *rt, const Invocation *invocation, int index, Value formal) {
    Value written = index >= 0 ? argument_expression(invocation, index) : MISSING;
    if (!is_symbol(written) && is_missing(formal)) raise_error(rt, "argument %d is empty", index + 1);
    raise_error(rt, "argument \"%s\" is missing, with no default", symbol_name(is_symbol(written) ? written : formal));
}

// A call may give the empty symbol as its value, as formals(f)$x does, and that is no argument left out. Nor is a
// parameter that was given such a call.
static bool is_computed(Runtime *rt, const Invocation *invocation, int index) {
    Value written = argument_expression(invocation, index);
    if (!is_symbol(written)) return is_call(written);
    Value binding = env_get(rt, invocation->env, as_symbol(written), NULL);
    return is_promise(binding) && !is_left_out(rt, binding);
}

static void fill_defaults(const Call *call, const int32_t *places) {
    const BuiltinFunction *function = call->function;
    for (int f = 0, count = (int)length_of(function->formals); f < count; f++) {
        if (!is_missing(call->args[f]) || f == function->dots_index) continue;
        Value fallback = list_at(function->formals, f);
        // The default of as.numeric(x = NULL) is for a call with no argument, and not for one that is missing.
        bool is_only_argument = count == 1 && call->invocation->arguments.count == 1 && is_null(fallback);
        if (is_only_argument && is_null(call->expression)) continue; // from C, which passes values
        if (is_missing(fallback) || is_only_argument) {
            int index = call->invocation->arguments.count - 1;
            while (index >= 0 && places[index] != f) index--;
            if (index >= 0 && is_computed(call->rt, call->invocation, index)) continue;
            raise_left_out(call->rt, call->invocation, index, list_at(function->formal_symbols, f));
        }
        call->args[f] = builtin_default(function, f);
    }
}

static void place_arguments(Call *call, const Value *values, const int32_t *places, Symbol **dot_names) {
    Arguments arguments = call->invocation->arguments;
    for (int i = 0; i < arguments.count; i++) {
        if (places[i] != PLACE_IN_DOTS) {
            call->args[places[i]] = values[i];
            continue;
        }
        if (is_missing(values[i]) && !(call->row->flags & (EMPTY_ARGUMENTS | LAZY)) &&
            !is_computed(call->rt, call->invocation, i))
            raise_left_out(call->rt, call->invocation, i, MISSING);
        dot_names[call->dot_count] = arguments.names ? arguments.names[i] : NULL;
        if (dot_names[call->dot_count]) call->dot_names = dot_names;
        call->dots[call->dot_count++] = values[i];
    }
    fill_defaults(call, places);
}

static Value run_handler(Runtime *rt, const Invocation *given, const Value *values) {
    const BuiltinFunction *function = as_builtin(given->function);
    int count = given->arguments.count, formal_count = (int)length_of(function->formals);
    Invocation matched;
    const Invocation *invocation = given;
    int32_t few_places[FEW];
    if (!given->places) {
        int32_t *places = count <= FEW ? few_places : SCRATCH(rt, int32_t, count);
        Match match = match_arguments(function->formal_symbols, function->dots_index, given->arguments, places);
        if (match.problem != MATCH_OK) raise_mismatch(rt, given, match);
        matched = *given;
        matched.places = places;
        invocation = &matched;
    }
    Value few_args[2 * FEW];
    Symbol *few_names[FEW];
    Value *args = formal_count + count <= 2 * FEW ? few_args : SCRATCH(rt, Value, formal_count + count);
    for (int f = 0; f < formal_count; f++) args[f] = MISSING;
    Call call = {rt,
                 function->row,
                 args,
                 args + formal_count,
                 NULL,
                 0,
                 invocation->expression,
                 invocation->env,
                 function,
                 invocation,
                 invocation->owns_first};
    place_arguments(&call, values, invocation->places, count <= FEW ? few_names : SCRATCH(rt, Symbol *, count));
    return run_builtin(&call);
}

void note_uses(const Call *call) {
    const Invocation *invocation = call->invocation;
    // The library's own names would mean nothing in the advice.
    bool is_library = call->rt->activation && call->rt->activation->code->program->is_library;
    for (int i = 0; i < invocation->arguments.count; i++) {
        Value argument = invocation->arguments.values[i];
        profile_use(call->rt, is_promise(argument) ? as_promise(argument)->value : argument,
                    is_library ? NIL : argument_expression(invocation, i));
    }
}

static bool any_has_class(const Value *values, int count) {
    for (int i = 0; i < count; i++)
        if (has_class(values[i])) return true;
    return false;
}

Value invoke_builtin(Runtime *rt, const Invocation *invocation) {
    const BuiltinFunction *function = as_builtin(invocation->function);
    unsigned flags = function->row->flags;
    if ((const char *)__builtin_frame_address(0) < rt->stack_limit) check_stack(rt);
    Scope scope = scope_open(rt);
    Value few[FEW], result = UNBOUND;
    const Value *values = flags & LAZY ? invocation->arguments.values : force_arguments(rt, invocation->arguments, few);
    if ((flags & DISPATCHING) && any_has_class(values, invocation->arguments.count) && function->dispatches &&
        !invocation->skips_dispatch)
        result = dispatch_builtin(rt, invocation, values);
    if (is_unbound(result)) result = run_handler(rt, invocation, values);
    scope_close(rt, scope);
    return result;
}
