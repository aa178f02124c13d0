// Code as data: evaluating it, substituting in it, and taking functions apart.
#include <string.h>

#include "library/language/environments.h"

static Env *eval_env(const Call *call) {
    Value where = call->args[1];
    if (!is_list(where) && !is_null(where)) return env_argument(call, 1);
    Env *env = env_new(call->rt, is_null(call->args[2]) ? call->rt->base : env_argument(call, 2));
    bind_items(call->rt, where, env);
    return env;
}

static Value eval(Call *call) {
    Runtime *rt = call->rt;
    Value code = call->args[0], result = NIL;
    Env *env = eval_env(call);
    set_visible(rt, true);
    if (type_of(code) != T_EXPRESSION)
        return is_call(code) || is_symbol(code) ? evaluate_as_call(rt, call->invocation, code, env) : code;
    for (int64_t i = 0; i < length_of(code); i++)
        result = evaluate_as_call(rt, call->invocation, list_at(code, i), env);
    return result;
}

static Value source(Call *call) {
    Runtime *rt = call->rt;
    const char *text = string_argument(call, 1);
    Value file = source_new(rt, string_argument(call, 0), text, strlen(text));
    Value value = run_statements(rt, file, env_argument(call, 2), flag_argument(call, 3));
    return LIST_OF(rt, {"value", value}, {"visible", logical_value(is_visible(rt))});
}

static Value with_visible(Call *call) {
    set_visible(call->rt, true);
    Value value = force(call->rt, call->args[0]);
    return LIST_OF(call->rt, {"value", value}, {"visible", logical_value(is_visible(call->rt))});
}

// A call that is built item by item.
typedef struct CallBuilder {
    Runtime *rt;
    Value call, tags;
    bool has_tags;
} CallBuilder;

static CallBuilder begin_call(Runtime *rt) { return (CallBuilder){rt, call_new(rt, 0), vector_new(rt, T_STRING, 0)}; }

static void add_item(CallBuilder *builder, const char *tag, Value item) {
    list_push(builder->rt, builder->call, item);
    vector_resize(builder->rt, builder->tags, length_of(builder->call));
    string_set(builder->rt, builder->tags, length_of(builder->call) - 1, tag ? tag : "");
    builder->has_tags |= tag && *tag;
}

static Value finish_call(const CallBuilder *builder) {
    if (builder->has_tags) attr_set(builder->rt, builder->call, SYM(builder->rt, names), builder->tags);
    return builder->call;
}

static const char *tag_at(Runtime *rt, Value list, int64_t i) {
    Value tags = names_of(rt, list);
    return is_null(tags) ? NULL : string_at(tags, i);
}

// Where `item` is `...` and env binds it, adds what was written for each of its arguments.
static bool add_dots(CallBuilder *builder, Value item, Env *env) {
    Runtime *rt = builder->rt;
    Value dots = same_value(item, object_value(SYM(rt, dots))) ? env_get_here(rt, env, SYM(rt, dots)) : UNBOUND;
    for (int64_t i = 0; is_object_of(dots, T_DOTS) && i < length_of(dots); i++)
        add_item(builder, tag_at(rt, dots, i), promise_expression(list_at(dots, i)));
    return is_missing(dots) || is_object_of(dots, T_DOTS);
}

static Value substitute_in(Runtime *rt, Value code, Env *env) {
    if (is_symbol(code)) {
        Value binding = env_get_here(rt, env, as_symbol(code));
        return is_unbound(binding) || is_missing(binding) || type_of(binding) == T_DOTS ? code
                                                                                        : promise_expression(binding);
    }
    if (!is_call(code)) return code;
    check_stack(rt);
    CallBuilder builder = begin_call(rt);
    for (int64_t i = 0; i < length_of(code); i++)
        if (!add_dots(&builder, list_at(code, i), env))
            add_item(&builder, tag_at(rt, code, i), substitute_in(rt, list_at(code, i), env));
    call_set_position(rt, builder.call, call_position(code));
    return finish_call(&builder);
}

static Value substitute(Call *call) {
    Runtime *rt = call->rt;
    Value code = is_missing(call->args[0]) ? MISSING : promise_expression(call->args[0]),
          where = force(rt, call->args[1]);
    Env *env = is_list(where) ? env_new(rt, rt->empty) : env_argument(call, 1);
    if (is_list(where)) bind_items(rt, where, env);
    if (same_value(code, object_value(SYM(rt, dots)))) return code;
    return env->kind == ENV_GLOBAL ? code : substitute_in(rt, code, env);
}

static Value expression(Call *call) {
    Value result = coerce(call->rt, dots_list(call), T_EXPRESSION);
    for (int i = 0; i < call->dot_count; i++) list_set(call->rt, result, i, promise_expression(call->dots[i]));
    return result;
}

// Values are passed as they are, so a long list of large arguments costs no compiling.
static Value do_call(Call *call) {
    Runtime *rt = call->rt;
    Value list = call->args[1], what = call->args[0];
    if (!is_list(list) && !is_null(list) && type_of(list) != T_EXPRESSION)
        raise_error(rt, "second argument must be a list");
    if (!is_function(what) && !is_string(what)) raise_error(rt, "'what' must be a function or character string");
    Env *env = call->env = env_argument(call, 3);
    Value function = function_argument(call, 0), *values = SCRATCH(rt, Value, length_of(list));
    bool quotes = flag_argument(call, 2);
    CallBuilder written = begin_call(rt);
    add_item(&written, NULL, is_string(what) ? symbol_value(rt, string_at(what, 0)) : function);
    for (int64_t i = 0; i < length_of(list); i++) {
        Value item = list_at(list, i);
        add_item(&written, tag_at(rt, list, i), item);
        values[i] =
            (is_call(item) || is_symbol(item)) && !quotes ? promise_new(rt, code_new(rt, UNBOUND, item), env) : item;
    }
    Arguments arguments = {values, list_arguments(rt, list).names, (int)length_of(list)};
    return invoke(rt, &(Invocation){function, arguments, finish_call(&written), env});
}

static Value formals_of(Value function) {
    if (!is_function(function)) return NIL;
    return type_of(function) == T_CLOSURE ? as_closure(function)->code->formals : as_builtin(function)->formals;
}

static Value formals(Call *call) { return formals_of(call->args[0]); }
static Value body(Call *call) {
    return type_of(call->args[0]) == T_CLOSURE ? as_closure(call->args[0])->code->body : NIL;
}

static Value make_function(Call *call) {
    Runtime *rt = call->rt;
    Value given = length_of(call->args[0]) == 0 ? NIL : call->args[0], names = names_of(rt, given);
    bool is_valid = is_null(given) || (is_list(given) && !is_null(names));
    for (int64_t i = 0; is_valid && i < length_of(names); i++) is_valid = string_at(names, i) && *string_at(names, i);
    if (!is_valid) raise_error(rt, "invalid formal argument list for \"as.function\"");
    return closure_new(rt, code_new(rt, given, call->args[1]), env_argument(call, 2));
}

// The call with each argument under its formal's full name, in the formals' order.
static Value match_call(Call *call) {
    Runtime *rt = call->rt;
    Value written = call->args[1], symbols = formal_symbols(rt, formals_of(call->args[0]));
    if (!is_call(written) || length_of(written) == 0) raise_invalid_argument(call, 1);
    CallBuilder given = begin_call(rt), matched = begin_call(rt);
    for (int64_t i = 1; i < length_of(written); i++)
        if (!add_dots(&given, list_at(written, i), env_argument(call, 3)))
            add_item(&given, tag_at(rt, written, i), list_at(written, i));
    Value items = finish_call(&given);
    Arguments arguments = list_arguments(rt, items);
    int dots_index = (int)length_of(symbols) - 1;
    while (dots_index >= 0 && as_symbol(list_at(symbols, dots_index)) != SYM(rt, dots)) dots_index--;
    int32_t *places = SCRATCH(rt, int32_t, arguments.count);
    Match match = match_arguments(symbols, dots_index, arguments, places);
    if (match.problem != MATCH_OK) raise_mismatch(rt, &(Invocation){call->args[0], arguments, written}, match);
    add_item(&matched, NULL, list_at(written, 0));
    for (int f = 0; f < length_of(symbols); f++) {
        CallBuilder dots = begin_call(rt), *into = f == dots_index && !flag_argument(call, 2) ? &dots : &matched;
        for (int i = 0; i < arguments.count; i++)
            if (places[i] == (f == dots_index ? PLACE_IN_DOTS : f) && !is_missing(list_at(items, i)))
                add_item(into, f == dots_index ? tag_at(rt, items, i) : symbol_name(list_at(symbols, f)),
                         list_at(items, i));
        if (length_of(dots.call) > 0) add_item(&matched, "...", coerce(rt, finish_call(&dots), T_LIST));
    }
    return finish_call(&matched);
}

static Value from_package(Call *call) {
    Runtime *rt = call->rt;
    Value package = string_value(rt, as_string(rt, promise_expression(call->args[0])));
    const char *name = as_string(rt, promise_expression(call->args[1]));
    CALL_BASE(rt, ".needPackage", package);
    Value value = name ? env_get_here(rt, rt->base, intern(rt, name)) : UNBOUND;
    if (is_unbound(value)) raise_unsupported(rt, "%s::%s", string_at(package, 0), name ? name : "NA");
    return value;
}

BUILTINS(code_as_data) = {
    {"eval", "expr, envir = .optional, enclos = .optional", eval, SETS_VISIBLE,
     "Evaluates code in an environment or a list.", "eval(quote(a + 1), list(a = 2))"},
    {"withVisible", "x", with_visible, LAZY, "Gives a value, and whether it would print.", "withVisible(invisible(1))"},
    {"substitute", "expr = .optional, env = .optional", substitute, LAZY,
     "Gives code with its variables replaced by what was written for them.", "(function(x) substitute(x + 1))(a * b)"},
    {"expression", "...", expression, LAZY, "Makes a vector of unevaluated code.", "expression(a + 1, b)[[1]]"},
    {"do.call", "what, args, quote = FALSE, envir = .optional", do_call, SETS_VISIBLE,
     "Calls a function with a list of arguments.", "do.call(paste, list(\"a\", \"b\", sep = \"-\"))"},
    {"::", "pkg, name", from_package, LAZY, "Gives a function of the library, whatever the script has defined.",
     "base::sum(1:3)"},
    {".formals", "fun", formals},
    {".body", "fun", body},
    {".makeFunction", "formals = NULL, body = .optional, envir = .optional", make_function},
    {".matchCall", "definition, call, expand.dots, envir", match_call},
    {".runSource", "name, text, envir, echo", source},
    {0},
};
