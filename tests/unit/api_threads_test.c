// Interpreters on different threads are independent. CI also runs this under ThreadSanitizer.
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include "api/samsara.h"

#include <cmocka.h>

enum { THREADS = 4 };

// It touches what is likeliest to be shared by mistake: the library's code, symbols, random numbers, text, patterns,
// conditions, the optimizer, LAPACK and the collector.
static const char script[] = "set.seed(7)\n"
                             "X <- drm(matrix(rnorm(6e4), ncol = 3))\n"
                             "beta <- solve(t(X) %*% X, t(X) %*% (X %*% c(1, 2, 3)))\n"
                             "words <- gsub('[aeiou]', '', sprintf('value %.3f', rgamma(50, 2)))\n"
                             "caught <- tryCatch(stop('x'), error = function(e) 1)\n"
                             "for (i in 1:2000) { e <- new.env(); e$self <- e }\n"
                             "sum(beta) + sum(nchar(words)) + caught + sum(sapply(1:20, function(i) runif(1)))";

static void *run_interpreter(void *result) {
    // OpenMP's own locks are hidden from ThreadSanitizer, so each interpreter keeps to its one thread.
    sam_state *sam = sam_open(&(sam_options){.threads = 1});
    sam_value *value = NULL;
    if (sam && (sam_eval(sam, script, &value) || sam_read_number(sam, value, result)))
        fputs(sam_last_error(sam)->report, stderr);
    sam_close(sam);
    return NULL;
}

static void side_by_side_gives_what_alone_gives(void **state) {
    (void)state;
    double alone = 0, results[THREADS] = {0};
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, run_interpreter, &results[i]), 0);
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    run_interpreter(&alone);
    assert_true(alone > 0);
    for (int i = 0; i < THREADS; i++) assert_true(results[i] == alone);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(side_by_side_gives_what_alone_gives)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
