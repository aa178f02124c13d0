// Running one item of a batch, which is the same in a worker as in the script's own interpreter.
#pragma once

#include "library/workers/captures.h"
#include "library/workers/parcel.h"
#include "library/workers/sheets.h"

enum { INPUT_LIMIT = 16 };

typedef struct SparseInput {
    SparseBlock block; // by row
    int64_t first;     // where it has only some of the input's rows
    SparseKind kind;
    int32_t place;
} SparseInput;

// The inputs of mapBlock() and allreduceBlock(), which have one height. Workers read matrices of numbers where they
// lie.
typedef struct Inputs {
    int64_t height, partitions; // both 0 for a batch of plain items
    int count;
    Type types[INPUT_LIMIT];
    int32_t places[INPUT_LIMIT]; // among all the inputs
    Block blocks[INPUT_LIMIT];
    int sparse_count;
    SparseInput sparse[INPUT_LIMIT];
} Inputs;

// The rows of the partitions first .. end.
static inline RowRange partition_rows(const Inputs *inputs, int64_t first, int64_t end) {
    if (inputs->partitions == 0) return (RowRange){0};
    return (RowRange){first * inputs->height / inputs->partitions, end * inputs->height / inputs->partitions};
}

// How many numbers they hold.
int64_t input_cells(const Inputs *inputs);

// What all the items of a batch have in common, in one interpreter.
typedef struct Task {
    Value function;
    const Captures *captures;
    const Inputs *inputs;
    Sheets *sheets;
} Task;

typedef struct Item {
    int64_t index;
    Value argument; // of a partition, a list with its rows of each input, or for those of Inputs their attributes
    int32_t seed;
    Value result; // computed, and in the current scope
    bool drew;    // from its random stream
} Item;

// The numbers of the rows, from 1.
Value row_numbers(Runtime *rt, RowRange rows);
// Calls function(argument), or function(keys, blocks...), on a random stream of its own, which it leaves in place.
void run_item(Runtime *rt, const Task *task, Item *item);
