// What scripts and the prompt share of the terminal: Ctrl-C, its width and error reports.
#pragma once

#include <stdio.h>

#include "api/samsara.h"

// From now on Ctrl-C interrupts `sam`. With `once`, a second one ends the program, even in the middle of a LAPACK call,
// and so does any where `sam` is NULL.
void forward_interrupts(sam_state *sam, bool once);
// Whether Ctrl-C was pressed since this was last asked.
bool take_interrupt(void);

// The width of the terminal, or 0 where it is unknown.
int terminal_width(void);
// Prints the latest error on stderr.
void report_error(const sam_state *sam);
