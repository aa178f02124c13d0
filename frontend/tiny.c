#include "frontend/tiny.h"

#include <string.h>

#include "optimizer/node.h"

bool has_distributed_node(const Vector *vector) { return node_is_distributed(vector->node); }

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
    Value copy = vector_new(rt, type_of(v), length_of(v));
    tiny_copy(as_vector(copy), as_vector(v));
    return copy;
}
