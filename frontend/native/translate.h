// What the translating of a loop hands to the running of it.
#pragma once

#include "frontend/native/services.h"
#include "runtime/text/text.h"

// It returns the instruction to go on from, counted from the loop's first.
typedef int32_t NativeCode(NativeState *state);

typedef struct Translation {
    Text code, memory; // the second begins with a NativeState
    Lookups lookups;
} Translation;

// Translates the loop that ends at `edge`, in the current scope. Returns whether the code is worth running.
bool translate_loop(Runtime *rt, const Activation *activation, const Instruction *edge, bool is_wary,
                    Translation *result);
