// Asking what a value is, and converting it: typeof(), mode(), is.*(), as.*() and identical().
#include "library/vectors/types.h"

#include <string.h>

#include "frontend/vm.h"
#include "library/vectors/lazy.h"
#include "library/vectors/shape.h"
#include "library/vectors/tiny.h"

static bool is_word(const char *text, const char *word) { return strcmp(text, word) == 0; }

Type vector_type_named(Runtime *rt, const char *mode) {
    if (is_word(mode, "numeric")) return T_REAL;
    if (is_word(mode, "raw")) raise_unsupported(rt, "the mode 'raw' other than through raw() and as.raw()");
    if (is_word(mode, "pairlist")) raise_unsupported(rt, "the type '%s'", mode);
    for (Type type = T_LOGICAL; type <= T_EXPRESSION; type++)
        if (is_word(mode, type_name(type))) return type;
    return T_NULL;
}

static const char *type_name_of(Runtime *rt, Value x) { return is_raw(rt, x) ? "raw" : type_name(type_of(x)); }
static const char *storage_mode_of(Runtime *rt, Value x) { return is_function(x) ? "function" : type_name_of(rt, x); }

static const char *mode_of(Runtime *rt, Value x) {
    if (is_type_in(x, T_INTEGER, T_REAL) && !is_raw(rt, x)) return "numeric";
    if (is_call(x)) return same_value(list_at(x, 0), object_value(SYM(rt, paren))) ? "(" : "call";
    return type_of(x) == T_SYMBOL ? "name" : storage_mode_of(rt, x);
}

static Value get_type(Call *call) { return string_value(call->rt, type_name_of(call->rt, call->args[0])); }
static Value get_mode(Call *call) { return string_value(call->rt, mode_of(call->rt, call->args[0])); }
static Value get_storage_mode(Call *call) { return string_value(call->rt, storage_mode_of(call->rt, call->args[0])); }

static Value replace_storage_mode(Call *call) {
    Runtime *rt = call->rt;
    Value x = call->args[0];
    Type type = vector_type_named(rt, string_argument(call, 1));
    if (type == T_NULL) raise_error(rt, "invalid value");
    if (type == type_of(x)) return x;
    if (is_factor(rt, x)) raise_error(rt, "invalid to change the storage mode of a factor");
    return converted(rt, x, type);
}

// ---- Tests

#define TYPES(first, last) ((2 << (last)) - (1 << (first)))
#define TYPE(type) TYPES(type, type)

static Value has_type(Call *call) { return logical_value(call->row->variant >> type_of(call->args[0]) & 1); }

static bool is_numeric(Runtime *rt, Value x) { return is_type_in(x, T_INTEGER, T_REAL) && !is_factor(rt, x); }
static Value test_numeric(Call *call) { return logical_value(is_numeric(call->rt, call->args[0])); }
static Value test_matrix(Call *call) { return logical_value(is_matrix(call->args[0])); }
static Value test_array(Call *call) { return logical_value(extents_of(call->rt, call->args[0]).rank > 0); }
static Value test_object(Call *call) { return logical_value(has_class(call->args[0])); }

static Value test_integer(Call *call) {
    Value x = call->args[0];
    return logical_value(type_of(x) == T_INTEGER && !is_factor(call->rt, x) && !is_raw(call->rt, x));
}

static Value test_vector(Call *call) {
    Runtime *rt = call->rt;
    Value x = call->args[0];
    const char *mode = string_argument(call, 1);
    bool fits = is_word(mode, "any")       ? is_vector(x)
                : is_word(mode, "numeric") ? is_numeric(rt, x)
                : is_word(mode, "list")    ? is_type_in(x, T_LIST, T_EXPRESSION)
                                           : is_word(is_word(mode, "name") ? "symbol" : mode, type_name(type_of(x)));
    if (!fits || !has_attributes(x)) return logical_value(fits);
    return logical_value(length_of(attributes_list(rt, x)) == 1 && !is_null(attr_get(rt, x, SYM(rt, names))));
}

static Value identical(Call *call) {
    Strictness how = {!flag_argument(call, 2), !flag_argument(call, 3), !flag_argument(call, 4)};
    return logical_value(values_alike(call->rt, how, call->args[0], call->args[1]));
}

// ---- Conversions

static Value stripped(Runtime *rt, Value x) { return unbox_if_scalar(has_attributes(x) ? bare_copy(rt, x) : x); }

static Value as_atomic(Runtime *rt, Value x, Type type) {
    if (type == T_STRING || type == T_LOGICAL) x = factor_labels(rt, x);
    return stripped(rt, converted(rt, x, type));
}

static Value convert_atomic(Call *call) { return as_atomic(call->rt, call->args[0], call->row->variant); }

static Value as_symbol_value(Runtime *rt, Value x) {
    if (type_of(x) == T_SYMBOL) return x;
    if (!is_atomic(x) || length_of(x) == 0)
        raise_error(rt, "invalid type/length (%s/%lld) in vector allocation", "symbol", (long long)length_of(x));
    const char *name = as_string(rt, x);
    if (name && !*name) raise_error(rt, "attempt to use zero-length variable name");
    return symbol_value(rt, name ? name : "NA");
}

static Value convert_symbol(Call *call) { return as_symbol_value(call->rt, call->args[0]); }

static Value as_items(Runtime *rt, Value x, Type type) {
    if (type_of(x) == type) return x;
    if (is_list_like(x) && (type == T_LIST || is_list(x))) return relisted(rt, x, type);
    if (is_null(x) && type == T_LIST) return vector_new(rt, T_LIST, 0);
    if (!is_atomic(x)) {
        if (type == T_LIST && type_of(x) != T_SYMBOL) return coerce(rt, x, T_LIST);
        return relisted(rt, list_of_one(rt, x), type);
    }
    Value items = vector_new(rt, type, length_of(x));
    for (int64_t i = 0; i < length_of(x); i++) {
        Scope scope = scope_open(rt);
        list_set(rt, items, i, element_at(rt, x, i));
        scope_close(rt, scope);
    }
    if (type == T_LIST) set_names(rt, items, names_of(rt, x));
    return items;
}

static Value convert_vector(Call *call) {
    Runtime *rt = call->rt;
    Value x = call->args[0];
    const char *mode = string_argument(call, 1);
    if (is_word(mode, "any")) {
        if (is_function(x) || is_env(x))
            raise_error(rt, "cannot coerce type '%s' to vector of type 'any'", type_name(type_of(x)));
        return is_atomic(x) ? stripped(rt, factor_labels(rt, x)) : x;
    }
    if (is_word(mode, "symbol") || is_word(mode, "name")) return as_symbol_value(rt, x);
    Type type = vector_type_named(rt, mode);
    if (type == T_NULL) raise_error(rt, "vector: cannot make a vector of mode '%s'.", mode);
    return type < T_LIST ? as_atomic(rt, x, type) : as_items(rt, x, type);
}

static Value convert_call(Call *call) {
    Value x = call->args[0];
    if (is_call(x)) return x;
    if (!is_list_like(x)) raise_error(call->rt, "invalid argument list");
    if (length_of(x) == 0) raise_error(call->rt, "invalid length 0 argument");
    return relisted(call->rt, x, T_CALL);
}

static Value convert_list(Call *call) {
    Runtime *rt = call->rt;
    Value x = call->args[0];
    if (!is_env(x) && !is_function(x)) return as_items(rt, x, T_LIST);
    if (is_function(x)) return CALL_BASE(rt, ".functionItems", x);
    Value names = env_names(rt, as_env(x), flag_argument(call, 1)), items = vector_new(rt, T_LIST, length_of(names));
    for (int64_t i = 0; i < length_of(names); i++)
        list_set(rt, items, i, force(rt, env_get_here(rt, as_env(x), intern(rt, string_at(names, i)))));
    if (length_of(names)) set_names(rt, items, names);
    return items;
}

#define TYPE_TEST(name, types, what, example)                                                                          \
    { name, "x", has_type, 0, "Whether x is " what ".", name "(" example ")", types }
#define CONVERSION(name, type, what, example)                                                                          \
    {                                                                                                                  \
        name, "x = NULL", convert_atomic, GENERIC, "Converts to " what ", and drops all attributes.",                  \
            name "(" example ")", type, tiny_convert                                                                   \
    }

BUILTINS(types) = {
    {"typeof", "x", get_type, 0, "The type in which x is stored.", "typeof(1L); typeof(1)"},
    {"mode", "x", get_mode, 0, "As typeof(), with \"numeric\" for both kinds of number.", "mode(1L)"},
    {"storage.mode", "x", get_storage_mode, 0, "As typeof(), with \"function\" for any function.", "storage.mode(1L)"},
    {"storage.mode<-", "x, value", replace_storage_mode, 0, "Converts the cells, and keeps the attributes.",
     "m <- diag(2); storage.mode(m) <- \"logical\"; m"},
    TYPE_TEST("is.null", TYPE(T_NULL), "NULL", "list()"),
    TYPE_TEST("is.logical", TYPE(T_LOGICAL), "a logical vector", "NA"),
    TYPE_TEST("is.double", TYPE(T_REAL), "stored as doubles", "1L"),
    TYPE_TEST("is.complex", TYPE(T_COMPLEX), "a complex vector", "1"),
    TYPE_TEST("is.character", TYPE(T_STRING), "a character vector", "letters"),
    TYPE_TEST("is.list", TYPE(T_LIST), "a list", "list()"),
    TYPE_TEST("is.pairlist", TYPE(T_NULL), "a pairlist, of which NULL is the only one here", "list()"),
    TYPE_TEST("is.expression", TYPE(T_EXPRESSION), "an expression vector", "1"),
    TYPE_TEST("is.call", TYPE(T_CALL), "a call", "quote(f(x))"),
    TYPE_TEST("is.symbol", TYPE(T_SYMBOL), "a name", "quote(x)"),
    TYPE_TEST("is.name", TYPE(T_SYMBOL), "a name", "quote(x)"),
    TYPE_TEST("is.language", TYPES(T_EXPRESSION, T_CALL) | TYPE(T_SYMBOL), "a name, a call or an expression",
              "quote(x)"),
    TYPE_TEST("is.function", TYPES(T_CLOSURE, T_BUILTIN), "a function", "sum"),
    TYPE_TEST("is.primitive", TYPE(T_BUILTIN), "a function that is written in C", "sum"),
    TYPE_TEST("is.environment", TYPE(T_ENV), "an environment", "globalenv()"),
    TYPE_TEST("is.atomic", TYPES(T_NULL, T_STRING), "NULL or a vector of numbers or strings", "1:2"),
    TYPE_TEST("is.recursive", TYPES(T_LIST, T_DOTS) | TYPES(T_CLOSURE, T_ENV), "made of other values", "list()"),
    {"is.integer", "x", test_integer, 0, "Whether x is stored as integers.", "is.integer(1); is.integer(1L)"},
    {"is.numeric", "x", test_numeric, GENERIC, "Whether x holds integers or doubles.", "is.numeric(1L)"},
    {"is.matrix", "x", test_matrix, GENERIC, "Whether x has two axes.", "is.matrix(diag(2))"},
    {"is.array", "x", test_array, GENERIC, "Whether x has a dim.", "is.array(1:2)"},
    {"is.object", "x", test_object, 0, "Whether x has a class attribute.", "is.object(diag(2))"},
    {"is.vector", "x, mode = \"any\"", test_vector, 0, "Whether x is a vector with no attribute but names.",
     "is.vector(1:2); is.vector(diag(2))"},
    {"identical", "x, y, num.eq = TRUE, single.NA = TRUE, attrib.as.set = TRUE", identical, 0,
     "Whether two values have the same type, cells and attributes. Each option, if FALSE, tells more apart: 0 from -0, "
     "NaNs by their bits, and the order of attributes.",
     "identical(1, 1L); identical(c(a = 1), c(a = 1))"},
    CONVERSION("as.logical", T_LOGICAL, "logicals", "c(\"T\", \"no\")"),
    CONVERSION("as.integer", T_INTEGER, "integers, toward zero", "c(2.7, -2.7)"),
    CONVERSION("as.double", T_REAL, "doubles", "TRUE"),
    CONVERSION("as.complex", T_COMPLEX, "complex numbers", "2"),
    CONVERSION("as.character", T_STRING, "strings", "c(0.5, 1e6)"),
    {"as.call", "x", convert_call, 0, "The call whose function and arguments are a list's items.",
     "as.call(list(quote(f), 1, b = 2))"},
    {"as.symbol", "x", convert_symbol, 0, "The name that a string spells.", "as.symbol(\"x\")"},
    {"as.name", "x", convert_symbol, 0, "The name that a string spells.", "as.name(\"x\")"},
    {"as.vector", "x, mode = \"any\"", convert_vector, GENERIC,
     "The cells without attributes, in a mode if one is given.", "as.vector(diag(2))", .tiny = tiny_as_vector},
    {"as.list", "x, all.names = FALSE, sorted = FALSE", convert_list, GENERIC,
     "The elements of a vector, the parts of a call or the variables of an environment, as a list.", "as.list(1:2)"},
    {0},
};
