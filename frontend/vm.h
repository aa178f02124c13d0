// Running code, for builtins and for the API. Whatever these return lives in the current scope, and they may raise
// errors, so a host calls them under protect().
#pragma once

#include "runtime/function.h"
#include "runtime/runtime.h"

// A runtime with the VM, the engine and the library. Returns NULL when out of memory.
Runtime *vm_open(const Options *options);
// Completes the files that are still open, and returns whether all could be.
bool vm_close(Runtime *rt);

// Runs body() as a host's top level: it is protect(), and also resets the VM after a failure and prints the warnings
// that were put off. It may nest, where a script calls the host and the host calls back.
Outcome vm_enter(Runtime *rt, void (*body)(Runtime *rt, void *context), void *context);
// Parses and runs a source in the global environment, and returns the last value. With `echo`, each visible value is
// printed as at R's top level. A syntax error fills rt->failure and unwinds before anything has run.
Value vm_run_source(Runtime *rt, Value source, bool echo);

Value evaluate(Runtime *rt, Value expression, Env *env);
// For code that runs many times: see code_new(). It is compiled at its first run.
Value run_code(Runtime *rt, Code *code, Env *env);
// The value of a promise, and any other value as it is.
Value force(Runtime *rt, Value v);
// The expression of a promise, and any other value as it is.
Value promise_expression(Value v);

// The value of a variable, forced, or UNBOUND.
Value find_variable(Runtime *rt, Env *env, Symbol *name);
// The nearest binding that is a function, or UNBOUND.
Value find_function(Runtime *rt, Env *env, Symbol *name);

typedef struct Arguments {
    const Value *values;  // values or promises
    Symbol *const *names; // NULL, or one for each value, which is NULL where it has none
    int count;
} Arguments;

Value call_function(Runtime *rt, Value function, Arguments arguments);
// Calls a function of the library by name: CALL_BASE(rt, "paste", a, b).
Value call_base(Runtime *rt, const char *name, Arguments arguments);
#define ARGUMENTS(...) ((Arguments){(Value[]){__VA_ARGS__}, NULL, sizeof((Value[]){__VA_ARGS__}) / sizeof(Value)})
#define CALL_BASE(rt, name, ...) call_base(rt, name, ARGUMENTS(__VA_ARGS__))

// The method generic.class for one of the classes in v's class attribute, or UNBOUND.
Value find_method(Runtime *rt, const char *generic, Value v);

// An error whose handlers see R's own message. Only a user sees the advice, which may be NULL, after it.
_Noreturn void raise_with_advice(Runtime *rt, const char *message, const char *advice);
// The same, where the advice is the shape and the type of two operands.
_Noreturn void raise_about_operands(Runtime *rt, const char *message, Value x, Value y);
// Such as "2 x 3 integer" or "double of length 5".
const char *described_value(Runtime *rt, Value v);
// The name of the script that the host is running. NULL for code that is in no file.
const char *script_name(const Runtime *rt);

void set_visible(Runtime *rt, bool visible);
bool is_visible(const Runtime *rt);
// Where the script's own code is now: library code counts as the line that called it.
Position script_position(const Runtime *rt);
// Whether a warning would reach a handler, or become an error.
bool warnings_are_heard(const Runtime *rt);
// Gives a warning that goes past every handler.
void report_unheard_warning(Runtime *rt, const char *message);

// ---- The library's index, for help, completion and tests

typedef struct Topic {
    const char *name;
    const char *signature;      // NULL for a value that is not a function
    const char *help, *example; // NULL where there is none
    const char *file;           // the table or the .sam file that defines it
} Topic;

// The names that the library defines, sorted.
Value library_names(Runtime *rt);
// A line for each name that is defined twice, which a test forbids.
Value library_duplicates(Runtime *rt);
// Topic.file alone, or NULL.
const char *library_file_of(const Symbol *name);
// Its name is NULL where the library lacks it.
Topic library_topic(Runtime *rt, const char *name);
