// Symbols: interned names that live as long as their runtime. Two symbols are equal where their pointers are.
#pragma once

#include "runtime/value.h"

typedef struct Symbol {
    Object header;
    Value global;      // its binding in the global environment, or UNBOUND
    Value base;        // its binding in the base environment, or UNBOUND until first looked up
    const void *entry; // where the frontend finds that base binding
    bool redefined;    // a script has bound a function to it by a way that the compiler cannot see
    bool inlined;      // compiled code counts on its base binding
    uint32_t hash;
    char name[];
} Symbol;

// The names that C code asks for often, as SYM(rt, dim).
// clang-format off
#define KNOWN_SYMBOLS(X)                                                                                               \
    X(names, "names") X(dim, "dim") X(dimnames, "dimnames") X(class, "class") X(levels, "levels")                      \
    X(row_names, "row.names") X(dots, "...") X(function, "function") X(brace, "{") X(paren, "(")                       \
    X(value, "value")
// clang-format on

#define X(id, name) SYMBOL_##id,
typedef enum KnownSymbol { KNOWN_SYMBOLS(X) KNOWN_SYMBOL_COUNT } KnownSymbol;
#undef X

#define SYM(rt, id) ((rt)->known[SYMBOL_##id])

// NULL, which is NA as a string, gives the symbol NA.
Symbol *intern(Runtime *rt, const char *name);
Symbol *intern_span(Runtime *rt, const char *name, size_t length);
// NULL where no symbol has this name yet.
Symbol *symbol_if_interned(const Runtime *rt, const char *name, size_t length);

static inline Symbol *as_symbol(Value v) { return (Symbol *)as_object(v); }
static inline Value symbol_value(Runtime *rt, const char *name) { return object_value(intern(rt, name)); }
// "" for MISSING.
static inline const char *symbol_name(Value v) { return is_missing(v) ? "" : as_symbol(v)->name; }

typedef struct SymbolTable {
    Symbol **slots; // open addressing; NULL where empty
    uint32_t capacity, count;
} SymbolTable;

void symbols_open(Runtime *rt);
void symbols_close(Runtime *rt);
