// Attributes by name, and classes.
#include "library/vectors/attributes.h"

#include <string.h>

#include "frontend/vm.h"
#include "library/vectors/lazy.h"
#include "library/vectors/ordering/lookup.h"
#include "library/vectors/shape.h"
#include "library/vectors/types.h"
#include "runtime/sparse/sparse.h"

static void assign_class(Runtime *rt, Value x, Value classes) {
    if (length_of(classes) > 0 && !is_string(classes)) raise_error(rt, "attempt to set invalid 'class' attribute");
    if (type_of(x) != T_INTEGER && length_of(classes) > 0 && find_name(rt, classes, "factor") != NO_PLACE)
        raise_error(rt, "adding class \"factor\" to an invalid object");
    attr_set(rt, x, SYM(rt, class), length_of(classes) ? classes : NIL);
}

Value expanded_row_names(Runtime *rt, Value names) {
    if (!is_type_in(names, T_INTEGER, T_REAL) || length_of(names) != 2) return names;
    const double *cells = reals(rt, names);
    if (!isnan(cells[0]) || !(fabs(cells[1]) <= INT32_MAX)) return names;
    Value numbers = stepped(rt, T_INTEGER, 1, 1, (int64_t)fabs(cells[1]));
    if (cells[1] <= 0) return numbers;
    numbers = shallow_copy(rt, numbers);
    as_object(numbers)->flags |= OBJECT_ROWS_CHOSEN;
    return numbers;
}

static void assign_attribute(Runtime *rt, Value x, const Symbol *name, Value value) {
    if (name == SYM(rt, names))
        assign_names(rt, x, value);
    else if (name == SYM(rt, dim))
        assign_dim(rt, x, value);
    else if (name == SYM(rt, dimnames))
        assign_dimnames(rt, x, value);
    else if (name == SYM(rt, class))
        assign_class(rt, x, value);
    else if (name == SYM(rt, row_names))
        attr_set(rt, x, name, expanded_row_names(rt, value));
    else
        attr_set(rt, x, name, value);
}

static Value get_attribute(Call *call) {
    Runtime *rt = call->rt;
    Value x = call->args[0], which = call->args[1];
    if (!is_string(which)) raise_error(rt, "'which' must be of mode character");
    if (length_of(which) != 1) raise_error(rt, "exactly one attribute 'which' must be given");
    const char *name = string_at(which, 0);
    if (!name || !*name || !has_attributes(x)) return NIL;
    Symbol *symbol = intern(rt, name);
    Value found = symbol == SYM(rt, names) ? names_of(rt, x) : attr_get(rt, x, symbol);
    if (!is_null(found) || as_logical(rt, call->args[2]) == 1) return found;
    Value all = attributes_list(rt, x);
    int64_t place = find_partial_name(rt, names_of(rt, all), name);
    return place == NO_PLACE ? NIL : list_at(all, place);
}

static Value replace_attribute(Call *call) {
    Runtime *rt = call->rt;
    const char *name = is_string(call->args[1]) ? as_string(rt, call->args[1]) : NULL;
    if (!name || !*name) raise_error(rt, "'name' must be non-null character string");
    if (is_null(call->args[0]) && is_null(call->args[2])) return NIL;
    Value x = own_for_attributes(call);
    assign_attribute(rt, x, intern(rt, name), call->args[2]);
    return x;
}

static Value get_attributes(Call *call) { return attributes_list(call->rt, call->args[0]); }

static const Symbol *attribute_symbol(Runtime *rt, const char *name) {
    static const char *const old_spellings[][2] = {
        {".Dim", "dim"}, {".Dimnames", "dimnames"}, {".Names", "names"}, {".Label", "levels"}};
    for (size_t i = 0; name && name[0] == '.' && i < COUNT_OF(old_spellings); i++)
        if (strcmp(name, old_spellings[i][0]) == 0) return intern(rt, old_spellings[i][1]);
    if (!name || !*name) raise_error(rt, "attributes must be named");
    return intern(rt, name);
}

// The dim goes first, since dimnames are checked against it.
static void assign_attributes(Runtime *rt, Value x, Value list) {
    Value names = names_of(rt, list);
    for (int pass = 0; pass < 2; pass++) {
        for (int64_t i = 0; i < length_of(list); i++) {
            const Symbol *name = attribute_symbol(rt, is_null(names) ? NULL : string_at(names, i));
            if ((name == SYM(rt, dim)) == (pass == 0)) assign_attribute(rt, x, name, list_at(list, i));
        }
    }
}

// A copy, so that an error part of the way leaves the argument as it was. NULL becomes an empty list.
static Value copy_for_attributes(Call *call) {
    if (is_null(call->args[0])) return vector_new(call->rt, T_LIST, 0);
    call->owns_first = false;
    return own_for_attributes(call);
}

static Value replace_attributes(Call *call) {
    Runtime *rt = call->rt;
    Value list = call->args[1];
    if (!is_list(list) && !is_null(list)) raise_error(rt, "attributes must be a list or NULL");
    if (is_null(list) && !has_attributes(call->args[0])) return call->args[0];
    Value x = copy_for_attributes(call), old_names = names_of(rt, attributes_list(rt, x));
    for (int64_t i = 0; i < length_of(old_names); i++) attr_set(rt, x, intern(rt, string_at(old_names, i)), NIL);
    assign_attributes(rt, x, list);
    return x;
}

static Value structure(Call *call) {
    Runtime *rt = call->rt;
    if (call->dot_count == 0) return call->args[0];
    Value x = copy_for_attributes(call), list = dots_list(call);
    int64_t class_place = find_name(rt, names_of(rt, list), "class");
    if (type_of(x) == T_REAL && class_place != NO_PLACE && is_string(list_at(list, class_place)) &&
        find_name(rt, list_at(list, class_place), "factor") != NO_PLACE)
        x = boxed(rt, coerce(rt, x, T_INTEGER));
    assign_attributes(rt, x, list);
    return x;
}

// ---- Classes

// A class of the Matrix package is one name, though the methods are found by several.
static Value get_class(Call *call) {
    Value x = call->args[0];
    return is_sparse(x) ? CALL_BASE(call->rt, ".sparseClass", x) : class_of(call->rt, x);
}

static Value get_old_class(Call *call) { return attr_get(call->rt, call->args[0], SYM(call->rt, class)); }

static Value unclass(Call *call) {
    if (!has_class(call->args[0])) return call->args[0];
    if (is_env(call->args[0])) raise_error(call->rt, "cannot unclass an environment");
    if (type_of(call->args[0]) == T_EXTERNAL) raise_error(call->rt, "cannot unclass an external pointer");
    Value x = own_argument(call, 0);
    attr_set(call->rt, x, SYM(call->rt, class), NIL);
    return x;
}

static Value replace_old_class(Call *call) {
    if (length_of(call->args[1]) == 0 && !has_class(call->args[0])) return call->args[0];
    Value x = own_for_attributes(call);
    assign_class(call->rt, x, call->args[1]);
    return x;
}

// Whether x has the implicit class of this name. Raises an error where it cannot be given it.
static bool has_implicit_class(Runtime *rt, Value x, const char *name) {
    int rank = extents_of(rt, x).rank;
    if (strcmp(name, "matrix") == 0 && rank != 2)
        raise_error(rt, "invalid to set the class to matrix unless the dimension attribute is of length 2 (was %d)",
                    rank);
    if (strcmp(name, "array") == 0 && rank == 0)
        raise_error(rt, "cannot set class to \"array\" unless the dimension attribute has length > 0");
    if (strcmp(name, "function") == 0 && !is_function(x))
        raise_error(rt, "can only set the class to \"function\" if object is a function; found '%s'",
                    type_name(type_of(x)));
    return strcmp(name, "matrix") == 0 || strcmp(name, "array") == 0 || strcmp(name, "function") == 0 ||
           (strcmp(name, "numeric") == 0 && is_type_in(x, T_INTEGER, T_REAL));
}

static Value replace_class(Call *call) {
    Runtime *rt = call->rt;
    Value classes = call->args[1];
    const char *name = is_string(classes) && length_of(classes) == 1 ? string_at(classes, 0) : NULL;
    if (!name || is_null(call->args[0])) return replace_old_class(call);
    if (has_implicit_class(rt, call->args[0], name)) return unclass(call);
    Type type = vector_type_named(rt, name);
    return type == T_NULL ? replace_old_class(call) : converted(rt, unclass(call), type);
}

static Value test_inherits(Call *call) {
    Runtime *rt = call->rt;
    Value what = call->args[1], x = call->args[0],
          classes = is_sparse(x) ? CALL_BASE(rt, ".sparseClasses", x) : class_of(rt, x);
    if (!is_string(what)) raise_error(rt, "'what' must be a character vector");
    Value places = vector_new(rt, T_INTEGER, length_of(what));
    bool any = false;
    for (int64_t i = 0; i < length_of(what); i++) {
        int64_t place = find_name(rt, classes, string_at(what, i));
        ints_mut(rt, places)[i] = (int32_t)place + 1;
        any |= place != NO_PLACE;
    }
    return flag_argument(call, 2) ? places : logical_value(any);
}

BUILTINS(attributes) = {
    {"attr", "x, which, exact = FALSE", get_attribute, 0, "One attribute, or NULL.", "attr(diag(2), \"dim\")"},
    {"attr<-", "x, which, value", replace_attribute, 0, "Sets one attribute; NULL removes it.",
     "x <- 1:2; attr(x, \"unit\") <- \"m\"; x"},
    {"attributes", "x", get_attributes, 0, "All attributes, as a named list.", "attributes(diag(2))"},
    {"attributes<-", "x, value", replace_attributes, 0, "Replaces all attributes.",
     "x <- 1:4; attributes(x) <- list(dim = c(2, 2)); x"},
    {"structure", ".Data, ...", structure, 0, "A value with these attributes added.", "structure(1:4, dim = c(2, 2))"},
    {"class", "x", get_class, 0, "The class attribute, or else the class that the type and shape imply.",
     "class(1); class(diag(2))"},
    {"class<-", "x, value", replace_class, 0, "Sets the class. The name of a type converts to that type.",
     "x <- list(); class(x) <- \"model\"; class(x)"},
    {"oldClass", "x", get_old_class, 0, "The class attribute, or NULL.", "oldClass(1)"},
    {"oldClass<-", "x, value", replace_old_class, 0, "Sets the class attribute.",
     "x <- 1; oldClass(x) <- \"a\"; class(x)"},
    {"unclass", "x", unclass, 0, "x without its class attribute.", "unclass(structure(1, class = \"a\"))"},
    {"inherits", "x, what, which = FALSE", test_inherits, 0, "Whether x has one of these classes.",
     "inherits(diag(2), \"matrix\")"},
    {0},
};
