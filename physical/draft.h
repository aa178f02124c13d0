// A pass while it is being planned.
#pragma once

#include "physical/operators.h"

// An item's step from before the part of a stack that is being lowered.
typedef struct Shadowed {
    int32_t *step, before;
} Shadowed;

typedef struct Draft {
    const Request *request;
    Item *items;
    Pass pass;
    LIST(Step) steps; // each after its inputs
    LIST(Output) outputs;
    RowRange band; // of the steps that are being added
    LIST(Shadowed) shadowed;
} Draft;

// ---- lower.c

// Adds the steps and the output that give a target its block.
void lower_task(Draft *draft, Item *target);
// Stores a node that the pass streams anyway.
void lower_store(Draft *draft, Item *item, bool flipped);

// ---- turning.c

// Lets steps read and write in place what lies by rows, where they can.
void turn_operands(Draft *draft);

// ---- formulas.c

// Decides which steps form formulas. Stages and spans must be known.
void assign_phases(Draft *draft);
// Decides where each value of a formula is kept, once the steps are in their final order.
void assign_slots(Draft *draft);

// ---- tiling.c

// Cuts the rows into tiles and chunks, once the registers have their scratch.
void choose_tiling(Draft *draft);

// ---- layout.c

// Orders the steps into runs, gives the registers their scratch, and cuts the rows into tiles and chunks.
void lay_out(Draft *draft);
// Whether the sink can write over a slot's cells, since each of them has been read for the last time by then.
bool can_overwrite(const Draft *draft, int store, int slot);
