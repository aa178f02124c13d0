// Where the script is, and how an error there is told to its user.
#include <stdio.h>
#include <string.h>

#include "frontend/interpreter/interpreter.h"
#include "grammar/deparse.h"

enum { CALL_TEXT_BYTES = 70, CALLS_SHOWN = 12, HEADING_WIDTH = 75 };

static bool is_library(const Activation *activation) { return activation->code->program->is_library; }

static Value call_in_progress(const Activation *activation) {
    return activation->pc->site < 0 ? NIL : activation->code->program->sites[activation->pc->site].call;
}

// The first from this one outward that runs the script's own code, or NULL.
static const Activation *script_activation(const Activation *activation) {
    while (activation && is_library(activation)) activation = activation->outer;
    return activation;
}

Position script_position(const Runtime *rt) {
    for (const Activation *activation = script_activation(rt->activation); activation; activation = activation->outer) {
        Position position = call_position(is_library(activation) ? NIL : call_in_progress(activation));
        if (!is_null(position.source)) return position;
    }
    return rt->vm->statement;
}

// The library counts as one step, so what goes wrong in it is blamed on the script's call.
Value current_call(const Runtime *rt) {
    const Activation *activation = script_activation(rt->activation);
    if (!activation) return NIL;
    Opcode op = (Opcode)activation->pc->op;
    bool reads_variable = op <= OP_SET_OUTER || op == OP_RETURN;
    return reads_variable ? calling_function(rt, activation->env) : call_in_progress(activation);
}

Value calling_function(const Runtime *rt, const Env *env) {
    const Activation *activation = activation_of(rt, env);
    if (!activation) return NIL;
    if (!is_library(activation)) return activation->invocation->expression;
    activation = script_activation(activation);
    return activation ? call_in_progress(activation) : NIL;
}

static const char *call_text(Runtime *rt, Value call) {
    const char *line = string_at(deparse_with(rt, call, 60, DEPARSE_KEEP_INTEGER | DEPARSE_BACKTICK, 1), 0);
    size_t length = strlen(line);
    if (length <= (size_t)2 * CALL_TEXT_BYTES) return line;
    for (length = CALL_TEXT_BYTES; continues_character(line[length]);) length++;
    return scratch_printf(rt, "%.*s ...", (int)length, line);
}

void add_heading(Text *text, const char *prefix, Value call, const char *message) {
    if (is_null(call)) {
        text_printf(text, "%s%s%s\n", prefix, *prefix ? ": " : "", message);
        return;
    }
    const char *written = call_text(text->rt, call);
    bool is_long = strlen(written) + strcspn(message, "\n") + 14 > HEADING_WIDTH;
    text_printf(text, "%s%s %s : %s%s\n", prefix, *prefix ? " in" : "In", written, is_long ? "\n  " : "", message);
}

static void add_place(Text *text, Position position) {
    if (!is_null(position.source))
        text_printf(text, " at %s:%d:%d", source_name(position.source), position.line, position.column);
    text_add_char(text, '\n');
}

static bool is_scripts_call(const Activation *activation) { return activation->invocation && !is_library(activation); }

// How many calls in a row, from this one outward, were written at the same place. It moves past them.
static int take_repeats(const Activation **activation) {
    Value call = (*activation)->invocation->expression;
    int count = 0;
    for (; *activation; *activation = (*activation)->outer) {
        if (!is_scripts_call(*activation)) continue;
        if (!same_value((*activation)->invocation->expression, call)) break;
        count++;
    }
    return count;
}

static void add_calls(Text *text) {
    int lines = 0, left_out = 0;
    const Activation *activation = text->rt->activation;
    while (activation && !is_scripts_call(activation)) activation = activation->outer;
    if (activation) text_add(text, "Calls, innermost first:\n");
    while (activation) {
        Value call = activation->invocation->expression;
        int count = take_repeats(&activation);
        if (lines++ >= CALLS_SHOWN) {
            left_out += count;
            continue;
        }
        text_printf(text, "  %s", is_null(call) ? "a function given to the library" : call_text(text->rt, call));
        if (count > 1) text_printf(text, ", %d times,", count);
        add_place(text, call_position(call));
    }
    if (left_out > 0) text_printf(text, "  and %d more\n", left_out);
}

void describe_failure(Runtime *rt, Value call, const char *message, Position position) {
    // The report itself may use the stack's reserve.
    const char *limit = rt->stack_limit;
    rt->stack_limit = NULL;
    Failure *failure = &rt->failure;
    Text text = text_new(rt);
    add_heading(&text, "Error", call, message);
    if (!is_null(position.source)) {
        text_add_char(&text, ' ');
        add_place(&text, position);
        add_source_excerpt(&text, position);
    }
    add_calls(&text);
    rt->stack_limit = limit;
    snprintf(failure->message, sizeof failure->message, "%s", message);
    snprintf(failure->report, sizeof failure->report, "%s", text.chars);
    snprintf(failure->file, sizeof failure->file, "%s", is_null(position.source) ? "" : source_name(position.source));
    failure->line = position.line;
    failure->column = position.column;
}

// Offers an error with R's own message to the handlers.
static void signal_plainly(Runtime *rt, const char *message) {
    signal_condition(rt, condition_new(rt, message, current_call(rt), "error"));
}

static _Noreturn void fail_with_advice(Runtime *rt, const char *message, const char *advice) {
    if (advice) message = scratch_printf(rt, "%s; %s", message, advice);
    describe_failure(rt, current_call(rt), message, script_position(rt));
    unwind(rt, OUTCOME_ERROR);
}

void raise_with_advice(Runtime *rt, const char *message, const char *advice) {
    signal_plainly(rt, message);
    fail_with_advice(rt, message, advice);
}

// The search for advice is long, so it waits until no handler has taken the error.
void raise_not_found(Runtime *rt, Env *env, const Symbol *name, bool as_function) {
    const char *message =
        scratch_printf(rt, as_function ? "could not find function \"%s\"" : "object '%s' not found", name->name);
    signal_plainly(rt, message);
    fail_with_advice(rt, message, name_advice(rt, env, name, as_function));
}

const char *described_value(Runtime *rt, Value v) {
    if (is_null(v)) return "NULL";
    if (has_class(v) || !is_vector(v)) return scratch_printf(rt, "of class %s", string_at(class_of(rt, v), 0));
    Value dim = attr_get(rt, v, SYM(rt, dim));
    const char *type = type_name(type_of(v));
    if (is_null(dim)) return scratch_printf(rt, "%s of length %lld", type, (long long)length_of(v));
    Text text = text_new(rt);
    for (int64_t i = 0; i < length_of(dim); i++) text_printf(&text, "%s%d", i ? " x " : "", integers(rt, dim)[i]);
    return scratch_printf(rt, "%s %s", text.chars, type);
}

void raise_about_operands(Runtime *rt, const char *message, Value x, Value y) {
    raise_with_advice(rt, message,
                      scratch_printf(rt, "the operands are %s and %s", described_value(rt, x), described_value(rt, y)));
}
