// Finding the rows that have no missing value.
#include "library/vectors/shape.h"
#include "runtime/loops.h"

// Clears the flag of each row in which the column, from `first` on, is missing.
FOR_EACH_INSTRUCTION_SET static void mark_column(Runtime *rt, int32_t *complete, Value x, int64_t first, int64_t rows) {
    if (type_of(x) == T_REAL) {
        const double *cells = reals(rt, x) + first;
        EACH_CELL(rt, i, rows, complete[i] &= cells[i] == cells[i]);
    } else if (is_number(x)) {
        const int32_t *cells = integers(rt, x) + first;
        EACH_CELL(rt, i, rows, complete[i] &= cells[i] != NA_INT);
    } else {
        const char *const *cells = strings(rt, x) + first;
        EACH_CELL(rt, i, rows, complete[i] &= cells[i] != NULL);
    }
}

// `complete` is NULL until something has told the number of rows.
static Value mark_rows(Runtime *rt, Value complete, Value x) {
    check_stack(rt);
    if (is_null(x)) return complete;
    for (int64_t k = 0; is_list(x) && k < length_of(x); k++) complete = mark_rows(rt, complete, list_at(x, k));
    Value row_names = is_list(x) ? attr_get(rt, x, SYM(rt, row_names)) : NIL;
    if (is_list(x))
        return is_null(complete) && !is_null(row_names) ? recycled(rt, logical_value(1), length_of(row_names))
                                                        : complete;
    if (!is_atomic(x)) raise_error(rt, "invalid 'type' (%s) of argument", type_name(type_of(x)));
    int64_t rows = rows_of(x), cols = cols_of(x);
    if (is_null(complete)) complete = recycled(rt, logical_value(1), rows);
    if (length_of(complete) != rows) raise_error(rt, "not all arguments have the same length");
    if (type_of(x) == T_COMPLEX) x = coerce(rt, x, T_LOGICAL);
    for (int64_t j = 0; rows > 0 && j < cols; j++) mark_column(rt, ints_mut(rt, complete), x, j * rows, rows);
    return complete;
}

static Value complete_cases(Call *call) {
    Value complete = NIL;
    for (int i = 0; i < call->dot_count; i++) complete = mark_rows(call->rt, complete, call->dots[i]);
    if (is_null(complete)) raise_error(call->rt, "no input has determined the number of cases");
    return unbox_if_scalar(complete);
}

BUILTINS(complete) = {
    {"complete.cases", "...", complete_cases, 0,
     "Which rows of the vectors, matrices and data frames have no missing value.",
     "complete.cases(c(1, NA, 3), data.frame(a = c(\"x\", \"y\", NA), m = I(diag(3))))"},
    {0},
};
