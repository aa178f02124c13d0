// A value as a stream of words and cells: what saveValue() keeps (see docs/files.md), and what travels to a worker.
#pragma once

#include "formats/bytes.h"
#include "runtime/numbering.h"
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
    SAVED_OTHER = 18, // this and the rest are for the owner of a stream, and never stand in a file
} SavedTag;

// The types of the tags from SAVED_LOGICAL to SAVED_DOTS.
static const Type SAVED_VECTOR_TYPES[] = {T_LOGICAL, T_INTEGER,    T_REAL, T_COMPLEX, T_STRING,
                                          T_LIST,    T_EXPRESSION, T_CALL, T_DOTS};

// Environments are numbered in the order met, after the global, base and empty ones, which are never written.
Numbering standard_environments(Runtime *rt);

// ---- value_writer.c

typedef struct ValueWriter {
    Runtime *rt;
    Numbering *known;
    void (*put)(struct ValueWriter *writer, const void *data, size_t size);
    // Optional. It is offered each object first, and returns whether it has written it.
    bool (*put_other)(struct ValueWriter *writer, Value v);
} ValueWriter;

static inline void put_word(ValueWriter *writer, int64_t word) { writer->put(writer, &word, sizeof word); }
void put_value(ValueWriter *writer, Value v);
void put_vector(ValueWriter *writer, Value v);
void put_attributes(ValueWriter *writer, Value v);

// ---- value_reader.c

typedef struct ValueReader {
    Runtime *rt;
    Numbering *known;
    int64_t bytes_left;
    void (*get)(struct ValueReader *reader, void *into, size_t size);
    // Raises the error for a stream that is not well formed. NULL where the stream is trusted.
    void (*refuse)(struct ValueReader *reader);
    Value (*get_other)(struct ValueReader *reader, int64_t tag); // optional
} ValueReader;

void get_bytes(ValueReader *reader, void *into, size_t size);
int64_t get_word(ValueReader *reader);
Value get_value(ValueReader *reader);
Value get_attributes(ValueReader *reader, Value v);
// Whether v may have an attribute from a file, as far as C code relies on it.
bool is_sound_attribute(Runtime *rt, Value v, const Symbol *name, Value value);
// The library's function that a file names.
Value saved_builtin(Runtime *rt, Symbol *name);
