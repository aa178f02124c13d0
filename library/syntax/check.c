// Finds, without running a script, the functions, variables, arguments and packages that it uses and samsara lacks.
// A name that the script binds anywhere counts as defined everywhere, so what is reported is almost surely missing.
#include <string.h>

#include "frontend/builtin.h"
#include "frontend/vm.h"
#include "grammar/parse.h"

typedef struct Checker {
    Runtime *rt;
    Env *bound;    // what the script defines
    Env *reported; // each message is given once
    Value findings;
    Position position;      // of the innermost call
    bool imports_variables; // whose names it does not tell
} Checker;

static const char *name_in(Value v) {
    if (is_symbol(v)) return symbol_name(v);
    return is_string(v) && length_of(v) == 1 && string_at(v, 0) ? string_at(v, 0) : "";
}

static const char *callee(Value call) { return is_call(call) ? name_in(list_at(call, 0)) : ""; }

static bool is_assignment(Value code) { return length_of(code) == 3 && IS_ONE_OF(callee(code), "<-", "<<-", "="); }

// ---- What the script defines

static void bind(Checker *checker, const char *name) {
    if (*name) env_set(checker->rt, checker->bound, intern(checker->rt, name), NIL);
}

static void gather_bindings(Checker *checker, Value code) {
    Runtime *rt = checker->rt;
    if (!is_list_like(code)) return;
    check_stack(rt);
    Value formals = is_list(code) ? names_of(rt, code) : NIL;
    for (int64_t i = 0; i < length_of(formals); i++) bind(checker, string_at(formals, i));
    if (length_of(code) > 1 && IS_ONE_OF(callee(code), "<-", "<<-", "=", "for", "assign", "delayedAssign"))
        bind(checker, name_in(list_at(code, 1)));
    if (IS_ONE_OF(callee(code), "attach", "load", "source", "list2env")) checker->imports_variables = true;
    for (int64_t i = 0; i < length_of(code); i++) gather_bindings(checker, list_at(code, i));
}

// ---- What it uses

static void report(Checker *checker, const char *message) {
    Runtime *rt = checker->rt;
    Symbol *key = intern(rt, message);
    if (!is_unbound(env_get_here(rt, checker->reported, key))) return;
    env_set(rt, checker->reported, key, NIL);
    Position at = checker->position;
    const char *line = scratch_printf(rt, "%s:%d:%d: %s", source_name(at.source), at.line, at.column, message);
    list_push(rt, checker->findings, string_value(rt, line));
}

static bool is_scripts_own(const Checker *checker, const char *name) {
    return !is_unbound(env_get_here(checker->rt, checker->bound, intern(checker->rt, name)));
}

static void check_name(Checker *checker, const char *name, const char *role) {
    Runtime *rt = checker->rt;
    if (!*name || strncmp(name, "..", 2) == 0 || is_scripts_own(checker, name)) return;
    if (IS_ONE_OF(name, ".Generic", ".Method", ".Random.seed")) return;
    if (is_unbound(env_get(rt, rt->global, intern(rt, name), NULL)))
        report(checker, scratch_printf(rt, "samsara has no %s '%s'", role, name));
}

static bool takes_tag(Value formals, const char *tag) {
    for (int64_t i = 0; i < length_of(formals); i++)
        if (strcmp(string_at(formals, i), "...") == 0 || strncmp(string_at(formals, i), tag, strlen(tag)) == 0)
            return true;
    return false;
}

static Value formal_names(Runtime *rt, Value function) {
    return names_of(rt, type_of(function) == T_CLOSURE ? as_closure(function)->code->formals
                                                       : as_builtin(function)->formals);
}

// Whether one of the library's methods for a generic builtin has a formal of this very name.
static bool is_methods_tag(Runtime *rt, Value function, const char *tag) {
    if (type_of(function) != T_BUILTIN || !(as_builtin(function)->row->flags & GENERIC)) return false;
    const char *prefix = scratch_printf(rt, "%s.", as_builtin(function)->row->name);
    Value names = library_names(rt);
    for (int64_t i = 0; i < length_of(names); i++) {
        if (strncmp(string_at(names, i), prefix, strlen(prefix)) != 0) continue;
        Value method = find_function(rt, rt->base, intern(rt, string_at(names, i)));
        Value formals = is_unbound(method) ? NIL : formal_names(rt, method);
        for (int64_t k = 0; k < length_of(formals); k++)
            if (strcmp(string_at(formals, k), tag) == 0) return true;
    }
    return false;
}

static void check_tags(Checker *checker, Value call, const char *name) {
    Runtime *rt = checker->rt;
    Value tags = names_of(rt, call);
    if (is_null(tags) || !*name || is_scripts_own(checker, name)) return;
    Value function = find_function(rt, rt->base, intern(rt, name));
    if (is_unbound(function)) return;
    Value formals = formal_names(rt, function);
    for (int64_t i = 1; i < length_of(tags); i++)
        if (*string_at(tags, i) && !takes_tag(formals, string_at(tags, i)) &&
            !is_methods_tag(rt, function, string_at(tags, i)))
            report(checker, scratch_printf(rt, "samsara's %s() has no argument '%s'", name, string_at(tags, i)));
}

static bool check_package(Checker *checker, const char *name) {
    if (!*name || as_logical(checker->rt, CALL_BASE(checker->rt, "requireNamespace", string_value(checker->rt, name))))
        return true;
    report(checker, scratch_printf(checker->rt, "samsara has no package '%s'", name));
    return false;
}

static void check_code(Checker *checker, Value code, bool with_variables);

static void check_arguments(Checker *checker, Value call, int64_t first, bool with_variables) {
    // Only a name stands after these two.
    int64_t end = length_of(call) == 3 && IS_ONE_OF(callee(call), "$", "@") ? 2 : length_of(call);
    for (int64_t i = first; i < end; i++) check_code(checker, list_at(call, i), with_variables);
}

// f(g(x), i) <- v calls `f<-` and `g<-`.
static void check_target(Checker *checker, Value target, bool with_variables) {
    for (; *callee(target) && length_of(target) > 1; target = list_at(target, 1)) {
        check_name(checker, scratch_printf(checker->rt, "%s<-", callee(target)), "function");
        check_arguments(checker, target, 2, with_variables);
    }
}

static void check_call(Checker *checker, Value call, bool with_variables) {
    const char *name = callee(call);
    if (length_of(call) == 3 && IS_ONE_OF(name, "::", ":::")) {
        if (check_package(checker, name_in(list_at(call, 1)))) check_name(checker, name_in(list_at(call, 2)), "object");
    } else if (length_of(call) > 1 && IS_ONE_OF(name, "library", "require")) {
        check_package(checker, name_in(list_at(call, 1)));
    } else if (is_assignment(call)) {
        check_target(checker, list_at(call, 1), with_variables);
        check_code(checker, list_at(call, 2), with_variables);
    } else {
        if (*name) check_name(checker, name, "function");
        check_tags(checker, call, name);
        if (IS_ONE_OF(name, "~", "quote", "bquote", "substitute", "expression", "alist")) return;
        // These look among the columns of their data, or bind names of their own.
        bool masks = IS_ONE_OF(name, "with", "within", "subset", "transform", "curve", "lm", "glm");
        check_arguments(checker, call, *name != '\0', with_variables && !masks);
    }
}

static void check_code(Checker *checker, Value code, bool with_variables) {
    check_stack(checker->rt);
    Scope scope = scope_open(checker->rt);
    Position outer = checker->position;
    if (is_call(code)) {
        checker->position = call_position(code);
        check_call(checker, code, with_variables);
    } else if (is_list(code)) {
        check_arguments(checker, code, 0, with_variables);
    } else if (is_symbol(code) && with_variables) {
        check_name(checker, symbol_name(code), "object");
    }
    checker->position = outer;
    scope_close(checker->rt, scope);
}

static Value check_script(Call *call) {
    Runtime *rt = call->rt;
    const char *name = string_argument(call, 0), *text = string_argument(call, 1);
    Value source = source_new(rt, name, text, strlen(text));
    Parsed parsed = parse_source(rt, source);
    if (parsed.error) return parse_text(rt, name, text);
    Checker checker = {rt, env_new(rt, rt->empty), env_new(rt, rt->empty), vector_new(rt, T_LIST, 0)};
    gather_bindings(&checker, parsed.expressions);
    for (int64_t i = 0; i < length_of(parsed.expressions); i++) {
        checker.position = (Position){source, parsed.lines[i], 1};
        check_code(&checker, list_at(parsed.expressions, i), !checker.imports_variables);
    }
    return coerce(rt, checker.findings, T_STRING);
}

BUILTINS(check) = {
    {".checkScript", "name, text", check_script},
    {0},
};
