// The loops of Reduce() and sequence(), whose steps are too small to be taken in the language.
#include "frontend/vm.h"
#include "library/vectors/cells.h"

// Gives the last result, or with `accumulate` a list of them all in the order of x. `init` is a list of at most one.
static Value fold(Call *call) {
    Runtime *rt = call->rt;
    Value f = function_argument(call, 0), x = call->args[1], init = call->args[2];
    if (!is_vector(x) || !is_list(init) || length_of(x) + length_of(init) == 0) raise_invalid_argument(call, 1);
    bool right = flag_argument(call, 3), accumulate = flag_argument(call, 4), has_init = length_of(init) > 0;
    int64_t length = length_of(x), count = length + has_init;
    Value results = vector_new(rt, T_LIST, accumulate ? count : 1), latest = NIL;
    for (int64_t step = 0; step < count; step++) {
        Scope scope = scope_open(rt);
        int64_t taken = step - has_init, place = !accumulate ? 0 : right ? count - 1 - step : step;
        Value next = taken < 0 ? list_at(init, 0) : element_at(rt, x, right ? length - 1 - taken : taken);
        if (step > 0) next = call_function(rt, f, right ? ARGUMENTS(next, latest) : ARGUMENTS(latest, next));
        list_set(rt, results, place, next);
        latest = list_at(results, place);
        scope_close(rt, scope);
        check_interrupt(rt);
    }
    return accumulate ? results : latest;
}

static Value sequences(Call *call) {
    Runtime *rt = call->rt;
    int64_t count = length_of(call->args[0]), total = 0;
    for (int i = 1; count > 0 && i < 3; i++) count = larger(length_of(call->args[i]), count);
    const int32_t *sizes = recycled_cells(rt, call->args[0], T_INTEGER, count);
    const int32_t *from = recycled_cells(rt, call->args[1], T_INTEGER, count);
    const int32_t *by = recycled_cells(rt, call->args[2], T_INTEGER, count);
    for (int64_t k = 0; k < count; total += sizes[k++]) {
        if (sizes[k] < 0) raise_error(rt, "'lengths' must be a vector of non-negative integers");
        if (sizes[k] == 0) continue;
        if (from[k] == NA_INT || (sizes[k] > 1 && by[k] == NA_INT))
            raise_error(rt, "'%s' contains NAs", from[k] == NA_INT ? "from" : "by");
        int64_t last = from[k] + (int64_t)(sizes[k] - 1) * by[k];
        if (last <= NA_INT || last > INT32_MAX)
            raise_error(rt, "'from + (nvec - 1) * by' results in NAs produced by integer overflow");
    }
    Value result = vector_new(rt, T_INTEGER, total);
    int32_t *out = ints_mut(rt, result);
    for (int64_t k = 0; k < count; k++)
        for (int64_t i = 0, size = sizes[k], first = from[k], step = by[k]; i < size; i++)
            *out++ = (int32_t)(first + i * step);
    return result;
}

BUILTINS(fold) = {
    {".fold", "f, x, init, right, accumulate", fold},
    {"sequence", "nvec, from = 1L, by = 1L", sequences, 0, "Sequences of these lengths, one after another.",
     "sequence(c(2, 3))"},
    {0},
};
