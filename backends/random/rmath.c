// The one place that calls libRmath. The build renames the archive's references to printf, exit and its basic
// generators to the rmath_hook functions here, so that it draws from the script's stream and reports through R's
// conditions.
#include "backends/random/rmath.h"

#ifndef SAMSARA_RMATH

void rmath_evaluate(Runtime *rt, const char *name, const RmathRequest *request, double *out, int64_t count) {
    (void)request, (void)out, (void)count;
    raise_error(rt, "%s() needs libRmath, and this samsara was built with SAMSARA_RMATH off", name);
}

bool rmath_try(const RmathRequest *request, double *out, int64_t count) {
    (void)request, (void)out, (void)count;
    return false;
}

void rmath_run_draws(Runtime *rt, const char *name, Twister *twister, void (*body)(void *context), void *context,
                     int64_t count) {
    (void)twister, (void)body, (void)context, (void)count;
    rmath_evaluate(rt, name, NULL, NULL, 0);
}

double rmath_draw(RmathFunction function, int count, const double *parameters) {
    (void)function, (void)count, (void)parameters;
    return NAN;
}

void rmath_tile(const Kernels *kernels, KernelState *state, RmathFunction function, unsigned flags, Tile out,
                const Operand *x) {
    (void)kernels, (void)state, (void)function, (void)flags, (void)out, (void)x;
}

bool rmath_is_linked(void) { return false; }

#else

#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "backends/random/preview.h"
#include "backends/random/variates.h"

static double missing_real(void) { return NA_REAL; }
#undef NA_REAL // libRmath has a variable of this name
#define MATHLIB_STANDALONE
#include <Rmath.h>

enum { CHUNK = 4096 };

// One thread's run of calls.
typedef struct Session {
    Twister *twister;
    char message[256]; // the first that libRmath printed
    bool produced_nan, exited;
    jmp_buf exit;
} Session;

// libRmath's callbacks take no context, and its generators cache their last parameters in static variables.
static _Thread_local Session *session;
static pthread_mutex_t generators = PTHREAD_MUTEX_INITIALIZER;

FILE *const rmath_hook_stderr = NULL;
double rmath_hook_uniform(void);
double rmath_hook_normal(void);
double rmath_hook_exponential(void);
double rmath_hook_index(double bound);
int rmath_hook_printf(const char *format, ...);
int rmath_hook_checked_printf(int level, const char *format, ...);
_Noreturn void rmath_hook_exit(int status);

double rmath_hook_uniform(void) { return twister_uniform(session->twister); }
double rmath_hook_normal(void) { return variates_draw(session->twister, (Variates){VARIATE_NORMAL, 0, 1}); }
double rmath_hook_exponential(void) { return twister_exponential(session->twister); }
double rmath_hook_index(double bound) { return (double)twister_index(session->twister, bound); }

static int record_message(const char *format, va_list arguments) {
    if (session->message[0]) return 0;
    int length = vsnprintf(session->message, sizeof session->message, format, arguments);
    session->message[strcspn(session->message, "\n")] = '\0';
    return length;
}

int rmath_hook_printf(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = record_message(format, arguments);
    va_end(arguments);
    return length;
}

int rmath_hook_checked_printf(int level, const char *format, ...) {
    (void)level;
    va_list arguments;
    va_start(arguments, format);
    int length = record_message(format, arguments);
    va_end(arguments);
    return length;
}

void rmath_hook_exit(int status) {
    (void)status;
    session->exited = true;
    longjmp(session->exit, 1);
}

typedef void (*AnyFunction)(void);

#define NO_DRAWS(name) (AnyFunction) d##name, (AnyFunction)p##name, (AnyFunction)q##name, NULL,
#define FAMILY(name) (AnyFunction) d##name, (AnyFunction)p##name, (AnyFunction)q##name, (AnyFunction)r##name,
#define SPECIAL(name) (AnyFunction)(name),
static const AnyFunction FUNCTIONS[RMATH_FUNCTION_COUNT] = {RMATH_FAMILIES(FAMILY, NO_DRAWS) RMATH_SPECIALS(SPECIAL)};

static double call_without_flags(AnyFunction f, int count, const double *x) {
    switch (count) {
    case 1: return ((double (*)(double))f)(x[0]);
    case 2: return ((double (*)(double, double))f)(x[0], x[1]);
    default: return ((double (*)(double, double, double))f)(x[0], x[1], x[2]);
    }
}

static double call_with_flag(AnyFunction f, int count, const double *x, int flag) {
    switch (count) {
    case 2: return ((double (*)(double, double, int))f)(x[0], x[1], flag);
    case 3: return ((double (*)(double, double, double, int))f)(x[0], x[1], x[2], flag);
    default: return ((double (*)(double, double, double, double, int))f)(x[0], x[1], x[2], x[3], flag);
    }
}

static double call_with_flags(AnyFunction f, int count, const double *x, const int *flag) {
    switch (count) {
    case 2: return ((double (*)(double, double, int, int))f)(x[0], x[1], flag[0], flag[1]);
    case 3: return ((double (*)(double, double, double, int, int))f)(x[0], x[1], x[2], flag[0], flag[1]);
    default: return ((double (*)(double, double, double, double, int, int))f)(x[0], x[1], x[2], x[3], flag[0], flag[1]);
    }
}

// Only a draw sees a missing argument: the others pass it on, an NA before a NaN.
static double missing_result(const double *x, int count) {
    for (int k = 0; k < count; k++)
        if (real_is_na(x[k])) return missing_real();
    return NAN;
}

typedef struct Stretch {
    const RmathRequest *request;
    double *out;
    int64_t start, end;
} Stretch;

// Returns whether it has left nothing to do. Otherwise the cells that are left are NaN.
static bool attempt_stretch(const Stretch *stretch) {
    const RmathRequest *request = stretch->request;
    Operand x[3];
    for (int k = 0; k < 3; k++) {
        Parameter given = request->arguments[k < request->argument_count ? k : 0];
        x[k] = given.length == 1 ? operand_of_scalar(given.cells) : (Operand){given.cells + stretch->start, 1, 0};
    }
    return request->kernels->attempt_distribution(request->function, request->flags, stretch->out + stretch->start, x,
                                                  stretch->end - stretch->start);
}

static void evaluate_stretch(void *context) {
    const Stretch stretch = *(Stretch *)context;
    const RmathRequest request = *stretch.request;
    if (request.kernels && attempt_stretch(&stretch)) return;
    AnyFunction f = FUNCTIONS[request.function];
    RmathKind kind = rmath_kind(request.function);
    int flags[] = {!(request.flags & RMATH_UPPER_TAIL), (request.flags & RMATH_LOG) != 0};
    int count = request.argument_count, varying = count;
    double x[RMATH_MOST_ARGUMENTS] = {0};
    // Most often only the first argument changes.
    while (varying > 0 && request.arguments[varying - 1].length == 1 && !isnan(*request.arguments[varying - 1].cells)) {
        varying--;
        x[varying] = *request.arguments[varying].cells;
    }
    for (int64_t i = stretch.start; i < stretch.end; i++) {
        if (request.kernels && !isnan(stretch.out[i])) continue;
        bool any_nan = false;
        for (int k = 0; k < varying; k++) any_nan |= isnan(x[k] = parameter_at(request.arguments[k], i));
        bool is_missing = any_nan && !request.twister;
        stretch.out[i] = is_missing              ? missing_result(x, count)
                         : kind == RMATH_DRAW    ? call_without_flags(f, count, x)
                         : kind == RMATH_DENSITY ? call_with_flag(f, count, x, flags[1])
                                                 : call_with_flags(f, count, x, flags);
        if (isnan(stretch.out[i]) && !is_missing) session->produced_nan = true;
    }
}

static void run_in_session(Session *own, void (*body)(void *context), void *context) {
    session = own;
    if (own->twister) pthread_mutex_lock(&generators);
    if (setjmp(own->exit) == 0) body(context);
    if (own->twister) pthread_mutex_unlock(&generators);
    session = NULL;
}

static void run_session(Session *own, const RmathRequest *request, double *out, int64_t start, int64_t end) {
    run_in_session(own, evaluate_stretch, &(Stretch){request, out, start, end});
}

static void raise_reports(Runtime *rt, const Session *done) {
    if (done->exited) raise_error(rt, "%s", done->message);
    if (done->message[0]) raise_warning(rt, "%s", done->message);
    if (done->produced_nan) raise_warning(rt, "%s", done->twister ? "NAs produced" : "NaNs produced");
}

void rmath_run_draws(Runtime *rt, const char *name, Twister *twister, void (*body)(void *context), void *context,
                     int64_t count) {
    (void)name;
    Session own = {twister};
    for (int64_t turn = 0; turn < count && !own.exited; turn++) {
        check_interrupt(rt);
        run_in_session(&own, body, context);
    }
    raise_reports(rt, &own);
}

double rmath_draw(RmathFunction function, int count, const double *parameters) {
    return call_without_flags(FUNCTIONS[function], count, parameters);
}

// Keeps the message of the earliest chunk, so that the warning does not depend on the threads.
static void run_in_chunks(Runtime *rt, Session *all, const RmathRequest *request, double *out, int64_t count) {
    int64_t message_start = count;
#pragma omp parallel for schedule(dynamic) num_threads(rt->options.threads)
    for (int64_t start = 0; start < count; start += CHUNK) {
        Session own = {0};
        if (!interrupt_pending(rt))
            run_session(&own, request, out, start, count - start < CHUNK ? count : start + CHUNK);
#pragma omp critical(rmath_sessions)
        {
            all->produced_nan |= own.produced_nan;
            all->exited |= own.exited;
            if (own.message[0] && start < message_start) {
                message_start = start;
                memcpy(all->message, own.message, sizeof own.message);
            }
        }
    }
    check_interrupt(rt);
}

// Between chunks, other interpreters get their turn.
static void draw_in_chunks(Runtime *rt, Session *all, const RmathRequest *request, double *out, int64_t count) {
    for (int64_t start = 0; start < count && !all->exited; start += CHUNK) {
        check_interrupt(rt);
        run_session(all, request, out, start, count - start < CHUNK ? count : start + CHUNK);
    }
}

bool rmath_try(const RmathRequest *request, double *out, int64_t count) {
    Session own;
    own.twister = request->twister;
    uint32_t place = own.twister ? own.twister->position : 0;
    own.message[0] = '\0';
    own.produced_nan = own.exited = false;
    run_session(&own, request, out, 0, count);
    return (own.twister && own.twister->position != place) || (!own.exited && !own.message[0] && !own.produced_nan);
}

static unsigned warnings_of(const Session *done) {
    unsigned printed = strstr(done->message, "integer") ? KERNEL_FRACTIONAL_COUNT
                       : done->message[0]               ? KERNEL_LOST_PRECISION
                                                        : 0;
    return printed | (done->produced_nan ? KERNEL_NANS_PRODUCED : 0);
}

void rmath_tile(const Kernels *kernels, KernelState *state, RmathFunction function, unsigned flags, Tile out,
                const Operand *x) {
    enum { RUN = 1024 };
    double results[RUN];
    Session own = {0};
    RmathRequest request = {function, .argument_count = rmath_arity(function), flags, .kernels = kernels};
    for (int64_t j = 0; j < out.cols; j++)
        for (int64_t i = 0; i < out.rows; i += RUN) {
            int64_t count = smaller(out.rows - i, RUN);
            for (int k = 0; k < request.argument_count; k++)
                request.arguments[k] =
                    (Parameter){x[k].data + i * x[k].row_step + j * x[k].col_step, x[k].row_step ? count : 1};
            run_session(&own, &request, results, 0, count);
            memcpy(out.data + j * out.stride + i, results, (size_t)count * sizeof *results);
        }
    state->warnings |= warnings_of(&own);
}

bool rmath_is_linked(void) { return true; }

void rmath_evaluate(Runtime *rt, const char *name, const RmathRequest *request, double *out, int64_t count) {
    if (!FUNCTIONS[request->function]) raise_unsupported(rt, "the argument 'ncp' of %s()", name);
    Session all = {request->twister};
    if (request->twister) {
        draw_in_chunks(rt, &all, request, out, count);
    } else if (count <= CHUNK) {
        run_session(&all, request, out, 0, count);
    } else {
        run_in_chunks(rt, &all, request, out, count);
    }
    raise_reports(rt, &all);
}

#endif
