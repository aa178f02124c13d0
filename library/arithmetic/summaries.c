// Reductions of whole arguments to one value, and of a matrix to one value for each row or column.
#include "frontend/vm.h"
#include "library/arithmetic/compute.h"
#include "library/arithmetic/tiny.h"
#include "library/vectors/ordering/collate.h"

static _Noreturn void refuse_type(Runtime *rt, Value x) {
    raise_error(rt, "invalid 'type' (%s) of argument", type_name(type_of(x)));
}

// The widest type among the arguments, which may be no wider than `widest`.
static Type summary_type(const Call *call, Type widest) {
    Type type = T_LOGICAL;
    for (int i = 0; i < call->dot_count; i++) {
        Value x = call->dots[i];
        if (type_of(x) > widest) refuse_type(call->rt, x);
        type = wider_type(type, type_of(x));
    }
    return type;
}

static bool removes_na(const Call *call) { return as_logical(call->rt, call->args[1]) != 0; }

// UNBOUND where every argument is empty.
static Value reduce_arguments(const Call *call, ReduceOp op, bool na_rm, bool as_doubles) {
    Runtime *rt = call->rt;
    Value result = UNBOUND;
    for (int i = 0; i < call->dot_count; i++) {
        Value x = call->dots[i];
        if (length_of(x) == 0) continue;
        if (as_doubles && type_of(x) != T_REAL) x = compute_unary(rt, UNARY_AS_REAL, x);
        Value part = compute_reduce(rt, op, MARGIN_ALL, na_rm, x);
        result = is_unbound(result) ? part : compute_binary(rt, reduce_combiner(op), result, part);
    }
    return result;
}

static Value sum_or_product(Call *call) {
    Runtime *rt = call->rt;
    ReduceOp op = (ReduceOp)call->row->variant;
    Type type = summary_type(call, T_COMPLEX);
    bool na_rm = removes_na(call);
    if (type == T_COMPLEX)
        return CALL_BASE(rt, ".complexTotal", dots_list(call), logical_value(op == REDUCE_SUM), logical_value(na_rm));
    Value total = reduce_arguments(call, op, na_rm, false);
    if (is_unbound(total)) total = real_value(reduce_identity(op));
    if (type == T_REAL || op == REDUCE_PROD) return total;
    // A sum of integers is a double where it must be. A count is known to fit without computing it.
    bool is_count = type == T_LOGICAL && call->dot_count == 1 && length_of(call->dots[0]) <= INT32_MAX;
    return !is_count && fabs(as_real(rt, total)) > INT32_MAX ? total : compute_unary(rt, UNARY_AS_INTEGER, total);
}

static Value extreme_string(const Call *call, ReduceOp op, bool na_rm) {
    Runtime *rt = call->rt;
    const char *best = NULL;
    for (int i = 0; i < call->dot_count; i++) {
        Value x = call->dots[i];
        // Numbers compete as numbers first.
        if (is_number(x) && length_of(x) > 0) x = compute_reduce(rt, op, MARGIN_ALL, na_rm, x);
        const char *const *cells = strings(rt, x);
        for (int64_t k = 0; k < length_of(x); k++) {
            if (!cells[k] && !na_rm) return string_value(rt, NULL);
            if (cells[k] && (!best || (collate(cells[k], best) > 0) == (op == REDUCE_MAX))) best = cells[k];
        }
    }
    if (!best) raise_warning(rt, "no non-missing arguments, returning NA");
    return string_value(rt, best);
}

static Value extreme(Call *call) {
    Runtime *rt = call->rt;
    ReduceOp op = (ReduceOp)call->row->variant;
    Type type = summary_type(call, T_STRING);
    bool na_rm = removes_na(call);
    for (int i = 0; i < call->dot_count; i++)
        if (is_complex(call->dots[i])) refuse_type(rt, call->dots[i]);
    if (type == T_STRING) return extreme_string(call, op, na_rm);
    Value result = reduce_arguments(call, op, na_rm, na_rm || type == T_REAL);
    bool found_none = is_unbound(result) || (na_rm && as_real(rt, result) == reduce_identity(op) &&
                                             as_real(rt, reduce_arguments(call, REDUCE_COUNT, true, false)) == 0);
    if (!found_none) return na_rm && type != T_REAL ? compute_unary(rt, UNARY_AS_INTEGER, result) : result;
    raise_warning(rt, "no non-missing arguments to %s; returning %s", reduce_name(op),
                  op == REDUCE_MAX ? "-Inf" : "Inf");
    return real_value(reduce_identity(op));
}

// Whether one of the first cells settles the matter, as one mostly does.
static bool is_soon_settled(Runtime *rt, Value x, int32_t deciding) {
    enum { FIRST_CELLS = 32 };
    if (type_of(x) != T_LOGICAL || !is_object(x) || is_deferred(x)) return false;
    const int32_t *cells = logicals(rt, x);
    for (int64_t i = 0; i < FIRST_CELLS && i < length_of(x); i++)
        if (cells[i] == deciding) return true;
    return false;
}

static Value any_or_all(Call *call) {
    Runtime *rt = call->rt;
    ReduceOp op = (ReduceOp)call->row->variant;
    bool na_rm = removes_na(call);
    Value result = logical_value(op == REDUCE_ALL);
    for (int i = 0; i < call->dot_count; i++) {
        Value x = call->dots[i];
        if (length_of(x) == 0) continue;
        if (is_unboxed(result) && as_logical(rt, result) == (op == REDUCE_ANY)) break;
        if (!is_vector(x)) refuse_type(rt, x);
        if (is_soon_settled(rt, x, op == REDUCE_ANY)) return logical_value(op == REDUCE_ANY);
        if (type_of(x) > T_INTEGER)
            raise_warning(rt, "coercing argument of type '%s' to logical", type_name(type_of(x)));
        Value part = compute_reduce(rt, op, MARGIN_ALL, na_rm, is_number(x) ? x : coerce(rt, x, T_LOGICAL));
        result = i == 0 ? part : compute_binary(rt, reduce_combiner(op), result, part);
    }
    return result;
}

static Value mean(Call *call) {
    Runtime *rt = call->rt;
    Value x = call->args[0], trim = call->args[1];
    if (!is_real_or_complex(x) || is_factor(rt, x)) {
        raise_warning(rt, "argument is not numeric or logical: returning NA");
        return real_value(NA_REAL);
    }
    if (!is_type_in(trim, T_INTEGER, T_REAL) || length_of(trim) != 1)
        raise_error(rt, "'trim' must be numeric of length one");
    bool na_rm = as_logical(rt, call->args[2]) == 1;
    if (is_complex(x) || as_real(rt, trim) > 0) return CALL_BASE(rt, ".trimmedMean", x, trim, logical_value(na_rm));
    return compute_reduce(rt, REDUCE_MEAN, MARGIN_ALL, na_rm, x);
}

static Value named_margin(Runtime *rt, Value result, Value x, Margin margin) {
    if (is_bare(x)) return result;
    result = boxed(rt, result);
    set_names(rt, result, axis_names(rt, x, margin == MARGIN_COLUMNS));
    return result;
}

static Value reduce_margin(Call *call, Margin margin) {
    Runtime *rt = call->rt;
    Value x = call->args[0];
    bool na_rm = flag_argument(call, 1);
    if (!is_matrix(x) || !is_number(x) || integer_argument(call, 2) != 1)
        return CALL_BASE(rt, ".reduceArray", x, object_value(call->function), logical_value(margin == MARGIN_ROWS),
                         call->args[1], call->args[2]);
    return named_margin(rt, compute_reduce(rt, (ReduceOp)call->row->variant, margin, na_rm, x), x, margin);
}

static Value reduce_rows(Call *call) { return reduce_margin(call, MARGIN_ROWS); }
static Value reduce_columns(Call *call) { return reduce_margin(call, MARGIN_COLUMNS); }

// Any reduction of a numeric matrix along margin 1 or 2, for the library's own use.
static Value reduce_along(Call *call) {
    static const char *const names[] = {REDUCE_OPS(OP_NAME) NULL};
    Value x = call->args[0];
    if (!is_number(x)) raise_invalid_argument(call, 0);
    Margin margin = integer_argument(call, 1) == 1 ? MARGIN_ROWS : MARGIN_COLUMNS;
    Value result =
        compute_reduce(call->rt, (ReduceOp)choice_argument(call, 2, names), margin, flag_argument(call, 3), x);
    return named_margin(call->rt, result, x, margin);
}

#define SUMMARY(name, handler, op, help, example)                                                                      \
    { name, "..., na.rm = FALSE", handler, GROUP_SUMMARY, help, example, op, tiny_summary }
#define MARGINS(name, handler, op, help)                                                                               \
    { name, "x, na.rm = FALSE, dims = 1", handler, GENERIC, help, name "(matrix(1:6, 2))", op }

BUILTINS(summaries) = {
    SUMMARY("sum", sum_or_product, REDUCE_SUM, "The sum of all elements.", "sum(1:10, NA, na.rm = TRUE)"),
    SUMMARY("prod", sum_or_product, REDUCE_PROD, "The product of all elements.", "prod(1:5)"),
    SUMMARY("min", extreme, REDUCE_MIN, "The smallest of all elements.", "min(c(3, 1), 2)"),
    SUMMARY("max", extreme, REDUCE_MAX, "The largest of all elements.", "max(c(3, 1), 2)"),
    SUMMARY("any", any_or_all, REDUCE_ANY, "Whether some element is TRUE.", "any(1:3 > 2)"),
    SUMMARY("all", any_or_all, REDUCE_ALL, "Whether every element is TRUE.", "all(1:3 > 2)"),
    {"mean", "x, trim = 0, na.rm = FALSE, ...", mean, GENERIC,
     "The mean, leaving out the share `trim` of the elements at each end.", "mean(c(1, 2, 6))", .tiny = tiny_mean},
    MARGINS("rowSums", reduce_rows, REDUCE_SUM, "The sum of each row."),
    MARGINS("rowMeans", reduce_rows, REDUCE_MEAN, "The mean of each row."),
    MARGINS("colSums", reduce_columns, REDUCE_SUM, "The sum of each column."),
    MARGINS("colMeans", reduce_columns, REDUCE_MEAN, "The mean of each column."),
    {".reduceAlong", "x, margin, reduction, na.rm = FALSE", reduce_along},
    {0},
};
