// Cutting a vector into groups by a factor's codes.
#include "library/vectors/cells.h"

// A counting sort lines up each group's places.
static Value split_by_codes(Call *call) {
    Runtime *rt = call->rt;
    Value x = call->args[0], names = names_of(rt, x);
    if (!is_vector(x)) raise_error(rt, "first argument must be a vector");
    const int32_t *codes = integers(rt, call->args[1]);
    int64_t length = length_of(x), groups = count_argument(call, 2);
    if (length_of(call->args[1]) != length) raise_invalid_argument(call, 1);
    int64_t *ends = scratch_zeros(rt, groups + 2, sizeof *ends), *places = SCRATCH(rt, int64_t, length);
    for (int64_t i = 0; i < length; i++) {
        if (codes[i] == NA_INT) continue;
        if (codes[i] < 1 || codes[i] > groups) raise_error(rt, "factor has bad level");
        ends[codes[i] + (int64_t)1]++;
    }
    for (int64_t group = 1; group <= groups; group++) ends[group + 1] += ends[group];
    for (int64_t i = 0; i < length; i++)
        if (codes[i] != NA_INT) places[ends[codes[i]]++] = i;
    Value result = vector_new(rt, T_LIST, groups);
    for (int64_t group = 0; group < groups; group++) {
        int64_t start = ends[group], count = ends[group + 1] - start;
        Value part = boxed(rt, gather(rt, x, places + start, count));
        if (!is_null(names)) attr_set(rt, part, SYM(rt, names), gather(rt, names, places + start, count));
        list_set(rt, result, group, part);
    }
    return result;
}

// The interval of `breaks` that holds each number, from 1, or NA.
static Value bincode(Call *call) {
    Runtime *rt = call->rt;
    const double *x = reals(rt, call->args[0]), *breaks = reals(rt, call->args[1]);
    int64_t last = length_of(call->args[1]) - 1;
    if (last < 1) raise_invalid_argument(call, 1);
    bool right = flag_argument(call, 2), closed = flag_argument(call, 3);
    Value result = vector_new(rt, T_INTEGER, length_of(call->args[0]));
    int32_t *codes = ints_mut(rt, result);
    for (int64_t i = 0; i < length_of(result); i++) {
        int64_t low = 0;
        for (int64_t count = last; count > 1; count -= count / 2) {
            double middle = breaks[low + count / 2];
            low += (right ? x[i] > middle : x[i] >= middle) ? count / 2 : 0;
        }
        bool inside = x[i] >= breaks[0] && x[i] <= breaks[last] && (closed || x[i] != breaks[right ? 0 : last]);
        codes[i] = inside ? (int32_t)low + 1 : NA_INT;
    }
    return result;
}

BUILTINS(split) = {
    {".splitByCodes", "x, f, groups", split_by_codes},
    {".bincode", "x, breaks, right = TRUE, include.lowest = FALSE", bincode},
    {0},
};
