// Vectors: atomic ones, lists and calls. The readers take any value, unboxed scalars and NULL included.
#pragma once

#include "runtime/buffers/buffer.h"
#include "runtime/value.h"

struct Node;
typedef struct TextChunk TextChunk;
typedef double _Complex Complex;

// Cells are int32_t (logical, integer), double, Complex, const char * (UTF-8; NULL is NA) or Value.
// A few cells lie in the object itself, and more in a buffer, which copies of a numeric vector share until one is
// written. Text lies in a few chunks that the vector owns, so the number of objects never grows with the length.
typedef struct Vector {
    Object header;
    int64_t length;
    void *data; // NULL only while a deferred vector has not been forced
    Buffer *buffer;
    union {
        struct {
            int32_t rows, cols; // where OBJECT_IS_MATRIX
        };
        struct {
            int32_t line, column; // of a T_CALL, from 1; 0 where unknown
        };
    };
    union {
        struct Node *node; // numbers: the recipe of a deferred vector, or NULL; the vector owns one count of it
        TextChunk *text;   // T_STRING
        Object *source;    // T_CALL: see runtime/source.h
    };
} Vector;

static inline Vector *as_vector(Value v) { return (Vector *)as_object(v); }
static inline bool is_boxed_vector(Value v) { return is_object(v) && as_object(v)->type <= T_DOTS; }
size_t type_cell_size(Type type);

// As in R. A double holds every position up to it.
#define LONGEST_VECTOR 0x1p52
// Each raises an error where no vector, or no matrix, could be that large.
void require_possible_length(Runtime *rt, double length);
void require_possible_extents(Runtime *rt, int64_t rows, int64_t cols);

// ---- Making. These always give a Vector, whose cells and attributes its maker may set.

// Numbers are uninitialized, strings are "" and list items are NULL.
Value vector_new(Runtime *rt, Type type, int64_t length);
Value vector_zeros(Runtime *rt, Type type, int64_t length);
Value matrix_new(Runtime *rt, Type type, int64_t rows, int64_t cols);
// A numeric vector on cells that lie in `buffer`, of which it takes over one count, also on failure.
Value vector_adopt(Runtime *rt, Type type, int64_t length, Buffer *buffer, void *data);
// A vector that `node` will compute. It takes over one count of the node, also on failure.
Value vector_deferred(Runtime *rt, Type type, int64_t length, struct Node *node);
Value string_value(Runtime *rt, const char *text);
Value complex_value(Runtime *rt, Complex x);
Value reals_value(Runtime *rt, const double *cells, int64_t length);
Value integers_value(Runtime *rt, const int32_t *cells, int64_t length);
Value strings_value(Runtime *rt, const char *const *cells, int64_t length);

typedef struct Field {
    const char *name;
    Value value;
} Field;
Value named_list(Runtime *rt, const Field *fields, int count);
// LIST_OF(rt, {"u", u}, {"d", d})
#define LIST_OF(rt, ...) named_list(rt, (Field[]){__VA_ARGS__}, sizeof((Field[]){__VA_ARGS__}) / sizeof(Field))

// A new object with the same cells and attributes, which the caller may change. It is O(1) for long numeric vectors,
// and does not force a deferred one. NULL, symbols and environments are returned as they are.
Value shallow_copy(Runtime *rt, Value v);
// The same without attributes.
Value bare_copy(Runtime *rt, Value v);
// The unboxed form of a stored number of length 1 with no attributes, and any other value as it is.
Value unbox_if_scalar(Value v);

// ---- Reading

// As length() without dispatch, except that an environment counts as 1.
static inline int64_t length_of(Value v) { return is_boxed_vector(v) ? as_vector(v)->length : !is_null(v); }
// As NROW() and NCOL() of a matrix, or of a vector taken as one column.
static inline int64_t rows_of(Value v) { return is_matrix(v) ? as_vector(v)->rows : length_of(v); }
static inline int64_t cols_of(Value v) { return is_matrix(v) ? as_vector(v)->cols : 1; }
static inline bool is_deferred(Value v) { return is_boxed_vector(v) && !as_vector(v)->data; }

// The cells in v's own type. A deferred vector is forced, and an unboxed scalar is boxed in the current scope.
const void *vector_cells(Runtime *rt, Value v);
const void *cells_as(Runtime *rt, Value v, Type type);

static inline const void *cells_of_type(Runtime *rt, Value v, Type type) {
    return is_object_of(v, type) && as_vector(v)->data ? as_vector(v)->data : cells_as(rt, v, type);
}
// The cells coerced as as.double() and its kin would; where that makes a copy, it lives in the current scope.
static inline const double *reals(Runtime *rt, Value v) { return cells_of_type(rt, v, T_REAL); }
static inline const int32_t *integers(Runtime *rt, Value v) { return cells_of_type(rt, v, T_INTEGER); }
static inline const int32_t *logicals(Runtime *rt, Value v) { return cells_of_type(rt, v, T_LOGICAL); }
static inline const Complex *complexes(Runtime *rt, Value v) { return cells_of_type(rt, v, T_COMPLEX); }
static inline const char *const *strings(Runtime *rt, Value v) { return cells_of_type(rt, v, T_STRING); }

// Of a T_STRING. The text stays where it is for as long as the vector lives.
static inline const char *string_at(Value v, int64_t i) { return ((const char **)as_vector(v)->data)[i]; }
static inline Value list_at(Value v, int64_t i) { return ((Value *)as_vector(v)->data)[i]; }
// The item with exactly this name, or NULL.
Value list_get(Runtime *rt, Value list, const char *name);
// v[[i + 1]] of any vector, without attributes for an atomic one.
Value element_at(Runtime *rt, Value v, int64_t i);

// ---- Writing, to a vector that you made, copied or own (see own_argument)

// The cells of a numeric or complex Vector, forced, and first copied where their buffer is shared.
void *vector_cells_mut(Runtime *rt, Value v);
static inline void *cells_mut(Runtime *rt, Value v) {
    Vector *vector = as_vector(v);
    return vector->data && !vector->buffer && !vector->node ? vector->data : vector_cells_mut(rt, v);
}
static inline double *reals_mut(Runtime *rt, Value v) { return cells_mut(rt, v); }
static inline int32_t *ints_mut(Runtime *rt, Value v) { return cells_mut(rt, v); }

// Copies the text. NULL is NA.
void string_set(Runtime *rt, Value v, int64_t i, const char *text);
void string_set_span(Runtime *rt, Value v, int64_t i, const char *text, size_t length);
// Makes the cell a string of this length, whose bytes the caller then writes.
char *string_room(Runtime *rt, Value v, int64_t i, size_t length);
// Drops the text that was overwritten, where that is most of it. This moves the strings, so only their owner may ask.
void strings_compact(Runtime *rt, Value v);
void list_set(Runtime *rt, Value list, int64_t i, Value item);
// Between vectors of one type (logical and integer count as one), or any two that are laid out as lists.
void copy_cells(Runtime *rt, Value to, int64_t to_start, Value from, int64_t from_start, int64_t count);
// NA, or NULL in a list.
void fill_na(Runtime *rt, Value v, int64_t start, int64_t count);
// Changes the length in place, in amortized constant time for each cell added. New cells are as fill_na() leaves them.
// Attributes are the caller's to mend.
void vector_resize(Runtime *rt, Value v, int64_t length);
void list_push(Runtime *rt, Value list, Value item);
