// Making environments, and finding and binding their variables.
#include "runtime/env.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/function.h"
#include "runtime/heap/heap.h"
#include "runtime/scope.h"

Env *env_new(Runtime *rt, Env *parent) {
    Env *env = heap_allocate(rt, T_ENV, sizeof *env);
    *env = (Env){env->header, parent, NIL};
    if (parent) parent->header.refs++;
    scope_adopt(rt, object_value(env));
    return env;
}

void env_set_parent(Runtime *rt, Env *env, Env *parent) {
    // attach() changes the global one's, and is allowed.
    if (env->seal && env->kind == ENV_PLAIN) rt->hooks.check_seal(rt, env, intern(rt, "parent.env"));
    for (const Env *above = parent; above; above = above->parent)
        if (above == env) raise_error(rt, "an environment cannot be its own ancestor");
    Value place = object_value(env->parent);
    heap_store(rt, env, &place, object_value(parent));
    env->parent = parent;
    rt->epoch++;
}

static Binding *probe(Binding *table, uint32_t capacity, const Symbol *name) {
    for (uint32_t i = name->hash;; i++) {
        Binding *binding = &table[i & (capacity - 1)];
        if (binding->name == name || !binding->name) return binding;
    }
}

static Value *base_place(Runtime *rt, Symbol *name) {
    if (is_unbound(name->base) && name->entry) name->base = retain(rt->hooks.load_base(rt, name));
    return &name->base;
}

Value *env_place(Runtime *rt, Env *env, Symbol *name) {
    if (!(env->filter & symbol_bit(name)) || env->kind == ENV_EMPTY) return NULL;
    if (env->kind != ENV_PLAIN) return env->kind == ENV_GLOBAL ? &name->global : base_place(rt, name);
    const Value *names = is_object(env->layout) ? as_vector(env->layout)->data : NULL;
    for (int64_t i = 0, count = names ? as_vector(env->layout)->length : 0; i < count; i++)
        if (same_value(names[i], object_value(name))) return &env->registers[i];
    Binding *binding = env->table ? probe(env->table, env->table_capacity, name) : NULL;
    return binding && binding->name ? &binding->value : NULL;
}

Value env_get_here(Runtime *rt, Env *env, Symbol *name) {
    const Value *place = env_place(rt, env, name);
    return place ? *place : UNBOUND;
}

Value env_get(Runtime *rt, Env *env, Symbol *name, Env **owner) {
    for (; env; env = env->parent) {
        Value value = env_get_here(rt, env, name);
        if (is_unbound(value)) continue;
        if (owner) *owner = env;
        return value;
    }
    return UNBOUND;
}

// Removed variables give up their places here.
static void rebuild_table(Runtime *rt, Env *env) {
    uint32_t bound = 0, capacity = 8;
    for (uint32_t i = 0; i < env->table_capacity; i++) bound += env->table[i].name && !is_unbound(env->table[i].value);
    while (capacity < 2 * bound + 2) capacity *= 2;
    heap_count_allocation(rt);
    Binding *table = calloc(capacity, sizeof *table);
    if (!table) raise_out_of_memory(rt);
    for (uint32_t i = 0; i < env->table_capacity; i++) {
        Binding binding = env->table[i];
        if (binding.name && !is_unbound(binding.value)) *probe(table, capacity, binding.name) = binding;
    }
    free(env->table);
    env->table = table;
    env->table_capacity = capacity;
    env->table_count = bound;
}

static Value *add_place(Runtime *rt, Env *env, Symbol *name) {
    if (env->table_count >= env->table_capacity / 4 * 3) rebuild_table(rt, env);
    Binding *binding = probe(env->table, env->table_capacity, name);
    *binding = (Binding){name, UNBOUND};
    env->table_count++;
    env->filter |= symbol_bit(name);
    return &binding->value;
}

Env *global_function_names(Runtime *rt) {
    static const Module NAMES = {sizeof(Pin *)};
    Pin **names = module_state(rt, &NAMES);
    if (!*names) *names = scope_pin(rt, object_value(env_new(rt, NULL)));
    return as_env((*names)->value);
}

void env_set(Runtime *rt, Env *env, Symbol *name, Value value) {
    if (env->kind == ENV_EMPTY) raise_error(rt, "cannot assign values in the empty environment");
    if (env->kind == ENV_BASE) raise_error(rt, "cannot change value of locked binding for '%s'", name->name);
    if (env->seal) rt->hooks.check_seal(rt, env, name);
    if (env->kind == ENV_GLOBAL && is_function(value)) env_set(rt, global_function_names(rt), name, NIL);
    if (name->entry && !name->redefined && (is_function(value) || is_promise(value))) {
        name->redefined = true;
        rt->epoch++;
        if (name->inlined) rt->hooks.redefine(rt, name);
    }
    Value *place = env_place(rt, env, name);
    rt->epoch += !place || is_unbound(*place);
    heap_store(rt, env, place ? place : add_place(rt, env, name), unbox_if_scalar(value));
}

bool env_remove(Runtime *rt, Env *env, Symbol *name) {
    if (env->kind == ENV_BASE) raise_error(rt, "cannot remove variables from the base environment");
    if (env->seal) rt->hooks.check_seal(rt, env, name);
    Value *place = env_place(rt, env, name);
    if (!place || is_unbound(*place)) return false;
    heap_store(rt, env, place, UNBOUND);
    rt->epoch++;
    return true;
}

static int compare_names(const void *a, const void *b) {
    return strcoll(*(const char *const *)a, *(const char *const *)b);
}

int64_t env_place_count(const Runtime *rt, const Env *env) {
    if (env->kind == ENV_EMPTY) return 0;
    return env->kind == ENV_PLAIN ? length_of(env->layout) + env->table_capacity : rt->symbols.capacity;
}

Symbol *env_bound_name(const Runtime *rt, const Env *env, int64_t i) {
    if (env->kind != ENV_PLAIN) {
        Symbol *symbol = rt->symbols.slots[i];
        return symbol && (env->kind == ENV_BASE ? symbol->entry != NULL : !is_unbound(symbol->global)) ? symbol : NULL;
    }
    int64_t registers = length_of(env->layout);
    if (i < registers) return is_unbound(env->registers[i]) ? NULL : as_symbol(list_at(env->layout, i));
    return is_unbound(env->table[i - registers].value) ? NULL : env->table[i - registers].name;
}

Value env_names(Runtime *rt, Env *env, bool with_hidden) {
    int64_t places = env_place_count(rt, env);
    const char **names = SCRATCH(rt, const char *, places);
    int64_t count = 0;
    for (int64_t i = 0; i < places; i++) {
        const Symbol *symbol = env_bound_name(rt, env, i);
        if (symbol && (with_hidden || symbol->name[0] != '.')) names[count++] = symbol->name;
    }
    qsort(names, (size_t)count, sizeof *names, compare_names);
    return strings_value(rt, names, count);
}
