// Running Graphviz's dot, which lays out the pictures of plans.
#include <errno.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "library/files/access.h"

// The paths go to dot as arguments, with no shell between.
static Value run_dot(Call *call) {
    Runtime *rt = call->rt;
    const char *arguments[] = {"dot", scratch_printf(rt, "-T%s", string_argument(call, 2)),
                               scratch_printf(rt, "-o%s", usable_path(rt, string_argument(call, 1))),
                               usable_path(rt, string_argument(call, 0)), NULL};
    pid_t child;
    int failure = posix_spawnp(&child, "dot", NULL, NULL, (char *const *)arguments, environ), status = 0;
    if (failure != 0)
        raise_error(rt, "cannot run dot (%s): install Graphviz, or ask for a .dot file", strerror(failure));
    while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
    if (status != 0) raise_error(rt, "dot could not write '%s'", string_argument(call, 1));
    return NIL;
}

BUILTINS(graphviz) = {
    {".runDot", "source, target, format", run_dot},
    {0},
};
