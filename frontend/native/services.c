#include "frontend/native/services.h"

bool native_step(Runtime *rt, Instruction *step) {
    uint64_t epoch = rt->epoch;
    rt->activation->pc = step;
    execute(rt, rt->activation);
    return rt->epoch == epoch;
}

void native_put(Runtime *rt, Value *place, Value v) {
    Scope scope = scope_open(rt);
    Value old = *place;
    *place = retain(tiny_keep(rt, v));
    release(rt, old);
    scope_close(rt, scope);
}

static bool can_overwrite(Value old, const Vector *with) {
    if (!is_object_of(old, (Type)with->header.type) || as_object(old)->refs != 1 || !is_bare(old)) return false;
    const Vector *vector = as_vector(old);
    return vector->length == with->length && !vector->buffer && !vector->node && !with->buffer && !with->node;
}

void native_assign(Runtime *rt, Value *place, Value v, const Link *link) {
    if (length_of(v) <= TINY_CELLS && can_overwrite(*place, as_vector(v))) {
        tiny_copy(as_vector(*place), as_vector(v));
    } else if (!link) {
        native_put(rt, place, v);
    } else {
        Scope scope = scope_open(rt);
        env_set(rt, link->holder, link->name, tiny_keep(rt, v));
        scope_close(rt, scope);
    }
}
