// readValue(): rebuilding a saved value. Nothing in the file is trusted, since a checksum only shows that it is whole.
#include <stdlib.h>

#include "formats/container.h"
#include "formats/conversion.h"
#include "frontend/vm.h"
#include "library/files/connection.h"
#include "library/files/saved_value.h"

typedef struct Loader {
    Runtime *rt;
    Source source;
    Container container;
    Bytes section;
    size_t taken;
    int64_t next_section, bytes_left;
    Value environments;
    Status status;
} Loader;

static void free_loader(void *pointer) {
    Loader *loader = pointer;
    bytes_release(&loader->section);
    container_close(&loader->container);
    source_close(&loader->source);
    free(loader);
}

static void check(Loader *loader, bool ok) { require_success(loader->rt, ok, &loader->status); }

static void expect(Loader *loader, bool sound) {
    check(loader,
          sound || container_corrupt(&loader->container, "it does not hold a well-formed value", &loader->status));
}

static void get_bytes(Loader *loader, void *into, size_t size) {
    expect(loader, (int64_t)size <= loader->bytes_left);
    loader->bytes_left -= (int64_t)size;
    while (size > 0) {
        if (loader->taken == loader->section.length) {
            check_interrupt(loader->rt);
            loader->taken = loader->section.length = 0;
            check(loader,
                  container_read(&loader->container, loader->next_section++, &loader->section, &loader->status));
        }
        size_t part = (size_t)smaller((int64_t)size, (int64_t)(loader->section.length - loader->taken));
        into = mempcpy(into, loader->section.data + loader->taken, part);
        loader->taken += part;
        size -= part;
    }
}

static int64_t get_word(Loader *loader) {
    int64_t word = 0;
    get_bytes(loader, &word, sizeof word);
    return word;
}

static int64_t get_up_to(Loader *loader, int64_t limit) {
    int64_t word = get_word(loader);
    expect(loader, word >= 0 && word <= limit);
    return word;
}

// A count of items that the rest of the file has room for.
static int64_t get_count(Loader *loader, size_t item_size) {
    return get_up_to(loader, loader->bytes_left / (int64_t)item_size);
}

static const char *get_string(Loader *loader) {
    int64_t length = get_word(loader);
    expect(loader, length >= -1 && length <= loader->bytes_left);
    if (length < 0) return NULL;
    char *text = SCRATCH(loader->rt, char, length + 1);
    get_bytes(loader, text, (size_t)length);
    text[length] = '\0';
    return text;
}

static Symbol *get_name(Loader *loader) {
    const char *name = get_string(loader);
    expect(loader, name && *name);
    return intern(loader->rt, name);
}

static Value get_binding(Loader *loader);

// Promises and `...` may stand only in a variable.
static Value get_value(Loader *loader) {
    Value v = get_binding(loader);
    expect(loader, !is_promise(v) && !is_object_of(v, T_DOTS));
    return v;
}

static Env *get_env(Loader *loader) {
    Value v = get_value(loader);
    expect(loader, is_env(v));
    return as_env(v);
}

static bool fits_axis(Value names, int64_t extent) {
    return is_null(names) || (is_string(names) && length_of(names) == extent);
}

static bool is_shape_of(Runtime *rt, Value dim, Value v) {
    if (!is_vector(v) || type_of(dim) != T_INTEGER || length_of(dim) == 0) return false;
    double cells = 1;
    for (int64_t i = 0; i < length_of(dim); i++) cells *= integers(rt, dim)[i] < 0 ? NAN : (double)integers(rt, dim)[i];
    return cells == (double)length_of(v);
}

static bool are_dimnames_of(Runtime *rt, Value dimnames, Value v) {
    Value dim = is_sparse(v) ? integers_value(rt, (int32_t[]){(int32_t)sparse_rows(v), (int32_t)sparse_cols(v)}, 2)
                             : attr_get(rt, v, SYM(rt, dim));
    bool fit = is_list(dimnames) && length_of(dimnames) == length_of(dim) && !is_null(dim);
    for (int64_t i = 0; fit && i < length_of(dim); i++) fit = fits_axis(list_at(dimnames, i), integers(rt, dim)[i]);
    return fit;
}

// These are the attributes that C code relies on.
static bool is_sound_attribute(Runtime *rt, Value v, const Symbol *name, Value value) {
    if (name == SYM(rt, dim)) return is_null(attr_get(rt, v, name)) && is_shape_of(rt, value, v);
    if (name == SYM(rt, dimnames)) return are_dimnames_of(rt, value, v);
    if (name == SYM(rt, names)) return is_boxed_vector(v) && fits_axis(value, length_of(v));
    return name != SYM(rt, class) || (is_string(value) && length_of(value) > 0 && string_at(value, 0));
}

static Value get_attributes(Loader *loader, Value v) {
    for (int64_t count = get_count(loader, sizeof(int64_t)); count > 0; count--) {
        Symbol *name = get_name(loader);
        Value value = get_value(loader);
        expect(loader, !is_missing(value) && is_sound_attribute(loader->rt, v, name, value));
        attr_set(loader->rt, v, name, value);
    }
    return v;
}

static Value get_vector(Loader *loader, Type type) {
    Runtime *rt = loader->rt;
    Value v = vector_new(rt, type, get_count(loader, type_cell_size(type)));
    expect(loader, type != T_CALL || length_of(v) > 0);
    if (type < T_STRING) get_bytes(loader, cells_mut(rt, v), (size_t)length_of(v) * type_cell_size(type));
    for (int64_t i = 0; type >= T_STRING && i < length_of(v); i++) {
        Scope scope = scope_open(rt);
        if (type == T_STRING)
            string_set(rt, v, i, get_string(loader));
        else
            list_set(rt, v, i, type == T_DOTS ? get_binding(loader) : get_value(loader));
        scope_close(rt, scope);
    }
    return unbox_if_scalar(get_attributes(loader, v));
}

static Value get_environment(Loader *loader) {
    Runtime *rt = loader->rt;
    Env *env = env_new(rt, rt->empty);
    list_push(rt, loader->environments, object_value(env));
    Env *parent = get_env(loader);
    for (const Env *above = parent; above != rt->empty && above; above = above->parent) expect(loader, above != env);
    env_set_parent(rt, env, parent);
    for (int64_t count = get_count(loader, sizeof(int64_t)); count > 0; count--) {
        Symbol *name = get_name(loader);
        Value value = get_binding(loader);
        expect(loader, name == SYM(rt, dots) || !is_object_of(value, T_DOTS));
        env_set(rt, env, name, value);
    }
    return get_attributes(loader, object_value(env));
}

static Value get_closure(Loader *loader) {
    Runtime *rt = loader->rt;
    Value formals = get_value(loader), names = names_of(rt, formals);
    expect(loader, (is_list(formals) || is_null(formals)) && length_of(names) == length_of(formals));
    for (int64_t i = 0; i < length_of(names); i++) expect(loader, string_at(names, i) != NULL);
    Code *code = code_new(rt, formals, get_value(loader));
    return get_attributes(loader, closure_new(rt, code, get_env(loader)));
}

static Value get_promise(Loader *loader) {
    Code *code = code_new(loader->rt, UNBOUND, get_value(loader));
    return promise_new(loader->rt, code, get_env(loader));
}

static Value get_builtin(Loader *loader) {
    Symbol *name = get_name(loader);
    Value function = find_function(loader->rt, loader->rt->base, name);
    if (is_unbound(function))
        raise_error(loader->rt, "the saved value uses '%s', which this release lacks", name->name);
    return function;
}

static Value get_sparse(Loader *loader) {
    SparseKind kind = (SparseKind)get_up_to(loader, SPARSE_PATTERN);
    int64_t rows = get_up_to(loader, INT32_MAX), cols = get_up_to(loader, INT32_MAX);
    bool by_row = get_up_to(loader, 1);
    int64_t count = get_count(loader, sizeof(double)), lines = by_row ? rows : cols;
    expect(loader, lines < loader->bytes_left / (int64_t)sizeof(int64_t));
    SparseBlock block;
    check(loader, sparse_new(loader->rt->pool, rows, cols, by_row, count, &block, &loader->status));
    block.starts[lines] = count;
    Value v = sparse_value(loader->rt, block, kind);
    get_bytes(loader, block.starts, (size_t)(lines + 1) * sizeof *block.starts);
    get_bytes(loader, block.indices, (size_t)count * sizeof *block.indices);
    get_bytes(loader, block.values, (size_t)count * sizeof *block.values);
    expect(loader, sparse_is_sound(&block, count));
    return get_attributes(loader, v);
}

static Value get_binding(Loader *loader) {
    check_stack(loader->rt);
    SavedTag tag = (SavedTag)get_up_to(loader, SAVED_SPARSE);
    switch (tag) {
    case SAVED_NULL: return NIL;
    case SAVED_MISSING: return MISSING;
    case SAVED_SYMBOL: return object_value(get_name(loader));
    case SAVED_CLOSURE: return get_closure(loader);
    case SAVED_BUILTIN: return get_builtin(loader);
    case SAVED_PROMISE: return get_promise(loader);
    case SAVED_ENVIRONMENT: return get_environment(loader);
    case SAVED_KNOWN_ENVIRONMENT:
        return list_at(loader->environments, get_up_to(loader, length_of(loader->environments) - 1));
    case SAVED_SPARSE: return get_sparse(loader);
    default: return get_vector(loader, SAVED_VECTOR_TYPES[tag - SAVED_LOGICAL]);
    }
}

static Value read_value(Call *call) {
    Runtime *rt = call->rt;
    Loader *loader = owned_new(rt, sizeof *loader, free_loader, NULL);
    *loader = (Loader){rt, .section = {rt->pool}, .environments = standard_environments(rt)};
    open_source(rt, call->args[0], NULL, false, &loader->source);
    const Input *input = loader->source.parts;
    check(loader, container_open(rt->pool, input, &loader->container, &loader->status));
    if (loader->container.holds != HOLDS_VALUE)
        raise_error(rt, "'%s' holds a matrix, which readMatrix() reads", input->name);
    for (int64_t i = 0; i < loader->container.count; i++) loader->bytes_left += loader->container.sections[i].bytes;
    Value v = get_value(loader);
    expect(loader, loader->bytes_left == 0 && !is_missing(v));
    return v;
}

BUILTINS(read_value) = {
    {"readValue", "path", read_value, 0, "Reads what saveValue() kept. It runs no code.",
     "# not in R\npath <- tempfile()\nsaveValue(c(a = 1, b = 2), path)\nreadValue(path)"},
    {0},
};
