// Whether a data frame's rows have names. The numbers 1:n usually stand for none, but rows that were chosen keep
// theirs, so as.matrix(head(x)) has row names where as.matrix(x) has not. As in R, no other function can tell the two
// apart, so the mark is a flag of the vector and not an attribute.
#include "frontend/builtin.h"

static Value with_chosen_rows(Call *call) {
    Runtime *rt = call->rt;
    Value x = own_argument(call, 0), rows = attr_get(rt, x, SYM(rt, row_names));
    if (type_of(rows) != T_INTEGER) return x;
    rows = shallow_copy(rt, rows);
    as_object(rows)->flags |= OBJECT_ROWS_CHOSEN;
    attr_set(rt, x, SYM(rt, row_names), rows);
    return x;
}

static Value has_row_names(Call *call) {
    Value rows = attr_get(call->rt, call->args[0], SYM(call->rt, row_names));
    if (length_of(rows) == 0) return logical_value(false);
    if (type_of(rows) != T_INTEGER || (is_object(rows) && (as_object(rows)->flags & OBJECT_ROWS_CHOSEN)))
        return logical_value(true);
    const int32_t *numbers = integers(call->rt, rows);
    for (int64_t i = 0; i < length_of(rows); i++)
        if (numbers[i] != i + 1) return logical_value(true);
    return logical_value(false);
}

BUILTINS(row_names) = {
    {".withChosenRows", "x", with_chosen_rows},
    {".hasRowNames", "x", has_row_names},
    {0},
};
