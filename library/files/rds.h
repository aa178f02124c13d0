// R's own serialization, as .rds and .RData files hold it: see "Serialization Formats" in the manual "R Internals".
// Numbers are big-endian. Each item begins with 32 bits: its kind, the flags below, and from bit 12 a string's marks.
#pragma once

typedef enum RdsKind {
    RDS_SYMBOL = 1,
    RDS_PAIR = 2,
    RDS_CLOSURE = 3,
    RDS_ENVIRONMENT = 4,
    RDS_PROMISE = 5,
    RDS_CALL = 6,
    RDS_SPECIAL = 7,
    RDS_BUILTIN = 8,
    RDS_TEXT = 9,
    RDS_LOGICAL = 10,
    RDS_INTEGER = 13,
    RDS_REAL = 14,
    RDS_COMPLEX = 15,
    RDS_STRING = 16,
    RDS_DOTS = 17,
    RDS_LIST = 19,
    RDS_EXPRESSION = 20,
    RDS_BYTECODE = 21,
    RDS_POINTER = 22,
    RDS_RAW = 24,
    RDS_S4 = 25,
    RDS_COMPACT = 238,
    RDS_PAIR_WITH_ATTRIBUTES = 239, // this, the next and the two for shared code stand only inside bytecode
    RDS_CALL_WITH_ATTRIBUTES = 240,
    RDS_BASE = 241,
    RDS_EMPTY = 242,
    RDS_KNOWN_CODE = 243,
    RDS_SHARED_CODE = 244,
    RDS_PACKAGE = 248,
    RDS_NAMESPACE = 249,
    RDS_BASE_NAMESPACE = 250,
    RDS_MISSING = 251,
    RDS_UNBOUND = 252,
    RDS_GLOBAL = 253,
    RDS_NULL = 254,
    RDS_KNOWN = 255, // a symbol or an environment that was met before, by its number from 1
} RdsKind;

enum {
    RDS_KIND_BITS = 0xFF,
    RDS_IS_OBJECT = 1 << 8,
    RDS_HAS_ATTRIBUTES = 1 << 9,
    RDS_HAS_TAG = 1 << 10,
    RDS_IS_LATIN1 = 1 << 14,
    RDS_IS_UTF8 = 1 << 15,
    RDS_IS_S4 = 1 << 16,
    RDS_IS_ASCII = 1 << 18,
};
