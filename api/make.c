// Values made from the host's memory, by copying it or by borrowing it.
#include <stdlib.h>
#include <string.h>

#include "api/state.h"
#include "runtime/attributes.h"
#include "runtime/sparse/sparse.h"

static Value make_number(Runtime *rt, const void *number) {
    (void)rt;
    return real_value(*(const double *)number);
}

sam_status sam_new_number(sam_state *sam, double number, sam_value **value) {
    return run_task(sam, make_number, &number, value);
}

static Value make_string(Runtime *rt, const void *text) { return string_value(rt, given_text(rt, text)); }

sam_status sam_new_string(sam_state *sam, const char *text, sam_value **value) {
    return run_task(sam, make_string, text, value);
}

// ---- Loans

// The host's memory may lie in several buffers, and goes back when the last of them dies.
typedef struct Loan {
    atomic_int holders;
    void (*give_back)(void *owner);
    void *owner;
} Loan;

static void leave_loan(void *pointer) {
    Loan *loan = pointer;
    if (atomic_fetch_sub(&loan->holders, 1) > 1) return;
    if (loan->give_back) loan->give_back(loan->owner);
    free(loan);
}

typedef struct Import {
    const void *matrix; // a sam_matrix or a sam_csr
    Loan *loan;         // NULL for a copy
} Import;

static sam_status borrow(sam_state *sam, Task make, const void *matrix, Loan terms, sam_value **value) {
    Loan *loan = malloc(sizeof *loan);
    if (!loan) {
        if (terms.give_back) terms.give_back(terms.owner);
        if (value) *value = NULL;
        return sam_fail(sam, "out of memory");
    }
    *loan = (Loan){1, terms.give_back, terms.owner};
    sam_status status = run_task(sam, make, &(Import){matrix, loan}, value);
    leave_loan(loan);
    return status;
}

// A buffer with these items: the host's own where there is a loan, and else a copy.
static Buffer *import_array(Runtime *rt, Loan *loan, const void *items, int64_t count, size_t size, Status *status) {
    if (loan && count > 0) {
        Buffer *buffer = buffer_borrow(rt->pool, items, (size_t)count * size, leave_loan, loan, status);
        if (buffer) atomic_fetch_add(&loan->holders, 1);
        return buffer;
    }
    Buffer *buffer = buffer_new(rt->pool, count, size, status);
    if (buffer && count > 0) memcpy(buffer->data, items, (size_t)count * size);
    return buffer;
}

// ---- Dense

static void check_shape(Runtime *rt, int64_t rows, int64_t cols) {
    if (rows < 0 || cols < 0 || rows > INT32_MAX || cols > INT32_MAX)
        raise_error(rt, "a matrix cannot be %ld x %ld: each side must lie between 0 and %d", rows, cols, INT32_MAX);
}

static Value import_cells(Runtime *rt, Loan *loan, const double *cells, int64_t length) {
    if (length < 0) raise_error(rt, "negative length vectors are not allowed");
    if (length == 0) return vector_new(rt, T_REAL, 0);
    if (!cells) raise_error(rt, "a NULL pointer was passed where cells are needed");
    if (!loan) return reals_value(rt, cells, length);
    Status status;
    status.failed = false;
    Buffer *buffer = import_array(rt, loan, cells, length, sizeof *cells, &status);
    raise_if_failed(rt, &status);
    return vector_adopt(rt, T_REAL, length, buffer, buffer->data);
}

static Value make_vector(Runtime *rt, const void *request) {
    const sam_matrix *column = request;
    return import_cells(rt, NULL, column->cells, column->rows);
}

sam_status sam_new_vector(sam_state *sam, const double *cells, int64_t length, sam_value **value) {
    return run_task(sam, make_vector, &(sam_matrix){cells, length}, value);
}

// Rows that lie one after another are the columns of the transpose, and transposing a large matrix moves nothing.
static Value make_matrix(Runtime *rt, const void *request) {
    const Import *import = request;
    const sam_matrix *matrix = import->matrix;
    check_shape(rt, matrix->rows, matrix->cols);
    bool by_row = matrix->layout == SAM_ROW_MAJOR;
    Value v = import_cells(rt, import->loan, matrix->cells, matrix->rows * matrix->cols);
    set_matrix_shape(rt, v, by_row ? matrix->cols : matrix->rows, by_row ? matrix->rows : matrix->cols);
    return by_row ? CALL_BASE(rt, "t", v) : v;
}

sam_status sam_new_matrix(sam_state *sam, const sam_matrix *matrix, sam_value **value) {
    return run_task(sam, make_matrix, &(Import){matrix}, value);
}

sam_status sam_borrow_matrix(sam_state *sam, const sam_matrix *matrix, void (*give_back)(void *owner), void *owner,
                             sam_value **value) {
    return borrow(sam, make_matrix, matrix, (Loan){.give_back = give_back, .owner = owner}, value);
}

// ---- Sparse

static void check_row_columns(Runtime *rt, const sam_csr *matrix, int64_t row) {
    int32_t previous = -1;
    for (int64_t k = matrix->row_starts[row]; k < matrix->row_starts[row + 1]; k++) {
        if (matrix->columns[k] <= previous || matrix->columns[k] >= matrix->cols)
            raise_error(rt, "the columns of row %ld must ascend, from 0 up to at most %ld", row, matrix->cols - 1);
        previous = matrix->columns[k];
    }
}

static void check_csr(Runtime *rt, const sam_csr *matrix) {
    check_shape(rt, matrix->rows, matrix->cols);
    if (!matrix->row_starts || matrix->row_starts[0] != 0) raise_error(rt, "row_starts must begin with 0");
    for (int64_t row = 0; row < matrix->rows; row++)
        if (matrix->row_starts[row + 1] < matrix->row_starts[row])
            raise_error(rt, "row_starts descends after row %ld", row);
    if (matrix->row_starts[matrix->rows] > 0 && (!matrix->columns || !matrix->values))
        raise_error(rt, "a NULL pointer was passed where entries are needed");
    for (int64_t row = 0; row < matrix->rows; row++) check_row_columns(rt, matrix, row);
}

static Value make_csr(Runtime *rt, const void *request) {
    const Import *import = request;
    const sam_csr *matrix = import->matrix;
    check_csr(rt, matrix);
    int64_t count = matrix->row_starts[matrix->rows];
    Status status = {0};
    SparseBlock block = {matrix->rows, matrix->cols, .by_row = true};
    block.start_buffer = import_array(rt, import->loan, matrix->row_starts, matrix->rows + 1, sizeof(int64_t), &status);
    block.index_buffer = import_array(rt, import->loan, matrix->columns, count, sizeof(int32_t), &status);
    block.value_buffer = import_array(rt, import->loan, matrix->values, count, sizeof(double), &status);
    if (!sparse_use_buffers(&block)) raise_if_failed(rt, &status);
    return sparse_value(rt, block, SPARSE_REAL);
}

sam_status sam_new_csr(sam_state *sam, const sam_csr *matrix, sam_value **value) {
    return run_task(sam, make_csr, &(Import){matrix}, value);
}

sam_status sam_borrow_csr(sam_state *sam, const sam_csr *matrix, void (*give_back)(void *owner), void *owner,
                          sam_value **value) {
    return borrow(sam, make_csr, matrix, (Loan){.give_back = give_back, .owner = owner}, value);
}
