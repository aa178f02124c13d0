// Keeping a closure from assigning outside itself. While it runs, a handler of nothing stands on the stack, and so is
// out of sight while an outer handler runs.
#include "frontend/deferred.h"
#include "frontend/interpreter/interpreter.h"
#include "library/numerics/random/stream.h"
#include "library/workers/captures.h"

static int running_depth(const Runtime *rt) {
    int depth = 0;
    for (const Handler *handler = rt->vm->handlers; handler; handler = handler->outer)
        depth += is_null(handler->functions);
    return depth;
}

static void check_seal(Runtime *rt, const Env *env, const Symbol *name) {
    if (name == random_state_name(rt) || running_depth(rt) < env->seal) return;
    raise_error(rt, "a function that runs in parallel cannot change '%s', which is outside it: return the value",
                name->name);
}

static void change_seals(const Captures *captures, int from, int to) {
    for (int64_t i = 0; i < captures->environment_count; i++) {
        Env *env = as_env(list_at(captures->known.objects, i));
        if (env->seal == from && env->kind <= ENV_GLOBAL) env->seal = (uint16_t)to;
    }
}

typedef struct SealedCall {
    Value function;
    Arguments arguments;
    Handler mark;
    Value result;
} SealedCall;

static void call_under_mark(Runtime *rt, void *context) {
    SealedCall *call = context;
    rt->vm->handlers = &call->mark;
    call->result = call_function(rt, call->function, call->arguments);
    deferred_complete(rt, call->result);
}

Value call_sealed(Runtime *rt, const Captures *captures, Value function, Arguments arguments) {
    SealedCall call = {function, arguments, {rt->vm->handlers, NIL, NIL, HANDLER_CALLING}};
    int depth = running_depth(rt) + 1;
    rt->hooks.check_seal = check_seal;
    change_seals(captures, 0, depth);
    Outcome outcome = vm_protect(rt, call_under_mark, &call);
    change_seals(captures, depth, 0);
    if (outcome != OUTCOME_DONE) unwind(rt, outcome);
    return call.result;
}
