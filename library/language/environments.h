// What the builtins that take environments share.
#pragma once

#include "frontend/interpreter/interpreter.h"

// The caller's environment where the argument is MISSING.
Env *env_argument(const Call *call, int index);
// Makes a variable of each named item.
void bind_items(Runtime *rt, Value list, Env *env);
