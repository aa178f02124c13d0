// Builtins: all that a file of library/ needs. A builtin is one row, which drives dispatch, help and a test:
//
//     static Value rev(Call *call) { ... call->args[0] ... }
//
//     BUILTINS(reversing) = {
//         {"rev", "x", rev, GENERIC, "The elements in reverse order.", "rev(1:3)"},
//         {0},
//     };
//
// The build finds each BUILTINS table by its name, which must be unique. Functions written in the language stand in
// the .sam files under library/, and are compiled in and parsed at first use. Each begins in the first column:
//
//     #' The help text, on any number of lines.
//     #> an example, on any number of lines
//     name <- function(x) ...
//
// A definition runs to the next one. It need not be a function, and its name may be in backticks. Every example is
// run, and what it prints is compared with R, unless it begins with the comment "# not in R". Names that begin with a
// dot and S3 methods need no help and no example. A script's own definitions never affect library code.
#pragma once

#include "frontend/tiny.h"
#include "runtime/attributes.h"
#include "runtime/coerce.h"
#include "runtime/function.h"
#include "runtime/identical.h"
#include "runtime/scope.h"

typedef struct Call Call;

enum {
    // Where the first argument has a class, a method name.class is tried first. name.default is the builtin itself.
    GENERIC = 1 << 0,
    // The same, and then a method of the group. Operators dispatch on either operand, and BINDS on any argument.
    GROUP_OPS = 1 << 1,
    GROUP_MATH = 1 << 2,
    GROUP_SUMMARY = 1 << 3,
    BINDS = 1 << 4,
    DISPATCHING = GENERIC | GROUP_OPS | GROUP_MATH | GROUP_SUMMARY | BINDS,
    // Arguments arrive as promises, or as values where they are constants: see force() and promise_expression().
    LAZY = 1 << 5,
    // The result does not print at top level.
    INVISIBLE = 1 << 6,
    // The result prints as rt's visibility flag says when the handler returns: see set_visible().
    SETS_VISIBLE = 1 << 7,
    // Empty arguments in `...` arrive as MISSING, as for x[i, ]. Other builtins refuse them.
    EMPTY_ARGUMENTS = 1 << 8,
    // Its tiny case draws random numbers.
    DRAWS = 1 << 9,
    // Of a single double, with no other argument, it is the UnaryOp that its variant names.
    UNARY_MATH = 1 << 10,
    // Its tiny case takes names in `...`, where all the arguments are there.
    TINY_DOT_NAMES = 1 << 11,
};

typedef struct Builtin {
    const char *name;
    // R's formals, matched by name, partial name and position. A constant default (number, string, logical, NULL or a
    // negated number) is filled in. For any other default the handler gets MISSING, and works it out; write
    // `n = .optional` where R has no default but allows the argument to be left out. An argument with no default is
    // required, so the handler never sees MISSING there.
    const char *signature;
    Value (*handler)(Call *call);
    unsigned flags;
    const char *help;
    const char *example;
    int variant;    // for a handler that serves several rows
    TinyCase *tiny; // optional
} Builtin;

#define BUILTINS(table) const Builtin table##_builtins[]

struct Call {
    Runtime *rt;
    const Builtin *row;
    Value *args; // one for each formal, in order; the place of `...` holds MISSING
    Value *dots;
    Symbol *const *dot_names; // NULL where no argument in `...` is named; else NULL for each that is not
    int dot_count;
    Value expression; // the call as written, or NULL
    Env *env;         // the caller's
    const BuiltinFunction *function;
    const struct Invocation *invocation;
    bool owns_first; // see own_argument()
};

// The argument as an object that the handler may change and return: the argument itself, where nothing else refers to
// it (as for x in `x[i] <- v`, or a temporary), and else a shallow copy. Raise errors before changing it.
Value own_argument(Call *call, int index);

// ---- Checked arguments. Each wants one value that is not NA, and otherwise raises "invalid 'name' argument".

double real_argument(const Call *call, int index);
int32_t integer_argument(const Call *call, int index);
// A whole number from 0 up; a fraction is cut off.
int64_t count_argument(const Call *call, int index);
bool flag_argument(const Call *call, int index);
const char *string_argument(const Call *call, int index);
// As match.arg(): the place among `choices`, which ends in NULL, or 0 where the argument is MISSING.
int choice_argument(const Call *call, int index, const char *const *choices);
// As match.fun(): a function, or the name of one.
Value function_argument(const Call *call, int index);
_Noreturn void raise_invalid_argument(const Call *call, int index);

// list(...), and its names or NULL.
Value dots_list(const Call *call);
Value dots_names(const Call *call);
// The expression that was written for an argument in `...`, as cbind() needs for its labels, or NULL where unknown.
Value dot_expression(const Call *call, int index);
