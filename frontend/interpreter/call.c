// Calling closures, forcing promises, and the activations that both run in.
#include <string.h>

#include "frontend/interpreter/interpreter.h"
#include "runtime/heap/heap.h"

enum { FEW_ARGUMENTS = 16 };

static Env *frame_new(Runtime *rt, const Program *program, Env *parent) {
    size_t register_bytes = (size_t)program->register_count * sizeof(Value);
    Env *frame = heap_allocate(rt, T_ENV, sizeof(Env) + register_bytes);
    CLEAR_BODY(frame);
    frame->parent = parent;
    frame->layout = retain(program->layout);
    frame->filter = program->filter;
    frame->register_count = program->register_count;
    if (parent) parent->header.refs++;
    memcpy(frame->registers, program->initial, register_bytes);
    return frame;
}

static bool only_serves(const Env *frame, Value v) {
    if (!is_object(v) || as_object(v)->refs != 1) return false;
    if (is_env(v)) return as_env(v)->parent == frame;
    return (type_of(v) == T_CLOSURE && as_closure(v)->env == frame) || (is_promise(v) && as_promise(v)->env == frame);
}

// A frame that only its own closures, defaults and environments refer to is dead, and need not wait for the collector.
static void close_shared_frame(Runtime *rt, Env *frame, const Program *program) {
    uint32_t own_refs = 1;
    for (int32_t i = 0; i < program->variable_count; i++) own_refs += only_serves(frame, frame->registers[i]);
    for (int32_t i = frame->header.refs == own_refs ? 0 : program->first_temporary; i < frame->register_count; i++) {
        Value v = frame->registers[i];
        frame->registers[i] = UNBOUND;
        release(rt, v);
    }
    heap_adopt_registers(rt, frame);
}

static inline void pop_activation(Runtime *rt) {
    Activation *activation = rt->activation;
    Env *frame = activation->frame;
    rt->activation = activation->outer;
    release(rt, activation->on_exit);

    if (frame->header.refs > 1) close_shared_frame(rt, frame, activation->code->program);
    release(rt, object_value(frame));
    release(rt, object_value(activation->code));
}

void abandon_activations(Runtime *rt, Activation *target) {
    while (rt->activation != target) pop_activation(rt);
}

static inline void push_activation(Runtime *rt, Activation *activation, Code *code, Env *env,
                                   const Invocation *invocation) {
    if ((const char *)__builtin_frame_address(0) < rt->stack_limit) check_stack(rt);
    int depth = (rt->activation ? rt->activation->depth : 0) + (invocation != NULL);
    if (depth > rt->vm->depth_limit)
        raise_error(rt, "evaluation nested too deeply: infinite recursion / options(expressions=)?");
    if (!code->program) compile(rt, code, env);
    bool is_function = !is_unbound(code->formals);
    Env *frame = frame_new(rt, code->program, is_function ? env : NULL);
    code->header.refs++;
    *activation = (Activation){rt->activation, code, frame, is_function ? frame : env, code->program->instructions,
                               invocation,     NIL,  depth};
    rt->activation = activation;
    rt->epoch++;
}

Activation *activation_of(const Runtime *rt, const Env *env) {
    Activation *activation = rt->activation;
    while (activation && !(activation->invocation && activation->env == env)) activation = activation->outer;
    return activation;
}

// ---- Jumps

Outcome vm_protect(Runtime *rt, void (*body)(Runtime *rt, void *context), void *context) {
    Handler *handlers = rt->vm->handlers, *restarts = rt->vm->restarts;
    Outcome outcome = protect(rt, body, context);
    rt->vm->handlers = handlers;
    rt->vm->restarts = restarts;
    return outcome;
}

void jump_to(Runtime *rt, JumpKind kind, const void *target, Value value) {
    Jump *jump = &rt->vm->jump;
    Value earlier = jump->value;
    *jump = (Jump){kind, target, jump->choice, retain(value)};
    release(rt, earlier);
    unwind(rt, OUTCOME_JUMP);
}

Value end_jump(Runtime *rt) {
    Value value = rt->vm->jump.value;
    rt->vm->jump.value = NIL;
    return scope_adopt(rt, value);
}

static const Loop *loop_around(const Activation *activation) {
    const Program *program = activation->code->program;
    ptrdiff_t at = activation->pc - program->instructions;
    for (int32_t i = 0; i < program->loop_count; i++)
        if (at >= program->loops[i].start && at < program->loops[i].end) return &program->loops[i];
    return NULL;
}

static bool catches_jumps(const Activation *activation) {
    bool is_eval = activation->invocation && activation->env != activation->frame;
    return is_eval || activation->code->program->catches_jumps;
}

void leave(Runtime *rt, Env *env, JumpKind kind, Value value) {
    for (const Activation *activation = rt->activation; activation; activation = activation->outer) {
        if (activation->env != env || !catches_jumps(activation)) continue;
        if (kind == JUMP_RETURN ? activation->invocation != NULL : loop_around(activation) != NULL)
            jump_to(rt, kind, activation, value);
    }
    raise_error(rt, kind == JUMP_RETURN ? "no function to return from, jumping to top level"
                                        : "no loop for break/next, jump to top level");
}

typedef struct Run {
    Activation *activation;
    Value result; // in the scope
} Run;

static void run_body(Runtime *rt, void *context) {
    Run *run = context;
    run->result = scope_adopt(rt, execute(rt, run->activation));
}

// Each is taken off the list first, so that an error in one does not run it again.
static void run_exit_code(Runtime *rt, void *context) {
    Run *run = context;
    Value exits = run->activation->on_exit;
    Value first = scope_hold(rt, list_at(exits, 0));
    copy_cells(rt, exits, 0, exits, 1, length_of(exits) - 1);
    vector_resize(rt, exits, length_of(exits) - 1);
    force(rt, first);
}

// Takes a jump that is meant for this activation, and goes on until the body is over.
static Outcome run_catching(Runtime *rt, Run *run, void (*body)(Runtime *rt, void *context)) {
    for (;;) {
        Outcome outcome = vm_protect(rt, body, run);
        if (outcome != OUTCOME_JUMP || rt->vm->jump.target != run->activation) return outcome;
        JumpKind kind = rt->vm->jump.kind;
        run->result = end_jump(rt);
        if (kind == JUMP_RETURN) return OUTCOME_DONE;
        const Loop *loop = loop_around(run->activation);
        run->activation->pc =
            run->activation->code->program->instructions + (kind == JUMP_BREAK ? loop->end : loop->next);
    }
}

// What was under way goes on afterwards, unless the exit code returns or fails itself.
static Outcome run_exits(Runtime *rt, Run *run, Outcome outcome) {
    while (length_of(run->activation->on_exit) > 0) {
        Jump pending = rt->vm->jump;
        bool visible = rt->vm->visible;
        pending.value = end_jump(rt);
        Run exit = {run->activation, UNBOUND};
        Outcome exit_outcome = run_catching(rt, &exit, run_exit_code);
        if (exit_outcome != OUTCOME_DONE || !is_unbound(exit.result)) {
            outcome = exit_outcome;
            run->result = exit.result;
            continue;
        }
        rt->vm->jump = pending;
        rt->vm->visible = visible;
        retain(pending.value);
    }
    return outcome;
}

static __attribute__((noinline)) Value run_protected(Runtime *rt, Activation *activation) {
    Scope scope = scope_open(rt);
    Run run = {activation, NIL};
    Outcome outcome = run_exits(rt, &run, run_catching(rt, &run, run_body));
    if (outcome != OUTCOME_DONE) unwind(rt, outcome);
    retain(run.result);
    scope_close(rt, scope);
    return run.result;
}

static inline Value run_and_pop(Runtime *rt, Activation *activation) {
    Value result = catches_jumps(activation) ? run_protected(rt, activation) : execute(rt, activation);
    pop_activation(rt);
    return result;
}

// ---- Promises and expressions

static Value run_counted(Runtime *rt, Code *code, Env *env, const Invocation *invocation) {
    Activation activation;
    push_activation(rt, &activation, code, env, invocation);
    return run_and_pop(rt, &activation);
}

Value run_code(Runtime *rt, Code *code, Env *env) { return scope_adopt(rt, run_counted(rt, code, env, NULL)); }

Value evaluate(Runtime *rt, Value expression, Env *env) {
    Scope scope = scope_open(rt);
    return scope_return(rt, scope, run_code(rt, code_new(rt, UNBOUND, expression), env));
}

Value evaluate_as_call(Runtime *rt, const Invocation *invocation, Value expression, Env *env) {
    Scope scope = scope_open(rt);
    return scope_return(rt, scope, scope_adopt(rt, run_counted(rt, code_for(rt, expression, env), env, invocation)));
}

// A promise whose forcing was cut short by an error may be forced again, so the flag alone proves nothing.
static void refuse_self_reference(Runtime *rt, const Promise *promise) {
    for (const Activation *activation = rt->activation; activation; activation = activation->outer)
        if (activation->code == promise->code && activation->env == promise->env && promise->is_default)
            raise_error(rt,
                        "promise already under evaluation: recursive default argument reference or earlier problems?");
}

static Value compute_promise(Runtime *rt, Promise *promise) {
    Value expression = promise->code->body;
    if (!is_symbol(expression) || as_symbol(expression)->name[0] == '.' || promise->is_default)
        return run_counted(rt, promise->code, promise->env, NULL);
    rt->vm->visible = true;
    Value binding = env_get_here(rt, promise->env, as_symbol(expression));
    if (is_unboxed(binding) || (is_object(binding) && !is_promise(binding))) return retain(binding);
    check_stack(rt);
    return retain(get_variable(rt, promise->env, as_symbol(expression), false));
}

Value force(Runtime *rt, Value v) {
    if (!is_promise(v)) return v;
    Promise *promise = as_promise(v);
    if (!is_unbound(promise->value)) return promise->value;
    if (promise->forcing) refuse_self_reference(rt, promise);
    promise->forcing = true;
    // The code may drop the last other reference to the promise, or force it again and so drop its environment.
    scope_hold(rt, v);
    Scope scope = scope_open(rt);
    scope_hold(rt, object_value(promise->env));
    Value value = compute_promise(rt, promise);
    heap_barrier(rt, promise, value);
    release(rt, promise->value);
    promise->value = value;
    if (promise->env) release(rt, object_value(promise->env));
    promise->env = NULL;
    scope_close(rt, scope);
    return promise->value;
}

Value promise_expression(Value v) {
    while (is_promise(v)) v = as_promise(v)->code->body;
    return v;
}

// ---- Closures

static Value collect_dots(Runtime *rt, Arguments arguments, const int32_t *places, int count) {
    Value dots = vector_new(rt, T_DOTS, count), names = NIL;
    for (int i = 0, next = 0; i < arguments.count; i++) {
        if (places[i] != PLACE_IN_DOTS) continue;
        if (arguments.names && arguments.names[i]) {
            if (is_null(names)) attr_set(rt, dots, SYM(rt, names), names = vector_new(rt, T_STRING, count));
            string_set(rt, names, next, arguments.names[i]->name);
        }
        list_set(rt, dots, next++, arguments.values[i]);
    }
    return dots;
}

static void bind_matched(Runtime *rt, const Invocation *invocation, const Program *program, Value *registers) {
    Arguments arguments = invocation->arguments;
    int32_t few[FEW_ARGUMENTS],
        *places = arguments.count <= FEW_ARGUMENTS ? few : SCRATCH(rt, int32_t, arguments.count);
    Match match = match_leading(program->layout, program->parameter_count, program->dots_index, arguments, places);
    if (match.problem != MATCH_OK) raise_mismatch(rt, invocation, match);
    int dot_count = 0;
    for (int i = 0; i < arguments.count; i++) {
        dot_count += places[i] == PLACE_IN_DOTS;
        if (places[i] != PLACE_IN_DOTS) registers[places[i]] = retain(arguments.values[i]);
    }
    if (dot_count > 0) registers[program->dots_index] = retain(collect_dots(rt, arguments, places, dot_count));
}

static void bind_arguments(Runtime *rt, const Invocation *invocation, const Program *program, Env *frame) {
    Arguments arguments = invocation->arguments;
    if (!arguments.names &&
        arguments.count <= (program->dots_index < 0 ? program->parameter_count : program->dots_index)) {
        for (int i = 0; i < arguments.count; i++) frame->registers[i] = retain(arguments.values[i]);
    } else {
        bind_matched(rt, invocation, program, frame->registers);
    }
    for (int32_t i = 0; i < program->parameter_count; i++) {
        if (!is_missing(frame->registers[i])) continue;
        Value fallback = list_at(program->defaults, i);
        if (is_object_of(fallback, T_CODE)) {
            fallback = promise_new(rt, as_code(fallback), frame);
            as_promise(fallback)->is_default = true;
        }
        frame->registers[i] = retain(fallback);
    }
}

Value invoke_closure(Runtime *rt, const Invocation *invocation) {
    const Closure *closure = as_closure(invocation->function);
    Activation activation;
    Scope scope = scope_open(rt);
    push_activation(rt, &activation, closure->code, closure->env, invocation);
    const Program *program = closure->code->program;
    bind_arguments(rt, invocation, program, activation.frame);
    if (program->uses_generic && invocation->dispatch)
        bind_dispatch(rt, invocation, activation.frame, program->uses_method);
    scope_close(rt, invocation->gives_up_arguments && !program->keeps_promises ? invocation->scope : scope);
    if (rt->attention) attend(rt);
    return run_and_pop(rt, &activation);
}

Value invoke(Runtime *rt, const Invocation *invocation) {
    if (!is_function(invocation->function)) raise_error(rt, "attempt to apply non-function");
    bool is_closure = type_of(invocation->function) == T_CLOSURE;
    return scope_adopt(rt, is_closure ? invoke_closure(rt, invocation) : invoke_builtin(rt, invocation));
}

// A loop in C that calls a builtin passes no safepoint, so interrupts are looked for here.
Value call_function(Runtime *rt, Value function, Arguments arguments) {
    check_interrupt(rt);
    return invoke(rt, &(Invocation){function, arguments, NIL, rt->activation ? rt->activation->env : rt->global});
}

Value call_base(Runtime *rt, const char *name, Arguments arguments) {
    Value function = find_function(rt, rt->base, intern(rt, name));
    if (is_unbound(function)) raise_error(rt, "could not find function \"%s\"", name);
    return call_function(rt, function, arguments);
}
