// The slots of a sparse matrix, as R's Matrix package lays them out: by column, and counted from 0.
#include <string.h>

#include "frontend/vm.h"
#include "library/sparse/sparse.h"

static Value slot(Call *call) {
    Runtime *rt = call->rt;
    Value x = call->args[0];
    const char *name = string_argument(call, 1);
    if (is_sparse(x) && !strcmp(name, "x") && sparse_kind(x) != SPARSE_PATTERN) {
        SparseBlock block = sparse_block_by(rt, x, false);
        Value values = vector_adopt(rt, T_REAL, sparse_count(&block), buffer_retain(block.value_buffer), block.values);
        return sparse_kind(x) == SPARSE_REAL ? values : coerce(rt, values, T_LOGICAL);
    }
    if (is_sparse(x) && !strcmp(name, "i")) {
        SparseBlock block = sparse_block_by(rt, x, false);
        return vector_adopt(rt, T_INTEGER, sparse_count(&block), buffer_retain(block.index_buffer), block.indices);
    }
    if (is_sparse(x) && !strcmp(name, "p")) return CALL_BASE(rt, ".sparsePointers", x);
    if (is_sparse(x) && !strcmp(name, "Dim")) return CALL_BASE(rt, "dim", x);
    if (is_sparse(x) && !strcmp(name, "Dimnames")) return CALL_BASE(rt, "dimnames", x);
    raise_error(rt, "no slot of name \"%s\" for this object of class \"%s\"", name, as_string(rt, class_of(rt, x)));
}

BUILTINS(sparse_slots) = {
    {"@", "object, name", slot, 0,
     "Reads a slot of a sparse matrix, in column order: x, i (from 0), p, Dim or Dimnames.",
     "library(Matrix)\nS <- sparseMatrix(i = c(2, 1), j = c(1, 3), x = c(5, 6))\nS@x\nS@p"},
    {"slot", "object, name", slot, 0, "Reads a slot of a sparse matrix, as `@` does.",
     "library(Matrix)\nslot(sparseMatrix(2, 3, x = 1), \"Dim\")"},
    {0},
};
