// Tells which assignments the engine can take, and gives their results x's attributes.
#include "library/vectors/indexing/lazy_assignment.h"

#include "frontend/engine/assign.h"
#include "frontend/engine/index.h"
#include "library/vectors/lazy.h"
#include "library/vectors/shape.h"

static Value in_place_of(Runtime *rt, Value x, Value result) {
    if (is_unbound(result)) return UNBOUND;
    remove_shape(rt, result);
    copy_attributes(rt, result, x);
    return result;
}

static bool are_local_numbers(Value x, Value value) {
    return is_number(x) && is_number(value) && !is_distributed(x) && !is_distributed(value);
}

// NIL unless the index is a mask of this length, or a pending which() of one.
static Value mask_in(Runtime *rt, Value index, int64_t length) {
    if (type_of(index) == T_LOGICAL) return length_of(index) == length ? index : NIL;
    return is_matrix(index) ? NIL : deferred_mask_of(rt, index, length);
}

static Value assigned_where(Runtime *rt, Value x, Value mask, Value value) {
    if (!is_number(x) || !is_number(value) || length_of(x) == 0) return UNBOUND;
    if (length_of(value) != 1) return deferred_assign_filtered(rt, x, mask, value);
    bool pays = is_pending(x) || (is_pending(mask) && length_of(mask) == length_of(x));
    return pays ? deferred_assign_where(rt, x, mask, element_at(rt, value, 0)) : UNBOUND;
}

Value lazy_masked_assignment(Runtime *rt, Value x, Value index, Value value) {
    Value mask = mask_in(rt, index, length_of(x));
    return in_place_of(
        rt, x, is_null(mask) ? deferred_assign_row_cells(rt, x, index, value) : assigned_where(rt, x, mask, value));
}

Value lazy_row_assignment(Runtime *rt, Value x, Value index, Value value) {
    Value mask = should_defer(rt, x) ? mask_in(rt, index, rows_of(x)) : NIL;
    return is_null(mask) ? UNBOUND : in_place_of(rt, x, assigned_where(rt, x, bare_copy(rt, mask), value));
}

static bool are_adjacent(Subscript subscript) {
    const int64_t *at = subscript.places.at;
    for (int64_t i = 1; at && i < subscript.places.count; i++)
        if (at[i] != at[0] + i) return false;
    return !subscript.has_na;
}

Value lazy_part_assignment(Runtime *rt, Value x, const Subscript *axes, int rank, Value value) {
    if (!(is_deferred(x) || is_deferred(value)) || rank > 2 || !are_local_numbers(x, value)) return UNBOUND;
    Places rows = axes[0].places, cols = rank == 2 ? axes[1].places : run_of(0, 0);
    int64_t count = rows.count * (rank == 2 ? cols.count : 1);
    if (count == 0 || (length_of(value) != 1 && length_of(value) != count)) return UNBOUND;
    if (!are_adjacent(axes[0]) || (rank == 2 ? !are_adjacent(axes[1]) : is_matrix(x))) return UNBOUND;
    Area area = {place_at(rows, 0), rows.count, place_at(cols, 0), cols.count};
    return in_place_of(rt, x, deferred_assign_area(rt, x, area, value));
}

Value lazy_diagonal_assignment(Runtime *rt, Value x, Value value) {
    return are_local_numbers(x, value) ? in_place_of(rt, x, deferred_assign_diagonal(rt, x, value)) : UNBOUND;
}
