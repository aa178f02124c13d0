// Signalling conditions to handlers, and what becomes of errors and warnings that none of them takes.
#include <string.h>

#include "frontend/interpreter/interpreter.h"

Value condition_new(Runtime *rt, const char *message, Value call, const char *kind) {
    Value condition = LIST_OF(rt, {"message", string_value(rt, message)}, {"call", call});
    const char *simple = scratch_printf(rt, "simple%c%s", kind[0] - 'a' + 'A', kind + 1);
    attr_set(rt, condition, SYM(rt, class), strings_value(rt, (const char *[]){simple, kind, "condition"}, 3));
    return condition;
}

// A calling handler runs with only the handlers outside it in place.
void signal_condition(Runtime *rt, Value condition) {
    Vm *vm = rt->vm;
    Handler *all = vm->handlers;
    for (Handler *handler = all; handler; handler = handler->outer) {
        for (int64_t i = 0; i < length_of(handler->classes); i++) {
            if (!inherits(rt, condition, string_at(handler->classes, i))) continue;
            if (handler->kind == HANDLER_EXITING) {
                vm->jump.choice = i;
                jump_to(rt, JUMP_HANDLER, handler, condition);
            }
            vm->handlers = handler->outer;
            call_function(rt, list_at(handler->functions, i), ARGUMENTS(condition));
        }
    }
    vm->handlers = all;
}

typedef struct Restartable {
    Value condition;
    Handler restart;
} Restartable;

static void signal_under_restart(Runtime *rt, void *context) {
    Restartable *signal = context;
    rt->vm->restarts = &signal->restart;
    signal_condition(rt, signal->condition);
}

bool signal_with_restart(Runtime *rt, Value condition, const char *restart) {
    if (!rt->vm->handlers) return false;
    Restartable signal = {condition, {rt->vm->restarts, string_value(rt, restart), NIL, HANDLER_RESTART}};
    Outcome outcome = vm_protect(rt, signal_under_restart, &signal);
    if (outcome == OUTCOME_DONE) return false;
    if (outcome != OUTCOME_JUMP || rt->vm->jump.target != &signal.restart) unwind(rt, outcome);
    end_jump(rt);
    return true;
}

static const char *message_of(Runtime *rt, Value condition) {
    const char *message = as_string(rt, list_get(rt, condition, "message"));
    return message ? message : "";
}

void signal_error(Runtime *rt, Value condition) {
    signal_condition(rt, condition);
    describe_failure(rt, list_get(rt, condition, "call"), message_of(rt, condition), script_position(rt));
    unwind(rt, OUTCOME_ERROR);
}

static void report_warning(Runtime *rt, Value call, const char *message) {
    Vm *vm = rt->vm;
    if (vm->warn < 0) return;
    if (vm->warn == 0 && vm->warning_count++ >= WARNING_LIMIT) return;
    Text text = text_new(rt);
    add_heading(&text, vm->warn > 0 ? "Warning" : "", call, message);
    if (vm->warn > 0) {
        output_write(rt, STREAM_ERROR, text.chars, text.length);
    } else {
        list_push(rt, vm->warnings, text_value(&text));
    }
}

void report_unheard_warning(Runtime *rt, const char *message) { report_warning(rt, current_call(rt), message); }

void signal_warning(Runtime *rt, Value condition) {
    if (signal_with_restart(rt, condition, "muffleWarning")) return;
    Value call = list_get(rt, condition, "call");
    const char *message = message_of(rt, condition);
    if (rt->vm->warn >= 2)
        signal_error(rt, condition_new(rt, scratch_printf(rt, "(converted from warning) %s", message), call, "error"));
    report_warning(rt, call, message);
}

void print_warnings(Runtime *rt) {
    Vm *vm = rt->vm;
    int64_t count = vm->warning_count, kept = length_of(vm->warnings), shown = smaller(kept, 10);
    if (count == 0) return;
    vm->warning_count = 0;
    Scope scope = scope_open(rt);
    Text text = text_new(rt);
    text_printf(&text, "Warning message%s:\n", count > 1 ? "s" : "");
    for (int64_t i = 0; i < shown; i++) {
        if (count > 1) text_printf(&text, "%d: ", (int)i + 1);
        text_printf(&text, "%s", string_at(list_at(vm->warnings, i), 0));
    }
    if (count > shown) text_printf(&text, "and %lld more\n", (long long)(count - shown));
    output_write(rt, STREAM_ERROR, text.chars, text.length);
    Value printed = text_value(&text);
    release(rt, vm->last_warnings);
    vm->last_warnings = retain(printed);
    vector_resize(rt, vm->warnings, 0);
    scope_close(rt, scope);
}

bool warnings_are_heard(const Runtime *rt) {
    for (const Handler *handler = rt->vm->handlers; handler; handler = handler->outer) {
        for (int64_t i = 0; i < length_of(handler->classes); i++) {
            const char *name = string_at(handler->classes, i);
            if (!strcmp(name, "warning") || !strcmp(name, "simpleWarning") || !strcmp(name, "condition")) return true;
        }
    }
    return rt->vm->warn >= 2;
}

static void error_from_c(Runtime *rt, const char *message) {
    signal_error(rt, condition_new(rt, message, current_call(rt), "error"));
}

static void warning_from_c(Runtime *rt, const char *message) {
    Scope scope = scope_open(rt);
    signal_warning(rt, condition_new(rt, message, current_call(rt), "warning"));
    scope_close(rt, scope);
}

void conditions_open(Runtime *rt) {
    rt->vm->warnings = retain(vector_new(rt, T_LIST, 0));
    rt->hooks.signal_error = error_from_c;
    rt->hooks.signal_warning = warning_from_c;
}
