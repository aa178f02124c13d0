// Native code for hot loops, on x86-64.
//
// A loop is translated for the types that its variables have at that moment, with the calls of small functions in
// line. The code checks each assumption. Between two changes of a variable it writes nothing that the interpreter can
// see, so where a check fails it just returns, and the interpreter goes on from the last such change. An instruction
// with no translation is run by the interpreter as a single step.
#pragma once

#include "frontend/interpreter/interpreter.h"
#include "frontend/interpreter/quick.h"

// What native code tells apart. Its integers and logicals are never NA, and its vectors of numbers are stored and
// have no attribute but a dim.
typedef enum Shape {
    SHAPE_UNSEEN,
    SHAPE_LOGICAL = T_LOGICAL,
    SHAPE_INTEGER = T_INTEGER,
    SHAPE_REAL = T_REAL,
    SHAPE_LOGICALS,
    SHAPE_INTEGERS,
    SHAPE_REALS,
    SHAPE_DATA,   // any other vector or NULL. Expecting it admits all of the above, as tiny cases take them.
    SHAPE_OBJECT, // any other that is a value
    SHAPE_WHOLE,  // a double that is held as an integer, as i + 1 can be
    SHAPE_RANGE,  // in place of the sequence of a loop over a range
    SHAPE_OTHER,
} Shape;

static inline Shape shape_of(Value v) {
    if (is_unboxed(v)) return is_unboxed_real(v) || unboxed_int(v) != NA_INT ? (Shape)type_of(v) : SHAPE_DATA;
    if (quick_numbers(v)) return (Shape)(SHAPE_LOGICALS + type_of(v) - T_LOGICAL);
    if (is_null(v) || is_vector(v)) return SHAPE_DATA;
    return is_object(v) && !is_promise(v) && type_of(v) != T_DOTS ? SHAPE_OBJECT : SHAPE_OTHER;
}

// Returns whether it has done a batch of a `for` loop's rounds but the last, which is then the current one. The edge's
// `seen` keeps that answer.
bool lift_loop(Runtime *rt, Activation *activation, Instruction *edge, bool is_native);

// Called in place of the jump back at `edge` when its count runs out. Returns where the interpreter goes on.
Instruction *run_hot_loop(Runtime *rt, Activation *activation, Instruction *edge);
