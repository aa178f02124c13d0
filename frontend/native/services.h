// What native code works on and calls while it runs. The result of a tiny case stays in its room in the loop's memory,
// and is copied to the heap only where the interpreter comes to see it.
#pragma once

#include "frontend/native/links.h"

// The start of a loop's memory, which goes on with homes, constants, steps, calls and rooms. A call from inside the
// loop may run the same loop and overwrite it, but after any such call the code leaves.
typedef struct NativeState {
    Runtime *rt;
    Value *registers;
    int64_t rounds; // it counts the jumps back
    Link links[LOOKUP_LIMIT];
} NativeState;

// Runs one instruction. Returns false where that may have moved a variable, or run other code.
bool native_step(Runtime *rt, Instruction *step);
// Stores any value in a register.
void native_put(Runtime *rt, Value *place, Value v);
// 0 or 1 for a single number that is not missing, and else NA_INT.
int32_t native_truth(Value v);
// Assigns a vector to a register, or else to the variable of a link.
void native_assign(Runtime *rt, Value *place, Value v, const Link *link);
