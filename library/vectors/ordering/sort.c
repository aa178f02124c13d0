// sort(), order() and rank(). Every type is turned into keys for one radix sort.
#include <complex.h>
#include <stdlib.h>
#include <string.h>

#include "frontend/vm.h"
#include "library/vectors/ordering/collate.h"
#include "library/vectors/ordering/lookup.h"
#include "library/vectors/ordering/radix.h"
#include "library/vectors/shape.h"
#include "runtime/loops.h"

// No number or string has this key, nor its complement, which is what a decreasing order makes of a key.
#define NA_KEY UINT64_MAX

typedef struct Ordering {
    bool decreasing;
    int32_t na_last; // NA removes
    bool by_bytes;   // strings, as method = "radix" orders them
} Ordering;

// ---- Keys

static int compare_collated(const void *a, const void *b, void *texts) {
    return collate(((const char **)texts)[*(const int32_t *)a], ((const char **)texts)[*(const int32_t *)b]);
}

static int compare_bytes(const void *a, const void *b, void *texts) {
    return strcmp(((const char **)texts)[*(const int32_t *)a], ((const char **)texts)[*(const int32_t *)b]);
}

static uint64_t byte_prefix(const char *text) {
    uint64_t prefix = 0;
    for (size_t i = 0; i < sizeof prefix; i++) prefix = prefix << 8 | (*text ? (unsigned char)*text++ : 0);
    return prefix;
}

// Only the distinct strings are sorted, and only those that begin alike are compared.
static void string_keys(Runtime *rt, Value x, bool by_bytes, uint64_t *keys) {
    const char *const *texts = strings(rt, x);
    const int32_t *first = first_occurrences(rt, x);
    int64_t length = length_of(x), count = 0;
    int32_t *distinct = SCRATCH(rt, int32_t, length);
    for (int32_t i = 0; i < length; i++) {
        if (first[i] != i || !texts[i]) continue;
        distinct[count++] = i;
    }
    EACH_TURN(rt, i, count, MANY_DEAR_TURNS, keys[i] = (by_bytes ? byte_prefix : collation_prefix)(texts[distinct[i]]));
    radix_sort(rt, keys, distinct, count);
    for (int64_t start = 0, end = 0; start < count; start = end) {
        while (end < count && keys[end] == keys[start]) end++;
        if (end - start > 1)
            qsort_r(distinct + start, (size_t)(end - start), sizeof *distinct,
                    by_bytes ? compare_bytes : compare_collated, (void *)texts);
    }
    for (int64_t i = 0; i < count; i++) keys[distinct[i]] = (uint64_t)i + 1;
    for (int64_t i = 0; i < length; i++) keys[i] = texts[i] ? keys[first[i]] : NA_KEY;
}

// Sorts `order` by the keys that it points to, and keeps the order of ties. Returns those keys, sorted.
static const uint64_t *sort_by_keys(Runtime *rt, const uint64_t *keys, int32_t *order, int64_t count) {
    uint64_t *sorted = SCRATCH(rt, uint64_t, count);
    for (int64_t i = 0; i < count; i++) sorted[i] = keys[order[i]];
    radix_sort(rt, sorted, order, count);
    return sorted;
}

static void complex_keys(Runtime *rt, Value x, uint64_t *keys) {
    const Complex *cells = complexes(rt, x);
    int64_t length = length_of(x), count = 0;
    int32_t *order = SCRATCH(rt, int32_t, length);
    for (int32_t i = 0; i < length; i++)
        if (!isnan(creal(cells[i])) && !isnan(cimag(cells[i]))) order[count++] = i;
    for (int64_t i = 0; i < length; i++) keys[i] = real_key(cimag(cells[i]) + 0.0);
    sort_by_keys(rt, keys, order, count);
    for (int64_t i = 0; i < length; i++) keys[i] = real_key(creal(cells[i]) + 0.0);
    sort_by_keys(rt, keys, order, count);
    for (int64_t i = 0; i < length; i++) keys[i] = NA_KEY;
    for (int64_t i = 0; i < count; i++)
        keys[order[i]] = i > 0 && cells[order[i]] == cells[order[i - 1]] ? keys[order[i - 1]] : (uint64_t)i + 1;
}

static int64_t sortable_length(Runtime *rt, Value x) {
    if (length_of(x) >= INT32_MAX) raise_unsupported(rt, "sorting a vector of 2^31 cells or more");
    return length_of(x);
}

FOR_EACH_INSTRUCTION_SET static void fill_keys(Runtime *rt, Value x, bool by_bytes, uint64_t *keys) {
    int64_t length = length_of(x);
    if (type_of(x) == T_REAL) {
        const double *cells = reals(rt, x);
        EACH_CELL(rt, i, length, keys[i] = real_key(cells[i] + 0.0) | -(uint64_t)(cells[i] != cells[i]));
    } else if (is_number(x)) {
        const int32_t *cells = integers(rt, x);
        EACH_CELL(rt, i, length, keys[i] = integer_key(cells[i]) | -(uint64_t)(cells[i] == NA_INT));
    } else if (is_string(x)) {
        string_keys(rt, x, by_bytes, keys);
    } else if (type_of(x) == T_COMPLEX) {
        complex_keys(rt, x, keys);
    } else if (length > 0) {
        raise_error(rt, "unimplemented type '%s' in 'orderVector1'\n", type_name(type_of(x)));
    }
}

static uint64_t *keys_of(Runtime *rt, Value x, bool by_bytes) {
    uint64_t *keys = SCRATCH(rt, uint64_t, sortable_length(rt, x));
    fill_keys(rt, x, by_bytes, keys);
    return keys;
}

// A class may say what it is sorted by, through xtfrm(), and then has as many elements as its length() says.
static bool has_proxy(Runtime *rt, Value x) { return has_class(x) && !is_unbound(find_method(rt, "xtfrm", x)); }

static int64_t element_count(Runtime *rt, Value x) {
    return has_proxy(rt, x) ? dispatched_length(rt, x) : length_of(x);
}

static Value sort_proxy(Runtime *rt, Value x) {
    if (!has_proxy(rt, x)) return x;
    Value proxy = CALL_BASE(rt, "xtfrm", x);
    if (length_of(proxy) != element_count(rt, x)) raise_error(rt, "xtfrm() must give one number for each element");
    return proxy;
}

// ---- Ordering

static int32_t *all_places(Runtime *rt, int64_t count) {
    int32_t *order = SCRATCH(rt, int32_t, count);
    EACH_CELL(rt, i, count, order[i] = (int32_t)i);
    return order;
}

// How many times each value occurs, from the least up, in each part of some integers.
typedef struct Tallies {
    int32_t *of; // NULL unless they lack NA and take few values, as group numbers do
    int32_t low, values;
    int parts;
} Tallies;

static Tallies tally(Runtime *rt, const int32_t *cells, int64_t count) {
    enum { MOST_VALUES = 1 << 16 };
    IntegerSpan span = integer_span(rt, cells, count);
    int64_t values = (int64_t)span.high - span.low + 1;
    if (count == 0 || count >= INT32_MAX || span.low == NA_INT || values > MOST_VALUES || values > count)
        return (Tallies){0};
    int parts = part_count(rt, count);
    int32_t *tallies = scratch_zeros(rt, parts * values, sizeof(int32_t));
    EACH_RANGE(rt, range, count, parts, {
        int32_t *own = tallies + range.part * values;
        for (int64_t i = range.start; i < range.end; i++) own[cells[i] - span.low]++;
    });
    return (Tallies){tallies, span.low, (int32_t)values, parts};
}

// Makes each tally the place where its cells go.
static void tallies_to_starts(Tallies tallies, bool decreasing) {
    for (int32_t i = 0, total = 0; i < tallies.values; i++) {
        for (int64_t part = 0; part < tallies.parts; part++) {
            int32_t *start = &tallies.of[part * tallies.values + (decreasing ? tallies.values - 1 - i : i)];
            total += *start;
            *start = total - *start;
        }
    }
}

// Places from 0.
typedef struct Order {
    int32_t *places; // NULL while all the cells stand as they are
    int64_t count;
} Order;

static bool order_by_counting(Runtime *rt, Value x, bool decreasing, Order *order) {
    if (!is_type_in(x, T_LOGICAL, T_INTEGER)) return false;
    const int32_t *cells = integers(rt, x), *before = order->places;
    if (before) {
        int32_t *arranged = SCRATCH(rt, int32_t, order->count);
        EACH_CELL(rt, i, order->count, arranged[i] = cells[before[i]]);
        cells = arranged;
    }
    Tallies tallies = tally(rt, cells, order->count);
    if (!tallies.of) return false;
    tallies_to_starts(tallies, decreasing);
    int32_t *after = order->places = SCRATCH(rt, int32_t, order->count);
    EACH_RANGE(rt, range, order->count, tallies.parts, {
        int32_t *next = tallies.of + range.part * tallies.values;
        for (int64_t i = range.start; i < range.end; i++)
            after[next[cells[i] - tallies.low]++] = before ? before[i] : (int32_t)i;
    });
    return true;
}

// Puts the keys of NA behind the others, where they would widen the range that the sort has to spread.
FOR_EACH_INSTRUCTION_SET static int64_t set_aside_missing(Runtime *rt, uint64_t *keys, int32_t *places, int64_t count) {
    uint64_t missing = 0;
    FOLD_CELLS(rt, i, count, reduction(+ : missing), missing += (keys[i] & ~(keys[i] + 1)) >> 63);
    if (!missing) return count;
    int32_t *absent = places ? SCRATCH(rt, int32_t, (int64_t)missing + 1) : NULL;
    int64_t present = 0;
    for (int64_t i = 0; i < count; i++) {
        if (places) absent[i - present] = places[present] = places[i];
        present += (keys[present] = keys[i]) != NA_KEY;
    }
    if (places) memcpy(places + present, absent, missing * sizeof *places);
    return present;
}

static void move_missing_to_front(Runtime *rt, Order order, int64_t present) {
    int64_t missing = order.count - present;
    int32_t *absent = memcpy(SCRATCH(rt, int32_t, missing), order.places + present, (size_t)missing * sizeof *absent);
    memmove(order.places + missing, order.places, (size_t)present * sizeof *absent);
    memcpy(order.places, absent, (size_t)missing * sizeof *absent);
}

// Sorts the order by x, and keeps that of ties.
static void order_by(Runtime *rt, Value x, Ordering how, Order *order) {
    x = sort_proxy(rt, x);
    if (length_of(x) < order->count) raise_error(rt, "length() must give the same number each time");
    if (order_by_counting(rt, x, how.decreasing, order)) return;
    const int32_t *before = order->places;
    if (!before) order->places = all_places(rt, order->count < INT32_MAX ? order->count : 0);
    Scope scope = scope_open(rt);
    uint64_t *keys = keys_of(rt, x, how.by_bytes), *sorted = before ? SCRATCH(rt, uint64_t, order->count) : keys;
    if (before) EACH_CELL(rt, i, order->count, sorted[i] = keys[before[i]]);
    int64_t present = set_aside_missing(rt, sorted, order->places, order->count);
    if (how.decreasing) EACH_CELL(rt, i, present, sorted[i] = ~sorted[i]);
    radix_sort(rt, sorted, order->places, present);
    if (how.na_last == NA_INT) order->count = present;
    if (!how.na_last && present < order->count) move_missing_to_front(rt, *order, present);
    scope_close(rt, scope);
}

static Value positions_value(Runtime *rt, Order order) {
    Value result = vector_new(rt, T_INTEGER, order.count);
    int32_t *positions = ints_mut(rt, result);
    EACH_CELL(rt, i, order.count, positions[i] = order.places[i] + 1);
    return result;
}

static bool orders_by_bytes(const Call *call, int index) {
    static const char *const methods[] = {"radix", "auto", "shell", "quick", NULL};
    return !is_missing(call->args[index]) && choice_argument(call, index, methods) == 0;
}

static Value order(Call *call) {
    Runtime *rt = call->rt;
    Value decreasing = call->args[2];
    int64_t length = call->dot_count ? element_count(rt, call->dots[0]) : 0;
    for (int k = 0; k < call->dot_count; k++) {
        if (!is_vector(call->dots[k]) && !is_null(call->dots[k])) raise_error(rt, "argument %d is not a vector", k + 1);
        if (element_count(rt, call->dots[k]) != length) raise_error(rt, "argument lengths differ");
    }
    if (length_of(decreasing) != 1 && length_of(decreasing) != call->dot_count) raise_invalid_argument(call, 2);
    Order places = {NULL, length};
    for (int k = call->dot_count - 1; k >= 0; k--) {
        int32_t downward = logicals(rt, decreasing)[k % length_of(decreasing)];
        if (downward == NA_INT) raise_error(rt, "'decreasing' must be TRUE or FALSE");
        Ordering how = {downward, as_logical(rt, call->args[1]), orders_by_bytes(call, 3)};
        order_by(rt, call->dots[k], how, &places);
    }
    return positions_value(rt, places);
}

// UNBOUND where x does not suit.
static Value sorted_by_counting(Runtime *rt, Value x, bool decreasing) {
    Tallies tallies = type_of(x) == T_REAL ? (Tallies){0} : tally(rt, integers(rt, x), length_of(x));
    if (!tallies.of) return UNBOUND;
    tallies_to_starts(tallies, decreasing);
    Value result = vector_new(rt, type_of(x), length_of(x));
    int32_t *cells = ints_mut(rt, result), end = (int32_t)length_of(x);
    for (int32_t i = 0; i < tallies.values; i++) {
        int32_t offset = decreasing ? i : tallies.values - 1 - i, start = tallies.of[offset];
        EACH_CELL(rt, k, end - start, cells[start + k] = tallies.low + offset);
        end = start;
    }
    return result;
}

// With no names to carry along and NA dropped, the keys themselves give the result.
FOR_EACH_INSTRUCTION_SET static Value sorted_numbers(Runtime *rt, Value x, bool decreasing) {
    Value result = sorted_by_counting(rt, x, decreasing);
    if (!is_unbound(result)) return result;
    Value room = vector_new(rt, T_REAL, sortable_length(rt, x));
    uint64_t *keys = cells_mut(rt, room), flip = decreasing ? UINT64_MAX : 0;
    fill_keys(rt, x, false, keys);
    int64_t count = set_aside_missing(rt, keys, NULL, length_of(x));
    if (decreasing) EACH_CELL(rt, i, count, keys[i] = ~keys[i]);
    radix_sort(rt, keys, NULL, count);
    result = type_of(x) == T_REAL && count == length_of(x) ? room : vector_new(rt, type_of(x), count);
    void *cells = cells_mut(rt, result);
    if (type_of(x) == T_REAL)
        EACH_CELL(rt, i, count, ((double *)cells)[i] = real_of_key(keys[i] ^ flip));
    else
        EACH_CELL(rt, i, count, ((int32_t *)cells)[i] = integer_of_key(keys[i] ^ flip));
    return result;
}

// A partial sort promises less than a whole one, so it is given the whole one unless selection is much the quicker.
static bool is_worth_selecting(Runtime *rt, Value x, Value partial) {
    enum { LEAST_LENGTH = 1000, MOST_PLACES = 10 };
    if (type_of(x) != T_REAL || length_of(x) < LEAST_LENGTH || !is_number(partial) || length_of(partial) > MOST_PLACES)
        return false;
    const double *places = reals(rt, partial);
    for (int64_t k = 0; k < length_of(partial); k++)
        if (!(places[k] >= 1 && places[k] <= (double)length_of(x)) || places[k] != floor(places[k])) return false;
    return !as_logical(rt, CALL_BASE(rt, "anyNA", x));
}

static Value sort(Call *call) {
    Runtime *rt = call->rt;
    Value x = call->args[0];
    if (type_of(call->args[1]) != T_LOGICAL || length_of(call->args[1]) != 1)
        raise_error(rt, "'decreasing' must be a length-1 logical vector.\nDid you intend to set 'partial'?");
    if (is_null(x)) return NIL;
    if (!is_atomic(x) && !has_class(x)) raise_error(rt, "'x' must be atomic");
    int32_t na_last = is_missing(call->args[2]) ? NA_INT : as_logical(rt, call->args[2]);
    Ordering how = {flag_argument(call, 1), na_last, orders_by_bytes(call, 4)};
    bool with_index = flag_argument(call, 5);
    if (!is_null(call->args[3]) && !has_class(x)) x = bare_copy(rt, x);
    if (is_bare(x) && !how.decreasing && !with_index && is_worth_selecting(rt, x, call->args[3]))
        return CALL_BASE(rt, ".arrangedAround", x, CALL_BASE(rt, "sort", call->args[3]));
    if (is_number(x) && is_bare(x) && na_last == NA_INT && !with_index) return sorted_numbers(rt, x, how.decreasing);
    if (with_index && na_last == NA_INT) x = CALL_BASE(rt, "[", x, CALL_BASE(rt, "!", CALL_BASE(rt, "is.na", x)));
    Order places = {NULL, element_count(rt, x)};
    order_by(rt, x, how, &places);
    Value positions = positions_value(rt, places);
    Value sorted = CALL_BASE(rt, "[", x, positions);
    return with_index ? LIST_OF(rt, {"x", sorted}, {"ix", positions}) : sorted;
}

// Whether no number is NA or above the next. It stops soon after the first that is.
FOR_EACH_INSTRUCTION_SET static bool plainly_rises(Runtime *rt, const double *x, int64_t count) {
    double faults = 0;
    for (int64_t start = 1, run = 64; start < count && faults == 0; start += run, run *= 4) {
        const double *at = x + start;
        FOLD_CELLS(rt, i, smaller(count - start, run), reduction(+ : faults), faults += at[i - 1] <= at[i] ? 0.0 : 1.0);
    }
    return faults == 0;
}

static Value is_unsorted(Call *call) {
    Runtime *rt = call->rt;
    Value x = sort_proxy(rt, call->args[0]);
    bool skips_na = flag_argument(call, 1), strictly = flag_argument(call, 2), unsorted = false;
    if (length_of(x) <= 1) return logical_value(0);
    if (!is_atomic(x)) return logical_value(NA_INT);
    if (is_number(x) && !strictly && plainly_rises(rt, reals(rt, x), length_of(x))) return logical_value(0);
    const uint64_t *keys = keys_of(rt, x, false);
    uint64_t previous = 0;
    for (int64_t i = 0; i < length_of(x); i++) {
        if (keys[i] == NA_KEY && !skips_na) return logical_value(NA_INT);
        if (keys[i] == NA_KEY) continue;
        unsorted |= keys[i] < previous + strictly;
        previous = keys[i];
    }
    return logical_value(unsorted);
}

// ---- Ranks

typedef enum Ties { TIES_AVERAGE, TIES_FIRST, TIES_LAST, TIES_MAX, TIES_MIN } Ties;

// Of the place `at` among the ties that fill the places from `start` up to `end`.
static inline double tied_rank(Ties ties, int64_t start, int64_t end, int64_t at) {
    switch (ties) {
    case TIES_FIRST: return (double)(at + 1);
    case TIES_LAST: return (double)(start + end - at);
    case TIES_MAX: return (double)end;
    case TIES_MIN: return (double)(start + 1);
    default: return (double)(start + 1 + end) / 2;
    }
}

// The ranks of values that are not NA.
static Value rank(Call *call) {
    static const char *const methods[] = {"average", "first", "last", "max", "min", NULL};
    Runtime *rt = call->rt;
    Ties ties = choice_argument(call, 1, methods);
    Value x = sort_proxy(rt, call->args[0]);
    int64_t count = length_of(x);
    uint64_t *keys = keys_of(rt, x, false);
    int32_t *order = all_places(rt, count);
    radix_sort(rt, keys, order, count);
    Value result = vector_new(rt, T_REAL, count);
    double *ranks = reals_mut(rt, result);
    int parts = part_count(rt, count);
    EACH_RANGE(rt, range, count, parts, {
        // A run of ties belongs to the part in which it begins.
        int64_t start = range.start;
        while (start > 0 && start < range.end && keys[start] == keys[start - 1]) start++;
        for (int64_t end = start; start < range.end; start = end) {
            while (end < count && keys[end] == keys[start]) end++;
            for (int64_t at = start; at < end; at++) ranks[order[at]] = tied_rank(ties, start, end, at);
        }
    });
    return ties == TIES_AVERAGE ? result : coerce(rt, result, T_INTEGER);
}

BUILTINS(sort) = {
    {"sort", "x, decreasing = FALSE, na.last = NA, partial = NULL, method = .optional, index.return = FALSE", sort,
     GENERIC, "The elements in order, without NA unless na.last says where they go.", "sort(c(b = 3, a = 1, c = NA))"},
    {"order", "..., na.last = TRUE, decreasing = FALSE, method = .optional", order, 0,
     "The permutation that sorts the first vector, with ties broken by the next ones and then left as they stand.",
     "order(c(2, 1, 2), c(9, 5, 3))"},
    {"is.unsorted", "x, na.rm = FALSE, strictly = FALSE", is_unsorted, 0,
     "Whether some element is below the one before.", "is.unsorted(c(1, 3, 2))"},
    {".rank", "x, ties.method", rank, 0},
    {0},
};
