// Environments. A function's frame is one from the start: its variables are the first of its registers.
#pragma once

#include "runtime/symbol.h"

typedef enum EnvKind { ENV_PLAIN, ENV_GLOBAL, ENV_BASE, ENV_EMPTY } EnvKind;

typedef struct Binding {
    Symbol *name; // NULL where the place is empty
    Value value;  // UNBOUND once removed
} Binding;

// The global and base environments keep their bindings in the symbols.
typedef struct Env {
    Object header;
    struct Env *parent;
    Value layout;    // a frame's: the list of the symbols that name its first registers; else NULL
    uint64_t filter; // symbol_bit() of each name that has, or had, a place here
    Binding *table;  // the other variables, by open addressing
    uint32_t table_capacity, table_count;
    int32_t register_count;
    uint8_t kind;
    uint16_t seal; // 0, or the depth of the job whose closure may only read it: see library/workers/
    Value registers[];
} Env;

static inline Env *as_env(Value v) { return (Env *)as_object(v); }

static inline uint64_t symbol_bit(const Symbol *name) { return UINT64_C(1) << (name->hash >> 26); }

Env *env_new(Runtime *rt, Env *parent);
void env_set_parent(Runtime *rt, Env *env, Env *parent);

// These give the binding as it is, which may be a promise, MISSING or UNBOUND. To get a value, see frontend/vm.h.
Value env_get_here(Runtime *rt, Env *env, Symbol *name);
// Searches the parents too. Where `owner` is given, it is set to the environment that has the binding.
Value env_get(Runtime *rt, Env *env, Symbol *name, Env **owner);
// Where the binding is kept, or NULL. It stays valid until the next variable is added.
Value *env_place(Runtime *rt, Env *env, Symbol *name);

void env_set(Runtime *rt, Env *env, Symbol *name, Value value);
bool env_remove(Runtime *rt, Env *env, Symbol *name);
// Binds each name that a global function has, or has had. It is far quicker to step through than all globals.
Env *global_function_names(Runtime *rt);
// For stepping through the variables in no order: how many places there are, and the name in one, or NULL.
int64_t env_place_count(const Runtime *rt, const Env *env);
Symbol *env_bound_name(const Runtime *rt, const Env *env, int64_t i);
// The names of the variables, sorted.
Value env_names(Runtime *rt, Env *env, bool with_hidden);
