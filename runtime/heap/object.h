// What each type of object holds. The collector, the counts and the verifier all work from this one description.
#pragma once

#include "runtime/runtime.h"

typedef void (*Visitor)(Runtime *rt, Value child);

// Visits each value that the object holds a count of, except for the items of a list.
void object_visit(Runtime *rt, const Object *object, Visitor visit);
// Gives up all that the object holds. Doing so again does nothing.
void object_clear(Runtime *rt, Object *object);
// Frees what it holds outside the heap, and nothing else.
void object_drop_payload(Runtime *rt, Object *object);

static inline bool holds_items(const Object *object) { return object->type >= T_LIST && object->type <= T_DOTS; }
