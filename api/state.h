// What the files of the API share: the state behind sam_state, the way into the runtime, and handles.
#pragma once

#include "api/samsara.h"
#include "frontend/vm.h"
#include "runtime/scope.h"

typedef struct Callback {
    sam_callback function;
    void *context;
} Callback;

enum { MOST_SPARES = 16 };

// A module of its runtime, so a worker's runtime gets one too when it calls the host.
struct sam_state {
    Runtime *rt;
    sam_error error; // its strings lie in rt->failure
    int depth;       // of calls into the runtime, which nest through callbacks
    Callback *callbacks;
    int callback_count;
    struct Host *host;        // NULL for a worker
    Pin *spares[MOST_SPARES]; // handles that were released, and hold nothing
    int spare_count;
};

sam_state *state_of(Runtime *rt);

// A call's work, which may raise errors. What it returns becomes the call's handle, where one is wanted.
typedef Value (*Task)(Runtime *rt, const void *request);
sam_status run_task(sam_state *sam, Task task, const void *request, sam_value **result);

// A handle is a pin on a list of the value and of the form, such as doubles for integers, in which the host reads it.
enum { HANDLE_VALUE, HANDLE_VIEW, HANDLE_SIZE };

static inline Value handle_parts(const sam_value *handle) { return ((const Pin *)handle)->value; }
// For what needs no count and no barrier.
static inline Value *handle_cells(const sam_value *handle) { return as_vector(handle_parts(handle))->data; }
// Both raise an error for NULL.
Value handle_value(Runtime *rt, const sam_value *handle);
const char *given_text(Runtime *rt, const char *text);

// The Options.call_host of every interpreter that a host opens.
Value call_callback(Runtime *rt, void *host, int index, const Value *args, int count);
const Callback *host_callback(const struct Host *host, int index);
