// Finding what a closure captures. Too much is harmless, so a name counts unless it is surely the closure's own.
#include "library/workers/captures.h"

#include "frontend/compiler/compiler.h"
#include "frontend/interpreter/interpreter.h"
#include "library/numerics/random/stream.h"
#include "optimizer/node.h"
#include "runtime/buffers/away.h"
#include "runtime/sparse/sparse.h"

enum { STANDARD_COUNT = 3 };
// A longer character vector is data, and not names of functions.
enum { MOST_NAMES = 64 };
// A pending value is computed for the workers only where it takes at most this part of the memory budget.
static const double LARGEST_SHARE = 0.125;

typedef struct Search {
    Runtime *rt;
    Captures found;
    Value wanted;                // for each known environment, another that binds the names found there
    int64_t searched;            // of found.variables
    Numbering opened;            // the environments of which every variable is wanted
    Value methods;               // the functions whose names could be those of S3 methods, as found.variables
    Numbering generics, classes; // symbols
    Value locals;                // a stack of the symbols that the code being read has surely bound
} Search;

static void search_value(Search *search, Value v);
static void search_code(Search *search, Env *env, Value code);

static bool is_noted(const Numbering *set, const void *object) {
    return object && number_of_object(set, object_value(object)) >= 0;
}

// Returns whether it is new.
static bool note(Search *search, Numbering *set, const void *object) {
    if (is_noted(set, object)) return false;
    numbering_add(search->rt, set, object_value(object));
    return true;
}

static void push_variable(Runtime *rt, Value list, Env *env, Symbol *name) {
    list_push(rt, list, object_value(env));
    list_push(rt, list, object_value(name));
}

// ---- Variables

static void list_methods(Search *search, Env *env) {
    const Env *names = env->kind == ENV_GLOBAL ? global_function_names(search->rt) : env;
    for (int64_t i = 0, count = env_place_count(search->rt, names); i < count; i++) {
        Symbol *name = env_bound_name(search->rt, names, i);
        if (name && strchr(name->name + 1, '.') && is_function(env_get_here(search->rt, env, name)))
            push_variable(search->rt, search->methods, env, name);
    }
}

static void reach(Search *search, Env *env) {
    for (; note(search, &search->found.known, env); env = env->parent) {
        list_push(search->rt, search->wanted, object_value(env_new(search->rt, NULL)));
        list_methods(search, env);
    }
}

static void want(Search *search, Env *env, Symbol *name) {
    Runtime *rt = search->rt;
    Env *wanted = as_env(list_at(search->wanted, number_of_object(&search->found.known, object_value(env))));
    if (!is_unbound(env_get_here(rt, wanted, name)) || (env == rt->global && name == random_state_name(rt))) return;
    env_set(rt, wanted, name, NIL);
    push_variable(rt, search->found.variables, env, name);
}

static void want_all(Search *search, Env *env) {
    reach(search, env);
    if (env->kind == ENV_BASE || !note(search, &search->opened, env)) return;
    for (int64_t i = 0, count = env_place_count(search->rt, env); i < count; i++) {
        Symbol *name = env_bound_name(search->rt, env, i);
        if (name) want(search, env, name);
    }
}

static bool is_scripts(const Env *env) {
    while (env->kind == ENV_PLAIN) env = env->parent;
    return env->kind == ENV_GLOBAL;
}

// Code that computes a name may read anything that it can see.
static void want_all_visible(Search *search, Env *env) {
    for (bool sees_script = is_scripts(env); sees_script && env->kind <= ENV_GLOBAL; env = env->parent)
        want_all(search, env);
}

// Returns whether the search for the name goes on to the library.
static bool mention(Search *search, Env *env, Symbol *name, bool as_function) {
    for (; env->kind == ENV_PLAIN || env->kind == ENV_GLOBAL; env = env->parent) {
        Value binding = env_get_here(search->rt, env, name);
        if (is_unbound(binding) || (as_function && !is_function(binding) && !is_promise(binding))) continue;
        want(search, env, name);
        if (is_function(binding)) note(search, &search->generics, name);
        if (is_function(binding) || !as_function) return false;
    }
    return name->entry != NULL;
}

// ---- Code

static bool is_drawing(const Symbol *name) {
    static const char FOLDER[] = "library/graphics/";
    const char *file = library_file_of(name);
    return file && (!strncmp(file, FOLDER, strlen(FOLDER)) || IS_ONE_OF(file, "device", "drawing"));
}

static void mention_in_code(Search *search, Env *env, Symbol *name, bool as_function) {
    static const char *const REFLECTING[] = {"eval",       "evalq",      "eval.parent", "get",         "get0",
                                             "mget",       "exists",     "ls",          "objects",     "source",
                                             "formula",    "as.formula", "update",      "reformulate", "environment",
                                             "globalenv",  ".GlobalEnv", "as.function", "body<-",      "save",
                                             "save.image", NULL};
    static const char *const TIED[] = {"stdin",    "readline", "setwd",      "attach",       "detach",
                                       "runStats", "gcStats",  "Sys.setenv", "Sys.unsetenv", NULL};
    if (!mention(search, env, name, as_function) || !is_scripts(env)) return;
    note(search, &search->generics, name);
    if (is_among(name->name, REFLECTING)) want_all_visible(search, env);
    search->found.must_stay |= as_function && (is_among(name->name, TIED) || is_drawing(name));
}

static bool is_local(const Search *search, Value symbol) {
    for (int64_t i = length_of(search->locals) - 1; i >= 0; i--)
        if (same_value(list_at(search->locals, i), symbol)) return true;
    return false;
}

// For code that may not run: what it binds does not count after it.
static void search_branch(Search *search, Env *env, Value code, Value bound) {
    int64_t depth = length_of(search->locals);
    if (is_symbol(bound)) list_push(search->rt, search->locals, bound);
    search_code(search, env, code);
    vector_resize(search->rt, search->locals, depth);
}

static void search_function(Search *search, Env *env, Value formals, Value body) {
    int64_t depth = length_of(search->locals);
    Value names = is_list(formals) ? names_of(search->rt, formals) : NIL;
    for (int64_t i = 0; i < length_of(names); i++)
        list_push(search->rt, search->locals, symbol_value(search->rt, string_at(names, i)));
    for (int64_t i = 0; i < length_of(names); i++) search_branch(search, env, list_at(formals, i), NIL);
    search_code(search, env, body);
    vector_resize(search->rt, search->locals, depth);
}

static void search_assignment(Search *search, Env *env, Value call) {
    Value target = list_at(call, 1);
    search_code(search, env, list_at(call, 2));
    if (is_symbol(target) && !is_call_of(call, "<<-"))
        list_push(search->rt, search->locals, target);
    else
        search_code(search, env, target);
    for (; is_call(target) && length_of(target) > 1 && is_symbol(list_at(target, 0)); target = list_at(target, 1)) {
        const char *replacer = scratch_printf(search->rt, "%s<-", symbol_name(list_at(target, 0)));
        mention_in_code(search, env, intern(search->rt, replacer), true);
    }
}

static bool computes_function_name(const Search *search, Value call) {
    if (length_of(call) < 2 || (!is_call_of(call, "do.call") && !is_call_of(call, "match.fun"))) return false;
    Value what = list_at(call, 1);
    return is_call(what) ? !is_call_of(what, "function") : is_local(search, what);
}

static void search_call(Search *search, Env *env, Value call) {
    Value head = list_at(call, 0);
    int64_t length = length_of(call);
    if (is_symbol(head)) mention_in_code(search, env, as_symbol(head), true);
    if (computes_function_name(search, call)) want_all_visible(search, env);
    if (is_call_of(call, "function") && length > 2) {
        search_function(search, env, list_at(call, 1), list_at(call, 2));
    } else if (length == 3 && (is_call_of(call, "<-") || is_call_of(call, "=") || is_call_of(call, "<<-"))) {
        search_assignment(search, env, call);
    } else if (length == 4 && is_call_of(call, "for")) {
        search_branch(search, env, list_at(call, 2), NIL);
        search_branch(search, env, list_at(call, 3), list_at(call, 1));
    } else if (is_call_of(call, "{")) {
        for (int64_t i = 1; i < length; i++) search_code(search, env, list_at(call, i));
    } else {
        if (length == 3 && is_call_of(call, "$")) length = 2;
        for (int64_t i = is_symbol(head); i < length; i++) search_branch(search, env, list_at(call, i), NIL);
    }
}

// A string may name a class, or a function as in sapply(x, "f").
static void search_strings(Search *search, Env *env, Value strings, bool are_likely_names) {
    for (int64_t i = 0; length_of(strings) <= MOST_NAMES && i < length_of(strings); i++) {
        const char *text = string_at(strings, i);
        if (!text) continue;
        Symbol *name = are_likely_names ? intern(search->rt, text) : symbol_if_interned(search->rt, text, strlen(text));
        if (!name) continue;
        note(search, &search->classes, name);
        if (mention(search, env, name, true)) note(search, &search->generics, name);
    }
}

static void search_code(Search *search, Env *env, Value code) {
    check_stack(search->rt);
    if (is_symbol(code) && dot_number(as_symbol(code))) code = object_value(SYM(search->rt, dots));
    if (is_symbol(code) && !is_local(search, code)) mention_in_code(search, env, as_symbol(code), false);
    if (is_string(code)) search_strings(search, env, code, true);
    if (is_call(code) && length_of(code) > 0 && is_null(attr_get(search->rt, code, SYM(search->rt, class))))
        search_call(search, env, code);
    else if (!is_symbol(code))
        search_value(search, code);
}

// ---- Values

// Code that is a value has no locals around it, though it may stand inside other code.
static void search_apart(Search *search, Env *env, Value formals, Value body) {
    Value outer = search->locals;
    search->locals = vector_new(search->rt, T_LIST, 0);
    reach(search, env);
    if (is_unbound(formals) && is_call(body))
        search_call(search, env, body);
    else
        search_function(search, env, formals, body);
    search->locals = outer;
}

// One that fails stays a promise, and fails again only where the closure does read it.
static void search_promise(Search *search, Value v) {
    Promise *promise = as_promise(v);
    bool may_jump = is_unbound(promise->value) && has_call_of(search->rt, promise->code->body, "return");
    search->found.must_stay |= may_jump;
    if (is_unbound(promise->value) && !promise->forcing && !may_jump) CALL_BASE(search->rt, ".tryForcing", v);
    if (is_unbound(promise->value))
        search_apart(search, promise->env, NIL, promise->code->body);
    else
        search_value(search, promise->value);
}

static void settle_numbers(Search *search, Value v) {
    if (!is_deferred(v)) return;
    bool fits = node_bytes(as_vector(v)->node) <= LARGEST_SHARE * (double)pool_usage(search->rt->pool).budget;
    Block view;
    if (fits ||
        (node_view(node_resolve(as_vector(v)->node), &view) && block_is_packed(&view) && !buffer_is_away(view.buffer)))
        vector_cells(search->rt, v);
    else
        search->found.must_stay = true;
}

// Returns the environment of a formula, and else the global one.
static Env *search_attributes(Search *search, Value v) {
    Runtime *rt = search->rt;
    Env *env = rt->global;
    Value attributes = as_object(v)->attributes;
    for (int64_t i = 0; i < length_of(attributes); i += 2) {
        const Symbol *name = as_symbol(list_at(attributes, i));
        Value value = list_at(attributes, i + 1);
        if (is_call(v) && is_env(value))
            env = as_env(value);
        else if (name == SYM(rt, class) && is_string(value))
            search_strings(search, env, value, true);
        else if (name != SYM(rt, names) && name != SYM(rt, dimnames))
            search_value(search, value);
    }
    search->found.must_stay |= has_class(v) && inherits(rt, v, "connection");
    return env;
}

static void search_value(Search *search, Value v) {
    Runtime *rt = search->rt;
    if (!is_object(v) || (is_env(v) && is_noted(&search->opened, as_env(v)))) return;
    check_stack(rt);
    Scope scope = scope_open(rt);
    if (is_env(v)) want_all(search, as_env(v));
    Env *env = search_attributes(search, v);
    if (is_number(v)) {
        settle_numbers(search, v);
    } else if (is_string(v)) {
        search_strings(search, env, v, false);
    } else if (is_symbol(v) || (is_call(v) && length_of(v) > 0)) {
        search_apart(search, env, UNBOUND, v);
    } else if (is_list_like(v)) {
        for (int64_t i = 0; i < length_of(v); i++) search_value(search, list_at(v, i));
    } else if (type_of(v) == T_CLOSURE) {
        search->found.fingerprint += (uintptr_t)as_closure(v)->code;
        search_apart(search, as_closure(v)->env, as_closure(v)->code->formals, as_closure(v)->code->body);
    } else if (is_promise(v)) {
        search_promise(search, v);
    } else if (is_object_of(v, T_BUILTIN)) {
        mention_in_code(search, rt->global, intern(rt, as_builtin(v)->row->name), true);
    } else if (type_of(v) == T_EXTERNAL) {
        search->found.must_stay |= !is_sparse(v);
    }
    scope_close(rt, scope);
}

// ---- Methods, which dispatch finds by a name that no code has written

static bool may_be_dispatched(const Search *search, const Symbol *method) {
    for (const char *dot = strchr(method->name + 1, '.'); dot; dot = strchr(dot + 1, '.')) {
        const Symbol *generic = symbol_if_interned(search->rt, method->name, (size_t)(dot - method->name));
        if (is_noted(&search->generics, generic)) return true;
        if (generic && is_drawing(generic)) return false;
        if (is_noted(&search->classes, symbol_if_interned(search->rt, dot + 1, strlen(dot + 1)))) return true;
    }
    return method->entry != NULL;
}

static void search_variables(Search *search) {
    Value variables = search->found.variables, methods = search->methods;
    do {
        for (; search->searched < length_of(variables); search->searched += 2) {
            Scope scope = scope_open(search->rt);
            Env *env = as_env(list_at(variables, search->searched));
            Symbol *name = as_symbol(list_at(variables, search->searched + 1));
            search_value(search, scope_hold(search->rt, env_get_here(search->rt, env, name)));
            scope_close(search->rt, scope);
        }
        for (int64_t i = 0; i < length_of(methods); i += 2)
            if (may_be_dispatched(search, as_symbol(list_at(methods, i + 1))))
                want(search, as_env(list_at(methods, i)), as_symbol(list_at(methods, i + 1)));
    } while (search->searched < length_of(variables));
}

Captures find_captures(Runtime *rt, Value function, Value arguments) {
    Search search = {rt,
                     {standard_environments(rt), .variables = vector_new(rt, T_LIST, 0)},
                     .wanted = vector_new(rt, T_LIST, STANDARD_COUNT),
                     .opened = numbering_new(rt),
                     .methods = vector_new(rt, T_LIST, 0),
                     .generics = numbering_new(rt),
                     .classes = numbering_new(rt),
                     .locals = NIL};
    list_set(rt, search.wanted, 0, object_value(env_new(rt, NULL)));
    list_methods(&search, rt->global);
    reach(&search, rt->global->parent); // what attach() has put there
    search_value(&search, function);
    search_value(&search, arguments);
    search_variables(&search);
    search.found.environment_count = length_of(search.found.known.objects);
    return search.found;
}

// ---- Travel. Every environment exists before any value that refers to it is read.

void pack_captures(ValueWriter *writer, const Captures *captures) {
    put_word(writer, writer->rt->vm->reflects_on_callers);
    put_word(writer, captures->environment_count);
    put_value(writer, object_value(writer->rt->global->parent));
    put_value(writer, captures->variables);
    for (int64_t i = STANDARD_COUNT; i < captures->environment_count; i++) {
        Value env = list_at(captures->known.objects, i);
        put_value(writer, object_value(as_env(env)->parent));
        put_attributes(writer, env);
    }
    for (int64_t i = 0; i < length_of(captures->variables); i += 2)
        put_value(writer, env_get_here(writer->rt, as_env(list_at(captures->variables, i)),
                                       as_symbol(list_at(captures->variables, i + 1))));
}

void unpack_captures(ValueReader *reader, Captures *captures) {
    Runtime *rt = reader->rt;
    rt->vm->reflects_on_callers |= get_word(reader) != 0;
    captures->environment_count = get_word(reader);
    for (int64_t i = STANDARD_COUNT; i < captures->environment_count; i++)
        numbering_add(rt, &captures->known, object_value(env_new(rt, rt->empty)));
    env_set_parent(rt, rt->global, as_env(get_value(reader)));
    Value variables = get_value(reader);
    for (int64_t i = STANDARD_COUNT; i < captures->environment_count; i++) {
        Value env = list_at(captures->known.objects, i);
        env_set_parent(rt, as_env(env), as_env(get_value(reader)));
        get_attributes(reader, env);
    }
    for (int64_t i = 0; i < length_of(variables); i += 2) {
        push_variable(rt, captures->variables, as_env(list_at(variables, i)), as_symbol(list_at(variables, i + 1)));
        env_set(rt, as_env(list_at(variables, i)), as_symbol(list_at(variables, i + 1)), get_value(reader));
    }
}

void drop_captures(Runtime *rt, const Captures *captures) {
    env_set_parent(rt, rt->global, rt->base);
    for (int64_t i = 0; i + 1 < length_of(captures->variables); i += 2)
        env_remove(rt, as_env(list_at(captures->variables, i)), as_symbol(list_at(captures->variables, i + 1)));
}
