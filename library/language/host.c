// Calling the C functions that a host has registered: see api/callback.c.
#include "frontend/builtin.h"

static Value call_host(Call *call) {
    Runtime *rt = call->rt;
    if (!rt->options.call_host) raise_error(rt, "this interpreter has no host");
    return rt->options.call_host(rt, rt->options.host, integer_argument(call, 0), call->dots, call->dot_count);
}

BUILTINS(host) = {
    {".callHost", ".index, ...", call_host},
    {0},
};
