// Turning a list of results into a vector or an array, as sapply() does.
#include "frontend/vm.h"
#include "library/vectors/lazy.h"
#include "library/vectors/shape.h"

// The length that all items have, or -1.
static int64_t common_length(Runtime *rt, Value list) {
    int64_t length = dispatched_length(rt, list_at(list, 0));
    for (int64_t i = 1; i < length_of(list); i++)
        if (dispatched_length(rt, list_at(list, i)) != length) return -1;
    return length;
}

// The dim that all items have, or NULL.
static Value common_dim(Runtime *rt, Value list) {
    Value dim = attr_get(rt, list_at(list, 0), SYM(rt, dim));
    for (int64_t i = 1; i < length_of(list) && !is_null(dim); i++)
        if (!values_identical(rt, dim, attr_get(rt, list_at(list, i), SYM(rt, dim)))) return NIL;
    return dim;
}

static void label_stack(Runtime *rt, Value stack, Value inner_dimnames, Value outer_names) {
    if (is_null(inner_dimnames) && is_null(outer_names)) return;
    if (is_null(inner_dimnames)) inner_dimnames = vector_new(rt, T_LIST, extents_of(rt, stack).rank - 1);
    assign_dimnames(rt, stack, CALL_BASE(rt, "c", inner_dimnames, list_of_one(rt, outer_names)));
}

static Value simplify(Call *call) {
    Runtime *rt = call->rt;
    Value list = call->args[0];
    if (!is_list(list) || length_of(list) == 0) return list;
    int64_t length = common_length(rt, list), count = length_of(list);
    if (length < 1) return list;
    Value cells = length > 1 ? lazy_columns(rt, list) : UNBOUND;
    if (is_unbound(cells)) cells = CALL_BASE(rt, "unlist", list, logical_value(0), logical_value(length == 1));
    if (length_of(cells) != length * count) return list;
    if (length == 1) return cells;
    Value stack = bare_copy(rt, factor_labels(rt, cells)), first = list_at(list, 0);
    Value dim = flag_argument(call, 1) ? common_dim(rt, list) : NIL;
    if (is_null(dim)) {
        Value row_names = names_of(rt, first);
        set_matrix_shape(rt, stack, length, count);
        label_stack(rt, stack, is_null(row_names) ? NIL : list_of_one(rt, row_names), names_of(rt, list));
    } else {
        assign_dim(rt, stack, CALL_BASE(rt, "c", dim, count_value(count)));
        label_stack(rt, stack, dimnames_of(rt, first), names_of(rt, list));
    }
    return stack;
}

BUILTINS(simplify) = {
    {"simplify2array", "x, higher = TRUE", simplify, 0,
     "A list of items of one length as a vector, a matrix or, with `higher`, an array with one more axis than they.",
     "simplify2array(list(1:2, 3:4))"},
    {0},
};
