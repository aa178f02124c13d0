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

// Columns go through the steps side by side. What they share then stays in the first-level cache, such as the sums of
// their rows, and memory delivers a few streams faster than one.
enum { MOST_ABREAST = 4 };

// A slot of column results has them first, and then the running results of the current columns, one for each lane.
INLINE double *lane_results(const FormulaStep *step, int64_t col) {
    return step->x.data + FORMULA_COLUMNS + (col & (MOST_ABREAST - 1)) * LANES;
}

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

static void move_ints(const FormulaStep *step, const Patch *patch) {
    const Place *x = &step->x;
    int32_t *ints = x->ints + patch->row * x->row_step + patch->col * x->col_step;
    if (step->action == ACTION_LOAD_INTS)
        load_ints(patch->a, ints, x->row_step, x->col_step);
    else
        store_ints(ints, x->row_step, x->col_step, patch->a);
}

static __attribute__((noinline)) void run_on_patch(KernelState *state, FormulaStep *step, const Patch *patch) {
    if (action_moves_ints((Action)step->action)) {
        move_ints(step, patch);
        return;
    }
    Tile a = patch->a;
    Operand own = operand_of_tile(a), x = operand_in(&step->x, patch), y = operand_in(&step->y, patch);
    Tile out = {(double *)x.data, a.rows, a.cols, x.col_step};
    switch ((Action)step->action) {
    case ACTION_LOAD: copy(a, x); break;
    case ACTION_STORE:
    case ACTION_STREAM: copy(out, own); break;
    case ACTION_CONFINE: state->warnings |= confine_to_integers(a) ? KERNEL_INTEGER_OVERFLOW : 0; break;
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
        Patch patch = {row, col, tile_of_matrix(cells, rows, smaller(cols - col, SLOT_CELLS / rows))};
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
    F(X, IS_FINITE, ROOMY) F(X, SIGN, ROOMY) F(X, TRUNC, ROOMY) F(X, ROUND, ROOMY) F(X, IS_NAN, ROOMY)             \
    F(X, IS_INFINITE, ROOMY) F(X, AS_LOGICAL, ROOMY)

// The handler for a broadcast operand comes right after the one for a strip.
#define PLAIN_HANDLERS(X)                                                                                              \
    X(LOAD, 0, x[k]) X(LOAD_NUMBER, 0, number) X(SQUARE, 0, v * v)                                                     \
    X(SELECT, ROOMY, vec_select(v, x[k], y[k])) X(SELECT_NUMBER, ROOMY, vec_select(v, number, y[k]))       \
    X(SELECT_OR_NUMBER, ROOMY, vec_select(v, x[k], other_number))                                                      \
    X(SELECT_NUMBER_OR_NUMBER, ROOMY, vec_select(v, number, other_number))                                             \
    ARITHMETIC(ARITHMETIC_HANDLERS, X) OTHER_BINARIES(BINARY_HANDLERS, X) UNARIES(UNARY_HANDLER, X)
#define SPECIAL_HANDLERS(X)                                                                                            \
    X(STORE) X(LOAD_INTS) X(STORE_INTS) X(STREAM) X(STREAM_INTS) X(CONFINE) X(AS_INTEGER) X(SQRT) X(FUNCTION)          \
    X(ADD_TO_ROWS) X(ADD_PRODUCTS) X(SUM) X(SUM_PRESENT) X(COUNT) X(DOT) X(EXTREME) X(ANY) X(ALL) X(OTHER) X(END)

// clang-format on

#define HANDLER_CONSTANT(name, ...) HANDLER_##name,
typedef enum Handler { PLAIN_HANDLERS(HANDLER_CONSTANT) SPECIAL_HANDLERS(HANDLER_CONSTANT) } Handler;

#define HANDLER_CASE(KIND, OP, parks)                                                                                  \
    case KIND##_##OP: return HANDLER_##OP;

static Handler unary_handler(UnaryOp op) {
    switch (op) {
        UNARIES(HANDLER_CASE, UNARY)
    case UNARY_SQRT: return HANDLER_SQRT;
    case UNARY_AS_INTEGER: return HANDLER_AS_INTEGER;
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

static Handler column_handler(ReduceOp op, bool na_rm) {
    switch (op) {
    case REDUCE_SUM: return na_rm ? HANDLER_SUM_PRESENT : HANDLER_SUM;
    case REDUCE_MIN:
    case REDUCE_MAX: return HANDLER_EXTREME;
    case REDUCE_ANY: return HANDLER_ANY;
    case REDUCE_ALL: return HANDLER_ALL;
    case REDUCE_COUNT: return HANDLER_COUNT;
    default: return HANDLER_OTHER;
    }
}

static Handler handler_of(const FormulaStep *step) {
    bool is_number = step->x.row_step == 0, is_plain_sum = step->op == REDUCE_SUM && !step->na_rm;
    if (action_moves_ints((Action)step->action) && step->x.row_step != 1) return HANDLER_OTHER;
    switch ((Action)step->action) {
    case ACTION_LOAD: return HANDLER_LOAD + is_number;
    case ACTION_STORE: return HANDLER_STORE;
    case ACTION_LOAD_INTS: return HANDLER_LOAD_INTS;
    case ACTION_STORE_INTS: return HANDLER_STORE_INTS;
    case ACTION_STREAM: return HANDLER_STREAM;
    case ACTION_STREAM_INTS: return HANDLER_STREAM_INTS;
    case ACTION_CONFINE: return HANDLER_CONFINE;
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
    case ACTION_FOLD_COLUMNS: return column_handler((ReduceOp)step->op, step->na_rm);
    case ACTION_DOT: return HANDLER_DOT;
    default: return HANDLER_END;
    }
}

INLINE double *column_of(const Place *place, int64_t col) { return place->data + col * place->col_step; }
INLINE double *strip_of(const Place *place, int64_t row, int64_t col) {
    return column_of(place, col) + (row & place->row_mask);
}
INLINE int32_t *ints_of(const Place *place, int64_t row, int64_t col) {
    return place->ints + col * place->col_step + row;
}

// Adds the strip's terms to the lanes' running sums.
INLINE void sum_strip(Handler handler, const Vec a[STRIP_VECTORS], double *sums, const double *y) {
    Vec chains[2];
    EACH_VECTOR {
        Vec term = handler == HANDLER_DOT ? a[k] * vec_load(y + k * LANES) : a[k];
        if (handler == HANDLER_SUM_PRESENT) term = vec_only(vec_is_number(term), term);
        if (handler == HANDLER_COUNT) term = vec_truth(vec_is_number(term));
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
    Bits signs = {0};
    EACH_VECTOR signs |= (Bits)a[k];
    return mask_any(IS_LESS(vec_flip(vec_of(1), (Vec)signs), 0));
}

INLINE bool fits_integers(const Vec a[STRIP_VECTORS]) {
    Vec largest = vec_of(0);
    EACH_VECTOR largest = vec_in_turn(vec_greater(vec_abs(a[k]), largest));
    return !mask_any(IS_GREATER(largest, INT32_MAX));
}

// Whether the strip could change `result`, which is that of any() or all() so far.
INLINE bool bears_on(bool is_any, const Vec a[STRIP_VECTORS], double result) {
    if (result == is_any) return false;
    Vec telling = vec_of(0);
    EACH_VECTOR telling = vec_in_turn((Vec)((Bits)telling | (Bits)(is_any ? a[k] : a[k] - 1)));
    return mask_any(IS_UNEQUAL(telling, 0));
}

enum { FAR_LIMIT = 6 };

// What is fetched along with each strip.
typedef struct Fetching {
    int64_t abreast;  // columns
    int64_t distance; // cells
    int64_t turns;    // of the lookahead
    int far_count;
    const Place *far[FAR_LIMIT];
} Fetching;

static void add_if_far(Fetching *fetching, const Place *place, int64_t cols) {
    bool is_streamed = place->is_far && (place->col_step != 0 || cols == 1);
    if (!is_streamed || fetching->far_count == FAR_LIMIT) return;
    for (int i = 0; i < fetching->far_count; i++)
        if (fetching->far[i]->data == place->data) return;
    fetching->far[fetching->far_count++] = place;
}

INLINE void fetch_for_strip(KernelState *state, const Fetching *fetching, int64_t row, int64_t rows, int64_t col) {
    for (int i = 0; i < fetching->far_count; i++)
        fetch_far(column_of(fetching->far[i], col), row, STRIP, fetching->distance, rows,
                  fetching->abreast * fetching->far[i]->col_step);
    Lookahead *ahead = &state->ahead;
    if (ahead->run.pace == 0) return;
    Fetch run = ahead->run;
    for (int64_t turn = 0; turn < fetching->turns; turn += 2) take_turns(ahead, &run, 2);
    ahead->run = run;
}

#define HANDLER_ADDRESS(name, ...) &&do_##name,
#define NEXT_STEP goto *(++step)->code // NOLINT(bugprone-macro-parentheses)
#define PLAIN_HANDLER(name, parks, result)                                                                             \
    do_##name : {                                                                                                      \
        __attribute__((unused)) const UnalignedVec *x = (void *)strip_of(&step->x, row, col),                          \
                                                   *y = (void *)strip_of(&step->y, row, col);                          \
        __attribute__((unused)) Vec number = vec_of(*column_of(&step->x, col)),                                        \
                                    other_number = vec_of(*column_of(&step->y, col));                                  \
        REPLACE_VECTORS(parks, result);                                                                                \
        NEXT_STEP;                                                                                                     \
    }

// Takes `rows` of some columns, whole strips, through the steps.
// NOLINTNEXTLINE(readability-function-cognitive-complexity, readability-function-size)
static void run_strips(KernelState *state, FormulaStep *steps, int64_t rows, int64_t first, int64_t end,
                       const Fetching *fetching) {
    static const void *const handlers[] = {PLAIN_HANDLERS(HANDLER_ADDRESS) SPECIAL_HANDLERS(HANDLER_ADDRESS)};
    _Alignas(LINE_BYTES) double cells[STRIP];
    Vec a[STRIP_VECTORS] = {0};
    FormulaStep *step = steps;
    int64_t row = 0, col = first;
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
do_STREAM : {
    double *out = strip_of(&step->x, row, col);
    if (UNLIKELY((uintptr_t)out % sizeof(Vec) != 0)) goto do_STORE;
    EACH_VECTOR vec_stream(out + k * LANES, a[k]);
    NEXT_STEP;
}
do_STORE : {
    double *out = strip_of(&step->x, row, col);
    EACH_VECTOR vec_store(out + k * LANES, a[k]);
    NEXT_STEP;
}
do_LOAD_INTS : {
    const int32_t *ints = ints_of(&step->x, row, col);
    EACH_VECTOR a[k] = vec_in_turn(vec_load_ints(ints + k * LANES));
    NEXT_STEP;
}
do_STREAM_INTS : {
    int32_t *out = ints_of(&step->x, row, col);
    if (UNLIKELY((uintptr_t)out % sizeof(Ints) != 0)) goto do_STORE_INTS;
    EACH_VECTOR ints_stream(out + k * LANES, vec_to_ints(a[k]));
    NEXT_STEP;
}
do_STORE_INTS : {
    int32_t *out = ints_of(&step->x, row, col);
    EACH_VECTOR *(Ints *)(out + k * LANES) = vec_to_ints(a[k]);
    NEXT_STEP;
}
do_AS_INTEGER:
    if (UNLIKELY(!fits_integers(a))) goto do_OTHER;
    REPLACE_VECTORS(ROOMY, na_where(vec_is_nan(v), vec_widen(vec_to_ints(v))));
    NEXT_STEP;
do_CONFINE:
    if (UNLIKELY(!fits_integers(a))) goto do_OTHER;
    EACH_VECTOR a[k] += 0.0;
    NEXT_STEP;
do_ANY:
    if (bears_on(true, a, step->x.data[col])) goto do_OTHER;
    NEXT_STEP;
do_ALL:
    if (bears_on(false, a, step->x.data[col])) goto do_OTHER;
    NEXT_STEP;
do_ADD_TO_ROWS : {
    double *sums = strip_of(&step->x, row, col);
    EACH_VECTOR vec_store(sums + k * LANES, vec_add(vec_load(sums + k * LANES), a[k]));
    NEXT_STEP;
}
do_ADD_PRODUCTS : {
    double *sums = strip_of(&step->x, row, col);
    Vec factor = vec_of(*column_of(&step->y, col));
    EACH_VECTOR vec_store(sums + k * LANES, vec_fma(a[k], factor, vec_load(sums + k * LANES)));
    NEXT_STEP;
}
do_SUM:
    sum_strip(HANDLER_SUM, a, lane_results(step, col), NULL);
    NEXT_STEP;
do_SUM_PRESENT:
    sum_strip(HANDLER_SUM_PRESENT, a, lane_results(step, col), NULL);
    NEXT_STEP;
do_COUNT:
    sum_strip(HANDLER_COUNT, a, lane_results(step, col), NULL);
    NEXT_STEP;
do_DOT:
    sum_strip(HANDLER_DOT, a, lane_results(step, col), strip_of(&step->y, row, col));
    NEXT_STEP;
do_EXTREME:
    if (step->op == REDUCE_MAX ? fold_extreme(a, true, lane_results(step, col))
                               : fold_extreme(a, false, lane_results(step, col)))
        NEXT_STEP;
do_OTHER:
    EACH_VECTOR vec_store(cells + k * LANES, a[k]);
    run_on_patch(state, step, &(Patch){row, col, tile_of_vector(cells, STRIP)});
    EACH_VECTOR a[k] = vec_load(cells + k * LANES);
    NEXT_STEP;
do_END:
    fetch_for_strip(state, fetching, row, rows, col);
    step = steps;
    if (++col < end) goto * step->code;
    col = first;
    row += STRIP;
    if (row < rows) goto * step->code;
}

// ---- A few columns at a time

INLINE bool folds_columns(const FormulaStep *step) {
    return step->action == ACTION_FOLD_COLUMNS || step->action == ACTION_DOT;
}

static void start_step(FormulaStep *step, int64_t cols) {
    step->handler = (uint8_t)handler_of(step);
    step->x.row_mask = step->x.is_slot ? 0 : -step->x.row_step;
    step->y.row_mask = step->y.is_slot ? 0 : -step->y.row_step;
    if (!folds_columns(step)) return;
    fill(step->x.data, reduce_identity((ReduceOp)step->op), cols);
    fill(lane_results(step, 0), reduce_identity((ReduceOp)step->op), MOST_ABREAST * LANES);
}

INLINE void end_column(FormulaStep *step, int64_t col) {
    Vec lanes = vec_load(lane_results(step, col));
    double *result = step->x.data + col;
    if (step->handler != HANDLER_EXTREME)
        *result = vec_sum(lanes);
    else if (step->op == REDUCE_MAX)
        *result = real_max(*result, join_lanes(BINARY_MAX, lanes));
    else
        *result = real_min(*result, join_lanes(BINARY_MIN, lanes));
    vec_store(lane_results(step, col), vec_of(reduce_identity((ReduceOp)step->op)));
}

static Fetching plan_fetching(const FormulaStep *steps, int64_t count, int64_t cols) {
    Fetching fetching = {.turns = count / 2 * 2};
    for (const FormulaStep *step = steps; step < steps + count; step++) {
        add_if_far(&fetching, &step->x, cols);
        add_if_far(&fetching, &step->y, cols);
    }
    fetching.abreast = fetching.far_count > 2 ? 1 : fetching.far_count == 2 ? MOST_ABREAST / 2 : MOST_ABREAST;
    fetching.distance = larger(FAR_DISTANCE, LONE_DISTANCE / smaller(fetching.abreast, cols) / STRIP * STRIP);
    return fetching;
}

static void formula(KernelState *state, FormulaStep *steps, int64_t rows, int64_t cols) {
    int64_t count = 0, whole = rows / STRIP * STRIP;
    do start_step(&steps[count], cols);
    while (steps[count++].action != ACTION_END);
    Fetching fetching = plan_fetching(steps, count, larger(cols, 1));
    state->ahead.turns += fetching.turns * (whole / STRIP) * cols;
    for (int64_t first = 0; first < cols && whole > 0; first += fetching.abreast) {
        int64_t end = smaller(first + fetching.abreast, cols);
        run_strips(state, steps, whole, first, end, &fetching);
        for (FormulaStep *step = steps; step < steps + count; step++) {
            if (!folds_columns(step) || step->handler > HANDLER_EXTREME) continue;
            for (int64_t col = first; col < end; col++) end_column(step, col);
        }
    }
    if (whole < rows) run_last_rows(state, steps, whole, rows - whole, cols);
}
