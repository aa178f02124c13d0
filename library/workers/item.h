// Running one item of a batch, which is the same in a worker as in the script's own interpreter.
#pragma once

#include "library/workers/captures.h"
#include "library/workers/parcel.h"
#include "library/workers/sheets.h"

enum { INPUT_LIMIT = 16 };

// Dense matrices of one height, of which each item gets a run of rows.
typedef struct Inputs {
    int64_t height, partitions;
    int count;
    Type types[INPUT_LIMIT];
    Block blocks[INPUT_LIMIT];
} Inputs;

// The rows of the partitions first .. end.
static inline RowRange partition_rows(const Inputs *inputs, int64_t first, int64_t end) {
    return (RowRange){first * inputs->height / inputs->partitions, end * inputs->height / inputs->partitions};
}

// What all the items of a batch have in common, in one interpreter.
typedef struct Task {
    Value function;
    const Captures *captures;
    const Inputs *inputs;
    Sheets *sheets;
} Task;

typedef struct Item {
    int64_t index;
    Value argument;
    int32_t seed;
    Value result; // computed, and in the current scope
    bool drew;    // from its random stream
} Item;

// Calls function(argument, its rows of each input) on a random stream of its own, which it leaves in place.
void run_item(Runtime *rt, const Task *task, Item *item);
