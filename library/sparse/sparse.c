// What the builtins for sparse matrices share: their arguments, and the names, types and placement of their results.
#include "library/sparse/sparse.h"

#include "frontend/deferred.h"
#include "frontend/vm.h"

Value work_result(Runtime *rt, Workspace *work, const SparseBlock *block, SparseKind kind) {
    work_finish(rt, work);
    return sparse_value(rt, *block, kind);
}

Value sparse_argument(const Call *call, int index) {
    if (!is_sparse(call->args[index])) raise_error(call->rt, "a sparse matrix is required");
    return call->args[index];
}

void require_sparse_shape(Runtime *rt, Value x, int64_t rows, int64_t cols) {
    if (sparse_rows(x) != rows || sparse_cols(x) != cols) raise_error(rt, "non-conformable matrix dimensions");
}

static Value axis_titles(Runtime *rt, Value x) { return names_of(rt, attr_get(rt, x, SYM(rt, dimnames))); }

void set_titled_dimnames(Runtime *rt, Value fresh, Value rows, Value columns, Value titles) {
    set_dimnames(rt, fresh, rows, columns);
    Value dimnames = attr_get(rt, fresh, SYM(rt, dimnames));
    if (!is_null(dimnames) && is_string(titles) && length_of(titles) == 2)
        attr_set(rt, dimnames, SYM(rt, names), titles);
}

Value named_like(Runtime *rt, Value to, Value from) {
    set_titled_dimnames(rt, to, axis_names(rt, from, 0), axis_names(rt, from, 1), axis_titles(rt, from));
    return partitioned(rt, to, sparse_partitions(from));
}

Value transposed_sparse(Runtime *rt, Value x) {
    Value result = sparse_view(rt, x, true, sparse_kind(x)), titles = axis_titles(rt, x);
    if (!is_null(titles)) titles = CALL_BASE(rt, "rev", titles);
    set_titled_dimnames(rt, result, axis_names(rt, x, 1), axis_names(rt, x, 0), titles);
    partitioned(rt, result, -sparse_partitions(x));
    return has_form(rt, x) ? in_form(rt, result, CALL_BASE(rt, ".transposedForm", form_of(rt, x))) : result;
}

Value typed_like(Runtime *rt, Value cells, Value x) {
    if (sparse_kind(x) == SPARSE_REAL) return cells;
    return should_defer(rt, cells) ? deferred_unary(rt, UNARY_AS_LOGICAL, cells) : coerce(rt, cells, T_LOGICAL);
}

Value stored_reals(Runtime *rt, Value x) {
    SparseBlock block = sparse_block(rt, x);
    return vector_adopt(rt, T_REAL, sparse_count(&block), buffer_retain(block.value_buffer), block.values);
}

Value entry_numbers(Runtime *rt, const SparseBlock *block, bool of_rows) {
    Value numbers = vector_new(rt, T_INTEGER, sparse_count(block));
    sparse_entry_numbers(&WORK_OF(rt), block, of_rows, 1, ints_mut(rt, numbers));
    return numbers;
}
