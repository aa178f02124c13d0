// Names, dim and dimnames, and the builtins that read and replace them.
#include "library/vectors/shape.h"

#include "frontend/vm.h"
#include "library/vectors/tiny.h"
#include "runtime/sparse/sparse.h"

Value own_for_attributes(Call *call) {
    Value x = call->args[0];
    if (is_null(x)) raise_error(call->rt, "attempt to set an attribute on NULL");
    if (type_of(x) == T_SYMBOL || type_of(x) == T_BUILTIN)
        raise_error(call->rt, "cannot set attribute on a '%s' object", type_name(type_of(x)));
    return own_argument(call, 0);
}

int64_t dispatched_length(Runtime *rt, Value x) {
    return has_class(x) || is_env(x) ? (int64_t)as_real(rt, CALL_BASE(rt, "length", x)) : length_of(x);
}

Value factor_labels(Runtime *rt, Value x) {
    if (!is_factor(rt, x)) return x;
    Value levels = attr_get(rt, x, SYM(rt, levels));
    if (!is_string(levels) || type_of(x) != T_INTEGER) raise_error(rt, "malformed factor");
    Value positions = plain_positions(rt, x, length_of(levels));
    if (!is_null(positions)) return gather_positions(rt, levels, positions);
    const int32_t *codes = integers(rt, x);
    int64_t *at = SCRATCH(rt, int64_t, length_of(x));
    for (int64_t i = 0; i < length_of(x); i++) at[i] = codes[i] > 0 ? codes[i] - 1 : NO_PLACE;
    return gather(rt, levels, at, length_of(x));
}

void keep_factor(Runtime *rt, Value result, Value x) {
    if (!is_factor(rt, x) || type_of(x) != T_INTEGER) return;
    attr_set(rt, result, SYM(rt, levels), attr_get(rt, x, SYM(rt, levels)));
    attr_set(rt, result, SYM(rt, class), attr_get(rt, x, SYM(rt, class)));
}

Value gather_named(Runtime *rt, Value x, Places places) {
    Value result = gather_places(rt, x, places), names = names_of(rt, x);
    if (!is_null(names)) set_names(rt, result, gather_places(rt, names, places));
    return result;
}

Value relisted(Runtime *rt, Value x, Type type) {
    if (type == T_CALL && length_of(x) == 0) return NIL;
    Value result = type == T_CALL ? call_new(rt, length_of(x)) : vector_new(rt, type, length_of(x));
    copy_cells(rt, result, 0, x, 0, length_of(x));
    set_names(rt, result, names_of(rt, x));
    return result;
}

// ---- Setting

static Value as_labels(Runtime *rt, Value v) {
    v = coerce(rt, factor_labels(rt, v), T_STRING);
    return has_attributes(v) ? bare_copy(rt, v) : v;
}

void assign_names(Runtime *rt, Value x, Value names) {
    if (!is_null(names)) {
        if (!is_vector(x) && !is_call(x)) raise_error(rt, "names() applied to a non-vector");
        names = as_labels(rt, names);
        if (length_of(names) > length_of(x))
            raise_error(rt, "'names' attribute [%lld] must be the same length as the vector [%lld]",
                        (long long)length_of(names), (long long)length_of(x));
        if (length_of(names) < length_of(x)) names = gather_places(rt, names, run_of(0, length_of(x)));
    }
    if (extents_of(rt, x).rank == 1)
        assign_dimnames(rt, x, is_null(names) ? NIL : list_of_one(rt, names));
    else
        set_names(rt, x, names);
}

void set_extents(Runtime *rt, Value x, Extents extents) {
    if (extents.rank == 2)
        set_matrix_shape(rt, x, extents.of[0], extents.of[1]);
    else
        attr_set(rt, x, SYM(rt, dim), integers_value(rt, extents.of, extents.rank));
}

void remove_shape(Runtime *rt, Value x) {
    attr_set(rt, x, SYM(rt, dimnames), NIL);
    attr_set(rt, x, SYM(rt, dim), NIL);
}

void assign_dim(Runtime *rt, Value x, Value dim) {
    if (is_null(dim)) {
        remove_shape(rt, x);
        return;
    }
    if (!is_vector(x)) raise_error(rt, "invalid first argument, must be vector (list or atomic)");
    if (!is_number(dim)) raise_error(rt, "invalid second argument, must be numeric or NULL");
    if (length_of(dim) == 0) raise_error(rt, "length-0 dimension vector is invalid");
    dim = coerce(rt, dim, T_INTEGER);
    const int32_t *extents = integers(rt, dim);
    double total = 1;
    for (int64_t i = 0; i < length_of(dim); i++) {
        if (extents[i] == NA_INT) raise_error(rt, "the dims contain missing values");
        if (extents[i] < 0) raise_error(rt, "the dims contain negative values");
        total *= extents[i];
    }
    if (total != (double)length_of(x))
        raise_error(rt, "dims [product %.0f] do not match the length of object [%lld]", total, (long long)length_of(x));
    attr_set(rt, x, SYM(rt, dimnames), NIL);
    attr_set(rt, x, SYM(rt, dim), dim);
}

static Value checked_axis_names(Runtime *rt, Value names, int axis, int64_t extent) {
    if (is_null(names)) return NIL;
    if (!is_vector(names))
        raise_error(rt, "invalid type (%s) for 'dimnames' (must be a vector)", type_name(type_of(names)));
    if (length_of(names) == 0) return NIL;
    if (length_of(names) != extent) raise_error(rt, "length of 'dimnames' [%d] not equal to array extent", axis + 1);
    return is_string(names) ? names : as_labels(rt, names);
}

void assign_dimnames(Runtime *rt, Value x, Value dimnames) {
    Extents extents = extents_of(rt, x);
    if (!is_null(dimnames) && !extents.rank) raise_error(rt, "'dimnames' applied to non-array");
    if (!is_null(dimnames) && !is_list(dimnames)) raise_error(rt, "'dimnames' must be a list");
    if (length_of(dimnames) > extents.rank)
        raise_error(rt, "length of 'dimnames' [%lld] must match that of 'dims' [%d]", (long long)length_of(dimnames),
                    extents.rank);
    Value checked = length_of(dimnames) ? vector_new(rt, T_LIST, extents.rank) : NIL;
    for (int axis = 0; axis < length_of(dimnames); axis++)
        list_set(rt, checked, axis, checked_axis_names(rt, list_at(dimnames, axis), axis, extents.of[axis]));
    Value titles = names_of(rt, dimnames);
    if (length_of(titles)) {
        set_names(rt, checked, vector_new(rt, T_STRING, extents.rank));
        copy_cells(rt, names_of(rt, checked), 0, titles, 0, length_of(titles));
    }
    if (length_of(checked) == 1 && is_null(list_at(checked, 0))) checked = NIL;
    attr_set(rt, x, SYM(rt, dimnames), checked);
}

// A single cell keeps its name only where that leaves no choice.
static Value only_axis_names(Value dimnames) {
    Value names = NIL;
    for (int64_t axis = 0; axis < length_of(dimnames); axis++) {
        if (is_null(list_at(dimnames, axis))) continue;
        if (!is_null(names)) return NIL;
        names = list_at(dimnames, axis);
    }
    return names;
}

void set_dropped_shape(Runtime *rt, Value x, Extents extents, Value dimnames) {
    int rank = 0, last = 0;
    for (int axis = 0; axis < extents.rank; axis++)
        if (extents.of[axis] != 1) rank++, last = axis;
    if (rank <= 1 && rank < extents.rank) {
        if (!is_null(dimnames)) set_names(rt, x, rank ? list_at(dimnames, last) : only_axis_names(dimnames));
        return;
    }
    if (rank == extents.rank) {
        set_extents(rt, x, extents);
        if (!is_null(dimnames)) attr_set(rt, x, SYM(rt, dimnames), dimnames);
        return;
    }
    int64_t *kept = SCRATCH(rt, int64_t, rank), count = 0;
    bool named = false;
    for (int axis = 0; axis < extents.rank; axis++) {
        if (extents.of[axis] == 1) continue;
        kept[count++] = axis;
        named |= !is_null(dimnames) && !is_null(list_at(dimnames, axis));
    }
    attr_set(rt, x, SYM(rt, dim), gather(rt, integers_value(rt, extents.of, extents.rank), kept, rank));
    if (named) attr_set(rt, x, SYM(rt, dimnames), gather_named(rt, dimnames, (Places){rank, 0, kept}));
}

// ---- Builtins

static Value get_names(Call *call) {
    Value x = call->args[0];
    return is_env(x) ? env_names(call->rt, as_env(x), true) : names_of(call->rt, x);
}

static Value get_dim(Call *call) { return attr_get(call->rt, call->args[0], SYM(call->rt, dim)); }
static Value get_dimnames(Call *call) { return dimnames_of(call->rt, call->args[0]); }

// The variant is the axis, from 0.
static Value get_axis_names(Call *call) {
    Value x = call->args[0];
    int axis = call->row->variant;
    bool is_plain = is_bare(x) || (is_matrix(x) && !has_class(x)) || is_sparse(x);
    if (is_plain && flag_argument(call, 1)) return axis_names(call->rt, x, axis);
    return CALL_BASE(call->rt, ".axisNames", x, integer_value(axis + 1), call->args[1], call->args[2]);
}

static Value replace_names(Call *call) {
    if (is_null(call->args[0]) && is_null(call->args[1])) return NIL;
    Value x = own_for_attributes(call);
    assign_names(call->rt, x, call->args[1]);
    return x;
}

static Value replace_dim(Call *call) {
    if (is_null(call->args[1]) && !has_attributes(call->args[0])) return call->args[0];
    if (is_null(call->args[0])) raise_error(call->rt, "invalid first argument, must be vector (list or atomic)");
    Value x = own_for_attributes(call);
    assign_dim(call->rt, x, call->args[1]);
    set_names(call->rt, x, NIL);
    return x;
}

static Value replace_dimnames(Call *call) {
    Runtime *rt = call->rt;
    if (is_null(call->args[0]) && is_null(call->args[1])) return NIL;
    Value x = own_for_attributes(call);
    assign_dimnames(rt, x, call->args[1]);
    return x;
}

static Value drop(Call *call) {
    Runtime *rt = call->rt;
    Value x = call->args[0];
    Extents extents = extents_of(rt, x);
    bool any = false;
    for (int axis = 0; axis < extents.rank; axis++) any |= extents.of[axis] == 1;
    if (!any) return x;
    Value result = bare_copy(rt, x);
    set_dropped_shape(rt, result, extents, dimnames_of(rt, x));
    copy_other_attributes(rt, result, x);
    return unbox_if_scalar(result);
}

enum { ROWS = 0, COLS = 1, OR_COLUMN = 2 };

static Value get_extent(Call *call) {
    Runtime *rt = call->rt;
    Value x = call->args[0];
    int axis = call->row->variant & COLS;
    if (is_matrix(x) && !has_class(x)) return count_value(axis ? cols_of(x) : rows_of(x));
    Value dim = has_class(x) ? CALL_BASE(rt, "dim", x) : get_dim(call);
    if (axis < length_of(dim) && !is_bare(dim)) return CALL_BASE(rt, "[", dim, integer_value(axis + 1));
    if (axis < length_of(dim)) return element_at(rt, dim, axis);
    if (!(call->row->variant & OR_COLUMN)) return is_null(dim) ? NIL : integer_value(NA_INT);
    return count_value(axis == COLS ? 1 : dispatched_length(rt, x));
}

static Value get_length(Call *call) {
    Value x = call->args[0];
    return count_value(length_of(is_env(x) ? env_names(call->rt, as_env(x), true) : x));
}

static Value replace_length(Call *call) {
    Runtime *rt = call->rt;
    Value x = call->args[0], value = call->args[1];
    if (!is_vector(x) && !is_null(x)) raise_error(rt, "cannot set length of non-(vector or list)");
    if (length_of(value) != 1) raise_error(rt, "wrong length for 'value' argument");
    if (!is_type_in(value, T_INTEGER, T_STRING) || !(as_real(rt, value) >= 0)) raise_error(rt, "invalid value");
    int64_t length = count_argument(call, 1);
    if (length == length_of(x)) return x;
    if (is_null(x)) return vector_new(rt, T_LIST, length);
    Value result = gather_places(rt, x, run_of(0, length)), names = names_of(rt, x);
    if (is_null(names)) return result;
    Value kept = vector_new(rt, T_STRING, length);
    copy_cells(rt, kept, 0, names, 0, smaller(length, length_of(x)));
    set_names(rt, result, kept);
    return result;
}

static Value get_lengths(Call *call) {
    Runtime *rt = call->rt;
    Value x = call->args[0];
    if (!is_vector(x) && !is_null(x)) raise_error(rt, "'x' must be a list or atomic vector");
    Value result = recycled(rt, integer_value(1), length_of(x));
    int32_t *lengths = ints_mut(rt, result);
    for (int64_t i = 0, count = is_list_like(x) ? length_of(x) : 0; i < count; i++)
        if (!is_unboxed(list_at(x, i))) lengths[i] = (int32_t)dispatched_length(rt, list_at(x, i));
    if (flag_argument(call, 1))
        copy_shape_attributes(rt, result, x);
    else
        attr_set(rt, result, SYM(rt, dim), get_dim(call));
    return result;
}

BUILTINS(shape) = {
    {"names", "x", get_names, GENERIC, "The names of a vector's elements, or NULL.", "names(c(a = 1, b = 2))"},
    {"names<-", "x, value", replace_names, GENERIC, "Names the elements; NULL removes the names.",
     "x <- 1:2; names(x) <- c(\"a\", \"b\"); x"},
    {"dim", "x", get_dim, GENERIC, "The extents of a matrix or array, or NULL.", "dim(matrix(0, 2, 3))"},
    {"dim<-", "x, value", replace_dim, GENERIC, "Gives the same cells a new shape.", "x <- 1:6; dim(x) <- 2:3; x"},
    {"dimnames", "x", get_dimnames, GENERIC, "The names along each axis, as a list.", "dimnames(cbind(a = 1, b = 2))"},
    {"dimnames<-", "x, value", replace_dimnames, GENERIC, "Sets the names along each axis.",
     "m <- diag(2); dimnames(m) <- list(c(\"a\", \"b\"), NULL); m"},
    {"rownames", "x, do.NULL = TRUE, prefix = \"row\"", get_axis_names, 0, "The names of the rows, or NULL.",
     "rownames(rbind(a = 1, b = 2))", 0},
    {"colnames", "x, do.NULL = TRUE, prefix = \"col\"", get_axis_names, 0, "The names of the columns, or NULL.",
     "colnames(cbind(a = 1, b = 2))", 1},
    {"drop", "x", drop, GENERIC, "Removes the extents that are 1.", "drop(matrix(1:3, 1))", .tiny = tiny_drop},
    {"nrow", "x", get_extent, 0, "The number of rows, or NULL for a vector.", "nrow(matrix(0, 2, 3))", ROWS,
     tiny_extent},
    {"ncol", "x", get_extent, 0, "The number of columns, or NULL for a vector.", "ncol(matrix(0, 2, 3))", COLS,
     tiny_extent},
    {"NROW", "x", get_extent, 0, "The number of rows, with a vector as one column.", "NROW(1:3)", ROWS | OR_COLUMN},
    {"NCOL", "x", get_extent, 0, "The number of columns, with a vector as one.", "NCOL(1:3)", COLS | OR_COLUMN},
    {"length", "x", get_length, GENERIC, "The number of elements.", "length(list(1, 2:3))", .tiny = tiny_length},
    {"length<-", "x, value", replace_length, GENERIC, "Cuts a vector, or pads it with NA.",
     "x <- 1:2; length(x) <- 3; x"},
    {"lengths", "x, use.names = TRUE", get_lengths, GENERIC, "The length of each item of a list.",
     "lengths(list(a = 1:3, b = NULL))"},
    {0},
};
