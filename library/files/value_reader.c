// Rebuilding a value from a stream. Nothing from a file is trusted, since a checksum only shows that it is whole.
#include "formats/conversion.h"
#include "frontend/builtin.h"
#include "frontend/vm.h"
#include "library/files/value_stream.h"

static void expect(ValueReader *reader, bool sound) {
    if (!sound && reader->refuse) reader->refuse(reader);
}

void get_bytes(ValueReader *reader, void *into, size_t size) {
    expect(reader, (int64_t)size <= reader->bytes_left);
    reader->bytes_left -= (int64_t)size;
    reader->get(reader, into, size);
}

int64_t get_word(ValueReader *reader) {
    int64_t word = 0;
    get_bytes(reader, &word, sizeof word);
    return word;
}

static int64_t get_up_to(ValueReader *reader, int64_t limit) {
    int64_t word = get_word(reader);
    expect(reader, word >= 0 && word <= limit);
    return word;
}

// A count of items that the rest of the file has room for.
static int64_t get_count(ValueReader *reader, size_t item_size) {
    return get_up_to(reader, reader->bytes_left / (int64_t)item_size);
}

static const char *get_string(ValueReader *reader) {
    int64_t length = get_word(reader);
    expect(reader, length >= -1 && length <= reader->bytes_left);
    if (length < 0) return NULL;
    char *text = SCRATCH(reader->rt, char, length + 1);
    get_bytes(reader, text, (size_t)length);
    text[length] = '\0';
    return text;
}

static Symbol *get_name(ValueReader *reader) {
    const char *name = get_string(reader);
    expect(reader, name && *name);
    return intern(reader->rt, name);
}

static Value get_binding(ValueReader *reader);

// Promises and `...` may stand only in a variable.
Value get_value(ValueReader *reader) {
    Value v = get_binding(reader);
    expect(reader, !is_promise(v) && !is_object_of(v, T_DOTS));
    return v;
}

static Env *get_env(ValueReader *reader) {
    Value v = get_value(reader);
    expect(reader, is_env(v));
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

bool is_sound_attribute(Runtime *rt, Value v, const Symbol *name, Value value) {
    if (name == SYM(rt, dim)) return is_null(attr_get(rt, v, name)) && is_shape_of(rt, value, v);
    if (name == SYM(rt, dimnames)) return are_dimnames_of(rt, value, v);
    if (name == SYM(rt, names)) return is_boxed_vector(v) && fits_axis(value, length_of(v));
    return name != SYM(rt, class) || (is_string(value) && length_of(value) > 0 && string_at(value, 0));
}

Value get_attributes(ValueReader *reader, Value v) {
    for (int64_t count = get_count(reader, sizeof(int64_t)); count > 0; count--) {
        Symbol *name = get_name(reader);
        Value value = get_value(reader);
        expect(reader, !is_missing(value) && is_sound_attribute(reader->rt, v, name, value));
        attr_set(reader->rt, v, name, value);
    }
    return v;
}

static Value get_vector(ValueReader *reader, Type type) {
    Runtime *rt = reader->rt;
    Value v = vector_new(rt, type, get_count(reader, type_cell_size(type)));
    expect(reader, type != T_CALL || length_of(v) > 0);
    if (type < T_STRING) get_bytes(reader, cells_mut(rt, v), (size_t)length_of(v) * type_cell_size(type));
    for (int64_t i = 0; type >= T_STRING && i < length_of(v); i++) {
        Scope scope = scope_open(rt);
        if (type == T_STRING)
            string_set(rt, v, i, get_string(reader));
        else
            list_set(rt, v, i, type == T_DOTS ? get_binding(reader) : get_value(reader));
        scope_close(rt, scope);
    }
    return unbox_if_scalar(get_attributes(reader, v));
}

static Value get_environment(ValueReader *reader) {
    Runtime *rt = reader->rt;
    Env *env = env_new(rt, rt->empty);
    numbering_add(rt, reader->known, object_value(env));
    Env *parent = get_env(reader);
    for (const Env *above = parent; above != rt->empty && above; above = above->parent) expect(reader, above != env);
    env_set_parent(rt, env, parent);
    for (int64_t count = get_count(reader, sizeof(int64_t)); count > 0; count--) {
        Symbol *name = get_name(reader);
        Value value = get_binding(reader);
        expect(reader, name == SYM(rt, dots) || !is_object_of(value, T_DOTS));
        env_set(rt, env, name, value);
    }
    return get_attributes(reader, object_value(env));
}

static Value get_closure(ValueReader *reader) {
    Runtime *rt = reader->rt;
    Value formals = get_value(reader), names = names_of(rt, formals);
    expect(reader, (is_list(formals) || is_null(formals)) && length_of(names) == length_of(formals));
    for (int64_t i = 0; i < length_of(names); i++) expect(reader, string_at(names, i) != NULL);
    Code *code = code_new(rt, formals, get_value(reader));
    return get_attributes(reader, closure_new(rt, code, get_env(reader)));
}

static Value get_promise(ValueReader *reader) {
    Code *code = code_new(reader->rt, UNBOUND, get_value(reader));
    return promise_new(reader->rt, code, get_env(reader));
}

Value saved_builtin(Runtime *rt, Symbol *name) {
    Value function = find_function(rt, rt->base, name);
    if (is_unbound(function)) raise_error(rt, "the saved value uses '%s', which this release lacks", name->name);
    return function;
}

static Value get_sparse(ValueReader *reader) {
    SparseKind kind = (SparseKind)get_up_to(reader, SPARSE_PATTERN);
    int64_t rows = get_up_to(reader, INT32_MAX), cols = get_up_to(reader, INT32_MAX);
    bool by_row = get_up_to(reader, 1);
    int64_t count = get_count(reader, sizeof(double)), lines = by_row ? rows : cols;
    expect(reader, lines < reader->bytes_left / (int64_t)sizeof(int64_t));
    SparseBlock block;
    Status status = {0};
    sparse_new(reader->rt->pool, rows, cols, by_row, count, &block, &status);
    raise_if_failed(reader->rt, &status);
    block.starts[lines] = count;
    Value v = sparse_value(reader->rt, block, kind);
    get_bytes(reader, block.starts, (size_t)(lines + 1) * sizeof *block.starts);
    get_bytes(reader, block.indices, (size_t)count * sizeof *block.indices);
    get_bytes(reader, block.values, (size_t)count * sizeof *block.values);
    expect(reader, sparse_is_sound(&block, count));
    return get_attributes(reader, v);
}

static Value get_binding(ValueReader *reader) {
    check_stack(reader->rt);
    int64_t tag = get_up_to(reader, reader->get_other ? INT64_MAX : SAVED_SPARSE);
    if (tag >= SAVED_OTHER) return reader->get_other(reader, tag);
    switch (tag) {
    case SAVED_NULL: return NIL;
    case SAVED_MISSING: return MISSING;
    case SAVED_SYMBOL: return object_value(get_name(reader));
    case SAVED_CLOSURE: return get_closure(reader);
    case SAVED_BUILTIN: return saved_builtin(reader->rt, get_name(reader));
    case SAVED_PROMISE: return get_promise(reader);
    case SAVED_ENVIRONMENT: return get_environment(reader);
    case SAVED_KNOWN_ENVIRONMENT:
        return list_at(reader->known->objects, get_up_to(reader, length_of(reader->known->objects) - 1));
    case SAVED_SPARSE: return get_sparse(reader);
    default: return get_vector(reader, SAVED_VECTOR_TYPES[tag - SAVED_LOGICAL]);
    }
}
