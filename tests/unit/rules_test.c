// Every row of the rule table fires, and its two sides agree on operands of many shapes and kinds.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "frontend/engine.h"
#include "frontend/vm.h"
#include "optimizer/rewrite.h"
#include "runtime/scope.h"

// The operators' own names, in the language, and the operands to try.
static const char PRELUDE[] =
    "OpAt <- t; OpAB <- `%*%`; OpAtB <- crossprod; OpAtA <- crossprod; OpABt <- tcrossprod\n"
    "shapes <- list(c(4, 3), c(3, 4), c(3, 3), c(4, 1), c(1, 4), c(3, 1), c(1, 1))\n"
    "operand <- function(name, kind) {\n"
    "  if (name == 'C') return(sample(c(2, 0.25, 3, 0), 1))\n"
    "  if (name == 'R') return(runif(3))\n"
    "  shape <- shapes[[sample(length(shapes), 1)]]\n"
    "  if (name %in% c('V', 'W')) shape <- c(sample(3:4, 1), 1)\n"
    "  cells <- if (kind == 1) sample(9, prod(shape), TRUE) else runif(prod(shape), -2, 2)\n"
    "  if (kind == 2) cells[sample(length(cells), 1)] <- sample(c(NaN, NA, Inf, -Inf), 1)\n"
    "  if (name %in% c('V', 'W')) cells else matrix(cells, shape[1])\n"
    "}\n"
    "draw <- function(kind) for (name in all.vars(from)) assign(name, operand(name, kind), globalenv())\n"
    "options(warn = -1)\n"
    "`/` <- function(x, y) if (NCOL(x) == 3 && identical(y, get0('R'))) sweep(x, 2, y, base::`/`) else base::`/`(x, "
    "y)\n"
    "left_side <- function() tryCatch(eval(from, globalenv()), error = function(e) NULL)\n"
    "agree <- function(a, b) identical(dim(a), dim(b)) && typeof(a) == typeof(b) && all(is.na(a) == is.na(b)) &&\n"
    "  all(a == b | abs(a - b) <= 1e-12 * (1 + abs(a)), na.rm = TRUE)\n"
    "set.seed(1)\n";

enum { TRIALS = 150 };

static Value run(Runtime *rt, const char *code) {
    return vm_run_source(rt, source_new(rt, "test", code, strlen(code)), false);
}

static bool holds(Runtime *rt, const char *code) { return *logicals(rt, run(rt, code)) == 1; }

// Small operands are computed at once, which gives the reference. Returns whether the rule fired.
static bool try_rule(Runtime *rt, const Rule *rule, int trial) {
    run(rt, scratch_printf(rt, "draw(%d); expected <- left_side()", trial % 3));
    if (holds(rt, "is.null(expected)")) return false;
    Text plan = text_new(rt);
    rt->options.defer_all = true;
    rt->capture = &plan;
    run(rt, "actual <- eval(from); explain(actual); invisible(collect(actual))");
    rt->capture = NULL;
    rt->options.defer_all = false;
    if (!holds(rt, "agree(expected, actual)")) fail_msg("the rule %s changes a value:\n%s", rule->name, plan.chars);
    run(rt, "rm(actual)");
    return strstr(plan.chars, scratch_printf(rt, "  %s: ", rule->name)) != NULL;
}

static void try_rules(Runtime *rt, void *context) {
    (void)context;
    run(rt, PRELUDE);
    for (const Rule *rule = RULES; rule->name; rule++) {
        Scope scope = scope_open(rt);
        run(rt, scratch_printf(rt, "from <- quote(%s)", rule->from));
        int firings = 0;
        for (int trial = 0; trial < TRIALS; trial++) firings += try_rule(rt, rule, trial);
        if (firings == 0) fail_msg("the rule %s never fires", rule->name);
        scope_close(rt, scope);
    }
}

static void add_row(Text *text, Firing row, const char *class) {
    text_printf(text, "| `%s` | `%s` | `%s` | %s | %s |\n", row.name, row.from, row.to, class, row.reason);
}

// The page ends with the table. Where it does not, the right one is printed, to be pasted in.
static void compare_page(Runtime *rt, void *context) {
    (void)context;
    static const char *const classes[] = {"exact", "rounding", "finite-only"};
    Text table = text_new(rt);
    text_add(&table, "| name | from | to | class | why |\n|---|---|---|---|---|\n");
    add_row(&table, CHAIN_ORDER, classes[FINITE_ONLY]);
    for (const Rule *rule = RULES; rule->name; rule++)
        add_row(&table, (Firing){rule->name, rule->from, rule->to, rule->reason}, classes[rule->exactness]);
    for (size_t i = 0; routine_at(i); i++) add_row(&table, *routine_at(i), "any operator");
    enum { PAGE_BYTES = 1 << 16 };
    char *page = scratch_zeros(rt, PAGE_BYTES, 1);
    FILE *file = fopen("docs/rules.md", "r");
    assert_non_null(file);
    size_t length = fread(page, 1, PAGE_BYTES - 1, file);
    assert_int_equal(fclose(file), 0);
    if (length >= table.length && strcmp(page + length - table.length, table.chars) == 0) return;
    assert_true(fputs(table.chars, stdout) >= 0);
    fail_msg("docs/rules.md does not end with the table above");
}

static void run_cycle(Runtime *rt, void *context) {
    (void)context;
    static const Rule endless[] = {{"commute", "X + Y", "Y + X", EXACT, NULL, ""}, {0}};
    free(rt->engine->rules);
    rt->engine->rules = rule_set_new(rt, endless);
    run(rt, "message <- tryCatch(print(sum(runif(2e4) + runif(2e4))), error = conditionMessage)");
    assert_true(holds(rt, "message == \"the rule 'commute' is part of a cycle\""));
}

static void in_new_interpreter(void (*body)(Runtime *rt, void *context)) {
    Runtime *rt = vm_open(&(Options){.threads = 1});
    assert_non_null(rt);
    if (vm_enter(rt, body, NULL) != OUTCOME_DONE) fail_msg("%s", rt->failure.report);
    vm_close(rt);
}

static void every_rule_fires_and_keeps_the_value(void **state) {
    (void)state;
    in_new_interpreter(try_rules);
}

static void the_page_lists_every_rule(void **state) {
    (void)state;
    in_new_interpreter(compare_page);
}

static void a_cycle_is_caught_by_name(void **state) {
    (void)state;
    in_new_interpreter(run_cycle);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_rule_fires_and_keeps_the_value),
                                       cmocka_unit_test(the_page_lists_every_rule),
                                       cmocka_unit_test(a_cycle_is_caught_by_name)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
