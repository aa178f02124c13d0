#include "frontend/native/services.h"

bool native_step(Runtime *rt, Instruction *step) {
    uint64_t epoch = rt->epoch;
    rt->activation->pc = step;
    execute(rt, rt->activation);
    return rt->epoch == epoch;
}

void native_put(Runtime *rt, Value *place, Value v) {
    Value old = *place;
    if (!is_object(v) && !is_object(old)) {
        *place = v;
        return;
    }
    Scope scope = scope_open(rt);
    *place = retain(tiny_keep(rt, v));
    release(rt, old);
    scope_close(rt, scope);
}

int32_t native_truth(Value v) {
    double space = 0;
    const double *cells = length_of(v) == 1 ? doubles_of_any(v, &space) : NULL;
    return cells && !isnan(*cells) ? *cells != 0 : NA_INT;
}

static bool have_same_labels(Runtime *rt, Value a, Value b) {
    if (is_bare(a) || is_bare(b)) return is_bare(a) && is_bare(b);
    if (!has_only_labels(rt, a) || !has_only_labels(rt, b)) return false;
    Value first = list_at(as_object(a)->attributes, 1), second = list_at(as_object(b)->attributes, 1);
    if (same_value(first, second)) return true;
    if (!is_string(first) || !is_string(second) || !is_bare(first) || !is_bare(second)) return false;
    for (int64_t i = 0; i < length_of(first); i++)
        if (!string_at(first, i) || !string_at(second, i) || strcmp(string_at(first, i), string_at(second, i)) != 0)
            return false;
    return true;
}

static bool can_overwrite(Runtime *rt, Value old, Value v) {
    if (!is_object(v) || !is_number(v) || !is_object_of(old, type_of(v)) || as_object(old)->refs != 1) return false;
    const Vector *vector = as_vector(old), *with = as_vector(v);
    return with->length <= TINY_CELLS && vector->length == with->length && !vector->buffer && !vector->node &&
           !with->buffer && !with->node && have_same_labels(rt, old, v);
}

void native_assign(Runtime *rt, Value *place, Value v, const Link *link) {
    if (can_overwrite(rt, *place, v)) {
        tiny_copy(as_vector(*place), as_vector(v));
    } else if (!link) {
        native_put(rt, place, v);
    } else {
        Scope scope = scope_open(rt);
        env_set(rt, link->holder, link->name, tiny_keep(rt, v));
        scope_close(rt, scope);
    }
}
