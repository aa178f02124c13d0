// Reading a value in R's serialization, versions 2 and 3. Nothing in the file is trusted, and no code of it runs.
// A chain of pairs becomes a list, compiled code its source, and a package's namespace the library.
#include "frontend/vm.h"
#include "library/files/binary.h"
#include "library/files/rds.h"
#include "library/files/value_stream.h"
#include "library/vectors/attributes.h"

typedef struct Reader {
    Runtime *rt;
    Connection *connection;
    Value known; // the symbols and environments, in the order met
} Reader;

static void expect(const Reader *reader, bool sound) {
    if (!sound) raise_error(reader->rt, "'%s' is damaged or cut short", reader->connection->description);
}

static void get_words(Reader *reader, void *into, int64_t count, int size) {
    expect(reader, read_words(reader->rt, reader->connection, into, count, size, true) == count);
}

static int32_t get_integer(Reader *reader) {
    int32_t number = 0;
    get_words(reader, &number, 1, sizeof number);
    return number;
}

// A count of items that the rest of the file has room for.
static int64_t checked_count(const Reader *reader, int64_t count) {
    expect(reader, count >= 0 && count <= connection_bytes_left(reader->rt, reader->connection));
    return count;
}

static int64_t get_length(Reader *reader) {
    int64_t length = get_integer(reader);
    if (length == -1) get_words(reader, &length, 1, sizeof length);
    return checked_count(reader, length);
}

static const char *get_characters(Reader *reader) {
    int32_t length = get_integer(reader);
    if (length == -1) return NULL;
    char *text = SCRATCH(reader->rt, char, checked_count(reader, length) + 1);
    get_words(reader, text, length, 1);
    text[length] = '\0';
    return text;
}

static const char *get_text(Reader *reader) {
    Runtime *rt = reader->rt;
    int32_t flags = get_integer(reader);
    expect(reader, (flags & RDS_KIND_BITS) == RDS_TEXT);
    const char *text = get_characters(reader);
    if (!text || !(flags & RDS_IS_LATIN1)) return text;
    return as_string(rt, CALL_BASE(rt, "iconv", string_value(rt, text), string_value(rt, "latin1")));
}

static Value get_item_of(Reader *reader, int32_t flags);

// It may be a promise or `...`, which only a variable may hold.
static Value get_binding(Reader *reader) { return get_item_of(reader, get_integer(reader)); }

static Value plain_value(const Reader *reader, Value v) {
    expect(reader, !is_promise(v) && !is_object_of(v, T_DOTS));
    return v;
}

static Value get_item(Reader *reader) { return plain_value(reader, get_binding(reader)); }

static Value remembered(Reader *reader, Value v) {
    list_push(reader->rt, reader->known, v);
    return v;
}

// ---- Chains of pairs

typedef struct Chain {
    Value items, tags;
    bool is_tagged;
} Chain;

static Chain chain_new(Runtime *rt, Type type) { return (Chain){vector_new(rt, type, 0), vector_new(rt, T_STRING, 0)}; }

static void chain_add(Reader *reader, Chain *chain, Value tag, Value item) {
    Runtime *rt = reader->rt;
    expect(reader, is_null(tag) || is_symbol(tag));
    list_push(rt, chain->items, item);
    vector_resize(rt, chain->tags, length_of(chain->items));
    string_set(rt, chain->tags, length_of(chain->tags) - 1, is_null(tag) ? "" : symbol_name(tag));
    chain->is_tagged |= !is_null(tag);
}

static Value with_attributes(Reader *reader, Value v, Value attributes) {
    Runtime *rt = reader->rt;
    Value names = names_of(rt, attributes);
    expect(reader, is_null(attributes) || (is_list(attributes) && length_of(names) == length_of(attributes)));
    for (int64_t i = 0; i < length_of(attributes); i++) {
        const char *name = string_at(names, i);
        expect(reader, name && *name);
        if (IS_ONE_OF(name, "srcref", "srcfile", "wholeSrcref")) continue;
        Value value = plain_value(reader, list_at(attributes, i));
        if (intern(rt, name) == SYM(rt, row_names)) value = expanded_row_names(rt, value);
        expect(reader, !is_missing(value) && is_sound_attribute(rt, v, intern(rt, name), value));
        attr_set(rt, v, intern(rt, name), value);
    }
    return v;
}

static Value chain_end(Reader *reader, Chain chain, Value attributes) {
    Runtime *rt = reader->rt;
    bool defines_function = is_call(chain.items) && same_value(list_at(chain.items, 0), symbol_value(rt, "function"));
    if (defines_function && !chain.is_tagged && length_of(chain.items) == 4) { // the last is a source reference
        list_set(rt, chain.items, 3, NIL);
        vector_resize(rt, chain.items, 3);
    }
    if (chain.is_tagged) attr_set(rt, chain.items, SYM(rt, names), chain.tags);
    return with_attributes(reader, chain.items, attributes);
}

static bool is_pair_kind(int32_t kind) { return kind == RDS_PAIR || kind == RDS_CALL || kind == RDS_DOTS; }

// A chain that does not end in NULL has what it ends in as its last item.
static Value get_pairs(Reader *reader, int32_t flags, bool holds_variables) {
    int32_t kind = flags & RDS_KIND_BITS;
    Chain chain = chain_new(reader->rt, kind == RDS_CALL ? T_CALL : kind == RDS_DOTS ? T_DOTS : T_LIST);
    Value attributes = NIL;
    for (; is_pair_kind(flags & RDS_KIND_BITS); flags = get_integer(reader)) {
        Value own = flags & RDS_HAS_ATTRIBUTES ? get_item(reader) : NIL;
        if (length_of(chain.items) == 0) attributes = own;
        Value tag = flags & RDS_HAS_TAG ? get_item(reader) : NIL;
        chain_add(reader, &chain, tag, holds_variables || kind == RDS_DOTS ? get_binding(reader) : get_item(reader));
    }
    if ((flags & RDS_KIND_BITS) != RDS_NULL)
        chain_add(reader, &chain, NIL, plain_value(reader, get_item_of(reader, flags)));
    return chain_end(reader, chain, attributes);
}

// ---- Compiled code, of which only the source is kept

static bool is_code_pair(int32_t kind) {
    return kind == RDS_PAIR || kind == RDS_CALL || kind == RDS_PAIR_WITH_ATTRIBUTES ||
           kind == RDS_CALL_WITH_ATTRIBUTES || kind == RDS_SHARED_CODE || kind == RDS_KNOWN_CODE;
}

static int32_t get_place_in(Reader *reader, Value shared) {
    int32_t place = get_integer(reader);
    expect(reader, place >= 0 && place < length_of(shared));
    return place;
}

// Any tail of a chain may be shared, so each is made as a value of its own.
static Value get_source(Reader *reader, int32_t kind, Value shared) {
    Runtime *rt = reader->rt;
    check_stack(rt);
    if (!is_code_pair(kind)) return get_item(reader);
    if (kind == RDS_KNOWN_CODE) return scope_hold(rt, list_at(shared, get_place_in(reader, shared)));
    int32_t place = kind == RDS_SHARED_CODE ? get_place_in(reader, shared) : -1;
    if (place >= 0) kind = get_integer(reader);
    bool has_own = kind == RDS_PAIR_WITH_ATTRIBUTES || kind == RDS_CALL_WITH_ATTRIBUTES;
    Value attributes = has_own ? get_item(reader) : NIL, tag = get_item(reader);
    Chain chain = chain_new(rt, kind == RDS_CALL || kind == RDS_CALL_WITH_ATTRIBUTES ? T_CALL : T_LIST);
    chain_add(reader, &chain, tag, get_source(reader, get_integer(reader), shared));
    Value rest = get_source(reader, get_integer(reader), shared), tags = names_of(rt, rest);
    expect(reader, is_null(rest) || is_list_like(rest));
    for (int64_t i = 0; i < length_of(rest); i++) {
        const char *name = is_null(tags) ? NULL : string_at(tags, i);
        chain_add(reader, &chain, name && *name ? symbol_value(rt, name) : NIL, list_at(rest, i));
    }
    Value code = chain_end(reader, chain, attributes);
    if (place >= 0) list_set(rt, shared, place, code);
    return code;
}

// The source is the first constant.
static Value get_bytecode(Reader *reader, Value shared) {
    check_stack(reader->rt);
    get_item(reader); // the instructions
    Value source = NIL;
    for (int64_t i = 0, count = get_length(reader); i < count; i++) {
        int32_t kind = get_integer(reader);
        Value constant = kind == RDS_BYTECODE ? get_bytecode(reader, shared) : get_source(reader, kind, shared);
        if (i == 0) source = constant;
    }
    return source;
}

// ---- Environments and functions

static Env *get_env(Reader *reader) {
    Value v = get_item(reader);
    expect(reader, is_env(v) || is_null(v));
    return is_null(v) ? reader->rt->base : as_env(v);
}

static void get_variables(Reader *reader, Env *env) {
    Runtime *rt = reader->rt;
    int32_t flags = get_integer(reader);
    if ((flags & RDS_KIND_BITS) == RDS_NULL) return;
    expect(reader, (flags & RDS_KIND_BITS) == RDS_PAIR);
    Value variables = get_pairs(reader, flags, true), names = names_of(rt, variables);
    for (int64_t i = 0; i < length_of(variables); i++) {
        expect(reader, !is_null(names) && string_at(names, i) && *string_at(names, i));
        Symbol *name = intern(rt, string_at(names, i));
        expect(reader, name == SYM(rt, dots) || !is_object_of(list_at(variables, i), T_DOTS));
        env_set(rt, env, name, list_at(variables, i));
    }
}

static Value get_environment(Reader *reader) {
    Runtime *rt = reader->rt;
    Env *env = as_env(remembered(reader, object_value(env_new(rt, rt->empty))));
    get_integer(reader); // whether it is locked
    Env *parent = get_env(reader);
    for (const Env *above = parent; above; above = above->parent) expect(reader, above != env);
    env_set_parent(rt, env, parent);
    get_variables(reader, env);
    if ((get_integer(reader) & RDS_KIND_BITS) == RDS_LIST) // a hash table, with a chain in each place
        for (int64_t count = get_length(reader); count > 0; count--) get_variables(reader, env);
    return with_attributes(reader, object_value(env), get_item(reader));
}

static Value get_namespace(Reader *reader) {
    get_integer(reader);
    for (int64_t count = get_length(reader); count > 0; count--) get_text(reader);
    return remembered(reader, object_value(reader->rt->base));
}

static Value get_closure(Reader *reader, int32_t flags) {
    Runtime *rt = reader->rt;
    Value attributes = flags & RDS_HAS_ATTRIBUTES ? get_item(reader) : NIL;
    Env *env = flags & RDS_HAS_TAG ? get_env(reader) : rt->base;
    Value formals = get_item(reader), names = names_of(rt, formals);
    expect(reader, (is_list(formals) || is_null(formals)) && length_of(names) == length_of(formals));
    for (int64_t i = 0; i < length_of(names); i++) expect(reader, string_at(names, i) && *string_at(names, i));
    return with_attributes(reader, closure_new(rt, code_new(rt, formals, get_item(reader)), env), attributes);
}

// One that has been forced has no environment.
static Value get_promise(Reader *reader, int32_t flags) {
    if (flags & RDS_HAS_ATTRIBUTES) get_item(reader);
    Env *env = flags & RDS_HAS_TAG ? get_env(reader) : NULL;
    Value value = get_item(reader), code = get_item(reader);
    return env ? promise_new(reader->rt, code_new(reader->rt, UNBOUND, code), env) : value;
}

static Value get_builtin(Reader *reader) {
    const char *name = get_characters(reader);
    expect(reader, name && *name);
    return saved_builtin(reader->rt, intern(reader->rt, name));
}

// ---- Vectors

static Value get_cells(Reader *reader, Type type, int size) {
    Runtime *rt = reader->rt;
    int64_t length = get_length(reader);
    if (type < T_STRING) {
        Value numbers = read_numbers(rt, reader->connection, type, length, (Layout){size, true, size > 1});
        expect(reader, length_of(numbers) == length);
        return numbers;
    }
    Value v = vector_new(rt, type, length);
    for (int64_t i = 0; i < length; i++) {
        Scope scope = scope_open(rt);
        if (type == T_STRING)
            string_set(rt, v, i, get_text(reader));
        else
            list_set(rt, v, i, get_item(reader));
        scope_close(rt, scope);
    }
    return v;
}

static Value get_vector(Reader *reader, int32_t flags, Type type, int size) {
    Value v = get_cells(reader, type, size);
    if (size == 1) set_class(reader->rt, v, "raw");
    return unbox_if_scalar(flags & RDS_HAS_ATTRIBUTES ? with_attributes(reader, v, get_item(reader)) : v);
}

// A vector that R keeps as a recipe, such as 1:n.
static Value get_compact(Reader *reader) {
    Runtime *rt = reader->rt;
    Value recipe = get_item(reader), state = get_item(reader);
    expect(reader, is_list(recipe) && length_of(recipe) > 0 && is_symbol(list_at(recipe, 0)) && is_vector(state));
    Value v = CALL_BASE(rt, ".expandedVector", string_value(rt, symbol_name(list_at(recipe, 0))), state);
    expect(reader, is_vector(v));
    return with_attributes(reader, bare_copy(rt, v), get_item(reader));
}

// ---- Items

static Value get_known(Reader *reader, int32_t flags) {
    int64_t number = (uint32_t)flags >> 8 ?: (uint32_t)get_integer(reader);
    expect(reader, number >= 1 && number <= length_of(reader->known));
    return list_at(reader->known, number - 1);
}

static Value get_symbol(Reader *reader) {
    const char *name = get_text(reader);
    expect(reader, name && *name);
    return remembered(reader, symbol_value(reader->rt, name));
}

// The address meant something only to the process that wrote it, so NULL takes its place.
static Value get_pointer(Reader *reader, int32_t flags) {
    remembered(reader, NIL);
    for (int parts = flags & RDS_HAS_ATTRIBUTES ? 3 : 2; parts > 0; parts--) get_item(reader);
    return NIL;
}

static Value get_item_of(Reader *reader, int32_t flags) {
    Runtime *rt = reader->rt;
    check_stack(rt);
    switch (flags & RDS_KIND_BITS) {
    case RDS_NULL:
    case RDS_UNBOUND: return NIL;
    case RDS_MISSING: return MISSING;
    case RDS_GLOBAL: return object_value(rt->global);
    case RDS_EMPTY: return object_value(rt->empty);
    case RDS_BASE:
    case RDS_BASE_NAMESPACE: return object_value(rt->base);
    case RDS_PACKAGE:
    case RDS_NAMESPACE: return get_namespace(reader);
    case RDS_ENVIRONMENT: return get_environment(reader);
    case RDS_KNOWN: return get_known(reader, flags);
    case RDS_SYMBOL: return get_symbol(reader);
    case RDS_PAIR:
    case RDS_CALL:
    case RDS_DOTS: return get_pairs(reader, flags, false);
    case RDS_CLOSURE: return get_closure(reader, flags);
    case RDS_PROMISE: return get_promise(reader, flags);
    case RDS_SPECIAL:
    case RDS_BUILTIN: return get_builtin(reader);
    case RDS_BYTECODE: return get_bytecode(reader, vector_new(rt, T_LIST, get_length(reader)));
    case RDS_POINTER: return get_pointer(reader, flags);
    case RDS_COMPACT: return get_compact(reader);
    case RDS_S4: return CALL_BASE(rt, ".fromSavedSlots", get_item(reader));
    case RDS_RAW: return get_vector(reader, flags, T_INTEGER, 1);
    case RDS_LOGICAL: return get_vector(reader, flags, T_LOGICAL, 4);
    case RDS_INTEGER: return get_vector(reader, flags, T_INTEGER, 4);
    case RDS_REAL: return get_vector(reader, flags, T_REAL, 8);
    case RDS_COMPLEX: return get_vector(reader, flags, T_COMPLEX, 8);
    case RDS_STRING: return get_vector(reader, flags, T_STRING, 0);
    case RDS_LIST: return get_vector(reader, flags, T_LIST, 0);
    case RDS_EXPRESSION: return get_vector(reader, flags, T_EXPRESSION, 0);
    default:
        raise_error(rt, "'%s' holds an item of the unknown type %d", reader->connection->description, flags & 0xFF);
    }
}

// Says what a file is, where it is not what was asked for.
static _Noreturn void refuse_format(const Reader *reader, const char *start, bool wants_variables) {
    static const char *const REASONS[][2] = {
        {"X\n", "holds a single value, which readRDS() reads"},
        {"RDX", "holds variables, which load() reads"},
        {"\x89"
         "D",
         "is in samsara's own format, which readValue() or readMatrix() reads"},
        {"BZ", "is compressed with bzip2, which samsara does not read: save it with compress = \"gzip\""},
        {"\xFD"
         "7",
         "is compressed with xz, which samsara does not read: save it with compress = \"gzip\""},
        {"A\n", "was saved with ascii = TRUE, which samsara does not read"},
        {"RDA", "was saved with ascii = TRUE, which samsara does not read"},
    };
    const char *reason = wants_variables ? "is not an .RData file" : "is not an .rds file";
    for (size_t i = 0; i < COUNT_OF(REASONS); i++)
        if (strncmp(start, REASONS[i][0], strlen(REASONS[i][0])) == 0) reason = REASONS[i][1];
    raise_error(reader->rt, "'%s' %s", reader->connection->description, reason);
}

static void get_header(Reader *reader, bool holds_variables) {
    char start[8] = {0};
    read_words(reader->rt, reader->connection, start, holds_variables ? 7 : 2, 1, true);
    if (holds_variables ? !IS_ONE_OF(start, "RDX2\nX\n", "RDX3\nX\n") : strcmp(start, "X\n") != 0) {
        if (!holds_variables) read_words(reader->rt, reader->connection, start + 2, 1, 1, true);
        refuse_format(reader, start, holds_variables);
    }
    int32_t versions[3] = {0};
    get_words(reader, versions, 3, sizeof *versions);
    if (versions[0] != 2 && versions[0] != 3) raise_unsupported(reader->rt, "version %d of R's format", versions[0]);
    if (versions[0] == 3) get_characters(reader); // the writer's own encoding
}

static Value read_serialized(Call *call) {
    Runtime *rt = call->rt;
    Reader reader = {rt, connection_to_read(rt, call->args[0], NULL), vector_new(rt, T_LIST, 0)};
    get_header(&reader, flag_argument(call, 1));
    Value v = get_item(&reader);
    expect(&reader, !is_missing(v));
    return v;
}

BUILTINS(rds_read) = {
    {".readSerialized", "file, variables", read_serialized},
    {0},
};
