// Parcels: values on their way from one interpreter to another. A parcel holds no heap pointer, and any number of
// threads may open it at once. Long runs of cells are not copied: the parcel has a count of their buffers.
#pragma once

#include "library/files/value_stream.h"
#include "runtime/block.h"

// A zeroed one is empty.
typedef struct Parcel {
    Bytes stream;
    Bytes runs; // Blocks of one column of CELL_INT, whatever their cells
} Parcel;

static inline int64_t parcel_run_count(const Parcel *parcel) { return (int64_t)(parcel->runs.length / sizeof(Block)); }
static inline Block parcel_run(const Parcel *parcel, int64_t i) { return ((const Block *)parcel->runs.data)[i]; }
// Takes a count of its own.
void parcel_add_run(Runtime *rt, Parcel *parcel, Block run);
// Leaves it empty.
void parcel_release(Parcel *parcel);

// Both sides start from the same `known` objects, and add the environments and sources that they meet.

typedef struct Packer {
    ValueWriter writer;
    Parcel *parcel;
} Packer;
// Its writer adds to the parcel.
Packer packer_new(Runtime *rt, Numbering *known, Parcel *parcel);

typedef struct Unpacker {
    ValueReader reader;
    const Parcel *parcel;
} Unpacker;
Unpacker unpacker_new(Runtime *rt, Numbering *known, const Parcel *parcel);

// The same cells on a buffer that is not scattered, for an interpreter that has no cluster. The scope owns it.
Buffer *buffer_for_worker(Runtime *rt, Buffer *buffer);
