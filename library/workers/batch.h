// A batch: one function, called once for each of a list of items, on as many threads and ranks as help.
#pragma once

#include "library/workers/crew.h"

typedef struct Batch {
    Value function, arguments;
    int worker_limit;
    Inputs inputs;
    Sheets *sheets;      // NULL for plain items
    Value sparse_inputs; // a list of the values behind those of `inputs`, whose entries may lie on other ranks

    // The rest is run_batch()'s to fill.
    const int32_t *seeds; // one for each item
    Captures captures;
    Parcel *kit; // NULL until an item travels
    Value results;
    int64_t done; // the items before this one have their results
    bool drew;
    double seconds; // that the items took, in all
} Batch;

// The items' seeds come from the script's random stream, which moves on only where an item has drawn.
void run_batch(Runtime *rt, Batch *batch);

// The items first .. end, packed, with room for their records.
Shift shift_of(Runtime *rt, Batch *batch, int64_t first, int64_t end);
// Replays the record of the next item, and releases it.
void take_record(Runtime *rt, Batch *batch, Parcel *record);

// Runs the rest on all ranks, and leaves the sheets scattered. See spread.c.
void run_on_ranks(Runtime *rt, Batch *batch);
