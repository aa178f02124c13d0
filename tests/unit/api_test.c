// The C interface, as a host uses it.
#include <math.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "api/samsara.h"

typedef struct Fixture {
    sam_state *sam;
    char printed[2][1024]; // by stream
} Fixture;

static void record(void *context, sam_stream stream, const char *text, size_t length) {
    char *printed = ((Fixture *)context)->printed[stream];
    size_t used = strlen(printed);
    snprintf(printed + used, sizeof((Fixture *)context)->printed[0] - used, "%.*s", (int)length, text);
}

static int set_up(void **state) {
    Fixture *fixture = calloc(1, sizeof *fixture);
    fixture->sam = sam_open(&(sam_options){.threads = 3, .write = record, .write_context = fixture});
    *state = fixture;
    return !fixture->sam;
}

static int tear_down(void **state) {
    sam_close(((Fixture *)*state)->sam);
    free(*state);
    return 0;
}

static sam_state *sam_of(void **state) { return ((Fixture *)*state)->sam; }

#define assert_ok(sam, call)                                                                                           \
    do {                                                                                                               \
        if ((call) != SAM_OK) fail_msg("%s", sam_last_error(sam)->report);                                             \
    } while (0)

#define assert_fails(sam, call, words)                                                                                 \
    do {                                                                                                               \
        assert_int_equal(call, SAM_ERROR);                                                                             \
        if (!strstr(sam_last_error(sam)->message, words)) fail_msg("%s", sam_last_error(sam)->message);                \
    } while (0)

static sam_value *value_of(sam_state *sam, const char *code) {
    sam_value *value = NULL;
    assert_ok(sam, sam_eval(sam, code, &value));
    return value;
}

static double number_of(sam_state *sam, const char *code) {
    sam_value *value = value_of(sam, code);
    double number = NAN;
    assert_ok(sam, sam_read_number(sam, value, &number));
    sam_release(sam, value);
    return number;
}

static const char *string_of(sam_state *sam, const sam_value *value, int64_t index) {
    const char *text = NULL;
    assert_ok(sam, sam_read_string(sam, value, index, &text));
    return text;
}

static void give_to_script(sam_state *sam, const char *name, sam_value *value) {
    assert_ok(sam, sam_set(sam, name, value));
    sam_release(sam, value);
}

static void count_return(void *owner) { atomic_fetch_add((atomic_int *)owner, 1); }

// ---- Running

static void only_scripts_print_their_values(void **state) {
    Fixture *fixture = *state;
    assert_true(number_of(fixture->sam, "x <- 20; x + 1; x * 2") == 40);
    assert_string_equal(fixture->printed[SAM_STDOUT], "");
    assert_ok(fixture->sam, sam_run(fixture->sam, "script", "x; y <- 1; message('note')"));
    assert_string_equal(fixture->printed[SAM_STDOUT], "[1] 20\n");
    assert_string_equal(fixture->printed[SAM_STDERR], "note\n");
}

static void errors_have_a_place_and_keep_variables(void **state) {
    sam_state *sam = sam_of(state);
    sam_value *result = value_of(sam, "1");
    assert_fails(sam, sam_eval(sam, "kept <- 7\n  stop('no good')", &result), "no good");
    assert_null(result);
    assert_int_equal(sam_last_error(sam)->line, 2);
    assert_int_equal(sam_last_error(sam)->column, 3);

    assert_fails(sam, sam_run(sam, "model.sam", "kept <- 8\nf(1))"), "unexpected ')'");
    assert_string_equal(sam_last_error(sam)->file, "model.sam");
    assert_int_equal(sam_last_error(sam)->line, 2);
    assert_int_equal(sam_last_error(sam)->column, 5);
    assert_true(number_of(sam, "kept") == 7);
    assert_string_equal(((Fixture *)*state)->printed[SAM_STDERR], "");
}

static void quit_is_a_status(void **state) {
    sam_state *sam = sam_of(state);
    assert_int_equal(sam_eval(sam, "quit(status = 4)", NULL), SAM_QUIT);
    assert_int_equal(sam_last_error(sam)->exit_status, 4);
    assert_true(number_of(sam, "2") == 2);
}

static void compiled_code_runs_on_new_inputs(void **state) {
    sam_state *sam = sam_of(state);
    sam_value *function = NULL, *args[2] = {NULL, value_of(sam, "3")}, *result = NULL;
    assert_ok(sam, sam_compile(sam, "x, power = 2", "y <- x^power\ny + 1", &function));
    for (int i = 0; i < 3; i++) {
        double number = 0;
        assert_ok(sam, sam_new_number(sam, i, &args[0]));
        assert_ok(sam, sam_call(sam, function, args, 1, &result) || sam_read_number(sam, result, &number));
        assert_true(number == i * i + 1);
        assert_ok(sam, sam_call_named(sam, function, args, (const char *[]){"power", NULL}, 2, &result) ||
                           sam_read_number(sam, result, &number));
        assert_true(number == pow(3, i) + 1);
    }
    assert_fails(sam, sam_get(sam, "y", &result), "object 'y' not found");
    assert_fails(sam, sam_compile(sam, "x) f(x", "1", &function), "unexpected");
    assert_fails(sam, sam_compile(sam, "x) function(y", "1", &function), "not a list of parameters");
}

static void wrong_uses_are_errors(void **state) {
    sam_state *sam = sam_of(state);
    sam_value *text = value_of(sam, "'a'"), *result = NULL;
    sam_matrix matrix;
    const char *string = NULL;
    assert_fails(sam, sam_eval(sam, NULL, NULL), "NULL pointer");
    assert_fails(sam, sam_set(sam, "x", NULL), "NULL pointer");
    assert_fails(sam, sam_call(sam, text, NULL, 0, NULL), "non-function");
    assert_fails(sam, sam_read_matrix(sam, text, &matrix), "class 'character'");
    assert_fails(sam, sam_read_number(sam, value_of(sam, "1:2"), &(double){0}), "one number");
    assert_fails(sam, sam_read_string(sam, text, 1, &string), "outside");
    assert_fails(sam, sam_new_matrix(sam, &(sam_matrix){NULL, 2, 2}, &result), "NULL pointer");
    assert_fails(sam, sam_new_matrix(sam, &(sam_matrix){&(double){0}, -1, 2}, &result), "-1 x 2");
}

// ---- Values

static void matrices_pass_in_either_layout(void **state) {
    sam_state *sam = sam_of(state);
    double cells[] = {1, 2, 3, 4, 5, 6};
    sam_value *by_column = NULL, *by_row = NULL;
    assert_ok(sam, sam_new_matrix(sam, &(sam_matrix){cells, 2, 3, SAM_COLUMN_MAJOR}, &by_column));
    assert_ok(sam, sam_new_matrix(sam, &(sam_matrix){cells, 2, 3, SAM_ROW_MAJOR}, &by_row));
    cells[0] = 99;
    give_to_script(sam, "A", by_column);
    assert_true(number_of(sam, "identical(A, matrix(c(1, 2, 3, 4, 5, 6), 2))"));
    sam_matrix read;
    assert_ok(sam, sam_read_matrix(sam, by_row, &read));
    assert_true(read.rows == 2 && read.cols == 3 && read.layout == SAM_COLUMN_MAJOR);
    assert_memory_equal(read.cells, ((double[]){1, 4, 2, 5, 3, 6}), sizeof cells);
}

static void results_keep_their_cells(void **state) {
    sam_state *sam = sam_of(state);
    sam_matrix integers, scalar, doubles;
    assert_ok(sam, sam_read_matrix(sam, value_of(sam, "c(1L, NA)"), &integers));
    assert_ok(sam, sam_read_matrix(sam, value_of(sam, "TRUE"), &scalar));
    assert_ok(sam, sam_read_matrix(sam, value_of(sam, "x <- c(1.5, 2.5); x"), &doubles));
    assert_ok(sam, sam_eval(sam, "x[1] <- 0; rm(x); y <- c(7, 8)", NULL));
    assert_true(integers.rows == 2 && integers.cols == 1 && integers.cells[0] == 1 && isnan(integers.cells[1]));
    assert_true(scalar.cells[0] == 1 && doubles.cells[0] == 1.5);
}

static void lists_and_strings_are_read(void **state) {
    sam_state *sam = sam_of(state);
    sam_value *list = value_of(sam, "list(f = sum, words = c('é', NA), none = NULL)"), *item = NULL;
    assert_true(sam_type_of(list) == SAM_LIST && sam_length(list) == 3);
    assert_ok(sam, sam_item(sam, list, 0, &item));
    assert_int_equal(sam_type_of(item), SAM_FUNCTION);
    assert_ok(sam, sam_field(sam, list, "none", &item));
    assert_int_equal(sam_type_of(item), SAM_NULL);
    assert_fails(sam, sam_field(sam, list, "word", &item), "no item named 'word'");
    assert_ok(sam, sam_field(sam, list, "words", &item));
    sam_release(sam, list);
    assert_string_equal(string_of(sam, item, 0), "é");
    assert_null(string_of(sam, item, 1));
}

static void check_borrowing(int64_t rows, sam_layout layout) {
    enum { COLS = 4 };
    double *cells = calloc((size_t)rows * COLS, sizeof *cells);
    for (int64_t i = 0; i < rows; i++) cells[layout == SAM_ROW_MAJOR ? i * COLS + 1 : rows + i] = 2;
    atomic_int returns = 0;
    sam_state *sam = sam_open(NULL);
    sam_value *value = NULL;
    assert_ok(sam, sam_borrow_matrix(sam, &(sam_matrix){cells, rows, COLS, layout}, count_return, &returns, &value));
    sam_matrix read = {cells};
    if (layout == SAM_COLUMN_MAJOR) assert_ok(sam, sam_read_matrix(sam, value, &read));
    assert_ptr_equal(read.cells, cells);
    give_to_script(sam, "X", value);
    assert_true(number_of(sam, "crossprod(X)[2, 2]") == 4.0 * rows);
    assert_true(number_of(sam, "X[1, 1] <- 5; sum(X)") == 5 + 2.0 * rows);
    assert_true(cells[0] == 0);
    sam_close(sam);
    assert_int_equal(returns, 1);
    free(cells);
}

static void borrowed_memory_is_never_written_and_goes_back_once(void **state) {
    for (int64_t rows = 2; rows <= 200000; rows *= 100000) {
        check_borrowing(rows, SAM_COLUMN_MAJOR);
        check_borrowing(rows, SAM_ROW_MAJOR);
    }
    sam_state *sam = sam_of(state);
    atomic_int returns = 0;
    sam_value *value = NULL;
    assert_int_equal(sam_borrow_matrix(sam, &(sam_matrix){NULL, 1, 1}, count_return, &returns, &value), SAM_ERROR);
    assert_int_equal(returns, 1);
    assert_ok(sam, sam_borrow_matrix(sam, &(sam_matrix){(double[64]){0}, 8, 8}, count_return, &returns, &value));
    sam_release(sam, value);
    assert_int_equal(returns, 2);
}

static void sparse_matrices_pass_both_ways(void **state) {
    sam_state *sam = sam_of(state);
    static const int64_t starts[] = {0, 2, 2, 3};
    static const int32_t columns[] = {0, 3, 1};
    static const double values[] = {1, 2, 3};
    atomic_int returns = 0;
    sam_value *value = NULL;
    sam_csr given = {starts, columns, values, 3, 4}, read;
    assert_ok(sam, sam_borrow_csr(sam, &given, count_return, &returns, &value) || sam_read_csr(sam, value, &read));
    assert_true(sam_type_of(value) == SAM_SPARSE && sam_length(value) == 12 && read.values == values);
    sam_release(sam, value);
    assert_int_equal(returns, 1);

    assert_ok(sam, sam_new_csr(sam, &given, &value));
    give_to_script(sam, "S", value);
    assert_true(number_of(sam, "sum(S %*% c(1, 10, 100, 1000))") == 2031);
    sam_csc by_columns;
    assert_ok(sam, sam_read_csc(sam, value_of(sam, "t(S)"), &by_columns));
    assert_int_equal(by_columns.cols, 3);
    assert_memory_equal(by_columns.column_starts, starts, sizeof starts);
    assert_memory_equal(by_columns.row_numbers, columns, sizeof columns);
    assert_ok(sam, sam_read_csr(sam, value_of(sam, "t(S)"), &read));
    assert_memory_equal(read.row_starts, ((int64_t[]){0, 1, 2, 2, 3}), 5 * sizeof(int64_t));
    assert_memory_equal(read.columns, ((int32_t[]){0, 2, 0}), sizeof columns);

    assert_fails(sam, sam_new_csr(sam, &(sam_csr){starts, columns, values, 3, 3}, &value), "columns of row 0");
    assert_fails(sam, sam_new_csr(sam, &(sam_csr){(int64_t[]){0, 2, 1}, columns, values, 2, 4}, &value), "descends");
}

static void a_plan_comes_as_text(void **state) {
    sam_state *sam = sam_of(state);
    sam_value *plan = NULL;
    assert_ok(sam, sam_explain(sam, value_of(sam, "X <- drm(matrix(runif(3e5), ncol = 3)); t(X) %*% X"), &plan));
    assert_non_null(strstr(string_of(sam, plan, 0), "OpAtA"));
    assert_string_equal(((Fixture *)*state)->printed[SAM_STDOUT], "");
}

// ---- Callbacks

// Its last argument times *context.
static sam_status scale_cells(sam_state *sam, sam_value *const *args, int count, void *context, sam_value **result) {
    sam_matrix matrix;
    if (count == 0) return sam_fail(sam, "nothing to scale");
    sam_status status = sam_read_matrix(sam, args[count - 1], &matrix);
    if (status != SAM_OK) return status;
    double *cells = calloc((size_t)(matrix.rows * matrix.cols) + 1, sizeof *cells);
    for (int64_t i = 0; i < matrix.rows * matrix.cols; i++) cells[i] = matrix.cells[i] * *(double *)context;
    status = sam_new_matrix(sam, &(sam_matrix){cells, matrix.rows, matrix.cols}, result);
    free(cells);
    return status;
}

// Calls its first argument on the rest, or returns it where it is no function.
static sam_status call_back(sam_state *sam, sam_value *const *args, int count, void *context, sam_value **result) {
    (void)context;
    if (sam_type_of(args[0]) == SAM_FUNCTION) return sam_call(sam, args[0], args + 1, count - 1, result);
    *result = args[0];
    return SAM_OK;
}

static void scripts_call_c(void **state) {
    sam_state *sam = sam_of(state);
    double factor = 3;
    assert_ok(sam, sam_register(sam, "triple", scale_cells, &factor));
    assert_ok(sam, sam_register(sam, "relay", call_back, NULL));
    assert_true(number_of(sam, "sum(triple(1:4)) + relay(5)") == 35);
    assert_true(number_of(sam, "relay(function(x) relay(triple, x) + 1, 2)") == 7);
    assert_fails(sam, sam_eval(sam, "triple()", NULL), "nothing to scale");
    assert_fails(sam, sam_eval(sam, "triple('a')", NULL), "expected dense numbers");
    assert_true(number_of(
        sam, "tryCatch(relay(function() stop('inner')), error = function(e) conditionMessage(e) == 'inner')"));
    assert_int_equal(sam_eval(sam, "relay(quit)", NULL), SAM_QUIT);
}

static void c_runs_on_blocks(void **state) {
    sam_state *sam = sam_of(state);
    double factor = 3;
    assert_ok(sam, sam_register(sam, "triple", scale_cells, &factor));
    assert_true(number_of(sam, "sum(mapBlock(drm(matrix(1:60, 20), 4), triple))") == 3 * 1830);
}

// ---- Limits and interrupts

static void a_host_limits_files_and_memory(void **state) {
    (void)state;
    sam_state *sam = sam_open(&(sam_options){.no_files = true, .memory = 8 << 20});
    assert_int_equal(sam_eval(sam, "readLines('CMakeLists.txt')", NULL), SAM_ERROR);
    assert_int_equal(sam_eval(sam, "writeLines('a', tempfile())", NULL), SAM_ERROR);
    assert_int_equal(sam_eval(sam, "x <- runif(2e6); x[1] <- 0", NULL), SAM_ERROR);
    assert_true(number_of(sam, "length(runif(1e5))") == 1e5);
    sam_close(sam);
}

static void *interrupt(void *sam) {
    sam_interrupt(sam);
    return NULL;
}

static sam_status start_interrupter(sam_state *sam, sam_value *const *args, int count, void *thread,
                                    sam_value **result) {
    (void)args, (void)count, (void)result;
    return pthread_create(thread, NULL, interrupt, sam) == 0 ? SAM_OK : sam_fail(sam, "no thread");
}

static void another_thread_interrupts(void **state) {
    sam_state *sam = sam_of(state);
    pthread_t thread;
    assert_ok(sam, sam_register(sam, "start", start_interrupter, &thread));
    assert_int_equal(sam_eval(sam, "kept <- 3; start(); try(repeat {})", NULL), SAM_INTERRUPTED);
    pthread_join(thread, NULL);
    sam_interrupt(sam);
    assert_true(number_of(sam, "for (i in 1:10) kept <- kept + 1; kept") == 13);
}

// ---- Tools

static void unfinished_code_is_told_from_wrong_code(void **state) {
    static const char *const unfinished[] = {"f(1,",    "x +\n",  "{ a",         "'text\n",
                                             "r\"(raw", "if (a)", "function(x)", "x[[1]"};
    static const char *const finished[] = {"", "x", "f(1))", "if (a) b\n", "1 2", "# (", "a %in"};
    for (size_t i = 0; i < sizeof unfinished / sizeof *unfinished; i++)
        assert_true(sam_is_unfinished(sam_of(state), unfinished[i]));
    for (size_t i = 0; i < sizeof finished / sizeof *finished; i++)
        assert_false(sam_is_unfinished(sam_of(state), finished[i]));
}

static void assert_completes(sam_state *sam, const char *line, size_t typed, const char *first) {
    size_t replaced = 0;
    sam_value *choices = NULL;
    assert_ok(sam, sam_complete(sam, line, &replaced, &choices));
    assert_int_equal(replaced, typed);
    assert_string_equal(sam_length(choices) ? string_of(sam, choices, 0) : "", first);
}

static void lines_are_completed(void **state) {
    sam_state *sam = sam_of(state);
    assert_ok(sam, sam_eval(sam, "model <- list(fit = list(weights = 1)); train <- function(data, epochs) 1", NULL));
    assert_completes(sam, "x <- tcrossp", 7, "tcrossprod");
    assert_completes(sam, "colMeans.", 9, "");
    assert_completes(sam, "1 + model$fit$w", 1, "weights");
    assert_completes(sam, "train(c('(', 2), ep", 2, "epochs = ");
    assert_completes(sam, "matrix(1, byr", 3, "byrow = ");
    assert_completes(sam, "f('a', \"samples/rid", 11, "samples/ridge.sam");
    assert_completes(sam, "f(\"sampl", 5, "samples/");
    assert_completes(sam, "nothing$", 0, "");
    assert_completes(sam, "f()$", 0, "");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(only_scripts_print_their_values),
        TEST(errors_have_a_place_and_keep_variables),
        TEST(quit_is_a_status),
        TEST(compiled_code_runs_on_new_inputs),
        TEST(wrong_uses_are_errors),
        TEST(matrices_pass_in_either_layout),
        TEST(results_keep_their_cells),
        TEST(lists_and_strings_are_read),
        TEST(borrowed_memory_is_never_written_and_goes_back_once),
        TEST(sparse_matrices_pass_both_ways),
        TEST(a_plan_comes_as_text),
        TEST(scripts_call_c),
        TEST(c_runs_on_blocks),
        TEST(a_host_limits_files_and_memory),
        TEST(another_thread_interrupts),
        TEST(unfinished_code_is_told_from_wrong_code),
        TEST(lines_are_completed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
