// Making, reading and changing vectors.
#include "runtime/vector.h"

#include <complex.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/attributes.h"
#include "runtime/coerce.h"
#include "runtime/function.h"
#include "runtime/heap/heap.h"
#include "runtime/loops.h"
#include "runtime/scope.h"
#include "runtime/sparse/sparse.h"
#include "runtime/text/chunks.h"

enum { INLINE_BYTES = LARGEST_CELL - sizeof(Vector), INLINE_TEXT_BYTES = 256 };

size_t type_cell_size(Type type) {
    return type <= T_INTEGER ? sizeof(int32_t) : type == T_COMPLEX ? sizeof(Complex) : sizeof(double);
}

void require_possible_length(Runtime *rt, double length) {
    if (!(length < LONGEST_VECTOR)) raise_error(rt, "result would be too long a vector");
}

void require_possible_extents(Runtime *rt, int64_t rows, int64_t cols) {
    if (larger(rows, cols) > INT32_MAX) raise_error(rt, "a matrix may have at most %d rows or columns", INT32_MAX);
}

static Vector *vector_shell(Runtime *rt, Type type, size_t inline_bytes) {
    Vector *vector = heap_allocate(rt, type, sizeof(Vector) + inline_bytes);
    CLEAR_BODY(vector);
    vector->data = vector + 1;
    scope_adopt(rt, object_value(vector));
    return vector;
}

static Buffer *payload_new(Runtime *rt, Type type, int64_t length) {
    heap_count_allocation(rt);
    Status status;
    status.failed = false;
    Buffer *buffer = buffer_new(rt->pool, length, type_cell_size(type), &status);
    raise_if_failed(rt, &status);
    heap_note_payload(rt, buffer);
    return buffer;
}

static void fill_values(Value *items, int64_t count) {
#pragma omp simd
    for (int64_t i = 0; i < count; i++) items[i].bits = NIL.bits;
}

static void fill_strings(const char **items, int64_t count, const char *text) {
#pragma omp simd
    for (int64_t i = 0; i < count; i++) items[i] = text;
}

Value vector_new(Runtime *rt, Type type, int64_t length) {
    if (length < 0) raise_error(rt, "negative length vectors are not allowed");
    size_t size = type_cell_size(type);
    bool is_inline = length <= INLINE_BYTES && (size_t)length * size <= INLINE_BYTES;
    Vector *vector = vector_shell(rt, type, is_inline ? (size_t)length * size : 0);
    if (!is_inline) {
        vector->buffer = payload_new(rt, type, length);
        vector->data = vector->buffer->data;
    }
    vector->length = length;
    if (type == T_STRING) fill_strings(vector->data, length, "");
    if (type > T_STRING) fill_values(vector->data, length);
    return object_value(vector);
}

Value vector_zeros(Runtime *rt, Type type, int64_t length) {
    Value v = vector_new(rt, type, length);
    if (type < T_STRING) memset(as_vector(v)->data, 0, (size_t)length * type_cell_size(type));
    return v;
}

Value matrix_new(Runtime *rt, Type type, int64_t rows, int64_t cols) {
    if (rows < 0 || cols < 0) raise_error(rt, "negative extents to matrix");
    require_possible_extents(rt, rows, cols);
    Value v = vector_new(rt, type, rows * cols);
    set_matrix_shape(rt, v, rows, cols);
    return v;
}

typedef struct Shell {
    Type type;
    Vector *vector;
} Shell;

static void make_shell(Runtime *rt, void *context) {
    Shell *shell = context;
    shell->vector = vector_shell(rt, shell->type, 0);
}

// Takes over the buffer and the node, also where it fails.
static Value vector_around(Runtime *rt, Type type, int64_t length, Buffer *buffer, void *data, struct Node *node) {
    Shell shell = {type};
    Outcome outcome = protect(rt, make_shell, &shell);
    if (outcome != OUTCOME_DONE) {
        buffer_release(buffer);
        if (node) rt->hooks.release_node(rt, node);
        unwind(rt, outcome);
    }
    *shell.vector = (Vector){shell.vector->header, length, data, buffer, .node = node};
    return object_value(shell.vector);
}

Value vector_adopt(Runtime *rt, Type type, int64_t length, Buffer *buffer, void *data) {
    heap_note_payload(rt, buffer);
    return vector_around(rt, type, length, buffer, data, NULL);
}

Value vector_deferred(Runtime *rt, Type type, int64_t length, struct Node *node) {
    return vector_around(rt, type, length, NULL, NULL, node);
}

Value string_value(Runtime *rt, const char *text) {
    size_t bytes = text ? strlen(text) + 1 : 0;
    if (!text || bytes > INLINE_TEXT_BYTES) return strings_value(rt, &text, 1);
    Vector *vector = vector_shell(rt, T_STRING, sizeof(char *) + sizeof(TextChunk) + bytes);
    const char **cell = vector->data;
    vector->length = 1;
    vector->text = (TextChunk *)(cell + 1);
    *vector->text = (TextChunk){.after_inline = true, .used = bytes, .capacity = bytes, .held = bytes, .kept = bytes};
    *cell = memcpy(vector->text->chars, text, bytes);
    return object_value(vector);
}

static Value vector_of_cells(Runtime *rt, Type type, const void *cells, int64_t length) {
    Value v = vector_new(rt, type, length);
    if (length > 0) memcpy(as_vector(v)->data, cells, (size_t)length * type_cell_size(type));
    return v;
}

Value complex_value(Runtime *rt, Complex x) { return vector_of_cells(rt, T_COMPLEX, &x, 1); }
Value reals_value(Runtime *rt, const double *cells, int64_t length) {
    return vector_of_cells(rt, T_REAL, cells, length);
}

Value integers_value(Runtime *rt, const int32_t *cells, int64_t length) {
    return vector_of_cells(rt, T_INTEGER, cells, length);
}

Value strings_value(Runtime *rt, const char *const *cells, int64_t length) {
    Value v = vector_new(rt, T_STRING, length);
    for (int64_t i = 0; i < length; i++) string_set(rt, v, i, cells[i]);
    return v;
}

Value named_list(Runtime *rt, const Field *fields, int count) {
    Value list = vector_new(rt, T_LIST, count), names = vector_new(rt, T_STRING, count);
    for (int i = 0; i < count; i++) {
        list_set(rt, list, i, fields[i].value);
        string_set(rt, names, i, fields[i].name);
    }
    attr_set(rt, list, SYM(rt, names), names);
    return list;
}

static Value box(Runtime *rt, Value scalar) {
    double real = unboxed_real(scalar);
    int32_t integer = unboxed_int(scalar);
    return vector_of_cells(rt, type_of(scalar), is_unboxed_real(scalar) ? (void *)&real : &integer, 1);
}

static Value with_payload_of(Value shell, const Vector *original) {
    Vector *copy = as_vector(shell);
    copy->length = original->length;
    copy->data = original->data;
    copy->buffer = original->buffer ? buffer_retain(original->buffer) : NULL;
    return shell;
}

static Value share_payload(Runtime *rt, const Vector *original) {
    Value copy = with_payload_of(object_value(vector_shell(rt, original->header.type, 0)), original);
    as_vector(copy)->node = original->node;
    if (original->node) rt->hooks.retain_node(rt, original->node);
    return copy;
}

static Value copy_function(Runtime *rt, Value v) {
    if (type_of(v) == T_CLOSURE) return closure_new(rt, as_closure(v)->code, as_closure(v)->env);
    const BuiltinFunction *builtin = as_builtin(v);
    return builtin_new(rt, builtin->row, builtin->formals, builtin->dispatches);
}

Value bare_copy(Runtime *rt, Value v) {
    if (is_unboxed(v)) return box(rt, v);
    if (is_function(v)) return copy_function(rt, v);
    if (is_sparse(v)) return sparse_copy(rt, v);
    if (!is_boxed_vector(v)) return v;
    const Vector *vector = as_vector(v);
    if (type_of(v) < T_STRING && (vector->buffer || !vector->data)) return share_payload(rt, vector);
    if (is_string(v) && vector->buffer) {
        Value shared = object_value(vector_shell(rt, T_STRING, 0));
        if (strings_lent(rt, shared, v, vector->length)) return with_payload_of(shared, vector);
    }
    Value copy = vector_new(rt, type_of(v), vector->length);
    copy_cells(rt, copy, 0, v, 0, vector->length);
    if (is_call(v)) call_set_position(rt, copy, call_position(v));
    if (is_number(v) && vector->node) rt->hooks.retain_node(rt, as_vector(copy)->node = vector->node);
    return copy;
}

Value shallow_copy(Runtime *rt, Value v) {
    Value copy = bare_copy(rt, v);
    if (!same_value(copy, v) && has_attributes(v)) copy_attributes(rt, copy, v);
    return copy;
}

Value unbox_if_scalar(Value v) {
    if (!is_object(v) || as_object(v)->type > T_REAL) return v;
    const Vector *vector = as_vector(v);
    if (vector->length != 1 || !vector->data || vector->node || has_attributes(v)) return v;
    if (vector->header.type == T_REAL) return real_value(*(double *)vector->data);
    if (vector->header.flags & OBJECT_ROWS_CHOSEN) return v;
    return (vector->header.type == T_INTEGER ? integer_value : logical_value)(*(int32_t *)vector->data);
}

const void *vector_cells(Runtime *rt, Value v) {
    if (is_null(v)) return scratch(rt, 0, 1);
    if (is_unboxed(v)) v = box(rt, v);
    if (!is_boxed_vector(v)) raise_error(rt, "invalid 'type' (%s) of argument", type_name(type_of(v)));
    if (!as_vector(v)->data) {
        rt->hooks.force(rt, as_vector(v));
        heap_note_payload(rt, as_vector(v)->buffer);
    }
    return as_vector(v)->data;
}

const void *cells_as(Runtime *rt, Value v, Type type) {
    bool same_cells = type_of(v) == type || (type_of(v) == T_LOGICAL && type == T_INTEGER);
    return vector_cells(rt, same_cells ? v : coerce(rt, v, type));
}

Value list_get(Runtime *rt, Value list, const char *name) {
    Value names = is_list_like(list) ? attr_get(rt, list, SYM(rt, names)) : NIL;
    for (int64_t i = 0; i < length_of(names); i++)
        if (string_at(names, i) && !strcmp(string_at(names, i), name)) return list_at(list, i);
    return NIL;
}

Value element_at(Runtime *rt, Value v, int64_t i) {
    if (!is_boxed_vector(v)) return v;
    const void *cells = vector_cells(rt, v);
    switch (type_of(v)) {
    case T_LOGICAL: return logical_value(((const int32_t *)cells)[i]);
    case T_INTEGER: return integer_value(((const int32_t *)cells)[i]);
    case T_REAL: return real_value(((const double *)cells)[i]);
    case T_COMPLEX: return complex_value(rt, ((const Complex *)cells)[i]);
    case T_STRING: return string_value(rt, string_at(v, i));
    default: return list_at(v, i);
    }
}

static void move_to_new_buffer(Runtime *rt, Vector *vector, int64_t capacity) {
    Buffer *buffer = payload_new(rt, vector->header.type, capacity);
    copy_bytes(rt, buffer->data, vector->data, (size_t)vector->length * type_cell_size(vector->header.type));
    buffer_release(vector->buffer);
    vector->buffer = buffer;
    vector->data = buffer->data;
}

void *vector_cells_mut(Runtime *rt, Value v) {
    Vector *vector = as_vector(v);
    vector_cells(rt, v);
    if (is_number(v) && vector->node) rt->hooks.unshare(rt, vector);
    if (vector->buffer && !buffer_is_writable(vector->buffer)) move_to_new_buffer(rt, vector, vector->length);
    return vector->data;
}

void list_set(Runtime *rt, Value list, int64_t i, Value item) {
    Value *place = (Value *)as_vector(list)->data + i;
    if (is_object(item) || is_object(*place))
        heap_store(rt, as_object(list), place, unbox_if_scalar(item));
    else
        *place = item;
}

void copy_cells(Runtime *rt, Value to, int64_t to_start, Value from, int64_t from_start, int64_t count) {
    if (count <= 0) return;
    if (type_of(to) == T_STRING) {
        strings_copy(rt, to, to_start, from, from_start, count);
    } else if (is_list_like(to)) {
        for (int64_t i = 0; i < count; i++) list_set(rt, to, to_start + i, list_at(from, from_start + i));
    } else {
        size_t size = type_cell_size(type_of(to));
        char *target = (char *)cells_mut(rt, to) + (size_t)to_start * size;
        const char *source = (const char *)vector_cells(rt, from) + (size_t)from_start * size;
        if (same_value(to, from))
            memmove(target, source, (size_t)count * size);
        else
            copy_bytes(rt, target, source, (size_t)count * size);
    }
}

void fill_na(Runtime *rt, Value v, int64_t start, int64_t count) {
    Type type = type_of(v);
    void *cells = type < T_STRING ? cells_mut(rt, v) : NULL;
    for (int64_t i = start; i < start + count; i++) {
        switch (type) {
        case T_LOGICAL:
        case T_INTEGER: ((int32_t *)cells)[i] = NA_INT; break;
        case T_REAL: ((double *)cells)[i] = NA_REAL; break;
        case T_COMPLEX: ((Complex *)cells)[i] = CMPLX(NA_REAL, NA_REAL); break;
        case T_STRING: string_set(rt, v, i, NULL); break;
        default: list_set(rt, v, i, NIL);
        }
    }
}

static int64_t capacity_of(const Vector *vector) {
    const Buffer *buffer = vector->buffer;
    if (!buffer && vector->header.type == T_STRING) return vector->length; // text may follow the cells
    const char *end =
        buffer ? (char *)buffer->data + buffer->bytes : (char *)vector + page_of(&vector->header)->cell_bytes;
    return (end - (char *)vector->data) / (int64_t)type_cell_size(vector->header.type);
}

void vector_resize(Runtime *rt, Value v, int64_t length) {
    Vector *vector = as_vector(v);
    Type type = type_of(v);
    int64_t old_length = vector->length;
    if (type <= T_STRING) cells_mut(rt, v);
    if (length < old_length && type >= T_STRING) fill_na(rt, v, length, old_length - length);
    if (length > capacity_of(vector)) {
        int64_t roomy = old_length + old_length / 2 + 4;
        move_to_new_buffer(rt, vector, larger(length, roomy));
    }
    vector->length = length;
    if (length <= old_length) return;
    if (type < T_STRING) fill_na(rt, v, old_length, length - old_length);
    if (type == T_STRING) fill_strings((const char **)vector->data + old_length, length - old_length, NULL);
    if (type > T_STRING) fill_values((Value *)vector->data + old_length, length - old_length);
}

void list_push(Runtime *rt, Value list, Value item) {
    vector_resize(rt, list, length_of(list) + 1);
    list_set(rt, list, length_of(list) - 1, item);
}
