#include "library/vectors/tiny.h"

#include <string.h>

#include "frontend/interpreter/quick.h"

// ---- Parts. The vector itself may be of any length.

enum { MOST_AXES = 4 };

// The places, from 0, that an index picks.
typedef struct Picks {
    int64_t count;
    int64_t at[TINY_CELLS];
} Picks;

typedef struct Part {
    int rank; // a single index takes any array as a vector
    Picks axes[MOST_AXES], cells;
} Part;

ALWAYS_INLINE Value labels_along(Runtime *rt, Value x, int rank, int axis) {
    Value labels = own_attribute(x, rank == 1 ? SYM(rt, names) : SYM(rt, dimnames));
    return rank == 1 ? labels : axis < length_of(labels) ? list_at(labels, axis) : NIL;
}

ALWAYS_INLINE bool has_labels(Runtime *rt, Value x) {
    return !is_null(own_attribute(x, SYM(rt, names))) || !is_null(own_attribute(x, SYM(rt, dimnames)));
}

static bool pick_by_name(Value index, Value labels, Picks *picks) {
    if (length_of(index) > TINY_CELLS || has_attributes(index)) return false;
    for (picks->count = 0; picks->count < length_of(index); picks->count++) {
        const char *name = string_at(index, picks->count);
        if (!name || !*name || (picks->at[picks->count] = place_of_name(labels, name)) < 0) return false;
    }
    return true;
}

static bool pick_all_but(uint64_t left_out, int64_t extent, Picks *picks) {
    picks->count = 0;
    for (int64_t i = 0; i < extent && extent <= TINY_CELLS; i++) {
        picks->at[picks->count] = i;
        picks->count += !(left_out >> i & 1);
    }
    return extent <= TINY_CELLS;
}

// For a mask as long as the axis, or negative numbers within it.
static bool pick_the_rest(const double *numbers, Value index, int64_t extent, Picks *picks) {
    bool is_mask = type_of(index) == T_LOGICAL;
    if (extent > TINY_CELLS || (is_mask && length_of(index) != extent)) return false;
    uint64_t left_out = 0;
    for (int64_t i = 0; i < length_of(index); i++) {
        if (is_mask ? isnan(numbers[i]) : !(-numbers[i] >= 1 && -numbers[i] <= (double)extent)) return false;
        left_out |= is_mask ? (uint64_t)(numbers[i] == 0) << i : UINT64_C(1) << ((int)-numbers[i] - 1);
    }
    return pick_all_but(left_out, extent, picks);
}

static bool pick(const TinyCall *call, int axis, int64_t extent, Picks *picks) {
    Value index = call->args[call->first_dot + axis];
    picks->count = 1;
    if ((picks->at[0] = quick_place(index, extent)) >= 0) return true;
    if (is_missing(index)) return call->dot_count > 1 && pick_all_but(0, extent, picks);
    if (is_string(index))
        return pick_by_name(index, labels_along(call->rt, call->args[0], call->dot_count, axis), picks);
    double space[TINY_CELLS];
    const double *numbers = labelled_doubles(call->rt, index, space);
    if (!numbers) return false;
    if (type_of(index) != T_LOGICAL && is_matrix(index)) return false;
    if (type_of(index) == T_LOGICAL || numbers[0] < 0) return pick_the_rest(numbers, index, extent, picks);
    picks->count = length_of(index);
    for (int64_t i = 0; i < picks->count; i++) {
        if (!(numbers[i] >= 1 && numbers[i] <= (double)extent)) return false;
        picks->at[i] = (int64_t)numbers[i] - 1;
    }
    return true;
}

// Returns whether x has as many axes as the call has indices.
ALWAYS_INLINE bool find_extents(const TinyCall *call, int64_t *extents) {
    Value x = call->args[0];
    extents[0] = call->dot_count == 1 ? length_of(x) : rows_of(x);
    extents[1] = cols_of(x);
    if (is_matrix(x)) return call->dot_count == 1 || call->dot_count == 2;
    Value dim = own_attribute(x, SYM(call->rt, dim));
    if (call->dot_count == 1) return length_of(dim) != 1;
    if (length_of(dim) != call->dot_count || call->dot_count > MOST_AXES || !plain_numbers(dim)) return false;
    for (int axis = 0; axis < call->dot_count; axis++) extents[axis] = (int64_t)plain_number_at(as_vector(dim), axis);
    return true;
}

// Each axis in turn multiplies the cells so far, from the back so that they are read before they are written.
static bool pick_cells(const TinyCall *call, const int64_t *extents, Part *part) {
    int64_t *cells = part->cells.at, count = 1, stride = 1;
    cells[0] = 0;
    for (int axis = 0; axis < part->rank; stride *= extents[axis++]) {
        Picks *own = &part->axes[axis];
        if (!pick(call, axis, extents[axis], own) || own->count * count > TINY_CELLS) return false;
        for (int64_t j = own->count - 1; j >= 0; j--)
            for (int64_t i = 0; i < count; i++) cells[j * count + i] = cells[i] + own->at[j] * stride;
        count *= own->count;
    }
    part->cells.count = count;
    return true;
}

// Most often each index is one number.
ALWAYS_INLINE bool pick_part(const TinyCall *call, Part *part) {
    int64_t extents[MOST_AXES], cell = 0;
    if (!find_extents(call, extents)) return false;
    part->rank = call->dot_count;
    for (int axis = part->rank - 1; axis >= 0; axis--) {
        int64_t place = quick_place(call->args[call->first_dot + axis], extents[axis]);
        if (place < 0) return pick_cells(call, extents, part);
        part->axes[axis].count = 1;
        part->axes[axis].at[0] = place;
        cell = cell * extents[axis] + place;
    }
    part->cells.count = 1;
    part->cells.at[0] = cell;
    return true;
}

// Of a part that drops to a vector. A single cell has a name only where just one axis has names.
ALWAYS_INLINE Value part_as_vector(Runtime *rt, Value x, const Part *part, Room *room) {
    int named = 0, labelled_axes = 0;
    Value labels = NIL;
    for (int axis = 0; axis < part->rank && !is_bare(x); axis++) {
        Value own = labels_along(rt, x, part->rank, axis);
        if (is_null(own) || part->axes[axis].count != part->cells.count) continue;
        labelled_axes++;
        labels = own;
        named = axis;
    }
    if (labelled_axes != 1) return tiny_vector(room, type_of(x), part->cells.count);
    if (!is_string(labels) || !is_bare(labels)) return UNBOUND;
    for (int64_t i = 0; i < part->cells.count; i++) room->name_texts[i] = string_at(labels, part->axes[named].at[i]);
    return tiny_named(rt, room, type_of(x), part->cells.count);
}

Value tiny_extract(const TinyCall *call, Room *room) {
    Value x = call->args[0], drop = call->args[2];
    Part part;
    bool is_text = is_string(x) && !has_class(x);
    if (!is_unboxed_logical(drop) || !(is_text || plain_numbers(x)) || !pick_part(call, &part)) return UNBOUND;
    if (part.cells.count == 1 && !is_text && unboxed_int(drop) && !has_labels(call->rt, x))
        return quick_cell(as_vector(x), part.cells.at[0]);
    for (int64_t i = 0; i < part.cells.count && is_text; i++) room->texts[i] = string_at(x, part.cells.at[i]);
    for (int64_t i = 0; i < part.cells.count && !is_text; i++)
        room->reals[i] = plain_number_at(as_vector(x), part.cells.at[i]);
    int kept = 0;
    for (int axis = 0; axis < part.rank; axis++) kept += !unboxed_int(drop) || part.axes[axis].count != 1;
    if (kept <= 1) return part_as_vector(call->rt, x, &part, room);
    if (part.rank > 2 || is_text || !is_bare(x)) return UNBOUND;
    return tiny_matrix(room, type_of(x), part.axes[0].count, part.axes[1].count);
}

// The values are copied first, since they may be the target's own.
Value tiny_assign(const TinyCall *call, Room *room) {
    Value x = call->args[0], value = call->args[2];
    const double *values = doubles_of_any(value, room->reals);
    Part part;
    if (!values || !plain_numbers(x) || type_of(value) > type_of(x) || !pick_part(call, &part)) return UNBOUND;
    int64_t count = length_of(value);
    if (count != 1 && count != part.cells.count) return UNBOUND;
    for (int64_t i = 0; i < count; i++) room->reals[i] = values[i];
    for (int64_t i = 0; i < part.cells.count; i++) {
        double cell = room->reals[count == 1 ? 0 : i];
        if (type_of(x) == T_REAL) {
            ((double *)as_vector(x)->data)[part.cells.at[i]] = cell;
        } else {
            ((int32_t *)as_vector(x)->data)[part.cells.at[i]] = real_to_int(cell);
        }
    }
    return x;
}

// `[[` and `$`. The numbers that the first picks from may have names.
Value tiny_element(const TinyCall *call, Room *room) {
    (void)room;
    bool is_field = call->first_dot == 2;
    Value x = call->args[0], index = call->args[is_field ? 1 : call->first_dot];
    if (has_class(x) || (!is_field && call->dot_count != 1)) return UNBOUND;
    const Value *item = quick_item(call->rt, x, index);
    if (item) return *item;
    if (is_field || !is_object(x) || !is_number(x) || is_deferred(x)) return UNBOUND;
    int64_t place = quick_position(call->rt, x, index);
    return place < 0 ? UNBOUND : quick_cell(as_vector(x), place);
}

// The variant's lowest bit is the axis.
Value tiny_extent(const TinyCall *call, Room *room) {
    (void)room;
    Value x = call->args[0];
    return is_matrix(x) && !has_class(x) ? count_value(call->variant & 1 ? cols_of(x) : rows_of(x)) : UNBOUND;
}

Value tiny_length(const TinyCall *call, Room *room) {
    (void)room;
    Value x = call->args[0];
    return (is_vector(x) || is_null(x)) && !has_class(x) ? count_value(length_of(x)) : UNBOUND;
}

// ---- Wholes

// Adds x to the `*length` numbers in the room.
static bool append(Room *room, int64_t *length, Value x) {
    if (!is_unboxed(x) && !plain_numbers(x)) return false;
    if (*length + length_of(x) > TINY_CELLS) return false;
    for (int64_t i = 0; i < length_of(x); i++)
        room->reals[(*length)++] = is_unboxed(x) ? unboxed_number(x) : plain_number_at(as_vector(x), i);
    return true;
}

// Returns the type of the numbers in `...`, which are then in the room; or T_NULL.
static Type join(const TinyCall *call, Room *room, int64_t *length) {
    Type type = T_NULL;
    for (const Value *x = call->args + call->first_dot, *end = x + call->dot_count; x < end; x++) {
        if (!is_null(*x) && !append(room, length, *x)) return T_NULL;
        type = wider_type(type, type_of(*x));
    }
    return type;
}

Value tiny_joined(const TinyCall *call, Room *room) {
    int64_t length = 0;
    Type type = join(call, room, &length);
    return type == T_NULL ? UNBOUND : tiny_vector(room, type, length);
}

// It declines the names that would have to be composed, as a1 and a.b are.
static Value combine_with_names(const TinyCall *call, Room *room, Type type) {
    int64_t length = 0;
    bool has_names = false;
    for (int k = 0; k < call->dot_count; k++) {
        Value x = call->args[call->first_dot + k], names = names_of(call->rt, x);
        const Symbol *tag = call->dot_names ? call->dot_names[k] : NULL;
        if (length_of(x) == 0 ? tag || !is_null(names) : tag && (length_of(x) > 1 || !is_null(names))) return UNBOUND;
        has_names |= tag || !is_null(names);
        for (int64_t i = 0; i < length_of(x); i++)
            room->name_texts[length++] = tag ? tag->name : is_null(names) ? "" : string_at(names, i);
    }
    return has_names ? tiny_named(call->rt, room, type, length) : tiny_vector(room, type, length);
}

Value tiny_combine(const TinyCall *call, Room *room) {
    int64_t length = 0;
    Type type = join(call, room, &length);
    if (type == T_NULL) return UNBOUND;
    bool is_plain = !call->dot_names;
    for (int k = 0; k < call->dot_count; k++) is_plain &= is_bare(call->args[call->first_dot + k]);
    if (is_plain) return tiny_vector(room, type, length);
    return same_value(call->args[2], logical_value(true)) ? combine_with_names(call, room, type) : UNBOUND;
}

Value tiny_colon(const TinyCall *call, Room *room) {
    double from = 0, to = 0;
    if (!is_unboxed(call->args[0]) || !is_unboxed(call->args[1])) return UNBOUND;
    tiny_doubles(call->args[0], &from);
    tiny_doubles(call->args[1], &to);
    if (!(fabs(to - from) < TINY_CELLS && fabs(from) < INT32_MAX / 2.0) || from != (int32_t)from || to != (int32_t)to)
        return UNBOUND;
    int32_t length = (int32_t)fabs(to - from) + 1;
    for (int32_t i = 0; i < length; i++) room->reals[i] = from <= to ? from + i : from - i;
    return tiny_vector(room, T_INTEGER, length);
}

// To the variant's type, where that is a number's and nothing is out of its range.
Value tiny_convert(const TinyCall *call, Room *room) {
    Type type = (Type)call->variant;
    int64_t length = 0;
    if ((type != T_INTEGER && type != T_REAL) || !append(room, &length, call->args[0])) return UNBOUND;
    for (int64_t i = 0; type == T_INTEGER && i < length; i++)
        if (fabs(room->reals[i]) > INT32_MAX) return UNBOUND;
    return tiny_vector(room, type, length);
}

Value tiny_as_vector(const TinyCall *call, Room *room) {
    Value mode = call->args[1];
    bool keeps_type =
        is_string(mode) && length_of(mode) == 1 && string_at(mode, 0) && !strcmp(string_at(mode, 0), "any");
    int64_t length = 0;
    return keeps_type && append(room, &length, call->args[0]) ? tiny_vector(room, type_of(call->args[0]), length)
                                                              : UNBOUND;
}

Value tiny_drop(const TinyCall *call, Room *room) {
    Value x = call->args[0];
    int64_t length = 0;
    if (!is_bare(x) || !append(room, &length, x)) return UNBOUND;
    return rows_of(x) == 1 || cols_of(x) == 1 ? tiny_vector(room, type_of(x), length) : tiny_like(room, type_of(x), x);
}
