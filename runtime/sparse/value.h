// What lies behind a sparse value: a store that its transposes and renamed copies share, and that may still be the
// recipe of a product.
#pragma once

#include "runtime/sparse/work.h"

enum { FACTOR_LIMIT = 8 };

// A product that has not been formed, since whatever multiplies it next may make another order cheaper.
typedef struct SparseChain {
    int count;
    SparseBlock factors[FACTOR_LIMIT];
    bool is_spread[FACTOR_LIMIT]; // it is a DRM, whose entries may lie on other ranks
} SparseChain;

typedef bool (*ChainFormer)(Workspace *work, const SparseChain *chain, SparseBlock *product);

// A value that `form` will compute when its entries are first needed. It retains the factors.
Value sparse_pending(Runtime *rt, const SparseChain *chain, ChainFormer form);
// 1 for a value that is not pending.
int sparse_factor_count(Value v);
static inline bool sparse_is_pending(Value v) { return sparse_factor_count(v) > 1; }
// Appends the factors of a pending value, or else its one block. They are borrowed, until the value is formed.
void sparse_add_factors(Value v, SparseChain *chain);
// Forms the live pending products that fit in memory, so that a reading of the clock includes them.
void sparse_complete_pending(Runtime *rt);

// The factorization that the store owns, so that a matrix is not factored again however often it is solved. Zeroed at
// first.
typedef struct KeptFactor {
    void *pointer;
    void (*finalize)(void *pointer);
    bool was_offered; // only the second is kept, so that a single use holds no memory
} KeptFactor;
KeptFactor *sparse_kept_factor(Value v);

// Room for the arrays of slots that had to be computed, which the value releases. Loops read them cell by cell.
enum { KEPT_SLOT_COUNT = 4 };
typedef struct KeptSlot {
    Buffer *buffer; // NULL at first
    int64_t length;
    Type type;
} KeptSlot;
KeptSlot *sparse_kept_slots(Value v);

// The number of a sparse DRM's partitions, negated for its transpose, and 0 for any other value.
int32_t sparse_partitions(Value v);
void sparse_set_partitions(Value fresh, int32_t partitions);

// The value will call `fetch` before its entries are first read.
void sparse_set_fetcher(Value fresh, void (*fetch)(Runtime *rt, const SparseBlock *block));
// As sparse_block(), but only the starts are sure to be here.
SparseBlock sparse_block_in_place(Runtime *rt, Value v);

// A new value on the same store, or on its transpose, in-core and without dimnames.
Value sparse_view(Runtime *rt, Value v, bool transposed, SparseKind kind);
// For work that either orientation can do, but this one does faster. It is made once it has been wished for a few
// times, so that a single use never pays for it.
SparseBlock sparse_block_preferring(Runtime *rt, Value v, bool by_row);
