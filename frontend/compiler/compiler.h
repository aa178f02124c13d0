// What the compiler's files share.
#pragma once

#include "frontend/compiler/bytecode.h"
#include "runtime/attributes.h"
#include "runtime/scope.h"

// Where an expression's value goes: a register, or one of these.
enum { DISCARD = -2, TAIL = -3 };

typedef struct OpenLoop {
    int32_t breaks, nexts; // chains of jumps, linked through their `d`, that wait for a target; -1 at the end
    struct OpenLoop *outer;
} OpenLoop;

typedef struct Compiler {
    Runtime *rt;
    Code *code;
    Env *env;
    Program program; // its arrays are below until the end
    Text instructions, sites, operands, names, places, loops, presets, initial;
    Value constants;
    int32_t next_temporary;
    int32_t site; // for the instructions that are emitted now
    OpenLoop *loop;
    VariableSet forced;    // parameters that every path to here has forced
    VariableSet volatiles; // variables that a closure or a promise may assign
    VariableSet pinned;    // never released early
    bool reflects;         // it may reach its variables by computed names
} Compiler;

// The compiler's arrays grow in Texts.
#define ITEMS(text, Item) ((Item *)(text).chars)
#define ITEM_COUNT(text, Item) ((int32_t)((text).length / sizeof(Item)))
#define APPEND(text, Item, ...) text_add_span(&(text), (const char *)(Item[]){__VA_ARGS__}, sizeof(Item))

static inline bool is_function_code(const Compiler *c) { return !is_unbound(c->code->formals); }
static inline VariableSet variable_bit(int32_t reg) { return reg >= 0 && reg < 64 ? UINT64_C(1) << reg : 0; }
static inline Instruction *instruction_at(Compiler *c, int32_t at) { return &ITEMS(c->instructions, Instruction)[at]; }
static inline int32_t here(const Compiler *c) { return ITEM_COUNT(c->instructions, Instruction); }
static inline Site *site_at(Compiler *c, int32_t site) { return &ITEMS(c->sites, Site)[site]; }

// ---- analysis.c

// Finds the variables, the constants that get registers, and the program's flags.
void survey(Compiler *c);
int32_t variable_register(const Compiler *c, Value symbol);
int32_t constant_register(const Compiler *c, Value constant);
VariableSet variables_in(const Compiler *c, Value expression);
bool is_call_of(Value expression, const char *name);
// Whether it has a call of this name, outside the functions that it defines.
bool has_call_of(Runtime *rt, Value expression, const char *name);
bool has_assignment(Runtime *rt, Value expression);
// n for the symbol ..n, and otherwise 0.
int dot_number(const Symbol *name);
// The builtin that a call of this name is sure to reach, or NULL.
BuiltinFunction *known_builtin(const Compiler *c, Value name);

// ---- compile.c

int32_t emit(Compiler *c, Opcode op, int32_t a, int32_t b, int32_t operand_c, int32_t d);
int32_t add_constant(Compiler *c, Value v);
int32_t new_temporaries(Compiler *c, int32_t count);
// Makes the jump at `at` lead to the next instruction.
void land_jump(Compiler *c, int32_t at);
void compile_into(Compiler *c, Value expression, int32_t target);
// Returns a register that holds the value: a variable's own, a constant's or a new temporary.
int32_t compile_operand(Compiler *c, Value expression);
// A register to compute into for `target`, and then the step from there to the target.
int32_t result_register(Compiler *c, int32_t target);
void deliver(Compiler *c, int32_t reg, int32_t target, Visibility visibility);
void deliver_null(Compiler *c, int32_t target, Visibility visibility);

// ---- calls.c

// A call that is being compiled. Its operands join the program only when it is emitted, since calls nest.
typedef struct Draft {
    Value call;
    Symbol *callee;
    BuiltinFunction *builtin;
    bool is_inlined; // its arguments are evaluated here, and not in promises
    Input *operands;
    Symbol **names;
    int32_t count;
    bool fetches, replaces, starts_loop;
    int32_t may_change;
} Draft;

// Compiles the arguments from the call's item `first` on. The operands before them are the caller's to fill in, and
// there is room for one more after them.
Draft draft_call(Compiler *c, Value call, Value callee, int64_t first);
Input register_operand(const Compiler *c, int32_t reg, Value expression);
// Where `reg` is a parameter that may still be a promise, evaluates it here.
void force_parameter(Compiler *c, int32_t reg);
void emit_call(Compiler *c, const Draft *draft, int32_t result);
void compile_call(Compiler *c, Value call, int32_t target);
int32_t add_site(Compiler *c, const Draft *draft);

// ---- control.c and assignment.c

// Compiles `{`, `if`, the loops and the rest of the syntax. Returns false for any other call.
bool compile_syntax(Compiler *c, Value call, const char *name, int32_t target);
void compile_assignment(Compiler *c, Value call, bool outer, int32_t target);

// ---- liveness.c

// Marks each variable's last uses.
void mark_last_uses(Runtime *rt, Program *program, VariableSet pinned);
