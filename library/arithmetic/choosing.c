// Choosing among values: ifelse, parallel minima and maxima, and the places of extremes.
#include <string.h>

#include "frontend/engine/index.h"
#include "frontend/vm.h"
#include "library/arithmetic/compute.h"
#include "library/vectors/lazy.h"
#include "runtime/loops.h"
#include "runtime/sparse/sparse.h"

// Which branches a test selects.
typedef struct Branches {
    bool yes, no;
} Branches;

FOR_EACH_INSTRUCTION_SET static Branches branches_taken(Runtime *rt, Value test) {
    if (should_defer(rt, test)) {
        Value some = deferred_reduce(rt, REDUCE_ANY, MARGIN_ALL, true, test);
        Value every = deferred_reduce(rt, REDUCE_ALL, MARGIN_ALL, true, test);
        return (Branches){as_logical(rt, some), !as_logical(rt, every)};
    }
    const int32_t *cells = logicals(rt, test);
    int32_t some = 0, not_every = 0;
    FOLD_CELLS(rt, i, length_of(test),
               reduction(| : some, not_every), some |= cells[i] & 1, not_every |= cells[i] == 0);
    return (Branches){some, not_every};
}

static bool is_selectable(Value x) { return is_number(x) && length_of(x) > 0 && !has_class(x); }

// Gathers from one vector that holds an NA and both branches, of which either may be UNBOUND.
static Value select_cells(Runtime *rt, Value test, Value yes, Value no, Type type) {
    int64_t length = length_of(test), counts[2], starts[2];
    Value branches[] = {no, yes};
    for (int k = 0; k < 2; k++) {
        if (is_null(branches[k])) raise_error(rt, "replacement has length zero");
        branches[k] = is_unbound(branches[k]) ? NIL : as_cells_of(rt, branches[k], type);
        counts[k] = smaller(length_of(branches[k]), length);
        starts[k] = counts[k] == 0 ? 0 : 1 + k * counts[0];
    }
    Value cells = vector_new(rt, type, 1 + counts[0] + counts[1]);
    copy_cells(rt, cells, 0, as_cells_of(rt, logical_value(NA_INT), type), 0, 1);
    for (int k = 0; k < 2; k++)
        if (counts[k] > 0) copy_cells(rt, cells, starts[k], branches[k], 0, counts[k]);
    const int32_t *chosen = logicals(rt, test);
    int64_t *at = SCRATCH(rt, int64_t, length), next_no = 0, next_yes = 0;
    for (int64_t i = 0; i < length; i++) {
        const int64_t places[] = {starts[0] + next_no, starts[1] + next_yes};
        at[i] = chosen[i] == NA_INT ? 0 : places[chosen[i] & 1];
        if (++next_no >= counts[0]) next_no = 0;
        if (++next_yes >= counts[1]) next_yes = 0;
    }
    return gather(rt, cells, at, length);
}

static bool is_pure_function(Runtime *rt, Value name, Env *env) {
    static const char *const names[] = {"(", "+", "-", "*", "/", "^", "abs", "sign", "exp", "expm1", "tanh", "floor"};
    for (size_t i = 0; is_symbol(name) && i < COUNT_OF(names); i++)
        if (strcmp(symbol_name(name), names[i]) == 0)
            return is_object_of(find_function(rt, env, as_symbol(name)), T_BUILTIN);
    return false;
}

// The variable's value, or UNBOUND where finding it out would run code.
static Value settled_variable(Runtime *rt, Env *env, Symbol *name) {
    Value bound = env_get(rt, env, name, NULL);
    return is_promise(bound) ? as_promise(bound)->value : bound;
}

// Whether the expression is only arithmetic on plain numbers that fit the test, so that it cannot fail or have effects.
static bool is_plain_arithmetic(Runtime *rt, Value expression, Env *env, Value test) {
    if (is_symbol(expression))
        expression = settled_variable(rt, env, as_symbol(expression));
    else if (is_call(expression)) {
        for (int64_t i = 1; i < length_of(expression); i++)
            if (!is_plain_arithmetic(rt, list_at(expression, i), env, test)) return false;
        return length_of(expression) > 1 && is_pure_function(rt, list_at(expression, 0), env);
    }
    if (is_unbound(expression) || !is_selectable(expression)) return false;
    if (is_matrix(expression)) return rows_of(expression) == rows_of(test) && cols_of(expression) == cols_of(test);
    return length_of(expression) == 1 || length_of(expression) == length_of(test);
}

static bool is_safe_to_force(Runtime *rt, Value branch, Value test) {
    if (!is_promise(branch) || !is_unbound(as_promise(branch)->value)) return is_selectable(force(rt, branch));
    return is_plain_arithmetic(rt, promise_expression(branch), as_promise(branch)->env, test);
}

// R evaluates only the branches that the test selects, and only those decide the type. Learning which they are costs a
// pass over the test, which is spared where both branches are harmless and of one type.
static bool both_branches_serve(Runtime *rt, const Value *branches, Value test) {
    if (!should_defer(rt, test) || (!is_deferred(test) && logicals(rt, test)[0] == NA_INT)) return false;
    return is_safe_to_force(rt, branches[0], test) && is_safe_to_force(rt, branches[1], test) &&
           type_of(force(rt, branches[0])) == type_of(force(rt, branches[1]));
}

static Type branch_type(Value branch) {
    return is_unbound(branch) ? T_LOGICAL : type_of(branch) > T_LIST ? T_LIST : wider_type(type_of(branch), T_LOGICAL);
}

static Value forced_branch(Runtime *rt, Value branch) {
    Value cells = force(rt, branch);
    return is_sparse(cells) ? CALL_BASE(rt, "as.vector", cells) : cells;
}

static Value if_else(Call *call) {
    Runtime *rt = call->rt;
    Value test = force(rt, call->args[0]);
    test = is_atomic(test) && !is_factor(rt, test) ? converted(rt, test, T_LOGICAL) : CALL_BASE(rt, "as.logical", test);
    Branches taken = both_branches_serve(rt, call->args + 1, test) ? (Branches){true, true} : branches_taken(rt, test);
    Value yes = taken.yes ? forced_branch(rt, call->args[1]) : UNBOUND,
          no = taken.no ? forced_branch(rt, call->args[2]) : UNBOUND;
    Value first = taken.yes ? yes : no, second = taken.no ? no : yes;
    bool numeric = (taken.yes || taken.no) && is_selectable(first) && is_selectable(second);
    Value result = numeric ? compute_select(rt, test, first, second)
                           : select_cells(rt, test, yes, no, wider_type(branch_type(yes), branch_type(no)));
    return unbox_if_scalar(with_attributes_of(rt, result, test));
}

static Value parallel_extreme(Call *call) {
    Runtime *rt = call->rt;
    bool largest = call->row->variant == REDUCE_MAX, na_rm = flag_argument(call, 1);
    if (call->dot_count == 0) raise_error(rt, "no arguments");
    for (int i = 0; i < call->dot_count; i++)
        if (!is_null(call->dots[i]) && (!is_number(call->dots[i]) || has_class(call->dots[i])))
            return CALL_BASE(rt, ".parallelExtreme", dots_list(call), logical_value(largest), call->args[1]);
    BinaryOp op = na_rm ? (largest ? BINARY_MAX_PRESENT : BINARY_MIN_PRESENT) : (largest ? BINARY_MAX : BINARY_MIN);
    Value first = call->dots[0], result = first;
    int64_t length = length_of(first);
    for (int i = 1; i < call->dot_count; i++)
        length = length == 0 || length_of(call->dots[i]) == 0 ? 0
                 : length > length_of(call->dots[i])          ? length
                                                              : length_of(call->dots[i]);
    bool fractional = false;
    for (int i = 0; i < call->dot_count && length > 0; i++) fractional |= length % length_of(call->dots[i]) != 0;
    if (fractional) raise_warning(rt, "an argument will be fractionally recycled");
    if (fractional) result = repeated(rt, first, 1, length);
    for (int i = 1; i < call->dot_count; i++) result = without_dim(rt, compute_binary(rt, op, result, call->dots[i]));
    if (call->dot_count == 1 || is_null(first)) return result;
    if (length == length_of(first)) return with_attributes_of(rt, result, first);
    if (!is_bare(first)) copy_other_attributes(rt, result = boxed(rt, result), first);
    return result;
}

// Finds the best run of cells and searches only that. Gives `count` where every cell is missing.
static int64_t place_of_extreme(const Kernels *kernels, ReduceOp op, const double *cells, int64_t count) {
    enum { RUN = 2048 };
    KernelState state;
    kernel_state_reset(&state);
    double best = reduce_identity(op);
    int64_t place = 0;
    for (int64_t first = 0; first < count; first += RUN) {
        double own = kernels->reduce_all(&state, op, true, tile_of_vector(cells + first, smaller(count - first, RUN)));
        if (op == REDUCE_MAX ? own <= best : own >= best) continue;
        best = own;
        place = first;
    }
    while (place < count && cells[place] != best) place++;
    return place;
}

// The same, with a part for each thread.
static int64_t place_of_extreme_in_parts(Runtime *rt, ReduceOp op, const double *cells, int64_t count) {
    const Kernels *kernels = engine_kernels(rt);
    int parts = part_count(rt, count / 2);
    int64_t places[MOST_PARTS], best = count;
    EACH_RANGE(rt, range, count, parts, {
        int64_t own = place_of_extreme(kernels, op, cells + range.start, range.count);
        places[range.part] = own < range.count ? range.start + own : count;
    });
    for (int part = 0; part < parts; part++) {
        int64_t own = places[part];
        if (own < count && (best == count || (op == REDUCE_MAX ? cells[own] > cells[best] : cells[own] < cells[best])))
            best = own;
    }
    return best;
}

static Value which_extreme(Call *call) {
    Runtime *rt = call->rt;
    ReduceOp op = (ReduceOp)call->row->variant;
    Value x = call->args[0];
    if (length_of(x) > INT32_MAX && is_number(x) && (type_of(x) != T_REAL || is_deferred(x)))
        return CALL_BASE(rt, ".longWhichExtreme", x, logical_value(op == REDUCE_MAX));
    int64_t place = is_number(x) && is_deferred(x)
                        ? deferred_place_of_extreme(rt, op, x)
                        : place_of_extreme_in_parts(rt, op, reals(rt, converted(rt, x, T_REAL)), length_of(x));
    if (place == length_of(x)) return vector_new(rt, T_INTEGER, 0);
    Value names = names_of(rt, x), result = count_value(place + 1);
    if (is_null(names)) return result;
    result = boxed(rt, result);
    set_names(rt, result, string_value(rt, string_at(names, place)));
    return result;
}

static Value which_in_rows(Runtime *rt, ReduceOp op, bool last, bool na_rm, Value x) {
    if (should_defer(rt, x)) return deferred_which_in_rows(rt, op, last, na_rm, x);
    Value places = vector_new(rt, T_REAL, rows_of(x));
    engine_kernels(rt)->which_in_rows(op, last, na_rm, reals_mut(rt, places),
                                      tile_of_matrix(reals(rt, x), rows_of(x), cols_of(x)));
    return coerce(rt, places, T_INTEGER);
}

// Cells within 1e-5 of the row's largest size count as tied, and each is as likely to win.
static int32_t random_maximum(Runtime *rt, const double *row, int64_t count, int64_t step) {
    double size = 0;
    for (int64_t j = 0; j < count; j++) {
        if (isnan(row[j * step])) return NA_INT;
        if (fabs(row[j * step]) > size && isfinite(row[j * step])) size = fabs(row[j * step]);
    }
    double tolerance = 1e-5 * size, best = row[0];
    int32_t place = 1, tied = 1;
    for (int32_t j = 1; j < count; j++) {
        if (row[j * step] > best + tolerance) {
            best = row[j * step];
            place = j + 1;
            tied = 1;
        } else if (row[j * step] >= best - tolerance &&
                   ++tied * as_real(rt, CALL_BASE(rt, "runif", integer_value(1))) < 1) {
            place = j + 1;
        }
    }
    return place;
}

enum { CLEAR_ROWS = 256 };

// The columns of the rows' maxima, or 0 for a row where random_maximum() could meet a tie or a cell that is not finite.
static void clear_maxima(const Kernels *kernels, int32_t *out, Tile x) {
    double best[CLEAR_ROWS], closest[CLEAR_ROWS], size[CLEAR_ROWS], places[CLEAR_ROWS];
    for (int64_t i = 0; i < x.rows; i++) {
        best[i] = x.data[i];
        size[i] = fabs(x.data[i]);
        closest[i] = INFINITY;
    }
    for (int64_t j = 1; j < x.cols; j++) {
#pragma omp simd
        for (int64_t i = 0; i < x.rows; i++) {
            double cell = x.data[j * x.stride + i], gap = fabs(cell - best[i]);
            closest[i] = gap < closest[i] ? gap : closest[i];
            best[i] = cell > best[i] ? cell : best[i];
            size[i] = fabs(cell) > size[i] ? fabs(cell) : size[i];
        }
    }
    kernels->which_in_rows(REDUCE_MAX, false, false, places, x);
    for (int64_t i = 0; i < x.rows; i++) out[i] = closest[i] > 1.01e-5 * size[i] ? real_to_int(places[i]) : 0;
}

static Value max_col(Call *call) {
    static const char *const methods[] = {"random", "first", "last", NULL};
    Runtime *rt = call->rt;
    int method = choice_argument(call, 1, methods);
    Value x = is_matrix(call->args[0]) ? call->args[0] : CALL_BASE(rt, "as.matrix", call->args[0]);
    if (method != 0 && is_deferred(x) && cols_of(x) > CACHED_CELLS)
        return CALL_BASE(rt, ".longMaxCol", x, string_value(rt, methods[method]));
    if (method != 0 || cols_of(x) == 0) return which_in_rows(rt, REDUCE_MAX, method == 2, false, x);
    const double *cells = reals(rt, x);
    Value result = vector_new(rt, T_INTEGER, rows_of(x));
    int32_t *out = ints_mut(rt, result);
    Tile all = tile_of_matrix(cells, rows_of(x), cols_of(x));
    const Kernels *kernels = engine_kernels(rt);
#pragma omp parallel for num_threads(rt->options.threads) if (length_of(x) >= LARGE_CELLS)
    for (int64_t i = 0; i < all.rows; i += CLEAR_ROWS)
        clear_maxima(kernels, out + i, tile_slice(all, i, smaller(all.rows - i, CLEAR_ROWS), 0, all.cols));
    for (int64_t i = 0; i < all.rows; i++) {
        if (out[i] != 0) continue;
        Scope scope = scope_open(rt);
        out[i] = random_maximum(rt, cells + i, all.cols, all.stride);
        scope_close(rt, scope);
    }
    return result;
}

static Value which_of_each_row(Call *call) {
    return which_in_rows(call->rt, flag_argument(call, 1) ? REDUCE_MAX : REDUCE_MIN, false, true, call->args[0]);
}

BUILTINS(choosing) = {
    {"ifelse", "test, yes, no", if_else, LAZY, "Elements of `yes` where the test holds, and of `no` where it does not.",
     "ifelse(c(1, NA, -1) > 0, \"up\", \"down\")"},
    {"pmin", "..., na.rm = FALSE", parallel_extreme, BINDS, "The smallest of the arguments at each place.",
     "pmin(1:5, 3)", REDUCE_MIN},
    {"pmax", "..., na.rm = FALSE", parallel_extreme, BINDS, "The largest of the arguments at each place.",
     "pmax(1:5, 3)", REDUCE_MAX},
    {"which.min", "x", which_extreme, 0, "The place of the first minimum.", "which.min(c(a = 2, b = 1))", REDUCE_MIN},
    {"which.max", "x", which_extreme, 0, "The place of the first maximum.", "which.max(c(1, 3, 3))", REDUCE_MAX},
    {"max.col", "m, ties.method = c(\"random\", \"first\", \"last\")", max_col, 0,
     "The column of each row's maximum. Only \"first\" and \"last\" fuse with the work around them.",
     "max.col(rbind(c(1, 3, 2), c(5, 5, 1)), \"first\")"},
    {".whichOfEachRow", "x, largest", which_of_each_row},
    {0},
};
