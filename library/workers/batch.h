// A batch: one function, called once for each of a list of items, on as many threads and ranks as help.
#pragma once

#include "library/workers/crew.h"

typedef struct Batch {
    Value function_and_options, arguments;
    const int32_t *seeds; // one for each item
    Inputs inputs;
    int worker_limit;
    Captures captures;
    Parcel *kit; // NULL until an item travels
    Sheets *sheets;
    Value results;
    int64_t done; // the items before this one have their results
    bool drew;
    double seconds; // that the items took, in all
} Batch;

// The items first .. end, packed, with room for their records.
Shift shift_of(Runtime *rt, Batch *batch, int64_t first, int64_t end);
// Replays the record of the next item, and releases it.
void take_record(Runtime *rt, Batch *batch, Parcel *record);

// Runs the rest on all ranks, and leaves the sheets scattered. See spread.c.
void run_on_ranks(Runtime *rt, Batch *batch);
