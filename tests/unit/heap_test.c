// The heap keeps its invariants under constant collection, and survives the failure of any one allocation.
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include "frontend/vm.h"
#include "runtime/coerce.h"
#include "runtime/heap/census.h"
#include "runtime/heap/heap.h"
#include "runtime/scope.h"

#include <cmocka.h>

typedef struct Script {
    const char *text;
    double value;
} Script;

static const Script scripts[] = {
    {"f <- function(n, ...) { g <- function() n + sum(...); on.exit(n <- 0); g() }; f(1, 2, 3)", 6},
    {"l <- list(); for (i in 1:9) { e <- new.env(); e$me <- e; l[[paste0('k', i)]] <- e }; length(l)", 9},
    {"a <- list(b = list(v = 1:600)); a$b$v[2] <- 0L; tryCatch(stop('x'), error = function(e) a$b$v[3])", 3},
    {"X <- matrix(1, 2e4, 2) + 1:2; sum(solve(t(X) %*% X + diag(2)) > 0)", 2},
    {"s <- 0; for (i in 1:450) s <- s + i; s", 101475},
};
enum { SCRIPT_COUNT = COUNT_OF(scripts) };

typedef struct Run {
    const char *text;
    double value;
} Run;

static void run_text(Runtime *rt, void *context) {
    Run *run = context;
    Scope scope = scope_open(rt);
    run->value = as_real(rt, vm_run_source(rt, source_new(rt, "test", run->text, strlen(run->text)), false));
    scope_close(rt, scope);
}

static double value_of(Runtime *rt, const char *text) {
    Run run = {text};
    assert_int_equal(vm_enter(rt, run_text, &run), OUTCOME_DONE);
    return run.value;
}

static void invariants_hold_at_every_safepoint(void **state) {
    (void)state;
    Runtime *rt = vm_open(&(Options){.threads = 1, .gc_stress = true});
    rt->heap->verifies = true;
    for (int i = 0; i < SCRIPT_COUNT; i++) assert_true(value_of(rt, scripts[i].text) == scripts[i].value);
    assert_true(rt->heap->minors.count > 0 && rt->heap->majors.count > 0);
    assert_null(heap_verify(rt));
    vm_close(rt);
}

static size_t objects_left(Runtime *rt) {
    value_of(rt, "rm(list = ls()); 0");
    heap_collect(rt);
    return heap_census(rt).objects;
}

static void any_allocation_may_fail(void **state) {
    (void)state;
    Runtime *rt = vm_open(&(Options){.threads = 1});
    for (int i = 0; i < SCRIPT_COUNT; i++) {
        value_of(rt, scripts[i].text);
        objects_left(rt);
        size_t objects = objects_left(rt);
        for (int64_t nth = 1;; nth++) {
            Run run = {scripts[i].text};
            rt->heap->fail_after = nth;
            if (vm_enter(rt, run_text, &run) == OUTCOME_DONE) break;
            assert_string_equal(rt->failure.message, "cannot allocate memory");
        }
        assert_true(rt->heap->fail_after > 0);
        rt->heap->fail_after = 0;
        assert_true(value_of(rt, scripts[i].text) == scripts[i].value);
        assert_int_equal(objects_left(rt), objects);
        assert_null(heap_verify(rt));
    }
    vm_close(rt);
}

static void cycles_and_deep_chains_are_freed(void **state) {
    (void)state;
    Runtime *rt = vm_open(&(Options){.threads = 1});
    const char *garbage = "chain <- NULL; for (i in 1:2e4) { chain <- list(chain); e <- new.env(); e$me <- e }; 0";
    value_of(rt, garbage);
    assert_true(rt->heap->minors.count > 0);
    objects_left(rt);
    size_t objects = objects_left(rt);
    value_of(rt, garbage);
    objects_left(rt);
    assert_int_equal(objects_left(rt), objects);
    vm_close(rt);
}

static void no_name_is_defined_twice(void **state) {
    (void)state;
    Runtime *rt = vm_open(&(Options){.threads = 1});
    Value twice = library_duplicates(rt);
    for (int64_t i = 0; i < length_of(twice); i++) print_error("%s\n", string_at(twice, i));
    assert_int_equal(length_of(twice), 0);
    vm_close(rt);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(invariants_hold_at_every_safepoint), cmocka_unit_test(any_allocation_may_fail),
        cmocka_unit_test(cycles_and_deep_chains_are_freed), cmocka_unit_test(no_name_is_defined_twice)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
