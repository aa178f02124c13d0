// Writing any value as a stream.
#include "frontend/builtin.h"
#include "library/files/value_stream.h"
#include "runtime/sparse/sparse.h"

Numbering standard_environments(Runtime *rt) {
    Numbering known = numbering_new(rt);
    numbering_add(rt, &known, object_value(rt->global));
    numbering_add(rt, &known, object_value(rt->base));
    numbering_add(rt, &known, object_value(rt->empty));
    return known;
}

static void put_string(ValueWriter *writer, const char *text) {
    put_word(writer, text ? (int64_t)strlen(text) : -1);
    if (text) writer->put(writer, text, strlen(text));
}

void put_attributes(ValueWriter *writer, Value v) {
    Value attributes = has_attributes(v) ? attributes_list(writer->rt, v) : NIL;
    put_word(writer, length_of(attributes));
    for (int64_t i = 0; i < length_of(attributes); i++) {
        put_string(writer, string_at(names_of(writer->rt, attributes), i));
        put_value(writer, list_at(attributes, i));
    }
}

void put_vector(ValueWriter *writer, Value v) {
    int place = 0;
    while (SAVED_VECTOR_TYPES[place] != type_of(v)) place++;
    put_word(writer, SAVED_LOGICAL + place);
    put_word(writer, length_of(v));
    if (is_list_like(v))
        for (int64_t i = 0; i < length_of(v); i++) put_value(writer, list_at(v, i));
    else if (is_string(v))
        for (int64_t i = 0; i < length_of(v); i++) put_string(writer, string_at(v, i));
    else
        writer->put(writer, vector_cells(writer->rt, v), (size_t)length_of(v) * type_cell_size(type_of(v)));
    put_attributes(writer, v);
}

static void put_environment(ValueWriter *writer, Value v) {
    Runtime *rt = writer->rt;
    int64_t number = number_of_object(writer->known, v);
    put_word(writer, number < 0 ? SAVED_ENVIRONMENT : SAVED_KNOWN_ENVIRONMENT);
    if (number >= 0) {
        put_word(writer, number);
        return;
    }
    numbering_add(rt, writer->known, v);
    put_value(writer, object_value(as_env(v)->parent));
    Value names = env_names(rt, as_env(v), true);
    put_word(writer, length_of(names));
    for (int64_t i = 0; i < length_of(names); i++) {
        put_string(writer, string_at(names, i));
        put_value(writer, env_get_here(rt, as_env(v), intern(rt, string_at(names, i))));
    }
    put_attributes(writer, v);
}

static void put_closure(ValueWriter *writer, Value v) {
    put_word(writer, SAVED_CLOSURE);
    put_value(writer, as_closure(v)->code->formals);
    put_value(writer, as_closure(v)->code->body);
    put_value(writer, object_value(as_closure(v)->env));
    put_attributes(writer, v);
}

// One that has been forced is just its value.
static void put_promise(ValueWriter *writer, const Promise *promise) {
    if (!is_unbound(promise->value)) {
        put_value(writer, promise->value);
        return;
    }
    put_word(writer, SAVED_PROMISE);
    put_value(writer, promise->code->body);
    put_value(writer, object_value(promise->env));
}

static void put_sparse(ValueWriter *writer, Value v) {
    SparseBlock block = sparse_block(writer->rt, v);
    int64_t count = sparse_count(&block),
            words[] = {SAVED_SPARSE, sparse_kind(v), block.rows, block.cols, block.by_row, count};
    writer->put(writer, words, sizeof words);
    writer->put(writer, block.starts, (size_t)(sparse_lines(&block) + 1) * sizeof *block.starts);
    writer->put(writer, block.indices, (size_t)count * sizeof *block.indices);
    writer->put(writer, block.values, (size_t)count * sizeof *block.values);
    put_attributes(writer, v);
}

static void put_named(ValueWriter *writer, SavedTag tag, const char *name) {
    put_word(writer, tag);
    put_string(writer, name);
}

static void put_builtin(ValueWriter *writer, const BuiltinFunction *builtin) {
    put_named(writer, SAVED_BUILTIN,
              scratch_printf(writer->rt, "%s%s", builtin->row->name, builtin->dispatches ? "" : ".default"));
}

static void put_standard(ValueWriter *writer, Value v) {
    if (is_missing(v))
        put_word(writer, SAVED_MISSING);
    else if (is_null(v) || is_unbound(v))
        put_word(writer, SAVED_NULL);
    else if (is_type_in(v, T_LOGICAL, T_DOTS))
        put_vector(writer, v);
    else if (is_symbol(v))
        put_named(writer, SAVED_SYMBOL, symbol_name(v));
    else if (is_object_of(v, T_BUILTIN))
        put_builtin(writer, as_builtin(v));
    else if (is_function(v))
        put_closure(writer, v);
    else if (is_env(v))
        put_environment(writer, v);
    else if (is_promise(v))
        put_promise(writer, as_promise(v));
    else if (is_sparse(v))
        put_sparse(writer, v);
    else
        raise_error(writer->rt, "a value of type '%s' cannot be saved", type_name(type_of(v)));
}

void put_value(ValueWriter *writer, Value v) {
    Runtime *rt = writer->rt;
    check_stack(rt);
    Scope scope = scope_open(rt);
    if (!writer->put_other || !is_object(v) || !writer->put_other(writer, v)) put_standard(writer, v);
    scope_close(rt, scope);
}
