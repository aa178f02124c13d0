#include "library/vectors/tiny.h"

#include <string.h>

#include "frontend/interpreter/quick.h"

// ---- Parts. The vector itself may be of any length.

// The places, from 0, that an index picks.
typedef struct Picks {
    int64_t count;
    int64_t at[TINY_CELLS];
} Picks;

// For an empty index, or positive numbers within the extent.
static bool pick(Value index, int64_t extent, Picks *picks) {
    if (is_missing(index)) {
        if (extent < 1 || extent > TINY_CELLS) return false;
        for (picks->count = 0; picks->count < extent; picks->count++) picks->at[picks->count] = picks->count;
        return true;
    }
    double space[TINY_CELLS];
    const double *numbers = tiny_doubles(index, space);
    if (!numbers || type_of(index) == T_LOGICAL || is_matrix(index)) return false;
    picks->count = length_of(index);
    for (int64_t i = 0; i < picks->count; i++) {
        if (!(numbers[i] >= 1 && numbers[i] <= (double)extent)) return false;
        picks->at[i] = (int64_t)numbers[i] - 1;
    }
    return true;
}

// A single index takes a vector as one column.
static bool pick_part(const TinyCall *call, Picks *rows, Picks *cols) {
    Value x = call->args[0];
    const Value *indices = call->args + call->first_dot;
    if (!plain_numbers(x)) return false;
    if (call->dot_count == 1)
        return !is_missing(indices[0]) && pick(indices[0], length_of(x), rows) && pick(MISSING, 1, cols);
    return call->dot_count == 2 && is_matrix(x) && pick(indices[0], rows_of(x), rows) &&
           pick(indices[1], cols_of(x), cols) && rows->count * cols->count <= TINY_CELLS;
}

Value tiny_extract(const TinyCall *call, Room *room) {
    Value x = call->args[0], drop = call->args[2];
    Picks rows, cols;
    if (!is_unboxed_logical(drop) || !pick_part(call, &rows, &cols)) return UNBOUND;
    double *out = room->reals;
    for (int64_t j = 0; j < cols.count; j++)
        for (int64_t i = 0; i < rows.count; i++)
            *out++ = plain_number_at(as_vector(x), cols.at[j] * rows_of(x) + rows.at[i]);
    bool drops = call->dot_count == 1 || (unboxed_int(drop) && (rows.count == 1 || cols.count == 1));
    return drops ? tiny_vector(room, type_of(x), out - room->reals)
                 : tiny_matrix(room, type_of(x), rows.count, cols.count);
}

// The values are copied first, since they may be the target's own.
Value tiny_assign(const TinyCall *call, Room *room) {
    Value x = call->args[0], value = call->args[2];
    const double *values = tiny_doubles(value, room->reals);
    Picks rows, cols;
    if (!values || type_of(value) > type_of(x) || !pick_part(call, &rows, &cols)) return UNBOUND;
    int64_t count = length_of(value), next = 0;
    if (count != 1 && count != rows.count * cols.count) return UNBOUND;
    for (int64_t i = 0; i < count; i++) room->reals[i] = values[i];
    for (int64_t j = 0; j < cols.count; j++)
        for (int64_t i = 0; i < rows.count; i++, next += count != 1) {
            int64_t place = cols.at[j] * rows_of(x) + rows.at[i];
            if (type_of(x) == T_REAL) {
                ((double *)as_vector(x)->data)[place] = room->reals[next];
            } else {
                ((int32_t *)as_vector(x)->data)[place] = real_to_int(room->reals[next]);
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

// ---- Wholes

// Adds x to the `*length` numbers in the room.
static bool append(Room *room, int64_t *length, Value x) {
    double space[TINY_CELLS];
    const double *cells = tiny_doubles(x, space);
    if (!cells || *length + length_of(x) > TINY_CELLS) return false;
    for (int64_t i = 0; i < length_of(x); i++) room->reals[(*length)++] = cells[i];
    return true;
}

Value tiny_combine(const TinyCall *call, Room *room) {
    int64_t length = 0;
    Type type = T_LOGICAL;
    for (const Value *x = call->args + call->first_dot, *end = x + call->dot_count; x < end; x++) {
        if (!append(room, &length, *x)) return UNBOUND;
        if (type_of(*x) > type) type = type_of(*x);
    }
    return length > 0 ? tiny_vector(room, type, length) : UNBOUND;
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
    if (!append(room, &length, x)) return UNBOUND;
    return rows_of(x) == 1 || cols_of(x) == 1 ? tiny_vector(room, type_of(x), length) : tiny_like(room, type_of(x), x);
}
