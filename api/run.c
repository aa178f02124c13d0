// Running code and functions for the host, and its variables.
#include <string.h>

#include "api/state.h"
#include "grammar/parse.h"

typedef struct Script {
    const char *name, *text;
    bool echo;
} Script;

static Value script_source(Runtime *rt, const Script *script) {
    const char *text = given_text(rt, script->text);
    return source_new(rt, given_text(rt, script->name), text, strlen(text));
}

static Value run_script(Runtime *rt, const void *request) {
    const Script *script = request;
    return vm_run_source(rt, script_source(rt, script), script->echo);
}

sam_status sam_eval(sam_state *sam, const char *code, sam_value **result) {
    return run_task(sam, run_script, &(Script){"<text>", code, false}, result);
}

sam_status sam_run(sam_state *sam, const char *name, const char *script) {
    return run_task(sam, run_script, &(Script){name, script, true}, NULL);
}

static Value is_unfinished(Runtime *rt, const void *request) {
    return logical_value(parse_source(rt, script_source(rt, request)).incomplete);
}

bool sam_is_unfinished(sam_state *sam, const char *code) {
    sam_value *answer = NULL;
    if (run_task(sam, is_unfinished, &(Script){"<text>", code}, &answer) != SAM_OK) return false;
    bool unfinished = unboxed_int(handle_value(sam->rt, answer));
    sam_release(sam, answer);
    return unfinished;
}

// ---- Functions

typedef struct Definition {
    const char *parameters, *body;
} Definition;

// The two parts are parsed apart, so that neither can close the other's brackets and errors count the body's own lines.
static Value compile_function(Runtime *rt, const void *request) {
    const Definition *definition = request;
    const char *header = scratch_printf(rt, "function(%s) NULL", given_text(rt, definition->parameters));
    Value headers = parse_text(rt, "<parameters>", header), empty = list_at(headers, 0);
    if (length_of(headers) != 1 || !same_value(list_at(empty, 0), object_value(SYM(rt, function))) ||
        !is_null(list_at(empty, 2)))
        raise_error(rt, "'%s' is not a list of parameters", definition->parameters);

    Value statements = parse_text(rt, "<text>", given_text(rt, definition->body));
    Value body = call_new(rt, length_of(statements) + 1);
    list_set(rt, body, 0, object_value(SYM(rt, brace)));
    copy_cells(rt, body, 1, statements, 0, length_of(statements));
    list_set(rt, empty, 2, body);
    return evaluate(rt, empty, rt->global);
}

sam_status sam_compile(sam_state *sam, const char *parameters, const char *body, sam_value **function) {
    return run_task(sam, compile_function, &(Definition){parameters, body}, function);
}

typedef struct Invocation {
    const sam_value *function;
    sam_value *const *args;
    const char *const *names;
    int count;
} Invocation;

static Symbol *const *argument_names(Runtime *rt, const Invocation *call) {
    if (!call->names) return NULL;
    Symbol **names = SCRATCH(rt, Symbol *, call->count);
    for (int i = 0; i < call->count; i++)
        names[i] = call->names[i] && *call->names[i] ? intern(rt, call->names[i]) : NULL;
    return names;
}

static Value invoke(Runtime *rt, const void *request) {
    enum { FEW = 8 };
    const Invocation *call = request;
    Value function = handle_value(rt, call->function);
    if (!is_function(function)) raise_error(rt, "attempt to apply non-function");
    if (call->count < 0 || (call->count > 0 && !call->args)) raise_error(rt, "the arguments are missing");
    Value few[FEW], *values = call->count <= FEW ? few : SCRATCH(rt, Value, call->count);
    for (int i = 0; i < call->count; i++) values[i] = handle_value(rt, call->args[i]);
    return call_function(rt, function, (Arguments){values, argument_names(rt, call), call->count});
}

sam_status sam_call_named(sam_state *sam, const sam_value *function, sam_value *const *args, const char *const *names,
                          int count, sam_value **result) {
    return run_task(sam, invoke, &(Invocation){function, args, names, count}, result);
}

sam_status sam_call(sam_state *sam, const sam_value *function, sam_value *const *args, int count, sam_value **result) {
    return sam_call_named(sam, function, args, NULL, count, result);
}

static Value explain_value(Runtime *rt, const void *handle) {
    Text plan = text_new(rt);
    rt->capture = &plan;
    CALL_BASE(rt, "explain", handle_value(rt, handle));
    return text_value(&plan);
}

sam_status sam_explain(sam_state *sam, const sam_value *value, sam_value **plan) {
    return run_task(sam, explain_value, value, plan);
}

// ---- Variables

static Value get_variable(Runtime *rt, const void *name) {
    Value v = find_variable(rt, rt->global, intern(rt, given_text(rt, name)));
    if (is_unbound(v)) raise_error(rt, "object '%s' not found", (const char *)name);
    return v;
}

sam_status sam_get(sam_state *sam, const char *name, sam_value **value) {
    return run_task(sam, get_variable, name, value);
}

typedef struct Assignment {
    const char *name;
    const sam_value *value;
} Assignment;

static Value set_variable(Runtime *rt, const void *request) {
    const Assignment *assignment = request;
    if (!*given_text(rt, assignment->name)) raise_error(rt, "attempt to use zero-length variable name");
    env_set(rt, rt->global, intern(rt, assignment->name), handle_value(rt, assignment->value));
    return NIL;
}

sam_status sam_set(sam_state *sam, const char *name, const sam_value *value) {
    return run_task(sam, set_variable, &(Assignment){name, value}, NULL);
}

// ---- Tools, which are written in the language

static Value check_script(Runtime *rt, const void *request) {
    const Script *script = request;
    Value name = string_value(rt, given_text(rt, script->name));
    return CALL_BASE(rt, ".checkScript", name, string_value(rt, given_text(rt, script->text)));
}

sam_status sam_check(sam_state *sam, const char *name, const char *script, sam_value **findings) {
    return run_task(sam, check_script, &(Script){name, script}, findings);
}

typedef struct Completion {
    const char *line;
    size_t *replaced;
} Completion;

static Value complete_line(Runtime *rt, const void *request) {
    const Completion *completion = request;
    Value found = CALL_BASE(rt, ".completeLine", string_value(rt, given_text(rt, completion->line)));
    *completion->replaced = strlen(string_at(list_get(rt, found, "replaced"), 0));
    return list_get(rt, found, "completions");
}

sam_status sam_complete(sam_state *sam, const char *line, size_t *replaced, sam_value **completions) {
    return run_task(sam, complete_line, &(Completion){line, replaced}, completions);
}
