// Reading and running a whole script.
#pragma once

#include <stdio.h>

#include "cli/command.h"

// The text of a file, or of standard input for "-", which the caller frees. Exits where it cannot be read.
char *read_script(const char *path);
// Runs or checks command->code, reports any error, and returns the exit status.
int run_script(sam_state *sam, const Command *command);
