// Opening and closing an interpreter, its safepoint and its top level.
#include <stdlib.h>
#include <string.h>

#include "frontend/deferred.h"
#include "frontend/interpreter/interpreter.h"
#include "grammar/deparse.h"
#include "grammar/parse.h"
#include "runtime/buffers/profile.h"
#include "runtime/heap/census.h"
#include "runtime/heap/heap.h"

enum { DEFAULT_DEPTH_LIMIT = 5000 };

static void trace(Runtime *rt) {
    heap_mark(rt, rt->vm->jump.value);
    heap_mark(rt, rt->vm->warnings);
    heap_mark(rt, rt->vm->last_warnings);
    for (const Activation *activation = rt->activation; activation; activation = activation->outer) {
        heap_mark(rt, object_value(activation->code));
        heap_mark(rt, object_value(activation->env));
        heap_mark(rt, object_value(activation->frame));
        heap_mark(rt, activation->on_exit);
        heap_adopt_registers(rt, activation->frame);
    }
}

static void populate(Runtime *rt, void *unused) {
    (void)unused;
    registry_open(rt);
    conditions_open(rt);
    scope_close(rt, 0);
}

Runtime *vm_open(const Options *options) {
    Runtime *rt = runtime_open(options);
    if (!rt) return NULL;
    rt->vm = malloc(sizeof(Vm));
    if (!rt->vm) {
        runtime_close(rt);
        return NULL;
    }
    *rt->vm = (Vm){.depth_limit = DEFAULT_DEPTH_LIMIT,
                   .jump.value = NIL,
                   .statement.source = NIL,
                   .warnings = NIL,
                   .last_warnings = NIL};
    rt->hooks.trace = trace;
    rt->hooks.abandon = abandon_activations;
    rt->hooks.redefine = undo_inlining;
    rt->hooks.deparse = deparse_item;
    rt->hooks.position = script_position;
    if (options->heap_profile) rt->profile = profile_open(rt->pool);
    if (engine_open(rt) && protect(rt, populate, NULL) == OUTCOME_DONE) return rt;
    vm_close(rt);
    return NULL;
}

static void report_collections(Runtime *rt, void *unused) {
    (void)unused;
    print_collector_report(rt);
}

static void finish_profile(Runtime *rt) {
    Status status = {0};
    if (!profile_write(rt->profile, rt->options.heap_profile, &status)) report_lost_output(rt, &status);
    profile_close(rt->profile);
}

bool vm_close(Runtime *rt) {
    if (rt->options.gc_report) protect(rt, report_collections, NULL);
    runtime_free_values(rt);
    if (rt->engine) engine_close(rt);
    if (rt->profile) finish_profile(rt);
    registry_close(rt);
    free(rt->vm);
    bool is_complete = !rt->has_lost_output;
    runtime_close(rt);
    return is_complete;
}

static void flush_warnings(Runtime *rt, void *unused) {
    (void)unused;
    print_warnings(rt);
}

// A script's handlers and jumps do not cross the host's code.
Outcome vm_enter(Runtime *rt, void (*body)(Runtime *rt, void *context), void *context) {
    Vm *vm = rt->vm, outer = *vm;
    if (vm->host_depth++ == 0) measure_stack(rt);
    vm->handlers = vm->restarts = NULL;
    Outcome outcome = protect(rt, body, context);
    vm->handlers = outer.handlers;
    vm->restarts = outer.restarts;
    vm->statement = outer.statement;
    if (--vm->host_depth == 0 && vm->warning_count > 0) protect(rt, flush_warnings, NULL);
    return outcome;
}

void attend(Runtime *rt) {
    check_interrupt(rt);
    // The clock has moved, so a hot loop goes round once in the interpreter, which notes its uses.
    if (rt->attention & ATTENTION_PROFILE) {
        rt->attention &= ~ATTENTION_PROFILE;
        if (rt->activation && (rt->activation->pc->op == OP_LOOP || rt->activation->pc->op == OP_FOR_NEXT))
            rt->vm->skips_native = true;
    }
    if (rt->attention & ATTENTION_COLLECT) heap_step(rt);
}

static void echo_value(Runtime *rt, Value value) {
    CALL_BASE(rt, rt->options.interactive ? ".printAtPrompt" : "print", value);
}

Value run_statements(Runtime *rt, Value source, Env *env, bool echo) {
    Vm *vm = rt->vm;
    Parsed parsed = parse_source(rt, source);
    if (parsed.error) {
        if (vm->handlers) parse_text(rt, source_name(source), source_text(source));
        describe_failure(rt, NIL,
                         *parsed.advice ? scratch_printf(rt, "%s; %s", parsed.error, parsed.advice) : parsed.error,
                         parsed.position);
        unwind(rt, OUTCOME_ERROR);
    }
    vm->reflects_on_callers |= mentions_caller_reflection(rt, parsed.expressions);
    Scope scope = scope_open(rt);
    Value value = NIL;
    vm->visible = false;
    for (int64_t i = 0; i < length_of(parsed.expressions); i++) {
        scope_close(rt, scope);
        if (!rt->activation) vm->statement = (Position){source, parsed.lines[i], 1};
        value = evaluate(rt, list_at(parsed.expressions, i), env);
        if (echo && vm->visible) echo_value(rt, value);
        if (!rt->activation) print_warnings(rt);
        if (rt->attention) attend(rt);
        (rt->options.interactive ? pool_trim : pool_trim_idle)(rt->pool);
    }
    return value;
}

Value vm_run_source(Runtime *rt, Value source, bool echo) {
    Value value = run_statements(rt, source, rt->global, echo);
    if (echo && rt->options.interactive) call_base(rt, ".showPlots", (Arguments){0});
    return value;
}

const char *script_name(const Runtime *rt) {
    Value source = rt->vm->statement.source;
    return is_null(source) || *source_name(source) == '<' ? NULL : source_name(source);
}

void set_visible(Runtime *rt, bool visible) { rt->vm->visible = visible; }
bool is_visible(const Runtime *rt) { return rt->vm->visible; }
