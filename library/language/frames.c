// What a function can learn of its own call and its callers', and S3 dispatch from inside one.
#include <string.h>

#include "frontend/compiler/compiler.h"
#include "library/language/environments.h"

static bool is_eval(const Activation *activation) { return activation->env != activation->frame; }

// An eval() in a function's environment counts as that function.
static Activation *function_of(const Runtime *rt, const Env *env) {
    for (Activation *activation = rt->activation; activation; activation = activation->outer)
        if (activation->frame == env) return activation;
    return NULL;
}

static Activation *need_function(const Call *call) {
    Activation *activation = function_of(call->rt, call->env);
    if (!activation) raise_error(call->rt, "%s called from outside a function", call->row->name);
    return activation;
}

static Env *caller_of(const Runtime *rt, const Env *env) {
    const Activation *activation = function_of(rt, env);
    if (!activation) activation = activation_of(rt, env);
    return activation ? activation->invocation->env : rt->global;
}

static int frame_number(const Runtime *rt, const Env *env) {
    const Activation *activation = function_of(rt, env);
    return activation ? activation->depth : 0;
}

// Through eval() an environment can be its own caller, so the walk ends after a step for each activation.
static Env *ancestor(const Call *call) {
    Env *env = call->env;
    const Activation *left = call->rt->activation;
    for (int32_t n = integer_argument(call, 0); n > 0 && env->kind != ENV_GLOBAL; n--, left = left->outer) {
        if (!left) return call->rt->global;
        env = caller_of(call->rt, env);
    }
    return env;
}

static Value parent_frame(Call *call) { return object_value(ancestor(call)); }
static Value sys_parent(Call *call) { return integer_value(frame_number(call->rt, ancestor(call))); }
static Value sys_nframe(Call *call) { return integer_value(frame_number(call->rt, call->env)); }

enum { FRAME_CALL, FRAME_FUNCTION, FRAME_ENV };

static Value frame_part(Call *call) {
    Runtime *rt = call->rt;
    int32_t which = integer_argument(call, 0);
    if (which == 0 && call->row->variant == FRAME_ENV) return object_value(rt->global);
    if (which <= 0) which += frame_number(rt, call->env);
    if (which == 0) return call->row->variant == FRAME_ENV ? object_value(rt->global) : NIL;
    const Activation *activation = rt->activation;
    while (activation && !(activation->invocation && activation->depth == which)) activation = activation->outer;
    if (!activation) raise_error(rt, "not that many frames on the stack");
    if (call->row->variant == FRAME_ENV) return object_value(activation->env);
    if (call->row->variant == FRAME_FUNCTION) return activation->invocation->function;
    return is_null(activation->invocation->expression) ? CALL_BASE(rt, "call", string_value(rt, "FUN"))
                                                       : activation->invocation->expression;
}

static Value argument_count(Call *call) {
    const Activation *activation = function_of(call->rt, call->env);
    return integer_value(activation ? activation->invocation->arguments.count : 0);
}

static bool is_defaulted(Value binding) { return is_promise(binding) && as_promise(binding)->is_default; }

static Value missing(Call *call) {
    Runtime *rt = call->rt;
    Value name = promise_expression(call->args[0]);
    const char *text = is_symbol(name) || is_string(name) ? as_string(rt, name) : NULL;
    if (!text) raise_error(rt, "invalid use of 'missing'");
    Value binding = env_get_here(rt, call->env, intern(rt, text));
    if (is_unbound(binding)) raise_error(rt, "'missing' can only be used for arguments");
    return logical_value(is_left_out(rt, binding) || is_defaulted(binding));
}

// A parameter's default, evaluated anew in the frame, or NULL where it has none.
static Value default_of(Call *call) {
    Runtime *rt = call->rt;
    Symbol *name = intern(rt, string_argument(call, 0));
    const Activation *activation = function_of(rt, env_argument(call, 1));
    for (int32_t i = 0; activation && i < activation->code->program->parameter_count; i++) {
        const Program *program = activation->code->program;
        Value fallback = list_at(program->defaults, i);
        if (as_symbol(list_at(program->layout, i)) != name || is_missing(fallback)) continue;
        return is_object_of(fallback, T_CODE) ? run_code(rt, as_code(fallback), activation->env) : fallback;
    }
    return NIL;
}

static Value on_exit_code(Call *call) {
    Runtime *rt = call->rt;
    for (int i = 1; i <= 2; i++) call->args[i] = force(rt, call->args[i]);
    Activation *activation = activation_of(rt, call->env);
    if (!activation) return NIL;
    if (!is_eval(activation) && !activation->code->program->catches_jumps)
        raise_unsupported(rt, "on.exit() under another name");
    int64_t kept = flag_argument(call, 1) ? length_of(activation->on_exit) : 0;
    bool is_last = flag_argument(call, 2);
    Value exits = vector_new(rt, T_LIST, kept + 1);
    copy_cells(rt, exits, !is_last, activation->on_exit, 0, kept);
    list_set(rt, exits, is_last ? kept : 0,
             promise_new(rt, code_new(rt, UNBOUND, promise_expression(call->args[0])), call->env));
    scope_adopt(rt, activation->on_exit);
    activation->on_exit = retain(exits);
    return NIL;
}

static Value recall(Call *call) {
    Invocation again = {need_function(call)->invocation->function, call->invocation->arguments, call->expression,
                        call->env};
    return invoke(call->rt, &again);
}

static Value dots_length(Call *call) {
    Value dots = find_dots(call->rt, call->env);
    return count_value(is_missing(dots) ? 0 : length_of(dots));
}

static Value dots_tags(Call *call) { return names_of(call->rt, find_dots(call->rt, call->env)); }

static Value dots_element(Call *call) {
    if (count_argument(call, 0) < 1) raise_invalid_argument(call, 0);
    return get_dot(call->rt, call->env, count_argument(call, 0));
}

// What a generic dispatches on: its first formal, or where that was not given the call's first argument, or else NULL.
static Value first_argument(Runtime *rt, const Activation *activation) {
    const Program *program = activation->code->program;
    if (program->parameter_count == 0) raise_error(rt, "generic function must have at least one argument");
    if (program->dots_index == 0)
        return is_missing(find_dots(rt, activation->env)) ? NIL : get_dot(rt, activation->env, 1);
    Symbol *formal = as_symbol(list_at(program->layout, 0));
    Value binding = env_get_here(rt, activation->env, formal);
    Arguments given = activation->invocation->arguments;
    bool was_given = !is_missing(binding) && !is_defaulted(binding);
    if (was_given || (given.count > 0 && is_missing(given.values[0])))
        return find_variable(rt, activation->env, formal);
    return given.count > 0 ? force(rt, given.values[0]) : NIL;
}

static Value use_method(Call *call) {
    Runtime *rt = call->rt;
    const Activation *activation = need_function(call);
    const char *generic = string_argument(call, 0);
    Value object = is_missing(call->args[1]) ? first_argument(rt, activation) : call->args[1];
    // The one member of a group that is written in the language.
    const char *group = strcmp(generic, "range") == 0 ? "Summary" : NULL;
    Dispatch dispatch = {generic, group, scope_hold(rt, dispatch_classes(rt, object)), 0};
    Invocation method = {UNBOUND, activation->invocation->arguments, activation->invocation->expression,
                         activation->invocation->env, .dispatch = &dispatch};
    Env *homes[] = {method.env, call->env};
    for (int i = 0; i < 2 && is_unbound(method.function); i++) {
        dispatch.next = 0;
        method.function = next_method(rt, homes[i], &dispatch);
    }
    for (int i = 0; i < 2 && is_unbound(method.function); i++)
        method.function = named_method(rt, homes[i], generic, "default");
    if (is_unbound(method.function)) {
        const char *classes = length_of(dispatch.classes) == 1
                                  ? string_at(dispatch.classes, 0)
                                  : as_string(rt, CALL_BASE(rt, "chartr", string_value(rt, "\""), string_value(rt, "'"),
                                                            string_value(rt, rt->hooks.deparse(rt, dispatch.classes))));
        raise_error(rt, "no applicable method for '%s' applied to an object of class \"%s\"", generic, classes);
    }
    Value result = invoke(rt, &method);
    // In last place the result is the generic's anyway, which spares the jump.
    if (rt->activation == activation && activation->pc[1].op == OP_RETURN) return result;
    leave(rt, call->env, JUMP_RETURN, result);
}

// For a method that was called by its own name, such as print.foo(x).
static Dispatch implied_dispatch(const Call *call, const Activation *activation) {
    Runtime *rt = call->rt;
    Dispatch dispatch = {NULL, NULL, scope_hold(rt, dispatch_classes(rt, first_argument(rt, activation))), 0};
    Value written = activation->invocation->expression;
    const char *name = is_call(written) && is_symbol(list_at(written, 0)) ? symbol_name(list_at(written, 0)) : "";
    for (int64_t i = 0; i < length_of(dispatch.classes) && !dispatch.generic; i++) {
        const char *suffix = scratch_printf(rt, ".%s", string_at(dispatch.classes, i));
        ptrdiff_t head = (ptrdiff_t)strlen(name) - (ptrdiff_t)strlen(suffix);
        if (head <= 0 || strcmp(name + head, suffix) != 0) continue;
        dispatch.generic = scratch_printf(rt, "%.*s", (int)head, name);
        dispatch.next = i + 1;
    }
    if (!dispatch.generic) dispatch.generic = as_string(rt, force(rt, call->args[0]));
    if (!dispatch.generic) raise_error(rt, "generic function not specified");
    return dispatch;
}

// An extra argument takes the place of one with its name, or else goes last.
static Arguments with_extras(const Call *call, Arguments given) {
    Value *values = SCRATCH(call->rt, Value, given.count + call->dot_count);
    Symbol **names = scratch_zeros(call->rt, given.count + call->dot_count, sizeof(Symbol *));
    for (int i = 0; i < given.count; i++) {
        values[i] = given.values[i];
        names[i] = given.names ? given.names[i] : NULL;
    }
    int count = given.count;
    for (int extra = 0; extra < call->dot_count; extra++) {
        Symbol *name = call->dot_names ? call->dot_names[extra] : NULL;
        int place = name ? 0 : count;
        while (place < count && names[place] != name) place++;
        values[place] = call->dots[extra];
        names[place] = name;
        count += place == count;
    }
    return (Arguments){values, names, count};
}

static Value use_next_method(Call *call) {
    Runtime *rt = call->rt;
    const Activation *activation = need_function(call);
    const Invocation *current = activation->invocation;
    Dispatch dispatch = current->dispatch ? *current->dispatch : implied_dispatch(call, activation);
    Invocation next = {next_method(rt, call->env, &dispatch), with_extras(call, current->arguments),
                       current->expression, current->env, .dispatch = &dispatch};
    if (is_unbound(next.function)) next.function = named_method(rt, call->env, dispatch.generic, "default");
    if (is_unbound(next.function)) {
        next.function = find_function(rt, rt->base, intern(rt, dispatch.generic));
        next.skips_dispatch = true;
        if (!is_object_of(next.function, T_BUILTIN)) raise_error(rt, "no more methods for '%s'", dispatch.generic);
    }
    return invoke(rt, &next);
}

BUILTINS(call_frames) = {
    {"parent.frame", "n = 1", parent_frame, 0, "Gives the environment that the current function was called from.",
     "f <- function() parent.frame(); f()"},
    {"sys.parent", "n = 1", sys_parent, 0, "Gives the number of the caller's frame.",
     "f <- function() sys.function(sys.parent()); g <- function() f(); g()"},
    {"sys.nframe", "", sys_nframe, 0, "Gives the number of the current frame.",
     "f <- function() sys.nframe(); g <- function() f() - sys.nframe(); g()"},
    {"sys.call", "which = 0", frame_part, 0, "Gives the call of a frame.", "f <- function(x) sys.call(); f(1 + 2)",
     FRAME_CALL},
    {"sys.function", "which = 0", frame_part, 0, "Gives the function of a frame.",
     "f <- function(x) sys.function(); f()", FRAME_FUNCTION},
    {"sys.frame", "which = 0", frame_part, 0, "Gives the environment of a frame.", "sys.frame(0)", FRAME_ENV},
    {"nargs", "", argument_count, 0, "Counts the arguments that the current function was given.",
     "(function(a, b) nargs())(1)"},
    {"missing", "x", missing, LAZY, "Tells whether an argument was left out.", "(function(a = 1) missing(a))()"},
    {".defaultOf", "name, frame", default_of},
    {"on.exit", "expr = NULL, add = FALSE, after = TRUE", on_exit_code, LAZY | INVISIBLE,
     "Sets code to run when the current function ends.", "(function() { on.exit(cat(\"bye\\n\")); 1 })()"},
    {"Recall", "...", recall, LAZY | SETS_VISIBLE, "Calls the current function.",
     "(function(n) if (n < 2) 1 else n * Recall(n - 1))(5)"},
    {"...length", "", dots_length, 0, "Counts the arguments in `...`.", "(function(...) ...length())(1, 2)"},
    {"...names", "", dots_tags, 0, "Gives the names of the arguments in `...`.",
     "(function(...) ...names())(a = 1, b = 2)"},
    {"...elt", "n", dots_element, 0, "Gives one argument in `...`.", "(function(...) ...elt(2))(1, 5)"},
    {"UseMethod", "generic, object = .optional", use_method, SETS_VISIBLE,
     "Hands the current call to the method for its first argument's class.",
     "area <- function(x) UseMethod(\"area\"); area.square <- function(x) x$side^2\narea(structure(list(side = 2), "
     "class = \"square\"))"},
    {"NextMethod", "generic = NULL, object = NULL, ...", use_next_method, LAZY | SETS_VISIBLE,
     "Calls the method for the next class.",
     "toString.note <- function(x, ...) paste(\"note:\", NextMethod()); toString(structure(1:2, class = \"note\"))"},
    {0},
};
