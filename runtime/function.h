// The objects of evaluation: closures, builtins, promises and compiled code.
#pragma once

#include "runtime/env.h"

// An expression with what the compiler has made of it for the environments where it runs, which must all have the
// same functions around them. Only the frontend reads `program`.
typedef struct Code {
    Object header;
    Value formals; // a function's named list of defaults, MISSING where there is none; UNBOUND for other code
    Value body;
    Value constants;         // every heap value that `program` refers to
    struct Program *program; // NULL until first run; one allocation
    int declines;            // how often the function could not be lifted: see library/arithmetic/lifting/
} Code;

typedef struct Closure {
    Object header;
    Code *code;
    Env *env;
} Closure;

typedef struct BuiltinFunction {
    Object header;
    const struct Builtin *row;
    Value formals;        // as a closure's
    Value formal_symbols; // their names, as a list of symbols
    int16_t dots_index;   // where `...` stands among them, or -1
    bool dispatches;      // false for the one that stands for name.default
} BuiltinFunction;

typedef struct Promise {
    Object header;
    Code *code;  // its body is the expression
    Env *env;    // NULL once forced
    Value value; // UNBOUND until then
    bool forcing;
    bool is_default;
} Promise;

static inline Code *as_code(Value v) { return (Code *)as_object(v); }
static inline Closure *as_closure(Value v) { return (Closure *)as_object(v); }
static inline BuiltinFunction *as_builtin(Value v) { return (BuiltinFunction *)as_object(v); }
static inline Promise *as_promise(Value v) { return (Promise *)as_object(v); }
static inline bool is_promise(Value v) { return is_object_of(v, T_PROMISE); }

Code *code_new(Runtime *rt, Value formals, Value body);
Value closure_new(Runtime *rt, Code *code, Env *env);
// The names of a list of formals, as a list of symbols.
Value formal_symbols(Runtime *rt, Value formals);
Value builtin_new(Runtime *rt, const struct Builtin *row, Value formals, bool dispatches);
Value promise_new(Runtime *rt, Code *code, Env *env);
// A promise that already has its value.
Value promise_forced(Runtime *rt, Code *code, Value value);
