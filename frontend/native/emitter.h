// The state of one translation, and what its files share.
//
// Each cell has a home, which is a machine register or a place in the loop's memory. Variables are written both there
// and to their slots, where the interpreter reads them. Temporaries stay pending in their homes, and most are used up
// before anything commits them to their slots. So a failed check leaves for `resume`, where nothing was pending.
//
// A loop is translated several times over. Each pass learns what is worth proving before a loop and which cells
// deserve registers, but only the quality of the code rests on that.
#pragma once

#include "frontend/compiler/compiler.h"
#include "frontend/native/translate.h"
#include "frontend/native/x86.h"

// While native code runs, these hold the VM's registers and the NativeState. RAX, RCX, RDX, RSI, RDI and XMM0 to XMM2
// are scratch, and a result is made in RAX or XMM0.
#define REGISTERS RBX
#define STATE RBP

typedef struct Knowledge {
    uint8_t shape;     // expected
    bool is_proven;    // on every path to here, and the home holds it: a double, a 64-bit integer or an address
    bool is_pending;   // its slot does not hold it
    bool owes_count;   // its slot still holds an object that has been used up
    bool is_promised;  // its slot may hold a promise that has the value
    bool is_forgotten; // it was proven until a step ran
    bool is_matrix, is_writable, has_size;
    Size size; // expected
    bool seems_tiny;
    uint8_t lookup; // one more than the number of the lookup that it was read by
} Knowledge;

// How much one of a cell's two homes is used, and how often it has to outlive a call.
typedef struct Home {
    double uses, calls;
    int reg; // 0 for memory
} Home;

// What one pass leaves for the next, about an instruction of the loop.
typedef struct Note {
    bool commits;         // its edges disagree on what is pending
    Knowledge *offered;   // what any edge to it has proven
    Knowledge *returning; // where it starts a loop: what is known at the jump back
    bool *is_checked;     // and which cells that loop proves
} Note;

// A place that jumps lead to, and what all of them know.
typedef struct Label {
    size_t address;
    Knowledge *known; // NULL until it has an edge
    int32_t resume;
} Label;

// The code being translated: the loop, or a function or promise that is in line.
typedef struct Frame {
    const Code *code;
    const Instruction *first;
    int32_t count;
    Cell base;                    // of its registers
    const struct Frame *function; // the one in line whose variables its names mean first, if any
    int root;                     // of its lookups
    int depth;
    Cell result;
    Label *joins, *heads; // for each instruction; a RETURN goes to one more join
} Frame;

typedef struct Emitter {
    Runtime *rt;
    const Activation *activation;
    Text *code, *memory;
    Lookups *lookups;
    Link links[LOOKUP_LIMIT];
    Cell first_inlined, cell_count;
    Home (*homes)[2]; // for each cell: as an integer or an address, and as a double
    Note *notes;
    bool is_wary;     // earlier code for this loop has failed, so this assumes less
    bool must_repeat; // this pass has made a note that it needed earlier

    const Frame *frame;
    const Instruction *pc;
    Knowledge *known;
    Value *constants; // for each cell; UNBOUND for most
    Cell free_cell;
    bool is_reachable, goes_round;
    int32_t resume;
    double weight;   // how often this code runs
    Note *loop;      // the innermost around it
    int32_t emitted; // instructions, less twice the steps among them
    Text jumps, pool;
} Emitter;

static inline bool is_scalar_shape(Shape shape) {
    return (shape >= SHAPE_LOGICAL && shape <= SHAPE_REAL) || shape == SHAPE_WHOLE;
}
static inline bool is_vector_shape(Shape shape) { return shape >= SHAPE_LOGICALS && shape <= SHAPE_REALS; }
static inline bool is_object_shape(Shape shape) { return shape >= SHAPE_LOGICALS && shape <= SHAPE_OBJECT; }
static inline bool is_data_shape(Shape shape) { return shape >= SHAPE_LOGICALS && shape <= SHAPE_DATA; }
static inline Shape element_shape(Shape vector) { return vector - SHAPE_LOGICALS + SHAPE_LOGICAL; }

static inline const Program *program_of(const Emitter *e) { return e->frame->code->program; }
static inline bool is_inlining(const Emitter *e) { return e->frame->depth > 0; }
static inline int32_t index_of(const Emitter *e) { return (int32_t)(e->pc - e->frame->first); }
static inline const Input *inputs_of(const Emitter *e) { return program_of(e)->operands + e->pc->call->first; }
static inline Cell cell_of(const Emitter *e, int32_t reg) { return e->frame->base + reg; }
static inline Cell operand(const Emitter *e, int32_t i) { return cell_of(e, inputs_of(e)[i].reg); }
static inline Shape shape_in(const Emitter *e, Cell cell) { return e->known[cell].shape; }
static inline bool is_constant(const Emitter *e, Cell cell) { return !is_unbound(e->constants[cell]); }
static inline bool is_readable(const Emitter *e, Cell cell) {
    return is_scalar_shape(shape_in(e, cell)) || is_object_shape(shape_in(e, cell));
}
static inline bool is_variable(const Emitter *e, Cell cell) {
    const Program *program = e->activation->code->program;
    return cell < program->variable_count || (cell >= program->register_count && cell < e->first_inlined);
}

static inline Location link_field(int number, size_t offset) {
    return at(STATE, offsetof(NativeState, links) + (size_t)number * sizeof(Link) + offset);
}

// ---- homes.c

// A copy in the loop's memory, or zeros where `bytes` is NULL.
Location add_to_memory(Emitter *e, const void *bytes, size_t size);
Location in_pool(Emitter *e, uint64_t bits);
Location home(Emitter *e, Cell cell, Shape shape);
// From RAX or XMM0.
void fill_home(Emitter *e, Cell cell, Shape shape);
// The arguments are the caller's to put in place. The homes of proven cells outlive it.
void call_out(Emitter *e, uintptr_t function);
// Gives the machine's registers to the homes that the last pass used most.
void choose_registers(Emitter *e);

// ---- cells.c

// That of the present value of a slot.
Knowledge expectation(Value binding);
void set_constant(Emitter *e, Cell cell, Value v);
// The variable that a name means in this frame, or NO_CELL.
Cell named_cell(Emitter *e, Symbol *name, Access access);
// That of a named variable is reached through RSI.
Location slot(Emitter *e, Cell cell);
void check_not_object(Emitter *e, Location value);
// Checks the value in RAX, and leaves it in RAX or XMM0 as a home would hold it.
void unbox(Emitter *e, Shape shape);
// These may use all scratch registers.
void prove(Emitter *e, Cell cell);
void prove_matrix(Emitter *e, Cell cell);
void prove_size(Emitter *e, Cell cell);
void prove_writable(Emitter *e, Cell cell);

// The rest take proven cells. Whether it is an integer, a logical or a whole double:
bool is_integral(const Emitter *e, Cell cell);
Location integer_in(Emitter *e, Cell cell);
// Where the cell is not held as a double, it is converted into `spare`.
Location real_in(Emitter *e, Cell cell, int spare);
void load_real(Emitter *e, int xmm, Cell cell);
// The register that has its address, which may be RSI.
Gpr object_in(Emitter *e, Cell cell);
// Into RAX or XMM0. Returns its shape there.
Shape load(Emitter *e, Cell cell);
// As a Value, into RAX.
void box(Emitter *e, Cell cell);
void box_result(Emitter *e, Shape shape);

// ---- results.c

// Ends the life of a register of this frame, if it is a temporary.
void consume(Emitter *e, int32_t reg);
void consume_inputs(Emitter *e);
bool can_put(const Emitter *e, Cell cell, Shape shape);
// Gives a cell the result in RAX or XMM0. For a variable that is a change, and must end its instruction.
void put(Emitter *e, Cell cell, Shape shape);
// Consumes the inputs and puts the result of the current call.
void put_result(Emitter *e, Shape shape);
bool has_pending(const Emitter *e);
// Brings the slots up to date. Until `resume` has been moved, nothing may leave.
void commit(Emitter *e);
// Before a vector is changed in place, so that its count tells who holds it. `value` goes into it and is
// then used up, or is NO_CELL.
void commit_objects(Emitter *e, Cell value);

// ---- flow.c

void leave_if(Emitter *e, Test test);
void leave_to(Emitter *e, Test test, int32_t instruction);
// To the instruction of this frame with that index.
void branch(Emitter *e, Test test, int32_t target);
// Takes up the edges to that instruction.
void meet_at(Emitter *e, int32_t target);
// The same for the current one, which may also start a loop.
void arrive(Emitter *e);
void resolve_jumps(Emitter *e, size_t exit);

// ---- control.c, arithmetic.c, matrices.c, access.c, calls.c and inline.c
// Each returns false, having emitted nothing, where it has no translation. It may take several instructions.

bool emit_control(Emitter *e);
bool emit_arithmetic(Emitter *e);
bool emit_matrices(Emitter *e);
bool emit_access(Emitter *e);
bool emit_tiny_call(Emitter *e);
bool emit_inline_call(Emitter *e);
// The replacement at pc, in place, in the vector that is `target`.
bool emit_tiny_store(Emitter *e, Cell target);
void emit_step(Emitter *e);
// The element of the proven vector at the place in RCX, into RAX or XMM0. It leaves where an integer is NA.
Shape load_element(Emitter *e, Cell vector);
// Makes the outcome of a test the result of the current call. It takes the JUMP_UNLESS too, unless another path leads
// there.
void put_truth(Emitter *e, Test test);
// Leaves unless the integer in RAX is within `most` of 0.
void check_magnitude(Emitter *e, int32_t most);
// The cell is no constant of the frame, so it may be assigned to.
void put_constant(Emitter *e, Cell cell, Value v);
// Gives `to` the value of `from`.
void copy_cell(Emitter *e, Cell to, Cell from);

// ---- translate.c

// `frame` needs no labels, and has its registers' knowledge.
void translate_frame(Emitter *e, Frame *frame);
