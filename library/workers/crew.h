// The workers of one process: an interpreter for each thread, opened at first need and kept.
#pragma once

#include "library/workers/item.h"

// The items of a batch that one process runs. It holds no heap value.
typedef struct Shift {
    Parcel *kit; // see pack_kit()
    Inputs inputs;
    Sheets *sheets;
    int64_t first, count; // among the batch's items
    int worker_limit;
    Parcel *items;   // of each, its seed and its argument
    Parcel *records; // all are made, up to the first of a failure
    bool has_failed;
    double seconds; // that the items took, in all
    // Both are optional, and are called on the script's thread while others work. They may raise errors, which end the
    // shift. The first runs the next item with no worker and no record. The second is told how many items are over.
    void (*run_here)(Runtime *rt, struct Shift *shift);
    void (*deliver)(Runtime *rt, struct Shift *shift, int64_t made);
    // Optional: called every few milliseconds on the script's thread, which then takes no items. It returns whether
    // the shift is called off.
    bool (*watch)(struct Shift *shift, bool has_failed);
    void *context;
} Shift;

// Empty parcels that the scope releases.
Parcel *parcels_new(Runtime *rt, int64_t count);
// What every worker needs: the captures, the function and the options.
void pack_kit(Runtime *rt, Captures *captures, Value function, Parcel *kit);
// Whether this interpreter could run a shift now: it is no worker itself, and its workers are free.
bool crew_is_free(Runtime *rt);
// Returns the number of records that were made. An item's failure is in its record, and any other is raised.
int64_t run_shift(Runtime *rt, Shift *shift);
