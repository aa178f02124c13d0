// Runs a formula: whole strips in registers, and the rows that are left over through the single kernels.
#pragma once

#include "backends/kernels/generic/cross.h"
#include "backends/kernels/generic/reductions.h"

// Twelve of the sixteen registers of AVX2. Fewer would not hide the jump from one step to the next.
enum { STRIP_VECTORS = 12, STRIP = STRIP_VECTORS * LANES };

#define EACH_VECTOR UNROLLED for (int64_t k = 0; k < STRIP_VECTORS; k++)

// ---- By the single kernels

// A part of the tile, and the accumulator's cells for it.
typedef struct Patch {
    int64_t row, col;
    Tile a;
} Patch;

static Operand operand_in(const Place *place, const Patch *patch) {
    if (place->is_slot) return (Operand){place->data, 1, patch->a.rows};
    return (Operand){place->data + patch->row * place->row_step + patch->col * place->col_step, place->row_step,
                     place->col_step};
}

// A slot of column results has them first, and then the running results of the current column, one for each lane.
INLINE double *lane_results(const FormulaStep *step) { return step->x.data + FORMULA_COLUMNS; }

static void fold_patch(KernelState *state, const FormulaStep *step, const Patch *patch) {
    double parts[FORMULA_COLUMNS] = {0};
    Tile a = patch->a, results = tile_of_vector(step->x.data + patch->col, a.cols);
    if (step->action == ACTION_FOLD_COLUMNS) reduce_columns(state, (ReduceOp)step->op, step->na_rm, parts, a);
    for (int64_t j = 0; step->action == ACTION_DOT && j < a.cols; j++) {
        Operand y = operand_in(&step->y, patch);
        for (int64_t i = 0; i < a.rows; i++) parts[j] += a.data[j * a.stride + i] * y.data[j * y.col_step + i];
    }
    binary(state, reduce_combiner((ReduceOp)step->op), results, operand_of_tile(results), (Operand){parts, 1, 0});
}

static __attribute__((noinline)) void run_on_patch(KernelState *state, FormulaStep *step, const Patch *patch) {
    Tile a = patch->a;
    Operand own = operand_of_tile(a), x = operand_in(&step->x, patch), y = operand_in(&step->y, patch);
    Tile out = {(double *)x.data, a.rows, a.cols, x.col_step};
    switch ((Action)step->action) {
    case ACTION_LOAD: copy(a, x); break;
    case ACTION_STORE: copy(out, own); break;
    case ACTION_UNARY: unary(state, (UnaryOp)step->op, a, own); break;
    case ACTION_BINARY: binary(state, (BinaryOp)step->op, a, own, x); break;
    case ACTION_REVERSED: binary(state, (BinaryOp)step->op, a, x, own); break;
    case ACTION_SQUARE: binary(state, BINARY_MULTIPLY, a, own, own); break;
    case ACTION_SELECT: select_cells(a, own, x, y); break;
    case ACTION_FOLD_ROWS: fold_rows(state, (ReduceOp)step->op, step->na_rm, out.data, a); break;
    case ACTION_ADD_PRODUCTS:
        add_multiply(state, tile_of_vector(out.data, a.rows), a, (Operand){y.data, y.col_step, 0});
        break;
    default: fold_patch(state, step, patch);
    }
    step->warnings |= state->warnings;
    state->warnings = 0;
}

static void run_last_rows(KernelState *state, FormulaStep *steps, int64_t row, int64_t rows, int64_t cols) {
    _Alignas(LINE_BYTES) double cells[SLOT_CELLS];
    for (int64_t col = 0; col < cols; col += SLOT_CELLS / rows) {
        Patch patch = {row, col, tile_of_matrix(cells, rows, at_most(cols - col, SLOT_CELLS / rows))};
        for (FormulaStep *step = steps; step->action != ACTION_END; step++) run_on_patch(state, step, &patch);
    }
}

// ---- In registers

// X(name, what it does to vector k of the accumulator). `x` and `y` are the strips of the step's places.
// clang-format off
#define ARITHMETIC_HANDLERS(X, OP)                                                                                     \
    X(OP, a[k] = vec_binary(BINARY_##OP, a[k], vec_load(x + k * LANES)))                                               \
    X(OP##_NUMBER, a[k] = vec_binary(BINARY_##OP, a[k], number))                                                       \
    X(OP##_REVERSED, a[k] = vec_binary(BINARY_##OP, vec_load(x + k * LANES), a[k]))                                    \
    X(OP##_REVERSED_NUMBER, a[k] = vec_binary(BINARY_##OP, number, a[k]))
#define BINARY_HANDLERS(X, OP)                                                                                         \
    X(OP, a[k] = vec_binary(BINARY_##OP, a[k], vec_load(x + k * LANES)))                                               \
    X(OP##_NUMBER, a[k] = vec_binary(BINARY_##OP, a[k], number))
#define UNARY_HANDLER(X, OP) X(OP, a[k] = vec_unary(UNARY_##OP, a[k]))

#define ARITHMETIC(F, X) F(X, ADD) F(X, SUBTRACT) F(X, MULTIPLY) F(X, DIVIDE)
#define OTHER_BINARIES(F, X)                                                                                           \
    F(X, EQUAL) F(X, NOT_EQUAL) F(X, LESS) F(X, LESS_EQUAL) F(X, GREATER) F(X, GREATER_EQUAL) F(X, AND) F(X, OR)       \
    F(X, MIN) F(X, MAX)
#define UNARIES(F, X) F(X, NEGATE) F(X, NOT) F(X, ABS) F(X, FLOOR) F(X, IS_NA) F(X, AS_REAL)

// A handler for a broadcast operand comes right after the one for a strip.
#define PLAIN_HANDLERS(X)                                                                                              \
    X(LOAD, a[k] = vec_load(x + k * LANES))                                                                            \
    X(LOAD_NUMBER, a[k] = number)                                                                                      \
    X(STORE, vec_store(x + k * LANES, a[k]))                                                                           \
    X(SQUARE, a[k] *= a[k])                                                                                            \
    X(ADD_TO_ROWS, vec_store(x + k * LANES, vec_binary(BINARY_ADD, vec_load(x + k * LANES), a[k])))                    \
    ARITHMETIC(ARITHMETIC_HANDLERS, X) OTHER_BINARIES(BINARY_HANDLERS, X) UNARIES(UNARY_HANDLER, X)
#define SPECIAL_HANDLERS(X) \
    X(SQRT, ) X(FUNCTION, ) X(SELECT, ) X(ADD_PRODUCTS, ) X(SUM, ) X(EXTREME, ) X(DOT, ) X(OTHER, ) X(END, )

// clang-format on

#define HANDLER_CONSTANT(name, effect) HANDLER_##name,
typedef enum Handler { PLAIN_HANDLERS(HANDLER_CONSTANT) SPECIAL_HANDLERS(HANDLER_CONSTANT) } Handler;

#define HANDLER_CASE(KIND, OP)                                                                                         \
    case KIND##_##OP: return HANDLER_##OP;

static Handler unary_handler(UnaryOp op) {
    switch (op) {
        UNARIES(HANDLER_CASE, UNARY)
    case UNARY_SQRT: return HANDLER_SQRT;
    default: return op >= UNARY_EXP && op <= UNARY_ERFC ? HANDLER_FUNCTION : HANDLER_OTHER;
    }
}

static Handler binary_handler(BinaryOp op) {
    switch (op) {
        ARITHMETIC(HANDLER_CASE, BINARY)
        OTHER_BINARIES(HANDLER_CASE, BINARY)
    default: return HANDLER_OTHER;
    }
}

static Handler handler_of(const FormulaStep *step) {
    bool is_number = step->x.row_step == 0, is_plain_sum = step->op == REDUCE_SUM && !step->na_rm;
    switch ((Action)step->action) {
    case ACTION_LOAD: return HANDLER_LOAD + is_number;
    case ACTION_STORE: return HANDLER_STORE;
    case ACTION_UNARY: return unary_handler((UnaryOp)step->op);
    case ACTION_BINARY: {
        Handler handler = binary_handler((BinaryOp)step->op);
        return handler == HANDLER_OTHER ? handler : handler + is_number;
    }
    case ACTION_REVERSED: return binary_handler((BinaryOp)step->op) + (HANDLER_ADD_REVERSED - HANDLER_ADD) + is_number;
    case ACTION_SQUARE: return HANDLER_SQUARE;
    case ACTION_SELECT: return HANDLER_SELECT;
    case ACTION_FOLD_ROWS: return is_plain_sum ? HANDLER_ADD_TO_ROWS : HANDLER_OTHER;
    case ACTION_ADD_PRODUCTS: return HANDLER_ADD_PRODUCTS;
    case ACTION_FOLD_COLUMNS:
        if (step->op == REDUCE_MIN || step->op == REDUCE_MAX) return HANDLER_EXTREME;
        return is_plain_sum ? HANDLER_SUM : HANDLER_OTHER;
    case ACTION_DOT: return HANDLER_DOT;
    default: return HANDLER_END;
    }
}

INLINE double *strip_of(const Place *place, int64_t row) { return place->column + (row & place->row_mask); }

INLINE void select_strip(Vec a[STRIP_VECTORS], const FormulaStep *step, int64_t row) {
    const double *yes = strip_of(&step->x, row), *no = strip_of(&step->y, row);
    if (step->x.row_step && step->y.row_step)
        EACH_VECTOR a[k] = vec_select(a[k], vec_load(yes + k * LANES), vec_load(no + k * LANES));
    else if (step->x.row_step)
        EACH_VECTOR a[k] = vec_select(a[k], vec_load(yes + k * LANES), vec_of(*no));
    else if (step->y.row_step)
        EACH_VECTOR a[k] = vec_select(a[k], vec_of(*yes), vec_load(no + k * LANES));
    else
        EACH_VECTOR a[k] = vec_select(a[k], vec_of(*yes), vec_of(*no));
}

// Adds the strip, or with `y` its products, to the lanes' running sums.
INLINE void sum_strip(const Vec a[STRIP_VECTORS], double *sums, const double *y, bool has_y) {
    Vec chains[3];
    EACH_VECTOR {
        if (has_y)
            chains[k % 3] =
                k < 3 ? a[k] * vec_load(y + k * LANES) : vec_fma(a[k], vec_load(y + k * LANES), chains[k % 3]);
        else
            chains[k % 3] = k < 3 ? a[k] : chains[k % 3] + a[k];
    }
    vec_store(sums, vec_load(sums) + (chains[0] + chains[1] + chains[2]));
}

// Returns false, having done nothing, where a cell is NaN.
INLINE bool fold_extreme(const Vec a[STRIP_VECTORS], bool largest, double *results) {
    Vec best = a[0];
    Mask missing = {0};
    EACH_VECTOR {
        if (k % 2) missing |= vec_unordered(a[k - 1], a[k]);
        best = largest ? vec_greater(best, a[k]) : vec_lesser(best, a[k]);
    }
    if (UNLIKELY(mask_any(missing))) return false;
    vec_store(results, largest ? vec_greater(best, vec_load(results)) : vec_lesser(best, vec_load(results)));
    return true;
}

INLINE bool has_negative(const Vec a[STRIP_VECTORS]) {
    Mask signs = {0};
    EACH_VECTOR signs |= (Mask)a[k];
    return mask_any(signs);
}

#define HANDLER_ADDRESS(name, effect) &&do_##name,
#define NEXT_STEP goto *handlers[(++step)->handler]
#define PLAIN_HANDLER(name, effect)                                                                                    \
    do_##name : {                                                                                                      \
        __attribute__((unused)) double *x = strip_of(&step->x, row);                                                   \
        __attribute__((unused)) Vec number = vec_of(*step->x.column);                                                  \
        EACH_VECTOR effect;                                                                                            \
        NEXT_STEP;                                                                                                     \
    }

// Takes `rows` of a column, whole strips, through the steps. It fetches `lines` of the next tile with each strip.
// NOLINTNEXTLINE(readability-function-cognitive-complexity, readability-function-size)
static void run_strips(KernelState *state, FormulaStep *steps, int64_t rows, int64_t col, int64_t lines) {
    static const void *const handlers[] = {PLAIN_HANDLERS(HANDLER_ADDRESS) SPECIAL_HANDLERS(HANDLER_ADDRESS)};
    _Alignas(LINE_BYTES) double cells[STRIP];
    Vec a[STRIP_VECTORS] = {0};
    FormulaStep *step = steps;
    int64_t row = 0;
    goto *handlers[step->handler];

    PLAIN_HANDLERS(PLAIN_HANDLER)
do_SQRT:
    if (UNLIKELY(has_negative(a))) goto do_FUNCTION;
    EACH_VECTOR a[k] = vec_sqrt(a[k]);
    NEXT_STEP;
do_FUNCTION:
    EACH_VECTOR vec_store(cells + k * LANES, a[k]);
    map_transcendental(state, (UnaryOp)step->op, cells, cells, STRIP);
    step->warnings |= state->warnings;
    state->warnings = 0;
    EACH_VECTOR a[k] = vec_load(cells + k * LANES);
    NEXT_STEP;
do_SELECT:
    select_strip(a, step, row);
    NEXT_STEP;
do_ADD_PRODUCTS : {
    double *sums = strip_of(&step->x, row);
    Vec factor = vec_of(*step->y.column);
    EACH_VECTOR vec_store(sums + k * LANES, vec_fma(a[k], factor, vec_load(sums + k * LANES)));
    NEXT_STEP;
}
do_SUM:
    sum_strip(a, lane_results(step), NULL, false);
    NEXT_STEP;
do_DOT:
    sum_strip(a, lane_results(step), strip_of(&step->y, row), true);
    NEXT_STEP;
do_EXTREME:
    if (step->op == REDUCE_MAX ? fold_extreme(a, true, lane_results(step)) : fold_extreme(a, false, lane_results(step)))
        NEXT_STEP;
do_OTHER:
    EACH_VECTOR vec_store(cells + k * LANES, a[k]);
    run_on_patch(state, step, &(Patch){row, col, tile_of_vector(cells, STRIP)});
    EACH_VECTOR a[k] = vec_load(cells + k * LANES);
    NEXT_STEP;
do_END:
    for (int64_t fetched = 0; fetched < lines; fetched += 2) lookahead_fetch(&state->ahead, 2);
    row += STRIP;
    step = steps;
    if (row < rows) goto *handlers[step->handler];
}

// ---- Column by column

INLINE bool folds_columns(const FormulaStep *step) {
    return step->action == ACTION_FOLD_COLUMNS || step->action == ACTION_DOT;
}

static void start_step(FormulaStep *step, int64_t cols) {
    step->handler = (uint8_t)handler_of(step);
    step->x.column = step->x.data;
    step->y.column = step->y.data;
    step->x.row_mask = step->x.is_slot ? 0 : -step->x.row_step;
    step->y.row_mask = step->y.is_slot ? 0 : -step->y.row_step;
    if (!folds_columns(step)) return;
    fill(step->x.data, reduce_identity((ReduceOp)step->op), cols);
    fill(lane_results(step), reduce_identity((ReduceOp)step->op), LANES);
}

INLINE void end_column(FormulaStep *step, int64_t col) {
    step->x.column += step->x.col_step;
    step->y.column += step->y.col_step;
    if (!folds_columns(step) || step->handler == HANDLER_OTHER) return;
    Vec lanes = vec_load(lane_results(step));
    double *result = step->x.data + col;
    if (step->op == REDUCE_SUM) *result = vec_sum(lanes);
    for (int lane = 0; lane < LANES && step->op != REDUCE_SUM; lane++)
        *result = step->op == REDUCE_MAX ? real_max(*result, lanes[lane]) : real_min(*result, lanes[lane]);
    vec_store(lane_results(step), vec_of(reduce_identity((ReduceOp)step->op)));
}

static void formula(KernelState *state, FormulaStep *steps, int64_t rows, int64_t cols) {
    int64_t count = 0, whole = rows / STRIP * STRIP;
    do start_step(&steps[count], cols);
    while (steps[count++].action != ACTION_END);
    for (int64_t col = 0; col < cols && whole > 0; col++) {
        run_strips(state, steps, whole, col, state->ahead.region_count > 0 ? count / 2 : 0);
        for (FormulaStep *step = steps; step < steps + count; step++) end_column(step, col);
    }
    if (whole < rows) run_last_rows(state, steps, whole, rows - whole, cols);
}
