// samsara inside a C program: fits a ridge regression to the program's own array, which is not copied.
//
//     cc embed.c $(pkg-config --cflags --libs samsara)
#include <stdio.h>
#include <stdlib.h>

#include <samsara.h>

enum { ROWS = 100000, COLS = 3 };

static const char ridge[] = "X <- cbind(data[, 1:2], 1)\n"
                            "y <- data[, 3]\n"
                            "solve(t(X) %*% X + lambda * diag(3), t(X) %*% y)";

// Each row is a, b and 2a - 3b + 5.
static void fill(double (*rows)[COLS]) {
    for (int i = 0; i < ROWS; i++) {
        double a = i % 101 / 10.0, b = i % 37 / 10.0;
        rows[i][0] = a;
        rows[i][1] = b;
        rows[i][2] = 2 * a - 3 * b + 5;
    }
}

static bool print_fit(sam_state *sam, const sam_value *fit, sam_value *data, double lambda) {
    sam_value *args[] = {data, NULL}, *result = NULL;
    sam_matrix beta;
    bool failed = sam_new_number(sam, lambda, &args[1]) || sam_call(sam, fit, args, 2, &result) ||
                  sam_read_matrix(sam, result, &beta);
    if (!failed) printf("lambda %5g: %.3f %.3f %.3f\n", lambda, beta.cells[0], beta.cells[1], beta.cells[2]);
    sam_release(sam, args[1]);
    sam_release(sam, result);
    return !failed;
}

int main(void) {
    sam_state *sam = sam_open(NULL);
    double(*rows)[COLS] = sam ? malloc(ROWS * sizeof *rows) : NULL;
    if (!rows) return EXIT_FAILURE;
    fill(rows);

    // samsara calls free(rows) when it has done with them.
    sam_matrix matrix = {rows[0], ROWS, COLS, SAM_ROW_MAJOR};
    sam_value *data = NULL, *fit = NULL;
    bool done = sam_borrow_matrix(sam, &matrix, free, rows, &data) == SAM_OK &&
                sam_compile(sam, "data, lambda", ridge, &fit) == SAM_OK && print_fit(sam, fit, data, 0) &&
                print_fit(sam, fit, data, 10000);
    if (!done) fputs(sam_last_error(sam)->report, stderr);
    sam_close(sam);
    return done ? EXIT_SUCCESS : EXIT_FAILURE;
}
