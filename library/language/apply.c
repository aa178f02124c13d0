// Calling a function on each element: lapply, vapply and mapply.
#include "frontend/interpreter/interpreter.h"
#include "grammar/parse.h"

// The function's arguments at one step: an element of each sequence, and then those that never change.
typedef struct Stepper {
    Invocation invocation;
    Value *values;
    const Value *sequences;
    int sequence_count;
    Code *element; // X[[i]], for a function that asks how its argument was written
} Stepper;

static const Module written_module = {sizeof(Pin *)};

static Value written_call(Runtime *rt) {
    Pin **pin = module_state(rt, &written_module);
    if (!*pin) {
        Value call = list_at(parse_text(rt, "lapply", "FUN(X[[i]], ...)"), 0);
        call_set_position(rt, call, (Position){NIL});
        *pin = scope_pin(rt, call);
    }
    return (*pin)->value;
}

static Stepper stepper_new(Call *call, Value function, const Value *sequences, Symbol *const *names, int count,
                           Arguments fixed) {
    Runtime *rt = call->rt;
    Value *values = SCRATCH(rt, Value, count + fixed.count), written = written_call(rt);
    Symbol **all_names = names || fixed.names ? scratch_zeros(rt, count + fixed.count, sizeof(Symbol *)) : NULL;
    for (int i = 0; names && i < count; i++) all_names[i] = names[i];
    for (int i = 0; i < fixed.count; i++) {
        values[count + i] = fixed.values[i];
        if (fixed.names) all_names[count + i] = fixed.names[i];
    }
    return (Stepper){{function, {values, all_names, count + fixed.count}, written, call->env},
                     values,
                     sequences,
                     count,
                     code_new(rt, UNBOUND, list_at(written, 1))};
}

static bool wants_promises(Value function) {
    if (type_of(function) != T_CLOSURE) return false;
    const Program *program = as_closure(function)->code->program;
    return !program || program->keeps_promises;
}

static Value step(Runtime *rt, const Stepper *stepper, int64_t i) {
    for (int s = 0; s < stepper->sequence_count; s++) {
        Value sequence = stepper->sequences[s];
        int64_t length = length_of(sequence);
        Value element = element_at(rt, sequence, i < length ? i : i % length);
        // Bare, the empty symbol would count as an argument left out.
        bool is_wrapped = wants_promises(stepper->invocation.function) || is_missing(element);
        stepper->values[s] = is_wrapped ? promise_forced(rt, stepper->element, element) : element;
    }
    if (rt->attention) attend(rt);
    return invoke(rt, &stepper->invocation);
}

static Value as_sequence(Runtime *rt, Value v) {
    return (is_vector(v) || is_null(v)) && !has_class(v) ? v : CALL_BASE(rt, "as.list", v);
}

static Value collect_steps(Runtime *rt, const Stepper *stepper, int64_t count) {
    Value results = vector_new(rt, T_LIST, count);
    for (int64_t i = 0; i < count; i++) {
        Scope scope = scope_open(rt);
        list_set(rt, results, i, step(rt, stepper, i));
        scope_close(rt, scope);
    }
    return results;
}

// ---- All elements at once: see library/arithmetic/lifting/mappings.sam

// An attempt costs as much as calling the function on so many items. After each failure it takes more.
static bool is_worth_lifting(Value function, double items) {
    enum { FEWEST_ITEMS = 1000 };
    if (type_of(function) != T_CLOSURE) return items >= FEWEST_ITEMS;
    return items >= ldexp(FEWEST_ITEMS, 3 * as_closure(function)->code->declines);
}

static Value worth_lifting(Call *call) {
    return logical_value(is_worth_lifting(call->args[0], real_argument(call, 1)));
}

static Value note_declined(Call *call) {
    if (type_of(call->args[0]) == T_CLOSURE) as_closure(call->args[0])->code->declines++;
    return NIL;
}

static Value are_warnings_heard(Call *call) { return logical_value(warnings_are_heard(call->rt)); }

// Calls a function of the library with the arguments that never change, `.f`, `.sequences` and maybe one more.
static Value lifted(Runtime *rt, const char *way, const Stepper *stepper, int64_t count, Field more) {
    const Invocation *invocation = &stepper->invocation;
    int first = stepper->sequence_count, fixed = invocation->arguments.count - first;
    if (first == 0 || !is_number(stepper->sequences[0]) || !is_worth_lifting(invocation->function, (double)count))
        return NIL;
    Symbol *const *given = invocation->arguments.names;
    Field *sequences = SCRATCH(rt, Field, first);
    for (int s = 0; s < first; s++)
        sequences[s] = (Field){given && given[s] ? given[s]->name : "", stepper->sequences[s]};
    Field own[] = {{".f", invocation->function}, {".sequences", named_list(rt, sequences, first)}, more};
    int total = fixed + (more.name ? 3 : 2);
    Value *values = SCRATCH(rt, Value, total);
    Symbol **names = SCRATCH(rt, Symbol *, total);
    for (int i = 0; i < total; i++) {
        values[i] = i < fixed ? stepper->values[first + i] : own[i - fixed].value;
        names[i] = i >= fixed ? intern(rt, own[i - fixed].name) : given ? given[first + i] : NULL;
    }
    return call_base(rt, way, (Arguments){values, names, total});
}

// ---- The builtins

static Value list_of_results(Runtime *rt, const Stepper *stepper, int64_t count) {
    Value results = lifted(rt, ".listLifted", stepper, count, (Field){0});
    return is_null(results) ? collect_steps(rt, stepper, count) : shallow_copy(rt, results);
}

static Value lapply(Call *call) {
    Runtime *rt = call->rt;
    Value function = function_argument(call, 1), sequence = as_sequence(rt, force(rt, call->args[0]));
    Stepper stepper =
        stepper_new(call, function, &sequence, NULL, 1, (Arguments){call->dots, call->dot_names, call->dot_count});
    Value results = list_of_results(rt, &stepper, length_of(sequence));
    attr_set(rt, results, SYM(rt, names), names_of(rt, sequence));
    return results;
}

static Value checked_result(Runtime *rt, Value result, Value pattern, int64_t i) {
    Type wanted = type_of(pattern), type = type_of(result);
    if (length_of(result) != length_of(pattern))
        raise_error(rt, "values must be length %lld,\n but FUN(X[[%lld]]) result is length %lld",
                    (long long)length_of(pattern), (long long)i + 1, (long long)length_of(result));
    if (type != wanted && !(type >= T_LOGICAL && type < wanted && wanted <= T_COMPLEX))
        raise_error(rt, "values must be type '%s',\n but FUN(X[[%lld]]) result is type '%s'", type_name(wanted),
                    (long long)i + 1, type_name(type));
    return coerce(rt, result, wanted);
}

static Value vapply(Call *call) {
    Runtime *rt = call->rt;
    Value function = function_argument(call, 1), sequence = as_sequence(rt, force(rt, call->args[0])),
          pattern = force(rt, call->args[2]);
    if (!is_vector(pattern)) raise_error(rt, "'FUN.VALUE' must be a vector");
    call->args[4] = force(rt, call->args[4]);
    Stepper stepper =
        stepper_new(call, function, &sequence, NULL, 1, (Arguments){call->dots, call->dot_names, call->dot_count});
    int64_t count = length_of(sequence), width = length_of(pattern);
    Value all = lifted(rt, ".cellsLifted", &stepper, count, (Field){".pattern", pattern}),
          row_names = names_of(rt, pattern);
    Value results = is_null(all) ? vector_new(rt, type_of(pattern), count * width) : shallow_copy(rt, list_at(all, 0));
    if (!is_null(all) && is_null(row_names)) row_names = list_at(all, 1);
    for (int64_t i = 0; i < count && is_null(all); i++) {
        Scope scope = scope_open(rt);
        Value result = checked_result(rt, step(rt, &stepper, i), pattern, i);
        copy_cells(rt, results, i * width, result, 0, width);
        if (i == 0 && is_null(row_names)) row_names = names_of(rt, result);
        if (i > 0) scope_close(rt, scope);
    }
    Value names =
        is_null(names_of(rt, sequence)) && is_string(sequence) ? bare_copy(rt, sequence) : names_of(rt, sequence);
    if (!flag_argument(call, 4)) names = row_names = NIL;
    if (width == 1) {
        attr_set(rt, results, SYM(rt, names), names);
    } else if (rank_of(rt, pattern) > 1) {
        attr_set(rt, results, SYM(rt, dim),
                 CALL_BASE(rt, "c", attr_get(rt, pattern, SYM(rt, dim)), count_value(count)));
    } else {
        set_matrix_shape(rt, results, width, count);
        set_dimnames(rt, results, row_names, names);
    }
    return results;
}

static Value mapply(Call *call) {
    Runtime *rt = call->rt;
    if (!is_null(call->args[2]) && !is_list(call->args[2]))
        raise_error(rt, "argument 'MoreArgs' of 'mapply' is not a list");
    Value *sequences = SCRATCH(rt, Value, call->dot_count);
    int64_t longest = 0, shortest = INT64_MAX;
    for (int i = 0; i < call->dot_count; i++) {
        int64_t length = length_of(sequences[i] = as_sequence(rt, call->dots[i]));
        longest = larger(longest, length);
        shortest = smaller(shortest, length);
    }
    if (shortest == 0) longest = 0;
    Stepper stepper = stepper_new(call, function_argument(call, 0), sequences, call->dot_names, call->dot_count,
                                  list_arguments(rt, call->args[2]));
    if (same_value(call->args[3], logical_value(true))) {
        Value simplified = lifted(rt, ".simplifiedLifted", &stepper, longest,
                                  (Field){".use_names", logical_value(flag_argument(call, 4))});
        if (!is_null(simplified)) return simplified;
    }
    Value results = list_of_results(rt, &stepper, longest);
    if (longest > 0 && longest % shortest != 0)
        raise_warning(rt, "longer argument not a multiple of length of shorter");
    if (call->dot_count > 0 && flag_argument(call, 4) && length_of(sequences[0]) == longest) {
        Value names = names_of(rt, sequences[0]);
        attr_set(rt, results, SYM(rt, names),
                 is_null(names) && is_string(sequences[0]) ? bare_copy(rt, sequences[0]) : names);
    }
    if (same_value(call->args[3], logical_value(false)) || longest == 0) return results;
    Value arguments[] = {results, logical_value(is_string(call->args[3]))};
    return call_base(rt, "simplify2array", (Arguments){arguments, (Symbol *[]){NULL, intern(rt, "higher")}, 2});
}

static Value match_fun(Call *call) {
    // The name is looked up from where the function that asks was called.
    const Activation *activation = activation_of(call->rt, call->env);
    Value given = force(call->rt, call->args[0]);
    if (is_function(given)) return given;
    if (activation) call->env = activation->invocation->env;
    return function_argument(call, 0);
}

BUILTINS(mapping) = {
    {"lapply", "X, FUN, ...", lapply, LAZY, "Calls a function on each element, and gives a list.",
     "lapply(c(a = 1, b = 4), sqrt)"},
    {"vapply", "X, FUN, FUN.VALUE, ..., USE.NAMES = TRUE", vapply, LAZY,
     "Calls a function on each element, and gives a vector or matrix of a stated type.",
     "vapply(1:3, function(i) c(i, i^2), numeric(2))"},
    {"mapply", "FUN, ..., MoreArgs = NULL, SIMPLIFY = TRUE, USE.NAMES = TRUE", mapply, 0,
     "Calls a function on the elements of several vectors in step.", "mapply(function(a, b) a + b, 1:3, 4:6)"},
    {"match.fun", "FUN, descend = TRUE", match_fun, LAZY, "Gives a function, or the function of a name.",
     "match.fun(\"+\")(1, 2)"},
    {".isWorthLifting", "f, items", worth_lifting},
    {".noteDeclined", "f", note_declined},
    {".warningsAreHeard", "", are_warnings_heard},
    {0},
};
