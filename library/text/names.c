// Strings as names: making them unique, and matching abbreviations.
#include <string.h>

#include "library/text/strings.h"
#include "library/vectors/ordering/lookup.h"

static Value make_unique(Call *call) {
    Runtime *rt = call->rt;
    if (!is_string(call->args[0])) raise_error(rt, "'names' must be a character vector");
    Value names = bare_copy(rt, call->args[0]);
    const char *separator = string_argument(call, 1);
    const int32_t *first = first_occurrences(rt, names);
    int32_t *next = scratch_zeros(rt, length_of(names), sizeof *next);
    Value result = bare_copy(rt, names);
    Text text = text_new(rt);
    for (int64_t i = 0; i < length_of(names); i++) {
        if (first[i] == i) continue;
        text_add(&text, string_at(names, i) ?: "NA");
        text_add(&text, separator);
        size_t stem = text.length;
        do {
            text_truncate(&text, stem);
            add_digits(&text, ++next[first[i]]);
        } while (find_name(rt, names, text.chars) != NO_PLACE);
        take_text(result, i, &text);
    }
    return result;
}

enum { AMBIGUOUS = 0, NOT_FOUND = -1, FEW_NAMES = 100 };

// The place from 1 of the one entry, among those not `used`, that equals the name or else begins with it.
static int32_t find_entry(Value table, const bool *used, const char *name, bool exact, bool first_wins) {
    int32_t place = NOT_FOUND;
    size_t length = strlen(name) + exact;
    for (int32_t i = 0; i < length_of(table); i++) {
        if (used[i] || strncmp(string_at(table, i) ?: "NA", name, length) != 0) continue;
        if (first_wins) return i + 1;
        if (place != NOT_FOUND) return AMBIGUOUS;
        place = i + 1;
    }
    return place;
}

// Settles by hashing the names that stand in the table as they are. With `only_once`, a repeated entry is ambiguous.
static void match_exactly(Runtime *rt, Value x, Value table, bool only_once, int32_t *places) {
    const int32_t *found = integers(rt, match_positions(rt, x, table)), *first = first_occurrences(rt, table);
    bool *repeats = scratch_zeros(rt, length_of(table), sizeof *repeats);
    for (int64_t j = 0; only_once && j < length_of(table); j++) repeats[first[j]] |= first[j] != j;
    for (int64_t i = 0; i < length_of(x); i++) {
        const char *name = string_at(x, i);
        if (found[i] != NA_INT && name && *name && strcmp(name, "NA") != 0)
            places[i] = repeats[found[i] - 1] ? AMBIGUOUS : found[i];
    }
}

// R's exact matching where both vectors have more than FEW_NAMES: of equal entries only the first counts as exact, and
// NA is not "NA". The others can still match as abbreviations.
static void match_first_entries(Runtime *rt, Value x, Value table, bool *used, bool reuse, int32_t *places) {
    const int32_t *found = integers(rt, match_positions(rt, x, table));
    for (int64_t i = 0; i < length_of(x); i++) {
        if (found[i] == NA_INT || used[found[i] - 1] || !*(string_at(x, i) ?: "NA")) continue;
        places[i] = found[i];
        used[found[i] - 1] = !reuse;
    }
}

// The variant is 1 for charmatch(), which lets entries repeat and reports ambiguity.
static Value match_partially(Call *call) {
    Runtime *rt = call->rt;
    Value x = as_strings(rt, call->args[0]), table = as_strings(rt, call->args[1]);
    bool is_charmatch = call->row->variant, reuse = is_charmatch || flag_argument(call, 3);
    bool *used = scratch_zeros(rt, length_of(table), sizeof *used);
    Value result = vector_new(rt, T_INTEGER, length_of(x));
    int32_t *places = ints_mut(rt, result), no_match = as_integer(rt, call->args[2]);
    for (int64_t i = 0; i < length_of(x); i++) places[i] = NOT_FOUND;
    bool many = !is_charmatch && length_of(x) > FEW_NAMES && length_of(table) > FEW_NAMES;
    if (many)
        match_first_entries(rt, x, table, used, reuse, places);
    else if (reuse && length_of(x) > 1)
        match_exactly(rt, x, table, is_charmatch, places);
    for (int exact = !many; exact >= 0; exact--) {
        for (int64_t i = 0; i < length_of(x); i++) {
            const char *name = string_at(x, i) ?: "NA";
            if (places[i] != NOT_FOUND || (!*name && !is_charmatch)) continue;
            check_interrupt(rt);
            places[i] = find_entry(table, used, name, exact, exact && !is_charmatch);
            if (places[i] > 0 && !reuse) used[places[i] - 1] = true;
        }
    }
    for (int64_t i = 0; i < length_of(x); i++)
        if (places[i] == NOT_FOUND || (places[i] == AMBIGUOUS && !is_charmatch)) places[i] = no_match;
    return result;
}

BUILTINS(text_names) = {
    {"make.unique", "names, sep = \".\"", make_unique, 0, "Numbers the repeats among names.",
     "make.unique(c(\"a\", \"a\", \"b\", \"a\"))"},
    {"pmatch", "x, table, nomatch = NA_integer_, duplicates.ok = FALSE", match_partially, 0,
     "The place in `table` of the one entry that each string is or begins.",
     "pmatch(c(\"me\", \"med\"), c(\"mean\", \"median\"))", 0},
    {"charmatch", "x, table, nomatch = NA_integer_", match_partially, 0,
     "As pmatch(), but gives 0 where a string begins several entries.",
     "charmatch(c(\"me\", \"med\"), c(\"mean\", \"median\"))", 1},
    {0},
};
