// What scripts and the prompt share of the terminal: Ctrl-C, colour and error reports.
#pragma once

#include <stdio.h>

#include "api/samsara.h"

// From now on Ctrl-C interrupts `sam`. With NULL it ends the program again.
void forward_interrupts(sam_state *sam);
// Whether Ctrl-C was pressed since this was last asked.
bool take_interrupt(void);

bool wants_colour(FILE *stream);
// Prints the latest error on stderr.
void report_error(const sam_state *sam);
