// Makes a compressed block of entries that come in any order, in little more memory than the block takes. The entries
// are gone through twice, in parts that threads share: first to count those in each bin of neighbouring lines, and then
// to deal them into the block's own arrays, where each bin is sorted.
#pragma once

#include "formats/job.h"
#include "runtime/sparse/sparse.h"

// One part's entries in each bin of 2^shift lines. Start one as (LineTally){{pool}}.
typedef struct LineTally {
    Bytes counts; // of int64_t
    int shift;
} LineTally;

static inline int64_t tally_bins(const LineTally *tally) { return (int64_t)(tally->counts.length / sizeof(int64_t)); }

// Adds bins, or joins them, until one holds the line.
bool tally_reach(LineTally *tally, int64_t line, Status *status);

static inline bool tally_add(LineTally *tally, int32_t line, Status *status) {
    if (line >> tally->shift >= tally_bins(tally) && !tally_reach(tally, line, status)) return false;
    ((int64_t *)tally->counts.data)[line >> tally->shift]++;
    return true;
}

// Where one part's entries of one bin go.
typedef struct Berth {
    int64_t next, end;
} Berth;

typedef struct Dealer {
    SparseBlock block;
    uint16_t *lines; // the low bits of each entry's
    Berth *berths;   // for each part, one for each bin
    int64_t parts, bins, count;
    int shift;
    Buffer *line_buffer, *berth_buffer;
} Dealer;

// `shape` gives the block's size and orientation. A dealer that fails to open, or is zeroed, may be closed.
bool dealer_open(Pool *pool, SparseBlock shape, LineTally *tallies, int64_t parts, Dealer *dealer, Status *status);

// Is false where the part has more entries in the line's bin than were counted.
static inline bool dealer_put(const Dealer *dealer, int64_t part, int32_t line, int32_t index, double value) {
    Berth *berth = &dealer->berths[part * dealer->bins + (line >> dealer->shift)];
    if (berth->next == berth->end) return false;
    int64_t k = berth->next++;
    __builtin_prefetch(dealer->block.values + k + 8, 1);
    __builtin_prefetch(dealer->block.indices + k + 16, 1);
    __builtin_prefetch(dealer->lines + k + 32, 1);
    dealer->block.values[k] = value;
    dealer->block.indices[k] = index;
    dealer->lines[k] = (uint16_t)line;
    return true;
}

// Whether all the entries that were counted have come.
bool dealer_is_full(const Dealer *dealer);
// Sorts the entries, adds up those that repeat, and hands over the block. It does not depend on the number of threads.
bool dealer_finish(const Job *job, Dealer *dealer, SparseBlock *block, Status *status);
void dealer_close(Dealer *dealer);
