// Reading variables: through promises, missing arguments and enclosing environments.
#include "frontend/compiler/compiler.h"
#include "frontend/interpreter/interpreter.h"

bool is_left_out(Runtime *rt, Value binding) {
    // The bound guards against defaults that name each other.
    for (int steps = 0; is_promise(binding) && steps < rt->vm->depth_limit; steps++) {
        const Promise *promise = as_promise(binding);
        if (!promise->env || promise->is_default || !is_symbol(promise->code->body)) return false;
        if (promise->env->kind != ENV_PLAIN) return false;
        binding = env_get_here(rt, promise->env, as_symbol(promise->code->body));
    }
    return is_missing(binding);
}

static Value binding_value(Runtime *rt, Value binding, const Symbol *name, bool allows_missing) {
    if (allows_missing && is_left_out(rt, binding)) return MISSING;
    if (name == SYM(rt, dots)) raise_error(rt, "'...' used in an incorrect context");
    if (is_missing(binding)) raise_error(rt, "argument \"%s\" is missing, with no default", name->name);
    return force(rt, binding);
}

Value get_variable(Runtime *rt, Env *env, Symbol *name, bool allows_missing) {
    Value binding = env_get(rt, env, name, NULL);
    if (is_unbound(binding)) raise_not_found(rt, env, name, false);
    return binding_value(rt, binding, name, allows_missing);
}

Value find_variable(Runtime *rt, Env *env, Symbol *name) {
    Value binding = env_get(rt, env, name, NULL);
    return is_unbound(binding) ? UNBOUND : scope_hold(rt, binding_value(rt, binding, name, false));
}

Value find_function(Runtime *rt, Env *env, Symbol *name) {
    for (; env; env = env->parent) {
        if (!(env->filter & symbol_bit(name))) continue;
        Value binding = env_get_here(rt, env, name);
        if (is_missing(binding)) raise_error(rt, "argument \"%s\" is missing, with no default", name->name);
        binding = force(rt, binding);
        if (is_function(binding)) return scope_hold(rt, binding);
    }
    return UNBOUND;
}

Value find_dots(Runtime *rt, Env *env) {
    Value dots = env_get(rt, env, SYM(rt, dots), NULL);
    if (!is_missing(dots) && !is_object_of(dots, T_DOTS)) raise_error(rt, "'...' used in an incorrect context");
    return dots;
}

Value get_dot(Runtime *rt, Env *env, int64_t number) {
    Value dots = find_dots(rt, env);
    if (is_missing(dots) || number > length_of(dots))
        raise_error(rt, "the ... list contains fewer than %lld element%s", (long long)number, number == 1 ? "" : "s");
    return force(rt, list_at(dots, number - 1));
}

Env *outer_owner(Runtime *rt, Env *env, Symbol *name) {
    Env *owner = rt->global;
    env_get(rt, env->parent, name, &owner);
    return owner;
}

bool may_release(const Runtime *rt, const Activation *activation, int32_t reg) {
    if (rt->vm->reflects_on_callers && !activation->code->program->is_library) return false;
    if (!is_boxed_vector(activation->frame->registers[reg]) || type_of(activation->frame->registers[reg]) == T_DOTS)
        return false;
    return activation->frame->header.refs == 1 || !(activation->code->program->captured & variable_bit(reg));
}

// Leaves the value in the register, in its promise's stead, where the function allows that.
static Value resolve_variable(Runtime *rt, Activation *activation, int32_t reg, bool allows_missing) {
    const Program *program = activation->code->program;
    Value *place = &activation->frame->registers[reg], binding = *place;
    Symbol *name = as_symbol(list_at(program->layout, reg));
    Scope scope = scope_open(rt);
    Value value = retain(is_unbound(binding) ? get_variable(rt, activation->env->parent, name, allows_missing)
                                             : binding_value(rt, binding, name, allows_missing));
    if (is_promise(binding) && same_value(*place, binding) && !program->keeps_promises && !is_missing(value)) {
        *place = retain(value);
        release(rt, binding);
    }
    scope_close(rt, scope);
    return value;
}

Value take_register(Runtime *rt, Activation *activation, int32_t reg, unsigned flags) {
    const Program *program = activation->code->program;
    Value *place = &activation->frame->registers[reg], value = *place;
    if (reg >= program->variable_count) {
        if (reg < program->first_temporary || (flags & MOVE_KEEPS)) return retain(value);
        *place = NIL;
        return value;
    }
    bool is_plain = !is_promise(value) && !is_missing(value) && !is_unbound(value);
    value = is_plain ? retain(value) : resolve_variable(rt, activation, reg, flags & MOVE_ALLOWS_MISSING);
    if ((flags & MOVE_LAST_USE) && may_release(rt, activation, reg)) {
        release(rt, *place);
        *place = UNBOUND;
    }
    return value;
}
