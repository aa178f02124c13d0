// The quick cases of the builtins that have instructions. Each gives UNBOUND, NULL or false where it does not apply.
#pragma once

#include <string.h>

#include "frontend/compiler/bytecode.h"
#include "runtime/attributes.h"
#include "runtime/heap/heap.h"
#include "runtime/scalar.h"

// The builtins find one among more names by hashing.
enum { FEW_NAMES = 32 };

// For native code, which calls a tiny case only where that has not missed for a while.
ALWAYS_INLINE void note_tiny_outcome(Instruction *pc, bool applied) {
    pc->misses = applied ? pc->misses - (pc->misses > 0) : 16;
}

// Arithmetic on doubles that came from values cannot make a tag.
ALWAYS_INLINE Value raw_real(double x) { return (Value){real_bits(x)}; }

// A double, or an integer or logical that is not NA.
ALWAYS_INLINE bool quick_number(Value v, double *x) {
    if (LIKELY(is_unboxed_real(v))) {
        *x = unboxed_real(v);
        return true;
    }
    *x = unboxed_int(v);
    return LIKELY(is_unboxed(v) && unboxed_int(v) != NA_INT);
}

// Where no operand is a double, neither is the result, and an overflow is the builtin's to report.
ALWAYS_INLINE Value whole_result(double result) {
    return fabs(result) <= INT32_MAX ? integer_value((int32_t)result) : UNBOUND;
}
ALWAYS_INLINE Value typed_result(double result, Value x) {
    return is_unboxed_real(x) ? raw_real(result) : whole_result(result);
}

ALWAYS_INLINE Value quick_extreme(const Value *registers, const Input *operands, int32_t count, bool is_max) {
    double best = is_max ? -INFINITY : INFINITY, x;
    bool any_real = false;
    for (int32_t i = 0; i < count; i++) {
        Value v = registers[operands[i].reg];
        if (!quick_number(v, &x) || isnan(x)) return UNBOUND;
        any_real |= is_unboxed_real(v);
        best = is_max ? (x > best ? x : best) : (x < best ? x : best);
    }
    return any_real ? raw_real(best) : integer_value((int32_t)best);
}

// The place, from 0, that a positive number picks among `extent`; or -1.
ALWAYS_INLINE int64_t quick_place(Value index, int64_t extent) {
    // As unsigned numbers, the bits of the doubles from 1 to 2^62 lie in one run.
    bool is_real = index.bits - real_bits(1) < real_bits(0x1p62) - real_bits(1);
    int64_t place = (is_real ? (int64_t)unboxed_real(index) : is_unboxed_integer(index) ? unboxed_int(index) : 0) - 1;
    return (uint64_t)place < (uint64_t)extent ? place : -1;
}

// A stored vector of numbers whose element is a plain number.
ALWAYS_INLINE Vector *quick_numbers(Value v) {
    if (!is_object(v) || as_object(v)->type > T_REAL || !is_bare(v)) return NULL;
    return as_vector(v)->data ? as_vector(v) : NULL;
}

ALWAYS_INLINE int64_t quick_matrix_place(const Vector *matrix, Value row, Value col) {
    if (!(matrix->header.flags & OBJECT_IS_MATRIX)) return -1;
    int64_t i = quick_place(row, matrix->rows), j = quick_place(col, matrix->cols);
    return (i | j) < 0 ? -1 : j * matrix->rows + i;
}

ALWAYS_INLINE Value quick_cell(const Vector *vector, int64_t place) {
    if (LIKELY(vector->header.type == T_REAL)) return real_value(((const double *)vector->data)[place]);
    int32_t cell = ((const int32_t *)vector->data)[place];
    return vector->header.type == T_INTEGER ? integer_value(cell) : logical_value(cell);
}

// Numbers that can be written where they lie, by whoever owns the object.
ALWAYS_INLINE Vector *quick_writable(Value v) {
    if (as_object(v)->type > T_REAL || has_class(v) || as_vector(v)->node) return NULL;
    return !as_vector(v)->buffer || buffer_is_writable(as_vector(v)->buffer) ? as_vector(v) : NULL;
}

ALWAYS_INLINE bool quick_store(Vector *vector, int64_t place, Value value) {
    if (place < 0) return false;
    if (LIKELY(vector->header.type == T_REAL)) {
        double x;
        if (!quick_number(value, &x)) return false;
        ((double *)vector->data)[place] = x;
        return true;
    }
    if (!is_unboxed_logical(value) && !(is_unboxed_integer(value) && vector->header.type == T_INTEGER)) return false;
    ((int32_t *)vector->data)[place] = unboxed_int(value);
    return true;
}

// Only into room that the buffer already has.
static inline bool quick_append(Vector *vector, Value index, Value value) {
    const Buffer *buffer = vector->buffer;
    if (!buffer || vector->data != buffer->data || has_attributes(object_value(vector))) return false;
    if (quick_place(index, (int64_t)(buffer->bytes / type_cell_size(vector->header.type))) != vector->length)
        return false;
    if (!quick_store(vector, vector->length, value)) return false;
    vector->length++;
    return true;
}

static inline const char *quick_name(Value index) {
    return is_string(index) && length_of(index) == 1 && string_at(index, 0) && *string_at(index, 0)
               ? string_at(index, 0)
               : NULL;
}

// As attr_get(), but for the dim of a matrix.
ALWAYS_INLINE Value own_attribute(Value object, const Symbol *name) {
    Value pairs = as_object(object)->attributes;
    for (int64_t i = 0; !is_null(pairs) && i < as_vector(pairs)->length; i += 2)
        if (as_symbol(list_at(pairs, i)) == name) return list_at(pairs, i + 1);
    return NIL;
}

// Names are short, and most differ at once.
ALWAYS_INLINE bool is_same_name(const char *a, const char *b) {
    while (*a && *a == *b) a++, b++;
    return *a == *b;
}

// The place, from 0, of the first of a few names that is this one; or -1.
ALWAYS_INLINE int64_t place_of_name(Value names, const char *name) {
    int64_t count = length_of(names) <= FEW_NAMES ? length_of(names) : 0;
    for (int64_t i = 0; i < count; i++)
        if (string_at(names, i) && is_same_name(string_at(names, i), name)) return i;
    return -1;
}

// The place, from 0, that a number or an exact name picks in a vector; or -1.
ALWAYS_INLINE int64_t quick_position(Runtime *rt, Value vector, Value index) {
    const char *name = quick_name(index);
    return name ? place_of_name(own_attribute(vector, SYM(rt, names)), name) : quick_place(index, length_of(vector));
}

// Where a list keeps such an item, or an environment the variable. Classes are ignored.
static inline Value *quick_item(Runtime *rt, Value holder, Value index) {
    if (is_env(holder) && as_env(holder)->kind == ENV_PLAIN && quick_name(index)) {
        Value *place = env_place(rt, as_env(holder), intern(rt, quick_name(index)));
        return place && !is_unbound(*place) && !is_missing(*place) && !is_promise(*place) ? place : NULL;
    }
    int64_t place = is_list(holder) ? quick_position(rt, holder, index) : -1;
    return place < 0 ? NULL : (Value *)as_vector(holder)->data + place;
}
