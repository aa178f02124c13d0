// sort(), order() and rank(). Every type is turned into keys for one radix sort.
#include <complex.h>
#include <stdlib.h>
#include <string.h>

#include "frontend/vm.h"
#include "library/vectors/collate.h"
#include "library/vectors/lookup.h"
#include "library/vectors/radix.h"
#include "library/vectors/shape.h"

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

// Only the distinct strings are sorted, and only those that begin alike are compared.
static void string_keys(Runtime *rt, Value x, bool by_bytes, uint64_t *keys) {
    const char *const *texts = strings(rt, x);
    const int32_t *first = first_occurrences(rt, x);
    int64_t length = length_of(x), count = 0;
    int32_t *distinct = SCRATCH(rt, int32_t, length);
    for (int32_t i = 0; i < length; i++) {
        if (first[i] != i || !texts[i]) continue;
        keys[count] = by_bytes ? 0 : collation_prefix(texts[i]);
        distinct[count++] = i;
    }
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

static uint64_t *keys_of(Runtime *rt, Value x, bool by_bytes) {
    int64_t length = length_of(x);
    if (length >= INT32_MAX) raise_unsupported(rt, "sorting a vector of 2^31 cells or more");
    uint64_t *keys = SCRATCH(rt, uint64_t, length);
    if (type_of(x) == T_REAL) {
        const double *cells = reals(rt, x);
        for (int64_t i = 0; i < length; i++) keys[i] = isnan(cells[i]) ? NA_KEY : real_key(cells[i] + 0.0);
    } else if (is_number(x)) {
        const int32_t *cells = integers(rt, x);
        for (int64_t i = 0; i < length; i++) keys[i] = cells[i] == NA_INT ? NA_KEY : integer_key(cells[i]);
    } else if (is_string(x)) {
        string_keys(rt, x, by_bytes, keys);
    } else if (type_of(x) == T_COMPLEX) {
        complex_keys(rt, x, keys);
    } else if (length > 0) {
        raise_error(rt, "unimplemented type '%s' in 'orderVector1'\n", type_name(type_of(x)));
    }
    return keys;
}

// What x is sorted by: a class may say, through xtfrm().
static Value sort_proxy(Runtime *rt, Value x) {
    if (!has_class(x) || is_unbound(find_method(rt, "xtfrm", x))) return x;
    Value proxy = CALL_BASE(rt, "xtfrm", x);
    if (length_of(proxy) != length_of(x)) raise_error(rt, "xtfrm() must give one number for each element");
    return proxy;
}

// ---- Ordering

static int32_t *all_places(Runtime *rt, int64_t count) {
    int32_t *order = SCRATCH(rt, int32_t, count);
    for (int32_t i = 0; i < count; i++) order[i] = i;
    return order;
}

// A counting sort, for integers without NA that take few values, as group numbers do. Returns false for any others.
static bool order_by_counting(Runtime *rt, Value x, bool decreasing, int32_t *order, int64_t count) {
    enum { MOST_VALUES = 1 << 16 };
    if (!is_type_in(x, T_LOGICAL, T_INTEGER) || count == 0 || length_of(x) >= INT32_MAX) return false;
    const int32_t *cells = integers(rt, x);
    int32_t low = INT32_MAX, high = NA_INT, length = (int32_t)length_of(x);
#pragma omp simd reduction(min : low) reduction(max : high)
    for (int32_t i = 0; i < length; i++) {
        low = cells[i] < low ? cells[i] : low;
        high = cells[i] > high ? cells[i] : high;
    }
    int64_t values = (int64_t)high - low + 1;
    if (low == NA_INT || values > MOST_VALUES || values > count) return false;
    int32_t *next = scratch_zeros(rt, values, sizeof(int32_t)), *before = SCRATCH(rt, int32_t, count), total = 0;
    for (int64_t i = 0; i < count; i++) next[cells[before[i] = order[i]] - low]++;
    for (int64_t i = 0; i < values; i++) {
        int32_t *start = &next[decreasing ? values - 1 - i : i];
        total += *start;
        *start = total - *start;
    }
    for (int64_t i = 0; i < count; i++) order[next[cells[before[i]] - low]++] = before[i];
    return true;
}

// Refines `order`, of `count` places, by x. Returns how many places are left.
static int64_t order_by(Runtime *rt, Value x, Ordering how, int32_t *order, int64_t count) {
    x = sort_proxy(rt, x);
    if (order_by_counting(rt, x, how.decreasing, order, count)) return count;
    Scope scope = scope_open(rt);
    const uint64_t *keys = keys_of(rt, x, how.by_bytes);
    uint64_t *sorted = SCRATCH(rt, uint64_t, count), flip = how.decreasing ? UINT64_MAX : 0;
    int64_t kept = 0;
    for (int64_t i = 0; i < count; i++) {
        uint64_t key = keys[order[i]];
        if (key == NA_KEY && how.na_last == NA_INT) continue;
        sorted[kept] = key != NA_KEY ? key ^ flip : how.na_last ? NA_KEY : 0;
        order[kept++] = order[i];
    }
    radix_sort(rt, sorted, order, kept);
    scope_close(rt, scope);
    return kept;
}

static Value positions_value(Runtime *rt, const int32_t *order, int64_t count) {
    Value result = vector_new(rt, T_INTEGER, count);
    int32_t *positions = ints_mut(rt, result);
    for (int64_t i = 0; i < count; i++) positions[i] = order[i] + 1;
    return result;
}

static bool orders_by_bytes(const Call *call, int index) {
    static const char *const methods[] = {"radix", "auto", "shell", "quick", NULL};
    return !is_missing(call->args[index]) && choice_argument(call, index, methods) == 0;
}

static Value order(Call *call) {
    Runtime *rt = call->rt;
    Value decreasing = call->args[2];
    int64_t length = call->dot_count ? length_of(call->dots[0]) : 0, count = length;
    for (int k = 0; k < call->dot_count; k++) {
        if (!is_vector(call->dots[k]) && !is_null(call->dots[k])) raise_error(rt, "argument %d is not a vector", k + 1);
        if (length_of(call->dots[k]) != length) raise_error(rt, "argument lengths differ");
    }
    if (length_of(decreasing) != 1 && length_of(decreasing) != call->dot_count) raise_invalid_argument(call, 2);
    int32_t *places = all_places(rt, length < INT32_MAX ? length : 0);
    for (int k = call->dot_count - 1; k >= 0; k--) {
        int32_t downward = logicals(rt, decreasing)[k % length_of(decreasing)];
        if (downward == NA_INT) raise_error(rt, "'decreasing' must be TRUE or FALSE");
        Ordering how = {downward, as_logical(rt, call->args[1]), orders_by_bytes(call, 3)};
        count = order_by(rt, call->dots[k], how, places, count);
    }
    return positions_value(rt, places, count);
}

// With no names to carry along and NA dropped, the keys themselves give the result.
static Value sorted_numbers(Runtime *rt, Value x, bool decreasing) {
    uint64_t *keys = keys_of(rt, x, false);
    int64_t length = length_of(x), count = 0;
    for (int64_t i = 0; i < length; i++) {
        keys[count] = keys[i];
        count += keys[i] != NA_KEY;
    }
    radix_sort(rt, keys, NULL, count);
    Value result = vector_new(rt, type_of(x), count);
    int64_t first = decreasing ? count - 1 : 0, step = decreasing ? -1 : 1;
    if (type_of(x) == T_REAL) {
        double *cells = reals_mut(rt, result);
        for (int64_t i = 0; i < count; i++) cells[i] = real_of_key(keys[first + i * step]);
    } else {
        int32_t *cells = ints_mut(rt, result);
        for (int64_t i = 0; i < count; i++) cells[i] = integer_of_key(keys[first + i * step]);
    }
    return result;
}

// A partial sort promises less than a whole one, so it is given the whole one.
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
    if (is_number(x) && is_bare(x) && na_last == NA_INT && !with_index) return sorted_numbers(rt, x, how.decreasing);
    if (with_index && na_last == NA_INT) x = CALL_BASE(rt, "[", x, CALL_BASE(rt, "!", CALL_BASE(rt, "is.na", x)));
    int32_t *places = all_places(rt, length_of(x) < INT32_MAX ? length_of(x) : 0);
    Value positions = positions_value(rt, places, order_by(rt, x, how, places, length_of(x)));
    Value sorted = CALL_BASE(rt, "[", x, positions);
    return with_index ? LIST_OF(rt, {"x", sorted}, {"ix", positions}) : sorted;
}

static Value is_unsorted(Call *call) {
    Runtime *rt = call->rt;
    Value x = sort_proxy(rt, call->args[0]);
    bool skips_na = flag_argument(call, 1), strictly = flag_argument(call, 2), unsorted = false;
    if (length_of(x) <= 1) return logical_value(0);
    if (!is_atomic(x)) return logical_value(NA_INT);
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
    int64_t count = length_of(call->args[0]);
    uint64_t *keys = keys_of(rt, sort_proxy(rt, call->args[0]), false);
    int32_t *order = all_places(rt, count);
    radix_sort(rt, keys, order, count);
    Value result = vector_new(rt, T_REAL, count);
    double *ranks = reals_mut(rt, result);
    for (int64_t start = 0, end = 0; start < count; start = end) {
        while (end < count && keys[end] == keys[start]) end++;
        for (int64_t at = start; at < end; at++) ranks[order[at]] = tied_rank(ties, start, end, at);
    }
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
