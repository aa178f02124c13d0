// Native code for hot loops, on x86-64.
//
// A loop is translated for the types that its variables have at that moment. The code works on the VM's own registers
// and checks each assumption before it changes anything, so wherever one fails it just returns, and the interpreter
// runs that instruction. An instruction with no translation is run by the interpreter as a single step.
#pragma once

#include "frontend/interpreter.h"
#include "frontend/quick.h"

// What native code tells apart. Its integers and logicals are never NA, and its vectors are stored and have no
// attribute but a dim.
typedef enum Shape {
    SHAPE_UNSEEN,
    SHAPE_LOGICAL = T_LOGICAL,
    SHAPE_INTEGER = T_INTEGER,
    SHAPE_REAL = T_REAL,
    SHAPE_LOGICALS,
    SHAPE_INTEGERS,
    SHAPE_REALS,
    SHAPE_OTHER,
} Shape;

static inline Shape shape_of(Value v) {
    if (is_unboxed(v)) return is_unboxed_real(v) || unboxed_int(v) != NA_INT ? (Shape)type_of(v) : SHAPE_OTHER;
    return quick_numbers(v) ? (Shape)(SHAPE_LOGICALS + type_of(v) - T_LOGICAL) : SHAPE_OTHER;
}

// Called in place of the jump back at `edge` when its count runs out. Returns where the interpreter goes on.
Instruction *run_hot_loop(Runtime *rt, Activation *activation, Instruction *edge);
