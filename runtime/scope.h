// The scope stack, which owns whatever C code makes, and so makes leaks and rooting no concern of a builtin's,
// whether it returns or raises an error. A loop that makes much garbage opens a scope for each step.
#pragma once

#include "runtime/runtime.h"

typedef size_t Scope;

void scope_grow(Runtime *rt, Value pending);

// Hands the caller's count of v to the current scope.
static inline Value scope_adopt(Runtime *rt, Value v) {
    if (!is_object(v)) return v;
    if (rt->scope_size == rt->scope_capacity) scope_grow(rt, v);
    rt->scope[rt->scope_size++] = v;
    return v;
}

// Keeps v alive until the current scope closes.
static inline Value scope_hold(Runtime *rt, Value v) { return scope_adopt(rt, retain(v)); }
static inline Scope scope_open(const Runtime *rt) { return rt->scope_size; }

static inline void scope_close(Runtime *rt, Scope scope) {
    while (rt->scope_size > scope) release(rt, rt->scope[--rt->scope_size]);
}

// Closes the scope and passes `result` on to the one around it.
static inline Value scope_return(Runtime *rt, Scope scope, Value result) {
    retain(result);
    scope_close(rt, scope);
    return scope_adopt(rt, result);
}

// Uninitialized or zeroed memory that lives until the current scope closes.
void *scratch(Runtime *rt, int64_t count, size_t size);
void *scratch_zeros(Runtime *rt, int64_t count, size_t size);
#define SCRATCH(rt, Item, count) ((Item *)scratch(rt, count, sizeof(Item)))
const char *scratch_printf(Runtime *rt, const char *format, ...) PRINTF_LIKE(2);

// A C resource as a value. `finalize` runs when the value dies, or at once if it cannot be made; it may not raise
// errors or touch the heap. Left in the scope, it is a cleanup that also runs on errors.
typedef struct External {
    Object header;
    void *pointer;
    void (*finalize)(void *pointer);
} External;
Value external_new(Runtime *rt, void *pointer, void (*finalize)(void *pointer));
static inline External *as_external(Value v) { return (External *)as_object(v); }

// Hands the caller's count of a buffer, which may be NULL, to the current scope.
Buffer *scope_adopt_buffer(Runtime *rt, Buffer *buffer);

// A root outside any scope, for a value that a host or a module's state keeps. It lasts until scope_unpin(), or until
// the runtime closes.
typedef struct Pin {
    Value value;
    struct Pin *previous, *next;
} Pin;
Pin *scope_pin(Runtime *rt, Value v);
void pin_set(Runtime *rt, Pin *pin, Value v);
void scope_unpin(Runtime *rt, Pin *pin);
