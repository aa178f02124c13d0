// The state of one translation, and the checks, loads and stores that its instructions are built from.
#pragma once

#include "frontend/native/translate.h"
#include "frontend/native/x86.h"

// While native code runs, these hold the VM's registers, the NativeRun, the Runtime and -TAG_OBJECT.
#define REGISTERS RBX
#define RUN RBP
#define RUNTIME R12
#define UNTAG R13

typedef struct Knowledge {
    uint8_t shape;  // expected
    bool is_proven; // on every path to here
    bool is_cached; // a proven double that cache_of() also holds, unless `cached` says that another has taken its place
} Knowledge;

typedef struct Branch {
    size_t jump;
    int32_t target; // an instruction
    bool leaves;    // for the interpreter, which runs that instruction
} Branch;

typedef struct Emitter {
    Text *code;
    NativeLoop *loop;
    const Activation *activation;
    const Program *program;
    const Instruction *first, *pc;
    Knowledge *known;          // for each register
    int32_t cached[XMM_COUNT]; // the register whose double each was last given
    Text branches;
} Emitter;

static inline bool is_scalar_shape(Shape shape) { return shape >= SHAPE_LOGICAL && shape <= SHAPE_REAL; }
static inline bool is_vector_shape(Shape shape) { return shape >= SHAPE_LOGICALS && shape <= SHAPE_REALS; }
static inline Shape cell_shape(Shape vector) { return vector - SHAPE_LOGICALS + SHAPE_LOGICAL; }
static inline Shape shape_in(const Emitter *e, int32_t reg) { return e->known[reg].shape; }
static inline bool holds_scalar(const Emitter *e, int32_t reg) { return is_scalar_shape(shape_in(e, reg)); }
static inline Location slot(int32_t reg) { return at(REGISTERS, (size_t)reg * sizeof(Value)); }

// Reading back what was just stored is slow, so a result also stays in an XMM register.
static inline int cache_of(int32_t reg) { return XMM1 + 1 + reg % (XMM_COUNT - 2); }
static inline Location number_in(const Emitter *e, int32_t reg) {
    bool is_cached = e->known[reg].is_proven && e->known[reg].is_cached && e->cached[cache_of(reg)] == reg;
    return is_cached ? in_register(cache_of(reg)) : slot(reg);
}

// A jump of `distance` instructions. One that goes outside the loop leaves it.
void branch(Emitter *e, Test test, int32_t distance);
// Leaves for the interpreter, which then runs the current instruction.
void leave_if(Emitter *e, Test test);
// The arguments are the caller's to put in place.
void emit_c_call(Emitter *e, uintptr_t function);
void compare_tag(Emitter *e, Location value, uint64_t tag);
void check_scalar(Emitter *e, Location value, Shape shape);
// Also puts the object's address in RSI.
void check_object(Emitter *e, Location value, Type type);
void check_not_object(Emitter *e, Location value);

// Each first proves what the register is expected to hold.
void prove(Emitter *e, int32_t reg);
void load_real(Emitter *e, int xmm, int32_t reg);
void load_vector(Emitter *e, int32_t reg); // into RSI

// Into XMM0 where it is a double. It leaves where the cell is missing.
void load_cell(Emitter *e, Gpr into, Shape shape, Location cell);

// Checks that r[a] may be overwritten with no release. It leaves the scratch registers alone.
void check_result(Emitter *e);
// The result is in XMM0, or for an integer or a logical in EAX.
void set_result(Emitter *e, Shape shape);
void store_constant(Emitter *e, int32_t reg, Value v);
// Where the register is a temporary, empties it and drops its count of the object in RSI. It may still leave, so it
// comes before any other change.
void consume(Emitter *e, int32_t reg);

// Each returns false, having emitted nothing, where it has no translation for these operands.
bool emit_arithmetic(Emitter *e);
bool emit_access(Emitter *e);
