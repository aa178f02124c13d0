// Comparing values cell by cell and attribute by attribute.
#include "runtime/identical.h"

#include <string.h>

#include "runtime/attributes.h"
#include "runtime/function.h"
#include "runtime/scope.h"
#include "runtime/sparse/sparse.h"

static bool numbers_identical(Strictness how, double a, double b) {
    bool by_bits = isnan(a) ? how.tells_nans_apart : how.tells_zeros_apart;
    return by_bits ? real_bits(a) == real_bits(b) : reals_identical(a, b);
}

static bool cells_identical(Runtime *rt, Strictness how, Value a, Value b) {
    Type type = type_of(a);
    int64_t count = length_of(a) * (type == T_COMPLEX ? 2 : 1);
    if (is_deferred(a) && is_deferred(b) && as_vector(a)->node == as_vector(b)->node) return true;
    const void *x = vector_cells(rt, a), *y = vector_cells(rt, b);
    if (x == y) return true;
    if (type <= T_INTEGER) return !memcmp(x, y, (size_t)count * sizeof(int32_t));
    if (!memcmp(x, y, (size_t)count * sizeof(double))) return true;
    for (int64_t i = 0; i < count; i++) {
        if (type <= T_COMPLEX && !numbers_identical(how, ((const double *)x)[i], ((const double *)y)[i])) return false;
        if (type > T_STRING && !values_alike(rt, how, list_at(a, i), list_at(b, i))) return false;
        if (type != T_STRING) continue;
        const char *left = string_at(a, i), *right = string_at(b, i);
        if (left && right ? strcmp(left, right) != 0 : left != right) return false;
    }
    return true;
}

static bool attributes_identical(Runtime *rt, Strictness how, Value a, Value b) {
    Value left = attributes_list(rt, a), right = attributes_list(rt, b);
    if (length_of(left) != length_of(right)) return false;
    if (how.orders_attributes && length_of(left) > 1 && !values_identical(rt, names_of(rt, left), names_of(rt, right)))
        return false;
    for (int64_t i = 0; i < length_of(left); i++)
        if (!values_alike(rt, how, list_at(left, i), list_get(rt, right, string_at(names_of(rt, left), i))))
            return false;
    return true;
}

// Of sparse matrices that are identical but for `how`.
static bool entries_identical(Runtime *rt, Strictness how, Value a, Value b) {
    if (!how.tells_zeros_apart && !how.tells_nans_apart) return true;
    SparseBlock first = sparse_block(rt, a), second = sparse_block_by(rt, b, first.by_row);
    for (int64_t k = 0; k < sparse_count(&first); k++)
        if (!numbers_identical(how, first.values[k], second.values[k])) return false;
    return true;
}

static bool contents_identical(Runtime *rt, Strictness how, Value a, Value b) {
    if (is_sparse(a) && is_sparse(b)) return sparse_identical(rt, a, b) && entries_identical(rt, how, a, b);
    if (type_of(a) == T_BUILTIN) return as_builtin(a)->row == as_builtin(b)->row;
    if (type_of(a) != T_CLOSURE) return (is_atomic(a) || is_list_like(a)) && cells_identical(rt, how, a, b);
    const Closure *f = as_closure(a), *g = as_closure(b);
    return f->env == g->env && values_alike(rt, how, f->code->formals, g->code->formals) &&
           values_alike(rt, how, f->code->body, g->code->body);
}

bool values_alike(Runtime *rt, Strictness how, Value a, Value b) {
    if (same_value(a, b)) return true;
    if (type_of(a) != type_of(b) || length_of(a) != length_of(b)) return false;
    check_stack(rt);
    Scope scope = scope_open(rt);
    bool same = attributes_identical(rt, how, a, b) && contents_identical(rt, how, a, b);
    scope_close(rt, scope);
    return same;
}

bool values_identical(Runtime *rt, Value a, Value b) { return values_alike(rt, (Strictness){0}, a, b); }
