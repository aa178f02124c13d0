#include "library/arithmetic/tiny.h"

#include <string.h>

#include "library/arithmetic/compute.h"
#include "library/arithmetic/sides.h"
#include "library/vectors/tiny.h"

typedef double Pair __attribute__((vector_size(16), aligned(8), may_alias));

// ---- Element by element

static Value apply_unary(Runtime *rt, UnaryOp op, Value x, Room *room) {
    if (is_unboxed_real(x)) {
        double result = engine_kernels(rt)->unary_of_one(op, unboxed_real(x));
        if (!isnan(result)) return number_value(unary_type(op, T_REAL), result);
    }
    const double *cells = labelled_doubles(rt, x, room->reals);
    if (!cells) return UNBOUND;
    KernelState state;
    kernel_state_reset(&state);
    engine_kernels(rt)->unary(&state, op, tile_of_vector(room->reals, length_of(x)), (Operand){cells, 1, 0});
    return state.warnings ? UNBOUND : tiny_like(room, unary_type(op, type_of(x)), x);
}

Value tiny_math(const TinyCall *call, Room *room) {
    return apply_unary(call->rt, (UnaryOp)call->variant, call->args[0], room);
}

Value tiny_logarithm(const TinyCall *call, Room *room) {
    return is_missing(call->args[1]) ? apply_unary(call->rt, UNARY_LOG, call->args[0], room) : UNBOUND;
}

Value tiny_round(const TinyCall *call, Room *room) {
    return same_value(call->args[1], real_value(0)) ? apply_unary(call->rt, UNARY_ROUND, call->args[0], room) : UNBOUND;
}

ALWAYS_INLINE Pair apply_to_pair(BinaryOp op, Pair x, Pair y) {
    return op == BINARY_ADD ? x + y : op == BINARY_SUBTRACT ? x - y : op == BINARY_MULTIPLY ? x * y : x / y;
}

// For + - * and /, which need no kernel. An operand that is a single number has a step of 0.
ALWAYS_INLINE void apply_to_pairs(BinaryOp op, double *out, Operand x, Operand y, int64_t length) {
    Pair x_pair = {*x.data, *x.data}, y_pair = {*y.data, *y.data};
    int64_t i = 0;
    for (; i + 1 < length; i += 2)
        *(Pair *)(out + i) = apply_to_pair(op, x.row_step ? *(const Pair *)(x.data + i) : x_pair,
                                           y.row_step ? *(const Pair *)(y.data + i) : y_pair);
    if (i < length) out[i] = apply_to_pair(op, (Pair){x.data[i * x.row_step], 1}, (Pair){y.data[i * y.row_step], 1})[0];
}

// The operand whose shape and labels the result has, where the other is alike or a single number; or UNBOUND.
ALWAYS_INLINE Value shape_giver(Value x, Value y) {
    if (is_unboxed(x) || is_unboxed(y)) return is_unboxed(x) ? y : x;
    if (length_of(x) != length_of(y)) {
        Value single = length_of(x) == 1 ? x : y;
        return length_of(single) > 1 || is_matrix(single) ? UNBOUND : length_of(x) == 1 ? y : x;
    }
    if (is_matrix(x) != is_matrix(y)) return is_matrix(x) ? x : y;
    return rows_of(x) != rows_of(y) ? UNBOUND : is_bare(x) ? y : x;
}

static const char *single_text(Value x) {
    return is_string(x) && length_of(x) == 1 && !has_attributes(x) ? string_at(x, 0) : NULL;
}

static Value compare_texts(BinaryOp op, Value x, Value y) {
    if ((op != BINARY_EQUAL && op != BINARY_NOT_EQUAL) || !single_text(x) || !single_text(y)) return UNBOUND;
    return logical_value((strcmp(single_text(x), single_text(y)) == 0) == (op == BINARY_EQUAL));
}

Value tiny_operator(const TinyCall *call, Room *room) {
    Runtime *rt = call->rt;
    BinaryOp op = (BinaryOp)call->variant;
    Value x = call->args[0], y = call->args[1];
    if (is_missing(y)) return op == BINARY_SUBTRACT ? apply_unary(rt, UNARY_NEGATE, x, room) : UNBOUND;
    if (op == BINARY_POWER && same_value(y, real_value(2)) && type_of(x) == T_REAL) {
        op = BINARY_MULTIPLY;
        y = x;
    }
    double spaces[2][TINY_CELLS];
    Operand left = {labelled_doubles(rt, x, spaces[0]), length_of(x) > 1};
    Operand right = {labelled_doubles(rt, y, spaces[1]), length_of(y) > 1};
    if (!left.data || !right.data) return compare_texts(op, x, y);
    Value giver = shape_giver(x, y);
    if (is_unbound(giver)) return UNBOUND;
    Type type = binary_type(op, type_of(x), type_of(y));
    if (op <= BINARY_DIVIDE && type == T_REAL) {
        apply_to_pairs(op, room->reals, left, right, length_of(giver));
    } else if (length_of(giver) == 1 && (type == T_LOGICAL || op == BINARY_POWER)) {
        room->reals[0] = real_binary(op, *left.data, *right.data);
    } else {
        const Kernels *kernels = engine_kernels(rt);
        KernelState state;
        kernel_state_reset(&state);
        (type == T_INTEGER ? kernels->integer_binary
                           : kernels->binary)(&state, op, tile_of_vector(room->reals, length_of(giver)), left, right);
        if (state.warnings) return UNBOUND;
    }
    return tiny_like(room, type, giver);
}

// ---- Reductions

// A few cells with no NaN need no kernel to find their extreme.
static double reduced(Runtime *rt, ReduceOp op, const double *cells, int64_t count) {
    double total = cells[0];
    bool is_found = (op == REDUCE_MIN || op == REDUCE_MAX) && count <= 8;
    for (int64_t i = 0; is_found && i < count; i++) {
        is_found = !isnan(cells[i]);
        if (op == REDUCE_MIN ? cells[i] < total : cells[i] > total) total = cells[i];
    }
    if (!is_found) reduce_stored(rt, op, false, false, tile_of_vector(&total, 1), tile_of_vector(cells, count));
    return total;
}

static Value reduce(Runtime *rt, ReduceOp op, Value x) {
    double space[TINY_CELLS];
    const double *cells = doubles_of_any(x, space);
    if (!cells) return UNBOUND;
    double total = reduced(rt, op, cells, length_of(x));
    Type type = result_type(reduce_result(op), type_of(x));
    return type != T_REAL && fabs(total) > INT32_MAX ? UNBOUND : number_value(type, total);
}

// Of one argument, or the extreme of several. any() and all() warn of doubles.
Value tiny_summary(const TinyCall *call, Room *room) {
    ReduceOp op = (ReduceOp)call->variant;
    if (call->dot_count == 0 || !same_value(call->args[1], logical_value(false))) return UNBOUND;
    Value x = call->args[call->first_dot];
    if (call->dot_count > 1) x = op == REDUCE_MIN || op == REDUCE_MAX ? tiny_joined(call, room) : UNBOUND;
    if (is_unbound(x) || (reduce_result(op) == RESULT_LOGICAL && type_of(x) != T_LOGICAL)) return UNBOUND;
    return reduce(call->rt, op, x);
}

Value tiny_mean(const TinyCall *call, Room *room) {
    (void)room;
    bool is_plain = same_value(call->args[1], real_value(0)) && same_value(call->args[2], logical_value(false));
    return is_plain ? reduce(call->rt, REDUCE_MEAN, call->args[0]) : UNBOUND;
}

// ---- Products

// A constant `inner` unrolls the sums.
ALWAYS_INLINE void multiply(double *out, const double *a, const double *b, int64_t rows, int64_t inner, int64_t cols) {
    for (int64_t j = 0; j < cols; j++, out += rows, b += inner) {
        for (int64_t i = 0; i + 1 < rows; i += 2) {
            Pair sum = {0, 0};
#pragma GCC unroll 4
            for (int64_t k = 0; k < inner; k++) sum += *(const Pair *)(a + k * rows + i) * b[k];
            *(Pair *)(out + i) = sum;
        }
        if (rows % 2 == 0) continue;
        double sum = 0;
        for (int64_t k = 0; k < inner; k++) sum += a[k * rows + rows - 1] * b[k];
        out[rows - 1] = sum;
    }
}

static Tile transposed(Tile x, double *space) {
    double *out = space;
    for (int64_t i = 0; i < x.rows; i++)
        for (int64_t j = 0; j < x.cols; j++) *out++ = x.data[j * x.rows + i];
    return tile_of_matrix(space, x.cols, x.rows);
}

// A vector is a column, whose names a product ignores. The data is NULL where the value is not tiny.
static inline Tile tiny_tile(Runtime *rt, Value x, double *space) {
    return tile_of_matrix(is_matrix(x) ? tiny_doubles(x, space) : labelled_doubles(rt, x, space), rows_of(x),
                          cols_of(x));
}

Value tiny_product(const TinyCall *call, Room *room) {
    Form form = (Form)call->variant;
    Value x = call->args[0], y = right_operand(form, call->args);
    double spaces[3][TINY_CELLS];
    Tile a = tiny_tile(call->rt, x, spaces[0]), b = tiny_tile(call->rt, y, spaces[1]);
    if (!a.data || !b.data || (form == FORM_TRANSPOSED_CROSS && is_matrix(x) != is_matrix(y))) return UNBOUND;
    if (form == FORM_CROSS || (form == FORM_PLAIN && !is_matrix(x))) a = transposed(a, spaces[2]);
    if (form == FORM_TRANSPOSED_CROSS) b = transposed(b, spaces[2]);
    if (a.cols != b.rows || a.rows * b.cols > TINY_CELLS) return UNBOUND;
    switch (a.cols) {
    case 2: multiply(room->reals, a.data, b.data, a.rows, 2, b.cols); break;
    case 3: multiply(room->reals, a.data, b.data, a.rows, 3, b.cols); break;
    case 4: multiply(room->reals, a.data, b.data, a.rows, 4, b.cols); break;
    default: multiply(room->reals, a.data, b.data, a.rows, a.cols, b.cols);
    }
    return tiny_matrix(room, T_REAL, a.rows, b.cols);
}

Value tiny_transpose(const TinyCall *call, Room *room) {
    double space[TINY_CELLS];
    Tile x = tiny_tile(call->rt, call->args[0], space);
    if (!x.data || !is_bare(call->args[0])) return UNBOUND;
    transposed(x, room->reals);
    return tiny_matrix(room, type_of(call->args[0]), x.cols, x.rows);
}
