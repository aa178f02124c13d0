// The table of symbols.
#include "runtime/symbol.h"

#include <stdlib.h>
#include <string.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "runtime/heap/heap.h"

static Symbol **slot_for(const SymbolTable *table, const char *name, size_t length, uint32_t hash) {
    for (uint32_t i = hash;; i++) {
        Symbol **slot = &table->slots[i & (table->capacity - 1)];
        if (!*slot) return slot;
        if ((*slot)->hash == hash && !strncmp((*slot)->name, name, length) && !(*slot)->name[length]) return slot;
    }
}

static void grow_table(Runtime *rt) {
    SymbolTable old = rt->symbols, grown = {.capacity = old.capacity ? 2 * old.capacity : 4096, .count = old.count};
    grown.slots = calloc(grown.capacity, sizeof(Symbol *));
    if (!grown.slots) raise_out_of_memory(rt);
    for (uint32_t i = 0; i < old.capacity; i++) {
        Symbol *symbol = old.slots[i];
        if (symbol) *slot_for(&grown, symbol->name, strlen(symbol->name), symbol->hash) = symbol;
    }
    free(old.slots);
    rt->symbols = grown;
}

Symbol *intern_span(Runtime *rt, const char *name, size_t length) {
    if (rt->symbols.count >= rt->symbols.capacity / 4 * 3) grow_table(rt);
    uint32_t hash = (uint32_t)XXH3_64bits(name, length);
    Symbol **slot = slot_for(&rt->symbols, name, length, hash);
    if (*slot) return *slot;
    Symbol *symbol = heap_allocate(rt, T_SYMBOL, sizeof(Symbol) + length + 1);
    *symbol = (Symbol){symbol->header, .global = UNBOUND, .base = UNBOUND, .hash = hash};
    memcpy(symbol->name, name, length);
    symbol->name[length] = '\0';
    rt->symbols.count++;
    return *slot = symbol;
}

Symbol *symbol_if_interned(const Runtime *rt, const char *name, size_t length) {
    return *slot_for(&rt->symbols, name, length, (uint32_t)XXH3_64bits(name, length));
}

Symbol *intern(Runtime *rt, const char *name) {
    if (!name) name = "NA";
    return intern_span(rt, name, strlen(name));
}

void symbols_open(Runtime *rt) {
#define X(id, name) SYM(rt, id) = intern(rt, name);
    KNOWN_SYMBOLS(X)
#undef X
}

void symbols_close(Runtime *rt) { free(rt->symbols.slots); }
