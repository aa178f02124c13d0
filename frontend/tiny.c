#include "frontend/tiny.h"

#include <string.h>

#include "optimizer/node.h"

bool has_distributed_node(const Vector *vector) { return node_is_distributed(vector->node); }

Value tiny_named(Runtime *rt, Room *room, Type type, int64_t length) {
    Value result = room_filled(room, type, length, 0);
    room->names = (Vector){{T_STRING, .attributes = NIL}, length, (void *)room->name_texts};
    room->pair[0] = object_value(SYM(rt, names));
    room->pair[1] = object_value(&room->names);
    room->attributes = (Vector){{T_LIST, .attributes = NIL}, 2, room->pair};
    room->vector.header.attributes = object_value(&room->attributes);
    return result;
}

void tiny_copy(Vector *to, const Vector *from) {
    to->header.flags = from->header.flags & OBJECT_IS_MATRIX;
    to->rows = from->rows;
    to->cols = from->cols;
    if (to != from)
        memcpy(to->data, from->data,
               (size_t)from->length * (from->header.type == T_REAL ? sizeof(double) : sizeof(int32_t)));
}

Value tiny_keep(Runtime *rt, Value v) {
    if (!is_object(v) || as_object(v)->refs > 0) return v;
    Value copy =
        is_string(v) ? strings_value(rt, strings(rt, v), length_of(v)) : vector_new(rt, type_of(v), length_of(v));
    if (!is_string(v)) tiny_copy(as_vector(copy), as_vector(v));
    Value pair = as_object(v)->attributes;
    if (!is_null(pair)) attr_set(rt, copy, as_symbol(list_at(pair, 0)), tiny_keep(rt, list_at(pair, 1)));
    return copy;
}
