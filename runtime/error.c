// Raising and catching errors, and the checks for interrupts and a full stack.
#include "runtime/error.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include "runtime/scope.h"

// What check_stack() leaves for reporting the error, and for libraries that do not check.
enum { STACK_RESERVE = 256 << 10 };

typedef struct Protection {
    jmp_buf jump;
    struct Activation *activation;
} Protection;

Outcome protect(Runtime *rt, void (*body)(Runtime *rt, void *context), void *context) {
    Protection here, *outer = rt->protection;
    Scope scope = scope_open(rt);
    here.activation = rt->activation;
    rt->protection = &here;
    if (_setjmp(here.jump)) {
        rt->protection = outer;
        scope_close(rt, scope);
        return rt->outcome;
    }
    body(rt, context);
    rt->protection = outer;
    return OUTCOME_DONE;
}

void unwind(Runtime *rt, Outcome outcome) {
    rt->outcome = outcome;
    if (rt->activation != rt->protection->activation) rt->hooks.abandon(rt, rt->protection->activation);
    _longjmp(rt->protection->jump, 1);
}

static _Noreturn void fail_unsignalled(Runtime *rt, const char *message) {
    rt->failure = (Failure){0};
    snprintf(rt->failure.message, sizeof rt->failure.message, "%s", message);
    snprintf(rt->failure.report, sizeof rt->failure.report, "Error: %s\n", message);
    unwind(rt, OUTCOME_ERROR);
}

static _Noreturn void raise_message(Runtime *rt, const char *message) {
    if (rt->hooks.signal_error) rt->hooks.signal_error(rt, message);
    fail_unsignalled(rt, message);
}

#define FORMAT_MESSAGE(message, format)                                                                                \
    char message[sizeof rt->failure.message];                                                                          \
    va_list arguments;                                                                                                 \
    va_start(arguments, format);                                                                                       \
    vsnprintf(message, sizeof(message), format, arguments);                                                            \
    va_end(arguments)

void raise_error(Runtime *rt, const char *format, ...) {
    FORMAT_MESSAGE(message, format);
    raise_message(rt, message);
}

void raise_unsupported(Runtime *rt, const char *feature, ...) {
    FORMAT_MESSAGE(message, feature);
    raise_error(rt, "%s is not supported by samsara", message);
}

void raise_warning(Runtime *rt, const char *format, ...) {
    FORMAT_MESSAGE(message, format);
    if (rt->hooks.signal_warning) rt->hooks.signal_warning(rt, message);
}

void raise_if_failed(Runtime *rt, const Status *status) {
    if (!status->failed) return;
    check_interrupt(rt);
    raise_message(rt, status->message);
}

void require_success(Runtime *rt, bool ok, const Status *status) {
    if (ok) return;
    check_interrupt(rt);
    raise_error(rt, "%s", status->message);
}

void raise_out_of_memory(Runtime *rt) { fail_unsignalled(rt, "cannot allocate memory"); }

void check_interrupt(Runtime *rt) {
    if (!interrupt_pending(rt)) return;
    rt->attention &= ~ATTENTION_INTERRUPT;
    unwind(rt, OUTCOME_INTERRUPT);
}

void measure_stack(Runtime *rt) {
    if (rt->stack_limit && pthread_equal(rt->stack_owner, pthread_self())) return;
    pthread_attr_t attributes;
    void *lowest = NULL;
    size_t size = 0;
    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstack(&attributes, &lowest, &size);
        pthread_attr_destroy(&attributes);
    }
    rt->stack_limit = lowest ? (char *)lowest + (size / 4 < STACK_RESERVE ? size / 4 : STACK_RESERVE) : NULL;
    rt->stack_owner = pthread_self();
}

void check_stack(Runtime *rt) {
    check_interrupt(rt);
    if ((const char *)__builtin_frame_address(0) < rt->stack_limit)
        raise_message(rt, "C stack usage is too close to the limit");
}
