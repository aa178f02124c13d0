// Products and sums with a sparse operand. A product of two sparse matrices is sparse, and any other is dense.
#include "backends/sparse/chain.h"
#include "backends/sparse/diagonals.h"
#include "frontend/engine/sparse.h"
#include "frontend/vm.h"
#include "library/arithmetic/sides.h"
#include "library/sparse/distributed.h"
#include "library/sparse/recipe.h"
#include "optimizer/placement.h"
#include "optimizer/structure.h"
#include "runtime/text/text.h"

static bool cells_are_finite(const Runtime *rt, double *cells, int64_t count) {
    return block_is_finite(block_of_column(NULL, cells, count, CELL_REAL), rt->options.threads);
}

// A sparse one is transposed here, so only a dense one is ever marked so.
static Side side_of(Runtime *rt, Value x, bool transposed) {
    if (!is_sparse(x)) return dense_side(rt, x, transposed, T_REAL);
    if (transposed) x = transposed_sparse(rt, x);
    return (Side){x, sparse_rows(x), sparse_cols(x)};
}

static bool is_plain_vector(Side side) { return !is_sparse(side.value) && !is_matrix(side.value); }

static Value side_names(Runtime *rt, Side side, int axis) {
    return is_plain_vector(side) ? NIL : axis_names(rt, side.value, axis != side.transposed);
}

// ---- Sparse by sparse

// Another order of multiplication can turn Inf into NaN, or the reverse.
static bool may_reorder(Runtime *rt, const SparseChain *chain) {
    for (int k = 0; k < chain->count; k++)
        if (!cells_are_finite(rt, chain->factors[k].values, sparse_count(&chain->factors[k]))) return false;
    return !rt->options.no_optimize;
}

// Both operands in one orientation, where the smaller has been wanted in it before.
static SparseChain pair_of(Runtime *rt, Value x, Value y) {
    SparseBlock a = sparse_block(rt, x), b = sparse_block(rt, y);
    if (sparse_count(&a) <= sparse_count(&b))
        a = sparse_block_preferring(rt, x, b.by_row);
    else
        b = sparse_block_preferring(rt, y, a.by_row);
    return (SparseChain){2, {a, b}};
}

static bool has_spread_factor(const SparseChain *chain) { return chain->is_spread[0] || chain->is_spread[1]; }

// The factors of a pending product with a DRM, and else none.
static SparseChain spread_factors(Value x) {
    SparseChain chain = {0};
    sparse_add_factors(x, &chain);
    return has_spread_factor(&chain) ? chain : (SparseChain){0};
}

// A DRM whose lines are the product's keeps them. Else the terms are shared out.
static SparseChain spread_pair(Runtime *rt, Value x, Value y) {
    bool spread[] = {is_spread(rt, x), is_spread(rt, y)};
    bool by_rows = spread[0] && sparse_partitions(x) > 0,
         by_columns = !by_rows && spread[1] && sparse_partitions(y) < 0;
    return (SparseChain){
        2, {sparse_in_place_by(rt, x, by_rows), sparse_in_place_by(rt, y, !by_columns)}, {spread[0], spread[1]}};
}

static SparseChain chain_of(Runtime *rt, Value x, Value y) {
    if (is_spread(rt, x) || is_spread(rt, y)) return spread_pair(rt, x, y);
    if (!sparse_is_pending(x) || spread_factors(x).count > 0) sparse_block(rt, x);
    if (!sparse_is_pending(y) || spread_factors(y).count > 0) sparse_block(rt, y);
    if (!sparse_is_pending(x) && !sparse_is_pending(y)) return pair_of(rt, x, y);
    if (sparse_factor_count(x) + sparse_factor_count(y) > FACTOR_LIMIT) return pair_of(rt, x, y);
    SparseChain chain = {0};
    sparse_add_factors(x, &chain);
    sparse_add_factors(y, &chain);
    return may_reorder(rt, &chain) ? chain : pair_of(rt, x, y);
}

static Value sparse_product(Runtime *rt, Value x, Value y) {
    SparseChain chain = chain_of(rt, x, y);
    Value product = fetching(sparse_pending(rt, &chain, has_spread_factor(&chain) ? form_spread_product : chain_form));
    if (sparse_kind(x) == SPARSE_PATTERN && sparse_kind(y) == SPARSE_PATTERN)
        return CALL_BASE(rt, ".asKind", product, string_value(rt, "n"));
    bool worth_deferring = should_defer_size(rt, (int64_t)fmin(chain_estimate(&chain).terms, LARGE_CELLS));
    if (rt->options.no_optimize || !worth_deferring) sparse_block_in_place(rt, product);
    return product;
}

// Where x is diagonal and y is a DRM of rows, each rank scales its own. Else NULL.
static Value scaled_drm(Runtime *rt, Value x, Value y) {
    if (!is_sparse(x) || sparse_partitions(y) <= 0 || sparse_partitions(x) || sparse_is_pending(x)) return NIL;
    SparseBlock block = sparse_block(rt, x);
    if (sparse_kind(x) == SPARSE_PATTERN || !sparse_is_full_diagonal(&block)) return NIL;
    Value values = CALL_BASE(rt, ".sparseScaledValues", y, stored_reals(rt, x), logical_value(false));
    return CALL_BASE(rt, ".sparseWithValues", y, values);
}

// ---- Sparse by dense

// Tries a pending product's factors one after another. A result that is not finite could depend on that order.
static bool multiply_unformed(Runtime *rt, Value x, Operand b, int64_t width, Target out) {
    SparseChain chain = {0};
    sparse_add_factors(x, &chain);
    if (has_spread_factor(&chain) || !chain_is_cheaper_unformed(&chain, width)) return false;
    Workspace work = WORK_OF(rt);
    chain_times_dense(&work, &chain, b, width, out);
    return workspace_close(&work) && cells_are_finite(rt, out.data, sparse_rows(x) * width);
}

static void multiply(Runtime *rt, Value x, Operand b, int64_t width, Target out) {
    if (sparse_is_pending(x) && multiply_unformed(rt, x, b, width, out)) return;
    SparseBlock a = sparse_block_preferring(rt, x, true);
    Workspace work = WORK_OF(rt);
    sparse_times_dense(&work, &a, b, width, out);
    work_finish(rt, &work);
}

static Operand operand_of_side(Runtime *rt, Side side) {
    Operand x = dense_operand(rt, side.value);
    return side.transposed ? (Operand){x.data, x.col_step, x.row_step} : x;
}

// Where the dense side is a pending u %*% t(v) of low rank, the sparse side goes with one factor first. Else NULL.
static Value low_rank_product(Runtime *rt, Side x, Side y) {
    bool sparse_first = is_sparse(x.value);
    Side dense = sparse_first ? y : x;
    if (!is_deferred(dense.value) || !is_matrix(dense.value) || rt->options.no_optimize) return NIL;
    const Recipe *recipe = recipe_of(rt, dense.value, 0);
    const RecipeStep *step = &recipe->steps[recipe->count - 1];
    if (step->kind != RECIPE_PRODUCT || 2 * cols_of(step->v) > (sparse_first ? y.cols : x.rows)) return NIL;
    SparseBlock block = sparse_block(rt, sparse_first ? x.value : y.value);
    if (isnan(recipe_bounds(rt, recipe).low) || !may_reorder(rt, &(SparseChain){1, {block}})) return NIL;
    Value u = dense.transposed ? step->v : step->value, v = dense.transposed ? step->value : step->v;
    if (sparse_first) return CALL_BASE(rt, "tcrossprod", CALL_BASE(rt, "%*%", x.value, u), v);
    return CALL_BASE(rt, "%*%", u, CALL_BASE(rt, "crossprod", v, y.value));
}

static Value factor_value(Runtime *rt, const SparseChain *chain, int k) {
    const SparseBlock *block = &chain->factors[k];
    int32_t partitions = chain->is_spread[k] ? default_partitions(sparse_lines(block), 1) : 0;
    return partitioned(rt, spread_value(rt, sparse_retain(block), SPARSE_REAL),
                       block->by_row ? partitions : -partitions);
}

// Where the dense side is wide, the rest of a chain may make it narrow first. Else NULL.
static Value pending_product(Runtime *rt, Side x, Side y) {
    bool sparse_first = is_sparse(x.value);
    Side sparse = sparse_first ? x : y, dense = sparse_first ? y : x;
    if (sparse_is_pending(sparse.value) || sparse_partitions(sparse.value) > 0) return NIL;
    if (!is_worth_chaining(rt, dense.value, sparse_first ? y.cols : x.rows)) return NIL;
    SparseBlock block = sparse_block_preferring(rt, sparse.value, sparse_first);
    return deferred_sparse_product(rt, block, dense.value, dense.transposed, sparse_first);
}

static Value dense_product(Runtime *rt, Side x, Side y);

// x %*% y where x is a DRM, or a pending product with one that is best applied factor by factor. Else NULL.
static Value spread_product(Runtime *rt, Value x, Side y) {
    SparseChain chain = spread_factors(x);
    if (chain.count > 0 && chain_is_cheaper_unformed(&chain, y.cols)) {
        Side left = side_of(rt, factor_value(rt, &chain, 0), false),
             right = side_of(rt, factor_value(rt, &chain, 1), false);
        Value product = dense_product(rt, left, side_of(rt, dense_product(rt, right, y), false));
        if (isfinite(reals(rt, CALL_BASE(rt, "sum", product))[0])) return product;
    }
    if (y.cols == 0 || !is_spread(rt, x)) return NIL;
    Block block = typed_block_in_place(rt, y.value, T_REAL);
    return spread_times_dense(rt, x, y.transposed ? block_transposed(block) : block);
}

static Value dense_product(Runtime *rt, Side x, Side y) {
    bool sparse_first = is_sparse(x.value);
    Value spread =
        sparse_first ? spread_product(rt, x.value, y) : spread_product(rt, transposed_sparse(rt, y.value), flipped(x));
    if (!is_null(spread)) return shallow_copy(rt, sparse_first ? spread : CALL_BASE(rt, "t", spread));
    Value reordered = low_rank_product(rt, x, y);
    if (!is_null(reordered)) return shallow_copy(rt, reordered);
    require_dense_room(rt, x.rows, y.cols);
    Value pending = should_defer_size(rt, x.rows * y.cols) ? pending_product(rt, x, y) : NIL;
    if (!is_null(pending)) return pending;
    Value product = matrix_new(rt, T_REAL, x.rows, y.cols);
    double *cells = reals_mut(rt, product);
    if (sparse_first)
        multiply(rt, x.value, operand_of_side(rt, y), y.cols, (Target){cells, 1, x.rows});
    else
        multiply(rt, transposed_sparse(rt, y.value), operand_of_side(rt, flipped(x)), x.rows,
                 (Target){cells, x.rows, 1});
    return product;
}

static Value keeping_rows_of(Runtime *rt, Value result, Value x) {
    return partitioned(rt, result, (int32_t)larger(sparse_partitions(x), 0));
}

static Value product(Call *call) {
    Runtime *rt = call->rt;
    Form form = (Form)call->row->variant;
    Side x = side_of(rt, call->args[0], form == FORM_CROSS);
    Side y = side_of(rt, right_operand(form, call->args), form == FORM_TRANSPOSED_CROSS);
    if (!is_sparse(x.value) && !is_sparse(y.value)) raise_error(rt, "a sparse matrix is required");
    if (x.cols != y.rows && is_plain_vector(x)) x = flipped(x);
    if (x.cols != y.rows && is_plain_vector(y)) y = flipped(y);
    require_conformable(rt, x, y);
    Value scaled = scaled_drm(rt, x.value, y.value), result = scaled;
    if (is_null(scaled))
        result =
            is_sparse(x.value) && is_sparse(y.value) ? sparse_product(rt, x.value, y.value) : dense_product(rt, x, y);
    set_dimnames(rt, result, side_names(rt, x, 0), side_names(rt, y, 1));
    if (is_null(scaled)) result = keeping_rows_of(rt, result, x.value);
    bool is_gram = form != FORM_PLAIN && is_null(call->args[1]);
    if (!is_gram && !(has_form(rt, x.value) && has_form(rt, y.value))) return result;
    return in_form(rt, result,
                   CALL_BASE(rt, ".productForm", form_of(rt, x.value), form_of(rt, y.value), logical_value(is_gram)));
}

static Value row_sums(Call *call) {
    Runtime *rt = call->rt;
    Value x = sparse_argument(call, 0);
    if (is_spread(rt, x)) return spread_times_dense(rt, x, (Block){.rows = sparse_cols(x), .cols = 1});
    Value sums = vector_new(rt, T_REAL, sparse_rows(x));
    Operand ones = operand_of_scalar(&(double){1});
    multiply(rt, x, ones, 1, (Target){reals_mut(rt, sums), 1, sparse_rows(x)});
    return keeping_rows_of(rt, sums, x);
}

static Value explain(Call *call) {
    Runtime *rt = call->rt;
    Value x = sparse_argument(call, 0);
    SparseChain chain = {0};
    sparse_add_factors(x, &chain);
    for (int k = 0; k < chain.count; k++) {
        const SparseBlock *factor = &chain.factors[k];
        output_printf(rt, STREAM_OUTPUT, "  %%%d = Sparse, %lld x %lld, %lld entries, stored by %s\n", k + 1,
                      (long long)factor->rows, (long long)factor->cols, (long long)sparse_count(factor),
                      factor->by_row ? "row" : "column");
    }
    if (chain.count == 1) return x;
    char order[CHAIN_TEXT_SIZE];
    chain_describe(&chain, order);
    output_printf(rt, STREAM_OUTPUT, "Pending: %s, with about %.2g entries\n", order, chain_estimate(&chain).entries);
    return x;
}

BUILTINS(sparse_products) = {
    {"%*%.sparseMatrix", "x, y", product, .variant = FORM_PLAIN},
    {"crossprod.sparseMatrix", "x, y = NULL", product, .variant = FORM_CROSS},
    {"tcrossprod.sparseMatrix", "x, y = NULL", product, .variant = FORM_TRANSPOSED_CROSS},
    {"explain.sparseMatrix", "x", explain, INVISIBLE},
    {".sparseRowSums", "x", row_sums},
    {0},
};
