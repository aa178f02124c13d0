// The record of an item that a worker has run: its result or its failure, and all that it printed and signalled. The
// script's interpreter replays the records in order, as if it had run the items itself.
#pragma once

#include "library/workers/item.h"

// For the Options of a worker, whose runtime is the context.
void record_output(void *rt, Stream stream, const char *chars, size_t length);
// Runs the item, and returns whether it succeeded. It raises an error only where the record cannot be made.
bool record_item(Runtime *rt, const Task *task, Item *item, Numbering *known, Parcel *record);
// Sets the item's `result` and `drew`, or raises its failure.
void replay_item(Runtime *rt, Numbering *known, const Parcel *record, Item *item);
