// Tiny cases: what a builtin does with a few numbers or strings, where a full call would cost more than the work.
//
// A builtin's row may name one. The interpreter tries it first and native loops call it directly, so it never
// allocates, warns or raises an error. It gives UNBOUND, having changed nothing, wherever it does not apply, and
// otherwise the very bits that the handler would give: an unboxed number, the vector in its room, or a list's item.
// That of a replacement is called only on a target that may change in place, and gives that target.
#pragma once

#include "runtime/attributes.h"
#include "runtime/runtime.h"
#include "runtime/vector.h"

enum { TINY_CELLS = 64, TINY_ARGUMENTS = 16 };

typedef struct TinyCall {
    Runtime *rt;
    int variant; // of the builtin's row
    int first_dot, dot_count;
    Symbol *const *dot_names;   // NULL unless the row has TINY_DOT_NAMES and one has a name
    Value args[TINY_ARGUMENTS]; // as a Call's, and then those in `...`
} TinyCall;

// A vector outside the heap, which its count of 0 tells. Its text, and its names or dimnames, are an argument's.
typedef struct Room {
    Vector vector;
    union {
        double reals[TINY_CELLS];
        int32_t ints[TINY_CELLS];
        const char *texts[TINY_CELLS];
    };
    Vector attributes, names; // where it needs its own
    Value pair[2];
    const char *name_texts[TINY_CELLS];
} Room;

typedef Value TinyCase(const TinyCall *call, Room *room);

// ---- Arguments

bool has_distributed_node(const Vector *vector);

// Numbers of any length that are stored here and have no class, or NULL.
static inline const Vector *plain_numbers(Value v) {
    if (!is_object(v) || as_object(v)->type > T_REAL || has_class(v)) return NULL;
    const Vector *vector = as_vector(v);
    return vector->data && !(vector->node && has_distributed_node(vector)) ? vector : NULL;
}

static inline double plain_number_at(const Vector *vector, int64_t i) {
    return vector->header.type == T_REAL ? ((const double *)vector->data)[i]
                                         : int_to_real(((int32_t *)vector->data)[i]);
}

// From 1 to TINY_CELLS plain numbers as doubles, which lie in `space` unless they are doubles already; or NULL.
static inline const double *doubles_of_any(Value v, double *space) {
    if (is_unboxed(v)) {
        *space = unboxed_number(v);
        return space;
    }
    const Vector *vector = plain_numbers(v);
    if (!vector || vector->length < 1 || vector->length > TINY_CELLS) return NULL;
    if (vector->header.type == T_REAL) return vector->data;
    for (int64_t i = 0; i < vector->length; i++) space[i] = plain_number_at(vector, i);
    return space;
}

// The same where they have no attribute but a dim.
static inline const double *tiny_doubles(Value v, double *space) {
    return is_bare(v) ? doubles_of_any(v, space) : NULL;
}

// Of an object with attributes: whether those are only the names of a vector, or the dimnames of a matrix.
static inline bool has_only_labels(const Runtime *rt, Value v) {
    Value pairs = as_object(v)->attributes;
    return as_vector(pairs)->length == 2 &&
           as_symbol(list_at(pairs, 0)) == (is_matrix(v) ? SYM(rt, dimnames) : SYM(rt, names));
}

// The same where they may also have such labels.
static inline const double *labelled_doubles(Runtime *rt, Value v, double *space) {
    return is_bare(v) || has_only_labels(rt, v) ? doubles_of_any(v, space) : NULL;
}

// ---- Results. Each takes the doubles in room->reals, as numbers of the given type, or else room->texts.

static inline Value room_filled(Room *room, Type type, int64_t length, uint8_t flags) {
    for (int64_t i = 0; type < T_REAL && i < length; i++) room->ints[i] = real_to_int(room->reals[i]);
    room->vector = (Vector){{type, .flags = flags, .attributes = NIL}, length, room->reals};
    return object_value(room);
}

static inline Value tiny_vector(Room *room, Type type, int64_t length) {
    return length == 1 && type <= T_REAL ? number_value(type, room->reals[0]) : room_filled(room, type, length, 0);
}

static inline Value tiny_matrix(Room *room, Type type, int64_t rows, int64_t cols) {
    Value result = room_filled(room, type, rows * cols, OBJECT_IS_MATRIX);
    room->vector.rows = (int32_t)rows;
    room->vector.cols = (int32_t)cols;
    return result;
}

// With the model's labels too.
static inline Value tiny_like(Room *room, Type type, Value model) {
    if (!has_attributes(model)) return tiny_vector(room, type, length_of(model));
    Value result = is_matrix(model) ? tiny_matrix(room, type, rows_of(model), cols_of(model))
                                    : room_filled(room, type, length_of(model), 0);
    room->vector.header.attributes = as_object(model)->attributes;
    return result;
}

// With the names in room->name_texts.
Value tiny_named(Runtime *rt, Room *room, Type type, int64_t length);

// ---- For their callers

// Between numbers of one type and length, and without their labels.
void tiny_copy(Vector *to, const Vector *from);
// Any value as it is, except that a room's vector is copied to the heap, into the current scope.
Value tiny_keep(Runtime *rt, Value v);
