// What closures capture: the variables that their code names, and those that the values of these lead to.
#pragma once

#include "frontend/vm.h"
#include "library/files/value_stream.h"

typedef struct Captures {
    Numbering known;           // the standard environments, and then each that was reached
    int64_t environment_count; // parcels may add to `known`
    Value variables;           // a list of environments and symbols in turn
    bool must_stay;            // something cannot leave this interpreter: a connection, a plot or a very large value
    uint64_t fingerprint;      // of the code that was met
} Captures;

// It forces the promises and computes the pending values among them, so each has one value wherever it is read.
Captures find_captures(Runtime *rt, Value function, Value arguments);

// Calls a function for which the captured environments are sealed: it may only read them. The handlers that were
// there before may still assign. The result is computed. See seal.c.
Value call_sealed(Runtime *rt, const Captures *captures, Value function, Arguments arguments);

// Writes the variables.
void pack_captures(ValueWriter *writer, const Captures *captures);
// Binds them in the reader's interpreter. It adds to `captures`, which start with no variable, as it goes.
void unpack_captures(ValueReader *reader, Captures *captures);
// Unbinds what was unpacked, so that it goes at once.
void drop_captures(Runtime *rt, const Captures *captures);
