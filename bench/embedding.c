// What the C interface costs: a compiled call on small inputs, and ridge regression on a borrowed buffer in both
// layouts. The second is to be set beside the `ridge` workload.
#include <err.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "api/samsara.h"

enum { CALLS = 200000, ROWS = 10000000, COLS = 21, TRIALS = 5, HUGE_PAGE = 2 << 20 };

static void check(sam_state *sam, sam_status status) {
    if (status != SAM_OK) errx(EXIT_FAILURE, "%s", sam_last_error(sam)->report);
}

// All that a host does for one call: it borrows the input, calls, reads the result and releases both.
static double call_on(sam_state *sam, const sam_value *function, const sam_matrix *matrix) {
    sam_value *input = NULL, *result = NULL;
    double number = 0;
    check(sam, sam_borrow_matrix(sam, matrix, NULL, NULL, &input));
    check(sam, sam_call(sam, function, &input, 1, &result));
    check(sam, sam_read_number(sam, result, &number));
    sam_release(sam, input);
    sam_release(sam, result);
    return number;
}

static double seconds_per_call(sam_state *sam, const char *body, const sam_matrix *matrix, int calls) {
    sam_value *function = NULL;
    check(sam, sam_compile(sam, "data", body, &function));
    double best = 1e9;
    for (int trial = 0; trial < TRIALS; trial++) {
        double start = omp_get_wtime();
        for (int i = 0; i < calls; i++) call_on(sam, function, matrix);
        double seconds = (omp_get_wtime() - start) / calls;
        if (seconds < best) best = seconds;
    }
    sam_release(sam, function);
    return best;
}

int main(void) {
    static const char ridge[] = "X <- cbind(data[, 1:20], 1)\n"
                                "y <- data[, 21]\n"
                                "XtX <- t(X) %*% X\n"
                                "Xty <- t(X) %*% y\n"
                                "diag(XtX) <- diag(XtX) + 0.1\n"
                                "sum(solve(XtX, Xty))";
    size_t count = (size_t)ROWS * COLS;
    double *cells = aligned_alloc(HUGE_PAGE, (count * sizeof *cells / HUGE_PAGE + 1) * HUGE_PAGE);
    sam_state *sam = sam_open(NULL);
    if (!cells || !sam) errx(EXIT_FAILURE, "out of memory");
    madvise(cells, count * sizeof *cells, MADV_HUGEPAGE);
    for (size_t i = 0; i < count; i++) cells[i] = drand48();

    printf("sum of a borrowed 4 x 4 matrix  %.3f microseconds\n",
           1e6 * seconds_per_call(sam, "sum(data)", &(sam_matrix){cells, 4, 4}, CALLS));
    printf("ridge, borrowed by columns      %.3f s\n",
           seconds_per_call(sam, ridge, &(sam_matrix){cells, ROWS, COLS, SAM_COLUMN_MAJOR}, 1));
    printf("ridge, borrowed by rows         %.3f s\n",
           seconds_per_call(sam, ridge, &(sam_matrix){cells, ROWS, COLS, SAM_ROW_MAJOR}, 1));
    sam_close(sam);
    free(cells);
    return EXIT_SUCCESS;
}
