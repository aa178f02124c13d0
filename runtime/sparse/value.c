// Sparse matrices as values.
#include "runtime/sparse/value.h"

#include <stdlib.h>

#include "runtime/attributes.h"
#include "runtime/scope.h"

enum { WISHES_BEFORE_TWIN = 2 };

typedef struct Store {
    int refs;
    int wishes;        // for the twin
    SparseBlock block; // only its shape, while there is a chain
    SparseBlock twin;  // the other orientation, or zeroed
    SparseChain *chain;
    ChainFormer form;
    KeptFactor factors[2];                                // of the block, and of its transpose
    void (*fetch)(Runtime *rt, const SparseBlock *block); // NULL once the entries are here
    struct Store *next_pending, **pending_link;
} Store;

typedef struct Handle {
    Store *store;
    bool transposed;
    SparseKind kind;
    int32_t partitions;
    KeptSlot slots[KEPT_SLOT_COUNT];
} Handle;

static void unlink_pending(Store *store) {
    if (!store->pending_link) return;
    *store->pending_link = store->next_pending;
    if (store->next_pending) store->next_pending->pending_link = store->pending_link;
    store->pending_link = NULL;
}

static void forget_pending(Runtime *rt, void *state) {
    (void)rt;
    Store **first = state;
    while (*first) unlink_pending(*first);
}

static const Module pending_products = {sizeof(Store *), NULL, forget_pending};

static void drop_chain(Store *store) {
    if (!store->chain) return;
    unlink_pending(store);
    for (int k = 0; k < store->chain->count; k++) sparse_release(&store->chain->factors[k]);
    free(store->chain);
    store->chain = NULL;
}

static void store_release(Store *store) {
    if (--store->refs > 0) return;
    drop_chain(store);
    for (int k = 0; k < 2; k++)
        if (store->factors[k].pointer) store->factors[k].finalize(store->factors[k].pointer);
    sparse_release(&store->block);
    sparse_release(&store->twin);
    free(store);
}

static void handle_free(void *pointer) {
    Handle *handle = pointer;
    store_release(handle->store);
    for (int k = 0; k < KEPT_SLOT_COUNT; k++) buffer_release(handle->slots[k].buffer);
    free(pointer);
}

static Handle *handle_of(Value v) { return as_external(v)->pointer; }

// Takes over one count of the store, also on failure.
static Value wrap(Runtime *rt, Store *store, bool transposed, SparseKind kind) {
    static const char *const classes[] = {"dgCMatrix", "lgCMatrix", "ngCMatrix"};
    Handle *handle = malloc(sizeof *handle);
    if (!handle) {
        store_release(store);
        raise_out_of_memory(rt);
    }
    *handle = (Handle){store, transposed, kind};
    Value v = external_new(rt, handle, handle_free);
    attr_set(rt, v, SYM(rt, class), strings_value(rt, (const char *[]){classes[kind], "sparseMatrix", "Matrix"}, 3));
    return v;
}

Value sparse_value(Runtime *rt, SparseBlock block, SparseKind kind) {
    Store *store = malloc(sizeof *store);
    if (!store) {
        sparse_release(&block);
        raise_out_of_memory(rt);
    }
    *store = (Store){.refs = 1, .block = block};
    return wrap(rt, store, false, kind);
}

Value sparse_pending(Runtime *rt, const SparseChain *chain, ChainFormer form) {
    Store **first = module_state(rt, &pending_products);
    SparseBlock shape = {.rows = chain->factors[0].rows, .cols = chain->factors[chain->count - 1].cols};
    Value v = sparse_value(rt, shape, SPARSE_REAL);
    Store *store = handle_of(v)->store;
    store->chain = malloc(sizeof *chain);
    if (!store->chain) raise_out_of_memory(rt);
    *store->chain = *chain;
    for (int k = 0; k < chain->count; k++) store->chain->factors[k] = sparse_retain(&chain->factors[k]);
    store->form = form;
    store->next_pending = *first;
    store->pending_link = first;
    if (*first) (*first)->pending_link = &store->next_pending;
    *first = store;
    return v;
}

Value sparse_view(Runtime *rt, Value v, bool transposed, SparseKind kind) {
    const Handle *handle = handle_of(v);
    handle->store->refs++;
    return wrap(rt, handle->store, handle->transposed != transposed, kind);
}

bool is_sparse(Value v) { return is_object_of(v, T_EXTERNAL) && as_external(v)->finalize == handle_free; }
SparseKind sparse_kind(Value v) { return handle_of(v)->kind; }

static SparseBlock as_seen(Value v, SparseBlock block) {
    return handle_of(v)->transposed ? sparse_transposed(block) : block;
}

int64_t sparse_rows(Value v) { return as_seen(v, handle_of(v)->store->block).rows; }
int64_t sparse_cols(Value v) { return as_seen(v, handle_of(v)->store->block).cols; }

static void form_product(Runtime *rt, Store *store, Status *status) {
    SparseBlock product;
    if (!store->form(&(Workspace){rt->pool, rt->options.threads, status, rt}, store->chain, &product)) return;
    store->block = product;
    drop_chain(store);
}

void sparse_complete_pending(Runtime *rt) {
    Store **first = module_state(rt, &pending_products);
    while (*first) {
        Store *store = *first;
        unlink_pending(store);
        form_product(rt, store, &(Status){0}); // one that does not fit keeps its recipe
    }
}

SparseBlock sparse_block_in_place(Runtime *rt, Value v) {
    Store *store = handle_of(v)->store;
    if (store->chain) {
        Status status = {0};
        form_product(rt, store, &status);
        raise_if_failed(rt, &status);
    }
    return as_seen(v, store->block);
}

SparseBlock sparse_block(Runtime *rt, Value v) {
    SparseBlock block = sparse_block_in_place(rt, v);
    Store *store = handle_of(v)->store;
    if (store->fetch) store->fetch(rt, &block);
    store->fetch = NULL;
    return block;
}

void sparse_set_fetcher(Value fresh, void (*fetch)(Runtime *rt, const SparseBlock *block)) {
    handle_of(fresh)->store->fetch = fetch;
}

int sparse_factor_count(Value v) {
    const SparseChain *chain = handle_of(v)->store->chain;
    return chain ? chain->count : 1;
}

void sparse_add_factors(Value v, SparseChain *chain) {
    const Store *store = handle_of(v)->store;
    const SparseBlock *factors = store->chain ? store->chain->factors : &store->block;
    for (int k = 0, count = sparse_factor_count(v); k < count; k++) {
        int from = handle_of(v)->transposed ? count - 1 - k : k;
        chain->is_spread[chain->count] = store->chain && store->chain->is_spread[from];
        chain->factors[chain->count++] = as_seen(v, factors[from]);
    }
}

static bool make_twin(Runtime *rt, Store *store, Status *status) {
    return store->twin.starts ||
           sparse_oriented(rt->pool, rt->options.threads, &store->block, !store->block.by_row, &store->twin, status);
}

SparseBlock sparse_block_by(Runtime *rt, Value v, bool by_row) {
    SparseBlock block = sparse_block(rt, v);
    if (block.by_row == by_row) return block;
    Store *store = handle_of(v)->store;
    Status status = {0};
    if (!make_twin(rt, store, &status)) raise_if_failed(rt, &status);
    return as_seen(v, store->twin);
}

// A twin is a luxury, so it must leave most of the free memory free.
static bool twin_is_affordable(Runtime *rt, const SparseBlock *block) {
    PoolUsage usage = pool_usage(rt->pool);
    size_t needed = (size_t)sparse_count(block) * 32 + (size_t)sparse_span(block) * sizeof(int64_t);
    return sparse_span(block) <= 4 * (sparse_count(block) + sparse_lines(block)) &&
           usage.live + 2 * needed < usage.budget;
}

SparseBlock sparse_block_preferring(Runtime *rt, Value v, bool by_row) {
    SparseBlock block = sparse_block(rt, v);
    Store *store = handle_of(v)->store;
    if (block.by_row == by_row) return block;
    if (store->wishes < WISHES_BEFORE_TWIN)
        store->wishes++;
    else if (!store->twin.starts && twin_is_affordable(rt, &block))
        make_twin(rt, store, &(Status){0});
    return store->twin.starts ? as_seen(v, store->twin) : block;
}

KeptSlot *sparse_kept_slots(Value v) { return handle_of(v)->slots; }
KeptFactor *sparse_kept_factor(Value v) { return &handle_of(v)->store->factors[handle_of(v)->transposed]; }

int32_t sparse_partitions(Value v) { return is_sparse(v) ? handle_of(v)->partitions : 0; }
void sparse_set_partitions(Value fresh, int32_t partitions) { handle_of(fresh)->partitions = partitions; }

Value sparse_copy(Runtime *rt, Value v) {
    Value copy = sparse_view(rt, v, false, sparse_kind(v));
    sparse_set_partitions(copy, sparse_partitions(v));
    return copy;
}

bool sparse_identical(Runtime *rt, Value a, Value b) {
    SparseBlock first = sparse_block(rt, a), second = sparse_block_by(rt, b, first.by_row);
    bool same = sparse_same_pattern(&first, &second);
    for (int64_t k = 0; same && k < sparse_count(&first); k++)
        same = reals_identical(first.values[k], second.values[k]);
    return same;
}
