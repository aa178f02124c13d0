// Raising conditions, and setting up their handlers and restarts.
#include <string.h>

#include "frontend/compiler/compiler.h"
#include "frontend/interpreter/interpreter.h"
#include "runtime/text/text.h"

// The one condition among the arguments, or a new one with their text.
static Value condition_of(Call *call, const char *kind, bool with_call, const char *ending) {
    Runtime *rt = call->rt;
    if (call->dot_count == 1 && inherits(rt, call->dots[0], "condition")) return call->dots[0];
    Text text = text_new(rt);
    for (int i = 0; i < call->dot_count; i++) {
        Value part = is_string(call->dots[i]) ? call->dots[i] : CALL_BASE(rt, "as.character", call->dots[i]);
        for (int64_t k = 0; k < length_of(part); k++)
            text_add(&text, strings(rt, part)[k] ? strings(rt, part)[k] : "NA");
    }
    text_add(&text, ending);
    Value blamed = with_call ? calling_function(rt, call->env) : !strcmp(kind, "message") ? call->expression : NIL;
    return condition_new(rt, text.chars, blamed, kind);
}

static Value stop(Call *call) { signal_error(call->rt, condition_of(call, "error", flag_argument(call, 1), "")); }

static Value warning(Call *call) {
    Value condition = condition_of(call, "warning", flag_argument(call, 1), "");
    signal_warning(call->rt, condition);
    if (flag_argument(call, 2)) print_warnings(call->rt);
    return list_get(call->rt, condition, "message");
}

static Value message(Call *call) {
    Runtime *rt = call->rt;
    Value condition = condition_of(call, "message", false, flag_argument(call, 2) ? "\n" : "");
    const char *text = as_string(rt, list_get(rt, condition, "message"));
    if (!signal_with_restart(rt, condition, "muffleMessage") && text)
        output_write(rt, STREAM_ERROR, text, strlen(text));
    return NIL;
}

static Value signal_only(Call *call) {
    signal_condition(call->rt, call->args[0]);
    return NIL;
}

typedef struct Guarded {
    Value expression, result;
    Handler handler;
} Guarded;

static void run_guarded(Runtime *rt, void *context) {
    Guarded *guarded = context;
    Handler *handler = &guarded->handler,
            **stack = handler->kind == HANDLER_RESTART ? &rt->vm->restarts : &rt->vm->handlers;
    handler->outer = *stack;
    *stack = handler;
    set_visible(rt, true);
    guarded->result = force(rt, guarded->expression);
}

static Value run_under_handlers(Call *call) {
    Runtime *rt = call->rt;
    Guarded guarded = {call->args[0], NIL, {NULL, dots_names(call), dots_list(call), call->row->variant}};
    for (int i = 0; i < call->dot_count; i++) {
        if (!call->dot_names || !call->dot_names[i])
            raise_error(rt, "condition handlers must be specified with a condition class");
        list_set(rt, guarded.handler.functions, i, force(rt, call->dots[i]));
    }
    Outcome outcome = vm_protect(rt, run_guarded, &guarded);
    if (outcome == OUTCOME_DONE) return guarded.result;
    if (outcome != OUTCOME_JUMP || rt->vm->jump.target != &guarded.handler) unwind(rt, outcome);
    Value function = list_at(guarded.handler.functions, rt->vm->jump.choice), carried = end_jump(rt);
    if (guarded.handler.kind == HANDLER_EXITING) return call_function(rt, function, ARGUMENTS(carried));
    return CALL_BASE(rt, "do.call", function, carried, logical_value(true));
}

typedef struct Attempt {
    Call *call;
    Value result;
} Attempt;

static void attempt(Runtime *rt, void *context) {
    (void)rt;
    Attempt *run = context;
    run->result = run_under_handlers(run->call);
}

static Value try_catch(Call *call) {
    Runtime *rt = call->rt;
    if (is_missing(call->args[2])) return run_under_handlers(call);
    Attempt run = {call, NIL};
    Outcome outcome = vm_protect(rt, attempt, &run);
    Jump pending = rt->vm->jump;
    bool visible = is_visible(rt);
    pending.value = end_jump(rt);
    force(rt, call->args[2]);
    set_visible(rt, visible);
    rt->vm->jump = pending;
    retain(pending.value);
    if (outcome != OUTCOME_DONE) unwind(rt, outcome);
    return run.result;
}

static Value invoke_restart(Call *call) {
    Runtime *rt = call->rt;
    const char *name = string_argument(call, 0);
    for (const Handler *restart = rt->vm->restarts; restart; restart = restart->outer) {
        for (int64_t i = 0; i < length_of(restart->classes); i++) {
            if (strcmp(string_at(restart->classes, i), name) != 0) continue;
            rt->vm->jump.choice = i;
            jump_to(rt, JUMP_HANDLER, restart, dots_list(call));
        }
    }
    if (call->row->variant) return NIL;
    raise_error(rt, "no 'restart' '%s' found", name);
}

static Value show_last_warnings(Call *call) {
    Value last = call->rt->vm->last_warnings;
    if (!is_null(last)) output_printf(call->rt, STREAM_ERROR, "%s", string_at(last, 0));
    return NIL;
}

// The arguments name the feature, and are joined as for stop().
static Value unsupported(Call *call) {
    Text feature = text_new(call->rt);
    for (int i = 0; i < call->dot_count; i++) text_printf(&feature, "%s", as_string(call->rt, call->dots[i]));
    raise_unsupported(call->rt, "%s", feature.chars);
}

static Value stop_with_advice(Call *call) {
    raise_with_advice(call->rt, string_argument(call, 0), string_argument(call, 1));
}

static bool is_all_true(Runtime *rt, Value v) {
    return type_of(v) == T_LOGICAL && as_logical(rt, CALL_BASE(rt, "all", v)) == 1;
}

static void require_true(const Call *call, Value value, Value expression, const Symbol *name) {
    Runtime *rt = call->rt;
    if (same_value(value, logical_value(true)) || is_all_true(rt, value)) return;
    const char *text = name ? name->name : as_string(rt, CALL_BASE(rt, ".notTrueMessage", expression, value));
    signal_error(rt, condition_new(rt, text, calling_function(rt, call->env), "error"));
}

static Value stop_if_not(Call *call) {
    Runtime *rt = call->rt;
    if (!is_missing(call->args[2]) || !is_missing(call->args[3])) raise_unsupported(rt, "'exprObject' or 'local'");
    for (int i = 0; i < call->dot_count; i++)
        require_true(call, force(rt, call->dots[i]), promise_expression(call->dots[i]),
                     call->dot_names ? call->dot_names[i] : NULL);
    if (is_missing(call->args[1])) return NIL;
    Value block = promise_expression(call->args[1]);
    if (!is_call_of(block, "{")) require_true(call, force(rt, call->args[1]), block, NULL);
    for (int64_t i = 1; is_call_of(block, "{") && i < length_of(block); i++)
        require_true(call, evaluate(rt, list_at(block, i), call->env), list_at(block, i), NULL);
    return NIL;
}

BUILTINS(condition_system) = {
    {"stop", "..., call. = TRUE, domain = NULL", stop, 0, "Raises an error.",
     "tryCatch(stop(\"no \", \"luck\"), error = conditionMessage)"},
    {"warning", "..., call. = TRUE, immediate. = FALSE, noBreaks. = FALSE, domain = NULL", warning, INVISIBLE,
     "Gives a warning.", "tryCatch(warning(\"careful\"), warning = conditionMessage)"},
    {"message", "..., domain = NULL, appendLF = TRUE", message, INVISIBLE, "Writes a note to standard error.",
     "tryCatch(message(\"step \", 1), message = conditionMessage)"},
    {"signalCondition", "cond, call = NULL", signal_only, 0, "Offers a condition to the handlers.",
     "tryCatch(signalCondition(simpleCondition(\"a\")), condition = conditionMessage)"},
    {"tryCatch", "expr = NULL, ..., finally = .optional", try_catch, LAZY | SETS_VISIBLE,
     "Evaluates code, and leaves it for a handler where a condition of that handler's class arises.",
     "tryCatch(log(-1), warning = function(w) NA, finally = cat(\"done\\n\"))", HANDLER_EXITING},
    {"withCallingHandlers", "expr, ...", run_under_handlers, LAZY | SETS_VISIBLE,
     "Evaluates code, and calls a handler at the place where a condition arises.",
     "withCallingHandlers({ warning(\"a\"); 1 }, warning = function(w) invokeRestart(\"muffleWarning\"))",
     HANDLER_CALLING},
    {"withRestarts", "expr, ...", run_under_handlers, LAZY | SETS_VISIBLE,
     "Evaluates code that invokeRestart can leave.", "withRestarts(invokeRestart(\"use\", 2), use = function(v) v + 1)",
     HANDLER_RESTART},
    {"invokeRestart", "r, ...", invoke_restart, 0, "Leaves for the restart of this name.",
     "withRestarts(invokeRestart(\"skip\"), skip = function() 0)"},
    {"tryInvokeRestart", "r, ...", invoke_restart, INVISIBLE, "Leaves for the restart of this name, if there is one.",
     "tryInvokeRestart(\"none\")", true},
    {"stopifnot", "..., exprs = .optional, exprObject = .optional, local = .optional", stop_if_not, LAZY | INVISIBLE,
     "Raises an error unless every argument is all TRUE.",
     "tryCatch(stopifnot(1 < 2, 2 < 1), error = conditionMessage)"},
    {"warnings", "", show_last_warnings, INVISIBLE, "Shows again the last warnings that were shown.",
     "invisible(warnings())"},
    {".stopWithAdvice", "message, advice", stop_with_advice},
    {".unsupportedFeature", "...", unsupported},
    {0},
};
