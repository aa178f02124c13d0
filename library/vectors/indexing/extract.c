// x[...]
#include "frontend/vm.h"
#include "library/vectors/lazy.h"
#include "library/vectors/shape.h"
#include "library/vectors/tiny.h"

enum { USUAL_RANK = 4, MANY_INDICES = 8 };

// The part of a 1-d array is one too, unless it is a single cell that may be dropped.
static void keep_one_axis(Runtime *rt, Value result, Value x, Value names) {
    attr_set(rt, result, SYM(rt, dim), integer_value((int32_t)length_of(result)));
    if (length_of(names) == 0) return;
    Value dimnames = list_of_one(rt, names);
    set_names(rt, dimnames, names_of(rt, dimnames_of(rt, x)));
    attr_set(rt, result, SYM(rt, dimnames), dimnames);
}

static Value extract_cells(Runtime *rt, Value x, Value index, bool drop) {
    if (is_missing(index)) return x;
    if (length_of(index) > INT32_MAX && type_of(index) == T_LOGICAL && length_of(index) >= length_of(x))
        index = CALL_BASE(rt, ".longSelection", index);
    Value result = may_defer_part(rt, x, index) ? lazy_cells(rt, x, index) : UNBOUND;
    if (!is_unbound(result)) return result;
    Value names = names_of(rt, x);
    Places places = {0};
    bool is_many = length_of(index) >= MANY_INDICES && !is_matrix(index);
    bool is_resolved = is_many && is_run(rt, index, &places);
    Value positions = is_many && !is_resolved ? plain_positions(rt, index, length_of(x)) : NIL;
    if (!is_resolved && is_null(positions)) places = vector_subscript(rt, x, index, false).places;
    result = is_null(positions) ? gather_places(rt, x, places) : gather_positions(rt, x, positions);
    if (is_bare(x)) return result;
    if (!is_null(names))
        names = is_null(positions) ? gather_places(rt, names, places) : gather_positions(rt, names, positions);
    if (extents_of(rt, x).rank == 1 && (length_of(result) > 1 || !drop))
        keep_one_axis(rt, result, x, names);
    else
        set_names(rt, result, names);
    keep_factor(rt, result, x);
    return result;
}

static Value selected_names(Runtime *rt, Value names, Places places) {
    if (is_null(names) || places.count == 0) return NIL;
    if (!places.at && places.count == length_of(names) && is_bare(names)) return names;
    return gather_places(rt, names, places);
}

static Value selected_dimnames(Runtime *rt, Value dimnames, const Subscript *axes) {
    if (is_null(dimnames)) return NIL;
    Value selected = vector_new(rt, T_LIST, length_of(dimnames));
    for (int axis = 0; axis < length_of(dimnames); axis++)
        list_set(rt, selected, axis, selected_names(rt, list_at(dimnames, axis), axes[axis].places));
    set_names(rt, selected, names_of(rt, dimnames));
    return selected;
}

static Value extract_block(Runtime *rt, Value x, const Value *indices, int rank, bool drop) {
    Extents extents = extents_of(rt, x);
    if (extents.rank != rank)
        raise_with_advice(rt, "incorrect number of dimensions",
                          scratch_printf(rt, "the value is %s", described_value(rt, x)));
    Subscript few_axes[USUAL_RANK], *axes = rank <= USUAL_RANK ? few_axes : SCRATCH(rt, Subscript, rank);
    int32_t few_counts[USUAL_RANK], *counts = rank <= USUAL_RANK ? few_counts : SCRATCH(rt, int32_t, rank);
    Value result = rank == 2 && may_defer_part(rt, x, indices[0]) ? lazy_block(rt, x, indices, axes) : UNBOUND;
    if (is_unbound(result)) {
        for (int axis = 0; axis < rank; axis++)
            axes[axis] = axis_subscript(rt, x, axis, extents.of[axis], indices[axis]);
        result = gather_grid(rt, x, grid_of(rt, extents, axes));
    }
    for (int axis = 0; axis < rank; axis++) counts[axis] = (int32_t)axes[axis].places.count;
    Value dimnames = selected_dimnames(rt, dimnames_of(rt, x), axes);
    if (drop) {
        set_dropped_shape(rt, result, (Extents){rank, counts}, dimnames);
    } else {
        set_extents(rt, result, (Extents){rank, counts});
        if (!is_null(dimnames)) attr_set(rt, result, SYM(rt, dimnames), dimnames);
    }
    keep_factor(rt, result, x);
    return result;
}

static Value extract(Call *call) {
    Runtime *rt = call->rt;
    Value x = call->args[0];
    if (is_null(x)) return NIL;
    if (!is_vector(x) && !is_call(x)) raise_not_subsettable(rt, x);
    if (call->dot_count == 0) return x;
    Value drop = call->args[2];
    bool drops = same_value(drop, logical_value(1)) || as_logical(rt, drop) != 0;
    if (call->dot_count > 1) return unbox_if_scalar(extract_block(rt, x, call->dots, call->dot_count, drops));
    if (is_call(x)) return relisted(rt, extract_cells(rt, relisted(rt, x, T_LIST), call->dots[0], drops), T_CALL);
    return unbox_if_scalar(extract_cells(rt, x, call->dots[0], drops));
}

BUILTINS(extract) = {
    {"[", "x, ..., drop = TRUE", extract, GENERIC | EMPTY_ARGUMENTS,
     "Selects by position, by exclusion, by name, by a logical vector or by a matrix of coordinates. An empty index "
     "takes a whole axis, and extents of 1 are dropped unless drop = FALSE.",
     "m <- matrix(1:6, 2); m[, -1]; m[m > 4]; m[cbind(1:2, 2:3)]", .tiny = tiny_extract},
    {".subset", "x, ..., drop = TRUE", extract, EMPTY_ARGUMENTS, "x[...] without methods.", ".subset(1:3, 2)"},
    {0},
};
