// Making vectors, matrices and arrays, and rearranging their axes.
#include "frontend/engine/algebra.h"
#include "frontend/vm.h"
#include "library/vectors/indexing/assign.h"
#include "library/vectors/indexing/lazy_assignment.h"
#include "library/vectors/lazy.h"
#include "library/vectors/ordering/lookup.h"
#include "library/vectors/types.h"

static Value blank_vector(Runtime *rt, Type type, Value size) {
    if (length_of(size) != 1 || !is_type_in(size, T_INTEGER, T_STRING)) raise_error(rt, "invalid 'length' argument");
    double length = as_real(rt, size);
    if (isnan(length)) raise_error(rt, "vector size cannot be NA%s", type_of(size) == T_INTEGER ? "" : "/NaN");
    if (isinf(length)) raise_error(rt, "vector size cannot be infinite");
    if (length > LONGEST_VECTOR) raise_error(rt, "vector size specified is too large");
    if (length <= -1) raise_error(rt, "invalid 'length' argument");
    if (type <= T_REAL && should_defer_size(rt, (int64_t)length))
        return deferred_constant(rt, type, 0, (int64_t)length);
    return type <= T_COMPLEX ? vector_zeros(rt, type, (int64_t)length) : vector_new(rt, type, (int64_t)length);
}

static Value typed_vector(Call *call) { return blank_vector(call->rt, call->row->variant, call->args[0]); }

static Value make_vector(Call *call) {
    const char *mode = string_argument(call, 0);
    Type type = vector_type_named(call->rt, mode);
    if (type == T_NULL) raise_error(call->rt, "vector: cannot make a vector of mode '%s'.", mode);
    return blank_vector(call->rt, type, call->args[1]);
}

// ---- matrix() and array()

static Value plain_data(Runtime *rt, Value data) {
    if (has_class(data)) data = CALL_BASE(rt, "as.vector", data);
    if (!is_vector(data)) raise_error(rt, "'data' must be of a vector type, was '%s'", type_name(type_of(data)));
    return data;
}

static int64_t matrix_extent(Runtime *rt, Value extent, const char *name) {
    if (!is_number(extent)) raise_error(rt, "non-numeric matrix extent");
    int32_t count = as_integer(rt, extent);
    if (count == NA_INT) raise_error(rt, "invalid '%s' value (too large or NA)", name);
    if (count < 0) raise_error(rt, "invalid '%s' value (< 0)", name);
    return count;
}

static int64_t other_extent(Runtime *rt, int64_t length, int64_t known) {
    int64_t extent = known ? run_count(length, known) : 0;
    if (extent > INT32_MAX || (known == 0 && length > 0)) raise_error(rt, "data is too long");
    return extent;
}

static bool divides_either_way(int64_t a, int64_t b) { return a > b ? a % b == 0 : b % a == 0; }

static void check_data_length(Runtime *rt, long long length, long long rows, long long cols) {
    if (length <= 1 || length == rows * cols) return;
    const char *uneven = "is not a sub-multiple or multiple of the number of";
    if (rows * cols == 0)
        raise_warning(rt, "non-empty data for zero-extent matrix");
    else if (rows * cols % length == 0)
        return;
    else if (!divides_either_way(length, rows))
        raise_warning(rt, "data length [%lld] %s rows [%lld]", length, uneven, rows);
    else if (!divides_either_way(length, cols))
        raise_warning(rt, "data length [%lld] %s columns [%lld]", length, uneven, cols);
    else
        raise_warning(rt, "data length differs from size of matrix: [%lld != %lld x %lld]", length, rows, cols);
}

static Value cells_by_row(Runtime *rt, Value data, int64_t rows, int64_t cols) {
    if (!is_number(data) || length_of(data) == 0 || !should_defer_size(rt, rows * cols))
        return fill_by_row(rt, data, rows, cols);
    if (cols % length_of(data) == 0) return repeated(rt, repeated(rt, data, 1, cols), rows, rows * cols);
    Value transposed = repeated(rt, data, 1, rows * cols);
    set_matrix_shape(rt, transposed, cols, rows);
    return deferred_transpose(rt, transposed);
}

static Value make_matrix(Call *call) {
    Runtime *rt = call->rt;
    const Value *args = call->args;
    Value data = is_missing(args[0]) ? logical_value(NA_INT) : plain_data(rt, args[0]);
    int32_t by_row = as_logical(rt, args[3]);
    if (by_row == NA_INT) raise_invalid_argument(call, 3);
    int64_t length = length_of(data);
    int64_t rows = is_missing(args[1]) ? 1 : matrix_extent(rt, args[1], "nrow");
    int64_t cols = is_missing(args[2]) ? 1 : matrix_extent(rt, args[2], "ncol");
    if (is_missing(args[1]))
        rows = other_extent(rt, length, cols);
    else if (is_missing(args[2]))
        cols = other_extent(rt, length, rows);
    check_data_length(rt, length, rows, cols);
    Value result = by_row && length > 1 ? cells_by_row(rt, data, rows, cols) : repeated(rt, data, 1, rows * cols);
    set_matrix_shape(rt, result, rows, cols);
    if (length_of(args[4]) > 0) assign_dimnames(rt, result, args[4]);
    return result;
}

static Value make_array(Call *call) {
    Runtime *rt = call->rt;
    Value data = is_missing(call->args[0]) ? logical_value(NA_INT) : plain_data(rt, call->args[0]);
    Value dim = coerce(rt, is_missing(call->args[1]) ? count_value(length_of(data)) : call->args[1], T_INTEGER);
    if (length_of(dim) == 0) raise_error(rt, "'dim' cannot be of length 0");
    const int32_t *extents = integers(rt, dim);
    int64_t length = 1;
    for (int64_t axis = 0; axis < length_of(dim); axis++) {
        if (extents[axis] == NA_INT) raise_error(rt, "'dim' specifies too large an array");
        if (extents[axis] < 0) raise_error(rt, "negative length vectors are not allowed");
        length = cell_count(rt, length, extents[axis]);
    }
    Value result = repeated(rt, data, 1, length);
    assign_dim(rt, result, dim);
    if (length_of(call->args[2]) > 0) assign_dimnames(rt, result, call->args[2]);
    return result;
}

static Value as_matrix(Call *call) {
    Runtime *rt = call->rt;
    Value x = call->args[0];
    if (is_matrix(x)) return x;
    Value data = plain_data(rt, x), result = bare_copy(rt, data), names = names_of(rt, x);
    set_matrix_shape(rt, result, other_extent(rt, length_of(data), 1), 1);
    if (length_of(names) && length_of(names) == length_of(data)) set_dimnames(rt, result, names, NIL);
    return result;
}

// ---- Diagonals

static Grid diagonal_grid(int64_t rows, int64_t cols) {
    return (Grid){run_of(0, 1), run_of(0, smaller(rows, cols)), rows + 1};
}

static Value diagonal_of(Runtime *rt, Value x, bool with_names) {
    Grid grid = diagonal_grid(rows_of(x), cols_of(x));
    Value result = deferred_main_diagonal(rt, x);
    if (is_null(result)) result = gather_grid(rt, x, grid);
    if (!with_names || is_bare(x) || is_null(axis_names(rt, x, 0)) || is_null(axis_names(rt, x, 1)))
        return unbox_if_scalar(result);
    Value names = gather_places(rt, axis_names(rt, x, 0), grid.cols);
    if (values_identical(rt, names, gather_places(rt, axis_names(rt, x, 1), grid.cols))) set_names(rt, result, names);
    return result;
}

static Value diagonal_matrix(Runtime *rt, Value x, int64_t rows, int64_t cols) {
    if (length_of(x) == 0 && rows > 0 && cols > 0) raise_error(rt, "'x' must have positive length");
    if (!is_type_in(x, T_LOGICAL, T_COMPLEX)) x = coerce(rt, x, T_REAL);
    if (rows == cols && is_number(x) && length_of(x) <= rows && should_defer_size(rt, rows * cols))
        return deferred_diagonal(rt, x, rows);
    Value result = vector_zeros(rt, type_of(x), cell_count(rt, rows, cols));
    set_matrix_shape(rt, result, rows, cols);
    if (rows > 0 && cols > 0) scatter_grid(rt, result, diagonal_grid(rows, cols), x);
    return result;
}

static Value diag(Call *call) {
    Runtime *rt = call->rt;
    Value x = call->args[0], nrow = call->args[1], ncol = call->args[2];
    bool alone = is_missing(nrow) && is_missing(ncol), with_names = flag_argument(call, 3);
    if (is_matrix(x) && !alone) raise_error(rt, "'nrow' or 'ncol' cannot be specified when 'x' is a matrix");
    if (is_matrix(x)) return diagonal_of(rt, x, with_names);
    if (extents_of(rt, x).rank > 2) raise_error(rt, "'x' is an array, but not one-dimensional.");
    if (!is_missing(x) && length_of(x) == 1 && alone) {
        nrow = coerce(rt, x, T_INTEGER);
        x = MISSING;
    }
    if (is_missing(x) && is_missing(nrow)) raise_error(rt, "argument \"nrow\" is missing, with no default");
    if (is_missing(x)) x = real_value(1);
    int64_t rows = matrix_extent(rt, is_missing(nrow) ? count_value(length_of(x)) : nrow, "nrow");
    int64_t cols = is_missing(ncol) ? rows : matrix_extent(rt, ncol, "ncol");
    return diagonal_matrix(rt, x, rows, cols);
}

static Value replace_diag(Call *call) {
    Runtime *rt = call->rt;
    Value x = call->args[0], value = call->args[1];
    if (!is_matrix(x)) raise_error(rt, "only matrix diagonals can be replaced");
    Grid grid = diagonal_grid(rows_of(x), cols_of(x));
    if (length_of(value) != 1 && length_of(value) != grid.cols.count)
        raise_error(rt, "replacement diagonal has wrong length");
    if (grid.cols.count == 0) return x;
    if (!is_vector(value)) raise_invalid_argument(call, 1);
    Value pending = lazy_diagonal_assignment(rt, x, value);
    if (!is_unbound(pending)) return pending;
    Type type = wider_type(type_of(x), type_of(value));
    Value cells = replacement_cells(rt, value, type);
    x = writable_as(call, x, type);
    scatter_grid(rt, x, grid, cells);
    return x;
}

// ---- Axes

static Value axis_numbers(Call *call) {
    Runtime *rt = call->rt;
    Value dim = CALL_BASE(rt, "dim", call->args[0]);
    if (length_of(dim) != 2) raise_error(rt, "a matrix-like object is required as argument to 'row'/'col'");
    int64_t rows = integers(rt, dim)[0], cols = integers(rt, dim)[1];
    bool of_columns = call->row->variant;
    Value result =
        repeated(rt, stepped(rt, T_INTEGER, 1, 1, of_columns ? cols : rows), of_columns ? rows : 1, rows * cols);
    set_matrix_shape(rt, result, rows, cols);
    return result;
}

static const int64_t *checked_permutation(Runtime *rt, Value a, Value perm, int rank) {
    if (is_null(perm)) perm = stepped(rt, T_INTEGER, rank, -1, rank);
    if (length_of(perm) != rank)
        raise_error(rt, "'perm' is of wrong length %lld (!= %d)", (long long)length_of(perm), rank);
    if (is_string(perm)) perm = match_positions(rt, perm, names_of(rt, dimnames_of(rt, a)));
    const int32_t *numbers = integers(rt, perm);
    int64_t *order = SCRATCH(rt, int64_t, rank);
    for (int i = 0; i < rank; i++) {
        if (numbers[i] < 1 || numbers[i] > rank) raise_error(rt, "value out of range in 'perm'");
        for (int j = 0; j < i; j++)
            if (numbers[j] == numbers[i]) raise_error(rt, "invalid 'perm' argument");
        order[i] = numbers[i] - 1;
    }
    return order;
}

// The offsets in the array of all that the axes order[first .. last) reach, the first of them running fastest.
static Places offsets_along(Runtime *rt, Extents extents, const int64_t *order, int first, int last) {
    int64_t total = 1, count = 1;
    for (int i = first; i < last; i++) total *= extents.of[order[i]];
    int64_t *at = SCRATCH(rt, int64_t, total);
    at[0] = 0;
    for (int i = first; i < last; i++) {
        int64_t stride = 1, extent = extents.of[order[i]];
        for (int axis = 0; axis < order[i]; axis++) stride *= extents.of[axis];
        for (int64_t j = count; j < count * extent; j++) at[j] = at[j - count] + stride;
        count *= extent;
    }
    return (Places){total, 0, at};
}

static Value aperm(Call *call) {
    Runtime *rt = call->rt;
    Value a = call->args[0], dimnames = dimnames_of(rt, a);
    Extents extents = extents_of(rt, a);
    if (!extents.rank) raise_error(rt, "invalid first argument, must be an array");
    const int64_t *order = checked_permutation(rt, a, call->args[1], extents.rank);
    Value result = length_of(a) == 0 ? vector_new(rt, type_of(a), 0)
                                     : gather_sums(rt, a, offsets_along(rt, extents, order, 0, 1),
                                                   offsets_along(rt, extents, order, 1, extents.rank));
    Value dim = attr_get(rt, a, SYM(rt, dim));
    bool resizes = flag_argument(call, 2);
    attr_set(rt, result, SYM(rt, dim), resizes ? gather(rt, dim, order, extents.rank) : dim);
    if (resizes && !is_null(dimnames))
        attr_set(rt, result, SYM(rt, dimnames), gather_named(rt, dimnames, (Places){extents.rank, 0, order}));
    return result;
}

// The matrix whose columns are the runs of x that begin at `starts`.
static Value runs_as_columns(Call *call) {
    Runtime *rt = call->rt;
    Value x = call->args[0];
    int64_t count = length_of(call->args[1]), height = count_argument(call, 2);
    const double *starts = reals(rt, call->args[1]);
    if (!is_vector(x)) raise_invalid_argument(call, 0);
    for (int64_t j = 0; j < count; j++)
        if (!(starts[j] >= 1 && starts[j] - 1 <= (double)(length_of(x) - height))) raise_invalid_argument(call, 1);
    Value result = gather_runs(rt, x, starts, count, height);
    attr_set(rt, result, SYM(rt, dim), reals_value(rt, (double[]){(double)height, (double)count}, 2));
    return result;
}

BUILTINS(construct) = {
    {"vector", "mode = \"logical\", length = 0", make_vector, 0, "A vector of zeros, empty strings or NULLs.",
     "vector(\"list\", 2)"},
    {"logical", "length = 0", typed_vector, 0, "A vector of FALSE.", "logical(2)", T_LOGICAL},
    {"integer", "length = 0", typed_vector, 0, "A vector of integer zeros.", "integer(2)", T_INTEGER},
    {"numeric", "length = 0", typed_vector, 0, "A vector of zeros.", "numeric(2)", T_REAL},
    {"double", "length = 0", typed_vector, 0, "The same as numeric().", "double(2)", T_REAL},
    {"character", "length = 0", typed_vector, 0, "A vector of empty strings.", "character(2)", T_STRING},
    {"matrix", "data = .optional, nrow = .optional, ncol = .optional, byrow = FALSE, dimnames = NULL", make_matrix, 0,
     "A matrix filled with the data, recycled, by column or by row.", "matrix(1:6, 2, byrow = TRUE)"},
    {"array", "data = .optional, dim = length(data), dimnames = NULL", make_array, 0,
     "An array with any number of axes, filled with the data, recycled.", "array(1:8, c(2, 2, 2))"},
    {"as.matrix", "x", as_matrix, GENERIC, "A vector as one column, and a matrix as it is.",
     "as.matrix(c(a = 1, b = 2))"},
    {"diag", "x = .optional, nrow = .optional, ncol = .optional, names = TRUE", diag, GENERIC,
     "The diagonal of a matrix, the matrix with a vector as its diagonal, or the identity of a size.",
     "diag(2); diag(c(3, 4)); diag(matrix(1:4, 2))"},
    {"diag<-", "x, value", replace_diag, GENERIC, "Replaces the diagonal.", "m <- matrix(0, 2, 2); diag(m) <- 1:2; m"},
    {"row", "x", axis_numbers, 0, "The row number of each cell.", "row(diag(2))", 0},
    {"col", "x", axis_numbers, 0, "The column number of each cell.", "col(diag(2))", 1},
    {"aperm", "a, perm = NULL, resize = TRUE", aperm, GENERIC,
     "Permutes the axes of an array; by default, reverses them.", "aperm(array(1:8, c(2, 2, 2)), c(2, 1, 3))"},
    {".runsAsColumns", "x, starts, height", runs_as_columns},
    {0},
};
