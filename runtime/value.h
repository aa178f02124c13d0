// Values: a 64-bit word that is a number, a logical, NULL or a pointer to a heap object.
//
// Ownership. Every object counts the references to it from variables, registers, containers and the scope stack, and
// dies when that count reaches zero; the collector finds the cycles. C code does not count: a new object belongs to
// the current scope (runtime/scope.h), which the VM closes when a builtin returns, and a value read from a container
// lives as long as that container holds it. A value that C code replaces in a container passes to the scope.
#pragma once

#include <stddef.h>

#include "runtime/missing.h"

typedef struct Runtime Runtime;

// The types from T_LOGICAL to T_LIST stand in the order of R's coercions.
typedef enum Type {
    T_NULL,
    T_LOGICAL,
    T_INTEGER,
    T_REAL,
    T_COMPLEX,
    T_STRING,
    T_LIST,
    T_EXPRESSION, // laid out as a list
    T_CALL,       // laid out as a list: the function, then the arguments, whose tags are the names attribute
    T_DOTS,       // laid out as a list: the promises and values that `...` is bound to
    T_SYMBOL,
    T_CLOSURE,
    T_BUILTIN,
    T_ENV,
    T_PROMISE,
    T_CODE,
    T_EXTERNAL,
    T_FREE, // an unused cell of the heap
} Type;

static inline Type wider_type(Type a, Type b) { return a > b ? a : b; }

typedef struct Value {
    uint64_t bits;
} Value;

// The start of every heap object.
typedef struct Object {
    uint8_t type;
    uint8_t size_class; // the heap's
    uint8_t gc_bits;    // the collector's
    uint8_t flags;      // OBJECT_*
    uint32_t refs;
    Value attributes; // NIL, or a list of symbols and values in turn: see runtime/attributes.h
} Object;

enum {
    OBJECT_HAS_CLASS = 1,     // has a class attribute, and so dispatches
    OBJECT_IS_MATRIX = 2,     // a vector whose dim attribute is its `rows` and `cols`
    OBJECT_ROWS_CHOSEN = 128, // row numbers that count as names: see library/frames/row_names.c
};

// A double stands for itself. The other values are NaNs that arithmetic never produces.
#define TAG_INTEGER UINT64_C(0xFFF9000000000000)
#define TAG_LOGICAL UINT64_C(0xFFFA000000000000)
#define TAG_SPECIAL UINT64_C(0xFFFB000000000000)
#define TAG_OBJECT UINT64_C(0xFFFC000000000000)

#define NIL ((Value){TAG_SPECIAL})
// An argument that was not given, or an empty one as in x[i, ]. To scripts it is the symbol with no name.
#define MISSING ((Value){TAG_SPECIAL + 1})
// No binding, or nothing found. Scripts never see it.
#define UNBOUND ((Value){TAG_SPECIAL + 2})

static inline bool same_value(Value a, Value b) { return a.bits == b.bits; }
static inline bool is_null(Value v) { return same_value(v, NIL); }
static inline bool is_missing(Value v) { return same_value(v, MISSING); }
static inline bool is_unbound(Value v) { return same_value(v, UNBOUND); }

// ---- Unboxed scalars. A vector of length 1 may be either unboxed or a Vector: runtime/vector.h reads both.

static inline bool is_unboxed_real(Value v) { return v.bits < TAG_INTEGER; }
static inline bool is_unboxed_integer(Value v) { return v.bits >> 48 == TAG_INTEGER >> 48; }
static inline bool is_unboxed_logical(Value v) { return v.bits >> 48 == TAG_LOGICAL >> 48; }
static inline bool is_unboxed(Value v) { return v.bits < TAG_SPECIAL; }
static inline double unboxed_real(Value v) { return real_from_bits(v.bits); }
static inline int32_t unboxed_int(Value v) { return (int32_t)(uint32_t)v.bits; }
// Any of the three as a double.
static inline double unboxed_number(Value v) {
    return is_unboxed_real(v) ? unboxed_real(v) : int_to_real(unboxed_int(v));
}

// A NaN from a file can have any bits, a tag's too, so only NA keeps its own.
static inline Value real_value(double x) {
    if (UNLIKELY(isnan(x))) x = real_is_na(x) ? NA_REAL : NAN;
    return (Value){real_bits(x)};
}
static inline Value integer_value(int32_t x) { return (Value){TAG_INTEGER | (uint32_t)x}; }
// Takes 0, 1 or NA_INT.
static inline Value logical_value(int32_t x) { return (Value){TAG_LOGICAL | (uint32_t)x}; }
// From a double that the type can hold, or NA.
static inline Value number_value(Type type, double x) {
    if (type == T_REAL) return real_value(x);
    return type == T_INTEGER ? integer_value(real_to_int(x)) : logical_value(real_to_int(x));
}
// A length or a position as R gives it: an integer where it fits.
static inline Value count_value(int64_t n) {
    return n <= INT32_MAX ? integer_value((int32_t)n) : real_value((double)n);
}

// ---- Objects

static inline bool is_object(Value v) { return v.bits >= TAG_OBJECT; }
static inline Object *as_object(Value v) {
    return (Object *)(uintptr_t)(v.bits - TAG_OBJECT); // NOLINT(performance-no-int-to-ptr)
}
static inline Value object_value(const void *object) { return (Value){TAG_OBJECT + (uintptr_t)object}; }

static inline Type type_of(Value v) {
    if (is_object(v)) return (Type)as_object(v)->type;
    if (is_unboxed_real(v)) return T_REAL;
    if (is_unboxed(v)) return is_unboxed_integer(v) ? T_INTEGER : T_LOGICAL;
    return is_missing(v) ? T_SYMBOL : T_NULL;
}

// As typeof() gives it.
const char *type_name(Type type);

static inline bool is_object_of(Value v, Type type) { return is_object(v) && as_object(v)->type == type; }
static inline bool is_type_in(Value v, Type first, Type last) { return type_of(v) >= first && type_of(v) <= last; }
// Logical, integer or double.
static inline bool is_number(Value v) { return is_type_in(v, T_LOGICAL, T_REAL); }
static inline bool is_atomic(Value v) { return is_type_in(v, T_LOGICAL, T_STRING); }
// Atomic, a list or an expression; not NULL.
static inline bool is_vector(Value v) { return is_type_in(v, T_LOGICAL, T_EXPRESSION); }
// Whether list_at() reads it.
static inline bool is_list_like(Value v) { return is_type_in(v, T_LIST, T_DOTS); }
static inline bool is_string(Value v) { return is_object_of(v, T_STRING); }
static inline bool is_list(Value v) { return is_object_of(v, T_LIST); }
static inline bool is_call(Value v) { return is_object_of(v, T_CALL); }
// False for MISSING.
static inline bool is_symbol(Value v) { return is_object_of(v, T_SYMBOL); }
static inline bool is_env(Value v) { return is_object_of(v, T_ENV); }
static inline bool is_function(Value v) { return is_type_in(v, T_CLOSURE, T_BUILTIN); }
static inline bool has_class(Value v) { return is_object(v) && (as_object(v)->flags & OBJECT_HAS_CLASS); }
static inline bool is_matrix(Value v) { return is_object(v) && (as_object(v)->flags & OBJECT_IS_MATRIX); }

// ---- Counting, for the VM and for C structures that keep a value beyond the current scope (see also scope_pin)

void object_free(Runtime *rt, Object *object);

static inline Value retain(Value v) {
    if (is_object(v)) as_object(v)->refs++;
    return v;
}

static inline void release(Runtime *rt, Value v) {
    if (is_object(v) && --as_object(v)->refs == 0) object_free(rt, as_object(v));
}
