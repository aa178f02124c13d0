// Reading values in place.
#include <string.h>

#include "api/state.h"
#include "runtime/attributes.h"
#include "runtime/coerce.h"
#include "runtime/sparse/sparse.h"

static Value value_or_null(const sam_value *handle) {
    return handle ? list_at(handle_parts(handle), HANDLE_VALUE) : NIL;
}

sam_type sam_type_of(const sam_value *value) {
    Value v = value_or_null(value);
    if (is_null(v)) return SAM_NULL;
    if (is_number(v)) return SAM_NUMBERS;
    if (is_sparse(v)) return SAM_SPARSE;
    if (is_string(v)) return SAM_STRINGS;
    if (is_list(v)) return SAM_LIST;
    return is_function(v) ? SAM_FUNCTION : SAM_OTHER;
}

int64_t sam_length(const sam_value *value) {
    Value v = value_or_null(value);
    return is_sparse(v) ? sparse_rows(v) * sparse_cols(v) : length_of(v);
}

typedef struct Reading {
    const sam_value *handle;
    void *result;
    int64_t index;
    const char *name;
} Reading;

static Value value_of_type(Runtime *rt, const Reading *reading, sam_type type, const char *wanted) {
    Value v = handle_value(rt, reading->handle);
    if (sam_type_of(reading->handle) != type)
        raise_error(rt, "expected %s, but the value has class '%s'", wanted, string_at(class_of(rt, v), 0));
    return v;
}

static int64_t checked_index(Runtime *rt, Value v, int64_t index) {
    if (index < 0 || index >= length_of(v))
        raise_error(rt, "index %ld is outside a value of length %ld", index, length_of(v));
    return index;
}

static Value read_number(Runtime *rt, const void *request) {
    const Reading *reading = request;
    Value v = value_of_type(rt, reading, SAM_NUMBERS, "a number");
    if (length_of(v) != 1) raise_error(rt, "expected one number, but the value has %ld", length_of(v));
    *(double *)reading->result = as_real(rt, v);
    return NIL;
}

sam_status sam_read_number(sam_state *sam, const sam_value *value, double *number) {
    if (!is_unboxed(value_or_null(value))) return run_task(sam, read_number, &(Reading){value, number}, NULL);
    *number = as_real(sam->rt, value_or_null(value));
    return SAM_OK;
}

static Value make_view(Runtime *rt, const void *request) {
    const Reading *reading = request;
    Value view = coerce(rt, value_of_type(rt, reading, SAM_NUMBERS, "dense numbers"), T_REAL);
    reals(rt, view);
    list_set(rt, handle_parts(reading->handle), HANDLE_VIEW, view);
    return NIL;
}

// The doubles that a part of a handle has ready, or NULL. An unboxed one is its own cell.
static const double *ready_doubles(const Value *part) {
    if (is_unboxed_real(*part)) return (const double *)part;
    return is_object_of(*part, T_REAL) ? as_vector(*part)->data : NULL;
}

static const double *handle_doubles(Runtime *rt, const sam_value *handle) {
    if (!handle) return NULL;
    Value *parts = handle_cells(handle);
    if (is_unboxed(parts[HANDLE_VALUE])) parts[HANDLE_VIEW] = real_value(as_real(rt, parts[HANDLE_VALUE]));
    return ready_doubles(&parts[is_null(parts[HANDLE_VIEW]) ? HANDLE_VALUE : HANDLE_VIEW]);
}

sam_status sam_read_matrix(sam_state *sam, const sam_value *value, sam_matrix *matrix) {
    sam_status status = handle_doubles(sam->rt, value) ? SAM_OK : run_task(sam, make_view, &(Reading){value}, NULL);
    Value v = value_or_null(value);
    if (status == SAM_OK)
        *matrix = (sam_matrix){handle_doubles(sam->rt, value), rows_of(v), cols_of(v), SAM_COLUMN_MAJOR};
    return status;
}

static Value read_csr(Runtime *rt, const void *request) {
    const Reading *reading = request;
    SparseBlock block = sparse_block_by(rt, value_of_type(rt, reading, SAM_SPARSE, "a sparse matrix"), true);
    *(sam_csr *)reading->result = (sam_csr){block.starts, block.indices, block.values, block.rows, block.cols};
    return NIL;
}

sam_status sam_read_csr(sam_state *sam, const sam_value *value, sam_csr *matrix) {
    return run_task(sam, read_csr, &(Reading){value, matrix}, NULL);
}

static Value read_csc(Runtime *rt, const void *request) {
    const Reading *reading = request;
    SparseBlock block = sparse_block_by(rt, value_of_type(rt, reading, SAM_SPARSE, "a sparse matrix"), false);
    *(sam_csc *)reading->result = (sam_csc){block.starts, block.indices, block.values, block.rows, block.cols};
    return NIL;
}

sam_status sam_read_csc(sam_state *sam, const sam_value *value, sam_csc *matrix) {
    return run_task(sam, read_csc, &(Reading){value, matrix}, NULL);
}

static Value read_string(Runtime *rt, const void *request) {
    const Reading *reading = request;
    Value v = value_of_type(rt, reading, SAM_STRINGS, "strings");
    *(const char **)reading->result = string_at(v, checked_index(rt, v, reading->index));
    return NIL;
}

sam_status sam_read_string(sam_state *sam, const sam_value *value, int64_t index, const char **text) {
    return run_task(sam, read_string, &(Reading){value, text, index}, NULL);
}

static Value read_item(Runtime *rt, const void *request) {
    const Reading *reading = request;
    Value list = value_of_type(rt, reading, SAM_LIST, "a list");
    return list_at(list, checked_index(rt, list, reading->index));
}

sam_status sam_item(sam_state *sam, const sam_value *list, int64_t index, sam_value **item) {
    return run_task(sam, read_item, &(Reading){list, .index = index}, item);
}

static Value read_field(Runtime *rt, const void *request) {
    const Reading *reading = request;
    Value list = value_of_type(rt, reading, SAM_LIST, "a list"), names = names_of(rt, list);
    const char *name = given_text(rt, reading->name);
    for (int64_t i = 0; i < length_of(names); i++)
        if (string_at(names, i) && strcmp(string_at(names, i), name) == 0) return list_at(list, i);
    raise_error(rt, "the list has no item named '%s'", name);
}

sam_status sam_field(sam_state *sam, const sam_value *list, const char *name, sam_value **item) {
    return run_task(sam, read_field, &(Reading){list, .name = name}, item);
}
