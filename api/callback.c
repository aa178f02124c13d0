// The host's C functions. To a script each is a closure that holds only its number, so it travels to a worker like any
// other, and no script can forge an address.
#include <stdlib.h>

#include "api/state.h"
#include "grammar/parse.h"

typedef struct Registration {
    const char *name;
    Callback callback;
} Registration;

static Value add_callback(Runtime *rt, const void *request) {
    const Registration *registration = request;
    sam_state *sam = state_of(rt);
    if (!registration->callback.function) raise_error(rt, "a NULL pointer was passed where a function is needed");
    if (!sam->host) raise_error(rt, "a block's function may not register another");
    Callback *callbacks = reallocarray(sam->callbacks, sam->callback_count + 1, sizeof *callbacks);
    if (!callbacks) raise_out_of_memory(rt);
    sam->callbacks = callbacks;
    callbacks[sam->callback_count] = registration->callback;
    const char *definition = scratch_printf(rt, "function(...) .callHost(%dL, ...)", sam->callback_count++);
    return evaluate(rt, list_at(parse_text(rt, "library/host", definition), 0), rt->base);
}

sam_status sam_register(sam_state *sam, const char *name, sam_callback callback, void *context) {
    sam_value *function = NULL;
    sam_status status = run_task(sam, add_callback, &(Registration){name, {callback, context}}, &function);
    if (status == SAM_OK) status = sam_set(sam, name, function);
    sam_release(sam, function);
    return status;
}

// The handles that a callback sees live on the scope, so they need no release where making one of them fails.
static sam_value **argument_handles(Runtime *rt, const Value *args, int count) {
    Pin *pins = SCRATCH(rt, Pin, count);
    sam_value **handles = SCRATCH(rt, sam_value *, count);
    for (int i = 0; i < count; i++) {
        pins[i] = (Pin){vector_new(rt, T_LIST, HANDLE_SIZE)};
        list_set(rt, pins[i].value, HANDLE_VALUE, args[i]);
        handles[i] = (sam_value *)&pins[i];
    }
    return handles;
}

static Value take_result(Runtime *rt, sam_value *result, sam_value *const *args, int count) {
    if (!result) return NIL;
    Value v = scope_hold(rt, handle_value(rt, result));
    for (int i = 0; i < count; i++)
        if (result == args[i]) return v;
    scope_unpin(rt, (Pin *)result);
    return v;
}

Value call_callback(Runtime *rt, void *host, int index, const Value *args, int count) {
    const Callback *callback = host_callback(host, index);
    if (!callback) raise_error(rt, "the host has no function number %d", index);
    sam_state *sam = state_of(rt);
    sam_value **handles = argument_handles(rt, args, count), *result = NULL;
    sam_fail(sam, "the host's function failed");
    sam_status status = callback->function(sam, handles, count, callback->context, &result);
    Value v = take_result(rt, result, handles, count);
    switch (status) {
    case SAM_OK: return v;
    case SAM_INTERRUPTED: unwind(rt, OUTCOME_INTERRUPT);
    case SAM_QUIT: unwind(rt, OUTCOME_QUIT);
    default: raise_error(rt, "%s", scratch_printf(rt, "%s", sam->error.message));
    }
}
