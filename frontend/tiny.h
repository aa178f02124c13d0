// Tiny cases: what a builtin does with a few plain numbers, where a full call would cost more than the work.
//
// A builtin's row may name one. The interpreter tries it first and native loops call it directly, so it never
// allocates, warns or raises an error. It gives UNBOUND, having changed nothing, wherever it does not apply, and
// otherwise the very bits that the handler would give: an unboxed number, the vector in its room, or a list's item.
// That of a replacement is called only on a target that may change in place, and gives that target.
#pragma once

#include "runtime/attributes.h"
#include "runtime/vector.h"

enum { TINY_CELLS = 64, TINY_ARGUMENTS = 16 };

typedef struct TinyCall {
    Runtime *rt;
    int variant;                // of the builtin's row
    int first_dot, dot_count;   // those in `...` have no names
    Value args[TINY_ARGUMENTS]; // as a Call's, and then those in `...`
} TinyCall;

// A vector outside the heap, which its count of 0 tells.
typedef struct Room {
    Vector vector;
    union {
        double reals[TINY_CELLS];
        int32_t ints[TINY_CELLS];
    };
} Room;

typedef Value TinyCase(const TinyCall *call, Room *room);

// ---- Arguments

bool has_distributed_node(const Vector *vector);

// Numbers of any length that are stored here and have no attribute but a dim, or NULL.
static inline const Vector *plain_numbers(Value v) {
    if (!is_object(v) || as_object(v)->type > T_REAL || !is_bare(v)) return NULL;
    const Vector *vector = as_vector(v);
    return vector->data && !(vector->node && has_distributed_node(vector)) ? vector : NULL;
}

static inline double plain_number_at(const Vector *vector, int64_t i) {
    return vector->header.type == T_REAL ? ((const double *)vector->data)[i]
                                         : int_to_real(((int32_t *)vector->data)[i]);
}

// From 1 to TINY_CELLS plain numbers as doubles, which lie in `space` unless they are doubles already; or NULL.
static inline const double *tiny_doubles(Value v, double *space) {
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

// ---- Results. Each takes the doubles in room->reals, as numbers of the given type.

static inline Value room_filled(Room *room, Type type, int64_t length, uint8_t flags) {
    for (int64_t i = 0; type != T_REAL && i < length; i++) room->ints[i] = real_to_int(room->reals[i]);
    room->vector = (Vector){{type, .flags = flags, .attributes = NIL}, length, room->reals};
    return object_value(room);
}

static inline Value tiny_vector(Room *room, Type type, int64_t length) {
    return length == 1 ? number_value(type, room->reals[0]) : room_filled(room, type, length, 0);
}

static inline Value tiny_matrix(Room *room, Type type, int64_t rows, int64_t cols) {
    Value result = room_filled(room, type, rows * cols, OBJECT_IS_MATRIX);
    room->vector.rows = (int32_t)rows;
    room->vector.cols = (int32_t)cols;
    return result;
}

static inline Value tiny_like(Room *room, Type type, Value model) {
    return is_matrix(model) ? tiny_matrix(room, type, rows_of(model), cols_of(model))
                            : tiny_vector(room, type, length_of(model));
}

// ---- For their callers

// Between plain numbers of one type and length.
void tiny_copy(Vector *to, const Vector *from);
// Any value as it is, except that a room's vector is copied to the heap, into the current scope.
Value tiny_keep(Runtime *rt, Value v);
