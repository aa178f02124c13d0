// Making the call that an instruction stands for, where it has no quick case.
#include "frontend/interpreter/interpreter.h"
#include "frontend/interpreter/quick.h"

enum { FEW = 16 };

static Value callee_of(Runtime *rt, Activation *activation, const Site *site) {
    if (site->builtin) return object_value(site->builtin);
    if (!site->callee) return scope_adopt(rt, take_register(rt, activation, activation->pc->b, 0));
    Env *env = activation->env;
    while (!(env->filter & symbol_bit(site->callee))) env = env->parent;
    if (env->kind == ENV_GLOBAL && is_function(site->callee->global)) return scope_hold(rt, site->callee->global);
    Value function = find_function(rt, env, site->callee);
    if (is_unbound(function)) raise_not_found(rt, activation->env, site->callee, true);
    return function;
}

static inline Value operand_value(Runtime *rt, Activation *activation, const Input *operand, bool for_closure) {
    if (operand->kind == INPUT_THUNK) return promise_new(rt, as_code(operand->value), activation->env);
    if (operand->kind == INPUT_CONSTANT) return scope_hold(rt, operand->value);
    Value value = activation->frame->registers[operand->reg];
    if (!is_unboxed(value)) {
        unsigned flags = MOVE_ALLOWS_MISSING | (operand->last_use ? MOVE_LAST_USE : MOVE_KEEPS);
        value = scope_adopt(rt, take_register(rt, activation, operand->reg, flags));
    }
    if (!for_closure || is_missing(value)) return value;
    return promise_forced(rt, code_new(rt, UNBOUND, operand->expression), value);
}

static Arguments arguments_with_dots(Runtime *rt, Activation *activation, const Site *site, bool for_closure) {
    const Program *program = activation->code->program;
    const Input *operands = program->operands + site->first;
    Value dots = scope_hold(rt, find_dots(rt, activation->env)), tags = names_of(rt, dots);
    int64_t dot_count = is_missing(dots) ? 0 : length_of(dots), room = site->count;
    for (int32_t i = 0; i < site->count; i++) room += operands[i].kind == INPUT_DOTS ? dot_count : 0;
    Value *values = SCRATCH(rt, Value, room);
    Symbol **names = site->has_names || !is_null(tags) ? scratch_zeros(rt, room, sizeof(Symbol *)) : NULL;
    int count = 0;
    for (int32_t i = 0; i < site->count; i++) {
        if (operands[i].kind != INPUT_DOTS) {
            if (names) names[count] = program->names[site->first + i];
            values[count++] = operand_value(rt, activation, &operands[i], for_closure);
            continue;
        }
        for (int64_t k = 0; k < dot_count; k++) {
            if (names && !is_null(tags) && *string_at(tags, k)) names[count] = intern(rt, string_at(tags, k));
            values[count++] = scope_hold(rt, list_at(dots, k));
        }
    }
    return (Arguments){values, names, count};
}

// The target is held by its variable or container, and by this call.
static bool may_change_target(const Activation *activation, const Site *site, Value target) {
    const Value *registers = activation->frame->registers;
    if (!is_object(target) || as_object(target)->refs != 2) return false;
    if (site->may_change != NO_REGISTER) return same_value(registers[site->may_change], logical_value(true));
    return same_value(registers[activation->code->program->operands[site->first].reg], target);
}

static void release_dying(Runtime *rt, Activation *activation, uint64_t dying) {
    for (; dying; dying &= dying - 1) {
        int reg = __builtin_ctzll(dying);
        if (!may_release(rt, activation, reg)) continue;
        Value value = activation->frame->registers[reg];
        activation->frame->registers[reg] = UNBOUND;
        release(rt, value);
    }
}

// Where every argument is a constant or a variable with a value, and the function can change no variable but its own,
// it cannot tell values from promises.
static bool pass_values(Runtime *rt, const Activation *activation, const Site *site, const Closure *closure,
                        Value *values) {
    if (!closure->code->program || !closure->code->program->is_leaf) return false;
    const Input *inputs = activation->code->program->operands + site->first;
    for (int32_t i = 0; i < site->count; i++) {
        Value written = inputs[i].expression;
        if (inputs[i].kind == INPUT_REGISTER || is_call(written)) return false;
        values[i] =
            inputs[i].kind == INPUT_CONSTANT ? inputs[i].value : env_get_here(rt, activation->env, as_symbol(written));
        if (inputs[i].kind == INPUT_THUNK && !is_unboxed(values[i]) && !is_boxed_vector(values[i])) return false;
    }
    return true;
}

Value call_site(Runtime *rt, Activation *activation) {
    const Program *program = activation->code->program;
    const Site *site = &program->sites[activation->pc->site];
    Scope scope = scope_open(rt);
    Value function = callee_of(rt, activation, site);
    Invocation invocation = {function, {NULL, NULL, 0}, site->call, activation->env, NULL, NULL, NULL,
                             false,    false,           true,       scope_open(rt)};
    bool is_closure = is_object_of(invocation.function, T_CLOSURE);
    if (!is_closure && !is_function(invocation.function)) raise_error(rt, "attempt to apply non-function");
    Value few[FEW];
    if (site->has_dots) {
        invocation.arguments = arguments_with_dots(rt, activation, site, is_closure);
    } else {
        Value *values = site->count <= FEW ? few : SCRATCH(rt, Value, site->count);
        invocation.operands = program->operands + site->first;
        bool has_values = is_closure && pass_values(rt, activation, site, as_closure(function), values);
        for (int32_t i = 0; i < site->count && !has_values; i++)
            values[i] = operand_value(rt, activation, &invocation.operands[i], is_closure);
        invocation.arguments = (Arguments){values, site->has_names ? program->names + site->first : NULL, site->count};
        if (site->builtin && site->is_matched) invocation.places = program->places + site->first;
    }
    invocation.owns_first = site->replaces && may_change_target(activation, site, invocation.arguments.values[0]);
    Value result = is_closure ? invoke_closure(rt, &invocation) : invoke_builtin(rt, &invocation);
    scope_close(rt, scope);
    if (site->fetches) activation->frame->registers[activation->pc->a + 1] = logical_value(false);
    if (site->dying) release_dying(rt, activation, site->dying);
    return result;
}

bool force_parameters(Runtime *rt, Activation *activation, const Site *site) {
    const Program *program = activation->code->program;
    const Value *registers = activation->frame->registers;
    bool has_forced = false;
    for (const Input *input = program->operands + site->first; input < program->operands + site->first + site->count;
         input++) {
        if (input->kind != INPUT_REGISTER || input->reg >= program->parameter_count ||
            !is_promise(registers[input->reg]))
            continue;
        release(rt, take_register(rt, activation, input->reg, MOVE_ALLOWS_MISSING));
        has_forced |= !is_promise(registers[input->reg]);
    }
    return has_forced;
}

static inline bool is_tiny(Value v) {
    return as_object(v)->type <= T_REAL && !as_vector(v)->buffer && !as_vector(v)->node;
}

// Passes an object to the current scope, from its register where this is its last use.
ALWAYS_INLINE void hold_input(Runtime *rt, Activation *activation, const Input *input, Value v) {
    bool is_temporary = input->reg >= activation->code->program->first_temporary;
    if (input->last_use && (is_temporary || (!is_tiny(v) && may_release(rt, activation, input->reg)))) {
        activation->frame->registers[input->reg] = is_temporary ? NIL : UNBOUND;
        scope_adopt(rt, v);
    } else {
        scope_hold(rt, v);
    }
}

ALWAYS_INLINE Value end_direct_call(Runtime *rt, Activation *activation, Scope scope, Value result) {
    scope_close(rt, scope);
    if (activation->pc->call->fetches) activation->frame->registers[activation->pc->a + 1] = logical_value(false);
    return result;
}

// The result is counted, or UNBOUND.
ALWAYS_INLINE Value try_tiny_case(Instruction *pc, const TinyCall *call, bool owns_first) {
    Runtime *rt = call->rt;
    Room room;
    Value target = call->args[0];
    // At its variable's last use, a target has passed to the scope.
    bool may_apply = !pc->call->replaces ||
                     (is_object(target) && (owns_first || as_object(target)->refs == 1) && quick_writable(target));
    Value result = may_apply ? pc->call->builtin->row->tiny(call, &room) : UNBOUND;
    note_tiny_outcome(pc, !is_unbound(result));
    pc->call->last_size = size_of(result);
    rt->vm->visible = true;
    return retain(tiny_keep(rt, result));
}

// Where no argument is a promise, missing or of a class that could have a method, nothing is left to match, force or
// dispatch.
ALWAYS_INLINE Value call_with_count(Runtime *rt, Activation *activation, const Site *site, int count,
                                    bool fills_formals) {
    const Program *program = activation->code->program;
    const Input *inputs = program->operands + site->first;
    const int32_t *places = program->places + site->first;
    Instruction *pc = (Instruction *)activation->pc;
    TinyCall tiny;
    Value *registers = activation->frame->registers, values[DIRECT_ARGUMENTS], *args = tiny.args;
    Symbol *dot_names[DIRECT_ARGUMENTS];
    int formal_count = fills_formals ? count : (int)length_of(site->builtin->formals), dot_count = 0;
    bool any_has_class = false;
#pragma GCC unroll 2
    for (int i = 0; i < count; i++) {
        Value v = values[i] = inputs[i].kind == INPUT_REGISTER ? registers[inputs[i].reg] : inputs[i].value;
        bool is_plain =
            is_object(v) ? !is_promise(v) && !has_class(v) : v.bits <= NIL.bits || inputs[i].kind != INPUT_REGISTER;
        if (is_plain) continue;
        note_tiny_outcome(pc, false);
        if (!has_class(v) || (site->builtin->row->flags & DISPATCHING)) return call_site(rt, activation);
        any_has_class = true;
    }
    for (int f = 0; f < formal_count && !fills_formals; f++) args[f] = program->presets[site->first_default + f];
    Scope scope = scope_open(rt);
    bool has_dot_names = false;
#pragma GCC unroll 2
    for (int i = 0; i < count; i++) {
        if (is_object(values[i])) hold_input(rt, activation, &inputs[i], values[i]);
        if (fills_formals) {
            args[i] = values[i];
            continue;
        }
        if (places[i] == PLACE_IN_DOTS)
            has_dot_names |= (dot_names[dot_count] = program->names[site->first + i]) != NULL;
        args[places[i] == PLACE_IN_DOTS ? formal_count + dot_count++ : places[i]] = values[i];
    }
    bool owns_first = site->replaces && may_change_target(activation, site, values[0]);
    if (site->has_tiny_case && !any_has_class) {
        tiny.rt = rt;
        tiny.variant = site->builtin->row->variant;
        tiny.first_dot = formal_count;
        tiny.dot_count = dot_count;
        tiny.dot_names = has_dot_names ? dot_names : NULL;
        Value result = try_tiny_case(pc, &tiny, owns_first);
        if (!is_unbound(result)) return end_direct_call(rt, activation, scope, result);
    }
    Invocation invocation = {object_value(site->builtin),
                             {values, site->has_names ? program->names + site->first : NULL, count},
                             site->call,
                             activation->env,
                             inputs,
                             places,
                             NULL,
                             owns_first,
                             false,
                             true,
                             scope};
    Value result =
        run_builtin(&(Call){rt, site->builtin->row, args, args + formal_count, has_dot_names ? dot_names : NULL,
                            dot_count, site->call, activation->env, site->builtin, &invocation, owns_first});
    return end_direct_call(rt, activation, scope, result);
}

// Operators and most functions of one argument get code with no loop in it.
Value call_directly(Runtime *rt, Activation *activation, const Site *site) {
    if (site->fills_formals && site->count == 1) return call_with_count(rt, activation, site, 1, true);
    if (site->fills_formals && site->count == 2) return call_with_count(rt, activation, site, 2, true);
    return call_with_count(rt, activation, site, site->count, false);
}
