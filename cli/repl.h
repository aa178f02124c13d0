// The prompt.
#pragma once

#include "api/samsara.h"

// Reads, runs and prints until quit() or the end of input. Returns the exit status.
int run_repl(sam_state *sam);
