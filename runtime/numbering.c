// A hash table from objects to their numbers.
#include "runtime/numbering.h"

#include <string.h>

#include "runtime/vector.h"

enum { FEWEST_SLOTS = 16 };

Numbering numbering_new(Runtime *rt) {
    return (Numbering){vector_new(rt, T_LIST, 0), vector_zeros(rt, T_INTEGER, FEWEST_SLOTS)};
}

// The object's slot, or the empty one where it would go.
static int32_t *slot_for(const Numbering *numbering, Value object) {
    int32_t *slots = as_vector(numbering->slots)->data;
    uint64_t mask = (uint64_t)length_of(numbering->slots) - 1;
    for (uint64_t i = scrambled(object.bits) >> 32;; i++) {
        int32_t *slot = &slots[i & mask];
        if (*slot == 0) return slot;
        if (*slot <= length_of(numbering->objects) && same_value(list_at(numbering->objects, *slot - 1), object))
            return slot;
    }
}

int64_t number_of_object(const Numbering *numbering, Value object) { return *slot_for(numbering, object) - 1; }

static void rebuild(Runtime *rt, Numbering *numbering) {
    int64_t count = length_of(numbering->objects), capacity = FEWEST_SLOTS;
    while (capacity < 4 * count) capacity *= 2;
    vector_resize(rt, numbering->slots, capacity);
    memset(ints_mut(rt, numbering->slots), 0, (size_t)capacity * sizeof(int32_t));
    for (int32_t i = 0; i < count; i++) *slot_for(numbering, list_at(numbering->objects, i)) = i + 1;
    numbering->filled = count;
}

int64_t numbering_add(Runtime *rt, Numbering *numbering, Value object) {
    if (2 * numbering->filled >= length_of(numbering->slots)) rebuild(rt, numbering);
    int32_t *slot = slot_for(numbering, object);
    list_push(rt, numbering->objects, object);
    numbering->filled++;
    *slot = (int32_t)length_of(numbering->objects);
    return *slot - 1;
}

void numbering_truncate(Runtime *rt, Numbering *numbering, int64_t count) {
    for (int64_t i = count; i < length_of(numbering->objects); i++) list_set(rt, numbering->objects, i, NIL);
    vector_resize(rt, numbering->objects, count);
}
