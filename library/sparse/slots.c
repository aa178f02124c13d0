// The forms and slots of sparse matrices, which forms.sam explains.
#include <string.h>

#include "frontend/vm.h"
#include "library/sparse/sparse.h"

bool has_form(Runtime *rt, Value x) { return is_sparse(x) && !is_null(attr_get(rt, x, intern(rt, "form"))); }

Value form_of(Runtime *rt, Value x) {
    return has_form(rt, x) ? attr_get(rt, x, intern(rt, "form")) : string_value(rt, "gC");
}

Value in_form(Runtime *rt, Value x, Value form) {
    const char *name = as_string(rt, form);
    Value result = named_like(rt, sparse_view(rt, x, false, sparse_kind(x)), x);
    if (!strcmp(name, "gC")) return result;
    char kind = "dln"[sparse_kind(x)];
    char vector_class[] = "?sparseVector", matrix_class[] = "???Matrix";
    vector_class[0] = matrix_class[0] = kind;
    memcpy(matrix_class + 1, name, strnlen(name, 2));
    const char *class = *name == 'p' ? "pMatrix" : *name == 'v' ? vector_class : matrix_class;
    attr_set(rt, result, SYM(rt, class), strings_value(rt, (const char *[]){class, "sparseMatrix", "Matrix"}, 3));
    attr_set(rt, result, intern(rt, "form"), form);
    return result;
}

static Value get_form(Call *call) { return form_of(call->rt, call->args[0]); }

static Value set_form(Call *call) {
    return in_form(call->rt, sparse_argument(call, 0), string_value(call->rt, string_argument(call, 1)));
}

static Value get_kind(Call *call) {
    static const char *const kinds[] = {"d", "l", "n"};
    return string_value(call->rt, kinds[sparse_kind(sparse_argument(call, 0))]);
}

static Value kept_slot(Runtime *rt, Value x, Value name, KeptSlot *kept) {
    if (!kept->buffer) {
        Value cells = CALL_BASE(rt, ".slotOf", x, name);
        Type type = type_of(cells);
        size_t size = type == T_REAL ? sizeof(double) : sizeof(int32_t);
        const void *from = cells_of_type(rt, cells, type);
        Status status = {0};
        Buffer *buffer = buffer_new(rt->pool, length_of(cells), size, &status);
        raise_if_failed(rt, &status);
        if (length_of(cells) > 0) memcpy(buffer->data, from, (size_t)length_of(cells) * size);
        *kept = (KeptSlot){buffer, length_of(cells), type};
    }
    return vector_adopt(rt, kept->type, kept->length, buffer_retain(kept->buffer), kept->buffer->data);
}

// The values and rows of a general matrix share its arrays.
static Value slot(Call *call) {
    Runtime *rt = call->rt;
    Value x = call->args[0];
    const char *name = string_argument(call, 1);
    bool is_general = is_sparse(x) && !has_form(rt, x);
    if (is_general && !strcmp(name, "x") && sparse_kind(x) == SPARSE_REAL) {
        SparseBlock block = sparse_block_by(rt, x, false);
        return vector_adopt(rt, T_REAL, sparse_count(&block), buffer_retain(block.value_buffer), block.values);
    }
    if (is_general && !strcmp(name, "i")) {
        SparseBlock block = sparse_block_by(rt, x, false);
        return vector_adopt(rt, T_INTEGER, sparse_count(&block), buffer_retain(block.index_buffer), block.indices);
    }
    static const char arrays[KEPT_SLOT_COUNT + 1] = "ijpx";
    const char *place = is_sparse(x) && strlen(name) == 1 ? strchr(arrays, *name) : NULL;
    if (place) return kept_slot(rt, x, string_value(rt, name), sparse_kept_slots(x) + (place - arrays));
    return CALL_BASE(rt, ".slotOf", x, string_value(rt, name));
}

BUILTINS(sparse_slots) = {
    {"@", "object, name", slot, 0, "Reads a slot of a matrix, such as x, i (from 0), p, Dim or Dimnames.",
     "library(Matrix)\nS <- sparseMatrix(i = c(2, 1), j = c(1, 3), x = c(5, 6))\nS@x\nS@p"},
    {"slot", "object, name", slot, 0, "Reads a slot of a matrix, as `@` does.",
     "library(Matrix)\nslot(sparseMatrix(2, 3, x = 1), \"Dim\")"},
    {".sparseForm", "x", get_form},
    {".sparseInForm", "x, form", set_form},
    {".sparseKind", "x", get_kind},
    {0},
};
