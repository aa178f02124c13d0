// Sums and counts by group, and the broadcast under sweep() and outer().
#include <string.h>

#include "library/arithmetic/compute.h"
#include "library/vectors/lazy.h"

// The `count` by ncol(x) sums of the rows of x by their group's number. A single number stands for a column of it.
static Value group_sums(Runtime *rt, Value x, Value groups, int64_t count) {
    bool is_empty = length_of(groups) == 0 || length_of(x) == 0 || count == 0;
    if (!is_empty && (should_defer(rt, x) || should_defer(rt, groups)))
        return deferred_group_sums(rt, x, groups, count);
    Value result = vector_zeros(rt, T_REAL, cell_count(rt, count, cols_of(x)));
    set_matrix_shape(rt, result, count, cols_of(x));
    if (is_empty) return result;
    Tile rows = tile_of_matrix(reals(rt, length_of(x) == 1 ? recycled(rt, x, length_of(groups)) : x), length_of(groups),
                               cols_of(x));
    KernelState state;
    kernel_state_reset(&state);
    engine_kernels(rt)->add_by_group(&state, tile_of_matrix(reals_mut(rt, result), count, cols_of(x)), rows,
                                     integers(rt, groups));
    return result;
}

static Value sum_by_group(Call *call) {
    Value x = call->args[0], groups = call->args[1];
    if (!is_number(x)) raise_invalid_argument(call, 0);
    if (!is_number(groups) || (length_of(x) != 1 && rows_of(x) != length_of(groups))) raise_invalid_argument(call, 1);
    return group_sums(call->rt, x, groups, count_argument(call, 2));
}

static Value group_limit(Call *call) {
    return count_value(is_number(call->args[0]) ? deferred_group_limit(call->args[0]) : 0);
}

static Value tabulate(Call *call) {
    Runtime *rt = call->rt;
    Value bins = call->args[0];
    if (!is_type_in(bins, T_INTEGER, T_REAL)) raise_error(rt, "'bin' must be numeric or a factor");
    bins = converted(rt, bins, T_INTEGER);
    int64_t count = 1;
    if (!is_missing(call->args[1]))
        count = count_argument(call, 1);
    else if (length_of(bins) > 0)
        count = (int64_t)fmax(1, as_real(rt, compute_reduce(rt, REDUCE_MAX, MARGIN_ALL, true, bins)));
    if (count > INT32_MAX) raise_error(rt, "attempt to make a table with >= 2^31 elements");
    return without_dim(rt, compute_unary(rt, UNARY_AS_INTEGER, group_sums(rt, real_value(1), bins, count)));
}

// An array of these extents, filled with rep(x, each = each). A large one takes no memory.
static Value spread(Call *call) {
    Runtime *rt = call->rt;
    if (!is_vector(call->args[0])) raise_invalid_argument(call, 0);
    const int32_t *extents = integers(rt, call->args[2]);
    int64_t length = 1;
    for (int64_t axis = 0; axis < length_of(call->args[2]); axis++) length = cell_count(rt, length, extents[axis]);
    int64_t each = count_argument(call, 1);
    Value result = repeated(rt, call->args[0], each > 0 ? each : 1, length);
    assign_dim(rt, result, call->args[2]);
    return result;
}

static bool is_small_and_plain(Runtime *rt, Value x) {
    return is_number(x) && !has_class(x) && length_of(x) > 0 && !should_defer(rt, x);
}

// sweep() by columns, where FUN is + - * or / and x is small, without repeating STATS. NULL in any other case.
static Value swept_at_once(Call *call) {
    Runtime *rt = call->rt;
    Value x = call->args[0], margin = call->args[1], stats = call->args[2], function = call->args[3];
    if (!is_small_and_plain(rt, x) || !is_small_and_plain(rt, stats) || !is_small_and_plain(rt, margin)) return NIL;
    if (!is_matrix(x) || length_of(stats) != cols_of(x) || length_of(margin) != 1 || reals(rt, margin)[0] != 2)
        return NIL;
    for (BinaryOp op = BINARY_ADD; op <= BINARY_DIVIDE && is_object_of(function, T_BUILTIN); op++)
        if (strcmp(as_builtin(function)->row->name, binary_name(op)) == 0 &&
            binary_type(op, type_of(x), type_of(stats)) == T_REAL)
            return with_attributes_of(rt, compute_by_columns(rt, op, x, stats), x);
    return NIL;
}

BUILTINS(groups) = {
    {"tabulate", "bin, nbins = max(1L, bin, na.rm = TRUE)", tabulate, 0,
     "How often each of the numbers from 1 to nbins occurs.", "tabulate(c(1, 3, 3), 4)"},
    {".groupSums", "x, groups, count", sum_by_group},
    {".groupLimit", "groups", group_limit},
    {".sweptAtOnce", "x, MARGIN, STATS, FUN", swept_at_once},
    {".spread", "x, each, dim", spread},
    {0},
};
