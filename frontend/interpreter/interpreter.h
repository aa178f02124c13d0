// The VM's inside, shared by its own files and by the builtins that reflect on it (library/language/).
#pragma once

#include "frontend/builtin.h"
#include "frontend/compiler/bytecode.h"
#include "frontend/vm.h"

// How S3 dispatch reached a method, for NextMethod().
typedef struct Dispatch {
    const char *generic, *group; // the group may be NULL
    Value classes;
    int64_t next; // the first class not yet tried
} Dispatch;

// A call about to be made. Its maker keeps all that it refers to alive.
typedef struct Invocation {
    Value function;
    Arguments arguments;
    Value expression;      // the call as written, or NULL
    Env *env;              // the caller's
    const Input *operands; // where given, one for each argument, with its expression
    const int32_t *places; // where given, what match_arguments() would find for a builtin
    const Dispatch *dispatch;
    bool owns_first; // see own_argument()
    bool skips_dispatch;
    bool gives_up_arguments; // they are held by the scope from `scope` up, which a closure may close early
    Scope scope;
} Invocation;

// Running code: a function's body, a promise, or an expression given to eval().
typedef struct Activation {
    struct Activation *outer;
    Code *code;
    Env *frame; // holds the registers; for a function it is also `env`
    Env *env;
    const Instruction *pc;        // kept current wherever an error may be raised
    const Invocation *invocation; // NULL except for a function or an eval()
    Value on_exit;                // NULL, or a list of promises
    int depth;                    // the number of invocations, this one included
} Activation;

// A condition handler or a restart, on the C stack of the builtin that set it up.
typedef struct Handler {
    struct Handler *outer;
    Value classes, functions; // a character vector and a list as long
    enum { HANDLER_CALLING, HANDLER_EXITING, HANDLER_RESTART } kind;
} Handler;

typedef struct Jump {
    JumpKind kind;
    const void *target; // an Activation or a Handler
    int64_t choice;     // among that handler's functions
    Value value;        // counted
} Jump;

enum { WARNING_LIMIT = 50 };

typedef struct Vm {
    bool visible;
    bool skips_native;        // for one round of a loop
    bool reflects_on_callers; // see mentions_caller_reflection()
    int depth_limit;          // options(expressions)
    int warn;                 // options(warn)
    uint64_t redefinitions;   // of names that were inlined
    int host_depth;           // of vm_enter()
    Handler *handlers, *restarts;
    Jump jump;
    Position statement; // the top-level one that is running
    Value warnings;     // the texts of those that are put off until it ends
    int64_t warning_count;
    Value last_warnings; // what was last printed of them, or NULL
    struct LibraryEntry *entries;
    int entry_count;
} Vm;

// ---- vm.c

// vm_run_source() in any environment.
Value run_statements(Runtime *rt, Value source, Env *env, bool echo);
// A safepoint: takes an interrupt, or lets the collector work.
void attend(Runtime *rt);

// ---- execute.c

// Runs from activation->pc. The result is counted, and the caller's.
Value execute(Runtime *rt, Activation *activation);

// ---- variables.c, sites.c and branches.c: the slow paths of execute()

// The value of a register, counted. A temporary is emptied. `flags` are MOVE_*.
Value take_register(Runtime *rt, Activation *activation, int32_t reg, unsigned flags);
// Whether a variable may be released at its last use: no one can still see it.
bool may_release(const Runtime *rt, const Activation *activation, int32_t reg);
// The value of a variable, not counted.
Value get_variable(Runtime *rt, Env *env, Symbol *name, bool allows_missing);
// The binding of `...`: a T_DOTS, or MISSING where it is empty.
Value find_dots(Runtime *rt, Env *env);
Value get_dot(Runtime *rt, Env *env, int64_t number);
// The environment that `<<-` assigns in.
Env *outer_owner(Runtime *rt, Env *env, Symbol *name);
// Whether a binding is an argument that was left out and has no default, here or in the callers that passed it on.
bool is_left_out(Runtime *rt, Value binding);
// Makes the call of activation->pc. The result is counted.
Value call_site(Runtime *rt, Activation *activation);
// Forces the parameters among a site's operands, in order. Returns whether any has so got its value.
bool force_parameters(Runtime *rt, Activation *activation, const Site *site);
// As call_site(), for a direct site.
Value call_directly(Runtime *rt, Activation *activation, const Site *site);
// The jump to the case of a SWITCH.
int32_t choose_case(Runtime *rt, Activation *activation, Value selector);
// The same for one string or unboxed number. Else, and in place of an error, it is 0.
int32_t quick_case(const Program *program, const Instruction *pc, Value selector);
bool condition_holds(Runtime *rt, Value condition);
int32_t logic_operand(Runtime *rt, Value operand, const char *place, bool is_or);

// ---- match.c

enum { PLACE_IN_DOTS = -1 };
typedef struct Match {
    enum { MATCH_OK, MATCH_UNUSED, MATCH_REPEATED, MATCH_AMBIGUOUS } problem;
    int argument; // the one at fault
} Match;

// Sets places[i] to the formal that argument i fills, by exact name, partial name and then position.
Match match_arguments(Value formals, int dots_index, Arguments arguments, int32_t *places);
Match match_leading(Value formals, int formal_count, int dots_index, Arguments arguments, int32_t *places);
_Noreturn void raise_mismatch(Runtime *rt, const Invocation *invocation, Match match);
// The items of a list, under their names.
Arguments list_arguments(Runtime *rt, Value list);
// What was written for an argument, or its value where that is unknown.
Value argument_expression(const Invocation *invocation, int index);

// ---- call.c and call_builtin.c

// The result lives in the current scope.
Value invoke(Runtime *rt, const Invocation *invocation);
// The results are counted.
Value invoke_closure(Runtime *rt, const Invocation *invocation);
Value invoke_builtin(Runtime *rt, const Invocation *invocation);
// What a handler gets for a formal that was left out.
static inline Value builtin_default(const BuiltinFunction *builtin, int formal) {
    Value fallback = list_at(builtin->formals, formal);
    return is_call(fallback) || is_symbol(fallback) ? MISSING : fallback;
}
// Tells the heap profiler of the arguments, which may get their payloads only during the call.
void note_uses(const Call *call);
static inline Value run_builtin(Call *call) {
    Value result = call->row->handler(call);
    if (call->rt->profile) note_uses(call);
    if (!(call->row->flags & SETS_VISIBLE)) call->rt->vm->visible = !(call->row->flags & INVISIBLE);
    return retain(is_object(result) && as_object(result)->type <= T_REAL && as_vector(result)->length == 1
                      ? unbox_if_scalar(result)
                      : result);
}
// As eval(): `return` ends it, and on.exit() belongs to it.
Value evaluate_as_call(Runtime *rt, const Invocation *invocation, Value expression, Env *env);
// The innermost function or eval() whose environment this is, or NULL.
Activation *activation_of(const Runtime *rt, const Env *env);
void abandon_activations(Runtime *rt, Activation *target);
// protect(), which also puts back the handlers and restarts.
Outcome vm_protect(Runtime *rt, void (*body)(Runtime *rt, void *context), void *context);
_Noreturn void jump_to(Runtime *rt, JumpKind kind, const void *target, Value value);
// The value that a jump carried, in the current scope.
Value end_jump(Runtime *rt);
// For a promise's return, break or next.
_Noreturn void leave(Runtime *rt, Env *env, JumpKind kind, Value value);

// ---- code_cache.c

// Code to run the expression in this environment, which may have been compiled already. It lives in the current scope.
Code *code_for(Runtime *rt, Value expression, Env *env);

// ---- dispatch.c

// Gives a method's frame .Generic, and perhaps .Method.
void bind_dispatch(Runtime *rt, const Invocation *invocation, Env *frame, bool with_method);
// The first method for dispatch->classes from dispatch->next on, which it advances; or UNBOUND.
Value next_method(Runtime *rt, Env *env, Dispatch *dispatch);
// generic.suffix, as seen from env or else from the global environment; or UNBOUND.
Value named_method(Runtime *rt, Env *env, const char *generic, const char *suffix);
// Where a builtin's arguments call for a method, runs it and returns its counted result; or else UNBOUND.
Value dispatch_builtin(Runtime *rt, const Invocation *invocation, const Value *values);

// ---- conditions.c

Value condition_new(Runtime *rt, const char *message, Value call, const char *kind);
// Offers a condition to the handlers, innermost first. Returns where none of them exits.
void signal_condition(Runtime *rt, Value condition);
// Signals with a restart of this name in place, and returns whether a handler invoked it.
bool signal_with_restart(Runtime *rt, Value condition, const char *restart);
_Noreturn void signal_error(Runtime *rt, Value condition);
void signal_warning(Runtime *rt, Value condition);
void print_warnings(Runtime *rt);
void conditions_open(Runtime *rt);

// ---- report.c

// The call to blame for what goes wrong now, or NULL.
Value current_call(const Runtime *rt);
// The same for stop() and warning() called from env.
Value calling_function(const Runtime *rt, const Env *env);
// "<prefix> in f(x) : message", as R heads an error or a warning.
void add_heading(Text *text, const char *prefix, Value call, const char *message);
// Fills rt->failure.
void describe_failure(Runtime *rt, Value call, const char *message, Position position);
_Noreturn void raise_not_found(Runtime *rt, Env *env, const Symbol *name, bool as_function);

// ---- advice.c

// A hint for a name that was not found, or NULL.
const char *name_advice(Runtime *rt, Env *env, const Symbol *name, bool as_function);

// ---- registry.c

void registry_open(Runtime *rt);
void registry_close(Runtime *rt);
