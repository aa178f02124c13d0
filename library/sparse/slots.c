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
    const char *class = *name == 'p'   ? "pMatrix"
                        : *name == 'v' ? scratch_printf(rt, "%csparseVector", kind)
                                       : scratch_printf(rt, "%c%.2sMatrix", kind, name);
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

// The slots that loops read most, those of a general matrix, share its arrays.
static Value slot(Call *call) {
    Runtime *rt = call->rt;
    Value x = call->args[0];
    const char *name = string_argument(call, 1);
    bool is_general = is_sparse(x) && !has_form(rt, x);
    if (is_general && !strcmp(name, "x") && sparse_kind(x) != SPARSE_PATTERN) {
        SparseBlock block = sparse_block_by(rt, x, false);
        Value values = vector_adopt(rt, T_REAL, sparse_count(&block), buffer_retain(block.value_buffer), block.values);
        return sparse_kind(x) == SPARSE_REAL ? values : coerce(rt, values, T_LOGICAL);
    }
    if (is_general && !strcmp(name, "i")) {
        SparseBlock block = sparse_block_by(rt, x, false);
        return vector_adopt(rt, T_INTEGER, sparse_count(&block), buffer_retain(block.index_buffer), block.indices);
    }
    if (is_general && !strcmp(name, "p")) return CALL_BASE(rt, ".sparsePointers", x);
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
