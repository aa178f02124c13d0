// Whether a data frame's rows have names. The numbers 1:n usually stand for none, but rows that were chosen keep
// theirs, so as.matrix(head(x)) has row names where as.matrix(x) has not. As in R, no other function can tell the two
// apart, so the mark is a flag of the vector and not an attribute.
#include "library/vectors/lazy.h"
#include "runtime/loops.h"

static Value with_chosen_rows(Call *call) {
    Runtime *rt = call->rt;
    Value x = own_argument(call, 0), rows = attr_get(rt, x, SYM(rt, row_names));
    if (type_of(rows) != T_INTEGER) return x;
    rows = shallow_copy(rt, rows);
    as_object(rows)->flags |= OBJECT_ROWS_CHOSEN;
    attr_set(rt, x, SYM(rt, row_names), rows);
    return x;
}

FOR_EACH_INSTRUCTION_SET static Value has_row_names(Call *call) {
    Value rows = attr_get(call->rt, call->args[0], SYM(call->rt, row_names));
    if (length_of(rows) == 0) return logical_value(false);
    if (type_of(rows) != T_INTEGER || (is_object(rows) && (as_object(rows)->flags & OBJECT_ROWS_CHOSEN)))
        return logical_value(true);
    Places run;
    if (is_symbolic_run(rows, &run)) return logical_value(run.start != 0);
    const int32_t *numbers = integers(call->rt, rows);
    int32_t differences = numbers[0] ^ 1;
    if (!differences)
        FOLD_CELLS(call->rt, i, length_of(rows),
                   reduction(| : differences), differences |= numbers[i] ^ (int32_t)(i + 1));
    return logical_value(differences != 0);
}

BUILTINS(row_names) = {
    {".withChosenRows", "x", with_chosen_rows},
    {".hasRowNames", "x", has_row_names},
    {0},
};
