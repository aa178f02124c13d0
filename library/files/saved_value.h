// The stream in which saveValue() keeps a value. See docs/files.md.
#pragma once

#include "runtime/runtime.h"

// Each value begins with one of these, as a 64-bit word. They are part of the file format, so none may change.
typedef enum SavedTag {
    SAVED_NULL = 0,
    SAVED_MISSING = 1,
    SAVED_LOGICAL = 2,
    SAVED_INTEGER = 3,
    SAVED_REAL = 4,
    SAVED_COMPLEX = 5,
    SAVED_STRING = 6,
    SAVED_LIST = 7,
    SAVED_EXPRESSION = 8,
    SAVED_CALL = 9,
    SAVED_DOTS = 10,
    SAVED_SYMBOL = 11,
    SAVED_CLOSURE = 12,
    SAVED_BUILTIN = 13,
    SAVED_PROMISE = 14,
    SAVED_ENVIRONMENT = 15,
    SAVED_KNOWN_ENVIRONMENT = 16,
    SAVED_SPARSE = 17,
} SavedTag;

// The types of the tags from SAVED_LOGICAL to SAVED_DOTS.
static const Type SAVED_VECTOR_TYPES[] = {T_LOGICAL, T_INTEGER,    T_REAL, T_COMPLEX, T_STRING,
                                          T_LIST,    T_EXPRESSION, T_CALL, T_DOTS};

// Environments are numbered in the order met, after these three, which are never saved.
static inline Value standard_environments(Runtime *rt) {
    Value list = vector_new(rt, T_LIST, 3);
    list_set(rt, list, 0, object_value(rt->global));
    list_set(rt, list, 1, object_value(rt->base));
    list_set(rt, list, 2, object_value(rt->empty));
    return list;
}
