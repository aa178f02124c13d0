// Environment variables. Each interpreter keeps its own changes, since setenv() would reach the host and the other
// interpreters, and is not safe beside their threads.
#include "library/language/variables.h"

#include <stdlib.h>

#include "library/vectors/ordering/lookup.h"

static const Module CHANGES = {sizeof(Pin *)};

Value changed_variables(Runtime *rt) {
    const Pin *pin = *(Pin **)module_state(rt, &CHANGES);
    return pin ? scope_hold(rt, pin->value) : NIL;
}

void set_changed_variables(Runtime *rt, Value changes) {
    Pin **pin = (Pin **)module_state(rt, &CHANGES);
    if (!*pin) *pin = scope_pin(rt, NIL);
    pin_set(rt, *pin, changes);
}

const char *environment_variable(Runtime *rt, const char *name) {
    Value changes = changed_variables(rt);
    int64_t place = is_null(changes) ? NO_PLACE : find_name(rt, names_of(rt, changes), name);
    if (place != NO_PLACE) return string_at(changes, place);
    return rt->options.no_files ? NULL : getenv(name);
}

static Value get_variable(Call *call) {
    return string_value(call->rt, environment_variable(call->rt, string_argument(call, 0)));
}

static Value get_changes(Call *call) { return changed_variables(call->rt); }

static Value set_changes(Call *call) {
    if (!is_string(call->args[0])) raise_invalid_argument(call, 0);
    set_changed_variables(call->rt, call->args[0]);
    return NIL;
}

BUILTINS(variables) = {
    {".getenv", "name", get_variable},
    {".changedVariables", "", get_changes},
    {".setChangedVariables", "changes", set_changes},
    {0},
};
