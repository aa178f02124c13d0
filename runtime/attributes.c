// An object's list of attributes is its own, so it may be changed in place.
#include "runtime/attributes.h"

#include <string.h>

#include "runtime/heap/heap.h"
#include "runtime/scope.h"

static Value pairs_of(Value v) { return is_object(v) ? as_object(v)->attributes : NIL; }

static int64_t find_pair(Value pairs, const Symbol *name) {
    for (int64_t i = 0, count = length_of(pairs); i < count; i += 2)
        if (same_value(list_at(pairs, i), object_value(name))) return i;
    return -1;
}

Value attr_get(Runtime *rt, Value v, const Symbol *name) {
    if (name == SYM(rt, dim) && is_matrix(v))
        return integers_value(rt, (int32_t[]){as_vector(v)->rows, as_vector(v)->cols}, 2);
    int64_t place = find_pair(pairs_of(v), name);
    return place < 0 ? NIL : list_at(pairs_of(v), place + 1);
}

static void remove_pair(Runtime *rt, Object *object, const Symbol *name) {
    Value pairs = object->attributes;
    int64_t place = find_pair(pairs, name), count = length_of(pairs);
    if (place < 0) return;
    copy_cells(rt, pairs, place, pairs, place + 2, count - place - 2);
    vector_resize(rt, pairs, count - 2);
    if (count == 2) heap_store(rt, object, &object->attributes, NIL);
}

static void put_pair(Runtime *rt, Object *object, const Symbol *name, Value value) {
    int64_t place = find_pair(object->attributes, name);
    if (place < 0) {
        place = length_of(object->attributes);
        Value pairs = vector_new(rt, T_LIST, place + 2);
        copy_cells(rt, pairs, 0, object->attributes, 0, place);
        list_set(rt, pairs, place, object_value(name));
        heap_store(rt, object, &object->attributes, pairs);
    }
    list_set(rt, object->attributes, place + 1, value);
}

static void set_flag(Object *object, unsigned flag, bool on) {
    object->flags = (uint8_t)(on ? object->flags | flag : object->flags & ~flag);
}

void attr_set(Runtime *rt, Value v, const Symbol *name, Value value) {
    if (!is_object(v) || is_symbol(v)) {
        if (is_null(value)) return;
        raise_error(rt, is_null(v) ? "attempt to set an attribute on NULL" : "cannot set attribute on a '%s' object",
                    type_name(type_of(v)));
    }
    if (is_env(v) && as_env(v)->seal) rt->hooks.check_seal(rt, as_env(v), name);
    Object *object = as_object(v);
    if (name == SYM(rt, dim) && length_of(value) == 2 && is_vector(v)) {
        const int32_t *extents = integers(rt, value);
        set_matrix_shape(rt, v, extents[0], extents[1]);
        return;
    }
    if (is_null(value)) {
        remove_pair(rt, object, name);
    } else {
        put_pair(rt, object, name, value);
    }
    if (name == SYM(rt, dim)) set_flag(object, OBJECT_IS_MATRIX, false);
    if (name == SYM(rt, class)) set_flag(object, OBJECT_HAS_CLASS, !is_null(value));
}

void set_matrix_shape(Runtime *rt, Value v, int64_t rows, int64_t cols) {
    require_possible_extents(rt, rows, cols);
    if (!is_bare(v)) remove_pair(rt, as_object(v), SYM(rt, dim));
    as_vector(v)->rows = (int32_t)rows;
    as_vector(v)->cols = (int32_t)cols;
    set_flag(as_object(v), OBJECT_IS_MATRIX, true);
}

void set_class(Runtime *rt, Value v, const char *name) { attr_set(rt, v, SYM(rt, class), string_value(rt, name)); }

void set_dimnames(Runtime *rt, Value v, Value row_names, Value col_names) {
    Value dimnames = NIL;
    if (!is_null(row_names) || !is_null(col_names)) {
        dimnames = vector_new(rt, T_LIST, 2);
        list_set(rt, dimnames, 0, row_names);
        list_set(rt, dimnames, 1, col_names);
    }
    attr_set(rt, v, SYM(rt, dimnames), dimnames);
}

Value axis_names(Runtime *rt, Value v, int axis) {
    Value dimnames = attr_get(rt, v, SYM(rt, dimnames));
    return axis < length_of(dimnames) ? list_at(dimnames, axis) : NIL;
}

int rank_of(Runtime *rt, Value v) { return is_matrix(v) ? 2 : (int)length_of(attr_get(rt, v, SYM(rt, dim))); }

Value find_names(Runtime *rt, Value v) {
    Value names = attr_get(rt, v, SYM(rt, names));
    return is_null(names) && rank_of(rt, v) == 1 ? axis_names(rt, v, 0) : names;
}

// Names come first, as in R.
Value attributes_list(Runtime *rt, Value v) {
    if (!has_attributes(v)) return NIL;
    Value pairs = pairs_of(v), names = attr_get(rt, v, SYM(rt, names));
    Field *fields = SCRATCH(rt, Field, length_of(pairs) / 2 + 1);
    int count = 0;
    if (!is_null(names)) fields[count++] = (Field){"names", names};
    if (is_matrix(v)) fields[count++] = (Field){"dim", attr_get(rt, v, SYM(rt, dim))};
    for (int64_t i = 0; i < length_of(pairs); i += 2)
        if (as_symbol(list_at(pairs, i)) != SYM(rt, names))
            fields[count++] = (Field){symbol_name(list_at(pairs, i)), list_at(pairs, i + 1)};
    return named_list(rt, fields, count);
}

static void copy_chosen(Runtime *rt, Value to, Value from, bool shape, bool others) {
    if (shape && is_matrix(from)) set_matrix_shape(rt, to, rows_of(from), cols_of(from));
    Value pairs = pairs_of(from);
    for (int64_t i = 0; i < length_of(pairs); i += 2) {
        const Symbol *name = as_symbol(list_at(pairs, i));
        bool is_shape = name == SYM(rt, names) || name == SYM(rt, dim) || name == SYM(rt, dimnames);
        if (is_shape ? shape : others) attr_set(rt, to, name, list_at(pairs, i + 1));
    }
}

void copy_attributes(Runtime *rt, Value to, Value from) {
    if (!is_vector(from) || is_null(pairs_of(from)) || !is_boxed_vector(to) || has_attributes(to)) {
        copy_chosen(rt, to, from, true, true);
        return;
    }
    if (is_matrix(from)) set_matrix_shape(rt, to, rows_of(from), cols_of(from));
    heap_store(rt, as_object(to), &as_object(to)->attributes, bare_copy(rt, pairs_of(from)));
    set_flag(as_object(to), OBJECT_HAS_CLASS, has_class(from));
}

void copy_other_attributes(Runtime *rt, Value to, Value from) { copy_chosen(rt, to, from, false, true); }
void copy_shape_attributes(Runtime *rt, Value to, Value from) { copy_chosen(rt, to, from, true, false); }

static const char *call_class(Value call) {
    static const char *const keywords[] = {"if", "while", "for", "=", "<-", "(", "{"};
    if (length_of(call) == 0 || !is_symbol(list_at(call, 0))) return "call";
    for (size_t i = 0; i < COUNT_OF(keywords); i++)
        if (!strcmp(symbol_name(list_at(call, 0)), keywords[i])) return keywords[i];
    return "call";
}

static const char *type_class(Value v) {
    switch (type_of(v)) {
    case T_CLOSURE:
    case T_BUILTIN: return "function";
    case T_SYMBOL: return "name";
    case T_CALL: return call_class(v);
    default: return type_name(type_of(v));
    }
}

static int add_shape_classes(Runtime *rt, Value v, const char **classes) {
    int rank = rank_of(rt, v), count = 0;
    if (rank == 2) classes[count++] = "matrix";
    if (rank > 0) classes[count++] = "array";
    return count;
}

Value class_of(Runtime *rt, Value v) {
    if (has_class(v)) return attr_get(rt, v, SYM(rt, class));
    const char *classes[2];
    int count = add_shape_classes(rt, v, classes);
    return count ? strings_value(rt, classes, count)
                 : string_value(rt, type_of(v) == T_REAL ? "numeric" : type_class(v));
}

Value dispatch_classes(Runtime *rt, Value v) {
    if (has_class(v)) return attr_get(rt, v, SYM(rt, class));
    const char *classes[4];
    int count = add_shape_classes(rt, v, classes);
    classes[count++] = type_class(v);
    if (type_of(v) == T_INTEGER || type_of(v) == T_REAL) classes[count++] = "numeric";
    return strings_value(rt, classes, count);
}

bool inherits(Runtime *rt, Value v, const char *name) {
    Value classes = has_class(v) ? attr_get(rt, v, SYM(rt, class)) : NIL;
    for (int64_t i = 0; i < length_of(classes); i++)
        if (string_at(classes, i) && !strcmp(string_at(classes, i), name)) return true;
    return false;
}
