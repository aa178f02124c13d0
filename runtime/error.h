// Errors and warnings. They unwind only on the interpreter's thread, and only to protect().
#pragma once

#include "runtime/source.h"

// Signals an R error from the running builtin's call. Use R's words where R has the same error.
_Noreturn void raise_error(Runtime *rt, const char *format, ...) PRINTF_LIKE(2);
// For what R has and we lack: "<feature> is not supported by samsara".
_Noreturn void raise_unsupported(Runtime *rt, const char *feature, ...) PRINTF_LIKE(2);
// Raises the failure that `status` holds, if any.
void raise_if_failed(Runtime *rt, const Status *status);
// Unless `ok`, raises the failure, or the interrupt that caused it.
void require_success(Runtime *rt, bool ok, const Status *status);
// Needs no memory itself.
_Noreturn void raise_out_of_memory(Runtime *rt);
// Handlers run at once, so this may run script code, and may unwind.
void raise_warning(Runtime *rt, const char *format, ...) PRINTF_LIKE(2);

// For long loops: unwinds where the host has asked for an interrupt.
void check_interrupt(Runtime *rt);
// For recursion over nested values: raises an error before the C stack runs out. Shared parts can make such a walk
// endless, so it checks for an interrupt too.
void check_stack(Runtime *rt);

// Sets the limit of check_stack() for the calling thread.
void measure_stack(Runtime *rt);

typedef enum Outcome {
    OUTCOME_DONE,
    OUTCOME_ERROR, // no handler took it; rt->failure describes it
    OUTCOME_INTERRUPT,
    OUTCOME_QUIT, // quit() was called; rt->exit_status holds its status
    OUTCOME_JUMP, // the frontend's own: return, break or a handler, on the way to its target
} Outcome;

typedef struct Failure {
    char message[2048];
    char report[8192]; // as shown to a user: the call, the message, the source line and the calls that led there
    char file[256];
    int32_t line, column;
} Failure;

// Runs body(rt, context). If it unwinds, the scope stack is cut back to where it stood.
Outcome protect(Runtime *rt, void (*body)(Runtime *rt, void *context), void *context);
// Goes to the nearest protect(). One that only cleans up passes the outcome on with this.
_Noreturn void unwind(Runtime *rt, Outcome outcome);
