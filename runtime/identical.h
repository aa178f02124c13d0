// Whether two values are the same.
#pragma once

#include "runtime/value.h"

// As identical() with its defaults.
bool values_identical(Runtime *rt, Value a, Value b);

// What identical() overlooks by default.
typedef struct Strictness {
    bool tells_zeros_apart, tells_nans_apart, orders_attributes;
} Strictness;

bool values_alike(Runtime *rt, Strictness how, Value a, Value b);
