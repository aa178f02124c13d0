#include "frontend/native/links.h"

// No environment on the way may have an empty place for the name, since the VM could fill that unnoticed.
static Link find_link(Runtime *rt, Env *env, const Lookup *lookup) {
    if (env && lookup->access == ACCESS_OUTER) env = env->parent;
    for (; env; env = lookup->access == ACCESS_OWN ? NULL : env->parent) {
        Value *place = env_place(rt, env, lookup->name);
        if (!place || (is_unbound(*place) && env->kind == ENV_GLOBAL)) continue;
        if (is_unbound(*place) || (lookup->access != ACCESS_READ && (env->kind == ENV_BASE || env->seal))) break;
        Value value = unpromised(*place);
        return (Link){place, env, lookup->name, is_object_of(value, T_CLOSURE) ? as_closure(value)->env : NULL};
    }
    return (Link){NULL};
}

// Fills links[number], and returns the cell of that place.
static Cell link_one(Runtime *rt, const Activation *activation, const Lookup *lookup, Link *links, int number) {
    Env *start = lookup->root == OWN_ROOT ? activation->env : links[lookup->root].closure_env;
    Link link = links[number] = find_link(rt, start, lookup);
    const Env *frame = activation->frame;
    if (!link.place) return NO_CELL;
    if (link.holder == frame &&
        (uintptr_t)link.place - (uintptr_t)frame->registers < frame->register_count * sizeof(Value))
        return (Cell)(link.place - frame->registers);
    int first = lookup->has_namesake ? 0 : number;
    while (links[first].place != link.place) first++;
    return frame->register_count + first;
}

int add_lookup(Runtime *rt, const Activation *activation, Lookups *lookups, Link *links, Lookup wanted) {
    for (int i = 0; i < lookups->count; i++) {
        const Lookup *lookup = &lookups->items[i];
        if (lookup->name != wanted.name) continue;
        if (lookup->access == wanted.access && lookup->root == wanted.root) return i;
        wanted.has_namesake = true;
    }
    if (lookups->count == LOOKUP_LIMIT) return -1;
    wanted.cell = link_one(rt, activation, &wanted, links, lookups->count);
    if (wanted.cell == NO_CELL) return -1;
    lookups->items[lookups->count] = wanted;
    return lookups->count++;
}

bool link_all(Runtime *rt, const Activation *activation, const Lookups *lookups, Link *links) {
    for (int i = 0; i < lookups->count; i++) {
        const Lookup *lookup = &lookups->items[i];
        if (link_one(rt, activation, lookup, links, i) != lookup->cell) return false;
        // The loop may drop a function whose variables it has found.
        if (lookup->root != OWN_ROOT && links[lookup->root].closure_env != activation->frame)
            scope_hold(rt, object_value(links[lookup->root].closure_env));
    }
    return true;
}
