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

// Replaces each vector v of the accumulator by `result`. An operator that needs many registers of its own gets them by
// parking some vectors in memory; otherwise the compiler would keep those there for all operators.
#define REPLACE_VECTORS(parks, result)                                                                                 \
    do {                                                                                                               \
        Vec parked[(parks) + 1];                                                                                       \
        UNROLLED for (int64_t k = 0; k < (parks); k++) parked[k] = a[k];                                               \
        if (parks) __asm__ volatile("" : "+m"(parked));                                                                \
        EACH_VECTOR {                                                                                                  \
            __attribute__((unused)) Vec v = k < (parks) ? parked[k] : a[k];                                            \
            *(k < (parks) ? &parked[k] : &a[k]) = vec_in_turn(result);                                                 \
        }                                                                                                              \
        if (parks) __asm__ volatile("" : "+m"(parked));                                                                \
        UNROLLED for (int64_t k = 0; k < (parks); k++) a[k] = parked[k];                                               \
    } while (0)

enum { ROOMY = LANES == 8 ? 0 : 4 };

// X(name, vectors to park, result). The operands are the strips x and y, or broadcast numbers.
// clang-format off
#define BINARY_HANDLERS(X, OP, parks)                                                                                  \
    X(OP, parks, vec_binary(BINARY_##OP, v, x[k])) X(OP##_NUMBER, parks, vec_binary(BINARY_##OP, v, number))
#define ARITHMETIC_HANDLERS(X, OP, parks)                                                                              \
    BINARY_HANDLERS(X, OP, parks)                                                                                      \
    X(OP##_REVERSED, parks, vec_binary(BINARY_##OP, x[k], v))                                                          \
    X(OP##_REVERSED_NUMBER, parks, vec_binary(BINARY_##OP, number, v))
#define UNARY_HANDLER(X, OP, parks) X(OP, parks, vec_unary(UNARY_##OP, v))

#define ARITHMETIC(F, X) F(X, ADD, 0) F(X, SUBTRACT, 0) F(X, MULTIPLY, 0) F(X, DIVIDE, 0)
#define OTHER_BINARIES(F, X)                                                                                           \
    F(X, EQUAL, ROOMY) F(X, NOT_EQUAL, ROOMY) F(X, LESS, ROOMY) F(X, LESS_EQUAL, ROOMY) F(X, GREATER, ROOMY)           \
    F(X, GREATER_EQUAL, ROOMY) F(X, AND, ROOMY) F(X, OR, ROOMY) F(X, MIN, ROOMY) F(X, MAX, ROOMY)                   \
    F(X, MIN_PRESENT, ROOMY) F(X, MAX_PRESENT, ROOMY)
#define UNARIES(F, X)                                                                                                  \
    F(X, NEGATE, 0) F(X, NOT, ROOMY) F(X, ABS, 0) F(X, FLOOR, 0) F(X, CEILING, 0) F(X, IS_NA, 0) F(X, AS_REAL, 0)      \
    F(X, IS_FINITE, ROOMY) F(X, SIGN, ROOMY) F(X, TRUNC, ROOMY) F(X, ROUND, ROOMY)

// The handler for a broadcast operand comes right after the one for a strip.
#define PLAIN_HANDLERS(X)                                                                                              \
    X(LOAD, 0, x[k]) X(LOAD_NUMBER, 0, number) X(SQUARE, 0, v * v)                                                     \
    X(SELECT, ROOMY, vec_select(v, x[k], y[k])) X(SELECT_NUMBER, ROOMY, vec_select(v, number, y[k]))       \
    X(SELECT_OR_NUMBER, ROOMY, vec_select(v, x[k], other_number))                                                      \
    X(SELECT_NUMBER_OR_NUMBER, ROOMY, vec_select(v, number, other_number))                                             \
    ARITHMETIC(ARITHMETIC_HANDLERS, X) OTHER_BINARIES(BINARY_HANDLERS, X) UNARIES(UNARY_HANDLER, X)
#define SPECIAL_HANDLERS(X)                                                                                            \
    X(STORE) X(SQRT) X(FUNCTION) X(ADD_TO_ROWS) X(ADD_PRODUCTS) X(SUM) X(SUM_PRESENT) X(COUNT) X(DOT) X(EXTREME) X(OTHER) X(END)

// clang-format on

#define HANDLER_CONSTANT(name, ...) HANDLER_##name,
typedef enum Handler { PLAIN_HANDLERS(HANDLER_CONSTANT) SPECIAL_HANDLERS(HANDLER_CONSTANT) } Handler;

#define HANDLER_CASE(KIND, OP, parks)                                                                                  \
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
    case ACTION_SELECT: return HANDLER_SELECT + is_number + 2 * (step->y.row_step == 0);
    case ACTION_FOLD_ROWS: return is_plain_sum ? HANDLER_ADD_TO_ROWS : HANDLER_OTHER;
    case ACTION_ADD_PRODUCTS: return HANDLER_ADD_PRODUCTS;
    case ACTION_FOLD_COLUMNS:
        if (step->op == REDUCE_MIN || step->op == REDUCE_MAX) return HANDLER_EXTREME;
        if (step->op == REDUCE_SUM) return step->na_rm ? HANDLER_SUM_PRESENT : HANDLER_SUM;
        return step->op == REDUCE_COUNT ? HANDLER_COUNT : HANDLER_OTHER;
    case ACTION_DOT: return HANDLER_DOT;
    default: return HANDLER_END;
    }
}

INLINE double *strip_of(const Place *place, int64_t row) { return place->column + (row & place->row_mask); }

// Adds the strip's terms to the lanes' running sums.
INLINE void sum_strip(Handler handler, const Vec a[STRIP_VECTORS], double *sums, const double *y) {
    Vec chains[2];
    EACH_VECTOR {
        Vec term = handler == HANDLER_DOT ? a[k] * vec_load(y + k * LANES) : a[k];
        if (handler == HANDLER_SUM_PRESENT) term = (Vec)((Mask)term & ~vec_is_nan(term));
        if (handler == HANDLER_COUNT) term = vec_truth(~vec_is_nan(term));
        chains[k % 2] = vec_in_turn(k < 2 ? term : chains[k % 2] + term);
    }
    vec_store(sums, vec_load(sums) + (chains[0] + chains[1]));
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

enum { FAR_LIMIT = 6 };

// What is fetched along with each strip.
typedef struct Fetching {
    int64_t next_tile_lines;
    int far_count;
    const Place *far[FAR_LIMIT];
} Fetching;

static void add_if_far(Fetching *fetching, const Place *place, int64_t cols) {
    bool is_streamed = !place->is_slot && place->row_step != 0 && (place->col_step != 0 || cols == 1);
    if (!is_streamed || fetching->far_count == FAR_LIMIT) return;
    for (int i = 0; i < fetching->far_count; i++)
        if (fetching->far[i]->data == place->data) return;
    fetching->far[fetching->far_count++] = place;
}

INLINE void fetch_for_strip(KernelState *state, const Fetching *fetching, int64_t row, int64_t rows) {
    for (int i = 0; i < fetching->far_count; i++)
        fetch_far(fetching->far[i]->column, row, STRIP, rows, fetching->far[i]->col_step);
    for (int64_t line = 0; line < fetching->next_tile_lines; line += 2) lookahead_fetch(&state->ahead, 2);
}

#define HANDLER_ADDRESS(name, ...) &&do_##name,
#define NEXT_STEP goto *(++step)->code // NOLINT(bugprone-macro-parentheses)
#define PLAIN_HANDLER(name, parks, result)                                                                             \
    do_##name : {                                                                                                      \
        __attribute__((unused)) const UnalignedVec *x = (void *)strip_of(&step->x, row),                               \
                                                   *y = (void *)strip_of(&step->y, row);                               \
        __attribute__((unused)) Vec number = vec_of(*step->x.column), other_number = vec_of(*step->y.column);          \
        REPLACE_VECTORS(parks, result);                                                                                \
        NEXT_STEP;                                                                                                     \
    }

// Takes `rows` of a column, whole strips, through the steps.
// NOLINTNEXTLINE(readability-function-cognitive-complexity, readability-function-size)
static void run_strips(KernelState *state, FormulaStep *steps, int64_t rows, int64_t col, const Fetching *fetching) {
    static const void *const handlers[] = {PLAIN_HANDLERS(HANDLER_ADDRESS) SPECIAL_HANDLERS(HANDLER_ADDRESS)};
    _Alignas(LINE_BYTES) double cells[STRIP];
    Vec a[STRIP_VECTORS] = {0};
    FormulaStep *step = steps;
    int64_t row = 0;
    while (col == 0 && (step->code = handlers[step->handler]) != &&do_END) step++;
    step = steps;
    goto * step->code;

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
do_STORE : {
    double *out = strip_of(&step->x, row);
    EACH_VECTOR vec_store(out + k * LANES, a[k]);
    NEXT_STEP;
}
do_ADD_TO_ROWS : {
    double *sums = strip_of(&step->x, row);
    EACH_VECTOR vec_store(sums + k * LANES, vec_add(vec_load(sums + k * LANES), a[k]));
    NEXT_STEP;
}
do_ADD_PRODUCTS : {
    double *sums = strip_of(&step->x, row);
    Vec factor = vec_of(*step->y.column);
    EACH_VECTOR vec_store(sums + k * LANES, vec_fma(a[k], factor, vec_load(sums + k * LANES)));
    NEXT_STEP;
}
do_SUM:
    sum_strip(HANDLER_SUM, a, lane_results(step), NULL);
    NEXT_STEP;
do_SUM_PRESENT:
    sum_strip(HANDLER_SUM_PRESENT, a, lane_results(step), NULL);
    NEXT_STEP;
do_COUNT:
    sum_strip(HANDLER_COUNT, a, lane_results(step), NULL);
    NEXT_STEP;
do_DOT:
    sum_strip(HANDLER_DOT, a, lane_results(step), strip_of(&step->y, row));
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
    fetch_for_strip(state, fetching, row, rows);
    row += STRIP;
    step = steps;
    if (row < rows) goto * step->code;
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
    if (step->handler != HANDLER_EXTREME) *result = vec_sum(lanes);
    for (int lane = 0; lane < LANES && step->handler == HANDLER_EXTREME; lane++)
        *result = step->op == REDUCE_MAX ? real_max(*result, lanes[lane]) : real_min(*result, lanes[lane]);
    vec_store(lane_results(step), vec_of(reduce_identity((ReduceOp)step->op)));
}

static void formula(KernelState *state, FormulaStep *steps, int64_t rows, int64_t cols) {
    int64_t count = 0, whole = rows / STRIP * STRIP;
    do start_step(&steps[count], cols);
    while (steps[count++].action != ACTION_END);
    Fetching fetching = {state->ahead.region_count > 0 ? count / 2 : 0};
    for (const FormulaStep *step = steps; step < steps + count; step++) {
        bool writes =
            step->action == ACTION_STORE || step->action == ACTION_FOLD_ROWS || step->action == ACTION_ADD_PRODUCTS;
        if (!writes) add_if_far(&fetching, &step->x, cols);
        add_if_far(&fetching, &step->y, cols);
    }
    for (int64_t col = 0; col < cols && whole > 0; col++) {
        run_strips(state, steps, whole, col, &fetching);
        for (FormulaStep *step = steps; step < steps + count; step++) end_column(step, col);
    }
    if (whole < rows) run_last_rows(state, steps, whole, rows - whole, cols);
}
