// What the running and the translating of native loops share.
#pragma once

#include "frontend/native/native.h"

enum { NAMED_LIMIT = 48 };

// A variable outside the registers. Its place is found afresh each time that the loop is entered.
typedef struct Named {
    Symbol *name;
    enum { ACCESS_READ, ACCESS_OWN, ACCESS_OUTER } access;
} Named;

// What native code is called with.
typedef struct NativeRun {
    Runtime *rt;
    Activation *activation;
    Value *registers;
    int64_t rounds; // it counts the jumps back
    Value *places[NAMED_LIMIT];
} NativeRun;

typedef struct NativeLoop {
    int32_t (*code)(NativeRun *run); // returns the instruction to go on from, counted from the loop's first
    size_t code_bytes;
    Named named[NAMED_LIMIT];
    int named_count;
    int translations;
    int64_t rounds, early_exits;
    uint64_t redefinitions; // as the VM counted them when it was translated
    Instruction steps[];    // for each instruction, a copy and a PAUSE
} NativeLoop;

// NULL where it is not bound, or not in a place that can be relied on.
Value *find_place(Runtime *rt, Env *env, Named named);
// Runs one instruction. Returns false where that may have moved a variable, or run other code.
bool native_step(NativeRun *run, Instruction *step);
// Writes the code for first[0 .. count), and the loop's `named` and `steps`. Returns whether it is worth running.
bool translate_loop(Text *code, NativeLoop *loop, const Activation *activation, const Instruction *first,
                    int32_t count);
