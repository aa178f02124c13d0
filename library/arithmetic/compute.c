// Runs an operator or a reduction on small operands at once, and hands large or pending ones to the DAG.
#include "library/arithmetic/compute.h"

// Up to this many cells, sums and products run in long double and in order, which gives R's very bits.
enum { SHORT_REDUCTION = 2048, FEW_TERMS = 256 };

// The doubles that a kernel writes: one in place, or more in a vector.
typedef struct Output {
    double single;
    Value vector;
    Tile tile;
} Output;

static inline void output_open(Runtime *rt, Output *out, int64_t length) {
    out->vector = length == 1 ? NIL : vector_new(rt, T_REAL, length);
    out->tile = tile_of_vector(length == 1 ? &out->single : as_vector(out->vector)->data, length);
}

static inline Value output_value(Runtime *rt, const Output *out, Type type) {
    if (is_null(out->vector)) return number_value(type, out->single);
    if (type == T_REAL) return out->vector;
    Value result = vector_new(rt, type, length_of(out->vector));
    engine_kernels(rt)->store_ints(as_vector(result)->data, 1, out->tile.stride, out->tile);
    return result;
}

// An unboxed scalar goes to `single`.
static inline const double *doubles_of(Runtime *rt, Value x, double *single) {
    if (is_unboxed(x)) {
        *single = unboxed_number(x);
        return single;
    }
    if (type_of(x) == T_REAL || is_null(x)) return reals(rt, x);
    double *cells = as_vector(vector_new(rt, T_REAL, length_of(x)))->data;
    engine_kernels(rt)->load_ints(tile_of_vector(cells, length_of(x)), vector_cells(rt, x), 1, 0);
    return cells;
}

// An unboxed scalar goes to `single`.
static inline Cells cells_of(Runtime *rt, Value x, void *single) {
    bool are_ints = type_of(x) != T_REAL;
    if (!is_unboxed(x)) return (Cells){vector_cells(rt, x), length_of(x) > 1, are_ints};
    if (are_ints)
        *(int32_t *)single = unboxed_int(x);
    else
        *(double *)single = unboxed_real(x);
    return (Cells){single, 0, are_ints};
}

// A result that is not of doubles, made with none in between. NIL where the kernel declines.
static Value binary_to_ints(Runtime *rt, BinaryOp op, Type type, Value x, Value y) {
    union {
        double real;
        int32_t whole;
    } singles[2];
    Cells left = cells_of(rt, x, &singles[0]), right = cells_of(rt, y, &singles[1]);
    Value result = vector_new(rt, type, recycled_length(x, y));
    KernelState state;
    kernel_state_reset(&state);
    if (!engine_kernels(rt)->binary_to_ints(&state, op, as_vector(result)->data, length_of(result), left, right))
        return NIL;
    if (state.warnings) raise_kernel_warnings(rt, state.warnings);
    return result;
}

Value compute_unary(Runtime *rt, UnaryOp op, Value x) {
    if (should_defer(rt, x)) return deferred_unary(rt, op, x);
    if (op == UNARY_NOT && length_of(x) > 1) return binary_to_ints(rt, BINARY_EQUAL, T_LOGICAL, x, integer_value(0));
    double single = 0;
    Operand operand = {doubles_of(rt, x, &single), 1, 0};
    Output out;
    output_open(rt, &out, length_of(x));
    KernelState state;
    kernel_state_reset(&state);
    engine_kernels(rt)->unary(&state, op, out.tile, operand);
    if (state.warnings) raise_kernel_warnings(rt, state.warnings);
    return output_value(rt, &out, unary_type(op, type_of(x)));
}

// An operand for a result that is cut into columns of this height.
static inline Operand recycled_operand(Runtime *rt, Value x, int64_t height, int64_t length, double *single) {
    int64_t own = length_of(x);
    if (own == 1) return operand_of_scalar(doubles_of(rt, x, single));
    if (own == length) return (Operand){doubles_of(rt, x, single), 1, height};
    return (Operand){doubles_of(rt, own == height ? x : recycled(rt, x, length), single), 1, 0};
}

Value compute_binary(Runtime *rt, BinaryOp op, Value x, Value y) {
    int64_t length = recycled_length(x, y), shorter = smaller(length_of(x), length_of(y));
    Type type = binary_type(op, type_of(x), type_of(y));
    if (length == 0) return vector_new(rt, type, 0);
    if (should_defer(rt, x) || should_defer(rt, y)) return deferred_binary(rt, op, x, y);
    if (type != T_REAL && length > 1 && (shorter == 1 || shorter == length)) {
        Value result = binary_to_ints(rt, op, type, x, y);
        if (!is_null(result)) return result;
    }
    Output out;
    output_open(rt, &out, length);
    if (shorter > 1 && shorter < length && length % shorter == 0)
        out.tile = tile_of_matrix(out.tile.data, shorter, length / shorter);
    double singles[2];
    Operand left = recycled_operand(rt, x, out.tile.rows, length, &singles[0]);
    Operand right = recycled_operand(rt, y, out.tile.rows, length, &singles[1]);
    KernelState state;
    kernel_state_reset(&state);
    const Kernels *kernels = engine_kernels(rt);
    (type == T_INTEGER ? kernels->integer_binary : kernels->binary)(&state, op, out.tile, left, right);
    if (state.warnings) raise_kernel_warnings(rt, state.warnings);
    return output_value(rt, &out, type);
}

Value compute_by_columns(Runtime *rt, BinaryOp op, Value x, Value row) {
    double singles[2];
    Operand cells = {doubles_of(rt, x, &singles[0]), 1, rows_of(x)}, numbers = {doubles_of(rt, row, &singles[1]), 0, 1};
    Value result = matrix_new(rt, T_REAL, rows_of(x), cols_of(x));
    KernelState state;
    kernel_state_reset(&state);
    engine_kernels(rt)->binary(&state, op, tile_of_matrix(as_vector(result)->data, rows_of(x), cols_of(x)), cells,
                               numbers);
    return result;
}

Value compute_select(Runtime *rt, Value test, Value yes, Value no) {
    if (should_defer(rt, test) || should_defer(rt, yes) || should_defer(rt, no))
        return without_dim(rt, deferred_select(rt, test, yes, no));
    int64_t length = length_of(test);
    Output out;
    output_open(rt, &out, length);
    double singles[3];
    Operand chosen = recycled_operand(rt, test, length, length, &singles[0]);
    Operand first = recycled_operand(rt, yes, length, length, &singles[1]);
    engine_kernels(rt)->select(out.tile, chosen, first, recycled_operand(rt, no, length, length, &singles[2]));
    return output_value(rt, &out, wider_type(type_of(yes), type_of(no)));
}

ALWAYS_INLINE double reduce_in_order(ReduceOp op, bool na_rm, const double *x, int64_t count, int64_t step) {
    long double total = op == REDUCE_PROD;
    int64_t used = 0;
    for (int64_t i = 0; i < count; i++) {
        if (na_rm && isnan(x[i * step])) continue;
        total = op == REDUCE_PROD ? total * x[i * step] : total + x[i * step];
        used++;
    }
    return (double)(op == REDUCE_MEAN ? total / used : total);
}

// Each sum waits for its own last addition, so four side by side take little longer than one. Returns how many it made.
static int64_t sum_in_fours(Tile out, const double *x, int64_t count, int64_t step, int64_t next) {
    int64_t done = 0;
    for (; done + 4 <= out.rows; done += 4) {
        long double a = 0, b = 0, c = 0, d = 0;
        for (int64_t i = 0; i < count; i++) {
            const double *cells = x + done * next + i * step;
            a += cells[0], b += cells[next], c += cells[2 * next], d += cells[3 * next];
        }
        double *sums = out.data + done;
        sums[0] = (double)a, sums[1] = (double)b, sums[2] = (double)c, sums[3] = (double)d;
    }
    return done;
}

// A sum that is rounded once nearly always has R's bits, and takes a tenth of the time. Returns false where the terms
// cancel, since what is left of them is then mostly R's own rounding.
static bool sum_rounded_once(Runtime *rt, ReduceOp op, bool na_rm, double *out, Tile x) {
    for (int64_t j = 0; j < x.cols; j++) {
        Tile column = tile_slice(x, 0, x.rows, j, 1);
        Mean mean = {0};
        KernelState state;
        kernel_state_reset(&state);
        engine_kernels(rt)->add_to_means(&state, na_rm, &mean, 0, column);
        double sample = fabs(column.data[0]) + fabs(column.data[x.rows / 2]) + fabs(column.data[x.rows - 1]);
        if (!(fabs(mean_total(mean)) > sample / 8)) return false;
        out[j] = op == REDUCE_SUM ? mean_total(mean) : mean_value(mean);
    }
    return true;
}

void reduce_stored(Runtime *rt, ReduceOp op, bool by_row, bool na_rm, Tile out, Tile x) {
    bool rounds = op == REDUCE_SUM || op == REDUCE_MEAN || op == REDUCE_PROD;
    int64_t count = by_row ? x.cols : x.rows, step = by_row ? x.stride : 1, next = by_row ? 1 : x.stride;
    if (rounds && (op == REDUCE_PROD || (x.rows * x.cols <= SHORT_REDUCTION && count != 1))) {
        if (op != REDUCE_PROD && !by_row && count > FEW_TERMS && sum_rounded_once(rt, op, na_rm, out.data, x)) return;
        bool is_plain_sum = op == REDUCE_SUM && !na_rm;
        for (int64_t i = is_plain_sum ? sum_in_fours(out, x.data, count, step, next) : 0; i < out.rows; i++)
            out.data[i] = is_plain_sum ? reduce_in_order(REDUCE_SUM, false, x.data + i * next, count, step)
                                       : reduce_in_order(op, na_rm, x.data + i * next, count, step);
        return;
    }
    KernelState state;
    kernel_state_reset(&state);
    const Kernels *kernels = engine_kernels(rt);
    (by_row ? kernels->reduce_rows : kernels->reduce_columns)(&state, op, na_rm, out.data, x);
}

Value compute_reduce(Runtime *rt, ReduceOp op, Margin margin, bool na_rm, Value x) {
    if (should_defer(rt, x)) return deferred_reduce(rt, op, margin, na_rm, x);
    double single = 0;
    const double *cells = doubles_of(rt, x, &single);
    Tile tile =
        margin == MARGIN_ALL ? tile_of_vector(cells, length_of(x)) : tile_of_matrix(cells, rows_of(x), cols_of(x));
    Output out;
    output_open(rt, &out, margin == MARGIN_ROWS ? tile.rows : tile.cols);
    reduce_stored(rt, op, margin == MARGIN_ROWS, na_rm, out.tile, tile);
    return output_value(rt, &out, reduction_type(op, type_of(x)));
}

Value with_shape_of(Runtime *rt, Value result, Value source) {
    if (!has_attributes(source)) return result;
    result = boxed(rt, result);
    if (is_bare(source))
        set_matrix_shape(rt, result, rows_of(source), cols_of(source));
    else
        copy_shape_attributes(rt, result, source);
    return result;
}

Value with_attributes_of(Runtime *rt, Value result, Value source) {
    if (is_bare(source)) return with_shape_of(rt, result, source);
    result = boxed(rt, result);
    copy_attributes(rt, result, source);
    return result;
}

Value without_dim(Runtime *rt, Value result) {
    if (is_matrix(result)) attr_set(rt, result, SYM(rt, dim), NIL);
    return result;
}
