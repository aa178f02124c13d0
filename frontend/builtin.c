// How the handlers of builtins read and check their arguments.
#include <string.h>

#include "frontend/interpreter/interpreter.h"

// Only call_site() knows who else holds an argument, and it marks the calls where it holds each one itself.
Value own_argument(Call *call, int index) {
    Value v = call->args[index];
    const Invocation *invocation = call->invocation;
    if (!is_boxed_vector(v) || !invocation) return shallow_copy(call->rt, v);
    bool is_target = call->owns_first && same_value(v, invocation->arguments.values[0]);
    bool is_temporary = invocation->gives_up_arguments && as_object(v)->refs == 1;
    for (int i = 0; is_temporary && i < invocation->arguments.count; i++)
        if (same_value(v, invocation->arguments.values[i])) return v;
    return is_target ? v : shallow_copy(call->rt, v);
}

void raise_invalid_argument(const Call *call, int index) {
    raise_error(call->rt, "invalid '%s' argument", symbol_name(list_at(call->function->formal_symbols, index)));
}

static Value single_argument(const Call *call, int index) {
    Value v = call->args[index];
    if (!is_atomic(v) || length_of(v) != 1) raise_invalid_argument(call, index);
    return v;
}

double real_argument(const Call *call, int index) {
    double x = as_real(call->rt, single_argument(call, index));
    if (isnan(x)) raise_invalid_argument(call, index);
    return x;
}

int32_t integer_argument(const Call *call, int index) {
    int32_t x = real_to_int(real_argument(call, index));
    if (x == NA_INT) raise_invalid_argument(call, index);
    return x;
}

int64_t count_argument(const Call *call, int index) {
    double x = real_argument(call, index);
    if (x <= -1 || x > LONGEST_VECTOR) raise_invalid_argument(call, index);
    return (int64_t)x;
}

bool flag_argument(const Call *call, int index) {
    int32_t flag = as_logical(call->rt, single_argument(call, index));
    if (flag == NA_INT) raise_invalid_argument(call, index);
    return flag;
}

const char *string_argument(const Call *call, int index) {
    Value v = single_argument(call, index);
    if (!is_string(v) || !string_at(v, 0)) raise_invalid_argument(call, index);
    return string_at(v, 0);
}

int choice_argument(const Call *call, int index, const char *const *choices) {
    Value v = call->args[index];
    int count = 0, found = -1, partial_count = 0;
    while (choices[count]) count++;
    if (is_missing(v) || is_null(v) || (is_string(v) && count > 1 && length_of(v) == count)) return 0;
    const char *given = string_argument(call, index);
    for (int i = 0; i < count; i++) {
        if (!strcmp(choices[i], given)) return i;
        if (strncmp(choices[i], given, strlen(given)) != 0) continue;
        found = i;
        partial_count++;
    }
    if (partial_count == 1) return found;
    Text list = text_new(call->rt);
    for (int i = 0; i < count; i++) text_printf(&list, "%s“%s”", i ? ", " : "", choices[i]);
    raise_error(call->rt, "'arg' should be one of %s", list.chars);
}

Value function_argument(const Call *call, int index) {
    Runtime *rt = call->rt;
    Value v = force(rt, call->args[index]);
    if (is_function(v)) return v;
    // A variable that hides a function, as in t <- 1; sapply(x, t), stands for that function.
    for (int i = 0; !is_string(v) && !is_symbol(v) && i < call->invocation->arguments.count; i++)
        if (call->invocation->places[i] == index) v = argument_expression(call->invocation, i);
    if (!is_symbol(v) && !(is_string(v) && length_of(v) == 1 && string_at(v, 0)))
        raise_error(rt, "'%s' is not a function, character or symbol",
                    symbol_name(list_at(call->function->formal_symbols, index)));
    Symbol *name = intern(rt, as_string(rt, v));
    Value function = find_function(rt, call->env, name);
    if (is_unbound(function)) function = find_function(rt, rt->global, name);
    if (is_unbound(function)) raise_error(rt, "object '%s' of mode 'function' was not found", name->name);
    return function;
}

Value dots_names(const Call *call) {
    if (!call->dot_names) return NIL;
    Value names = vector_new(call->rt, T_STRING, call->dot_count);
    for (int i = 0; i < call->dot_count; i++)
        if (call->dot_names[i]) string_set(call->rt, names, i, call->dot_names[i]->name);
    return names;
}

Value dots_list(const Call *call) {
    Value list = vector_new(call->rt, T_LIST, call->dot_count);
    for (int i = 0; i < call->dot_count; i++) list_set(call->rt, list, i, call->dots[i]);
    if (call->dot_names) attr_set(call->rt, list, SYM(call->rt, names), dots_names(call));
    return list;
}

Value dot_expression(const Call *call, int index) {
    const Invocation *invocation = call->invocation;
    // Where every argument is in `...`, as for a long do.call(cbind, ...), there is nothing to skip.
    int i = invocation->arguments.count == call->dot_count ? index : 0;
    for (int seen = i; invocation->places[i] != PLACE_IN_DOTS || seen++ < index;) i++;
    return invocation->operands || is_promise(invocation->arguments.values[i]) ? argument_expression(invocation, i)
                                                                               : NIL;
}
