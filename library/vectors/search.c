// Searching and reversing: which(), match(), unique(), duplicated() and rev().
#include "frontend/engine/index.h"
#include "frontend/vm.h"
#include "library/vectors/ordering/lookup.h"
#include "library/vectors/shape.h"
#include "runtime/loops.h"

static Value positions_of_true(Runtime *rt, Value x, Value names) {
    if (length_of(x) > INT32_MAX) return CALL_BASE(rt, ".longWhich", x);
    bool is_pending = is_deferred(x) && is_null(names) && !is_distributed(x);
    Value positions = is_pending ? deferred_true_positions(rt, x) : NIL;
    if (is_null(positions)) positions = true_positions(rt, logicals(rt, x), length_of(x));
    if (!is_null(names)) set_names(rt, positions, gather_positions(rt, names, positions));
    return positions;
}

static Value which(Call *call) {
    Runtime *rt = call->rt;
    Value x = call->args[0];
    if (type_of(x) != T_LOGICAL) raise_error(rt, "argument to 'which' is not logical");
    Value positions = positions_of_true(rt, x, flag_argument(call, 2) ? names_of(rt, x) : NIL);
    if (!flag_argument(call, 1) || !extents_of(rt, x).rank) return unbox_if_scalar(positions);
    return CALL_BASE(rt, "arrayInd", positions, attr_get(rt, x, SYM(rt, dim)), dimnames_of(rt, x), call->args[2]);
}

static Value reversed(Runtime *rt, Value x) {
    Value result = gather_backward(rt, x), names = names_of(rt, x);
    if (!is_null(names)) set_names(rt, result, gather_backward(rt, names));
    return result;
}

static Value rev(Call *call) {
    Runtime *rt = call->rt;
    Value x = call->args[0];
    if (is_vector(x) && length_of(x) > 0 && !has_class(x) && extents_of(rt, x).rank != 1) return reversed(rt, x);
    int64_t length = dispatched_length(rt, x);
    return length ? CALL_BASE(rt, "[", x, CALL_BASE(rt, ":", count_value(length), integer_value(1))) : x;
}

// ---- Matching

// Factors match by their labels, and times in fields by their instants.
static Value match_keys(Runtime *rt, Value x) {
    return has_class(x) && inherits(rt, x, "POSIXlt") ? CALL_BASE(rt, "as.double", x) : factor_labels(rt, x);
}

static Value matched(const Call *call) {
    Runtime *rt = call->rt;
    for (int i = 0; i < 2; i++)
        if (!is_vector(call->args[i]) && !is_null(call->args[i])) raise_error(rt, "'match' requires vector arguments");
    return match_positions(rt, match_keys(rt, call->args[0]), match_keys(rt, call->args[1]));
}

static bool has_incomparables(Runtime *rt, Value v) {
    return length_of(v) > 0 && !(type_of(v) == T_LOGICAL && length_of(v) == 1 && as_logical(rt, v) == 0);
}

// For each cell of x, its place among the values that match nothing, or NULL where there are no such values.
static const int32_t *incomparable_places(Runtime *rt, Value x, Value incomparables) {
    return has_incomparables(rt, incomparables) ? integers(rt, match_positions(rt, x, incomparables)) : NULL;
}

static Value match(Call *call) {
    Runtime *rt = call->rt;
    Value found = matched(call);
    int32_t no_match = is_missing(call->args[2]) ? NA_INT : as_integer(rt, call->args[2]), *cells = ints_mut(rt, found);
    const int32_t *barred = incomparable_places(rt, match_keys(rt, call->args[0]), call->args[3]);
    if (no_match == NA_INT && !barred) return unbox_if_scalar(found);
    for (int64_t i = 0; i < length_of(found); i++)
        if (cells[i] == NA_INT || (barred && barred[i] != NA_INT)) cells[i] = no_match;
    return unbox_if_scalar(found);
}

static Value is_in(Call *call) {
    Runtime *rt = call->rt;
    Value found = matched(call), result = vector_new(rt, T_LOGICAL, length_of(found));
    const int32_t *positions = integers(rt, found);
    int32_t *flags = ints_mut(rt, result);
    int64_t length = length_of(found);
    EACH_CELL(rt, i, length, flags[i] = positions[i] != NA_INT);
    return unbox_if_scalar(result);
}

// ---- Repeats

enum { UNIQUE, DUPLICATED, ANY_DUPLICATED };

// Whether each cell repeats an earlier one, or with `from_last` a later one.
static Value repeat_flags(Runtime *rt, Value x, Value incomparables, bool from_last) {
    int64_t length = length_of(x);
    if (from_last && length > 0)
        return gather_backward(rt, repeat_flags(rt, gather_backward(rt, x), incomparables, false));
    const int32_t *first = first_occurrences(rt, x), *barred = incomparable_places(rt, x, incomparables);
    Value result = vector_new(rt, T_LOGICAL, length);
    int32_t *flags = ints_mut(rt, result);
    EACH_CELL(rt, i, length, flags[i] = first[i] != (int32_t)i);
    for (int64_t i = 0; barred && i < length; i++) flags[i] &= barred[i] == NA_INT;
    return result;
}

static Value first_repeat(const int32_t *flags, int64_t length, bool from_last) {
    for (int64_t i = 0; i < length; i++) {
        int64_t place = from_last ? length - 1 - i : i;
        if (flags[place]) return count_value(place + 1);
    }
    return integer_value(0);
}

// A repeat often comes early, so ever longer beginnings are searched.
static Value find_first_repeat(Runtime *rt, Value x, Value incomparables, bool from_last) {
    int64_t length = length_of(x);
    for (int shift = from_last ? 0 : 12;; shift -= 4) {
        int64_t count = length >> shift;
        if (shift > 0 && count < 64) continue;
        Value part = shift ? gather_places(rt, x, run_of(0, count)) : x;
        Value found = first_repeat(logicals(rt, repeat_flags(rt, part, incomparables, from_last)), count, from_last);
        if (shift == 0 || as_real(rt, found) > 0) return found;
    }
}

static Value find_repeats(Call *call) {
    static const char *const slice_methods[] = {".uniqueSlices", ".duplicatedSlices", ".anyDuplicatedSlice"};
    Runtime *rt = call->rt;
    Value x = call->args[0];
    int task = call->row->variant;
    bool from_last = flag_argument(call, 2);
    if (!is_vector(x) && !is_null(x)) raise_error(rt, "%s() applies only to vectors", call->row->name);
    if (extents_of(rt, x).rank > 0) {
        if (has_incomparables(rt, call->args[1])) raise_unsupported(rt, "'incomparables' for an array");
        return CALL_BASE(rt, slice_methods[task], x, call->args[3], call->args[2]);
    }
    if (task == ANY_DUPLICATED) return find_first_repeat(rt, x, call->args[1], from_last);
    Value repeats = repeat_flags(rt, x, call->args[1], from_last);
    if (task == DUPLICATED) return repeats;
    int32_t *flags = ints_mut(rt, repeats);
    int64_t length = length_of(x);
    if (is_null(x)) return NIL;
    EACH_CELL(rt, i, length, flags[i] ^= 1);
    Value result = gather_positions(rt, x, true_positions(rt, flags, length));
    keep_factor(rt, result, x);
    return result;
}

// The positions at which the distinct cells first come, and for each cell the number of its own among them.
static Value group_equal(Call *call) {
    Runtime *rt = call->rt;
    if (!is_vector(call->args[0])) raise_error(rt, "unique() applies only to vectors");
    int32_t *first = first_occurrences(rt, call->args[0]), count = 0;
    Value result = vector_new(rt, T_INTEGER, length_of(call->args[0]));
    int32_t *codes = ints_mut(rt, result);
    for (int32_t i = 0, length = (int32_t)length_of(result); i < length; i++) {
        int32_t earliest = first[i];
        first[count] = i + 1;
        codes[i] = count + 1;
        codes[i] = codes[earliest];
        count += earliest == i;
    }
    return LIST_OF(rt, {"firsts", integers_value(rt, first, count)}, {"codes", result});
}

#define REPEAT_FORMALS "x, incomparables = FALSE, fromLast = FALSE, MARGIN = 1"

BUILTINS(vector_search) = {
    {"which", "x, arr.ind = FALSE, useNames = TRUE", which, GENERIC,
     "The positions that are TRUE, or with arr.ind their coordinates.",
     "which(c(FALSE, TRUE, NA)); which(diag(2) > 0, arr.ind = TRUE)"},
    {"rev", "x", rev, GENERIC, "The elements in reverse order.", "rev(1:3)"},
    {"match", "x, table, nomatch = NA_integer_, incomparables = NULL", match, 0,
     "The first position in the table of each element.", "match(c(\"b\", \"z\"), letters[1:3])"},
    {"%in%", "x, table", is_in, 0, "Whether each element is in the table.", "c(2, 7) %in% 1:3"},
    {"unique", REPEAT_FORMALS, find_repeats, GENERIC, "The distinct elements, or the distinct rows of a matrix.",
     "unique(c(3, 1, 3))", UNIQUE},
    {"duplicated", REPEAT_FORMALS, find_repeats, GENERIC, "Whether each element, or row, repeats an earlier one.",
     "duplicated(c(3, 1, 3))", DUPLICATED},
    {"anyDuplicated", REPEAT_FORMALS, find_repeats, GENERIC, "The position of the first repeat, or 0.",
     "anyDuplicated(c(3, 1, 3))", ANY_DUPLICATED},
    {".groupEqual", "x", group_equal},
    {0},
};
