// Single elements: x[[...]], x$name, and assignment to both.
#include "frontend/vm.h"
#include "library/vectors/indexing/assign.h"
#include "library/vectors/lazy.h"
#include "library/vectors/ordering/lookup.h"
#include "library/vectors/tiny.h"

// One step of an index, along something of this length and with these names.
typedef struct Step {
    Value index;
    int64_t level;
    bool exact, assigning;
} Step;

static int64_t numbered_place(Runtime *rt, Step step, double number, int64_t length) {
    bool is_real = type_of(step.index) == T_REAL;
    if (number > 0 && (number >= 1 || is_real))
        return number < LONGEST_VECTOR ? (int64_t)(number - 1) : (int64_t)LONGEST_VECTOR;
    if (length == 2 && number < 0 && number > -3) return (int64_t)(2 + number);
    bool too_few = number == 0 || length < 2;
    if (is_real && !step.assigning && number != 0) raise_error(rt, "invalid negative subscript in get1index <real>");
    const char *where = !is_real ? "integerOneIndex" : step.assigning ? "OneIndex <real>" : "get1index <real>";
    if (!is_real && !step.assigning && number == 0) where = "get1index <integer>";
    raise_error(rt, "attempt to select %s than one element in %s", too_few ? "less" : "more", where);
}

// It may lie past the end. NA and an unknown name give NO_PLACE.
static int64_t step_place(Runtime *rt, Step step, int64_t length, Value names) {
    Value index = step.index;
    if (is_string(index) || type_of(index) == T_SYMBOL) {
        const char *name = is_string(index) ? string_at(index, step.level) : symbol_name(index);
        return step.exact ? find_name(rt, names, name) : find_partial_name(rt, names, name);
    }
    if (!is_number(index)) raise_subscript_type(rt, index);
    double number = is_unboxed(index) ? as_real(rt, index) : reals(rt, index)[step.level];
    return isnan(number) ? NO_PLACE : numbered_place(rt, step, number, length);
}

static int64_t place_in(Runtime *rt, Step step, Value x) {
    return step_place(rt, step, length_of(x), is_number(step.index) ? NIL : names_of(rt, x));
}

static int64_t array_place(Runtime *rt, Value x, const Value *indices, Step step) {
    Extents extents = extents_of(rt, x);
    int64_t place = 0, stride = 1;
    for (int axis = 0; axis < extents.rank; axis++) {
        step.index = indices[axis];
        if (is_missing(step.index)) raise_subscript_type(rt, step.index);
        if (length_of(step.index) != 1)
            raise_error(rt, "attempt to select %s than one element in get1index",
                        length_of(step.index) ? "more" : "less");
        int64_t along = step_place(rt, step, extents.of[axis], is_bare(x) ? NIL : axis_names(rt, x, axis));
        if (along == NO_PLACE || along >= extents.of[axis]) return NO_PLACE;
        place += along * stride;
        stride *= extents.of[axis];
    }
    return place;
}

static Symbol *variable_name(Runtime *rt, const Call *call, const char *complaint) {
    if (call->dot_count != 1 || !is_string(call->dots[0]) || length_of(call->dots[0]) != 1)
        raise_error(rt, "%s", complaint);
    const char *name = string_at(call->dots[0], 0);
    if (name && !*name) raise_error(rt, "attempt to use zero-length variable name");
    return intern(rt, name ? name : "NA");
}

static Value variable_in(Runtime *rt, Value env, Symbol *name) {
    Value value = env_get_here(rt, as_env(env), name);
    return is_unbound(value) ? NIL : force(rt, value);
}

// ---- Reading

static Value element_of(Runtime *rt, Value x, int64_t place) {
    if (is_list_like(x)) return list_at(x, place);
    Value element = is_deferred(x) ? lazy_element(rt, x, place) : element_at(rt, x, place);
    if (!is_factor(rt, x)) return element;
    element = boxed(rt, element);
    keep_factor(rt, element, x);
    return element;
}

// The place of the item that an index which is not the last one steps into.
static int64_t inner_place(Runtime *rt, Value x, Step step) {
    if (!is_list_like(x) && step.level) raise_error(rt, "recursive indexing failed at level %d\n", (int)step.level);
    if (!is_list_like(x)) raise_error(rt, "attempt to select more than one element in vectorIndex");
    int64_t place = place_in(rt, step, x);
    if (place == NO_PLACE || place >= length_of(x))
        raise_error(rt, step.level ? "recursive indexing failed at level %d\n" : "no such index at level %d\n",
                    (int)step.level + (step.level == 0));
    return place;
}

static Value nested_element(Runtime *rt, Value x, Step step) {
    if (is_missing(step.index)) raise_subscript_type(rt, step.index);
    if (length_of(step.index) == 0) raise_error(rt, "attempt to select less than one element in get1index");
    for (; step.level < length_of(step.index) - 1; step.level++) x = list_at(x, inner_place(rt, x, step));
    if (!is_vector(x) && !is_call(x) && !is_null(x)) raise_not_subsettable(rt, x);
    int64_t place = place_in(rt, step, x);
    if (place == NO_PLACE && (is_list_like(x) || is_null(x))) return NIL;
    if (place == NO_PLACE || place >= length_of(x)) raise_out_of_bounds(rt);
    return element_of(rt, x, place);
}

static Value extract_element(Call *call) {
    Runtime *rt = call->rt;
    Value x = call->args[0];
    if (is_null(x)) return NIL;
    if (call->dot_count == 0) raise_error(rt, "no index specified");
    if (is_env(x)) return variable_in(rt, x, variable_name(rt, call, "wrong arguments for subsetting an environment"));
    if (!is_vector(x) && !is_call(x)) raise_not_subsettable(rt, x);
    Step step = {.index = call->dots[0], .exact = as_logical(rt, call->args[2]) == 1};
    if (call->dot_count == 1) return nested_element(rt, x, step);
    if (call->dot_count != extents_of(rt, x).rank) raise_error(rt, "incorrect number of subscripts");
    int64_t place = array_place(rt, x, call->dots, step);
    if (place == NO_PLACE) raise_out_of_bounds(rt);
    return element_of(rt, x, place);
}

static const char *field_name(const Call *call) {
    Value name = call->args[1];
    if (is_symbol(name)) return symbol_name(name);
    if (!is_string(name) || length_of(name) != 1) raise_subscript_type(call->rt, name);
    return string_at(name, 0) ? string_at(name, 0) : "NA";
}

static Value extract_field(Call *call) {
    Runtime *rt = call->rt;
    Value x = call->args[0];
    if (is_env(x)) return variable_in(rt, x, intern(rt, field_name(call)));
    if (is_atomic(x)) raise_error(rt, "$ operator is invalid for atomic vectors");
    if (!is_list_like(x) && !is_null(x)) raise_not_subsettable(rt, x);
    int64_t place = find_partial_name(rt, names_of(rt, x), field_name(call));
    return place == NO_PLACE ? NIL : list_at(x, place);
}

// ---- Writing

static void check_atomic_element(Runtime *rt, Value x, Value value) {
    if (is_list_like(x) || is_null(x)) return;
    if (length_of(value) == 0) raise_error(rt, "replacement has length zero");
    if (length_of(value) > 1) raise_error(rt, "more elements supplied than there are to replace");
    if (!is_vector(value))
        raise_error(rt, "incompatible types (from %s to %s) in subassignment type fix", type_name(type_of(value)),
                    type_name(type_of(x)));
}

// A place past the end lengthens x, and then gets the name where there is one.
static Value store_element(Call *call, Value x, int64_t place, const char *const *name, Value value) {
    Runtime *rt = call->rt;
    int64_t length = length_of(x);
    if (is_null(value)) return place < length ? without_items(rt, x, (Subscript){run_of(place, 1)}) : x;
    Type type = is_null(x) ? T_LIST : is_list_like(x) ? type_of(x) : wider_type(type_of(x), type_of(value));
    Value cell = type < T_LIST ? as_cells_of(rt, value, type) : value;
    x = writable_as(call, x, type);
    if (place >= length) stretch(rt, x, place + 1);
    if (place >= length && name) name_new_cell(rt, x, place, *name);
    if (type >= T_LIST)
        list_set(rt, x, place, cell);
    else
        scatter_grid(rt, x, column_grid(run_of(place, 1), length_of(x)), cell);
    if (type == T_STRING) strings_compact(rt, x);
    return x;
}

static Value store_named(Call *call, Value x, const char *name, Value value) {
    int64_t place = find_name(call->rt, names_of(call->rt, x), name);
    return store_element(call, x, place == NO_PLACE ? length_of(x) : place, &name, value);
}

static Value store_nested(Call *call, Value x, Step step, Value value) {
    Runtime *rt = call->rt;
    check_stack(rt);
    if (is_call(x)) return restored_call(rt, store_nested(call, relisted(rt, x, T_LIST), step, value), x);
    if (!is_vector(x) && !is_null(x)) raise_not_subsettable(rt, x);
    if (step.level < length_of(step.index) - 1) {
        if (!is_list_like(x) && !step.level) raise_error(rt, "attempt to select more than one element in vectorIndex");
        int64_t place = inner_place(rt, x, step);
        step.level++;
        return store_element(call, x, place, NULL, store_nested(call, list_at(x, place), step, value));
    }
    check_atomic_element(rt, x, value);
    if (is_string(step.index)) return store_named(call, x, string_at(step.index, step.level), value);
    if (is_symbol(step.index)) return store_named(call, x, symbol_name(step.index), value);
    int64_t place = place_in(rt, step, x);
    if (place == NO_PLACE && is_null(value)) return x;
    if (place == NO_PLACE) raise_error(rt, "[[ ]] with missing subscript");
    return store_element(call, x, place, NULL, value);
}

static Value assign_element(Call *call) {
    Runtime *rt = call->rt;
    Value x = call->args[0], value = take_assigned_value(call);
    if (is_env(x)) {
        env_set(rt, as_env(x), variable_name(rt, call, "wrong args for environment subassignment"), value);
        return x;
    }
    if (is_null(x) && is_null(value)) return NIL;
    if (is_atomic(x)) check_atomic_element(rt, x, value);
    if (call->dot_count == 0 || is_missing(call->dots[0])) raise_error(rt, "[[ ]] with missing subscript");
    Step step = {.index = call->dots[0], .exact = true, .assigning = call->dot_count == 1};
    if (call->dot_count == 1) {
        if (length_of(step.index) == 0) raise_error(rt, "attempt to select less than one element in OneIndex");
        return store_nested(call, x, step, value);
    }
    if (call->dot_count != extents_of(rt, x).rank) raise_error(rt, "[[ ]] improper number of subscripts");
    int64_t place = array_place(rt, x, call->dots, step);
    if (place == NO_PLACE) raise_error(rt, "[[ ]] subscript out of bounds");
    if (is_null(value)) raise_error(rt, "incompatible types (from NULL to list) in [[ assignment");
    return store_element(call, x, place, NULL, value);
}

static Value assign_field(Call *call) {
    Runtime *rt = call->rt;
    Value x = call->args[0], value = call->args[2];
    const char *name = field_name(call);
    if (is_env(x)) {
        env_set(rt, as_env(x), intern(rt, name), value);
        return x;
    }
    if (is_call(x)) return restored_call(rt, store_named(call, relisted(rt, x, T_LIST), name, value), x);
    if (!is_vector(x) && !is_null(x)) raise_not_subsettable(rt, x);
    if (is_atomic(x)) {
        raise_warning(rt, "Coercing LHS to a list");
        x = writable_as(call, x, T_LIST);
    }
    return store_named(call, x, name, value);
}

BUILTINS(element) = {
    {"[[", "x, ..., exact = TRUE", extract_element, GENERIC | EMPTY_ARGUMENTS,
     "One element, by position or by name. A longer index steps into nested lists.", "list(a = 1, b = 2:3)[[\"b\"]]",
     .tiny = tiny_element},
    {".subset2", "x, ..., exact = TRUE", extract_element, EMPTY_ARGUMENTS, "x[[...]] without methods.",
     ".subset2(list(1, 2), 2)"},
    {"$", "x, name", extract_field, GENERIC,
     "The item of a list with this name, or with the one name that begins so; or an environment's variable.",
     "list(values = 1:2)$val", .tiny = tiny_element},
    {"[[<-", "x, ..., value = .optional", assign_element, GENERIC | EMPTY_ARGUMENTS,
     "Replaces or adds one element. NULL removes a list's item.", "x <- list(); x[[\"a\"]] <- 1:2; x"},
    {"$<-", "x, name, value", assign_field, GENERIC, "Replaces or adds the item with this name. NULL removes it.",
     "x <- list(a = 1); x$b <- 2; x$a <- NULL; x"},
    {0},
};
