// Checks every table of kernels against scalar code. The eight-lane code also runs here on any CPU, lane by lane.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cblas.h>
#include <cmocka.h>

#define LANES 8
#define FUSED_MULTIPLY_ADD
#include "backends/kernels/generic/lanewise.h"
#define KERNELS_TABLE kernels_eight_lanes
#define KERNELS_NAME "eight lanes"
#include "backends/kernels/generic/table.h"

#define COUNT(array) (int64_t)(sizeof(array) / sizeof(*(array)))
#define CELL(tile, i, j) (tile).data[(j) * (tile).stride + (i)]
#define EACH_CELL(tile, i, j)                                                                                          \
    for (int64_t j = 0; (j) < (tile).cols; (j)++)                                                                      \
        for (int64_t i = 0; (i) < (tile).rows; (i)++)

typedef struct Fixture {
    const Kernels *kernels;
    KernelState state;
    unsigned short seed[3];
} Fixture;

static const int64_t heights[] = {0, 1, 3, 8, 17, 33, 97};

static double awkward(int64_t index) {
    const double values[] = {0,    -0.0,   1,     -1,    0.5,    -2.5,     2,         3,   710,    -745,
                             1e10, 1e-310, 1e200, 1e308, -1e200, INFINITY, -INFINITY, NAN, NA_REAL};
    return values[index % COUNT(values)];
}
enum { AWKWARD = 19 };

// Small whole numbers, so that sums are exact in any order. The last cell ends the allocation, for the sanitizer.
static Tile random_tile(Fixture *f, int64_t rows, int64_t cols, double missing_share) {
    int64_t cells = cols > 0 ? (rows + 1) * cols - 1 : 0;
    Tile tile = {calloc(cells > 0 ? cells : 1, sizeof(double)), rows, cols, rows + 1};
    EACH_CELL(tile, i, j) {
        double missing = erand48(f->seed) < 0.5 ? NA_REAL : NAN;
        CELL(tile, i, j) = erand48(f->seed) < missing_share ? missing : floor(erand48(f->seed) * 5) - 2;
    }
    return tile;
}

static bool same(double x, double y) { return x == y || (isnan(x) && isnan(y)); }
static bool identical(double x, double y) { return same(x, y) && real_is_na(x) == real_is_na(y); }

static bool within_ulps(double x, double expected, double ulps) {
    return identical(x, expected) ||
           fabs(x - expected) <= ulps * (nextafter(fabs(expected), INFINITY) - fabs(expected));
}

static double allowed_ulps(UnaryOp op) {
    if (op == UNARY_ERFC || op == UNARY_LGAMMA || op == UNARY_DIGAMMA) return 6;
    return op == UNARY_TANH || op == UNARY_SINH || op == UNARY_ATAN || op == UNARY_ASINH || op == UNARY_ACOSH ||
                   op == UNARY_ATANH
               ? 3
               : 2;
}

static void unary_matches_the_c_library(void **fixture) {
    Fixture *f = *fixture;
    enum { LENGTH = 1501 };
    double x[LENGTH], out[LENGTH];
    for (int i = 0; i < LENGTH; i++)
        x[i] = i < AWKWARD              ? awkward(i)
               : i % 7 == 0 && i > 1000 ? -700 - i % 100
                                        : ldexp(erand48(f->seed) * 2 - 1, i % 3 ? i % 5 : i % 61 - 30);
    for (UnaryOp op = 0; op < UNARY_OP_COUNT; op++) {
        f->kernels->unary(&f->state, op, tile_of_vector(out, LENGTH), (Operand){x, 1, 0});
        for (int i = 0; i < LENGTH; i++)
            if (!within_ulps(out[i], real_unary(op, x[i]), allowed_ulps(op)))
                fail_msg("%s(%a) is %a, not %a", unary_name(op), x[i], out[i], real_unary(op, x[i]));
        for (int i = 0; i < 100; i++) {
            double alone = 0;
            kernel_state_reset(&f->state);
            f->kernels->unary(&f->state, op, tile_of_vector(&alone, 1), operand_of_scalar(x + i));
            assert_true(identical(alone, out[i]));
            assert_int_equal(f->state.warnings != 0, isnan(alone) && !isnan(x[i]));
        }
    }
}

static void small_angles_keep_their_bits(void **fixture) {
    Fixture *f = *fixture;
    enum { LENGTH = 48 };
    const UnaryOp ops[] = {UNARY_SIN, UNARY_COS, UNARY_ASIN};
    double x[LENGTH + 1] = {1}, small[LENGTH], general[LENGTH + 1];
    for (int i = 1; i <= LENGTH; i++) x[i] = erand48(f->seed) - 0.5;
    for (int64_t k = 0; k < COUNT(ops); k++) {
        f->kernels->unary(&f->state, ops[k], tile_of_vector(small, LENGTH), (Operand){x + 1, 1, 0});
        f->kernels->unary(&f->state, ops[k], tile_of_vector(general, LENGTH + 1), (Operand){x, 1, 0});
        assert_memory_equal(small, general + 1, sizeof small);
    }
}

static double scalar_distance(Metric metric, Tile x, int64_t first, int64_t second) {
    double total = 0;
    for (int64_t j = 0; j < x.cols; j++) {
        double gap = fabs(CELL(x, first, j) - CELL(x, second, j));
        if (isnan(gap)) return gap;
        total = metric == METRIC_MAXIMUM ? fmax(total, gap) : total + (metric == METRIC_EUCLIDEAN ? gap * gap : gap);
    }
    return metric == METRIC_EUCLIDEAN ? sqrt(total) : total;
}

static void distances_match_scalar_code(void **fixture) {
    Fixture *f = *fixture;
    for (int64_t trial = 1; trial < COUNT(heights); trial++) {
        Metric metric = (Metric)(trial % METRIC_COUNT);
        Tile x = random_tile(f, heights[trial], trial, 0.01), out = random_tile(f, x.rows, x.rows < 7 ? x.rows : 7, 0);
        f->kernels->distances(metric, out, x, (Operand){x.data, x.stride, 1});
        for (int64_t j = 0; j < out.cols; j++)
            for (int64_t i = 0; i < x.rows; i++) {
                double expected = scalar_distance(metric, x, i, j);
                assert_true(CELL(out, i, j) == expected || (isnan(expected) && isnan(CELL(out, i, j))));
            }
        free(x.data);
        free(out.data);
    }
}

static Place place_of(Operand x) { return (Place){{(double *)x.data}, x.row_step, x.col_step}; }

// Runs a = first, the step, out = a, and returns the step's warnings.
static unsigned run_in_formula(Fixture *f, Tile first, FormulaStep step, Tile out) {
    Place a = place_of(operand_of_tile(first)), to = place_of(operand_of_tile(out));
    FormulaStep steps[] = {
        {ACTION_LOAD, .x = a, .y = a}, step, {ACTION_STORE, .x = to, .y = a}, {ACTION_END, .x = a, .y = a}};
    kernel_state_reset(&f->state);
    f->kernels->formula(&f->state, steps, first.rows, first.cols);
    return steps[1].warnings;
}

static void assert_same_cells(Tile out, Tile expected) {
    EACH_CELL(out, i, j) assert_true(same(CELL(out, i, j), CELL(expected, i, j)));
}

static void formulas_match_the_single_kernels(void **fixture) {
    Fixture *f = *fixture;
    enum { ROWS = AWKWARD * 6, COLS = 4 };
    Tile x = random_tile(f, ROWS, COLS, 0), y = random_tile(f, ROWS, COLS, 0);
    Tile out = random_tile(f, ROWS, COLS, 0), expected = random_tile(f, ROWS, COLS, 0);
    EACH_CELL(x, i, j) {
        CELL(x, i, j) = j == 0 ? erand48(f->seed) : awkward(i);
        CELL(y, i, j) = awkward(i / AWKWARD + 6 * j);
    }
    for (int64_t row_step = 0; row_step < 2; row_step++) {
        Operand own = operand_of_tile(x), other = {y.data, row_step, y.stride};
        FormulaStep step = {.x = place_of(other), .y = place_of((Operand){y.data + 1, 1 - row_step, 0})};
        for (step.action = ACTION_UNARY, step.op = 0; step.op < UNARY_OP_COUNT; step.op++) {
            unsigned warnings = run_in_formula(f, x, step, out);
            f->kernels->unary(&f->state, step.op, expected, own);
            assert_int_equal(warnings, f->state.warnings);
            assert_same_cells(out, expected);
        }
        for (step.action = ACTION_BINARY, step.op = 0; step.op < BINARY_OP_COUNT; step.op++) {
            run_in_formula(f, x, step, out);
            f->kernels->binary(&f->state, step.op, expected, own, other);
            assert_same_cells(out, expected);
        }
        for (step.action = ACTION_REVERSED, step.op = 0; step.op <= BINARY_DIVIDE; step.op++) {
            run_in_formula(f, x, step, out);
            f->kernels->binary(&f->state, step.op, expected, other, own);
            assert_same_cells(out, expected);
        }
        step.action = ACTION_SELECT;
        run_in_formula(f, x, step, out);
        f->kernels->select(expected, own, other, (Operand){y.data + 1, 1 - row_step, 0});
        assert_same_cells(out, expected);
    }
    free(x.data), free(y.data), free(out.data), free(expected.data);
}

static void formulas_reduce_their_columns(void **fixture) {
    Fixture *f = *fixture;
    const ReduceOp ops[] = {REDUCE_SUM, REDUCE_MIN, REDUCE_MAX, REDUCE_COUNT, REDUCE_ANY, REDUCE_ALL};
    for (int64_t trial = 0; trial < 36; trial++) {
        Tile x = random_tile(f, 191 + trial / 12, 5, 0.003);
        double slot[SLOT_CELLS], expected[5];
        FormulaStep step = {ACTION_FOLD_COLUMNS, ops[trial % 6], trial / 6 % 2, .x = {{slot}, 1, 0, true},
                            .y = {{slot}}};
        run_in_formula(f, x, step, x);
        f->kernels->reduce_columns(&f->state, step.op, step.na_rm, expected, x);
        assert_same_cells(tile_of_vector(slot, x.cols), tile_of_vector(expected, x.cols));
        free(x.data);
    }
}

static void formulas_load_and_store_integers(void **fixture) {
    Fixture *f = *fixture;
    enum { ROWS = 200, COLS = 2 };
    _Alignas(LINE_BYTES) int32_t x[ROWS * COLS], out[ROWS * COLS];
    for (int i = 0; i < ROWS * COLS; i++) x[i] = i % 97 == 5 ? NA_INT : i % 150 == 0 ? INT32_MAX : i - 100;
    Place one = place_of(operand_of_scalar(&(double){1}));
    for (int streams = 0; streams < 2; streams++) {
        FormulaStep steps[] = {
            {ACTION_LOAD_INTS, .x = {{.ints = x}, 1, ROWS}, .y = one},
            {ACTION_BINARY, BINARY_ADD, .x = one, .y = one},
            {ACTION_CONFINE, .x = one, .y = one},
            {streams ? ACTION_STREAM_INTS : ACTION_STORE_INTS, .x = {{.ints = out}, 1, ROWS}, .y = one},
            {ACTION_END, .x = one, .y = one}};
        kernel_state_reset(&f->state);
        f->kernels->formula(&f->state, steps, ROWS, COLS);
        kernel_finish_streams();
        assert_int_equal(steps[2].warnings, KERNEL_INTEGER_OVERFLOW);
        for (int i = 0; i < ROWS * COLS; i++)
            assert_int_equal(out[i], x[i] == NA_INT || x[i] == INT32_MAX ? NA_INT : x[i] + 1);
    }
}

static void familiar_values_are_exact(void **fixture) {
    Fixture *f = *fixture;
    const struct {
        UnaryOp op;
        double x, expected;
    } cases[] = {{UNARY_EXP, 0, 1},       {UNARY_EXP, 1, M_E},     {UNARY_LOG, M_E, 1},    {UNARY_LOG, 2, M_LN2},
                 {UNARY_LOG, 10, M_LN10}, {UNARY_LOG, 1, 0},       {UNARY_LOG10, 1e3, 3},  {UNARY_LOG2, 8, 3},
                 {UNARY_SIN, M_PI_2, 1},  {UNARY_COS, M_PI, -1},   {UNARY_ACOS, -1, M_PI}, {UNARY_ACOS, 1, 0},
                 {UNARY_ASIN, 1, M_PI_2}, {UNARY_ATAN, 1, M_PI_4}, {UNARY_TANH, 30, 1},    {UNARY_GAMMA, 11, 3628800}};
    for (int64_t i = 0; i < COUNT(cases); i++) {
        double out = 0;
        f->kernels->unary(&f->state, cases[i].op, tile_of_vector(&out, 1), operand_of_scalar(&cases[i].x));
        if (out != cases[i].expected) fail_msg("%s(%g) is %a", unary_name(cases[i].op), cases[i].x, out);
    }
}

static void check_binary(BinaryOp op, double x, double y, double out) {
    double expected = real_binary(op, x, y);
    if (op == BINARY_ATAN2 && within_ulps(out, expected, 3)) return;
    bool either_payload = op <= BINARY_FLOOR_DIVIDE && isnan(x) && isnan(y);
    if (!(either_payload ? same(out, expected) : identical(out, expected)))
        fail_msg("%g %s %g is %g, not %g", x, binary_name(op), y, out, expected);
}

static void binary_matches_scalar_code(void **fixture) {
    Fixture *f = *fixture;
    double values[2 * AWKWARD];
    for (int i = 0; i < 2 * AWKWARD; i++) values[i] = awkward(i);
    Tile out = random_tile(f, 2 * AWKWARD, AWKWARD, 0);
    Operand column = {values, 1, 0}, row = {values, 0, 1};
    for (BinaryOp op = 0; op < BINARY_OP_COUNT; op++) {
        f->kernels->binary(&f->state, op, out, row, column);
        EACH_CELL(out, i, j) check_binary(op, values[j], values[i], CELL(out, i, j));
        for (int j = 0; j < AWKWARD; j++)
            f->kernels->binary(&f->state, op, tile_slice(out, 0, out.rows, j, 1), column,
                               operand_of_scalar(values + j));
        EACH_CELL(out, i, j) check_binary(op, values[i], values[j], CELL(out, i, j));
    }
    f->kernels->select(out, column, row, operand_of_scalar(&(double){7}));
    EACH_CELL(out, i, j)
    assert_true(identical(CELL(out, i, j), isnan(values[i]) ? NA_REAL : values[i] != 0 ? values[j] : 7));
    free(out.data);
}

static void powers_and_remainders_have_the_scalar_bits(void **fixture) {
    Fixture *f = *fixture;
    enum { LENGTH = 501 };
    const double right[] = {3, 4, 8, -2, -7, 0.2, -0.1, 1.5, -0.5, -2.5, 7.5, 1.7, 2, 1};
    const BinaryOp ops[] = {BINARY_POWER, BINARY_MODULO, BINARY_FLOOR_DIVIDE, BINARY_ROUND};
    double x[LENGTH], out[LENGTH];
    for (int i = 0; i < LENGTH; i++) x[i] = i % 2 ? 20 * erand48(f->seed) - 10 : (i - 250) / (i % 4 ? 10.0 : 200.0);
    for (int64_t trial = 0; trial < COUNT(ops) * COUNT(right); trial++) {
        BinaryOp op = ops[trial % COUNT(ops)];
        double y = right[trial / COUNT(ops)];
        f->kernels->binary(&f->state, op, tile_of_vector(out, LENGTH), (Operand){x, 1, 0}, operand_of_scalar(&y));
        for (int i = 0; i < LENGTH; i++) check_binary(op, x[i], y, out[i]);
        for (int i = 0; op == BINARY_POWER && i < LENGTH; i++) assert_true(within_ulps(out[i], pow(x[i], y), 1));
    }
}

static void integers_overflow_to_na(void **fixture) {
    Fixture *f = *fixture;
    double x[] = {INT32_MAX, -7, 5}, y[] = {1, 2, 0}, out[3];
    kernel_state_reset(&f->state);
    f->kernels->integer_binary(&f->state, BINARY_FLOOR_DIVIDE, tile_of_vector(out, 3), (Operand){x, 1, 0},
                               (Operand){y, 1, 0});
    assert_true(out[0] == INT32_MAX && out[1] == -4 && real_is_na(out[2]) && f->state.warnings == 0);
    f->kernels->integer_binary(&f->state, BINARY_ADD, tile_of_vector(out, 3), (Operand){x, 1, 0}, (Operand){y, 1, 0});
    assert_true(real_is_na(out[0]) && out[1] == -5 && f->state.warnings == KERNEL_INTEGER_OVERFLOW);
}

static Cells cells_for(const double *values, int32_t *ints, int64_t step, bool are_ints) {
    return (Cells){are_ints ? (const void *)ints : values, step, are_ints};
}

static void results_in_integers_match_those_in_doubles(void **fixture) {
    Fixture *f = *fixture;
    const int32_t samples[] = {0, 1, -1, 2, INT32_MAX, -INT32_MAX, NA_INT};
    enum { KINDS = COUNT(samples), LENGTH = KINDS * KINDS };
    int32_t ints[2][LENGTH], out[LENGTH];
    double reals[2][LENGTH], expected[LENGTH];
    for (int i = 0; i < LENGTH; i++) {
        reals[0][i] = int_to_real(ints[0][i] = samples[i % KINDS]);
        reals[1][i] = int_to_real(ints[1][i] = samples[i / KINDS]);
    }
    int accepted = 0;
    for (int trial = 0; trial < BINARY_OP_COUNT * 4 * (KINDS + 1); trial++) {
        BinaryOp op = trial % BINARY_OP_COUNT;
        int way = trial / BINARY_OP_COUNT, at = way / 4 % KINDS * KINDS, step = way / 4 == KINDS;
        KernelState own;
        kernel_state_reset(&own);
        kernel_state_reset(&f->state);
        if (!f->kernels->binary_to_ints(&own, op, out, LENGTH, cells_for(reals[0], ints[0], 1, way & 1),
                                        cells_for(reals[1] + at, ints[1] + at, step, way & 2)))
            continue;
        accepted++;
        f->kernels->integer_binary(&f->state, op, tile_of_vector(expected, LENGTH), (Operand){reals[0], 1, 0},
                                   (Operand){reals[1] + at, step, 0});
        for (int i = 0; i < LENGTH; i++) assert_int_equal(out[i], real_to_int(expected[i]));
        assert_int_equal(own.warnings, f->state.warnings);
    }
    assert_true(accepted > 200);
}

static double reduced(ReduceOp op, bool na_rm, const double *x, int64_t count, int64_t step) {
    double result = reduce_identity(op), used = 0;
    for (int64_t i = 0; i < count; i++) {
        if (isnan(x[i * step]) && (na_rm || op == REDUCE_COUNT)) continue;
        result = real_binary(reduce_combiner(op), result, x[i * step]);
        used++;
    }
    return op == REDUCE_COUNT ? used : op == REDUCE_MEAN ? result / used : result;
}

static void check_reductions(Fixture *f, ReduceOp op, bool na_rm, Tile x) {
    bool (*agree)(double, double) = op == REDUCE_MIN || op == REDUCE_MAX ? identical : same;
    double out[100], packed[1100];
    f->kernels->reduce_rows(&f->state, op, na_rm, out, x);
    for (int64_t i = 0; i < x.rows; i++) assert_true(agree(out[i], reduced(op, na_rm, x.data + i, x.cols, x.stride)));
    f->kernels->reduce_columns(&f->state, op, na_rm, out, x);
    for (int64_t j = 0; j < x.cols; j++) assert_true(agree(out[j], reduced(op, na_rm, &CELL(x, 0, j), x.rows, 1)));
    f->kernels->store(packed, 1, x.rows, x);
    assert_true(agree(f->kernels->reduce_all(&f->state, op, na_rm, x), reduced(op, na_rm, packed, x.rows * x.cols, 1)));
}

static void check_which(Fixture *f, ReduceOp op, bool last, bool na_rm, Tile x) {
    double out[100];
    f->kernels->which_in_rows(op, last, na_rm, out, x);
    for (int64_t i = 0; i < x.rows; i++) {
        double best = reduced(op, na_rm, x.data + i, x.cols, x.stride), place = NA_REAL;
        for (int64_t j = 0; j < x.cols; j++)
            if (CELL(x, i, j) == best && (last || isnan(place))) place = (double)j + 1;
        assert_true(identical(out[i], place));
    }
}

static void reductions_match_scalar_code(void **fixture) {
    Fixture *f = *fixture;
    for (int64_t trial = 0; trial < 6 * COUNT(heights); trial++) {
        Tile x = random_tile(f, heights[trial / 6], trial % 3 * 5, trial % 2 ? 0.02 : 0);
        for (int way = 0; way < 2 * REDUCE_OP_COUNT; way++) check_reductions(f, way / 2, way % 2, x);
        for (int way = 0; way < 8; way++) check_which(f, way & 1 ? REDUCE_MAX : REDUCE_MIN, way & 2, way & 4, x);
        free(x.data);
    }
}

static void check_moves(Fixture *f, Tile x) {
    double by_row[2700];
    int32_t ints[2700], rows[100];
    Tile out = random_tile(f, x.rows, x.cols, 0);
    f->kernels->store(by_row, x.cols, 1, x);
    EACH_CELL(x, i, j) assert_true(identical(by_row[i * x.cols + j], CELL(x, i, j)));
    f->kernels->store_ints(ints, 1, x.rows, x);
    f->kernels->load_ints(out, ints, 1, x.rows);
    EACH_CELL(x, i, j) assert_true(identical(CELL(out, i, j), isnan(CELL(x, i, j)) ? NA_REAL : CELL(x, i, j)));
    for (int64_t i = 0; i < x.rows; i++) rows[i] = i == 5 ? NA_INT : (int32_t)(x.rows - i);
    for (int way = 0; way < 3; way++) {
        if (way < 2) f->kernels->gather(out, way ? operand_of_tile(x) : (Operand){by_row, x.cols, 1}, rows);
        if (way == 2) f->kernels->gather_ints(out, ints, 1, x.rows, rows);
        EACH_CELL(x, i, j) assert_true(same(CELL(out, i, j), i == 5 ? NA_REAL : CELL(x, rows[i] - 1, j)));
    }
    free(out.data);
}

static void check_grouped_sums(Fixture *f, Tile x, int32_t group_count) {
    int32_t groups[100];
    for (int64_t i = 0; i < x.rows; i++) groups[i] = i == 5 ? NA_INT : (int32_t)(nrand48(f->seed) % (group_count + 2));
    Tile sums = {calloc(group_count * x.cols, sizeof(double)), group_count, x.cols, group_count};
    f->kernels->add_by_group(&f->state, sums, x, groups);
    EACH_CELL(sums, group, j) {
        double expected = 0;
        for (int64_t i = 0; i < x.rows; i++) expected += groups[i] == group + 1 ? CELL(x, i, j) : 0;
        assert_true(same(CELL(sums, group, j), expected));
    }
    free(sums.data);
}

static void moves_and_groups_match_scalar_code(void **fixture) {
    Fixture *f = *fixture;
    for (int64_t trial = 0; trial < 3 * COUNT(heights); trial++) {
        Tile x = random_tile(f, heights[trial / 3], 1 + trial % 3 * (3 + trial / 2), 0.01);
        check_moves(f, x);
        check_grouped_sums(f, x, 3);
        check_grouped_sums(f, x, 300);
        free(x.data);
    }
}

static void repeats_match_scalar_code(void **fixture) {
    Fixture *f = *fixture;
    double x[40];
    for (int i = 0; i < COUNT(x); i++) x[i] = i;
    for (int64_t trial = 0; trial < 200; trial++) {
        Tile out = random_tile(f, heights[trial % COUNT(heights)], 1, 0);
        int64_t period = 1 + trial % 19, each = trial % 2 ? 1 : 1 + trial % 13, step = 1 + trial / 100;
        f->kernels->repeat(out, (Operand){x, step, 0}, period, each, trial);
        EACH_CELL(out, i, j) assert_true(CELL(out, i, j) == x[(trial + i) / each % period * step]);
        free(out.data);
    }
}

static double dot(const double *x, int64_t x_step, const double *y, const double *weights, int64_t count) {
    double sum = 0;
    for (int64_t i = 0; i < count; i++) sum += x[i * x_step] * y[i] * (weights ? weights[i] : 1);
    return sum;
}

static void check_products(Fixture *f, int64_t rows, int64_t depth, int64_t cols) {
    Tile a = random_tile(f, rows, depth, 0), b = random_tile(f, depth, cols, 0), out = random_tile(f, rows, cols, 0);
    Tile gram = {calloc(depth * depth + 1, sizeof(double)), depth, depth, depth};
    lookahead_add(&f->state.ahead, (Region){(const char *)a.data, rows * 8, depth, a.stride * 8});
    lookahead_start(&f->state.ahead);
    f->kernels->multiply(&f->state, out, a, operand_of_tile(b));
    EACH_CELL(out, i, j) assert_true(CELL(out, i, j) == dot(a.data + i, a.stride, &CELL(b, 0, j), NULL, depth));
    f->kernels->copy(b, operand_of_scalar(&(double){1}));
    f->kernels->add_cross(&f->state, b, a, out);
    EACH_CELL(b, i, j) assert_true(CELL(b, i, j) == 1 + dot(&CELL(a, 0, i), 1, &CELL(out, 0, j), NULL, rows));
    const double *weights = cols % 2 ? out.data : NULL;
    f->kernels->add_gram(&f->state, gram, a, weights);
    tile_mirror_upper(gram);
    EACH_CELL(gram, i, j) assert_true(CELL(gram, i, j) == dot(&CELL(a, 0, i), 1, &CELL(a, 0, j), weights, rows));
    lookahead_clear(&f->state.ahead);
    free(a.data);
    free(b.data);
    free(out.data);
    free(gram.data);
}

static void products_are_exact_on_whole_numbers(void **fixture) {
    const int64_t depths[] = {0, 1, 2, 7, 15, 20};
    for (int64_t trial = 0; trial < COUNT(heights) * COUNT(depths); trial++)
        for (int64_t cols = trial % 2; cols < 10; cols += 2)
            check_products(*fixture, heights[trial % COUNT(heights)], depths[trial / COUNT(heights)], cols);
    for (int64_t size = 10; size < 30; size++) check_products(*fixture, 41, size, 39 - size);
    check_products(*fixture, 3100, 3, 3);
    check_products(*fixture, 50, 70, 5);
    check_products(*fixture, 3, 260, 130);
}

static void openblas_shares_the_openmp_threads(void **fixture) {
    (void)fixture;
    assert_int_equal(openblas_get_parallel(), OPENBLAS_OPENMP);
}

int main(void) {
    const Kernels *tables[] = {kernels_named("portable"), kernels_named("avx2"), kernels_named("avx512"),
                               &kernels_eight_lanes};
    int failures = 0;
    for (int64_t i = 0; i < COUNT(tables); i++) {
        if (!tables[i]) continue;
        Fixture fixture = {.kernels = tables[i], .seed = {1, 2, 3}};
        const struct CMUnitTest tests[] = {
            cmocka_unit_test_prestate(unary_matches_the_c_library, &fixture),
            cmocka_unit_test_prestate(small_angles_keep_their_bits, &fixture),
            cmocka_unit_test_prestate(distances_match_scalar_code, &fixture),
            cmocka_unit_test_prestate(formulas_match_the_single_kernels, &fixture),
            cmocka_unit_test_prestate(formulas_reduce_their_columns, &fixture),
            cmocka_unit_test_prestate(formulas_load_and_store_integers, &fixture),
            cmocka_unit_test_prestate(familiar_values_are_exact, &fixture),
            cmocka_unit_test_prestate(binary_matches_scalar_code, &fixture),
            cmocka_unit_test_prestate(powers_and_remainders_have_the_scalar_bits, &fixture),
            cmocka_unit_test_prestate(integers_overflow_to_na, &fixture),
            cmocka_unit_test_prestate(results_in_integers_match_those_in_doubles, &fixture),
            cmocka_unit_test_prestate(reductions_match_scalar_code, &fixture),
            cmocka_unit_test_prestate(moves_and_groups_match_scalar_code, &fixture),
            cmocka_unit_test_prestate(repeats_match_scalar_code, &fixture),
            cmocka_unit_test_prestate(products_are_exact_on_whole_numbers, &fixture),
            cmocka_unit_test(openblas_shares_the_openmp_threads),
        };
        failures += cmocka_run_group_tests_name(tables[i]->name, tests, NULL, NULL);
    }
    return failures != 0;
}
