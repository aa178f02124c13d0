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

static void add_calls(Text *text) {
    int count = 0;
    for (const Activation *activation = text->rt->activation; activation; activation = activation->outer) {
        if (!activation->invocation || is_library(activation) || count++ >= CALLS_SHOWN) continue;
        Value call = activation->invocation->expression;
        text_printf(text, "%s  %s", count == 1 ? "Calls, innermost first:\n" : "",
                    is_null(call) ? "a function given to the library" : call_text(text->rt, call));
        add_place(text, call_position(call));
    }
    if (count > CALLS_SHOWN) text_printf(text, "  and %d more\n", count - CALLS_SHOWN);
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

// A handler sees R's own message. Only a user sees the suggestion.
void raise_not_found(Runtime *rt, Env *env, const Symbol *name, bool as_function) {
    const char *message =
        scratch_printf(rt, as_function ? "could not find function \"%s\"" : "object '%s' not found", name->name);
    Value call = current_call(rt);
    Position position = script_position(rt);
    signal_condition(rt, condition_new(rt, message, call, "error"));
    const char *advice = name_advice(rt, env, name, as_function);
    describe_failure(rt, call, advice ? scratch_printf(rt, "%s; %s", message, advice) : message, position);
    unwind(rt, OUTCOME_ERROR);
}
