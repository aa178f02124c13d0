// Matrix products and the transpose.
#include <string.h>

#include "backends/vector_product.h"
#include "frontend/engine/engine.h"
#include "library/arithmetic/compute.h"
#include "library/arithmetic/sides.h"
#include "library/arithmetic/tiny.h"

// Takes a vector as a row where R does.
static void orient_vectors(Form form, Side *x, Side *y) {
    bool x_is_vector = !is_matrix(x->value), y_is_vector = !is_matrix(y->value);
    if (x_is_vector && y_is_vector) {
        if (form == FORM_PLAIN) *x = flipped(*x);
        if (form != FORM_TRANSPOSED_CROSS && length_of(x->value) == 1) *y = flipped(*y);
    } else if (x_is_vector) {
        if (form != FORM_CROSS && length_of(x->value) == y->rows) *x = flipped(*x);
    } else if (y_is_vector) {
        if (form == FORM_TRANSPOSED_CROSS ? x->rows == 1 : length_of(y->value) != x->cols) *y = flipped(*y);
    }
}

static Value multiply_complexes(Runtime *rt, Side x, Side y) {
    const Complex *left = complexes(rt, x.value), *right = complexes(rt, y.value);
    Value result = matrix_new(rt, T_COMPLEX, x.rows, y.cols);
    Complex *out = cells_mut(rt, result);
    for (int64_t j = 0; j < y.cols; j++)
        for (int64_t i = 0; i < x.rows; i++) {
            Complex sum = 0;
            for (int64_t k = 0; k < x.cols; k++)
                sum += left[x.transposed ? i * x.cols + k : k * x.rows + i] *
                       right[y.transposed ? k * y.cols + j : j * y.rows + k];
            out[j * x.rows + i] = sum;
        }
    return result;
}

static Value multiply_stored(Runtime *rt, Side x, Side y) {
    const double *left = reals(rt, x.value), *right = reals(rt, y.value);
    Value result = matrix_new(rt, T_REAL, x.rows, y.cols);
    Tile out = tile_of_matrix(as_vector(result)->data, x.rows, y.cols);
    const Kernels *kernels = engine_kernels(rt);
    KernelState state;
    kernel_state_reset(&state);
    bool rows_are_contiguous = x.rows == 1 || (x.transposed && x.cols > 1);
    if (!rows_are_contiguous || (y.transposed && y.cols > 1 && y.rows > 1)) {
        Operand factors = y.transposed ? (Operand){right, y.cols, 1} : (Operand){right, 1, y.rows};
        kernels->multiply(&state, out, tile_of_matrix(left, x.rows, x.cols), factors);
        return result;
    }
    memset(out.data, 0, (size_t)(x.rows * y.cols) * sizeof(double));
    kernels->add_cross(&state, out, tile_of_matrix(left, x.cols, x.rows), tile_of_matrix(right, y.rows, y.cols));
    return result;
}

static Value deferred_side(Runtime *rt, Side x) {
    return x.transposed && is_matrix(x.value) ? deferred_transpose(rt, x.value) : x.value;
}

static bool has_doubles_at_hand(Value x) { return type_of(x) == T_REAL && !is_deferred(x) && !is_distributed(x); }

// A small product of a vector with cells that are in cache has nothing to gain from sharing a pass. NIL for any other.
static Value multiply_in_cache(Runtime *rt, Side x, Side y) {
    if ((x.rows > 1 && y.cols > 1) || should_defer_size(rt, x.rows * y.cols)) return NIL;
    if (!has_doubles_at_hand(x.value) || !has_doubles_at_hand(y.value)) return NIL;
    Side matrix = y.cols == 1 ? x : y;
    if (length_of(matrix.value) <= CACHED_CELLS) return multiply_stored(rt, x, y);
    if (y.cols > 1) matrix = flipped(matrix);
    bool transposed = matrix.transposed || matrix.rows == 1;
    const double *cells = reals(rt, matrix.value), *vector = reals(rt, y.cols == 1 ? y.value : x.value);
    Tile stored =
        transposed ? tile_of_matrix(cells, matrix.cols, matrix.rows) : tile_of_matrix(cells, matrix.rows, matrix.cols);
    if (!suits_vector_product(stored, transposed)) return NIL;
    Value result = matrix_new(rt, T_REAL, x.rows, y.cols);
    multiply_by_vector(&rt->engine->machine, as_vector(result)->data, stored, transposed, vector);
    return result;
}

static Value multiply(Runtime *rt, Side x, Side y) {
    if (is_complex(x.value) || is_complex(y.value)) return multiply_complexes(rt, x, y);
    bool is_large = should_defer(rt, x.value) || should_defer(rt, y.value) || should_defer_size(rt, x.rows * y.cols);
    if (!is_large || x.rows == 0 || x.cols == 0 || y.cols == 0) return multiply_stored(rt, x, y);
    Value at_once = multiply_in_cache(rt, x, y);
    if (!is_null(at_once)) return at_once;
    Value left = deferred_side(rt, x);
    return deferred_product(rt, left, deferred_side(rt, y), x.rows, x.cols, y.cols);
}

// One axis of an array's dimnames, with the name of that axis or NULL.
typedef struct AxisLabels {
    Value labels;
    const char *title;
} AxisLabels;

static AxisLabels axis_labels(Runtime *rt, Value x, int axis) {
    Value dimnames = dimnames_of(rt, x);
    if (length_of(dimnames) <= axis) return (AxisLabels){NIL, NULL};
    Value titles = names_of(rt, dimnames);
    return (AxisLabels){list_at(dimnames, axis), is_null(titles) ? NULL : string_at(titles, axis)};
}

static void label_matrix(Runtime *rt, Value result, AxisLabels rows, AxisLabels cols) {
    set_dimnames(rt, result, rows.labels, cols.labels);
    Value dimnames = dimnames_of(rt, result);
    if (is_null(dimnames) || (!rows.title && !cols.title)) return;
    set_names(rt, dimnames,
              strings_value(rt, (const char *[]){rows.title ? rows.title : "", cols.title ? cols.title : ""}, 2));
}

static Value general_product(Call *call) {
    Runtime *rt = call->rt;
    Form form = (Form)call->row->variant;
    Side x = dense_side(rt, call->args[0], form == FORM_CROSS, T_COMPLEX);
    Side y = dense_side(rt, right_operand(form, call->args), form == FORM_TRANSPOSED_CROSS, T_COMPLEX);
    orient_vectors(form, &x, &y);
    require_conformable(rt, x, y);
    Value result = multiply(rt, x, y);
    if (!is_bare(x.value) || !is_bare(y.value))
        label_matrix(rt, result, axis_labels(rt, x.value, x.transposed), axis_labels(rt, y.value, !y.transposed));
    return result;
}

// The tiny case rounds otherwise than the kernels, so it also serves the calls that have not tried it.
static Value product(Call *call) {
    Room room;
    TinyCall tiny = {call->rt, call->row->variant, .args = {call->args[0], call->args[1]}};
    Value result = call->rt->options.defer_all ? UNBOUND : tiny_product(&tiny, &room);
    return is_unbound(result) ? general_product(call) : tiny_keep(call->rt, result);
}

static Value transposed_cells(Runtime *rt, Value x) {
    int64_t rows = cols_of(x), cols = rows_of(x);
    if (should_defer(rt, x)) return deferred_transpose(rt, x);
    if (type_of(x) == T_REAL) {
        const double *cells = reals(rt, x);
        Value result = matrix_new(rt, T_REAL, rows, cols);
        engine_kernels(rt)->copy(tile_of_matrix(as_vector(result)->data, rows, cols), (Operand){cells, cols, 1});
        return result;
    }
    Value result = length_of(x) > 0 ? fill_by_row(rt, x, rows, cols) : vector_new(rt, type_of(x), 0);
    set_matrix_shape(rt, result, rows, cols);
    return result;
}

static Value transpose(Call *call) {
    Runtime *rt = call->rt;
    Value x = call->args[0];
    if (!is_vector(x) || (!is_bare(x) && rank_of(rt, x) > 2)) raise_error(rt, "argument is not a matrix");
    require_possible_extents(rt, 1, rows_of(x));
    Value result = transposed_cells(rt, x);
    if (is_bare(x)) return result;
    AxisLabels across = rank_of(rt, x) == 0 ? (AxisLabels){names_of(rt, x), NULL} : axis_labels(rt, x, 0);
    label_matrix(rt, result, axis_labels(rt, x, 1), across);
    copy_other_attributes(rt, result, x);
    return result;
}

BUILTINS(products) = {
    {"%*%", "x, y", product, BINDS, "The matrix product. A vector is a row or a column, as fits.",
     "matrix(1:4, 2) %*% c(1, 1)", FORM_PLAIN, tiny_product},
    {"crossprod", "x, y = NULL", product, BINDS, "t(x) %*% y, or t(x) %*% x.", "crossprod(matrix(1:6, 3))", FORM_CROSS,
     tiny_product},
    {"tcrossprod", "x, y = NULL", product, BINDS, "x %*% t(y), or x %*% t(x).", "tcrossprod(1:2)",
     FORM_TRANSPOSED_CROSS, tiny_product},
    {"t", "x", transpose, GENERIC, "The transpose. A vector becomes a row.", "t(matrix(1:6, 2))",
     .tiny = tiny_transpose},
    {0},
};
