// saveValue(): any value as a stream of words and cells, in the container of .drm files.
#include <stdlib.h>

#include "formats/container.h"
#include "library/files/connection.h"
#include "library/files/saved_value.h"
#include "runtime/sparse.h"

typedef struct Saver {
    Runtime *rt;
    ContainerWriter container;
    Bytes pending;
    int64_t section_bytes;
    Env *numbers; // of the environments met, by address
    int64_t environment_count;
    Status status;
} Saver;

static void free_saver(void *pointer) {
    Saver *saver = pointer;
    container_writer_release(&saver->container);
    bytes_release(&saver->pending);
    free(saver);
}

static void check(Saver *saver, bool ok) { require_success(saver->rt, ok, &saver->status); }

static void put_sections(Saver *saver, const void *data, size_t size) {
    check(saver, container_add_bytes(&saver->container, data, (int64_t)size, saver->section_bytes, &saver->status));
}

static void flush_pending(Saver *saver) {
    put_sections(saver, saver->pending.data, saver->pending.length);
    saver->pending.length = 0;
}

static void put_bytes(Saver *saver, const void *data, size_t size) {
    if ((int64_t)(saver->pending.length + size) > saver->section_bytes) flush_pending(saver);
    if ((int64_t)size > saver->section_bytes)
        put_sections(saver, data, size);
    else
        check(saver, bytes_add(&saver->pending, data, size, &saver->status));
}

static void put_word(Saver *saver, int64_t word) { put_bytes(saver, &word, sizeof word); }

static void put_string(Saver *saver, const char *text) {
    put_word(saver, text ? (int64_t)strlen(text) : -1);
    if (text) put_bytes(saver, text, strlen(text));
}

static void put_value(Saver *saver, Value v);

static void put_attributes(Saver *saver, Value v) {
    Value attributes = has_attributes(v) ? attributes_list(saver->rt, v) : NIL;
    put_word(saver, length_of(attributes));
    for (int64_t i = 0; i < length_of(attributes); i++) {
        put_string(saver, string_at(names_of(saver->rt, attributes), i));
        put_value(saver, list_at(attributes, i));
    }
}

static void put_vector(Saver *saver, Value v) {
    int place = 0;
    while (SAVED_VECTOR_TYPES[place] != type_of(v)) place++;
    put_word(saver, SAVED_LOGICAL + place);
    put_word(saver, length_of(v));
    if (is_list_like(v))
        for (int64_t i = 0; i < length_of(v); i++) put_value(saver, list_at(v, i));
    else if (is_string(v))
        for (int64_t i = 0; i < length_of(v); i++) put_string(saver, string_at(v, i));
    else
        put_bytes(saver, vector_cells(saver->rt, v), (size_t)length_of(v) * type_cell_size(type_of(v)));
    put_attributes(saver, v);
}

// Its number, or -1 where it is new, and now has one.
static int64_t number_environment(Saver *saver, Value env) {
    Runtime *rt = saver->rt;
    Symbol *key = intern(rt, scratch_printf(rt, "%p", (void *)as_object(env)));
    Value number = env_get_here(rt, saver->numbers, key);
    if (!is_unbound(number)) return as_integer(rt, number);
    env_set(rt, saver->numbers, key, count_value(saver->environment_count++));
    return -1;
}

static void put_environment(Saver *saver, Value v) {
    Runtime *rt = saver->rt;
    int64_t number = number_environment(saver, v);
    put_word(saver, number < 0 ? SAVED_ENVIRONMENT : SAVED_KNOWN_ENVIRONMENT);
    if (number >= 0) {
        put_word(saver, number);
        return;
    }
    put_value(saver, object_value(as_env(v)->parent));
    Value names = env_names(rt, as_env(v), true);
    put_word(saver, length_of(names));
    for (int64_t i = 0; i < length_of(names); i++) {
        put_string(saver, string_at(names, i));
        put_value(saver, env_get_here(rt, as_env(v), intern(rt, string_at(names, i))));
    }
    put_attributes(saver, v);
}

static void put_closure(Saver *saver, Value v) {
    put_word(saver, SAVED_CLOSURE);
    put_value(saver, as_closure(v)->code->formals);
    put_value(saver, as_closure(v)->code->body);
    put_value(saver, object_value(as_closure(v)->env));
    put_attributes(saver, v);
}

// One that has been forced is just its value.
static void put_promise(Saver *saver, const Promise *promise) {
    if (!is_unbound(promise->value)) {
        put_value(saver, promise->value);
        return;
    }
    put_word(saver, SAVED_PROMISE);
    put_value(saver, promise->code->body);
    put_value(saver, object_value(promise->env));
}

static void put_sparse(Saver *saver, Value v) {
    SparseBlock block = sparse_block(saver->rt, v);
    int64_t count = sparse_count(&block),
            words[] = {SAVED_SPARSE, sparse_kind(v), block.rows, block.cols, block.by_row, count};
    put_bytes(saver, words, sizeof words);
    put_bytes(saver, block.starts, (size_t)(sparse_lines(&block) + 1) * sizeof *block.starts);
    put_bytes(saver, block.indices, (size_t)count * sizeof *block.indices);
    put_bytes(saver, block.values, (size_t)count * sizeof *block.values);
    put_attributes(saver, v);
}

static void put_named(Saver *saver, SavedTag tag, const char *name) {
    put_word(saver, tag);
    put_string(saver, name);
}

static void put_value(Saver *saver, Value v) {
    Runtime *rt = saver->rt;
    check_stack(rt);
    Scope scope = scope_open(rt);
    if (is_missing(v))
        put_word(saver, SAVED_MISSING);
    else if (is_null(v) || is_unbound(v))
        put_word(saver, SAVED_NULL);
    else if (is_type_in(v, T_LOGICAL, T_DOTS))
        put_vector(saver, v);
    else if (is_symbol(v))
        put_named(saver, SAVED_SYMBOL, symbol_name(v));
    else if (is_object_of(v, T_BUILTIN))
        put_named(saver, SAVED_BUILTIN, as_builtin(v)->row->name);
    else if (is_function(v))
        put_closure(saver, v);
    else if (is_env(v))
        put_environment(saver, v);
    else if (is_promise(v))
        put_promise(saver, as_promise(v));
    else if (is_sparse(v))
        put_sparse(saver, v);
    else
        raise_error(rt, "a value of type '%s' cannot be saved", type_name(type_of(v)));
    scope_close(rt, scope);
}

static Value save_value(Call *call) {
    Runtime *rt = call->rt;
    if (is_string(call->args[1]) && !*string_argument(call, 1)) raise_invalid_argument(call, 1);
    Connection *connection = connection_to_write(rt, call->args[1], false);
    Saver *saver = owned_new(rt, sizeof *saver, free_saver, NULL);
    *saver = (Saver){rt, .pending = {rt->pool}, .section_bytes = file_job(rt).piece_bytes,
                     .numbers = env_new(rt, rt->empty)};
    Value standard = standard_environments(rt);
    for (int64_t i = 0; i < length_of(standard); i++) number_environment(saver, list_at(standard, i));
    check(saver, container_begin(&saver->container, connection_outlet(rt, connection), HOLDS_VALUE, &saver->status));
    put_value(saver, call->args[0]);
    flush_pending(saver);
    check(saver, container_end(&saver->container, &saver->status));
    connection_finish(rt, connection);
    return NIL;
}

BUILTINS(save_value) = {
    {"saveValue", "x, path", save_value, INVISIBLE,
     "Keeps any value in a file, atomically and with checksums: a model, a list, or a function with what it captures.",
     "# not in R\npath <- tempfile()\nsaveValue(list(beta = c(1.5, 2), predict = function(x) 2 * x), "
     "path)\nreadValue(path)$predict(4)"},
    {0},
};
