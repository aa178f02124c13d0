// Interpreters on different threads are independent, and so are the workers of one. CI also runs this under
// ThreadSanitizer.
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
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

static sam_status count_call(sam_state *sam, sam_value *const *args, int count, void *calls, sam_value **result) {
    (void)args;
    atomic_fetch_add((atomic_int *)calls, 1);
    return sam_new_number(sam, count, result);
}

// Three workers share matrices, the pool, libRmath and the host's function. They print, warn and fail meanwhile.
static const char closures[] =
    "set.seed(7)\n"
    "W <- matrix(runif(3000), 3)\n"
    "S <- sparseMatrix(1:3, 3:1, x = 2)\n"
    "pause <- function() for (k in 1:20) Sys.sleep(1e-4)\n"
    "item <- function(i) { pause(); warning(i); cat(i); c(host(i, i), rgamma(2, i), sum(S %*% W), W[i] <- 0) }\n"
    "printed <- capture.output(items <- suppressWarnings(mclapply(1:30, item)))\n"
    "rows <- mapBlock(drm(t(W), 12), function(keys, block) { pause(); block * rpois(1, 5) + host() })\n"
    "fail <- function(i) { pause(); if (i > 10) stop(i) }\n"
    "failure <- tryCatch(mclapply(1:30, fail), error = conditionMessage)\n"
    "sum(unlist(items), rows, nchar(printed), as.numeric(failure))";

static double run_closures(int threads) {
    sam_state *sam = sam_open(&(sam_options){.threads = threads});
    sam_value *value = NULL;
    atomic_int calls = 0;
    double result = 0;
    if (sam_register(sam, "host", count_call, &calls) || sam_eval(sam, closures, &value) ||
        sam_read_number(sam, value, &result))
        fail_msg("%s", sam_last_error(sam)->report);
    sam_close(sam);
    assert_int_equal(calls, 30 + 12);
    return result;
}

static void workers_give_what_one_thread_gives(void **state) {
    (void)state;
    assert_true(run_closures(3) == run_closures(1));
}

static sam_status interrupt_script(sam_state *sam, sam_value *const *args, int count, void *owner, sam_value **result) {
    (void)sam, (void)args, (void)count, (void)result;
    sam_interrupt(owner);
    return SAM_OK;
}

static void an_interrupt_stops_every_worker(void **state) {
    (void)state;
    sam_state *sam = sam_open(&(sam_options){.threads = 3});
    assert_int_equal(sam_register(sam, "interrupt", interrupt_script, sam), SAM_OK);
    assert_int_equal(sam_eval(sam, "mclapply(1:9, function(i) { if (i == 3) interrupt(); repeat {} })", NULL),
                     SAM_INTERRUPTED);
    assert_int_equal(
        sam_eval(sam, "stopifnot(unlist(mclapply(1:9, function(i) { Sys.sleep(0.002); i })) == 1:9)", NULL), SAM_OK);
    sam_close(sam);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(side_by_side_gives_what_alone_gives),
        cmocka_unit_test(workers_give_what_one_thread_gives),
        cmocka_unit_test(an_interrupt_stops_every_worker),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
