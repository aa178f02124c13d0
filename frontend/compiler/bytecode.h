// Register bytecode. A frame's registers are its variables (parameters first), then constants, then temporaries.
//
// A temporary is read once, and its reader empties it. A variable's register may hold a promise, MISSING or UNBOUND.
// Every call has a Site. An instruction such as ADD is the quick case of a builtin: where its operands do not fit that
// case, it does what BUILTIN would.
#pragma once

#include "frontend/tiny.h"
#include "runtime/function.h"

// r[x] is a register, k[x] an item of the Code's constants, and a jump goes `d` instructions on.
// clang-format off
#define OPCODES(X)                                                                                                     \
    X(MOVE)        /* r[a] = r[b]; c: MOVE_* */                                                                        \
    X(FORCE)       /* forces the parameter r[b], so that arguments are evaluated in order */                           \
    X(TOUCH)       /* tells the heap profiler that r[b], written k[d], is used */                                      \
    X(DROP)        /* empties r[b] */                                                                                  \
    X(LOAD)        /* r[a] = k[d] */                                                                                   \
    X(GET)         /* r[a] = the variable k[d], which was last found in register b; c: MOVE_* */                       \
    X(GET_DOT)     /* r[a] = ..d */                                                                                    \
    X(GET_TARGET)  /* r[a] = the variable k[d], for <- or (c) for <<-; r[a + 1] = whether it may change in place */    \
    X(SET)         /* the variable k[d], last found in register a, = r[b]; c: keep r[b] */                             \
    X(SET_OUTER)   /* the same for <<- */                                                                              \
    X(CLOSURE)     /* r[a] = a closure of the code k[d] */                                                             \
    X(JUMP)                                                                                                            \
    X(LOOP)        /* a jump back, and a safepoint */                                                                  \
    X(JUMP_UNLESS) /* jumps unless the condition r[b] holds */                                                         \
    X(LOGIC_LEFT)  /* r[a] = r[b] as an operand of && or ||, and jumps where that equals c */                          \
    X(LOGIC_RIGHT) /* r[a] = r[a] && r[b], or (c) r[a] || r[b] */                                                      \
    X(SWITCH)      /* jumps to the case that r[b] chooses among the site's operands, or else by d */                   \
    X(FOR_BEGIN)   /* makes r[a .. a + 2] the state of a loop over the vector r[a] */                                  \
    X(FOR_NEXT)    /* where the state r[b] has another item, r[a] = it and jumps */                                    \
    X(RETURN)      /* returns r[b]; c: Visibility */                                                                   \
    X(LEAVE)       /* return, break or next (d: JumpKind) from inside a promise; as RETURN */                          \
    X(PAUSE)       /* ends a single step that native code asked for */                                                \
    X(CALL)        /* r[a] = a call of the site's callee, or else of r[b], with lazy arguments */                      \
    X(REDEFINED)   /* what any of the instructions below becomes when a script redefines its builtin */                \
    X(BUILTIN)     /* r[a] = the site's builtin of its operands */                                                     \
    X(ADD) X(SUBTRACT) X(MULTIPLY) X(DIVIDE) X(POWER) X(MODULO) X(FLOOR_DIVIDE) X(MIN) X(MAX)                          \
    X(MIN_OF_MANY) X(MAX_OF_MANY)                                                                                      \
    X(LESS) X(LESS_EQUAL) X(GREATER) X(GREATER_EQUAL) X(EQUAL) X(NOT_EQUAL) /* d: a JUMP_UNLESS of r[a] follows */     \
    X(NEGATE) X(NOT) X(ABS) X(SQRT) X(FLOOR) X(LENGTH)                                                                 \
    X(INDEX) X(INDEX_ITEM) X(INDEX_MATRIX) X(FIELD)        /* r[b][r[c]], r[b][[r[c]]], r[b][r[c], r[d]], r[b]$name */ \
    X(STORE) X(STORE_ITEM) X(STORE_MATRIX) X(STORE_FIELD)  /* the same, = the site's last operand, in r[a] */          \
    X(FETCH)       /* INDEX_ITEM or FIELD inside a target; r[a + 1] = whether r[a] may change in place */              \
    X(RANGE)       /* r[b]:r[c], or (d) seq_len(r[b]), as a loop's state; skips the FOR_BEGIN that follows */
// clang-format on

#define X(name) OP_##name,
typedef enum Opcode { OPCODES(X) OPCODE_COUNT } Opcode;
#undef X

enum { MOVE_KEEPS = 1, MOVE_ALLOWS_MISSING = 2, MOVE_LAST_USE = 4 };
// The registers of a loop's state. Over a range, the first is UNBOUND and the others hold the numbers themselves.
enum { LOOP_SEQUENCE, LOOP_CURRENT, LOOP_LAST };
enum { NO_REGISTER = -1, DIRECT_ARGUMENTS = TINY_ARGUMENTS };
typedef enum Visibility { VISIBILITY_AS_IS, VISIBILITY_ON, VISIBILITY_OFF } Visibility;
typedef enum JumpKind { JUMP_RETURN, JUMP_BREAK, JUMP_NEXT, JUMP_HANDLER } JumpKind;

typedef struct Instruction {
    uint16_t op;
    uint8_t seen;   // the Shape of its last result that was not found the quick way
    uint8_t misses; // 0 unless a tiny case has lately not applied
    int32_t a, b, c, d;
    int32_t site;          // the call that it belongs to, for its operands and for errors; -1 where there is none
    union {                // shortcuts, set when the program is packed
        Symbol *name;      // k[d], from GET to SET_OUTER
        struct Site *call; // the site, from CALL on
        struct NativeLoop *native; // of LOOP and FOR_NEXT, whose `c` counts down to its use
    };
} Instruction;

typedef enum InputKind { INPUT_REGISTER, INPUT_CONSTANT, INPUT_THUNK, INPUT_DOTS } InputKind;

typedef struct Input {
    uint8_t kind;
    bool last_use; // the call empties the register
    int32_t reg;   // for a case of SWITCH, the jump to it
    Value value;   // the constant, or the thunk's Code
    Value expression;
} Input;

// Sets of variables are masks of the first 64 registers. The others are never released early.
typedef uint64_t VariableSet;

// The extents of a tiny matrix. A vector has no columns, and anything else no rows either.
typedef struct Size {
    uint8_t rows, cols;
} Size;

static inline Size size_of(Value v) {
    bool is_tiny = is_object_of(v, T_REAL) && length_of(v) <= TINY_CELLS && length_of(v) > !is_matrix(v);
    return is_tiny ? (Size){(uint8_t)rows_of(v), is_matrix(v) ? (uint8_t)cols_of(v) : 0} : (Size){0};
}

typedef struct Site {
    Value call;
    Symbol *callee;           // NULL where the function is computed
    BuiltinFunction *builtin; // where the callee is known to be one
    int32_t first, count;     // in the program's operands, names and places
    bool has_names, has_dots;
    bool is_matched;       // `places` holds
    bool is_direct;        // inlined and matched, with few arguments: see call_directly()
    bool has_tiny_case;    // and is direct
    Size last_size;        // of what that gave
    bool shape_varies;     // its results have had more than one Shape
    bool reads_parameters; // in registers, where forcing leaves their values
    bool fills_formals;    // its arguments are the builtin's formals, all of them and in order
    bool fetches;          // see FETCH
    bool replaces;         // it is a replacement function, whose first operand is the target
    int32_t may_change;    // the register that says whether that target may change in place, where it is a temporary
    int32_t first_default; // of a direct call: where the program's `presets` have what its formals start as
    VariableSet mentions, dying; // what its thunks use, and what is dead after it
} Site;

typedef struct Loop {
    int32_t start, end; // the body; a break goes to `end`
    int32_t next;
} Loop;

typedef struct Program {
    Instruction *instructions;
    Site *sites;
    Input *operands;
    Symbol **names;
    int32_t *places; // see match_arguments()
    Loop *loops;     // inner ones first
    Value *presets;
    Value *initial; // of the registers
    int32_t instruction_count, loop_count;
    int32_t parameter_count, variable_count, first_temporary, register_count;
    int32_t dots_index;
    Value layout;         // the variables' symbols
    Value defaults;       // for each parameter: MISSING, a constant or a Code
    uint64_t filter;      // see Env
    VariableSet captured; // by thunks, defaults and inner functions
    bool is_library;      // the global environment is not around it
    bool keeps_promises;  // it may look at how its arguments were written, so forcing leaves the promises in place
    bool catches_jumps;   // a promise may return, break or go on to the next step in it, or it may use on.exit
    bool is_leaf;         // it neither makes promises or closures nor assigns outside itself
    bool uses_generic;    // it mentions .Generic or .Method
    bool uses_method;     // it mentions .Method
} Program;

// Makes code->program for running in `env`, or for a function, in a frame under `env`.
void compile(Runtime *rt, Code *code, Env *env);
// The same for a call of the syntax, such as `if`, whatever that name means in `env`.
void compile_as_syntax(Runtime *rt, Code *code, Env *env);
// Whether a source mentions a function that can reach a caller's variables, which rules out releasing them early.
bool mentions_caller_reflection(Runtime *rt, Value expression);
// The redefine hook: turns each inlined call of `name` into a REDEFINED.
void undo_inlining(Runtime *rt, Symbol *name);
