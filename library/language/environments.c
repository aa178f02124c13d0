// Environments and their variables.
#include "library/language/environments.h"

#include <string.h>

#include "runtime/heap/heap.h"

void bind_items(Runtime *rt, Value list, Env *env) {
    Value names = names_of(rt, list);
    // Of several with one name, the first wins.
    for (int64_t i = length_of(names) - 1; i >= 0; i--)
        if (string_at(names, i) && *string_at(names, i))
            env_set(rt, env, intern(rt, string_at(names, i)), list_at(list, i));
}

Env *env_argument(const Call *call, int index) {
    Value v = force(call->rt, call->args[index]);
    if (is_missing(v)) return call->env;
    if (is_env(v)) return as_env(v);
    double position = is_number(v) && length_of(v) == 1 ? as_real(call->rt, v) : 0;
    if (position == 1 || position == -1) return position == 1 ? call->rt->global : call->env;
    raise_invalid_argument(call, index);
}

// R lets `pos` stand for `envir`.
static Env *place_argument(const Call *call, int pos, int envir) {
    return env_argument(call, is_missing(call->args[envir]) ? pos : envir);
}

static Symbol *name_argument(const Call *call, int index) {
    const char *name = is_symbol(call->args[index]) ? symbol_name(call->args[index]) : string_argument(call, index);
    if (!*name) raise_invalid_argument(call, index);
    return intern(call->rt, name);
}

static bool has_mode(Runtime *rt, Value v, const char *mode) {
    if (!strcmp(mode, "any")) return true;
    return !strcmp(type_name(type_of(v)), mode) || !strcmp(as_string(rt, CALL_BASE(rt, "mode", v)), mode);
}

static Value look_up(Runtime *rt, Env *env, Symbol *name, const char *mode, bool inherit) {
    for (; env; env = inherit ? env->parent : NULL) {
        if (is_unbound(env_get_here(rt, env, name))) continue;
        Value value = find_variable(rt, env, name);
        if (has_mode(rt, value, mode)) return value;
    }
    return UNBOUND;
}

static Value get(Call *call) {
    Symbol *name = name_argument(call, 0);
    const char *mode = string_argument(call, 3);
    Value value = look_up(call->rt, place_argument(call, 1, 2), name, mode, flag_argument(call, 4));
    if (!is_unbound(value)) return value;
    if (!strcmp(mode, "any")) raise_error(call->rt, "object '%s' not found", name->name);
    raise_error(call->rt, "object '%s' of mode '%s' was not found", name->name, mode);
}

static Value exists(Call *call) {
    Env *env = place_argument(call, 1, 2);
    Symbol *name = name_argument(call, 0);
    const char *mode = string_argument(call, 3);
    bool inherit = flag_argument(call, 4);
    if (strcmp(mode, "any") != 0) return logical_value(!is_unbound(look_up(call->rt, env, name, mode, inherit)));
    return logical_value(!is_unbound(inherit ? env_get(call->rt, env, name, NULL) : env_get_here(call->rt, env, name)));
}

static Value assign(Call *call) {
    Env *env = place_argument(call, 2, 3);
    Symbol *name = name_argument(call, 0);
    if (flag_argument(call, 4) && is_unbound(env_get_here(call->rt, env, name))) env = outer_owner(call->rt, env, name);
    env_set(call->rt, env, name, call->args[1]);
    return call->args[1];
}

static Value delayed_assign(Call *call) {
    Runtime *rt = call->rt;
    call->args[0] = force(rt, call->args[0]);
    Value promise = promise_new(rt, code_new(rt, UNBOUND, promise_expression(call->args[1])), env_argument(call, 2));
    as_promise(promise)->is_default = true; // it too can refer to itself
    env_set(rt, env_argument(call, 3), name_argument(call, 0), promise);
    return NIL;
}

static void remove_variable(Runtime *rt, Env *env, const char *name) {
    if (!name || !env_remove(rt, env, intern(rt, name))) raise_warning(rt, "object '%s' not found", name ? name : "NA");
}

static Value remove_variables(Call *call) {
    Runtime *rt = call->rt;
    Env *env = place_argument(call, 2, 3);
    Value list = force(rt, call->args[1]);
    if (!is_null(list) && !is_string(list)) raise_error(rt, "invalid first argument");
    for (int i = 0; i < call->dot_count; i++) {
        Value written = promise_expression(call->dots[i]);
        if (!is_symbol(written) && !is_string(written)) raise_error(rt, "... must contain names or character strings");
        remove_variable(rt, env, as_string(rt, written));
    }
    for (int64_t i = 0; i < length_of(list); i++) remove_variable(rt, env, string_at(list, i));
    return NIL;
}

static Value list_variables(Call *call) {
    Runtime *rt = call->rt;
    Value names = env_names(rt, place_argument(call, is_missing(call->args[0]) ? 1 : 0, 2), flag_argument(call, 3));
    names = CALL_BASE(rt, "sort", names);
    return is_missing(call->args[4]) ? names : CALL_BASE(rt, "[", names, CALL_BASE(rt, "grepl", call->args[4], names));
}

static Value new_env(Call *call) { return object_value(env_new(call->rt, env_argument(call, 1))); }

static Value root_env(Call *call) {
    const Runtime *rt = call->rt;
    EnvKind kind = call->row->variant;
    return object_value(kind == ENV_GLOBAL ? rt->global : kind == ENV_BASE ? rt->base : rt->empty);
}

static Value parent_env(Call *call) {
    const Env *env = env_argument(call, 0);
    if (!env->parent) raise_error(call->rt, "the empty environment has no parent");
    return object_value(env->parent);
}

static Value set_parent_env(Call *call) {
    Env *env = env_argument(call, 0);
    if (env->kind == ENV_BASE || env->kind == ENV_EMPTY)
        raise_error(call->rt, "cannot change the parent of this environment");
    env_set_parent(call->rt, env, env_argument(call, 1));
    return object_value(env);
}

static Value environment(Call *call) {
    Value f = call->args[0];
    if (is_null(f)) return object_value(call->env);
    return type_of(f) == T_CLOSURE ? object_value(as_closure(f)->env)
                                   : attr_get(call->rt, f, intern(call->rt, ".Environment"));
}

static Value set_environment(Call *call) {
    Runtime *rt = call->rt;
    Value f = call->args[0], changed;
    if (type_of(f) == T_CLOSURE) {
        const Code *code = as_closure(f)->code;
        copy_attributes(rt, changed = closure_new(rt, code_new(rt, code->formals, code->body), env_argument(call, 1)),
                        f);
    } else {
        attr_set(rt, changed = own_argument(call, 0), intern(rt, ".Environment"), call->args[1]);
    }
    return changed;
}

static Value list_to_env(Call *call) {
    Runtime *rt = call->rt;
    if (!is_list(call->args[0])) raise_error(rt, "first argument must be a named list");
    if (length_of(names_of(rt, call->args[0])) != length_of(call->args[0]))
        raise_error(rt, "names(x) must be a character vector of the same length as x");
    Env *env = is_null(call->args[1]) ? env_new(rt, env_argument(call, 2)) : env_argument(call, 1);
    bind_items(rt, call->args[0], env);
    return object_value(env);
}

BUILTINS(environments) = {
    {"get", "x, pos = -1, envir = .optional, mode = \"any\", inherits = TRUE", get, 0,
     "Gives the value of a named variable.", "a <- 2; get(\"a\")"},
    {"exists", "x, where = -1, envir = .optional, mode = \"any\", inherits = TRUE", exists, 0,
     "Tells whether a variable is defined.", "exists(\"sum\"); exists(\"no.such.name\")"},
    {"assign", "x, value, pos = -1, envir = .optional, inherits = FALSE", assign, INVISIBLE,
     "Assigns to a named variable.", "assign(\"a\", 2); a"},
    {"delayedAssign", "x, value, eval.env = .optional, assign.env = .optional", delayed_assign, LAZY | INVISIBLE,
     "Makes a variable whose value is computed at first use.", "delayedAssign(\"a\", { cat(\"now\\n\"); 2 }); a"},
    {"rm", "..., list = NULL, pos = -1, envir = .optional", remove_variables, LAZY | INVISIBLE, "Removes variables.",
     "a <- 1; rm(a); exists(\"a\")"},
    {"ls", "name = .optional, pos = -1, envir = .optional, all.names = FALSE, pattern = .optional, sorted = TRUE",
     list_variables, 0, "Lists the variables of an environment.", "(function(b, a) ls())(1, 2)"},
    {"new.env", "hash = TRUE, parent = .optional, size = 29L", new_env, 0, "Makes an empty environment.",
     "e <- new.env(); e$a <- 1; ls(e)"},
    {"globalenv", "", root_env, 0, "Gives the global environment.", "environmentName(globalenv())", ENV_GLOBAL},
    {"baseenv", "", root_env, 0, "Gives the library's environment.", "environmentName(baseenv())", ENV_BASE},
    {"emptyenv", "", root_env, 0, "Gives the environment that has no parent.", "environmentName(emptyenv())",
     ENV_EMPTY},
    {"parent.env", "env", parent_env, 0, "Gives the environment around another.",
     "parent.env(new.env(parent = emptyenv()))"},
    {"parent.env<-", "env, value", set_parent_env, 0, "Sets the environment around another.",
     "e <- new.env(); parent.env(e) <- emptyenv(); exists(\"sum\", e)"},
    {"environment", "fun = NULL", environment, 0, "Gives a function's environment, or the current one.",
     "f <- local({ a <- 1; function() a }); ls(environment(f))"},
    {"environment<-", "fun, value", set_environment, 0, "Sets a function's environment.",
     "f <- function() a; environment(f) <- list2env(list(a = 3)); f()"},
    {"list2env", "x, envir = NULL, parent = .optional", list_to_env, 0, "Makes variables of a list's items.",
     "list2env(list(a = 1))$a"},
    {0},
};
