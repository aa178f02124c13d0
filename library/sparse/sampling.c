// Reading a dense matrix at the entries of a sparse one. A pending matrix is computed at those cells only, which is
// what makes W * f(U %*% t(V)) cost the entries of W times the rank.
#include "backends/sparse/structure.h"
#include "frontend/engine/sparse.h"
#include "library/sparse/recipe.h"

// The cells to read: the entries of a block, with their rows and columns from 1.
typedef struct Places {
    SparseBlock block;
    const int32_t *i, *j;
    int64_t count;
} Places;

typedef struct Sampler {
    Runtime *rt;
    const Recipe *recipe;
    Places places[2];               // as given, and transposed
    Value results[RECIPE_LIMIT][2]; // NULL until known
} Sampler;

// Cell (i, j) is cells[(i * row_step + j * col_step) / each % period], or without `period` just the sum.
typedef struct Source {
    Operand cells;
    int64_t each, period;
} Source;

static Value gather(Runtime *rt, const Places *places, Source source) {
    Value result = vector_new(rt, T_REAL, places->count);
    double *out = reals_mut(rt, result);
#pragma omp parallel for num_threads(rt->options.threads) if (chunk_count(places->count) > 1)
    for (int64_t k = 0; k < places->count; k++) {
        int64_t offset = (places->i[k] - 1) * source.cells.row_step + (places->j[k] - 1) * source.cells.col_step;
        out[k] = source.cells.data[source.period ? offset / source.each % source.period : offset];
    }
    return result;
}

// One row or one column is broadcast.
static Value sample_cells(Runtime *rt, const Places *places, Value x) {
    if (length_of(x) == 1) return real_value(as_real(rt, x));
    Operand cells = dense_operand(rt, x);
    if (rows_of(x) == 1) cells.row_step = 0;
    if (cols_of(x) == 1) cells.col_step = 0;
    return gather(rt, places, (Source){cells});
}

static Value sample_repeat(Runtime *rt, const Places *places, const RecipeStep *step) {
    if (length_of(step->value) == 1) return real_value(as_real(rt, step->value));
    Operand cells = {reals(rt, step->value), step->form.rows > 1, step->form.cols > 1 ? step->form.rows : 0};
    return gather(rt, places, (Source){cells, step->form.each, length_of(step->value)});
}

static Value sample_sparse(Runtime *rt, const Places *places, Value x) {
    SparseBlock block = sparse_block(rt, x);
    if (sparse_same_pattern(&block, &places->block)) return stored_reals(rt, x);
    Value result = vector_new(rt, T_REAL, places->count);
    sparse_look_up(&WORK_OF(rt), &block, places->i, places->j, places->count, reals_mut(rt, result));
    return result;
}

static Value sample_step(Sampler *sampler, int index, bool transposed);

static Value sample_elementwise(Sampler *sampler, const RecipeStep *step, bool transposed) {
    Runtime *rt = sampler->rt;
    Value inputs[NODE_INPUT_LIMIT] = {0};
    for (int k = 0; k < step->form.input_count; k++) inputs[k] = sample_step(sampler, step->inputs[k], transposed);
    if (step->form.op == NODE_UNARY) return deferred_unary(rt, step->form.variant, inputs[0]);
    if (step->form.op == NODE_BINARY) return deferred_binary(rt, step->form.variant, inputs[0], inputs[1]);
    if (step->form.op == NODE_DISTRIBUTION)
        return deferred_distribution(rt, step->form.variant, step->form.options, inputs, sampler->places->count);
    return deferred_select(rt, deferred_repeat(rt, inputs[0], 1, sampler->places->count), inputs[1], inputs[2]);
}

static Value sample_untyped(Sampler *sampler, const RecipeStep *step, bool transposed) {
    const Places *places = &sampler->places[transposed];
    switch (step->kind) {
    case RECIPE_CELLS: return sample_cells(sampler->rt, places, step->value);
    case RECIPE_REPEAT: return sample_repeat(sampler->rt, places, step);
    case RECIPE_SPARSE: return sample_sparse(sampler->rt, places, step->value);
    case RECIPE_PRODUCT: return row_dots(sampler->rt, step->value, places->i, step->v, places->j, places->count);
    case RECIPE_TRANSPOSE: return sample_step(sampler, step->inputs[0], !transposed);
    default: return sample_elementwise(sampler, step, transposed);
    }
}

// A vector with a cell for each place, or a single cell that stands for all.
static Value sample_step(Sampler *sampler, int index, bool transposed) {
    Value *result = &sampler->results[index][transposed];
    if (!is_null(*result)) return *result;
    const RecipeStep *step = &sampler->recipe->steps[index];
    Value cells = sample_untyped(sampler, step, transposed);
    if (type_of(cells) == step->form.type) return *result = cells;
    return *result = deferred_unary(sampler->rt, cast_to(step->form.type), cells);
}

static Value dense_argument(const Call *call, Value x) {
    Value dense = call->args[1];
    if (!is_number(dense) || rows_of(dense) != sparse_rows(x) || cols_of(dense) != sparse_cols(x))
        raise_error(call->rt, "non-conformable matrix dimensions");
    return dense;
}

static Value sample(Call *call) {
    Runtime *rt = call->rt;
    Value x = sparse_argument(call, 0), dense = dense_argument(call, x);
    SparseBlock block = sparse_block(rt, x);
    int64_t count = sparse_count(&block);
    if (count == 0) return vector_new(rt, type_of(dense), 0);
    const int32_t *i = integers(rt, entry_numbers(rt, &block, true)),
                  *j = integers(rt, entry_numbers(rt, &block, false));
    Sampler sampler = {
        rt, recipe_of(rt, dense, count), {{block, i, j, count}, {sparse_transposed(block), j, i, count}}};
    for (int k = 0; k < sampler.recipe->count; k++) sampler.results[k][0] = sampler.results[k][1] = NIL;
    Value cells = sample_step(&sampler, sampler.recipe->count - 1, false);
    return length_of(cells) == count ? cells : deferred_repeat(rt, cells, 1, count);
}

static Value bounds(Call *call) {
    Runtime *rt = call->rt;
    Value x = sparse_argument(call, 0), dense = dense_argument(call, x);
    SparseBlock block = sparse_block(rt, x);
    Interval found = {1, 1};
    if (length_of(dense) > 0) found = recipe_bounds(rt, recipe_of(rt, dense, sparse_count(&block)));
    return LIST_OF(rt, {"low", real_value(found.low)}, {"high", real_value(found.high)});
}

BUILTINS(sparse_sampling) = {
    {".sparseSample", "x, dense", sample},
    {".sparseSampleBounds", "x, dense", bounds},
    {0},
};
