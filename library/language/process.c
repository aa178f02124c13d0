// What a script can learn of its process: arguments, clocks and the way out.
#include <sys/resource.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "frontend/builtin.h"
#include "frontend/deferred.h"
#include "frontend/vm.h"

static double seconds_on(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void start_clock(Runtime *rt, void *started) {
    (void)rt;
    *(double *)started = seconds_on(CLOCK_MONOTONIC);
}

// Elapsed time counts from its first reading.
static const Module CLOCK = {sizeof(double), start_clock};

static Value command_args(Call *call) {
    const Options *given = &call->rt->options;
    const char *lead[3] = {"samsara"}, *script = script_name(call->rt);
    int count = 1;
    if (script) lead[count++] = scratch_printf(call->rt, "--file=%s", script);
    if (given->arg_count > 0) lead[count++] = "--args";
    if (flag_argument(call, 0)) count = 0;
    Value args = vector_new(call->rt, T_STRING, count + given->arg_count);
    for (int i = 0; i < length_of(args); i++)
        string_set(call->rt, args, i, i < count ? lead[i] : given->args[i - count]);
    return args;
}

static Value process_id(Call *call) {
    (void)call;
    return integer_value(getpid());
}

static Value system_names(Call *call) {
    struct utsname names = {0};
    uname(&names);
    return strings_value(
        call->rt, (const char *[]){names.sysname, names.release, names.version, names.nodename, names.machine}, 5);
}

static Value interactive(Call *call) { return logical_value(call->rt->options.interactive); }

static Value quit(Call *call) {
    call->rt->exit_status = integer_argument(call, 1);
    unwind(call->rt, OUTCOME_QUIT);
}

static Value wall_clock(Call *call) {
    deferred_complete_all(call->rt);
    return real_value(seconds_on(CLOCK_REALTIME));
}

static double timeval_seconds(struct timeval time) { return (double)time.tv_sec + (double)time.tv_usec / 1e6; }

static Value process_times(Call *call) {
    deferred_complete(call->rt, call->args[0]);
    deferred_complete_all(call->rt);
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    double opened_at = *(double *)module_state(call->rt, &CLOCK);
    double times[] = {timeval_seconds(usage.ru_utime), timeval_seconds(usage.ru_stime),
                      seconds_on(CLOCK_MONOTONIC) - opened_at, 0, 0};
    return reals_value(call->rt, times, 5);
}

static Value sleep_for(Call *call) {
    double end = seconds_on(CLOCK_MONOTONIC) + real_argument(call, 0);
    for (double left; (left = end - seconds_on(CLOCK_MONOTONIC)) > 0; check_interrupt(call->rt))
        nanosleep(&(struct timespec){.tv_nsec = (long)(fmin(left, 0.05) * 1e9)}, NULL);
    return NIL;
}

BUILTINS(process) = {
    {"commandArgs", "trailingOnly = FALSE", command_args, 0, "Gives the script's arguments.",
     "is.character(commandArgs(TRUE))"},
    {"interactive", "", interactive, 0, "Tells whether this is a REPL.", "interactive()"},
    {"quit", "save = \"default\", status = 0, runLast = TRUE", quit, 0, "Ends the script with an exit status.",
     "if (FALSE) quit(status = 1)"},
    {"q", "save = \"default\", status = 0, runLast = TRUE", quit, 0, "The same as quit.", "if (FALSE) q()"},
    {"Sys.sleep", "time", sleep_for, INVISIBLE, "Waits for a number of seconds.", "Sys.sleep(0.001)"},
    {"Sys.getpid", "", process_id, 0, "Gives the number of the process.", "Sys.getpid() > 0"},
    {".systemNames", "", system_names},
    {".wallClock", "", wall_clock},
    {".processTimes", "result = NULL", process_times},
    {0},
};
