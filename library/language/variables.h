// Environment variables as a script sees them: the process's, under the changes of Sys.setenv() and Sys.unsetenv().
#pragma once

#include "frontend/builtin.h"

// NULL where it is not set. A host that forbids files hides the process's variables too.
const char *environment_variable(Runtime *rt, const char *name);
// A named character vector, with NA for what the script has unset, or NULL.
Value changed_variables(Runtime *rt);
void set_changed_variables(Runtime *rt, Value changes);
