// x[...] <- value
#include "library/vectors/indexing/assign.h"

#include "library/vectors/indexing/lazy_assignment.h"
#include "library/vectors/ordering/lookup.h"
#include "library/vectors/tiny.h"
#include "runtime/loops.h"

Value take_assigned_value(Call *call) {
    if (!is_missing(call->args[2])) return call->args[2];
    if (call->dot_count == 0 || is_missing(call->dots[call->dot_count - 1]))
        raise_error(call->rt, "argument \"value\" is missing, with no default");
    return call->dots[--call->dot_count];
}

Value writable_as(Call *call, Value x, Type type) {
    Runtime *rt = call->rt;
    if (is_null(x)) return vector_new(rt, type, 0);
    if (is_atomic(x) && type >= T_LIST) {
        Value list = coerce(rt, bare_copy(rt, x), type);
        set_names(rt, list, names_of(rt, x));
        return list;
    }
    if (type_of(x) != type) return boxed(rt, coerce(rt, x, type));
    return same_value(x, call->args[0]) ? own_argument(call, 0) : shallow_copy(rt, x);
}

static Value stretched_names(Runtime *rt, Value x, Value names, int64_t length) {
    int64_t old_length = length_of(names);
    if (!same_value(names, attr_get(rt, x, SYM(rt, names))) || !owns_names(rt, x, names)) names = bare_copy(rt, names);
    vector_resize(rt, names, length);
    for (int64_t i = old_length; i < length; i++) string_set(rt, names, i, "");
    return names;
}

void stretch(Runtime *rt, Value x, int64_t length) {
    Value names = names_of(rt, x);
    vector_resize(rt, x, length);
    if (!has_attributes(x)) return;
    if (!is_null(names)) names = stretched_names(rt, x, names, length);
    remove_shape(rt, x);
    set_names(rt, x, names);
}

void name_new_cell(Runtime *rt, Value x, int64_t place, const char *name) {
    if (is_null(names_of(rt, x))) set_names(rt, x, vector_new(rt, T_STRING, length_of(x)));
    string_set(rt, names_of(rt, x), place, name);
}

Value without_items(Runtime *rt, Value list, Subscript subscript) {
    if (subscript.reach > length_of(list)) {
        list = shallow_copy(rt, list);
        stretch(rt, list, subscript.reach);
    }
    Value keep = recycled(rt, logical_value(1), length_of(list));
    scatter_grid(rt, keep, column_grid(subscript.places, length_of(list)), logical_value(0));
    Places kept = true_places(rt, logicals(rt, keep), length_of(list));
    if (kept.count == length_of(list)) return list;
    Value result = gather_named(rt, list, kept);
    copy_other_attributes(rt, result, list);
    return result;
}

Value restored_call(Runtime *rt, Value list, Value original) {
    Value result = relisted(rt, list, T_CALL);
    if (!is_null(result)) copy_other_attributes(rt, result, original);
    return result;
}

static Type assigned_type(Runtime *rt, Value x, Value value) {
    if (is_vector(value) || is_null(value)) return wider_type(type_of(x), type_of(value));
    if (is_list_like(x)) return type_of(x);
    if (is_null(x)) return T_LIST;
    raise_error(rt, "incompatible types (from %s to %s) in subassignment type fix", type_name(type_of(value)),
                type_name(type_of(x)));
}

static int64_t replacement_length(Value value) { return is_vector(value) || is_null(value) ? length_of(value) : 1; }

static void check_replacement(Runtime *rt, int64_t count, bool has_na, int64_t length) {
    if (has_na && length > 1) raise_error(rt, "NAs are not allowed in subscripted assignments");
    if (count > 0 && length == 0) raise_error(rt, "replacement has length zero");
}

// A pending value may read x. Computed first, it lets go of x's buffer, which can then be written in place.
Value replacement_cells(Runtime *rt, Value value, Type type) {
    if (is_deferred(value)) vector_cells(rt, value);
    return as_cells_of(rt, value, type);
}

static void write_cells(Runtime *rt, Value x, Grid grid, Value cells) {
    if (grid.rows.count == 0 || grid.cols.count == 0) return;
    scatter_grid(rt, x, grid, cells);
    if (is_string(x)) strings_compact(rt, x);
}

static bool is_masked_fill(Value x, Value index, Value value) {
    return type_of(index) == T_LOGICAL && length_of(index) == length_of(x) && is_number(x) && is_unboxed(value);
}

// x[mask] <- number needs no list of places. NA selects nothing.
FOR_EACH_INSTRUCTION_SET static Value fill_masked(Call *call, Value x, Value mask, Value value) {
    Runtime *rt = call->rt;
    const int32_t *flags = logicals(rt, mask);
    x = writable_as(call, x, wider_type(type_of(x), type_of(value)));
    if (type_of(x) == T_REAL) {
        double *cells = reals_mut(rt, x), number = as_real(rt, value);
        EACH_CELL(rt, i, length_of(x), if (flags[i] & 1) cells[i] = number);
    } else {
        int32_t *cells = ints_mut(rt, x), number = unboxed_int(value);
        EACH_CELL(rt, i, length_of(x), if (flags[i] & 1) cells[i] = number);
    }
    return x;
}

static Value assign_cells(Call *call, Value x, Value index, Value value) {
    Runtime *rt = call->rt;
    Value masked = lazy_masked_assignment(rt, x, index, value);
    if (!is_unbound(masked)) return masked;
    if (is_masked_fill(x, index, value)) return fill_masked(call, x, index, value);
    Subscript subscript = vector_subscript(rt, x, index, true);
    int64_t count = subscript.places.count, old_length = length_of(x), length = replacement_length(value);
    if (is_null(value) && is_list_like(x)) return without_items(rt, x, subscript);
    Type type = assigned_type(rt, x, value);
    check_replacement(rt, count, subscript.has_na, length);
    if (length > 1 && count % length)
        raise_warning(rt, "number of items to replace is not a multiple of replacement length");
    Value pending = subscript.reach <= old_length ? lazy_part_assignment(rt, x, &subscript, 1, value) : UNBOUND;
    if (!is_unbound(pending)) return pending;
    Value cells = count ? replacement_cells(rt, value, type) : NIL;
    x = writable_as(call, x, type);
    if (subscript.reach > old_length) {
        stretch(rt, x, subscript.reach);
        for (int64_t i = 0; is_string(index) && i < count; i++) {
            int64_t place = place_at(subscript.places, i);
            if (place >= old_length) name_new_cell(rt, x, place, string_at(index, i));
        }
    }
    write_cells(rt, x, column_grid(subscript.places, length_of(x)), cells);
    return x;
}

static Value assign_block(Call *call, Value x, Value value) {
    Runtime *rt = call->rt;
    Extents extents = extents_of(rt, x);
    int rank = call->dot_count;
    if (extents.rank != rank) raise_error(rt, "incorrect number of subscripts%s", rank == 2 ? " on matrix" : "");
    Value pending = rank == 2 && is_missing(call->dots[1]) ? lazy_row_assignment(rt, x, call->dots[0], value) : UNBOUND;
    if (!is_unbound(pending)) return pending;
    Subscript two_axes[2], *axes = rank == 2 ? two_axes : SCRATCH(rt, Subscript, rank);
    bool has_na = false;
    for (int axis = 0; axis < rank; axis++) {
        axes[axis] = axis_subscript(rt, x, axis, extents.of[axis], call->dots[axis]);
        has_na |= axes[axis].has_na;
    }
    Grid grid = grid_of(rt, extents, axes);
    int64_t count = cell_count(rt, grid.rows.count, grid.cols.count), length = replacement_length(value);
    if (count > 0 && (length == 0 ? is_null(value) : length > 1 && count % length))
        raise_error(rt, "number of items to replace is not a multiple of replacement length");
    check_replacement(rt, count, has_na, length);
    pending = lazy_part_assignment(rt, x, axes, rank, value);
    if (!is_unbound(pending)) return pending;
    Type type = assigned_type(rt, x, value);
    Value cells = count ? replacement_cells(rt, value, type) : NIL;
    x = writable_as(call, x, type);
    write_cells(rt, x, grid, cells);
    return x;
}

static Value assign(Call *call) {
    Runtime *rt = call->rt;
    Value x = call->args[0], value = take_assigned_value(call);
    Value index = call->dot_count ? call->dots[0] : MISSING;
    if (!is_vector(x) && !is_null(x) && !is_call(x)) raise_not_subsettable(rt, x);
    if (length_of(x) == 0 && length_of(value) == 0 &&
        (is_null(x) || type_of(x) == type_of(value) || is_list_like(value)))
        return x;
    if (call->dot_count > 1) return assign_block(call, x, value);
    if (is_call(x)) return restored_call(rt, assign_cells(call, relisted(rt, x, T_LIST), index, value), x);
    return assign_cells(call, x, index, value);
}

BUILTINS(assign_part) = {
    {"[<-", "x, ..., value = .optional", assign, GENERIC | EMPTY_ARGUMENTS,
     "Replaces what the indices select with the value, recycled. A vector grows to fit, and NULL removes a list's "
     "items.",
     "x <- 1:3; x[c(1, 5)] <- 0L; x; m <- diag(2); m[2, ] <- 7; m", .tiny = tiny_assign},
    {0},
};
