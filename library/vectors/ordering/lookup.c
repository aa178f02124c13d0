// Finding equal cells: one open-addressing table for every type, which grows with the number of distinct cells.
#include "library/vectors/ordering/lookup.h"

#include <complex.h>
#include <string.h>

#define XXH_INLINE_ALL
#include "library/vectors/ordering/radix.h"
#include "runtime/loops.h"
#include <xxhash.h>

enum {
    FIRST_TABLE_BITS = 5,
    CACHED_TABLE_BITS = 14,
    LARGE_TABLE_BITS = 19,
    BATCH = 64,
    SHORT_TABLE = 4,
    FEW_KEYS = 16
};

// A code is a number's bits or a short string's bytes, so equal codes settle the matter. Any other cell's code is a
// hash with this bit set, and such cells are compared once their codes agree.
#define HASHED (UINT64_C(1) << 63)

typedef struct Slot {
    uint64_t code;
    int64_t position; // from 1; 0 where the slot is empty
} Slot;

typedef struct Keys {
    Type type;
    const void *cells;
    int64_t count;
} Keys;

typedef struct Table {
    Runtime *rt;
    Keys keys;
    Value store;
    Slot *slots;
    int bits;
    int64_t used;
} Table;

static Keys keys_of(Runtime *rt, Value x) {
    if (length_of(x) >= INT32_MAX) raise_unsupported(rt, "hashing a vector of 2^31 cells or more");
    return (Keys){type_of(x), is_null(x) ? NULL : vector_cells(rt, x), length_of(x)};
}

static inline uint64_t mixed(uint64_t code) { return scrambled(code ^ code >> 32); }
static inline uint64_t real_code(double x) { return isnan(x) ? real_value(x).bits : real_bits(x + 0.0); }

static inline uint64_t string_code(const char *text) {
    if (!text) return HASHED;
    size_t length = strlen(text);
    if (length >= sizeof(uint64_t)) return XXH3_64bits(text, length) | HASHED;
    if (length < 3) return length ? (unsigned char)text[0] | (uint64_t)(unsigned char)text[1] << 8 : 0;
    // Two words that overlap, of which the second ends with the NUL.
    return XXH_readLE32(text) | (uint64_t)XXH_readLE32(text + length - 3) << 8 * (length - 3);
}

static uint64_t item_code(Runtime *rt, Value item);

static inline uint64_t cell_code(Runtime *rt, Keys keys, int64_t i) {
    if (keys.type < T_REAL) return (uint32_t)((const int32_t *)keys.cells)[i];
    if (keys.type == T_REAL) return real_code(((const double *)keys.cells)[i]);
    if (keys.type == T_STRING) return string_code(((const char *const *)keys.cells)[i]);
    if (keys.type != T_COMPLEX) return item_code(rt, ((const Value *)keys.cells)[i]) | HASHED;
    Complex z = ((const Complex *)keys.cells)[i];
    return (complex_is_na(z) ? 0 : mixed(real_code(creal(z))) + real_code(cimag(z))) | HASHED;
}

static uint64_t item_code(Runtime *rt, Value item) {
    if (is_symbol(item)) return as_symbol(item)->hash;
    if (!is_vector(item)) return type_of(item);
    check_stack(rt);
    Keys keys = keys_of(rt, item);
    uint64_t code = keys.type;
    for (int64_t i = 0; i < keys.count; i++) code = mixed(code) + cell_code(rt, keys, i);
    return code;
}

static bool same_cells(Runtime *rt, Keys a, int64_t i, Keys b, int64_t j) {
    if (a.type == T_STRING) {
        const char *x = ((const char *const *)a.cells)[i], *y = ((const char *const *)b.cells)[j];
        return x == y || (x && y && strcmp(x, y) == 0);
    }
    if (a.type != T_COMPLEX) return values_identical(rt, ((const Value *)a.cells)[i], ((const Value *)b.cells)[j]);
    Complex x = ((const Complex *)a.cells)[i], y = ((const Complex *)b.cells)[j];
    if (complex_is_na(x) || complex_is_na(y)) return complex_is_na(x) && complex_is_na(y);
    return real_code(creal(x)) == real_code(creal(y)) && real_code(cimag(x)) == real_code(cimag(y));
}

static inline bool is_exact(Keys keys, uint64_t code) { return keys.type <= T_REAL || !(code & HASHED); }
// Comparing the items of lists allocates.
static int parts_for(const Runtime *rt, Keys keys) { return keys.type > T_STRING ? 1 : part_count(rt, 4 * keys.count); }

static inline uint64_t home_of(const Table *table, uint64_t code) { return mixed(code) >> (64 - table->bits); }
static inline uint64_t after(const Table *table, uint64_t at) { return (at + 1) & ((UINT64_C(1) << table->bits) - 1); }

static void resize_table(Table *table, int bits) {
    const Slot *old = table->slots;
    int64_t old_count = old ? INT64_C(1) << table->bits : 0;
    table->store = vector_zeros(table->rt, T_REAL, (int64_t)(sizeof(Slot) / sizeof(double)) << bits);
    table->slots = cells_mut(table->rt, table->store);
    table->bits = bits;
    for (int64_t i = 0; i < old_count; i++) {
        if (!old[i].position) continue;
        uint64_t at = home_of(table, old[i].code);
        while (table->slots[at].position) at = after(table, at);
        table->slots[at] = old[i];
    }
}

static Table table_new(Runtime *rt, Keys keys) {
    Table table = {.rt = rt, .keys = keys};
    int bits = FIRST_TABLE_BITS;
    while (bits < CACHED_TABLE_BITS - 2 && INT64_C(1) << bits <= 8 * keys.count) bits++;
    resize_table(&table, bits);
    return table;
}

// The slot that holds a cell equal to probes[i], or the empty one where it would go.
static inline Slot *find_slot(const Table *table, Keys probes, int64_t i, uint64_t code) {
    for (uint64_t at = home_of(table, code);; at = after(table, at)) {
        Slot *slot = &table->slots[at];
        if (!slot->position) return slot;
        if (slot->code != code) continue;
        if (is_exact(probes, code) || same_cells(table->rt, probes, i, table->keys, slot->position - 1)) return slot;
    }
}

// Codes are made a batch at a time, so that their slots are on the way from memory together. Returns how many.
static inline int64_t code_batch(const Table *table, Keys keys, int64_t start, int64_t end, uint64_t codes[BATCH]) {
    int64_t count = smaller(end - start, BATCH);
    for (int64_t k = 0; k < count; k++) codes[k] = cell_code(table->rt, keys, start + k);
    for (int64_t k = 0; table->bits >= CACHED_TABLE_BITS && k < count; k++)
        __builtin_prefetch(&table->slots[home_of(table, codes[k])]);
    return count;
}

// A table that fits the cache is kept sparse, since there a collision costs more than the room does.
static inline void note_new_key(Table *table) {
    int64_t size = INT64_C(1) << table->bits;
    if (++table->used << (table->bits <= CACHED_TABLE_BITS ? 3 : 1) <= size) return;
    int bits = table->bits + 1;
    while (bits < table->bits + 3 && INT64_C(1) << bits < 3 * table->keys.count) bits++;
    resize_table(table, bits);
}

// Adds the keys from `start` up to `end`. Where `first` is given, it gets the place of the first key that equals each.
static void add_keys(Table *table, int64_t start, int64_t end, int32_t *first) {
    for (uint64_t codes[BATCH]; start < end; start += BATCH) {
        int64_t count = code_batch(table, table->keys, start, end, codes);
        for (int64_t k = 0; k < count; k++) {
            Slot *slot = find_slot(table, table->keys, start + k, codes[k]);
            if (first) first[start + k] = (int32_t)(slot->position ? slot->position - 1 : start + k);
            if (slot->position) continue;
            *slot = (Slot){codes[k], start + k + 1};
            note_new_key(table);
        }
    }
}

static inline int32_t position_or_na(int64_t position) { return position ? (int32_t)position : NA_INT; }

static void find_probes(const Table *table, Keys probes, int64_t start, int64_t end, int32_t *found) {
    for (uint64_t codes[BATCH]; start < end; start += BATCH) {
        int64_t count = code_batch(table, probes, start, end, codes);
        for (int64_t k = 0; k < count; k++)
            found[start + k] = position_or_na(find_slot(table, probes, start + k, codes[k])->position);
    }
}

// ---- Without a table

// Among the cells in `places`, which rise and have one code.
static void settle_equal_codes(Runtime *rt, Keys keys, bool exact, const int32_t *places, int64_t count,
                               int32_t *first) {
    for (int64_t k = 1; k < count; k++) {
        int64_t earlier = 0;
        while (!exact && earlier < k && !same_cells(rt, keys, places[earlier], keys, places[k])) earlier++;
        first[places[k]] = places[earlier];
    }
}

// Where a table would outgrow the caches, sorting the codes is quicker, and all threads can help.
static void first_by_sorting(Runtime *rt, Keys keys, int32_t *first) {
    uint64_t *codes = SCRATCH(rt, uint64_t, keys.count);
    int32_t *places = SCRATCH(rt, int32_t, keys.count);
    EACH_TURN(rt, i, keys.count, MANY_DEAR_TURNS, {
        codes[i] = mixed(cell_code(rt, keys, i));
        places[i] = first[i] = (int32_t)i;
    });
    radix_sort(rt, codes, places, keys.count);
    int parts = parts_for(rt, keys);
    EACH_RANGE(rt, range, keys.count, parts, {
        int64_t start = range.start;
        while (start > 0 && start < range.end && codes[start] == codes[start - 1]) start++;
        for (int64_t end = start; start < range.end; start = end) {
            while (end < keys.count && codes[end] == codes[start]) end++;
            settle_equal_codes(rt, keys, keys.type <= T_REAL, places + start, end - start, first);
        }
    });
}

// Integers that span a range not much longer than the work need no hashing. Slot 0 is NA's.
typedef struct DirectTable {
    int32_t *positions; // NULL where the keys do not suit
    int64_t low, size;
} DirectTable;

static DirectTable direct_table(Runtime *rt, Keys keys, int64_t work) {
    if (keys.type > T_INTEGER) return (DirectTable){0};
    const int32_t *cells = keys.cells;
    IntegerSpan span = integer_span(rt, cells, keys.count);
    int32_t low = span.low == NA_INT ? INT32_MAX : span.low, high = span.high;
    for (int64_t i = 0; span.low == NA_INT && i < keys.count; i++)
        low = cells[i] < low && cells[i] != NA_INT ? cells[i] : low;
    int64_t size = (int64_t)high - low + 2;
    if (size < 2 || size > 4 * work + 256) return (DirectTable){0};
    return (DirectTable){scratch_zeros(rt, size + 1, sizeof(int32_t)), low, size};
}

// The last slot stays empty, and stands for all that is out of range.
static inline int32_t *direct_slot(DirectTable table, int32_t cell) {
    uint64_t offset = (uint64_t)(cell - table.low);
    if (offset < (uint64_t)table.size - 1) return &table.positions[offset + 1];
    return &table.positions[cell == NA_INT ? 0 : table.size];
}

// Written from the back, so that the first of equals stays.
static void fill_direct(DirectTable table, Keys keys) {
    for (int32_t j = (int32_t)keys.count; j > 0; j--) *direct_slot(table, ((const int32_t *)keys.cells)[j - 1]) = j;
}

int32_t *first_occurrences(Runtime *rt, Value x) {
    enum { TRIAL = 1 << (LARGE_TABLE_BITS - 2) };
    Keys keys = keys_of(rt, x);
    int32_t *first = SCRATCH(rt, int32_t, keys.count);
    DirectTable direct = direct_table(rt, keys, keys.count);
    if (direct.positions) {
        fill_direct(direct, keys);
        EACH_TURN(rt, i, keys.count, MANY_CHEAP_TURNS,
                  first[i] = *direct_slot(direct, ((const int32_t *)keys.cells)[i]) - 1);
        return first;
    }
    Table table = table_new(rt, keys);
    int64_t tried = keys.count < 4 * TRIAL || keys.type > T_STRING ? keys.count : TRIAL;
    add_keys(&table, 0, tried, first);
    if (tried < keys.count && table.used > tried - tried / 16)
        first_by_sorting(rt, keys, first);
    else
        add_keys(&table, tried, keys.count, first);
    return first;
}

static int32_t scan_keys(Runtime *rt, Keys keys, Keys probes, int64_t i) {
    if (keys.type > T_REAL) {
        for (int32_t j = 0; j < keys.count; j++)
            if (same_cells(rt, probes, i, keys, j)) return j + 1;
        return NA_INT;
    }
    uint64_t code = cell_code(rt, probes, i);
    for (int32_t j = 0; j < keys.count; j++)
        if (cell_code(rt, keys, j) == code) return j + 1;
    return NA_INT;
}

// A table would take longer to make.
static void match_few_keys(Runtime *rt, Keys probes, Keys keys, int32_t *found) {
    uint64_t codes[FEW_KEYS];
    for (int64_t j = 0; j < keys.count; j++) codes[j] = cell_code(rt, keys, j);
    for (int64_t i = 0; i < probes.count; i++) {
        uint64_t code = cell_code(rt, probes, i);
        int32_t j = 0;
        while (j < keys.count && !(codes[j] == code && (is_exact(keys, code) || same_cells(rt, probes, i, keys, j))))
            j++;
        found[i] = j < keys.count ? j + 1 : NA_INT;
    }
}

static void match_keys(Runtime *rt, Keys probes, Keys keys, int32_t *found) {
    if (probes.count <= SHORT_TABLE || keys.count <= 1) {
        int64_t least = probes.type > T_STRING ? INT64_MAX : MANY_CHEAP_TURNS;
        EACH_TURN(rt, i, probes.count, least, found[i] = scan_keys(rt, keys, probes, i));
        return;
    }
    if (keys.count <= FEW_KEYS && probes.count <= FEW_KEYS) {
        match_few_keys(rt, probes, keys, found);
        return;
    }
    DirectTable direct = direct_table(rt, keys, keys.count + probes.count);
    if (direct.positions) {
        fill_direct(direct, keys);
        EACH_TURN(rt, i, probes.count, MANY_CHEAP_TURNS,
                  found[i] = position_or_na(*direct_slot(direct, ((const int32_t *)probes.cells)[i])));
        return;
    }
    Table table = table_new(rt, keys);
    add_keys(&table, 0, keys.count, NULL);
    int parts = parts_for(rt, probes);
    EACH_RANGE(rt, range, probes.count, parts, find_probes(&table, probes, range.start, range.end, found));
}

Value match_positions(Runtime *rt, Value x, Value table) {
    Type type = wider_type(T_LOGICAL, wider_type(type_of(x), type_of(table)));
    if (type > T_STRING) type = T_STRING;
    Value found = vector_new(rt, T_INTEGER, length_of(x));
    Keys probes = keys_of(rt, as_cells_of(rt, x, type)), keys = keys_of(rt, as_cells_of(rt, table, type));
    match_keys(rt, probes, keys, ints_mut(rt, found));
    return found;
}

// ---- Names as dictionaries

enum { DICTIONARY_COUNT = 13, LONG_NAMES = 32, SCANS_BEFORE_HASHING = 8 };

// The pin keeps the names from changing, except that their one owner may append to them: see owns_names().
typedef struct Dictionary {
    Pin *names, *store;
    Table table;
    int64_t indexed;
    Value last_scanned; // only compared, since it may be dead
    int scans;
} Dictionary;

static const Module dictionaries = {.size = DICTIONARY_COUNT * sizeof(Dictionary)};

static Dictionary *dictionary_for(Runtime *rt, Value names) {
    return (Dictionary *)module_state(rt, &dictionaries) + names.bits % DICTIONARY_COUNT;
}

static bool is_indexing(const Dictionary *dictionary, Value names) {
    return dictionary->names && same_value(dictionary->names->value, names);
}

static bool earns_table(Dictionary *dictionary, Value names) {
    dictionary->scans = same_value(dictionary->last_scanned, names) ? dictionary->scans + 1 : 0;
    dictionary->last_scanned = names;
    return dictionary->scans >= SCANS_BEFORE_HASHING;
}

static int64_t find_in_dictionary(Runtime *rt, Dictionary *dictionary, Value names, const char *name) {
    if (!dictionary->store) dictionary->store = scope_pin(rt, NIL);
    if (!dictionary->names) dictionary->names = scope_pin(rt, NIL);
    bool known = is_indexing(dictionary, names);
    // The dictionary changes only once nothing can fail.
    Table table = known ? dictionary->table : table_new(rt, (Keys){0});
    table.keys = keys_of(rt, names);
    add_keys(&table, known ? dictionary->indexed : 0, table.keys.count, NULL);
    pin_set(rt, dictionary->store, table.store);
    if (!known) pin_set(rt, dictionary->names, names);
    dictionary->table = table;
    dictionary->indexed = table.keys.count;
    dictionary->scans = 0;
    return find_slot(&table, (Keys){T_STRING, (const void *)&name, 1}, 0, string_code(name))->position - 1;
}

int64_t find_name(Runtime *rt, Value names, const char *name) {
    int64_t count = length_of(names);
    if (!name || !*name) return NO_PLACE;
    if (count >= LONG_NAMES) {
        Dictionary *dictionary = dictionary_for(rt, names);
        if (is_indexing(dictionary, names) || earns_table(dictionary, names))
            return find_in_dictionary(rt, dictionary, names, name);
    }
    for (int64_t i = 0; i < count; i++) {
        const char *candidate = string_at(names, i);
        if (candidate && *candidate == *name && strcmp(candidate, name) == 0) return i;
    }
    return NO_PLACE;
}

int64_t find_partial_name(Runtime *rt, Value names, const char *name) {
    int64_t found = find_name(rt, names, name);
    if (found != NO_PLACE || !name || !*name) return found;
    size_t length = strlen(name);
    for (int64_t i = 0; i < length_of(names); i++) {
        if (!string_at(names, i) || strncmp(string_at(names, i), name, length) != 0) continue;
        if (found != NO_PLACE) return NO_PLACE;
        found = i;
    }
    return found;
}

bool owns_names(Runtime *rt, Value x, Value names) {
    uint32_t holders = 1 + (length_of(names) >= LONG_NAMES && is_indexing(dictionary_for(rt, names), names));
    return as_object(as_object(x)->attributes)->refs == 1 && as_object(names)->refs == holders;
}
