// Runs the passes of a plan on threads.
#pragma once

#include "backends/kernels/kernels.h"
#include "backends/share.h"

typedef struct Machine {
    const Kernels *kernels;
    Pool *pool;
    int threads;
    const atomic_int *stop; // a pass that overwrites no input gives up once one of the `stop_bits` is set here
    int stop_bits;
    bool shows_progress;
    // Where other programs keep the cores busy, a thread can be late by a whole time slice. Where that recurs at
    // once, passes that are shorter than the delay run on one thread for so many delays, which grow with each time.
    double delay, calm_delays, crowded_until;
} Machine;

// Reads the slots that the pass names, and puts a new block, with one count of its buffer, in each output's slot.
// Sets KernelWarning bits in `warnings`, which has a place for each step. On failure, and where it was told to stop,
// it returns false and leaves the slots as they were.
bool run_pass(Machine *machine, const Plan *plan, const Pass *pass, Block *slots, unsigned *warnings, Status *status);
// The same for one rank's share of a pass of tiles, or with NULL for all of it. Only the rank that has the first chunk
// gets the sums. Either way, an output whose slot already holds a block that is away is written there.
bool run_pass_share(Machine *machine, const Plan *plan, const Pass *pass, Share *share, Block *slots,
                    unsigned *warnings, Status *status);
