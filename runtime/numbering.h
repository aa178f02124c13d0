// Numbers for objects, by their identity, from 0 in the order met. It lives in the scope where it was begun.
#pragma once

#include "runtime/value.h"

typedef struct Numbering {
    Value objects; // a list
    Value slots;   // integers, by open addressing: a number plus 1, which may be stale, or 0
    int64_t filled;
} Numbering;

Numbering numbering_new(Runtime *rt);
// -1 where the object has none.
int64_t number_of_object(const Numbering *numbering, Value object);
// Gives the next number to an object that has none.
int64_t numbering_add(Runtime *rt, Numbering *numbering, Value object);
// Forgets all but the first `count`.
void numbering_truncate(Runtime *rt, Numbering *numbering, int64_t count);
