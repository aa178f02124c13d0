// Writing a value in R's serialization, version 2.
#include "frontend/vm.h"
#include "library/files/binary.h"
#include "library/files/rds.h"
#include "library/vectors/types.h"
#include "runtime/numbering.h"
#include "runtime/sparse/sparse.h"
#include "runtime/text/utf8.h"

typedef struct Writer {
    Runtime *rt;
    Connection *connection;
    Numbering known;
} Writer;

static void put_item(Writer *writer, Value v);

static void put_integer(Writer *writer, int32_t number) {
    write_words(writer->rt, writer->connection, &number, 1, sizeof number, true);
}

static void put_length(Writer *writer, int64_t length) {
    if (length > INT32_MAX) {
        put_integer(writer, -1);
        put_integer(writer, (int32_t)(length >> 32));
    }
    put_integer(writer, (int32_t)(uint32_t)length);
}

static void put_characters(Writer *writer, const char *text) {
    put_integer(writer, text ? (int32_t)strlen(text) : -1);
    if (text) connection_write(writer->rt, writer->connection, text, strlen(text));
}

static void put_text(Writer *writer, const char *text) {
    put_integer(writer, RDS_TEXT | (!text ? 0 : is_ascii(text) ? RDS_IS_ASCII : RDS_IS_UTF8));
    put_characters(writer, text);
}

// Refers to a symbol or an environment that has been written, and else numbers it.
static bool put_if_known(Writer *writer, Value v) {
    int64_t number = number_of_object(&writer->known, v);
    if (number < 0) {
        numbering_add(writer->rt, &writer->known, v);
        return false;
    }
    bool fits_flags = number + 1 <= INT32_MAX >> 8;
    put_integer(writer, RDS_KNOWN | (fits_flags ? (int32_t)(number + 1) << 8 : 0));
    if (!fits_flags) put_integer(writer, (int32_t)number + 1);
    return true;
}

static void put_symbol(Writer *writer, Value symbol) {
    if (put_if_known(writer, symbol)) return;
    put_integer(writer, RDS_SYMBOL);
    put_text(writer, symbol_name(symbol));
}

static int32_t attribute_flags(Value v, Value attributes) {
    return length_of(attributes) == 0 ? 0 : RDS_HAS_ATTRIBUTES | (has_class(v) ? RDS_IS_OBJECT : 0);
}

// A list or a call as a chain of pairs. The first has the kind `first`, and the attributes.
static void put_pairs(Writer *writer, Value items, RdsKind first, Value attributes) {
    Value tags = names_of(writer->rt, items);
    bool defines_function = first == RDS_CALL && same_value(list_at(items, 0), symbol_value(writer->rt, "function"));
    for (int64_t i = 0; i < length_of(items); i++) {
        const char *tag = is_null(tags) ? "" : string_at(tags, i) ?: "NA";
        put_integer(writer, (i == 0 ? (int32_t)first | attribute_flags(items, attributes) : RDS_PAIR) |
                                (*tag ? RDS_HAS_TAG : 0));
        if (i == 0 && length_of(attributes) > 0) put_pairs(writer, attributes, RDS_PAIR, NIL);
        if (*tag) put_symbol(writer, symbol_value(writer->rt, tag));
        if (defines_function && i == 1 && is_list(list_at(items, i)))
            put_pairs(writer, list_at(items, i), RDS_PAIR, NIL);
        else
            put_item(writer, list_at(items, i));
    }
    put_integer(writer, RDS_NULL);
}

// As R keeps them: a call's names are its tags, and automatic row names are short.
static Value stored_attributes(Runtime *rt, Value v) {
    return has_attributes(v) ? CALL_BASE(rt, ".storedAttributes", attributes_list(rt, v),
                                         logical_value(is_type_in(v, T_CALL, T_DOTS)), CALL_BASE(rt, ".hasRowNames", v))
                             : NIL;
}

static void put_vector(Writer *writer, Value v) {
    static const RdsKind KINDS[] = {[T_LOGICAL] = RDS_LOGICAL,      [T_INTEGER] = RDS_INTEGER, [T_REAL] = RDS_REAL,
                                    [T_COMPLEX] = RDS_COMPLEX,      [T_STRING] = RDS_STRING,   [T_LIST] = RDS_LIST,
                                    [T_EXPRESSION] = RDS_EXPRESSION};
    Runtime *rt = writer->rt;
    Type type = type_of(v);
    bool as_bytes = is_raw(rt, v);
    Value attributes = stored_attributes(rt, as_bytes ? CALL_BASE(rt, "unclass", v) : v);
    put_integer(writer, (int32_t)(as_bytes ? RDS_RAW : KINDS[type]) | attribute_flags(as_bytes ? NIL : v, attributes));
    put_length(writer, length_of(v));
    if (type < T_STRING) write_numbers(rt, writer->connection, v, as_bytes ? 1 : type < T_REAL ? 4 : 8, true);
    for (int64_t i = 0; type == T_STRING && i < length_of(v); i++) put_text(writer, string_at(v, i));
    for (int64_t i = 0; type > T_STRING && i < length_of(v); i++) put_item(writer, list_at(v, i));
    if (length_of(attributes) > 0) put_pairs(writer, attributes, RDS_PAIR, NIL);
}

static void put_environment(Writer *writer, Value v) {
    Runtime *rt = writer->rt;
    Env *env = as_env(v);
    if (env->kind != ENV_PLAIN) {
        put_integer(writer, env->kind == ENV_GLOBAL ? RDS_GLOBAL : env->kind == ENV_BASE ? RDS_BASE : RDS_EMPTY);
        return;
    }
    if (put_if_known(writer, v)) return;
    Value names = env_names(rt, env, true), variables = vector_new(rt, T_LIST, length_of(names));
    for (int64_t i = 0; i < length_of(names); i++)
        list_set(rt, variables, i, env_get_here(rt, env, intern(rt, string_at(names, i))));
    attr_set(rt, variables, SYM(rt, names), names);
    put_integer(writer, RDS_ENVIRONMENT);
    put_integer(writer, false); // not locked
    put_item(writer, object_value(env->parent));
    put_pairs(writer, variables, RDS_PAIR, NIL);
    put_integer(writer, RDS_NULL); // no hash table
    put_pairs(writer, stored_attributes(rt, v), RDS_PAIR, NIL);
}

static void put_closure(Writer *writer, Value v) {
    Value attributes = stored_attributes(writer->rt, v);
    put_integer(writer, RDS_CLOSURE | RDS_HAS_TAG | attribute_flags(v, attributes));
    if (length_of(attributes) > 0) put_pairs(writer, attributes, RDS_PAIR, NIL);
    put_item(writer, object_value(as_closure(v)->env));
    put_pairs(writer, as_closure(v)->code->formals, RDS_PAIR, NIL);
    put_item(writer, as_closure(v)->code->body);
}

// One that has been forced is just its value.
static void put_promise(Writer *writer, const Promise *promise) {
    if (is_unbound(promise->value)) {
        put_integer(writer, RDS_PROMISE | RDS_HAS_TAG);
        put_item(writer, object_value(promise->env));
        put_integer(writer, RDS_UNBOUND);
    }
    put_item(writer, is_unbound(promise->value) ? promise->code->body : promise->value);
}

static void put_sparse(Writer *writer, Value v) {
    put_integer(writer, RDS_S4 | RDS_IS_S4 | RDS_IS_OBJECT | RDS_HAS_ATTRIBUTES);
    put_pairs(writer, CALL_BASE(writer->rt, ".slotsToSave", v), RDS_PAIR, NIL);
}

static void put_by_type(Writer *writer, Value v) {
    if (is_missing(v) || is_null(v) || is_unbound(v)) {
        put_integer(writer, is_missing(v) ? RDS_MISSING : RDS_NULL);
    } else if (is_vector(v)) {
        put_vector(writer, v);
    } else if (is_list_like(v)) {
        put_pairs(writer, v, is_call(v) ? RDS_CALL : RDS_DOTS, is_call(v) ? stored_attributes(writer->rt, v) : NIL);
    } else if (is_symbol(v)) {
        put_symbol(writer, v);
    } else if (is_object_of(v, T_BUILTIN)) {
        put_integer(writer, RDS_BUILTIN);
        put_characters(writer, as_builtin(v)->row->name);
    } else if (is_function(v)) {
        put_closure(writer, v);
    } else if (is_env(v)) {
        put_environment(writer, v);
    } else if (is_promise(v)) {
        put_promise(writer, as_promise(v));
    } else if (is_sparse(v)) {
        put_sparse(writer, v);
    } else {
        raise_error(writer->rt, "a value of type '%s' cannot be saved", type_name(type_of(v)));
    }
}

static void put_item(Writer *writer, Value v) {
    check_stack(writer->rt);
    Scope scope = scope_open(writer->rt);
    put_by_type(writer, v);
    scope_close(writer->rt, scope);
}

static Value write_serialized(Call *call) {
    enum { VERSION = 2, WRITTEN_BY = 0x040202, READABLE_FROM = 0x020300 };
    Runtime *rt = call->rt;
    bool holds_variables = flag_argument(call, 2);
    const char *magic = holds_variables ? "RDX2\nX\n" : "X\n";
    Writer writer = {rt, connection_to_write(rt, call->args[1], false), numbering_new(rt)};
    connection_write(rt, writer.connection, magic, strlen(magic));
    write_words(rt, writer.connection, (int32_t[]){VERSION, WRITTEN_BY, READABLE_FROM}, 3, sizeof(int32_t), true);
    if (holds_variables && !is_list(call->args[0])) raise_invalid_argument(call, 0);
    if (holds_variables)
        put_pairs(&writer, call->args[0], RDS_PAIR, NIL);
    else
        put_item(&writer, call->args[0]);
    connection_finish(rt, writer.connection);
    return NIL;
}

BUILTINS(rds_write) = {
    {".writeSerialized", "x, file, variables", write_serialized, INVISIBLE},
    {0},
};
